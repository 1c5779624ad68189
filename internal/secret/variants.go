package secret

import (
	"net/url"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/charmap"
)

// The charsets, beside Unicode's, in which sites write pages and URLs.
var charsets = strings.Fields(`windows-1252 windows-1250 windows-1251 windows-1253 windows-1254 windows-1255 windows-1256 windows-1257
	windows-874 iso-8859-2 iso-8859-5 iso-8859-7 iso-8859-15 koi8-r shift_jis euc-jp gbk big5 euc-kr`)

// variant is a secret in other bytes.
type variant struct {
	text      string
	form      string // for its placeholder
	inRequest string // what Reveal puts back
}

// variantsOf returns a value in the other charsets, as UTF-8 misread as Latin-1 and, if it cannot be a word, in lower and upper case.
func variantsOf(value string) (variants []variant) {
	seen := map[string]bool{value: true}
	add := func(v variant) {
		if !seen[v.text] {
			seen[v.text], variants = true, append(variants, v)
		}
	}
	if len(value) >= longPiece && looksRandom(value) && !readsAsWords(value) {
		add(variant{strings.ToLower(value), "|lower", strings.ToLower(value)})
		add(variant{strings.ToUpper(value), "|upper", strings.ToUpper(value)})
	}
	if len(value) < shortLength {
		return variants
	}
	misread, _ := charmap.Windows1252.NewDecoder().String(value) // it replaces what it cannot read
	add(variant{misread, "|misread", url.QueryEscape(misread)})
	for _, label := range charsets {
		encoding, _ := charset.Lookup(label)
		// What a charset lacks becomes a reference such as &#233;, which is found as an escape.
		if text, err := encoding.NewEncoder().String(value); err == nil && strings.Count(text, "&#") == strings.Count(value, "&#") {
			add(variant{text, "|" + label, url.QueryEscape(text)})
		}
	}
	return variants
}
