package warehouse

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/sqltext"
	"github.com/crawlgate/crawlgate/internal/warehouse/backend"
	"github.com/crawlgate/crawlgate/items"
)

// wantedColumns returns the source's columns, and after them the date of a partitioned table.
func (t *tableLoad) wantedColumns() (columns []backend.Column) {
	fields := slices.Clone(t.Source.Columns)
	if t.Mode == Partition {
		fields = append(fields, export.Column{Name: backend.DateColumn, Kind: items.Date})
	}
	for _, field := range fields {
		columns = append(columns, backend.Column{Column: field, Type: t.db.ColumnType(field)})
	}
	return columns
}

// planOtherColumns decides on the table's columns that are not loaded. Those that the user added are carried across
// a rewrite, by the item's key. Only merge keeps the values of the rest, or a removed field would keep its last for ever.
func (t *tableLoad) planOtherColumns(found *backend.Relation, loaded []backend.Column) {
	key, _ := t.SplitByKey()
	for _, c := range key {
		if stored, exists := found.Find(c.Name); exists {
			t.StoredKey = append(t.StoredKey, stored)
		}
	}
	isLoaded := map[string]bool{}
	for _, c := range loaded {
		stored, exists := found.Find(c.Name)
		isLoaded[stored.Name] = exists
	}
	for _, stored := range found.Columns {
		switch {
		case isLoaded[stored.Name], t.Mode == Merge:
		case stored.StartsNull:
			t.Cleared = append(t.Cleared, stored.Name)
		case !stored.Computed && len(key) > 0 && len(t.StoredKey) == len(key):
			t.Kept = append(t.Kept, stored.Name)
		}
	}
}

// shape is a SQL type taken apart. Types of one family hold the same kind of
// value, so a column that its owner made narrower or wider is left as it is.
type shape struct {
	family      string
	list        bool
	size, scale int // bits of an integer, digits of a decimal, length of a text, or digits that a time loses; 0 is no limit
}

var (
	families = map[string]string{"smallint": "bigint", "integer": "bigint", "character varying": "text", "varchar": "text",
		"longtext": "text", "string": "text", "bignumeric": "numeric", "decimal": "numeric", "jsonb": "json", "timestamptz": "timestamp with time zone"}
	integerBits = map[string]int{"smallint": 16, "integer": 32}
)

func shapeOf(sqlType string) shape {
	var s shape
	s.family, s.list = strings.CutSuffix(strings.ToLower(sqlType), "[]")
	if element, isArray := strings.CutPrefix(s.family, "array<"); isArray {
		s.family, s.list = strings.TrimSuffix(element, ">"), true
	}
	if name, limits, ok := strings.Cut(s.family, "("); ok && strings.HasSuffix(limits, ")") {
		size, scale, _ := strings.Cut(strings.TrimSuffix(limits, ")"), ",")
		s.family = name
		s.size, _ = strconv.Atoi(size) // what is not a number sets no limit
		s.scale, _ = strconv.Atoi(strings.TrimSpace(scale))
	}
	if s.family == "datetime" {
		s.size = 6 - s.size
	}
	s.family, s.size = cmp.Or(families[s.family], s.family), cmp.Or(integerBits[s.family], s.size)
	return s
}

func sameFamily(a, b string) bool {
	first, second := shapeOf(a), shapeOf(b)
	return first.family == second.family && first.list == second.list
}

// narrow reports whether some value of the family does not fit.
func (s shape) narrow() bool {
	if s.family == "numeric" && s.scale >= items.DecimalScale && s.size-s.scale >= items.DecimalDigits {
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
	case s.family == "datetime":
		return value.Time().UnixMicro()%int64(math.Pow10(s.size)) == 0
	case widthsInBytes:
		return len(value.String()) <= s.size
	}
	return utf8.RuneCountInString(value.String()) <= s.size
}

// checkFit refuses a value that a warehouse would round or cut, or reject without naming it.
func (t *tableLoad) checkFit(ctx context.Context) error {
	shapes := make([]shape, len(t.Columns))
	for i, c := range t.Columns {
		if s := shapeOf(c.Type); s.narrow() {
			shapes[i] = s
		}
	}
	if !slices.ContainsFunc(shapes, shape.narrow) {
		return nil
	}
	n, widthsInBytes := 0, t.db.Traits().WidthsInBytes
	return t.Source.Scan(ctx, t.Dir, func(row items.Row) error {
		n++
		for i, s := range shapes {
			if s.size == 0 || row[i].IsNull() || s.holds(row[i], widthsInBytes) {
				continue
			}
			c, value := t.Columns[i], row[i].String()
			shown := fmt.Sprintf("%.80q", value)
			if utf8.RuneCountInString(value) > 80 {
				shown += fmt.Sprintf("… (%d bytes)", len(value))
			}
			return refuse(shown, c.Type, "Widen the column, or drop such items with a validate rule on the field.",
				"table %s, column %s: the value %s in row %d of %s does not fit %s", t.Table, c.Name, shown, n, t.Source.CSV().Name, c.Type)
		}
		return nil
	})
}

// adaptColumns makes an existing table able to hold the columns, and gives them the names and types that they have there.
func (t *tableLoad) adaptColumns(ctx context.Context, found *backend.Relation, columns []backend.Column) error {
	for i, wanted := range columns {
		stored, exists := found.Find(wanted.Name)
		if exists {
			columns[i].Name = stored.Name
		}
		var err error
		switch {
		case !exists:
			t.noteChange("added the column %s", wanted.Name)
			err = t.table.AddColumn(ctx, wanted)
		case sameFamily(stored.Type, wanted.Type):
			columns[i].Type = stored.Type
		case t.Mode == Replace:
			t.noteChange("changed the column %s from %s to %s", stored.Name, stored.Type, wanted.Type)
			t.Fresh = true
			if err := t.table.SetAside(ctx); err != nil {
				return err
			}
			retyping := t.step()
			retyping.subject += fmt.Sprintf(", column %s, from %s to %s", stored.Name, stored.Type, wanted.Type)
			retyping.next = fmt.Sprintf("Convert the column yourself, then load again: ALTER TABLE %s ALTER COLUMN %s TYPE %s USING CAST(%[2]s AS %[3]s). "+
				"Drop a view or the like that depends on the column first, and create it anew afterwards.", t.Table, sqltext.Ident(stored.Name), wanted.Type)
			err = retyping.blame(t.db, t.db.Retype(ctx, t.Name, columns[i]))
		default:
			err = refuse(stored.Type, wanted.Type, "Convert the column with ALTER TABLE, give the field a new name, or load into a new table.",
				"table %s, column %s: it is %s, but the field now needs %s, and %s keeps the rows that are there", t.Table, stored.Name, stored.Type, wanted.Type, t.Mode)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
