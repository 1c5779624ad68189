package bench_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/crawlgate/crawlgate/internal/testing/clitest"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

// samples hold each job's costs, by name.
type samples map[string][]cost

func (s samples) note(name string, took cost) { s[name] = append(s[name], took) }

func (s samples) cost(names ...string) (sum cost) {
	for _, name := range names {
		sum = sum.plus(median(s[name]))
	}
	return sum
}

// timeStages imports rows into an empty store, and times the later stages: all in one `run`, and then each by its own command.
func (s samples) timeStages(b *testing.B, folder *clitest.Folder, rows int, store string, emptyWarehouse func() string) {
	step := func(name, command, warehouse string) {
		took, result := measure(b, folder, "", command, "rows.yaml", "--run", "r", "--out", "out", "--json", "--var", "STORE="+store, "--var", "WAREHOUSE="+warehouse)
		run := result.Expect(0).Report()
		if run.Stats.Get("item_scraped_count") != float64(rows) || command != "crawl" && (run.Loaded["content_info"] != int64(rows) || run.Profiles[0].Rows != int64(rows)) {
			b.Fatalf("%s gave %+v", command, run)
		}
		s.note(name, took)
	}
	step("import", "crawl", "")
	warehouse := emptyWarehouse()
	step("run", "run", warehouse)
	for _, name := range []string{"export", "reconcile", "check"} {
		step(name, name, warehouse)
	}
	step("load", "load", emptyWarehouse())
	step("duckdb", "load", "")
	testenv.Must(b, os.RemoveAll(folder.Path("data")))
}

func BenchmarkStages(b *testing.B) {
	const rows = 1_000_000
	mongo, warehouse := testenv.Mongo(b), testenv.Postgres(b).URL+"/postgres"
	folder, tenth := clitest.NewFolder(b, "FILE="+writeForumRows(b, rows)), clitest.NewFolder(b, "FILE="+writeForumRows(b, rows/10))
	folder.Copy(local("bench/pipelines/rows.yaml"))
	tenth.Copy(local("bench/pipelines/rows.yaml"))
	psql := func(want string, statements ...string) cost {
		arguments := []string{warehouse}
		for _, statement := range statements {
			arguments = append(arguments, "-c", statement)
		}
		return runPeer(b, []string{want}, testenv.Program(b, "psql"), arguments...)
	}
	emptyWarehouse := func() string {
		psql("CHECKPOINT", "drop schema public cascade", "create schema public", "checkpoint")
		return warehouse
	}
	large, small, embedded, peers, exported := samples{}, samples{}, samples{}, samples{}, folder.Path("out/content_info.csv")
	for range *rounds {
		embedded.timeStages(b, folder, rows, "", emptyWarehouse)
		small.timeStages(b, tenth, rows/10, emptyDatabase(b, mongo, "rows"), emptyWarehouse)
		store := emptyDatabase(b, mongo, "rows")
		large.timeStages(b, folder, rows, store, emptyWarehouse)
		peers.note("export", runPeer(b, []string{fmt.Sprintf("exported %d records", rows)}, peer("mongoexport"), "--uri", store, "-c", "content_info",
			"--type", "csv", "-f", "article_id,user_id,title,views,likes,published,tags,summary", "-o", folder.Path("mongoexport.csv")))
		peers.note("check", runPeer(b, []string{"13 of 13 passed"}, peer("python"), local("bench/peers/gx_checks.py"), exported))
		emptyWarehouse()
		peers.note("load", psql(fmt.Sprintf("COPY %d", rows),
			"create table t (article_id bigint, user_id bigint, title text, views bigint, likes bigint, published timestamptz, tags text, summary text)",
			fmt.Sprintf(`\copy t from '%s' (format csv, header)`, exported)))
	}
	compare("`export` of 1M rows from MongoDB", large.cost("export"), "mongoexport", peers.cost("export"), 3)
	compare("`export` from SQLite", embedded.cost("export"), "from MongoDB", large.cost("export"), noSlower)
	compare("`check`: 13 checks and the profile", large.cost("check"), "Great Expectations", peers.cost("check"), 4)
	addLine("`check`", large.cost("check"), "Great Expectations", peers.cost("check"), "", "no more memory", large.cost("check").mib <= peers.cost("check").mib)
	compare("`load` into PostgreSQL", large.cost("load"), "psql \\copy", peers.cost("load"), 0.9)
	compare("export, reconcile, check and load, by `run`", large.cost("run"), "those three peers", peers.cost("export", "check", "load"), 3)
	compare("the same, by four commands", large.cost("export", "reconcile", "check", "load"), "those three peers", peers.cost("export", "check", "load"), 3)
	for _, line := range [][2]string{{"import", "import of a CSV"}, {"export", "`export`"}, {"reconcile", "`reconcile`"}, {"check", "`check`"}, {"load", "`load` into PostgreSQL"}, {"duckdb", "`load` into DuckDB"}} {
		scales(line[1]+", 1M rows", large.cost(line[0]), small.cost(line[0]))
	}
}
