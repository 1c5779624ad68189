package stat

import (
	"cmp"
	"slices"
	"strings"
)

// Of returns the name of a stat's breakdown, such as item_scraped_count/orders.
func Of(name string, parts ...string) string {
	return name + "/" + strings.Join(parts, "/")
}

// Entry is one line of a stat's breakdown.
type Entry struct {
	Stat  string // the full name
	Part  string // what follows the name that was broken down
	Value float64
}

// Breakdown undoes Of: it returns the stats below any of the names, in the order of their own.
// The journal and run.json keep counts only by name, so this file alone reads what a name is about.
func Breakdown(numbers map[string]float64, names ...string) (entries []Entry) {
	for full, value := range numbers {
		for _, name := range names {
			if part, ok := strings.CutPrefix(full, name+"/"); ok {
				entries = append(entries, Entry{full, part, value})
			}
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Stat, b.Stat) })
	return entries
}

// FieldEntry is an entry that is about one field of an item type.
type FieldEntry struct {
	Entry
	Item, Field string
	Rule        string // only of a DropReason
}

// ByField is Breakdown for the stats that are counted as /<item>/<field>.
func ByField(numbers map[string]float64, names ...string) (entries []FieldEntry) {
	for _, entry := range Breakdown(numbers, names...) {
		parts := append(strings.Split(entry.Part, "/"), "", "")
		entries = append(entries, FieldEntry{entry, parts[0], parts[1], parts[2]})
	}
	return entries
}

// Outcome says whether a page that counted towards a stat was lost, filtered or missing, and why. Of other stats it says nothing.
func Outcome(name string) (outcome, reason string) {
	family, reason, _ := strings.Cut(name, "/")
	return map[string]string{LostReason: "lost", FilteredReason: "filtered", Missing: "missing"}[family], reason
}
