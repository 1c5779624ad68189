package stage

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/pipeline/ledger"
	"github.com/crawlgate/crawlgate/internal/pipeline/runfolder"
	"github.com/crawlgate/crawlgate/internal/quality"
	"github.com/crawlgate/crawlgate/internal/verdict"
	"github.com/crawlgate/crawlgate/items"
)

// check profiles the exported rows, and runs the checks on them.
func check(ctx context.Context, in Input) (Output, error) {
	if !in.justPassed(ledger.Reconcile) { // the verdict must be on the exported bytes
		err := in.State.Manifest.Verify(ctx, in.State.Folder)
		if _, changed := errors.AsType[*export.ChangedError](err); changed {
			return Output{Results: []verdict.Result{*changedFile(err)}}, nil
		} else if err != nil {
			return Output{}, err
		}
	}
	past, err := in.Past.Read(ctx)
	if err != nil {
		return Output{}, err
	}
	work := quality.Input{Dir: in.State.Folder, Manifest: in.State.Manifest, Checks: in.Pipeline.Checks(), Zone: in.Pipeline.Zone, Now: time.Now(), Volatile: in.Pipeline.Crawler.Reader.Types.Volatile()}
	for _, earlier := range past.Baseline {
		if !in.State.CutShort() {
			work.History = append(work.History, earlier.Metrics)
		}
	}
	var discard func()
	if work.Previous, discard, err = lastLoadedExport(ctx, in); err != nil {
		return Output{}, err
	}
	defer discard()
	outcome, err := quality.Run(ctx, work)
	if first := slices.IndexFunc(outcome.Results, ledger.HasFailed); first >= 0 && outcome.Results[first].Next == "" {
		outcome.Results[first].Next = in.Hints.Accept("the data is right as it is")
	}
	return Output{Results: outcome.Results, Checked: &outcome}, err
}

// lastLoadedExport returns the data to compare this run's rows with, or nil.
// If that run's folder has gone, it is exported again into one that discard removes.
func lastLoadedExport(ctx context.Context, in Input) (previous *quality.Export, discard func(), err error) {
	discard = func() {}
	run, _, err := in.Store.LastLoaded(ctx)
	if run == nil || run.ID == in.Run.ID || !slices.ContainsFunc(in.Pipeline.Types(), func(t *items.Type) bool { return len(t.Key) > 0 }) {
		return nil, discard, err
	}
	loaded, err := ledger.Read(ctx, run)
	if loaded == nil || loaded.Manifest == nil {
		return nil, discard, err
	}
	if runfolder.HasExport(loaded.Folder, loaded.Manifest) {
		return &quality.Export{Dir: loaded.Folder, Manifest: loaded.Manifest}, discard, nil
	}
	work := export.Job{Pipeline: in.Pipeline.Name, Run: run.ID, Source: run.Source()}
	for _, table := range loaded.Manifest.Items {
		t := &items.Type{Name: table.Item, Key: table.Key}
		for _, column := range table.Columns {
			t.Fields = append(t.Fields, items.Field{Name: column.Name, Kind: column.Kind, List: column.List})
		}
		work.Types = append(work.Types, t)
	}
	if work.Dir, err = os.MkdirTemp("", "crawlgate-previous-"); err != nil {
		return nil, discard, err
	}
	discard = func() { _ = os.RemoveAll(work.Dir) } // a leftover temporary folder does no harm
	manifest, err := export.Write(ctx, work)
	if err != nil {
		discard()
	}
	return &quality.Export{Dir: work.Dir, Manifest: manifest}, discard, err
}
