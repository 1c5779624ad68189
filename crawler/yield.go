package crawler

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/crawlgate/crawlgate/crawler/extract"
	"github.com/crawlgate/crawlgate/crawler/internal/fetch"
	"github.com/crawlgate/crawlgate/crawler/internal/outline"
	"github.com/crawlgate/crawlgate/crawler/internal/weburl"
	"github.com/crawlgate/crawlgate/items"
)

// MaxURLLength is the longest URL that is followed, in bytes.
const MaxURLLength = 8192

// Snapshot is a fetched page: enough to extract from it again without the site.
type Snapshot struct {
	URL       string               `json:"url"`
	Page      string               `json:"page"`
	Status    int                  `json:"status"`
	Header    http.Header          `json:"header,omitempty"`
	Carry     map[string]items.Raw `json:"carry,omitempty"`
	FetchedAt time.Time            `json:"fetched_at"`
	Body      []byte               `json:"-"`
}

// yield is what selectors and callbacks found on a page, before any of it is
// judged. It has no secret in it, and revalidate keeps it as JSON.
type yield struct {
	Rows    []foundRow `json:"rows,omitempty"`
	Links   []Request  `json:"links,omitempty"`
	Invalid int64      `json:"invalid,omitempty"` // links that are no web URL
	Next    *Request   `json:"next,omitempty"`    // from paginate.next
	// Entries counts the page's rows or, without an item, the links that matched.
	Entries int    `json:"entries"`
	Digest  uint64 `json:"digest,omitempty"` // of the entries, where the page is paginated
	// Outline is set on a page that gave little or nothing, and on a few others to compare those with.
	Outline *outline.Outline `json:"outline,omitempty"`
	// Verdict says why the page gave nothing, as far as the pages before it tell.
	Verdict outline.Verdict `json:"verdict,omitempty"`
	// Misgiving says how the page shows that there is more than it gave.
	Misgiving string `json:"misgiving,omitempty"`
	// Promised is the highest page number that it links to, and Total the size that it gives its whole list.
	Promised int64 `json:"promised,omitempty"`
	Total    int64 `json:"total,omitempty"`
	// Poor is set where the page is one item and hardly a selector matched, and Refuses where its one selector found a captcha's words.
	Poor    bool `json:"-"`
	Refuses bool `json:"-"`
	// Sifted is set where the page has entries, and a condition in the selector leaves them all out.
	Sifted bool `json:"sifted,omitempty"`
}

// lists reports whether the page has entries, selected or not.
func (y *yield) lists() bool { return y.Entries > 0 || y.Sifted }

type foundRow struct {
	Item   string      `json:"item"`
	Fields []items.Raw `json:"fields"`
	Extra  []Extra     `json:"extra,omitempty"`
	Total  bool        `json:"-"` // it looks like the sum of an imported file's other rows
	// Blank is set where the page is one item and no selector found anything on it.
	Blank bool `json:"blank,omitempty"`
}

// extraction is the work on one page.
type extraction struct {
	*Crawler
	yield
	page     *page
	request  Request
	address  string // secrets revealed
	base     string // found when the first link needs it
	document *extract.Document
	entry    []byte // room for what tells a row from others
}

// extract reads a page that was fetched from address. The error is a *fetch.Failure.
func (c *Crawler) extract(request Request, address string, snapshot Snapshot) (*yield, error) {
	e := &extraction{Crawler: c, page: c.pages[request.Page], request: request, address: address}
	e.document = &extract.Document{ShownURL: c.secrets.HideInDataURL(weburl.WithoutSession(address)), Header: snapshot.Header, FetchedAt: snapshot.FetchedAt, Trimmer: e.page.trimmer}
	if snapshot.Status == http.StatusNoContent {
		e.Outline = &outline.Outline{Verdict: outline.Unclear}
		if request.Via == ViaPagination || e.page.format == extract.JSON && e.page.rows != nil {
			e.Outline.Verdict = outline.Stated
		}
		return &e.yield, nil
	}
	var failure *fetch.Failure
	if err := guard(func() error {
		if request.Sitemap > 0 {
			failure = e.readSitemap(snapshot.Body)
		} else if failure = e.readPage(snapshot.Body); failure == nil && e.page.parse != nil {
			return e.callParse(snapshot)
		}
		return nil
	}); err != nil {
		return nil, &fetch.Failure{Reason: "callback", Err: err}
	}
	if err := e.document.Err(); err != nil {
		return nil, &fetch.Failure{Reason: "bad_json", Err: err}
	}
	if failure != nil {
		return nil, failure
	}
	return &e.yield, nil
}

// guard turns a panic in a user's code, or in a library on an odd page, into an error.
func guard(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return work()
}

func (e *extraction) readPage(body []byte) *fetch.Failure {
	p := e.page
	if err := e.document.Parse(body, p.format, e.spider.Encoding); err != nil {
		if p.format == extract.JSON {
			return &fetch.Failure{Reason: "bad_json", Err: err, Retry: true}
		}
		return &fetch.Failure{Reason: "bad_markup", Err: err}
	}
	root := e.document.Root()
	rows := []extract.Node{root}
	if p.saysEmpty(root) { // whatever else matches is a placeholder or a suggestion
		e.Outline = &outline.Outline{Verdict: outline.Stated}
		return nil
	}
	if p.rows != nil {
		rows, _ = p.rows.Rows(root) // readEnvelope says what is lacking
	}
	if p.item != nil {
		e.Rows = make([]foundRow, 0, len(rows))
	}
	for _, row := range rows {
		e.readRow(row)
	}
	for _, link := range p.follows {
		if !link.perRow() {
			e.follow(link, root, nil)
		}
	}
	if p.paginate != nil && p.paginate.next != nil {
		e.findNext(root)
	}
	if p.format == extract.JSON {
		return e.readEnvelope(root, body)
	}
	if p.paginate.isNumbered() && p.paginate.step > 0 {
		own, _ := p.paginate.number(e.request)
		_, path := weburl.Split(withoutQuery(e.address))
		e.Promised = outline.Promised(body, path, p.paginate.param, own+p.paginate.step)
	}
	return nil
}

// perRow reports whether a link is looked for in each row, and not once on the page.
func (f follow) perRow() bool { return len(f.carry) > 0 || f.query.Field() != "" }

func (e *extraction) readRow(row extract.Node) {
	p := e.page
	slots, found := make([]items.Raw, len(p.slots)), foundRow{Blank: p.rows == nil && p.format != extract.Unparsed}
	if p.jsonRows {
		e.readMembers(row, slots, &found)
	}
	sought, matches := 0, 0
	for _, field := range p.selected {
		var source items.Raw
		if field.from >= 0 {
			if source = slots[field.from]; source == nil {
				source = e.request.Carry[p.slots[field.from]]
			}
		}
		raw, matched := field.query.Find(row, source)
		if slots[field.slot] = raw; field.query.Needs() == extract.Unparsed {
			continue
		}
		if sought++; matched {
			matches, found.Blank = matches+1, false
		}
	}
	if p.rows == nil && !p.jsonRows && matches > 0 {
		says := func(what func(string) bool) bool {
			return slices.ContainsFunc(slots, func(raw items.Raw) bool { return len(raw) > 0 && what(raw[0].Text) })
		}
		// A selector such as h1 matches on a captcha too.
		e.Poor, e.Refuses = matches <= min(2, sought/2), sought == 1 && says(outline.Refuses)
		if e.Poor && (says(outline.Refuses) || says(outline.SaysGone)) {
			return
		}
	}
	for name, carried := range e.request.Carry {
		if slot, known := p.slotOf[name]; known && (slots[slot] == nil || isDefault(slots[slot]) && carried != nil) {
			slots[slot] = carried
		}
	}
	handedOn, links := false, len(e.Links)
	for _, link := range p.follows {
		if link.perRow() {
			handedOn = e.follow(link, row, slots) || handedOn
		}
	}
	if p.item == nil {
		return
	}
	if !found.Blank {
		e.Entries++
	}
	if handedOn {
		for _, link := range e.Links[links:] {
			e.addToDigest(items.Raw{{Text: link.URL}})
		}
		return
	}
	if p.paginate != nil {
		e.digestRow(row, slots)
	}
	found.Fields, found.Blank = slots[:len(p.item.Fields)], found.Blank && !e.request.Completes
	e.addRow(p.item, found)
}

func isDefault(raw items.Raw) bool { return len(raw) > 0 && raw[0].Default }

// readMembers fills the fields that a JSON row has by name, and collects the members that nothing declares.
func (e *extraction) readMembers(row extract.Node, slots []items.Raw, found *foundRow) {
	p := e.page
	matches := make(items.Raw, 0, len(slots)) // one allocation serves the whole row
	for name, value := range row.Members {
		switch slot, declared := p.byName[name]; {
		case !declared:
			extra := Extra{Name: e.secrets.HideInData(name)}
			if p.item != nil && p.item.Contract == items.Evolve {
				if raw := extract.AppendJSON(nil, value, extract.Keep); raw != nil {
					extra.Text = new(e.secrets.HideInData(items.CleanText(raw[0].Text)))
				}
			}
			found.Extra = append(found.Extra, extra)
		case slot >= 0:
			from, arrays := len(matches), p.arrays(slot)
			if matches = extract.AppendJSON(matches, value, arrays); len(matches) > from || arrays == extract.Spread && value.IsArray() {
				slots[slot], found.Blank = matches[from:len(matches):len(matches)], false
			}
		}
	}
}

// addToDigest adds entries. Their order does not count, as a site may shuffle a page that it repeats.
func (e *extraction) addToDigest(entries items.Raw) {
	if e.page.paginate != nil {
		for _, entry := range entries {
			e.Digest += xxh3.HashString(weburl.WithoutSession(entry.Text))
		}
	}
}

// digestRow adds a row by its key or, without one, by all its text.
func (e *extraction) digestRow(row extract.Node, slots []items.Raw) {
	e.entry = e.entry[:0]
	for _, slot := range e.page.telling {
		for _, match := range slots[slot] {
			e.entry = append(append(e.entry, weburl.WithoutSession(match.Text)...), 0)
		}
	}
	if len(e.entry) == 0 || len(e.page.item.Key) == 0 {
		e.entry = append(e.entry, row.Text()...)
	}
	e.Digest += xxh3.Hash(e.entry)
}

func (e *extraction) addRow(t *itemType, found foundRow) {
	for i, field := range t.Fields {
		found.Fields[i] = e.finishField(field.Kind, found.Fields[i])
	}
	found.Item = t.Name
	e.Rows = append(e.Rows, found)
}

// finishField makes URLs absolute and hides secrets. It leaves raw as it is.
func (e *extraction) finishField(kind items.Kind, raw items.Raw) items.Raw {
	if kind != items.URL && e.secrets == nil {
		return raw
	}
	finished, copied := raw, false
	for i, match := range raw {
		text := e.secrets.HideInData(match.Text)
		if kind == items.URL && strings.TrimSpace(match.Text) != "" && e.address != "" && !strings.Contains(match.Text, "${") {
			if absolute, err := e.resolve(match.Text); err == nil {
				text = e.secrets.HideInDataURL(weburl.WithoutSession(absolute))
			}
		}
		if text != match.Text {
			if !copied {
				finished, copied = append(items.Raw{}, raw...), true
			}
			finished[i].Text = text
		}
	}
	return finished
}
