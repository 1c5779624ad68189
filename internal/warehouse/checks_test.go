package warehouse

import (
	"time"

	"github.com/crawlgate/crawlgate/internal/quality"
	"github.com/crawlgate/crawlgate/internal/verdict"
)

func theShopExampleLoads(s *site) {
	day := func(day int, rows string) Input {
		job := s.job(Partition, day, item("orders", "id:int total:decimal", rows))
		date := "'" + job.Date + "'"
		job.Settings = Settings{
			After: []string{
				"create table if not exists revenue (day date, total decimal(18, 2))",
				"delete from revenue where day = " + date,
				"insert into revenue select _date, sum(total) from orders where _date = " + date + " group by _date",
			},
			Checks: []quality.Check{{Name: "revenue is positive", SQL: "select * from revenue where total <= 0"}},
		}
		return job
	}
	s.loads(day(2, "1:0.1 2:0.2"))
	s.loads(day(1, "3:5"))
	if results := s.loads(day(1, "3:7.25")).Results; len(results) != 2 || results[1].Name != "revenue is positive" || results[1].Stage != "load" {
		s.Errorf("got %+v", results)
	}
	s.refuses(day(2, "4:0"), "revenue is positive")
	s.gives("SELECT day, CAST(total AS text) FROM revenue ORDER BY day", "2026-03-01:7.25 2026-03-02:0.30")
}

func failedChecksRollBack(s *site) {
	checked := func(rows string, checks ...quality.Check) Input {
		job := s.job(Replace, 1, notes(rows))
		job.Settings.Checks = checks
		return job
	}
	filled := quality.Check{Name: "filled", Table: "notes", NotNull: []string{"note"}}
	s.loads(checked("", filled))
	s.refuses(checked("", quality.Check{Name: "mean", Table: "notes", Metric: "avg(id)", Min: "0"}), "mean")
	s.loads(checked("1:a", filled))
	s.refuses(checked("2:-", filled), "filled")
	s.refuses(checked("2:b", quality.Check{Name: "broken", SQL: "select * from nowhere"}, filled), "broken", "nowhere")
	s.holds("1:a")

	filled.Severity = verdict.SeverityWarn
	if got := verdict.Worst(s.loads(checked("3:-", filled)).Results); got != verdict.Warn {
		s.Errorf("got %s", got)
	}
	s.holds("3:-")

	// A check that cannot be evaluated may have spoilt the transaction, so it must not pass for a load.
	job := checked("4:d", quality.Check{Name: "broken", SQL: "select cast(note as integer) from notes", Severity: verdict.SeverityWarn})
	s.refuses(job, "broken")
	s.holds("3:-")
}

func failedStatementsRollBack(s *site) {
	s.loads(s.job(Replace, 1, notes("1:a")))
	job := s.job(Replace, 2, notes("2:b"))
	job.Settings.After = []string{"create table made (n text); insert into made values (';')", "select * from nowhere"}
	s.refuses(job, "after statement 2", "nowhere")
	if s.kind == "redshift" {
		job.Settings.After[1] = "truncate made"
		s.refuses(job, "TRUNCATE can commit")
	}
	job.Settings.After[1] = "select 1; commit"
	if _, err := Load(s.Context(), job); err == nil {
		s.Error("a COMMIT was allowed")
	}
	s.holds("1:a")
	job.Settings.After = job.Settings.After[:1]
	s.loads(job)
	s.gives("SELECT * FROM made", ";")
}

func checksRunAlone(s *site) {
	checks := []quality.Check{{Table: "notes", Unique: []string{"id"}}, {Table: "notes", NotNull: []string{"note"}}}
	if _, err := Check(s.Context(), s.address, checks, time.UTC); s.server == nil && err == nil {
		s.Error("a file that does not exist was checked")
	}
	s.loads(s.job(Replace, 1, notes("1:a 2:-")))
	s.exec("CREATE SEQUENCE counter")
	results, err := Check(s.Context(), s.address, checks, time.UTC)
	s.must(err)
	if len(results) != 2 || results[0].Status != verdict.Pass || results[1].Status != verdict.Fail || results[1].Sample == nil {
		s.Errorf("got %+v", results)
	}
	results, err = Check(s.Context(), s.address, []quality.Check{{SQL: "select 1 where nextval('counter') < 0"}}, time.UTC)
	if err != nil || verdict.Worst(results) != verdict.Fail {
		s.Errorf("a check that writes gave %+v, %v", results, err)
	}
	s.gives("SELECT nextval('counter')", "1")
}

func userSQLIsInThePipelinesZone(s *site) {
	for zone, want := range map[string]string{"Asia/Taipei": "2026-03-02", "America/Los_Angeles": "2026-03-01"} {
		job := s.job(Partition, 9, notes("1:a"))
		var err error
		job.Zone, err = time.LoadLocation(zone)
		s.must(err)
		const day = "cast(timestamptz '2026-03-01 20:00:00+00' as date)"
		job.Settings.After = []string{"drop table if exists days", "create table days as select " + day + " as d"}
		job.Settings.Checks = []quality.Check{{SQL: "select * from days where d <> " + day}}
		s.loads(job)
		s.gives("SELECT DISTINCT d, _date, run_date FROM days, notes, crawlgate_loads", want+":2026-03-09:2026-03-09")
		results, err := Check(s.Context(), s.address, job.Settings.Checks, job.Zone)
		if err != nil || verdict.Worst(results) != verdict.Pass {
			s.Errorf("got %+v, %v", results, err)
		}
	}
}
