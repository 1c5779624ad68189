package mysql

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/crawlgate/crawlgate/internal/sqltext"
	"github.com/crawlgate/crawlgate/internal/warehouse/backend"
	"github.com/crawlgate/crawlgate/internal/warehouse/sqltx"
	"github.com/crawlgate/crawlgate/items"
)

// table fills a new table directly. Into one that exists, rows go by way of a temporary table with crawlgate's own
// types: LOAD DATA LOCAL takes errors for warnings, and what arrives is compared with that table.
type table struct {
	sqltx.Table
	m       *mysql
	staging string // "" until the export is there
}

func (m *mysql) Table(plan *backend.Plan) backend.Table {
	return &table{Table: sqltx.Table{Plan: plan, DB: m}, m: m}
}

// ownType is the type that crawlgate gives a column.
func (m *mysql) ownType(c backend.Column) string {
	if columnType(c.Column) == textType {
		return textType + " CHARACTER SET utf8mb4 COLLATE " + m.collation
	}
	return columnType(c.Column)
}

func (m *mysql) definition(c backend.Column) string { return c.Quoted() + " " + m.ownType(c) }

// Create leaves the primary key to the user, unless the server demands one.
func (t *table) Create(ctx context.Context, columns []backend.Column, comment string) error {
	parts := sqltext.Join(columns, ", ", t.m.definition)
	if t.Date != nil {
		parts += ", INDEX (" + backend.DateColumn + ")"
	}
	if t.m.needsKey {
		parts += ", _row bigint AUTO_INCREMENT INVISIBLE PRIMARY KEY"
	}
	return t.alter(ctx, fmt.Sprintf("CREATE TABLE %s (%s) ENGINE = InnoDB COMMENT %s", t.Name.Quoted(), parts, sqltext.Literal(comment)), "DROP TABLE "+t.Name.Quoted())
}

func (t *table) AddColumn(ctx context.Context, c backend.Column) error {
	alter := "ALTER TABLE " + t.Name.Quoted()
	add := alter + " ADD COLUMN " + t.m.definition(c)
	if c.Name == backend.DateColumn {
		add += ", ADD INDEX (" + backend.DateColumn + ")"
	}
	return t.alter(ctx, add, alter+" DROP COLUMN "+c.Quoted())
}

func (t *table) alter(ctx context.Context, statement, undo string) error {
	err := t.m.Exec(ctx, statement)
	if err == nil {
		t.m.undo = append(t.m.undo, undo)
	}
	return err
}

// SetAside leaves it to Stage, as no change of type empties the table.
func (*table) SetAside(context.Context) error { return nil }

func (t *table) old(name string) string {
	return sqltext.Ident(t.Name.Table) + "." + sqltext.Ident(name)
}
func staged(name string) string { return "_new." + sqltext.Ident(name) }

// exact returns a value in a form that is the same whatever type and collation its column was given.
func (t *table) exact(value string, c backend.Column) string {
	switch own := columnType(c.Column); {
	case c.Type == jsonType:
		return t.exact("CAST("+value+" AS JSON)", backend.Column{Column: c.Column})
	case own == textType:
		return "CONVERT(" + value + " USING utf8mb4) COLLATE " + t.m.collation
	case c.Kind == items.Decimal, c.Kind == items.DateTime:
		return "CAST(" + value + " AS " + own + ")"
	case c.Kind == items.Date:
		return value
	}
	return value + " + 0" // this drops ZEROFILL
}

// hash is a number that depends on each of a row's loaded values.
func (t *table) hash(column func(name string) string) string { return t.hashOf(t.Columns, column) }

func (t *table) hashOf(columns []backend.Column, column func(name string) string) string {
	cells := sqltext.Join(columns, ", ", func(c backend.Column) string {
		value := t.exact(column(c.Name), c)
		if columnType(c.Column) == textType { // a long text would not fit into a joined one
			value = "CRC32(" + value + ")"
		}
		return "COALESCE(CAST(" + value + " AS CHAR), '')"
	})
	return "CAST(CONV(LEFT(SHA2(CONCAT_WS(',', " + cells + "), 256), 15), 16, 10) AS SIGNED)"
}

func (t *table) digest(ctx context.Context, hash, from string) (digest string, err error) {
	err = t.m.QueryRowContext(ctx, fmt.Sprintf("SELECT CONCAT_WS(' ', COUNT(*), SUM(%s)) FROM %s", hash, from)).Scan(&digest)
	return digest, err
}

func (t *table) Fingerprint(ctx context.Context) (string, error) {
	return t.digest(ctx, t.hash(t.old), t.Scope())
}

// match pairs the rows by key. Text is looked up by its checksum, since an index would cover only its start.
func (t *table) match() string {
	key, _ := t.SplitByKey()
	var conditions []string
	for n, c := range key {
		old := t.old(c.Name)
		if columnType(c.Column) == textType {
			old = t.exact(old, backend.Column{Column: c.Column})
			conditions = append(conditions, fmt.Sprintf("_new._sum%d = CRC32(%s)", n, old))
		}
		conditions = append(conditions, staged(c.Name)+" = "+old)
	}
	return strings.Join(conditions, " AND ")
}

func (t *table) joined(how string) string {
	return fmt.Sprintf("%s %s %s AS _new ON %s", t.Name.Quoted(), how, t.staging, t.match())
}

func (t *table) fillStaging(ctx context.Context) error {
	t.staging = "crawlgate_staging_" + strings.ToLower(rand.Text())
	parts := []string{"_n bigint AUTO_INCREMENT PRIMARY KEY", sqltext.Join(t.Columns, ", ", t.m.definition)}
	key, _ := t.SplitByKey()
	var indexed []string
	for n, c := range key {
		name := c.Quoted()
		if columnType(c.Column) == textType {
			name = fmt.Sprint("_sum", n)
			parts = append(parts, fmt.Sprintf("%s int unsigned AS (CRC32(%s)) STORED", name, c.Quoted()))
		}
		indexed = append(indexed, name)
	}
	if indexed != nil {
		parts = append(parts, "INDEX ("+strings.Join(indexed, ", ")+")")
	}
	if err := t.m.Exec(ctx, "CREATE TEMPORARY TABLE "+t.staging+" ("+strings.Join(parts, ", ")+") ENGINE = InnoDB"); err != nil {
		return err
	}
	_, err := t.m.insert(ctx, t.Via(t.staging))
	return err
}

func (t *table) Stage(ctx context.Context, byKey bool) (arrived int64, err error) {
	if t.Fresh {
		if arrived, err = t.m.insert(ctx, t.Plan); err == nil && t.KeepRows {
			err = t.CheckKey(ctx)
		}
		return arrived, err
	}
	if err := t.fillStaging(ctx); err != nil {
		return 0, err
	}
	if t.KeepRows {
		if err := t.CheckKeyIn(ctx, t.staging); err != nil {
			return 0, err
		}
	}
	setup, writes := t.statements(byKey)
	if err := t.m.Exec(ctx, setup...); err != nil {
		return 0, err
	}
	if err := t.m.watcher.run(ctx, t.Name, writes); err != nil {
		return 0, err
	}
	return t.m.Count(ctx, t.loaded())
}

// loaded is the rows that the export stands for, as they follow FROM.
func (t *table) loaded() string {
	if t.KeepRows {
		return t.joined("JOIN")
	}
	return t.Scope()
}

// statements returns those that note the rows whose keys stay, with any values to keep, and those that then write to the table.
func (t *table) statements(byKey bool) (setup, writes []string) {
	values := sqltx.AndDate(sqltext.Join(t.Columns, ", ", func(c backend.Column) string { return staged(c.Name) }), t.Plan)
	insert := fmt.Sprintf("INSERT INTO %s SELECT %s FROM %s AS _new", sqltx.Into(t.Plan), values, t.staging)
	if !byKey && t.Kept == nil {
		return nil, []string{"DELETE FROM " + t.Scope(), insert}
	}
	staying, kept := t.staging+"_staying", ""
	if byKey {
		writes = t.changes()
	} else {
		kept = ", " + sqltext.Join(t.Kept, ", ", t.old)
		names := sqltext.Join(t.Kept, ", ", sqltext.Ident)
		writes = []string{"DELETE FROM " + t.Scope(), fmt.Sprintf("INSERT INTO %s (%s, %s) SELECT %s, %[3]s FROM %[5]s AS _new JOIN %s USING (_n)",
			t.Name.Quoted(), sqltx.Filled(t.Plan), names, values, t.staging, staying)}
	}
	// IGNORE is for rows of the table that share a key.
	setup = []string{fmt.Sprintf("CREATE TEMPORARY TABLE %s (PRIMARY KEY (_n)) ENGINE = InnoDB IGNORE SELECT _new._n + 0 AS _n%s FROM %s WHERE %s", staying, kept, t.joined("JOIN"), t.InScope())}
	return setup, append(writes, fmt.Sprintf("%s LEFT JOIN %s AS _staying USING (_n) WHERE _staying._n IS NULL", insert, staying))
}

// changes returns the statements that remove the rows that have gone, and update those that differ.
func (t *table) changes() (statements []string) {
	if !t.KeepRows {
		statements = append(statements, fmt.Sprintf("DELETE %s FROM %s WHERE %s AND _new._n IS NULL", t.Name.Quoted(), t.joined("LEFT JOIN"), t.InScope()))
	}
	_, others := t.SplitByKey()
	var set, same []string
	for _, c := range others {
		set = append(set, t.old(c.Name)+" = "+staged(c.Name))
		same = append(same, t.exact(t.old(c.Name), c)+" <=> "+t.exact(staged(c.Name), c))
	}
	for _, name := range t.Cleared {
		set, same = append(set, t.old(name)+" = NULL"), append(same, t.old(name)+" IS NULL")
	}
	if set == nil {
		return statements
	}
	return append(statements, fmt.Sprintf("UPDATE %s SET %s WHERE %s AND NOT (%s)", t.joined("JOIN"), strings.Join(set, ", "), t.InScope(), strings.Join(same, " AND ")))
}

// Differing looks at every table that was there before: a user without the right to make triggers cannot see them either.
func (t *table) Differing(ctx context.Context) (int64, error) {
	if t.staging == "" {
		return 0, nil
	}
	arrived, err := t.digest(ctx, t.hash(t.old), t.loaded())
	if err != nil {
		return 0, err
	}
	if sent, err := t.digest(ctx, t.hash(staged), t.staging+" AS _new"); err != nil || sent == arrived {
		return 0, err
	}
	if err := t.blameType(ctx); err != nil {
		return 0, err
	}
	missing, err := t.m.Count(ctx, fmt.Sprintf("%s AS _new WHERE %s NOT IN (SELECT %s FROM %s)", t.staging, t.hash(staged), t.hash(t.old), t.Scope()))
	return max(1, missing), err
}

// blameType names a column whose type has altered a value, as these do even in strict mode.
func (t *table) blameType(ctx context.Context) error {
	lossy := map[string]string{}
	var name, sqlType string
	err := t.m.Each(ctx, []any{&name, &sqlType}, func() { lossy[name] = sqlType }, `SELECT column_name, column_type FROM information_schema.columns
		WHERE table_schema = $1 AND table_name = $2 AND (data_type IN ('char', 'enum') OR column_type LIKE 'double(%')`, t.Name.Schema, t.Name.Table)
	if err != nil {
		return err
	}
	for _, c := range t.Columns {
		if lossy[c.Name] == "" {
			continue
		}
		arrived, err := t.digest(ctx, t.hashOf([]backend.Column{c}, t.old), t.loaded())
		if err != nil {
			return err
		}
		if sent, err := t.digest(ctx, t.hashOf([]backend.Column{c}, staged), t.staging+" AS _new"); err != nil {
			return err
		} else if sent != arrived {
			return &backend.Unfit{Why: fmt.Sprintf("the column %s, of type %s, would not hold the export's values: that type trims, respells or rounds them", c.Name, backend.Shorten(lossy[c.Name])),
				Next: "Make it a VARCHAR or a plain DOUBLE, or drop such items with a validate rule. If its type suits every value, look for a trigger."}
		}
	}
	return nil
}
