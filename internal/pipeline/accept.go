package pipeline

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/crawlgate/crawlgate/internal/report"
	"github.com/crawlgate/crawlgate/monitors"
)

// waiver is a failure that a person has accepted. It holds for as long as the stage's data is the same.
type waiver struct {
	Stage string        `json:"stage"`
	Kind  monitors.Kind `json:"kind,omitempty"`
	Name  string        `json:"name"`
	Item  string        `json:"item"`
	Data  string        `json:"data"`
}

func (s *state) waiverFor(stage string, result monitors.Result) waiver {
	return waiver{stage, result.Kind, result.Name, result.Item, s.data(stage)}
}

func (s *state) isWaived(stage string, result monitors.Result) bool {
	return slices.Contains(s.Waivers, s.waiverFor(stage, result)) || result.Kind == monitors.KindReplacement && s.partIsEnough()
}

// partIsEnough reports whether a person has accepted that a limit cut this crawl short. It may then replace any rows.
func (s *state) partIsEnough() bool {
	return s.cutShort() && slices.ContainsFunc(s.Waivers, func(w waiver) bool { return w.Name == cutShortGate && w.Data == s.data(Monitor) })
}

func (s *state) applyWaivers(stage string, results []monitors.Result) []monitors.Result {
	for i, result := range results {
		if result.Status == monitors.Fail && s.isWaived(stage, result) {
			results[i].Status, results[i].Accepted, results[i].Next = monitors.Warn, true, ""
		}
	}
	return results
}

// canAccept reports whether a failure is a judgement on the data, and not a broken proof or an error.
func canAccept(result monitors.Result) bool {
	if result.Kind != "" {
		return result.Kind == monitors.KindReplacement
	}
	// A fault that was stored before results had kinds differs from a check in having no item.
	return result.Stage == Monitor || result.Stage == Check && result.Item != ""
}

// Accept passes the run's failed monitors and checks, so that it can go on, and starts the baseline anew from it.
func (s *Session) Accept(ctx context.Context, by, reason string) (Outcome, error) {
	if strings.TrimSpace(reason) == "" {
		return Outcome{}, usage("accept needs --reason: say why the failure is right")
	}
	j := s.newJob(s.Options)
	ctx, err := j.open(ctx, false)
	defer j.release()
	if err != nil {
		return Outcome{}, err
	}
	var stages []string
	refusal := usage("run %q has no failed monitor or check to accept", j.Report.Run)
	for _, result := range j.Report.Results {
		switch {
		case result.Status != monitors.Fail:
		case canAccept(result) && j.status(result.Stage) == report.Fail && isGood(j.status(Crawl)):
			j.Waivers, stages = append(j.Waivers, j.waiverFor(result.Stage, result)), append(stages, result.Stage)
		default:
			refusal = usage("accept passes only monitors and checks, and run %q failed %s at %s: %s", j.Report.Run, result.Name, result.Stage, result.Message)
			if result.Stage != Load { // the load is judged anew in any case
				return Outcome{}, refusal
			}
		}
	}
	// A run that was cut short may only have warned so far, but the load would refuse it.
	if j.cutShort() && j.Report.Loaded == nil && !j.partIsEnough() {
		j.Waivers = append(j.Waivers, j.waiverFor(Monitor, monitors.Result{Kind: monitors.KindReplacement, Name: cutShortGate}))
		if stages == nil {
			stages = []string{Monitor}
		}
	}
	if stages == nil {
		return Outcome{}, refusal
	}
	if err := checkFolder(j); err != nil {
		return Outcome{}, err
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(stages))) {
		j.Report.Accepted = append(j.Report.Accepted, report.Acceptance{By: by, Reason: j.Hidden.Hide(reason), At: time.Now().UTC(), Stage: name})
	}
	j.void(Load)
	j.Alerted = nil // a later gate's failure is news
	for i, done := range j.Report.Stages {
		if from := slices.IndexFunc(j.Report.Results, func(r monitors.Result) bool { return r.Stage == done.Name }); from >= 0 && done.Status == report.Fail {
			j.applyWaivers(done.Name, j.Report.Results[from:])
			j.Report.Stages[i].Status = report.Warn
		}
	}
	j.sumUp()
	if err := j.persist(ctx); err != nil {
		return Outcome{}, err
	}
	s.logf("accepted; go on with: %s", j.hint(All))
	return Outcome{j.Report, j.Folder, j.Report.Status}, nil
}
