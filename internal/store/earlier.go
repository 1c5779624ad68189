package store

import (
	"context"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/crawlgate/crawlgate/internal/crawl/journal"
)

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
