package alert

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/crawlgate/crawlgate/internal/testing/testenv"
	"github.com/crawlgate/crawlgate/internal/testing/texttest"
	"github.com/crawlgate/crawlgate/internal/verdict"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const stage, page = "monitor", "https://example.org/articles/7.html"

func failure() Notice {
	return Notice{
		Events: []Event{EventFail}, Status: "fail", Pipeline: "forum", Owner: "data-platform", Run: "nightly-12", Date: "2026-03-01",
		BuildURL: "https://ci.example.org/job/forum/12/", Folder: "output/forum/nightly-12",
		Results: []verdict.Result{
			{Stage: stage, Name: "finished", Status: verdict.Pass, Message: "the crawl finished"},
			{Stage: stage, Name: "garbled", Item: "post", Status: verdict.Warn, Message: "1 of 900 items hold garbled text"},
			{
				Stage: stage, Name: "dropped", Item: "post", Status: verdict.Fail, Observed: "30%", Expected: "at most 10%", Message: "300 of 1,000 items dropped",
				Details: []string{"300 × title is missing (<!channel> & co)"}, Examples: []string{page}, Next: "crawlgate try forum.yaml " + page,
				Sample: &verdict.Sample{Columns: []string{"title"}, Rows: [][]*string{{new("a sample row")}}},
			},
		},
	}
}

// What every message for people must say of failure().
var explanation = []string{
	"forum failed at monitor", "FAIL  dropped [post]: 300 of 1,000 items dropped", "Observed: 30%. Expected: at most 10%.", "(<!channel> & co)",
	"e.g. " + page, "Next: crawlgate try forum.yaml " + page, "WARN  garbled", "Owner: data-platform", "Run: nightly-12", "https://ci.example.org/job/forum/12/",
}

func outcome(status string, events ...Event) Notice {
	return Notice{Pipeline: "forum", Status: status, Events: events}
}

// send delivers through one alert, and checks the delivery's status.
func send(t *testing.T, alert Alert, notice Notice, want string) Delivery {
	t.Helper()
	deliveries := Notify(t.Context(), []Alert{alert}, notice)
	if len(deliveries) != 1 || deliveries[0].Status != want {
		t.Fatalf("want one delivery %s, got %+v", want, deliveries)
	}
	return deliveries[0]
}

func TestWhen(t *testing.T) {
	test := Notice{Pipeline: "forum", Test: true}
	for _, c := range []struct {
		when   []Event
		notice Notice
		titles []string
	}{
		{nil, failure(), []string{"forum failed at monitor"}},
		{nil, outcome("error", EventFail), []string{"forum ended with an error"}},
		{nil, outcome("pass", EventPass), nil},
		{nil, outcome("warn", EventWarn), nil},
		{nil, outcome("pass", EventRecover, EventPass), []string{"forum recovered"}},
		{events, outcome("warn", EventWarn, EventRecover), []string{"forum recovered, with warnings"}},
		{[]Event{EventWarn}, outcome("warn", EventRecover, EventWarn), []string{"forum passed with warnings"}},
		{[]Event{EventPass}, failure(), nil},
		{[]Event{EventPass}, test, []string{test.Title()}},
	} {
		var titles []string
		record := ActionFunc(func(_ context.Context, n Notice) error {
			titles = append(titles, n.Title())
			return nil
		})
		if deliveries := Notify(t.Context(), []Alert{{Action: record, When: c.when}}, c.notice); !reflect.DeepEqual(titles, c.titles) || len(deliveries) != len(titles) {
			t.Errorf("when %v, on %v: got %q and %+v", c.when, c.notice.Events, titles, deliveries)
		}
	}
}

func TestOneActionsTroubleHindersNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		always := func(err error) Alert {
			return Alert{Action: ActionFunc(func(context.Context, Notice) error { return err })}
		}
		start := time.Now()
		got := Notify(t.Context(), []Alert{
			{Action: ActionFunc(func(ctx context.Context, _ Notice) error { <-ctx.Done(); return ctx.Err() })},
			{Action: ActionFunc(func(context.Context, Notice) error { <-release; return nil })},
			{Action: ActionFunc(func(context.Context, Notice) error { panic("oh no") })},
			always(errors.New("busy")),
			always(Permanent(errors.New("refused"))),
			always(throttled{errors.New("slow down"), time.Hour}),
			always(nil),
			{Slack: &Slack{}}, {PagerDuty: &PagerDuty{}}, {Webhook: &Webhook{}}, {Email: &Email{To: []string{""}}}, {Command: []string{""}},
			{},
		}, failure())
		for i, want := range []string{
			"custom failed 3 timed out after 10s", "custom failed 1 timed out after 10s", "custom failed 1 the action panicked: oh no",
			"custom failed 3 busy", "custom failed 1 refused", "custom failed 1 slow down; gave up rather than wait another 1h", "custom delivered 1",
			"slack skipped 0 webhook is empty", "pagerduty skipped 0 routing_key is empty", "webhook skipped 0 url is empty",
			"email skipped 0 to is empty", "command skipped 0 command is empty", "failed 0 an alert needs one of",
		} {
			texttest.Want(t, fmt.Sprint(got[i].Action, " ", got[i].Status, " ", got[i].Attempts, " ", got[i].Error), want)
		}
		if took := time.Since(start); took != 33*time.Second {
			t.Errorf("took %s on the fake clock, want that of the slowest", took)
		}
	})
}

func TestPausesBetweenAttempts(t *testing.T) {
	for _, c := range []struct {
		status           int
		retryAfter, want string
	}{
		{500, "", "[0s 1s 3s]"}, {408, "", "[0s 1s 3s]"}, {429, "", "[0s 3s 33s]"}, {429, "20", "[0s 20s 40s]"}, {503, "40", "[0s 40s]"},
		{429, "Sat, 01 Jan 2000 00:00:09 GMT", "[0s 9s 10s]"}, {400, "", "[0s]"}, {404, "5", "[0s]"}, {302, "", "[0s]"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var times []time.Duration
			start := time.Now()
			send(t, Alert{Action: ActionFunc(func(context.Context, Notice) error {
				times = append(times, time.Since(start))
				return refusal(&http.Response{StatusCode: c.status, Header: http.Header{"Retry-After": {c.retryAfter}}}, nil)
			})}, failure(), Failed)
			if fmt.Sprint(times) != c.want {
				t.Errorf("%+v: attempts at %v", c, times)
			}
		})
	}
}

func TestCancellingEndsTheRetries(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	got := Notify(ctx, []Alert{{Action: ActionFunc(func(context.Context, Notice) error { cancel(); return errors.New("busy") })}}, failure())
	if got[0].Status != Failed || got[0].Attempts != 1 {
		t.Errorf("%+v", got)
	}
}

func TestNoActionLeaksItsSecret(t *testing.T) {
	const key = "s3cretS3cretS3cretS3cretS3cret00"
	t.Setenv("NOTIFY_TOKEN", key)
	serve := func(handler http.HandlerFunc) string {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		return server.Listener.Addr().String()
	}
	// A server that repeats the credentials in its refusal, and one that points at them.
	echo := serve(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, password, _ := r.BasicAuth()
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprint(w, r.URL, " ", r.Header.Get("Authorization"), " ", password, strings.Repeat(" "+key, min(strings.Count(string(body), key), 1)*30))
	})
	redirect := serve(func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.URL.String(), http.StatusFound) })
	silent := serve(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	closed := fmt.Sprint("127.0.0.1:", testenv.FreePort(t))

	alerts := []Alert{
		{Email: &Email{To: []string{"a@example.org"}, From: "b@example.org", Host: "127.0.0.1", Port: echoingSMTP(t), Username: "b", Password: key}},
		{Command: []string{"sh", "-c", `echo "bad token $NOTIFY_TOKEN" >&2; exit 1`}},
		{Command: []string{"sh", "-c", `echo "cannot post to $0"; exit 1`, "https://example.org/hook/other" + key}},
	}
	for _, host := range []string{echo, redirect, silent, closed, "not a host"} {
		base := "http://" + host
		alerts = append(alerts,
			Alert{Slack: &Slack{Webhook: base + "/services/T0/B0/" + key}},
			Alert{Slack: &Slack{Token: key, Channel: "#data", APIURL: base}},
			Alert{PagerDuty: &PagerDuty{RoutingKey: key, APIURL: base}},
			Alert{Webhook: &Webhook{URL: base + "/hook?sig=" + key}},
			Alert{Webhook: &Webhook{URL: "http://robot:" + key + "@" + host}},
			Alert{Webhook: &Webhook{URL: base, Headers: map[string]string{"Authorization": "Bearer " + key}}},
		)
	}
	for i := range alerts {
		alerts[i].Retries, alerts[i].Timeout = new(0), 2*time.Second
	}
	deliveries := Notify(t.Context(), alerts, failure())
	if len(deliveries) != len(alerts) {
		t.Fatalf("%+v", deliveries)
	}
	for _, delivery := range deliveries {
		written := delivery.Error + fmt.Sprint(Check(alerts))
		// Any base64 of the key holds one of the last three.
		for _, trace := range []string{"s3cret", "S3cret", "UzNjcmV0", "M2NyZXRT", "Y3JldFMz"} {
			if delivery.Status != Failed || delivery.Error == "" || strings.Contains(written, trace) {
				t.Errorf("%+v", delivery)
			}
		}
	}
	texttest.Want(t, deliveries[0].Error, "535", "${password")
	texttest.Want(t, deliveries[1].Error, "exit status 1: bad token ${NOTIFY_TOKEN}")
}

func TestMistakesInAlerts(t *testing.T) {
	to := []string{"a@example.org"}
	alerts := []Alert{
		{},
		{Slack: &Slack{}, Command: []string{"true"}},
		{Slack: &Slack{Webhook: "hooks.slack.com/services/x"}, When: []Event{"failed"}, Retries: new(11), Timeout: -1},
		{Slack: &Slack{Token: "t"}},
		{Slack: &Slack{Token: "t", Webhook: "https://example.org"}},
		{Email: &Email{To: []string{"nobody"}, Host: "smtp.example.org:587", Port: 70000}},
		{Email: &Email{To: to, From: to[0], Host: "smtp.example.org", TLS: "none", Username: "a", Password: "b"}},
		{Webhook: &Webhook{URL: "ftp://example.org", Headers: map[string]string{"A": "b\nc"}}},
		{PagerDuty: &PagerDuty{Severity: "high"}},
	}
	texttest.Want(t, Check(alerts).Error(), "0: an alert needs", "1.command: this alert already has slack", "2.slack.webhook:",
		`2.when.0: unknown event "failed"; did you mean "fail"`, "2.retries:", "2.timeout:", "3.slack: slack with a token needs a channel", "4.slack.token:",
		"5.email.to.0:", "5.email: email needs from", "5.email.host:", "5.email.port:", "6.email.tls:", "7.webhook.url:", "7.webhook.headers.A:", "8.pagerduty.severity:")
	if err := Check([]Alert{{Slack: &Slack{Channel: "#data"}}, {Email: &Email{To: to}}, {PagerDuty: &PagerDuty{}}}); err != nil {
		t.Errorf("an empty address is no mistake, got %v", err)
	}
}
