package export

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/crawlgate/crawlgate/internal/testing/itemtest"
	"github.com/crawlgate/crawlgate/items"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var allFormats = []Format{CSV, JSONLines, Parquet}

func jobOf(t testing.TB, kind *items.Type, rows []items.Row, formats ...Format) Job {
	return Job{Dir: t.TempDir(), Pipeline: "shop", Run: "r1", Types: []*items.Type{kind}, Source: Memory{kind.Name: rows}, Formats: formats}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, job Job) *Manifest {
	t.Helper()
	manifest, err := Write(t.Context(), job)
	must(t, err)
	return manifest
}

func contents(t testing.TB, dir, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	must(t, err)
	return string(data)
}

func listing(t *testing.T, dir string) string {
	entries, err := os.ReadDir(dir)
	must(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return strings.Join(names, " ")
}

// readsBack fails unless each of the table's files holds exactly these rows.
func readsBack(t *testing.T, dir string, table Table, rows []items.Row) {
	t.Helper()
	for _, file := range table.Files {
		n := 0
		must(t, file.read(t.Context(), dir, func(stream *hashedFile) error {
			return file.Format.codec().decode(reading{stream, table.Columns, table.wanted(nil), func(row items.Row) error {
				if !slices.EqualFunc(row, rows[n], items.Value.Equal) {
					t.Fatalf("%s row %d:\n got %.200q\nwant %.200q", file.Name, n, row, rows[n])
				}
				n++
				return nil
			}})
		}))
		if n != len(rows) {
			t.Errorf("%s has %d rows, want %d", file.Name, n, len(rows))
		}
	}
}

func oneColumn(kind items.Kind) *items.Type {
	return &items.Type{Name: "t", Fields: []items.Field{{Name: "v", Kind: kind}}}
}

func TestEveryFormatGivesBackArbitraryRows(t *testing.T) {
	for seed, n := range []int{0, 1, 100, 5000} {
		rows := itemtest.Rows(uint64(seed), n)
		job := jobOf(t, itemtest.Type(), rows, allFormats...)
		readsBack(t, job.Dir, write(t, job).Items[0], rows)
	}
}

func TestRowsLargerThanAnyBuffer(t *testing.T) {
	large := items.Row{items.TextValue(strings.Repeat("a line, \"quoted\", that goes on and on and on and on and on and on\n", 16<<20/67))}
	rows := []items.Row{{{}}, large, {items.TextValue("x")}, large, large, {{}}}
	job := jobOf(t, oneColumn(items.String), rows, allFormats...)
	readsBack(t, job.Dir, write(t, job).Items[0], rows)
}

func TestCSVSpelling(t *testing.T) {
	text := items.TextValue
	for _, c := range []struct {
		kind  items.Kind
		value items.Value
		want  string
	}{
		{items.String, items.Value{}, ``},
		{items.String, text(""), `""`},
		{items.String, text(" a "), ` a `},
		{items.String, text(`a"b`), `"a""b"`},
		{items.String, text("a\r\nb"), "\"a\r\nb\""},
		{items.String, text(`\.`), `"\."`},
		{items.String, text("=A1"), `'=A1`},
		{items.String, text("''@a,b"), `"'''@a,b"`},
		{items.String, text("\rx"), "\"'\rx\""},
		{items.String, text("'tis"), `'tis`},
		{items.Int, items.IntValue(-5), `-5`},
		{items.Decimal, items.DecimalValue("-0.5"), `-0.5`},
		{items.JSON, items.JSONValue(`-1`), `-1`},
		{items.JSON, items.JSONValue(`{"a":1}`), `"{""a"":1}"`},
		{items.DateTime, items.DateTimeValue(time.Date(2026, 3, 1, 8, 0, 0, 5000, time.FixedZone("", 8*3600))), `2026-03-01T00:00:00.000005Z`},
	} {
		job := jobOf(t, oneColumn(c.kind), []items.Row{{c.value}})
		write(t, job)
		if got := contents(t, job.Dir, "t.csv"); got != "v\n"+c.want+"\n" {
			t.Errorf("%q is written as %q, want %q", c.value, got, c.want)
		}
	}
}

func TestSameRowsGiveTheSameBytes(t *testing.T) {
	digest := func(seed uint64, formats ...Format) string {
		return write(t, jobOf(t, itemtest.Type(), itemtest.Rows(seed, 300), formats...)).Digest()
	}
	if digest(1, Parquet, JSONLines) != digest(1, JSONLines, CSV, Parquet, Parquet) {
		t.Error("the same rows gave two digests")
	}
	if digest(1) == digest(2) {
		t.Error("other rows gave the same digest")
	}
}

// hooked runs a function after the last row.
type hooked struct {
	Source
	after func() error
}

func (h hooked) Rows(ctx context.Context, t *items.Type, only []string, visit func(items.Row) error) error {
	return errors.Join(h.Source.Rows(ctx, t, only, visit), h.after())
}

func TestAFailedExportLeavesTheEarlierOneWhole(t *testing.T) {
	job := jobOf(t, itemtest.Type(), itemtest.Rows(1, 10), JSONLines)
	earlier, broken := write(t, job), errors.New("the cursor was lost")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, c := range []struct {
		after func() error
		want  error
	}{{func() error { return broken }, broken}, {func() error { cancel(); return nil }, context.Canceled}} {
		job.Source = hooked{Memory{"things": itemtest.Rows(2, 3000)}, c.after}
		if _, err := Write(ctx, job); !errors.Is(err, c.want) {
			t.Errorf("got %v, want %v", err, c.want)
		}
		must(t, earlier.Verify(t.Context(), job.Dir))
		if got := listing(t, job.Dir); got != "manifest.json things.csv things.jsonl" {
			t.Errorf("the folder holds %s", got)
		}
	}
}

func TestAFullDiskIsReported(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip(err)
	}
	dir := t.TempDir()
	must(t, os.Symlink("/dev/full", filepath.Join(dir, "a")))
	out, err := newDraft(dir, "a")
	must(t, err)
	for n := 0; err == nil && n <= 2*chunkCount; n++ {
		_, err = out.Write(make([]byte, chunkSize))
	}
	if _, _, last := out.finish(); err == nil || last == nil || !strings.Contains(err.Error(), "no space") {
		t.Errorf("got %v, then %v", err, last)
	}
}

func TestLeftoversAreRemoved(t *testing.T) {
	job := jobOf(t, itemtest.Type(), itemtest.Rows(1, 10), Parquet)
	write(t, job)
	must(t, os.WriteFile(filepath.Join(job.Dir, ".gone.csv"+draftSuffix), []byte("half"), 0o600))
	must(t, os.WriteFile(filepath.Join(job.Dir, "rejects.jsonl"), nil, 0o600))
	job.Formats = nil
	write(t, job)
	if got := listing(t, job.Dir); got != "manifest.json rejects.jsonl things.csv" {
		t.Errorf("the folder holds %s", got)
	}
}

func TestBadJobsAreRefused(t *testing.T) {
	for want, job := range map[string]Job{
		`unknown format "xlsx"`: jobOf(t, itemtest.Type(), nil, "xlsx"),
		"is not the name of":    jobOf(t, &items.Type{Name: "a/b"}, nil),
		"a row of 0 values":     jobOf(t, itemtest.Type(), []items.Row{{}}),
	} {
		if _, err := Write(t.Context(), job); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestManifestRoundTrip(t *testing.T) {
	job := jobOf(t, itemtest.Type(), itemtest.Rows(1, 3), allFormats...)
	written := write(t, job)
	if read, err := ReadManifest(job.Dir); err != nil || !reflect.DeepEqual(read, written) {
		t.Errorf("got %+v, %v; want %+v", read, err, written)
	}
}

// Ledgers hold digests, so this one must never change.
func TestFormat1StillOpens(t *testing.T) {
	const dir = "testdata/format1"
	manifest, err := ReadManifest(dir)
	must(t, err)
	if got := manifest.Digest(); got != "ae14b1265648fb5853134466dd37acfe2fc7ed63d591be3b71ea2d7c3515e009" {
		t.Errorf("the digest is %s", got)
	}
	readsBack(t, dir, manifest.Items[0], []items.Row{
		{items.IntValue(1), items.TextValue("=a,b"), items.ListValue([]items.Value{items.DecimalValue("-1.5")})},
		{items.IntValue(2), items.TextValue(""), {}},
	})
}

func TestBadManifestsAreRefused(t *testing.T) {
	good := contents(t, "testdata/format1", ManifestName)
	for text, want := range map[string]string{
		`{"items": {}, "format": 2}`: "upgrade crawlgate",
		`{}`:                         "names no format",
		good[:40]:                    "is damaged",
		strings.Replace(good, `"books.csv"`, `"../books.csv"`, 1): "is not the name of",
		strings.Replace(good, `"decimal"`, `"money"`, 1):          `unknown type "money"`,
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, ManifestName), []byte(text), 0o600))
		if _, err := ReadManifest(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := ReadManifest(t.TempDir()); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestNoAllocationPerRow(t *testing.T) {
	rows := itemtest.Rows(1, 20000)
	job := jobOf(t, itemtest.Type(), rows)
	table := write(t, job).Items[0]
	for name, work := range map[string]func(){
		"write": func() { write(t, job) },
		"scan":  func() { must(t, table.Scan(t.Context(), job.Dir, func(items.Row) error { return nil })) },
	} {
		if n := testing.AllocsPerRun(1, work); n > float64(len(rows))/10 {
			t.Errorf("%s: %v allocations for %d rows", name, n, len(rows))
		}
	}
}
