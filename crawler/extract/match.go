package extract

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/net/html"

	"github.com/crawlgate/crawlgate/items"
)

// Node is where a query looks: a whole page, or one of its rows.
type Node struct {
	page    *Document
	element *html.Node
	value   gjson.Result
}

// ErrNoContainer is the error for a JSON reply that lacks the list which holds the rows.
var ErrNoContainer = errors.New("the reply lacks the rows' container")

// Rows returns the rows that a query compiled for Rows selects.
func (q *Query) Rows(in Node) ([]Node, error) {
	var rows []Node
	if q.json == nil {
		for _, hit := range q.hits(in, false) {
			if hit.element != nil {
				rows = append(rows, Node{page: in.page, element: hit.element})
			}
		}
		return pick(rows, q.Index), nil
	}
	for _, root := range q.jsonRoots(in, nil) {
		values, contained := q.json.rows(root)
		if !contained && !q.onMarkup {
			return nil, ErrNoContainer
		}
		rows = slices.Grow(rows, len(values))
		for _, value := range values {
			rows = append(rows, Node{page: in.page, element: in.element, value: value})
		}
	}
	return pick(rows, q.Index), nil
}

// Contained reports whether a JSON reply has the list in which the query looks. It is true of any other query.
func (q *Query) Contained(in Node) bool {
	if q.Needs() != JSON {
		return true
	}
	_, contained := q.json.rows(in.value)
	return contained
}

// NullContainer reports whether a JSON reply has null, and not nothing, in place of the list in which the query looks.
func (q *Query) NullContainer(in Node) bool {
	if q.Needs() != JSON {
		return false
	}
	container := q.json.walk(q.json.segments[:q.json.fixed()], []gjson.Result{in.value}, in.value)
	return len(container) == 1 && container[0].Raw == "null"
}

func pick[T any](all []T, index *int) []T {
	if index == nil {
		return all
	}
	at := *index
	if at < 0 {
		at += len(all)
	}
	if at < 0 || at >= len(all) {
		return nil
	}
	return all[at : at+1]
}

// Find returns the query's matches, and whether they came from the page and not
// from a default. field holds the matches of the field that the query reads, if any.
func (q *Query) Find(in Node, field items.Raw) (found items.Raw, matched bool) {
	// A lone text has no nth element, so there index counts the regex's matches.
	indexLast := q.regex != nil && q.json == nil && !q.onMarkup && len(field) <= 1
	if q.json == nil {
		found = q.texts(in, field)
	} else {
		for _, root := range q.jsonRoots(in, field) {
			for _, value := range q.json.find(root) {
				found = AppendJSON(found, value, q.arrays())
			}
		}
	}
	if !indexLast {
		found = pick(found, q.Index)
	}
	if q.regex != nil {
		found = q.applyRegex(found, q.use.isList() || q.Join != nil || indexLast && q.Index != nil || q.use == Links && q.ownText)
	}
	if indexLast {
		found = pick(found, q.Index)
	}
	found = q.translate(q.join(found))
	if q.use.single() && len(found) > 1 {
		found = found[:1]
	}
	if len(found) == 0 && q.Default != nil {
		return items.Raw{{Text: *q.Default}}, false
	}
	return found, found != nil
}

func (q *Query) arrays() Arrays {
	switch {
	case q.use.isList() || q.use == Links || q.Index != nil || q.Join != nil:
		return Spread
	case q.use == Whole:
		return Keep
	}
	return Unwrap
}

// Arrays says what a JSON array stands for.
type Arrays int

// The ways to take an array.
const (
	Keep   Arrays = iota // itself
	Unwrap               // its only element, or nothing if it is empty, as Scrapy's loaders write single values
	Spread               // its elements
)

// AppendJSON appends a JSON value as matches. Null is no match.
func AppendJSON(found items.Raw, value gjson.Result, spread Arrays) items.Raw {
	switch {
	case value.Type == gjson.Null:
	case value.Type == gjson.String:
		found = append(found, items.Match{Text: value.Str, Origin: items.FromJSONString})
	case value.IsArray() && (spread == Spread || spread == Unwrap && len(value.Array()) <= 1):
		if found == nil {
			found = items.Raw{}
		}
		for _, element := range value.ForEach {
			found = AppendJSON(found, element, Keep)
		}
	default:
		found = append(found, items.Match{Text: value.Raw, Origin: items.FromJSON})
	}
	return found
}

// texts returns the text of every source but a JSON row.
func (q *Query) texts(in Node, field items.Raw) items.Raw {
	var found items.Raw
	switch {
	case q.onMarkup:
		firstOnly := q.use.single() && q.Index == nil && q.Join == nil && q.regex == nil && q.json == nil && q.Func == nil
		for _, hit := range q.hits(in, firstOnly) {
			if text, ok := q.read(hit); ok {
				found = append(found, items.Match{Text: text})
			}
		}
	case q.From == FromURL:
		found = items.Raw{{Text: in.page.ShownURL}}
	case q.From == FromFetchedAt:
		found = items.Raw{{Text: in.page.FetchedAt.UTC().Format(time.RFC3339), Origin: items.FromJSONString}}
	case q.From != "":
		found = append(found, field...)
	case q.Value != "":
		found = items.Raw{{Text: q.Value}}
	case q.Header != "":
		for _, value := range in.page.Header.Values(q.Header) {
			found = append(found, items.Match{Text: value})
		}
	case q.Link != "":
		found = linkHeaderTargets(in.page.Header.Values("Link"), q.Link)
	}
	return found
}

var lineBreaks = strings.NewReplacer("\n", " ", "\r", " ", "\t", " ")

// jsonRoots returns the JSON row, or each text of another source that is JSON.
func (q *Query) jsonRoots(in Node, field items.Raw) []gjson.Result {
	if q.Needs() == JSON {
		return []gjson.Result{in.value}
	}
	var roots []gjson.Result
	for _, match := range q.texts(in, field) {
		// Templates often leave line breaks in the strings of JSON-LD. Anywhere else in JSON they are only space.
		if text := lineBreaks.Replace(match.Text); checkJSON([]byte(text)) == nil {
			roots = append(roots, gjson.Parse(text))
		}
	}
	return roots
}

func (q *Query) applyRegex(texts items.Raw, all bool) items.Raw {
	var found items.Raw
	most := 1
	if all {
		most = -1
	}
	for _, match := range texts {
		for _, at := range q.regex.FindAllStringSubmatchIndex(match.Text, most) {
			group := min(1, q.regex.NumSubexp())
			if q.Replace != nil {
				found = append(found, items.Match{Text: string(q.regex.ExpandString(nil, q.template, match.Text, at))})
			} else if at[2*group] >= 0 {
				found = append(found, items.Match{Text: match.Text[at[2*group]:at[2*group+1]]})
			}
		}
	}
	return found
}

func (q *Query) join(found items.Raw) items.Raw {
	if q.Join == nil {
		return found
	}
	if len(found) == 0 {
		return nil
	}
	var texts []string
	for _, match := range found {
		// The space between two tags is a text node, but no part of the value.
		if match.Text != "" || !q.onMarkup {
			texts = append(texts, match.Text)
		}
	}
	return items.Raw{{Text: strings.Join(texts, *q.Join)}}
}

func (q *Query) translate(found items.Raw) items.Raw {
	if q.Map == nil && q.Func == nil || len(found) == 0 {
		return found
	}
	var translated items.Raw
	for _, match := range found {
		if text, ok := q.Map[match.Text]; ok {
			match = items.Match{Text: text}
		}
		if q.Func != nil {
			if match = (items.Match{Text: q.Func(match.Text)}); match.Text == "" {
				continue
			}
		}
		translated = append(translated, match)
	}
	return translated
}

var linkValue = regexp.MustCompile(`(?i)<([^>]*)>[^<]*?;\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]+))`)

// linkHeaderTargets reads Link headers, which RFC 8288 defines.
func linkHeaderTargets(headers []string, relation string) items.Raw {
	var found items.Raw
	for _, link := range linkValue.FindAllStringSubmatch(strings.Join(headers, ","), -1) {
		for listed := range strings.FieldsSeq(link[2] + link[3]) {
			if strings.EqualFold(listed, relation) {
				found = append(found, items.Match{Text: link[1]})
			}
		}
	}
	return found
}

// Members yields the members of a JSON row, and nothing for any other node.
func (n Node) Members(yield func(name string, value gjson.Result) bool) {
	if n.value.IsObject() {
		n.value.ForEach(func(key, value gjson.Result) bool { return yield(key.Str, value) })
	}
}

// JSONRow returns a row of page that is the given JSON text, which must be valid.
func JSONRow(page *Document, text string) Node { return Node{page: page, value: gjson.Parse(text)} }
