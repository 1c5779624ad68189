package duckdb

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/duck"
	"github.com/crawlgate/crawlgate/internal/warehouse/backend"
	"github.com/crawlgate/crawlgate/internal/warehouse/sqltx"
	"github.com/crawlgate/crawlgate/items"
)

// Insert gives DuckDB a private copy, hashed as it is made. DuckDB opens files
// by name, so the original could change between being hashed and being read.
func (d *duckDB) Insert(ctx context.Context, rows *backend.Plan) (err error) {
	if err := os.Mkdir(d.copies, 0o700); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(d.copies)) }()
	copied, err := copyExport(ctx, rows.Source, rows.Dir, d.copies)
	if err != nil {
		return err
	}
	return d.Run(ctx, fmt.Sprintf("INSERT INTO %s SELECT %s FROM (%s)", sqltx.Into(rows), sqltx.AndDate("*", rows), duck.ReadExport(d.copies, copied)))
}

type table struct {
	backend.Table
	conn sqltx.Conn
	plan *backend.Plan
}

// Stage adds the row to a failed CHECK constraint, which DuckDB reports without it. That ends the transaction.
func (t table) Stage(ctx context.Context, byKey bool) (int64, error) {
	arrived, err := t.Table.Stage(ctx, byKey)
	if refused, ok := errors.AsType[*duckdb.Error](err); ok && refused.Type == duckdb.ErrorTypeConstraint {
		_, condition, isCheck := strings.Cut(refused.Msg, " with expression CHECK")
		if isCheck && t.conn.Run(ctx, "ROLLBACK") == nil {
			var row string
			query := fmt.Sprintf("SELECT CAST(_row AS VARCHAR) FROM (%s) AS _row WHERE NOT %s LIMIT 1", duck.ReadExport(t.plan.Dir, t.plan.Source), condition)
			if t.conn.QueryRowContext(ctx, query).Scan(&row) == nil {
				refused.Msg += " for the row " + row
			}
		}
	}
	return arrived, err
}

func isJSONList(c export.Column) bool { return c.List && c.Kind == items.JSON }

// copyExport copies a table's CSV to another folder, and fails unless it read the exported bytes.
func copyExport(ctx context.Context, table export.Table, from, to string) (export.Table, error) {
	if slices.ContainsFunc(table.Columns, isJSONList) {
		return jsonListsAsText{table, from}.write(ctx, to)
	}
	file, err := os.Create(filepath.Join(to, table.CSV().Name))
	if err != nil {
		return table, err
	}
	return table, errors.Join(table.CSV().Copy(ctx, from, file), file.Close())
}

// jsonListsAsText is an export with each list of json turned into a list of
// text. When DuckDB takes a JSON array apart it rounds the numbers inside to
// doubles, whereas text becomes JSON as it stands.
type jsonListsAsText struct {
	table export.Table
	dir   string
}

func (j jsonListsAsText) write(ctx context.Context, to string) (export.Table, error) {
	t := &items.Type{Name: j.table.Item}
	for _, c := range j.table.Columns {
		if isJSONList(c) {
			c.Kind = items.String
		}
		t.Fields = append(t.Fields, items.Field{Name: c.Name, Kind: c.Kind, List: c.List})
	}
	manifest, err := export.Write(ctx, export.Job{Dir: to, Types: []*items.Type{t}, Source: j})
	if err != nil {
		return j.table, err
	}
	return manifest.Items[0], nil
}

func (j jsonListsAsText) Rows(ctx context.Context, _ *items.Type, _ []string, visit func(items.Row) error) error {
	return j.table.Scan(ctx, j.dir, func(row items.Row) error {
		for i, c := range j.table.Columns {
			if isJSONList(c) {
				for n, element := range row[i].List() {
					row[i].List()[n] = items.TextValue(element.Text())
				}
			}
		}
		return visit(row)
	})
}

func (j jsonListsAsText) Count(context.Context, *items.Type) (int64, error) { return j.table.Rows, nil }
