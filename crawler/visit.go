package crawler

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/crawlgate/crawlgate/crawler/extract"
	"github.com/crawlgate/crawlgate/crawler/internal/fetch"
	"github.com/crawlgate/crawlgate/crawler/internal/weburl"
	"github.com/crawlgate/crawlgate/internal/stat"
)

// visit takes a task one request further: to its end, or back to the scheduler.
// An error ends the crawl.
func (w *Worker) visit(t *task) error {
	unaskable := t.turn.givenUp
	if weburl.Route(t.URL) != "" {
		unaskable = needsBrowser
	}
	if unaskable != nil {
		w.scheduler.release(t, outcome{unsent: true})
		return w.lose(t, unaskable)
	}
	if proceed, err := w.obeyRobots(t); !proceed {
		return err
	}
	if proceed, err := w.admit(t); !proceed {
		w.scheduler.release(t, outcome{unsent: true})
		t.ticket.done() // it stays pending in the journal
		return err
	}
	generation, err := w.logIn()
	if err != nil {
		return err
	}
	if failure := w.primers.replay(t.Primers, w.fetchPrimer); failure != nil {
		w.scheduler.release(t, outcome{unsent: true})
		return w.retry(t, failure)
	}
	request := w.buildRequest(t.method, t.address, t.body)
	if t.Sitemap == 0 {
		request.Unwanted = w.pages[t.Page].unwanted
	}
	cached := w.makeConditional(t, request.Header)
	reply, err := w.send(t, request)
	if reply == nil {
		return err
	}
	t.record.count(stat.Requests)
	if reply.failure != nil {
		t.record.count(stat.Exceptions)
		t.record.count(stat.Of(stat.ExceptionType, reply.failure.Reason))
		return w.retry(t, reply.failure)
	}
	defer reply.Release()
	t.record.count(stat.RawResponses)
	t.record.count(stat.Status + "/" + strconv.Itoa(reply.Status))
	t.record.Stats[stat.ResponseBytes] += int64(reply.Received)
	if cookies := reply.Header["Set-Cookie"]; cookies != nil && t.proof == nil {
		t.isPrimer = w.primers.notice(t.primer(), cookies) || t.isPrimer
	}
	to := w.pageRedirects().find(t.address, reply.Response)
	if w.loginExpired(t, reply.Response, to, generation) {
		return w.logInAgain(t, reply.Response, generation)
	}
	if to.location != "" {
		return w.redirect(t, to)
	}
	return w.judge(t, reply, cached)
}

// admit reports whether max_pages and max_items leave room for the task.
func (w *Worker) admit(t *task) (bool, error) {
	if t.admitted {
		return true, nil
	}
	if w.spider.MaxItems > 0 {
		if _, left, err := w.job.Frontier.Take(w.ctx, ItemBudget, 0); left == 0 {
			return false, err
		}
	}
	if w.spider.MaxPages > 0 {
		if granted, _, err := w.job.Frontier.Take(w.ctx, PageBudget, 1); granted == 0 {
			return false, err
		}
	}
	t.admitted = true
	t.record.count(stat.Dequeued)
	return true, nil
}

func (c *Crawler) buildRequest(method, address, body string) fetch.Request {
	header := c.headers.forURL(address)
	if isJSONBody(body) && header.Get("Content-Type") == "" {
		header.Set("Content-Type", "application/json")
	}
	return fetch.Request{Method: cmp.Or(method, http.MethodGet), URL: address, Body: body, Header: header}
}

// sendWith returns a fetcher that sends the spider's headers.
func (c *Crawler) sendWith(client *fetch.Client) fetcher {
	return func(h hop) (*fetch.Response, error) { return client.Do(c.buildRequest(h.method, h.address, h.body)) }
}

func isJSONBody(body string) bool {
	body = strings.TrimSpace(body)
	return strings.HasPrefix(body, "{") || strings.HasPrefix(body, "[")
}

// unwanted reports whether a response is a file, such as a PDF or an image, that selectors cannot read.
func (p *page) unwanted(contentType string) bool {
	mediaType, _, _ := strings.Cut(strings.ToLower(contentType), ";")
	readable := mediaType == "" || strings.HasPrefix(mediaType, "text/") || strings.HasSuffix(mediaType, "gzip") ||
		strings.HasPrefix(mediaType, "application/") && (strings.HasSuffix(mediaType, "xml") || strings.Contains(mediaType, "json") || strings.Contains(mediaType, "javascript"))
	return !readable && (p.format == extract.Markup || p.format == extract.JSON && !strings.Contains(mediaType, "octet-stream"))
}

// judge decides what a response that is no redirect means for its task.
func (w *Worker) judge(t *task, reply *reply, cached *cachedPage) error {
	status := reply.Status
	if status == http.StatusNotModified && cached != nil {
		t.record.count(stat.Revalidated)
		return w.finishPage(t, &cached.Yield, nil)
	}
	if status/100 != 2 {
		failure := refusal(reply.Response)
		if mayRetry(failure, t.retries, *w.spider.Retries) {
			return w.retry(t, failure)
		}
		t.record.count(stat.Responses)
		if status == http.StatusNotFound || status == http.StatusGone {
			return w.miss(t, failure)
		}
		w.keepSample(t, reply.Response, stat.Of(stat.LostReason, failure.Reason))
		return w.retry(t, failure)
	}
	if strings.HasPrefix(reply.Header.Get("Content-Range"), "bytes") && status == http.StatusPartialContent && w.headers.all.Get("Range") == "" {
		return w.reject(t, &fetch.Failure{Reason: "truncated", Retry: true, Err: errors.New("the site sent only a part of the page, with status 206")}, reply.Response)
	}
	if reply.Skipped {
		t.record.count(stat.Responses)
		return w.filter(t, "content_type", "it is "+reply.Header.Get("Content-Type"))
	}
	found, err := w.extractInTurn(t, reply.Response)
	if failure, ok := errors.AsType[*fetch.Failure](err); ok {
		return w.reject(t, failure, reply.Response)
	}
	t.record.Cache = w.cacheEntry(t, reply.Header, found)
	return w.finishPage(t, found, reply.Response)
}

// extractInTurn keeps the trees in memory as few as the processors. A callback may wait for something, so it takes no turn.
func (w *Worker) extractInTurn(t *task, response *fetch.Response) (*yield, error) {
	if w.pages[t.Page].parse == nil {
		w.parsing <- struct{}{}
		defer func() { <-w.parsing }()
	}
	return w.read(t.Request, t.address, w.snapshot(t, response))
}

// read returns what a page that was fetched from address yields.
func (c *Crawler) read(request Request, address string, snapshot Snapshot) (*yield, error) {
	found, err := c.extract(request, address, snapshot)
	if err == nil {
		sortOutRoutes(Request{URL: snapshot.URL, Page: request.Page}, found)
	}
	return found, err
}
