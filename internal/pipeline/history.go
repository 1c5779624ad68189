package pipeline

import (
	"context"

	"github.com/crawlgate/crawlgate/internal/report"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/internal/store"
	"github.com/crawlgate/crawlgate/monitors"
)

const (
	baselineRuns = 7
	trendRuns    = 30
	// A slow decline is measured against this many good runs.
	normRuns = 60
)

// history is what a run knows of those before it.
type history struct {
	baseline []overview       // newest first
	norms    []monitors.Stats // those and earlier good runs, back to an accepted one
	shown    report.History
	// failing is set if the last earlier run that came to an end had failed.
	failing bool
	// superseded is set if a later run exists.
	superseded bool
}

func (h history) baselineStats() []monitors.Stats {
	var stats []monitors.Stats
	for _, run := range h.baseline {
		stats = append(stats, run.Report.Stats)
	}
	return stats
}

// isNorm reports whether later runs may be compared with this one.
func (o *overview) isNorm() bool {
	redeemed := !o.Failed || o.Report.Loaded != nil || len(o.Report.Accepted) > 0
	return isGood(o.Report.Status) && isGood(o.status(Monitor)) && redeemed && o.Report.Stats.FinishReason == stat.Finished
}

// past reads the earlier runs, once. It stops as soon as it has what it needs.
func (j *job) past(ctx context.Context) (history, error) {
	if j.history != nil {
		return *j.history, nil
	}
	var h history
	var lastPassing *store.Run
	baselineWhole, endKnown := false, false
	err := j.session.store.History(ctx, func(entry store.Entry) (bool, error) {
		if !entry.Run.Started().Before(j.run.Started()) {
			h.superseded = h.superseded || entry.Run.ID != j.run.ID
			return true, nil
		}
		earlier, err := readOverview(entry)
		if len(h.shown.Earlier) < trendRuns {
			h.shown.Earlier = append(h.shown.Earlier, earlier.Report)
		}
		if earlier.isNorm() && !baselineWhole {
			if len(h.baseline) < baselineRuns {
				h.baseline = append(h.baseline, earlier)
			}
			h.norms = append(h.norms, earlier.Report.Stats)
			baselineWhole = len(h.norms) == normRuns || len(earlier.Report.Accepted) > 0
		}
		if lastPassing == nil && isGood(earlier.Report.Status) && isGood(earlier.status(Check)) {
			lastPassing = entry.Run
		}
		if !endKnown && !earlier.Backfill && (isBad(earlier.Report.Status) || earlier.Report.Loaded != nil || earlier.Failed) {
			endKnown, h.failing = true, earlier.Report.Loaded == nil || isBad(earlier.Report.Status)
		}
		return !baselineWhole || len(h.shown.Earlier) < trendRuns, err
	})
	if err == nil && lastPassing != nil {
		var passing *state
		if passing, err = readState(ctx, lastPassing); passing != nil {
			h.shown.LastPassing = &passing.Report
		}
	}
	if err == nil {
		j.history = &h
	}
	return h, err
}

// Runs returns the newest runs, or with a limit of 0 all of them.
func (s *Session) Runs(ctx context.Context, limit int) ([]report.Run, error) {
	if err := s.connect(ctx); err != nil {
		return nil, err
	}
	runs := []report.Run{}
	err := s.store.History(ctx, func(entry store.Entry) (bool, error) {
		run, err := currentOverview(ctx, entry)
		runs = append(runs, run.Report)
		return len(runs) != limit, err
	})
	return runs, err
}

// currentOverview shows a run whose process was killed as interrupted.
func currentOverview(ctx context.Context, entry store.Entry) (overview, error) {
	run, err := readOverview(entry)
	if err != nil || run.Report.Status != report.Running {
		return run, err
	}
	inUse, err := entry.Run.InUse(ctx)
	if !inUse {
		run.Report.Status = report.Interrupted
	}
	return run, err
}
