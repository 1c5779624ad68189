package quality

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/crawlgate/crawlgate/internal/duck"
)

// Querier runs one statement and calls visit with each row as text, where a
// nil cell is NULL. It returns the names of the columns. On any database but
// DuckDB, it returns [Unevaluable] for a fault of the statement or the data.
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

// Unevaluable is why a check has no value, where the database is not at fault.
type Unevaluable string

func (u Unevaluable) Error() string { return string(u) }

// faultOfCheck returns the reason if err comes from a check's SQL or from the
// data. It returns "" if the database itself could not work.
func faultOfCheck(err error) string {
	if reason, ok := errors.AsType[Unevaluable](err); ok {
		return string(reason)
	}
	kind, message := duck.Complaint(err)
	if kind == duckdb.ErrorTypePermission {
		return "a check sees only the run's data, and no files"
	}
	return strings.Join(strings.Fields(message), " ")
}
