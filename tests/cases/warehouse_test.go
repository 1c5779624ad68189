package cases

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

// stockImport imports stock.csv, and loads it in the mode that MODE names.
const stockImport = `
name: stock
warehouse: ${WAREHOUSE:-duckdb:data/stock.duckdb}
items:
  stock:
    key: id
    fields: {id: int, name: string}
    load: {mode: "${MODE:-replace}"}
imports:
  - {item: stock, csv: stock.csv}
`

func (p *project) stockOf(rows int) {
	var text strings.Builder
	text.WriteString("id,name\n")
	for id := range rows {
		fmt.Fprintf(&text, "%d,item %[1]d\n", id)
	}
	p.Write("stock.csv", text.String())
}

func (p *project) holdsStock(rows int) {
	p.t.Helper()
	p.expect("SELECT count(*) FROM stock", fmt.Sprint(rows))
}

// loseStockStore leaves the warehouse alone, as a fresh container does.
func (p *project) loseStockStore() {
	for _, name := range []string{"data/stock.sqlite", "data/stock.sqlite-wal", "data/stock.sqlite-shm", "output"} {
		testenv.Must(p.t, os.RemoveAll(p.Path(name)))
	}
}

func (p *project) alterWarehouse(statements string) {
	p.t.Helper()
	db := p.warehouse()
	_, err := db.Exec(statements)
	testenv.Must(p.t, db.Close())
	testenv.Must(p.t, err)
}

// stockOnPostgres returns a project whose warehouse is a new server.
func stockOnPostgres(t *testing.T, pipeline string, settings ...string) *project {
	p := newProject(t, pipeline, nil)
	p.Env = append(p.Env, "WAREHOUSE="+testenv.Postgres(t, append(settings, "fsync=off")...).URL+"/postgres")
	return p
}

// needsAccepting expects a run to be refused at the load, and to load once accepted.
func (p *project) needsAccepting(before, after int, arguments ...string) {
	p.t.Helper()
	p.stockOf(after)
	run := append([]string{"--run", "small"}, arguments...)
	p.do("run", run...).Expect(1, fmt.Sprintf("this run has %d rows to replace", after), "crawlgate accept")
	p.holdsStock(before)
	p.do("accept", "--run", "small", "--reason", "sold out").Expect(0)
	p.do("run", run...).Expect(0)
}

func TestALoadedDateRunAgainWithFewRows(t *testing.T) {
	p := newProject(t, stockImport, nil, "MODE=partition")
	p.stockOf(1000)
	p.passes("--date", "2026-03-01")
	p.needsAccepting(1000, 10, "--date", "2026-03-01")
	p.holdsStock(10)
	p.stockOf(1)
	p.do("run", "--date", "2026-03-02").Expect(0) // a quiet day replaces nothing
}

func TestANewStoreAndAFullWarehouse(t *testing.T) {
	p := newProject(t, stockImport, nil)
	p.stockOf(1000)
	p.passes()
	p.loseStockStore()
	p.stockOf(990)
	p.passes()
	p.loseStockStore()
	p.needsAccepting(990, 3)
	p.holdsStock(3)
}

func TestASwitchToReplaceIsJudgedByTheWholeTable(t *testing.T) {
	p := newProject(t, stockImport, nil)
	p.stockOf(10)
	p.passes("--date", "2026-03-01", "--var", "MODE=partition")
	p.passes("--date", "2026-03-02", "--var", "MODE=partition")
	p.needsAccepting(20, 10)
	p.holdsStock(10)
}

func TestTheLoadFollowsTheVolumeSetting(t *testing.T) {
	for setting, want := range map[string]string{
		"off":                                "Passed every gate",
		"{stat: item_scraped_count, min: 1}": "Passed every gate",
		"warn":                               "WARN  volume",
		"{change: 90%}":                      "WARN  volume",
		"{change: 50%}":                      "FAIL  volume",
	} {
		t.Run(strings.ReplaceAll(setting, "%", ""), func(t *testing.T) {
			p := newProject(t, stockImport+"monitors: {volume: "+setting+"}\n", nil)
			p.stockOf(100)
			p.passes()
			p.loseStockStore()
			p.stockOf(40)
			p.do("run").Expect(strings.Count(want, "FAIL"), want)
		})
	}
}

func TestTheLoadDoesNotAskTwice(t *testing.T) {
	p := newProject(t, stockImport, nil)
	p.stockOf(10)
	p.passes("--run", "few")
	p.stockOf(100)
	p.passes("--run", "many")
	p.do("load", "--run", "few", "--rollback").Expect(0)
	p.holdsStock(10)
	p.do("load", "--run", "many").Expect(0)

	p.stockOf(5)
	p.do("run", "--run", "accepted").Expect(1, "FAIL  volume")
	p.do("accept", "--run", "accepted", "--reason", "sold out").Expect(0)
	p.passes("--run", "next night")
	p.holdsStock(5)

	p.stockOf(1)
	p.do("run", "--run", "last").Expect(1, "FAIL  volume")
	p.do("accept", "--run", "last", "--reason", "sold out").Expect(0)
	p.do("run", "--run", "last").Expect(0)
	p.holdsStock(1)
}

func TestAReferencingTableStaysWhole(t *testing.T) {
	p := stockOnPostgres(t, stockImport)
	p.stockOf(100)
	p.passes()
	p.alterWarehouse(`ALTER TABLE stock ADD PRIMARY KEY (id);
		CREATE TABLE reviews (id bigint REFERENCES stock ON DELETE CASCADE); INSERT INTO reviews VALUES (1), (98)`)
	p.passes()
	p.expect("SELECT count(*) FROM reviews", "2")
	p.stockOf(99)
	p.passes()
	p.stockOf(98)
	p.do("run").Expect(1, "would also change the table public.reviews")
	p.expect("SELECT count(*) FROM reviews", "2")
	p.holdsStock(99)
}

func TestAPublicationForAllTables(t *testing.T) {
	p := stockOnPostgres(t, stockImport, "wal_level=logical")
	p.alterWarehouse("CREATE PUBLICATION everything FOR ALL TABLES")
	for _, rows := range []int{100, 99} {
		p.stockOf(rows)
		p.passes()
		p.holdsStock(rows)
	}
}

// The server is PostgreSQL, made to answer as Redshift does.
func TestRedshiftsOwnErrors(t *testing.T) {
	const checked = stockImport + "load:\n  checks: [{table: flags, unique: sold, severity: warn}]\n"
	start := func(t *testing.T, pipeline, setup string) (*project, []string) {
		p := stockOnPostgres(t, pipeline)
		asRedshift := []string{"--var", strings.Replace(p.Env[len(p.Env)-1], "postgres://", "redshift://", 1)}
		p.stockOf(3)
		p.alterWarehouse("CREATE TABLE flags (sold boolean); CREATE SEQUENCE attempts")
		p.passes(asRedshift...)
		p.alterWarehouse(setup)
		return p, asRedshift
	}
	raiseOnce := func(message, detail string) string {
		return fmt.Sprintf(`CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
			IF nextval('attempts') = 1 THEN RAISE '%s' USING ERRCODE = 'XX000', DETAIL = '%s'; END IF; RETURN NULL; END$$;
			CREATE TRIGGER fail BEFORE INSERT ON stock EXECUTE FUNCTION fail()`, message, detail)
	}
	t.Run("bad data", func(t *testing.T) {
		p, arguments := start(t, stockImport, raiseOnce("Value too long", "for type character(3)"))
		p.do("run", arguments...).Expect(1, "Value too long: for type character(3)")
	})
	t.Run("conflict", func(t *testing.T) {
		p, arguments := start(t, stockImport, raiseOnce("1023", "Serializable isolation violation on table - 1"))
		p.passes(arguments...)
	})
	t.Run("unique bool", func(t *testing.T) {
		p, arguments := start(t, checked, `INSERT INTO flags VALUES (true), (true);
			CREATE FUNCTION no_cast(boolean) RETURNS varchar LANGUAGE plpgsql AS $$BEGIN RAISE 'cannot cast type boolean'; END$$;
			UPDATE pg_cast SET castfunc = 'no_cast'::regproc WHERE castsource = 'bool'::regtype AND casttarget = 'varchar'::regtype`)
		p.do("run", arguments...).Expect(0, "WARN  unique(sold)")
	})
}

func TestAnyNameOfAMonitorOrCheckCanBeAccepted(t *testing.T) {
	var monitors, checks string
	for _, name := range []string{"files", "error", "deadline", "gates", "cut_short"} {
		monitors += "  " + name + ": {stat: item_scraped_count, min: 5}\n"
		checks += "      - {name: " + name + ", assert: id > 5}\n"
	}
	p := newProject(t, strings.Replace(stockImport, "    load:", "    checks:\n"+checks+"    load:", 1)+"monitors:\n"+monitors, nil)
	p.stockOf(3)
	for range 2 {
		p.do("run", "--run", "r").Expect(1, "FAIL  files")
		p.do("accept", "--run", "r", "--reason", "it is right").Expect(0)
	}
	p.do("run", "--run", "r").Expect(0)
	p.holdsStock(3)
}

func TestALoadCheckIsNeverTakenForAGate(t *testing.T) {
	p := newProject(t, stockImport+"load:\n  checks: [{name: cut_short, sql: select 1}]\n", nil)
	p.stockOf(3)
	p.do("run", "--run", "r").Expect(1, "FAIL  cut_short")
	p.do("accept", "--run", "r", "--reason", "it is right").Expect(2, "accept passes only")
}
