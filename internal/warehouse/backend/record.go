package backend

import (
	"fmt"
	"time"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/items"
)

// RecordTable lists the loads into the tables of its schema, in RecordFormat.
const (
	RecordTable  = "crawlgate_loads"
	RecordFormat = 1
)

// Records names the record table beside a table.
func (n Name) Records() Name { return Name{n.Catalog, n.Schema, RecordTable} }

// Record is one load of one table.
type Record struct {
	Format              int64
	Seq                 int64 // counts a table's loads, since clocks may differ between hosts
	Table               string
	Pipeline, Run       string
	Date                time.Time
	Started, Loaded     time.Time
	Item, Mode, Key     string
	Rows                int64
	SHA256              string
	Recipe              string // identifies all that decides the load's effect
	WholeTable, Comment bool   // earlier records no longer count; the table had a comment
}

// Fields returns the record table's columns in a warehouse, and for each a pointer into the record.
func (r *Record) Fields(db Warehouse) (columns []Column, pointers []any) {
	add := func(name string, kind items.Kind, pointer any) {
		field := export.Column{Name: name, Kind: kind}
		columns, pointers = append(columns, Column{field, db.ColumnType(field)}), append(pointers, pointer)
	}
	add("format", items.Int, &r.Format)
	add("seq", items.Int, &r.Seq)
	add("table_name", items.String, &r.Table)
	add("pipeline", items.String, &r.Pipeline)
	add("run", items.String, &r.Run)
	add("run_date", items.Date, &r.Date)
	add("started_at", items.DateTime, &r.Started)
	add("loaded_at", items.DateTime, &r.Loaded)
	add("item", items.String, &r.Item)
	add("mode", items.String, &r.Mode)
	add("key_columns", items.String, &r.Key)
	add("row_count", items.Int, &r.Rows)
	add("sha256", items.String, &r.SHA256)
	add("recipe", items.String, &r.Recipe)
	add("whole_table", items.Bool, &r.WholeTable)
	add("has_comment", items.Bool, &r.Comment)
	return columns, pointers
}

func (r *Record) String() string {
	return fmt.Sprintf("run %q (%s, started %s)", r.Run, r.Date.UTC().Format(time.DateOnly), r.Started.UTC().Format(time.RFC3339))
}
