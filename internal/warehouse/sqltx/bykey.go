package sqltx

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/sqltext"
	"github.com/crawlgate/crawlgate/internal/warehouse/backend"
)

// staging is the temporary table that holds an export while that is compared with its own table.
const staging = "crawlgate_staging"

func (t *table) fillStaging(ctx context.Context) error {
	if err := t.conn.Run(ctx, "CREATE TEMPORARY TABLE "+staging+definitions(t.Columns)); err != nil {
		return err
	}
	return t.db.Insert(ctx, t.Via(staging))
}

// stageChanges fills the staging table with every key, and with at least the rows that differ. wanted is true for those.
func (t *table) stageChanges(ctx context.Context) (wanted string, err error) {
	abridger, abridges := t.db.(Abridger)
	if !abridges || t.KeepRows { // a merge may be far smaller than its table
		return "TRUE", t.fillStaging(ctx)
	}
	if err := t.conn.Run(ctx, "CREATE TEMPORARY TABLE "+staging+definitions(append(slices.Clip(t.Columns), Held))); err != nil {
		return "", err
	}
	return "NOT " + staged(Held), abridger.InsertAbridged(ctx, t.Via(staging), t.Scope())
}

func staged(c backend.Column) string { return staging + "." + c.Quoted() }

// writeByKey writes the rows that differ from the export. It needs no unique index, which Redshift would not enforce.
func (t *table) writeByKey(ctx context.Context) (arrived int64, err error) {
	wanted, err := t.stageChanges(ctx)
	if err != nil {
		return 0, err
	}
	key, _ := t.SplitByKey()
	match := sqltext.Join(key, " AND ", t.sameKey) + " AND " + t.InScope()
	statements, restore := t.db.PlanJoin(t.Plan, staging)
	counted := t.Scope()
	if t.KeepRows {
		if err := t.CheckKeyIn(ctx, staging); err != nil {
			return 0, err
		}
		counted = t.Name.Quoted() + " JOIN " + staging + " ON " + match
	} else {
		statements = append(statements, fmt.Sprintf("DELETE FROM %s AND NOT EXISTS (SELECT 1 FROM %s WHERE %s)", t.Scope(), staging, match))
	}
	statements = append(append(statements, t.updates(match+" AND "+wanted)...), fmt.Sprintf("INSERT INTO %s SELECT %s FROM %s WHERE %s AND NOT EXISTS (SELECT 1 FROM %s WHERE %s)",
		Into(t.Plan), AndDate(Names(t.Columns), t.Plan), staging, wanted, t.Name.Quoted(), match))
	if err := t.conn.Run(ctx, statements...); err != nil {
		return 0, err
	}
	if arrived, err = t.conn.Count(ctx, counted); err != nil {
		return 0, err
	}
	return arrived, t.conn.Run(ctx, append(restore, "DROP TABLE "+staging)...)
}

// sameKey compares text twice: plainly, which an index can serve, and exactly, as the column's collation may take a for A.
func (t *table) sameKey(c backend.Column) string {
	old := t.old(c.Quoted())
	if !c.IsText() || t.db.Traits().Inexact {
		return old + " = " + staged(c)
	}
	return old + " = " + staged(c) + " AND " + t.db.Exact(old, c) + " = " + t.db.Exact(staged(c), c)
}

// updates returns the statements that bring the matching rows up to date.
func (t *table) updates(match string) (statements []string) {
	_, others := t.SplitByKey()
	var groups [2][]backend.Column // lists that rewrite their row are set apart, so that only a change in them does
	for _, c := range others {
		if c.List && t.db.Traits().ListsRewriteRows {
			groups[1] = append(groups[1], c)
		} else {
			groups[0] = append(groups[0], c)
		}
	}
	for _, group := range groups {
		if len(group) == 0 {
			continue
		}
		set := sqltext.Join(group, ", ", func(c backend.Column) string { return c.Quoted() + " = " + staged(c) })
		update := fmt.Sprintf("UPDATE %s SET %s FROM %s WHERE %s", t.Name.Quoted(), set, staging, match)
		if !t.db.Traits().Inexact {
			update += " AND (" + sqltext.Join(group, " OR ", func(c backend.Column) string {
				return t.db.Exact(t.old(c.Quoted()), c) + " IS DISTINCT FROM " + t.db.Exact(staged(c), c)
			}) + ")"
		}
		statements = append(statements, update)
	}
	if len(t.Cleared) > 0 {
		statements = append(statements, fmt.Sprintf("UPDATE %s SET %s WHERE %s AND (%s)", t.Name.Quoted(),
			sqltext.Join(t.Cleared, ", ", func(name string) string { return sqltext.Ident(name) + " = NULL" }), t.InScope(),
			sqltext.Join(t.Cleared, " OR ", func(name string) string { return sqltext.Ident(name) + " IS NOT NULL" })))
	}
	return statements
}

// CheckKey looks at the whole table.
func (t Table) CheckKey(ctx context.Context) error { return t.CheckKeyIn(ctx, t.Name.Quoted()) }

// CheckKeyIn is CheckKey for any rows that have the key's columns.
func (t Table) CheckKeyIn(ctx context.Context, from string) error {
	key, _ := t.SplitByKey()
	each := func(separator string, write func(value string) string) string {
		return sqltext.Join(key, separator, func(c backend.Column) string { return write("_rows." + c.Quoted()) })
	}
	query := fmt.Sprintf("SELECT COUNT(*), %s FROM %s AS _rows GROUP BY %s HAVING COUNT(*) > 1 OR %s LIMIT 1",
		each(", ", func(value string) string { return value }), from, each(", ", t.DB.Traits().Dialect.Grouping),
		each(" OR ", func(value string) string { return "COUNT(" + value + ") = 0" }))
	var rows int64
	values, pointers := make([]any, len(key)), []any{&rows}
	for i := range values {
		pointers = append(pointers, &values[i])
	}
	if err := t.DB.SQL().QueryRowContext(ctx, query).Scan(pointers...); errors.Is(err, sql.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}
	var shown []string
	for i, value := range values {
		if value == nil {
			value = "NULL"
		} else if text, isBytes := value.([]byte); isBytes {
			value = string(text)
		}
		shown = append(shown, fmt.Sprintf("%s = %v", key[i].Quoted(), value))
	}
	return backend.KeyError(fmt.Sprintf("%d with %s", rows, strings.Join(shown, ", ")))
}

// Differing compares the table with the export, if something may have altered its rows.
func (t *table) Differing(ctx context.Context) (int64, error) {
	if found, err := t.db.MayAlterRows(ctx, t.Name); err != nil || !found {
		return 0, err
	}
	if err := t.fillStaging(ctx); err != nil {
		return 0, err
	}
	values := sqltext.Join(t.Columns, ", ", func(c backend.Column) string { return t.db.Exact(c.Quoted(), c) })
	onlyIn := func(these, those string) (int64, error) {
		return t.conn.Count(ctx, fmt.Sprintf("(SELECT %s FROM %s EXCEPT ALL SELECT %[1]s FROM %[3]s) AS differing", values, these, those))
	}
	differing, err := onlyIn(staging, t.Scope())
	if err == nil && differing == 0 && !t.KeepRows {
		differing, err = onlyIn(t.Scope(), staging)
	}
	if err != nil {
		return 0, err
	}
	return differing, t.conn.Run(ctx, "DROP TABLE "+staging)
}
