package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/stat"
)

// Memory is what a run knows of the runs that loaded before it, and leaves to those after it.
type Memory struct {
	*runTables
	warehouse string
}

func (m Memory) knownPrefix(item string) string {
	return fmt.Sprintf("%s/%016x/%s/", m.db.pipeline, xxh3.HashString(m.warehouse), item)
}

// Remember adds the keys of a loaded run's items, and the pages that it got
// an answer for, to what later runs know. They outlive the run's pruning.
func (m Memory) Remember(ctx context.Context, itemNames []string) error {
	add := func(item string, t table, fields []string, pick func(bson.Raw) bool) error {
		prefix := m.knownPrefix(item)
		return m.db.inBatches(ctx, t, span{prefix: m.prefix(), fields: fields}, func(raw bson.Raw) (string, bool) {
			return prefix + m.idWithin(raw), pick(raw)
		}, func(ids []string) error {
			var b builder
			for _, id := range ids {
				b.begin(id)
				b.end()
			}
			_, err := m.db.insert(ctx, knownTable, b.documents...)
			return err
		})
	}
	for _, name := range itemNames {
		if err := add(name, table{name: name}, []string{}, func(bson.Raw) bool { return true }); err != nil {
			return err
		}
	}
	reader := newRecordReader(m.runTables)
	return add("", pagesTable, nil, func(raw bson.Raw) bool {
		stats := reader.read(raw).Stats
		return stats[stat.Lost]+stats[stat.Empty]+stats[stat.OverLimit] == 0
	})
}

// Known implements journal.Memory.
func (m Memory) Known(ctx context.Context, item string, ids []string) (bool, error) {
	ids = slices.Compact(slices.Sorted(slices.Values(prefixed(m.knownPrefix(item), ids))))
	found := 0
	err := m.db.get(ctx, knownTable, ids, func(bson.Raw) error { found++; return nil })
	return found == len(ids) && err == nil, err
}

// Recall implements journal.Memory.
func (m Memory) Recall(ctx context.Context, requests []journal.Request) error {
	ids, position := make([]string, len(requests)), make(map[string]int, len(requests))
	for i, request := range requests {
		ids[i] = m.db.pipeline + "/" + request.ID.String()
		position[ids[i]] = i
	}
	return m.db.get(ctx, cacheTable, ids, func(raw bson.Raw) error {
		requests[position[textOf(raw, "_id")]].Cached = slices.Clone(bytesOf(raw, "page"))
		return nil
	})
}

// LastLoad returns the run that was loaded last, as this one sees it, or nil if there is no other.
func (m Memory) LastLoad(ctx context.Context) (journal.Earlier, error) {
	last, _, err := (&Store{m.db}).LastLoaded(ctx)
	if last == nil || last.key == m.key {
		return nil, err
	}
	return earlier{last.Journal(), m.runTables}, err
}
