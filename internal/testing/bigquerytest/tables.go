package bigquerytest

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crawlgate/crawlgate/internal/quality"
	"github.com/crawlgate/crawlgate/internal/sqltext"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

type name struct {
	Dataset string `json:"datasetId"`
	Table   string `json:"tableId"`
}

func (n name) quoted() string {
	return sqltext.Join([]string{Project, n.Dataset, n.Table}, ".", sqltext.Ident)
}

func nameIn(c call) name { return name{c.PathValue("dataset"), c.PathValue("table")} }

// Field is a TableFieldSchema.
type Field struct {
	Name      string `json:"name"`
	Type      string `json:"type"`
	Mode      string `json:"mode"`
	Default   string `json:"defaultValueExpression,omitempty"`
	MaxLength string `json:"maxLength,omitempty"`
	Precision string `json:"precision,omitempty"`
	Scale     string `json:"scale,omitempty"`
}

// Table is the API's resource.
type Table struct {
	Reference    name                         `json:"tableReference"`
	Type         string                       `json:"type"`
	Description  string                       `json:"description,omitempty"`
	Expires      int64                        `json:"expirationTime,string,omitempty"`
	Modified     int64                        `json:"lastModifiedTime,string"`
	ETag         string                       `json:"etag"`
	Partitioning struct{ Type, Field string } `json:"timePartitioning,omitzero"`
	Schema       struct {
		Fields []Field `json:"fields"`
	} `json:"schema"`
}

// metadata is what DuckDB does not keep of a table.
type metadata struct {
	Table
	widths  map[string]string
	changes []int // the requests that changed it; they count even once it is deleted
}

var duckTypes = map[string]string{"STRING": "VARCHAR", "INT64": "BIGINT", "FLOAT64": "DOUBLE", "NUMERIC": "DECIMAL(38,9)", "BOOL": "BOOLEAN", "DATE": "DATE", "TIMESTAMP": "TIMESTAMPTZ"}

// fieldOf gives a type its older name, as the API does.
func fieldOf(name, duckType string) Field {
	f := Field{Name: name, Mode: "NULLABLE"}
	if element, isList := strings.CutSuffix(duckType, "[]"); isList {
		duckType, f.Mode = element, "REPEATED"
	}
	if digits, isDecimal := strings.CutPrefix(duckType, "DECIMAL("); isDecimal && digits != "38,9)" {
		f.Precision, f.Scale, _ = strings.Cut(strings.TrimSuffix(digits, ")"), ",")
	}
	family, _, _ := strings.Cut(strings.Fields(duckType)[0], "(")
	f.Type = cmp.Or(map[string]string{"VARCHAR": "STRING", "DOUBLE": "FLOAT", "DECIMAL": "NUMERIC", "BOOLEAN": "BOOLEAN", "DATE": "DATE",
		"TIMESTAMP": "TIMESTAMP", "TIMESTAMPTZ": "TIMESTAMP"}[family], "INTEGER")
	return f
}

// catalog holds the tables, and the clock by which they change.
type catalog struct {
	t        testing.TB
	db       *sql.DB
	tables   map[name]*metadata
	ahead    time.Duration
	requests int // for rate limits, each takes a second
}

func (c *catalog) now() time.Time { return time.Now().Add(c.ahead) }

func (c *catalog) metadataOf(n name) *metadata {
	if c.tables[n] == nil {
		c.tables[n] = &metadata{}
	}
	return c.tables[n]
}

// describe returns the tables of a dataset, or one of them.
func (c *catalog) describe(n name) (tables []Table) {
	//nolint:rowserrcheck // ScanRows does
	rows, err := c.db.Query(`SELECT table_name, CASE WHEN table_oid IN (SELECT table_oid FROM duckdb_tables()) THEN 'TABLE' ELSE 'VIEW' END,
		column_name, data_type, is_nullable, COALESCE(column_default, '') FROM duckdb_columns()
		WHERE database_name = $1 AND schema_name = $2 AND $3 IN (table_name, '') ORDER BY table_name, column_index`, Project, n.Dataset, n.Table)
	testenv.Must(c.t, err)
	var kind, column, duckType, fallback string
	var nullable bool
	testenv.Must(c.t, quality.ScanRows(rows, []any{&n.Table, &kind, &column, &duckType, &nullable, &fallback}, func() {
		if len(tables) == 0 || tables[len(tables)-1].Reference != n {
			t := c.metadataOf(n).Table
			t.Reference, t.Type, t.Schema.Fields = n, kind, nil
			tables = append(tables, t)
		}
		f, t := fieldOf(column, duckType), &tables[len(tables)-1]
		if f.Default, f.MaxLength = fallback, c.tables[n].widths[column]; !nullable {
			f.Mode = "REQUIRED"
		}
		t.Schema.Fields = append(t.Schema.Fields, f)
	}))
	return tables
}

// change counts a change to a table's metadata against the limit.
func (c *catalog) change(n name) *problem {
	m := c.metadataOf(n)
	if m.changes = slices.DeleteFunc(m.changes, func(at int) bool { return at <= c.requests-10 }); len(m.changes) >= 5 {
		return refuse("rateLimitExceeded", "Exceeded rate limits: too many table update operations for this table.")
	}
	m.changes, m.Modified, m.ETag = append(m.changes, c.requests), c.now().UnixMilli(), fmt.Sprint("etag", c.requests)
	return nil
}

func (c *catalog) forget(n name) { c.tables[n] = &metadata{changes: c.metadataOf(n).changes} }

func (c *catalog) getTable(request call) (any, *problem) { return c.find(nameIn(request)) }

func (c *catalog) find(n name) (*Table, *problem) {
	found := c.describe(n)
	if found == nil {
		return nil, refuse("notFound", "Not found: Table %s:%s.%s", Project, n.Dataset, n.Table)
	}
	t := &found[0]
	if t.Schema.Fields[0].Name == noColumn {
		t.Schema.Fields = nil
	}
	return t, nil
}

// noColumn is that of a table without a schema, which DuckDB cannot have.
const noColumn = "_none"

func (c *catalog) insertTable(request call) (any, *problem) {
	var t Table
	if err := json.Unmarshal(request.body, &t); err != nil || t.Reference.Dataset != request.PathValue("dataset") {
		return nil, refuse("invalid", "Invalid table: %v", err)
	}
	if c.describe(t.Reference) != nil {
		return nil, refuse("duplicate", "Already Exists: Table %s", t.Reference.Table)
	}
	if p := t.Partitioning; p.Field != "" && !slices.Contains(t.Schema.Fields, Field{Name: p.Field, Type: "DATE", Mode: "NULLABLE"}) {
		return nil, refuse("invalid", "The field specified for partitioning cannot be found in the schema.")
	}
	if failed := c.change(t.Reference); failed != nil {
		return nil, failed
	}
	columns := sqltext.Join(t.Schema.Fields, ", ", func(f Field) string {
		return sqltext.Ident(f.Name) + " " + duckTypes[f.Type] + map[string]string{"REPEATED": "[]"}[f.Mode]
	})
	if _, err := c.db.Exec("CREATE TABLE " + t.Reference.quoted() + " (" + cmp.Or(columns, noColumn+" INT") + ")"); err != nil {
		return nil, refuse("invalid", "%v", err)
	}
	m := c.tables[t.Reference]
	m.Description, m.Expires, m.Partitioning = t.Description, t.Expires, t.Partitioning
	return c.find(t.Reference)
}

func (c *catalog) patchTable(request call) (any, *problem) {
	t, failed := c.find(nameIn(request))
	if failed != nil {
		return nil, failed
	}
	if etag := request.Header.Get("If-Match"); etag != "" && etag != t.ETag {
		return nil, refuse("conditionNotMet", "Precondition check failed.")
	}
	if failed := c.change(t.Reference); failed != nil {
		return nil, failed
	}
	if err := json.Unmarshal(request.body, &c.tables[t.Reference].Table); err != nil {
		return nil, refuse("invalid", "%v", err)
	}
	return c.find(t.Reference)
}

func (c *catalog) deleteTable(request call) (any, *problem) {
	t, failed := c.find(nameIn(request))
	if failed != nil {
		return nil, failed
	}
	c.forget(t.Reference)
	if _, err := c.db.Exec("DROP " + t.Type + " " + t.Reference.quoted()); err != nil {
		return nil, refuse("invalid", "%v", err)
	}
	return nil, nil
}
