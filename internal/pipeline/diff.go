package pipeline

import (
	"context"

	"github.com/crawlgate/crawlgate/internal/config"
	"github.com/crawlgate/crawlgate/internal/drift"
	"github.com/crawlgate/crawlgate/internal/pipeline/ledger"
	"github.com/crawlgate/crawlgate/internal/pipeline/stage"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/internal/store"
	"github.com/crawlgate/crawlgate/internal/warehouse"
)

// Diff is two runs that are ready to be compared.
type Diff struct {
	Run, Against string
	session      *Session
	now, old     *ledger.Stored
}

// Diff finds the run of Options.Run, or the newest, and the one to compare it with: by default, the load that came before it.
func (s *Session) Diff(ctx context.Context, against string) (*Diff, error) {
	if err := s.connect(ctx); err != nil {
		return nil, err
	}
	now, err := s.storedRun(ctx, s.Options.Run)
	if err != nil {
		return nil, err
	}
	if against == "" {
		against = now.Against
	}
	if against == "" {
		past, err := (&ledger.Past{Store: s.store, Run: now.Run}).Read(ctx)
		if err != nil {
			return nil, err
		} else if past.LoadBefore() == nil {
			return nil, usage("no run had loaded before run %q; name one to compare with by --against", now.Run.ID)
		}
		against = past.LoadBefore().ID
	}
	old, err := s.storedRun(ctx, against)
	return &Diff{now.Run.ID, against, s, now, old}, err
}

// findRun returns a run, or the newest, without owning it.
func (s *Session) findRun(ctx context.Context, id string) (stored *ledger.Stored, err error) {
	var run *store.Run
	if id != "" {
		run, err = s.store.Find(ctx, id)
	} else {
		run, err = s.store.Newest(ctx)
	}
	if err == nil {
		stored, err = ledger.Open(ctx, run)
	}
	if stored == nil && err == nil {
		err = s.noSuchRun(id)
	}
	return stored, err
}

// storedRun returns a run, or the newest, if all of its items are in the store.
func (s *Session) storedRun(ctx context.Context, id string) (*ledger.Stored, error) {
	stored, err := s.findRun(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case stored.Pruned:
		return nil, usage("run %q has been pruned, so its items are gone; _changes.csv in a later run's folder still lists what that run changed", stored.Run.ID)
	case !ledger.IsGood(stored.StatusOf(ledger.Crawl)):
		return nil, usage("run %q has no finished crawl to compare", stored.Run.ID)
	case stored.Manifest == nil && s.Prints.Change(stored.Fields, false, config.FieldsPart) != "":
		return nil, usage("run %q was never exported, and the items' fields have changed since, so its items cannot be read", stored.Run.ID)
	}
	return stored, nil
}

// Compare visits every change, and returns the counts of each item type that both runs have.
func (d *Diff) Compare(ctx context.Context, visit func(drift.Change) error) ([]drift.Counts, error) {
	counts := []drift.Counts{}
	for _, item := range d.session.Items {
		old, had := tableOf(ctx, d.old, item)
		now, has := tableOf(ctx, d.now, item)
		if !had || !has {
			continue
		}
		comparison, err := drift.Compare(old, now, d.session.Crawler.Reader.Types.Volatile()[item.Name], stage.Shown(d.session.Pipeline, item, visit))
		if err != nil {
			return nil, err
		}
		if item.Load.Mode == warehouse.Merge {
			comparison.Removed = 0
		}
		counts = append(counts, comparison.Counts)
	}
	return counts, nil
}

// tableOf reads a run that was never exported by the pipeline's own fields.
func tableOf(ctx context.Context, run *ledger.Stored, item config.Item) (drift.Table, bool) {
	if run.Manifest != nil {
		return run.Table(ctx, item.Name)
	}
	t := run.Summary.Evolved(&item.Type)
	return drift.Table{Type: t, Count: int64(run.Report.Stats.Get(stat.Of(stat.Scraped, t.Name))), Items: run.Run.Source().Items(ctx, t)}, true
}
