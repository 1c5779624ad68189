package alert

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/crawlgate/crawlgate/internal/testing/standin"
	"github.com/crawlgate/crawlgate/internal/testing/texttest"
	"github.com/crawlgate/crawlgate/internal/verdict"
)

// flood is a notice with 300 failures and awkward text wherever text can go.
func flood(seed uint64, size int) Notice {
	random := rand.New(rand.NewPCG(seed, 7))
	text := func() string { return texttest.Awkward(random, size) }
	notice := failure()
	notice.Pipeline, notice.Owner, notice.Run, notice.Folder, notice.BuildURL = text(), text(), text(), text(), "https://ci.example.org/"+text()
	notice.Results, notice.Details = nil, slices.Repeat([]string{text()}, 100)
	result := verdict.Result{Status: verdict.Fail, Name: text(), Message: text(), Observed: text(), Expected: text(), Next: text(), Details: notice.Details, Examples: []string{text()}}
	notice.Results = slices.Repeat([]verdict.Result{result}, 300)
	return notice
}

func TestSlack(t *testing.T) {
	for way, settings := range map[string]func(*standin.Slack) *Slack{
		"webhook": func(s *standin.Slack) *Slack { return &Slack{Webhook: s.Webhook} },
		"token":   func(s *standin.Slack) *Slack { return &Slack{Token: s.Token, Channel: "#data", APIURL: s.APIURL} },
	} {
		run := func(name string, test func(*testing.T, *standin.Slack, Alert)) {
			t.Run(way+"/"+name, func(t *testing.T) {
				t.Parallel()
				slack := standin.NewSlack(t)
				test(t, slack, Alert{Slack: settings(slack)})
			})
		}
		run("explains, and mentions nobody", func(t *testing.T, slack *standin.Slack, alert Alert) {
			send(t, alert, failure(), Delivered)
			message := slack.Messages()[0]
			texttest.Want(t, message.Text, explanation...)
			texttest.Want(t, message.Fallback, "forum failed at monitor: dropped [post]: 300 of 1,000 items dropped (and 1 more)")
			if len(message.Mentions) > 0 || strings.Contains(message.Text, "a sample row") {
				t.Errorf("%+v", message)
			}
		})
		run("300 failures are one message", func(t *testing.T, slack *standin.Slack, alert Alert) {
			for i, size := range []int{1, 5, 30, 100, 300, 1000, 5000} {
				send(t, alert, flood(uint64(i), size), Delivered)
				if messages := slack.Messages(); len(messages) != i+1 || len(messages[i].Mentions) > 0 {
					t.Fatalf("%+v", messages[i:])
				}
				texttest.Want(t, slack.Messages()[i].Text, "… and 29")
			}
		})
		run("200 with ok false is undelivered", func(t *testing.T, slack *standin.Slack, alert Alert) {
			slack.Fail(standin.Fault{Status: 200, Body: `{"ok":false,"error":"not_in_channel"}`}, standin.Fault{Status: 200, Body: `{"ok":false}`})
			texttest.Want(t, send(t, alert, failure(), Failed).Error, "not_in_channel", "invite")
			texttest.Want(t, send(t, alert, failure(), Failed).Error, "no reason given")
		})
		run("a refusal keeps its reason", func(t *testing.T, slack *standin.Slack, alert Alert) {
			slack.Fail(standin.Fault{Status: 410, Body: "channel_is_archived"})
			texttest.Want(t, send(t, alert, failure(), Failed).Error, "HTTP 410 Gone: channel_is_archived")
		})
		run("429 is retried", func(t *testing.T, slack *standin.Slack, alert Alert) {
			slack.Fail(standin.Fault{Status: 429, RetryAfter: "1"})
			if delivery := send(t, alert, failure(), Delivered); delivery.Attempts != 2 || len(slack.Messages()) != 1 {
				t.Errorf("%+v", delivery)
			}
		})
		run("silence times out, and others still run", func(t *testing.T, slack *standin.Slack, alert Alert) {
			slack.Fail(standin.Fault{Hang: true})
			alert.Timeout, alert.Retries = 100*time.Millisecond, new(0)
			got := Notify(t.Context(), []Alert{alert, {Slack: settings(standin.NewSlack(t))}}, failure())
			if got[0].Status != Failed || got[0].Error != "timed out after 100ms" || got[1].Status != Delivered {
				t.Errorf("%+v", got)
			}
		})
	}
	slack := standin.NewSlack(t)
	slack.Fail(standin.Fault{Status: 200, Body: `{}`})
	texttest.Want(t, send(t, Alert{Slack: &Slack{Token: slack.Token, Channel: "#data", APIURL: slack.APIURL}}, failure(), Failed).Error, "posted nothing")
}

func TestPagerDuty(t *testing.T) {
	t.Parallel()
	pager := standin.NewPagerDuty(t)
	alert := Alert{PagerDuty: &PagerDuty{RoutingKey: pager.RoutingKey, APIURL: pager.APIURL}, When: []Event{EventFail, EventRecover, EventWarn}}
	stale, fresh := failure(), outcome("pass", EventRecover)
	stale.Topic, fresh.Topic = "freshness", "freshness"
	pager.Fail(standin.Fault{Status: 500})
	for i, step := range []struct {
		notice Notice
		open   string
	}{
		{failure(), "[crawlgate/forum/run]"},
		{failure(), "[crawlgate/forum/run]"},
		{Notice{Pipeline: "forum", Test: true}, "[crawlgate/forum/run]"},
		{stale, "[crawlgate/forum/freshness crawlgate/forum/run]"},
		{outcome("warn", EventRecover, EventWarn), "[crawlgate/forum/freshness crawlgate/forum/run/warning]"},
		{outcome("pass", EventPass), "[crawlgate/forum/freshness]"},
		{fresh, "[]"},
	} {
		send(t, alert, step.notice, Delivered)
		if fmt.Sprint(pager.Open()) != step.open {
			t.Errorf("after step %d, %v are open", i, pager.Open())
		}
	}
	event := pager.Events()[0]
	texttest.Want(t, fmt.Sprint(event.Payload.Details["report"]), explanation...)
	if event.Payload.Severity != "error" || event.Payload.Class != "dropped" || event.Links[0].Href != failure().BuildURL {
		t.Errorf("%+v", event)
	}
	alert.PagerDuty.APIURL += "/v2/enqueue"
	for seed := range uint64(3) {
		send(t, alert, flood(seed, 5000), Delivered)
	}
	alert.PagerDuty.RoutingKey = "short"
	if delivery := send(t, alert, failure(), Failed); delivery.Attempts != 1 || !strings.Contains(delivery.Error, "32 characters") {
		t.Errorf("%+v", delivery)
	}
}

func TestWebhook(t *testing.T) {
	t.Parallel()
	bodies := make(chan []byte, 3)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
		if len(bodies) == 1 || r.Header.Get("X-Key") != "k" || r.Header.Get("Content-Type") != "application/json" {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	defer server.Close()
	send(t, Alert{Webhook: &Webhook{URL: server.URL, Headers: map[string]string{"X-Key": "k"}}}, failure(), Delivered)
	refused, accepted := <-bodies, <-bodies
	var got payload
	if err := json.Unmarshal(accepted, &got); err != nil || string(refused) != string(accepted) {
		t.Fatalf("%v; the attempts differ:\n%s\n%s", err, refused, accepted)
	}
	if got.ID == "" || got.Event != EventFail || got.Summary != failure().Summary() || len(got.Results) != 3 || got.Results[2].Sample != nil {
		t.Errorf("%s", accepted)
	}
}

func TestCommand(t *testing.T) {
	dir := t.TempDir()
	script := "#!/bin/sh\n" + `{ cat; echo "$1 $CRAWLGATE_ALERT_EVENT $CRAWLGATE_ALERT_SUMMARY"; } > seen`
	if err := os.WriteFile(filepath.Join(dir, "notify.sh"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	seen := func(notice Notice) string {
		send(t, Alert{Command: []string{"./notify.sh", "$(two words)"}, Dir: dir}, notice, Delivered)
		text, _ := os.ReadFile(filepath.Join(dir, "seen"))
		return string(text)
	}
	notice := failure()
	notice.RunJSON = []byte(`{"format":1}`)
	texttest.Want(t, seen(notice), `{"format":1}$(two words) fail forum failed at monitor`)
	texttest.Want(t, seen(Notice{Test: true}), `"event":"test"`)

	notice.RunJSON = make([]byte, 1<<20)
	send(t, Alert{Command: []string{"true"}}, notice, Delivered) // it reads none of its input
	texttest.Want(t, send(t, Alert{Command: []string{"./absent"}, Dir: dir}, notice, Failed).Error, "no such file")
	texttest.Want(t, send(t, Alert{Command: []string{"./notify.sh --now"}, Dir: dir}, notice, Failed).Error, "command is a list")
	texttest.Want(t, send(t, Alert{Command: []string{"sh", "-c", "seq 100000; exit 3"}}, notice, Failed).Error, "exit status 3: 100000")
}

func TestACommandsTimeoutEndsItsChildren(t *testing.T) {
	t.Parallel()
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error)
	go func() { // the pipe reaches its end only when the child that holds it is dead
		_, err := os.ReadFile(pipe)
		ended <- err
	}()
	alert := Alert{Command: []string{"sh", "-c", `sleep 3600 > "$0" & wait`, pipe}, Timeout: 2 * time.Second}
	texttest.Want(t, send(t, alert, failure(), Failed).Error, "timed out after 2s")
	if err := <-ended; err != nil {
		t.Error(err)
	}
}

func TestClippingKeepsWholeCharactersAndEntities(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		size := 10 + random.IntN(40)
		text := slackText(texttest.Awkward(random, 30), size)
		rest := strings.NewReplacer("&amp;", "", "&lt;", "", "&gt;", "").Replace(text)
		if len(text) > size || !utf8.ValidString(text) || strings.ContainsAny(rest, "&<>") {
			t.Fatalf("%q, for a size of %d", text, size)
		}
	}
}
