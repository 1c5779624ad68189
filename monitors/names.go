package monitors

import (
	"context"

	"github.com/crawlgate/crawlgate/internal/alert"
	"github.com/crawlgate/crawlgate/internal/verdict"
)

// What every gate yields.
type (
	// Result is one verdict: its Status, and a Message that says what was seen against what was expected.
	Result = verdict.Result
	// Status is Pass, Warn, Fail or Skip.
	Status = verdict.Status
	// Severity says what a broken rule means for the run. The empty one means SeverityFail.
	Severity = verdict.Severity
	// Sample is a small table of offending rows.
	Sample = verdict.Sample
	// Amount is a limit as a person writes it: 1000, 0.5 or 20%.
	Amount = verdict.Amount
)

// The statuses and the severities.
const (
	Pass = verdict.Pass
	Warn = verdict.Warn
	Fail = verdict.Fail
	Skip = verdict.Skip

	SeverityFail = verdict.SeverityFail
	SeverityWarn = verdict.SeverityWarn
	SeverityOff  = verdict.SeverityOff
)

// Worst returns Fail if any result failed, else Warn if any warned, else Pass.
func Worst(results []Result) Status { return verdict.Worst(results) }

// Telling people.
type (
	// Alert is one entry of `alerts`: one action, and When to take it.
	Alert = alert.Alert
	// Notice is what alerts report. Its Title, Summary and Text put it into words.
	Notice = alert.Notice
	// Event is an outcome that an alert can be asked to report.
	Event = alert.Event
	// Action delivers a notice. Its Send makes one attempt, and must end when its context does.
	Action = alert.Action
	// ActionFunc makes a function an [Action].
	ActionFunc = alert.ActionFunc
	// Delivery records what became of one alert. Its Status is "delivered", "skipped" or "failed".
	Delivery = alert.Delivery
	// Slack posts one Block Kit message.
	Slack = alert.Slack
	// Email sends one plain-text message over SMTP.
	Email = alert.Email
	// PagerDuty keeps one incident for a failing pipeline.
	PagerDuty = alert.PagerDuty
	// Webhook posts the notice as JSON.
	Webhook = alert.Webhook
)

// The events. A run that passes or warns after a failed one is also a recovery.
const (
	EventFail    = alert.EventFail
	EventWarn    = alert.EventWarn
	EventRecover = alert.EventRecover
	EventPass    = alert.EventPass
)

// Notify sends the notice through each alert that asks for one of its events, and returns what became of those.
func Notify(ctx context.Context, alerts []Alert, notice Notice) []Delivery {
	return alert.Notify(ctx, alerts, notice)
}

// Permanent marks an action's error as one that trying again would not cure.
func Permanent(err error) error { return alert.Permanent(err) }
