package weburl

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
)

// InCharset returns the bytes that a browser sends for text in a query or form of a page with that charset.
// A character that the charset lacks becomes a reference such as &#32511;.
func InCharset(text, label string) string {
	encoding, name := charset.Lookup(label)
	if encoding == nil || strings.HasPrefix(name, "utf-") {
		return text
	}
	encoded, _ := encoding.NewEncoder().String(text) // it escapes what it cannot encode
	return encoded
}

// EncodeQuery escapes the text in a link's query in the charset of its page. The path is always UTF-8, which Resolve sees to.
func EncodeQuery(href, label string) string {
	page := WithoutFragment(href)
	path, query, _ := strings.Cut(page, "?")
	if label == "utf-8" || !strings.ContainsFunc(query, isNotASCII) {
		return href
	}
	escaped := []byte(path + "?")
	for query != "" {
		start := indexOrEnd(query, isNotASCII)
		end := start + indexOrEnd(query[start:], func(r rune) bool { return !isNotASCII(r) })
		escaped = append(escaped, query[:start]...)
		for _, b := range []byte(InCharset(query[start:end], label)) {
			if b < '0' || b == ';' || b > '~' {
				escaped = fmt.Appendf(escaped, "%%%02X", b)
			} else {
				escaped = append(escaped, b)
			}
		}
		query = query[end:]
	}
	return string(escaped) + href[len(page):]
}

func isNotASCII(r rune) bool { return r >= utf8.RuneSelf }

func indexOrEnd(text string, wanted func(rune) bool) int {
	if at := strings.IndexFunc(text, wanted); at >= 0 {
		return at
	}
	return len(text)
}

// escapeStrayBytes keeps the bytes that are not UTF-8, as in a Latin-1 Location, which the parser would replace.
func escapeStrayBytes(href string) string {
	if utf8.ValidString(href) {
		return href
	}
	var escaped []byte
	for href != "" {
		r, size := utf8.DecodeRuneInString(href)
		if r == utf8.RuneError && size == 1 {
			escaped = fmt.Appendf(escaped, "%%%02X", href[0])
		} else {
			escaped = append(escaped, href[:size]...)
		}
		href = href[size:]
	}
	return string(escaped)
}
