package queue

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/hibiken/asynq"

	"github.com/crawlgate/crawlgate/internal/crawl/engine"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
)

const (
	// WorkerPoll is how often a worker looks for runs that have come or gone.
	WorkerPoll = 50 * time.Millisecond
	// A worker that is silent for this long loses its host slots.
	workerLifetime = 10 * time.Second
)

// follower is the journal.Frontier of a worker, which starts and ends nothing.
type follower struct {
	journal.Rounds
	*shared
}

// Refuse tells a run's leader why this worker will not serve it.
func (q *Queue) Refuse(ctx context.Context, runKey, why string) {
	_ = tellScript.Run(ctx, q.redis, []string{keysOf(runKey).state}, refusalField, why) // the worker logs it too
}

// Serve works on a run until ctx ends, the run does, or something fails.
func (q *Queue) Serve(ctx context.Context, runKey string, c *engine.Crawler, job engine.State) error {
	concurrency, perHost := c.Limits.Concurrency, c.Limits.PerHost
	s := q.share(runKey, perHost)
	detached := context.WithoutCancel(ctx)
	defer q.redis.ZRem(detached, s.keys.workers, s.self)
	err := errors.Join(enterScript.Load(ctx, q.redis).Err(), leaveScript.Load(ctx, q.redis).Err(), s.beat(ctx))
	if err != nil {
		return err
	}
	dismissed := ctx.Err
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var relay sync.WaitGroup
	s.slotCalls = make(chan *slotCall, 2*concurrency)
	relay.Go(func() { s.relaySlotCalls(detached, stop) })
	job.Frontier = follower{shared: s}
	worker := c.NewWorker(ctx, job)
	handlers := 2 * max(concurrency, 2) // tasks of one host come together, and wait for its slots
	server := asynq.NewServerFromRedisClient(q.redis, asynq.Config{
		Concurrency: handlers, Queues: map[string]int{s.keys.queue: 1}, Logger: silence{},
		TaskCheckInterval: 10 * time.Millisecond, DelayedTaskCheckInterval: 100 * time.Millisecond,
		IsFailure: isFailure, RetryDelayFunc: retryDelay,
	})
	if err = server.Start(&handler{worker: worker, stop: stop, perHost: perHost, widest: max(handlers/4, leastWindow), lanes: map[string]*lane{}}); err == nil {
		err = s.stayAlive(ctx, runKey)
	}
	stop(err)
	server.Stop()
	err = errors.Join(err, worker.Close())
	server.Shutdown()
	close(s.slotCalls)
	relay.Wait()
	if halt, halted := errors.AsType[*journal.Halt](err); halted {
		encoded, _ := json.Marshal(halt) // plain data
		err = errors.Join(err, tellScript.Run(detached, q.redis, []string{s.keys.state}, haltField, encoded).Err())
	} else if err != nil && dismissed() == nil {
		_ = failScript.Run(detached, q.redis, []string{s.keys.state}) // the queue itself may be what failed
	}
	return err
}

func (s *shared) beat(ctx context.Context) error {
	return beatScript.Run(ctx, s.redis, []string{s.keys.state, s.keys.workers}, s.self, workerLifetime.Milliseconds()).Err()
}

// stayAlive returns nil once the run is no longer announced.
func (s *shared) stayAlive(ctx context.Context, runKey string) error {
	ticks := time.Tick(WorkerPoll)
	for lastBeat := time.Now(); ; {
		announced, err := s.redis.HExists(ctx, s.runsKey(), runKey).Result()
		if err == nil && announced && time.Since(lastBeat) > workerLifetime/10 {
			lastBeat, err = time.Now(), s.beat(ctx)
		}
		if ctx.Err() == nil && (err != nil || !announced) {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticks:
		}
	}
}
