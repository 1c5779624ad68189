// Package alert tells people of a verdict. Each service has a file and makes one attempt; [Notify] retries around them.
package alert

import (
	"context"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/internal/prose"
	"github.com/crawlgate/crawlgate/internal/secret"
)

// Alert is one entry of `alerts`: one action, and when to take it.
type Alert struct {
	Slack     *Slack        `yaml:"slack" doc:"Post to Slack, by incoming webhook or by bot token."`
	Email     *Email        `yaml:"email" doc:"Send an e-mail through an SMTP server."`
	PagerDuty *PagerDuty    `yaml:"pagerduty" doc:"Open and resolve a PagerDuty incident."`
	Webhook   *Webhook      `yaml:"webhook" secret:"true" doc:"POST the alert as JSON to this URL."`
	Command   []string      `yaml:"command" doc:"Run this program and its arguments, with run.json on standard input."`
	When      []Event       `yaml:"when" enum:"fail,warn,recover,pass" doc:"The outcomes to report; fail includes errors. Default fail, recover and, except for pagerduty, a warning that the run before did not have."`
	Timeout   time.Duration `yaml:"timeout" doc:"The longest that one attempt may take. Default 5s; 10s for email, 30s for command."`
	Retries   *int          `yaml:"retries" doc:"Further attempts after a passing fault, up to 10. Default 2; 0 for command."`

	Dir    string `yaml:"-"`          // where Command runs
	Action Action `yaml:"-" json:"-"` // an action of your own, in place of the five above
}

// Event is an outcome that an alert can be asked to report.
type Event string

// The events. A run that passes or warns after a failed one is also a recovery.
const (
	EventFail    Event = "fail"
	EventWarn    Event = "warn"
	EventRecover Event = "recover"
	EventPass    Event = "pass"
)

// From the most to the least telling.
var events = []Event{EventFail, EventRecover, EventWarn, EventPass}

// Action delivers a notice. Send makes one attempt and must end when ctx does.
// After an error it is tried again, unless the error is marked [Permanent].
type Action interface {
	Send(ctx context.Context, notice Notice) error
}

// ActionFunc makes a function an [Action].
type ActionFunc func(context.Context, Notice) error

// Send implements Action.
func (f ActionFunc) Send(ctx context.Context, notice Notice) error { return f(ctx, notice) }

// service is an action that a pipeline file can configure.
type service interface {
	send(context.Context, Notice) error
	check() error
	// emptySetting names the empty setting that leaves nowhere to send to, if there is one.
	emptySetting() string
	addSecrets(*secret.Set)
}

// route is an alert's action, with its default patience.
type route struct {
	name string
	service
	timeout time.Duration
	retries int
}

const mostRetries = 10

func (a Alert) routes() []route {
	var routes []route
	add := func(present bool, r route) {
		if present {
			routes = append(routes, r)
		}
	}
	add(a.Slack != nil, route{"slack", a.Slack, 5 * time.Second, 2})
	add(a.Email != nil, route{"email", &mailing{Email: a.Email, answered: map[string]error{}}, 10 * time.Second, 2})
	add(a.PagerDuty != nil, route{"pagerduty", a.PagerDuty, 5 * time.Second, 2})
	add(a.Webhook != nil, route{"webhook", a.Webhook, 5 * time.Second, 2})
	// A program that failed may have done half its work, so repeating it is the user's choice.
	add(a.Command != nil, route{"command", command{a.Command, a.Dir}, 30 * time.Second, 0})
	add(a.Action != nil, route{"custom", custom{a.Action}, 10 * time.Second, 2})
	return routes
}

type custom struct{ Action }

func (c custom) send(ctx context.Context, notice Notice) error { return c.Send(ctx, notice) }
func (custom) check() error                                    { return nil }
func (custom) emptySetting() string                            { return "" }
func (custom) addSecrets(*secret.Set)                          {}

// Check returns every mistake in the alerts' settings. It quotes no secret.
func Check(alerts []Alert) error {
	var problems problem.List
	for i, alert := range alerts {
		problems.Nest(problem.Path{}.At(i), alert.check())
	}
	return problems.Err()
}

func (a Alert) check() error {
	var problems problem.List
	routes := a.routes()
	if len(routes) == 0 {
		problems.Add(nil, "an alert needs one of slack, email, pagerduty, webhook or command")
	}
	for i, r := range routes {
		if i > 0 {
			problems.Add(problem.Path{r.name}, "this alert already has %s; give %s an entry of its own", routes[0].name, r.name)
		}
		problems.Nest(problem.Path{r.name}, r.check())
	}
	for i, event := range a.When {
		if !slices.Contains(events, event) {
			problems.Add(problem.Path{"when"}.At(i), "unknown event %q%s", event, problem.Suggest(event, events))
		}
	}
	if a.Timeout < 0 {
		problems.Add(problem.Path{"timeout"}, "timeout is %s; give a time such as 10s", a.Timeout)
	}
	if a.Retries != nil && (*a.Retries < 0 || *a.Retries > mostRetries) {
		problems.Add(problem.Path{"retries"}, "retries is %d; give 0 to %d", *a.Retries, mostRetries)
	}
	return problems.Err()
}

// checkURL accepts an empty address, which skips the alert.
func checkURL(problems *problem.List, key, address string) {
	if address != "" && !prose.IsWholeWebURL(address) {
		problems.Add(problem.Path{key}, "%s is not a URL that starts with https:// or http://", key)
	}
}

// addSecretURL registers an address and each piece of it that could be the key,
// since a server's error may repeat any one of them.
func addSecretURL(secrets *secret.Set, name, address string) {
	secrets.Add(name, address)
	secrets.AddURLPassword(name, address)
	parsed, err := url.Parse(address)
	if err != nil {
		return
	}
	const shortestKey = 8
	pieces := append(strings.Split(parsed.Path, "/"), parsed.RequestURI(), parsed.User.Username())
	for _, values := range parsed.Query() {
		pieces = append(pieces, values...)
	}
	for _, piece := range pieces {
		if len(piece) >= shortestKey {
			secrets.Add(name, piece)
		}
	}
	if password, ok := parsed.User.Password(); ok {
		addEncoded(secrets, name, parsed.User.Username()+":"+password)
	}
}

// addEncoded registers a credential as HTTP and SMTP carry it.
func addEncoded(secrets *secret.Set, name, credential string) {
	secrets.Add(name, base64.StdEncoding.EncodeToString([]byte(credential)))
}

func ifEmpty(value, name string) string {
	if value == "" {
		return name
	}
	return ""
}
