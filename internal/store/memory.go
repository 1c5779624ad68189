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

// earlier implements journal.Earlier.
type earlier struct {
	run   Journal
	later *runTables
}

func (e earlier) Records(ctx context.Context, visit func(journal.Record) error) error {
	return e.run.Records(ctx, visit)
}

func (e earlier) Requests(ctx context.Context, ids []journal.ID, visit func(journal.Request) error) error {
	full := make([]string, len(ids))
	for i, id := range ids {
		full[i] = e.run.prefix() + id.String()
	}
	return e.run.db.get(ctx, requestsTable, full, func(raw bson.Raw) error { return e.run.visitRequest(raw, visit) })
}

func (e earlier) Unvisited(ctx context.Context, visit func(journal.Request) error) error {
	_, err := e.run.notDoneIn(ctx, e.later, visit)
	return err
}

func (e earlier) Gone(ctx context.Context, item string, suspect func(id string, page journal.ID) bool, visit func(id string, page journal.ID)) error {
	pages := map[string]journal.ID{} // of the batch
	return e.run.db.inBatches(ctx, table{name: item}, span{prefix: e.run.prefix(), fields: []string{"_page"}}, func(raw bson.Raw) (string, bool) {
		id, page := e.run.idWithin(raw), pageOf(raw)
		picked := suspect(id, page)
		if picked {
			pages[id] = page
		}
		return id, picked
	}, func(ids []string) error {
		defer clear(pages)
		err := e.run.db.get(ctx, table{name: item}, prefixed(e.later.prefix(), ids), func(raw bson.Raw) error { delete(pages, e.later.idWithin(raw)); return nil })
		for _, id := range ids {
			if page, gone := pages[id]; gone {
				visit(id, page)
			}
		}
		return err
	})
}
