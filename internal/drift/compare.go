// Package drift compares an item type's rows in two runs, and judges whether a real site could have changed so.
//
// [Compare] reads both runs once, side by side. It counts every change, and keeps a sample of bounded size.
// [Comparison.Judge] looks for a few signals in that sample, and weighs each against what earlier runs showed.
package drift

import (
	"iter"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/items"
)

// Table is an item type's rows in one run.
type Table struct {
	Type  *items.Type
	Count int64
	// Items come in the order of their IDs. Each is valid until the next is asked for.
	Items iter.Seq2[*journal.Item, error]
}

// The kinds of a Change.
const (
	Added   = "added"
	Removed = "removed"
	Changed = "changed"
)

// Change is a row that came or went, or one value that changed. It is valid only while it is being visited.
type Change struct {
	Item   string      `json:"item"`
	Kind   string      `json:"change"`
	Key    string      `json:"key"`
	Field  string      `json:"field,omitempty"`
	Old    items.Value `json:"old"`
	New    items.Value `json:"new"`
	URL    string      `json:"url"`
	Number bool        `json:"-"` // Old and New are numbers
}

// Counts are exact. Unless rows are matched ByKey, only Before and Rows are set.
type Counts struct {
	Item    string       `json:"item"`
	ByKey   bool         `json:"by_key"`
	Before  int64        `json:"before"`
	Rows    int64        `json:"rows"`
	Added   int64        `json:"added"`
	Removed int64        `json:"removed"`
	Changed int64        `json:"changed"`
	Fields  []FieldCount `json:"fields"` // those that both runs have
}

// FieldCount is the number of rows in which a field changed.
type FieldCount struct {
	Field   string `json:"field"`
	Changed int64  `json:"changed"`
}

// Comparison is what one reading of two runs leaves.
type Comparison struct {
	Counts
	t       *items.Type
	columns []column
	sample  *sample
}

// column is a field that both runs have.
type column struct {
	items.Field
	at      [2]int // its position in the rows of each side
	retyped bool
	isKey   bool
}

// The sides of a comparison.
const before, after = 0, 1

// Compare visits each change from one table to the next. Volatile fields, which differ in every run, are left out.
func Compare(old, now Table, volatile []string, visit func(Change) error) (*Comparison, error) {
	c := &Comparison{Counts: Counts{Item: now.Type.Name, ByKey: sameKey(old.Type, now.Type), Fields: []FieldCount{}}, t: now.Type}
	for at, field := range now.Type.Fields {
		if was := old.Type.Index(field.Name); was >= 0 && !slices.Contains(volatile, field.Name) {
			c.columns = append(c.columns, column{field, [2]int{was, at}, !sameType(old.Type.Fields[was], field), slices.Contains(now.Type.Key, field.Name)})
			c.Fields = append(c.Fields, FieldCount{Field: field.Name})
		}
	}
	c.sample = newSample(c.columns, old, now)
	return c, join(old, now, c.ByKey, func(was, is *journal.Item) error {
		c.sample.add(was, is)
		if was != nil {
			c.Before++
		}
		if is != nil {
			c.Rows++
		}
		switch {
		case !c.ByKey:
			return nil
		case was == nil:
			c.Added++
			return visit(Change{Item: c.Item, Kind: Added, Key: keyOf(now.Type, is.Row), URL: is.URL})
		case is == nil:
			c.Removed++
			return visit(Change{Item: c.Item, Kind: Removed, Key: keyOf(old.Type, was.Row), URL: was.URL})
		}
		return c.compareRow(was, is, visit)
	})
}

func (c *Comparison) compareRow(was, is *journal.Item, visit func(Change) error) error {
	change := Change{Item: c.Item}
	for i := range c.columns {
		column := &c.columns[i]
		old, now := &was.Row[column.at[before]], &is.Row[column.at[after]]
		if old.Equal(*now) || column.retyped && old.String() == now.String() {
			continue
		}
		if change.Kind == "" {
			c.Changed++
			change.Kind, change.Key, change.URL = Changed, keyOf(c.t, is.Row), is.URL
		}
		c.Fields[i].Changed++
		change.Field, change.Old, change.New, change.Number = column.Name, *old, *now, column.isNumber() && !column.retyped
		if err := visit(change); err != nil {
			return err
		}
	}
	return nil
}

// join visits each item with the other run's item of the same ID, or with nil. Without byID none has a partner.
func join(old, now Table, byID bool, visit func(was, is *journal.Item) error) error {
	next, stop := iter.Pull2(old.Items)
	defer stop()
	was, err, _ := next()
	passOld := func(goOn func() bool) {
		for err == nil && was != nil && goOn() {
			if err = visit(was, nil); err == nil {
				was, err, _ = next()
			}
		}
	}
	for is, readErr := range now.Items {
		if readErr != nil {
			return readErr
		}
		passOld(func() bool { return was.ID <= is.ID && (!byID || was.ID != is.ID) })
		if err != nil {
			return err
		}
		if was == nil || was.ID != is.ID {
			err = visit(nil, is)
		} else if err = visit(was, is); err == nil {
			was, err, _ = next()
		}
	}
	passOld(func() bool { return true })
	return err
}

func isText(kind items.Kind) bool { return kind == items.String || kind.IsLink() }

func sameType(a, b items.Field) bool {
	return a.List == b.List && (a.Kind == b.Kind || isText(a.Kind) && isText(b.Kind))
}

// sameKey reports whether equal keys have equal IDs in both runs.
func sameKey(old, now *items.Type) bool {
	return len(now.Key) > 0 && slices.EqualFunc(old.Key, now.Key, func(a, b string) bool {
		return a == b && sameType(old.Fields[old.Index(a)], now.Fields[now.Index(b)])
	})
}

// keyOf writes a row's key for people.
func keyOf(t *items.Type, row items.Row) string {
	parts := make([]string, len(t.Key))
	for i, name := range t.Key {
		parts[i] = row[t.Index(name)].String()
	}
	return strings.Join(parts, "|")
}
