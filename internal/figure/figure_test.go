package figure

import "testing"

func TestPercentHidesNoDifference(t *testing.T) {
	for share, want := range map[float64]string{0: "0%", 0.00002: "0.002%", 0.301: "30.1%", 0.99999: "99.9%", 1: "100%"} {
		if got := Percent(share); got != want {
			t.Errorf("percent(%v) = %s, want %s", share, got, want)
		}
	}
}

func TestEachPercentKeepsItsBounds(t *testing.T) {
	for share, want := range map[float64]string{
		0: "0% 0%", 0.00002: "<0.1% <0.01%", 0.0005: "<0.1% 0.05%", 0.001: "0.1% 0.1%", 0.30124: "30.1% 30.12%",
		0.9995: ">99.9% 99.95%", 0.99999: ">99.9% >99.99%", 1: "100% 100%",
	} {
		if got := RoughPercent(share) + " " + FinePercent(share); got != want {
			t.Errorf("%v is %s, want %s", share, got, want)
		}
	}
}
