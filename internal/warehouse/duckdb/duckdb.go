// Package duckdb is the warehouse that is a DuckDB file.
package duckdb

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/duck"
	"github.com/crawlgate/crawlgate/internal/quality"
	"github.com/crawlgate/crawlgate/internal/sqltext"
	"github.com/crawlgate/crawlgate/internal/warehouse/backend"
	"github.com/crawlgate/crawlgate/internal/warehouse/sqltx"
)

// Without a limit, DuckDB fills most of the machine's memory before it uses the disk.
const (
	baseMemoryMiB      = 64
	memoryPerThreadMiB = 96
	maxThreads         = 4
)

type duckDB struct {
	sqltx.Conn
	catalog string
	copies  string // a folder for the files being loaded
	// triggers is their number at Begin. Only an after statement can add one, and those run once the tables are filled and watched.
	triggers int64
}

// Use is a backend.Use, for a file's path. The tight memory limit does not hold
// very wide rows or some queries, so work that outgrows it is done again without.
func Use(ctx context.Context, path string, readOnly bool, work func(backend.Warehouse) error) error {
	memory := duck.Raises{"RESET memory_limit"}
	return memory.Retry(func(raise ...string) error {
		return withFile(ctx, path, readOnly, func(conn sqltx.Conn) error {
			d := &duckDB{Conn: conn, copies: path + ".crawlgate-load"}
			if err := d.QueryRowContext(ctx, "SELECT database_name FROM duckdb_databases() WHERE path IS NOT NULL").Scan(&d.catalog); err != nil {
				return err
			}
			threads := min(runtime.GOMAXPROCS(0), maxThreads)
			setup := fmt.Sprintf("USE %s.main; SET threads = %d; SET memory_limit = '%dMiB'", sqltext.Ident(d.catalog), threads, baseMemoryMiB+threads*memoryPerThreadMiB)
			if err := d.Run(ctx, append([]string{setup}, raise...)...); err != nil {
				return err
			}
			return work(d)
		})
	})
}

func (d *duckDB) Traits() backend.Traits {
	return backend.Traits{Dialect: quality.DuckDB{}, Catalog: d.catalog, IgnoresCase: true, ListsRewriteRows: true}
}

func (d *duckDB) SetZone(ctx context.Context, zone *time.Location) error {
	return d.Run(ctx, "SET TimeZone = "+sqltext.Literal(zone.String()))
}

func (d *duckDB) Table(plan *backend.Plan) backend.Table {
	return table{sqltx.NewTable(d, plan), d.Conn, plan}
}

func (d *duckDB) Query(ctx context.Context, statement string, visit func([]*string)) ([]string, error) {
	return quality.FromSQL(d.QueryContext)(ctx, statement, visit)
}

// Begin need not wait: whoever has the file open has it alone.
func (d *duckDB) Begin(ctx context.Context, recordTables []backend.Name) (err error) {
	if err := errors.Join(os.RemoveAll(d.copies), d.Run(ctx, "BEGIN")); err != nil {
		return err
	}
	if d.triggers, err = d.Count(ctx, "duckdb_triggers()"); err != nil {
		return err
	}
	return sqltx.EnsureRecords(ctx, d, recordTables)
}

func (d *duckDB) Describe(ctx context.Context, name backend.Name) (*backend.Relation, error) {
	return sqltx.Describe(ctx, d.Conn, name, `SELECT t.table_oid IS NOT NULL, t.comment IS NOT NULL, c.column_name, c.data_type, c.is_nullable AND c.column_default IS NULL, c.is_generated
		FROM duckdb_columns() c LEFT JOIN duckdb_tables() t USING (database_name, schema_name, table_name)
		WHERE c.database_name = current_database() AND lower(c.schema_name) = lower($1) AND lower(c.table_name) = lower($2)
		ORDER BY c.column_index`)
}

func (d *duckDB) HasSchema(ctx context.Context, schema string) (bool, error) {
	n, err := d.Count(ctx, "duckdb_schemas() WHERE database_name = current_database() AND lower(schema_name) = lower($1)", schema)
	return n > 0, err
}

func (*duckDB) ColumnType(c export.Column) string { return duck.Type(c) }

func (d *duckDB) Retype(ctx context.Context, table backend.Name, to backend.Column) error {
	return d.Run(ctx, sqltx.AlterType(table, to))
}

func (*duckDB) RowHash(columns []backend.Column) string {
	return "hash(CAST(row(" + sqltx.Names(columns) + ") AS VARCHAR))"
}

func (*duckDB) Exact(value string, c backend.Column) string {
	if c.IsText() {
		return "encode(" + value + ")"
	}
	return value
}

// WritesBeside hashes the committed rows of each table that a trigger names. DuckDB's foreign keys can only refuse.
func (d *duckDB) WritesBeside(ctx context.Context, own backend.Name) (map[backend.Name]int64, error) {
	const firstUncommittedRow = 36028797018960000
	found := map[backend.Name]int64{}
	if d.triggers == 0 { // a load asks many times, and each query takes longer than a small table's rows
		return found, nil
	}
	name := backend.Name{Catalog: d.catalog}
	err := d.Each(ctx, []any{&name.Schema, &name.Table}, func() { found[name] = 0 },
		`SELECT DISTINCT lower(t.schema_name), t.table_name FROM duckdb_tables() t JOIN duckdb_triggers() g USING (database_name)
		WHERE contains(lower(g.sql), lower(t.table_name)) AND (lower(t.schema_name), lower(t.table_name)) <> (lower($1), lower($2))`, own.Schema, own.Table)
	if err != nil {
		return nil, err
	}
	for name := range found {
		var figure int64
		query := fmt.Sprintf("SELECT COALESCE(SUM(hash(_row)) %% 9223372036854775807, 0)::BIGINT FROM %s AS _row WHERE rowid < %d", name.Quoted(), firstUncommittedRow)
		if err := d.QueryRowContext(ctx, query).Scan(&figure); err != nil {
			return nil, err
		}
		found[name] = figure
	}
	return found, nil
}

func (d *duckDB) MayAlterRows(ctx context.Context, table backend.Name) (bool, error) {
	n, err := d.Count(ctx, "duckdb_triggers() WHERE contains(lower(sql), lower($1))", table.Table)
	return n > 0, err
}

func (*duckDB) Rejection(err error) (words []string, denied bool) {
	kind, message := duck.Complaint(err)
	if message == "" || kind == duckdb.ErrorTypeTransaction {
		return nil, false
	}
	return strings.SplitN(message, "\n", 6), false
}
