package page

import (
	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/items"
)

// passesWhere is false for a row that is left out, and for one on which the condition fails.
func (r *row) passesWhere(in extract.Node) bool {
	if r.reading.kind.where == nil {
		return true
	}
	reads := whereRow{row: r}
	holds, failure := r.reading.kind.where.Holds(in, &reads)
	if reads.blank != "" && failure == nil && !r.reading.kind.where.ExpectsBlank {
		r.reading.countInput(stat.Of(stat.WhereBlank, r.reading.kind.label, reads.blank), true)
	}
	if failure != nil {
		r.fail("where", failure[0])
		r.failedWhere = true
	}
	return holds
}

// whereRow notes a blank field that a condition has read. One that it passed over has decided nothing.
type whereRow struct {
	*row
	blank string
}

func (w *whereRow) Field(name string) items.Raw {
	raw := w.row.Field(name)
	if raw == nil || len(raw) == 1 && isBlank(raw) {
		w.blank = name
	}
	return raw
}

// countInput makes a stat known, and adds one to it if something holds.
func (y *Yield) countInput(name string, holds bool) {
	if y.Inputs == nil {
		y.Inputs = map[string]int64{}
	}
	count := y.Inputs[name]
	if holds {
		count++
	}
	y.Inputs[name] = count
}

// followOnPage adds the links of the whole page, but for those in the rows that where has left out.
// A page that is one such row still leads to others of its kind, or a filter would cut the crawl short.
func (reading *Reading) followOnPage(link follow, root extract.Node, skipped []extract.Node) {
	links, invalid := len(reading.Links), reading.Invalid
	reading.row.failure = nil
	reading.follow(link, root, nil)
	if reading.row.failure != nil {
		reading.row.drop()
	}
	if skipped == nil || reading.kind.rows == nil && link.page == reading.kind.name {
		return
	}
	// The page counts with all its links, as it would without a where.
	reading.Links, reading.Invalid = reading.Links[:links], invalid
	if reading.kind.rows == nil {
		return
	}
	entries, digest := reading.Entries, reading.Digest
	for _, row := range skipped {
		row.LeaveOut()
	}
	reading.follow(link, root, nil)
	reading.document.ShowAll()
	reading.Entries, reading.Digest = entries, digest
}

// countWhere adds to a record the rows that were left out, and what the expressions had to go by.
func (kind *Kind) countWhere(found *Yield, record *journal.Record) {
	for name, count := range found.Inputs {
		record.Stats[name] += count
	}
	if found.Skipped == 0 {
		return
	}
	record.Stats[stat.Skipped] += found.Skipped
	if kind.item != nil {
		record.Stats[stat.Of(stat.Skipped, kind.item.Name)] += found.Skipped
		return
	}
	for _, item := range kind.LeadsTo {
		record.Stats[stat.Of(stat.Skipped, item)] += found.Skipped
	}
}
