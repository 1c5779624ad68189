package crawler

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/items"
)

const (
	ruleConflict = "conflict"
	orderSize    = 16
	// conflictPage is the kind of page in the Record of a decision. No real one has a slash in its name.
	conflictPage = "/conflict"
)

// order is a row's place among all the rows of a run: imports come first, and a pagination keeps its own order.
type order struct {
	series    uint64
	page, row uint32
}

func (o order) append(text []byte) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(text, o.series), o.page), o.row)
}

func (r *result) orderOf(row int) order {
	if r.Import > 0 {
		return order{uint64(r.Import), binary.BigEndian.Uint32(r.ID[12:]), uint32(row)}
	}
	return order{r.order.series, r.order.page, uint32(row)}
}

// differences returns the positions of the fields in which two items differ, apart from the time of their fetch.
func (t *itemType) differences(a, b Item) (fields []int) {
	for i, value := range a.Row {
		if !t.volatile[i] && !value.Equal(b.Row[i]) {
			fields = append(fields, i)
		}
	}
	return fields
}

// version spells an item's values, to tell one from another.
func (t *itemType) version(item Item) string {
	var text []byte
	for i, value := range item.Row {
		if !t.volatile[i] {
			text = value.AppendJSON(text)
		}
		text = append(text, 0)
	}
	return string(text)
}

// decideConflicts makes the first item in order the one that stays for each key, whichever was
// stored first, and rejects each version that differs from it. It starts over each time, and
// reports whether there was anything to decide.
func decideConflicts(ctx context.Context, journal Journal, types map[string]*itemType) (decided bool, err error) {
	err = journal.Reopen(ctx, func(record Record) bool {
		decided = decided || record.Page == conflictPage
		return record.Page == conflictPage
	})
	for _, name := range slices.Sorted(maps.Keys(types)) {
		c := contest{t: types[name], journal: journal}
		if err == nil {
			err = journal.Rivals(ctx, c.t.Type, func(rival, holder Item) error { decided = true; return c.add(ctx, rival, holder) })
		}
		if err == nil {
			c.close()
			err = c.write(ctx)
		}
	}
	return decided, err
}

// contest decides between the rivals of one item type, a key at a time.
type contest struct {
	t       *itemType
	journal Journal

	holder   Item
	tied     []Item // the rivals that share the first place; once a later one has come, the winner alone
	versions map[xxh3.Uint128]bool

	records []Record
	winners []Item
}

func (c *contest) add(ctx context.Context, rival, holder Item) error {
	if len(c.tied) == 0 || holder.ID != c.holder.ID {
		c.close()
		c.holder, c.tied, c.versions = holder, nil, nil
	}
	if len(c.tied) == 0 || rival.Order == c.tied[0].Order {
		c.tied = append(c.tied, rival)
	} else {
		c.close()
		c.meet(rival)
	}
	if len(c.records)+len(c.winners) < batchPages {
		return nil
	}
	return c.write(ctx)
}

// close chooses the winner among those that share the first place, unless it has been chosen.
func (c *contest) close() {
	if c.versions != nil || len(c.tied) == 0 {
		return
	}
	slices.SortFunc(c.tied, func(a, b Item) int { return cmp.Compare(c.t.version(a), c.t.version(b)) })
	winner := c.tied[0]
	c.versions = map[xxh3.Uint128]bool{}
	for _, rival := range c.tied {
		c.meet(rival)
	}
	c.tied = c.tied[:1]
	// The item stays on the account of the page that stored it.
	if c.t.differences(winner, c.holder) != nil {
		winner.Page, winner.Order = c.holder.Page, c.holder.Order
		c.winners = append(c.winners, winner)
	}
}

// meet sets a rival against the winner.
func (c *contest) meet(rival Item) {
	t, winner := c.t, c.tied[0]
	version := xxh3.HashString128(t.version(rival))
	isNew, wasStored := !c.versions[version], rival.Page == c.holder.Page && rival.Order == c.holder.Order
	c.versions[version] = true
	differences := t.differences(rival, winner)
	if differences == nil || !isNew && !wasStored {
		return
	}
	r := result{Record: Record{URL: rival.URL, Page: conflictPage, Stats: map[string]int64{}}}
	r.ID = xxh3.HashString128(t.Name + "/" + rival.ID + rival.Order + rival.Page.String()).Bytes()
	if wasStored { // its page has counted its flaws
		if t.eachFlaw(rival.Row, func(name string) { r.Stats[name]-- }) {
			t.count(&r, stat.Garbled, -1)
		}
		if t.eachFlaw(winner.Row, r.count) {
			t.count(&r, stat.Garbled, 1)
		}
	}
	if isNew {
		t.rejectConflict(rival, winner, differences, &r)
	}
	c.records = append(c.records, r.Record)
}

func (t *itemType) rejectConflict(rival, winner Item, differences []int, r *result) {
	var conflicts []items.FieldError
	for _, i := range differences {
		shown := items.Excerpt(rival.Row[i].String())
		message := fmt.Sprintf("%q differs from %q, which %s gave for the same key", shown, items.Excerpt(winner.Row[i].String()), winner.URL)
		conflicts = append(conflicts, items.FieldError{Field: t.Fields[i].Name, Rule: ruleConflict, Value: shown, Message: message})
		r.note(stat.Of(stat.ConflictReason, t.Name, t.Fields[i].Name), message)
	}
	t.count(r, stat.Conflicts, 1)
	t.reject(r, conflicts, func(field int) items.Value { return rival.Row[field] })
}

func (c *contest) write(ctx context.Context) error {
	winners, records := c.winners, c.records
	c.winners, c.records = nil, nil
	if err := c.journal.ReplaceItems(ctx, c.t.Type, winners); err != nil {
		return err
	}
	return c.journal.Finish(ctx, records)
}
