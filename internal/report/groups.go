package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/stat"
)

// RejectGroup counts the items that were rejected for one reason.
type RejectGroup struct {
	Item   string   `json:"item"`
	Field  string   `json:"field"`
	Rule   string   `json:"rule"` // "type": it did not convert; "conflict": a repeat with other values
	Count  int64    `json:"count"`
	URLs   []string `json:"urls,omitempty"`
	Detail string   `json:"detail,omitempty"` // what was wrong with one of them, as in `"1,5" could be misread`
}

// Example returns the group's detail, unless Reason has said it all.
func (g RejectGroup) Example() string {
	if strings.HasSuffix(g.Reason(), g.Detail) {
		return ""
	}
	return g.Detail
}

// Reason says in words why the group's items were rejected.
func (g RejectGroup) Reason() string {
	if g.Rule == "conflict" {
		return joinSome(": ", g.Field, "a repeated key came with other values")
	}
	return stat.DescribeDrop(cmp.Or(g.Field, "the item"), g.Rule)
}

// LostGroup counts the pages that were given up on for one reason.
type LostGroup struct {
	Reason string   `json:"reason"`
	Count  int64    `json:"count"`
	URLs   []string `json:"urls,omitempty"`
	Detail string   `json:"detail,omitempty"`
}

// Groups returns a crawl's rejected items and lost pages by reason, largest first. The examples and notes are by stat.
func Groups(numbers map[string]float64, examples map[string][]string, notes map[string]string) (rejects []RejectGroup, lost []LostGroup) {
	for _, e := range stat.ByField(numbers, stat.DropReason, stat.ConflictReason) {
		rejects = append(rejects, RejectGroup{e.Item, e.Field, cmp.Or(e.Rule, "conflict"), int64(e.Value), examples[e.Stat], notes[e.Stat]})
	}
	for _, e := range stat.Breakdown(numbers, stat.LostReason) {
		lost = append(lost, LostGroup{e.Part, int64(e.Value), examples[e.Stat], notes[e.Stat]})
	}
	slices.SortStableFunc(rejects, func(a, b RejectGroup) int { return cmp.Compare(b.Count, a.Count) })
	slices.SortStableFunc(lost, func(a, b LostGroup) int { return cmp.Compare(b.Count, a.Count) })
	return rejects, lost
}
