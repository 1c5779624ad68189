// Package robots reads robots.txt as RFC 9309 lays down.
package robots

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// MaxSize is how much of a file is read. The RFC asks for at least 500 KiB.
const MaxSize = 1 << 20

// Rules are what one robots.txt says to one crawler. The zero value allows everything.
type Rules struct {
	Delay    time.Duration
	Sitemaps []string
	rules    []rule
}

type rule struct {
	allow    bool
	length   int
	pieces   []string // the pattern, split at each *
	anchored bool
}

// Parse returns the rules for the crawler whose User-Agent header is userAgent.
func Parse(file []byte, userAgent string) Rules {
	text := string(file[:min(len(file), MaxSize)])
	for _, mark := range []string{"\xef", "\xbb", "\xbf"} { // a byte order mark, or the start of one
		text = strings.TrimPrefix(text, mark)
	}
	var own, anyone Rules
	var sitemaps []string
	var isOwn, isAnyone, sawOwn, inRules bool
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line, _, _ = strings.Cut(line, "#")
		key, value, found := strings.Cut(line, ":")
		if !found {
			continue
		}
		switch key, value = strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value); key {
		case "user-agent":
			if inRules {
				isOwn, isAnyone, inRules = false, false, false
			}
			isOwn = isOwn || productToken(value) != "" && strings.EqualFold(productToken(value), productToken(userAgent))
			isAnyone = isAnyone || value == "*" || strings.HasPrefix(value, "* ")
			sawOwn = sawOwn || isOwn
		case "sitemap":
			sitemaps = append(sitemaps, value)
		case "allow", "disallow", "crawl-delay":
			inRules = inRules || key != "crawl-delay"
			if isOwn {
				own.add(key, value)
			} else if isAnyone {
				anyone.add(key, value)
			}
		}
	}
	if !sawOwn {
		own = anyone
	}
	own.Sitemaps = sitemaps
	return own
}

// productToken returns a crawler's name. One that dresses as a browser gives it after "compatible;".
func productToken(userAgent string) string {
	if _, named, found := strings.Cut(userAgent, "compatible; "); found {
		userAgent = named
	}
	rest := strings.TrimLeftFunc(userAgent, func(r rune) bool { return r < unicode.MaxASCII && unicode.IsLetter(r) || r == '-' || r == '_' })
	return userAgent[:len(userAgent)-len(rest)]
}

func (r *Rules) add(key, value string) {
	if key == "crawl-delay" {
		if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
			r.Delay = time.Duration(min(seconds, 24*60*60) * float64(time.Second))
		}
		return
	}
	if value == "" {
		return
	}
	var encoded strings.Builder
	for _, b := range []byte(value) {
		if b > '~' || b == ' ' {
			fmt.Fprintf(&encoded, "%%%02X", b)
		} else {
			encoded.WriteByte(b)
		}
	}
	pattern, anchored := strings.CutSuffix(encoded.String(), "$")
	pieces := strings.Split(pattern, "*")
	for i := range pieces {
		pieces[i] = normalise(pieces[i], key == "disallow")
	}
	r.rules = append(r.rules, rule{key == "allow", encoded.Len(), pieces, anchored})
}

// normalise gives each escape one spelling. Readers disagree on whether %62
// equals b, so it does only for disallow, and the crawl breaks neither reading.
func normalise(path string, lettersToo bool) string {
	var normal strings.Builder
	for {
		before, after, found := strings.Cut(path, "%")
		if !found && normal.Len() == 0 {
			return path
		}
		normal.WriteString(before)
		if !found {
			return normal.String()
		}
		code, err := strconv.ParseUint(after[:min(2, len(after))], 16, 8)
		switch b := rune(code); {
		case err != nil || len(after) < 2:
			normal.WriteByte('%')
			path = after
			continue
		case strings.ContainsRune("-._~*$", b) || lettersToo && b < unicode.MaxASCII && (unicode.IsLetter(b) || unicode.IsDigit(b)):
			normal.WriteRune(b)
		default:
			normal.WriteString("%" + strings.ToUpper(after[:2]))
		}
		path = after[2:]
	}
}

// Allows reports whether a path with its query, encoded as it is sent, may be fetched.
func (r *Rules) Allows(path string) bool {
	allowed, longest := true, -1
	forAllow, forDisallow := normalise(path, false), normalise(path, true)
	for _, rule := range r.rules {
		if rule.allow && rule.length >= longest && rule.matches(forAllow) || !rule.allow && rule.length > longest && rule.matches(forDisallow) {
			allowed, longest = rule.allow, rule.length
		}
	}
	return allowed || path == "/robots.txt"
}

func (r rule) matches(path string) bool {
	path, ok := strings.CutPrefix(path, r.pieces[0])
	if !ok || len(r.pieces) == 1 {
		return ok && (!r.anchored || path == "")
	}
	last := len(r.pieces) - 1
	for _, piece := range r.pieces[1:last] {
		if _, path, ok = strings.Cut(path, piece); !ok {
			return false
		}
	}
	if r.anchored {
		return strings.HasSuffix(path, r.pieces[last])
	}
	return strings.Contains(path, r.pieces[last])
}
