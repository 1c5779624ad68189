package extract

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawlgate/crawlgate/items"
)

// hit is an element, or else the text of an attribute, a text node or an XPath function.
type hit struct {
	element   *html.Node
	text      string
	owner     *html.Node // the element that has the attribute or the text node
	attribute string
	isNumber  bool // XPath computed it
}

// hits returns what the CSS or XPath selects, in document order. CSS may match the row itself.
func (q *Query) hits(in Node, firstOnly bool) []hit {
	if in.element == nil {
		return nil
	}
	in.page.templates.show(q.seesTemplates || in.element.DataAtom == atom.Template)
	switch {
	case q.xpath != nil:
		return xpathHits(q.xpath.Evaluate(in.page.xpathView(), in.element), firstOnly && q.Attr == "" && q.use != Links)
	case q.css == nil:
		return []hit{{element: in.element}}
	}
	var hits []hit
	for node := in.element; node != nil; node = nextInside(node, in.element) {
		if node.Type != html.ElementNode || !q.css.Match(node) {
			continue
		}
		if _, has := Attribute(node, q.Attr); has || q.Attr == "" || q.Index != nil {
			hits = append(hits, hit{element: node})
			if firstOnly {
				break
			}
		}
	}
	return hits
}

// nextInside returns the node after node in document order, or nil at the end of root.
func nextInside(node, root *html.Node) *html.Node {
	if node.FirstChild != nil {
		return node.FirstChild
	}
	for ; node != root; node = node.Parent {
		if node.NextSibling != nil {
			return node.NextSibling
		}
	}
	return nil
}

// Attribute returns the value of an element's attribute, and whether it has it.
func Attribute(element *html.Node, name string) (string, bool) {
	for _, attribute := range element.Attr {
		if strings.EqualFold(attribute.Key, name) {
			return attribute.Val, true
		}
	}
	return "", false
}

// appendMatch appends what the query reads of a hit, if anything.
func (q *Query) appendMatch(found items.Raw, page *Document, hit hit) items.Raw {
	text, ok := q.read(hit)
	if !ok {
		return found
	}
	match, attribute := items.Match{Text: text}, cmp.Or(hit.attribute, q.Attr)
	switch {
	case hit.isNumber:
		match.Origin = items.FromJSON
	case isForPeople(attribute):
		match.Origin = page.textOrigin
	case (q.use == URL || q.use == URLs) && hit.node() != nil:
		match.Refusal = placeholderRefusal(hit.node(), attribute, text)
	}
	return append(found, match)
}

func (h hit) node() *html.Node { return cmp.Or(h.element, h.owner) }

// read returns the text of a hit, and false where the attribute is absent.
func (q *Query) read(hit hit) (string, bool) {
	keep := q.Whitespace == "keep" || q.json != nil
	text, found := hit.text, true
	switch {
	case hit.element == nil && hit.attribute == "" && !keep:
		return Collapse(text), true
	case hit.element == nil:
	case q.Attr != "":
		text, found = Attribute(hit.element, q.Attr)
	case q.use == Links && !q.ownText && q.json == nil:
		// An XML feed's <link> holds its URL as text.
		if text, found = Attribute(hit.element, "href"); !found && hit.element.DataAtom == 0 {
			return Collapse(visibleText(hit.element, false, false)), true
		}
	case keep:
		return visibleText(hit.element, q.ownText, true), true
	default:
		return Collapse(visibleText(hit.element, q.ownText, false)), true
	}
	if keep {
		return text, found
	}
	return strings.TrimSpace(text), found
}

// visibleText returns an element's text without the scripts and styles inside it.
func visibleText(element *html.Node, ownOnly, keep bool) string {
	if only := element.FirstChild; only != nil && only.NextSibling == nil && only.Type == html.TextNode {
		return only.Data
	}
	text := textWriter{keep: keep}
	text.writeInside(element, ownOnly)
	return text.String()
}

type textWriter struct {
	strings.Builder
	keep  bool // the page's own spaces, and no others
	apart bool // a digit that comes next is no part of the number before it
}

func (w *textWriter) writeInside(element *html.Node, ownOnly bool) {
	for child := range element.ChildNodes() {
		switch {
		case child.Type == html.TextNode && child.Data != "":
			if w.apart && w.Len() > 0 && isDigit(w.String()[w.Len()-1]) && isDigit(child.Data[0]) {
				w.WriteByte(' ')
			}
			w.WriteString(child.Data)
			w.apart = false
		case child.DataAtom == atom.Br:
			w.WriteByte('\n')
		case child.Type == html.ElementNode && !isHidden(child.DataAtom):
			w.writeEdge(child)
			if !ownOnly {
				w.writeInside(child, false)
			}
			w.writeEdge(child)
		}
	}
}

func (w *textWriter) writeEdge(element *html.Node) {
	switch {
	case w.keep:
	case isBlock(element.DataAtom):
		w.WriteByte(' ')
	case standsApart(element):
		w.apart = true
	}
}

func isDigit(b byte) bool { return b >= '0' && b <= '9' }

// standsApart reports whether a reader would never run an element's digits into those beside it:
// the cents in 19<sup>99</sup>, a price that is struck out, a hidden key for sorting.
func standsApart(element *html.Node) bool {
	switch element.DataAtom {
	case atom.Sup, atom.Del, atom.S, atom.Strike:
		return true
	}
	_, hidden := Attribute(element, "hidden")
	style, _ := Attribute(element, "style")
	return hidden || strings.Contains(style, "display:none") || strings.Contains(style, "display: none")
}

func isHidden(tag atom.Atom) bool {
	return tag == atom.Script || tag == atom.Style || tag == atom.Template || tag == atom.Noscript
}

func isBlock(tag atom.Atom) bool {
	switch tag {
	case atom.Address, atom.Article, atom.Aside, atom.Blockquote, atom.Body, atom.Caption, atom.Center, atom.Dd, atom.Details, atom.Dialog,
		atom.Div, atom.Dl, atom.Dt, atom.Fieldset, atom.Figcaption, atom.Figure, atom.Footer, atom.Form, atom.H1, atom.H2, atom.H3,
		atom.H4, atom.H5, atom.H6, atom.Header, atom.Hgroup, atom.Hr, atom.Legend, atom.Li, atom.Main, atom.Menu, atom.Nav, atom.Ol,
		atom.Option, atom.P, atom.Pre, atom.Section, atom.Summary, atom.Table, atom.Td, atom.Th, atom.Title, atom.Tr, atom.Ul:
		return true
	}
	return false
}

// Collapse trims text and turns each run of space, no-break space included, into one space.
func Collapse(text string) string {
	isSpace := func(r rune) bool { return r == ' ' || r >= '\t' && r <= '\r' || r == '\u00a0' }
	text = strings.TrimSpace(text)
	for i := range len(text) {
		if b := text[i]; b < ' ' || b == ' ' && text[i+1] == ' ' || b >= utf8.RuneSelf && strings.HasPrefix(text[i:], "\u00a0") {
			return strings.Join(strings.FieldsFunc(text, isSpace), " ")
		}
	}
	return text
}
