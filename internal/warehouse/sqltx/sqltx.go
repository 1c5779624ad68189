// Package sqltx is what the SQL databases share.
// They stage a load in its very tables, inside one transaction, and publish it by committing.
package sqltx

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/quality"
	"github.com/crawlgate/crawlgate/internal/sqltext"
	"github.com/crawlgate/crawlgate/internal/warehouse/backend"
	"github.com/crawlgate/crawlgate/items"
)

// Warehouse is such a database. It embeds Conn, and its tables embed Table.
type Warehouse interface {
	backend.Warehouse
	SQL() Conn
	HasSchema(ctx context.Context, schema string) (bool, error)
}

// Database is a Warehouse whose SQL is so near to PostgreSQL's that its tables can come from NewTable.
type Database interface {
	Warehouse
	// MayAlterRows reports whether the table may end up with other values than those written to it.
	MayAlterRows(ctx context.Context, table backend.Name) (bool, error)
	// Insert adds the export's rows, and fails unless the bytes that it read were the exported ones.
	Insert(ctx context.Context, rows *backend.Plan) error
	// RowHash is an integer expression that depends on every value in the columns.
	RowHash(columns []backend.Column) string
	// Exact returns a form of a column's value in which any change shows, whatever the collation.
	Exact(value string, c backend.Column) string
	// PlanJoin returns statements to run before and after the rows' table is joined with a temporary one, by key.
	PlanJoin(rows *backend.Plan, temporary string) (setup, restore []string)
}

// Abridger is a Database that can tell which of an export's rows a table holds already, at less cost than sending them.
type Abridger interface {
	// InsertAbridged is Insert for a table that also has the column Held. That is true only for a row whose
	// every value is in one row of scope, which follows FROM. Of such a row only the key is written.
	InsertAbridged(ctx context.Context, rows *backend.Plan, scope string) error
}

// Held is the column that an Abridger fills.
var Held = backend.Column{Column: export.Column{Name: "_held", Kind: items.Bool}, Type: "boolean"}

// Conn is the transaction's connection, with the methods of Database that most databases can leave as they are.
// It takes standard SQL, but for Run.
type Conn struct {
	*sql.Conn
	Spelling Spelling
}

// SQL returns the connection.
func (c Conn) SQL() Conn { return c }

// Exec is Run for standard SQL.
func (c Conn) Exec(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := c.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// Run takes the database's own SQL, and stops at the first error.
func (c Conn) Run(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := c.Conn.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// Count counts the rows of what may follow FROM.
func (c Conn) Count(ctx context.Context, from string, args ...any) (n int64, err error) {
	err = c.QueryRowContext(ctx, "SELECT COUNT(*) FROM "+from, args...).Scan(&n)
	return n, err
}

// Each scans each row of a query into the targets, and calls visit.
func (c Conn) Each(ctx context.Context, targets []any, visit func(), query string, args ...any) error {
	rows, err := c.QueryContext(ctx, query, args...) //nolint:rowserrcheck // ScanRows does
	if err != nil {
		return err
	}
	return quality.ScanRows(rows, targets, visit)
}

// DefaultSchema asks the database.
func (c Conn) DefaultSchema(ctx context.Context) (string, error) {
	var schema sql.NullString
	err := c.QueryRowContext(ctx, "SELECT current_schema()").Scan(&schema)
	return schema.String, err
}

// Start has nothing to do, since Begin has started the transaction.
func (Conn) Start(context.Context) error { return nil }

// Publish commits.
func (c Conn) Publish(ctx context.Context) error { return c.Run(ctx, "COMMIT") }

// AllowChanges has nothing to allow.
func (Conn) AllowChanges(context.Context, backend.Name) error { return nil }

// FireDeferred has nothing to fire.
func (Conn) FireDeferred(context.Context, backend.Name, bool) error { return nil }

// PlanJoin trusts the planner.
func (Conn) PlanJoin(*backend.Plan, string) (setup, restore []string) { return nil, nil }

// Describe runs a query on a schema and a table. For each column it must give the fields of Relation, then those of StoredColumn.
func Describe(ctx context.Context, c Conn, name backend.Name, query string) (*backend.Relation, error) {
	var found backend.Relation
	var column backend.StoredColumn
	err := c.Each(ctx, []any{&found.IsTable, &found.Commented, &column.Name, &column.Type, &column.StartsNull, &column.Computed},
		func() { found.Columns = append(found.Columns, column) }, query, name.Schema, name.Table)
	if err != nil || len(found.Columns) == 0 {
		return nil, err
	}
	return &found, nil
}

// Names lists the columns' quoted names.
func Names(columns []backend.Column) string {
	return sqltext.Join(columns, ", ", backend.Column.Quoted)
}

// Filled lists the columns that the rows fill.
func Filled(rows *backend.Plan) string {
	if rows.Date != nil {
		return Names(rows.Columns) + ", " + dateColumn
	}
	return Names(rows.Columns)
}

// Into names the rows' table and columns, as an INSERT or a COPY does.
func Into(rows *backend.Plan) string { return rows.Name.Quoted() + " (" + Filled(rows) + ")" }

// AndDate adds the rows' date, if they have one, to a list of values.
func AndDate(values string, rows *backend.Plan) string {
	if rows.Date != nil {
		return values + ", " + dateLiteral(*rows.Date)
	}
	return values
}

// AlterType is the statement that gives a column a new type, and no values.
func AlterType(table backend.Name, to backend.Column) string {
	return fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s TYPE %s USING NULL", table.Quoted(), to.Quoted(), to.Type)
}
