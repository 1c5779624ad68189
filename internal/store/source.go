package store

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/crawlgate/crawlgate/internal/crawl/journal"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/crawlgate/crawlgate/items"
)

// Source is a run's items as the export reads them.
type Source struct{ *runTables }

// Rows implements export.Source.
func (s Source) Rows(ctx context.Context, t *items.Type, only []string, visit func(items.Row) error) error {
	// The microseconds of a time can be placed only with every other time at hand.
	if slices.ContainsFunc(only, func(name string) bool { return t.Fields[t.Index(name)].Kind == items.DateTime }) {
		only = nil
	}
	d := newDecoder(t)
	return s.db.scanAhead(ctx, table{name: t.Name}, span{prefix: s.prefix(), fields: only}, func(raw bson.Raw) error {
		row, err := d.decode(raw)
		if err != nil {
			return err
		}
		return visit(row)
	})
}

// Count implements export.Source.
func (s Source) Count(ctx context.Context, t *items.Type) (int64, error) {
	n, err := s.db.backend.count(ctx, table{name: t.Name}, s.prefix())
	if err != nil {
		return 0, failed("read", err)
	}
	strays, err := s.db.backend.strays(ctx, table{name: t.Name}, s.db.pipeline, s.ID)
	return n + strays, failed("read", err)
}

// DamagedError is an item that cannot be read as its type. Trying again does not cure it.
type DamagedError struct{ error }

// Items yields the items in the order of their IDs, each with its ID, URL and Row, which last until the next is asked for.
func (s Source) Items(ctx context.Context, t *items.Type) iter.Seq2[*journal.Item, error] {
	return func(yield func(*journal.Item, error) bool) {
		d, prefix, item := newDecoder(t), len(s.prefix()), new(journal.Item)
		err := s.db.scanAhead(ctx, table{name: t.Name}, span{prefix: s.prefix()}, func(raw bson.Raw) (err error) {
			if item.Row, err = d.decode(raw); err != nil {
				return DamagedError{err}
			}
			if item.ID, item.URL = viewOf(d.id)[prefix:], viewOf(d.url); !yield(item, nil) {
				return errStop
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStop) {
			yield(nil, err)
		}
	}
}

// Requests visits all of the run's requests.
func (s Source) Requests(ctx context.Context, visit func(journal.Request) error) error {
	return s.db.scan(ctx, requestsTable, span{prefix: s.prefix()}, func(raw bson.Raw) error {
		return Journal{runTables: s.runTables}.visitRequest(raw, visit)
	})
}

// ItemsOfPages visits the items of the pages that wanted picks. They may be kept.
func (s Source) ItemsOfPages(ctx context.Context, t *items.Type, wanted func(journal.ID) bool, visit func(journal.Item)) error {
	d := newDecoder(t)
	return s.db.scan(ctx, table{name: t.Name}, span{prefix: s.prefix()}, func(raw bson.Raw) error {
		if !wanted(pageOf(raw)) {
			return nil
		}
		item, err := d.item(s.idWithin(raw), raw)
		if err == nil {
			visit(item)
		}
		return err
	})
}
