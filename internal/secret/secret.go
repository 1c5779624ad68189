// Package secret keeps credentials out of everything that crawlgate writes, by
// putting ${NAME} in their place.
package secret

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const (
	// A shorter secret is hidden only as a whole word, or "1" would riddle every message.
	shortLength = 8
	// TokenLength is the length below which a secret could be an ordinary word, so scraped data keeps it.
	TokenLength = 12
)

// Set holds the secrets to hide. A nil Set hides nothing. Fill it before
// sharing it between goroutines.
type Set struct {
	spellings []spelling // longest first, so that a secret inside another does not split it
}

// spelling is a secret in one encoding.
type spelling struct {
	text, placeholder string
	ordinary          bool // so like a word or number that a URL may hold it by chance
	token             bool // so unlike ordinary text that it is hidden in scraped data too
}

var (
	secretName  = regexp.MustCompile(`(?i)KEY|TOKEN|SECRET|PASS`)
	urlPassword = regexp.MustCompile(`://[^/:@\s]*:(\S+)@|(?i:[?&;\s](?:ssl)?password=)([^&\s]+)`)
)

// IsName reports whether a variable of this name holds a secret.
func IsName(name string) bool { return secretName.MatchString(name) }

// Add registers a secret, in each encoding that it may take in a URL or a page.
func (s *Set) Add(name, value string) {
	if strings.TrimSpace(value) == "" {
		return
	}
	ordinary := len(value) < shortLength || strings.Contains(strings.ToUpper(name), "KEYWORD")
	token := len(value) >= TokenLength && !strings.Contains(value, " ") && !ordinary
	quoted, _ := json.Marshal(value) // a string always marshals
	for _, form := range [][2]string{
		{"", value},
		{"|query", url.QueryEscape(value)},
		{"|path", url.PathEscape(value)},
		{"|url", escape(value, `"<>'`)},
		{"|urlpath", escape(value, "\"<>`{}")},
		{"|html", html.EscapeString(value)},
		{"|json", string(quoted[1 : len(quoted)-1])},
	} {
		if !slices.ContainsFunc(s.spellings, func(known spelling) bool { return known.text == form[1] }) {
			s.spellings = append(s.spellings, spelling{form[1], s.freePlaceholder(name, form[0]), ordinary, token})
		}
	}
	slices.SortStableFunc(s.spellings, func(a, b spelling) int { return cmp.Compare(len(b.text), len(a.text)) })
}

// freePlaceholder keeps two secrets of one name apart, so that Reveal can undo Hide.
func (s *Set) freePlaceholder(name, form string) string {
	placeholder := "${" + name + form + "}"
	for n := 2; slices.ContainsFunc(s.spellings, func(known spelling) bool { return known.placeholder == placeholder }); n++ {
		placeholder = fmt.Sprintf("${%s_%d%s}", name, n, form)
	}
	return placeholder
}

// escape encodes what a browser encodes in one part of a URL.
func escape(value, also string) string {
	var escaped strings.Builder
	for _, b := range []byte(value) {
		if b <= ' ' || b > '~' || strings.IndexByte(also, b) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}

// EachURLPassword calls add with the password in an address, even a malformed one.
func EachURLPassword(name, address string, add func(name, value string)) {
	for _, match := range urlPassword.FindAllStringSubmatch(address, -1) {
		password := match[1] + match[2]
		if plain, err := url.PathUnescape(password); err == nil {
			add(name, plain)
		}
		add(name, password)
	}
}

// AddURLPassword registers the password in an address.
func (s *Set) AddURLPassword(name, address string) { EachURLPassword(name, address, s.Add) }

// EachCredential calls add with the secret parts of a header or form value:
// what follows "Bearer", each long cookie, or else the whole.
func EachCredential(name, value string, add func(name, value string)) {
	name = strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
	if _, credential, found := strings.Cut(value, " "); found && strings.HasSuffix(name, "AUTHORIZATION") {
		value = credential
	}
	add(name, value)
	for cookie := range strings.SplitSeq(value, ";") {
		if _, content, _ := strings.Cut(cookie, "="); name == "COOKIE" && len(content) >= TokenLength {
			add(name, content)
		}
	}
}

// Hide replaces every secret in a message, or in a URL that Reveal will restore.
func (s *Set) Hide(text string) string { return s.hide(text, spelling.index) }

// HideInData replaces the secrets in scraped text that cannot be there by chance.
func (s *Set) HideInData(text string) string {
	return s.hide(text, func(secret spelling, text string) int {
		if !secret.token {
			return -1
		}
		return secret.index(text)
	})
}

// HideInDataURL is for a URL that becomes an item's value. A secret that could be there by chance goes only as a parameter's whole value.
func (s *Set) HideInDataURL(text string) string {
	return s.hide(text, func(secret spelling, text string) int {
		if !secret.ordinary {
			return secret.index(text)
		}
		if at := strings.Index(strings.Replace(text, "#", "&", 1)+"&", "="+secret.text+"&"); at >= 0 {
			return at + 1
		}
		return -1
	})
}

func (s *Set) hide(text string, find func(spelling, string) int) string {
	if s == nil {
		return text
	}
	return hideAll(text, s.spellings, find)
}

// hideAll never looks inside a placeholder that it has just written.
func hideAll(text string, spellings []spelling, find func(spelling, string) int) string {
	for i, secret := range spellings {
		if find(secret, text) < 0 {
			continue
		}
		var hidden strings.Builder
		for at := find(secret, text); at >= 0; at = find(secret, text) {
			hidden.WriteString(hideAll(text[:at], spellings[i+1:], find))
			hidden.WriteString(secret.placeholder)
			text = text[at+len(secret.text):]
		}
		return hidden.String() + hideAll(text, spellings[i+1:], find)
	}
	return text
}

func (s spelling) index(text string) int {
	for from := 0; ; from++ {
		at := strings.Index(text[from:], s.text)
		if at < 0 {
			return -1
		}
		from += at
		if len(s.text) >= shortLength || !inWord(text, from-1) && !inWord(text, from+len(s.text)) {
			return from
		}
	}
}

func inWord(text string, at int) bool {
	if at < 0 || at >= len(text) {
		return false
	}
	b := text[at]
	return b >= '0' && b <= '9' || b|0x20 >= 'a' && b|0x20 <= 'z'
}

// Reveal undoes Hide, just before a stored URL or body is sent.
func (s *Set) Reveal(text string) string {
	if s == nil || !strings.Contains(text, "${") {
		return text
	}
	var pairs []string
	for _, secret := range s.spellings {
		pairs = append(pairs, secret.placeholder, secret.text)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// HideInRequest replaces the secrets in a URL or body that Reveal will restore.
func (s *Set) HideInRequest(text string) string { return s.hide(text, spelling.index) }

// PlaceholderIn returns the placeholder of a secret that has been hidden in text, or "".
func (s *Set) PlaceholderIn(text string) string {
	if s == nil || !strings.Contains(text, "${") {
		return ""
	}
	for _, secret := range s.spellings {
		if strings.Contains(text, secret.placeholder) {
			return secret.placeholder
		}
	}
	return ""
}
