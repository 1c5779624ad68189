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
	secrets   []*secret
	spellings []spelling
	pieces    pieceIndex
}

type secret struct {
	// readings are the value and its variants, and what is left of them as their own escapes are undone along with a text's.
	readings  []string
	spellings []spelling // the first is the value as it is
	distinct  bool       // so unlike ordinary text that it is hidden wherever it is
	inURLs    bool
}

// spelling is a secret in one encoding.
type spelling struct{ text, placeholder string }

// Add registers a secret.
func (s *Set) Add(name, value string) { s.add(name, value, true) }

// AddOutsideURLs registers a secret that no URL is given. If it is short, a URL that has it has it by chance.
func (s *Set) AddOutsideURLs(name, value string) { s.add(name, value, false) }

func (s *Set) add(name, value string, inURLs bool) {
	if strings.TrimSpace(value) == "" {
		return
	}
	added := &secret{inURLs: inURLs}
	// Results repeat what was searched for.
	added.distinct = (len(value) >= TokenLength || looksRandom(value)) && !strings.Contains(strings.ToUpper(name), "KEYWORD")
	forms, texts := formsOf(value), []string{value}
	for _, v := range variantsOf(value) {
		forms, texts = append(forms, [2]string{v.form, v.inRequest}), append(texts, v.text)
	}
	for _, form := range forms {
		at := slices.IndexFunc(s.spellings, func(known spelling) bool { return known.text == form[1] })
		if at < 0 {
			at, s.spellings = len(s.spellings), append(s.spellings, spelling{form[1], s.freePlaceholder(name, form[0])})
		}
		added.spellings = append(added.spellings, s.spellings[at])
	}
	for _, text := range texts {
		for reading := range layers(text) {
			added.readings = append(added.readings, reading.text)
			s.pieces.add(added, reading.text)
		}
	}
	s.secrets = append(s.secrets, added)
	if trimmed := strings.TrimSpace(value); trimmed != value {
		s.add(name, trimmed, inURLs)
	}
}

// formsOf returns the encodings that Reveal can restore. Stored requests name them.
func formsOf(value string) [][2]string {
	quoted, _ := json.Marshal(value) // a string always marshals
	inJSON := string(quoted[1 : len(quoted)-1])
	return [][2]string{
		{"", value},
		{"|query", url.QueryEscape(value)},
		{"|path", url.PathEscape(value)},
		{"|url", escape(value, `"<>'`)},
		{"|urlpath", escape(value, "\"<>`{}")},
		{"|html", html.EscapeString(value)},
		{"|json", inJSON},
		{"|query|query", url.QueryEscape(url.QueryEscape(value))},
		{"|json|query", url.QueryEscape(inJSON)},
	}
}

// freePlaceholder keeps two secrets of one name apart, so that Reveal can undo HideInRequest.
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

// AddURLPassword registers the password in an address.
func (s *Set) AddURLPassword(name, address string) { EachURLPassword(name, address, s.Add) }

// purpose is what a text is for, which decides how sure a match must be.
type purpose uint8

const (
	message purpose = iota
	request
	data
	dataURL
)

// Hide replaces every secret in a message, in any escaping, and every telling piece of one.
// So a text may be cut and quoted first, as long as "…" marks the cut.
func (s *Set) Hide(text string) string { return s.hide(text, message) }

// HideInRequest replaces the secrets in a URL or body that Reveal will restore.
func (s *Set) HideInRequest(text string) string { return s.hide(text, request) }

// HideInData replaces the secrets in scraped text that cannot be there by chance.
func (s *Set) HideInData(text string) string { return s.hide(text, data) }

// HideInDataURL is for a URL that becomes an item's value. A secret that could be there by chance goes only as a parameter's whole value.
func (s *Set) HideInDataURL(text string) string { return s.hide(text, dataURL) }

// match is where a secret is in a text as it was written.
type match struct {
	from, to    int
	placeholder string
}

func (s *Set) hide(text string, use purpose) string {
	if s == nil || use == data && len(text) < shortLength {
		return text
	}
	var matches []match
	for l := range layers(text) {
		for _, known := range s.secrets {
			known.each(l.text, use, func(from, to int) {
				from, to = l.written(from), l.written(to)
				matches = append(matches, match{from, to, known.placeholderFor(text[from:to])})
			})
		}
	}
	if use == message || use == data && (strings.Contains(text, "…") || strings.Contains(text, "...") || strings.Contains(text, "**")) {
		matches = s.appendPieces(matches, text, use)
	}
	if matches != nil && use != request {
		matches = append(matches, s.placeholdersIn(text)...)
	}
	return replace(text, matches, use)
}

var placeholderForm = regexp.MustCompile(`\$\{[^${}]+\}`)

// placeholdersIn returns matches that change nothing, so that a text may be hidden twice.
func (s *Set) placeholdersIn(text string) (found []match) {
	for _, at := range placeholderForm.FindAllStringIndex(text, -1) {
		if written := text[at[0]:at[1]]; s.placeholderIn(written) != "" {
			found = append(found, match{at[0], at[1], written})
		}
	}
	return found
}

func (s *Set) appendPieces(matches []match, text string, use purpose) []match {
	for l := range layers(text) {
		s.pieces.each(l.text, func(p piece) {
			if use == message && p.telling() || p.cut && p.secret.distinct && len(p.text) >= shortLength {
				matches = append(matches, match{l.written(p.from), l.written(p.to), p.secret.spellings[0].placeholder})
			}
		})
	}
	return matches
}

// replace prefers the longest of the matches that start at one place.
func replace(text string, matches []match, use purpose) string {
	if matches == nil {
		return text
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(b.to, a.to)) })
	var hidden strings.Builder
	copied := 0
	for _, m := range matches {
		// Of two secrets that overlap, Reveal could restore only one.
		if m.to <= copied || m.from < copied && use == request {
			continue
		}
		hidden.WriteString(text[copied:max(copied, m.from)])
		hidden.WriteString(m.placeholder)
		copied = m.to
	}
	return hidden.String() + text[copied:]
}

// each visits the places where a text has the whole secret.
func (s *secret) each(text string, use purpose, visit func(from, to int)) {
	if !s.distinct && (use == data || use != message && !s.inURLs) {
		return
	}
	for _, reading := range s.readings {
		for from := 0; ; from++ {
			at := strings.Index(text[from:], reading)
			if at < 0 {
				break
			}
			from += at
			if to := from + len(reading); s.distinct || standsAlone(text, from, to, use) {
				visit(from, to)
			}
		}
	}
}

func standsAlone(text string, from, to int, use purpose) bool {
	if use == dataURL {
		return strings.HasSuffix(text[:from], "=") && (to == len(text) || text[to] == '&' || text[to] == '#')
	}
	return to-from >= shortLength || !inWord(text, from-1) && !inWord(text, to)
}

func inWord(text string, at int) bool {
	if at < 0 || at >= len(text) {
		return false
	}
	b := text[at]
	return b >= '0' && b <= '9' || b|0x20 >= 'a' && b|0x20 <= 'z'
}

// placeholderFor names the spelling that was found or, if Reveal has no such one, one that a site reads alike.
func (s *secret) placeholderFor(found string) string {
	meaning := func(text string) string {
		switch inner := (&layer{text: text}).unescape(); {
		case inner == nil:
			return ""
		case strings.Contains(text, "%"):
			return "%" + inner.text
		default:
			return inner.text
		}
	}
	at := slices.IndexFunc(s.spellings, func(known spelling) bool { return known.text == found })
	if at < 0 {
		at = slices.IndexFunc(s.spellings, func(known spelling) bool { return strings.EqualFold(meaning(known.text), meaning(found)) })
	}
	return s.spellings[max(at, 0)].placeholder
}

// placeholderIn returns the placeholder of a secret that has been hidden in text, or "".
func (s *Set) placeholderIn(text string) string {
	if s == nil || !strings.Contains(text, "${") {
		return ""
	}
	for _, known := range s.spellings {
		if strings.Contains(text, known.placeholder) {
			return known.placeholder
		}
	}
	return ""
}

// AppendNamesIn adds the names of the secrets that have been hidden in text, each once.
func (s *Set) AppendNamesIn(names []string, text string) []string {
	if s.placeholderIn(text) == "" {
		return names
	}
	for _, found := range s.placeholdersIn(text) {
		if name, _, _ := strings.Cut(strings.Trim(found.placeholder, "${}"), "|"); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Reveal undoes HideInRequest, just before a stored URL or body is sent.
func (s *Set) Reveal(text string) string {
	if s == nil || !strings.Contains(text, "${") {
		return text
	}
	var pairs []string
	for _, known := range s.spellings {
		pairs = append(pairs, known.placeholder, known.text)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
