package page

import (
	"errors"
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
	row      row    // the one that is being read
	ownForms *forms // found when the first is needed
	entry    []byte // room for what tells a row from others
}

func (reading *Reading) readPage(body []byte) *fetch.Failure {
	p := reading.kind
	if err := reading.document.Parse(body, p.Format(), reading.reader.Encoding); err != nil {
		if errors.Is(err, extract.ErrNotJSON) || p.format == extract.JSON {
			return &fetch.Failure{Reason: "bad_json", Err: err, Retry: true}
		}
		return &fetch.Failure{Reason: "bad_markup", Err: err}
	}
	root := reading.document.Root()
	found := []extract.Node{root}
	reading.isJSON = reading.document.IsJSON()
	if p.empties().saysEmpty(root, &reading.row) { // whatever else matches is a placeholder or a suggestion
		reading.Outline = &outline.Outline{Verdict: outline.Stated}
		return nil
	}
	if p.rows != nil {
		found = extract.WithoutHeaders(p.rows.Rows(root, &reading.row), p.queries) // readEnvelope says what is lacking
	}
	if p.item != nil {
		reading.Rows = make([]rows.Found, 0, len(found))
	}
	var skipped []extract.Node
	for _, row := range found {
		if reading.readRow(row) {
			skipped = append(skipped, row)
		}
	}
	if p.rows != nil {
		reading.row.slots = nil
	}
	for _, link := range p.follows {
		if !link.perRow() {
			reading.followOnPage(link, root, skipped)
		}
	}
	if p.paginate != nil && p.paginate.next != nil {
		if failure := reading.findNext(root); failure != nil {
			return failure
		}
	}
	if reading.isJSON {
		return reading.readEnvelope(root, body)
	}
	if p.paginate.isNumbered() && p.paginate.step > 0 {
		own, _ := p.paginate.number(reading.request)
		_, path := weburl.Split(weburl.WithoutQuery(reading.address))
		reading.Promised = outline.Promised(extract.WithoutReplies(body), path, p.paginate.param, own+p.paginate.step)
	}
	return nil
}

// readRow reports whether where has left the row out.
func (reading *Reading) readRow(in extract.Node) (isSkipped bool) {
	p, row := reading.kind, &reading.row
	found := rows.Found{Blank: p.rows == nil && p.format != extract.Unparsed}
	if isWall := row.fill(in, &found); isWall {
		return false
	}
	// A page on which nothing matched is judged as such, and must not pass for a row that was left out.
	isSkipped = (!found.Blank || reading.request.Completes) && !row.passesWhere(in)
	handedOn, links, invalid := false, len(reading.Links), reading.Invalid
	for _, link := range p.follows {
		if link.perRow() {
			handedOn = reading.follow(link, in, row.slots) || handedOn
		}
	}
	if p.item != nil && !found.Blank {
		reading.Entries++
	}
	if handedOn && reading.Links[links].Body+reading.Links[links].Choice == "" && len(reading.Links[links].Headers) == 0 {
		for _, link := range reading.Links[links:] {
			reading.addToDigest(items.Raw{{Text: link.URL}})
		}
	} else if p.item != nil && p.paginate != nil {
		reading.digestRow(in, row.slots)
	}
	// Its links were looked for only so that the page counts, and is told from others, as if it had no where.
	if isSkipped || row.failure != nil {
		reading.Links, reading.Invalid = reading.Links[:links], invalid
	}
	switch {
	case isSkipped && !row.failedWhere:
		reading.Skipped++
	case row.failure != nil:
		row.drop()
	case p.item != nil && !handedOn:
		found.Fields, found.Blank = row.slots[:len(p.item.Fields)], found.Blank && !reading.request.Completes
		reading.addRow(p.item, found)
	}
	return isSkipped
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
	if len(reading.entry) == 0 || reading.kind.keyIsWeak || len(reading.kind.item.Key) == 0 {
		reading.entry = append(reading.entry, row.Text()...)
	}
	reading.Digest += xxh3.Hash(reading.entry)
}

func (reading *Reading) addRow(t *rows.Type, found rows.Found) {
	for i, field := range t.Fields {
		found.Fields[i] = reading.row.Finish(field.Kind, found.Fields[i])
	}
	found.Item = t.Name
	reading.Rows = append(reading.Rows, found)
}

// finishField makes URLs absolute, dates what counts from the fetch, and hides secrets. It leaves raw as it is.
func (reading *Reading) finishField(kind items.Kind, raw items.Raw) items.Raw {
	if reading.reader.isDated && (kind == items.Date || kind == items.DateTime) {
		raw = raw.FetchedAt(reading.document.FetchedAt)
	}
	if !kind.IsLink() && reading.reader.Secrets == nil {
		return raw
	}
	finished, copied := raw, false
	for i, match := range raw {
		written := match.Text
		if kind == items.File && !reading.carries(written) { // it will be asked for, with its secrets
			written = weburl.NamingNoSecret(written)
		}
		text := reading.reader.Secrets.HideInData(written)
		if kind.IsLink() && strings.TrimSpace(written) != "" && reading.address != "" && !strings.Contains(written, "${") {
			if absolute, err := reading.resolve(written); err == nil {
				text = reading.reader.Secrets.HideInDataURL(weburl.WithoutSession(absolute))
			}
		}
		if refusal := reading.reader.Secrets.Hide(match.Refusal); text != match.Text || refusal != match.Refusal {
			if !copied {
				finished, copied = append(items.Raw{}, raw...), true
			}
			finished[i].Text, finished[i].Refusal = text, refusal
		}
	}
	return finished
}

// carries reports whether the page before has handed a text on, and so has hidden its secrets.
func (reading *Reading) carries(text string) bool {
	for _, raw := range reading.request.Carry {
		if slices.ContainsFunc(raw, func(match items.Match) bool { return match.Text == text }) {
			return true
		}
	}
	return false
}
