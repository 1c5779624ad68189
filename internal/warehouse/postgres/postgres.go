// Package postgres is the PostgreSQL warehouse.
package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/quality"
	"github.com/crawlgate/crawlgate/internal/warehouse/backend"
	"github.com/crawlgate/crawlgate/internal/warehouse/sqltx"
	"github.com/crawlgate/crawlgate/items"
)

// loadLock is the advisory lock that every load takes: "crawlgat" in ASCII.
const loadLock = 0x637261776c676174

type postgres struct{ Server }

// Use is a backend.Use.
func Use(ctx context.Context, address string, readOnly bool, work func(backend.Warehouse) error) error {
	return Server{}.Use(ctx, address, readOnly, func(s Server) error { return work(postgres{s}) })
}

func (postgres) Traits() backend.Traits { return backend.Traits{Dialect: quality.PostgreSQL} }

func (p postgres) Table(plan *backend.Plan) backend.Table { return sqltx.NewTable(p, plan) }

func (p postgres) Begin(ctx context.Context, recordTables []backend.Name) error {
	// Under a stricter default isolation, the snapshot would date from before the wait.
	err := p.Run(ctx, "BEGIN ISOLATION LEVEL READ COMMITTED",
		"SET LOCAL standard_conforming_strings TO on",
		"SET LOCAL idle_in_transaction_session_timeout TO '30min'",
		// A killed load's statement would otherwise run to its end, locks held. Old servers and some systems lack the setting.
		"DO $$BEGIN SET LOCAL client_connection_check_interval TO '500ms'; EXCEPTION WHEN undefined_object OR invalid_parameter_value THEN NULL; END$$",
		fmt.Sprintf("SET LOCAL lock_timeout TO %d", TurnTimeout.Milliseconds()),
		fmt.Sprintf("SELECT pg_advisory_xact_lock(%d)", loadLock),
		// Readers queue behind a waiting ALTER TABLE, so it must not wait long. A timeout that the user set stays.
		"SELECT set_config('lock_timeout', CASE reset_val WHEN '0' THEN '1min' ELSE reset_val END, true) FROM pg_settings WHERE name = 'lock_timeout'")
	if err != nil {
		return err
	}
	return sqltx.EnsureRecords(ctx, p, recordTables)
}

func (p postgres) Describe(ctx context.Context, name backend.Name) (*backend.Relation, error) {
	return sqltx.Describe(ctx, p.Conn, name, DescribeQuery("c.relname = $2", "a.attgenerated <> ''"))
}

// Types has json, not jsonb, which would reorder members and respell numbers.
var Types = map[items.Kind]string{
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

func (postgres) ColumnType(c export.Column) string {
	if c.List {
		return Types[c.Kind] + "[]"
	}
	return Types[c.Kind]
}

// Retype truncates, since the change rewrites the table and so hides the old
// rows from earlier snapshots anyway. COPY FREEZE then shows them the new ones.
func (p postgres) Retype(ctx context.Context, table backend.Name, to backend.Column) error {
	return p.Run(ctx, "TRUNCATE "+table.Quoted(), sqltx.AlterType(table, to))
}

func (postgres) RowHash(columns []backend.Column) string {
	return "hashtextextended(CAST(ROW(" + sqltx.Names(columns) + ") AS text), 0)"
}

// Exact compares json as text, since it has no equality.
func (postgres) Exact(value string, c backend.Column) string {
	if slices.Contains([]items.Kind{items.String, items.URL, items.JSON}, c.Kind) {
		return "CAST(" + value + ` AS text) COLLATE "C"`
	}
	return value
}

// AllowChanges gives a published table a replica identity if it has none, as no row can be changed without one.
func (p postgres) AllowChanges(ctx context.Context, table backend.Name) error {
	var statements []string
	var name string
	err := p.Each(ctx, []any{&name}, func() { statements = append(statements, "ALTER TABLE "+name+" REPLICA IDENTITY FULL") },
		`SELECT CAST(CAST(c.oid AS regclass) AS text) FROM pg_catalog.pg_class c
		WHERE c.oid IN (`+ownTables+`) AND c.relkind = 'r' AND c.relreplident = 'd' AND pg_get_replica_identity_index(c.oid) IS NULL
			AND EXISTS (SELECT 1 FROM pg_catalog.pg_publication p, pg_get_publication_tables(CAST(p.pubname AS text)) AS published
				WHERE (p.pubupdate OR p.pubdelete) AND (published.relid = c.oid OR published.relid IN (SELECT pg_partition_ancestors(c.oid))))`, table.Quoted())
	if err != nil {
		return err
	}
	return p.Run(ctx, statements...)
}

// PlanJoin helps the planner, which takes a table without statistics for
// a small one and joins it in quadratic time. Few rows may still use an index.
func (postgres) PlanJoin(rows *backend.Plan, temporary string) (setup, restore []string) {
	const fewRows = 1000
	key, _ := rows.SplitByKey()
	setup = []string{"ANALYZE " + temporary + " (" + sqltx.Names(key) + ")"}
	if rows.KeepRows && rows.Source.Rows <= fewRows {
		return setup, nil
	}
	return append(setup, "SET LOCAL enable_nestloop TO off"), []string{"SET LOCAL enable_nestloop TO DEFAULT"}
}
