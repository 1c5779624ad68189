package schedule

import (
	"context"
	"sync/atomic"
)

// Group counts unfinished pages.
type Group struct {
	open  atomic.Int64
	empty chan struct{}
}

// NewGroup returns an empty group.
func NewGroup() *Group { return &Group{empty: make(chan struct{}, 1)} }

// Add adds pages.
func (g *Group) Add(pages int) { g.open.Add(int64(pages)) }

// Done says that one page is finished.
func (g *Group) Done() {
	if g.open.Add(-1) == 0 {
		select {
		case g.empty <- struct{}{}:
		default:
		}
	}
}

// Wait returns when all are, or ctx has ended.
func (g *Group) Wait(ctx context.Context) error {
	for g.open.Load() > 0 && ctx.Err() == nil {
		select {
		case <-g.empty:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}
