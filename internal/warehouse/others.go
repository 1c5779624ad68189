package warehouse

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
)

// writes holds, for each table that the transaction has changed, a figure that moves with each further change.
// Inserts are left out: only the user's own trigger can make one elsewhere, as for an audit, and it harms no row.
type writes map[tableName]int64

// confine runs a step on a table, and refuses if it changed another, whether by a foreign key's action,
// inheritance, a rule or a trigger. A table whose rows this load has yet to replace may change.
func (l *load) confine(ctx context.Context, t *tableLoad, do func(context.Context) error) error {
	before, err := l.db.writesBeside(ctx, t.name)
	if err != nil {
		return err
	}
	stepErr := do(ctx) // the other table may be its cause, so that is told first
	after, err := l.db.writesBeside(ctx, t.name)
	var changed []string
	for name, figure := range after {
		doomed := slices.ContainsFunc(l.tables, func(other *tableLoad) bool { return other.name == name && other.Mode == Replace && !other.filled })
		if figure != before[name] && !doomed {
			changed = append(changed, name.schema+"."+name.table)
		}
	}
	if err != nil || changed == nil {
		return cmp.Or(stepErr, err)
	}
	next := "Remove the rows there that depend on the ones that go, or change the foreign key, trigger or inheritance that ties the tables."
	if len(t.source.Key) == 0 {
		next = "Give the item a key, so that only the rows that differ are written. " + next
	}
	return refuse(slices.Min(changed), "no other table changed", next, "table %s: loading it would also change the table %s", t.Table, slices.Min(changed))
}

// writesBeside reads the transaction's own statistics, which count a changed row whatever changed it.
// A table that was truncated or altered shows by its new row in pg_class. Where the server keeps no
// counts, a lock for writing stands in. Partitions and TimescaleDB's chunks are part of their table.
func (p postgres) writesBeside(ctx context.Context, own tableName) (writes, error) {
	found := writes{}
	err := p.each(ctx, func(rows *sql.Rows) error {
		var name tableName
		var figure int64
		err := rows.Scan(&name.schema, &name.table, &figure)
		found[name] += figure
		return err
	}, `SELECT n.nspname, root.relname, figure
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
			AND c.oid NOT IN (`+ownTables+`)`, own.quoted())
	return found, err
}

// ownTables selects the table that $1 names, if it exists, and its partitions.
const ownTables = `SELECT oid FROM pg_catalog.pg_class WHERE oid = to_regclass($1) UNION SELECT relid FROM pg_partition_tree(to_regclass($1))`

// writesBeside finds nothing: Redshift enforces no foreign key, and has neither triggers nor inheritance.
func (redshift) writesBeside(context.Context, tableName) (writes, error) { return nil, nil }

// writesBeside hashes the committed rows of each table that a trigger names. DuckDB's foreign keys can only refuse.
func (d *duckDB) writesBeside(ctx context.Context, own tableName) (writes, error) {
	const firstUncommittedRow = 36028797018960000
	found := writes{}
	err := d.each(ctx, func(rows *sql.Rows) error {
		name := tableName{catalog: d.catalog}
		err := rows.Scan(&name.schema, &name.table)
		found[name] = 0
		return err
	}, `SELECT DISTINCT lower(t.schema_name), t.table_name FROM duckdb_tables() t JOIN duckdb_triggers() g USING (database_name)
		WHERE contains(lower(g.sql), lower(t.table_name)) AND (lower(t.schema_name), lower(t.table_name)) <> (lower($1), lower($2))`, own.schema, own.table)
	if err != nil {
		return nil, err
	}
	for name := range found {
		var figure int64
		query := fmt.Sprintf("SELECT COALESCE(SUM(hash(_row)) %% 9223372036854775807, 0)::BIGINT FROM %s AS _row WHERE rowid < %d", name.quoted(), firstUncommittedRow)
		if err := d.QueryRowContext(ctx, query).Scan(&figure); err != nil {
			return nil, err
		}
		found[name] = figure
	}
	return found, nil
}
