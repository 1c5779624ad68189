package pipeline

import (
	"cmp"
	"context"

	"github.com/crawlgate/crawlgate/internal/config"
	"github.com/crawlgate/crawlgate/internal/pipeline/ledger"
	"github.com/crawlgate/crawlgate/internal/pipeline/stage"
	"github.com/crawlgate/crawlgate/internal/report"
	"github.com/crawlgate/crawlgate/internal/verdict"
)

// announceCrawl writes down that the run's items are about to change, in case the process is killed.
func (r *openRun) announceCrawl(ctx context.Context) error {
	r.session.logf("%s crawl: run %s, for %s", r.label(), r.state.Report.Run, r.state.Report.Date)
	r.state.Report.Status = report.Running
	r.makeRoomForPages(ctx)
	past, err := r.past.Read(ctx)
	if err == nil {
		err = r.state.Save(ctx, r.stored)
	}
	if err != nil {
		return err
	}
	defer r.updateIndexes(ctx, past)
	return r.writeReport(ctx, r.state.Report, past) // it replaces the verdict of any other run in the folder
}

func errorResult(message string) verdict.Result {
	return verdict.Result{Name: "error", Kind: verdict.KindFault, Status: verdict.Fail, Message: message}
}

func (r *openRun) errorResult(err error) verdict.Result {
	result := errorResult(r.pipeline.Mask(err.Error()))
	if r.state.Report.Run != "" {
		result.Next = r.hints().GoOn()
	}
	return result
}

// finishStage records a stage. One whose verdict cannot be kept has not passed.
func (r *openRun) finishStage(ctx context.Context, done report.Stage, results []verdict.Result, settings config.Fingerprint) {
	record := func() {
		for i := range results {
			results[i] = results[i].MapText(r.pipeline.Hidden.Hide)
			results[i].Stage = done.Name
		}
		r.state.Record(done, results, settings, stage.Names())
	}
	record()
	if err := r.persist(ctx); err != nil && done.Status != report.Error {
		loaded := r.state.Report.Loaded
		r.state.Void(done.Name)
		done.Status, results, r.state.Report.Loaded = report.Error, append(results, r.errorResult(err)), loaded
		record()
		_ = r.persist(ctx) // the half that still works shows the error
	}
}

// persist writes the run's folder and its ledger entry, and tries each even if the other fails.
// Both are left alone once they are another owner's.
func (r *openRun) persist(ctx context.Context) error {
	var past ledger.History
	var saveErr error
	if r.storeErr == nil {
		if past, saveErr = r.past.Read(ctx); saveErr == nil {
			saveErr = r.state.Save(ctx, r.stored)
		}
		r.storeErr = saveErr
	}
	if r.state.Folder == "" {
		return saveErr
	}
	return cmp.Or(r.writeReport(ctx, r.state.Report, past), saveErr)
}
