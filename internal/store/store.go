// Package store keeps runs, with their items, frontier and ledger, in MongoDB or
// in an embedded SQLite file.
package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/crawlgate/crawlgate/internal/mongodb"
)

// Format is the version of what this package writes.
const Format = 1

// SQLitePrefix starts the address of an embedded store.
const SQLitePrefix = "sqlite:"

// Store is one pipeline's part of a database. It is safe for concurrent use.
type Store struct{ db tables }

// CheckAddress says what is wrong with an address, without quoting it.
func CheckAddress(address string) error {
	if path, embedded := strings.CutPrefix(address, SQLitePrefix); embedded && path != "" {
		return nil
	}
	if !mongodb.IsURI(address) {
		return errors.New("a store is mongodb://host/DATABASE or sqlite:PATH")
	}
	_, err := mongodb.DatabaseName(address)
	return err
}

// Open connects to a store. The pipeline's name must not hold a slash.
func Open(ctx context.Context, address, pipeline string) (*Store, error) {
	var opened backend
	var err error
	if path, embedded := strings.CutPrefix(address, SQLitePrefix); !embedded {
		opened, err = openMongo(ctx, address)
	} else if opened, err = openSQLite(ctx, path); err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	if err != nil {
		return nil, fmt.Errorf("open the store: %w", err)
	}
	s := &Store{tables{backend: opened, pipeline: pipeline}}
	if err := s.checkFormat(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close closes the connection.
func (s *Store) Close() error { return s.db.backend.close() }

// Shrink gives the space of what has been deleted back to the system.
func (s *Store) Shrink(ctx context.Context) error { return failed("shrink", s.db.backend.shrink(ctx)) }

func (s *Store) checkFormat(ctx context.Context) error {
	stored, err := s.db.one(ctx, formatTable, "format")
	if err == nil && stored == nil {
		_, err = s.db.insert(ctx, formatTable, textDocument("format", "version", strconv.Itoa(Format)))
	} else if version := textOf(stored, "version"); err == nil && version != strconv.Itoa(Format) {
		err = fmt.Errorf("the store has format %s, and this crawlgate reads format %d; upgrade crawlgate", version, Format)
	}
	return err
}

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
