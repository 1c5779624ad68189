package page

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"time"

	"github.com/andybalholm/cascadia"
	"github.com/zeebo/xxh3"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/rows"
	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/items"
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
func (c *Compiler) compileRender(p *Kind, spec *RenderSpec, path problem.Path) {
	if spec == nil {
		if slices.ContainsFunc(p.queries, func(query *extract.Query) bool { return query.XHRs() != nil }) {
			c.problems.Add(path, "xhr reads what a page fetches in a browser, so it needs a page with render: true")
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
		c.problems.Nest(path.In("wait"), err)
		queries = append(slices.Clip(queries), r.wait)
	}
	if _, err := cascadia.ParseGroup(spec.Click); err != nil && spec.Click != "" {
		c.problems.Add(path.In("click"), "click takes a CSS selector, and %q is none: %v", spec.Click, err)
	}
	if spec.Ignore != "" {
		if r.Ignores, err = problem.Regex(spec.Ignore); err != nil {
			c.problems.Add(path.In("ignore"), "%v", err)
		}
	}
	if spec.Timeout < 0 {
		c.problems.Add(path.In("timeout"), "timeout cannot be negative")
	}
	if p.format == extract.JSON {
		c.problems.Add(path, "a rendered page is HTML, and page %s is read as JSON; read the JSON that it fetches with xhr, or leave out render", p.name)
	}
	var replies []*regexp.Regexp
	for _, query := range queries {
		replies = append(replies, query.XHRs()...)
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

// A value that only holds the place of one.
var placeholder = regexp.MustCompile(`(?i)^(loading|please wait)[\w ,]{0,30}(\.\.\.|…)$`)

// sighting is a look at a page that may still be loading. It runs no callback, and counts nothing.
type sighting struct {
	fetch.Sight
	reading *Reading
	found   []extract.Node // the rows
	repeats map[uint64]uint64
}

func (reader *Reader) newSighting(request journal.Request, response *fetch.Response) *sighting {
	address := response.Request.URL
	reading := reader.newReading(request, address, Snapshot{Header: response.Header, Body: response.Body, FetchedAt: time.Now().UTC().Truncate(time.Hour)})
	reading.document.Trimmer = nil // wait may look anywhere
	return &sighting{reading: reading, repeats: map[uint64]uint64{}}
}

var formParts = cascadia.MustCompile("form, input, button, option, textarea")

// extractAll runs each selector on the page and on each of its rows.
func (reader *Reader) extractAll(request journal.Request, response *fetch.Response) (texts []string) {
	s := reader.newSighting(request, response)
	_ = Guard(func() error { // the reading will fail in the same way
		err := s.look()
		kind, row := s.reading.kind, &s.reading.row
		for _, in := range append(s.found, s.reading.document.Root()) {
			row.fill(in, &rows.Found{})
			for _, query := range kind.queries {
				if query != kind.rows {
					matches, _ := query.Find(in, row)
					for _, match := range matches {
						texts = append(texts, match.Text)
					}
				}
			}
		}
		if kind.hasForms { // they send what no selector names
			for _, part := range cascadia.QueryAll(s.reading.document.Tree(), formParts) {
				texts = append(texts, fmt.Sprint(part.Attr))
				if part.FirstChild != nil {
					texts = append(texts, part.FirstChild.Data)
				}
			}
		}
		return err
	})
	return append(texts, s.Values...)
}

func (reader *Reader) look(request journal.Request, response *fetch.Response) fetch.Sight {
	s := reader.newSighting(request, response)
	if err := Guard(s.look); err != nil { // the reading will fail in the same way
		return fetch.Sight{Match: fetch.Complete}
	}
	return s.Sight
}

func (s *sighting) look() error {
	reading, kind := s.reading, s.reading.kind
	if err := reading.document.Parse(reading.Snapshot.Body, extract.Markup, ""); err != nil {
		return err
	}
	root := reading.document.Root()
	if kind.empties().saysEmpty(root, &reading.row) {
		s.Match = fetch.Complete
		return nil
	}
	s.found = []extract.Node{root}
	if kind.rows != nil {
		s.found = extract.WithoutHeaders(kind.rows.Rows(root, &reading.row), kind.queries)
	}
	for _, in := range s.found {
		s.addRow(in)
	}
	reading.row.slots = nil
	for _, link := range kind.follows {
		if !link.perRow() && !link.send.isForm {
			hrefs, _ := link.query.Find(root, &reading.row)
			s.addLinks(link, hrefs)
		}
	}
	if kind.format == extract.Unparsed { // only a callback knows what it needs
		s.Match, s.Digest = fetch.LacksOptional, xxh3.HashString(root.Text())
	}
	if wait := kind.render.wait; wait != nil {
		if s.IsVouchedFor, s.Awaited = wait.Says(root, nil), ""; !s.IsVouchedFor {
			s.Awaited = fmt.Sprintf("wait: %q matches nothing", wait.Source())
		}
	}
	return nil
}

func (s *sighting) addRow(in extract.Node) {
	kind, row := s.reading.kind, &s.reading.row
	found := rows.Found{Blank: kind.rows == nil}
	if isWall := row.fill(in, &found); isWall || found.Blank {
		return
	}
	match, all, key := fetch.Complete, xxh3.New(), xxh3.New()
	s.Last = s.Last[:0]
	for slot, raw := range row.slots {
		if isBlank(raw) || raw[0].Default {
			match = min(match, fetch.LacksOptional)
		}
		if isBlank(raw) && kind.isItemField(slot) && kind.item.Validator.Requires(slot) && slices.ContainsFunc(kind.selected, func(f selectedField) bool { return f.slot == slot }) {
			match = fetch.LacksRequired
		}
		for _, value := range raw {
			_, _ = all.WriteString(value.Text + "\x00") // a hash takes all
			s.Last = append(s.Last, value.Text)
			if slices.Contains(kind.keySlots, slot) {
				_, _ = key.WriteString(value.Text + "\x00")
			}
			if s.Values = append(s.Values, value.Text); placeholder.MatchString(value.Text) {
				s.Awaited = fmt.Sprintf("the field %s still says %q", kind.slots[slot], value.Text)
			}
		}
	}
	s.Match, s.Digest = max(s.Match, match), s.Digest+all.Sum64()
	if kind.rows != nil && kind.keySlots != nil {
		s.addEntry(key.Sum64())
	} else if kind.rows != nil {
		s.addEntry(xxh3.HashString(in.Text()))
	}
}

func (s *sighting) addLinks(link follow, hrefs items.Raw) {
	kind := s.reading.kind
	if entries, _ := kind.listing(); kind.rows != nil || !slices.Contains(entries, link.query) {
		return
	}
	for _, href := range hrefs {
		s.Match = fetch.Complete
		s.addEntry(xxh3.HashString(href.Text))
		s.Values = append(s.Values, href.Text)
		s.Last = append(s.Last[:0], href.Text, path.Base(href.Text)) // an API may give only the id
	}
}

// addEntry tells equal rows apart by their number.
func (s *sighting) addEntry(hash uint64) {
	s.repeats[hash]++
	s.Rows, s.Digest = append(s.Rows, hash+s.repeats[hash]), s.Digest+hash
}
