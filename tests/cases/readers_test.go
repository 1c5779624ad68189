package cases

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

const everyFormat = "export: {formats: [jsonl, parquet]}\n"

// askPython runs a script beside the project's files, with the readers that `scripts/tools.sh soak` installs.
func (p *project) askPython(script, want string) {
	p.t.Helper()
	python := filepath.Join(testenv.ToolsDir(), "readers", "bin", "python")
	if _, err := os.Stat(python); err != nil {
		testenv.Unavailable(p.t, err)
	}
	var log bytes.Buffer
	command := exec.CommandContext(p.t.Context(), python, "-c", script)
	command.Dir, command.Stderr = p.Dir, &log
	command.Env = append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1", "PYSPARK_PYTHON="+python, "PATH="+filepath.Dir(python)+":"+os.Getenv("PATH"))
	if got, err := command.Output(); err != nil || strings.TrimSpace(string(got)) != want {
		p.t.Fatalf("got %q, want %q: %v\n%s", got, want, err, &log)
	}
}

func TestParquetsPageIndexHidesNoText(t *testing.T) {
	p := newProject(t, stockImport+everyFormat, nil)
	p.stockOf(10)
	p.passes("--run", "r")
	data := p.Read("output/stock/r/stock.parquet")
	file, err := parquet.OpenFile(strings.NewReader(data), int64(len(data)))
	testenv.Must(t, err)
	index, err := file.RowGroups()[0].ColumnChunks()[1].ColumnIndex()
	testenv.Must(t, err)
	if low, high := index.MinValue(0).String(), index.MaxValue(0).String(); low > "item 0" || high < "item 9" {
		t.Fatalf("the page claims to hold only %q to %q", low, high)
	}
}

func TestSoakSparkFiltersTheParquetExport(t *testing.T) {
	testenv.OnlyInSoak(t)
	p := newProject(t, `
name: shop
items:
  goods:
    fields: {name: string, link: url, price: decimal, size: float, sold: bool, day: date, at: datetime, note: string}
imports:
  - {item: goods, csv: goods.csv}
`+everyFormat, nil)
	var text strings.Builder
	text.WriteString("name,link,price,size,sold,day,at,note\n")
	for n := range 50_000 { // several pages for each column
		note := map[bool]string{true: "茶"}[n == 49_999]
		fmt.Fprintf(&text, "item %d,https://example.org/%[1]d,%d.5,%[2]d,%t,2026-03-%02d,2026-03-%02[4]dT10:00:00Z,%s\n", n, n-100, n < 7, 1+n/10_000, note)
	}
	p.Write("goods.csv", text.String())
	p.passes("--run", "r")
	p.askPython(`
from pyspark.sql import SparkSession
spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").getOrCreate()
goods = spark.read.parquet("output/shop/r/goods.parquet")
print(*[goods.filter(condition).count() for condition in [
    "name = 'item 40000'", "name like 'item 4999%'", "name >= 'item 9998'", "name != 'item 1'", "link in ('https://example.org/7', 'x')",
    "note = '茶'", "note is null", "price < 0", "price = 7.5", "size < 0", "sold", "day = '2026-03-02'", "at > '2026-03-05T00:00:00Z'"]])
`, "1 11 2 49999 1 1 49999 100 1 100 7 10000 10000")
}

func TestTheDefaultWarehouseHasTheFormatOfDuckDB1(t *testing.T) {
	p := newProject(t, stockImport, nil)
	for _, rows := range []int{100, 99} {
		p.stockOf(rows)
		p.passes()
	}
	const ofDuckDB1 = 64 // after a checksum and "DUCK"
	if version := binary.LittleEndian.Uint64([]byte(p.Read("data/stock.duckdb"))[12:]); version != ofDuckDB1 {
		t.Fatalf("the file has the version number %d", version)
	}
}

func TestSoakDuckDB1OpensTheDefaultWarehouse(t *testing.T) {
	testenv.OnlyInSoak(t)
	p := newProject(t, stockImport, nil)
	for _, rows := range []int{200_000, 190_000, 195_000} {
		p.stockOf(rows)
		p.passes()
		p.askPython(`
import duckdb
with duckdb.connect("data/stock.duckdb") as db:
    db.execute("create or replace table mine as select * from crawlgate_loads")
    print(*db.execute("select count(distinct name) from stock").fetchone())
`, fmt.Sprint(rows))
	}
}

// loadsLargeItems loads text that does not compress, and is new each night.
func (p *project) loadsLargeItems(nights, rows, size int) {
	for range nights {
		text, random := []byte("id,name\n"), make([]byte, size/4*3)
		for id := range rows {
			_, _ = rand.Read(random) // it never fails
			text = append(base64.StdEncoding.AppendEncode(fmt.Appendf(text, "%d,a", id), random), '\n')
		}
		p.Write("stock.csv", string(text))
		p.do("run").Expect(0)
		p.expect("SELECT CAST(sum(length(name) - 1) AS BIGINT) FROM stock", fmt.Sprint(rows*size))
	}
}

func TestItemsThatOutgrowTheChecksMemory(t *testing.T) {
	newProject(t, stockImport, nil, "GOMAXPROCS=1").loadsLargeItems(1, 1400, 100_000) // the limit follows the threads
}

func TestSoakLargeItems(t *testing.T) {
	testenv.OnlyInSoak(t)
	pipeline := strings.Replace(stockImport, "    load:", "    checks: [{unique: name}, {pattern: name, regex: ^a}, {metric: rows_changed, min: 1}]\n    load:", 1) + everyFormat +
		"monitors: {drift: {severity: warn}}\n" // every name is rewritten
	for rows, size := range map[int]int{2000: 100_000, 20: 10_000_000} {
		t.Run(fmt.Sprint(rows, " into DuckDB"), func(t *testing.T) { newProject(t, pipeline, nil).loadsLargeItems(2, rows, size) })
		t.Run(fmt.Sprint(rows, " into PostgreSQL"), func(t *testing.T) { stockOnPostgres(t, pipeline).loadsLargeItems(2, rows, size) })
	}
}
