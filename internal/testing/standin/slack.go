package standin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// Slack serves an incoming webhook and chat.postMessage. It does not count
// messages per second: use Fail for a 429.
type Slack struct {
	service
	// Webhook, APIURL and Token are the values for a pipeline's settings.
	Webhook, APIURL, Token string

	messages []SlackMessage
}

// SlackMessage is a message that was posted.
type SlackMessage struct {
	Channel  string
	Fallback string   // what a notification shows
	Text     string   // what the blocks show, a line for each text object
	Mentions []string // whom it would notify, such as <!channel>
	Blocks   int
}

const webhookPath = "/services/T0STANDIN/B0STANDIN/standinwebhooksecret0000"

// NewSlack starts a Slack that lives until the test ends.
func NewSlack(t testing.TB) *Slack {
	s := &Slack{Token: "xoxb-standin-token"}
	s.start(t, s.serve)
	s.Webhook, s.APIURL = s.url+webhookPath, s.url+"/api/"
	return s
}

// Messages returns what was posted, oldest first.
func (s *Slack) Messages() []SlackMessage {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.messages)
}

func (s *Slack) serve(w http.ResponseWriter, r *http.Request, body []byte) {
	switch r.URL.Path {
	case webhookPath:
		var posted struct {
			Channel, Text string
			Blocks        json.RawMessage
		}
		if json.Unmarshal(body, &posted) != nil {
			reply(w, http.StatusBadRequest, "invalid_payload")
		} else if refusal := s.post(posted.Channel, posted.Text, posted.Blocks); refusal != "" {
			reply(w, http.StatusBadRequest, refusal)
		} else {
			reply(w, http.StatusOK, "ok")
		}
	case "/api/chat.postMessage":
		w.Header().Set("Content-Type", "application/json")
		if refusal := s.postMessage(r, body); refusal != "" {
			reply(w, http.StatusOK, fmt.Sprintf(`{"ok":false,"error":%q}`, refusal))
		} else {
			reply(w, http.StatusOK, fmt.Sprintf(`{"ok":true,"channel":"C0STANDIN","ts":"1700000000.%06d"}`, len(s.messages)))
		}
	default:
		reply(w, http.StatusNotFound, "no_service")
	}
}

func (s *Slack) postMessage(r *http.Request, body []byte) (refusal string) {
	form, err := url.ParseQuery(string(body))
	switch {
	case err != nil:
		return "invalid_form_data"
	case cmp.Or(form.Get("token"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")) != s.Token:
		return "invalid_auth"
	case form.Get("channel") == "":
		return "channel_not_found"
	default:
		return s.post(form.Get("channel"), form.Get("text"), []byte(form.Get("blocks")))
	}
}

type textObject struct {
	Type, Text string
	Verbatim   bool
}

type block struct {
	Type             string
	Text             *textObject
	Fields, Elements []textObject
}

var (
	writtenMention = regexp.MustCompile(`<[!@][^>]*>`)
	bareMention    = regexp.MustCompile(`@(channel|here|everyone)\b`)
	entities       = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")
)

func (s *Slack) post(channel, fallback string, encoded []byte) (refusal string) {
	var blocks []block
	switch {
	case len(encoded) > 0 && json.Unmarshal(encoded, &blocks) != nil:
		return "invalid_blocks_format"
	case fallback == "" && len(blocks) == 0:
		return "no_text"
	case utf8.RuneCountInString(fallback) > 40000:
		return "msg_too_long"
	case len(blocks) > 50 || slices.ContainsFunc(blocks, func(b block) bool { return !b.valid() }):
		return "invalid_blocks"
	}
	message := SlackMessage{Channel: channel, Fallback: entities.Replace(fallback), Blocks: len(blocks), Mentions: writtenMention.FindAllString(fallback, -1)}
	size := 0
	for _, b := range blocks {
		for _, object := range b.texts() {
			size += utf8.RuneCountInString(object.Text)
			message.Text += entities.Replace(object.Text) + "\n"
			message.Mentions = append(message.Mentions, writtenMention.FindAllString(object.Text, -1)...)
			if object.Type == "mrkdwn" && !object.Verbatim {
				message.Mentions = append(message.Mentions, bareMention.FindAllString(object.Text, -1)...)
			}
		}
	}
	if size > 13000 { // undocumented; reported in slackapi/bolt-js#2509
		return "msg_blocks_too_long"
	}
	s.messages = append(s.messages, message)
	return ""
}

func (b block) texts() []textObject {
	texts := slices.Concat(b.Fields, b.Elements)
	if b.Text != nil {
		return append([]textObject{*b.Text}, texts...)
	}
	return texts
}

func (b block) valid() bool {
	if !fit(3000, b.texts()...) {
		return false
	}
	switch b.Type {
	case "header":
		return b.Text != nil && b.Text.Type == "plain_text" && fit(150, *b.Text)
	case "section":
		return len(b.texts()) > 0 && len(b.Fields) <= 10 && fit(2000, b.Fields...)
	case "context":
		return len(b.Elements) > 0 && len(b.Elements) <= 10
	default:
		return b.Type == "divider"
	}
}

func fit(longest int, objects ...textObject) bool {
	return !slices.ContainsFunc(objects, func(o textObject) bool {
		knownType := o.Type == "mrkdwn" || o.Type == "plain_text" && !o.Verbatim
		return !knownType || o.Text == "" || utf8.RuneCountInString(o.Text) > longest
	})
}
