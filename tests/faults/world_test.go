//go:build linux

package faults_test

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "github.com/duckdb/duckdb-go/v2"
	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/crawlgate/crawlgate/internal/quality"
	"github.com/crawlgate/crawlgate/internal/testing/bigquerytest"
	"github.com/crawlgate/crawlgate/internal/testing/clitest"
	"github.com/crawlgate/crawlgate/internal/testing/rig"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

var stages = []string{"crawl", "monitor", "export", "reconcile", "check", "load"}

// world is the shop pipeline with a store and a warehouse, which it fills with the two editions in turn.
type world struct {
	*clitest.Folder
	t               *testing.T
	random          *rand.Rand
	site            shop
	mongo, postgres *testenv.Server      // nil for SQLite and DuckDB
	mysql           *testenv.Server      // if set, the warehouse
	bigQuery        *bigquerytest.Server // likewise
	bucket          *bucket              // nil where the files are published in a folder
	mounted         bool                 // the folder is a small file system of its own

	pipeline string
	replays  bool // each run is a replay of a crawl, and the site has changed since

	runs   int
	yields [2]rig.Yield // of an undisturbed run, by edition
	tables [2]string
	takes  map[string]time.Duration // by stage
}

func newWorld(t *testing.T, servers bool, seed uint64, changes ...func(*world)) *world {
	w := &world{t: t, pipeline: shopPipeline, random: rand.New(rand.NewPCG(seed, uint64(len(t.Name())))), takes: map[string]time.Duration{}}
	w.Folder = clitest.NewFolder(t, "BASE="+rig.Serve(t, &w.site))
	if servers {
		w.mongo, w.postgres = testenv.Mongo(t), testenv.Postgres(t)
		w.Env = append(w.Env, "STORE="+w.mongo.URL+"/shop", "WAREHOUSE="+w.postgres.URL+"/postgres")
	}
	if servers {
		w.bucket = newBucket(t, w.Folder)
	}
	if w.mounted = syscall.Mount("tmpfs", w.Dir, "tmpfs", 0, "size=96m") == nil; w.mounted {
		t.Cleanup(func() { testenv.Must(w.t, syscall.Unmount(w.Dir, syscall.MNT_DETACH)) })
	}
	for _, change := range changes {
		change(w)
	}
	w.Write(file, w.pipeline)
	for range 2 {
		w.nextEdition()
		result := w.start().Wait()
		w.yields[w.runs%2], w.tables[w.runs%2] = rig.YieldOf(w.Folder, result), w.warehouse()
		for _, stage := range result.Report().Stages {
			w.takes[stage.Name] = time.Duration(stage.Seconds * float64(time.Second))
		}
	}
	// 60 products of 5 variants, less each fiftieth; 1,180 IDs in stock, less the same.
	for name, want := range map[string]string{"item_scraped_count/product": "294", "item_scraped_count/mention": "90", "item_scraped_count/stock": "1156", "pages unaccounted for": "0"} {
		if w.yields[0][name] != want || w.tables[0] == w.tables[1] {
			t.Fatalf("undisturbed, %s is %s, want %s; or the editions are alike", name, w.yields[0][name], want)
		}
	}
	return w
}

func (w *world) nextEdition() {
	w.runs++
	w.site.edition.Store(int64(1 + w.runs%2))
	if w.replays {
		w.Run("crawl", file, "--run", fmt.Sprint("pages-", w.runs), "--date", dateOf(2*w.runs+1)).Expect(0)
		w.site.edition.Store(9)
	}
}

// start starts or resumes the current run.
func (w *world) start() *clitest.Process {
	if w.replays {
		return w.Start("run", file, "--json", "--run", fmt.Sprint("replay-", w.runs), "--replay", fmt.Sprint("pages-", w.runs), "--offline")
	}
	return w.startOn(2*w.runs + 1)
}

// startOn starts the run of a day. Even days are left for rivals.
func (w *world) startOn(day int) *clitest.Process {
	return w.Start("run", file, "--json", "--run", fmt.Sprint("day-", day), "--date", dateOf(day))
}

func dateOf(day int) string {
	return time.Date(2020, 1, day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
}

// warehouse returns all rows of all tables.
func (w *world) warehouse() string {
	w.t.Helper()
	const query = `select concat_ws(',', 'mention', label, edition) from mention union all
		select concat_ws(',', 'product', id, price, edition) from product union all
		select concat_ws(',', 'stock', id, units, edition) from stock union all
		select concat_ws(',', 'total', price, edition) from total`
	if w.bigQuery != nil {
		return strings.Join(slices.Sorted(slices.Values(w.bigQuery.Query(strings.ReplaceAll(query, "from ", "from shop.")))), "\n")
	}
	// Read-only, so that it is crawlgate that recovers from a crash.
	driver, address := "duckdb", w.Path("data/shop.duckdb")+"?access_mode=read_only&threads=1"
	if w.postgres != nil {
		driver, address = "pgx", w.postgres.URL+"/postgres"
	}
	if w.mysql != nil {
		driver, address = "mysql", "root@tcp("+w.mysql.Address()+")/shop"
	}
	db, err := sql.Open(driver, address)
	testenv.Must(w.t, err)
	defer func() { testenv.Must(w.t, db.Close()) }()
	rows, err := db.Query(query) //nolint:rowserrcheck // ScanRows does
	testenv.Must(w.t, err)
	var all []string
	var line string
	testenv.Must(w.t, quality.ScanRows(rows, []any{&line}, func() { all = append(all, line) }))
	slices.Sort(all)
	return strings.Join(all, "\n")
}

// alive reports whether a process has not ended. One that nobody has waited for yet is a zombie.
func alive(p *clitest.Process) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.Process.Pid))
	return err == nil && !strings.Contains(string(status), ") Z ")
}

// stageOf returns the stage after the last that a process has logged as passed, or "" if it has not logged yet.
func stageOf(p *clitest.Process) string {
	log := p.Log()
	for i, stage := range slices.Backward(stages) {
		if strings.Contains(log, " "+stage+": pass") || strings.Contains(log, " "+stage+": warn") {
			return stages[min(i+1, len(stages)-1)]
		}
	}
	if strings.Contains(log, " crawl: run") {
		return "crawl"
	}
	return ""
}

// await returns at a random moment of a stage, or as soon after as it can.
func (w *world) await(p *clitest.Process, stage string) {
	for slices.Index(stages, stageOf(p)) < slices.Index(stages, stage) && alive(p) {
		time.Sleep(200 * time.Microsecond)
	}
	longest := w.takes[stage]
	if stage == "" {
		longest = 50 * time.Millisecond
	}
	time.Sleep(time.Duration(w.random.Float64() * float64(longest)))
}
