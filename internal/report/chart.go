package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/crawlgate/crawlgate/internal/baseline"
	"github.com/crawlgate/crawlgate/internal/figure"
	"github.com/crawlgate/crawlgate/internal/quality"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/internal/timespan"
)

// chart is a row of bars on a canvas of 100 by 100.
type chart struct {
	Label    string // for a screen reader
	Bars     []bar
	From, To string // the ends of its axis
}

type bar struct {
	Title, Class        string
	Value               float64
	X, Y, Width, Height string
}

// layOut scales bars to the tallest. Only a zero has no height.
func layOut(bars []bar) []bar {
	highest, slot := 0.0, 100/float64(len(bars))
	for _, b := range bars {
		highest = max(highest, b.Value)
	}
	for i := range bars {
		b, height := &bars[i], 0.0
		if b.Value > 0 {
			height = max(b.Value/highest*100, 3)
		}
		b.X, b.Width = coordinate(slot*(float64(i)+0.08)), coordinate(slot*0.84)
		b.Y, b.Height = coordinate(100-height), coordinate(height)
	}
	return bars
}

func coordinate(n float64) string { return fmt.Sprintf("%.4g", n) }

// width is the length of a horizontal bar, out of 100. Only a zero has none.
func width(part, whole int64) string {
	if part <= 0 {
		return "0"
	}
	return coordinate(min(max(share(part, whole)*100, 0.5), 100))
}

func histogram(column quality.ColumnProfile) *chart {
	bins := column.Histogram
	if len(bins) == 0 {
		return nil
	}
	var bars []bar
	for _, bin := range bins {
		span := joinSome(" to ", slices.Compact([]string{bin.From, bin.To})...)
		bars = append(bars, bar{Title: span + ": " + figure.Counted(bin.Count, "row"), Value: float64(bin.Count)})
	}
	from, to := bins[0].From, bins[len(bins)-1].To
	if start, end := parseTime(from), parseTime(to); !start.IsZero() && !end.IsZero() {
		layout := "2006-01" // two whole times do not fit under the chart
		switch span := end.Sub(start); {
		case span < 24*time.Hour:
			layout = "15:04"
		case span < 180*24*time.Hour:
			layout = "Jan 2"
		}
		from, to = start.Format(layout), end.Format(layout)
	}
	return &chart{Label: "Histogram of " + column.Name, Bars: layOut(bars), From: from, To: to}
}

// parseTime returns the zero time for a label that is neither a date nor a time.
func parseTime(label string) time.Time {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.Parse(layout, label); err == nil {
			return at
		}
	}
	return time.Time{}
}

// trend is one measure over recent runs, this one last.
type trend struct {
	chart
	Now   string
	Usual string // the median of the earlier runs that passed or warned
}

func trends(run Run, earlier []Run) []trend {
	if len(earlier) == 0 {
		return nil
	}
	runs := append([]Run{run}, earlier...)
	slices.Reverse(runs)
	var all []trend
	add := func(label, name string, format func(float64) string) {
		var bars []bar
		var good []float64
		for i, r := range runs {
			value := r.Stats.Numbers[name]
			bars = append(bars, bar{Title: fmt.Sprintf("%s, run %s, %s: %s", r.Date, r.Run, r.Status, format(value)), Class: string(r.Status), Value: value})
			if i < len(earlier) && (r.Status == Pass || r.Status == Warn) {
				good = append(good, value)
			}
		}
		if !slices.ContainsFunc(bars, func(b bar) bool { return b.Value > 0 }) {
			return
		}
		t := trend{chart: chart{label, layOut(bars), cmp.Or(runs[0].Date, runs[0].Run), "this run"}, Now: format(run.Stats.Numbers[name])}
		if len(good) > 0 {
			_, usual := baseline.Middle(good, cmp.Compare)
			t.Usual = format(usual)
		}
		all = append(all, t)
	}
	for _, item := range run.Items {
		add(item+" stored", stat.Of(stat.Scraped, item), figure.Compact)
	}
	add("Items dropped", stat.Dropped, figure.Compact)
	add("Pages fetched", stat.Fetched, figure.Compact)
	add("Pages lost", stat.Lost, figure.Compact)
	add("Crawl time", stat.Elapsed, timespan.Elapsed)
	return all
}
