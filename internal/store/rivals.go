package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/items"
)

// rivalsTable holds the items that compete for a key, by run, item type, key and order.
var rivalsTable = table{"crawlgate_rivals", true}

const (
	rivalFormat = 1
	// Rivals are matched with their holders in batches of about this many bytes.
	rivalBatchBytes = 4 << 20
)

// AddRivals implements journal.Journal. A rival's first document stays.
func (j Journal) AddRivals(ctx context.Context, t *items.Type, rivals []journal.Item) error {
	var b builder
	written := map[string]bool{}
	for _, rival := range rivals {
		id := fmt.Sprintf("%s%s/%x%x/%s", j.prefix(), t.Name, xxh3.HashString128(rival.ID).Bytes(), rival.Order, rival.Page)
		if !written[id] {
			written[id] = true
			b.begin(id)
			j.encodeItem(&b, t, rival)
			b.text("_key", rival.ID)
			b.number("_format", rivalFormat)
			b.end()
		}
	}
	_, err := j.db.insert(ctx, rivalsTable, b.documents...)
	return err
}

// Rivals implements journal.Journal.
func (j Journal) Rivals(ctx context.Context, t *items.Type, visit func(rival, holder journal.Item) error) error {
	d := newDecoder(t)
	var batch []journal.Item
	size := 0
	flush := func() error {
		var ids []string
		for _, rival := range batch {
			ids = append(ids, j.prefix()+rival.ID)
		}
		holders := map[string]journal.Item{}
		err := j.db.get(ctx, table{name: t.Name}, slices.Compact(ids), func(raw bson.Raw) (err error) {
			id := j.idWithin(raw)
			holders[id], err = d.item(id, raw)
			return err
		})
		for _, rival := range batch {
			if holder, held := holders[rival.ID]; held && err == nil {
				err = visit(rival, holder)
			}
		}
		batch, size = nil, 0
		return err
	}
	if err := j.db.scan(ctx, rivalsTable, span{prefix: j.prefix() + t.Name + "/"}, func(raw bson.Raw) error {
		rival, err := d.item(textOf(raw, "_key"), raw)
		batch, size = append(batch, rival), size+len(raw)
		if err != nil || len(batch) < idBatch && size < rivalBatchBytes {
			return err
		}
		return flush()
	}); err != nil {
		return err
	}
	return flush()
}
