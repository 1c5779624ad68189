package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/crawlgate/crawlgate/internal/config"
	"github.com/crawlgate/crawlgate/internal/report"
	"github.com/crawlgate/crawlgate/internal/store"
)

// MaxRunID is the longest name of a run, in bytes.
const MaxRunID = 500

// job is one command's work on one run, which it owns.
type job struct {
	*config.Pipeline // with the run's own date
	*state
	session *Session
	options Options
	run     *store.Run
	release func()
	history *history

	// What this process has just done itself, and so need not do again.
	wroteRejects, exported, reconciled, loaded bool
	// storeDown spares the last steps of a failed command the store's timeouts.
	storeDown bool
	retry     bool // the crawl fetches lost and empty pages again
	// beforeLoad, if set, is waited for before the load.
	beforeLoad <-chan struct{}
}

func newRunID(now time.Time) string {
	return fmt.Sprintf("%s-%04x", now.UTC().Format("20060102T150405Z"), rand.N(1<<16))
}

func (s *Session) newJob(options Options) *job {
	return &job{Pipeline: s.Pipeline, session: s, options: options, release: func() {}}
}

// open finds or, if create is set, starts the run, and owns it. The context that it returns ends if that is lost.
func (j *job) open(ctx context.Context, create bool) (context.Context, error) {
	id := j.options.Run
	if len(id) > MaxRunID || !utf8.ValidString(id) || strings.ContainsFunc(id, unicode.IsControl) {
		return ctx, usage("--run takes up to %d bytes of text without control characters", MaxRunID)
	}
	err := j.session.connect(ctx)
	switch {
	case err != nil:
	case create:
		j.run, err = j.session.store.Create(ctx, id, time.Now())
	case id != "":
		j.run, err = j.session.store.Find(ctx, id)
	default:
		err = j.session.store.History(ctx, func(newest store.Entry) (bool, error) { j.run = newest.Run; return false, nil })
	}
	if err != nil {
		return ctx, err
	}
	if j.run == nil {
		return ctx, j.noSuchRun()
	}
	owned, release, err := j.run.Own(ctx)
	if err != nil {
		return ctx, err
	}
	j.release = release
	if j.state, err = readState(ctx, j.run); j.state == nil && err == nil {
		err = j.noSuchRun()
		if create {
			err = j.begin(ctx)
		}
	}
	if err == nil {
		err = j.adopt()
	}
	if err == nil && create {
		err = resume(owned, j)
	}
	return owned, err
}

func (j *job) noSuchRun() error {
	if j.options.Run == "" {
		return usage("%s has no run yet; start one with: %s", j.Name, j.session.Hint(All))
	}
	return usage("%s has no run %q; see its runs with: %s", j.Name, j.options.Run, j.session.Hint("runs"))
}

func (j *job) newState(id string, started time.Time) *state {
	s := &state{Verdicts: map[string]verdict{}}
	s.Report = report.Run{
		Format: report.Format, Pipeline: j.Name, Run: id, Date: cmp.Or(j.options.Date, j.Date), Status: report.Running,
		Started: started, Items: j.ItemNames(), Pages: j.Crawler.PageNames(),
	}
	s.Folder = filepath.Join(j.outputRoot(), folderName(id))
	return s
}

// begin fixes what stays the same for the life of a new run.
func (j *job) begin(ctx context.Context) error {
	loaded, _, err := j.session.store.LastLoaded(ctx)
	if err != nil {
		return err
	}
	j.state = j.newState(j.run.ID, j.run.Started())
	j.Spider, j.Fields = j.CrawlPrint(j.run.Key()), j.Fingerprint(config.FieldsPart)
	if loaded != nil {
		j.LastLoaded = loaded.Started()
	}
	return nil
}

// adopt brings the pipeline and the options into line with a run, or refuses.
func (j *job) adopt() (err error) {
	run := &j.Report
	if j.Pruned {
		return usage("run %q has been pruned, so its items are gone; start a new run", run.Run)
	}
	if j.options.Date != "" && j.options.Date != run.Date {
		return usage("run %q is for %s, and a run's date is fixed; leave out --date, or start a new run", run.Run, run.Date)
	}
	if j.Pipeline, err = j.session.at(run.Date, j.LastLoaded, j.Spider.IsFormat1()); err != nil {
		return err
	}
	if change := j.Change(j.Fields, true, config.FieldsPart); change != "" {
		return usage("the items' fields are not those of run %q (%s); start a new run, or undo the change", run.Run, change)
	}
	if err := j.checkSpider(false); err != nil {
		return err
	}
	j.run.Warehouse = j.Hidden.HideInRequest(j.Warehouse)
	run.Owner, run.BuildURL = j.Owner, cmp.Or(buildURL(j.Hidden), run.BuildURL)
	return j.useOut()
}

func (j *job) checkSpider(aboutToCrawl bool) error {
	change := j.CrawlChange(j.Spider, aboutToCrawl)
	if change == "" && aboutToCrawl && j.SecretChanged(j.Spider, j.run.Key()) {
		change = "a secret has changed"
	}
	if change != "" {
		return usage("the crawl is not that of run %q (%s); start a new run, or undo the change", j.Report.Run, change)
	}
	return nil
}

func (j *job) useOut() (err error) {
	if j.options.Out != "" {
		j.Folder, err = filepath.Abs(j.options.Out)
	}
	return err
}
