package report

import (
	"fmt"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/crawlgate/crawlgate/internal/figure"
	"github.com/crawlgate/crawlgate/internal/timespan"
	"github.com/crawlgate/crawlgate/internal/verdict"
)

func TestSummaryOfAFailedRun(t *testing.T) {
	var out strings.Builder
	Summary(&out, redesignedRun(), "output/bookshop/421", false)
	want := `FAIL  dropped  books  1,204 of 4,000 items dropped (30.1%), limit 10%
      1,198 × price is missing, e.g. https://books.example.org/book/1049
      e.g. https://books.example.org/book/1053
      Next: crawlgate try bookshop.yaml https://books.example.org/book/1049

WARN  lost_pages  12 of 4,696 pages lost (0.3%)
      12 × HTTP 503

pages    4,696 queued → 4,677 fetched (12 lost, 7 missing)
books    4,000 found → 2,796 stored (1,204 dropped)
authors  421 found → 412 stored (9 repeated)
results  1 failed, 1 warned, 2 passed, 1 skipped
report   output/bookshop/421/report.html

FAIL  Stopped at the monitor gate (bookshop, run jenkins-nightly-421, 2026-03-21, 1 min 34 s)
      Nothing was loaded: the warehouse is as it was.
`
	if out.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &out, want)
	}
}

func TestVerdictWhereverTheRunStopped(t *testing.T) {
	for _, test := range []struct {
		status Status
		stages int
		loaded bool
		want   []string
	}{
		{Pass, 6, true, []string{"Passed every gate", "Loaded 4,158 rows", "412 exported → 412 loaded"}},
		{Pass, 2, false, []string{"Passed up to monitor", "Nothing is loaded yet: the next stage is export"}},
		{Pass, 0, false, []string{"No stage has run yet", "the next stage is crawl"}},
		{Fail, 4, false, []string{"Stopped at the reconcile gate", "Nothing was loaded"}},
		{Fail, 6, false, []string{"Stopped at the load gate", "Nothing was loaded"}},
		{Fail, 5, true, []string{"Stopped at the check gate", "had already loaded 4,158 rows"}},
		{Error, 0, false, []string{"Could not start", "Nothing was loaded"}},
		{Error, 3, false, []string{"Could not finish the export stage"}},
		{Interrupted, 1, false, []string{"Interrupted at the crawl stage", "To resume"}},
	} {
		run := passingRun(1)
		run.Status, run.Stages = test.status, run.Stages[:test.stages]
		if test.stages > 0 {
			run.Stages[test.stages-1].Status = test.status
		}
		if !test.loaded {
			run.Loaded = nil
		}
		var out strings.Builder
		Summary(&out, run, "", false)
		wantAll(t, out.String(), test.want...)
		wantAll(t, pageText(t, run, History{}), test.want[0])
	}
}

func TestARefusedLoadIsNotBlamedOnAStageThatPassed(t *testing.T) {
	run := passingRun(1)
	run.Status, run.Stages, run.Loaded = Fail, run.Stages[:2], nil
	run.Results = append(run.Results, verdict.Result{Stage: "load", Name: "gates", Status: verdict.Fail})
	wantAll(t, run.headline(), "Stopped at the load gate")
}

func TestAlertsAndAcceptancesAreTold(t *testing.T) {
	run := badDataRun()
	run.Accepted = []Acceptance{{By: "ops", Reason: "a sale", At: run.Started, Stage: "monitor"}}
	var out strings.Builder
	Summary(&out, run, "", false)
	for _, text := range []string{out.String(), pageText(t, run, History{})} {
		wantAll(t, text, "slack (alerts[0], on fail) was delivered", "was skipped: its address is empty",
			"pagerduty (alerts[2], on fail) was NOT delivered after 3 attempts: HTTP 500", "ops passed the failed monitor gate at 2026-03-21 02:14 UTC: a sale")
	}
	wantAll(t, written(t, run, History{}, MetricsFile), `crawlgate_undelivered_alerts{pipeline="bookshop"} 1`)
}

func TestPrintResultsShowsRowsAndPasses(t *testing.T) {
	var out strings.Builder
	PrintResults(&out, badDataRun().Results, true)
	wantAll(t, out.String(), "\x1b[1;31mFAIL\x1b[0m", "      Zero           0.00   NULL\n", `A Year at Sea  0.00   ""`, "the crawl finished\n", "1 failed, 4 passed, 1 skipped\n")
}

func TestPrintRuns(t *testing.T) {
	wide := Run{Run: "標題", Date: "2026-03-22", Status: Running}
	var out strings.Builder
	PrintRuns(&out, []Run{wide, redesignedRun(), passingRun(1)}, false)
	want := `RUN                  DATE        STARTED               STATUS   STAGE    ITEMS  LOADED  CAUSE
標題                 2026-03-22  -                     running  -            0       -
jenkins-nightly-421  2026-03-21  2026-03-21 02:14 UTC  fail     monitor  3,208       -  dropped books: 1,204 of 4,000 items dropped (30.1%), limit 10% (+1 more)
jenkins-nightly-401  2026-03-01  2026-03-01 02:14 UTC  pass     load     4,158   4,158
`
	if out.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &out, want)
	}
}

func TestPrintProfile(t *testing.T) {
	var out strings.Builder
	PrintProfile(&out, bookProfile(4000, 1000, 21.5))
	wantAll(t, strings.Join(strings.Fields(out.String()), " "),
		"books: 4,000 rows, 4 columns", "genre string 75% 1,000 2 0 ▄█", "price 24.5 14.13 4 7.5 21.5 33 71 2 0", "title 4 37.21 98 0", "fiction (2,100), travel (900)")
}

func TestFiguresDoNotMislead(t *testing.T) {
	got := fmt.Sprint([]string{figure.RoughPercent(0), figure.RoughPercent(1e-6), figure.RoughPercent(0.99999), figure.RoughPercent(1), figure.Compact(0.000123), figure.Compact(-1234567.899), timespan.Elapsed(59.99), timespan.Elapsed(7260)})
	if want := "[0% <0.1% >99.9% 100% 0.000123 -1,234,567.9 1 min 0 s 2 h 1 min]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzTextCannotDriveTheTerminal(f *testing.F) {
	for _, seed := range []string{"\x1b[2J\x1b]0;title\a", "a\rb\b", "\u009b31m\x9b31m", "\u202eabc", "x\nPASS  forged"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		run := runOf("x" + text)
		var out strings.Builder
		Summary(&out, run, text, false)
		PrintResults(&out, run.Results, false)
		PrintRuns(&out, []Run{run}, false)
		PrintProfile(&out, run.Profiles[0])
		drives := func(r rune) bool { return r != '\n' && unicode.IsControl(r) || r == '\u202e' }
		if got := out.String(); !utf8.ValidString(got) || strings.ContainsFunc(got, drives) || strings.Contains(got, "\nPASS") {
			t.Errorf("%q", got)
		}
	})
}
