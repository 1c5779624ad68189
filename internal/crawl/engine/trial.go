package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch/browser"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/page"
	"github.com/crawlgate/crawlgate/internal/crawl/site"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
)

// ErrLost is in the error of a Trial where a crawl would not get the page either.
var ErrLost = errors.New("the page would be lost")

// RequestFor returns the request of the start that has a URL, with its method, body and values, or else a plain one
// that names no kind of page. Without a URL it is the first start.
func (c *Crawler) RequestFor(address string) (journal.Request, error) {
	if address == "" {
		for request, err := range c.seeds {
			return request, err
		}
	}
	parse := weburl.ParseWritten
	if c.Reader.Renders() {
		parse = weburl.ParseRendered
	}
	address, err := parse(c.Reader.Secrets.Reveal(address))
	if err != nil {
		return journal.Request{}, err
	}
	const mostCompared = 100_000
	for n, s := range c.Starts {
		compared := 0
		for request, err := range s.Requests() {
			compared++
			if err != nil || compared > mostCompared {
				break
			} else if request.URL == address {
				return c.seed(n, request), nil
			}
		}
	}
	return journal.Request{URL: c.Reader.Secrets.HideInRequest(address)}, nil
}

// Fetch gets the page at one URL. The snapshot names a kind of page only if the URL is a start URL.
func (c *Crawler) Fetch(ctx context.Context, address string) (page.Snapshot, error) {
	request, err := c.RequestFor(address)
	if err != nil {
		return page.Snapshot{}, err
	}
	trial := c.NewTrial(ctx, request.URL)
	defer trial.Close()
	return trial.Get(request)
}

// Trial gets single pages as a crawl would, with the same cookies and login for all. Close must follow.
type Trial struct {
	*site.Site
	ctx     context.Context
	crawler *Crawler
}

// NewTrial begins at a URL, whose host need not be in scope.
func (c *Crawler) NewTrial(ctx context.Context, address string) Trial {
	settings := c.Site
	settings.Scope = settings.Scope.With(c.Reader.Secrets.Reveal(address))
	return Trial{site.Open(ctx, settings, nil), ctx, c}
}

// Get returns a page of any status. For a sitemap it is the first page that it leads to.
func (t Trial) Get(request journal.Request) (page.Snapshot, error) {
	c := t.crawler
	fetcher := t.ForPage(&page.NewResult(request).Record, site.Unsteered{})
	var response *fetch.Response
	err := c.checkSecrets(request)
	if err == nil {
		err = fetch.Retries{Most: t.Retries}.Do(t.ctx, func() (err error) {
			response, err = fetch.Succeed(fetcher, c.outgoingPage(request))
			return err
		})
	}
	switch {
	case t.ctx.Err() != nil:
		return page.Snapshot{}, context.Cause(t.ctx)
	case errors.Is(err, browser.ErrUnavailable):
		return page.Snapshot{}, err
	case response == nil:
		return page.Snapshot{}, fmt.Errorf("%w: %w", ErrLost, err)
	case request.Page == "" && c.Reader.Renders() && response.IsSuccess():
		return t.asBestKind(request, response)
	case request.Sitemap == 0 || !response.IsSuccess():
		return c.snapshot(request, response), nil
	}
	const deepest = 5
	found, err := c.Reader.Read(request, response.Request.URL, c.snapshot(request, response), nil)
	if err != nil {
		return page.Snapshot{}, fmt.Errorf("%w: %w", ErrLost, err)
	}
	for _, link := range found.Links {
		if link := link.Request(); c.Reader.Refuses(link) == "" && request.Position < deepest {
			link.Position = request.Position + 1
			return t.Get(link)
		}
	}
	return page.Snapshot{}, fmt.Errorf("%w: the sitemap %s lists no page that match and the scope allow", ErrLost, request.URL)
}

// asBestKind gets a rendered page again if the kind that fits it best would have loaded it in another way.
func (t Trial) asBestKind(request journal.Request, response *fetch.Response) (page.Snapshot, error) {
	snapshot := t.crawler.snapshot(request, response)
	tried, _, err := t.crawler.Reader.Try(snapshot)
	if err != nil {
		return snapshot, nil //nolint:nilerr // the caller's own try says why
	}
	request.Page, snapshot.Page = tried.Page, tried.Page
	if how := t.crawler.Reader.Rendering(request); how == nil || how.Extends() || how.Look(response).Awaited != "" {
		return t.Get(request)
	}
	return snapshot, nil
}
