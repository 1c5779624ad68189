// Package figure writes numbers for people.
package figure

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// Number writes 1204 as 1,204, and a fraction with enough digits to tell it from 0.
func Number(value float64) string {
	if math.Abs(value) < 1 {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
		return humanize.Commaf(rounded)
	}
	return humanize.Commaf(math.Round(value*100) / 100)
}

// Compact is Number, but with an exponent for what is very small or very large.
func Compact(value float64) string {
	switch size := math.Abs(value); {
	case value == 0: // and not -0
		return "0"
	case size < 1:
		return strconv.FormatFloat(value, 'g', 3, 64)
	case size < 1e15:
		return Number(value)
	default:
		return strconv.FormatFloat(value, 'g', -1, 64)
	}
}

// Counted writes a count of things whose plural ends in s: 1 row, 1,204 rows.
func Counted[N int | int64 | float64](count N, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return Number(float64(count)) + " " + noun + "s"
}

// Percent has one decimal, and never rounds to 0% or 100% what is neither.
func Percent(share float64) string {
	rounded := math.Round(share*1000) / 10
	switch {
	case rounded == 0 && share > 0:
		return Number(share*100) + "%"
	case rounded == 100 && share < 1:
		return "99.9%"
	default:
		return Number(rounded) + "%"
	}
}

// RoughPercent is Percent, but says only <0.1% of a few and >99.9% of most.
func RoughPercent(share float64) string { return cmp.Or(beyond(share, 0.001, 0.999), Percent(share)) }

// FinePercent is RoughPercent with two decimals.
func FinePercent(share float64) string {
	return cmp.Or(beyond(share, 0.0001, 0.9999), strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%.2f", share*100), "0"), ".")+"%")
}

func beyond(share, least, most float64) string {
	switch {
	case share > 0 && share < least:
		return "<" + Number(least*100) + "%"
	case share > most && share < 1:
		return ">" + Number(most*100) + "%"
	default:
		return ""
	}
}
