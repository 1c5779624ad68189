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
	roots, unreadable := q.jsonRoots(in, nil)
	if unreadable != nil {
		q.failPage(in.page, unreadable[0])
	}
	for _, root := range roots {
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
	var refused items.Raw
	switch at := slices.IndexFunc(field, func(match items.Match) bool { return match.Refusal != "" }); {
	case at >= 0:
		refused = field[at : at+1]
	case q.json != nil:
		found, refused = q.findInJSON(in, field)
	case in.page.hasXMLBase && q.use.isURL() && q.onMarkup && q.Join == nil:
		found = q.findUnderXMLBase(in)
	case q.use.isNumber() && q.onMarkup && q.Attr == "" && q.Join == nil:
		found = q.findNumbers(in)
	default:
		// A lone text has no nth element, so there index counts the regex's matches.
		found = q.applySteps(q.texts(in, field), q.regex != nil && !q.onMarkup && len(field) <= 1)
	}
	if refused != nil {
		// Inside a row only that row's item is lost.
		if q.use == Links || q.Field() == "" && in.element == in.page.root {
			q.failPage(in.page, refused[0])
			return nil, false
		}
		return refused, true
	}
	if q.use.single() && len(found) > 1 {
		found = found[:1]
	}
	if len(found) == 0 && q.Default != nil {
		return items.Raw{{Text: *q.Default, Default: true}}, false
	}
	if len(field) == 1 && field[0].Default {
		for i := range found {
			found[i].Default = true
		}
	}
	return found, found != nil
}

// findInJSON also returns any unreadable text that may have held a match which is missing.
func (q *Query) findInJSON(in Node, field items.Raw) (found, unreadable items.Raw) {
	roots, unreadable := q.jsonRoots(in, field)
	for _, root := range roots {
		for _, value := range q.json.find(root) {
			found = AppendJSON(found, value, q.arrays())
		}
	}
	if found = q.applySteps(found, false); len(found) > 0 && q.arrays() != Spread {
		return found, nil
	}
	return found, unreadable
}

// findUnderXMLBase takes each hit through the steps alone, as each has its own base.
func (q *Query) findUnderXMLBase(in Node) (found items.Raw) {
	for _, hit := range pick(q.hits(in, false), q.Index) {
		for _, match := range q.translate(q.applyRegex(q.appendMatch(nil, in.page, hit), false)) {
			match.Text = underXMLBase(hit.node(), match.Text)
			found = append(found, match)
		}
	}
	return found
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

func (q *Query) needsFirstOnly() bool {
	return q.use.single() && q.Index == nil && q.Join == nil && q.regex == nil && q.json == nil && q.Func == nil
}

// texts returns the text of every source but a JSON row.
func (q *Query) texts(in Node, field items.Raw) items.Raw {
	var found items.Raw
	switch {
	case q.onMarkup:
		for _, hit := range q.hits(in, q.needsFirstOnly()) {
			found = q.appendMatch(found, in.page, hit)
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
