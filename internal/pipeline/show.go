package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/crawlgate/crawlgate/internal/config"
	"github.com/crawlgate/crawlgate/internal/pipeline/ledger"
	"github.com/crawlgate/crawlgate/internal/pipeline/runfolder"
	"github.com/crawlgate/crawlgate/internal/report"
	"github.com/crawlgate/crawlgate/internal/store"
)

// confirmLease asks the store, as a process that has just woken knows nothing of a takeover. It does not wait for a store that is down.
func (r *openRun) confirmLease(ctx context.Context) error {
	brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	return r.lease.Hold(brief)
}

// writeReport leaves a folder alone once it is another owner's. A store's failure is still shown there.
func (r *openRun) writeReport(ctx context.Context, shown report.Run, past ledger.History) error {
	if errors.Is(r.confirmLease(ctx), store.ErrTakenOver) {
		return nil
	}
	past.Shown.Root = indexFolder(r.pipeline)
	if err := report.Write(r.state.Folder, shown, past.Shown); err != nil {
		return fmt.Errorf("write the run's folder: %w", err)
	}
	return nil
}

// follow shows a crawl's progress in the log, and now and then in the report.
func (r *openRun) follow(ctx context.Context, line func() string) (stop func()) {
	shown, written := r.state.Report, time.Now()
	past, _ := r.past.Read(ctx) // the crawl has read it
	return r.options.Log.follow(func() string {
		if shown.Progress = line(); time.Since(written) > plainRefresh/2 && r.confirmLease(ctx) == nil {
			_, written = r.writeReport(ctx, shown, past), time.Now() // the stage's end tries again, and tells
		}
		return shown.Progress
	})
}

// indexFolder returns "" for a pipeline whose runs have all been sent elsewhere by --out.
func indexFolder(p *config.Pipeline) string {
	if _, err := os.Stat(runfolder.Root(p)); err != nil {
		return ""
	}
	return runfolder.Root(p)
}

func (r *openRun) updateIndexes(ctx context.Context, past ledger.History) {
	if r.state.Report.Loaded != nil && r.storeErr == nil {
		past.Shown.LastLoad, _ = ledger.LastLoad(ctx, r.session.store, r.state.Shown()) // then the indexes keep what they know
	}
	if r.state.Report.Run != "" && !r.lease.TakenOver() {
		r.session.updateIndexes(ctx, past.Shown, r.state.Shown())
	}
}

func (s *Session) updateIndexes(ctx context.Context, history report.History, own ...report.Run) {
	if history.Root = indexFolder(s.Pipeline); history.Root == "" {
		return
	}
	if err := report.UpdateIndexes(ctx, history, own...); err != nil {
		s.logf("%s: the index of runs could not be written: %v", s.Name, err)
	}
}

// noteAddresses says where the run's build and report are on the web.
func (r *openRun) noteAddresses() {
	run, address := &r.state.Report, ""
	if build := buildURL(r.pipeline.Hidden); build != "" {
		run.BuildURL, address = build, archivedReport(build, run)
	}
	if r.state.Folder != "" {
		run.ReportURL = cmp.Or(r.pipeline.Hidden.Hide(r.pipeline.ReportAddress(filepath.Base(r.state.Folder))), address, run.ReportURL)
	}
}

// archivedReport knows the address only under the file that `crawlgate jenkinsfile` prints, which names the run in a variable.
func archivedReport(build string, run *report.Run) string {
	if os.Getenv("CRAWLGATE_RUN") != run.Run {
		return ""
	}
	return strings.TrimSuffix(build, "/") + "/artifact/crawlgate-runs/" + url.PathEscape(run.Pipeline) + "/" + report.HTMLFile
}
