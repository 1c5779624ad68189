package browser

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/secret"
)

// The reasons for which a rendered page is lost.
const (
	NotReady      = "render_timeout"
	RequestFailed = "render_request"
	Failed        = "render_failed"
	Endless       = "render_endless"
)

const (
	// The page's timers are run this far ahead, each time that it is looked at.
	lookAhead = 10 * time.Second
	// A button that is disabled is given this much of the page's time.
	longestCooldown = time.Minute
	// A value that still moves after this many times lookAhead is live, and has no end to wait for.
	mostCounts = 6
	// A request that the page does not depend on is waited for this long.
	patience = 2 * time.Second
	// This many values are enough to find the replies that they came from, and the parts that hold them.
	mostValues = 100
	// A page that may not be whole is looked at this often.
	glance = 50 * time.Millisecond
)

// load is the stay of one page in a tab.
type load struct {
	*traffic
	history history
	lacks   string // for the message, if time runs out
	rounds  int    // of scrolling or clicking that have brought rows
	rows    int    // at the start of this round
}

func newLoad(t *tab, document *fetch.Response, how fetch.Rendering, site Site, options Options, known *memory) *load {
	return &load{lacks: "its scripts do not come to rest", traffic: &traffic{
		tab: t, site: site, how: how, options: options, document: document, body: bytes.Clone(document.Body),
		ledger: newLedger(document.Request.URL, site, how, options.MaxSize, known), cookies: map[string]bool{}, issued: http.Header{}, borne: http.Header{},
	}}
}

var errTimeUp = errors.New("the time is up")

// run returns the rendered page, or a redirect if its scripts go elsewhere.
func (l *load) run(crawl context.Context) (*fetch.Response, error) {
	ctx, cancel := context.WithCancelCause(l.tab.alive)
	defer cancel(nil)
	defer context.AfterFunc(crawl, func() { cancel(nil) })()
	l.ctx = ctx
	go l.keepTime(cancel)
	l.tab.proxy.page.Store(l.traffic)
	defer l.tab.proxy.page.Store(nil)

	l.tab.hasData = false
	response, err := l.render()
	l.tab.hasData = l.tab.hasData || len(l.cookiePairs()) > 0
	if err == nil || ctx.Err() == nil {
		return response, err
	}
	l.tab.isBroken = true
	switch {
	case crawl.Err() != nil:
		return nil, context.Cause(crawl)
	case !errors.Is(context.Cause(ctx), errTimeUp):
		return nil, &fetch.Failure{Reason: Failed, Retry: true, Err: errCrashed}
	case l.rounds > 0:
		return nil, &fetch.Failure{Reason: Endless, Err: fmt.Errorf("its list had not ended after %d rounds, at render.timeout, %s", l.rounds, l.how.Timeout)}
	}
	return nil, l.notReady()
}

func (l *load) notReady() *fetch.Failure {
	return &fetch.Failure{Reason: NotReady, Retry: true, Err: fmt.Errorf("the page was not ready within render.timeout, %s: %s", l.how.Timeout, l.lacks)}
}

// keepTime ends the page at its timeout. The time in which its requests wait for their turn does not count.
func (l *load) keepTime(cancel context.CancelCauseFunc) {
	ticker := time.NewTicker(glance)
	defer ticker.Stop()
	for left := l.how.Timeout; left > 0; {
		select {
		case <-l.ctx.Done():
			return
		case <-ticker.C:
			if !l.makeRoom() {
				left -= glance
			}
		}
	}
	cancel(errTimeUp)
}

func (l *load) render() (*fetch.Response, error) {
	l.tab.watchImportsOf(l.ctx, l.body) // a tab takes no command while it waits for its document
	if err := l.tab.open(l.ctx, l.document.Request.URL); err != nil {
		return nil, l.tabFailed(err)
	}
	v, err := l.await(order{})
	for _, step := range []func(view) (view, error){l.extend, l.checkEnd, l.scrollOnce} {
		if err == nil && v.response.Status == http.StatusOK {
			v, err = step(v)
		}
	}
	if err != nil {
		return nil, err
	}
	return l.hideTokens(v.response), nil
}

// hideTokens gives pseudonyms to the tokens in a page, but for those that a selector takes. So whatever keeps the page has none, and reads the same.
func (l *load) hideTokens(page *fetch.Response) *fetch.Response {
	tokens := secret.TokensIn(page.Body, l.cookiePairs())
	if len(tokens) == 0 || l.how.Extract == nil {
		return page
	}
	texts := l.how.Extract(page)
	for _, issued := range tokens {
		if body := issued.Hide(page.Body); !bytes.Equal(body, page.Body) && slices.Equal(l.how.Extract(l.response(body)), texts) {
			page.Body = body
		}
	}
	return page
}

func (l *load) tabFailed(err error) error {
	l.tab.isBroken = true
	return &fetch.Failure{Reason: Failed, Retry: true, Err: errors.New(err.Error())}
}
