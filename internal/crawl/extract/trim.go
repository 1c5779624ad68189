package extract

import (
	"bytes"
	"crypto/rand"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Trimmer spares the HTML parser the end of a page and the menus at its top, where a set of
// CSS selectors can match nothing. Building the tree is most of a crawl's work.
//
// It guesses where the last match ends, parses up to there with a marker element
// appended, and trusts the tree only if the rest of the page cannot change a match:
//
//   - No class or id that the selectors need stands in the rest, plainly or as
//     character references, so no later element matches.
//   - The marker is the last node, and no anchor is among its ancestors, so every
//     match has been closed.
//   - Those ancestors are plain containers. Only an open table or formatting element
//     lets HTML5 move or clone nodes that it has built, and the marker's start tag
//     reopens any formatting element that is still pending.
//   - The rest has no html, body, frameset or base tag, which act on the whole page.
//
// A menu that comes before any such class or id is replaced by a marker too, which must
// be the only child of its container, under plain containers that are no anchors.
//
// Otherwise the whole page is parsed. A Trimmer is safe for concurrent use.
type Trimmer struct {
	plans       [][]anchor // any one of them covers all the selectors; the last has the fewest anchors
	marker      string
	ends, menus credit
}

// credit rises with each success and falls with each failure. Without any, a way of trimming is tried only now and then.
type credit struct{ spent, pages atomic.Int64 }

const (
	failureCost = 3
	mostCredit  = 60
	retryEvery  = 50
)

func (c *credit) allows() bool { return c.spent.Load() < mostCredit || c.pages.Add(1)%retryEvery == 0 }

func (c *credit) note(succeeded bool) bool {
	if succeeded {
		c.spent.Store(max(0, c.spent.Load()-1))
	} else {
		c.spent.Store(min(mostCredit, c.spent.Load()+failureCost))
	}
	return succeeded
}

// NewTrimmer returns nil if the queries allow no trimming. rows may be nil;
// inRows are run inside each row, and onPage on the whole page.
func NewTrimmer(rows *Query, inRows, onPage []*Query) *Trimmer {
	t := &Trimmer{marker: "x-" + strings.ToLower(rand.Text()[:12])}
	add := func(closeRows bool, queries ...*Query) {
		var plan []anchor
		for _, query := range queries {
			anchors, ok := query.anchors()
			if !ok {
				return
			}
			for _, a := range anchors {
				a.mayOpen = a.mayOpen && !closeRows
				plan = append(plan, a)
			}
		}
		t.plans = append(t.plans, plan)
	}
	if rows == nil {
		add(false, slices.Concat(inRows, onPage)...)
	} else {
		add(false, slices.Concat([]*Query{rows}, inRows, onPage)...)
		// Closed rows hold whatever is looked for inside them. JSON rows hold no element.
		if !rows.GivesJSON() && rows.needs == Markup && !slices.ContainsFunc(inRows, (*Query).looksBeyondRow) {
			add(true, slices.Concat([]*Query{rows}, onPage)...)
		}
	}
	if t.plans == nil {
		return nil
	}
	return t
}

// looksBeyondRow reports whether what follows a row could change the query's matches inside it.
func (q *Query) looksBeyondRow() bool {
	return q.XPath+q.Column+q.Schema != "" || strings.ContainsAny(q.cssText, ":+~") || slices.ContainsFunc(q.parts, (*Query).looksBeyondRow)
}

// parse returns nil if the whole page must be parsed.
func (t *Trimmer) parse(body []byte) *html.Node {
	if t == nil {
		return nil
	}
	plan, cut := t.bestCut(body)
	menus := t.menusBefore(plan, body[:cut])
	if cut == len(body) && menus == nil {
		return nil
	}
	var parts []io.Reader
	kept := 0
	for _, m := range menus {
		marker := t.marker + string(m.container)
		parts, kept = append(parts, bytes.NewReader(body[kept:m.start]), strings.NewReader("<"+marker+"></"+marker+">")), m.end
	}
	if parts = append(parts, bytes.NewReader(body[kept:cut])); cut < len(body) {
		parts = append(parts, strings.NewReader("<"+t.marker+">"))
	}
	root, err := parseHTML(io.MultiReader(parts...))
	if cut < len(body) && !t.ends.note(err == nil && t.removeEndMarker(root, plan)) ||
		menus != nil && !t.menus.note(err == nil && t.removeMenuMarkers(root, plan, len(menus))) {
		return nil
	}
	return root
}

// bestCut returns how much of a page is to be parsed, and the plan that allows it.
func (t *Trimmer) bestCut(body []byte) (plan []anchor, cut int) {
	latest := len(body) * 4 / 5 // a later cut is not worth the risk of parsing twice
	if t.ends.allows() {
		for _, plan := range slices.Backward(t.plans) {
			if cut = guessCut(body, plan, latest); cut < latest && !affectsWholePage(body[cut:]) {
				return plan, cut
			}
		}
	}
	return t.plans[len(t.plans)-1], len(body)
}

// menusBefore returns the menus that stand before any anchor's name.
func (t *Trimmer) menusBefore(plan []anchor, page []byte) []menu {
	start := bytes.Index(page, []byte("<body"))
	if start < 0 || !t.menus.allows() {
		return nil
	}
	for _, a := range plan {
		if at := a.nextIn(page, start); at >= 0 {
			page = page[:at]
		}
	}
	if mayHideName(page[start:]) {
		return nil
	}
	return findMenus(page, start)
}

// guessCut returns a position after which no anchor's name stands. It gives up at limit.
func guessCut(body []byte, plan []anchor, limit int) (cut int) {
	for i, searched := 0, 0; i < len(plan) && cut < limit; i++ {
		// An element that starts before an earlier anchor's name may still end after it, which the marker will show.
		if at := plan[i].lastIn(body, searched); at >= 0 {
			cut, searched = max(cut, plan[i].guessEnd(body, at)), at
		}
	}
	return cut
}

// affectsWholePage looks for the tags that act on what came before them, and for a name that may be hidden.
func affectsWholePage(rest []byte) bool {
	for tail := rest; ; {
		at := bytes.IndexByte(tail, '<')
		if at < 0 || at+5 > len(tail) {
			break
		}
		tail = tail[at+1:]
		switch string([]byte{tail[0] | 0x20, tail[1] | 0x20, tail[2] | 0x20, tail[3] | 0x20}) {
		case "html", "body", "base", "fram":
			return true
		}
	}
	return mayHideName(rest)
}

// mayHideName looks for character references that could spell a class or id.
func mayHideName(text []byte) bool {
	for tail := text; ; {
		at := bytes.IndexByte(tail, '&')
		if at < 0 {
			return false
		}
		tail = tail[at+1:]
		if bytes.HasPrefix(tail, []byte("#")) {
			digits := len(tail[1:]) - len(bytes.TrimLeft(tail[1:], "0123456789abcdefABCDEFxX"))
			if letter := html.UnescapeString("&" + string(tail[:1+digits]) + ";")[0]; isNameByte(letter) || !bytes.HasPrefix(tail[1+digits:], []byte(";")) {
				return true
			}
		} else if bytes.HasPrefix(tail, []byte("lowbar")) || bytes.HasPrefix(tail, []byte("UnderBar")) || bytes.HasPrefix(tail, []byte("fjlig")) {
			return true
		}
	}
}

// removeMenuMarkers reports whether the tree can be trusted.
func (t *Trimmer) removeMenuMarkers(root *html.Node, plan []anchor, left int) bool {
	for node := root; node != nil && left > 0; node = nextInside(node, root) {
		marker := node.FirstChild
		if marker == nil || marker.Type != html.ElementNode || !strings.HasPrefix(marker.Data, t.marker) {
			continue
		}
		if marker.Data[len(t.marker):] != node.Data || marker != node.LastChild {
			return false
		}
		for outer := node; outer != root; outer = outer.Parent {
			if !isPlainContainer(outer) || slices.ContainsFunc(plan, func(a anchor) bool { return a.step.Match(outer) }) {
				return false
			}
		}
		node.RemoveChild(marker)
		left--
	}
	return left == 0
}

// removeEndMarker reports whether the tree can be trusted.
func (t *Trimmer) removeEndMarker(root *html.Node, plan []anchor) bool {
	node := root.LastChild
	for ; node.LastChild != nil; node = node.LastChild {
		open := func(a anchor) bool { return !a.mayOpen && a.step.Match(node) }
		if !isPlainContainer(node) || slices.ContainsFunc(plan, open) {
			return false
		}
	}
	// Alone in the body, the marker may have ended the head.
	if node.Type != html.ElementNode || node.Data != t.marker || node.Parent.DataAtom == atom.Body && node.PrevSibling == nil {
		return false
	}
	node.Parent.RemoveChild(node)
	return true
}

func isPlainContainer(node *html.Node) bool {
	switch node.DataAtom {
	case 0, atom.Html, atom.Body, atom.Div, atom.Span, atom.P, atom.Main, atom.Section, atom.Article, atom.Header, atom.Footer, atom.Nav, atom.Aside,
		atom.Ul, atom.Ol, atom.Li, atom.Dl, atom.Dt, atom.Dd, atom.Form, atom.Figure, atom.Blockquote, atom.Center, atom.Details,
		atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		return node.Namespace == ""
	}
	return false
}
