package browser_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/crawlgate/crawlgate/internal/testing/clitest"
	"github.com/crawlgate/crawlgate/internal/testing/rig"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

const file = "pipeline.yaml"

const namesPipeline = `name: names
crawl:
  browser: ${BROWSER:-}
  start: {url: "${BASE}/page"}
  pages:
    list:
      render: true
      item: names
      rows: li
      fields: {name: "::text"}
items:
  names: {key: name, fields: {name: string}}
`

const noBrowser = "--var=BROWSER=/no/such/browser"

func namesFolder(t *testing.T, s *site, edits ...string) *clitest.Folder {
	testenv.Program(t, program)
	folder := clitest.NewFolder(t, "BASE="+s.URL)
	folder.Write(file, strings.NewReplacer(edits...).Replace(namesPipeline))
	return folder
}

func TestAnEmptyShellSaysToTryRender(t *testing.T) {
	folder := namesFolder(t, newSite(t, map[string]string{"page": `show(['a'])`}), "render: true", "render: false")
	folder.Run("try", file, noBrowser).Expect(1, "try render: true")
	folder.Run("run", file, noBrowser).Expect(1, "try render: true")
}

func TestWithoutABrowserNothingIsAskedFor(t *testing.T) {
	s := newSite(t, map[string]string{"page": `show(['a'])`})
	folder := namesFolder(t, s)
	folder.Run("run", file, "--var=BROWSER=false").Expect(3, "did not start")
	folder.Env = append(folder.Env, "PATH=/nowhere")
	for _, command := range []string{"run", "try"} {
		folder.Run(command, file).Expect(3, "apt-get install chromium-headless-shell")
	}
	if s.count("/") > 0 {
		t.Errorf("the site was asked for %v", s.asked)
	}
}

func TestMistakesInRenderAreNamed(t *testing.T) {
	s := newSite(t, nil)
	for _, c := range [][3]string{
		{"render: true", "render: sure", "pipeline.yaml:7: render is true, false, or a map"},
		{"render: true", "render: {click: 'a[', ignore: '('}", "click takes a CSS selector"},
		{"render: true\n      item: names\n      rows: li", "item: names\n      rows: {xhr: api, json: $.names}", "needs a page with render: true"},
		{"rows: li", "rows: {json: $.names}", "read the JSON that it fetches with xhr"},
		{"${BROWSER:-}", "ws://browser.invalid:9222", "must run on this machine"},
	} {
		namesFolder(t, s, c[0], c[1]).Run("lint", file).Expect(2, c[2])
	}
}

func TestTryNamesTheJSONAndItsLinesFetchIt(t *testing.T) {
	s := newSite(t, map[string]string{"page": `get('/api/names/apples,pears').then(show); get('/api/names/apples,pears'); get('/api/names/unused')`})
	folder := namesFolder(t, s)
	printed := folder.Run("try", file, s.URL+"/page?again", "--save").Expect(0, "2 items", "GET "+s.URL+"/api/names/apples,pears  holds name").Stdout
	_, lines, _ := strings.Cut(printed, "  crawl:\n")
	folder.Write("direct.yaml", "name: direct\nitems: {names: {fields: {name: string}}}\ncrawl:\n"+lines)
	folder.Run("try", "direct.yaml").Expect(0, "2 items", `"pears"`)

	s.Close()
	folder.Run("test", file, noBrowser).Expect(0, "1 of 1")
	folder.Write(file, strings.Replace(namesPipeline, "rows: li", "rows: {xhr: apples, json: $.names}", 1))
	folder.Run("test", file, noBrowser).Expect(0, "1 of 1")
	folder.Write(file, strings.Replace(namesPipeline, "rows: li", "rows: {xhr: unused, json: $.names}", 1))
	folder.Run("test", file, noBrowser).Expect(1, "unused")
}

func TestRepairAndReplayNeedNoBrowser(t *testing.T) {
	t.Parallel()
	var class atomic.Value
	class.Store("name")
	s := newSite(t, map[string]string{"page": `fetch('/style').then(reply => reply.text()).then(async style => {
		for (const name of await get('/api/names/apples,pears,plums,cherries,quinces')) list.innerHTML += '<li><i>new</i><b class=' + style + '>' + name + '</b></li>';
	})`})
	s.HandleFunc("/style", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, class.Load()) })
	folder := namesFolder(t, s, `"::text"`, ".name")
	want := rig.YieldOf(folder, folder.Run("run", file, "--run", "good", "--json"))
	class.Store("title")
	folder.Run("run", file, "--run", "broken").Expect(1)
	s.Close()
	folder.Run("repair", file, "--run", "broken", "--write", noBrowser).Expect(0, ".title")
	rig.YieldOf(folder, folder.Run("run", file, "--replay", "broken", "--offline", "--json", noBrowser)).MustEqual(t, want)

	folder.Write(file, strings.NewReplacer("rows: li", "rows: {xhr: /api/, json: $.names}").Replace(namesPipeline))
	rig.YieldOf(folder, folder.Run("run", file, "--replay", "broken", "--run", "by-xhr", "--offline", "--json", noBrowser)).MustEqual(t, want)
	folder.Write(file, strings.Replace(namesPipeline, "render: true", "render: {scroll: true}", 1))
	folder.Run("run", file, "--replay", "broken", "--run", "scrolled", "--offline", noBrowser).Expect(1, "not kept")
}

func TestKeptPagesHoldNoTokenThatNoSelectorTakes(t *testing.T) {
	t.Parallel()
	const refresh, cookie, taken = "rt5f2c9e71b04d48a6b3c7", "ck91d04be77a3c4f0e8812", "0x7a3c4f0e881291d04be7"
	s := newSite(t, map[string]string{"page": `fetch('/grant').then(reply => reply.json()).then(got => { document.cookie = 'auth=' + got.t; show([got.coin_token]) })`})
	s.serve("/grant", "application/json", fmt.Sprintf(`{"refresh_token": %q, "t": %q, "coin_token": %q}`, refresh, cookie, taken))
	folder := namesFolder(t, s)
	want := rig.YieldOf(folder, folder.Run("run", file, "--run", "night", "--json"))
	rig.YieldOf(folder, folder.Run("run", file, "--replay", "night", "--offline", "--json", noBrowser)).MustEqual(t, want)

	folder.Write(file, strings.NewReplacer("rows: li", "rows: {xhr: grant, json: $.*}").Replace(namesPipeline))
	folder.Run("run", file, "--replay", "night", "--run", "all", "--offline", noBrowser)
	if kept := folder.Read("output/names/all/names.csv"); strings.Count(kept, "hidden") != 2 || !strings.Contains(kept, taken) {
		t.Errorf("the kept reply has %s", kept)
	}
}

func TestAResumedRunHasTheCookiesThatScriptsSet(t *testing.T) {
	s := newSite(t, map[string]string{"page": `document.cookie = 'currency=EUR'; state.innerHTML = '<a href="/price/1"></a><a href="/price/2"></a>'`})
	s.HandleFunc("/price/{n}", func(w http.ResponseWriter, r *http.Request) {
		if r.PathValue("n") == "2" && s.count("/price/2") == 1 {
			<-r.Context().Done()
		}
		fmt.Fprintf(w, "<li>%s in %s</li>", r.PathValue("n"), r.Header.Get("Cookie"))
	})
	folder := namesFolder(t, s, `/page"}`, `/page", page: menu}`, "    list:\n      render: true", "    menu: {render: true, follow: {css: a, page: list}}\n    list:")
	run := folder.Start("run", file, "--run", "night")
	rig.Until(t, "the second price was asked for", func() bool { return s.count("/price/2") > 0 })
	testenv.Must(t, run.Process.Signal(syscall.SIGTERM))
	run.Wait()
	folder.Run("run", file, "--run", "night").Expect(0)
	if got := folder.Read("output/names/night/names.csv"); strings.Count(got, "currency=EUR") != 2 {
		t.Error(got)
	}
}

// shop is the React shop of the benchmarks, with an API that answers slowly and at random.
type shop struct {
	*clitest.Folder
	t                *testing.T
	replies, bundles atomic.Int64
}

func newShop(t *testing.T) *shop {
	packages, node := filepath.Join(testenv.ToolsDir(), "node-peers", "node_modules"), clitest.NewFolder(t)
	if _, err := os.Stat(packages); err != nil {
		testenv.Unavailable(t, err)
	}
	node.Program = testenv.Program(t, "node")
	testenv.Must(t, os.Symlink(packages, node.Path("node_modules")))
	node.Run(node.Copy(filepath.Join(testenv.Root(), "bench", "peers", "shop_site.mjs")), "site", "40").Expect(0)
	s, files := &shop{t: t}, http.FileServer(http.Dir(node.Path("site")))
	base := rig.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasPrefix(r.URL.Path, "/api/"):
			time.Sleep(time.Duration(rand.New(rand.NewPCG(1, uint64(s.replies.Add(1)))).Int64N(250)) * time.Millisecond)
		case r.URL.Path == "/assets/app.js":
			s.bundles.Add(1)
		case strings.HasPrefix(r.URL.Path, "/img/") || strings.Contains(r.URL.Path, ".woff"):
			t.Errorf("%s was fetched", r.URL)
		}
		files.ServeHTTP(w, r)
	}))
	s.Folder = clitest.NewFolder(t, "BASE="+base, "BROWSER="+testenv.Program(t, program))
	s.Copy(node.Path("site/truth.json"))
	s.Write(file, s.Read(s.Copy(filepath.Join(testenv.Root(), "bench", "pipelines", "shop.yaml"))))
	return s
}

func (s *shop) mustEqualTruth(run string) {
	type product struct {
		ID           int
		Title, Price string
	}
	var truth struct{ Products []product }
	testenv.Must(s.t, json.Unmarshal([]byte(s.Read("truth.json")), &truth))
	var got []product
	for line := range strings.Lines(s.Read("output/shop/" + run + "/products.jsonl")) {
		got = append(got, product{})
		testenv.Must(s.t, json.Unmarshal([]byte(line), &got[len(got)-1]))
	}
	if slices.SortFunc(got, func(a, b product) int { return a.ID - b.ID }); !slices.Equal(got, truth.Products) {
		s.t.Errorf("got %v\nwant %v", got, truth.Products)
	}
}

func (s *shop) untilReplies(n int64) {
	rig.Until(s.t, "the API was asked", func() bool { return s.replies.Load() >= n })
}

// leftovers returns the browsers' profiles, and the processes whose command lines name one.
func (s *shop) isClean() bool {
	profiles, processes := rig.Browsers(s.Folder)
	return len(profiles)+len(processes) == 0
}

func TestTheShopIsWholeAfterAKillAndTheDeathOfItsBrowser(t *testing.T) {
	if _, err := os.Stat("/proc/self/cmdline"); err != nil {
		t.Skip("it reads Linux's /proc")
	}
	s := newShop(t)
	run := s.Start("run", file, "--run", "night")
	if s.untilReplies(12); s.isClean() {
		t.Fatal("no browser is seen, so the test would see none that is left")
	}
	testenv.Must(t, run.Process.Kill())
	run.Wait()
	rig.Until(t, "the browser and its profile had gone", s.isClean)

	run = s.Start("run", file, "--run", "night")
	s.untilReplies(s.replies.Load() + 8)
	killed := rig.KillBrowsers(s.Folder)
	run.Wait().Expect(0)
	s.mustEqualTruth("night")
	if profiles, _ := rig.Browsers(s.Folder); killed == 0 || profiles != nil {
		t.Errorf("%d browsers were killed, and %v is left", killed, profiles)
	}
	rig.Until(t, "the browser had gone", s.isClean)
}

func TestWorkersRenderTheShop(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.Write(file, fmt.Sprintf("queue: %s\nstore: %s/shop\n%s", testenv.Valkey(t).URL, testenv.Mongo(t).URL, s.Read(file)))
	s.Run("worker", file, noBrowser).Expect(3, "render needs a browser")
	workers := []*clitest.Process{s.Start("worker", file), s.Start("worker", file)}
	if run := s.Run("run", file, "--run", "spread", "--json", noBrowser).Expect(0).Report(); run.Stats.Get("retry/count") > 0 {
		t.Errorf("healthy pages were tried again: %v", run.Stats)
	}
	s.mustEqualTruth("spread")
	if tabs := int64(4 * len(workers)); s.bundles.Load() > tabs {
		t.Errorf("%d tabs fetched the bundle %d times", tabs, s.bundles.Load())
	}
	for _, worker := range workers {
		testenv.Must(t, worker.Process.Signal(syscall.SIGTERM))
		worker.Wait()
	}
	rig.Until(t, "the browsers had gone", s.isClean)
}
