package crawler

import (
	"context"
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/crawlgate/crawlgate/crawler/internal/fetch"
	"github.com/crawlgate/crawlgate/crawler/internal/weburl"
)

// Job is where one run of a crawl keeps its state.
type Job struct {
	Journal Journal
	// Frontier spreads the crawl over several processes. Nil keeps it in this one.
	Frontier Frontier
	// Retry fetches the run's lost and empty pages again.
	Retry bool
	// LastLoad is the run that was loaded last, if there is one, and Merged names the item types whose rows a load only adds to.
	LastLoad Earlier
	Merged   []string
	// Keep is given a few pages of each kind of trouble, so that they can be looked at later.
	Keep func(Snapshot)
}

// Halt ends a crawl early, for a reason that becomes its finish_reason.
// Cancel the crawl's context with one as the cause.
type Halt struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func (h *Halt) Error() string { return h.Message }

// Worker fetches the pages of one run and writes what they yield to the journal.
type Worker struct {
	*Crawler
	job       Job
	ctx       context.Context
	stop      context.CancelCauseFunc
	client    *fetch.Client
	scheduler *scheduler
	own       *ticket       // counts the work that no queue waits for
	parsing   chan struct{} // holds a token for each page that is being parsed
	robots    robotsCache
	session   session
	samples   sampler
	models    models
	primers   primers
	cacheKey  uint64
	committer *committer
	fetchers  sync.WaitGroup
}

// task is a request on its way through robots.txt, retries and redirects.
type task struct {
	Request
	ticket *ticket
	turn   turn
	record Record

	address, method, body string // of the next hop, secrets revealed
	hops, retries, logins int
	admitted              bool   // max_pages has counted it
	busy                  bool   // its host has other work, so nothing waits for this page's links
	isPrimer              bool   // it has set a cookie
	proof                 *proof // set while other pages are asked for, to see whether this one ends its pagination
}

// ticket counts unfinished tasks.
type ticket struct {
	open  atomic.Int64
	empty chan struct{}
}

func newTicket() *ticket { return &ticket{empty: make(chan struct{}, 1)} }

func (t *ticket) done() {
	if t.open.Add(-1) == 0 {
		select {
		case t.empty <- struct{}{}:
		default:
		}
	}
}

func (t *ticket) wait(ctx context.Context) error {
	for t.open.Load() > 0 && ctx.Err() == nil {
		select {
		case <-t.empty:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// NewWorker starts a worker, which runs until ctx ends or Close is called.
func (c *Crawler) NewWorker(ctx context.Context, job Job) *Worker {
	s := &c.spider
	w := &Worker{Crawler: c, job: job, own: newTicket(), parsing: make(chan struct{}, 2*runtime.GOMAXPROCS(0))}
	w.ctx, w.stop = context.WithCancelCause(ctx)
	if job.Frontier == nil {
		w.job.Frontier = &localFrontier{worker: w, counts: map[string]int64{}}
	}
	if s.Revalidate {
		w.cacheKey = c.extractionDigest()
	}
	w.client = c.newClient(w.ctx)
	w.scheduler = newScheduler(s.Concurrency, s.PerHost, s.Delay, *s.Robots, func(request Request) *task { return w.newTask(request, w.own) })
	w.committer = newCommitter(w)
	w.fetchers.Go(func() {
		<-w.ctx.Done()
		w.scheduler.close()
	})
	for range s.Concurrency {
		w.fetchers.Go(w.work)
	}
	return w
}

func (c *Crawler) newClient(ctx context.Context) *fetch.Client {
	s := &c.spider
	options := fetch.Options{UserAgent: s.UserAgent, Proxies: c.proxies, Timeout: s.Timeout, MaxSize: int64(s.MaxPageSize), Connections: s.PerHost}
	if s.Prepare != nil {
		options.Prepare = func(request *http.Request) error { return guard(func() error { return s.Prepare(request) }) }
	}
	return fetch.NewClient(ctx, options)
}

func (w *Worker) work() {
	for {
		t, err := w.scheduler.next()
		if t == nil {
			w.stop(err)
			return
		}
		if err := w.visit(t); err != nil {
			w.stop(err)
		}
	}
}

// Do fetches requests that came from a queue, and returns once each is done
// or over a limit. After an error the worker is of no further use.
func (w *Worker) Do(requests []Request) error {
	batch := newTicket()
	if err := w.submit(w.ctx, requests, batch); err != nil {
		w.stop(err)
	}
	return batch.wait(w.ctx)
}

func (w *Worker) submit(ctx context.Context, requests []Request, to *ticket) error {
	if w.spider.Revalidate {
		if err := w.job.Journal.Recall(ctx, requests); err != nil {
			return err
		}
	}
	to.open.Add(int64(len(requests)))
	for _, request := range requests {
		if to != w.own || request.Via == ViaPagination {
			w.requeue(w.newTask(request, to), 0)
		} else if err := w.scheduler.add(weburl.Host(w.secrets.Reveal(request.URL)), request); err != nil {
			return err
		}
	}
	return nil
}

func (w *Worker) newTask(request Request, to *ticket) *task {
	t := &task{Request: request, ticket: to}
	t.record = Record{ID: request.ID, URL: request.URL, Page: request.Page, Depth: request.Depth, Stats: make(map[string]int64, 14)}
	w.aim(t, request)
	return t
}

// aim makes a request the task's next hop.
func (w *Worker) aim(t *task, request Request) {
	t.address, t.method, t.body = w.secrets.Reveal(request.URL), request.Method, w.secrets.Reveal(request.Body)
}

// startOver asks for a task's own URL again, since where a redirect led may have been the trouble.
func (w *Worker) startOver(t *task, wait time.Duration) {
	request := t.Request
	t.hops = 0
	if t.proof != nil {
		request = w.pages[t.Page].paginate.shifted(request, int64(t.proof.asking))
	}
	w.aim(t, request)
	w.requeue(t, wait)
}

func (w *Worker) requeue(t *task, wait time.Duration) {
	w.scheduler.addFirst(weburl.Host(t.address), t, wait)
}

// Close stops fetching, writes the pages that are complete, and returns any error in writing.
func (w *Worker) Close() error {
	w.stop(nil)
	w.fetchers.Wait()
	w.client.Close()
	return w.committer.close()
}
