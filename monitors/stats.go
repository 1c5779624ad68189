package monitors

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/stat"
)

// Stats are a crawl's counts. In JSON they are one flat map.
type Stats struct {
	Numbers      map[string]float64
	FinishReason string // empty while the crawl goes on
}

// Get returns a stat, which is 0 if it was never counted. A class of status
// codes, such as downloader/response_status_count/5xx, is their sum.
func (s Stats) Get(name string) float64 {
	class, isClass := strings.CutSuffix(name, "xx")
	if !isClass || !strings.HasPrefix(name, stat.Status) && !strings.HasPrefix(name, stat.RobotsStatus) {
		return s.Numbers[name]
	}
	var sum float64
	for other, count := range s.Numbers {
		if strings.HasPrefix(other, class) {
			sum += count
		}
	}
	return sum
}

func (s Stats) of(name string, parts ...string) float64 { return s.Get(stat.Of(name, parts...)) }

// filled returns how many of an item type's stored items have a value in the field. A default is none.
func (s Stats) filled(item, field string) (filled, stored float64) {
	stored = s.of(stat.Scraped, item)
	return stored - s.of(stat.FieldMissing, item, field) - s.of(stat.FieldDefault, item, field), stored
}

func (s Stats) has(name string) bool {
	_, counted := s.Numbers[name]
	return counted
}

// breakdown returns the stats below name that are not 0, largest first.
func (s Stats) breakdown(name string) []stat.Entry {
	entries := slices.DeleteFunc(stat.Breakdown(s.Numbers, name), func(entry stat.Entry) bool { return entry.Value <= 0 })
	slices.SortStableFunc(entries, func(a, b stat.Entry) int { return cmp.Compare(b.Value, a.Value) })
	return entries
}

// MarshalJSON implements json.Marshaler.
func (s Stats) MarshalJSON() ([]byte, error) {
	flat := make(map[string]any, len(s.Numbers)+1)
	for name, number := range s.Numbers {
		flat[name] = number
	}
	if s.FinishReason != "" {
		flat[stat.FinishReason] = s.FinishReason
	}
	return json.Marshal(flat)
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Stats) UnmarshalJSON(data []byte) error {
	var flat map[string]any
	if err := json.Unmarshal(data, &flat); err != nil {
		return fmt.Errorf("read stats: %w", err)
	}
	*s = Stats{Numbers: make(map[string]float64, len(flat))}
	s.FinishReason, _ = flat[stat.FinishReason].(string)
	for name, value := range flat {
		if number, ok := value.(float64); ok {
			s.Numbers[name] = number
		}
	}
	return nil
}
