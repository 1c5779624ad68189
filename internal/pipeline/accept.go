package pipeline

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/crawlgate/crawlgate/internal/pipeline/ledger"
	"github.com/crawlgate/crawlgate/internal/report"
	"github.com/crawlgate/crawlgate/internal/verdict"
)

// Accept passes the run's failed monitors and checks, so that it can go on, and starts the baseline anew from it.
func (s *Session) Accept(ctx context.Context, by, reason string) (Outcome, error) {
	if strings.TrimSpace(reason) == "" {
		return Outcome{}, usage("accept needs --reason: say why the failure is right")
	}
	run := newOpenRun(s, s.Options)
	ctx, err := opener{run}.open(ctx, false)
	defer run.lease.Release()
	if err != nil {
		return Outcome{}, err
	}
	var stages []string
	refusal := usage("run %q has no failed monitor or check to accept", run.state.Report.Run)
	for _, result := range run.state.Report.Results {
		switch {
		case result.Status != verdict.Fail:
		case ledger.CanAccept(result) && run.state.StatusOf(result.Stage) == report.Fail && ledger.IsGood(run.state.StatusOf(ledger.Crawl)):
			run.state.Waive(result.Stage, result)
			stages = append(stages, result.Stage)
		default:
			refusal = usage("accept passes only monitors and checks, and run %q failed %s at %s: %s", run.state.Report.Run, result.Name, result.Stage, result.Message)
			if result.Stage != ledger.Load { // the load is judged anew in any case
				return Outcome{}, refusal
			}
		}
	}
	// A run that was cut short may only have warned so far, but the load would refuse it.
	if run.state.CutShort() && run.state.Report.Loaded == nil && !run.state.PartIsEnough() {
		run.state.Waive(ledger.Monitor, verdict.Result{Kind: verdict.KindReplacement, Name: ledger.CutShortGate})
		if stages == nil {
			stages = []string{ledger.Monitor}
		}
	}
	if stages == nil {
		return Outcome{}, refusal
	}
	if err := run.checkFolder(); err != nil {
		return Outcome{}, err
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(stages))) {
		run.state.Report.Accepted = append(run.state.Report.Accepted, report.Acceptance{By: by, Reason: run.pipeline.Hidden.Hide(reason), At: time.Now().UTC(), Stage: name})
	}
	run.state.Void(ledger.Load)
	run.state.Alerted = nil // a later gate's failure is news
	for i, done := range run.state.Report.Stages {
		if from := slices.IndexFunc(run.state.Report.Results, func(r verdict.Result) bool { return r.Stage == done.Name }); from >= 0 && done.Status == report.Fail {
			run.state.ApplyWaivers(done.Name, run.state.Report.Results[from:])
			run.state.Report.Stages[i].Status = report.Warn
		}
	}
	run.state.SumUp()
	if err := run.persist(ctx); err != nil {
		return Outcome{}, err
	}
	run.updateIndexes(ctx, ledger.History{})
	s.logf("accepted; go on with: %s", run.hints().GoOn())
	return Outcome{run.state.Report, run.state.Folder, run.state.Report.Status}, nil
}
