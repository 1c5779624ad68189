package report

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/crawlgate/crawlgate/internal/verdict"
	"github.com/crawlgate/crawlgate/monitors"
)

func written(t *testing.T, run Run, history History, name string) string {
	t.Helper()
	dir := t.TempDir()
	if err := Write(dir, run, history); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func TestRunsSurviveTheirFile(t *testing.T) {
	loadedNothing := passingRun(1)
	loadedNothing.Loaded = map[string]int64{}
	for _, run := range []Run{passingRun(1), redesignedRun(), badDataRun(), loadedNothing, runOf(markup + "\x00\n標")} {
		dir := t.TempDir()
		if err := Write(dir, run, History{}); err != nil {
			t.Fatal(err)
		}
		if got, err := Read(filepath.Join(dir, JSONFile)); err != nil || !reflect.DeepEqual(got, run) {
			t.Errorf("got %+v, %v\nwant %+v", got, err, run)
		}
	}
}

func TestAnEmptyRunHasEveryPromisedField(t *testing.T) {
	got := gjson.Get(written(t, Run{}, History{}, JSONFile), "@ugly").Raw
	if want := `{"format":1,"pipeline":"","run":"","date":"","status":"","stats":{},"results":[]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestANumberThatJSONLacksDoesNotCostTheFile(t *testing.T) {
	run := Run{Stats: monitors.Stats{Numbers: map[string]float64{"a": math.Inf(1), "b": 2}}, Results: []verdict.Result{{Name: "metric", Value: new(math.NaN()), Usual: new(math.Inf(-1))}}}
	got := gjson.Get(written(t, run, History{}, JSONFile), "[stats,results.0.name,results.0.value]|@ugly").Raw
	if got != `[{"b":2},"metric"]` || len(run.Stats.Numbers) != 2 || run.Results[0].Value == nil {
		t.Errorf("got %s from %+v", got, run)
	}
}

// The fixture is never rewritten: every later version must open it.
func TestFormat1StillOpens(t *testing.T) {
	run, err := Read("testdata/format1.json")
	if err != nil {
		t.Fatal(err)
	}
	again, err := run.JSON()
	fixture, _ := os.ReadFile("testdata/format1.json")
	if err != nil || run.Status != Warn || run.Loaded["books"] != 2 || !reflect.DeepEqual(gjson.ParseBytes(again).Value(), gjson.ParseBytes(fixture).Value()) {
		t.Errorf("%v: the fixture came back as %s", err, again)
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"status": {"new": "shape"}, "format": 2}`: "has format 2, and this crawlgate reads formats up to 1; upgrade",
		`{"format": 1, "pipel`:                      "is damaged",
		`{"name": "other"}`:                         "is not a run.json",
	} {
		path := filepath.Join(t.TempDir(), JSONFile)
		save(t, path, text)
		if _, err := Read(path); err == nil || !strings.Contains(err.Error(), path+" "+want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestAReaderNeverSeesHalfAFile(t *testing.T) {
	dir := t.TempDir()
	write := func() {
		if err := Write(dir, redesignedRun(), History{}); err != nil {
			t.Error(err)
		}
	}
	write()
	var writers sync.WaitGroup
	for range 20 {
		writers.Go(write)
	}
	for range 200 {
		if _, err := Read(filepath.Join(dir, JSONFile)); err != nil {
			t.Error(err)
		}
	}
	writers.Wait()
}

func TestOneUnwritableFileSparesTheOthersAndLeavesNoDraft(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, JUnitFile), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := Write(dir, passingRun(1), History{}); err == nil || !strings.Contains(err.Error(), JUnitFile) {
		t.Errorf("got %v, want an error that names the file", err)
	}
	entries, _ := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if !slices.Equal(names, []string{JUnitFile, MetricsFile, StyleFile, HTMLFile, JSONFile}) {
		t.Errorf("the folder holds %v", names)
	}
}

func TestMetrics(t *testing.T) {
	run := redesignedRun()
	odd := verdict.Result{Stage: "check", Name: "a \"b\"\\\n\xff", Status: verdict.Pass, Value: new(12345678901.0)}
	run.Results = append(run.Results, odd, odd)
	text := written(t, run, History{}, MetricsFile)
	wantAll(t, text,
		"# TYPE crawlgate_run_status gauge\n"+`crawlgate_run_status{pipeline="bookshop",status="pass"} 0`+"\n",
		`crawlgate_run_status{pipeline="bookshop",status="fail"} 1`,
		`crawlgate_run_loaded{pipeline="bookshop"} 0`,
		`crawlgate_run_started_timestamp_seconds{pipeline="bookshop"} 1774059240`,
		`crawlgate_stat{pipeline="bookshop",stat="item_dropped_count/books"} 1204`,
		`crawlgate_result{pipeline="bookshop",stage="monitor",name="dropped",item="books",status="fail"} 1`,
		`crawlgate_result_value{pipeline="bookshop",stage="check",name="a \"b\"\\\n`+"\uFFFD"+`",item="",repeat="2"} 12345678901`,
	)
	if strings.Count(text, run.Run) != 1 || strings.Count(text, "# TYPE crawlgate_stat ") != 1 || strings.Contains(text, "loaded_rows") {
		t.Error(text)
	}
	wantAll(t, written(t, passingRun(1), History{}, MetricsFile), `crawlgate_loaded_rows{pipeline="bookshop",item="authors"} 412`)
}

func BenchmarkWrite(b *testing.B) {
	dir, run, history := b.TempDir(), badDataRun(), sampleHistory()
	for b.Loop() {
		if err := Write(dir, run, history); err != nil {
			b.Fatal(err)
		}
	}
}
