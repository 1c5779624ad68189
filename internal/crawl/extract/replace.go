package extract

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// replacement is a compiled Selector.Replace.
type replacement []piece

// piece is plain text, and then a group unless that is -1.
type piece struct {
	text  string
	group int
}

// Unlike in Go's own templates, $1_x is group 1 and then _x.
var groupReference = regexp.MustCompile(`\$(?:\$|\{(\w+)\}|(\d+|\w+))`)

func compileReplacement(source string, regex *regexp.Regexp) (replacement, error) {
	var pieces replacement
	done := 0
	for _, at := range groupReference.FindAllStringIndex(source, -1) {
		text, reference := source[done:at[0]], source[at[0]:at[1]]
		done = at[1]
		if reference == "$$" {
			pieces = append(pieces, piece{text + "$", -1})
			continue
		}
		name := strings.Trim(reference, "${}")
		group, err := strconv.Atoi(name)
		if err != nil {
			if group = regex.SubexpIndex(name); group < 0 {
				return nil, fmt.Errorf("replace uses %s, but the regex has no group of that name; write $$ for a dollar sign", reference)
			}
		} else if group > regex.NumSubexp() {
			return nil, fmt.Errorf("replace uses %s, but the regex has %d groups", reference, regex.NumSubexp())
		}
		pieces = append(pieces, piece{text, group})
	}
	return append(pieces, piece{source[done:], -1}), nil
}

// expand makes the value for the match at some positions of source.
func (r replacement) expand(source string, at []int, isURL bool) string {
	value := ""
	for _, piece := range r {
		value += piece.text
		if piece.group < 0 || at[2*piece.group] < 0 {
			continue
		}
		start, end := at[2*piece.group], at[2*piece.group+1]
		if isURL {
			value += escapeGroup(value, source[:start], source[start:end])
		} else {
			value += source[start:end]
		}
	}
	return value
}

var (
	wholeURL     = regexp.MustCompile(`^(?:https?:/|\.{0,2})/|^\S*(?:\?[\w.\[\]%-]+=|\.(?:html?|php|aspx?|jsp)\b)`)
	relativePath = regexp.MustCompile(`^[^\sA-Z]*/[^\sA-Z]*$|^\S*/(?:\S*\.\w{2,4})?$|^[^\s/]+/\S+/\S+$`)
	insideQuery  = regexp.MustCompile(`(?:\S\?|[?&][\w.\[\]%-]+=[^\s"']*)$`)
	escapedText  = regexp.MustCompile(`^(?:[^%\s]|%[[:xdigit:]]{2})*$`)
)

// escapeGroup escapes a group for its place, which is after the start of a URL. What was cut out
// of another URL is escaped already; preceding is the text that the group followed there.
// Letters outside ASCII are left to the resolving of the link, which knows the page's charset.
func escapeGroup(start, preceding, group string) string {
	if !strings.ContainsAny(group, ` %&+#?/\;`) || strings.Contains(start, "#") {
		return group
	}
	const longestURL = 2048
	fromQuery := insideQuery.MatchString(preceding[max(0, len(preceding)-longestURL):])
	percent := "%"
	if escapedText.MatchString(group) && !wholeURL.MatchString(group) {
		percent = ""
	}
	if strings.Contains(start, "?") {
		inValue := strings.Contains(start[strings.LastIndexAny(start, "?&"):], "=")
		if fromQuery || !inValue && strings.Contains(group, "=") {
			return group
		}
		return percentEncode(group, percent+"&+#;")
	}
	path := urlParts.FindStringSubmatch(start)[3]
	isWholePath := path == "" || path == "/"
	switch {
	case fromQuery && path != "":
		return strings.ReplaceAll(group, "+", "%20")
	case wholeURL.MatchString(group), wholeURL.MatchString(preceding + group), relativePath.MatchString(group), path == "" && !strings.Contains(group, " "):
		return group
	case isWholePath:
		return percentEncode(group, percent+`#?\`)
	}
	return percentEncode(group, percent+`#?\/`)
}

func percentEncode(text, special string) string {
	var encoded strings.Builder
	for _, b := range []byte(text) {
		if b == ' ' || strings.IndexByte(special, b) >= 0 {
			fmt.Fprintf(&encoded, "%%%02X", b)
		} else {
			encoded.WriteByte(b)
		}
	}
	return encoded.String()
}
