package timespan_test

import (
	"strings"
	"testing"
	"time"

	"github.com/crawlgate/crawlgate/internal/timespan"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"6m": "6m0s", "1H30M": "1h30m0s", "500MS": "500ms", "5M30S": "5m30s", "2D": "48h0m0s", ".5d": "12h0m0s", "1.5.5d": "not a length", ".5M": "write 15d",
		"6M": "180d", "6 M": "180d", "1.5M": "45d", "1M15d": "30d", "1Y6M": "180d", "6mo": "not a length", "1y": "not a length",
	} {
		length, err := timespan.Parse(text)
		if err == nil && length.String() != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, %v; want %s", text, length, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"1h30m", "2W 1.5d", ".5d", "90ms", "6M"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		length, err := timespan.Parse(text)
		if err != nil {
			return
		}
		if again, err := timespan.Parse(timespan.Format(length)); err != nil || again != length && again != length.Truncate(time.Second) {
			t.Errorf("%q is %s, which reads back as %s, %v", text, timespan.Format(length), again, err)
		}
		// In hours, a text without other units is a twenty-fourth as long.
		if !strings.ContainsAny(strings.ToLower(text), "hmsw") {
			if hours, err := time.ParseDuration(strings.NewReplacer("d", "h", "D", "h", " ", "").Replace(text)); err == nil && (length/24-hours).Abs() > time.Millisecond {
				t.Errorf("%q is %s, and in hours %s", text, length, hours)
			}
		}
	})
}
