package quality

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/sqltext"
	"github.com/crawlgate/crawlgate/items"
)

const maxBins = 20

// bins divides the span of a column's measure evenly.
type bins struct {
	count      int
	low, width float64
	grain      float64 // the step between two possible values, or 0 if there is none
}

func (p *profiler) bins() bins {
	b := bins{count: 1, low: *p.low, width: 1}
	switch {
	case p.hasLengths(), p.Kind == items.Int:
		b.grain = 1
	case p.Kind == items.Date:
		b.grain = float64((24 * time.Hour).Microseconds())
	}
	if b.grain > 0 {
		steps := (*p.high-*p.low)/b.grain + 1
		perBin := math.Ceil(steps / maxBins)
		b.count, b.width = min(maxBins, int(math.Ceil(steps/perBin))), perBin*b.grain
	} else if width := *p.high/maxBins - *p.low/maxBins; width > 0 { // divided first, as the span may overflow
		b.count, b.width = maxBins, width
	}
	return b
}

// histograms counts the rows in each bin, for a group of columns in one pass.
func (w *workspace) histograms(ctx context.Context, table export.Table, group []*profiler) error {
	var selected []string
	var targets []any
	counts := map[*profiler]*duckdb.OrderedMap{}
	for _, p := range group {
		if p.low != nil {
			b := p.bins()
			// least would take NULL for the last bin.
			selected = append(selected, fmt.Sprintf("histogram(CASE WHEN %s IS NOT NULL THEN CAST(least(floor((%[1]s - CAST('%g' AS DOUBLE)) / CAST('%g' AS DOUBLE)), %d) AS INTEGER) END)",
				"("+p.measure()+")", b.low, b.width, b.count-1))
			counts[p] = new(duckdb.OrderedMap)
			targets = append(targets, counts[p])
		}
	}
	if len(selected) == 0 {
		return nil
	}
	if err := w.scan(ctx, "SELECT "+strings.Join(selected, ", ")+" FROM "+sqltext.Ident(table.Item), nil, targets...); err != nil {
		return err
	}
	for p, counted := range counts {
		b := p.bins()
		for i := range b.count {
			from, to := b.edge(i), min(b.edge(i+1)-b.grain, *p.high)
			if i == b.count-1 {
				to = *p.high
			}
			found, _ := counted.Get(int32(i))
			count, _ := found.(uint64)
			p.profile.Histogram = append(p.profile.Histogram, Bin{From: p.label(from, b), To: p.label(to, b), Count: int64(count)})
		}
	}
	return nil
}

func (b bins) edge(i int) float64 { return math.FMA(float64(i), b.width, b.low) }

// label writes the edge of a bin, with enough digits to tell it from the next.
func (p *profiler) label(edge float64, b bins) string {
	switch {
	case p.hasLengths(), p.Kind == items.Int:
		return strconv.FormatFloat(edge, 'f', 0, 64)
	case p.Kind == items.Date:
		return time.UnixMicro(int64(edge)).UTC().Format(time.DateOnly)
	case p.Kind == items.DateTime:
		return time.UnixMicro(int64(edge)).UTC().Format(time.RFC3339)
	}
	if decimals := 2 - math.Floor(math.Log10(b.width)); b.count > 1 && decimals < 15 {
		edge, _ = strconv.ParseFloat(strconv.FormatFloat(edge, 'f', max(0, int(decimals)), 64), 64)
	}
	return items.FloatValue(finite(&edge)).String()
}
