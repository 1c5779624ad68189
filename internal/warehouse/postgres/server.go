package postgres

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/crawlgate/crawlgate/internal/quality"
	"github.com/crawlgate/crawlgate/internal/retry"
	"github.com/crawlgate/crawlgate/internal/sqltext"
	"github.com/crawlgate/crawlgate/internal/warehouse/backend"
	"github.com/crawlgate/crawlgate/internal/warehouse/sqltx"
)

const (
	connectTimeout = 5 * time.Second
	conflictTries  = 5
)

// Server is what PostgreSQL shares with the databases that speak its protocol and keep its catalog.
type Server struct {
	sqltx.Conn
	// Code, if set, returns the SQLSTATE that PostgreSQL would have given an error.
	Code func(*pgconn.PgError) string
}

// Config reads a postgres:// address. Its error does not quote that.
func Config(address string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(address)
	if err != nil {
		if unparsed, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
			unparsed.ConnString = "warehouse"
		}
		return nil, err
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		return pgproto3.NewFrontend(bufio.NewReaderSize(r, 256<<10), w) // the driver would read a table 8 KiB at a time
	}
	// Nothing is prepared by name, so a pooler may stand in between.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "crawlgate")
	return config, nil
}

// Use gives work a connected copy of the server. Work that met a conflict with another transaction is done again.
func (s Server) Use(ctx context.Context, address string, readOnly bool, work func(Server) error) error {
	err := retry.While(ctx, s.isConflict, func() error { return s.connect(ctx, address, readOnly, work) },
		backoff.WithMaxTries(conflictTries), backoff.WithMaxElapsedTime(0))
	if failure, _ := s.failure(err); failure != nil && failure.Detail != "" {
		return fmt.Errorf("%w: %s", err, backend.Shorten(detail(failure))) // the driver leaves it out
	}
	return err
}

func (s Server) connect(ctx context.Context, address string, readOnly bool, work func(Server) error) error {
	config, err := Config(address)
	if err != nil {
		return err
	}
	pool := stdlib.OpenDB(*config)
	defer func() { _ = pool.Close() }()
	s.Conn.Conn, err = pool.Conn(ctx)
	if refusal, _ := s.failure(err); refusal != nil {
		return fmt.Errorf("the warehouse refuses the connection: %s", refusal.Message)
	} else if err != nil {
		return fmt.Errorf("cannot connect to the warehouse; check its address, and that it is running: %w", err)
	}
	defer func() { _ = errors.Join(withPgConn(s.Conn, rollBack), s.Close()) }() // the work has committed or not, and closing cannot change which
	if readOnly {
		if err := s.Run(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"); err != nil {
			return err
		}
	}
	return work(s)
}

func withPgConn(conn sqltx.Conn, use func(*pgconn.PgConn) error) error {
	return conn.Raw(func(driverConn any) error { return use(driverConn.(*stdlib.Conn).Conn().PgConn()) })
}

// rollBack returns once the locks are free, which closing alone does not wait for.
func rollBack(conn *pgconn.PgConn) error {
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	if conn.IsClosed() {
		select {
		case <-conn.CleanupDone():
		case <-ctx.Done():
		}
	} else if conn.TxStatus() != 'I' {
		return conn.Exec(ctx, "ROLLBACK").Close()
	}
	return nil
}

// DescribeQuery is for sqltx.Describe, given the conditions for the table's name and for a computed column.
// It reads the catalog, not information_schema, which hides tables that the user has no rights on.
func DescribeQuery(sameName, computed string) string {
	return `SELECT c.relkind IN ('r', 'p'), pg_catalog.obj_description(c.oid, 'pg_class') IS NOT NULL,
			a.attname, pg_catalog.format_type(a.atttypid, a.atttypmod), NOT a.attnotnull AND NOT a.atthasdef, ` + computed + `
		FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
			JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid
		WHERE n.nspname = $1 AND ` + sameName + ` AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`
}

// HasSchema minds the case.
func (s Server) HasSchema(ctx context.Context, schema string) (bool, error) {
	n, err := s.Count(ctx, "pg_catalog.pg_namespace WHERE nspname = $1", schema)
	return n > 0, err
}

// SetZone holds until the transaction ends. It also has dates written as ISO 8601, the only style that
// the driver and the checks read. The order of day and month in the user's SQL stays the server's.
func (s Server) SetZone(ctx context.Context, zone *time.Location) error {
	return s.Run(ctx, "SET LOCAL timezone TO "+sqltext.Literal(zone.String()), "SET LOCAL datestyle TO 'ISO'")
}

// Query is a quality.Querier.
func (s Server) Query(ctx context.Context, statement string, visit func([]*string)) (columns []string, err error) {
	err = withPgConn(s.Conn, func(conn *pgconn.PgConn) error {
		result := conn.ExecParams(ctx, statement, nil, nil, nil, nil) // this protocol refuses a second statement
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
		return err
	})
	// A user's SQL may reach an internal error, as in a function of an extension.
	if failure, code := s.failure(err); blamesStatement(code) || code == InternalError {
		err = quality.Unevaluable(strings.TrimSpace(cause(failure) + ". " + failure.Hint))
	}
	return columns, err
}
