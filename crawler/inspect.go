package crawler

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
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
	verdict, why = o.Judge(models, p.sifts())
	if verdict == outline.Unclear && p.empty != nil && o.Links == 0 {
		return outline.Foreign, "`empty` does not match on it"
	}
	return verdict, why
}

// weigh gives a page without rows its verdict.
func (p *page) weigh(found *yield, models []*outline.Outline) {
	if found.Entries > 0 || found.Outline == nil {
		return
	}
	found.Verdict, _ = p.judge(found.Outline, models)
	if found.Verdict == outline.Sifted && !found.Sifted {
		found.Sifted, found.Digest = true, found.Outline.Text
	}
}

// sifts reports whether the page's selector takes only some entries of its list.
func (p *page) sifts() bool {
	entries, _ := p.listing()
	return slices.ContainsFunc(entries, (*extract.Query).HasCondition)
}

// readEnvelope reads what a JSON reply says beside its rows. It fails a reply without rows that lacks their list, or tells of an error.
func (e *extraction) readEnvelope(root extract.Node, body []byte) *fetch.Failure {
	p := e.page
	if p.paginate != nil && e.request.Position == 0 && !p.sifts() && p.paginate.isFirst(e.request) {
		e.Total = outline.EnvelopeOf(root.JSON()).Total
	}
	entries, _ := p.listing()
	if e.Entries > 0 {
		if admission := outline.Admission(body, root.JSON()); admission != "" && len(entries) > 0 {
			e.Misgiving = e.secrets.Hide("the reply has " + admission)
		}
		return nil
	}
	e.Outline = &outline.Outline{Verdict: outline.Unclear}
	if len(entries) == 0 || entries[0].Needs() != extract.JSON {
		return nil
	}
	list, envelope := entries[0], outline.EnvelopeOf(root.JSON())
	unselected, complaint := list.Entries(root), cmp.Or(outline.Complaint(root.JSON()), outline.Admission(body, root.JSON()))
	contained := list.Contained(root) || list.NullContainer(root) && p.paginate != nil // some servers write an empty list so
	switch {
	case len(unselected) > 0 && list.HasCondition():
		e.Outline.Verdict, e.Sifted = outline.Sifted, true
		for _, entry := range unselected {
			e.addToDigest(items.Raw{{Text: entry.Raw}})
		}
	case len(unselected) > 0:
		e.Outline.Verdict = outline.Foreign
	case p.rows == nil && p.paginate == nil && (!contained || complaint != ""): // it counts as an empty page
	case !contained:
		start := items.Excerpt(string(body[:min(len(body), 1024)]))
		return &fetch.Failure{Reason: "no_container", Retry: true, Err: fmt.Errorf("the reply has no list for %s; it starts with %q", list.JSON, start)}
	case complaint != "":
		return &fetch.Failure{Reason: "no_container", Retry: true, Err: fmt.Errorf("the reply has no rows, and has %s", complaint)}
	case envelope.More != "" && e.Next == nil:
		return &fetch.Failure{Reason: "no_rows", Retry: true, Err: fmt.Errorf("the reply has no rows, though its %q is true", envelope.More)}
	case list.Contained(root) && (envelope.Next == "" || !p.paginate.isNumbered()):
		e.Outline.Verdict = outline.Stated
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
	return o
}

// unmatched says how a page, on which next matched nothing, shows that more follows; or else it returns "".
func (in inspection) unmatched(position int, found *yield) string {
	next := in.page.paginate.next
	selector := next.CSS + next.XPath + next.JSON + next.Link + next.Header
	if in.page.format == extract.JSON {
		envelope := outline.EnvelopeOf(in.document.Root().JSON())
		if next.NullContainer(in.document.Root()) {
			envelope.Next = ""
		}
		if member := cmp.Or(envelope.More, envelope.Next); member != "" {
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

// isSuspect reports whether a page that is one item may be a wall on which a selector such as h1 has matched. It costs little.
func isSuspect(found *yield, body []byte, redirected bool, models []*outline.Outline) bool {
	if !found.Poor || len(models) == 0 {
		return found.Poor || found.Refuses
	}
	smallest := slices.MinFunc(models, func(a, b *outline.Outline) int { return a.Bytes - b.Bytes })
	return redirected || len(body) < smallest.Bytes*3/5 || !slices.Contains(smallest.Refusals, outline.PasswordField) && bytes.Contains(body, []byte("password"))
}

// weighSuspect takes the item from a page that is plainly a wall. Of any other only the shape counts, as an article may have any words.
func weighSuspect(found *yield, models []*outline.Outline) {
	o := found.Outline
	switch {
	case o.AsksForLogin(models), found.Refuses && len(models) > 0 && !o.HasFrameOf(models):
		found.Rows, found.Entries = nil, 0
	case found.Poor:
		o.Refusals, o.Notices = nil, nil
	default:
		found.Outline = nil
	}
}

var pageExtension = regexp.MustCompile(`(?i)^(\.(\d+|s?html?|php\d?|aspx?|jsp|cfm|cgi|do|xml))?$`)

// isTextFile reports whether a link has led to a download, such as source code, and not to a page.
func isTextFile(address, contentType string) bool {
	_, file := weburl.Split(withoutQuery(address))
	return strings.HasPrefix(contentType, "text/") && !strings.Contains(contentType, "ml") && !pageExtension.MatchString(path.Ext(file))
}

var cutOff = &fetch.Failure{Reason: "truncated", Retry: true, Err: errors.New("the page ends before </body>, unlike the others of its kind")}

// inspect adds to a yield what only the whole page, beside others of its kind, can show. It reports whether it has read the page again.
func (w *Worker) inspect(t *task, found *yield, response *fetch.Response) (bool, *fetch.Failure) {
	p := w.pages[t.Page]
	barren, models := p.isBarren(found), w.models.of(p.name)
	if found.Entries > 0 && t.Sitemap == 0 && outline.AnyClosed(models) && outline.IsCutOff(response.Body) {
		return false, cutOff
	}
	if found.Entries == 0 && p.format == extract.Markup && isTextFile(t.address, response.Header.Get("Content-Type")) {
		found.Outline = &outline.Outline{Verdict: outline.Stated}
	}
	suspect := !barren && isSuspect(found, response.Body, t.hops > 0, models)
	needsOutline := found.Outline == nil && p.format != extract.JSON && (barren || suspect || t.proof != nil || !found.Poor && len(models) < modelsPerKind)
	mayBeCut := p.paginate != nil && p.paginate.next != nil && found.Next == nil
	if t.Sitemap > 0 || !needsOutline && !mayBeCut {
		return false, nil
	}
	w.parsing <- struct{}{}
	defer func() { <-w.parsing }()
	in := w.newInspection(p, t.address, response)
	if needsOutline {
		found.Outline = in.outline(!barren && !suspect)
	}
	if suspect {
		weighSuspect(found, models)
	} else if needsOutline && !barren {
		w.models.add(p.name, found.Outline)
	}
	p.weigh(found, models)
	if mayBeCut && found.lists() {
		found.Misgiving = cmp.Or(found.Misgiving, w.secrets.Hide(in.unmatched(t.Position, found)))
	}
	return true, nil
}
