package quality

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/sqltext"
	"github.com/crawlgate/crawlgate/items"
)

// Dialect is the SQL that a database speaks.
type Dialect int

// The dialects. Redshift's SQL also runs on PostgreSQL.
const (
	DuckDB Dialect = iota
	PostgreSQL
	Redshift
)

// literal quotes text. Only DuckDB is sure to read a backslash as itself.
func (d Dialect) literal(text string) string {
	if d == DuckDB || !strings.Contains(text, `\`) {
		return sqltext.Literal(text)
	}
	return "(" + strings.ReplaceAll(sqltext.Literal(text), `\`, `' || chr(92) || '`) + ")"
}

func (d Dialect) text(value string) string {
	if d == Redshift {
		return "CAST(" + value + " AS VARCHAR(65535))" // a plain VARCHAR ends at 256 bytes
	}
	return "CAST(" + value + " AS VARCHAR)"
}

// matches is true where the pattern is found anywhere in the text.
func (d Dialect) matches(text, pattern string) string {
	if d == DuckDB {
		return "regexp_matches(" + text + ", " + d.literal(pattern) + ")"
	}
	return "(" + text + " ~ " + d.literal(pattern) + ")"
}

// textRows makes a query yield text. PostgreSQL's protocol does that unasked.
func (d Dialect) textRows(query string) string {
	if d == DuckDB {
		return "SELECT CAST(COLUMNS(*) AS VARCHAR) FROM (" + query + ")"
	}
	return query
}

// relation quotes the name of a table, which may begin with a schema's.
func relation(name string) string {
	return strings.Join(each(strings.Split(name, "."), sqltext.Ident), ".")
}

// asText returns DuckDB's expression for a value of a column, written as in the CSV.
func asText(value string, column export.Column) string {
	switch {
	case column.List && column.Kind == items.DateTime:
		return "CAST(to_json(list_transform(" + value + ", lambda e: " + asText("e", export.Column{Kind: column.Kind}) + ")) AS VARCHAR)"
	case column.List:
		return "CAST(to_json(" + value + ") AS VARCHAR)"
	case column.Kind == items.DateTime:
		return fmt.Sprintf(`regexp_replace(strftime(make_timestamp(epoch_us(%s)), '%%Y-%%m-%%dT%%H:%%M:%%S.%%f'), '\.?0*$', 'Z')`, value)
	case column.Kind == items.Decimal, column.Kind == items.Float:
		return fmt.Sprintf(`regexp_replace(CAST(%s AS VARCHAR), '\.0*$|(\.\d*[1-9])0+$', '\1')`, value)
	default:
		return DuckDB.text(value)
	}
}

func isTime(kind items.Kind) bool { return kind == items.Date || kind == items.DateTime }

func columnOf(table *export.Table, name string) (export.Column, bool) {
	if table != nil {
		if i := slices.IndexFunc(table.Columns, func(c export.Column) bool { return c.Name == name }); i >= 0 {
			return table.Columns[i], true
		}
	}
	return export.Column{Name: name}, false
}

func columnNames(table *export.Table) []string {
	return each(table.Columns, func(c export.Column) string { return c.Name })
}

func each[A, B any](values []A, change func(A) B) []B {
	changed := make([]B, len(values))
	for i, value := range values {
		changed[i] = change(value)
	}
	return changed
}
