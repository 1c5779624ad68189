package monitors

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/internal/testing/texttest"
)

const status429 = "downloader/response_status_count/429"

func TestRules(t *testing.T) {
	crawl := crawlOf(healthy(counts{
		"downloader/response_status_count/200": 700, status429: 200, "downloader/response_status_count/500": 60,
		"downloader/response_status_count/503": 40, "item_scraped_count/post": 1200, "elapsed_time_seconds": 0.1,
		"retry/count": 200, "retry/reason_count/429": 200,
	}))
	for _, c := range []struct {
		rule Rule
		want Status
		text string
	}{
		{Rule{Stat: stat.Scraped, Min: "1300", Max: "1300"}, Pass, "item_scraped_count is 1,300, expected at least 1,300 and at most 1,300"},
		{Rule{Stat: stat.Scraped, Min: "1301"}, Fail, "is 1,300, expected at least 1,301"},
		{Rule{Stat: stat.Exceptions, Max: "0"}, Pass, "is 0"},
		{Rule{Stat: stat.Exceptions, Min: "1"}, Fail, "is 0"},
		{Rule{Stat: "page_lost_reason_count/http_403", Max: "0"}, Pass, "is 0"},
		{Rule{Stat: "item_dropped_reason_count/post/views/gte", Max: "0"}, Pass, "is 0"},
		{Rule{Stat: "item_dropped_reason_count/post/views/file", Max: "0"}, Pass, "is 0"},
		{Rule{Stat: "item_dropped_reason_count/post/extra/contract", Max: "0"}, Pass, "is 0"},
		{Rule{Stat: stat.Elapsed, Max: "0.1"}, Pass, "is 0.1"},
		{Rule{Stat: stat.Retries, Max: "5"}, Fail, "200 × HTTP 429 Too Many Requests"},
		{Rule{Stat: status429, Per: stat.Requests, Max: "20%"}, Pass, "is 20% (200 of 1,000)"},
		{Rule{Stat: status429, Per: stat.Requests, Max: "0.19"}, Fail, "try forum.yaml " + page},
		{Rule{Stat: status429, Max: "1", Severity: SeverityWarn}, Warn, "at most 1"},
		{Rule{Stat: "downloader/response_status_count/5xx", Max: "99"}, Fail, "is 100"},
		{Rule{Stat: status429, Per: stat.Logins, Max: "20%"}, Fail, "cannot be evaluated: login/count is 0"},
		{Rule{Stat: "field_coverage/post/summary", Min: "95%"}, Fail, "is 91.7% (1,100 of 1,200)"},
		{Rule{Stat: "field_coverage/post/views", Min: "100%"}, Pass, "is 100%"},
		{Rule{Stat: "item_scraped_count/user", In: []string{"50", "100"}}, Pass, "one of 50, 100"},
		{Rule{Stat: "item_scraped_count/user", In: []string{"50"}}, Fail, "is 100"},
		{Rule{Stat: stat.FinishReason, In: []string{stat.ItemLimit}}, Fail, "finish_reason is finished"},
		{Rule{Stat: "item_scraped_count/post", Change: "20%"}, Pass, "within 20% of 1,000, the median of 3 runs"},
		{Rule{Stat: "item_scraped_count/post", Change: "19%"}, Fail, "is 1,200"},
		{Rule{Stat: "item_scraped_count/post", Change: "-1%"}, Pass, "at most 1% below"},
		{Rule{Stat: "item_scraped_count/post", Change: "+199"}, Fail, "at most 199 above"},
		{Rule{Stat: "downloader/response_status_count/200", Change: "+1%"}, Pass, "is 700"},
		{Rule{Stat: "downloader/response_status_count/200", Per: stat.Requests, Change: "10%"}, Fail, "is 0.7"},
		{Rule{Stat: stat.Retries, Change: "50%"}, Fail, "of 0,"},
		{Rule{Stat: stat.Scraped, Growth: "1", Every: time.Minute}, Skip, "only during the crawl"},
		{Rule{Expr: `stats.item_scraped_count > 1000 && stats.finish_reason == "finished"`}, Pass, "finish_reason = finished"},
		{Rule{Expr: `stats["` + status429 + `"] / stats["downloader/request_count"] < 1/10`}, Fail, "429 = 200"},
		{Rule{Expr: `stats["login/count"] == 0`}, Pass, "login/count = 0"},
		{Rule{Expr: `!(stats.page_lost_count / stats["login/count"] > 0.1)`}, Fail, "divides by zero"},
	} {
		c.rule.Name = "mine"
		wantResult(t, first(t, suiteOf(t, forum, c.rule).Judge(crawl), "mine"), c.want, c.text)
	}
}

func TestMistakesInRules(t *testing.T) {
	limited := func(name string) Rule { return Rule{Stat: name, Max: "5"} }
	for _, c := range []struct {
		rule       Rule
		path, text string
	}{
		{limited("item_droped_count"), "mine.stat", `did you mean "item_dropped_count"`},
		{limited("item_droped_count/post"), "mine.stat", `did you mean "item_dropped_count/post"`},
		{limited("downloader/response_status/429"), "mine.stat", `did you mean "` + status429},
		{limited("item_dropped_count/posts"), "mine.stat", `unknown item "posts" in stat "item_dropped_count/posts"; did you mean "item_dropped_count/post"`},
		{limited("field_missing_count/post/summery"), "mine.stat", `did you mean "field_missing_count/post/summary"`},
		{limited("item_dropped_reason_count/user/views/required"), "mine.stat", `unknown field "views"`},
		{limited("page_empty_count/artikel"), "mine.stat", `did you mean "page_empty_count/article"`},
		{limited("downloader/response_status_count"), "mine.stat", "counted as downloader/response_status_count/<code>"},
		{limited("downloader/response_status_count/42"), "mine.stat", "a status code"},
		{limited("retry/count/503"), "mine.stat", "counted as retry/count"},
		{limited("page_lost_reason_count/time_out"), "mine.stat", `did you mean "page_lost_reason_count/timeout"`},
		{limited("page_lost_reason_count/403"), "mine.stat", `did you mean "page_lost_reason_count/http_403"`},
		{limited("retry/reason_count/http_503"), "mine.stat", `did you mean "retry/reason_count/503"`},
		{limited("item_dropped_reason_count/post/views/gt"), "mine.stat", `did you mean "item_dropped_reason_count/post/views/gte"`},
		{limited("log_count/ERROR"), "mine.stat", "unknown stat"},
		{limited("field_coverage/post/views"), "mine.max", "between 0 and 1"},
		{Rule{Stat: stat.Lost, Per: "downloader/requests_count", Max: "1%"}, "mine.per", `"downloader/request_count"`},
		{Rule{Stat: stat.Lost}, "mine", "could never fail"},
		{Rule{Stat: stat.Lost, Max: "5%"}, "mine.max", "Add per"},
		{Rule{Stat: stat.Lost, Max: "few"}, "mine.max", "not a number"},
		{Rule{Stat: stat.Lost, Min: "-1"}, "mine.min", "negative"},
		{Rule{Stat: stat.Lost, Min: "9", Max: "5"}, "mine.min", "nothing could pass"},
		{Rule{Stat: stat.Lost, In: []string{"1", "x"}}, "mine.in.1", "not a number"},
		{Rule{Stat: stat.Lost, Growth: "1"}, "mine.growth", "every: 5m"},
		{Rule{Stat: stat.Lost, Max: "1", Severity: "warning"}, "mine.severity", "warn"},
		{Rule{Stat: stat.Lost, Max: "1", Every: -1}, "mine.every", "30s"},
		{Rule{Stat: stat.FinishReason, Max: "1"}, "mine.max", "use in"},
		{Rule{Stat: stat.FinishReason, In: []string{"finishd"}}, "mine.in.0", `did you mean "finished"`},
		{Rule{Stat: stat.Lost, Expr: "true"}, "mine.expr", "not both"},
		{Rule{Expr: "stats.item_droped_count < 5"}, "mine.expr", `did you mean "item_dropped_count"`},
		{Rule{Expr: `stats["item_dropped_count/usr"] < 5`}, "mine.expr", `did you mean "item_dropped_count/user"`},
		{Rule{Expr: `stats["item_" + "x"] < 5`}, "mine.expr", "name each stat in full"},
		{Rule{Expr: "item_dropped_count < 5"}, "mine.expr", "stats.item_scraped_count"},
		{Rule{Expr: "stats.item_dropped_count <"}, "mine.expr", "column"},
		{Rule{Expr: "stats.item_dropped_count + 1"}, "mine.expr", "bool"},
		{Rule{Expr: "stats.finish_reason > 1"}, "mine.expr", "string"},
		{Rule{Expr: "stats.item_dropped_count < 5", Max: "1"}, "mine.max", "does not apply"},
		{Rule{Name: "volumes", Severity: SeverityOff}, "volumes", `did you mean "volume"`},
		{Rule{Name: "volume", Min: "5"}, "volume.min", "adjust volume with change"},
		{Rule{Name: "volume", Change: "30"}, "volume.change", "a percentage"},
		{Rule{Name: "volume", Change: "30%", Max: "20%"}, "volume.max", "keep one"},
		{Rule{Name: "items", Min: "5%"}, "items.min", "a count"},
		{Rule{Name: "dropped", Max: "120%"}, "dropped.max", "a percentage"},
	} {
		if c.rule.Name == "" {
			c.rule.Name = "mine"
		}
		_, err := NewSuite(forum, []Rule{c.rule})
		if list, _ := errors.AsType[problem.List](err); len(list) != 1 || strings.Join(list[0].Path, ".") != c.path {
			t.Errorf("%+v: want one mistake at %s, got %v", c.rule, c.path, err)
		} else {
			texttest.Want(t, list[0].Message, c.text)
		}
	}
	_, err := NewSuite(forum, []Rule{{Name: "a", Stat: "x", Max: "1"}, {Name: "b"}}, Monitor{Name: "a"})
	texttest.Want(t, err.Error(), "a.stat: unknown", "b: monitor", "a: the monitor has no Judge", "a: two monitors")
}

func TestCustomMonitors(t *testing.T) {
	for _, c := range []struct {
		judge func(Crawl) []Result
		want  Status
		text  string
	}{
		{func(Crawl) []Result { return []Result{{Status: Fail, Message: "too few", Value: new(math.NaN())}} }, Warn, "too few"},
		{func(Crawl) []Result { panic("oh no") }, Fail, "panicked: oh no"},
		{func(Crawl) []Result { return nil }, Fail, "no result"},
		{func(Crawl) []Result { return []Result{{}} }, Fail, `the status ""`},
	} {
		suite, err := NewSuite(forum, nil, Monitor{Name: "mine", Severity: SeverityWarn, Judge: c.judge})
		if err != nil {
			t.Fatal(err)
		}
		result := first(t, suite.Judge(crawlOf(healthy(nil))), "mine")
		wantResult(t, result, c.want, c.text)
		if result.Value != nil || result.Stage != "monitor" {
			t.Errorf("%+v", result)
		}
	}
}

func TestEveryStatIsKnownAndDocumented(t *testing.T) {
	source, err := parser.ParseFile(token.NewFileSet(), "../internal/stat/stat.go", nil, 0)
	manual, readErr := os.ReadFile("../docs/monitors.md")
	if err = errors.Join(err, readErr); err != nil {
		t.Fatal(err)
	}
	ast.Inspect(source, func(node ast.Node) bool {
		if constant, ok := node.(*ast.ValueSpec); ok && len(constant.Values) == 1 {
			if literal, ok := constant.Values[0].(*ast.BasicLit); ok {
				name := strings.Trim(literal.Value, `"`)
				if f, known := familyOf(name); known && !f.total {
					name = f.form()
				} else if !known && !slices.Contains(finishReasons, name) {
					t.Errorf("the catalog lacks %s", name)
				}
				if !strings.Contains(string(manual), "`"+name+"`") {
					t.Errorf("docs/monitors.md lacks `%s`", name)
				}
			}
		}
		return true
	})
}

func TestEveryReasonOfTheCrawlerIsKnown(t *testing.T) {
	var paths []string
	for _, folder := range []string{"crawler", "crawler/internal/fetch", "internal/crawl/*", "internal/crawl/*/*"} {
		files, _ := filepath.Glob("../" + folder + "/*.go")
		paths = append(paths, files...)
	}
	literal := regexp.MustCompile(`(?:Failure\{Reason: |\breason(?:, err)? :?= |filter\(t, |FilteredReason, )"([a-z_]+[a-z])"`)
	found := 0
	for _, path := range paths {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range literal.FindAllStringSubmatch(string(source), -1) {
			found++
			if !slices.Contains(pageReasons, match[1]) && !strings.HasSuffix(path, "_test.go") {
				t.Errorf("%s counts the reason %s; add it to pageReasons and docs/monitors.md", path, match[1])
			}
		}
	}
	if found == 0 {
		t.Error("no reason was found in the crawler's source")
	}
}

// A rule that passes the check must be judged without a panic.
func FuzzRule(f *testing.F) {
	f.Add("mine", "field_coverage/post/views", "", "50%", "-5", "")
	f.Add("mine", "item_dropped_reason_count/post/id/", stat.Requests, "1e3", "+.5 %", "")
	f.Add("mine", stat.Lost, "", "", " 0", "")
	f.Add("volume", "", "", "", "30%", "")
	f.Add("mine", "", "", "", "", "1 / stats.page_lost_count > 2")
	f.Fuzz(func(t *testing.T, name, statName, per, most, change, expr string) {
		suite, err := NewSuite(forum, []Rule{{Name: name, Stat: statName, Per: per, Max: Amount(most), Change: Amount(change), Expr: expr}})
		if err != nil {
			return
		}
		for _, result := range append(suite.Judge(crawlOf(healthy(nil))), suite.Judge(Crawl{})...) {
			if result.Observed == "no verdict" {
				t.Error(result.Message)
			}
		}
	})
}
