package pipeline

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/crawlgate/crawlgate/internal/config"
	"github.com/crawlgate/crawlgate/internal/warehouse"
	"github.com/crawlgate/crawlgate/monitors"
)

func (j *job) load(ctx context.Context) ([]monitors.Result, error) {
	if refusal, err := j.refuseLoad(ctx); refusal != nil {
		return []monitors.Result{*refusal}, nil
	} else if err != nil {
		return nil, err
	}
	if j.beforeLoad != nil {
		select {
		case <-j.beforeLoad:
		case <-ctx.Done():
		}
	}
	j.session.logf("%s load: into %s", j.label(), j.Warehouse)
	outcome, err := warehouse.Load(ctx, warehouse.Job{
		Address: j.Warehouse, Pipeline: j.Name, Run: j.run.ID, Date: j.Report.Date, Started: j.Report.Started, Zone: j.Zone,
		Dir: j.Folder, Manifest: j.Manifest, Targets: j.Targets(), Settings: j.Load, Rollback: j.options.Rollback, BeforeCommit: j.run.Hold,
		Judge: replacementGate{run: j.state, store: j.session.store, rules: j.Monitors, acceptHint: j.acceptHint}.judge,
	})
	var results []monitors.Result
	for _, result := range outcome.Results {
		results = append(results, result.MapText(j.session.mask)) // a refusal may quote a value
	}
	if err != nil || outcome.Rows == nil {
		return results, err
	}
	// The warehouse has committed, so the ledger must hear of it whatever happens now.
	j.Report.Loaded, j.loaded, ctx = outcome.Rows, true, context.WithoutCancel(ctx)
	return results, j.noteLoad(ctx, outcome.Unchanged)
}

func (j *job) noteLoad(ctx context.Context, unchanged bool) error {
	// After a gap, later runs must not stop before it.
	if j.Crawler.Incremental() != nil && j.Summary.ReachedEveryEnd() {
		if err := j.run.Remember(ctx, j.ItemNames()); err != nil {
			return err
		}
	}
	// Loading the same rows again makes no data fresher.
	if last, _, err := j.session.store.LastLoaded(ctx); err != nil || unchanged && last != nil && !last.Started().Before(j.run.Started()) {
		return err
	}
	return j.run.MarkLoaded(ctx, time.Now())
}

// refuseLoad returns a failure unless every gate has passed on what is now in the folder and the store.
// The warehouse hashes the very bytes that it loads.
func (j *job) refuseLoad(ctx context.Context) (*monitors.Result, error) {
	for _, name := range stageNames[:len(stageNames)-1] {
		if objection := j.objection(name, false); objection != "" {
			return &monitors.Result{
				Name: "gates", Status: monitors.Fail, Observed: name + " " + objection, Expected: "every gate passed",
				Message: fmt.Sprintf("refused: %s %s", name, objection), Next: j.hint(All),
			}, nil
		}
	}
	// A day's grace allows for a scheduler in another zone. Under partition, dates do not compete.
	today := time.Now().In(j.Zone)
	blocks := slices.ContainsFunc(j.Items, func(item config.Item) bool { return item.Load.Mode != warehouse.Partition })
	if latest := today.AddDate(0, 0, 1).Format(time.DateOnly); blocks && j.Report.Date > latest {
		return &monitors.Result{
			Name: "date", Kind: monitors.KindFault, Status: monitors.Fail, Observed: j.Report.Date, Expected: "no later than " + latest,
			Message: fmt.Sprintf("refused: the run's date %s is in the future (today is %s), so every run until then would be refused as older", j.Report.Date, today.Format(time.DateOnly)),
			Next:    "Start a new run with the right --date, or with none.",
		}, nil
	}
	if same, err := j.looksAsReconciled(ctx); same || err != nil {
		return nil, err
	}
	results, err := j.reconcile(ctx) // it says what has changed
	first := slices.IndexFunc(results, hasFailed)
	if first < 0 {
		return nil, err
	}
	results[first].Message = "refused: " + results[first].Message
	return &results[first], nil
}

// looksAsReconciled compares the files' sizes and the store's counts with the manifest.
func (j *job) looksAsReconciled(ctx context.Context) (bool, error) {
	if j.reconciled {
		return true, nil
	}
	for _, t := range j.Types() {
		if stored, err := j.run.Count(ctx, t); err != nil || stored != j.Report.Exported[t.Name] {
			return false, err
		}
	}
	return j.exportIsInPlace(), nil
}
