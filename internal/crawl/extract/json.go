package extract

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/crawlgate/crawlgate/items"
)

// What sites put around JSON: comments, CDATA, a guard against inclusion as a script, a JSONP call.
var (
	jsonOpener = regexp.MustCompile(`^(?:[\s\x{feff}]|/\*(?s:.*?)\*/|(?://\s*)?(?:<!\[CDATA\[|<!--)|//.*|\)\]\}',?|while ?\(1\);|for ?\(;;\);)*`)
	jsonpCall  = regexp.MustCompile(`^(?:typeof [\w$.]+ ===? ['"]function['"] && |[\w$.]+ ?&& ?)?[A-Za-z_$][\w$.]*\s*\(\s*`)
	jsonCloser = regexp.MustCompile(`^(\s*\))?(?:[\s;]|/\*(?s:.*?)\*/|//.*|\]\]>|-->)*`)

	stringOrNonFinite = regexp.MustCompile(`"(?s:[^"\\]|\\.)*"|NaN|-?Infinity`)
	controlCharacter  = regexp.MustCompile(`[\x00-\x1f]`)
	// Templates often leave line breaks in the strings of JSON-LD. Anywhere else in JSON they are only space.
	lineBreaks = strings.NewReplacer("\n", " ", "\r", " ", "\t", " ")

	jsonOptions = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}
)

func isJSON(text []byte) bool {
	return jsontext.Value(text).IsValid(jsonOptions...)
}

// parseJSONReply reads a whole reply.
func parseJSONReply(body []byte) (gjson.Result, error) {
	if isJSON(body) {
		return gjson.Parse(string(body)), nil
	}
	text := string(body)
	start := jsonStart(text)
	call := jsonpCall.FindString(text[start:])
	value, err := unwrapJSON(text, start+len(call), call != "")
	return gjson.Parse(madeStrict(value)), err
}

// parseEmbeddedJSON reads the text of an element, an attribute or a field.
func parseEmbeddedJSON(text string) (gjson.Result, error) {
	if flat := lineBreaks.Replace(text); isJSON([]byte(flat)) {
		return gjson.Parse(flat), nil
	}
	value, err := unwrapJSON(text, jsonStart(text), false)
	return gjson.Parse(madeStrict(lineBreaks.Replace(value))), err
}

func jsonStart(text string) int { return len(jsonOpener.FindString(text)) }

func opensJSON(text string) bool { return strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") }

// unwrapJSON returns the one value in text, which may hold NaN, Infinity and control characters in strings.
func unwrapJSON(text string, start int, isCall bool) (string, error) {
	if !opensJSON(text[start:]) {
		return "", errorAt(text, start, errors.New("an object or a list is expected"))
	}
	// Each stand-in is as long as what it replaces, so that offsets hold.
	strict := stringOrNonFinite.ReplaceAllStringFunc(text[start:], func(token string) string {
		if token[0] == '"' {
			return controlCharacter.ReplaceAllString(token, " ")
		}
		return "[" + strings.Repeat(" ", len(token)-2) + "]"
	})
	decoder := jsontext.NewDecoder(strings.NewReader(strict), jsonOptions...)
	_, err := decoder.ReadValue()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return "", errorAt(text, start+int(syntax.ByteOffset), syntax.Err)
	} else if err != nil {
		return "", errorAt(text, len(text), io.ErrUnexpectedEOF)
	}
	end := start + int(decoder.InputOffset())
	closer := jsonCloser.FindStringSubmatch(text[end:])
	if stop := end + len(closer[0]); stop < len(text) || isCall != (closer[1] != "") {
		return "", errorAt(text, stop, errors.New("unexpected text after the value"))
	}
	return text[start:end], nil
}

func errorAt(text string, offset int, cause error) error {
	before := text[:min(offset, len(text))]
	column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
	return fmt.Errorf("line %d, column %d: %w", strings.Count(before, "\n")+1, column, cause)
}

// madeStrict escapes the control characters in strings. NaN and Infinity become strings, so that only a number field that reads one is refused.
func madeStrict(value string) string {
	return stringOrNonFinite.ReplaceAllStringFunc(value, func(token string) string {
		if token[0] != '"' {
			return `"` + token + `"`
		}
		return controlCharacter.ReplaceAllStringFunc(token, func(control string) string { return fmt.Sprintf(`\u%04x`, control[0]) })
	})
}

// jsonRoots returns the JSON row, or each text of another source that is JSON.
// It also returns the first text that cannot be read and may hold what the query looks for, as a refused match.
func (q *Query) jsonRoots(in Node, field items.Raw) (roots []gjson.Result, unreadable items.Raw) {
	if q.Needs() == JSON {
		return []gjson.Result{in.value}, nil
	}
	texts := q.texts(in, field)
	var broken items.Raw
	for n, match := range texts {
		if strings.TrimSpace(match.Text) == "" {
			continue
		}
		root, err := parseEmbeddedJSON(match.Text)
		if err == nil {
			roots = append(roots, root)
			continue
		}
		match.Refusal = "cannot be read as JSON: " + err.Error()
		if len(texts) > 1 {
			match.Refusal = fmt.Sprintf("cannot be read as JSON: match %d of %d, %v", n+1, len(texts), err)
		}
		broken = append(broken, match)
	}
	for i, match := range broken {
		// Among a page's scripts, one that is not meant as JSON, or is about something else, is no loss.
		meantAsJSON := strings.Contains(q.CSS+q.XPath, "json") || opensJSON(match.Text[jsonStart(match.Text):])
		if len(texts) == 1 || meantAsJSON && (roots == nil || q.json.isMentionedIn(match.Text)) {
			return roots, broken[i : i+1]
		}
	}
	return roots, nil
}

// failPage records that a text which the whole page depends on was refused.
func (q *Query) failPage(page *Document, refused items.Match) {
	if page.err == nil {
		page.err = fmt.Errorf("the text of %s %s", q.CSS+q.XPath+q.Attr+q.From+q.Header+q.Value, refused.Refusal)
	}
}
