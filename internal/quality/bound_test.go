package quality

import (
	"testing"
	"time"
)

func TestADateEndsWithItsOwnDay(t *testing.T) {
	zone, err := time.LoadLocation("America/Santiago") // 2026-09-06 has no midnight there
	if err != nil {
		t.Fatal(err)
	}
	for _, date := range []string{"2026-09-05", "2026-09-06", "2026-09-07"} {
		if end := parseBound(date, zone).end().Format(time.DateTime); end != date+" 23:59:59" {
			t.Errorf("%s ends at %s", date, end)
		}
	}
}
