package pipeline

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/crawlgate/crawlgate/internal/alert"
	"github.com/crawlgate/crawlgate/internal/config"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/duck"
	"github.com/crawlgate/crawlgate/internal/pipeline/ledger"
	"github.com/crawlgate/crawlgate/internal/pipeline/stage"
	"github.com/crawlgate/crawlgate/internal/report"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/internal/store"
	"github.com/crawlgate/crawlgate/internal/verdict"
)

// Outcome is how a command left its run.
type Outcome struct {
	Run    report.Run
	Folder string
	// Status is that of the stages that the command stands for. The run's own may be worse.
	Status report.Status
}

// All is the command that runs every stage that is due.
const All = "run"

// execution is one command's way through the stages of a run.
type execution struct {
	run        *openRun
	command    string
	inBackfill bool
	turnToLoad <-chan struct{}
	fresh      []string // the stages that it has run
}

// Execute runs All or one stage's command. Whatever goes wrong in a run is in
// the Outcome, and has been alerted; an error means that the run was not touched.
func (s *Session) Execute(ctx context.Context, command string) (Outcome, error) {
	return (&execution{run: newOpenRun(s, s.Options), command: command}).execute(ctx)
}

func stagesOf(command string) []stage.Stage {
	switch command {
	case All:
		return stage.List
	case ledger.Crawl:
		return stage.List[:stage.Index(ledger.Monitor)+1]
	}
	return []stage.Stage{stage.List[stage.Index(command)]}
}

// partsOf returns the settings that a command needs.
func partsOf(command string) []config.Part {
	parts := []config.Part{config.AlertsPart, config.StorePart}
	for _, step := range stagesOf(command) {
		parts = slices.Concat(parts, step.Parts, step.Needs)
	}
	return parts
}

func (e *execution) execute(ctx context.Context) (Outcome, error) {
	run, first := e.run, stagesOf(e.command)[0]
	if err := run.needs(partsOf(e.command)...); err != nil {
		return Outcome{}, err
	}
	if e.command == All {
		discard := duck.OpenAhead() // for check
		defer discard()
	}
	starts := first.Name == ledger.Crawl
	if starts && run.options.Run == "" {
		run.options.Run = newRunID(time.Now())
	}
	ctx, err := opener{run}.open(ctx, starts)
	defer run.lease.Release()
	if err == nil {
		err = e.checkOrder(first)
	}
	if err == nil {
		err = run.checkFolder()
	}
	if _, inUse := errors.AsType[*store.OwnedError](err); inUse || IsUsage(err) || err != nil && ctx.Err() != nil {
		return Outcome{}, err
	} else if err != nil {
		return e.failWithoutLedger(ctx, first.Name, err), nil
	}
	run.state.Backfill = e.inBackfill
	if deadline := run.pipeline.Deadline; deadline > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, deadline, &journal.Halt{Reason: stat.Deadline, Message: fmt.Sprintf("the deadline of %s has passed", deadline)})
		defer cancel()
	}
	var statuses []report.Status
	for _, step := range stagesOf(e.command) {
		if e.command != All || step.IsDue(e.inputOf(step)) {
			e.runStage(ctx, step)
		}
		if run.lease.TakenOver() {
			return Outcome{}, store.ErrTakenOver
		}
		statuses = append(statuses, run.state.StatusOf(step.Name))
		// A crawl that could not go on is still judged, unless it is only paused or left no stats.
		judged := step.Name == ledger.Crawl && run.state.StatusOf(ledger.Crawl) == report.Error && run.state.Summary.Stats != nil
		if !ledger.IsGood(ledger.Worst(statuses)) && !judged {
			break
		}
	}
	status := ledger.Worst(statuses)
	if e.fresh == nil { // the folder may have gone, or be another
		if err := run.persist(ctx); err != nil {
			return Outcome{}, err
		}
	}
	e.conclude(context.WithoutCancel(ctx), status)
	if run.lease.TakenOver() {
		return Outcome{}, store.ErrTakenOver
	}
	return Outcome{run.state.Report, run.state.Folder, status}, nil
}

func (e *execution) inputOf(step stage.Stage) stage.Input {
	run := e.run
	return stage.Input{
		Pipeline: run.pipeline, State: *run.state, Past: run.past, Store: run.session.store, Run: run.stored, Lease: run.lease,
		Earlier: stage.List[:stage.Index(step.Name)], Fresh: e.fresh, Rollback: run.options.Rollback, TurnToLoad: e.turnToLoad,
		Hints: run.hints(), Label: run.label(), Logf: run.session.logf,
	}
}

// checkOrder refuses a command that has nothing to work on. load refuses for itself, as it is a gate.
func (e *execution) checkOrder(first stage.Stage) error {
	run := e.run
	if e.command == ledger.Crawl || e.command == All && first.IsDue(e.inputOf(first)) {
		return run.checkSpider(true)
	}
	for _, needed := range []string{ledger.Crawl, first.After} {
		if first.After != "" && !ledger.IsGood(run.state.StatusOf(needed)) {
			return usage("run %q has no finished %s, which %s needs; first: %s", run.state.Report.Run, needed, e.command, run.hints().Command(needed))
		}
	}
	return nil
}

func (e *execution) runStage(ctx context.Context, step stage.Stage) {
	run, done := e.run, report.Stage{Name: step.Name, Started: time.Now().UTC()}
	if earlier, judged := run.state.Verdicts[step.Name]; judged && step.Name == ledger.Check && run.pipeline.Prints.Change(earlier.Settings, true, step.Parts...) != "" {
		run.state.Unwaive(step.Name) // a check of the same name may now fail other rows
	}
	run.state.Void(step.Name)
	var out stage.Output
	err := os.MkdirAll(run.state.Folder, 0o755)
	if err == nil && step.Name == ledger.Crawl {
		err = run.announceCrawl(ctx)
	}
	if err == nil {
		in := e.inputOf(step)
		in.Follow = func(line func() string) func() { return run.follow(ctx, line) }
		out, err = step.Work(ctx, in)
		out.AddTo(run.state)
	}
	e.fresh, done.Seconds = append(e.fresh, step.Name), time.Since(done.Started).Seconds()
	results := out.Results
	halt, overdue := errors.AsType[*journal.Halt](context.Cause(ctx))
	switch {
	case err == nil:
		results = run.state.ApplyWaivers(step.Name, run.hints().Fill(results))
		done.Status = report.Status(verdict.Worst(results))
	case overdue:
		results = append(results, verdict.Result{Name: "deadline", Kind: verdict.KindFault, Status: verdict.Fail, Message: halt.Message + " during " + step.Name, Next: run.hints().GoOn()})
		done.Status = report.Fail
	case errors.Is(context.Cause(ctx), context.Canceled):
		done.Status = report.Interrupted
	default:
		results, done.Status = append(results, run.errorResult(err)), report.Error
	}
	run.finishStage(context.WithoutCancel(ctx), done, results, run.pipeline.Prints.Of(step.Parts...))
	if !run.lease.TakenOver() {
		run.session.logf("%s %s: %s in %.2fs", run.label(), step.Name, run.state.StatusOf(step.Name), done.Seconds)
	}
}

// failWithoutLedger reports an error that kept the run from being opened, such as a store that is down.
func (e *execution) failWithoutLedger(ctx context.Context, name string, err error) Outcome {
	run := e.run
	run.state, run.storeErr = run.newState(run.options.Run, time.Now().UTC()), err
	if run.options.Run == "" {
		run.state.Folder = ""
	}
	_ = run.useOut() // then the default folder serves
	if run.checkFolder() != nil {
		run.state.Folder = ""
	}
	if earlier, err := report.Read(filepath.Join(run.state.Folder, report.JSONFile)); err == nil && earlier.Run == run.options.Run {
		run.state.Report = earlier
		noteDelivered(run.state, earlier.Alerts)
	}
	run.state.Report.Owner, run.state.Backfill = run.pipeline.Owner, e.inBackfill
	run.noteAddresses()
	run.state.Void(name)
	result := run.errorResult(err).MapText(run.pipeline.Hidden.Hide)
	result.Stage = name
	run.state.Report.Stages, run.state.Report.Results = append(run.state.Report.Stages, report.Stage{Name: name, Status: report.Error}), append(run.state.Report.Results, result)
	run.state.SumUp()
	e.conclude(ctx, report.Error)
	return Outcome{run.state.Report, run.state.Folder, report.Error}
}

// conclude ends a command: it sends the news, once, and applies keep after a load.
func (e *execution) conclude(ctx context.Context, status report.Status) {
	run, loaded := e.run, ledger.IsGood(status) && (e.command == All || e.command == ledger.Load)
	var past ledger.History
	if run.storeErr == nil {
		past, _ = run.past.Read(ctx) // without it, a recovery is only not announced
		if errors.Is(run.lease.Hold(ctx), store.ErrTakenOver) {
			return // the news is the new owner's to send
		}
	}
	savedPages := run.storeErr == nil && status != report.Interrupted && e.hasNewEvidence() && pageSaver{run.pipeline, run.stored, run.hints(), run.state.Folder}.renew(ctx, &run.state.Report)
	alerts := alerter{run.session.Pipeline}
	trace := alerts.trace("run")
	switch {
	case run.state.Backfill:
	case ledger.IsBad(status):
		run.state.Troubled = true
		if run.storeErr == nil {
			run.proposeRepair(ctx, past, e.fresh)
		}
		if run.storeErr != nil || past.Superseded { // the next run will not find this failure as the ledger's last
			trace.leave()
		}
		alerts.tell(ctx, run.pipeline.Alerts, run.state, failedNews, alert.Notice{Events: []alert.Event{alert.EventFail}})
	case loaded:
		traced := slices.Contains(e.fresh, ledger.Load) && run.state.Report.Loaded != nil && trace.clear()
		if traced {
			run.state.Alerted = nil
		}
		alerts.tell(ctx, run.pipeline.Alerts, run.state, loadedNews, alert.Notice{
			Events:     goodEvents(run.state.Report.Status, traced || past.Failing || run.state.Troubled),
			NewWarning: past.HasNewWarning(ctx, run.state.Report.Results),
		})
	}
	if len(run.state.Report.Alerts) > 0 || ledger.IsBad(status) || savedPages {
		_ = run.persist(ctx) // the verdict stands, and has been sent
	}
	if run.storeErr == nil && status != report.Interrupted && (slices.Contains(e.fresh, ledger.Crawl) || loaded) {
		run.session.retainPages(ctx)
	}
	if loaded && run.pipeline.Keep != (config.Keep{}) && !run.state.Backfill {
		applyKeep(ctx, run.session)
		_ = run.writeReport(ctx, run.state.Report, past) // without its links to the runs that have gone
	}
	run.updateIndexes(ctx, past)
}

// hasNewEvidence reports whether the command has fetched pages, or found a problem.
func (e *execution) hasNewEvidence() bool {
	isNew := func(problem verdict.Result) bool { return slices.Contains(e.fresh, problem.Stage) }
	return slices.Contains(e.fresh, ledger.Crawl) || slices.ContainsFunc(verdict.Problems(e.run.state.Report.Results), isNew)
}
