package quality

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/duck"
	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/internal/sheet"
	"github.com/crawlgate/crawlgate/items"
)

// textFile is a user's CSV or JSON Lines file. It is read twice: to find each
// column's type, and then as the source of an export, which is profiled like any other.
type textFile struct {
	path    string
	options FileOptions
	read    func(f *textFile, source io.Reader, visit visitCells) error

	columns []*guess
	index   map[string]int
	notes   []string
}

// visitCells is given a row's cells by column. An empty or missing one is NULL.
type visitCells func(cells []items.Match, line int) error

func (w *workspace) profileText(ctx context.Context, f *textFile) (Profile, error) {
	f.index = map[string]int{}
	err := f.visit(ctx, func(cells []items.Match, line int) error {
		for i, cell := range cells {
			if err := f.columns[i].consider(cell, line); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return Profile{}, err
	}
	if len(f.columns) == 0 {
		return Profile{}, &sheet.Error{Cause: "the file holds no field to profile"}
	}
	for _, name := range slices.Sorted(maps.Keys(f.options.Formats)) {
		if _, found := f.index[name]; !found {
			names := each(f.columns, func(g *guess) string { return g.name })
			return Profile{}, &sheet.Error{Cause: fmt.Sprintf("there is a format for %q, but no such column%s", name, problem.Suggest(name, names))}
		}
	}
	t := &items.Type{Name: "file"}
	for i, g := range f.columns {
		field := g.best().field()
		field.Name = fmt.Sprint("c", i) // the file's own names need not suit DuckDB
		t.Fields = append(t.Fields, field)
	}
	manifest, err := export.Write(ctx, export.Job{Dir: w.dir, Types: []*items.Type{t}, Source: f})
	if err != nil {
		return Profile{}, err
	}
	profile, err := w.profileQuery(ctx, duck.ReadExport(w.dir, manifest.Items[0]), manifest.Items[0].Columns)
	for i := range profile.Columns {
		profile.Columns[i].Name, profile.Columns[i].Note = f.columns[i].name, f.columns[i].note()
	}
	profile.Notes = f.notes
	return profile, err
}

func (f *textFile) visit(ctx context.Context, visit visitCells) error {
	source, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	return f.read(f, source, func(cells []items.Match, line int) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return visit(cells, line)
	})
}

// Rows implements export.Source.
func (f *textFile) Rows(ctx context.Context, t *items.Type, _ []string, visit func(items.Row) error) error {
	row := make(items.Row, len(t.Fields))
	return f.visit(ctx, func(cells []items.Match, line int) (err error) {
		clear(row)
		for i, cell := range cells[:min(len(cells), len(row))] {
			if row[i], err = f.columns[i].best().convert(cell); err != nil {
				return &sheet.Error{Line: line, Cause: "the file changed while it was read"}
			}
		}
		return visit(row)
	})
}

// Count implements export.Source. Only reconciliation would call it.
func (*textFile) Count(context.Context, *items.Type) (int64, error) { return 0, errors.ErrUnsupported }

// column returns the position of a column, which is added if it is new.
func (f *textFile) column(name string, line int, fromJSON bool) (int, error) {
	if at, known := f.index[name]; known {
		return at, nil
	}
	if len(f.columns) == items.MaxFields {
		return 0, &sheet.Error{Line: line, Cause: fmt.Sprintf("there are more than %d columns; split the file", items.MaxFields)}
	}
	g, err := newGuess(name, f.options, fromJSON)
	f.index[name], f.columns = len(f.columns), append(f.columns, g)
	return len(f.columns) - 1, err
}

func readCSV(f *textFile, source io.Reader, visit visitCells) error {
	reader, err := sheet.Open(source, sheet.Options{Separator: f.options.Separator, Encoding: f.options.Encoding})
	if err != nil {
		return err
	}
	for _, name := range reader.Header {
		if _, err := f.column(name, reader.HeaderLine, false); err != nil {
			return err
		}
	}
	f.notes = nil
	if reader.HeaderLine > 1 {
		f.notes = append(f.notes, fmt.Sprintf("line %d was read as the header, and what is above it was left out", reader.HeaderLine))
	}
	origin := items.FromText
	if reader.Separator != ',' { // the comma is then free to be the decimal point
		origin = items.FromSemicolonFile
	}
	var last []string
	for {
		cells, line, err := reader.Next()
		if errors.Is(err, io.EOF) {
			if sheet.IsTotal(last) {
				f.notes = append(f.notes, "the last row looks like a total, and was counted as data; remove it if it is not")
			}
			return nil
		} else if err != nil {
			return err
		}
		last = cells
		if err := visit(each(cells, func(cell string) items.Match { return items.Match{Text: cell, Origin: origin} }), line); err != nil {
			return err
		}
	}
}

func readJSONLines(f *textFile, source io.Reader, visit visitCells) error {
	text, recoded, err := sheet.Decode(source, f.options.Encoding)
	if err != nil {
		return err
	}
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, sheet.MaxRowBytes)
	line := 1
	for ; lines.Scan(); line++ {
		record := bytes.TrimSpace(lines.Bytes())
		if len(record) == 0 {
			continue
		}
		if !utf8.Valid(record) || recoded && bytes.ContainsRune(record, utf8.RuneError) {
			return sheet.NotText(line)
		}
		cells, err := f.jsonCells(record, line)
		if err == nil {
			err = visit(cells, line)
		}
		if err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return &sheet.Error{Line: line, Cause: fmt.Sprintf("the line is longer than %d MiB; JSON Lines has one object on each line", sheet.MaxRowBytes>>20)}
	}
	return lines.Err()
}

func (f *textFile) jsonCells(record jsontext.Value, line int) (cells []items.Match, err error) {
	if record.Kind() != '{' {
		return nil, &sheet.Error{Line: line, Cause: "this is not a JSON object; JSON Lines has one on each line (jq -c '.[]' makes that of an array)"}
	}
	if err := record.Format(); err != nil {
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			err = fmt.Errorf("%w at byte %d", syntax.Err, syntax.ByteOffset+1)
		}
		return nil, &sheet.Error{Line: line, Cause: fmt.Sprintf("bad JSON: %v; each line must hold one whole object", err)}
	}
	gjson.ParseBytes(record).ForEach(func(name, value gjson.Result) bool {
		var at int
		if at, err = f.column(name.Str, line, true); err == nil && value.Type != gjson.Null {
			cells = append(cells, make([]items.Match, max(0, at+1-len(cells)))...)
			cells[at] = items.Match{Text: value.Raw, Origin: items.FromJSON}
		}
		return err == nil
	})
	return cells, err
}
