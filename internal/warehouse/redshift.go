package warehouse

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/quality"
	"github.com/crawlgate/crawlgate/internal/sqltext"
	"github.com/crawlgate/crawlgate/items"
)

const (
	redshiftText = "character varying(65535)" // the widest there is
	// A statement may take 16 MB and 32,767 parameters.
	batchBytes      = 4 << 20
	batchParameters = 32767
)

// redshift keeps to SQL that both Redshift and PostgreSQL understand, so that it can be tested.
type redshift struct{ server }

func (redshift) traits() traits {
	return traits{dialect: quality.Redshift, ignoresCase: true, widthsInBytes: true,
		setZone: "SET LOCAL timezone TO ", commits: []string{"TRUNCATE", "CALL"}}
}

// begin locks the record tables, for want of advisory locks. The lock must come
// first in the transaction, or its snapshot would date from before the wait.
func (r redshift) begin(ctx context.Context, recordTables []tableName) error {
	ctx, cancel := context.WithTimeout(ctx, turnTimeout)
	defer cancel()
	// A first load may lose a race to create a schema, and then one to create its record table.
	err := ensureRecords(ctx, r, recordTables)
	for range 2 * len(recordTables) {
		if err != nil {
			err = ensureRecords(ctx, r, recordTables)
		}
	}
	if err != nil {
		return err
	}
	statements := []string{"BEGIN"}
	for _, name := range recordTables {
		statements = append(statements, "LOCK "+name.quoted())
	}
	return r.exec(ctx, statements...)
}

func (r redshift) describe(ctx context.Context, name tableName) (*relation, error) {
	const identity = `EXISTS (SELECT 1 FROM pg_catalog.pg_attrdef d
		WHERE d.adrelid = c.oid AND d.adnum = a.attnum AND pg_catalog.pg_get_expr(d.adbin, d.adrelid) LIKE '"identity"(%')`
	return r.describeWhere(ctx, "LOWER(c.relname) = LOWER($2)", identity, name)
}

func (redshift) columnType(c export.Column) string {
	if c.List || c.IsText() || c.Kind == items.JSON {
		return redshiftText
	}
	return postgresTypes[c.Kind]
}

// retype swaps in a new column, as ALTER COLUMN can only widen text. It adds before it drops, since a table's only column cannot go.
func (r redshift) retype(ctx context.Context, table tableName, to column) error {
	alter, name := "ALTER TABLE "+table.quoted(), sqltext.Ident(to.Name)
	return r.exec(ctx, alter+" ADD COLUMN crawlgate_retyped "+to.sqlType, alter+" DROP COLUMN "+name, alter+" RENAME COLUMN crawlgate_retyped TO "+name)
}

// insert binds every value, because Redshift reads backslashes in literals as escapes.
func (r redshift) insert(ctx context.Context, in insertion) error {
	var (
		values []byte
		args   []any
		size   int
	)
	flush := func() error {
		if len(args) == 0 {
			return nil
		}
		_, err := r.ExecContext(ctx, "INSERT INTO "+in.into.quoted()+" "+in.columnList()+" VALUES "+string(values[1:]), args...)
		values, args, size = values[:0], args[:0], 0
		return err
	}
	err := in.source.Scan(ctx, in.dir, func(row items.Row) error {
		if in.date != nil {
			row = append(row[:len(row):len(row)], items.DateValue(*in.date))
		}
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

// rowHash makes a number of an MD5 by turning its letters into digits: the two warehouses share no other way.
func (redshift) rowHash(columns []column) string {
	cells := make([]string, len(columns))
	for i, c := range columns {
		text := fmt.Sprintf("CAST(%s AS VARCHAR(65535))", sqltext.Ident(c.Name))
		if c.sqlType == postgresTypes[items.Bool] {
			text = fmt.Sprintf("CASE WHEN %s THEN 't' WHEN NOT %[1]s THEN 'f' END", sqltext.Ident(c.Name))
		}
		cells[i] = "COALESCE(MD5(" + text + "), 'null')"
	}
	return "TRANSLATE(SUBSTRING(MD5(" + strings.Join(cells, " || ") + "), 1, 20), 'abcdef', '012345')"
}
