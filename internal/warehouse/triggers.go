package warehouse

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/crawlgate/crawlgate/internal/sqltext"
)

// settle lets the triggers that would wait for the commit act while they are
// watched, and then makes sure that no trigger has had its way with the rows.
func (l *load) settle(ctx context.Context) error {
	// The second round is for the tables that triggers have added rows to.
	for _, everywhere := range []bool{false, true} {
		err := l.eachTable(ctx, func(ctx context.Context, t *tableLoad) error {
			return l.confine(ctx, t, func(ctx context.Context) error { return l.db.fireDeferred(ctx, t.name, everywhere) })
		})
		if err != nil {
			return err
		}
	}
	return l.eachTable(ctx, func(ctx context.Context, t *tableLoad) error { return t.checkValues(ctx) })
}

// checkValues compares a table that has triggers with the export.
func (t *tableLoad) checkValues(ctx context.Context) error {
	if found, err := t.db.hasTriggers(ctx, t.name); err != nil || !found {
		return err
	}
	if err := t.stage(ctx); err != nil {
		return err
	}
	values := sqltext.Join(t.columns, ", ", func(c column) string { return t.db.traits().exact(sqltext.Ident(c.Name), c) })
	sides := [][2]string{{staging.quoted(), t.scope()}}
	if t.Mode != Merge {
		sides = append(sides, [2]string{t.scope(), staging.quoted()})
	}
	for _, side := range sides {
		differ, err := t.db.sql().count(ctx, fmt.Sprintf("(SELECT %s FROM %s EXCEPT ALL SELECT %[1]s FROM %[3]s) AS differing", values, side[0], side[1]))
		if err != nil {
			return err
		} else if differ > 0 {
			return refuse(humanize.Comma(differ), "0", "Change the trigger, rule or foreign key so that it leaves the loaded columns alone, or edit the rows in load.after.",
				"table %s: a trigger or the like cancels or alters what is written, so %s of its rows would differ from the export", t.Table, humanize.Comma(differ))
		}
	}
	return t.db.sql().exec(ctx, "DROP TABLE "+staging.quoted())
}

// fireDeferred leaves deferred foreign keys alone: they only check, and an after statement may yet satisfy them.
func (p postgres) fireDeferred(ctx context.Context, table tableName, everywhere bool) error {
	var names []string
	err := p.each(ctx, func(rows *sql.Rows) error {
		names = append(names, "")
		return rows.Scan(&names[len(names)-1])
	}, `SELECT DISTINCT CAST(CAST(connamespace AS regnamespace) AS text) || '.' || quote_ident(conname) FROM pg_catalog.pg_constraint
		WHERE contype = 't' AND condeferred AND has_schema_privilege(connamespace, 'USAGE') AND ($2 OR conrelid IN (`+ownTables+`))`, table.quoted(), everywhere)
	if err != nil || names == nil {
		return err
	}
	set := "SET CONSTRAINTS " + strings.Join(names, ", ")
	return p.exec(ctx, set+" IMMEDIATE", set+" DEFERRED")
}

// hasTriggers counts rules too, and a foreign key to the table itself.
func (p postgres) hasTriggers(ctx context.Context, table tableName) (bool, error) {
	n, err := p.count(ctx, `pg_catalog.pg_class c WHERE c.oid IN (`+ownTables+`) AND (c.relhasrules
		OR EXISTS (SELECT 1 FROM pg_catalog.pg_trigger WHERE tgrelid = c.oid AND (NOT tgisinternal OR tgconstrrelid = c.oid)))`, table.quoted())
	return n > 0, err
}

func (d *duckDB) hasTriggers(ctx context.Context, table tableName) (bool, error) {
	n, err := d.count(ctx, "duckdb_triggers() WHERE contains(lower(sql), lower($1))", table.table)
	return n > 0, err
}

func (redshift) hasTriggers(context.Context, tableName) (bool, error) { return false, nil }
