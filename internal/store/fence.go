package store

import (
	"context"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// fenced is a backend as a run's owner sees it: nothing is written once the lease is lost.
type fenced struct {
	backend
	lease *Lease
}

func (f fenced) insert(ctx context.Context, t table, documents []document) ([]int, error) {
	if err := f.lease.hold(ctx); err != nil {
		return nil, err
	}
	return f.backend.insert(ctx, t, documents)
}

func (f fenced) put(ctx context.Context, t table, documents []document) error {
	if err := f.lease.hold(ctx); err != nil {
		return err
	}
	return f.backend.put(ctx, t, documents)
}

func (f fenced) remove(ctx context.Context, t table, ids []string) error {
	if err := f.lease.hold(ctx); err != nil {
		return err
	}
	return f.backend.remove(ctx, t, ids)
}

func (f fenced) removeAll(ctx context.Context, t table, prefix string) error {
	if err := f.lease.hold(ctx); err != nil {
		return err
	}
	return f.backend.removeAll(ctx, t, prefix)
}

// scan checks at its end, because what it has read is about to become a file in the run's folder.
func (f fenced) scan(ctx context.Context, t table, r span, visit func(bson.Raw) error) error {
	if err := f.backend.scan(ctx, t, r, visit); err != nil {
		return err
	}
	return f.lease.hold(ctx)
}
