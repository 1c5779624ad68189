// Package browser is the Fetcher that runs a page's scripts in Chromium, and answers with the page once it is whole.
//
// The browser never reaches the network. Each tab has a proxy of its own, which hands every request to the page's Fetcher.
package browser

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
)

// Options configure a Pool.
type Options struct {
	Program             string // a path, a ws:// address, or "" for what is on PATH
	Tabs                int
	UserAgent, Encoding string
	MaxSize             int64 // of a rendered page with its replies
}

// Pool is one browser and its tabs. It starts them when they are needed, and again when they have died. It is safe for concurrent use.
type Pool struct {
	ctx     context.Context
	options Options
	tabs    chan *tab // nil stands for one that is not open

	memory memory

	mu       sync.Mutex
	identity *identity
	running  *instance
}

// NewPool returns a pool whose pages end with ctx. Close must follow.
func NewPool(ctx context.Context, options Options) *Pool {
	p := &Pool{ctx: ctx, options: options, tabs: make(chan *tab, options.Tabs)}
	for range options.Tabs {
		p.tabs <- nil
	}
	return p
}

// Close ends the browser. No page may be loading.
func (p *Pool) Close() {
	if p.running != nil && !p.running.isRemote {
		p.running.stop() // at once, and not tab by tab
	}
	for len(p.tabs) > 0 {
		(<-p.tabs).close()
	}
	if p.running != nil {
		p.running.stop()
	}
}

// Site is what a page in a tab may use.
type Site interface {
	// Fetch sends one of the page's requests, and follows no redirect. It is called concurrently.
	fetch.Fetcher
	// Park lets other pages have this one's turn at its host, which those in the tabs may be waiting for.
	Park()
	// IsOwn reports whether the user has named a URL's host, and LeadsOn whether a document is a redirect.
	IsOwn(address string) bool
	LeadsOn(document *fetch.Response) bool
	// ScriptCookies returns the cookies that a page's scripts may read, as name=value. SetCookie takes one that they have set.
	ScriptCookies(address string) []string
	SetCookie(address, pair string)
}

// Fetch renders what documents answers to a request, unless that is no page.
func (p *Pool) Fetch(request fetch.Request, documents fetch.Fetcher, site Site) (*fetch.Response, error) {
	site.Park()
	t, err := p.take()
	if err != nil {
		return nil, err
	}
	defer func() { p.tabs <- t }()
	address := request.URL
	request.URL = weburl.WithoutFragment(address)
	document, err := documents.Fetch(request)
	if err != nil || document.Status != http.StatusOK && !isMissingShell(document) || document.Skipped || !isPage(document) || site.LeadsOn(document) {
		return document, err
	}
	site.Park()
	document.Request.URL = address
	response, err := newLoad(t, document, *request.Render, site, p.options, &p.memory).run(p.ctx)
	if !t.reset() {
		t.close()
		t = nil
	}
	if document.Status != http.StatusOK && err == nil && response.Status != http.StatusOK {
		document.Request.URL = request.URL
		return document, nil
	}
	document.Release()
	return response, err
}

// isMissingShell reports whether a 404 has scripts and next to no text. A host of static files answers so for each route of an app.
func isMissingShell(document *fetch.Response) bool {
	const mostWords = 20
	return document.Status == http.StatusNotFound && bytes.Contains(document.Body, []byte("<script")) && len(wordsOf(document.Body)) <= mostWords
}

func isPage(response *fetch.Response) bool {
	contentType := response.Header.Get("Content-Type")
	return contentType == "" || strings.Contains(strings.ToLower(contentType), "html")
}

// take waits for a tab. Its error ends the crawl.
func (p *Pool) take() (t *tab, err error) {
	select {
	case t = <-p.tabs:
	case <-p.ctx.Done():
		return nil, context.Cause(p.ctx)
	}
	if t != nil && t.alive.Err() == nil {
		return t, nil
	}
	t.close()
	for range 3 { // the browser may be dying just now
		var browser *instance
		if browser, err = p.browser(); err != nil {
			break
		}
		if t, err = openTab(p.ctx, browser, p.identity, p.options.UserAgent); err == nil {
			return t, nil
		} else if errors.Is(err, context.DeadlineExceeded) {
			browser.stop()
		}
	}
	p.tabs <- nil
	if p.ctx.Err() != nil {
		return nil, context.Cause(p.ctx)
	}
	if errors.Is(err, ErrUnavailable) {
		return nil, err
	}
	return nil, fmt.Errorf("%w, and %s", ErrUnavailable, err.Error()) // chromedp's errors wrap context.Canceled, which would pass for an interrupt
}

func (p *Pool) browser() (_ *instance, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running != nil && p.running.ctx.Err() == nil {
		return p.running, nil
	} else if p.running != nil {
		p.running.stop()
	}
	if p.identity == nil {
		if p.identity, err = newIdentity(); err != nil {
			return nil, err
		}
	}
	// Close ends it, so that the tabs of a browser that is not ours are closed first.
	p.running, err = start(context.WithoutCancel(p.ctx), p.options.Program, p.identity.digest)
	return p.running, err
}
