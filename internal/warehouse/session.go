package warehouse

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/duck"
	"github.com/crawlgate/crawlgate/internal/quality"
	"github.com/crawlgate/crawlgate/internal/sqltext"
)

// session is one connection to a warehouse. It
// holds what differs between warehouses; the rules of a load are written once, on top.
type session interface {
	sql() sqlConn
	traits() traits
	querier() quality.Querier
	// begin waits for other loads and starts the transaction. Each of the
	// record tables exists afterwards, and so does its schema.
	begin(ctx context.Context, recordTables []tableName) error
	// describe returns nil if nothing has this name.
	describe(ctx context.Context, name tableName) (*relation, error)
	hasSchema(ctx context.Context, schema string) (bool, error)
	columnType(export.Column) string
	// allowChanges makes sure that the warehouse lets the table's rows be updated and deleted.
	allowChanges(ctx context.Context, table tableName) error
	// writesBeside tells what the transaction has done to tables other than this one.
	writesBeside(ctx context.Context, own tableName) (writes, error)
	// fireDeferred runs the triggers that wait for the commit: the table's, or every table's.
	fireDeferred(ctx context.Context, table tableName, everywhere bool) error
	// hasTriggers reports whether the table may end up with other values than those written to it.
	hasTriggers(ctx context.Context, table tableName) (bool, error)
	// retype changes a column whose values are all about to be replaced.
	retype(ctx context.Context, table tableName, to column) error
	// insert adds the export's rows, and fails unless the bytes that it read were the exported ones.
	insert(ctx context.Context, rows insertion) error
	// rowHash is an integer expression that depends on every value in the columns.
	rowHash(columns []column) string
	// rejection returns the warehouse's words if err blames the data or the
	// statement, and nil if the warehouse could not work.
	rejection(err error) []string
	// close rolls back whatever was not committed.
	close() error
}

// traits are the differences between warehouses that need no connection.
type traits struct {
	dialect       quality.Dialect
	catalog       string   // goes before a schema's name, where that could be misread
	ignoresCase   bool     // in the names of tables
	widthsInBytes bool     // VARCHAR(n) counts bytes, not characters
	setZone       string   // a statement that lacks only the zone
	commits       []string // commands that would commit the transaction
	// exact returns a form of a column's value in which any change shows, whatever the collation.
	// It is nil for Redshift, which overlooks trailing spaces.
	exact func(value string, c column) string
}

type tableName struct{ catalog, schema, table string }

func (n tableName) quotedSchema() string {
	if n.catalog == "" {
		return sqltext.Ident(n.schema)
	}
	return sqltext.Ident(n.catalog) + "." + sqltext.Ident(n.schema)
}

func (n tableName) quoted() string {
	if n.schema == "" {
		return sqltext.Ident(n.table)
	}
	return n.quotedSchema() + "." + sqltext.Ident(n.table)
}

// relation is a table or view as the warehouse has it.
type relation struct {
	isTable   bool
	commented bool
	columns   []storedColumn
}

type storedColumn struct {
	name, sqlType string
	startsNull    bool // it may be NULL, and has no default
	computed      bool // the warehouse alone gives it its values
}

// insertion is an export on its way into a table.
type insertion struct {
	dir     string
	source  export.Table
	into    tableName
	columns []column   // one for each of the source's
	date    *time.Time // for _date, if the table is partitioned
	fresh   bool       // this transaction created the table, or retyped a column
}

func (in insertion) columnList() string {
	list := quotedNames(in.columns)
	if in.date != nil {
		list = append(list, sqltext.Ident(dateColumn.Name))
	}
	return "(" + strings.Join(list, ", ") + ")"
}

// sqlConn runs the SQL that all warehouses share.
type sqlConn struct{ *sql.Conn }

func (c sqlConn) sql() sqlConn { return c }

func (sqlConn) allowChanges(context.Context, tableName) error { return nil }

func (sqlConn) fireDeferred(context.Context, tableName, bool) error { return nil }

func (c sqlConn) exec(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := c.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func (c sqlConn) count(ctx context.Context, from string, args ...any) (n int64, err error) {
	err = c.QueryRowContext(ctx, "SELECT COUNT(*) FROM "+from, args...).Scan(&n)
	return n, err
}

func (c sqlConn) each(ctx context.Context, visit func(*sql.Rows) error, query string, args ...any) error {
	rows, err := c.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	for err == nil && rows.Next() {
		err = visit(rows)
	}
	return errors.Join(err, rows.Err(), rows.Close())
}

// relation runs a query that gives, for each column: is it a table's, has that a comment, and the fields of storedColumn.
func (c sqlConn) relation(ctx context.Context, query string, name tableName) (*relation, error) {
	var found relation
	err := c.each(ctx, func(rows *sql.Rows) error {
		var column storedColumn
		err := rows.Scan(&found.isTable, &found.commented, &column.name, &column.sqlType, &column.startsNull, &column.computed)
		found.columns = append(found.columns, column)
		return err
	}, query, name.schema, name.table)
	if err != nil || len(found.columns) == 0 {
		return nil, err
	}
	return &found, nil
}

// DuckDBPrefix starts the address of a warehouse that is a file. Its path follows.
const DuckDBPrefix = "duckdb:"

const conflictTries = 5

// CheckAddress says what is wrong with a warehouse's address, and never quotes it.
func CheckAddress(address string) error {
	if path, ok := strings.CutPrefix(address, DuckDBPrefix); ok {
		if path == "" || strings.HasSuffix(path, ":memory:") || strings.HasSuffix(path, "/") {
			return errors.New("duckdb: must be followed by the path of a file, as in duckdb:data/shop.duckdb")
		}
		if strings.Contains(path, "?") { // it would look for its log in another place
			return errors.New("DuckDB cannot write a file whose path holds a question mark, even in a folder's name; set warehouse to duckdb: and another path")
		}
		return nil
	}
	_, err := parseServer(address)
	return err
}

func parseServer(address string) (*url.URL, error) {
	scheme, _, _ := strings.Cut(address, "://")
	if scheme == address || scheme != "postgres" && scheme != "postgresql" && scheme != "redshift" {
		return nil, errors.New("the warehouse must be duckdb:PATH, postgres://USER:PASSWORD@HOST/DATABASE or redshift://USER:PASSWORD@HOST/DATABASE")
	}
	server, err := url.Parse(address)
	// An @ after the host means that a password was cut in two, and its rest would show in errors.
	if err != nil || strings.Contains(address, "#") || strings.Contains(server.EscapedPath(), "@") || hasStrayAt(server) {
		return nil, errors.New("the warehouse's address is not a valid URL; check its port, and percent-encode any / ? # @ % or space in the password")
	}
	return server, nil
}

func hasStrayAt(server *url.URL) bool {
	firstName, _, _ := strings.Cut(server.RawQuery, "=")
	return strings.Contains(firstName, "@")
}

func connect(ctx context.Context, address string, readOnly bool) (session, error) {
	if err := CheckAddress(address); err != nil {
		return nil, err
	}
	if path, ok := strings.CutPrefix(address, DuckDBPrefix); ok {
		return openDuckDB(ctx, path, readOnly)
	}
	return openServer(ctx, address, readOnly)
}

// withSession lets work use the warehouse, and rolls back what it did not commit. Work
// that met a conflict with another transaction is done again. So is work that ran out of
// DuckDB's tight memory limit, which does not hold very wide rows or some queries.
func withSession(ctx context.Context, address string, readOnly bool, work func(session) error) error {
	var dialect quality.Dialect
	attempt := func(setup ...string) error {
		db, err := connect(ctx, address, readOnly)
		if err != nil {
			return err
		}
		defer func() { _ = db.close() }() // the work has committed or not, and closing cannot change which
		if err := db.sql().exec(ctx, setup...); err != nil {
			return err
		}
		dialect = db.traits().dialect
		return work(db)
	}
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := attempt()
		if duck.OutOfMemory(err) {
			err = attempt("RESET memory_limit")
		}
		if dialect.BlameOf(err) != quality.BlameConflict {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithMaxTries(conflictTries), backoff.WithMaxElapsedTime(0))
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Detail != "" && ctx.Err() == nil {
		return fmt.Errorf("%w: %s", err, shorten(quality.Detail(failure))) // the driver leaves it out
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// useZone makes dates and times in the user's SQL mean what they do in the pipeline.
func useZone(ctx context.Context, s session, zone *time.Location) error {
	return s.sql().exec(ctx, s.traits().setZone+sqltext.Literal(zone.String()))
}
