package standin

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"
	"unicode/utf8"
)

// PagerDuty serves the Events API v2, and keeps track of open alerts.
type PagerDuty struct {
	service
	// APIURL and RoutingKey are the values for a pipeline's settings.
	APIURL, RoutingKey string

	events   []PagerEvent
	arrivals []time.Time
	open     map[string]bool
}

// PagerEvent is an event that was accepted.
type PagerEvent struct {
	RoutingKey string `json:"routing_key"`
	Action     string `json:"event_action"`
	DedupKey   string `json:"dedup_key"`
	Payload    struct {
		Summary, Source, Severity, Class string
		Details                          map[string]any `json:"custom_details"`
	}
	Links []PagerLink
}

// PagerLink is a link on an event.
type PagerLink struct{ Href, Text string }

// NewPagerDuty starts a PagerDuty that lives until the test ends.
func NewPagerDuty(t testing.TB) *PagerDuty {
	p := &PagerDuty{RoutingKey: "standin0routing0key0000000000000", open: map[string]bool{}}
	p.start(t, p.serve)
	p.APIURL = p.url
	return p
}

// Events returns the accepted events, oldest first.
func (p *PagerDuty) Events() []PagerEvent {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return slices.Clone(p.events)
}

// Open returns the dedup keys that were triggered and not resolved, sorted.
func (p *PagerDuty) Open() []string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return slices.Sorted(maps.Keys(p.open))
}

func (p *PagerDuty) serve(w http.ResponseWriter, r *http.Request, body []byte) {
	if r.URL.Path != "/v2/enqueue" {
		reply(w, http.StatusNotFound, "Not Found")
		return
	}
	p.arrivals = slices.DeleteFunc(append(p.arrivals, time.Now()), func(at time.Time) bool { return time.Since(at) > time.Minute })
	if len(p.arrivals) > 120 {
		reply(w, http.StatusTooManyRequests, `{"status":"throttle exceeded"}`)
		return
	}
	var event PagerEvent
	if fault := event.read(body); fault != "" {
		reply(w, http.StatusBadRequest, fmt.Sprintf(`{"status":"invalid event","message":"Event object is invalid","errors":[%q]}`, fault))
		return
	}
	event.DedupKey = cmp.Or(event.DedupKey, rand.Text())
	p.events = append(p.events, event)
	switch event.Action {
	case "trigger":
		p.open[event.DedupKey] = true
	case "resolve":
		delete(p.open, event.DedupKey)
	}
	reply(w, http.StatusAccepted, fmt.Sprintf(`{"status":"success","message":"Event processed","dedup_key":%q}`, event.DedupKey))
}

func (e *PagerEvent) read(body []byte) (fault string) {
	switch {
	case len(body) > 512_000:
		return "the event is over 512 KB"
	case json.Unmarshal(body, e) != nil:
		return "the body is not an event in JSON"
	case len(e.RoutingKey) != 32:
		return "routing_key must have 32 characters"
	case utf8.RuneCountInString(e.DedupKey) > 255:
		return "dedup_key is over 255 characters"
	case e.Action == "resolve" || e.Action == "acknowledge":
		if e.DedupKey == "" {
			return "dedup_key is missing"
		}
		return ""
	case e.Action != "trigger":
		return "event_action must be trigger, acknowledge or resolve"
	case e.Payload.Summary == "" || utf8.RuneCountInString(e.Payload.Summary) > 1024:
		return "payload.summary must have 1 to 1024 characters"
	case e.Payload.Source == "":
		return "payload.source is missing"
	case !slices.Contains([]string{"critical", "error", "warning", "info"}, e.Payload.Severity):
		return "payload.severity must be critical, error, warning or info"
	case slices.ContainsFunc(e.Links, func(link PagerLink) bool { return link.Href == "" }):
		return "a link has no href"
	default:
		return ""
	}
}
