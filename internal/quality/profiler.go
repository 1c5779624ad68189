package quality

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/pii"
	"github.com/crawlgate/crawlgate/internal/sqltext"
	"github.com/crawlgate/crawlgate/items"
)

const (
	topValues = 10
	// exactRows is the most rows whose quantiles are exact. Exact ones hold every value in memory.
	exactRows = 100_000
	// columnsPerScan bounds the memory that a wide table needs.
	columnsPerScan = 32
	// longText is the mean length from which grouping by a hash first is quicker than grouping the text.
	longText = 64
)

// profiler gathers one column's profile.
type profiler struct {
	export.Column
	profile *ColumnProfile
	sql     string // the quoted name
	values  int64  // that are not NULL

	// The least and greatest of measure(), and then its other statistics.
	low, high, mean, deviation *float64
	quantiles                  duckdb.Composite[[]float64]
	zeros, negatives           int64
}

// profile describes a loaded table. Private columns are those under no_pii.
func (w *workspace) profile(ctx context.Context, table export.Table, private []string) (Profile, error) {
	profile := Profile{Item: table.Item, Rows: table.Rows, Columns: make([]ColumnProfile, len(table.Columns))}
	var profilers []*profiler
	for i, column := range table.Columns {
		profile.Columns[i] = ColumnProfile{Name: column.Name, Kind: column.Kind, List: column.List}
		profilers = append(profilers, &profiler{Column: column, profile: &profile.Columns[i], sql: sqltext.Ident(table.Item) + "." + sqltext.Ident(column.Name)})
	}
	if table.Rows == 0 {
		return profile, nil
	}
	for group := range slices.Chunk(profilers, columnsPerScan) {
		if err := w.summarize(ctx, table, group); err != nil {
			return profile, err
		}
		if err := w.histograms(ctx, table, group); err != nil {
			return profile, err
		}
	}
	for _, p := range profilers {
		if err := w.frequencies(ctx, table, p); err != nil {
			return profile, err
		}
		p.conceal(slices.Contains(private, p.Name))
	}
	return profile, nil
}

// measure returns the number that stands for a value: itself, its length, or its
// microseconds since 1970. It is "" for a column that has none.
func (p *profiler) measure() string {
	switch {
	case p.List:
		return "len(" + p.sql + ")"
	case p.Kind == items.Float: // a user's file may hold NaN
		return "CASE WHEN isfinite(" + p.sql + ") THEN " + p.sql + " END"
	case p.Kind.IsNumber():
		return "CAST(" + p.sql + " AS DOUBLE)"
	case isTime(p.Kind):
		return "epoch_us(" + p.sql + ")"
	case p.Kind == items.Bool:
		return ""
	default:
		return "length(" + p.sql + ")"
	}
}

func (p *profiler) isNumeric() bool  { return !p.List && p.Kind.IsNumber() }
func (p *profiler) hasLengths() bool { return p.List || p.IsText() || p.Kind == items.JSON }

// shown returns the SQL for as much of a value's text as maskAndClip needs.
func (p *profiler) shown(value string) string {
	return fmt.Sprintf("left(%s, %d)", asText(value, p.Column), maskLength)
}

// summarize takes all that one pass can tell about a group of columns.
func (w *workspace) summarize(ctx context.Context, table export.Table, group []*profiler) error {
	var selected []string
	var targets []any
	add := func(target any, format string, args ...any) {
		selected, targets = append(selected, fmt.Sprintf(format, args...)), append(targets, target)
	}
	quantile := "approx_quantile"
	if table.Rows <= exactRows {
		quantile = "quantile_cont"
	}
	for _, p := range group {
		add(&p.values, "count(%s)", p.sql)
		if !p.List && p.Kind != items.JSON {
			add(&p.profile.Min, "%s", p.shown("min("+p.sql+")"))
			add(&p.profile.Max, "%s", p.shown("max("+p.sql+")"))
		}
		measure := p.measure()
		if measure == "" {
			continue
		}
		add(&p.low, "min(%s)", measure)
		add(&p.high, "max(%s)", measure)
		if p.isNumeric() || p.hasLengths() {
			add(&p.mean, "avg(%s)", measure)
			add(&p.zeros, "count(CASE WHEN %s = 0 THEN 1 END)", measure)
		}
		if p.isNumeric() {
			add(&p.negatives, "count(CASE WHEN %s < 0 THEN 1 END)", measure)
			add(&p.deviation, "stddev_samp(%s)", measure)
			add(&p.quantiles, "coalesce(%s(%s, [0.05, 0.25, 0.5, 0.75, 0.95]), [])", quantile, measure)
		}
	}
	if err := w.scan(ctx, "SELECT "+strings.Join(selected, ", ")+" FROM "+sqltext.Ident(table.Item), nil, targets...); err != nil {
		return err
	}
	for _, p := range group {
		p.profile.Nulls = table.Rows - p.values
		switch q := p.quantiles.Get(); {
		case p.mean == nil:
		case p.hasLengths():
			p.profile.Lengths = &Lengths{Min: int64(*p.low), Max: int64(*p.high), Mean: finite(p.mean), Empty: p.zeros}
		default:
			p.profile.Numbers = &Numbers{Mean: finite(p.mean), Deviation: finite(p.deviation), Zeros: p.zeros, Negatives: p.negatives,
				P5: finite(&q[0]), P25: finite(&q[1]), Median: finite(&q[2]), P75: finite(&q[3]), P95: finite(&q[4])}
		}
	}
	return nil
}

// finite returns a number that JSON can hold. Statistics of numbers near 1e308 overflow.
func finite(number *float64) float64 {
	switch {
	case number == nil:
		return 0
	case math.IsNaN(*number):
		return math.MaxFloat64
	default:
		return max(-math.MaxFloat64, min(*number, math.MaxFloat64))
	}
}

// frequencies counts a column's distinct values and finds the commonest.
func (w *workspace) frequencies(ctx context.Context, table export.Table, p *profiler) error {
	if p.values == 0 {
		return nil
	}
	// In a large table only the values that repeat are looked at, unless there turn out to be few values.
	onlyRepeats := table.Rows > exactRows
	if err := w.commonest(ctx, table, p, onlyRepeats); err != nil {
		return err
	}
	if top := p.profile.Top; p.profile.Distinct > topValues {
		p.profile.Top = slices.DeleteFunc(top, func(f Frequency) bool { return f.Count == 1 })
	} else if int64(len(top)) < p.profile.Distinct {
		return w.commonest(ctx, table, p, false)
	}
	return nil
}

func (w *workspace) commonest(ctx context.Context, table export.Table, p *profiler, onlyRepeats bool) error {
	rows, having := sqltext.Ident(table.Item)+" WHERE "+p.sql+" IS NOT NULL", ""
	if onlyRepeats {
		having = " HAVING count(*) > 1"
		if p.profile.Lengths != nil && p.profile.Lengths.Mean >= longText {
			// Equal values have equal hashes, so this leaves out no repeat, and the count stays exact.
			rows += fmt.Sprintf(" AND hash(%s) IN (SELECT hash(%[1]s) FROM %s GROUP BY 1%s)", p.sql, rows, having)
		}
	}
	query := fmt.Sprintf(`SELECT %s, n, repeats FROM (SELECT v, n, CAST(sum(n - 1) OVER () AS BIGINT) AS repeats
		FROM (SELECT %s AS v, count(*) AS n FROM %s GROUP BY 1%s) ORDER BY n DESC, v LIMIT %d) ORDER BY n DESC, v`,
		p.shown("v"), p.sql, rows, having, topValues)
	var value string
	var count int64
	p.profile.Top = nil
	err := w.scan(ctx, query, func() {
		shown := maskAndClip(value, cellLength)
		p.profile.Top = append(p.profile.Top, Frequency{Value: shown, Count: count, Altered: shown != value})
	}, &value, &count, &p.profile.Duplicates)
	p.profile.Distinct = p.values - p.profile.Duplicates
	return err
}

// conceal masks the least and greatest value. A private column of numbers that
// are large enough to be card numbers also loses the figures that would give one away.
func (p *profiler) conceal(private bool) {
	const smallestCard = 1e13
	exposed := private && p.high != nil && max(*p.high, -*p.low) >= smallestCard
	for _, end := range []**string{&p.profile.Min, &p.profile.Max} {
		exposed = exposed || *end != nil && p.isNumeric() && pii.Find(**end) != nil
		*end = maskCell(*end)
	}
	if exposed && p.isNumeric() {
		p.profile.Numbers, p.profile.Histogram = nil, nil
	}
}
