package queue

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"strconv"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
	"github.com/zeebo/xxh3"

	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
)

const (
	taskType = "crawlgate:pages"
	// A full host is asked about again after about this long.
	slotPoll = 20 * time.Millisecond
)

// shared is the part of journal.Frontier that the leader and the workers have in common.
type shared struct {
	*Queue
	keys      keys
	self      string
	tasks     *asynq.Client
	taskSize  int
	slotCalls chan *slotCall
}

func (q *Queue) share(runKey string, perHost int) *shared {
	return &shared{
		Queue: q, keys: keysOf(runKey), self: rand.Text(), tasks: asynq.NewClientFromRedisClient(q.redis),
		// A task costs several round trips, but a small one spreads the work more evenly.
		taskSize: min(max(perHost, 4), 64),
	}
}

// Push queues requests in tasks of one host each, with the hosts taking turns.
func (s *shared) Push(ctx context.Context, requests []journal.Request) error {
	byHost := map[string][]journal.Request{}
	for _, request := range requests {
		host := weburl.Host(request.URL)
		byHost[host] = append(byHost[host], request)
	}
	for len(byHost) > 0 {
		for host, waiting := range byHost {
			batch := waiting[:min(len(waiting), s.taskSize)]
			byHost[host] = waiting[len(batch):]
			if len(batch) == len(waiting) {
				delete(byHost, host)
			}
			payload, err := json.Marshal(batch)
			if err == nil {
				_, err = s.tasks.EnqueueContext(ctx, asynq.NewTask(taskType, payload), asynq.Queue(s.keys.queue), asynq.Timeout(24*time.Hour))
			}
			if err != nil {
				return fmt.Errorf("write to the queue: %w", err)
			}
		}
	}
	return nil
}

func (s *shared) Take(ctx context.Context, budget journal.Budget, n int64) (granted, left int64, err error) {
	answer, err := takeScript.Run(ctx, s.redis, []string{s.keys.state}, string(budget), n).Int64Slice()
	if err != nil {
		return 0, 0, fmt.Errorf("ask the queue for %s: %w", budget, err)
	}
	return answer[0], answer[1], nil
}

func (s *shared) Count(ctx context.Context, counts map[string]int64) error {
	pairs := make([]any, 0, 2*len(counts))
	for name, n := range counts {
		pairs = append(pairs, name, n)
	}
	_ = countScript.Run(ctx, s.redis, []string{s.keys.state, s.keys.counts}, pairs...) // these only show progress; the store has the truth
	return nil
}

func (s *shared) Counts(ctx context.Context) (map[string]int64, error) {
	texts, err := s.redis.HGetAll(ctx, s.keys.counts).Result()
	counts := make(map[string]int64, len(texts))
	for name, text := range texts {
		counts[name], _ = strconv.ParseInt(text, 10, 64) // HINCRBY wrote it
	}
	return counts, err
}

// slotCall is one run of enterScript or leaveScript.
type slotCall struct {
	script    *redis.Script
	host      string
	arguments []any
	answer    chan *redis.Cmd // nil if nobody waits
}

func (s *shared) Enter(ctx context.Context, host string, slots int, delay time.Duration) (time.Duration, error) {
	call := &slotCall{enterScript, host, []any{s.self, slots, delay.Milliseconds()}, make(chan *redis.Cmd, 1)}
	s.slotCalls <- call
	wait, err := (<-call.answer).Int64()
	if err != nil {
		return 0, errors.Join(fmt.Errorf("ask the queue for a slot: %w", err), ctx.Err())
	}
	if wait < 0 {
		return slotPoll/2 + mathrand.N(slotPoll), nil
	}
	return time.Duration(wait) * time.Millisecond, nil
}

func (s *shared) Leave(_ context.Context, host string, pause time.Duration) error {
	s.slotCalls <- &slotCall{script: leaveScript, host: host, arguments: []any{s.self, pause.Milliseconds()}}
	return nil
}

// relaySlotCalls sends all waiting calls in one round trip, in order, until slotCalls is closed.
// A slot that could not be freed would stay taken, so any failure goes to fail.
func (s *shared) relaySlotCalls(ctx context.Context, fail func(error)) {
	var calls []*slotCall
	for first := range s.slotCalls {
		for calls = append(calls[:0], first); len(s.slotCalls) > 0; {
			calls = append(calls, <-s.slotCalls)
		}
		trip := s.redis.Pipeline()
		answers := make([]*redis.Cmd, len(calls))
		for i, call := range calls {
			// A host's name may be a secret.
			keys := []string{s.keys.state, s.keys.workers, s.keys.host + strconv.FormatUint(xxh3.HashString(call.host), 36)}
			answers[i] = call.script.EvalSha(ctx, trip, keys, call.arguments...)
		}
		_, err := trip.Exec(ctx)
		if err != nil {
			fail(fmt.Errorf("ask the queue for a slot: %w", err))
		}
		for i, call := range calls {
			if answers[i].Val() == nil && answers[i].Err() == nil {
				answers[i].SetErr(err)
			}
			if call.answer != nil {
				call.answer <- answers[i]
			}
		}
	}
}
