package duck

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/sqltext"
	"github.com/crawlgate/crawlgate/items"
)

// maxLine has room for a row of 16 MiB in which every quote is doubled.
const maxLine = 32<<20 + 1024

// ReadExport returns a SELECT that yields the typed, original values of a
// table's CSV file. DuckDB binds columns by position, so the header is compared
// here; if it differs or cannot be read, running the SELECT fails with the cause.
func ReadExport(dir string, table export.Table) string {
	path := filepath.Join(dir, table.CSV().Name)
	var declared, selected, nulls []string
	for _, column := range table.Columns {
		name, stored := sqltext.Ident(column.Name), Type(column)
		if column.List {
			stored = "VARCHAR"
		}
		declared = append(declared, sqltext.Literal(column.Name)+": "+sqltext.Literal(stored))
		selected = append(selected, original(column)+" AS "+name)
		nulls = append(nulls, "CAST(NULL AS "+Type(column)+") AS "+name)
	}
	size, parallel, err := inspect(path, table)
	if err != nil {
		return "SELECT " + strings.Join(nulls, ", ") + " WHERE error(" + sqltext.Literal(err.Error()) + ")"
	}
	return fmt.Sprintf(`SELECT %s FROM read_csv(%s, header=true, auto_detect=false, delim=',', quote='"', escape='"', new_line='\n', `+
		`allow_quoted_nulls=false, hive_partitioning=false, compression='none', max_line_size=%d, buffer_size=%[3]d, parallel=%t, columns={%s})`,
		strings.Join(selected, ", "), Path(path), min(size+1024, maxLine), parallel, strings.Join(declared, ", "))
}

// original returns the expression that undoes what the CSV does to a column.
func original(column export.Column) string {
	name := sqltext.Ident(column.Name)
	switch {
	case column.IsText():
		return fmt.Sprintf(`CASE WHEN starts_with(%s, '''') AND regexp_matches(%[1]s, '^''+[=+\-@\t\r]') THEN substr(%[1]s, 2) ELSE %[1]s END`, name)
	case column.List && column.Kind == items.JSON:
		// DuckDB's JSON parser rounds numbers, so they pass through it as strings between NULs, which no value holds.
		wrapped := fmt.Sprintf(`replace(regexp_replace(%s, '("(?:[^"\\]|\\.)*")|(-?\d[-+.eE\d]*)', '\1"\\u0000\2\\u0000"', 'g'), '"\u0000\u0000"', '')`, name)
		return fmt.Sprintf(`list_transform(json_extract(%s, '$[*]'), lambda e: CAST(regexp_replace(e, '"\\u0000([-+.eE\d]+)\\u0000"', '\1', 'g') AS JSON))`, wrapped)
	case column.List:
		return fmt.Sprintf(`from_json_strict(%s, '["%s"]')`, name, types[column.Kind])
	default:
		return name
	}
}

// inspect compares the file's header with the table's columns. It returns the file's
// size, and whether every row is one line. Only then can DuckDB read it in parallel:
// a thread that starts inside a value with line breaks may take them for rows, and give up.
func inspect(path string, table export.Table) (size int64, oneLineEach bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, false, err
	}
	defer func() { _ = file.Close() }()
	var counter breakCounter
	counted := io.TeeReader(file, &counter)
	header, err := csv.NewReader(counted).Read()
	if err != nil {
		return 0, false, fmt.Errorf("read the header of %s: %w", path, err)
	}
	if !slices.EqualFunc(header, table.Columns, func(cell string, c export.Column) bool { return cell == c.Name || cell == "'"+c.Name }) {
		names := sqltext.Join(table.Columns, ",", func(c export.Column) string { return c.Name })
		return 0, false, fmt.Errorf("the header of %s is not the manifest's, %s; run `crawlgate export` again", path, names)
	}
	_, err = io.CopyBuffer(&counter, struct{ io.Reader }{file}, make([]byte, 256<<10)) // hides WriteTo, whose buffer is small
	return counter.bytes, counter.breaks == table.Rows+1, err
}

type breakCounter struct{ bytes, breaks int64 }

func (c *breakCounter) Write(data []byte) (int, error) {
	c.bytes += int64(len(data))
	c.breaks += int64(bytes.Count(data, []byte{'\n'}) + bytes.Count(data, []byte{'\r'}))
	return len(data), nil
}
