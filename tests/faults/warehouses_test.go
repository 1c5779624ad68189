//go:build linux

package faults_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crawlgate/crawlgate/internal/testing/bigquerytest"
	"github.com/crawlgate/crawlgate/internal/testing/clitest"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

// The store and the site have their faults in TestSoak, so these are all aimed at the load.
func TestSoakOfMySQL(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB, ...string) *testenv.Server{"MariaDB": testenv.MariaDB, "MySQL": testenv.MySQL} {
		t.Run(name, func(t *testing.T) {
			if name == "MySQL" {
				testenv.OnlyInSoak(t)
			}
			w := newWorld(t, false, *seed, func(w *world) {
				w.mysql = start(t)
				w.Env = append(w.Env, "WAREHOUSE="+w.mysql.WithDatabase("shop"))
			})
			w.suffer(append(w.aimed("load", "kill -9", "SIGINT", "rival run"), fault{name + " crash", 1, []string{"load"}, []int{0, 3}, w.crash(w.mysql)})...)
		})
	}
}

func TestSoakOfBigQuery(t *testing.T) {
	testenv.OnlyInSoak(t)
	t.Parallel()
	w := newWorld(t, false, *seed, func(w *world) {
		w.bigQuery = bigquerytest.New(t, "shop")
		w.Env = slices.Concat(w.Env, w.bigQuery.Env, []string{"WAREHOUSE=bigquery://" + bigquerytest.Project + "/shop"})
		w.pipeline = strings.NewReplacer("bigint", "int64", "decimal(18, 2)", "numeric", "delete from total", "delete from total where true").Replace(w.pipeline)
	})
	faults := w.aimed("load", "kill -9", "SIGINT")
	for i, f := range faults {
		faults[i].strike = func(p *clitest.Process) bool {
			defer w.bigQuery.Advance(2 * time.Minute) // or the next load would wait for the lock to go stale
			return f.strike(p)
		}
	}
	w.suffer(faults...)
}
