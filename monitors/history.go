package monitors

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/crawlgate/crawlgate/internal/stat"
)

// baseline is what a value was in recent runs.
type baseline struct {
	median *big.Rat
	runs   int
}

func (b baseline) describe(show func(float64) string) string {
	if b.runs == 1 {
		return show(inexact(b.median)) + " in the last good run"
	}
	return fmt.Sprintf("%s, the median of %d runs", show(inexact(b.median)), b.runs)
}

// usual returns the median of a value over the baseline runs, or why this run
// cannot be compared with them. A run whose whole is 0 has no such value.
func (e evidence) usual(value func(Stats) (part, whole float64)) (usual baseline, why string) {
	if e.running == nil && e.Stats.FinishReason != stat.Finished {
		return usual, "a crawl that ended early is not compared with whole ones"
	}
	var values []*big.Rat
	for _, run := range e.History {
		if part, whole := value(run); whole > 0 {
			values = append(values, new(big.Rat).Quo(exact(part), exact(whole)))
		}
	}
	if len(values) == 0 {
		return usual, "no history to compare with yet"
	}
	slices.SortFunc(values, (*big.Rat).Cmp)
	middle := new(big.Rat).Add(values[(len(values)-1)/2], values[len(values)/2])
	return baseline{middle.Quo(middle, big.NewRat(2, 1)), len(values)}, ""
}

func count(name string) func(Stats) (part, whole float64) {
	return func(s Stats) (float64, float64) { return s.Get(name), 1 }
}

// peak returns the highest level that a count has held in the long history. One high run among others sets none.
func (e evidence) peak(name string) (peak float64) {
	for i := range e.LongHistory {
		var counts []float64
		for _, run := range e.LongHistory[i:min(i+3, len(e.LongHistory))] {
			counts = append(counts, run.Get(name))
		}
		slices.Sort(counts)
		peak = max(peak, counts[(len(counts)-1)/2])
	}
	return peak
}
