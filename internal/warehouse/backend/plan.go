package backend

import (
	"slices"
	"strings"
	"time"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/sqltext"
)

// DateColumn holds the logical date of a partitioned table's rows.
const DateColumn = "_date"

// TableComment is on each table that a load creates.
const TableComment = "Loaded by crawlgate; see " + RecordTable + "."

// Plan is an export on its way into a table.
type Plan struct {
	Name     Name
	Dir      string
	Scratch  string // starts the address of a file in a bucket that the warehouse may load through
	Source   export.Table
	Columns  []Column   // one for each of the source's
	Date     *time.Time // if set, the rows get this date, and those of other dates stay
	KeepRows bool       // rows stay whose keys the export lacks
	Fresh    bool       // this load created the table, or retyped a column

	// The table's other columns: those that become NULL, and those that keep their values by the key as it was stored.
	Cleared, Kept []string
	StoredKey     []StoredColumn
}

// Via is the plan that takes the same rows, without a date, into a temporary table.
func (p *Plan) Via(temporary string) *Plan {
	return &Plan{Name: Name{Table: temporary}, Dir: p.Dir, Scratch: p.Scratch, Source: p.Source, Columns: p.Columns}
}

// SplitByKey returns the key's columns, and the others.
func (p *Plan) SplitByKey() (key, others []Column) {
	for i, c := range p.Columns {
		if slices.Contains(p.Source.Key, p.Source.Columns[i].Name) {
			key = append(key, c)
		} else {
			others = append(others, c)
		}
	}
	return key, others
}

// Name is a table's whole name. A temporary one has no schema.
type Name struct{ Catalog, Schema, Table string }

// Quoted writes the name in standard SQL.
func (n Name) Quoted() string {
	return sqltext.Join(slices.DeleteFunc([]string{n.Catalog, n.Schema, n.Table}, func(part string) bool { return part == "" }), ".", sqltext.Ident)
}

// Column is a field, with the name and type that it has in the warehouse.
type Column struct {
	export.Column
	Type string
}

// Quoted writes the column's name in standard SQL.
func (c Column) Quoted() string { return sqltext.Ident(c.Name) }

// Relation is a table or view as the warehouse has it.
type Relation struct {
	IsTable, Commented bool
	Marked             bool // it has TableComment; only a database in which DDL commits need say so
	Columns            []StoredColumn
}

// StoredColumn is a column of a Relation.
type StoredColumn struct {
	Name, Type string
	StartsNull bool // it may be NULL, and has no default
	Computed   bool // the warehouse alone gives it its values
}

// Find prefers the exact name. Redshift keeps names in lower case, and so do most tables made by hand.
func (r *Relation) Find(name string) (StoredColumn, bool) {
	at := slices.IndexFunc(r.Columns, func(c StoredColumn) bool { return c.Name == name })
	if at < 0 {
		at = slices.IndexFunc(r.Columns, func(c StoredColumn) bool { return strings.EqualFold(c.Name, name) })
	}
	if at < 0 {
		return StoredColumn{}, false
	}
	return r.Columns[at], true
}
