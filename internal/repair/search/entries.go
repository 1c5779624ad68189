package search

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
)

// Listing is a page with the things that it listed: its rows, or the pages that it linked to.
type Listing struct {
	Page *Page
	Name string // what Known.On calls it
	Own  []*Known
	// Scopes are where links are looked for: the page, or its rows.
	Scopes []Scope
	// Follows reports whether a link is one that a crawl would follow.
	Follows func(address string) bool
}

// entry is one row or link that a selector finds.
type entry struct {
	element *html.Node // nil in JSON
	known   *Known
	quality float64         // how much of the known thing it has
	shape   map[string]bool // of what is in it
}

// entryCount says how the entries of some listings compare with last night's.
type entryCount struct {
	own, entries, found int
	moved               int // that were on another page
	added               int // that look like the found ones, as new things do
	junk                int
	merit               float64
}

// lister finds entries.
type lister struct {
	*Index
	old     extract.Selector
	use     extract.Use
	hasRule bool // the old selector left some entries out on purpose
	rowAt   map[*html.Node]entry
}

func (l *lister) entries(query *extract.Query, in Listing) (found []entry) {
	if l.use == extract.Rows {
		for _, node := range query.Rows(in.Page.Root(), nil) {
			found = append(found, l.row(Scope{in.Page, node}, in))
		}
		return found
	}
	for _, scope := range in.Scopes {
		raw, _ := query.Find(scope.Node, nil)
		var elements []*html.Node
		if query.Needs() == extract.Markup && query.JSON == "" {
			elements = slices.DeleteFunc(query.Elements(scope.Node), func(element *html.Node) bool {
				_, isLink := extract.Attribute(element, "href")
				return !isLink && query.Attr == "" && element.DataAtom != 0
			})
		}
		for i, match := range raw {
			var element *html.Node
			if len(elements) == len(raw) {
				element = elements[i]
			}
			if address := in.Page.Resolve(match.Text); !strings.HasPrefix(match.Text, "#") && in.Follows(address) {
				found = append(found, l.link(in, element, address))
			}
		}
	}
	return found
}

func (l *lister) row(row Scope, in Listing) entry {
	e := entry{element: row.Node.Element(), shape: map[string]bool{}}
	if remembered, known := l.rowAt[e.element]; known {
		return remembered
	}
	tokens := row.tokens()
	e.known, e.quality = l.match(tokens, in.Name)
	if len(in.Own) > 1 {
		e.quality += 0.003 * float64(min(len(tokens), 40)) // the whole card, for a value may be written so that it is not recognised
	}
	for name := range row.Node.Members {
		e.shape[name] = true
		if _, isReadByName := cmp.Or(e.known, &Known{}).Values[name]; isReadByName {
			e.quality += 0.01
		}
	}
	for inside := range elementsIn(e.element) {
		e.shape[inside.Data] = true
	}
	if e.element != nil {
		l.rowAt[e.element] = e
	}
	return e
}

// link knows a link by its URL or, where the site has changed its URLs, by its words.
func (l *lister) link(in Listing, element *html.Node, address string) entry {
	path := Path(address)
	e := entry{element: element, quality: 1, shape: map[string]bool{strings.Repeat("/", strings.Count(path, "/")): true}}
	file, query, _ := strings.Cut(path, "?")
	for part := range strings.SplitSeq(file, "/") {
		e.shape["/"+digitRun.ReplaceAllString(part, "0")] = true
	}
	e.shape["?"+strings.Split(query, "=")[0]] = true
	if element != nil {
		e.shape["."+strings.Split(classOf(element), " ")[0]] = true
	}
	for _, known := range l.byToken[token(path)] {
		if known.Link == path && (e.known == nil || known.On == in.Name) {
			e.known = known
		}
	}
	if e.known == nil && element != nil {
		e.known, _ = l.match(in.Page.scopeOf(element).tokens(), in.Name)
		e.quality = 0.5
	}
	return e
}

// route returns the tags from the root down to an element.
func route(element *html.Node) string {
	var tags strings.Builder
	for ; element != nil; element = element.Parent {
		tags.WriteString(element.Data + "<")
	}
	return tags.String()
}

// sortOf is the same for the elements that one part of a template writes.
func sortOf(element *html.Node) string { return route(element) + classOf(element) }

func contains(top, node *html.Node) bool {
	for node != nil && node != top {
		node = node.Parent
	}
	return node == top
}

// add counts the entries of a page. One that is not among its own things is taken for a new thing if it
// stands in the same list and is built alike, and else for a teaser, a heading or an advertisement.
func (l *lister) add(c *entryCount, entries []entry, in Listing) {
	best := map[*Known]int{}
	for i, e := range entries {
		if at, seen := best[e.known]; e.known != nil && e.known.On == in.Name && (!seen || e.quality > entries[at].quality) {
			best[e.known] = i
		}
	}
	var list *html.Node
	routes, shapes, asides := map[string]bool{}, map[string]int{}, 0
	for _, at := range best {
		e := entries[at]
		for list = cmp.Or(list, e.element); e.element != nil && !contains(list, e.element); {
			list = list.Parent
		}
		routes[route(e.element)] = true
		for name := range e.shape {
			shapes[name]++
		}
		c.merit += e.quality
		if in.Page.isAside(e.element, nil) {
			asides++
			c.merit -= 0.15
		}
	}
	maps.DeleteFunc(shapes, func(_ string, n int) bool { return n*4 < len(best)*3 })
	c.own, c.entries, c.found = c.own+len(in.Own), c.entries+len(entries), c.found+len(best)
	for i, e := range entries {
		at, isOwn := best[e.known]
		shared := 0
		for name := range shapes {
			if e.shape[name] {
				shared++
			}
		}
		isAlike := len(best) > 0 && (shared == len(shapes) || l.use == extract.Rows && shared*2 > len(shapes)) && routes[route(e.element)] &&
			(e.element == nil || contains(list, e.element) && (asides > 0 || !in.Page.isAside(e.element, list)))
		switch {
		case isOwn && at == i:
		case l.use == extract.Links && e.known != nil && e.quality == 1: // a page that is fetched anyway
			c.merit += 0.002
			if isAlike && !isOwn {
				c.moved++
			}
		case isAlike && l.hasRule:
			c.added, c.merit = c.added+1, c.merit-0.3
		case isAlike && (!isOwn || l.use == extract.Rows):
			c.added, c.merit = c.added+1, c.merit+0.1
			if e.known != nil && !isOwn && l.use == extract.Rows {
				c.added, c.moved = c.added-1, c.moved+1
			}
		default:
			c.junk, c.merit = c.junk+1, c.merit-0.5
		}
	}
}

func (l *lister) count(selector extract.Selector, listings []Listing) (c entryCount) {
	query, err := extract.Compile(selector, l.use)
	for _, listing := range listings {
		var entries []entry
		if err == nil {
			entries = l.entries(query, listing)
		}
		l.add(&c, entries, listing)
	}
	return c
}
