package extract

import (
	"regexp"
	"slices"
	"strings"

	"github.com/theory/jsonpath/spec"
	"github.com/tidwall/gjson"
	"golang.org/x/net/html"
)

// Picked returns those of its Elements that a query's index leaves.
func (q *Query) Picked(in Node) []*html.Node { return pick(q.Elements(in), q.Index) }

// Elements returns the elements that a query selects, or whose attributes, text or data it selects.
func (q *Query) Elements(in Node) (elements []*html.Node) {
	for _, alternative := range q.alternatives {
		if elements = alternative.Elements(in); elements != nil {
			break
		}
	}
	if q.alternatives != nil || q.needs == Unparsed {
		return elements
	}
	for _, hit := range q.source.hits(q.search(in, nil)) {
		node := hit.holder()
		if line, isCopy := in.page.copies[node]; isCopy {
			node = line.First.Parent
		}
		if node != nil && hit.page == nil && (in.page.leftOut == nil || !in.page.isLeftOut(hit)) {
			elements = append(elements, node)
		}
	}
	if q.path != nil || q.Split != "" {
		return slices.Compact(elements)
	}
	return elements
}

// Container is what a JSON reply has in the place where a query looks for its rows.
type Container struct {
	Exists bool // it has the list, or the text that holds the HTML
	IsNull bool // it has null there, and not nothing
	// Entries are those of the list that the query picks from: the one that it filters, or else the innermost.
	Entries []gjson.Result
	// Text is the HTML that should hold the rows, and HTML its tree. That is nil if it is blank.
	Text string
	HTML *html.Node
}

// Container looks at a JSON reply. It returns false for a query that does not start there.
func (q *Query) Container(in Node) (c Container, looks bool) {
	for _, alternative := range q.alternatives {
		if own, ok := alternative.Container(in); ok && (!looks || !c.Exists && (own.Exists || own.IsNull)) {
			c, looks = own, true
		}
	}
	if !q.startsAtJSON() {
		return c, looks
	}
	fixed := q.path.walk(q.path.segments[:q.path.fixed()], []gjson.Result{in.value}, in.value)
	c.IsNull = len(fixed) == 1 && fixed[0].Raw == "null"
	if q.needs == Either {
		c.Exists = len(fixed) == 1 && (fixed[0].Type == gjson.String || fixed[0].Type == gjson.JSON)
		for _, value := range q.path.find(in.value) {
			for _, text := range AppendJSON(nil, value, Spread) {
				c.Text += strings.TrimSpace(text.Text)
			}
		}
		if c.Text != "" {
			c.HTML, _ = parseHTML(strings.NewReader(c.Text)) // one that nests too deep has no rows to miss
		}
		return c, true
	}
	_, c.Exists = q.path.rows(in.value)
	c.Entries = q.path.entries(in.value)
	return c, true
}

var (
	cssCondition   = regexp.MustCompile(`:|[.\]][\w-]*[.\[]`)
	xpathCondition = regexp.MustCompile(`\]\s*\[|\band\b|not\(|\[\s*[.\w*]+\s*[/\]=<>!]`)
)

// HasCondition reports whether a query picks some entries of a list, as li.store.open does, and not all, as li.store does.
func (q *Query) HasCondition() bool {
	if q.path != nil {
		return slices.ContainsFunc(q.path.segments, isFilter)
	}
	return slices.ContainsFunc(q.alternatives, (*Query).HasCondition) || cssCondition.MatchString(q.cssText) || xpathCondition.MatchString(q.XPath)
}

func isFilter(segment *spec.Segment) bool {
	_, filters := segment.Selectors()[0].(*spec.FilterSelector)
	return filters
}

func (p *jsonPath) entries(root gjson.Result) (entries []gjson.Result) {
	segments := p.segments
	at := slices.IndexFunc(segments, isFilter)
	for n := len(segments) - 1; at < 0 && n >= 0; n-- {
		if spec.Query(true, segments[n]).Singular() == nil && !segments[n].IsDescendant() {
			at = n
		}
	}
	if at < 0 || segments[at].IsDescendant() {
		return nil
	}
	for _, list := range p.walk(segments[:at], []gjson.Result{root}, root) {
		if list.IsArray() || list.IsObject() && (p.ofObject || isFilter(segments[at])) {
			list.ForEach(func(_, entry gjson.Result) bool { entries = append(entries, entry); return true })
		}
	}
	return entries
}
