package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/crawlgate/crawlgate/internal/config"
	"github.com/crawlgate/crawlgate/internal/report"
	"github.com/crawlgate/crawlgate/internal/secret"
	"github.com/crawlgate/crawlgate/internal/store"
	"github.com/crawlgate/crawlgate/monitors"
)

func buildURL(hidden *secret.Set) string { return hidden.Hide(os.Getenv("BUILD_URL")) }

// The news that a run has for each entry of alerts, once.
const (
	failedNews = "failed"
	loadedNews = "loaded"
)

// conclude ends a command: it sends the news, once, and applies keep after a load.
func (j *job) conclude(ctx context.Context, status report.Status, mayHaveLoaded bool) {
	loaded := mayHaveLoaded && isGood(status)
	var past history
	if !j.storeDown {
		past, _ = j.past(ctx) // without it, a recovery is only not announced
		if errors.Is(j.run.Hold(ctx), store.ErrTakenOver) {
			return // the news is the new owner's to send
		}
	}
	trace := j.session.trace("run")
	switch {
	case j.Backfill:
	case isBad(status):
		if j.Troubled = true; j.storeDown || past.superseded { // the next run will not find this failure as the ledger's last
			trace.leave()
		}
		j.tell(ctx, failedNews, monitors.EventFail)
	case loaded:
		traced := j.loaded && trace.clear()
		if traced {
			j.Alerted = nil
		}
		j.tell(ctx, loadedNews, goodEvents(j.Report.Status, traced || past.failing || j.Troubled)...)
	}
	if len(j.Report.Alerts) > 0 || isBad(status) {
		_ = j.persist(ctx) // the verdict stands, and has been sent
	}
	if loaded && j.Keep != (config.Keep{}) && !j.Backfill {
		j.session.applyKeep(ctx)
	}
}

func goodEvents(status report.Status, recovered bool) []monitors.Event {
	events := []monitors.Event{monitors.Event(status)}
	if recovered {
		events = append(events, monitors.EventRecover)
	}
	return events
}

// tell sends news of the run to each entry of alerts that has not had it yet.
func (j *job) tell(ctx context.Context, news string, events ...monitors.Event) {
	alerts := slices.Clone(j.Alerts)
	for entry := range alerts {
		if j.Alerted[entry] == news {
			alerts[entry].When = []monitors.Event{"never"}
		}
	}
	run := j.Report
	notice := monitors.Notice{Events: events, Run: run.Run, Date: run.Date, Status: string(run.Status), Results: run.Results, Folder: j.Folder}
	notice.RunJSON, _ = run.JSON() // a command then gets no input
	deliveries := j.session.notify(ctx, alerts, notice)
	for _, delivery := range deliveries {
		j.Report.Alerts = slices.DeleteFunc(j.Report.Alerts, func(earlier monitors.Delivery) bool {
			return earlier.Entry == delivery.Entry && !reachedAnyone(earlier)
		})
	}
	j.Report.Alerts = append(j.Report.Alerts, deliveries...)
	j.noteDelivered(deliveries)
}

// reachedAnyone reports whether sending again would repeat the news.
func reachedAnyone(delivery monitors.Delivery) bool {
	return delivery.Status == monitors.Delivered || delivery.Partial
}

func (s *state) noteDelivered(deliveries []monitors.Delivery) {
	if s.Alerted == nil {
		s.Alerted = map[int]string{}
	}
	for _, delivery := range deliveries {
		if reachedAnyone(delivery) && delivery.Event == string(monitors.EventFail) {
			s.Alerted[delivery.Entry] = failedNews
		} else if reachedAnyone(delivery) {
			s.Alerted[delivery.Entry] = loadedNews
		}
	}
}

func (s *Session) notify(ctx context.Context, alerts []monitors.Alert, notice monitors.Notice) []monitors.Delivery {
	notice.Pipeline, notice.Owner, notice.BuildURL = s.Name, s.Owner, buildURL(s.Hidden)
	deliveries := monitors.Notify(ctx, alerts, notice)
	for i := range deliveries {
		deliveries[i].Error = s.Hidden.Hide(deliveries[i].Error)
	}
	return deliveries
}

// trace is a file that remembers a failure which no ledger entry does, so that its end is announced.
type trace string

func (s *Session) trace(topic string) trace {
	return trace(filepath.Join(s.Data, "output", s.Name, ".failing-"+topic))
}

func (t trace) leave() {
	// Without the file, a recovery is only not announced.
	_ = os.MkdirAll(filepath.Dir(string(t)), 0o755)
	_ = os.WriteFile(string(t), nil, 0o644)
}

// clear reports whether there was a trace.
func (t trace) clear() bool { return os.Remove(string(t)) == nil }

// Finding is the outcome of a command that judges something other than one run.
type Finding struct {
	Pipeline string              `json:"pipeline"`
	Status   report.Status       `json:"status"`
	Results  []monitors.Result   `json:"results"`
	Alerts   []monitors.Delivery `json:"alerts,omitempty"`
}

// announce alerts if results fail or err is set, and when such a failure has ended.
func (s *Session) announce(ctx context.Context, topic, stage string, results []monitors.Result, err error, details ...string) Finding {
	finding := Finding{Pipeline: s.Name, Status: report.Status(monitors.Worst(results))}
	if err != nil {
		finding.Status, results = report.Error, append(results, monitors.Result{Name: "error", Kind: monitors.KindFault, Status: monitors.Fail, Message: err.Error()})
	}
	for _, result := range results {
		result.Stage = stage
		finding.Results = append(finding.Results, result.MapText(s.Hidden.Hide))
	}
	if ctx.Err() != nil {
		finding.Status = report.Interrupted
		return finding
	}
	notice := monitors.Notice{Topic: topic, Status: string(finding.Status), Results: finding.Results, Details: details, Events: []monitors.Event{monitors.EventFail}}
	if trace := s.trace(topic); isBad(finding.Status) {
		trace.leave()
	} else {
		notice.Events = goodEvents(finding.Status, trace.clear())
	}
	notice.RunJSON, _ = json.Marshal(finding) // a command then gets no input
	finding.Alerts = s.notify(ctx, s.Alerts, notice)
	return finding
}

// TestAlerts sends a test through every entry of alerts.
func (s *Session) TestAlerts(ctx context.Context) ([]monitors.Delivery, error) {
	if err := s.Need(config.AlertsPart); err != nil {
		return nil, err
	}
	if len(s.Alerts) == 0 {
		return nil, usage("the pipeline has no alerts to test")
	}
	notice := monitors.Notice{Test: true, Date: s.Date, Status: string(report.Pass)}
	notice.RunJSON, _ = report.Run{Format: report.Format, Pipeline: s.Name, Run: "test", Date: s.Date, Status: report.Pass}.JSON() // plain data
	return s.notify(ctx, s.Alerts, notice), nil
}
