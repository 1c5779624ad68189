// Package postgres is the PostgreSQL warehouse.
package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/export"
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

func (postgres) Traits() backend.Traits { return backend.Traits{Dialect: dialect{}} }

func (p postgres) Table(plan *backend.Plan) backend.Table { return sqltx.NewTable(p, plan) }

func (p postgres) Begin(ctx context.Context, recordTables []backend.Name) error {
	// Under a stricter default isolation, the snapshot would date from before the wait.
	err := p.Run(ctx, "BEGIN ISOLATION LEVEL READ COMMITTED",
		"SET LOCAL standard_conforming_strings TO on",
		"SET LOCAL idle_in_transaction_session_timeout TO '30min'",
		// A killed load's statement would otherwise run to its end, locks held. Old servers and some systems lack the setting.
		"DO $$BEGIN SET LOCAL client_connection_check_interval TO '500ms'; EXCEPTION WHEN undefined_object OR invalid_parameter_value THEN NULL; END$$",
		fmt.Sprintf("SET LOCAL lock_timeout TO %d", backend.TurnTimeout.Milliseconds()),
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
	// Under the default work_mem, a join with a few changed rows writes the whole table to temporary files.
	const roomToJoin = "SELECT set_config('work_mem', '64MB', true) WHERE pg_size_bytes(current_setting('work_mem')) < pg_size_bytes('64MB')"
	return append(setup, "SET LOCAL enable_nestloop TO off", roomToJoin), []string{"SET LOCAL enable_nestloop TO DEFAULT", "SET LOCAL work_mem TO DEFAULT"}
}

// ownTables selects the table that $1 names, if it exists, and its partitions.
const ownTables = `SELECT oid FROM pg_catalog.pg_class WHERE oid = to_regclass($1) UNION SELECT relid FROM pg_partition_tree(to_regclass($1))`

// WritesBeside reads the transaction's own statistics, which count a changed row whatever changed it.
// A table that was truncated or altered shows by its new row in pg_class. Where the server keeps no
// counts, a lock for writing stands in. Partitions and TimescaleDB's chunks are part of their table.
func (p postgres) WritesBeside(ctx context.Context, own backend.Name) (map[backend.Name]int64, error) {
	found := map[backend.Name]int64{}
	var name backend.Name
	var figure int64
	err := p.Each(ctx, []any{&name.Schema, &name.Table, &figure}, func() { found[name] += figure }, `SELECT n.nspname, root.relname, figure
		FROM pg_catalog.pg_class c
			LEFT JOIN (SELECT relation, bool_or(mode = 'AccessExclusiveLock') AS altering, bool_or(mode = 'RowExclusiveLock') AS writing
				FROM pg_catalog.pg_locks WHERE pid = pg_backend_pid() GROUP BY relation) locks ON locks.relation = c.oid
			CROSS JOIN LATERAL (SELECT pg_stat_get_xact_tuples_updated(c.oid) + pg_stat_get_xact_tuples_deleted(c.oid)
				+ CASE WHEN altering AND age(c.xmin) <= 0 THEN CAST(c.relfilenode AS bigint) + c.relnatts ELSE 0 END
				+ CASE WHEN writing AND (c.relkind = 'f' OR current_setting('track_counts') = 'off') THEN 1 ELSE 0 END AS figure) change
			JOIN pg_catalog.pg_class root ON root.oid = CASE WHEN c.relispartition THEN pg_partition_root(c.oid) ELSE c.oid END
			JOIN pg_catalog.pg_namespace n ON n.oid = root.relnamespace
		WHERE c.relkind IN ('r', 'f') AND c.relpersistence <> 't' AND figure > 0
			AND n.nspname <> 'pg_catalog' AND NOT starts_with(n.nspname, '_timescaledb_')
			AND c.oid NOT IN (`+ownTables+`)`, own.Quoted())
	return found, err
}

// FireDeferred leaves deferred foreign keys alone: they only check, and an after statement may yet satisfy them.
func (p postgres) FireDeferred(ctx context.Context, table backend.Name, everywhere bool) error {
	var names []string
	var name string
	err := p.Each(ctx, []any{&name}, func() { names = append(names, name) },
		`SELECT DISTINCT CAST(CAST(connamespace AS regnamespace) AS text) || '.' || quote_ident(conname) FROM pg_catalog.pg_constraint
		WHERE contype = 't' AND condeferred AND has_schema_privilege(connamespace, 'USAGE') AND ($2 OR conrelid IN (`+ownTables+`))`, table.Quoted(), everywhere)
	if err != nil || names == nil {
		return err
	}
	set := "SET CONSTRAINTS " + strings.Join(names, ", ")
	return p.Run(ctx, set+" IMMEDIATE", set+" DEFERRED")
}

// MayAlterRows looks for triggers, rules, a foreign key to the table itself, and row policies, under which an UPDATE skips rows in silence.
func (p postgres) MayAlterRows(ctx context.Context, table backend.Name) (bool, error) {
	n, err := p.Count(ctx, `pg_catalog.pg_class c WHERE c.oid IN (`+ownTables+`) AND (c.relhasrules OR row_security_active(c.oid)
		OR EXISTS (SELECT 1 FROM pg_catalog.pg_trigger WHERE tgrelid = c.oid AND (NOT tgisinternal OR tgconstrrelid = c.oid)))`, table.Quoted())
	return n > 0, err
}
