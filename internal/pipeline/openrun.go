package pipeline

import (
	"cmp"
	"path/filepath"
	"time"

	"github.com/crawlgate/crawlgate/internal/config"
	"github.com/crawlgate/crawlgate/internal/pipeline/hint"
	"github.com/crawlgate/crawlgate/internal/pipeline/ledger"
	"github.com/crawlgate/crawlgate/internal/pipeline/runfolder"
	"github.com/crawlgate/crawlgate/internal/report"
	"github.com/crawlgate/crawlgate/internal/store"
)

// openRun is a run as one command holds it: its state, and the two places in which that is kept.
type openRun struct {
	session  *Session
	options  Options
	pipeline *config.Pipeline // with the run's own date
	state    *ledger.State
	stored   *store.Run
	lease    *store.Lease
	past     *ledger.Past
	// storeErr spares the last steps of a failed command the store's timeouts.
	storeErr error
}

func newOpenRun(s *Session, options Options) *openRun {
	return &openRun{session: s, options: options, pipeline: s.Pipeline}
}

func (r *openRun) newState(id string, started time.Time) *ledger.State {
	s := &ledger.State{Verdicts: map[string]ledger.Verdict{}}
	s.Report = report.Run{
		Format: report.Format, Pipeline: r.pipeline.Name, Run: id, Date: cmp.Or(r.options.Date, r.pipeline.Date), Status: report.Running,
		Started: started, Items: r.pipeline.ItemNames(), Pages: r.pipeline.Crawler.Reader.KindNames(),
		Published: report.Published{Only: r.pipeline.Warehouse == config.NoWarehouse},
	}
	s.Folder = runfolder.Default(r.pipeline, id)
	return s
}

func (r *openRun) checkSpider(aboutToCrawl bool) error {
	change := r.pipeline.Prints.CrawlChange(r.state.Spider, aboutToCrawl)
	if change == "" && aboutToCrawl && r.pipeline.Prints.SecretChanged(r.state.Spider, r.stored.Key()) {
		change = "a secret has changed"
	}
	if change != "" {
		return usage("the crawl is not that of run %q (%s); start a new run, or undo the change", r.state.Report.Run, change)
	}
	return nil
}

func (r *openRun) useOut() (err error) {
	if r.options.Out != "" {
		r.state.Folder, err = filepath.Abs(r.options.Out)
	}
	return err
}

func (r *openRun) checkFolder() error {
	if err := runfolder.Check(r.pipeline, r.state); err != nil {
		return UsageError(err.Error())
	}
	return nil
}

func (r *openRun) hints() hint.Run {
	return hint.Run{Pipeline: r.session.Hints, ID: r.state.Report.Run, HasPages: r.state.Report.Archive != ""}
}

func (r *openRun) label() string {
	if r.state.Backfill {
		return r.pipeline.Name + " " + r.state.Report.Date
	}
	return r.pipeline.Name
}

// needs returns the variables that a command lacks, as mistakes.
func (r *openRun) needs(parts ...config.Part) error {
	if r.options.Offline {
		return r.pipeline.NeedOffline(parts...)
	}
	return r.pipeline.Need(parts...)
}
