package jenkins_test

import (
	"bytes"
	"encoding/xml"
	"strings"
	"testing"

	"github.com/crawlgate/crawlgate/internal/verdict"
	"github.com/crawlgate/crawlgate/jenkins"
)

type parsedReport struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Suites   []struct {
		Name    string `xml:"name,attr"`
		Skipped int    `xml:"skipped,attr"`
		Cases   []struct {
			Name    string  `xml:"name,attr"`
			Failure *string `xml:"failure"`
			Output  string  `xml:"system-out"`
		} `xml:"testcase"`
	} `xml:"testsuite"`
}

func junit(t *testing.T, pipeline string, results ...verdict.Result) (string, parsedReport) {
	t.Helper()
	var out bytes.Buffer
	var parsed parsedReport
	if err := jenkins.WriteJUnit(&out, pipeline, results); err != nil {
		t.Fatal(err)
	}
	if err := xml.Unmarshal(out.Bytes(), &parsed); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	return out.String(), parsed
}

func TestJUnitHasASuitePerStageAndFailsOnlyFailures(t *testing.T) {
	text, got := junit(t, "shop.eu",
		verdict.Result{Stage: "monitor", Name: "volume", Status: verdict.Skip},
		verdict.Result{Stage: "check", Name: "range", Item: "a", Status: verdict.Fail, Observed: "7", Examples: []string{"http://a/1"}},
		verdict.Result{Stage: "monitor", Name: "lost_pages", Status: verdict.Warn, Message: "1 lost"},
		verdict.Result{Stage: "check", Name: "range", Item: "a", Status: verdict.Pass},
	)
	if got.Tests != 4 || got.Failures != 1 || len(got.Suites) != 2 || got.Suites[0].Name != "shop_eu.monitor" || got.Suites[0].Skipped != 1 {
		t.Fatal(text)
	}
	warned, checks := got.Suites[0].Cases[1], got.Suites[1].Cases
	if warned.Failure != nil || warned.Output != "WARNING: 1 lost" || *checks[0].Failure != "Observed: 7\nExample: http://a/1" || checks[1].Name != "range [a] #2" {
		t.Error(text)
	}
}

func FuzzJUnitIsWellFormed(f *testing.F) {
	for _, seed := range []string{"", "]]><x>&amp;", "\x00\x1b[31m\uffff", "\xff\xfe", `name="verdict" value="warn"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		written, got := junit(t, text, verdict.Result{Stage: text, Name: text, Item: text, Status: verdict.Fail, Message: text, Next: text})
		if got.Failures != 1 || len(got.Suites[0].Cases) != 1 || strings.Contains(written, `value="warn"`) {
			t.Error(written)
		}
	})
}
