package warehouse

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/quality"
	"github.com/crawlgate/crawlgate/internal/sqltext"
)

var staging = tableName{table: "crawlgate_staging"}

// splitByKey returns the key's columns, and the others.
func (t *tableLoad) splitByKey() (key, others []column) {
	for i, c := range t.columns {
		if slices.Contains(t.source.Key, t.source.Columns[i].Name) {
			key = append(key, c)
		} else {
			others = append(others, c)
		}
	}
	return key, others
}

func (t *tableLoad) stage(ctx context.Context) error {
	if err := t.db.sql().exec(ctx, "CREATE TEMPORARY TABLE "+staging.quoted()+" "+definitions(t.columns)); err != nil {
		return err
	}
	return t.db.insert(ctx, insertion{dir: t.job.Dir, source: t.source, into: staging, columns: t.columns})
}

// writeByKey stages the export, and writes the rows that differ from it. It needs no unique index, which
// Redshift would not enforce. Only merge keeps the rows, and the values of columns, that the export lacks.
func (t *tableLoad) writeByKey(ctx context.Context) (arrived int64, err error) {
	db, table, staged := t.db.sql(), t.name.quoted(), staging.quoted()
	if err := t.stage(ctx); err != nil {
		return 0, err
	}
	key, _ := t.splitByKey()
	match := sqltext.Join(quotedNames(key), " AND ", func(name string) string { return t.old(name) + " = " + staged + "." + name }) + " AND " + t.inScope()
	statements, restore := t.planJoin(staged, quotedNames(key))
	counted := t.scope()
	if t.Mode == Merge {
		if err := t.checkKey(ctx, staging, t.source.CSV().Name, "Start a new run: this export cannot be merged."); err != nil {
			return 0, err
		}
		counted = table + " JOIN " + staged + " ON " + match
	} else {
		statements = append(statements, fmt.Sprintf("DELETE FROM %s AND NOT EXISTS (SELECT 1 FROM %s WHERE %s)", t.scope(), staged, match))
	}
	rows, values := insertion{columns: t.columns}, strings.Join(quotedNames(t.columns), ", ")
	if t.Mode == Partition {
		rows.date, values = &t.record.date, values+", "+dateLiteral(t.record.date)
	}
	statements = append(append(statements, t.updates(match)...),
		fmt.Sprintf("INSERT INTO %s %s SELECT %s FROM %s WHERE NOT EXISTS (SELECT 1 FROM %[1]s WHERE %[5]s)", table, rows.columnList(), values, staged, match))
	if err := db.exec(ctx, statements...); err != nil {
		return 0, err
	}
	if arrived, err = db.count(ctx, counted); err != nil {
		return 0, err
	}
	return arrived, db.exec(ctx, append(restore, "DROP TABLE "+staged)...)
}

// updates returns the statements that bring the matching rows up to date.
func (t *tableLoad) updates(match string) (statements []string) {
	_, others := t.splitByKey()
	// DuckDB updates a list by deleting its row, which a foreign key forbids. So lists are set apart, and only where they differ.
	var groups [2][]column
	for _, c := range others {
		if c.List && t.db.traits().dialect == quality.DuckDB {
			groups[1] = append(groups[1], c)
		} else {
			groups[0] = append(groups[0], c)
		}
	}
	for _, group := range groups {
		if len(group) == 0 {
			continue
		}
		set := sqltext.Join(quotedNames(group), ", ", func(name string) string { return name + " = " + staging.quoted() + "." + name })
		update := fmt.Sprintf("UPDATE %s SET %s FROM %s WHERE %s", t.name.quoted(), set, staging.quoted(), match)
		if exact := t.db.traits().exact; exact != nil {
			update += " AND (" + sqltext.Join(group, " OR ", func(c column) string {
				return exact(t.old(sqltext.Ident(c.Name)), c) + " IS DISTINCT FROM " + exact(staging.quoted()+"."+sqltext.Ident(c.Name), c)
			}) + ")"
		}
		statements = append(statements, update)
	}
	if t.Mode != Merge && len(t.leftover) > 0 { // or a field that was removed would keep its last values for ever
		statements = append(statements, fmt.Sprintf("UPDATE %s SET %s WHERE %s AND (%s)", t.name.quoted(),
			sqltext.Join(t.leftover, ", ", func(name string) string { return name + " = NULL" }), t.inScope(),
			sqltext.Join(t.leftover, " OR ", func(name string) string { return name + " IS NOT NULL" })))
	}
	return statements
}

// planJoin helps PostgreSQL's planner, which takes a table without statistics
// for a small one and joins it in quadratic time. Few rows may still use an index.
func (t *tableLoad) planJoin(temporary string, key []string) (setup, restore []string) {
	const fewRows = 1000
	if t.db.traits().dialect != quality.PostgreSQL {
		return nil, nil
	}
	setup = []string{"ANALYZE " + temporary + " (" + strings.Join(key, ", ") + ")"}
	if t.Mode == Merge && t.source.Rows <= fewRows {
		return setup, nil
	}
	return append(setup, "SET LOCAL enable_nestloop TO off"), []string{"SET LOCAL enable_nestloop TO DEFAULT"}
}

// checkKey refuses a table in which the key is missing from a row, or does not tell two rows apart.
func (t *tableLoad) checkKey(ctx context.Context, table tableName, subject, next string) error {
	columns, _ := t.splitByKey()
	key := quotedNames(columns)
	list := strings.Join(key, ", ")
	query := fmt.Sprintf("SELECT COUNT(*), %s FROM %s GROUP BY %[1]s HAVING COUNT(*) > 1 OR %[3]s LIMIT 1",
		list, table.quoted(), sqltext.Join(key, " OR ", func(name string) string { return name + " IS NULL" }))
	var rows int64
	values, pointers := make([]sql.Null[any], len(key)), []any{&rows}
	for i := range values {
		pointers = append(pointers, &values[i])
	}
	if err := t.db.sql().QueryRowContext(ctx, query).Scan(pointers...); errors.Is(err, sql.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}
	for i, value := range values {
		if key[i] += " = "; value.Valid {
			key[i] += fmt.Sprint(value.V)
		} else {
			key[i] += "NULL"
		}
	}
	seen := shorten(fmt.Sprintf("%d with %s", rows, strings.Join(key, ", ")))
	return refuse(seen, "one row for each key", next, "%s: merge needs each row to have a key of its own, but there are %s", subject, seen)
}
