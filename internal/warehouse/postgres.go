package warehouse

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/quality"
	"github.com/crawlgate/crawlgate/items"
)

const (
	connectTimeout = 5 * time.Second
	// turnTimeout bounds the wait for other loads into the same database.
	turnTimeout = 30 * time.Minute
	// loadLock is the advisory lock that every load takes: "crawlgat" in ASCII.
	loadLock = 0x637261776c676174
)

// server is what PostgreSQL and Redshift share: the protocol and the catalog.
type server struct {
	sqlConn
	pool    *sql.DB
	dialect quality.Dialect
}

func openServer(ctx context.Context, address string, readOnly bool) (session, error) {
	config, isRedshift, err := serverConfig(address)
	if err != nil {
		return nil, err
	}
	pool := stdlib.OpenDB(*config)
	conn, err := pool.Conn(ctx)
	if err != nil {
		if refusal, answered := errors.AsType[*pgconn.PgError](err); answered {
			return nil, errors.Join(fmt.Errorf("the warehouse refuses the connection: %s", refusal.Message), pool.Close())
		}
		return nil, errors.Join(fmt.Errorf("cannot connect to the warehouse; check its address, and that it is running: %w", err), pool.Close())
	}
	s := server{sqlConn{conn}, pool, quality.PostgreSQL}
	if readOnly {
		if err := s.exec(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"); err != nil {
			return nil, errors.Join(err, s.close())
		}
	}
	if isRedshift {
		s.dialect = quality.Redshift
		return redshift{s}, nil
	}
	return postgres{s}, nil
}

func serverConfig(address string) (config *pgx.ConnConfig, isRedshift bool, err error) {
	server, err := parseServer(address)
	if err != nil {
		return nil, false, err
	}
	if isRedshift = server.Scheme == "redshift"; isRedshift {
		if server.Port() == "" {
			server.Host = net.JoinHostPort(server.Hostname(), "5439")
		}
		server.Scheme = "postgres"
		address = server.String()
	}
	if config, err = pgx.ParseConfig(address); err != nil {
		if unparsed, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
			unparsed.ConnString = "warehouse"
		}
		return nil, false, err
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	// Nothing is prepared by name, so a pooler may stand in between.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	config.RuntimeParams["client_encoding"] = "UTF8"
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "crawlgate"
	}
	return config, isRedshift, nil
}

func (s server) withPgConn(use func(*pgconn.PgConn) error) error {
	return s.Raw(func(driverConn any) error { return use(driverConn.(*stdlib.Conn).Conn().PgConn()) })
}

func (s server) querier() quality.Querier {
	return func(ctx context.Context, statement string, visit func([]*string)) (columns []string, err error) {
		err = s.withPgConn(func(conn *pgconn.PgConn) (err error) {
			columns, err = quality.FromPgx(conn)(ctx, statement, visit)
			return err
		})
		return columns, err
	}
}

// close says ROLLBACK first, so that the locks are free by the time that it returns.
func (s server) close() error {
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	err := s.withPgConn(func(conn *pgconn.PgConn) error {
		if conn.IsClosed() {
			select {
			case <-conn.CleanupDone():
			case <-ctx.Done():
			}
		} else if conn.TxStatus() != 'I' {
			return conn.Exec(ctx, "ROLLBACK").Close()
		}
		return nil
	})
	return errors.Join(err, s.Close(), s.pool.Close())
}

// describeWhere reads the catalog, not information_schema, which hides tables that the user has no rights on.
func (s server) describeWhere(ctx context.Context, sameName, computed string, name tableName) (*relation, error) {
	return s.relation(ctx, `SELECT c.relkind IN ('r', 'p'), pg_catalog.obj_description(c.oid, 'pg_class') IS NOT NULL,
			a.attname, pg_catalog.format_type(a.atttypid, a.atttypmod), NOT a.attnotnull AND NOT a.atthasdef, `+computed+`
		FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
			JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid
		WHERE n.nspname = $1 AND `+sameName+` AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`, name)
}

func (s server) hasSchema(ctx context.Context, schema string) (bool, error) {
	n, err := s.count(ctx, "pg_catalog.pg_namespace WHERE nspname = $1", schema)
	return n > 0, err
}

func (s server) rejection(err error) []string {
	refused, ok := errors.AsType[*pgconn.PgError](err)
	// A lock timeout and a standby are no fault of the data either.
	if !ok || s.dialect.BlameOf(err) != quality.BlameStatement || lacksRight(err) || refused.Code == "55P03" || refused.Code == "25006" {
		return nil
	}
	if strings.Contains(refused.Hint, "CASCADE") { // following it would destroy what is in the way
		return []string{quality.Cause(refused), refused.Where}
	}
	return []string{quality.Cause(refused), refused.Hint, refused.Where}
}

func lacksRight(err error) bool {
	refused, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refused.Code == "42501"
}

type postgres struct{ server }

func (postgres) traits() traits {
	return traits{dialect: quality.PostgreSQL, setZone: "SET LOCAL timezone TO ", exact: postgresExact}
}

// postgresExact compares json as text, since it has no equality.
func postgresExact(value string, c column) string {
	if slices.Contains([]items.Kind{items.String, items.URL, items.JSON}, c.Kind) {
		return "CAST(" + value + ` AS text) COLLATE "C"`
	}
	return value
}

// allowChanges gives a published table a replica identity if it has none, as no row can be changed without one.
func (p postgres) allowChanges(ctx context.Context, table tableName) error {
	var statements []string
	err := p.each(ctx, func(rows *sql.Rows) error {
		var name string
		err := rows.Scan(&name)
		statements = append(statements, "ALTER TABLE "+name+" REPLICA IDENTITY FULL")
		return err
	}, `SELECT CAST(CAST(c.oid AS regclass) AS text) FROM pg_catalog.pg_class c
		WHERE c.oid IN (`+ownTables+`) AND c.relkind = 'r' AND c.relreplident = 'd' AND pg_get_replica_identity_index(c.oid) IS NULL
			AND EXISTS (SELECT 1 FROM pg_catalog.pg_publication p, pg_get_publication_tables(CAST(p.pubname AS text)) AS published
				WHERE (p.pubupdate OR p.pubdelete) AND (published.relid = c.oid OR published.relid IN (SELECT pg_partition_ancestors(c.oid))))`, table.quoted())
	if err != nil {
		return err
	}
	return p.exec(ctx, statements...)
}

func (p postgres) begin(ctx context.Context, recordTables []tableName) error {
	// Under a stricter default isolation, the snapshot would date from before the wait.
	err := p.exec(ctx, "BEGIN ISOLATION LEVEL READ COMMITTED",
		"SET LOCAL standard_conforming_strings TO on",
		"SET LOCAL idle_in_transaction_session_timeout TO '30min'",
		// A killed load's statement would otherwise run to its end, locks held. Old servers and some systems lack the setting.
		"DO $$BEGIN SET LOCAL client_connection_check_interval TO '500ms'; EXCEPTION WHEN undefined_object OR invalid_parameter_value THEN NULL; END$$",
		fmt.Sprintf("SET LOCAL lock_timeout TO %d", turnTimeout.Milliseconds()),
		fmt.Sprintf("SELECT pg_advisory_xact_lock(%d)", loadLock),
		// Readers queue behind a waiting ALTER TABLE, so it must not wait long. A timeout that the user set stays.
		"SELECT set_config('lock_timeout', CASE reset_val WHEN '0' THEN '1min' ELSE reset_val END, true) FROM pg_settings WHERE name = 'lock_timeout'")
	if err != nil {
		return err
	}
	return ensureRecords(ctx, p, recordTables)
}

func (p postgres) describe(ctx context.Context, name tableName) (*relation, error) {
	return p.describeWhere(ctx, "c.relname = $2", "a.attgenerated <> ''", name)
}

// postgresTypes has json, not jsonb, which would reorder members and respell numbers.
var postgresTypes = map[items.Kind]string{
	items.String:   "text",
	items.URL:      "text",
	items.Int:      "bigint",
	items.Float:    "double precision",
	items.Decimal:  "numeric(34,9)",
	items.Bool:     "boolean",
	items.Date:     "date",
	items.DateTime: "timestamp with time zone",
	items.JSON:     "json",
}

func (postgres) columnType(c export.Column) string {
	if c.List {
		return postgresTypes[c.Kind] + "[]"
	}
	return postgresTypes[c.Kind]
}

// retype truncates, since the change rewrites the table and so hides the old
// rows from earlier snapshots anyway. COPY FREEZE then shows them the new ones.
func (p postgres) retype(ctx context.Context, table tableName, to column) error {
	return p.exec(ctx, "TRUNCATE "+table.quoted(), retypeStatement(table, to))
}

func (postgres) rowHash(columns []column) string {
	return "hashtextextended(CAST(ROW(" + strings.Join(quotedNames(columns), ", ") + ") AS text), 0)"
}
