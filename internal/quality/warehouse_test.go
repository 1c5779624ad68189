package quality_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/crawlgate/crawlgate/internal/duck"
	"github.com/crawlgate/crawlgate/internal/quality"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

func TestRunOn(t *testing.T) {
	db, err := duck.Open("")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	db.SetMaxOpenConns(1)
	conn, err := pgconn.Connect(t.Context(), testenv.Postgres(t).URL+"/postgres")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close(t.Context()) }()

	for dialect, name := range []string{quality.DuckDB: "DuckDB", quality.PostgreSQL: "PostgreSQL", quality.Redshift: "Redshift's SQL on PostgreSQL"} {
		t.Run(name, func(t *testing.T) {
			dialect, querier := quality.Dialect(dialect), quality.FromPgx(conn)
			if dialect == quality.DuckDB {
				querier = quality.FromSQL(db)
			}
			exec := func(statement string) {
				if _, err := querier(t.Context(), statement, func([]*string) {}); err != nil {
					t.Fatal(err)
				}
			}
			expect := func(want string, checks ...quality.Check) {
				t.Helper()
				checks = slices.Clone(checks)
				for i := range checks {
					checks[i].Table = "orders"
				}
				results, err := quality.RunOn(t.Context(), querier, dialect, checks, now)
				if err != nil {
					t.Fatal(err)
				}
				expectStatuses(t, results, want)
				for _, result := range results[:max(0, len(results)-4)] {
					if result.Value == nil {
						t.Errorf("%s: %s", result.Name, result.Message)
					}
				}
			}
			exec("begin")
			defer exec("rollback")
			exec(`create table users as select 1 as "user" union select 2`)
			exec(`create table orders ("order" bigint, "user" bigint, "Price" decimal(34,9), 標題 varchar, "at" timestamptz, tags varchar)`)
			expect(strings.Repeat("pass ", len(everyCheck)-1)+"fail", everyCheck...)
			exec(`insert into orders values (1, 1, 10, '=a', '2026-03-01 00:00Z', 'x'), (3, null, 30, 'b', '2026-03-09 00:00Z', null)`)
			expect(strings.Repeat("pass ", len(everyCheck)), everyCheck...)
			expect("pass fail", quality.Check{Fresh: "at", Within: 36 * time.Hour}, quality.Check{Fresh: "at", Within: 35 * time.Hour})
			exec(`insert into orders values (3, 9, -1, 'c ann@example.org', '2026-04-01 00:00Z', null)`)
			expect(strings.Repeat("fail ", len(everyCheck)), everyCheck...)

			after := "skip"
			if dialect == quality.PostgreSQL {
				after = "pass"
				exec("create sequence counter")
				expect("fail", quality.Check{SQL: "select 1 where nextval('counter') < 0"})
			}
			expect("fail "+after, quality.Check{SQL: "select nope from orders"}, quality.Check{SQL: "select 1 where false"})
		})
	}
}
