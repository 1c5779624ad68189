// Package timespan reads and writes lengths of time, and finds the moment that a wall clock shows.
package timespan

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	longUnits = regexp.MustCompile(`[\d.]+[dw]`)
	// Beside hours or seconds, as in 1H30M, an M can only be minutes.
	capitalM = regexp.MustCompile(`^[^hHsS]*?(\d*\.?\d+) *M[^hHsS]*$`)
)

// ErrCapitalM is the error for a length of time such as 6M.
var ErrCapitalM = errors.New("could be months or minutes")

// Parse reads a length of time such as 500ms, 1h30m or 2d.
func Parse(text string) (time.Duration, error) {
	if match := capitalM.FindStringSubmatch(text); match != nil {
		count, _ := strconv.ParseFloat(match[1], 64) // the pattern has checked it
		return 0, fmt.Errorf("%q %w; write %gd for months, or %sm for minutes", text, ErrCapitalM, 30*count, match[1])
	}
	hours := longUnits.ReplaceAllStringFunc(strings.ToLower(strings.ReplaceAll(text, " ", "")), func(part string) string {
		count, err := strconv.ParseFloat(part[:len(part)-1], 64)
		if err != nil {
			return part
		}
		return strconv.FormatFloat(count*map[byte]float64{'d': 24, 'w': 7 * 24}[part[len(part)-1]], 'f', -1, 64) + "h"
	})
	duration, err := time.ParseDuration(hours)
	if err != nil || duration < 0 {
		return 0, fmt.Errorf("%q is not a length of time with a unit, such as 500ms, 30s, 5m, 2h or 7d", text)
	}
	return duration, nil
}

// Format writes a length of time as a pipeline file would: 2d, 1d6h, 90ms.
func Format(d time.Duration) string {
	if d < time.Second {
		return d.String()
	}
	var text string
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{24 * time.Hour, "d"}, {time.Hour, "h"}, {time.Minute, "m"}, {time.Second, "s"}} {
		if d >= unit.size {
			text += fmt.Sprintf("%d%s", d/unit.size, unit.name)
			d %= unit.size
		}
	}
	return text
}

// Elapsed says how long something took, in two units at most: 90 ms, 2 min 5 s.
func Elapsed(seconds float64) string {
	switch whole := int64(math.Round(seconds)); {
	case seconds < 0.9995:
		return fmt.Sprintf("%.0f ms", seconds*1000)
	case seconds < 59.95:
		return fmt.Sprintf("%.1f s", seconds)
	case whole < 3600:
		return fmt.Sprintf("%d min %d s", whole/60, whole%60)
	default:
		return fmt.Sprintf("%d h %d min", whole/3600, whole/60%60)
	}
}
