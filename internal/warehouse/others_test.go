package warehouse

import (
	"context"
	"fmt"
	"strings"

	"github.com/crawlgate/crawlgate/internal/quality"
	"github.com/crawlgate/crawlgate/internal/testing/itemtest"
	"github.com/crawlgate/crawlgate/internal/verdict"
	"github.com/crawlgate/crawlgate/items"
)

func unkeyed(d data) data {
	d.Key = nil
	return d
}

func referencesStayWhole(s *site) {
	if s.kind == "redshift" {
		s.Skip("Redshift enforces no foreign key")
	}
	tagged := func(rows string) Input {
		d := notes(rows)
		d.Fields = append(d.Fields, items.Field{Name: "tags", Kind: items.String, List: true})
		for i := range d.rows {
			d.rows[i] = append(d.rows[i], items.ListValue([]items.Value{items.TextValue("new")}))
		}
		return takeOver(s.job(Replace, 1, d))
	}
	s.exec("CREATE TABLE notes (id bigint PRIMARY KEY, note text, tags text[])", "CREATE TABLE likes (id bigint, FOREIGN KEY (id) REFERENCES notes (id))")
	s.loads(tagged("1:a 2:b 3:c"))
	s.exec("INSERT INTO likes VALUES (1), (2)")
	s.loads(tagged("1:a 2:changed 4:d"))
	s.refuses(tagged("1:a 4:d"), "foreign key", map[bool]string{true: "likes", false: "2"}[s.kind == "mysql"])
	s.holds("1:a 2:changed 4:d")
	s.gives("SELECT id FROM likes ORDER BY id", "1 2")
}

func onlyDifferencesAreWritten(s *site) {
	if s.kind == "redshift" {
		s.Skip("on Redshift every row is rewritten")
	}
	const fields = "id:int note:string size:float extra:json"
	for _, mode := range []Mode{Replace, Partition} {
		s.loads(s.job(mode, 1, item("notes", fields, "1:a:1:[1] 2:b:1:[1] 3:-:1:[1] 4:d:1:[1] 5:e:1:[1] 6:f:-:- -:g:1:[1]")))
		s.markRows("notes")
		if s.kind == "postgres" {
			s.exec("CREATE TABLE versions AS SELECT id, xmin AS version FROM notes")
		}
		s.loads(s.job(mode, 1, item("notes", fields, "1:a:1:[1] 2:B:1:[1] 3:c:1:[1] 4:d:1:[1.0] 6:f:-:- 7:h:1:[1] -:g:1:[1]")))
		s.gives("SELECT id, note, CAST(extra AS text), since FROM notes ORDER BY id IS NULL, id", "1:a:[1]:1 2:B:[1]:1 3:c:[1]:1 4:d:[1.0]:1 6:f:-:1 7:h:[1]:2 -:g:[1]:2")
		if s.kind == "postgres" {
			s.gives("SELECT id FROM notes JOIN versions USING (id) WHERE notes.xmin = version ORDER BY id", "1 6")
		}
		s.loads(s.job(mode, 1, item("notes", "id:int size:float", "1:1")))
		s.holds("1:-")
		s.exec("DROP TABLE notes", "DROP TABLE IF EXISTS versions")
	}
}

func keysIgnoreTheCollation(s *site) {
	if s.kind == "postgres" {
		s.exec("CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
	}
	s.exec("CREATE TABLE notes (id text COLLATE nocase, note text)")
	const fields = "id:string note:string"
	s.loads(takeOver(s.job(Replace, 1, item("notes", fields, "a:1 b:2 B:3"))))
	s.loads(s.job(Replace, 1, item("notes", fields, "A:1 b:2 B:4")))
	s.holds("A:1 b:2 B:4")
}

// markRows adds a column that shows whether a row is later updated, or deleted and inserted.
func (s *site) markRows(table string) {
	s.exec("ALTER TABLE "+table+" ADD COLUMN since integer", "UPDATE "+table+" SET since = 1 WHERE TRUE", "ALTER TABLE "+table+" ALTER COLUMN since SET DEFAULT 2")
}

func valuesOfEveryTypeAreUpdatedInPlace(s *site) {
	if s.kind == "redshift" {
		s.Skip("on Redshift every row is rewritten")
	}
	things := data{itemtest.Type(), itemtest.Rows(1, 200)}
	s.loads(s.job(Replace, 1, things))
	s.markRows("things")
	for n, other := range itemtest.Rows(2, 200) {
		field := n % len(other)
		things.rows[n][field] = other[field]
	}
	s.loads(s.job(Replace, 1, things))
	s.returns("things", things)
	s.gives("SELECT DISTINCT since FROM things", "1")
}

func uniqueValuesMaySwap(s *site) {
	s.exec("CREATE TABLE notes (id bigint, note text UNIQUE)")
	s.loads(takeOver(s.job(Replace, 1, notes("1:a 2:b"))))
	s.loads(s.job(Replace, 1, notes("1:b 2:a")))
	s.holds("1:b 2:a")
}

func replacementsAreJudged(s *site) {
	expect := func(job Input, want string) {
		s.Helper()
		var got string
		job.Judge = func(_ context.Context, all []Replacement) ([]verdict.Result, error) {
			got = ""
			for _, r := range all {
				got += fmt.Sprintf("%d in %s, rollback %t", r.Rows, r, r.Rollback)
			}
			return nil, nil
		}
		s.loads(job)
		if got != want {
			s.Errorf("got %q, want %q", got, want)
		}
	}
	s.exec("CREATE TABLE notes (id bigint, note text)", "INSERT INTO notes VALUES (7, 'x'), (8, 'y'), (9, 'z')")
	first := takeOver(s.job(Replace, 1, notes("1:a 2:b")))
	first.Settings.After = []string{"INSERT INTO notes VALUES (5, 'by hand')"}
	expect(first, "3 in notes, rollback false")
	expect(s.job(Replace, 2, notes("1:a")), "2 in notes, rollback false")
	first.Rollback = true
	expect(first, "1 in notes, rollback true")
	expect(s.job(Partition, 1, notes("1:a 2:b")), "3 in notes for 2026-03-01, rollback false")
	expect(s.job(Partition, 2, notes("3:a 4:b")), "")
	expect(s.job(Merge, 3, notes("5:a")), "")
	last := item("notes", "id:int note:int", "1:1")
	if s.ddlCommits() {
		last = notes("1:1")
	}
	expect(s.job(Replace, 4, last), "5 in notes, rollback false")

	refused := s.job(Replace, 5, notes("2:b"))
	refused.Judge = func(context.Context, []Replacement) ([]verdict.Result, error) {
		return []verdict.Result{{Stage: stage, Name: "volume", Status: verdict.Fail, Message: "too few"}}, nil
	}
	s.refuses(refused, "too few")
	s.holds("1:1")
}

func actionsOnOtherTablesAreRefused(s *site) {
	for _, action := range []string{"CASCADE", "SET NULL", "SET DEFAULT"} {
		s.eachMode(func(mode Mode) {
			s.loads(s.job(mode, 1, notes("1:a 2:b")))
			s.exec("ALTER TABLE notes ADD UNIQUE (note)",
				fmt.Sprintf("CREATE TABLE likes (note text REFERENCES notes (note) ON DELETE %s ON UPDATE %[1]s)", action), "INSERT INTO likes VALUES ('a')")
			s.loads(s.job(mode, 1, notes("1:a 3:c")))
			s.refuses(s.job(mode, 1, notes("1:other 3:c")), "would also change the table public.likes")
			if mode != Merge {
				s.refuses(s.job(mode, 1, notes("3:c")), "public.likes")
				s.refuses(s.job(mode, 1, unkeyed(notes("1:a 3:c"))), "public.likes", "Give the item a key")
			}
			s.gives("SELECT note FROM likes", "a")
			own := s.job(mode, 1, notes("1:a 3:c"))
			own.Settings.After = []string{"DELETE FROM likes"}
			s.loads(own)
			s.exec("DROP TABLE likes")
		})
	}
	s.loads(s.job(Replace, 1, notes("1:a")))
	s.exec("ALTER TABLE notes ADD UNIQUE (id)", "CREATE TABLE likes (id bigint REFERENCES notes (id) ON DELETE CASCADE)", "INSERT INTO likes VALUES (1)")
	uncounted := s.job(Replace, 1, notes("2:b"))
	uncounted.Address += "?track_counts=off"
	s.refuses(uncounted, "public.likes")
}

func partitionsAreOwnAndChildrenAreNot(s *site) {
	s.eachMode(func(mode Mode) {
		s.loads(s.job(mode, 1, notes("1:a")))
		s.exec("CREATE TABLE archive () INHERITS (notes)")
		s.loads(s.job(mode, 1, notes("1:b")))
		s.exec("INSERT INTO archive SELECT * FROM notes")
		s.refuses(s.job(mode, 1, notes("1:c")), "public.archive")
		if mode == Replace {
			s.refuses(s.job(mode, 1, item("notes", "id:int note:int", "1:1")), "public.archive")
		}
		s.gives("SELECT note FROM archive", "b")
		s.exec("DROP TABLE archive", "DROP TABLE notes",
			"CREATE TABLE notes (id bigint, note text) PARTITION BY RANGE (id)", "CREATE TABLE low PARTITION OF notes DEFAULT")
		s.loads(takeOver(s.job(mode, 1, notes("1:a"))))
		s.loads(takeOver(s.job(mode, 1, item("notes", "id:int note:string stars:int", "1:b:5"))))
		s.holds("1:b")
	})
}

func cascadesAmongLoadedTables(s *site) {
	likes := func(rows string) data { return item("likes", "id:int", rows) }
	s.loads(s.job(Replace, 1, notes("1:a 2:b 3:c"), likes("1 2 3")))
	s.exec("ALTER TABLE notes ADD UNIQUE (id)", "ALTER TABLE likes ADD FOREIGN KEY (id) REFERENCES notes (id) ON DELETE CASCADE")
	s.loads(s.job(Replace, 1, notes("1:a 2:b"), likes("1 2")))
	s.refuses(s.job(Replace, 1, likes("1 2"), notes("1:a")), "public.likes")
	s.loads(s.job(Replace, 1, likes("1"), notes("1:a")))
	s.gives("SELECT id FROM likes", "1")
}

func aTriggerMayOnlyAddElsewhere(s *site) {
	if s.server == nil { // only a file of a recent version can hold triggers
		s.address = s.recentDuckFile()
	}
	trigger := func(name, statement string) {
		if s.server == nil {
			s.exec(fmt.Sprintf("CREATE TRIGGER %s AFTER DELETE ON notes FOR EACH STATEMENT %s", name, statement))
			return
		}
		s.exec(fmt.Sprintf("CREATE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN %s; RETURN NULL; END'", name, statement),
			fmt.Sprintf("CREATE TRIGGER %s AFTER DELETE ON notes FOR EACH STATEMENT EXECUTE FUNCTION %[1]s()", name))
	}
	s.loads(s.job(Replace, 1, notes("1:a")))
	s.exec("CREATE TABLE audit (n integer)")
	trigger("adds", "INSERT INTO audit VALUES (1)")
	s.loads(s.job(Replace, 1, notes("2:b")))
	trigger("wipes", map[bool]string{true: "DELETE FROM audit", false: "TRUNCATE audit"}[s.server == nil])
	s.refuses(s.job(Replace, 1, notes("3:c")), ".audit")
	s.gives("SELECT n FROM audit", "1")
}

func publishedTablesLoad(s *site) {
	s.loads(s.job(Replace, 1, item("earlier", "id:int", "1")))
	s.exec("CREATE TABLE parted (id bigint) PARTITION BY RANGE (id)", "CREATE TABLE part PARTITION OF parted DEFAULT",
		"CREATE PUBLICATION everything FOR ALL TABLES WITH (publish_via_partition_root)")
	s.loads(takeOver(s.job(Replace, 1, item("earlier", "id:int", "2"), item("parted", "id:int", "2"))))
	s.eachMode(func(mode Mode) {
		s.loads(s.job(mode, 1, notes("1:a")))
		s.loads(s.job(mode, 1, notes("1:b")))
		s.loads(s.job(Partition, 1, unkeyed(notes("1:c"))))
	})
}

func replaceNeedsNoFurtherRight(s *site) {
	s.exec("CREATE ROLE plain LOGIN", "GRANT CREATE ON SCHEMA public TO plain",
		"REVOKE TEMPORARY ON DATABASE "+s.address[strings.LastIndexByte(s.address, '/')+1:]+" FROM PUBLIC")
	s.address = strings.Replace(s.address, "crawlgate@", "plain@", 1)
	s.loads(s.job(Replace, 1, notes("1:a")))
	s.loads(s.job(Replace, 1, notes("2:b")))
	s.holds("2:b")
}

// A trigger raises the errors as Redshift words them.
func redshiftErrorsAreClassed(s *site) {
	s.loads(s.job(Replace, 1, notes("1:a")))
	s.exec("CREATE SEQUENCE attempts")
	raise := func(times int, message, detail string) {
		s.exec("ALTER SEQUENCE attempts RESTART", fmt.Sprintf(`CREATE OR REPLACE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
			IF nextval('attempts') <= %d THEN RAISE '%s' USING ERRCODE = 'XX000', DETAIL = '%s'; END IF; RETURN NULL; END$$`, times, message, detail),
			"CREATE OR REPLACE TRIGGER fail BEFORE INSERT ON notes EXECUTE FUNCTION fail()")
	}
	raise(1, "Value too long for character type", "\n  -----\n  error:  Value too long\n  code:      8001\n  context:   for type character(30)\n  query:     1\n")
	s.refuses(s.job(Replace, 1, notes("2:b")), "Value too long for character type: for type character(30)\n")
	raise(1, "Disk Full", "node: 3")
	if _, err := Load(s.Context(), s.job(Replace, 1, notes("2:b"))); !strings.Contains(fmt.Sprint(err), "node: 3") {
		s.Errorf("got %v", err)
	}
	raise(1, "1023", "Serializable isolation violation on table - 1")
	s.loads(s.job(Replace, 1, notes("2:b")))
	s.holds("2:b")
}

func aBoolIsNeverCastToText(s *site) {
	s.exec("CREATE FUNCTION no_cast(boolean) RETURNS varchar LANGUAGE plpgsql AS $$BEGIN RAISE 'cannot cast type boolean'; END$$",
		"UPDATE pg_cast SET castfunc = CAST('no_cast' AS regproc) WHERE castsource = CAST('bool' AS regtype) AND casttarget = CAST('varchar' AS regtype)")
	job := s.job(Replace, 1, item("notes", "id:int sold:bool", "1:true 2:true"))
	job.Settings.Checks = []quality.Check{{Table: "notes", Unique: []string{"sold"}, Severity: verdict.SeverityWarn}}
	job.Settings.Checks = append(job.Settings.Checks, quality.Check{Table: "notes", Pattern: "sold", Regex: "^true$"}, quality.Check{Table: "notes", NoPII: []string{"sold"}})
	s.loads(job)
	s.loads(job)
}
