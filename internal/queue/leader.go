package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"

	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/retry"
	"github.com/crawlgate/crawlgate/internal/stat"
)

const (
	leaderPoll = 50 * time.Millisecond
	// A restart of the server is waited out for this long.
	outageTolerance = time.Minute
	// Without a deadline, a crawl that has no worker fails after this long.
	noWorkerLimit  = 15 * time.Minute
	noWorkerNotice = 2 * time.Second
	// Workers that only fail would otherwise keep a crawl waiting for ever.
	maxFailures = 10
	// A queue that lost its data cannot tell who still writes, so workers get this long to notice and finish.
	lossPause = time.Second
	// How long the server is waited for once the crawl is over.
	partingTolerance = 5 * time.Second

	failuresField = "failures"
	haltField     = "halt"
	refusalField  = "refusal"
)

// Leader is the journal.Frontier of the process that owns a run.
type Leader struct {
	// Replaced, if set, reports whether another leader has taken the run over.
	Replaced func() bool

	*shared
	runKey, runID string
	startHint     string
	log           func(format string, arguments ...any)
	trouble       atomic.Pointer[string]
	begun         bool
}

// Lead returns the frontier of a run. startHint is the command that starts a worker.
func (q *Queue) Lead(runKey, runID string, perHost int, startHint string, log func(format string, arguments ...any)) *Leader {
	return &Leader{shared: q.share(runKey, perHost), runKey: runKey, runID: runID, startHint: startHint, log: log}
}

// Trouble says why the crawl stands still, or returns "".
func (l *Leader) Trouble() string {
	if trouble := l.trouble.Load(); trouble != nil {
		return *trouble
	}
	return ""
}

func (l *Leader) throughOutage(ctx context.Context, tolerance time.Duration, operation func() error) error {
	told := false
	err := retry.While(ctx, func(error) bool { return true }, operation,
		backoff.WithBackOff(backoff.NewConstantBackOff(200*time.Millisecond)), backoff.WithMaxElapsedTime(tolerance),
		backoff.WithNotify(func(err error, _ time.Duration) {
			if !told {
				l.log("the queue does not answer (%v); waiting up to %s for it", err, tolerance)
			}
			told = true
		}))
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("the queue does not answer: %w", err)
	}
	return err
}

// Begin announces the run to the workers.
func (l *Leader) Begin(ctx context.Context, counts map[string]int64, budgets map[journal.Budget]int64) error {
	// A client tells the server of its queue only once, and the server may have forgotten.
	l.tasks, l.begun = asynq.NewClientFromRedisClient(l.redis), true
	return l.throughOutage(ctx, outageTolerance, func() error {
		_, err := l.redis.TxPipelined(ctx, func(tx redis.Pipeliner) error {
			tx.Del(ctx, l.keys.state, l.keys.counts)
			for budget, left := range budgets {
				tx.HSet(ctx, l.keys.state, string(budget), left)
			}
			for name, n := range counts {
				tx.HSet(ctx, l.keys.counts, name, n)
			}
			return tx.HSet(ctx, l.runsKey(), l.runKey, l.runID).Err()
		})
		return err
	})
}

// Push queues requests, and waits out a restart of the server.
func (l *Leader) Push(ctx context.Context, requests []journal.Request) error {
	return l.throughOutage(ctx, outageTolerance, func() error { return l.shared.Push(ctx, requests) })
}

// queueStatus is one look at a run's queue.
type queueStatus struct {
	gone           bool
	tasks, workers int
	failures       int
	halt, refusal  string
}

func (l *Leader) status(ctx context.Context) (now queueStatus, err error) {
	if now.workers, err = beatScript.Run(ctx, l.redis, []string{l.keys.state, l.keys.workers}).Int(); isGone(err) {
		return queueStatus{gone: true}, nil
	} else if err != nil {
		return now, err
	}
	state, err := l.redis.HGetAll(ctx, l.keys.state).Result()
	now.halt, now.refusal = state[haltField], state[refusalField]
	now.failures, _ = strconv.Atoi(state[failuresField]) // absent is none
	announced, announcedErr := l.redis.HExists(ctx, l.runsKey(), l.runKey).Result()
	queued, queuedErr := l.redis.SIsMember(ctx, "asynq:queues", l.keys.queue).Result()
	if err = errors.Join(err, announcedErr, queuedErr); err != nil || !queued || !announced {
		now.gone = !announced
		return now, err
	}
	info, err := asynq.NewInspectorFromRedisClient(l.redis).GetQueueInfo(l.keys.queue)
	if err == nil {
		now.tasks = info.Pending + info.Active + info.Retry + info.Scheduled
	}
	return now, err
}

// Wait returns when no task is left. A worker queues a page's links before it finishes that page's task.
func (l *Leader) Wait(ctx context.Context) error {
	ticks := time.Tick(leaderPoll)
	for lastWorker := time.Now(); ; {
		var now queueStatus
		if err := l.throughOutage(ctx, outageTolerance, func() (err error) { now, err = l.status(ctx); return err }); err != nil {
			return err
		}
		switch halt := new(journal.Halt); {
		case now.gone && l.begun:
			l.log("the queue has lost the run; filling it again from the store")
			time.Sleep(lossPause)
			return l.clear(ctx)
		case l.begun && json.Unmarshal([]byte(now.halt), halt) == nil:
			return halt
		case now.gone || now.halt != "" || !l.begun && now.failures > 0: // what an earlier leader left is of no use
			return l.clear(ctx)
		case now.tasks == 0:
			return nil
		case now.failures >= maxFailures:
			return fmt.Errorf("workers failed %d times in a row without finishing a page; their logs name the cause", now.failures)
		case now.workers > 0:
			lastWorker = time.Now()
			l.trouble.Store(nil)
		case time.Since(lastWorker) > noWorkerNotice:
			trouble := "no worker is alive; start one with: " + l.startHint
			if now.refusal != "" {
				trouble = "no worker serves the run; one refused it: " + now.refusal
			}
			if trouble != l.Trouble() {
				l.trouble.Store(&trouble)
				l.log("%s", trouble)
			}
			if _, limited := ctx.Deadline(); !limited && time.Since(lastWorker) > noWorkerLimit {
				return &journal.Halt{Reason: stat.Deadline, Message: fmt.Sprintf("nothing was fetched for %s", noWorkerLimit)}
			}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticks:
		}
	}
}

func (l *Leader) clear(ctx context.Context) error {
	return l.throughOutage(ctx, outageTolerance, func() error { return l.Purge(ctx, l.runKey) })
}

// End sends the workers away, waits for their last writes, and clears the queue.
func (l *Leader) End(ctx context.Context) error {
	if l.Replaced != nil && l.Replaced() {
		return nil // the queue is the new leader's
	}
	return l.throughOutage(ctx, partingTolerance, func() error { return l.Purge(ctx, l.runKey) })
}
