package crawler

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/crawlgate/crawlgate/internal/stat"
)

const (
	requestBatch = 1000
	// A crawl fails after this many rounds in which no page was finished, and after this many repairs.
	maxFruitlessRounds = 5
)

// Run leads one run of a crawl: it seeds the journal, imports, and feeds the frontier until nothing is pending.
type Run struct {
	w *Worker
	// retried holds the pages of paginations that an earlier try has lost.
	retried map[ID]bool
}

// Start prepares a run, or the rest of one. Finish must follow.
func (c *Crawler) Start(ctx context.Context, job Job) *Run {
	return &Run{c.NewWorker(ctx, job), map[ID]bool{}}
}

// Progress returns the stats so far. Unlike a Summary's, they may count a page twice after a worker died.
func (r *Run) Progress(ctx context.Context) (map[string]float64, error) {
	counts, err := r.w.job.Frontier.Counts(ctx)
	return r.w.deriveStats(counts), err
}

// Finish crawls to the end, or until the context of Start ends. The error is
// set only if the crawl could not work; the Summary then has what is known.
func (r *Run) Finish() (Summary, error) {
	w := r.w
	summary, cause := r.crawl()
	if cause != nil && w.ctx.Err() != nil {
		cause = context.Cause(w.ctx)
	}
	detached := context.WithoutCancel(w.ctx)
	err := w.Close()
	endErr := w.job.Frontier.End(detached)
	// A crawl that is only paused has its conflicts decided when it goes on.
	decided := false
	mayConflict := cause != nil || summary.Stats[stat.Repeats]+summary.Stats[stat.Conflicts] > 0
	if err == nil && mayConflict && !errors.Is(cause, context.Canceled) {
		decided, err = decideConflicts(detached, w.job.Journal, w.types)
	}
	reason := summary.FinishReason
	if err == nil && (decided || cause != nil || endErr != nil) { // after an error the journal is of no use
		summary, _, err = r.survey(detached, nil)
	}
	switch halt, halted := errors.AsType[*Halt](cause); {
	case err != nil:
	case cause == nil && endErr == nil:
		summary.FinishReason = reason
		err = w.countLostRows(detached, w.job, &summary)
	case halted:
		summary.FinishReason, summary.Failure = halt.Reason, halt.Message
	case cause == context.DeadlineExceeded: //nolint:errorlint // a store's timeout wraps it too
		summary.FinishReason = stat.Deadline
	case errors.Is(cause, context.Canceled):
		summary.FinishReason = stat.Interrupted
	default:
		err = cmp.Or(cause, endErr)
	}
	if err != nil {
		summary.FinishReason, summary.Failure = stat.Error, err.Error()
	}
	return summary, err
}

func (r *Run) crawl() (Summary, error) {
	w := r.w
	// Workers may still be busy with what an earlier leader queued.
	if err := w.job.Frontier.Wait(w.ctx); err != nil {
		return Summary{}, err
	}
	if err := r.prepare(w.job.Retry); err != nil {
		return Summary{}, err
	}
	for fruitless, repairs, best := 0, 0, -1.0; ; {
		var pending pendingRound
		summary, counts, err := r.survey(w.ctx, &pending)
		if err == nil {
			summary.FinishReason = r.finishReason(summary)
		}
		if err == nil && summary.FinishReason == "" {
			err = r.round(counts, &pending)
		}
		if pending.spill.close(); err != nil {
			return summary, err
		}
		if summary.FinishReason != "" {
			repaired, err := r.repair(counts)
			if err != nil || !repaired && r.importsAreWhole(counts) {
				return summary, err
			}
			if err := r.prepare(false); err != nil { // the store may have lost a part of an import
				return summary, err
			}
			repairs++
		}
		if done := summary.Stats[stat.Enqueued] - summary.Stats[stat.Unvisited]; done > best {
			fruitless, best = 0, done
		}
		if fruitless++; max(fruitless, repairs) > maxFruitlessRounds {
			return summary, errors.New("the crawl makes no progress: something else removes its work from the queue or the store")
		}
	}
}

// prepare discards what unfinished pages left, writes the start URLs, and imports.
func (r *Run) prepare(retry bool) error {
	w := r.w
	counts, err := r.mend()
	if err == nil && len(counts) > 0 && (retry || !r.importsAreWhole(counts)) {
		// An import starts over, as its source may have changed.
		if err = w.job.Journal.Reopen(w.ctx, func(record Record) bool {
			if record.Stats[stat.PaginateLost] > 0 {
				r.retried[record.ID] = true
			}
			return record.Again && retry || record.Import > 0 && (retry || !isImported(counts, record.Import))
		}); err == nil {
			counts, err = r.mend()
		}
	}
	if err == nil {
		err = r.seed()
	}
	if err == nil {
		err = w.seedOwed(w.ctx, w.job)
	}
	for n, source := range w.imports {
		if err == nil && !isImported(counts, n+1) {
			err = r.importRows(source, n+1)
		}
	}
	return err
}

// mend makes the items and the Records agree, and returns the counts as they then are.
func (r *Run) mend() (map[string]int64, error) {
	done, err := readTally(r.w.ctx, r.w.job.Journal)
	if err != nil {
		return nil, err
	}
	if repaired, err := r.repair(done.counts); !repaired || err != nil {
		return done.counts, err
	}
	done, err = readTally(r.w.ctx, r.w.job.Journal)
	return done.counts, err
}

func (r *Run) repair(counts map[string]int64) (bool, error) {
	stored := map[string]int64{}
	for name := range r.w.types {
		stored[name] = counts[stat.Of(stat.Scraped, name)]
	}
	return r.w.job.Journal.Repair(r.w.ctx, stored)
}

func (r *Run) seed() error {
	var batch []Request
	write := func() error {
		_, err := r.w.job.Journal.AddRequests(r.w.ctx, batch)
		batch = batch[:0]
		return err
	}
	for request, err := range r.w.seeds {
		if batch = append(batch, request); err == nil && len(batch) == requestBatch {
			err = write()
		}
		if err != nil {
			return err
		}
	}
	return write()
}

// pendingRound holds a round's requests. They are all read before any is pushed,
// or the reading would also find the links of pages that the round has fetched.
type pendingRound struct {
	backlog backlog
	spill   spillFile
	depth   int // the least
}

// survey reads the state of the run from the journal, and collects its pending requests into round, if given.
func (r *Run) survey(ctx context.Context, round *pendingRound) (Summary, map[string]int64, error) {
	var pending int64
	least := math.MaxInt
	requests, err := r.w.job.Journal.Pending(ctx, func(request Request) error {
		if pending++; round == nil {
			return nil
		}
		least = min(least, request.Depth)
		round.depth = least
		return round.backlog.push(request, &round.spill)
	})
	if err != nil {
		return Summary{}, nil, err
	}
	done := newTally()
	known, err := r.w.judgedRecords(ctx, r.w.job.Journal, func(record Record, _ string) { done.add(record) })
	r.w.models.replace(known)
	return r.w.summary(done, requests, pending), done.counts, err
}

// finishReason returns "" while there is more to do.
func (r *Run) finishReason(summary Summary) string {
	s, stats := &r.w.spider, summary.Stats
	more := stats[stat.Unvisited] > 0
	switch {
	case s.MaxItems > 0 && stats[stat.Scraped] >= float64(s.MaxItems) && (more || stats[stat.OverLimit] > 0):
		return stat.ItemLimit
	case s.MaxPages > 0 && stats[stat.Dequeued] >= float64(s.MaxPages) && more:
		return stat.PageLimit
	case more:
		return ""
	case stats[stat.OverLimit] > 0:
		return stat.ItemLimit
	}
	return stat.Finished
}

func (r *Run) begin(counts map[string]int64) error {
	s := &r.w.spider
	return r.w.job.Frontier.Begin(r.w.ctx, counts, map[Budget]int64{
		PageBudget: max(0, s.MaxPages-counts[stat.Dequeued]),
		ItemBudget: max(0, s.MaxItems-counts[stat.Scraped]),
	})
}

func (r *Run) round(counts map[string]int64, pending *pendingRound) error {
	w := r.w
	if err := r.begin(counts); err != nil {
		return err
	}
	var batch []Request
	for pending.backlog.length > 0 {
		request, err := pending.backlog.pop(&pending.spill)
		request.Retried = request.Via == ViaPagination && r.retried[request.ID]
		if w.spider.MaxDepth == nil || request.Depth == pending.depth {
			batch = append(batch, request)
		}
		if err == nil && (len(batch) == requestBatch || pending.backlog.length == 0) {
			err, batch = w.job.Frontier.Push(w.ctx, batch), nil
		}
		if err != nil {
			return err
		}
	}
	return w.job.Frontier.Wait(w.ctx)
}
