package pipeline

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/crawlgate/crawlgate/crawler"
	"github.com/crawlgate/crawlgate/internal/report"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/internal/store"
	"github.com/crawlgate/crawlgate/monitors"
)

// Outcome is how a command left its run.
type Outcome struct {
	Run    report.Run
	Folder string
	// Status is that of the stages that the command stands for. The run's own may be worse.
	Status report.Status
}

// Execute runs All or one stage's command. Whatever goes wrong in a run is in
// the Outcome, and has been alerted; an error means that the run was not touched.
func (s *Session) Execute(ctx context.Context, command string) (Outcome, error) {
	return s.newJob(s.Options).execute(ctx, command, false)
}

func (j *job) execute(ctx context.Context, command string, inBackfill bool) (Outcome, error) {
	if err := j.Need(partsOf(command)...); err != nil {
		return Outcome{}, err
	}
	stages := stagesOf(command)
	starts := stages[0] == Crawl
	if starts && j.options.Run == "" {
		j.options.Run = newRunID(time.Now())
	}
	ctx, err := j.open(ctx, starts)
	defer j.release()
	if err == nil {
		err = j.checkOrder(command)
	}
	if err == nil {
		err = checkFolder(j)
	}
	if _, inUse := errors.AsType[*store.OwnedError](err); inUse || IsUsage(err) || err != nil && ctx.Err() != nil {
		return Outcome{}, err
	} else if err != nil {
		return j.failWithoutLedger(ctx, stages[0], err, inBackfill), nil
	}
	j.Backfill = inBackfill
	if j.Deadline > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, j.Deadline, &crawler.Halt{Reason: stat.Deadline, Message: fmt.Sprintf("the deadline of %s has passed", j.Deadline)})
		defer cancel()
	}
	var statuses []report.Status
	idle := true
	for _, name := range stages {
		if command != All || j.isDue(name) {
			j.runStage(ctx, name)
			idle = false
		}
		if j.run.TakenOver() {
			return Outcome{}, store.ErrTakenOver
		}
		statuses = append(statuses, j.status(name))
		// A crawl that could not go on is still judged, unless it is only paused or left no stats.
		judged := name == Crawl && j.status(name) == report.Error && j.Summary.Stats != nil
		if !isGood(worst(statuses)) && !judged {
			break
		}
	}
	status := worst(statuses)
	if idle { // the folder may have gone, or be another
		if err := j.persist(ctx); err != nil {
			return Outcome{}, err
		}
	}
	j.conclude(context.WithoutCancel(ctx), status, slices.Contains(stages, Load))
	if j.run.TakenOver() {
		return Outcome{}, store.ErrTakenOver
	}
	return Outcome{j.Report, j.Folder, status}, nil
}

// checkOrder refuses a command that has nothing to work on. load refuses for itself, as it is a gate.
func (j *job) checkOrder(command string) error {
	if command == Crawl || command == All && j.isDue(Crawl) {
		return j.checkSpider(true)
	}
	for _, needed := range []string{Crawl, stageOf(command).after} {
		if stageOf(command).after != "" && !isGood(j.status(needed)) {
			return usage("run %q has no finished %s, which %s needs; first: %s", j.Report.Run, needed, command, j.hint(needed))
		}
	}
	return nil
}

// objection says why a stage does not count as passed, or returns "".
func (j *job) objection(name string, inUse bool) string {
	switch status := j.status(name); {
	case status == "":
		return "has not run on this data"
	case status == report.Fail:
		return "failed"
	case !isGood(status):
		return "did not finish"
	}
	if change := j.Change(j.Verdicts[name].Settings, inUse, stageOf(name).parts...); change != "" {
		return "must run again, as " + change
	}
	return ""
}

// isDue reports whether `run` has to do a stage.
func (j *job) isDue(name string) bool {
	switch name {
	case Crawl: // a retry fetches lost and empty pages again
		return !isGood(j.status(Crawl)) || isBad(j.status(Monitor))
	case Export: // the folder may have gone with a workspace
		return j.objection(name, true) != "" || j.isDue(Load) && !j.exportIsInPlace()
	case Load: // a later run may have loaded since
		return j.objection(name, true) != "" || j.options.Rollback
	}
	return j.objection(name, true) != ""
}

func (j *job) runStage(ctx context.Context, name string) {
	done := report.Stage{Name: name, Started: time.Now().UTC()}
	j.void(name)
	var results []monitors.Result
	err := os.MkdirAll(j.Folder, 0o755)
	if err == nil && name == Crawl {
		err = j.announceCrawl(ctx)
	}
	if err == nil {
		results, err = stageOf(name).work(j, ctx)
	}
	done.Seconds = time.Since(done.Started).Seconds()
	halt, overdue := errors.AsType[*crawler.Halt](context.Cause(ctx))
	switch {
	case err == nil:
		results = j.applyWaivers(name, j.withCommands(results))
		done.Status = report.Status(monitors.Worst(results))
	case overdue:
		results = append(results, monitors.Result{Name: "deadline", Kind: monitors.KindFault, Status: monitors.Fail, Message: halt.Message + " during " + name, Next: j.hint(All)})
		done.Status = report.Fail
	case errors.Is(context.Cause(ctx), context.Canceled):
		done.Status = report.Interrupted
	default:
		results, done.Status = append(results, j.errorResult(err)), report.Error
	}
	j.finishStage(context.WithoutCancel(ctx), done, results)
	if !j.run.TakenOver() {
		j.session.logf("%s %s: %s in %.2fs", j.label(), name, j.status(name), done.Seconds)
	}
}

func (j *job) label() string {
	if j.Backfill {
		return j.Name + " " + j.Report.Date
	}
	return j.Name
}

func (j *job) errorResult(err error) monitors.Result {
	result := monitors.Result{Name: "error", Kind: monitors.KindFault, Status: monitors.Fail, Message: j.session.mask(err.Error())}
	if j.Report.Run != "" {
		result.Next = j.hint(All)
	}
	return result
}

// finishStage records a stage. One whose verdict cannot be kept has not passed.
func (j *job) finishStage(ctx context.Context, done report.Stage, results []monitors.Result) {
	record := func() {
		for i := range results {
			results[i] = results[i].MapText(j.Hidden.Hide)
			results[i].Stage = done.Name
		}
		j.record(done, results, j.Fingerprint(stageOf(done.Name).parts...))
	}
	record()
	if err := j.persist(ctx); err != nil && done.Status != report.Error {
		loaded := j.Report.Loaded
		j.void(done.Name)
		done.Status, results, j.Report.Loaded = report.Error, append(results, j.errorResult(err)), loaded
		record()
		_ = j.persist(ctx) // the half that still works shows the error
	}
}

// persist writes the run's folder and its ledger entry, and tries each even if the other fails.
// Both are left alone once they are another owner's.
func (j *job) persist(ctx context.Context) error {
	var past history
	var saveErr error
	if !j.storeDown {
		if past, saveErr = j.past(ctx); saveErr == nil {
			saveErr = j.save(ctx, j.run)
		}
		if saveErr != nil { // after a long sleep, a timeout may be the first sign of a takeover
			brief, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			_ = j.run.Hold(brief) // TakenOver tells
		}
		j.storeDown = saveErr != nil
	}
	if j.Folder == "" || j.run != nil && j.run.TakenOver() {
		return saveErr
	}
	if err := report.Write(j.Folder, j.Report, past.shown); err != nil {
		return fmt.Errorf("write the run's folder: %w", err)
	}
	return saveErr
}

// failWithoutLedger reports an error that kept the run from being opened, such as a store that is down.
func (j *job) failWithoutLedger(ctx context.Context, stage string, err error, inBackfill bool) Outcome {
	j.state, j.storeDown = j.newState(j.options.Run, time.Now().UTC()), true
	if j.options.Run == "" {
		j.Folder = ""
	}
	_ = j.useOut() // then the default folder serves
	if checkFolder(j) != nil {
		j.Folder = ""
	}
	if earlier, err := report.Read(filepath.Join(j.Folder, report.JSONFile)); err == nil && earlier.Run == j.options.Run {
		j.Report = earlier
		j.noteDelivered(earlier.Alerts)
	}
	j.Report.Owner, j.Report.BuildURL, j.Backfill = j.Owner, buildURL(j.Hidden), inBackfill
	j.void(stage)
	result := j.errorResult(err).MapText(j.Hidden.Hide)
	result.Stage = stage
	j.Report.Stages, j.Report.Results = append(j.Report.Stages, report.Stage{Name: stage, Status: report.Error}), append(j.Report.Results, result)
	j.sumUp()
	j.conclude(ctx, report.Error, false)
	return Outcome{j.Report, j.Folder, report.Error}
}
