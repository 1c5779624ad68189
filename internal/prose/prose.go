// Package prose shapes text for messages and reports.
package prose

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Clip cuts text to a number of characters, and marks the cut with an ellipsis.
func Clip(limit int, text string) string {
	for at := range text {
		limit--
		if limit < 0 {
			return text[:at] + Ellipsis
		}
	}
	return text
}

// OneLine makes any text fit a line, with nothing in it that a terminal or a mail header would obey.
func OneLine(text string) string {
	isGap := func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "\uFFFD"), isGap), " ")
}

// Ellipsis marks a cut.
const Ellipsis = "…"

// ClipBytes cuts text to at most size bytes, which meets a limit in characters however they are counted.
func ClipBytes(size int, text string) string {
	if len(text) <= size {
		return text
	}
	end := size - len(Ellipsis)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + Ellipsis
}

// ClipWords cuts only between words, since half a secret could no longer be found and hidden.
func ClipWords(size int, text string) string {
	if len(text) <= size {
		return text
	}
	kept := ClipBytes(size, text)
	return kept[:strings.LastIndex(kept, " ")+1] + Ellipsis
}

// PrintableURL percent-encodes whatever would be invisible, or act, on a screen.
func PrintableURL(address string) string {
	var printable strings.Builder
	for _, r := range address {
		if unicode.IsPrint(r) {
			printable.WriteRune(r)
		} else {
			printable.WriteString(url.PathEscape(string(r)))
		}
	}
	return printable.String()
}

// IsWebURL reports whether text starts as an http or https address does.
func IsWebURL(address string) bool {
	scheme, rest, _ := strings.Cut(strings.ToLower(address), "://")
	return (scheme == "http" || scheme == "https") && rest != ""
}

// IsWholeWebURL is IsWebURL for an address that must also parse, and name a host.
func IsWholeWebURL(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.Host != "" && IsWebURL(address)
}

// HTTPStatus names a status code, as in "HTTP 403 Forbidden".
func HTTPStatus(code int) string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", code, http.StatusText(code)))
}
