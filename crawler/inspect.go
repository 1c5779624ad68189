package crawler

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/html"

	"github.com/crawlgate/crawlgate/crawler/extract"
	"github.com/crawlgate/crawlgate/crawler/internal/fetch"
	"github.com/crawlgate/crawlgate/crawler/internal/outline"
	"github.com/crawlgate/crawlgate/crawler/internal/weburl"
	"github.com/crawlgate/crawlgate/items"
)

const modelsPerKind = 5

// models holds, for each kind of page, the outlines of the first few that had rows.
type models struct {
	mu     sync.Mutex
	byKind map[string][]*outline.Outline
}

func (m *models) of(kind string) []*outline.Outline {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clip(m.byKind[kind])
}

func (m *models) replace(with *models) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.byKind = with.byKind
}

func (m *models) add(kind string, model *outline.Outline) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byKind == nil {
		m.byKind = map[string][]*outline.Outline{}
	}
	if len(m.byKind[kind]) < modelsPerKind {
		m.byKind[kind] = append(m.byKind[kind], model)
	}
}

// listing returns the queries that find a page's entries: its rows, or else its links to other kinds of page, or else all its links.
// aside holds those of its links that are no entries.
func (p *page) listing() (entries, aside []*extract.Query) {
	for _, link := range p.follows {
		if link.page == p.name && !link.perRow() {
			aside = append(aside, link.query)
		} else if p.item == nil {
			entries = append(entries, link.query)
		}
	}
	switch {
	case p.rows != nil:
		return []*extract.Query{p.rows}, aside
	case p.item == nil && entries == nil:
		return aside, nil
	}
	return entries, aside
}

// isBarren reports whether a page gave no row, and no link but to its own kind where it should lead to another.
func (p *page) isBarren(found *yield) bool {
	leadsOn := p.item == nil && p.parse == nil && slices.ContainsFunc(p.follows, func(link follow) bool { return link.page != p.name })
	return found.Entries == 0 || leadsOn && !slices.ContainsFunc(found.Links, func(link Request) bool { return link.Page != p.name })
}

// judge says why a page of this kind gave nothing.
func (p *page) judge(o *outline.Outline, models []*outline.Outline) (verdict outline.Verdict, why string) {
	return o.Judge(models, p.sifts())
}

// sifts reports whether the page's selector takes only some entries of its list.
func (p *page) sifts() bool {
	entries, _ := p.listing()
	return slices.ContainsFunc(entries, (*extract.Query).HasCondition)
}

// judgeEmptyJSON outlines a JSON reply without entries, or fails it if it lacks the list that should hold them.
func (e *extraction) judgeEmptyJSON(root extract.Node, body []byte) *fetch.Failure {
	p := e.page
	e.Outline = &outline.Outline{Verdict: outline.Unclear}
	entries, _ := p.listing()
	if p.saysEmpty(root) {
		e.Outline.Verdict = outline.Stated
		return nil
	} else if len(entries) == 0 || entries[0].Needs() != extract.JSON {
		return nil
	}
	list, complains := entries[0], outline.Complains(root.JSON())
	unselected := list.Entries(root)
	switch {
	case len(unselected) > 0 && list.HasCondition():
		e.Outline.Verdict, e.Sifted = outline.Sifted, true
		for _, entry := range unselected {
			e.addToDigest(items.Raw{{Text: entry.Raw}})
		}
	case len(unselected) > 0:
		e.Outline.Verdict = outline.Foreign
	case !complains && list.Contained(root) && p.paginate.isNumbered() && outline.FurtherMember(root.JSON()) != "":
	case !complains && list.Contained(root):
		e.Outline.Verdict = outline.Stated
	case !complains && list.NullContainer(root) && p.paginate != nil: // some servers write an empty list so
	case p.rows != nil || p.paginate != nil:
		start := items.Excerpt(string(body[:min(len(body), 1024)]))
		return &fetch.Failure{Reason: "no_container", Retry: true, Err: fmt.Errorf("the reply has no list for %s, or an error beside it; it starts with %q", list.JSON, start)}
	}
	return nil
}

func (p *page) saysEmpty(root extract.Node) bool {
	if p.empty == nil {
		return false
	}
	found, matched := p.empty.Find(root, nil)
	return matched && (len(found) == 0 || found[0].Text != "false")
}

// inspection is a second reading of a whole page, for the few pages that need one.
type inspection struct {
	page     *page
	address  string
	body     []byte
	document *extract.Document
}

func (c *Crawler) newInspection(p *page, address string, response *fetch.Response) inspection {
	in := inspection{p, address, response.Body, &extract.Document{Header: response.Header}}
	format := extract.Markup
	if p.format == extract.JSON {
		format = extract.JSON
	}
	_ = in.document.Parse(in.body, format, c.spider.Encoding) // what only a callback can read has a blank outline
	return in
}

// outline takes the page's entries for rows only if it had some.
func (in inspection) outline(hadEntries bool) *outline.Outline {
	root := in.document.Root()
	if !hadEntries && in.page.saysEmpty(root) {
		return &outline.Outline{Verdict: outline.Stated}
	}
	elements := func(queries []*extract.Query) (found []*html.Node) {
		for _, query := range queries {
			found = append(found, query.Elements(root)...)
		}
		return found
	}
	entries, aside := in.page.listing()
	if !hadEntries {
		entries = nil
	}
	rows, links := elements(entries), elements(aside)
	o := outline.Of(in.body, in.document.Tree(), rows, links)
	if hadEntries {
		o.Rows = max(1, o.Rows)
	}
	if in.page.paginate.isNumbered() {
		o.Highest = outline.HighestNumber(in.document.Tree(), in.page.paginate.param)
	}
	return o
}

// unmatched says how a page, on which next matched nothing, shows that more follows; or else it returns "".
func (in inspection) unmatched(position int, found *yield) string {
	next := in.page.paginate.next
	selector := next.CSS + next.XPath + next.JSON + next.Link + next.Header
	if in.page.format == extract.JSON {
		if member := outline.FurtherMember(in.document.Root().JSON()); member != "" && !next.NullContainer(in.document.Root()) {
			return fmt.Sprintf("next: %q matches nothing, though the reply has %q", selector, member)
		}
		return ""
	}
	for _, href := range outline.FurtherLinks(in.document.Tree(), in.address, position) {
		target, err := resolveLink(baseOf(in.address, in.document), href)
		followed := slices.ContainsFunc(found.Links, func(link Request) bool { return link.URL == target })
		if err == nil && !followed && target != in.address && weburl.Host(target) == weburl.Host(in.address) && !strings.HasPrefix(href, "#") {
			return fmt.Sprintf("next: %q matches nothing, though the page links to %s", selector, target)
		}
	}
	return ""
}

// inspect adds to a yield what only the whole page can show, where that is needed. It reports whether it added anything.
func (w *Worker) inspect(t *task, found *yield, response *fetch.Response) bool {
	p := w.pages[t.Page]
	barren, models := p.isBarren(found), w.models.of(p.name)
	needsOutline := found.Outline == nil && p.format != extract.JSON && (barren || t.proof != nil || !found.Poor && len(models) < modelsPerKind)
	mayBeCut := p.paginate != nil && p.paginate.next != nil && found.Next == nil && found.lists()
	if t.Sitemap > 0 || !needsOutline && !mayBeCut {
		return false
	}
	w.parsing <- struct{}{}
	defer func() { <-w.parsing }()
	in := w.newInspection(p, t.address, response)
	if mayBeCut {
		found.Unmatched = w.secrets.Hide(in.unmatched(t.Position, found))
	}
	if !needsOutline {
		return true
	}
	found.Outline = in.outline(!barren)
	if !barren {
		w.models.add(p.name, found.Outline)
	} else if verdict, _ := p.judge(found.Outline, models); verdict == outline.Sifted && found.Entries == 0 {
		found.Sifted, found.Digest = true, found.Outline.Text
	}
	return true
}
