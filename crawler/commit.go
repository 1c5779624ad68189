package crawler

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/crawlgate/crawlgate/internal/stat"
)

const (
	batchPages  = 500
	batchWeight = 4 << 20
	batchLinger = 100 * time.Millisecond
	// Fetchers wait while this much is on its way to the journal.
	maxUnwritten = 3 * batchWeight
	pageWeight   = 2 << 10
	linkWeight   = 256
	// seenLimit bounds the cache that spares the journal most repeated links.
	seenLimit = 100_000
)

// committer writes finished pages in batches, in two steps that overlap: links
// first, so that fetching goes on, and then items and Records.
type committer struct {
	w         *Worker
	ctx       context.Context // outlives the worker's, to write what is complete
	unwritten *semaphore.Weighted
	results   chan *result
	linked    chan []*result
	seen, old map[ID]struct{}
	streak    streak
	steps     sync.WaitGroup

	mu  sync.Mutex
	err error
}

func newCommitter(w *Worker) *committer {
	c := &committer{
		w: w, ctx: context.WithoutCancel(w.ctx), unwritten: semaphore.NewWeighted(maxUnwritten),
		results: make(chan *result, batchPages), linked: make(chan []*result, batchPages), seen: map[ID]struct{}{},
	}
	c.steps.Go(func() {
		defer close(c.linked)
		for first := range c.results {
			batch := c.gather(first)
			c.attempt(func() (err error) { batch, err = c.writeLinks(batch); return err })
			c.linked <- batch
		}
	})
	c.steps.Go(func() {
		for batch := range c.linked {
			for len(c.linked) > 0 {
				batch = append(batch, <-c.linked...)
			}
			c.attempt(func() error { return c.writeItems(batch) })
			c.release(batch)
		}
	})
	return c
}

// take waits for room, and queues a result.
func (c *committer) take(r *result) error {
	r.reserved = min(batchWeight, r.weight+pageWeight+linkWeight*int64(len(r.links)))
	if err := c.unwritten.Acquire(c.ctx, r.reserved); err != nil {
		return err
	}
	c.results <- r
	return nil
}

func (c *committer) release(batch []*result) {
	for _, r := range batch {
		if c.unwritten.Release(r.reserved); r.ticket != nil {
			r.ticket.done()
		}
	}
}

// attempt runs a step unless one has failed. A failure ends the crawl.
func (c *committer) attempt(step func() error) {
	if c.failure() != nil {
		return
	}
	if err := step(); err != nil {
		c.w.stop(err)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.err = err
	}
}

func (c *committer) failure() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

func (c *committer) close() error {
	close(c.results)
	c.steps.Wait()
	return c.failure()
}

// gather fills a batch. It waits for more pages only while the fetchers have other work.
func (c *committer) gather(first *result) []*result {
	batch, weight := []*result{first}, first.reserved
	patient := first.busy && c.w.spider.MaxItems == 0
	linger := time.NewTimer(batchLinger)
	defer linger.Stop()
	for len(batch) < batchPages && weight < batchWeight && (patient || len(c.results) > 0) {
		select {
		case r, open := <-c.results:
			if !open {
				return batch
			}
			batch, weight, patient = append(batch, r), weight+r.reserved, patient && r.busy
		case <-linger.C:
			return batch
		}
	}
	return batch
}

// isNew reports whether a request may be new to the journal, and remembers it.
func (c *committer) isNew(id ID) bool {
	if _, seen := c.seen[id]; seen {
		return false
	}
	if len(c.seen) >= seenLimit {
		c.seen, c.old = make(map[ID]struct{}, seenLimit), c.seen
	}
	c.seen[id] = struct{}{}
	_, seen := c.old[id]
	return !seen
}

func (c *committer) writeLinks(batch []*result) ([]*result, error) {
	batch, err := c.claimTargets(batch)
	if err != nil {
		return batch, err
	}
	var links []Request
	for _, r := range batch {
		for _, link := range r.links {
			if c.isNew(link.ID) {
				links = append(links, link)
			}
		}
		r.links = nil
	}
	added, err := c.w.job.Journal.AddRequests(c.ctx, links)
	if err == nil && c.w.spider.MaxDepth == nil && c.w.spider.MaxPages == 0 && c.streak.add(batch, added) {
		err = c.stopIfEndless()
	}
	if err != nil || len(added) == 0 {
		return batch, err
	}
	// For max_depth to be exact, a page must be reached by its shortest path,
	// so deeper links wait in the journal for the next round.
	ready := added[:0]
	for _, link := range added {
		if c.w.spider.MaxDepth == nil || link.Depth <= batch[0].Depth {
			ready = append(ready, link)
		}
	}
	return batch, c.w.job.Frontier.Push(c.ctx, ready)
}

func (c *committer) stopIfEndless() error {
	counts, err := c.w.job.Frontier.Counts(c.ctx)
	if halt := c.streak.judge(counts[stat.Scraped]); halt != nil && err == nil {
		c.w.stop(halt)
	}
	return err
}

// claimTargets makes each redirected page the owner of its last URL, or a repeat of the page that is.
func (c *committer) claimTargets(batch []*result) ([]*result, error) {
	var targets []Request
	for _, r := range batch {
		if r.target != nil && c.isNew(r.target.ID) {
			targets = append(targets, *r.target)
		}
	}
	claimed := map[ID]bool{}
	if len(targets) > 0 {
		added, err := c.w.job.Journal.AddRequests(c.ctx, targets)
		if err != nil {
			return batch, err
		}
		for _, target := range added {
			claimed[target.ID] = true
		}
	}
	for _, r := range batch {
		switch {
		case r.target == nil:
		case claimed[r.target.ID]:
			claimed[r.target.ID] = false
			first := Record{ID: r.unclaimed.ID, URL: r.unclaimed.URL, Page: r.Page, Stats: map[string]int64{stat.RedirectTargets: 1}}
			batch = append(batch, &result{Record: first})
		default:
			r.Record, r.items, r.links = *r.unclaimed, nil, nil
		}
	}
	return batch, nil
}

func (c *committer) writeItems(batch []*result) error {
	for _, t := range c.w.spider.Items {
		if err := c.writeType(c.w.types[t.Name], batch); err != nil {
			return err
		}
	}
	records, counts := make([]Record, len(batch)), map[string]int64{}
	for i, r := range batch {
		records[i] = r.Record
		addCounts(counts, r.Stats)
	}
	if err := c.w.job.Journal.Finish(c.ctx, records); err != nil {
		return err
	}
	return c.w.job.Frontier.Count(c.ctx, counts)
}
