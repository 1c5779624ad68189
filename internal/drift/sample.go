package drift

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/prose"
	"github.com/crawlgate/crawlgate/items"
)

// These bound the memory of a sample, whatever the table.
const (
	mostRows, fewestRows = 2000, 100
	mostCells            = 30_000
	longestText          = 300
	longestURL           = 2000
)

// cell is a sampled value. The zero cell is NULL or empty text.
type cell struct {
	text   string // the start of a long one
	hash   uint64
	number float64 // of a number; of a time, in days since 1970
	size   int     // the characters of text, or the elements of a list
}

func (c cell) filled() bool { return c.hash != 0 }

type row struct {
	key, url string
	cells    []cell // by column
}

// pair is one row in both runs. A new row has no old.
type pair struct{ old, now *row }

// sample holds every row of a small table. Of a large one it holds those whose ID has a low hash.
type sample struct {
	columns []column
	types   [2]*items.Type
	rates   [2]float64 // the share of each side that is kept

	pairs []pair
	old   []*row
	added []*row
	// sums add up the hashes of each side's unmatched rows, and so tell whether a table without a key has changed.
	sums    [2]uint64
	handles []*handle

	hashes  []uint64
	scratch []byte
}

func newSample(columns []column, old, now Table) *sample {
	size := float64(min(max(mostCells/max(len(columns), 1), fewestRows), mostRows))
	return &sample{
		columns: columns, types: [2]*items.Type{old.Type, now.Type}, handles: handlesOf(columns), hashes: make([]uint64, len(columns)),
		rates: [2]float64{min(size/float64(old.Count), 1), min(size/float64(now.Count), 1)},
	}
}

func within(hash uint64, rate float64) bool { return float64(hash) <= rate*math.MaxUint64 }

func (s *sample) add(was, is *journal.Item) {
	switch {
	case is == nil:
		s.addUnmatched(before, was, &s.old)
	case was == nil:
		s.addUnmatched(after, is, &s.added)
	default:
		if hash := xxh3.HashString(is.ID); within(hash, max(s.rates[before], s.rates[after])) {
			both := pair{s.copy(before, was), s.copy(after, is)}
			s.pairs = append(s.pairs, both)
			if within(hash, s.rates[before]) {
				s.old = append(s.old, both.old)
			}
		}
	}
}

func (s *sample) addUnmatched(side int, item *journal.Item, rows *[]*row) {
	var kept *row
	keep := func() *row {
		if kept == nil {
			kept = s.copy(side, item)
		}
		return kept
	}
	if within(xxh3.HashString(item.ID), s.rates[side]) {
		*rows = append(*rows, keep())
	}
	var whole uint64
	for i := range s.columns {
		s.hashes[i] = s.hash(&item.Row[s.columns[i].at[side]])
		whole = mix(whole, s.hashes[i])
	}
	s.sums[side] += whole
	for _, h := range s.handles {
		if hash := h.hash(s.hashes); hash != 0 && within(hash, min(s.rates[before], s.rates[after])) {
			h.note(side, hash, keep)
		}
	}
}

func mix(sum, hash uint64) uint64 { return (sum ^ sum>>29 ^ hash) * 0x9e3779b97f4a7c15 }

func (s *sample) hash(value *items.Value) uint64 {
	if value.IsBlank() {
		return 0
	} else if text := value.Text(); text != "" {
		return xxh3.HashString(text)
	}
	s.scratch = value.AppendString(s.scratch[:0])
	return xxh3.Hash(s.scratch)
}

func (s *sample) copy(side int, item *journal.Item) *row {
	r := &row{key: keepText(longestURL, keyOf(s.types[side], item.Row)), url: keepText(longestURL, item.URL), cells: make([]cell, len(s.columns))}
	for i, column := range s.columns {
		value := &item.Row[column.at[side]]
		if value.IsBlank() {
			continue
		}
		text := value.String()
		c := cell{text: keepText(longestText, text), hash: s.hash(value), size: utf8.RuneCountInString(text)}
		switch {
		case column.List:
			c.size = len(value.List())
		case column.Kind.IsNumber():
			c.number, _ = strconv.ParseFloat(text, 64) // it is canonical
		case column.isTime():
			c.number = float64(value.Time().Unix()) / secondsPerDay
		}
		r.cells[i] = c
	}
	return r
}

const secondsPerDay = 24 * 60 * 60

func keepText(size int, text string) string { return strings.Clone(prose.ClipBytes(size, text)) }

func (c column) isTime() bool   { return !c.List && (c.Kind == items.Date || c.Kind == items.DateTime) }
func (c column) isNumber() bool { return !c.List && c.Kind.IsNumber() }
func (c column) isText() bool   { return !c.List && isText(c.Kind) }
