package duck_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/duck"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
	"github.com/crawlgate/crawlgate/items"
)

func TestReadExport(t *testing.T) {
	db, err := duck.Open(filepath.Join(t.TempDir(), "a #1.duckdb"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	// ask writes a one-column export and returns an aggregate over it, or the error.
	ask := func(folder string, column export.Column, content, aggregate string) (answer string) {
		dir := filepath.Join(t.TempDir(), folder)
		if err := os.Mkdir(dir, 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, "t.csv"), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
		table := export.Table{Item: "t", Columns: []export.Column{column}, Files: []export.File{{Name: "t.csv", Format: export.CSV}}}
		if err := db.QueryRow("SELECT CAST(" + aggregate + " AS VARCHAR) FROM (" + duck.ReadExport(dir, table) + ")").Scan(&answer); err != nil {
			return err.Error()
		}
		return answer
	}
	text := export.Column{Name: "a", Kind: items.String}
	for _, folder := range []string{"a=x", "r[1]*?", "it's 標", `b\c`} {
		got := ask(folder, text, "a\n\n\"\"\nNULL\n0870\n'=1\n''-1\n'a\n\"x\r\ny\"\n\n", "to_json(list(a))")
		if want := `[null,"","NULL","0870","=1","'-1","'a","x\r\ny",null]`; got != want {
			t.Errorf("in %s: got %s, want %s", folder, got, want)
		}
	}
	decimals := export.Column{Name: "a", Kind: items.Decimal, List: true}
	lines := `"` + strings.Repeat("x\n", 4<<20) + "\"\n" // wherever a reader starts, it sees rows
	for _, c := range []struct {
		column                   export.Column
		content, aggregate, want string
	}{
		{text, "a\n", "count(*)", "0"},
		{text, "b\n1\n", "count(*)", "is not the manifest's"},
		{text, "a\n\"" + strings.Repeat(`""`, 16<<20) + "\"\n", "sum(length(a))", "16777216"},
		{text, "a\n" + strings.Repeat(lines, 5), "count(*) || ' ' || min(length(a))", "5 8388608"},
		{export.Column{Name: "a", Kind: items.JSON, List: true}, "a\n" + `"[{""1\""2"":[1.10,null]},0.12345678901234567890123,""5"",-1E+2]"` + "\n",
			"array_to_string(first(a), ' ')", `{"1\"2":[1.10,null]} 0.12345678901234567890123 "5" -1E+2`},
		{decimals, "a\n[1234567890123456789012345.123456789]\n", "first(a)", "[1234567890123456789012345.123456789]"},
	} {
		if got := ask("run", c.column, c.content, c.aggregate); !strings.Contains(got, c.want) {
			t.Errorf("%.20q: got %.300s, want %s", c.content, got, c.want)
		}
	}
}

func TestADatabaseOpenedAheadHasOneTaker(t *testing.T) {
	discard := duck.OpenAhead()
	for range 2 {
		db, err := duck.Open("")
		testenv.Must(t, err)
		discard()
		_, err = db.Exec("CREATE TABLE own (n int)")
		testenv.Must(t, errors.Join(err, db.Close()))
	}
}
