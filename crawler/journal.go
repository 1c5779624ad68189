package crawler

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/crawlgate/crawlgate/items"
)

// Journal keeps one run of a crawl, so that the crawl can be killed and resumed.
//
// A page's links are written first, then its items, and last its Record, all
// under IDs that do not depend on timing. A page without a Record is fetched
// again, and every stat and reject derives from the Records.
type Journal interface {
	// AddRequests writes requests, and returns those that were new.
	AddRequests(ctx context.Context, requests []Request) ([]Request, error)
	// AddItems writes items. For each whose ID is taken, by position, it returns the item that has it.
	AddItems(ctx context.Context, t *items.Type, batch []Item) (map[int]Item, error)
	RemoveItems(ctx context.Context, t *items.Type, ids []string) error
	// AddRivals keeps items whose ID is taken, until the crawl ends and one of them can be chosen.
	AddRivals(ctx context.Context, t *items.Type, rivals []Item) error
	// Rivals visits the rivals, by ID and then by Order, each with the item that has its ID.
	Rivals(ctx context.Context, t *items.Type, visit func(rival, holder Item) error) error
	// ReplaceItems writes items over those that have their IDs.
	ReplaceItems(ctx context.Context, t *items.Type, batch []Item) error
	// Finish marks pages as done. A page's first Record stays.
	Finish(ctx context.Context, records []Record) error

	// Records visits the done pages, without their rejects.
	Records(ctx context.Context, visit func(Record) error) error
	// Pending visits the requests that have no Record, and returns the number of all requests.
	Pending(ctx context.Context, visit func(Request) error) (int64, error)
	// Reopen removes the Records for which again is true, and the rivals from their pages.
	Reopen(ctx context.Context, again func(Record) bool) error
	// Repair removes the items of pages that have no Record, and reopens pages
	// whose items are not all there. stored holds the Records' count for each
	// item type. It reports whether it changed anything.
	Repair(ctx context.Context, stored map[string]int64) (bool, error)

	Memory
}

// Memory is what earlier runs of the same pipeline left for this one.
type Memory interface {
	// Known reports whether every one of an item type's IDs, or with "" of these request IDs, was loaded before.
	Known(ctx context.Context, item string, ids []string) (bool, error)
	// Recall fills in Request.Cached from the Records of earlier runs.
	Recall(ctx context.Context, requests []Request) error
}

// Earlier is a run that was loaded, seen from a later one.
type Earlier interface {
	Records(ctx context.Context, visit func(Record) error) error
	Requests(ctx context.Context, ids []ID, visit func(Request) error) error
	// Unvisited visits its requests for which the later run has no Record.
	Unvisited(ctx context.Context, visit func(Request) error) error
	// Gone visits those of its items that suspect picks, and whose IDs the later run lacks.
	Gone(ctx context.Context, item string, suspect func(id string, page ID) bool, visit func(id string, page ID)) error
}

// Item is a valid item on its way to the store.
type Item struct {
	ID    string // from the key, or else from the page and the row's position
	Page  ID
	URL   string
	Row   items.Row
	Extra []Extra // under the contract evolve
	// Order decides between items with one key: the least stays. It does not depend on timing.
	Order string
}

// Extra is a field that the item type does not declare.
type Extra struct {
	Name string
	Text *string // nil for NULL
}

// Record says that a page, or a batch of imported rows, is done.
type Record struct {
	ID    ID
	URL   string
	Page  string
	Depth int
	// Import is set on imported rows: the position, from 1, of their import.
	Import int
	// Again is set on a page that a retry of the run should fetch again, because it was lost or empty.
	Again bool
	// Kept is set on a page that was given to Job.Keep.
	Kept  bool
	Stats map[string]int64
	// Notes hold a detail for some of the stats, such as an error's text.
	Notes   map[string]string
	Rejects []Reject
	// Outline is the shape of a page that gave nothing, or of one to compare those with.
	Outline []byte
	// Invalid holds "type/ID" for each dropped row whose key could be read.
	Invalid []string
	// Cache is what Recall gives to later runs.
	Cache []byte
}

func (r *Record) clone() Record {
	own := *r
	own.Stats, own.Notes = maps.Clone(r.Stats), maps.Clone(r.Notes)
	return own
}

func (r *Record) count(name string) { r.Stats[name]++ }

// note counts a stat, and keeps its first detail.
func (r *Record) note(name, detail string) {
	if r.Stats[name]++; r.Notes == nil {
		r.Notes = map[string]string{}
	}
	if _, noted := r.Notes[name]; !noted {
		r.Notes[name] = detail
	}
}

// Reject is a dropped item, or a repeat whose values conflict: one line of rejects.jsonl.
type Reject struct {
	Item   string                     `json:"item"`
	URL    string                     `json:"url"`
	Values map[string]json.RawMessage `json:"values"` // each field's text before conversion
	Errors []items.FieldError         `json:"errors"`
}
