package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// tables is one pipeline's access to a backend. It puts "the store" into errors, and keeps batches within the backends' limits.
type tables struct {
	backend  backend
	pipeline string
	lease    *Lease // set while this process owns the run: nothing is written once it is lost
}

func (db tables) write(ctx context.Context, doing string, operation func() error) error {
	if err := db.lease.hold(ctx); err != nil {
		return failed(doing, err)
	}
	return failed(doing, operation())
}

func failed(doing string, err error) error {
	if err == nil || errors.Is(err, errStop) {
		return nil
	}
	if visitor, ok := errors.AsType[visitorError](err); ok {
		return visitor.error
	}
	return fmt.Errorf("%s the store: %w", doing, err)
}

// visitorError marks an error that is not the store's.
type visitorError struct{ error }

func (e visitorError) Unwrap() error { return e.error }

func marking(visit func(bson.Raw) error) func(bson.Raw) error {
	return func(raw bson.Raw) error {
		if err := visit(raw); err != nil {
			return visitorError{err}
		}
		return nil
	}
}

func (db tables) insert(ctx context.Context, t table, documents ...document) (taken []int, err error) {
	if len(documents) > 0 {
		err = db.write(ctx, "write to", func() (err error) {
			taken, err = db.backend.insert(ctx, t, documents)
			return err
		})
	}
	return taken, err
}

func (db tables) put(ctx context.Context, t table, documents ...document) error {
	if len(documents) == 0 {
		return nil
	}
	return db.write(ctx, "write to", func() error { return db.backend.put(ctx, t, documents) })
}

func (db tables) get(ctx context.Context, t table, ids []string, visit func(bson.Raw) error) error {
	for batch := range slices.Chunk(ids, idBatch) {
		if err := db.backend.get(ctx, t, batch, marking(visit)); err != nil {
			return failed("read", err)
		}
	}
	return nil
}

// one returns a copy of a document, or nil.
func (db tables) one(ctx context.Context, t table, id string) (found bson.Raw, err error) {
	err = db.get(ctx, t, []string{id}, func(raw bson.Raw) error { found = slices.Clone(raw); return nil })
	return found, err
}

// scan checks the lease at its end, because what it has read is about to become a file in the run's folder.
func (db tables) scan(ctx context.Context, t table, r span, visit func(bson.Raw) error) error {
	if err := db.backend.scan(ctx, t, r, marking(visit)); err != nil {
		return failed("read", err)
	}
	return failed("read", db.lease.hold(ctx))
}

func (db tables) remove(ctx context.Context, t table, ids []string) error {
	for batch := range slices.Chunk(ids, idBatch) {
		if err := db.write(ctx, "delete from", func() error { return db.backend.remove(ctx, t, batch) }); err != nil {
			return err
		}
	}
	return nil
}

// removeWhere deletes the documents of a span that doomed picks.
func (db tables) removeWhere(ctx context.Context, t table, r span, doomed func(bson.Raw) bool) error {
	return db.inBatches(ctx, t, r, func(raw bson.Raw) (string, bool) { return textOf(raw, "_id"), doomed(raw) },
		func(ids []string) error { return db.remove(ctx, t, ids) })
}

// inBatches hands the IDs that pick makes of a span's documents to use, a batch at a time.
func (db tables) inBatches(ctx context.Context, t table, r span, pick func(bson.Raw) (string, bool), use func(ids []string) error) error {
	var ids []string
	if err := db.scan(ctx, t, r, func(raw bson.Raw) (err error) {
		if id, picked := pick(raw); picked {
			ids = append(ids, id)
		}
		if len(ids) == idBatch {
			ids, err = ids[:0], use(ids)
		}
		return err
	}); err != nil {
		return err
	}
	return use(ids)
}
