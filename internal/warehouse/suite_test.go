package warehouse

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/testing/bigquerytest"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
	"github.com/crawlgate/crawlgate/internal/verdict"
	"github.com/crawlgate/crawlgate/internal/warehouse/backend"
	"github.com/crawlgate/crawlgate/internal/warehouse/sqltx"
	"github.com/crawlgate/crawlgate/items"
)

func TestMain(m *testing.M) {
	if job := os.Getenv(childJob); job != "" {
		loadAsChild(job)
	}
	goleak.VerifyTestMain(m)
}

// portable holds on every warehouse, and needs no more than one schema and its owner's rights. Each case gets an empty one.
var portable = []func(*site){
	arbitraryValuesComeBackUnchanged, awkwardTextStaysOneRecord, aLoneNullIsARow, aRowOfSixteenMebibytes, columnsHaveProperTypes, aChangedExportIsRefused,
	replaceKeepsOneRun, partitionKeepsEachDate, mergeUpserts, anEmptyExport, olderRunsNeedRollback, modesChange, keysChange, similarKeysStayApart,
	aRepeatChangesNothing, aRepeatRepairs, loadsAreRecorded, fieldsComeAndGo, foreignTablesAreRefused, replacementsAreJudged,
	theShopExampleLoads, failedChecksRollBack, failedStatementsRollBack, checksRunAlone, everyKindOfCheckJudges, aRefusedFirstLoadLeavesNothing,
	aValueThatDoesNotFitIsNamed, aCancelledLoadLeavesTheOldRows,
}

// suite holds on every warehouse that runs here. Each case gets an empty database.
var suite = slices.Concat(portable, []func(*site){
	tablesInOtherSchemas, onlyDifferencesAreWritten, valuesOfEveryTypeAreUpdatedInPlace, loadsTakeTurns, aKilledLoadLeavesTheOldRows,
})

// constraintSuite needs a warehouse that enforces constraints.
var constraintSuite = []func(*site){aFailureInOneTableKeepsThemAll, referencesStayWhole, uniqueValuesMaySwap, addedColumnsOutliveARewrite}

// ddlSuite needs a warehouse whose DDL is part of a transaction.
var ddlSuite = []func(*site){otherReadersAgreeOnTheCSV, typesChange, viewsAndGrantsSurvive, userSQLIsInThePipelinesZone, oddPathsLoad}

// serverSuite needs a warehouse that can be read while it is loaded.
var serverSuite = []func(*site){readersSeeOldOrNew, aRestartLeavesTheOldRows}

func runSuite(t *testing.T, kind string, open func(*site), cases ...[]func(*site)) {
	t.Run(kind, func(t *testing.T) {
		for _, test := range slices.Concat(cases...) {
			name := filepath.Ext(runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name())[1:]
			t.Run(name, func(t *testing.T) {
				s := &site{T: t, kind: kind}
				open(s)
				test(s)
			})
		}
	})
}

func TestWarehouses(t *testing.T) {
	runSuite(t, "duckdb", func(s *site) {
		s.Parallel()
		s.address = "duckdb:" + filepath.Join(s.TempDir(), "new folder", "shop.duckdb")
	}, suite, constraintSuite, ddlSuite, []func(*site){aTriggerMayOnlyAddElsewhere, keysIgnoreTheCollation})
	server, databases := testenv.Postgres(t, "fsync=off"), 0
	for kind, own := range map[string][]func(*site){
		"postgres": append(postgresSuite, lackingRightsAreNamed, swallowedRowsAreNoticed, deferredTriggersAreWatched, triggersMayNotAlterValues, noAdviceToCascade),
		"redshift": {lackingRightsAreNamed, swallowedRowsAreNoticed, redshiftErrorsAreClassed, aBoolIsNeverCastToText},
	} {
		runSuite(t, kind, func(s *site) {
			databases++
			s.server, s.address = server, server.URL+"/postgres"
			s.exec(fmt.Sprintf("CREATE DATABASE d%d STRATEGY file_copy", databases))
			s.address = fmt.Sprintf("%s/d%d", strings.Replace(server.URL, "postgres", kind, 1), databases)
		}, suite, constraintSuite, ddlSuite, serverSuite, own)
	}
}

// TestRealRedshift creates and drops a database for each case, on the cluster of an address such as redshift://USER:PASSWORD@HOST/dev.
// With iam_role in it, CRAWLGATE_TEST_REDSHIFT_BUCKET must be s3://BUCKET.
func TestRealRedshift(t *testing.T) {
	cluster, err := url.Parse(os.Getenv("CRAWLGATE_TEST_REDSHIFT"))
	if err != nil || cluster.Scheme == "" {
		t.Skip("CRAWLGATE_TEST_REDSHIFT names no cluster")
	}
	runSuite(t, "redshift", func(s *site) {
		own, admin := *cluster, &site{T: t, address: cluster.String()}
		own.Path = "/crawlgate_test_" + strings.ToLower(rand.Text())
		admin.exec("CREATE DATABASE " + own.Path[1:])
		s.Cleanup(func() { admin.exec("DROP DATABASE " + own.Path[1:]) })
		s.address, s.scratch = own.String(), os.Getenv("CRAWLGATE_TEST_REDSHIFT_BUCKET")+own.Path
	}, portable)
}

// site is one test on one warehouse.
type site struct {
	*testing.T
	kind, address string
	server        *testenv.Server // nil for DuckDB, BigQuery and a real cluster
	bigQuery      *bigquerytest.Server
	scratch       string // for Redshift's COPY
	runs          int
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) connected(use func(sqltx.Warehouse)) {
	s.Helper()
	s.must(withWarehouse(s.Context(), s.address, false, func(db backend.Warehouse) error {
		s.Helper()
		use(db.(sqltx.Warehouse))
		return nil
	}))
}

func (s *site) exec(statements ...string) {
	s.Helper()
	s.connected(func(db sqltx.Warehouse) {
		for _, statement := range statements {
			if err := db.SQL().Exec(s.Context(), s.own(statement)); err != nil {
				s.Fatalf("%s: %v", statement, err)
			}
		}
	})
}

// own gives a statement the warehouse's names for types.
func (s *site) own(statement string) string {
	return strings.NewReplacer(map[string][]string{
		"mysql":    {"AS text", "AS char", " text[]", " longtext", " text", " varchar(200)", "as integer", "as signed"},
		"bigquery": {" text", " string", "varchar", "string"},
	}[s.kind]...).Replace(statement)
}

func (s *site) ddlCommits() bool { return kindOf(s.address).Transactional != nil }

func (s *site) schema() (name string) {
	s.connected(func(db sqltx.Warehouse) {
		var err error
		name, err = db.DefaultSchema(s.Context())
		s.must(err)
	})
	return name
}

func (s *site) describe(schema, table string) (found *backend.Relation) {
	s.connected(func(db sqltx.Warehouse) {
		var err error
		found, err = db.Describe(s.Context(), backend.Name{Catalog: db.Traits().Catalog, Schema: schema, Table: table})
		s.must(err)
	})
	return found
}

func (s *site) cells(db sqltx.Warehouse, query string) (table [][]sql.NullString) {
	s.Helper()
	rows, err := db.SQL().QueryContext(s.Context(), s.own(query))
	s.must(err)
	defer func() { s.must(rows.Close()) }()
	for rows.Next() {
		names, _ := rows.Columns()
		row, pointers := make([]sql.NullString, len(names)), make([]any, len(names))
		for i := range row {
			pointers[i] = &row[i]
		}
		table = append(table, row)
		s.must(rows.Scan(pointers...))
	}
	s.must(rows.Err())
	return table
}

// sees compares a query's result with text such as "1:a 2:-", where - is NULL.
func (s *site) sees(db sqltx.Warehouse, query, want string) {
	s.Helper()
	var rows []string
	for _, row := range s.cells(db, query) {
		var cells []string
		for _, cell := range row {
			if !cell.Valid {
				cell.String = "-"
			}
			cells = append(cells, strings.TrimSuffix(cell.String, "T00:00:00Z"))
		}
		rows = append(rows, strings.Join(cells, ":"))
	}
	if got := strings.Join(rows, " "); got != want {
		s.Errorf("%s\n got %.300q\nwant %.300q", query, got, want)
	}
}

func (s *site) gives(query, want string) {
	s.Helper()
	s.connected(func(db sqltx.Warehouse) {
		s.Helper()
		s.sees(db, query, want)
	})
}

const allNotes = "SELECT id, note FROM notes ORDER BY id, note"

func (s *site) holds(want string) {
	s.Helper()
	s.gives(allNotes, want)
}

// data is an item type with its rows.
type data struct {
	*items.Type
	rows []items.Row
}

// item builds data from fields such as "id:int note:string" and rows such as "1:a 2:-". A field id is the key.
func item(name, fields, rows string) data {
	d := data{Type: &items.Type{Name: name}}
	for field := range strings.FieldsSeq(fields) {
		name, kind, _ := strings.Cut(field, ":")
		d.Fields = append(d.Fields, items.Field{Name: name, Kind: items.Kind(kind)})
		if name == "id" {
			d.Key = []string{"id"}
		}
	}
	for text := range strings.FieldsSeq(rows) {
		var row items.Row
		for i, cell := range strings.Split(text, ":") {
			row = append(row, items.Value{})
			if cell != "-" {
				row[i] = valueOf(d.Fields[i].Kind, cell)
			}
		}
		d.rows = append(d.rows, row)
	}
	return d
}

func notes(rows string) data { return item("notes", "id:int note:string", rows) }

// job exports a new run for a day of March 2026. Each run starts after the one before.
func (s *site) job(mode Mode, day int, all ...data) Input {
	s.Helper()
	s.runs++
	job := Input{Address: s.address, Scratch: s.scratch, Pipeline: "shop", Run: fmt.Sprintf(`run '%d\`, s.runs), Date: fmt.Sprintf("2026-03-%02d", day),
		Started: time.Unix(1.8e9+int64(s.runs), 123456789), Dir: filepath.Join(s.TempDir(), "note=[x]*"), Targets: map[string]Target{}}
	source := export.Memory{}
	files := export.Job{Dir: job.Dir, Pipeline: job.Pipeline, Run: job.Run, Source: source, Formats: []export.Format{export.JSONLines, export.Parquet}}
	for _, d := range all {
		files.Types, source[d.Name], job.Targets[d.Name] = append(files.Types, d.Type), d.rows, Target{Mode: mode}
	}
	var err error
	job.Manifest, err = export.Write(s.Context(), files)
	s.must(err)
	return job
}

func (s *site) loads(job Input) Outcome {
	s.Helper()
	outcome, err := Load(s.Context(), job)
	s.must(err)
	if verdict.Worst(outcome.Results) == verdict.Fail {
		s.Fatalf("refused: %+v", outcome.Results)
	}
	for _, table := range job.Manifest.Items {
		if rows, ok := outcome.Rows[table.Item]; !ok || rows != table.Rows {
			s.Errorf("%d rows are reported for %s, want %d", rows, table.Item, table.Rows)
		}
	}
	return outcome
}

// refuses wants a failed result that has each of the words.
func (s *site) refuses(job Input, words ...string) {
	s.Helper()
	outcome, err := Load(s.Context(), job)
	s.must(err)
	var said string
	for _, result := range outcome.Results {
		if result.Status == verdict.Fail && result.Stage == "load" && result.Name != "" {
			said += strings.Join(append(result.Details, result.Name, result.Message, result.Next), "\n")
		} else if strings.HasPrefix(result.Message, "loaded") {
			s.Errorf("a refused load says %q", result.Message)
		}
	}
	s.Log(said)
	for _, word := range words {
		if !strings.Contains(said, word) || outcome.Rows != nil {
			s.Errorf("no refusal with %q in %+v", word, outcome)
		}
	}
}

func takeOver(job Input) Input {
	for name, target := range job.Targets {
		target.TakeOver = true
		job.Targets[name] = target
	}
	return job
}

var modes = []Mode{Replace, Partition, Merge}

// eachMode runs a case under each mode, dropping the table notes in between.
func (s *site) eachMode(test func(Mode)) {
	for _, mode := range modes {
		s.Log("mode", mode)
		test(mode)
		s.exec("DROP TABLE IF EXISTS notes")
	}
}
