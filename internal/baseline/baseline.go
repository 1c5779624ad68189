// Package baseline says what a value usually is, by earlier runs. It is exact, so that a value just at its limit holds.
package baseline

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
)

// Baseline is what a value was in recent runs.
type Baseline struct {
	Median *big.Rat // nil without any run
	Runs   int
}

// Of returns the baseline of a value in some runs. It sorts the values.
func Of(values []*big.Rat) Baseline {
	if len(values) == 0 {
		return Baseline{}
	}
	lower, upper := Middle(values, (*big.Rat).Cmp)
	sum := new(big.Rat).Add(lower, upper)
	return Baseline{sum.Quo(sum, big.NewRat(2, 1)), len(values)}
}

// Describe names the median, as show writes it, and where it comes from.
func (b Baseline) Describe(show func(float64) string) string {
	if b.Runs == 1 {
		return show(Float(b.Median)) + " in the last good run"
	}
	return fmt.Sprintf("%s, the median of %d runs", show(Float(b.Median)), b.Runs)
}

// Middle sorts one or more values and returns the two in the middle, which of an odd number are the same.
func Middle[T any](values []T, compare func(a, b T) int) (lower, upper T) {
	slices.SortFunc(values, compare)
	return values[(len(values)-1)/2], values[len(values)/2]
}

// Exact returns the decimal that a float prints as, so that 0.1 is a tenth again. It is nil for NaN and infinity.
func Exact(value float64) *big.Rat {
	number, _ := new(big.Rat).SetString(strconv.FormatFloat(value, 'g', -1, 64))
	return number
}

// Float returns the nearest float.
func Float(number *big.Rat) float64 {
	value, _ := number.Float64()
	return value
}
