package crawler

import (
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/crawlgate/crawlgate/crawler/internal/fetch"
	"github.com/crawlgate/crawlgate/internal/stat"
)

const (
	samplesPerCause = 2
	maxSamples      = 40
	maxSampleSize   = 4 << 20
)

// sampler decides which troubled pages are kept: the first few of each cause.
type sampler struct {
	mu      sync.Mutex
	byCause map[string]int
	total   int
}

func (s *sampler) wants(causes []string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byCause == nil {
		s.byCause = map[string]int{}
	}
	wanted := false
	for _, cause := range causes {
		// Optional fields are often missing, so they get one page each and leave room for real trouble.
		most, room := samplesPerCause, maxSamples
		if strings.HasPrefix(cause, stat.FieldMissing) {
			most, room = 1, maxSamples/2
		}
		if s.byCause[cause] < most && s.total < room {
			wanted = true
			s.byCause[cause]++
		}
	}
	if wanted {
		s.total++
	}
	return wanted
}

func (w *Worker) snapshot(t *task, response *fetch.Response) Snapshot {
	return Snapshot{
		URL: w.secrets.HideInRequest(t.address), Page: t.Page, Status: response.Status, Header: response.Header,
		Carry: t.Carry, FetchedAt: time.Now().UTC().Truncate(time.Second), Body: response.Body,
	}
}

// keepTroubled offers a page that was empty, or whose items were dropped, lack a field or are garbled.
func (w *Worker) keepTroubled(t *task, response *fetch.Response, r *result) {
	if w.job.Keep == nil {
		return
	}
	var causes []string
	for name := range r.Notes {
		causes = append(causes, name)
	}
	if r.Again && r.Outline != nil {
		causes = append(causes, stat.Of(stat.Empty, t.Page))
	}
	// The first rows stand for the page, so that a page of thousands costs no more than a page of one.
	for _, item := range r.items[:min(len(r.items), 5)] {
		if item.kind.eachFlaw(item.Row, func(name string) { causes = append(causes, name) }) {
			causes = append(causes, stat.Of(stat.Garbled, item.kind.Name))
		}
	}
	w.keepSample(t, response, causes...)
	r.Kept = t.record.Kept
}

func (w *Worker) keepSample(t *task, response *fetch.Response, causes ...string) {
	if w.job.Keep != nil && len(causes) > 0 && t.Sitemap == 0 && len(response.Body) <= maxSampleSize && w.samples.wants(causes) {
		w.job.Keep(w.forKeeping(w.snapshot(t, response)))
		t.record.Kept = true
	}
}

// forKeeping leaves out the headers that no selector reads, such as cookies.
func (c *Crawler) forKeeping(snapshot Snapshot) Snapshot {
	names, kept := []string{"Content-Type", "Link"}, http.Header{}
	for _, query := range c.pages[snapshot.Page].queries {
		names = append(names, query.Header)
	}
	for _, name := range names {
		if values := snapshot.Header.Values(name); values != nil {
			kept[http.CanonicalHeaderKey(name)] = values
		}
	}
	snapshot.Header = kept
	return snapshot
}
