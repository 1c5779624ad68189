package quality

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crawlgate/crawlgate/internal/pii"
	"github.com/crawlgate/crawlgate/internal/sqltext"
	"github.com/crawlgate/crawlgate/items"
)

const sampleRows = 5

// builder writes the SQL of rules, for a run's data and for every warehouse.
type builder struct {
	dialect Dialect
	zone    *time.Location
}

// source returns FROM and WHERE for the rows that a rule checks and that meet the further conditions.
func (r *rule) source(conditions ...string) string {
	from := " FROM " + relation(r.item)
	if r.kind == query {
		from = " FROM " + r.sql.enclosed() + " AS failing"
	}
	if r.where != nil {
		conditions = slices.Insert(conditions, 0, r.where.enclosed())
	}
	if len(conditions) == 0 {
		return from
	}
	return from + " WHERE " + strings.Join(conditions, " AND ")
}

// inScope is value on the rows that the rule checks, and NULL on the others.
func (r *rule) inScope(value string) string {
	if r.where == nil {
		return value
	}
	return "CASE WHEN " + r.where.enclosed() + " THEN " + value + " END"
}

// sharedAggregates returns the aggregates that a rule adds to its table's one scan: the
// rows checked, and then the rows that fail or the value that is judged.
func (b builder) sharedAggregates(r *rule) []string {
	checked := "count(" + r.inScope("1") + ")"
	switch {
	case r.kind == query, r.kind == metric && r.where != nil:
		return nil
	case r.kind == metric:
		return []string{checked, r.sql.enclosed()}
	case r.kind == fresh:
		return []string{checked, "max(" + r.inScope(sqltext.Ident(r.Fresh)) + ")"}
	case r.kind == unique, r.kind == uniqueKey, r.kind == references, b.judgedInGo(r):
		return []string{checked}
	default:
		return []string{checked, "count(" + r.inScope("CASE WHEN "+b.failingRow(r)+" THEN 1 END") + ")"}
	}
}

// ownQuery returns the query of a rule that needs one of its own, or "".
func (b builder) ownQuery(r *rule) string {
	switch {
	case r.kind == metric && r.where != nil:
		return "SELECT count(*), " + r.sql.enclosed() + r.source()
	case r.kind == query:
		return "SELECT count(*)" + r.source()
	case r.kind == references:
		return "SELECT count(*)" + r.source(b.failingRow(r))
	case r.kind == unique, r.kind == uniqueKey:
		return "SELECT coalesce(sum(copies - 1), 0) FROM (SELECT count(*) AS copies" + r.repeats() + ") AS repeats"
	default:
		return ""
	}
}

func (r *rule) repeats() string {
	var present []string
	if r.kind == unique { // as in a UNIQUE constraint; a key must tell even NULLs apart
		present = each(r.columns, func(name string) string { return sqltext.Ident(name) + " IS NOT NULL" })
	}
	return r.source(present...) + " GROUP BY " + sqltext.Join(r.columns, ", ", sqltext.Ident) + " HAVING count(*) > 1"
}

// judgedInGo reports whether a rule's rows are read and judged in Go: SQL has no
// Luhn sum, and only DuckDB's regular expressions are the ones that lint accepts.
func (b builder) judgedInGo(r *rule) bool {
	return r.kind == noPII || r.kind == pattern && b.dialect != DuckDB
}

// candidates selects the rows that may fail a rule that is judged in Go. The last column is the text to judge.
func (b builder) candidates(r *rule, conditions ...string) string {
	text := b.textOf(r, r.columns[0])
	conditions = append(conditions, sqltext.Ident(r.columns[0])+" IS NOT NULL")
	if b.dialect == Redshift { // see selectAsText
		text = sqltext.Ident(r.columns[0])
	} else if r.kind == noPII {
		conditions = append(conditions, b.dialect.matches(text, pii.Candidate))
	}
	return "SELECT " + b.shown(r) + ", " + text + r.source(conditions...)
}

// failingRow returns the condition that is true for a failing row. In a list, one bad element is enough.
func (b builder) failingRow(r *rule) string {
	switch r.kind {
	case assert:
		return "NOT " + r.sql.enclosed()
	case notNull:
		return sqltext.Ident(r.columns[0]) + " IS NULL"
	}
	value := relation(r.item) + "." + sqltext.Ident(r.columns[0])
	switch {
	case !r.column().List:
		return "(" + b.failingValue(r, value) + ")"
	case r.kind == references: // a lambda cannot hold a subquery
		return "EXISTS (SELECT 1 FROM unnest(" + value + ") AS _list(_element) WHERE " + b.failingValue(r, "_list._element") + ")"
	default:
		return "len(list_filter(" + value + ", lambda _element: " + b.failingValue(r, "_element") + ")) > 0"
	}
}

// failingValue returns the condition that is true for a failing value, and never for NULL.
func (b builder) failingValue(r *rule, value string) string {
	switch r.kind {
	case accepted:
		if r.column().Kind == items.JSON {
			value = b.dialect.text(value)
		}
		return value + " NOT IN (" + sqltext.Join(r.Values, ", ", b.dialect.literal) + ")"
	case pattern:
		element := r.column()
		element.List = false
		return "NOT " + b.dialect.matches(asText(value, element), r.Regex)
	case references:
		table, column := r.parent()
		return fmt.Sprintf("%s IS NOT NULL AND NOT EXISTS (SELECT 1 FROM %s AS _parent WHERE _parent.%s = %[1]s)", value, relation(table), sqltext.Ident(column))
	default:
		var sides []string
		if r.Min != "" {
			sides = append(sides, beyond(value, "<", r.bound("min", b.zone)))
		}
		if r.Max != "" {
			sides = append(sides, beyond(value, ">", r.bound("max", b.zone)))
		}
		return strings.Join(sides, " OR ")
	}
}

func beyond(value, operator string, limit bound) string {
	switch {
	case limit.number != nil:
		digits, _ := limit.number.FloatPrec()
		return value + " " + operator + " " + limit.number.FloatString(digits)
	case limit.isDate: // the whole day is inside the range
		return "CAST(" + value + " AS DATE) " + operator + " CAST('" + limit.text + "' AS DATE)"
	default:
		return value + " " + operator + " CAST('" + limit.time.UTC().Format("2006-01-02 15:04:05.999999") + "+00' AS TIMESTAMPTZ)"
	}
}

// sample selects a few failing rows, the same ones each time where there is a key.
func (b builder) sample(r *rule) string {
	limit := fmt.Sprint(" LIMIT ", sampleRows)
	qualified := func(names []string) string {
		return strings.Join(each(names, func(name string) string { return relation(r.item) + "." + sqltext.Ident(name) }), ", ")
	}
	switch {
	case r.kind == query:
		return "SELECT *" + r.source() + limit
	case r.kind == unique, r.kind == uniqueKey:
		return "SELECT " + b.selectAsText(r, r.columns) + `, count(*) AS "rows with this value"` + r.repeats() + " ORDER BY count(*) DESC, " + qualified(r.columns) + limit
	case r.table != nil && len(r.table.Key) > 0:
		limit = " ORDER BY " + qualified(r.table.Key) + limit
	}
	return "SELECT " + b.shown(r) + r.source(b.failingRow(r)) + limit
}

// shown lists a sample's columns: the key and those that the rule is about, or without a key all.
func (b builder) shown(r *rule) string {
	if r.table == nil {
		return "*"
	}
	names := slices.Clone(r.table.Key)
	for _, name := range columnNames(r.table) {
		about := slices.Contains(r.columns, name) || r.sql.mentions(name) || r.where.mentions(name)
		if (about || len(r.table.Key) == 0 && len(names) < sampleColumns/2) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return b.selectAsText(r, names)
}

func (b builder) selectAsText(r *rule, names []string) string {
	if b.dialect == Redshift { // it sends every value as text, but cannot cast a bool to it
		return sqltext.Join(names, ", ", sqltext.Ident)
	}
	return strings.Join(each(names, func(name string) string { return b.textOf(r, name) + " AS " + sqltext.Ident(name) }), ", ")
}

func (b builder) textOf(r *rule, name string) string {
	if column, known := columnOf(r.table, name); known {
		return asText(sqltext.Ident(name), column)
	}
	return b.dialect.text(sqltext.Ident(name))
}
