package extract

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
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

// StrictJSON returns one JSON value as JSONRow needs it. Python's NaN and Infinity become strings, as they do in a reply.
func StrictJSON(text []byte) (strict string, valid bool) {
	if isJSON(text) {
		return string(text), true
	}
	strict = madeStrict(string(text))
	return strict, isJSON([]byte(strict))
}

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

// jsonSource applies a path to the JSON that another source has found, or without one to the row.
type jsonSource struct {
	outer   source
	path    *jsonPath
	asRows  bool // a list that the path names stands for its entries
	isNamed bool // the selector says that it selects JSON
}

func (j jsonSource) hits(s search) []hit {
	if j.outer == nil {
		from := hit{Match: items.Match{Origin: s.origin}, form: jsonValue}
		if s.isLinked {
			from.form = linkedData
		}
		if s.text != nil && !s.value.Exists() {
			return j.inTexts(s, []hit{*s.text})
		}
		return j.appendValues(s.room(), &s, s.value, &from)
	}
	return j.inTexts(s, j.outer.hits(s))
}

func (j jsonSource) appendValues(found []hit, s *search, root gjson.Result, from *hit) []hit {
	path, form := j.path, jsonValue
	if from.form == linkedData {
		path = new(*path)
		path.graph, form = s.page.graph(), linkedData
	}
	var values []gjson.Result
	isContained := true
	switch {
	case path.graph != nil:
		values = path.find(root)
		if s.query.use != Whole || !slices.ContainsFunc(values, gjson.Result.IsArray) {
			values = path.graph.resolve(values)
		}
	case j.asRows:
		values, isContained = path.rows(root)
	case path.members != nil:
		if value := path.member(root); value.Exists() {
			values = []gjson.Result{value}
		}
	default:
		values = path.find(root)
	}
	if !isContained && j.outer == nil { // such as an error's object in place of the list
		return found
	}
	found = slices.Grow(found, len(values))
	for _, value := range values {
		h := hit{Match: jsonMatch(value), owner: from.node(), offset: value.Index, form: form}
		if h.Default = from.Default; from.Origin == items.FromCommaPage && form == linkedData && value.Type != gjson.Number {
			h.Origin = from.Origin
		}
		found = append(found, h)
	}
	return found
}

// inTexts looks in each text that is JSON. It adds the first that cannot be read and may hold what the path looks for.
func (j jsonSource) inTexts(s search, texts []hit) (found []hit) {
	var broken []hit
	anyRead := false
	for n, h := range texts {
		if h.element != nil {
			h.Text = visibleText(h.element, false, true)
		}
		root, err := h.value(), error(nil)
		switch {
		case h.Refusal != "":
			found = append(found, h)
			continue
		case strings.TrimSpace(h.Text) == "":
			continue
		case !h.isJSON() || root.Type == gjson.String && h.Text != code:
			root, err = parseEmbeddedJSON(h.Text)
		case h.Text == code:
			found = append(found, h)
			continue
		}
		if err == nil {
			found, anyRead = j.appendValues(found, &s, root, &h), true
			continue
		}
		h.form, h.Refusal = unreadable, "cannot be read as JSON: "+err.Error()
		if len(texts) > 1 {
			h.Refusal = fmt.Sprintf("cannot be read as JSON: match %d of %d, %v", n+1, len(texts), err)
		}
		broken = append(broken, h)
	}
	for _, h := range broken {
		// Among a page's scripts, one that is not meant as JSON, or is about something else, is no loss.
		meantAsJSON := j.isNamed || opensJSON(h.Text[jsonStart(h.Text):])
		mayBeOtherWay := s.query.needs == Either && s.value.Exists()
		if len(texts) == 1 && !mayBeOtherWay || meantAsJSON && (!anyRead || j.path.isMentionedIn(h.Text)) {
			return append(found, h)
		}
	}
	return found
}

// value returns the JSON value that a hit is.
func (h *hit) value() gjson.Result {
	if h.Origin == items.FromJSON || h.Origin == items.FromCommaPage && opensJSON(h.Text) {
		value := gjson.Parse(h.Text)
		value.Index = h.offset
		return value
	}
	return gjson.Result{Type: gjson.String, Str: h.Text, Raw: h.Text, Index: h.offset}
}

// attributeText reads the attribute or the own text of what another source finds, for json to look in.
type attributeText struct {
	outer source
	reader
}

func (a attributeText) hits(s search) (found []hit) {
	reading := steps{Selector: Selector{Whitespace: "keep"}, reader: a.reader}
	for _, h := range a.outer.hits(s) {
		if text, ok := reading.read(&h); ok {
			found = append(found, hit{Match: items.Match{Text: text}, owner: h.holder()})
		}
	}
	return found
}

// eitherWay is json with css or xpath: HTML inside JSON if the page or the row is JSON, and else JSON inside HTML.
type eitherWay struct{ inJSON, inMarkup source }

func (e eitherWay) hits(s search) []hit {
	if s.value.Exists() {
		if found := e.inJSON.hits(s); len(found) > 0 {
			return found
		}
	}
	return e.inMarkup.hits(s) // a JSON row that was found on a page still has that page
}
