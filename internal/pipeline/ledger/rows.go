package ledger

import (
	"context"

	"github.com/crawlgate/crawlgate/internal/drift"
	"github.com/crawlgate/crawlgate/internal/store"
	"github.com/crawlgate/crawlgate/items"
)

// Stored is a run with the way to its items.
type Stored struct {
	*State
	Run *store.Run
}

// Open returns nil for no run, and for one that has no ledger entry yet.
func Open(ctx context.Context, run *store.Run) (*Stored, error) {
	if run == nil {
		return nil, nil
	}
	state, err := Read(ctx, run)
	if state == nil {
		return nil, err
	}
	return &Stored{state, run}, nil
}

// Find is Open for the run with an ID.
func Find(ctx context.Context, runs *store.Store, id string) (*Stored, error) {
	run, err := runs.Find(ctx, id)
	if err != nil {
		return nil, err
	}
	return Open(ctx, run)
}

// Table returns an item type's rows from the store, with the fields that the run exported. They outlive the run's folder.
func (s *Stored) Table(ctx context.Context, item string) (table drift.Table, found bool) {
	if s == nil || s.Manifest == nil || s.Pruned {
		return table, false
	}
	exported, found := s.Manifest.Table(item)
	t := &items.Type{Name: item, Key: exported.Key}
	for _, column := range exported.Columns {
		t.Fields = append(t.Fields, items.Field{Name: column.Name, Kind: column.Kind, List: column.List})
	}
	return drift.Table{Type: t, Count: exported.Rows, Items: s.Run.Source().Items(ctx, t)}, found
}
