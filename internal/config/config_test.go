package config

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/crawlgate/crawlgate/internal/secret"
	"github.com/crawlgate/crawlgate/internal/sqltext"
)

const valid = `name: shop
crawl:
  start:
    - {url: "https://example.org/", page: list}
  pages:
    list:
      item: books
      rows: li
      fields:
        title: h2
        views: {css: .views, regex: '\d+'}
items:
  books:
    key: title
    fields:
      title: {type: string, validate: required}
      views: int
    checks:
      - {range: views, min: 0}
`

func resolve(t testing.TB, text string, values Values) (*Pipeline, error) {
	path := filepath.Join(t.TempDir(), "shop.yaml")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	file, err := Read(path, "crawlgate", Program{})
	if err != nil {
		return nil, err
	}
	return file.Resolve(values)
}

func mustResolve(t *testing.T, text string, vars ...string) *Pipeline {
	t.Helper()
	values := Values{Vars: map[string]string{}, Date: "2026-03-01"}
	for _, pair := range vars {
		name, value, _ := strings.Cut(pair, "=")
		values.Vars[name] = value
	}
	p, err := resolve(t, text, values)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func edit(from, to string) string { return strings.Replace(valid, from, to, 1) }

func TestEachMistakeHasItsLine(t *testing.T) {
	for text, want := range map[string]string{
		edit("regex:", "regexp:"):                                               `:11: unknown key "regexp" in field views; did you mean "regex"?`,
		edit("https://example.org/", "example.org/list"):                        `:4: "example.org/list" has no scheme`,
		edit("rows: li", "rows: div["):                                          `:8: bad CSS selector "div["`,
		edit("required", "requird"):                                             `:16: unknown rule "requird"; did you mean "required"?`,
		edit("views: int", "views: integer"):                                    `:17: unknown type "integer"`,
		edit("page: list", "page: lists"):                                       `:4: unknown page "lists"; did you mean "list"?`,
		edit("item: books", "item: book"):                                       `:7: unknown item "book"; did you mean "books"?`,
		edit("views: {css", "view: {css"):                                       `:11: books has no field "view"; did you mean "views"?`,
		edit("        title: h2\n", ""):                                         `:6: page list has no selector for title, which books requires`,
		edit("range: views", "range: view"):                                     `:19: `,
		edit("title: h2", "title: {from: title}"):                               `:10: the field title reads itself, in a circle`,
		edit("title: h2", "title: {css: [data-x]}"):                             `:10: css takes one value (quote it`,
		edit("title: h2", "title: #main"):                                       `:10: a selector needs a source`,
		edit("validate: required", "validate: required,max=2"):                  `:16: unknown key "max=2" in field title; inside {...}, quote a value that holds a comma`,
		edit(`"https://example.org/"`, "${BASE}/a"):                             `:4: not valid YAML`,
		edit("      rows", "\trows"):                                            `:8: not valid YAML`,
		edit("      rows", "     rows"):                                         `:8: not valid YAML`,
		edit(`'\d+'`, `"\d+"`):                                                  `write a regex in single quotes`,
		edit("crawl:", "crawl:\n  timeout: 30"):                                 `:3: "30" is not a length of time with a unit`,
		edit("crawl:", "crawl:\n  per_host: many"):                              `:3: per_host is a whole number, not "many"`,
		edit("crawl:", "crawl:\n  encoding: utf9"):                              `:3: unknown encoding "utf9"`,
		edit("name: shop", "name: ../shop"):                                     `:1: a pipeline needs a name`,
		edit("items:", "itmes:"):                                                `:12: unknown key "itmes" in a pipeline file; did you mean "items"?`,
		valid + "name: again\n":                                                 `:20: the key "name" is given twice`,
		valid + "timezone: Mars/Base\n":                                         `:20: unknown timezone`,
		valid + "queue: redis://localhost\n":                                    `:20: workers cannot share the embedded store`,
		valid + "store: mongodb://u:hunter22@h\n":                               `:20: a MongoDB address names a database`,
		valid + "owner: ${A:default}\n":                                         `:20: a variable is written ${NAME} or ${NAME:-default}`,
		valid + "---\nname: second\n":                                           `:20: a file holds one pipeline`,
		valid + "monitors:\n  m: {stat: retries, max: 1}":                       `:21: `,
		edit("crawl:", "crawl:\n  headers: {Authorization: Bearer $API_TOKEN}"): `:3: $NAME and {{ name }} are not filled in`,
		edit("example.org/", "example.org/?day={{ ds }}"):                       `:4: $NAME and {{ name }} are not filled in`,
		edit("rows: li", "rows: li\n      paginate: {param: p, until: known}"):  `:14: the crawl fetches only what is new`,
		edit("example.org/", "example.org/?since=${last_loaded}"):               `:13: the crawl fetches only what is new`,
		"# nothing\n": `the file is empty`,
	} {
		_, err := resolve(t, text, Values{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") || strings.Contains(err.Error(), "hunter22") {
			t.Errorf("got %v\nwant only %s", err, want)
		}
	}
	if _, err := resolve(t, strings.NewReplacer("regex:", "regexp:", "rows: li", "rows: div[", "required", "requird").Replace(valid), Values{}); strings.Count(fmt.Sprint(err), "\n") != 2 {
		t.Errorf("three mistakes gave %v", err)
	}
}

func TestAliasesAreBounded(t *testing.T) {
	text := valid + "x-0: &a0 [x]\n"
	for n := 1; n < 30; n++ {
		text += fmt.Sprintf("x-%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", n, n-1)
	}
	for _, text := range []string{text + "imports: [{filter: *a29}]", valid + "imports: [{filter: &a [*a]}]"} {
		if _, err := resolve(t, text, Values{}); err == nil || !strings.Contains(err.Error(), "aliases stand for") {
			t.Errorf("got %.200v", err)
		}
	}
	p := mustResolve(t, "x-number: &number {css: b, regex: '\\d+'}\n"+edit(`{css: .views, regex: '\d+'}`, "{<<: *number, css: i}"))
	if views := p.Crawl.Pages["list"].Fields["views"]; views.CSS != "i" || views.Regex != `\d+` {
		t.Errorf("merged %+v", views)
	}
}

func TestValuesStayAsTyped(t *testing.T) {
	p := mustResolve(t, edit("title: h2", "title: {css: h2, default: 1.10, map: {0123: no, yes: '', ~: x}}")+"owner: ${WHO}\nkeep: 1.5d\nalerts: [{webhook: '${HOOK:-}'}, {command: '${HOOK:-}'}]\n", "WHO=a\nname: b")
	title := p.Crawl.Pages["list"].Fields["title"]
	if *title.Default != "1.10" || fmt.Sprint(title.Map) != "map[0123:no yes: ~:x]" || p.Owner != "a\nname: b" || p.Keep.Age != 36*time.Hour {
		t.Errorf("got %v, %v, %q, %v", *title.Default, title.Map, p.Owner, p.Keep)
	}
	if p.Store != "sqlite:"+filepath.Join(p.File.Dir, "data", "shop.sqlite") {
		t.Errorf("store %s", p.Store)
	}
}

func newVariables() *variables {
	zone, _ := time.LoadLocation("Europe/Berlin")
	return &variables{zone: zone, hidden: &secret.Set{}, Values: Values{
		Vars: map[string]string{"A": "it's", "EMPTY": "", "NESTED": "${A}", "SLASH": `\`}, Date: "2026-03-30", LastLoaded: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC),
	}}
}

func TestVariables(t *testing.T) {
	t.Setenv("A", "from the environment")
	t.Setenv("B", "b")
	for text, want := range map[string]string{
		"${A}/${B}": "it's/b", "${EMPTY:-x}${UNSET:-}": "x", "${NESTED}": "${A}", "$${A} ${1} $1": "${A} ${1} $1",
		"${date}": "2026-03-30", "${date-2d}": "2026-03-28", "${date+1w|%Y/%m/%d}": "2026/04/06", "${date|%s}": "1774821600",
		"${last_loaded}": "2026-03-01T12:00:00Z", "${last_loaded-90m|%H:%M}": "11:30", "${last_loaded:-2020}": "2026-03-01T12:00:00Z",
		"sql: a = ${A} and b = '${A}%' -- don't ${A}": "sql: a = 'it''s' and b = 'it''s%' -- don't ", "sql: /* ' */ ${date}": "sql: /* ' */ '2026-03-30'",
		"${last_loaded|%TZ}": "12:00:00Z", "${last_loaded|%R GMT}": "12:00 GMT", "${last_loaded|%T}.000Z": "12:00:00.000Z", "${last_loaded|%R+00:00}": "12:00+00:00",
		"${last_loaded|%R GMT%z}": "13:00 GMT+0100", "${last_loaded|%R UTC+1}": "13:00 UTC+1", "${last_loaded|%R Zurich}": "13:00 Zurich", "${date|%FT%TZ}": "2026-03-30T00:00:00Z",
		`sql: E'\'${A}'`: `sql: E'\'it''s'`, "sql: ${A}${B}": "!", "sql: $t$ ${NESTED} $t$": "!", "sql: $t$ select ${B} $t$": "sql: $t$ select 'b' $t$",
		`sql: "${A}"`: "!", "sql: ${SLASH}": "!", "${A": "!", "${B-1d}": "!", "${date-1}": "!", "${date|yyyy}": "!",
	} {
		got, _, err := newVariables().expand(text, nil, map[bool]quoter{true: sqlLiteral}[strings.HasPrefix(text, "sql:")])
		if (err != nil) != (want == "!") || err == nil && got != want {
			t.Errorf("%s gave %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestVariablesStayTextInRequests(t *testing.T) {
	p := mustResolve(t, edit(`{url: "https://example.org/", page: list}`, `{url: "${BASE}/?q=${Q}&${MORE}", body: "q=${Q}"}
    - {url: "${BASE}?k=${API_KEY}", body: '{"q": "a ${Q}", "n": ${N}}'}`), "BASE=https://a.org", `Q=C# & "5%" %41`, "MORE=a=1&b=2", "N=7", "API_KEY=long+secret&value")
	got := fmt.Sprintln(p.Crawl.Start[0].URL, p.Crawl.Start[0].Body, p.Crawl.Start[1].Body, p.Hidden.Hide(p.Crawl.Start[1].URL))
	if want := `https://a.org/?q=C%23%20%26%20"5%25"%20%41&a=1&b=2 q=C%23%20%26%20"5%25"%20%41 {"q": "a C# \u0026 \"5%\" %41", "n": 7} https://a.org?k=${API_KEY|query}` + "\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestVariableInTheAddressOfAnImport(t *testing.T) {
	for _, format := range []string{"csv", "jsonl", "parquet", "xlsx"} {
		p := mustResolve(t, valid+fmt.Sprintf(`imports:
  - {item: books, %s: "https://a.org/${Q}?q=${Q}"}
  - {item: books, %[1]s: "s3://bucket/${Q}"}
`, format), "Q=C# & Go")
		_, onWeb := p.Imports[0].File()
		_, inBucket := p.Imports[1].File()
		if *onWeb != "https://a.org/C%23%20&%20Go?q=C%23%20%26%20Go" || *inBucket != "s3://bucket/C# & Go" {
			t.Errorf("%s: got %s and %s", format, *onWeb, *inBucket)
		}
	}
}

func TestVariableInPath(t *testing.T) {
	for value, want := range map[string]string{
		"C#": "C%23", "Who? 5% ": "Who%3F%205%25%20", "a%2Fb": "a%2Fb", "owner/repo": "owner/repo", "C#?page=2&a=b": "C%23?page=2&a=b", "{1..3}": "%7B1..3}",
	} {
		if got, _ := urlValue(value, "https://a.org/tags/"); got != want {
			t.Errorf("%q became %q, want %q", value, got, want)
		}
		if got, _ := urlValue(value, "data/"); got != value {
			t.Errorf("in a file's path %q became %q", value, got)
		}
	}
}

func TestMissingVariableIsAnErrorOnlyWhereNeeded(t *testing.T) {
	p := mustResolve(t, edit("https://example.org/", "${BASE}/list")+"monitors: {m: {stat: retry/count, max: '${MOST}'}}\n")
	if err := p.Need(ChecksPart, StorePart); err != nil {
		t.Error(err)
	}
	if err := p.Need(CrawlPart); err == nil || !strings.Contains(err.Error(), ":4: the variable BASE is not set") {
		t.Errorf("got %v", err)
	}
}

func TestFingerprints(t *testing.T) {
	text := edit("https://example.org/", "${BASE:-https://a.org}/?key=${API_KEY}")
	earlier := mustResolve(t, text, "BASE=https://b.org", "API_KEY=first-secret").Prints.Of(CrawlPart)
	for n, c := range []struct {
		now   *Pipeline
		inUse bool
		want  string
	}{
		{mustResolve(t, "# a comment\n"+strings.Replace(text, "min: 0", "min: 1", 1), "BASE=https://b.org", "API_KEY=other-secret"), true, ""},
		{mustResolve(t, text), false, ""},
		{mustResolve(t, text, "API_KEY=k"), true, "the variable BASE has changed"},
		{mustResolve(t, text, "BASE=https://c.org"), false, "the variable BASE has changed"},
		{mustResolve(t, strings.Replace(text, "h2", "h3", 1)), false, "its settings have changed"},
	} {
		if got := c.now.Prints.Change(earlier, c.inUse, CrawlPart); got != c.want {
			t.Errorf("case %d: got %q, want %q", n, got, c.want)
		}
	}
}

func FuzzVariableStaysOneLiteral(f *testing.F) {
	sqlContext := regexp.MustCompile(`(?s)'[^']*(?:'|$)|"[^"]*(?:"|$)|--[^\n]*|/\*.*?(?:\*/|$)|\$\$.*?(?:\$\$|$)`)
	f.Add("select '", "'; drop table t; --")
	f.Fuzz(func(t *testing.T, before, value string) {
		skeleton := func(value string) (string, error) {
			v := newVariables()
			v.Vars["V"] = value
			text, _, err := v.expand(before+" ${V} ", nil, sqlLiteral)
			return sqlContext.ReplaceAllString(text, ""), err
		}
		plain, plainErr := skeleton("x")
		if got, err := skeleton(value); err == nil && plainErr == nil && got != plain && !strings.Contains(before, "${") {
			t.Errorf("the value %q changed the statement from %q to %q", value, plain, got)
		}
	})
}

func FuzzVariableStaysOneEscapedLiteral(f *testing.F) {
	for _, before := range []string{"select ", `select 'it\'s `, "# it's\n", `select "`, "select '''", "select r'", "-- "} {
		f.Add(before, `\'"; drop table t; --\`+"\n")
	}
	f.Fuzz(func(t *testing.T, before, value string) {
		for _, syntax := range []sqltext.Syntax{sqltext.MySQL, sqltext.GoogleSQL} {
			shape := func(value string) (string, error) {
				quoted, err := escapedLiteral(value, before, syntax)
				tokens, unclosed := syntax.Tokens(before + quoted + " ")
				return fmt.Sprint(len(tokens), unclosed), err
			}
			plain, _ := shape("x")
			if got, err := shape(value); err == nil && got != plain {
				t.Errorf("after %q, the value %q is more than one literal", before, value)
			}
		}
	})
}

func TestVariablesAreQuotedForTheWarehouse(t *testing.T) {
	for address, want := range map[string]string{"mysql://u:hunter2@db.example/x": `select 'it\'s \\n'`, "postgres://db.example/x": `select 'it''s \n'`} {
		p, err := resolve(t, valid+"load:\n  after: ['select ${V}']\nwarehouse: "+address, Values{Vars: map[string]string{"V": `it's \n`}})
		if err != nil || p.Load.After[0] != want {
			t.Errorf("%s: got %q, %v", address, p.Load.After, err)
		}
	}
}

func FuzzPipelineFile(f *testing.F) {
	f.Add(valid)
	f.Add(edit("rows: li", "follow: [{css: a, carry: [x]}, ~]\n      paginate: {next: ~}") + "imports: [~, {item: books}]\nalerts: [~]\nmonitors: {a: ~}")
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := resolve(t, text, Values{}); err == nil && p.Need(Parts...) == nil && len(p.Items) == 0 {
			t.Error("a pipeline without items was accepted")
		}
	})
}
