package extract

import (
	"regexp"
	"slices"

	"github.com/theory/jsonpath/spec"
	"github.com/tidwall/gjson"
	"golang.org/x/net/html"
)

// Elements returns the elements that a query selects, or whose attributes or text it selects.
func (q *Query) Elements(in Node) []*html.Node {
	var elements []*html.Node
	for _, hit := range q.hits(in, false) {
		if node := hit.node(); node != nil {
			elements = append(elements, node)
		}
	}
	return elements
}

var (
	cssCondition   = regexp.MustCompile(`:|[.\]][\w-]*[.\[]`)
	xpathCondition = regexp.MustCompile(`\]\s*\[|\band\b|not\(|\[\s*[.\w*]+\s*[/\]=<>!]`)
)

// HasCondition reports whether a query picks some entries of a list, as li.store.open does, and not all, as li.store does.
func (q *Query) HasCondition() bool {
	if q.json != nil {
		return slices.ContainsFunc(q.json.segments, isFilter)
	}
	return cssCondition.MatchString(q.cssText) || xpathCondition.MatchString(q.XPath)
}

func isFilter(segment *spec.Segment) bool {
	_, filters := segment.Selectors()[0].(*spec.FilterSelector)
	return filters
}

// Entries returns the entries of the JSON list that a query picks from: the one that it filters, or else the innermost.
func (q *Query) Entries(in Node) (entries []gjson.Result) {
	segments := q.json.segments
	at := slices.IndexFunc(segments, isFilter)
	for n := len(segments) - 1; at < 0 && n >= 0; n-- {
		if spec.Query(true, segments[n]).Singular() == nil && !segments[n].IsDescendant() {
			at = n
		}
	}
	if at < 0 || segments[at].IsDescendant() {
		return nil
	}
	for _, list := range q.json.walk(segments[:at], []gjson.Result{in.value}, in.value) {
		if list.IsArray() || list.IsObject() && (q.json.ofObject || isFilter(segments[at])) {
			list.ForEach(func(_, entry gjson.Result) bool { entries = append(entries, entry); return true })
		}
	}
	return entries
}

// JSON returns the value of a JSON page or row.
func (n Node) JSON() gjson.Result { return n.value }

// Text returns all the text of a row.
func (n Node) Text() string {
	if n.value.Exists() || n.element == nil {
		return n.value.Raw
	}
	return visibleText(n.element, false, false)
}
