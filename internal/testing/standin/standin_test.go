package standin

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
)

func post(t *testing.T, address, body string) string {
	t.Helper()
	response, err := http.Post(address, "application/json", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("%d %s", response.StatusCode, answer)
}

func TestSlackEnforcesItsLimits(t *testing.T) {
	slack := NewSlack(t)
	blocks := func(count int, kind string, size int) string {
		one := fmt.Sprintf(`{"type":%q,"text":{"type":"plain_text","text":%q}}`, kind, strings.Repeat("é", size))
		return `{"blocks":[` + strings.Join(slices.Repeat([]string{one}, count), ",") + `]}`
	}
	for i, c := range []struct{ body, want string }{
		{blocks(50, "section", 1), "200 ok"},
		{blocks(51, "section", 1), "400 invalid_blocks"},
		{blocks(1, "section", 3000), "200 ok"},
		{blocks(1, "section", 3001), "400 invalid_blocks"},
		{blocks(1, "section", 0), "400 invalid_blocks"},
		{blocks(1, "header", 150), "200 ok"},
		{blocks(1, "header", 151), "400 invalid_blocks"},
		{blocks(5, "section", 3000), "400 msg_blocks_too_long"},
		{`{}`, "400 no_text"},
		{`{`, "400 invalid_payload"},
	} {
		if got := post(t, slack.Webhook, c.body); got != c.want {
			t.Errorf("case %d: got %q, want %q", i, got, c.want)
		}
	}
	if got := post(t, slack.APIURL+"chat.postMessage", "token=other&channel=a&text=b"); !strings.Contains(got, "invalid_auth") {
		t.Errorf("a wrong token got %q", got)
	}
	post(t, slack.Webhook, `{"text":"<!channel> &lt;!here&gt;","blocks":[{"type":"section","text":{"type":"mrkdwn","text":"@here"}}]}`)
	if got := slack.Messages()[3].Mentions; !slices.Equal(got, []string{"<!channel>", "@here"}) {
		t.Errorf("mentions: %q", got)
	}
}

func TestPagerDutyEnforcesItsLimits(t *testing.T) {
	pager := NewPagerDuty(t)
	address := pager.APIURL + "/v2/enqueue"
	good := `{"routing_key":"` + pager.RoutingKey + `","event_action":"trigger","dedup_key":"K",` +
		`"payload":{"summary":"S","source":"H","severity":"error","custom_details":{"a":"D"}}}`
	for old, bad := range map[string]string{
		pager.RoutingKey: "short", "trigger": "open", "error": "fatal", "H": "",
		"K": strings.Repeat("k", 256), "S": strings.Repeat("s", 1025), "D": strings.Repeat("d", 600_000),
	} {
		if got := post(t, address, strings.Replace(good, old, bad, 1)); !strings.HasPrefix(got, "400") {
			t.Errorf("a bad value in place of %q got %q", old, got)
		}
	}
	for pager.Requests() < 120 {
		if got := post(t, address, good); !strings.HasPrefix(got, "202") {
			t.Fatal(got)
		}
	}
	if got := post(t, address, good); !strings.HasPrefix(got, "429") || !slices.Equal(pager.Open(), []string{"K"}) {
		t.Errorf("event 121 got %q, with %q open", got, pager.Open())
	}
}
