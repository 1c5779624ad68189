// Package engine is the loop of a crawl. It takes requests from the journal to the scheduler,
// fetches and reads each page, and commits what that gave to the journal.
package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/imports"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/page"
	"github.com/crawlgate/crawlgate/internal/crawl/schedule"
	"github.com/crawlgate/crawlgate/internal/crawl/site"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
)

// Crawler is a checked spider, ready to run any number of times.
type Crawler struct {
	Reader  *page.Reader
	Site    site.Settings
	Limits  schedule.Limits
	Starts  []Start
	Imports []imports.Import

	MaxItems, MaxPages int64 // 0 is no limit
	// CacheKey, under revalidate, returns a digest of all but its ID that decides what a request yields.
	CacheKey func() uint64
}

// Start is one or more first URLs.
type Start struct {
	URL, Body    string // they may hold ranges
	First        string // the first URL, normalised
	Method, Page string
	IsSitemap    bool
}

// Template joins the URL and the body, so that their ranges combine.
func (s Start) Template() string { return s.URL + "\x00" + s.Body }

// seeds yields the request for each start URL.
func (c *Crawler) seeds(yield func(journal.Request, error) bool) {
	for n, s := range c.Starts {
		for text := range weburl.ExpandRanges(s.Template()) {
			address, body, _ := strings.Cut(text, "\x00")
			normal, err := weburl.ParseWritten(address)
			request := journal.Request{URL: c.Reader.Secrets.HideInRequest(normal), Method: s.Method, Body: c.Reader.Secrets.HideInRequest(body), Page: s.Page, Via: journal.ViaStart}
			if s.IsSitemap {
				request.Sitemap = n + 1
			}
			if !yield(c.Reader.Identify(request), err) {
				return
			}
		}
	}
}

// Incremental returns the item types of which a crawl yields only what is new, because of until: known.
func (c *Crawler) Incremental() (names []string) {
	for _, kind := range c.Reader.Kinds {
		if kind.IsIncremental() {
			names = append(names, kind.LeadsTo...)
		}
	}
	return names
}

// FirstOrigin returns the scheme and host of the first start URL, for a page whose own URL is not known.
func (c *Crawler) FirstOrigin() string {
	if len(c.Starts) == 0 {
		return "http://localhost"
	}
	origin, _ := weburl.Split(c.Starts[0].First)
	return c.Reader.Secrets.HideInRequest(origin)
}

// ErrLost is in the error of Fetch where a crawl would not get the page either.
var ErrLost = errors.New("the page would be lost")

// Fetch gets one page as a crawl would, though its host need not be in scope. A start URL is sent
// with its method and body. The snapshot names a kind of page only if the URL is a start URL.
func (c *Crawler) Fetch(ctx context.Context, address string) (page.Snapshot, error) {
	address, err := weburl.ParseWritten(c.Reader.Secrets.Reveal(address))
	if err != nil {
		return page.Snapshot{}, err
	}
	wanted := journal.Request{URL: address}
	if at := slices.IndexFunc(c.Starts, func(s Start) bool { return s.First == address && !s.IsSitemap }); at >= 0 {
		for body := range weburl.ExpandRanges(c.Starts[at].Body) {
			wanted = c.Reader.Identify(journal.Request{URL: address, Method: c.Starts[at].Method, Body: body, Page: c.Starts[at].Page})
			break
		}
	}
	settings := c.Site
	settings.Scope = settings.Scope.With(address)
	web := site.Open(ctx, settings, func(string, time.Duration) {})
	defer web.Close()
	fetcher := web.ForPage(&page.NewResult(wanted).Record, site.Unsteered{})
	var response *fetch.Response
	err = fetch.Retries{Most: settings.Retries}.Do(ctx, func() (err error) {
		response, err = fetch.Succeed(fetcher, fetch.Request{URL: wanted.URL, Method: wanted.Method, Body: wanted.Body})
		return err
	})
	if ctx.Err() != nil {
		return page.Snapshot{}, context.Cause(ctx)
	} else if response == nil {
		return page.Snapshot{}, fmt.Errorf("%w: %w", ErrLost, err)
	}
	return c.snapshot(wanted, response), nil
}

func (c *Crawler) snapshot(request journal.Request, response *fetch.Response) page.Snapshot {
	return page.Snapshot{
		URL: c.Reader.Secrets.HideInRequest(response.Request.URL), Page: request.Page, Carry: request.Carry, Redirected: response.Request.Hops > 0,
		Status: response.Status, Header: response.Header, Body: response.Body, FetchedAt: time.Now().UTC().Truncate(time.Second),
	}
}
