package warehouse

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/sqltext"
	"github.com/crawlgate/crawlgate/items"
)

// dateColumn holds the logical date of a partitioned table's rows.
var dateColumn = export.Column{Name: "_date", Kind: items.Date}

// column is a field, with the name and type that it has in the warehouse.
type column struct {
	export.Column
	sqlType string
}

func columnsOf(db session, fields ...export.Column) []column {
	columns := make([]column, len(fields))
	for i, field := range fields {
		columns[i] = column{field, db.columnType(field)}
	}
	return columns
}

func (c column) definition() string { return sqltext.Ident(c.Name) + " " + c.sqlType }

func definitions(columns []column) string {
	list := make([]string, len(columns))
	for i, c := range columns {
		list[i] = c.definition()
	}
	return "(" + strings.Join(list, ", ") + ")"
}

func quotedNames(columns []column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = sqltext.Ident(c.Name)
	}
	return names
}

// find prefers the exact name. Redshift keeps names in lower case, and so do most tables made by hand.
func (r *relation) find(name string) (storedColumn, bool) {
	at := slices.IndexFunc(r.columns, func(c storedColumn) bool { return c.name == name })
	if at < 0 {
		at = slices.IndexFunc(r.columns, func(c storedColumn) bool { return strings.EqualFold(c.name, name) })
	}
	if at < 0 {
		return storedColumn{}, false
	}
	return r.columns[at], true
}

// nullBeside returns the quoted names of the columns, other than these, that are NULL in a new row.
func (r *relation) nullBeside(columns []column) (names []string) {
	for _, stored := range r.columns {
		if stored.startsNull && !slices.ContainsFunc(columns, func(c column) bool { return c.Name == stored.name }) {
			names = append(names, sqltext.Ident(stored.name))
		}
	}
	return names
}

// shape is a SQL type taken apart. Types of one family hold the same kind of
// value, so a column that its owner made narrower or wider is left as it is.
type shape struct {
	family      string
	list        bool
	size, scale int // bits of an integer, digits of a decimal, or length of a text; 0 is no limit
}

func shapeOf(sqlType string) shape {
	var s shape
	s.family, s.list = strings.CutSuffix(strings.ToLower(sqlType), "[]")
	if name, limits, ok := strings.Cut(s.family, "("); ok && strings.HasSuffix(limits, ")") {
		size, scale, _ := strings.Cut(strings.TrimSuffix(limits, ")"), ",")
		s.family = name
		s.size, _ = strconv.Atoi(size) // what is not a number sets no limit
		s.scale, _ = strconv.Atoi(strings.TrimSpace(scale))
	}
	switch s.family {
	case "smallint":
		s.family, s.size = "bigint", 16
	case "integer":
		s.family, s.size = "bigint", 32
	case "character varying", "varchar":
		s.family = "text"
	case "decimal":
		s.family = "numeric"
	case "jsonb":
		s.family = "json"
	case "timestamptz":
		s.family = "timestamp with time zone"
	}
	return s
}

func sameFamily(a, b string) bool {
	first, second := shapeOf(a), shapeOf(b)
	return first.family == second.family && first.list == second.list
}

// narrow reports whether some value of the family does not fit.
func (s shape) narrow() bool {
	if s.family == "numeric" && s.scale >= export.DecimalScale && s.size-s.scale >= export.DecimalDigits-export.DecimalScale {
		return false
	}
	return s.size > 0
}

func (s shape) holds(value items.Value, widthsInBytes bool) bool {
	if s.list {
		s.list = false
		return !slices.ContainsFunc(value.List(), func(element items.Value) bool { return !s.holds(element, widthsInBytes) })
	}
	switch {
	case s.family == "bigint":
		return value.Int() >= -1<<(s.size-1) && value.Int() < 1<<(s.size-1)
	case s.family == "numeric":
		whole, fraction, _ := strings.Cut(strings.TrimLeft(value.Text(), "-0"), ".")
		return len(whole) <= s.size-s.scale && len(fraction) <= s.scale
	case widthsInBytes:
		return len(value.String()) <= s.size
	}
	return utf8.RuneCountInString(value.Text()) <= s.size
}

// checkFit refuses a value that a warehouse would round or cut, or reject without naming it.
func (t *tableLoad) checkFit(ctx context.Context) error {
	shapes := make([]shape, len(t.columns))
	for i, c := range t.columns {
		if s := shapeOf(c.sqlType); s.narrow() {
			shapes[i] = s
		}
	}
	if !slices.ContainsFunc(shapes, shape.narrow) {
		return nil
	}
	n, widthsInBytes := 0, t.db.traits().widthsInBytes
	return t.source.Scan(ctx, t.job.Dir, func(row items.Row) error {
		n++
		for i, s := range shapes {
			if s.size == 0 || row[i].IsNull() || s.holds(row[i], widthsInBytes) {
				continue
			}
			c, value := t.columns[i], row[i].String()
			shown := fmt.Sprintf("%.80q", value)
			if utf8.RuneCountInString(value) > 80 {
				shown += fmt.Sprintf("… (%d bytes)", len(value))
			}
			return refuse(shown, c.sqlType, "Widen the column, or drop such items with a validate rule on the field.",
				"table %s, column %s: the value %s in row %d of %s does not fit %s", t.Table, c.Name, shown, n, t.source.CSV().Name, c.sqlType)
		}
		return nil
	})
}

// adapt makes an existing table able to hold the columns, and gives them the names and types that they have there.
func (t *tableLoad) adapt(ctx context.Context, found *relation, columns []column) error {
	for i, wanted := range columns {
		stored, exists := found.find(wanted.Name)
		if exists {
			columns[i].Name = stored.name
		}
		var err error
		switch {
		case !exists:
			t.altered("added the column %s", wanted.Name)
			err = t.db.sql().exec(ctx, "ALTER TABLE "+t.name.quoted()+" ADD COLUMN "+wanted.definition())
		case sameFamily(stored.sqlType, wanted.sqlType):
			columns[i].sqlType = stored.sqlType
		case t.Mode == Replace:
			t.altered("changed the column %s from %s to %s", stored.name, stored.sqlType, wanted.sqlType)
			t.fresh = true
			if err := t.kept.setAside(ctx, t); err != nil {
				return err
			}
			retyping := t.step()
			retyping.subject += fmt.Sprintf(", column %s, from %s to %s", stored.name, stored.sqlType, wanted.sqlType)
			retyping.next = fmt.Sprintf("Convert the column yourself, then load again: ALTER TABLE %s ALTER COLUMN %s TYPE %s USING CAST(%[2]s AS %[3]s). "+
				"Drop a view or the like that depends on the column first, and create it anew afterwards.", t.Table, sqltext.Ident(stored.name), wanted.sqlType)
			err = retyping.blame(t.db, t.db.retype(ctx, t.name, columns[i]))
		default:
			err = refuse(stored.sqlType, wanted.sqlType, "Convert the column with ALTER TABLE, give the field a new name, or load into a new table.",
				"table %s, column %s: it is %s, but the field now needs %s, and %s keeps the rows that are there", t.Table, stored.name, stored.sqlType, wanted.sqlType, t.Mode)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func retypeStatement(table tableName, to column) string {
	return fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s TYPE %s USING NULL", table.quoted(), sqltext.Ident(to.Name), to.sqlType)
}
