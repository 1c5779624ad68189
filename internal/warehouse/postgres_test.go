package warehouse

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/crawlgate/crawlgate/internal/quality"
	"github.com/crawlgate/crawlgate/internal/sqltext"
	"github.com/crawlgate/crawlgate/internal/testing/itemtest"
	"github.com/crawlgate/crawlgate/internal/verdict"
	"github.com/crawlgate/crawlgate/internal/warehouse/backend"
	"github.com/crawlgate/crawlgate/internal/warehouse/sqltx"
)

var postgresSuite = []func(*site){aKilledStatementDoesNotHoldUpTheNextLoad, aUserWithOneSchemaCanLoad, jsonbAndDeferredConstraints,
	actionsOnOtherTablesAreRefused, partitionsAreOwnAndChildrenAreNot, cascadesAmongLoadedTables, aTriggerMayOnlyAddElsewhere, publishedTablesLoad, replaceNeedsNoFurtherRight,
	heldRowsAreNotSentAgain, aRowPolicyMayNotKeepOldValues, aServerMayWriteDatesItsOwnWay, keysIgnoreTheCollation}

func aKilledStatementDoesNotHoldUpTheNextLoad(s *site) {
	job := s.job(Replace, 1, notes("1:a"))
	job.Settings.After = []string{"SELECT pg_advisory_xact_lock(1)"}
	s.connected(func(blocker sqltx.Warehouse) {
		s.must(blocker.Run(s.Context(), "SELECT pg_advisory_lock(1)"))
		child := s.startChild(job)
		ctx, cancel := context.WithTimeout(s.Context(), 30*time.Second)
		defer cancel()
		for waiting := int64(0); waiting == 0; {
			var err error
			waiting, err = blocker.SQL().Count(ctx, "pg_locks WHERE NOT granted")
			s.must(err)
		}
		s.must(child.Process.Kill())
		_ = child.Wait() // it was killed
		_, err := Load(ctx, s.job(Replace, 1, notes("2:b")))
		s.must(err)
	})
	s.holds("2:b")
}

// A value that the load spelt otherwise than the server would make its row go whole every night, which no other test notices.
func heldRowsAreNotSentAgain(s *site) {
	job := s.job(Replace, 1, data{itemtest.Type(), itemtest.Rows(3, 500)})
	s.loads(job)
	first := sqltext.Ident(itemtest.Type().Fields[0].Name)
	s.exec("UPDATE things SET "+first+" = NULL WHERE ctid IN (SELECT ctid FROM things LIMIT 7)", "CREATE TABLE sent AS SELECT *, true AS _held FROM things LIMIT 0")
	s.connected(func(db sqltx.Warehouse) {
		rows := &backend.Plan{Name: backend.Name{Table: "sent"}, Dir: job.Dir, Source: job.Manifest.Items[0]}
		for _, c := range rows.Source.Columns {
			rows.Columns = append(rows.Columns, backend.Column{Column: c, Type: db.ColumnType(c)})
		}
		s.must(db.(sqltx.Abridger).InsertAbridged(s.Context(), rows, "things"))
		s.sees(db, "SELECT _held, COUNT(*) FROM sent GROUP BY 1 ORDER BY 1", "false:7 true:493")
	})
}

// An UPDATE passes over such rows without an error, and their number stays right.
func aRowPolicyMayNotKeepOldValues(s *site) {
	s.exec("CREATE ROLE policed LOGIN", "GRANT CREATE ON SCHEMA public TO policed")
	s.address = strings.Replace(s.address, "crawlgate@", "policed@", 1)
	s.eachMode(func(mode Mode) {
		s.loads(s.job(mode, 1, notes("1:a 2:a")))
		s.exec("ALTER TABLE notes ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
			"CREATE POLICY anyone ON notes USING (true)", "CREATE POLICY frozen ON notes AS RESTRICTIVE FOR UPDATE USING (id <> 1)")
		s.loads(s.job(mode, 1, notes("1:a 2:b")))
		s.refuses(s.job(mode, 1, notes("1:c 2:c")), "row policy", "1 of its rows would differ from the export")
		s.holds("1:a 2:b")
	})
}

func aServerMayWriteDatesItsOwnWay(s *site) {
	s.address += "?datestyle=SQL,DMY"
	s.loads(s.job(Replace, 1, notes("1:a")))
	job := s.job(Replace, 2, notes("1:b"))
	job.Settings.After = []string{"UPDATE notes SET note = CAST(DATE '03/04/2026' AS text)"}
	s.loads(job)
	s.holds("1:2026-04-03")
	results, err := Check(s.Context(), s.address, []quality.Check{{Table: backend.RecordTable, Fresh: "loaded_at", Within: time.Hour}}, nil)
	if err != nil || verdict.Worst(results) != verdict.Pass {
		s.Errorf("got %+v, %v", results, err)
	}
}

func aUserWithOneSchemaCanLoad(s *site) {
	s.exec("CREATE ROLE loader LOGIN", "CREATE SCHEMA raw", "GRANT USAGE, CREATE ON SCHEMA raw TO loader")
	s.address = strings.Replace(s.address, "crawlgate@", "loader@", 1)
	if _, err := Load(s.Context(), s.job(Replace, 1, notes("1:a"))); !strings.Contains(fmt.Sprint(err), "permission denied for schema public") {
		s.Errorf("got %v", err)
	}
	s.address += "?search_path=raw"
	s.loads(s.job(Replace, 1, notes("1:a")))
	s.loads(s.job(Merge, 1, notes("2:b")))
	s.holds("1:a 2:b")
}

func lackingRightsAreNamed(s *site) {
	user := "plain_" + s.kind
	plain := strings.Replace(s.address, "crawlgate@", user+":hunter2@", 1)
	expect := func(address, table, want string) {
		s.Helper()
		if said := fmt.Sprint(Probe(s.Context(), address, map[string]Target{"notes": {Table: table}})); !strings.Contains(said, want) || strings.Contains(said, "hunter") {
			s.Errorf("got %s, want %s", said, want)
		}
	}
	expect(s.address+"x", "", "does not exist")
	expect(plain, "", "refuses the connection")
	expect(s.address, "raw.notes", "<nil>")
	s.exec("CREATE ROLE " + user + " LOGIN")
	expect(plain, "raw.notes", "CREATE on the database")
	s.exec("CREATE SCHEMA raw") // so the probe has made none
	expect(plain, "raw.notes", "USAGE on the schema raw")
	expect(plain, "", "CREATE on the schema public")
	s.loads(s.job(Replace, 1, notes("1:a")))
	for _, right := range []string{"SELECT on public.notes", "INSERT on public.notes", "DELETE on public.notes", "SELECT on public.crawlgate_loads", "INSERT on public.crawlgate_loads"} {
		expect(plain, "", right)
		s.exec("GRANT " + right + " TO " + user)
	}
	expect(plain, "", "<nil>")
}

func jsonbAndDeferredConstraints(s *site) {
	s.exec("CREATE TABLE notes (id integer UNIQUE DEFERRABLE INITIALLY DEFERRED, note jsonb)")
	s.loads(takeOver(s.job(Replace, 1, item("notes", "id:int note:json", "1:[1,2]"))))
	s.refuses(s.job(Replace, 1, item("notes", "id:int note:json", `2:"\u0000"`)), "column note", `\u0000`)
	s.refuses(s.job(Replace, 1, item("notes", "id:int note:json", "7:1 7:2")), "the commit", "(id)=(7)")
	s.holds("1:[1, 2]")
}
