package drift

import (
	"math"
	"slices"
)

func where[T any](all []T, keep func(T) bool) (kept []T) {
	for _, one := range all {
		if keep(one) {
			kept = append(kept, one)
		}
	}
	return kept
}

func each[T, U any](all []T, of func(T) U) []U {
	results := make([]U, len(all))
	for i, one := range all {
		results[i] = of(one)
	}
	return results
}

func count[T any](all []T, holds func(T) bool) (n int) {
	for _, one := range all {
		if holds(one) {
			n++
		}
	}
	return n
}

// groups returns those with an equal key together, the largest group first.
func groups[T any, K comparable](all []T, key func(T) K) (found [][]T) {
	position := map[K]int{}
	for _, one := range all {
		k := key(one)
		if _, known := position[k]; !known {
			position[k], found = len(found), append(found, nil)
		}
		found[position[k]] = append(found[position[k]], one)
	}
	slices.SortStableFunc(found, func(a, b []T) int { return len(b) - len(a) })
	return found
}

// quantile is 0 of no numbers.
func quantile(numbers []float64, q float64) float64 {
	if len(numbers) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(numbers))[int(math.Round(q*float64(len(numbers)-1)))]
}

func median(numbers []float64) float64 { return quantile(numbers, 0.5) }

func share[N int | int64](part, whole N) float64 { return float64(part) / float64(max(whole, 1)) }

// most reports whether part is over half of whole by more than chance gives.
func most(part, whole int) bool {
	return part >= fewest && float64(part) >= float64(whole)/2+0.75*math.Sqrt(float64(whole))
}

func nearlyAll(part, whole int) bool { return share(part, whole) >= 0.9 }
