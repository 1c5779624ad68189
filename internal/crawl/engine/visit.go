package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/archive"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch/login"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch/robots"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/page"
	"github.com/crawlgate/crawlgate/internal/crawl/schedule"
	"github.com/crawlgate/crawlgate/internal/crawl/site"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
	"github.com/crawlgate/crawlgate/internal/stat"
)

var (
	errOverLimit = errors.New("max_pages or max_items leaves no room for the page")
	errPartial   = &fetch.Failure{Reason: "truncated", Retry: true, Err: errors.New("the site sent only a part of the page, with status 206")}
	// A server never sees what follows the #, so it gives one page for URLs that differ only there.
	needsBrowser = &fetch.Failure{Reason: "needs_browser", Err: errors.New("only a browser tells this URL from others by what follows the #; give its kind of page render: true, or ask for the URL that its scripts load")}
)

// visit is the way of one page, from its first turn to the committer. It is the site.Traffic of that page.
type visit struct {
	*schedule.Task
	w       *Worker
	reader  *page.Reader
	kind    *page.Kind
	result  *page.Result
	fetcher fetch.Fetcher
	trip    *archive.Trip
	room    room

	admitted bool // max_pages has counted it
	probing  bool
}

// fetched is a response and what it yields. Either may be nil.
type fetched struct {
	response *fetch.Response
	snapshot *page.Snapshot // nil if an earlier run's yield is reused
	found    *page.Yield
	// keptAs is the ID that the page had in the run that is replayed, if the answer is from there.
	keptAs *journal.ID
}

func newVisit(w *Worker, task *schedule.Task) *visit {
	v := &visit{Task: task, w: w, reader: w.crawler.Reader, kind: w.crawler.Reader.Kinds[task.Page], result: page.NewResult(task.Request)}
	v.room = room{ctx: w.ctx, whole: w.room}
	v.trip = w.state.Archive.Trip(&v.result.Record)
	w.replay.prepare(v.trip, task.ID)
	v.fetcher = w.site.ForPage(&v.result.Record, v)
	return v
}

// run fetches and reads the page, and commits it. An error ends the crawl.
func (v *visit) run() error {
	var got fetched
	defer func() { got.response.Release(); v.room.leave() }()
	isEnd, r, group := false, v.result, cmp.Or(v.Group, v.w.own)
	err := fetch.Retries{Most: v.w.site.Retries, Settled: func() bool { return got.keptAs != nil }, BeforePause: func(failure *fetch.Failure) {
		r.Count(stat.Retries)
		r.Count(stat.Of(stat.RetryReason, strings.TrimPrefix(failure.Reason, "http_")))
		got = fetched{}
		v.room.leave()
		v.GiveWay()
	}}.Do(v.w.ctx, func() (err error) {
		got, isEnd, err = v.attempt()
		if got.keptAs != nil && v.w.replay.asksSite(err) {
			v.trip.Afresh = true
			got, isEnd, err = v.attempt()
		}
		return err
	})
	failure := fetch.AsFailure(err)
	if got.response != nil || failure != nil && failure.Reason == login.LoggedOut {
		r.Count(stat.Responses)
	}
	err = v.w.haltOnLogin(err)
	_, halted := errors.AsType[*journal.Halt](err)
	switch {
	case errors.Is(err, errOverLimit):
		group.Done() // it stays pending in the journal
		return nil
	case halted:
		return err
	case failure != nil:
		v.fail(failure)
	case err != nil:
		return err
	default:
		if err := v.finish(got, isEnd); err != nil {
			return err
		}
	}
	return v.w.committer.take(&finished{Result: r, group: group, busy: v.Busy})
}

// attempt fetches the page once, and sees whether it lies past the end of its pagination.
func (v *visit) attempt() (got fetched, isEnd bool, err error) {
	if weburl.Route(v.URL) != "" && !v.kind.IsRendered() {
		return got, false, needsBrowser
	} else if givenUp := v.GivenUp(); givenUp != nil {
		return got, false, givenUp
	} else if err := v.w.crawler.checkSecrets(v.Request); err != nil {
		return got, false, err
	}
	got, err = v.get(v.Request)
	failure := fetch.AsFailure(err)
	missing := failure != nil && failure.IsMissing()
	if err != nil && !missing {
		return got, false, err
	}
	var fatal error
	isEnd, hole := v.kind.IsEnd(v.Request, page.Answer{Found: got.found, Missing: missing}, &v.w.models, func(other journal.Request, patient bool) page.Answer {
		answer, err := v.probe(other, patient)
		fatal = cmp.Or(fatal, err)
		return answer
	})
	if isEnd {
		err = nil
	}
	return got, isEnd, cmp.Or(fatal, hole, err)
}

// get fetches a request and reads the answer.
func (v *visit) get(request journal.Request) (got fetched, err error) {
	outgoing := v.w.crawler.outgoingPage(request)
	if request.Sitemap == 0 {
		outgoing.Unwanted = v.kind.Unwanted
	}
	if !v.kind.IsRendered() { // its scripts would wait for turns
		outgoing.MakeRoom = v.room.take
	}
	cached := v.w.cache.makeConditional(request, &outgoing)
	if !v.w.replay.on {
		if err := v.w.primers.render(v); err != nil {
			return got, err
		}
	}
	v.trip.Request = &request
	response, err := v.fetcher.Fetch(outgoing)
	if v.trip.WasKept {
		got.keptAs = new(v.trip.KeptID)
		v.ReturnTurn()
	}
	if err != nil {
		return got, err
	}
	got.response, got.snapshot = response, new(v.w.crawler.snapshot(request, response))
	switch {
	case response.Status == http.StatusNotModified && cached != nil && response.Request.Hops == 0:
		v.result.Count(stat.Revalidated)
		v.w.models.Learn(v.kind, cached)
		return fetched{response: response, found: cached}, nil
	case !response.IsSuccess():
		return got, fetch.Refusal(response)
	case response.Status == http.StatusPartialContent && strings.HasPrefix(response.Header.Get("Content-Range"), "bytes") && response.Request.Header.Get("Range") == "":
		return got, errPartial
	case response.Skipped:
		return got, &fetch.Failure{Reason: "content_type", Filtered: true, Err: errors.New("it is " + response.Header.Get("Content-Type"))}
	}
	got.found, err = v.read(request, response, *got.snapshot)
	return got, err
}

// read runs the page's selectors, and leaves them to themselves if the crawl ends first: one may take minutes on a long page.
func (v *visit) read(request journal.Request, response *fetch.Response, snapshot page.Snapshot) (*page.Yield, error) {
	if v.kind.HasCallback() { // it may wait for something, and must not outlast the crawl
		return v.reader.Read(request, response.Request.URL, snapshot, &v.w.models)
	}
	var found *page.Yield
	done := make(chan error, 1)
	go func() {
		// The trees in memory are kept as few as the processors.
		v.w.parsing <- struct{}{}
		defer func() { <-v.w.parsing }()
		err := context.Cause(v.w.ctx)
		if err == nil {
			found, err = v.reader.Read(request, response.Request.URL, snapshot, &v.w.models)
		}
		done <- err
	}()
	select {
	case err := <-done:
		return found, err
	case <-v.w.ctx.Done():
		response.Recycle = nil
		return nil, context.Cause(v.w.ctx)
	}
}

// probe asks for another page of the pagination. That counts as a request, but as no page. An error ends the crawl.
func (v *visit) probe(request journal.Request, patient bool) (answer page.Answer, err error) {
	own := v.result.Stats
	v.result.Stats, v.probing = map[string]int64{stat.PaginateProbes: 1}, true
	retries := fetch.Retries{Settled: func() bool { return v.trip.WasKept }, BeforePause: func(*fetch.Failure) { v.room.leave(); v.GiveWay() }}
	if patient {
		retries.Most = v.w.site.Retries
	}
	request.IsProbe, request.Cached = true, nil
	err = retries.Do(v.w.ctx, func() error {
		got, err := v.get(request)
		defer got.response.Release()
		answer = page.Answer{Found: got.found}
		if got.response != nil && got.response.Request.Hops > 0 {
			answer.RedirectedTo = got.response.Request.URL + got.response.Request.Body
		}
		return err
	})
	maps.DeleteFunc(v.result.Stats, func(name string, _ int64) bool {
		family, _, _ := strings.Cut(name, "/")
		return !slices.Contains([]string{"downloader", "browser", "archive", "replay"}, family) && name != stat.PaginateProbes
	})
	journal.AddCounts(own, v.result.Stats)
	v.result.Stats, v.probing = own, false
	if failure := fetch.AsFailure(err); failure != nil && failure.Reason != archive.NotKept { // no end is proved by what was not kept
		return page.Answer{Missing: failure.IsMissing()}, nil
	}
	return answer, err
}

func (v *visit) fail(failure *fetch.Failure) {
	r := v.result
	switch {
	case failure.Retry:
		r.Count(stat.RetriesUsedUp)
	case failure == robots.Forbidden:
		r.Count(stat.RobotsForbidden)
	case failure.Reason == fetch.Offsite:
		r.Count(stat.LinksOffsite)
	}
	v.reader.CountFailure(v.Request, failure, r)
}

func (v *visit) finish(got fetched, isEnd bool) error {
	r := v.result
	if v.kind.IsRendered() && got.keptAs == nil && !v.trip.SetsCookies { // by its scripts, or their requests
		v.trip.SetsCookies = v.w.primers.notice(v.Call(), got.response.Header["Set-Cookie"])
	}
	seen := page.Visit{Request: v.Request, Last: got.response.Request, Found: got.found, Snapshot: got.snapshot, IsEnd: isEnd}
	// A 304 would not set the cookie, and an end is proved afresh in each run.
	if got.snapshot != nil && !v.trip.SetsCookies && !isEnd && !v.kind.IsPerishable {
		r.Cache = v.w.cache.entry(got.response, got.found)
	}
	if !isEnd || v.Via != journal.ViaPagination { // the rows past an end are not stored
		var err error
		if seen.Found, err = v.withFiles(got); err != nil {
			return err
		}
	}
	if err := v.reader.CountVisit(v.w.ctx, seen, &v.w.models, v.w.replay.memoryFor(v, got), r); err != nil {
		return err
	}
	primers := v.Primers
	if v.trip.SetsCookies && len(primers) < mostPrimersOnAWay {
		primers = append(slices.Clip(primers), v.Call())
		if v.kind.IsRendered() && !v.w.replay.on {
			primers[len(primers)-1].RenderedAs = v.Page
		}
	}
	r.Links.Primers = primers
	return nil
}

// Trip implements site.Traffic.
func (v *visit) Trip() *archive.Trip { return v.trip }

// Errand implements site.Traffic.
func (v *visit) Errand(ctx context.Context) site.Line { return v.w.scheduler.Errand(ctx) }

// Admit implements site.Traffic. It sees that max_pages and max_items leave room for the page.
func (v *visit) Admit() error {
	c, frontier := v.w.crawler, v.w.state.Frontier
	if v.admitted {
		return nil
	}
	if c.MaxItems > 0 {
		if _, left, err := frontier.Take(v.w.ctx, journal.ItemBudget, 0); left == 0 {
			return cmp.Or(err, errOverLimit)
		}
	}
	if c.MaxPages > 0 {
		if granted, _, err := frontier.Take(v.w.ctx, journal.PageBudget, 1); granted == 0 {
			return cmp.Or(err, errOverLimit)
		}
	}
	v.admitted = true
	v.result.Count(stat.Dequeued)
	return nil
}

// Send implements site.Traffic. The page's own requests go out with the cookies of the way to it.
func (v *visit) Send(network fetch.Fetcher, request fetch.Request) (*fetch.Response, error) {
	v.room.leave()
	if !v.admitted { // it is for robots.txt
		return v.Task.Send(network, request)
	}
	if err := v.w.primers.replay(v.Primers, v.w.site, v.w.crawler); err != nil {
		return nil, err
	}
	response, err := v.Task.Send(network, request)
	if err == nil && !v.probing && v.w.primers.notice(v.Call(), response.Header["Set-Cookie"]) {
		v.trip.SetsCookies = true
	}
	return response, err
}
