package figure

import "testing"

func TestPercentHidesNoDifference(t *testing.T) {
	for share, want := range map[float64]string{0: "0%", 0.00002: "0.002%", 0.301: "30.1%", 0.99999: "99.9%", 1: "100%"} {
		if got := Percent(share); got != want {
			t.Errorf("percent(%v) = %s, want %s", share, got, want)
		}
	}
}
