package store

import (
	"context"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/crawlgate/crawlgate/crawler"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/items"
)

func (r *Run) itemDocuments(t *items.Type, batch []crawler.Item) []document {
	b := builder{documents: make([]document, 0, len(batch))}
	for _, item := range batch {
		b.begin(r.prefix() + item.ID)
		r.encodeItem(&b, t, item)
		b.end()
	}
	return b.documents
}

// ReplaceItems implements crawler.Journal.
func (r *Run) ReplaceItems(ctx context.Context, t *items.Type, batch []crawler.Item) error {
	return r.put(ctx, table{name: t.Name}, r.itemDocuments(t, batch)...)
}

// AddItems implements crawler.Journal.
func (r *Run) AddItems(ctx context.Context, t *items.Type, batch []crawler.Item) (map[int]crawler.Item, error) {
	documents := r.itemDocuments(t, batch)
	taken, err := r.insert(ctx, table{name: t.Name}, documents...)
	if len(taken) == 0 || err != nil {
		return nil, err
	}
	ids, position := make([]string, len(taken)), make(map[string]int, len(taken))
	for n, at := range taken {
		ids[n], position[documents[at].id] = documents[at].id, at
	}
	holders := make(map[int]crawler.Item, len(taken))
	d := newDecoder(t)
	return holders, r.get(ctx, table{name: t.Name}, ids, func(raw bson.Raw) (err error) {
		at := position[textOf(raw, "_id")]
		holders[at], err = d.item(batch[at].ID, raw)
		return err
	})
}

func pageOf(item bson.Raw) (id crawler.ID) {
	copy(id[:], bytesOf(item, "_page"))
	return id
}

// RemoveItems implements crawler.Journal.
func (r *Run) RemoveItems(ctx context.Context, t *items.Type, ids []string) error {
	return r.remove(ctx, table{name: t.Name}, prefixed(r.prefix(), ids))
}

func prefixed(prefix string, ids []string) []string {
	full := make([]string, len(ids))
	for i, id := range ids {
		full[i] = prefix + id
	}
	return full
}

// Rows implements export.Source.
func (r *Run) Rows(ctx context.Context, t *items.Type, only []string, visit func(items.Row) error) error {
	// The microseconds of a time can be placed only with every other time at hand.
	if slices.ContainsFunc(only, func(name string) bool { return t.Fields[t.Index(name)].Kind == items.DateTime }) {
		only = nil
	}
	d := newDecoder(t)
	return r.scan(ctx, table{name: t.Name}, span{prefix: r.prefix(), fields: only}, func(raw bson.Raw) error {
		row, err := d.decode(raw)
		if err != nil {
			return err
		}
		return visit(row)
	})
}

// Count implements export.Source.
func (r *Run) Count(ctx context.Context, t *items.Type) (int64, error) {
	n, err := r.backend.count(ctx, table{name: t.Name}, r.prefix())
	if err != nil {
		return 0, failed("read", err)
	}
	strays, err := r.backend.strays(ctx, table{name: t.Name}, r.pipeline, r.ID)
	return n + strays, failed("read", err)
}

// Repair implements crawler.Journal.
func (r *Run) Repair(ctx context.Context, stored map[string]int64) (bool, error) {
	whole := true
	for name, expected := range stored {
		n, err := r.backend.count(ctx, table{name: name}, r.prefix())
		if err != nil {
			return false, failed("read", err)
		}
		whole = whole && n == expected
	}
	if whole {
		return false, nil
	}
	surplus := map[crawler.ID]int64{} // of each page's items in the store over those in its Record
	owners := span{prefix: r.prefix(), fields: []string{"_page"}}
	for name := range stored {
		if err := r.scan(ctx, table{name: name}, owners, func(raw bson.Raw) error { surplus[pageOf(raw)]++; return nil }); err != nil {
			return false, err
		}
	}
	err := r.Reopen(ctx, func(record crawler.Record) bool {
		if surplus[record.ID] != record.Stats[stat.Scraped] {
			return true
		}
		delete(surplus, record.ID)
		return false
	})
	for name := range stored {
		if err == nil {
			err = r.removeWhere(ctx, table{name: name}, owners, func(raw bson.Raw) bool { return surplus[pageOf(raw)] > 0 })
		}
	}
	return true, err
}

// idWithin returns a document's ID without its run's prefix.
func (r *Run) idWithin(raw bson.Raw) string {
	return strings.TrimPrefix(textOf(raw, "_id"), r.prefix())
}
