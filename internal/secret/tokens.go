package secret

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	tokenName = regexp.MustCompile(`token|secret|jwt|bearer|session ?(?:id|key)|(?:api|access|auth) ?key|passw|^authorization$`)
	// What stands before a value in JSON, a script, an attribute or a query.
	nameBefore = regexp.MustCompile(`([\w-]+)\\?["']?\s*[:=]\s*\\?["']?(?:Bearer )?$`)
)

const (
	longestName = 48
	// More values than this under one name are data, such as the signatures of a list's pictures.
	mostOfAName = 3
)

// TokensIn returns the credentials that a page gives by name, and those among its cookies, in a group for each name.
func TokensIn(page []byte, cookiePairs []string) (groups []Issued) {
	byName := map[string]Issued{}
	for from, to := 0, 0; from < len(page); from = to + 1 {
		to = endOfToken(page, from)
		value := page[from:to]
		if len(value) < longPiece || value[0] == '/' || !bytes.ContainsAny(value, "0123456789") {
			continue
		}
		if match := nameBefore.FindSubmatch(page[max(0, from-longestName):from]); match != nil {
			if name := string(match[1]); len(byName[name]) <= mostOfAName && !slices.Contains(byName[name], string(value)) {
				byName[name] = append(byName[name], string(value))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if len(byName[name]) <= mostOfAName && tokenName.MatchString(strings.TrimSpace(wordsOf(name))) {
			groups = append(groups, byName[name])
		}
	}
	for _, pair := range cookiePairs {
		if issued := inCookie(pair); issued != nil {
			groups = append(groups, issued)
		}
	}
	return groups
}

// endOfToken returns the end of the characters from a place on that a token may have.
func endOfToken(text []byte, at int) int {
	for ; at < len(text); at++ {
		c := text[at]
		isAlphanumeric := c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9'
		if !isAlphanumeric && strings.IndexByte("._~+/%-|", c) < 0 && !bytes.HasPrefix(text[at:], []byte(`\/`)) {
			break
		}
	}
	return at
}
