package page

import (
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/outline"
	"github.com/crawlgate/crawlgate/internal/crawl/rows"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
	"github.com/crawlgate/crawlgate/items"
)

// Reading is the work on one page.
type Reading struct {
	Yield
	Snapshot Snapshot
	reader   *Reader
	kind     *Kind
	request  journal.Request
	address  string // secrets revealed
	base     string // found when the first link needs it
	document *extract.Document
	entry    []byte // room for what tells a row from others
}

func (reading *Reading) readPage(body []byte) *fetch.Failure {
	p := reading.kind
	if err := reading.document.Parse(body, p.format, reading.reader.Encoding); err != nil {
		if p.format == extract.JSON {
			return &fetch.Failure{Reason: "bad_json", Err: err, Retry: true}
		}
		return &fetch.Failure{Reason: "bad_markup", Err: err}
	}
	root := reading.document.Root()
	found := []extract.Node{root}
	if p.saysEmpty(root) { // whatever else matches is a placeholder or a suggestion
		reading.Outline = &outline.Outline{Verdict: outline.Stated}
		return nil
	}
	if p.rows != nil {
		found, _ = p.rows.Rows(root) // readEnvelope says what is lacking
	}
	if p.item != nil {
		reading.Rows = make([]rows.Found, 0, len(found))
	}
	for _, row := range found {
		reading.readRow(row)
	}
	for _, link := range p.follows {
		if !link.perRow() {
			reading.follow(link, root, nil)
		}
	}
	if p.paginate != nil && p.paginate.next != nil {
		reading.findNext(root)
	}
	if p.format == extract.JSON {
		return reading.readEnvelope(root, body)
	}
	if p.paginate.isNumbered() && p.paginate.step > 0 {
		own, _ := p.paginate.number(reading.request)
		_, path := weburl.Split(weburl.WithoutQuery(reading.address))
		reading.Promised = outline.Promised(body, path, p.paginate.param, own+p.paginate.step)
	}
	return nil
}

func (reading *Reading) readRow(row extract.Node) {
	p := reading.kind
	slots, found := make([]items.Raw, len(p.slots)), rows.Found{Blank: p.rows == nil && p.format != extract.Unparsed}
	if p.jsonRows {
		reading.readMembers(row, slots, &found)
	}
	sought, matches := 0, 0
	for _, field := range p.selected {
		var source items.Raw
		if field.from >= 0 {
			if source = slots[field.from]; source == nil {
				source = reading.request.Carry[p.slots[field.from]]
			}
		}
		raw, matched := field.query.Find(row, source)
		slots[field.slot] = raw
		if field.query.Needs() == extract.Unparsed {
			continue
		}
		sought++
		if matched {
			matches, found.Blank = matches+1, false
		}
	}
	if p.rows == nil && !p.jsonRows && matches > 0 {
		says := func(what func(string) bool) bool {
			return slices.ContainsFunc(slots, func(raw items.Raw) bool { return len(raw) > 0 && what(raw[0].Text) })
		}
		// A selector such as h1 matches on a captcha too.
		reading.Poor, reading.Refuses = matches <= min(2, sought/2), sought == 1 && says(outline.Refuses)
		if reading.Poor && (says(outline.Refuses) || says(outline.SaysGone)) {
			return
		}
	}
	for name, carried := range reading.request.Carry {
		if slot, known := p.slotOf[name]; known && (slots[slot] == nil || rows.IsDefault(slots[slot]) && carried != nil) {
			slots[slot] = carried
		}
	}
	handedOn, links := false, len(reading.Links)
	for _, link := range p.follows {
		if link.perRow() {
			handedOn = reading.follow(link, row, slots) || handedOn
		}
	}
	if p.item == nil {
		return
	}
	if !found.Blank {
		reading.Entries++
	}
	if handedOn {
		for _, link := range reading.Links[links:] {
			reading.addToDigest(items.Raw{{Text: link.URL}})
		}
		return
	}
	if p.paginate != nil {
		reading.digestRow(row, slots)
	}
	found.Fields, found.Blank = slots[:len(p.item.Fields)], found.Blank && !reading.request.Completes
	reading.addRow(p.item, found)
}

// readMembers fills the fields that a JSON row has by name, and collects the members that nothing declares.
func (reading *Reading) readMembers(row extract.Node, slots []items.Raw, found *rows.Found) {
	p := reading.kind
	matches := make(items.Raw, 0, len(slots)) // one allocation serves the whole row
	for name, value := range row.Members {
		switch slot, declared := p.byName[name]; {
		case !declared:
			extra := journal.Extra{Name: reading.reader.Secrets.HideInData(name)}
			if p.item != nil && p.item.Contract == items.Evolve {
				if raw := extract.AppendJSON(nil, value, extract.Keep); raw != nil {
					extra.Text = new(reading.reader.Secrets.HideInData(items.CleanText(raw[0].Text)))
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
func (reading *Reading) addToDigest(entries items.Raw) {
	if reading.kind.paginate != nil {
		for _, entry := range entries {
			reading.Digest += xxh3.HashString(weburl.WithoutSession(entry.Text))
		}
	}
}

// digestRow adds a row by its key or, without one, by all its text.
func (reading *Reading) digestRow(row extract.Node, slots []items.Raw) {
	reading.entry = reading.entry[:0]
	for _, slot := range reading.kind.keySlots {
		for _, match := range slots[slot] {
			reading.entry = append(append(reading.entry, weburl.WithoutSession(match.Text)...), 0)
		}
	}
	if len(reading.entry) == 0 || len(reading.kind.item.Key) == 0 {
		reading.entry = append(reading.entry, row.Text()...)
	}
	reading.Digest += xxh3.Hash(reading.entry)
}

func (reading *Reading) addRow(t *rows.Type, found rows.Found) {
	for i, field := range t.Fields {
		found.Fields[i] = reading.finishField(field.Kind, found.Fields[i])
	}
	found.Item = t.Name
	reading.Rows = append(reading.Rows, found)
}

// finishField makes URLs absolute and hides secrets. It leaves raw as it is.
func (reading *Reading) finishField(kind items.Kind, raw items.Raw) items.Raw {
	if kind != items.URL && reading.reader.Secrets == nil {
		return raw
	}
	finished, copied := raw, false
	for i, match := range raw {
		text := reading.reader.Secrets.HideInData(match.Text)
		if kind == items.URL && strings.TrimSpace(match.Text) != "" && reading.address != "" && !strings.Contains(match.Text, "${") {
			if absolute, err := reading.resolve(match.Text); err == nil {
				text = reading.reader.Secrets.HideInDataURL(weburl.WithoutSession(absolute))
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
