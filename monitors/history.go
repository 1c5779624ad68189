package monitors

import (
	"cmp"
	"math/big"

	"github.com/crawlgate/crawlgate/internal/baseline"
	"github.com/crawlgate/crawlgate/internal/stat"
)

// usual returns the median of a value over the baseline runs, or why this run
// cannot be compared with them. A run whose whole is 0 has no such value.
func (e evidence) usual(value func(Stats) (part, whole float64)) (usual baseline.Baseline, why string) {
	if e.running == nil && e.Stats.FinishReason != stat.Finished {
		return usual, "a crawl that ended early is not compared with whole ones"
	}
	var values []*big.Rat
	for _, run := range e.History {
		if part, whole := value(run); whole > 0 {
			values = append(values, new(big.Rat).Quo(baseline.Exact(part), baseline.Exact(whole)))
		}
	}
	if len(values) == 0 {
		return usual, "no history to compare with yet"
	}
	return baseline.Of(values), ""
}

func countOf(name string) func(Stats) (part, whole float64) {
	return func(s Stats) (float64, float64) { return s.Get(name), 1 }
}

// peak returns the highest level that a count has held in the long history. One high run among others sets none.
func (e evidence) peak(name string) (peak float64) {
	for i := range e.LongHistory {
		var counts []float64
		for _, run := range e.LongHistory[i:min(i+3, len(e.LongHistory))] {
			counts = append(counts, run.Get(name))
		}
		level, _ := baseline.Middle(counts, cmp.Compare)
		peak = max(peak, level)
	}
	return peak
}
