package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/page"
	"github.com/crawlgate/crawlgate/internal/crawl/rows"
	"github.com/crawlgate/crawlgate/internal/crawl/schedule"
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
	linksAtOnce  = 10_000
	// seenLimit bounds the cache that spares the journal most repeated links.
	seenLimit = 100_000
)

// finished is a result in the committer's hands.
type finished struct {
	*page.Result
	group    *schedule.Group
	busy     bool  // nothing waits for its links
	reserved int64 // the room that was set aside for it
}

// committer writes finished pages in batches, in two steps that overlap: links
// first, so that fetching goes on, and then items and Records.
type committer struct {
	crawler   *Crawler
	state     State
	stop      func(error)
	ctx       context.Context // outlives the worker's, to write what is complete
	unwritten *semaphore.Weighted
	results   chan *finished
	linked    chan []*finished
	seen, old map[journal.ID]struct{}
	streak    streak
	steps     sync.WaitGroup

	mu  sync.Mutex
	err error
}

func newCommitter(ctx context.Context, crawler *Crawler, state State, stop func(error)) *committer {
	c := &committer{
		crawler: crawler, state: state, stop: stop, ctx: context.WithoutCancel(ctx), unwritten: semaphore.NewWeighted(maxUnwritten),
		results: make(chan *finished, batchPages), linked: make(chan []*finished, batchPages), seen: map[journal.ID]struct{}{},
		streak: streak{tried: map[string]bool{}},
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
func (c *committer) take(r *finished) error {
	r.reserved = min(batchWeight, r.Weight+pageWeight+linkWeight*int64(r.Links.Len()))
	if err := c.unwritten.Acquire(c.ctx, r.reserved); err != nil {
		return err
	}
	c.results <- r
	return nil
}

func (c *committer) release(batch []*finished) {
	for _, r := range batch {
		c.unwritten.Release(r.reserved)
		if r.group != nil {
			r.group.Done()
		}
	}
}

// attempt runs a step unless one has failed. A failure ends the crawl.
func (c *committer) attempt(step func() error) {
	if c.failure() != nil {
		return
	}
	if err := step(); err != nil {
		c.stop(err)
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
func (c *committer) gather(first *finished) []*finished {
	batch, weight := []*finished{first}, first.reserved
	patient := first.busy && c.crawler.MaxItems == 0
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
func (c *committer) isNew(id journal.ID) bool {
	if _, seen := c.seen[id]; seen {
		return false
	}
	if len(c.seen) >= seenLimit {
		c.seen, c.old = make(map[journal.ID]struct{}, seenLimit), c.seen
	}
	c.seen[id] = struct{}{}
	_, seen := c.old[id]
	return !seen
}

func (c *committer) writeLinks(batch []*finished) ([]*finished, error) {
	batch, err := c.claimTargets(batch)
	if err != nil {
		return batch, err
	}
	var fresh []journal.Request
	for _, r := range batch {
		for link := range r.Links.All {
			if c.isNew(link.ID) {
				fresh = append(fresh, link)
			}
			if len(fresh) == linksAtOnce {
				if err := c.enqueue(fresh, batch[0].Depth); err != nil {
					return batch, err
				}
				fresh = fresh[:0]
			}
		}
		r.Links = page.Onward{}
	}
	err = c.enqueue(fresh, batch[0].Depth)
	if err == nil && c.crawler.Reader.MaxDepth == nil && c.crawler.MaxPages == 0 && c.streak.addPages(batch) {
		err = c.stopIfEndless()
	}
	return batch, err
}

// enqueue writes the links of pages at some depth, and pushes those that were new.
func (c *committer) enqueue(links []journal.Request, depth int) error {
	if len(links) == 0 {
		return nil
	}
	added, err := c.state.Journal.AddRequests(c.ctx, links)
	if err != nil || len(added) == 0 {
		return err
	}
	c.streak.addLinks(added)
	// For max_depth to be exact, a page must be reached by its shortest path,
	// so deeper links wait in the journal for the next round.
	if c.crawler.Reader.MaxDepth != nil {
		added = slices.DeleteFunc(added, func(link journal.Request) bool { return link.Depth > depth })
	}
	return c.state.Frontier.Push(c.ctx, added)
}

func (c *committer) stopIfEndless() error {
	counts, err := c.state.Frontier.Counts(c.ctx)
	if halt := c.streak.judge(counts[stat.Scraped], counts[stat.Skipped]); halt != nil && err == nil {
		c.stop(halt)
	}
	return err
}

// claimTargets makes each redirected page the owner of its last URL, or a repeat of the page that is.
func (c *committer) claimTargets(batch []*finished) ([]*finished, error) {
	var targets []journal.Request
	for _, r := range batch {
		if r.Target != nil && c.isNew(r.Target.ID) {
			targets = append(targets, *r.Target)
		}
	}
	claimed := map[journal.ID]bool{}
	if len(targets) > 0 {
		added, err := c.state.Journal.AddRequests(c.ctx, targets)
		if err != nil {
			return batch, err
		}
		for _, target := range added {
			claimed[target.ID] = true
		}
	}
	for _, r := range batch {
		switch {
		case r.Target == nil:
		case claimed[r.Target.ID]:
			claimed[r.Target.ID] = false
			first := journal.Record{ID: r.Unclaimed.ID, URL: r.Unclaimed.URL, Page: r.Page, Stats: map[string]int64{stat.RedirectTargets: 1}}
			batch = append(batch, &finished{Result: &page.Result{Batch: rows.Batch{Record: first}}})
		default:
			r.Record, r.Items, r.Links = *r.Unclaimed, nil, page.Onward{}
		}
	}
	return batch, nil
}

func (c *committer) writeItems(batch []*finished) error {
	batches := make([]*rows.Batch, len(batch))
	for i, r := range batch {
		batches[i] = &r.Batch
	}
	for _, t := range c.crawler.Reader.Declared {
		if err := c.crawler.Reader.Types[t.Name].Write(c.ctx, c.state.Journal, batches, c.grant); err != nil {
			return err
		}
	}
	records, counts := make([]journal.Record, len(batch)), map[string]int64{}
	for i, r := range batch {
		records[i] = r.Record
		journal.AddCounts(counts, r.Stats)
	}
	if err := c.state.Journal.Finish(c.ctx, records); err != nil {
		return err
	}
	return c.state.Frontier.Count(c.ctx, counts)
}

// grant returns for how many items max_items has room.
func (c *committer) grant(wanted int64) (int64, error) {
	if c.crawler.MaxItems == 0 {
		return wanted, nil
	}
	granted, _, err := c.state.Frontier.Take(c.ctx, journal.ItemBudget, wanted)
	return granted, err
}
