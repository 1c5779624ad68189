package config

import (
	"strings"
	"testing"
	"time"

	"github.com/go-playground/validator/v10"

	"github.com/crawlgate/crawlgate/crawler"
	"github.com/crawlgate/crawlgate/internal/alert"
	"github.com/crawlgate/crawlgate/items"
)

func TestShiftsOfADate(t *testing.T) {
	for text, refused := range map[string]bool{"${date-1m}": true, "${date-1m|%Y-%m}": true, "${date-1m|%H:%M}": false, "${date+1d|%s}": false, "${date-12h}": false, "${last_loaded-1M}": true} {
		if _, _, err := newVariables().expand(text, nil, nil); (err != nil) != refused {
			t.Errorf("%s gave %v", text, err)
		}
	}
}

func TestEveryDayStartsOnItsDate(t *testing.T) {
	for _, name := range []string{"America/Santiago", "America/Havana", "America/Sao_Paulo", "Asia/Beirut", "Africa/Cairo", "Atlantic/Azores", "Pacific/Apia", "Pacific/Kiritimati", "Europe/Berlin"} {
		zone, _ := time.LoadLocation(name)
		for date := time.Date(2010, 1, 1, 0, 0, 0, 0, time.UTC); date.Year() < 2030; date = date.AddDate(0, 0, 1) {
			if start := startOfDay(date, zone); start.Day() != date.Day() || start.Add(-time.Second).Day() == date.Day() {
				t.Fatalf("%s starts at %s in %s", date, start, name)
			}
		}
	}
}

func TestAddresses(t *testing.T) {
	for address, good := range map[string]bool{
		"postgres://me:p%40ss@db/x": true, "postgres://db:5432/x?user=me@corp": true, "mongodb://me:pw@a:1,b:2/x?appName=@me@": true, "postgres:///x?host=/tmp": true,
		"postgres://me:p@ss@db/x": false, "postgres://me:p@s/s@db/x": false, "mongodb://me:p/ss@db/x": false, "mongodb://me:p?s=s@db/x": false, "mongodb://me:p#ss@db/x": false, "mongodb://me:p%zz@db/x": false,
	} {
		if err := checkUserInfo(address, true); (err == nil) != good {
			t.Errorf("%s gave %v", address, err)
		}
	}
	for path, good := range map[string]bool{
		"out/x": true, "/srv/s3://x": true, "./s3://x": true, "2026-03-01T10:00/x": true, "run:1": true, "///srv/x.db": true,
		"s3://b/x": false, "gs:/b": false, "file:///x": false, "md:shop": false, ":memory:": false, "~/x": false,
	} {
		if err := CheckLocalPath("it", path); (err == nil) != good {
			t.Errorf("%s gave %v", path, err)
		}
	}
	if _, err := resolve(t, valid+"imports: [{item: books, csv: 'ftp://host/x.csv'}]", Values{}); err == nil {
		t.Error("an import from a bucket was accepted")
	}
}

func TestProgramKeepsItsSettings(t *testing.T) {
	t.Setenv("SHOP_TOKEN", "from-the-environment")
	t.Setenv("SIGNER", "read-by-the-program")
	zone, _ := time.LoadLocation("Asia/Taipei")
	even := func(validator.FieldLevel) bool { return true }
	file, err := Read("", "shop", Program{
		Settings: strings.Replace(valid, "validate: required", "validate: 'even,odd'", 1) + "secrets: SIGNER",
		Rules:    map[string]validator.Func{"odd": even},
		Alerts:   []alert.Alert{{Command: []string{"true"}, Dir: "/srv/hooks"}},
		Spider: crawler.Spider{
			Validation: items.Options{Zone: zone, Rules: map[string]validator.Func{"even": even}},
			Secrets:    map[string]string{"SHOP_TOKEN": "from-the-program"},
			Imports:    []crawler.Import{{Item: "books", CSV: "https://example.org/a.csv", Headers: map[string]string{"X-Shop": "${SHOP_TOKEN}"}}},
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	p, err := file.Resolve(Values{})
	if err != nil {
		t.Fatal(err)
	}
	if p.Zone != zone || p.Crawl.Validation.Zone != zone || p.Alerts[0].Dir != "/srv/hooks" || p.Imports[0].Headers["X-Shop"] != "from-the-environment" || len(p.Crawl.Secrets) != 3 {
		t.Errorf("got the zone %s, the folder %s, the headers %v and the secrets %v", p.Zone, p.Alerts[0].Dir, p.Imports[0].Headers, p.Crawl.Secrets)
	}
}

func TestCrawlPrint(t *testing.T) {
	text := edit("  pages:", "  delay: ${DELAY:-1s}\n  proxy: 'http://me:${PROXY_PASS}@relay'\n  headers: {X-Shop: '${SHOP:-a}', X-Key: '${API_KEY}'}\n  pages:")
	earlier := mustResolve(t, text, "PROXY_PASS=first", "API_KEY=first").Prints.Crawl("run")
	for change, want := range map[string]Aspect{"DELAY=2s": Pace, "SHOP=b": Fetched, "PROXY_PASS=second": "", "API_KEY=second": "secret", "h3": Extracted} {
		now := mustResolve(t, text, "PROXY_PASS=first", "API_KEY=first", change)
		if want == Extracted {
			now = mustResolve(t, strings.Replace(text, "h2", change, 1), "PROXY_PASS=first", "API_KEY=first")
		}
		for _, aspect := range []Aspect{Fetched, Pace, Extracted} {
			if got := now.Prints.AspectChange(earlier, aspect, true); (got != "") != (aspect == want) {
				t.Errorf("%s: %s gave %q", change, aspect, got)
			}
		}
		if now.Prints.SecretChanged(earlier, "run") != (want == "secret") {
			t.Errorf("%s: wrong about the secrets", change)
		}
	}
}

func TestFingerprintOfFormat1(t *testing.T) {
	const text = `name: shop
crawl:
  start:
    - {url: "http://${SITE}/@shop?q=${KEYWORD:-cats}&categoryKey=kitchen-appliances&key=${API_KEY}&token=typed-1234567890"}
    - {url: "http://me:typed-password@${SITE}/?categoryKey=garden-furniture&n=${PASSENGERS}"}
  headers: {X-Author: Ann Example, Cookie: "sort=price-descending; sid=0123456789abcdef"}
  retries: 0
  pages: {list: {item: books, rows: li, fields: {title: h2}}}
items: {books: {fields: {title: string}}}
`
	// As the first release stored it.
	stored := CrawlPrint{Fingerprint: Fingerprint{Text: "097cd938f7fd7996", Vars: map[string]string{"SITE": "070b9e79e8649601"}}}
	values := Values{Format1: stored.IsFormat1(), Vars: map[string]string{"API_KEY": "Zq9x/Lm47Tt2vB8n", "PASSENGERS": "2", "SITE": "127.0.0.1:18733"}}
	for added, resumes := range map[string]bool{"": true, "  delay: 5s\n": true, "  max_depth: 1\n": false} {
		p, err := resolve(t, strings.Replace(text, "  pages:", added+"  pages:", 1), values)
		if err != nil {
			t.Fatal(err)
		}
		if change := p.Prints.CrawlChange(stored, true); (change == "") != resumes {
			t.Errorf("with %q added: %q", added, change)
		}
		if got := p.Hidden.Reveal("${KEYWORD} ${CATEGORYKEY} ${CATEGORYKEY_2} ${TOKEN}"); got != "cats kitchen-appliances garden-furniture typed-1234567890" {
			t.Errorf("a stored request is read as %s", got)
		}
	}
	rendered, err := resolve(t, strings.Replace(text, "rows: li", "render: {timeout: 9s, wait: li}, rows: li", 1), values)
	if err != nil || rendered.Prints.CrawlChange(stored, true) == "" {
		t.Errorf("a page that is now rendered counts as no change, or: %v", err)
	}
}
