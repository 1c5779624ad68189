package engine

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/crawlgate/crawlgate/internal/crawl/journal"
)

// localFrontier serves one process, whose own scheduler is polite enough.
type localFrontier struct {
	worker *Worker

	mu      sync.Mutex
	counts  map[string]int64
	budgets map[journal.Budget]int64
}

func (f *localFrontier) Begin(_ context.Context, counts map[string]int64, budgets map[journal.Budget]int64) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.counts, f.budgets = maps.Clone(counts), budgets
	return nil
}

func (f *localFrontier) Push(ctx context.Context, requests []journal.Request) error {
	return f.worker.submit(ctx, requests, f.worker.own)
}

func (f *localFrontier) Wait(ctx context.Context) error { return f.worker.own.Wait(ctx) }

func (f *localFrontier) End(context.Context) error { return nil }

func (f *localFrontier) Take(_ context.Context, budget journal.Budget, n int64) (granted, left int64, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	granted = min(n, f.budgets[budget])
	f.budgets[budget] -= granted
	return granted, f.budgets[budget], nil
}

func (f *localFrontier) Count(_ context.Context, counts map[string]int64) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	journal.AddCounts(f.counts, counts)
	return nil
}

func (f *localFrontier) Counts(context.Context) (map[string]int64, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return maps.Clone(f.counts), nil
}

func (f *localFrontier) Enter(context.Context, string, int, time.Duration) (time.Duration, error) {
	return 0, nil
}

func (f *localFrontier) Leave(context.Context, string, time.Duration) error { return nil }
