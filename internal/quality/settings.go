package quality

import (
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/internal/verdict"
	"github.com/crawlgate/crawlgate/items"
)

// takes lists the settings of each kind, beside those that every check has.
var takes = map[kind][]string{
	notNull: {"allow"}, unique: {"allow"}, assert: {"allow"}, query: {"allow"}, noPII: {"allow"},
	inRange: {"min", "max", "allow"}, accepted: {"values", "allow"}, pattern: {"regex", "allow"}, references: {"to", "allow"},
	metric: {"min", "max", "equals", "tolerance", "change"}, fresh: {"within"},
}

// needs lists the settings of which a kind must have one.
var needs = map[kind][]string{
	inRange: {"min", "max"}, accepted: {"values"}, pattern: {"regex"}, references: {"to"},
	metric: {"min", "max", "equals", "change"}, fresh: {"within"},
}

// checkSettings records the mistakes that show without knowing the columns.
func (r *rule) checkSettings(given map[string][]string) {
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if key != string(r.kind) && !slices.Contains(takes[r.kind], key) {
			r.fault(key, "%s does not go with %s, which takes %s", key, r.kind, strings.Join(takes[r.kind], ", "))
		}
	}
	if needed := needs[r.kind]; needed != nil && !slices.ContainsFunc(needed, func(key string) bool { return given[key] != nil }) {
		r.fault(string(r.kind), "%s needs %s", r.kind, strings.Join(needed, " or "))
	}
	switch {
	case r.table != nil && r.Table != "":
		r.fault("table", "table belongs under load.checks; an item's checks run on that item")
	case r.table == nil && r.Table == "" && r.kind != query:
		r.fault(string(r.kind), "under load.checks, %s needs the table to check", r.kind)
	}
	if r.Allow != "" {
		r.checkAllow()
	}
	switch r.kind {
	case inRange:
		r.checkBounds()
	case metric:
		r.checkBounds()
		r.checkMetric()
	case pattern:
		if _, err := regexp.Compile(r.Regex); err != nil {
			r.fault("regex", "%v", err)
		}
	case references:
		if table, column := r.parent(); r.To != "" && (table == "" || column == "") {
			r.fault("to", "to is %q; write the table and its column, such as user_info.user_id", r.To)
		}
	case query:
		if r.sql != nil && !r.sql.isQuery() {
			r.fault("sql", "a sql check is a read-only query that returns the failing rows; start it with select or with")
		}
	case fresh:
		if r.Within < 0 {
			r.fault("within", "within must be positive")
		}
	}
}

func (r *rule) checkAllow() {
	allow := r.Allow.Rat()
	switch {
	case allow == nil || allow.Sign() < 0 || !r.Allow.IsPercent() && !allow.IsInt():
		r.fault("allow", "allow is %s; write a number of rows such as 3, or a percentage such as 2%%", r.Allow)
	case r.Allow.IsPercent() && r.kind == query:
		r.fault("allow", "a sql check has no total to take a percentage of; write a number of rows")
	case r.Allow.IsPercent() && allow.Cmp(big.NewRat(1, 1)) >= 0:
		r.fault("allow", "with allow: %s the check could never fail; use severity: off to turn it off", r.Allow)
	}
}

func (r *rule) checkBounds() {
	for _, key := range []string{"min", "max"} {
		switch b := r.bound(key, time.UTC); {
		case b.text == "" || b.number != nil:
		case r.kind == metric:
			r.fault(key, "%s is %q, which is not a number", key, b.text)
		case b.time.IsZero():
			r.fault(key, "%s is %q; write a number, a date such as 2026-03-01, or a time such as 2026-03-01T08:00:00Z", key, b.text)
		}
	}
	low, high := r.bound("min", time.UTC), r.bound("max", time.UTC)
	if low.number != nil && high.number != nil && low.number.Cmp(high.number) > 0 ||
		!low.time.IsZero() && !high.time.IsZero() && low.time.After(high.end()) {
		r.fault("min", "min %s is above max %s", r.Min, r.Max)
	}
}

func (r *rule) checkMetric() {
	for _, key := range []string{"equals", "tolerance", "change"} {
		if text := r.settings()[key]; text != nil && verdict.Amount(text[0]).Rat() == nil {
			r.fault(key, "%s is %q, which is not a number", key, text[0])
		}
	}
	if tolerance := r.Tolerance.Rat(); tolerance != nil && (r.Equals == "" || tolerance.Sign() < 0) {
		r.fault("tolerance", "tolerance goes with equals, and cannot be negative")
	}
	if r.Change != "" && r.table == nil {
		r.fault("change", "change needs the history that only an item's checks have; use min and max here")
	}
	if used := r.changesUsed(); len(used) > 0 && len(r.table.Key) == 0 {
		r.fault("metric", "%s compares rows by their key, and %s has none; give it a key", used[0], r.item)
	}
}

// bound is a min or max: a number, a date or a time.
type bound struct {
	text   string
	number *big.Rat
	time   time.Time
	isDate bool
}

func (r *rule) bound(key string, zone *time.Location) bound {
	if key == "min" {
		return parseBound(r.Min, zone)
	}
	return parseBound(r.Max, zone)
}

// parseBound also reads the dates and times that databases print.
func parseBound(text string, zone *time.Location) bound {
	b := bound{text: text, number: verdict.Amount(text).Rat()}
	const seconds = "2006-01-02 15:04:05"
	for _, layout := range []string{time.DateOnly, "2006-01-02 15:04", seconds, seconds + "Z07:00", seconds + "Z07", seconds + "Z07:00:00"} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, "T", " ", 1), zone); err == nil {
			b.time, b.isDate = t, layout == time.DateOnly
			break
		}
	}
	return b
}

// end returns the last moment of a date, or the time itself.
func (b bound) end() time.Time {
	if !b.isDate {
		return b.time
	}
	year, month, day := b.time.Add(12 * time.Hour).Date() // where the clocks skip a midnight, it is read as the evening before
	return time.Date(year, month, day, 23, 59, 59, int(time.Second-time.Microsecond), b.time.Location())
}

// checkColumns records the columns that do not exist or do not suit the rule.
func (s scope) checkColumns(r *rule) {
	if s.table == nil {
		return
	}
	for _, name := range r.columns {
		if !s.has(r, string(r.kind), s.table, name) {
			return
		}
	}
	switch r.kind {
	case inRange:
		r.checkRangeColumn()
	case accepted:
		for i, value := range r.Values {
			if column := r.column(); !canHold(column.Kind, value) {
				r.problems.Add(r.path.In("values").At(i), "%q is not a value of %s, whose type is %s", value, column.Name, column.Kind)
			}
		}
	case fresh:
		if column := r.column(); !isTime(column.Kind) || column.List {
			r.fault("fresh", "fresh needs one date or datetime, and %s is %s", column.Name, typeName(column))
		}
	case references:
		s.checkParent(r)
	}
}

// has reports whether the table has the column, and records a mistake if it never can.
func (s scope) has(r *rule, key string, table *export.Table, name string) bool {
	_, found := columnOf(table, name)
	if !found && !slices.Contains(s.evolving, table.Item) {
		r.fault(key, "%s has no field %q%s", table.Item, name, problem.Suggest(name, columnNames(table)))
	}
	return found
}

func (r *rule) checkRangeColumn() {
	column := r.column()
	if !column.Kind.IsNumber() && !isTime(column.Kind) {
		r.fault("range", "range needs numbers, dates or times, and %s is %s; for its length write assert: length(%[1]s) <= 200", column.Name, typeName(column))
		return
	}
	for _, key := range []string{"min", "max"} {
		b := r.bound(key, time.UTC)
		if b.number != nil && isTime(column.Kind) || !b.time.IsZero() && (column.Kind.IsNumber() || column.Kind == items.Date && !b.isDate) {
			r.fault(key, "%s is %s, which cannot be compared with %s, whose type is %s", key, b.text, column.Name, column.Kind)
		}
	}
}

func (s scope) checkParent(r *rule) {
	item, name := r.parent()
	if item == "" || name == "" {
		return
	}
	names := each(s.tables, func(t export.Table) string { return t.Item })
	i := slices.Index(names, item)
	if i < 0 {
		r.fault("to", "there is no item type %q%s", item, problem.Suggest(item, names))
		return
	}
	if !s.has(r, "to", &s.tables[i], name) {
		return
	}
	child := r.column()
	child.List = false // each element is looked up
	parent, _ := columnOf(&s.tables[i], name)
	if parent.List || child.Kind != parent.Kind && (!child.IsText() || !parent.IsText()) && (!child.Kind.IsNumber() || !parent.Kind.IsNumber()) {
		r.fault("to", "%s is %s and %s is %s, so they cannot be compared", child.Name, child.Kind, r.To, typeName(parent))
	}
}

// canHold keeps DuckDB from rounding an accepted value into another one.
func canHold(kind items.Kind, value string) bool {
	b := parseBound(value, time.UTC)
	switch kind {
	case items.Int:
		_, err := strconv.ParseInt(value, 10, 64)
		return err == nil
	case items.Float, items.Decimal:
		return b.number != nil && !strings.HasSuffix(value, "%")
	case items.Bool:
		return strings.EqualFold(value, "true") || strings.EqualFold(value, "false")
	case items.Date:
		return b.isDate
	case items.DateTime:
		return !b.time.IsZero()
	default:
		return true
	}
}

func typeName(column export.Column) string {
	if column.List {
		return "a list of " + string(column.Kind)
	}
	return string(column.Kind)
}
