// Package queue spreads a crawl over worker processes, through asynq on Redis or
// Valkey. asynq owns the tasks, their leases and their retries; this package adds
// what workers must share: host slots, budgets and running stats.
package queue

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// Queue is one pipeline's part of a Redis server.
type Queue struct {
	redis    *redis.Client
	pipeline string
}

func parseAddress(address string) (*redis.Options, error) {
	options, err := redis.ParseURL(address)
	if err != nil {
		return nil, errors.New("a queue is redis://[USER:PASSWORD@]HOST[:PORT][/DATABASE], or rediss:// for TLS")
	}
	return options, nil
}

// CheckAddress says what is wrong with an address, without quoting it.
func CheckAddress(address string) error {
	_, err := parseAddress(address)
	return err
}

// silence keeps the libraries' own logs off standard error; their errors come back from each call.
type silence struct{}

func (silence) Printf(context.Context, string, ...any) {}
func (silence) Debug(...any)                           {}
func (silence) Info(...any)                            {}
func (silence) Warn(...any)                            {}
func (silence) Error(...any)                           {}
func (silence) Fatal(...any)                           {}

var silenceRedis = sync.OnceFunc(func() { redis.SetLogger(silence{}) })

// Open connects to a server that answers.
func Open(ctx context.Context, address, pipeline string) (*Queue, error) {
	options, err := parseAddress(address)
	if err != nil {
		return nil, err
	}
	silenceRedis()
	// A script that is sent twice would take two slots.
	options.DialTimeout, options.MaxRetries, options.DisableIdentity = 3*time.Second, -1, true
	q := &Queue{redis.NewClient(options), pipeline}
	if err := q.redis.Ping(ctx).Err(); err != nil {
		return nil, errors.Join(fmt.Errorf("the queue at %s does not answer: %w; check that it runs, and the address", options.Addr, err), q.Close())
	}
	return q, nil
}

// Close closes the connections.
func (q *Queue) Close() error { return q.redis.Close() }

func (q *Queue) runsKey() string { return "crawlgate:runs:" + q.pipeline }

// Runs returns the IDs of the runs that want workers, by their keys in the store.
func (q *Queue) Runs(ctx context.Context) (map[string]string, error) {
	return q.redis.HGetAll(ctx, q.runsKey()).Result()
}

// Purge sends a run's workers away, waits for their last writes, and removes all that the queue holds of the run.
func (q *Queue) Purge(ctx context.Context, runKey string) error {
	keys := keysOf(runKey)
	err := q.redis.HDel(ctx, q.runsKey(), runKey).Err()
	for start := time.Now(); err == nil && time.Since(start) < 2*workerLifetime; time.Sleep(leaderPoll / 5) {
		if workers, _ := beatScript.Run(ctx, q.redis, []string{keys.state, keys.workers}).Int(); workers == 0 {
			break
		}
	}
	if err == nil {
		err = q.redis.SRem(ctx, "asynq:queues", keys.queue).Err()
	}
	// asynq's DeleteQueue refuses while a dead worker's task is active, and leaves its counters.
	for cursor := uint64(0); err == nil; {
		var found []string
		found, cursor, err = q.redis.Scan(ctx, cursor, "*:{"+keys.queue+"}:*", 5000).Result()
		if len(found) > 0 {
			err = q.redis.Unlink(ctx, found...).Err()
		}
		if cursor == 0 {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("clear the run from the queue: %w", err)
	}
	return nil
}

// keys name what Redis holds of one run.
type keys struct {
	queue   string // asynq's name for it
	state   string // a hash of the budgets, and of what workers tell the leader; the run is gone without it
	counts  string
	workers string // a sorted set, by the time at which each counts as dead
	host    string // the start of each host's hash: its next free time, and each worker's slots
}

func keysOf(runKey string) keys {
	queue := "crawlgate-" + runKey
	prefix := "crawlgate:{" + queue + "}:"
	return keys{queue, prefix + "state", prefix + "counts", prefix + "workers", prefix + "host:"}
}
