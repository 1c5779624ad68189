package bench_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/crawlgate/crawlgate/internal/testing/clitest"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

var nightlyRows = flag.Int("nightly-rows", 1_000_000, "the size of the table in BenchmarkNightly")

// BenchmarkNightly loads a second night over a first, in PostgreSQL. It is set against the same load into a table whose rows must all be
// written anew, as a pipeline without a key has it. Each starts from a vacuumed table and a checkpoint, as it would a day later.
func BenchmarkNightly(b *testing.B) {
	warehouse, path := testenv.Postgres(b).URL+"/postgres", writeForumRows(b, *nightlyRows)
	db, err := pgx.Connect(b.Context(), warehouse)
	testenv.Must(b, err)
	defer func() { testenv.Must(b, db.Close(b.Context())) }()
	exec := func(statements ...string) {
		for _, statement := range statements {
			_, err := db.Exec(b.Context(), statement)
			testenv.Must(b, err)
		}
	}
	number := func(query string) (n int64) {
		testenv.Must(b, db.QueryRow(b.Context(), query).Scan(&n))
		return n
	}
	const (
		// An UPDATE, a load's too, puts the rows that it changes side by side, which would spare the next load most of its pages.
		// So the table is rewritten instead, and each round changes other rows.
		lastNight = "ALTER TABLE content_info ALTER views TYPE bigint USING views + CAST(abs(hashint8(article_id) %% 20) = %d AS integer)"
		logged    = "SELECT CAST(pg_current_wal_lsn() - '0/0' AS bigint)"
		digest    = "SELECT CAST(sum(hashtext(CAST(content_info AS text))) AS bigint) FROM content_info"
	)
	secondNight := func(edit ...string) (took cost, logBytes int64) {
		folder := clitest.NewFolder(b, "FILE="+path, "WAREHOUSE="+warehouse)
		folder.Write("rows.yaml", strings.NewReplacer(edit...).Replace(folder.Read(folder.Copy(local("bench/pipelines/rows.yaml")))))
		exec("DROP TABLE IF EXISTS content_info, crawlgate_loads")
		folder.Run("run", "rows.yaml", "--run", "r").Expect(0)
		exported := number(digest) // a first load writes every row of the export
		round := 0
		took = medians(func() cost {
			exec("UPDATE crawlgate_loads SET recipe = ''", fmt.Sprintf(lastNight, round), "VACUUM ANALYZE content_info", "CHECKPOINT")
			round++
			start := number(logged)
			took, result := measure(b, folder, "", "load", "rows.yaml", "--run", "r")
			result.Expect(0)
			if logBytes = number(logged) - start; number(digest) != exported {
				b.Fatal("the table differs from the export")
			}
			return took
		})[0]
		return took, logBytes
	}
	keyed, keyedLog := secondNight()
	whole, wholeLog := secondNight("    key: article_id\n", "")
	compare("a second night's `load` into PostgreSQL, 5% changed", keyed, "without a key", whole, 2)
	addLine("its write-ahead log", cost{}, "without a key", cost{}, fmt.Sprintf("%d of %d MiB", keyedLog>>20, wholeLog>>20), "a fifth", 5*keyedLog <= wholeLog)
}
