package page

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/andybalholm/cascadia"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/problem"
)

// RenderSpec is a crawler.Render.
type RenderSpec struct {
	Wait    *extract.Selector
	Scroll  *bool
	Click   string
	Ignore  string
	Timeout time.Duration
}

const (
	defaultRenderTimeout = 30 * time.Second
	defaultExtendTimeout = 5 * time.Minute // with scroll or click
)

// rendering is how a kind of page is loaded in a browser.
type rendering struct {
	fetch.Rendering
	wait *extract.Query
}

// compileRender comes after the page's selectors.
func (p *plan) compileRender() {
	spec, path := p.spec.Render, p.path
	if spec == nil {
		if slices.ContainsFunc(p.queries, func(query *extract.Query) bool { return query.XHRs != nil }) {
			p.problems.Add(path, "xhr reads what a page fetches in a browser, so it needs a page with render: true")
		}
		return
	}
	path, r := path.In("render"), &rendering{Rendering: fetch.Rendering{Click: spec.Click, Timeout: cmp.Or(spec.Timeout, defaultRenderTimeout)}}
	if spec.Scroll != nil {
		r.Scroll, r.FirstRows = *spec.Scroll, !*spec.Scroll
	}
	if r.Extends() {
		r.Timeout = cmp.Or(spec.Timeout, defaultExtendTimeout)
	}
	var err error
	queries := p.queries
	if spec.Wait != nil {
		r.wait, err = extract.Compile(*spec.Wait, extract.One)
		p.problems.Nest(path.In("wait"), err)
		queries = append(slices.Clip(queries), r.wait)
	}
	if _, err := cascadia.ParseGroup(spec.Click); err != nil && spec.Click != "" {
		p.problems.Add(path.In("click"), "click takes a CSS selector, and %q is none: %v", spec.Click, err)
	}
	if spec.Ignore != "" {
		if r.Ignores, err = problem.Regex(spec.Ignore); err != nil {
			p.problems.Add(path.In("ignore"), "%v", err)
		}
	}
	if spec.Timeout < 0 {
		p.problems.Add(path.In("timeout"), "timeout cannot be negative")
	}
	if p.format == extract.JSON {
		p.problems.Add(path, "a rendered page is HTML, and page %s is read as JSON; read the JSON that it fetches with xhr, or leave out render", p.name)
	}
	var replies []*regexp.Regexp
	for _, query := range queries {
		replies = append(replies, query.XHRs...)
	}
	r.Reads = func(address string) bool {
		return slices.ContainsFunc(replies, func(reply *regexp.Regexp) bool { return reply.MatchString(address) })
	}
	p.render = r
}

// IsRendered reports whether pages of this kind are loaded in a browser. The kind may be nil.
func (kind *Kind) IsRendered() bool { return kind != nil && kind.render != nil }

// Renders reports whether any kind of page needs a browser.
func (reader *Reader) Renders() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(reader.Kinds)), (*Kind).IsRendered)
}

// Rendering returns how a browser is to load a request's page, or nil. A page of no known kind is loaded until one that is rendered fits it.
func (reader *Reader) Rendering(request journal.Request) *fetch.Rendering {
	kind := reader.Kinds[request.Page]
	if request.Sitemap > 0 || !kind.IsRendered() && (kind != nil || !reader.Renders()) {
		return nil
	} else if kind != nil {
		how := kind.render.Rendering
		how.HasNextPage = kind.paginate != nil || slices.ContainsFunc(kind.follows, func(link follow) bool { return kind.isContinuedBy(reader.Kinds[link.page]) })
		request := request // only this copy goes to the heap
		how.Look = func(response *fetch.Response) fetch.Sight { return reader.look(request, response) }
		if kind.parse == nil {
			how.Extract = func(response *fetch.Response) []string { return reader.extractAll(request, response) }
		}
		return &how
	}
	var all []*fetch.Rendering
	for _, request.Page = range reader.KindNames() {
		if how := reader.Rendering(request); how != nil {
			all = append(all, how)
		}
	}
	how := *all[0]
	how.Scroll, how.Click, how.FirstRows = false, "", true
	how.Extract = func(response *fetch.Response) (texts []string) {
		for _, one := range all {
			if one.Extract != nil {
				texts = append(texts, one.Extract(response)...)
			}
		}
		return texts
	}
	how.Look = func(response *fetch.Response) (best fetch.Sight) {
		for _, one := range all {
			if sight := one.Look(response); sight.Awaited == "" && sight.Match >= best.Match {
				best = sight
			}
		}
		return best
	}
	return &how
}

// isContinuedBy reports whether pages of another kind, which may be nil, list the same things.
func (kind *Kind) isContinuedBy(other *Kind) bool {
	if other == nil || other == kind {
		return other == kind
	}
	return kind.item != nil && other.item == kind.item && other.rows != nil
}
