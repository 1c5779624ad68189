package quality

import (
	"context"
	"database/sql"
	"errors"
	"strconv"
	"strings"

	"github.com/duckdb/duckdb-go/v2"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/crawlgate/crawlgate/internal/duck"
)

// Querier runs one statement and calls visit with each row as text, where a
// nil cell is NULL. It returns the names of the columns. See [FromSQL] and [FromPgx].
type Querier func(ctx context.Context, statement string, visit func(row []*string)) (columns []string, err error)

// SQLConn is a *sql.Tx, a *sql.Conn or a *sql.DB.
type SQLConn interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// FromSQL makes a Querier of a database/sql transaction or connection.
func FromSQL(conn SQLConn) Querier {
	return func(ctx context.Context, statement string, visit func([]*string)) ([]string, error) {
		rows, err := conn.QueryContext(ctx, statement)
		if err != nil {
			return nil, err
		}
		defer func() { _ = rows.Close() }()
		columns, err := rows.Columns()
		if err != nil {
			return nil, err
		}
		targets := make([]any, len(columns))
		for rows.Next() {
			row := make([]*string, len(columns))
			for i := range row {
				targets[i] = &row[i]
			}
			if err := rows.Scan(targets...); err != nil {
				return nil, err
			}
			visit(row)
		}
		return columns, rows.Err()
	}
}

// FromPgx makes a Querier of a PostgreSQL or Redshift connection, such as tx.Conn().PgConn().
func FromPgx(conn *pgconn.PgConn) Querier {
	return func(ctx context.Context, statement string, visit func([]*string)) ([]string, error) {
		result := conn.ExecParams(ctx, statement, nil, nil, nil, nil) // this protocol refuses a second statement
		var columns []string
		for _, field := range result.FieldDescriptions() {
			columns = append(columns, field.Name)
		}
		for result.NextRow() {
			row := make([]*string, len(columns))
			for i, value := range result.Values() {
				if value != nil && result.FieldDescriptions()[i].DataTypeOID == pgtype.BoolOID {
					row[i] = new(strconv.FormatBool(string(value) == "t")) // as a cast would spell it
				} else if value != nil {
					row[i] = new(string(value))
				}
			}
			visit(row)
		}
		_, err := result.Close()
		return columns, err
	}
}

// all returns every row of a statement that is known to give few.
func (q Querier) all(ctx context.Context, statement string) (columns []string, rows [][]*string, err error) {
	columns, err = q(ctx, statement, func(row []*string) { rows = append(rows, row) })
	return columns, rows, err
}

// exec runs statements in order, up to the first error.
func (q Querier) exec(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, _, err := q.all(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// unevaluable is why a check has no value, where the database is not at fault.
type unevaluable string

func (u unevaluable) Error() string { return string(u) }

// faultOfCheck returns the reason if err comes from a check's SQL or from the
// data. It returns "" if the database itself could not work.
func (d Dialect) faultOfCheck(err error) string {
	if reason, ok := errors.AsType[unevaluable](err); ok {
		return string(reason)
	}
	if pg, ok := errors.AsType[*pgconn.PgError](err); ok {
		// A user's SQL may reach an internal error of PostgreSQL's, as in a function of an extension.
		if d.BlameOf(err) != BlameStatement && (d != PostgreSQL || pg.Code != "XX000") {
			return ""
		}
		return strings.TrimSpace(Cause(pg) + ". " + pg.Hint)
	}
	if failure, ok := errors.AsType[*duckdb.Error](err); ok && !duck.OutOfMemory(err) {
		switch failure.Type {
		case duckdb.ErrorTypeIO, duckdb.ErrorTypeInterrupt, duckdb.ErrorTypeFatal, duckdb.ErrorTypeInternal, duckdb.ErrorTypeConnection:
			return ""
		case duckdb.ErrorTypePermission:
			return "a check sees only the run's data, and no files"
		default:
			// What follows LINE quotes the generated statement, which the user never wrote.
			message, _, _ := strings.Cut(failure.Msg, "\nLINE ")
			return strings.Join(strings.Fields(message), " ")
		}
	}
	return ""
}
