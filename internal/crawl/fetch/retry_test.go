package fetch

import (
	"slices"
	"testing"
	"time"
)

func TestBackoffDoublesWithJitter(t *testing.T) {
	backoff := func(try int) (pause time.Duration) {
		for pauses := newBackoff(); try > 0; try-- {
			pause = pauses.NextBackOff()
		}
		return pause
	}
	for try, full := range map[int]time.Duration{1: firstBackoff, 3: 4 * firstBackoff, 500: mostBackoff} {
		pauses := []time.Duration{backoff(try), backoff(try), backoff(try)}
		if slices.Min(pauses) < full/2 || slices.Max(pauses) > full || slices.Min(pauses) == slices.Max(pauses) {
			t.Errorf("try %d: %v", try, pauses)
		}
	}
}
