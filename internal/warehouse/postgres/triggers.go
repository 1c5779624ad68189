package postgres

import (
	"context"
	"strings"

	"github.com/crawlgate/crawlgate/internal/warehouse/backend"
)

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

// HasTriggers counts rules too, and a foreign key to the table itself.
func (p postgres) HasTriggers(ctx context.Context, table backend.Name) (bool, error) {
	n, err := p.Count(ctx, `pg_catalog.pg_class c WHERE c.oid IN (`+ownTables+`) AND (c.relhasrules
		OR EXISTS (SELECT 1 FROM pg_catalog.pg_trigger WHERE tgrelid = c.oid AND (NOT tgisinternal OR tgconstrrelid = c.oid)))`, table.Quoted())
	return n > 0, err
}
