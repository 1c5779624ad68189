package quality

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/duck"
	"github.com/crawlgate/crawlgate/internal/sheet"
	"github.com/crawlgate/crawlgate/internal/sqltext"
	"github.com/crawlgate/crawlgate/items"
)

// FileOptions say how to read a user's file. The zero value suits most.
type FileOptions struct {
	Separator rune           // of a CSV file; 0 finds it
	Encoding  string         // a label; default UTF-8
	Zone      *time.Location // of times without an offset; nil is UTC
	// Formats says, by column, how to read what could be misread, as a field's format does.
	Formats map[string]string
}

// FileError says that a file is missing or malformed, or does not fit the options: the user's to correct.
type FileError struct {
	Path  string
	Line  int // 0 where the fault is in no one line
	Cause string
}

func (e *FileError) Error() string {
	if e.Line == 0 {
		return e.Path + ": " + e.Cause
	}
	return fmt.Sprintf("%s:%d: %s", e.Path, e.Line, e.Cause)
}

// ProfileFile profiles a file: Parquet or JSON Lines by its extension, and
// otherwise CSV. A CSV file that a manifest beside it lists is read as an export.
func ProfileFile(ctx context.Context, path string, options FileOptions) (profile Profile, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return profile, &FileError{Path: path, Cause: errors.Unwrap(err).Error()}
	}
	if !info.Mode().IsRegular() {
		return profile, &FileError{Path: path, Cause: "this is a folder or a pipe; give a CSV, JSON Lines or Parquet file"}
	}
	extension := strings.ToLower(filepath.Ext(path))
	size := info.Size()
	if extension == ".parquet" {
		size *= 20 // it is compressed
	}
	options.Zone = cmp.Or(options.Zone, time.UTC)
	w, err := openWorkspace(ctx, size, options.Zone)
	if err != nil {
		return profile, err
	}
	defer func() { err = errors.Join(err, w.close()) }()

	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	switch table, exported := exportOf(path, info.Size()); {
	case exported:
		name = table.Item
		profile, err = w.profileQuery(ctx, duck.ReadExport(filepath.Dir(path), table), table.Columns)
	case extension == ".parquet":
		profile, err = w.profileParquet(ctx, path)
	case slices.Contains([]string{".jsonl", ".ndjson", ".json"}, extension):
		profile, err = w.profileText(ctx, &textFile{path: path, options: options, read: readJSONLines})
	default:
		profile, err = w.profileText(ctx, &textFile{path: path, options: options, read: readCSV})
	}
	if fault, ok := errors.AsType[*sheet.Error](err); ok && ctx.Err() == nil {
		return Profile{}, &FileError{Path: path, Line: fault.Line, Cause: maskAndClip(fault.Cause, messageLength)}
	} else if err != nil {
		return Profile{}, cmp.Or(ctx.Err(), fmt.Errorf("profile %s: %w", path, err))
	}
	profile.Item = name
	return profile, nil
}

// exportOf finds the table that a CSV file was exported as, unless the file has since been saved anew.
func exportOf(path string, size int64) (export.Table, bool) {
	if manifest, err := export.ReadManifest(filepath.Dir(path)); err == nil {
		for _, table := range manifest.Items {
			if file := table.CSV(); file.Name == filepath.Base(path) && file.Bytes == size {
				return table, true
			}
		}
	}
	return export.Table{}, false
}

// profileQuery profiles the rows that a query reads from a file.
func (w *workspace) profileQuery(ctx context.Context, query string, columns []export.Column) (profile Profile, err error) {
	table := export.Table{Item: "file", Columns: columns}
	if table.Rows, err = w.create(ctx, table.Item, query); faultOfCheck(err) != "" {
		return profile, &sheet.Error{Cause: readError(err)}
	} else if err != nil { // DuckDB could not work, which is no fault of the file
		return profile, err
	}
	return w.profile(ctx, table, nil)
}

func (w *workspace) profileParquet(ctx context.Context, path string) (Profile, error) {
	from := " FROM read_parquet(" + duck.Path(path) + ", hive_partitioning=false)"
	_, described, err := w.querier().all(ctx, "DESCRIBE SELECT *"+from)
	if err != nil {
		return Profile{}, &sheet.Error{Cause: "this is not a whole Parquet file: " + readError(err)}
	}
	var columns []export.Column
	var selected []string
	for _, row := range described {
		column := columnOfType(*row[1])
		column.Name = *row[0]
		value := sqltext.Ident(column.Name)
		switch {
		case column.Kind == items.JSON && !strings.HasPrefix(*row[1], "JSON"):
			value, column.List = "to_json("+value+")", false
		case column.Kind == items.String, column.Kind == items.DateTime:
			value = "CAST(" + value + " AS " + duck.Type(column) + ")"
		case *row[1] == "FLOAT": // by way of text, so that 0.1 stays 0.1
			value = "CAST(CAST(" + value + " AS VARCHAR) AS DOUBLE)"
		}
		columns, selected = append(columns, column), append(selected, value+" AS "+sqltext.Ident(column.Name))
	}
	return w.profileQuery(ctx, "SELECT "+strings.Join(selected, ", ")+from, columns)
}
