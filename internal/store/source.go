package store

import (
	"context"
	"slices"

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
