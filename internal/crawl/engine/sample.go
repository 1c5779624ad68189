package engine

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/crawlgate/crawlgate/internal/crawl/page"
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

func (s *sampler) wants(causes []string, size int) bool {
	if len(causes) == 0 || size > maxSampleSize {
		return false
	}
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

// troublesOf returns the stats that make a page worth keeping: it was empty, or its items were dropped, lack a field or are garbled.
func troublesOf(r *page.Result) []string {
	causes := slices.Collect(maps.Keys(r.Notes))
	if r.Again && r.Outline != nil {
		causes = append(causes, stat.Of(stat.Empty, r.Page))
	}
	// The first rows stand for the page, so that a page of thousands costs no more than a page of one.
	for _, item := range r.Items[:min(len(r.Items), 5)] {
		if item.Type.EachFlaw(item.Row, func(name string) { causes = append(causes, name) }) {
			causes = append(causes, stat.Of(stat.Garbled, item.Type.Name))
		}
	}
	return causes
}
