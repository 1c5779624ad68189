package cases

import (
	"archive/zip"
	"bytes"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/crawlgate/crawlgate/internal/testing/rig"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

var firstRelease = flag.String("first-release", "", "the first release's binary, with which to write testdata/first_release_*.zip anew")

// The site is reached as a proxy, so that the stored URLs hold no port.
const (
	oldShopPipeline = `name: shop
warehouse: ${WAREHOUSE:-}
crawl:
  start:
    - {url: "http://old.invalid/list?q=${KEYWORD}&api_key=${API_KEY}", page: list}
    - {url: "http://old.invalid/hours", page: hours}
  per_host: 2
  delay: 1ms
  revalidate: true
  pages:
    list:
      rows: li
      fields: {price: b}
      follow: [{css: a, page: product, carry: price}]
      paginate: {param: page}
    product: {item: products, fields: {id: {from: url, regex: '\d+$'}, name: h1, stock: {css: .stock, default: 0}}}
    hours: {item: hours, rows: li, fields: {text: "::text"}}
items:
  products:
    key: id
    fields: {id: int, name: string, price: decimal, stock: int}
    checks: [{range: price, min: 1}]
  hours:
    fields: {text: string}
    load: {mode: partition}
load:
  after: ["create table if not exists visits (n int)", "insert into visits values (1)"]
`
	oldFeedPipeline = `name: feed
warehouse: ${WAREHOUSE:-duckdb:feed.duckdb}
crawl:
  start: {url: "http://old.invalid/feed"}
  pages:
    feed: {item: stories, rows: {json: "$.data[*]"}, paginate: {next: {json: $.next}, until: known}}
items:
  stories: {key: id, fields: {id: int}, load: {mode: merge}}
`
)

// oldSite is one night's shop and feed. It remembers what it was asked for.
type oldSite struct {
	products, price, stories int
	stallAt                  int // a page of the list that never answers

	mu    sync.Mutex
	asked []string
}

func (s *oldSite) count(text string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(s.asked), func(address string) bool { return !strings.Contains(address, text) }))
}

func (s *oldSite) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.asked = append(s.asked, r.URL.RequestURI())
	s.mu.Unlock()
	page, _ := strconv.Atoi(r.FormValue("page"))
	page = max(page, 1)
	switch id, isProduct := strings.CutPrefix(r.URL.Path, "/p/"); {
	case isProduct && r.Header.Get("If-None-Match") != "":
		w.WriteHeader(http.StatusNotModified)
	case isProduct:
		w.Header().Set("ETag", `"1"`)
		fmt.Fprintf(w, "<h1>Product %s</h1><p class=stock>%[1]s", id)
	case r.URL.Path == "/list" && page == s.stallAt:
		<-r.Context().Done()
	case r.URL.Path == "/list" && r.FormValue("api_key") == "k3y-of-the-old-shop":
		fmt.Fprint(w, "<title>Shop</title><h1>Products</h1><ul>")
		for id := page*10 - 9; id <= min(page*10, s.products); id++ {
			fmt.Fprintf(w, `<li><a href="/p/%d">more</a><b>%d.50</b>`, id, s.price+id)
		}
	case r.URL.Path == "/hours":
		fmt.Fprint(w, "<ul><li>open at nine<li>closed at five")
	case r.URL.Path == "/feed":
		newest, next := s.stories-2*(page-1), "null"
		if newest > 2 {
			next = fmt.Sprintf(`"/feed?page=%d"`, page+1)
		}
		fmt.Fprintf(w, `{"data": [{"id": %d}, {"id": %d}], "next": %s}`, newest, newest-1, next)
	default:
		http.NotFound(w, r)
	}
}

// oldNight gives the arguments that name a run of the shop. The ledger knows its folder only where it was recorded.
func oldNight(day string) []string {
	return []string{"--run", day, "--date", "2026-03-0" + day, "--out", "output/shop/" + day}
}

// recordFirstRelease leaves a loaded run of each pipeline, a run that is ready to load, and a crawl that was interrupted.
func recordFirstRelease(p *project) {
	p.Write(pipelineFile, oldShopPipeline)
	p.Write("feed.yaml", oldFeedPipeline)
	p.publish((&oldSite{products: 40, price: 100, stories: 20}).serve)
	p.passes(oldNight("1")...)
	p.Run("run", "feed.yaml").Expect(0)
	p.publish((&oldSite{products: 40, price: 101}).serve)
	for _, stage := range []string{"crawl", "export", "reconcile", "check"} {
		p.do(stage, oldNight("2")...).Expect(0)
	}
	site := &oldSite{products: 40, price: 102, stallAt: 3}
	p.publish(site.serve)
	crawl := p.Start(append([]string{"run", pipelineFile}, oldNight("3")...)...)
	rig.Until(p.t, "the third page is asked for, and some products", func() bool { return site.count("page=3") > 0 && site.count("/p/") > 12 })
	testenv.Must(p.t, crawl.Process.Signal(os.Interrupt))
	crawl.Wait().Expect(130)
}

func TestWhatTheFirstReleaseStoredGoesOnWorking(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"duckdb", "postgres"} {
		t.Run(kind, func(t *testing.T) {
			p := newProject(t, "", http.NotFound, "KEYWORD=kettles", "API_KEY=k3y-of-the-old-shop")
			p.Env = append(p.Env, "HTTP_PROXY="+p.base)
			restoreFirstRelease(p, kind)
			const prices = "select count(*) || ' at ' || cast(avg(price - id) * 10 as int) from products"
			p.expect(prices, "40 at 1005")

			p.do("load", oldNight("1")...).Expect(0)
			p.expect("select count(*) from visits", "1") // the record of loads knows that it is there

			p.publish((&oldSite{products: 10, price: 100}).serve)
			p.do("run", "--run", "shrunk").Expect(1, "volume") // the history counts

			p.do("load", oldNight("2")...).Expect(0) // on the old verdicts and files
			p.expect(prices, "40 at 1015")

			site := &oldSite{products: 40, price: 102, stories: 22}
			p.publish(site.serve)
			p.passes(oldNight("3")...)
			p.expect(prices, "40 at 1025")
			if lists, products := site.count("/list"), site.count("/p/"); site.count("page=2") > 0 || products >= 40 {
				t.Errorf("the resumed crawl began again: it asked for %d lists and %d products", lists, products)
			}

			p.publish((&oldSite{products: 41, price: 103}).serve)
			p.passes(oldNight("4")...)
			p.expect(prices, "41 at 1035")
			p.expect("select count(*) from products where name = 'Product ' || id and stock = id", "41")
			p.expect("select count(*) || ' on ' || count(distinct _date) from hours", "8 on 4")
			p.do("load", oldNight("2")...).Expect(1, "--rollback")
			p.do("prune", "--keep", "1").Expect(0, "pruned 1", "pruned 2")

			p.publish(site.serve)
			p.Run("run", "feed.yaml").Expect(0)
			if kind == "postgres" { // what is known belongs to the warehouse's address, and the DuckDB file has moved
				p.expect("select count(*) from stories", "22")
				if asked := site.count("/feed"); asked != 2 {
					t.Errorf("the feed was asked for %d pages, though its second is known", asked)
				}
			}
		})
	}
}

// restoreFirstRelease fills the project's folder and warehouse from testdata.
func restoreFirstRelease(p *project, kind string) {
	postgres := func(string, ...string) {}
	if kind == "postgres" {
		const address = "postgres://crawlgate@127.0.0.1/postgres"
		server := testenv.Postgres(p.t)
		_, port, _ := net.SplitHostPort(server.Address())
		// The test reads the first address. crawlgate gets the last, which has no port and so is the same each time.
		p.Env = append(p.Env, "WAREHOUSE="+server.URL+"/postgres", "WAREHOUSE="+address, "PGPORT="+port)
		postgres = func(program string, arguments ...string) {
			command := exec.Command(testenv.Program(p.t, program), append(arguments, "--file", p.Path("warehouse.sql"), address)...)
			command.Env = p.Env
			if output, err := command.CombinedOutput(); err != nil {
				p.t.Fatalf("%s: %v\n%s", program, err, output)
			}
		}
	}
	path := "testdata/first_release_" + kind + ".zip"
	if *firstRelease != "" {
		p.Program = *firstRelease
		recordFirstRelease(p)
		postgres("pg_dump")
		var packed bytes.Buffer
		archive := zip.NewWriter(&packed)
		testenv.Must(p.t, archive.AddFS(os.DirFS(p.Dir)))
		testenv.Must(p.t, archive.Close())
		testenv.Must(p.t, os.WriteFile(path, packed.Bytes(), 0o644))
		p.t.Skip("recorded " + path)
	}
	archive, err := zip.OpenReader(path)
	testenv.Must(p.t, err)
	testenv.Must(p.t, os.Remove(p.Path(pipelineFile)))
	testenv.Must(p.t, os.CopyFS(p.Dir, archive))
	testenv.Must(p.t, archive.Close())
	postgres("psql", "--set", "ON_ERROR_STOP=1")
}
