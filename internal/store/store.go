// Package store keeps runs, with their items, frontier and ledger, in MongoDB or
// in an embedded SQLite file.
package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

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
