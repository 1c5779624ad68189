package stage

import (
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/items"
)

// lostPageOf reports whether a request gave no page, and why.
func lostPageOf(record journal.Record) (lostPage, bool) {
	for name := range record.Stats {
		if outcome, reason := stat.Outcome(name); outcome != "" {
			return lostPage{record.URL, record.Page, outcome, reason, record.Notes[name]}, true
		}
	}
	return lostPage{}, false
}

// evolvedTypes returns the item types with the columns that the crawl has added.
func evolvedTypes(declared []*items.Type, summary journal.Summary) (types []*items.Type) {
	for _, t := range declared {
		types = append(types, summary.Evolved(t))
	}
	return types
}
