package export

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/crawlgate/crawlgate/items"
)

// ManifestName is the name of the manifest in a run's folder.
const ManifestName = "manifest.json"

const manifestFormat = 1

// Manifest describes an export.
type Manifest struct {
	Format   int     `json:"format"`
	Pipeline string  `json:"pipeline"`
	Run      string  `json:"run"`
	Items    []Table `json:"items"`
}

// Table describes the export of one item type.
type Table struct {
	Item    string   `json:"item"`
	Columns []Column `json:"columns"`
	Key     []string `json:"key,omitempty"`
	Rows    int64    `json:"rows"`
	Files   []File   `json:"files"`
}

// Column describes one field.
type Column struct {
	Name string     `json:"name"`
	Kind items.Kind `json:"type"`
	List bool       `json:"list,omitempty"`
}

// IsText reports whether the column holds plain text, to which the CSV's formula guard applies.
func (c Column) IsText() bool { return !c.List && (c.Kind == items.String || c.Kind == items.URL) }

// File describes one file in the run's folder.
type File struct {
	Name   string `json:"name"`
	Format Format `json:"format"`
	SHA256 string `json:"sha256"`
	Bytes  int64  `json:"bytes"`
}

// CSV returns the table's CSV file.
func (t Table) CSV() File { return t.file(CSV) }

// file returns the zero File if the table has none of that format.
func (t Table) file(format Format) File {
	if at := slices.IndexFunc(t.Files, func(file File) bool { return file.Format == format }); at >= 0 {
		return t.Files[at]
	}
	return File{}
}

// wanted marks the named columns, or all if none is named.
func (t Table) wanted(names []string) []bool {
	wanted := make([]bool, len(t.Columns))
	for i, column := range t.Columns {
		wanted[i] = len(names) == 0 || slices.Contains(names, column.Name)
	}
	return wanted
}

// Table returns the export of the named item type.
func (m *Manifest) Table(item string) (Table, bool) {
	for _, table := range m.Items {
		if table.Item == item {
			return table, true
		}
	}
	return Table{}, false
}

// ReadManifest reads the manifest in dir. If there is none, the error wraps [os.ErrNotExist].
func ReadManifest(dir string) (*Manifest, error) {
	path := filepath.Join(dir, ManifestName)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%w; run `crawlgate export` to write it", err)
	}
	var m Manifest
	// A field of another shape does not stop Unmarshal, so a newer format is still recognised.
	err = json.Unmarshal(data, &m)
	if m.Format > manifestFormat {
		return nil, fmt.Errorf("%s has format %d, and this crawlgate reads up to %d; upgrade crawlgate", path, m.Format, manifestFormat)
	}
	if err == nil {
		err = m.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w; run `crawlgate export` again", path, err)
	}
	return &m, nil
}

func (m *Manifest) validate() error {
	if m.Format < 1 {
		return errors.New("it names no format")
	}
	for _, table := range m.Items {
		if table.CSV() == (File{}) || len(table.Columns) == 0 {
			return fmt.Errorf("%q has no CSV file or no columns", table.Item)
		}
		for _, column := range table.Columns {
			if !slices.Contains(items.Kinds, column.Kind) {
				return fmt.Errorf("column %q has the unknown type %q", column.Name, column.Kind)
			}
		}
		for _, file := range table.Files {
			if err := file.validate(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f File) validate() error {
	if f.Format.codec().decode == nil {
		return fmt.Errorf("unknown format %q; use %s, %s or %s", f.Format, CSV, JSONLines, Parquet)
	}
	if filepath.Base(f.Name) != f.Name || filepath.Ext(f.Name) != "."+string(f.Format) {
		return fmt.Errorf("%q is not the name of a %s file in the run's folder", f.Name, f.Format)
	}
	return nil
}

// Digest identifies the exported bytes and how they are to be read.
func (m *Manifest) Digest() string {
	// Spelled out, so that a field added to the manifest does not void stored verdicts.
	hash := sha256.New()
	for _, table := range m.Items {
		fmt.Fprintf(hash, "item %q %q %d\n", table.Item, table.Key, table.Rows)
		for _, column := range table.Columns {
			fmt.Fprintf(hash, "column %q %q %t\n", column.Name, column.Kind, column.List)
		}
		for _, file := range table.Files {
			fmt.Fprintf(hash, "file %q %q %q %d\n", file.Name, file.Format, file.SHA256, file.Bytes)
		}
	}
	return hex.EncodeToString(hash.Sum(nil))
}

func (m *Manifest) files() (files []File) {
	for _, table := range m.Items {
		files = append(files, table.Files...)
	}
	return files
}

// Names lists the export's files, and last the manifest's own.
func (m *Manifest) Names() (names []string) {
	for _, file := range m.files() {
		names = append(names, file.Name)
	}
	return append(names, ManifestName)
}

// Intact lists the files in dir that still hold the exported bytes, and so may be deleted as the export's own.
func (m *Manifest) Intact(ctx context.Context, dir string, except ...string) (names []string) {
	for _, file := range m.files() {
		if !slices.Contains(except, file.Name) && file.Verify(ctx, dir) == nil {
			names = append(names, file.Name)
		}
	}
	return names
}

func (m *Manifest) draft(dir string) error {
	out, err := newDraft(dir, ManifestName)
	if err != nil {
		return err
	}
	defer out.stop()
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(m); err != nil {
		return err
	}
	_, _, err = out.finish()
	return err
}
