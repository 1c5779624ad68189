package journal

import (
	"context"
	"time"
)

// Frontier hands pending requests to whoever fetches them, and holds what all
// the fetchers share. A local and a distributed crawl differ only in this.
//
// The Journal is the truth. A Frontier may lose or repeat requests: the crawl
// goes on in rounds until the Journal has none pending.
type Frontier interface {
	Rounds
	HostSlots
	Push(ctx context.Context, requests []Request) error

	// Take spends up to n of a budget.
	Take(ctx context.Context, budget Budget, n int64) (granted, left int64, err error)
	// Count adds to the running stats, which Counts returns.
	Count(ctx context.Context, counts map[string]int64) error
	Counts(ctx context.Context) (map[string]int64, error)
}

// HostSlots keeps all the processes of a crawl polite together.
type HostSlots interface {
	// Enter claims one of a host's slots among all processes, or says how long to wait for one.
	Enter(ctx context.Context, host string, slots int, delay time.Duration) (wait time.Duration, err error)
	// Leave frees the slot, and keeps every process off the host for pause.
	Leave(ctx context.Context, host string, pause time.Duration) error
}

// Rounds is the part of a Frontier that only a run's owner calls, and never a worker.
type Rounds interface {
	// Begin starts a round, with the counts so far and what is left of each budget.
	Begin(ctx context.Context, counts map[string]int64, budgets map[Budget]int64) error
	// Wait returns when all that was pushed has been worked off.
	Wait(ctx context.Context) error
	// End returns when no other process works on the run any more.
	End(ctx context.Context) error
}

// Budget names a limit that all fetchers share.
type Budget string

// The budgets.
const (
	PageBudget Budget = "max_pages"
	ItemBudget Budget = "max_items"
)
