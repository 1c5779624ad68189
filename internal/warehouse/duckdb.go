package warehouse

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/duck"
	"github.com/crawlgate/crawlgate/internal/quality"
	"github.com/crawlgate/crawlgate/internal/sqltext"
)

// Without a limit, DuckDB fills most of the machine's memory before it uses the disk.
const (
	baseMemoryMiB      = 64
	memoryPerThreadMiB = 96
	maxThreads         = 4
)

type duckDB struct {
	sqlConn
	pool    *sql.DB
	catalog string
	copies  string // a folder for the files being loaded
	release func()
}

func openDuckDB(ctx context.Context, path string, readOnly bool) (_ session, err error) {
	d := &duckDB{copies: path + ".crawlgate-load"}
	if d.pool, d.release, err = openDuckFile(ctx, path, readOnly); err != nil {
		return nil, fmt.Errorf("open the warehouse %s: %w", path, err)
	}
	if d.Conn, err = d.pool.Conn(ctx); err != nil {
		defer d.release()
		return nil, errors.Join(err, d.pool.Close())
	}
	threads := min(runtime.GOMAXPROCS(0), maxThreads)
	err = d.QueryRowContext(ctx, "SELECT database_name FROM duckdb_databases() WHERE path IS NOT NULL").Scan(&d.catalog)
	if err == nil {
		err = d.exec(ctx, "USE "+sqltext.Ident(d.catalog)+".main", fmt.Sprintf("SET threads = %d", threads),
			fmt.Sprintf("SET memory_limit = '%dMiB'", baseMemoryMiB+threads*memoryPerThreadMiB))
	}
	if err != nil {
		return nil, errors.Join(err, d.close())
	}
	return d, nil
}

func (d *duckDB) close() error {
	defer d.release()
	return errors.Join(d.Close(), d.pool.Close())
}

func (d *duckDB) traits() traits {
	return traits{dialect: quality.DuckDB, catalog: d.catalog, ignoresCase: true, setZone: "SET TimeZone = ", exact: duckDBExact}
}

func duckDBExact(value string, c column) string {
	if c.IsText() {
		return "encode(" + value + ")"
	}
	return value
}

func (d *duckDB) querier() quality.Querier { return quality.FromSQL(d.Conn) }

// begin need not wait: whoever has the file open has it alone.
func (d *duckDB) begin(ctx context.Context, recordTables []tableName) error {
	if err := errors.Join(os.RemoveAll(d.copies), d.exec(ctx, "BEGIN")); err != nil {
		return err
	}
	return ensureRecords(ctx, d, recordTables)
}

func (d *duckDB) describe(ctx context.Context, name tableName) (*relation, error) {
	return d.relation(ctx, `SELECT t.table_oid IS NOT NULL, t.comment IS NOT NULL, c.column_name, c.data_type, c.is_nullable AND c.column_default IS NULL, c.is_generated
		FROM duckdb_columns() c LEFT JOIN duckdb_tables() t USING (database_name, schema_name, table_name)
		WHERE c.database_name = current_database() AND lower(c.schema_name) = lower($1) AND lower(c.table_name) = lower($2)
		ORDER BY c.column_index`, name)
}

func (d *duckDB) hasSchema(ctx context.Context, schema string) (bool, error) {
	n, err := d.count(ctx, "duckdb_schemas() WHERE database_name = current_database() AND lower(schema_name) = lower($1)", schema)
	return n > 0, err
}

func (*duckDB) columnType(c export.Column) string { return duck.Type(c) }

func (d *duckDB) retype(ctx context.Context, table tableName, to column) error {
	return d.exec(ctx, retypeStatement(table, to))
}

// insert gives DuckDB a private copy, hashed as it is made. DuckDB opens files
// by name, so the original could change between being hashed and being read.
func (d *duckDB) insert(ctx context.Context, in insertion) (err error) {
	if err := os.Mkdir(d.copies, 0o700); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(d.copies)) }()
	copied, err := copyExport(ctx, in.source, in.dir, d.copies)
	if err != nil {
		return err
	}
	selected := "*"
	if in.date != nil {
		selected += ", " + dateLiteral(*in.date)
	}
	return d.exec(ctx, fmt.Sprintf("INSERT INTO %s %s SELECT %s FROM (%s)", in.into.quoted(), in.columnList(), selected, duck.ReadExport(d.copies, copied)))
}

// findCulprit adds the row to a failed CHECK constraint, which DuckDB reports without it. It ends the transaction.
func (d *duckDB) findCulprit(ctx context.Context, err error, dir string, source export.Table) {
	refused, ok := errors.AsType[*duckdb.Error](err)
	if !ok || refused.Type != duckdb.ErrorTypeConstraint {
		return
	}
	_, condition, isCheck := strings.Cut(refused.Msg, " with expression CHECK")
	if !isCheck || d.exec(ctx, "ROLLBACK") != nil {
		return
	}
	var row string
	query := fmt.Sprintf("SELECT CAST(_row AS VARCHAR) FROM (%s) AS _row WHERE NOT %s LIMIT 1", duck.ReadExport(dir, source), condition)
	if d.QueryRowContext(ctx, query).Scan(&row) == nil {
		refused.Msg += " for the row " + row
	}
}

func (*duckDB) rowHash(columns []column) string {
	return "hash(CAST(row(" + strings.Join(quotedNames(columns), ", ") + ") AS VARCHAR))"
}

func (*duckDB) rejection(err error) []string {
	refused, ok := errors.AsType[*duckdb.Error](err)
	if !ok || slices.Contains([]duckdb.ErrorType{duckdb.ErrorTypeIO, duckdb.ErrorTypeOutOfMemory, duckdb.ErrorTypeInterrupt,
		duckdb.ErrorTypeFatal, duckdb.ErrorTypeInternal, duckdb.ErrorTypeConnection, duckdb.ErrorTypeTransaction}, refused.Type) {
		return nil
	}
	message, _, _ := strings.Cut(refused.Msg, "\nLINE ")
	return strings.SplitN(message, "\n", 6)
}
