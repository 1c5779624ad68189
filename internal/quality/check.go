// Package quality profiles exported data and judges it by the pipeline's
// checks, on DuckDB. The same checks also run inside a warehouse's transaction.
package quality

import (
	"slices"
	"time"

	"github.com/crawlgate/crawlgate/internal/verdict"
)

// Check is one rule about the data. Exactly one of the settings from NotNull
// to NoPII names its kind; the others adjust it.
type Check struct {
	NotNull    []string `yaml:"not_null" json:"not_null,omitempty" doc:"Columns that must not be NULL; each is checked on its own."`
	Unique     []string `yaml:"unique" json:"unique,omitempty" doc:"A column, or a combination of columns, whose values must not repeat."`
	Range      string   `yaml:"range" json:"range,omitempty" doc:"A column of numbers, dates or times that must lie between min and max."`
	Accepted   string   `yaml:"accepted" json:"accepted,omitempty" doc:"A column that may hold only the listed values."`
	Pattern    string   `yaml:"pattern" json:"pattern,omitempty" doc:"A column whose text must match regex."`
	References string   `yaml:"references" json:"references,omitempty" doc:"A column whose values must all be found in the column that to names."`
	Assert     string   `yaml:"assert" json:"assert,omitempty" var:"sql" doc:"A SQL condition that must not be false for any row."`
	Metric     string   `yaml:"metric" json:"metric,omitempty" var:"sql" doc:"A SQL aggregate such as avg(price), held to min, max, equals or change; it may use rows_added, rows_removed, rows_changed and rows_before."`
	SQL        string   `yaml:"sql" json:"sql,omitempty" var:"sql" doc:"One read-only query; each row that it returns is a failure."`
	Fresh      string   `yaml:"fresh" json:"fresh,omitempty" doc:"A date or datetime column whose newest value must be no older than within."`
	NoPII      []string `yaml:"no_pii" json:"no_pii,omitempty" doc:"Columns that must hold no e-mail address, phone number or card number; each is checked on its own."`

	Min       string         `yaml:"min" json:"min,omitempty" doc:"The least value that range or metric allows: a number, or for range also a date or a time."`
	Max       string         `yaml:"max" json:"max,omitempty" doc:"The greatest value that range or metric allows."`
	Values    []string       `yaml:"values" json:"values,omitempty" doc:"The values that accepted allows."`
	Regex     string         `yaml:"regex" json:"regex,omitempty" doc:"The regular expression of pattern; anchor it with ^ and $ to match the whole text."`
	To        string         `yaml:"to" json:"to,omitempty" doc:"What references points to, as item.field or table.column."`
	Equals    verdict.Amount `yaml:"equals" json:"equals,omitempty" doc:"The value that metric must have."`
	Tolerance verdict.Amount `yaml:"tolerance" json:"tolerance,omitempty" doc:"How far metric may be from equals: a number, or a percentage of equals."`
	Change    verdict.Amount `yaml:"change" json:"change,omitempty" doc:"How far metric may move from its recent median: a percentage or a number; with a sign, only that direction is limited."`
	Within    time.Duration  `yaml:"within" json:"within,omitempty" doc:"The greatest age that fresh allows, such as 2d."`

	Name     string           `yaml:"name" json:"name,omitempty" doc:"The check's name in results and for accept. Default: its kind and columns, such as not_null(title)."`
	Severity verdict.Severity `yaml:"severity" json:"severity,omitempty" enum:"fail,warn,off" doc:"What a broken check means for the run. Default fail."`
	Where    string           `yaml:"where" json:"where,omitempty" var:"sql" doc:"A SQL condition; only the rows for which it is true are checked."`
	Allow    verdict.Amount   `yaml:"allow" json:"allow,omitempty" doc:"How many rows may fail: a count, or a percentage of the rows checked. Default none."`
	Table    string           `yaml:"table" json:"table,omitempty" doc:"The warehouse table to check; only under load.checks."`
}

// PrivateColumns returns the columns that are under a no_pii check, each once.
func PrivateColumns(checks []Check) []string {
	var columns []string
	for _, check := range checks {
		columns = append(columns, check.NoPII...)
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}
