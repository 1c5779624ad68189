package pipeline

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/config"
	"github.com/crawlgate/crawlgate/internal/queue"
	"github.com/crawlgate/crawlgate/internal/report"
	"github.com/crawlgate/crawlgate/internal/saved"
	"github.com/crawlgate/crawlgate/internal/store"
)

// Prune deletes the items and folders of the runs that keep does not cover, and
// returns their IDs. The run that was loaded last, live runs and the ledger stay.
func (s *Session) Prune(ctx context.Context, keep config.Keep, dryRun bool) ([]string, error) {
	pruned, err := s.pruneOldRuns(ctx, keep, dryRun)
	if err == nil && !dryRun {
		err = s.store.Shrink(ctx)
	}
	return pruned, err
}

func (s *Session) pruneOldRuns(ctx context.Context, keep config.Keep, dryRun bool) ([]string, error) {
	if keep == (config.Keep{}) {
		return nil, usage("say what to keep: set keep in the pipeline, or give --keep 10 or --keep 30d")
	}
	if err := s.connect(ctx, config.QueuePart); err != nil {
		return nil, err
	}
	loaded, _, err := s.store.LastLoaded(ctx)
	if err != nil {
		return nil, err
	}
	var old []*store.Run
	newer := 0
	err = s.store.History(ctx, func(entry store.Entry) (bool, error) {
		if newer++; entry.Pruned || newer <= keep.Runs || time.Since(entry.Run.Started()) < keep.Age || loaded != nil && loaded.ID == entry.Run.ID {
			return true, nil
		}
		run, err := readOverview(entry)
		if time.Since(run.Report.Updated) >= keep.Age {
			old = append(old, entry.Run)
		}
		return true, err
	})
	pruned := []string{}
	for _, run := range old {
		if err != nil {
			break
		}
		err = s.pruneRun(ctx, run, dryRun)
		if _, live := errors.AsType[*store.OwnedError](err); live {
			err = nil
		} else if err == nil {
			pruned = append(pruned, run.ID)
		}
	}
	return pruned, err
}

// applyKeep prunes after a load, which a failure here does not undo.
func (s *Session) applyKeep(ctx context.Context) {
	pruned, err := s.pruneOldRuns(ctx, s.Keep, false)
	if err == nil && len(pruned) > 1 { // the space of one run is what the next will need
		err = s.store.Shrink(ctx)
	}
	if err != nil {
		s.logf("%s: old runs could not be pruned: %v", s.Name, err)
	} else if len(pruned) > 0 {
		s.logf("%s: pruned %s", s.Name, english.Plural(len(pruned), "old run", ""))
	}
}

func (s *Session) pruneRun(ctx context.Context, run *store.Run, dryRun bool) error {
	ctx, release, err := run.Own(ctx)
	if err != nil {
		return err
	}
	defer release()
	old, err := readState(ctx, run)
	if old == nil || dryRun {
		return err
	}
	if s.Queue != "" && old.status(Crawl) != report.Pass { // its leader may have been killed
		q, err := queue.Open(ctx, s.Queue, s.Name)
		if err != nil {
			return err
		}
		if err := errors.Join(q.Purge(ctx, run.Key()), q.Close()); err != nil {
			return err
		}
	}
	if err := run.Prune(ctx, old.Report.Items); err != nil {
		return err
	}
	if err := removeFolder(ctx, old); err != nil {
		return err
	}
	old.Pruned = true
	return old.save(ctx, run)
}

// removeFolder deletes only what the run wrote: --out may name a folder that
// holds other things, or that a later run has taken over.
func removeFolder(ctx context.Context, old *state) error {
	if found, err := report.Read(filepath.Join(old.Folder, report.JSONFile)); err != nil || found.Run != old.Report.Run || found.Pipeline != old.Report.Pipeline {
		return nil //nolint:nilerr // it has gone, or is not this run's
	}
	var names []string
	if found, err := export.ReadManifest(old.Folder); err == nil && found.Run == old.Report.Run && found.Pipeline == old.Report.Pipeline {
		names = append(found.Intact(ctx, old.Folder), export.ManifestName)
	} else if old.Manifest != nil && errors.Is(err, os.ErrNotExist) {
		names = old.Manifest.Intact(ctx, old.Folder)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	for _, page := range old.Saved {
		names = append(names, page, saved.NotesPath(page))
	}
	for _, name := range append(names, reportFiles...) {
		if err := os.Remove(filepath.Join(old.Folder, name)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	_, _ = os.Remove(filepath.Join(old.Folder, pagesFolder)), os.Remove(old.Folder) // each goes only if it is empty
	return nil
}
