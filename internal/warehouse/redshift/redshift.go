// Package redshift is the Redshift warehouse. It keeps to SQL that PostgreSQL understands too, so that it can be tested.
package redshift

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/sqltext"
	"github.com/crawlgate/crawlgate/internal/warehouse/backend"
	"github.com/crawlgate/crawlgate/internal/warehouse/postgres"
	"github.com/crawlgate/crawlgate/internal/warehouse/sqltx"
	"github.com/crawlgate/crawlgate/items"
)

const (
	textType = "character varying(65535)" // the widest there is
	// A statement may take 16 MB and 32,767 parameters.
	batchBytes      = 4 << 20
	batchParameters = 32767
)

type redshift struct {
	postgres.Server
	copySettings
}

// Use is a backend.Use.
func Use(ctx context.Context, address string, readOnly bool, work func(backend.Warehouse) error) error {
	server, _ := url.Parse(address) // it is known to be a URL
	return postgres.Server{Code: codeOf}.Use(ctx, asPostgres(*server), readOnly, func(s postgres.Server) error { return work(redshift{s, copySettingsOf(server)}) })
}

func asPostgres(server url.URL) string {
	if parameters := server.Query(); parameters.Has(roleParameter) || parameters.Has(regionParameter) {
		parameters.Del(roleParameter)
		parameters.Del(regionParameter)
		server.RawQuery = strings.ReplaceAll(parameters.Encode(), "+", "%20")
	}
	if server.Port() == "" {
		server.Host = net.JoinHostPort(server.Hostname(), "5439")
	}
	server.Scheme = "postgres"
	return server.String()
}

// troubles start the messages of internal errors that are the cluster's own fault.
var troubles = []string{"assert", "disk full", "out of memory", "insufficient memory"}

// denials are in the text of those that say that the cluster may not read the bucket.
var denials = regexp.MustCompile(`s3serviceexception|not authorized to assume iam role|default iam role|problem reading manifest file|specified s3 prefix`)

// codeOf lets the text decide, as Redshift calls most of its errors internal.
func codeOf(failure *pgconn.PgError) string {
	switch message := strings.ToLower(failure.Message); {
	case failure.Code != postgres.InternalError:
		return failure.Code
	case message == "1023", strings.Contains(message+strings.ToLower(failure.Detail), "serializable isolation violation"):
		return postgres.SerializationFailure
	case denials.MatchString(message + strings.ToLower(failure.Detail)):
		return "42501" // insufficient privilege
	case slices.ContainsFunc(troubles, func(start string) bool { return strings.HasPrefix(message, start) }):
		return "53000" // insufficient resources
	}
	return "22000" // data exception
}

func (redshift) Traits() backend.Traits {
	return backend.Traits{Dialect: dialect{}, IgnoresCase: true, WidthsInBytes: true, Inexact: true, Commits: []string{"TRUNCATE", "CALL"}}
}

func (redshift) Exact(value string, _ backend.Column) string { return value }

func (r redshift) Table(plan *backend.Plan) backend.Table { return sqltx.NewTable(r, plan) }

// WritesBeside finds nothing: Redshift enforces no foreign key, and has neither triggers nor inheritance.
func (redshift) WritesBeside(context.Context, backend.Name) (map[backend.Name]int64, error) {
	return nil, nil
}

func (redshift) MayAlterRows(context.Context, backend.Name) (bool, error) { return false, nil }

// Begin locks the record tables, for want of advisory locks. The lock must come
// first in the transaction, or its snapshot would date from before the wait.
func (r redshift) Begin(ctx context.Context, recordTables []backend.Name) error {
	ctx, cancel := context.WithTimeout(ctx, backend.TurnTimeout)
	defer cancel()
	// A first load may lose a race to create a schema, and then one to create its record table.
	err := sqltx.EnsureRecords(ctx, r, recordTables)
	for range 2 * len(recordTables) {
		if err != nil {
			err = sqltx.EnsureRecords(ctx, r, recordTables)
		}
	}
	if err != nil {
		return err
	}
	statements := []string{"BEGIN"}
	for _, name := range recordTables {
		statements = append(statements, "LOCK "+name.Quoted())
	}
	return r.Run(ctx, statements...)
}

func (r redshift) Describe(ctx context.Context, name backend.Name) (*backend.Relation, error) {
	const identity = `EXISTS (SELECT 1 FROM pg_catalog.pg_attrdef d
		WHERE d.adrelid = c.oid AND d.adnum = a.attnum AND pg_catalog.pg_get_expr(d.adbin, d.adrelid) LIKE '"identity"(%')`
	return sqltx.Describe(ctx, r.Conn, name, postgres.DescribeQuery("LOWER(c.relname) = LOWER($2)", identity))
}

func (redshift) ColumnType(c export.Column) string {
	if c.List || c.IsText() || c.Kind == items.JSON {
		return textType
	}
	return postgres.Types[c.Kind]
}

// Retype swaps in a new column, as ALTER COLUMN can only widen text. It adds before it drops, since a table's only column cannot go.
func (r redshift) Retype(ctx context.Context, table backend.Name, to backend.Column) error {
	alter, name := "ALTER TABLE "+table.Quoted(), to.Quoted()
	return r.Run(ctx, alter+" ADD COLUMN crawlgate_retyped "+to.Type, alter+" DROP COLUMN "+name, alter+" RENAME COLUMN crawlgate_retyped TO "+name)
}

// Insert copies from the bucket if it may. Otherwise it binds every value, because Redshift reads backslashes in literals as escapes.
func (r redshift) Insert(ctx context.Context, rows *backend.Plan) error {
	if r.role != "" && rows.Source.Rows > 0 {
		return r.copy(ctx, rows, func(w io.Writer) error { return writeRows(ctx, w, rows) })
	}
	var (
		values []byte
		args   []any
		size   int
	)
	flush := func() error {
		if len(args) == 0 {
			return nil
		}
		_, err := r.ExecContext(ctx, "INSERT INTO "+sqltx.Into(rows)+" VALUES "+string(values[1:]), args...)
		values, args, size = values[:0], args[:0], 0
		return err
	}
	err := eachRow(ctx, rows, func(row items.Row) error {
		if size >= batchBytes || len(args)+len(row) > batchParameters {
			if err := flush(); err != nil {
				return err
			}
		}
		values = append(values, ",("...)
		for _, value := range row {
			var arg any
			if !value.IsNull() {
				text := value.String()
				arg, size = text, size+len(text)
			}
			args = append(args, arg)
			values = append(strconv.AppendInt(append(values, '$'), int64(len(args)), 10), ',')
		}
		values[len(values)-1] = ')'
		return nil
	})
	if err != nil {
		return err
	}
	return flush()
}

// RowHash makes a number of an MD5 by turning its letters into digits: the two warehouses share no other way.
func (redshift) RowHash(columns []backend.Column) string {
	cells := sqltext.Join(columns, " || ", func(c backend.Column) string {
		if c.Type == postgres.Types[items.Bool] {
			return fmt.Sprintf("COALESCE(MD5(CASE WHEN %s THEN 't' WHEN NOT %[1]s THEN 'f' END), 'null')", c.Quoted())
		}
		return fmt.Sprintf("COALESCE(MD5(CAST(%s AS VARCHAR(65535))), 'null')", c.Quoted())
	})
	return "TRANSLATE(SUBSTRING(MD5(" + cells + "), 1, 20), 'abcdef', '012345')"
}
