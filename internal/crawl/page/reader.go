// Package page reads a page: a response goes in, and items and links come out. It never touches the network.
package page

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/outline"
	"github.com/crawlgate/crawlgate/internal/crawl/rows"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
	"github.com/crawlgate/crawlgate/internal/secret"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/items"
)

// Reader reads pages. It is safe for concurrent use.
type Reader struct {
	Kinds    map[string]*Kind
	Declared []*items.Type // in the user's order
	Types    rows.Types
	Secrets  *secret.Set // nil if there are none
	Options  items.Options
	Date     string // the run's, as YYYY-MM-DD; the default is today
	Encoding string
	Scope    *weburl.Hosts
	MaxDepth *int
	// Shuns, if set, names the links that are not followed at all.
	Shuns func(address string) bool
	// SitemapFilters holds, by start, what a sitemap's URLs must match.
	SitemapFilters []*regexp.Regexp

	isDated bool // a field counts from the time of the fetch
}

// KindNames returns the kinds of page, sorted.
func (reader *Reader) KindNames() []string { return slices.Sorted(maps.Keys(reader.Kinds)) }

// Snapshot is a fetched page: enough to extract from it again without the site.
type Snapshot struct {
	URL       string               `json:"url"`
	Page      string               `json:"page"`
	Status    int                  `json:"status"`
	Header    http.Header          `json:"header,omitempty"`
	Carry     map[string]items.Raw `json:"carry,omitempty"`
	FetchedAt time.Time            `json:"fetched_at"`
	Body      []byte               `json:"-"`
	// Sent is set where the request was more than a URL.
	Sent *journal.Call `json:"sent,omitempty"`
	// Redirected is set if it is not the URL that was asked for.
	Redirected bool `json:"-"`
}

// Yield is what selectors and callbacks found on a page, before any of it is
// judged. It has no secret in it, and revalidate keeps it as JSON.
type Yield struct {
	Rows    []rows.Found     `json:"rows,omitempty"`
	Links   []Link           `json:"links,omitempty"`
	Invalid int64            `json:"invalid,omitempty"` // links that are no web URL
	Next    *journal.Request `json:"next,omitempty"`    // from paginate.next
	// Entries counts the page's rows or, without an item, the links that matched.
	Entries int    `json:"entries"`
	Digest  uint64 `json:"digest,omitempty"` // of the entries, where the page is paginated
	// Skipped counts the rows, among the Entries, that where has left out.
	Skipped int64 `json:"skipped,omitempty"`
	// Inputs counts the rows, and what expressions, lists of selectors and forms had to go by, by the names of their stats.
	Inputs map[string]int64 `json:"inputs,omitempty"`
	// Outline is set on a page that gave little or nothing, and on a few others to compare those with.
	Outline *outline.Outline `json:"outline,omitempty"`
	// Verdict says why the page gave nothing, as far as the pages before it tell.
	Verdict outline.Verdict `json:"verdict,omitempty"`
	// Doubt says how the page shows that there is more than it gave.
	Doubt string `json:"doubt,omitempty"`
	// Promised is the highest page number that it links to, and Total the size that it gives its whole list.
	Promised int64 `json:"promised,omitempty"`
	Total    int64 `json:"total,omitempty"`
	// Poor is set where the page is one item and hardly a selector matched, and Refuses where its one selector found a captcha's words.
	Poor    bool `json:"-"`
	Refuses bool `json:"-"`
	isJSON  bool
	// IsShell is set where the page gave nothing, and looks as if scripts were to fill it.
	IsShell bool `json:"shell,omitempty"`
	// NoContent is set for status 204.
	NoContent bool `json:"-"`
	// Sifted is set where the page has entries, and a condition in the selector leaves them all out.
	Sifted bool `json:"sifted,omitempty"`
}

// hasEntries reports whether the page has entries, selected or not.
func (y *Yield) hasEntries() bool { return y.Entries > 0 || y.Sifted }

// Read returns what a page that was fetched from address yields, in the light of the others of its kind. The error is a *fetch.Failure.
func (reader *Reader) Read(request journal.Request, address string, snapshot Snapshot, models *Models) (*Yield, error) {
	found, err := reader.extract(request, address, snapshot)
	if err == nil && request.Sitemap == 0 {
		err = reader.inspection(request, address, snapshot).addTo(found, models)
	}
	return found, err
}

func (reader *Reader) newReading(request journal.Request, address string, snapshot Snapshot) *Reading {
	e := &Reading{reader: reader, kind: reader.Kinds[request.Page], request: request, address: address, Snapshot: snapshot}
	e.document = &extract.Document{ShownURL: reader.Secrets.HideInDataURL(weburl.WithoutSession(address)), Header: snapshot.Header, FetchedAt: snapshot.FetchedAt, Trimmer: e.kind.trimmer}
	e.row.reading = e
	return e
}

func (reader *Reader) extract(request journal.Request, address string, snapshot Snapshot) (*Yield, error) {
	e := reader.newReading(request, address, snapshot)
	if snapshot.Status == http.StatusNoContent {
		e.NoContent, e.Outline = true, &outline.Outline{Verdict: outline.Unclear}
		if request.Via == journal.ViaPagination || e.kind.format == extract.JSON && e.kind.rows != nil {
			e.Outline.Verdict = outline.Stated
		}
		return new(e.Yield), nil // a copy, which does not keep the tree in memory
	}
	var failure *fetch.Failure
	if err := Guard(func() error {
		if request.Sitemap > 0 {
			failure = e.readSitemap(snapshot.Body)
		} else if failure = e.readPage(snapshot.Body); failure == nil && e.kind.parse != nil {
			return e.callParse()
		}
		return nil
	}); err != nil {
		return nil, &fetch.Failure{Reason: "callback", Err: err}
	}
	if err := e.document.Err(); err != nil {
		return nil, &fetch.Failure{Reason: "bad_json", Err: err}
	}
	if failure != nil {
		return nil, failure
	}
	if snapshot.Status == http.StatusAccepted && !e.hasEntries() && len(e.Links) == 0 {
		return nil, &fetch.Failure{Reason: "http_202", Retry: true, Err: errors.New("the site answered 202 Accepted with no rows, so the page is not ready")}
	}
	reader.sortOutRoutes(journal.Request{URL: snapshot.URL, Page: request.Page}, &e.Yield)
	return new(e.Yield), nil // a copy, which does not keep the tree in memory
}

// Guard turns a panic in a user's code, or in a library on an odd page, into an error.
func Guard(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return work()
}

// Identify puts a paginated page's first number into a request, and gives it its ID.
func (reader *Reader) Identify(request journal.Request) journal.Request {
	if p := reader.Kinds[request.Page].paginate; p != nil && request.Sitemap == 0 {
		request = p.first(request)
	}
	request.ID = request.Identity()
	return request
}

// Refuses returns the stat under which a link is filtered, or "".
func (reader *Reader) Refuses(link journal.Request) string {
	switch {
	case len(link.URL) > weburl.MaxLength:
		return stat.LinksTooLong
	case !reader.Scope.Contains(reader.Secrets.Reveal(link.URL)):
		return stat.LinksOffsite
	case reader.MaxDepth != nil && link.Depth > *reader.MaxDepth:
		return stat.LinksTooDeep
	}
	return ""
}

// ForKeeping leaves out the headers that no selector reads, such as cookies.
func (reader *Reader) ForKeeping(snapshot Snapshot) Snapshot {
	names, kept := []string{"Content-Type", "Link"}, http.Header{}
	for _, query := range reader.Kinds[snapshot.Page].queries {
		names = append(names, query.Headers...)
	}
	for _, name := range names {
		if values := snapshot.Header.Values(name); values != nil {
			kept[http.CanonicalHeaderKey(name)] = values
		}
	}
	snapshot.Header = kept
	return snapshot
}
