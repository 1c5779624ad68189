package export

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/crawlgate/crawlgate/internal/testing/itemtest"
	"github.com/crawlgate/crawlgate/internal/verdict"
	"github.com/crawlgate/crawlgate/items"
)

func notes(ids ...int64) Memory {
	var rows []items.Row
	for _, id := range ids {
		rows = append(rows, items.Row{items.IntValue(id), items.TextValue("two\nlines")})
	}
	return Memory{"notes": rows}
}

func notesJob(t *testing.T) Job {
	kind := &items.Type{Name: "notes", Key: []string{"id"}, Fields: []items.Field{{Name: "id", Kind: items.Int}, {Name: "text", Kind: items.String}}}
	return jobOf(t, kind, notes(1, 2, 3)["notes"], allFormats...)
}

// failures returns the names of the failed results, and all that they say.
func failures(t *testing.T, job Job, manifest *Manifest, crawled int64) (names, said string) {
	t.Helper()
	results, err := Reconcile(t.Context(), job, manifest, map[string]int64{job.Types[0].Name: crawled})
	must(t, err)
	for _, result := range results {
		if result.Status != verdict.Pass {
			names, said = names+" "+result.Name, said+result.Message+" "+result.Next+"\n"
		}
	}
	return strings.TrimSpace(names), said
}

func TestReconcilePassesOnAnUntouchedExport(t *testing.T) {
	for _, key := range [][]string{{"id"}, {"標題", "Price", "seen_at", "json_list"}, nil} {
		for _, n := range []int{0, 500} {
			kind, rows := itemtest.Type(), itemtest.Rows(3, n)
			kind.Key = key
			job := jobOf(t, kind, rows, allFormats...)
			manifest := write(t, job)
			slices.Reverse(rows)
			if names, said := failures(t, job, manifest, int64(n)); names != "" {
				t.Errorf("key %v, %d rows: %s", key, n, said)
			}
		}
	}
}

func TestAChangedFileFailsReconciliationAndVerification(t *testing.T) {
	const row = "2,\"two\nlines\"\n"
	for _, c := range []struct{ name, file, old, new, fails, says string }{
		{"record removed", "notes.csv", row, "", "counts keys sha256", "notes.csv holds 2 items, but the crawl stored 3"},
		{"record added", "notes.csv", row, row + row, "counts keys sha256", "holds 4 items"},
		{"line removed", "notes.csv", "3,\"two\n", "", "counts keys sha256", "line 6: the file ends inside a record"},
		{"key edited", "notes.csv", "2,", "7,", "keys sha256", "are not those in the store"},
		{"value edited", "notes.csv", "two", "ten", "sha256", "has changed since the export"},
		{"wrong type", "notes.csv", "2,", "x,", "counts keys sha256", "line 4: id is not of type int"},
		{"cell added", "notes.csv", "2,", "2,2,", "counts keys sha256", "does not have 2 cells"},
		{"header edited", "notes.csv", "id,", "no,", "counts keys sha256", "the header is not"},
		{"missing", "notes.csv", "", "", "counts keys sha256", "notes.csv is missing"},
		{"JSON key edited", "notes.jsonl", ":2", ":7", "keys sha256", "notes.jsonl are not those"},
		{"JSON lines joined", "notes.jsonl", "}\n", "}", "counts keys sha256", "line 1: text follows"},
		{"Parquet edited", "notes.parquet", "two", "ten", "counts keys sha256", "notes.parquet has changed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			job := notesJob(t)
			manifest, path := write(t, job), filepath.Join(job.Dir, c.file)
			must(t, os.WriteFile(path, []byte(strings.Replace(contents(t, job.Dir, c.file), c.old, c.new, 1)), 0o600))
			if c.old == "" {
				must(t, os.Remove(path))
			}
			if names, said := failures(t, job, manifest, 3); names != c.fails || !strings.Contains(said, c.says) {
				t.Errorf("%q failed, want %q with %q:\n%s", names, c.fails, c.says, said)
			}
			errs := []error{manifest.Verify(t.Context(), job.Dir)}
			if c.file == "notes.csv" {
				errs = append(errs, manifest.Items[0].Scan(t.Context(), job.Dir, func(items.Row) error { return nil }))
			}
			for _, err := range errs {
				if changed, ok := errors.AsType[*ChangedError](err); !ok || changed.Name != c.file {
					t.Errorf("got %v", err)
				}
			}
		})
	}
}

func TestOtherDisagreementsFailReconciliation(t *testing.T) {
	for _, c := range []struct {
		change      func(*Job, *Manifest)
		crawled     int64
		fails, says string
	}{
		{func(j *Job, _ *Manifest) { j.Source = notes(1, 3) }, 3, "counts keys", "the store holds 2 items"},
		{func(j *Job, _ *Manifest) { j.Source = notes(1, 2, 4) }, 3, "keys", "not those in the store"},
		{func(*Job, *Manifest) {}, 4, "counts", "the crawl stored 4"},
		{func(_ *Job, m *Manifest) { m.Items[0].Rows = 9 }, 3, "counts", "manifest.json lists 9"},
		{func(j *Job, _ *Manifest) { j.Run = "r2" }, 3, "manifest", `expected run "r2"`},
		{func(j *Job, _ *Manifest) { j.Types[0].Fields[0].Kind = items.Float }, 3, "manifest", "other columns"},
		{func(j *Job, _ *Manifest) { j.Types[0].Name = "memos" }, 3, "manifest manifest", "lacks this item type"},
		{func(_ *Job, m *Manifest) { m.Items[0].Files = m.Items[0].Files[:2] }, 3, "manifest", "lists no parquet file"},
	} {
		job := notesJob(t)
		manifest := write(t, job)
		c.change(&job, manifest)
		if names, said := failures(t, job, manifest, c.crawled); names != c.fails || !strings.Contains(said, c.says) {
			t.Errorf("%q failed, want %q with %q:\n%s", names, c.fails, c.says, said)
		}
	}
}

func TestAStoreThatCannotBeReadIsAnErrorAndNoVerdict(t *testing.T) {
	job, down := notesJob(t), errors.New("the store is down")
	manifest := write(t, job)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Reconcile(cancelled, job, manifest, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	job.Source = hooked{job.Source, func() error { return down }}
	if _, err := Reconcile(t.Context(), job, manifest, nil); !errors.Is(err, down) {
		t.Errorf("got %v", err)
	}
}

// Whatever a file holds, the outcome is a verdict: never a panic or an error.
func FuzzDecode(f *testing.F) {
	job := jobOf(f, itemtest.Type(), itemtest.Rows(1, 2), JSONLines)
	table := write(f, job).Items[0]
	for i, file := range table.Files {
		f.Add(contents(f, job.Dir, file.Name), i == 0)
	}
	f.Fuzz(func(t *testing.T, text string, isCSV bool) {
		tally := fileTally{file: table.Files[1]}
		if isCSV {
			tally.file = table.CSV()
		}
		keyless, dir := Table{Columns: table.Columns}, t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, tally.file.Name), []byte(text), 0o600))
		must(t, tally.readFile(t.Context(), dir, keyless))
		if same := text == contents(t, job.Dir, tally.file.Name); same != (tally.changed == nil) {
			t.Errorf("same bytes: %t, but the change found is %v", same, tally.changed)
		}
	})
}

func FuzzTextSurvivesTheCSV(f *testing.F) {
	f.Add("'=\"\r\n,", `\.`)
	f.Fuzz(func(t *testing.T, first, second string) {
		kind := &items.Type{Name: "t", Fields: []items.Field{{Name: "a", Kind: items.String}, {Name: "b", Kind: items.String}}}
		rows := []items.Row{{items.TextValue(first), items.TextValue(second)}}
		job := jobOf(t, kind, rows)
		readsBack(t, job.Dir, write(t, job).Items[0], rows)
	})
}
