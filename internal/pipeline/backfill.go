package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/crawlgate/crawlgate/internal/config"
	"github.com/crawlgate/crawlgate/internal/pipeline/hint"
	"github.com/crawlgate/crawlgate/internal/pipeline/ledger"
	"github.com/crawlgate/crawlgate/internal/report"
	"github.com/crawlgate/crawlgate/internal/store"
	"github.com/crawlgate/crawlgate/internal/verdict"
	"github.com/crawlgate/crawlgate/internal/warehouse"
)

// MaxBackfillDays is the most dates in one backfill.
const MaxBackfillDays = 10_000

// Backfill is a range of logical dates to run.
type Backfill struct {
	From, To string
	// Reprocess says which dates that have a run get a new one: none, failed or all.
	Reprocess       string
	Parallel        int
	Reverse, DryRun bool
}

// Day is what a backfill does with one date.
type Day struct {
	Date string `json:"date"`
	// Action is start, resume or skip.
	Action string `json:"action"`
	// Run is the date's run as it stands, if it has one.
	Run *report.Run `json:"run,omitempty"`
}

// The actions on a Day.
const (
	startDay  = "start"
	resumeDay = "resume"
	skipDay   = "skip"
)

// Backfill runs each date, and sends one alert for them all. A dry run only returns the plan.
func (s *Session) Backfill(ctx context.Context, b Backfill) ([]Day, Finding, error) {
	dates, err := b.dates(s)
	if err != nil {
		return nil, Finding{}, err
	}
	var days []Day
	if err = s.connect(ctx, partsOf(All)...); err == nil {
		days, err = b.plan(ctx, s.store, dates)
	}
	if IsUsage(err) || b.DryRun {
		return days, Finding{Pipeline: s.Name, Status: report.Pass}, err
	}
	if err == nil {
		runDays(ctx, s, days, b.Parallel)
	}
	results, details := b.judge(days, s.Hints)
	finding := alerter{s.Pipeline}.announce(ctx, "backfill", ledger.Load, results, err, details...)
	if ledger.IsGood(finding.Status) && s.Keep != (config.Keep{}) {
		applyKeep(ctx, s)
	}
	return days, finding, nil
}

func merges(p *config.Pipeline) bool {
	return slices.ContainsFunc(p.Items, func(item config.Item) bool { return item.Load.Mode == warehouse.Merge })
}

func (b Backfill) dates(s *Session) ([]string, error) {
	if err := errors.Join(CheckDate("--from", b.From), CheckDate("--to", b.To)); err != nil {
		return nil, err
	}
	replaced := slices.IndexFunc(s.Items, func(item config.Item) bool { return !item.Incremental() })
	switch today := time.Now().In(s.Zone).Format(time.DateOnly); {
	case b.From == "" || b.To == "" || b.From > b.To:
		return nil, usage("backfill needs --from and --to, with the first no later than the second")
	case b.To > today:
		return nil, usage("--to %s is in the future; today is %s in %s", b.To, today, s.Zone)
	case !slices.Contains([]string{"none", "failed", "all"}, b.Reprocess):
		return nil, usage("--reprocess is none, failed or all, not %q", b.Reprocess)
	case b.Parallel < 1:
		return nil, usage("--parallel is at least 1")
	case !s.Uses(config.DateVariable, config.CrawlPart):
		return nil, usage("the crawl does not use ${date}, so a backfill would label today's pages with old dates")
	case replaced >= 0:
		return nil, usage("each date would replace the others in %s; set its load mode to partition or merge", s.Items[replaced].Name)
	case b.Reverse && merges(s.Pipeline) && !s.Options.Rollback:
		return nil, usage("under merge, --reverse would write older rows over newer ones; leave it out, or allow that with --rollback")
	}
	var dates []string
	for day, _ := time.Parse(time.DateOnly, b.From); day.Format(time.DateOnly) <= b.To; day = day.AddDate(0, 0, 1) {
		dates = append(dates, day.Format(time.DateOnly))
		if len(dates) > MaxBackfillDays {
			return nil, usage("a backfill has at most %d dates; split the range", MaxBackfillDays)
		}
	}
	if b.Reverse {
		slices.Reverse(dates)
	}
	return dates, nil
}

// plan looks at each date's last load or, if it has none, at its newest run.
func (b Backfill) plan(ctx context.Context, runs *store.Store, dates []string) ([]Day, error) {
	standing, resumable := map[string]*report.Run{}, map[string]bool{}
	err := runs.History(ctx, func(entry store.Entry) (bool, error) {
		run, err := ledger.CurrentOverview(ctx, entry)
		if known := standing[run.Report.Date]; known == nil || known.Loaded == nil && run.Report.Loaded != nil {
			standing[run.Report.Date], resumable[run.Report.Date] = &run.Report, !entry.Pruned
		}
		return true, err
	})
	days := make([]Day, len(dates))
	for i, date := range dates {
		day := Day{Date: date, Action: startDay, Run: standing[date]}
		switch run := day.Run; {
		case run == nil:
		case run.Status == report.Running:
			day.Action = skipDay
		case b.Reprocess == "all" || b.Reprocess == "failed" && run.Loaded == nil && ledger.IsBad(run.Status):
		case run.Loaded != nil || ledger.IsBad(run.Status):
			day.Action = skipDay
		case resumable[date]:
			day.Action = resumeDay
		}
		days[i] = day
	}
	return days, err
}

func runDays(ctx context.Context, s *Session, days []Day, parallel int) {
	var group errgroup.Group
	group.SetLimit(parallel)
	// Under merge the dates load in order, however they crawl.
	var previous chan struct{}
	for i := range days {
		if day := &days[i]; day.Action != skipDay && ctx.Err() == nil {
			before, done := previous, make(chan struct{})
			if merges(s.Pipeline) {
				previous = done
			}
			group.Go(func() error {
				defer close(done)
				runDay(ctx, s, day, before)
				if before != nil {
					<-before
				}
				return nil
			})
		}
	}
	_ = group.Wait() // each day holds its own outcome
}

func runDay(ctx context.Context, s *Session, day *Day, before <-chan struct{}) {
	options := s.Options
	// Live lines of several dates would overwrite each other.
	options.Date, options.Out, options.Log = day.Date, "", &Log{Out: s.Options.Log.Out}
	options.Run = "backfill-" + day.Date + "-" + newRunID(time.Now())
	if day.Action == resumeDay {
		options.Run = day.Run.Run
	}
	outcome, err := (&execution{run: newOpenRun(s, options), command: All, inBackfill: true, turnToLoad: before}).execute(ctx)
	switch {
	case err == nil:
		day.Run = &outcome.Run
	case IsUsage(err) && day.Action == resumeDay: // the pipeline has changed since
		day.Action = startDay
		runDay(ctx, s, day, before)
	default:
		failure := errorResult(s.Hidden.Hide(err.Error()))
		failure.Stage = ledger.Crawl
		day.Run = &report.Run{Format: report.Format, Pipeline: s.Name, Run: options.Run, Date: day.Date, Status: report.Error, Results: []verdict.Result{failure}}
	}
}

// judge sums a backfill up in one result, and a line for each date that did not load.
func (b Backfill) judge(days []Day, hints hint.Pipeline) (results []verdict.Result, details []string) {
	loaded, ran, warned := 0, 0, false
	for _, day := range days {
		if day.Action != skipDay {
			ran++
		}
		switch {
		case day.Run == nil:
			details = append(details, day.Date+": not started")
		case day.Run.Loaded != nil:
			loaded, warned = loaded+1, warned || day.Action != skipDay && day.Run.Status == report.Warn
		default:
			cause := string(day.Run.Status)
			if at := slices.IndexFunc(day.Run.Results, ledger.HasFailed); at >= 0 {
				cause = day.Run.Results[at].Name + ": " + day.Run.Results[at].Message
			}
			details = append(details, day.Date+": "+cause)
		}
	}
	if days == nil {
		return nil, nil
	}
	result := verdict.Result{
		Name: "backfill", Status: verdict.SeverityWarn.Verdict(!warned), Observed: fmt.Sprint(loaded), Expected: fmt.Sprint(len(days)), Value: new(float64(loaded)),
		Message: fmt.Sprintf("%d of %d dates from %s to %s are loaded; %d ran now", loaded, len(days), b.From, b.To, ran),
	}
	if loaded < len(days) {
		result.Status, result.Next = verdict.Fail, hints.Command("backfill", "--from", b.From, "--to", b.To, "--reprocess", "failed")
	}
	return []verdict.Result{result}, details
}
