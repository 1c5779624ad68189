package extract

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/html"

	"github.com/crawlgate/crawlgate/items"
)

// Node is where a query looks: a whole page, or one of its rows.
type Node struct {
	page    *Document
	element *html.Node
	value   gjson.Result
	text    *hit // of a row that is a text or an attribute; element is then where it stands
	// isLinked is set on schema.org data, in which one value may stand for a list, and a list for one value.
	isLinked bool
	// isLoose is set on a line and on a nested row, whose ::text is all its text if it has none of its own.
	isLoose bool
	origin  items.Origin // of the numbers in microdata
}

func (n Node) isPage() bool { return n.element == n.page.root && n.text == nil && n.page.outer == nil }

// JSONRow returns a row of page that is the given JSON text, which must be valid.
func JSONRow(page *Document, text string) Node { return Node{page: page, value: gjson.Parse(text)} }

// JSON returns the value of a JSON page or row.
func (n Node) JSON() gjson.Result { return n.value }

// Members yields the members of a JSON row, and nothing for any other node.
func (n Node) Members(yield func(name string, value gjson.Result) bool) {
	if n.value.IsObject() {
		n.value.ForEach(func(key, value gjson.Result) bool { return yield(key.Str, value) })
	}
}

// Text returns all the text of a row.
func (n Node) Text() string {
	switch {
	case n.text != nil:
		return n.text.Text
	case n.value.Exists() || n.element == nil:
		return n.value.Raw
	}
	return visibleText(n.element, false, false)
}

// Rows returns the rows that a query compiled for Rows selects. If they cannot be read, the page fails. row may be nil.
func (q *Query) Rows(in Node, row Row) []Node {
	rows, refused := q.rows(in, row)
	if refused != nil {
		in.page.Fail(q, refused.Match)
	}
	return rows
}

func (q *Query) rows(in Node, row Row) (rows []Node, refused *hit) {
	for _, alternative := range q.alternatives {
		own, ownRefused := alternative.rows(in, row)
		if len(own) > 0 {
			return own, ownRefused
		}
		refused = cmp.Or(refused, ownRefused)
	}
	if q.alternatives != nil {
		return nil, refused
	}
	hits, refused := splitRefused(q.source.hits(q.search(in, row)))
	rows = make([]Node, 0, len(hits))
	for i := range hits {
		switch h := &hits[i]; {
		case q.makesTextRows() && (!h.isJSON() || q.regex != nil || q.Map != nil || q.Func != nil) || h.element == nil && !h.isJSON():
			rows = q.appendTextRows(rows, in, h)
		case h.element != nil:
			rows = append(rows, Node{page: cmp.Or(h.page, in.page), element: h.element, isLoose: q.Split != ""})
		case q.path == nil && strings.HasPrefix(h.Text, "[") && h.Origin != items.FromJSONString: // a path has spread its own
			for _, element := range gjson.Parse(h.Text).ForEach {
				rows = append(rows, h.jsonRow(in, element))
			}
		default:
			rows = append(rows, h.jsonRow(in, h.value()))
		}
	}
	if slices.ContainsFunc(rows, func(row Node) bool { return row.value.Str == code }) {
		refused = &hit{Match: refuseCode(items.Match{Text: code})}
	}
	return pick(rows, q.Index), refused
}

// CheckInRow refuses a query that could never match in these rows.
func (q *Query) CheckInRow(field *Query) error {
	readsRow := field.CSS == "::text" || field.IsNested()
	switch {
	case field.needs == JSON && !q.GivesJSON() && !q.makesTextRows() && q.XPath == "" && q.needs == Markup:
		return errors.New("the rows are HTML, and this reads JSON; for JSON inside HTML give css and json together")
	case field.needs == Markup && q.needs == JSON && !readsRow:
		return errors.New("the rows are JSON, and this reads HTML; for HTML inside JSON give json and css together")
	}
	return nil
}

func (h *hit) jsonRow(in Node, value gjson.Result) Node {
	row := Node{page: in.page, element: in.element, value: value, isLinked: h.form == linkedData}
	if h.Origin == items.FromCommaPage {
		row.origin = h.Origin
	}
	if value.Type != gjson.JSON {
		row.text = &hit{Match: jsonMatch(value)}
	}
	return row
}

func (s *steps) makesTextRows() bool {
	return s.attribute != "" || s.ownText || s.allText || s.regex != nil || s.Map != nil || s.Func != nil
}

// appendTextRows appends a row for each text node, attribute or match of the regex that a hit has, but for blank ones.
func (s *steps) appendTextRows(rows []Node, in Node, h *hit) []Node {
	if h.element != nil && s.attribute == "" && (s.ownText || s.allText) {
		for text := range textNodes(h.element) {
			if s.allText || text.Parent == h.element {
				rows = s.appendTextRows(rows, in, &hit{Match: items.Match{Text: text.Data}, owner: text, page: h.page, form: markupText})
			}
		}
		return rows
	}
	reader := *s
	reader.Whitespace = cmp.Or(s.Whitespace, "keep")
	if s.regex != nil || s.Map != nil || s.Func != nil {
		reader.Whitespace = s.Whitespace
	}
	for _, match := range s.translate(s.applyRegex(reader.appendMatch(nil, in, h), true)) {
		if strings.TrimSpace(match.Text) != "" {
			text := &hit{Match: match, owner: h.node(), attribute: cmp.Or(h.attribute, s.attribute), page: h.page, form: markupText}
			rows = append(rows, Node{page: cmp.Or(h.page, in.page), element: cmp.Or(h.node(), in.element), text: text})
		}
	}
	return rows
}

// place is where something stands on a page: a node, or a JSON value.
type place struct {
	node   *html.Node
	offset int
	text   string
}

// LeaveOut hides all that lies in a row from the queries that are run on the whole page, until ShowAll.
func (n Node) LeaveOut() {
	page := n.page
	for page.outer != nil {
		page = page.outer
	}
	if page.leftOut == nil {
		page.leftOut = map[place]bool{}
	}
	var addValue func(value gjson.Result)
	addValue = func(value gjson.Result) {
		page.leftOut[place{offset: value.Index, text: jsonMatch(value).Text}] = true
		if value.Type == gjson.JSON {
			value.ForEach(func(_, inner gjson.Result) bool { addValue(inner); return true })
		}
	}
	if n.value.Exists() {
		addValue(n.value)
		return
	}
	for node := n.element; node != nil; node = nextInside(node, n.element) {
		if original, isCopy := n.page.copies[node]; isCopy {
			page.leftOut[place{node: original.First}] = page.leftOut[place{node: original.First}] || node != n.element
		} else {
			page.leftOut[place{node: node}] = true
		}
	}
}

// ShowAll undoes LeaveOut.
func (d *Document) ShowAll() { d.leftOut = nil }

func (d *Document) isLeftOut(h hit) bool {
	if h.isJSON() {
		return d.leftOut[place{offset: h.offset, text: h.Text}]
	}
	if original, isCopy := d.copies[h.node()]; isCopy {
		return d.leftOut[place{node: original.First}]
	}
	return h.node() != nil && d.leftOut[place{node: h.node()}]
}
