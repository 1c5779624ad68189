package secret

import (
	"regexp"
	"strings"
)

const (
	// shortestPiece is the shortest start or end of a secret that is known at a cut.
	shortestPiece = 3
	// Without a cut, a piece is known from shortLength if it has letters and digits, and otherwise from this length.
	longPiece = 16
)

var (
	// A cut may fall inside an escape, or inside a character.
	cutAfter  = regexp.MustCompile(`^((?:[%\\&]+[#\w]{0,9}|\x{FFFD}){0,3})(?:…|\.\.\.|\*\*)`)
	cutBefore = regexp.MustCompile(`(?:…|\.\.\.|\*\*)$`)
)

// pieceIndex finds the pieces of secrets in one pass over a text.
type pieceIndex struct {
	pairs  [1 << 16]bool // the first two bytes of the keys of places, which spares most look-ups
	places map[string][]place
}

// place is a position in a secret.
type place struct {
	secret *secret
	text   string
	at     int
}

// piece is a longest stretch that a text shares with a secret.
type piece struct {
	secret   *secret
	from, to int
	text     string
	cut      bool // it is the secret's start or end, and stands at the mark of a cut
}

func pairAt(text string, at int) int { return int(text[at])<<8 | int(text[at+1]) }

func (x *pieceIndex) add(owner *secret, text string) {
	// Other URLs have the scheme and the host too.
	if _, rest, isURL := strings.Cut(text, "://"); isURL {
		_, text, _ = strings.Cut(rest, "/")
	}
	if x.places == nil {
		x.places = map[string][]place{}
	}
	for at := 0; len(text) >= shortLength && at+shortestPiece <= len(text); at++ {
		key := text[at : at+shortestPiece]
		x.pairs[pairAt(text, at)], x.places[key] = true, append(x.places[key], place{owner, text, at})
	}
}

func (x *pieceIndex) each(text string, visit func(piece)) {
	for from := 0; from+shortestPiece <= len(text); from++ {
		if !x.pairs[pairAt(text, from)] {
			continue
		}
		for _, p := range x.places[text[from:from+shortestPiece]] {
			if from == 0 || p.at == 0 || text[from-1] != p.text[p.at-1] {
				visit(p.extend(text, from))
			}
		}
	}
}

func (p place) extend(text string, from int) piece {
	to, end := from, p.at
	for to < len(text) && end < len(p.text) && text[to] == p.text[end] {
		to, end = to+1, end+1
	}
	found := piece{secret: p.secret, from: from, to: to, text: text[from:to]}
	const reach = 40
	if p.at == 0 && end < len(p.text) {
		if match := cutAfter.FindStringSubmatch(text[to:min(len(text), to+reach)]); match != nil {
			found.to, found.cut = to+len(match[1]), true
		}
	} else if p.at > 0 && end == len(p.text) {
		found.cut = cutBefore.MatchString(text[max(0, from-len("…")):from])
	}
	return found
}

// telling reports whether a piece is unlikely to be there by chance.
func (p piece) telling() bool {
	return p.cut || len(p.text) >= longPiece || looksRandom(p.text)
}

func looksRandom(text string) bool {
	return len(text) >= shortLength && strings.ContainsAny(text, "0123456789") && strings.ToLower(text) != strings.ToUpper(text)
}
