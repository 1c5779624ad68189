package page

import (
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/crawl/rows"
)

// ImportedRows reads rows that are each a JSON object, as if they stood on one page.
type ImportedRows struct{ reading Reading }

// Imported returns a reader for the rows of an import, which has this name in place of a URL.
func (reader *Reader) Imported(kind *Kind, name string) *ImportedRows {
	return &ImportedRows{Reading{reader: reader, kind: kind, document: &extract.Document{ShownURL: name, Header: http.Header{}, FetchedAt: time.Now()}}}
}

// Read returns one row, which is valid until the next call.
func (i *ImportedRows) Read(object string) []rows.Found {
	i.reading.Rows = i.reading.Rows[:0]
	i.reading.readRow(extract.JSONRow(i.reading.document, object))
	return i.reading.Rows
}

// Members returns the names of the members that a JSON row is read for, sorted.
func (kind *Kind) Members() []string { return slices.Sorted(maps.Keys(kind.byName)) }

// Tolerate keeps a member that nothing reads from breaking the contract.
func (kind *Kind) Tolerate(member string) {
	if _, read := kind.byName[member]; !read {
		kind.byName[member] = -1
	}
}
