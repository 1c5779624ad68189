package browser_test

import (
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/systeminfo"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/remote"

	"github.com/crawlgate/crawlgate/crawler"
	"github.com/crawlgate/crawlgate/internal/testing/rig"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

func TestAPageCannotReachAPrivateAddressOutsideTheScope(t *testing.T) {
	var connections atomic.Int64
	other := unstartedSite(t, nil)
	other.Config.ConnState = func(net.Conn, http.ConnState) { connections.Add(1) }
	other.Start()
	scripts := map[string]string{
		"fetch":    `fetch(other + '/fetch').catch(() => {})`,
		"by-name":  `fetch(other.replace('127.0.0.1', 'localhost') + '/by-name').catch(() => {})`,
		"socket":   `new WebSocket(other.replace('http', 'ws') + '/socket'); new WebSocket(other.replace('http', 'wss') + '/socket')`,
		"popup":    `open(other + '/popup'); Object.assign(document.createElement('a'), {href: other + '/popup', target: '_blank'}).click()`,
		"worker":   `const w = new Worker(URL.createObjectURL(new Blob(['new WebSocket("' + other.replace('http', 'ws') + '"); onmessage = () => fetch("' + other + '/worker").finally(() => postMessage(0))']))); w.postMessage(0)`,
		"frame":    `document.write('<iframe src="' + other + '/frame"></iframe><link rel=preconnect href="' + other + '">')`,
		"redirect": `fetch('/away').catch(() => {})`,
	}
	for name, script := range scripts {
		scripts[name] = fmt.Sprintf(`const other = %q; show(['a']); %s`, other.URL, script)
	}
	whole := newSite(t, scripts).pages
	scripts["leaves"] = fmt.Sprintf(`location = '%s/leaves'`, other.URL)
	s := newSite(t, scripts)
	s.Handle("/away", http.RedirectHandler(other.URL+"/redirect", http.StatusFound))

	spider := s.spider(t, crawler.Render{})
	got := crawl(t, spider).gives("a", whole...)
	if got.notes("add that to crawl.hosts"); connections.Load() > 0 {
		t.Fatalf("the other server was reached: %v", other.asked)
	}
	spider.Hosts = []string{strings.TrimPrefix(other.URL, "http://")}
	crawl(t, spider)
	for _, way := range []string{"/fetch", "/worker", "/frame", "/redirect", "/leaves"} {
		if other.count(way) == 0 {
			t.Errorf("%s does not reach a server in scope either, so the test shows nothing", way)
		}
	}
}

// The crawl's proxy stands in for the public hosts, so that no name is looked up in earnest and nothing leaves loopback.
func TestPublicHostsServeThePageWithoutCredentials(t *testing.T) {
	t.Parallel()
	const cdn, api = "http://192.0.2.1", "http://192.0.2.2"
	s := newSite(t, map[string]string{
		"library":      `document.write('<script src="` + cdn + `/library.js"><\/script>')`,
		"data":         `get('` + api + `/api/names/apples').then(show); get('` + api + `/api/names/oranges?pause=2500ms').then(show)`,
		"data-fails":   `get('` + api + `/api/names/apples').then(show); get('` + api + `/status/500').then(show)`,
		"tracker-down": `get('` + cdn + `/status/500'); fetch('` + cdn + `/hang/collect'); show(['apples', 'oranges'])`,
	})
	s.HandleFunc("/library.js", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Set-Cookie", "tracked=1")
		fmt.Fprint(w, `show(['apples', 'oranges'])`)
	})
	var trusted atomic.Int64
	spider := s.spider(t, crawler.Render{})
	spider.Headers = map[string]string{"X-Api-Key": "open-sesame-123456"}
	spider.Proxy = []string{rig.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if sent := r.Header.Get("X-Api-Key") + r.Header.Get("Cookie"); "http://"+r.Host == s.URL && sent != "" {
			trusted.Add(1)
		} else if sent != "" || r.UserAgent() != "crawlgate (+https://github.com/crawlgate/crawlgate)" {
			t.Errorf("%s was sent %v", r.URL, r.Header)
		}
		s.ServeHTTP(w, r)
	}))}
	crawl(t, spider).gives("apples,oranges", "library", "data", "tracker-down").loses(map[string]float64{"render_request": 1})
	if trusted.Load() == 0 {
		t.Error("the site's own host did not get the key")
	}
}

func TestRenderedAndPlainPagesShareTheLoginTheCookiesAndThePace(t *testing.T) {
	const delay = 40 * time.Millisecond
	s := newSite(t, map[string]string{"first": `document.cookie = 'currency=EUR'; get('/mine').then(show).then(() => state.innerHTML = '<a href="/plain">' + document.cookie + '</a>')`})
	s.serve("GET /login", "text/html", `<form method=post><input name=user><input name=password type=password></form>`)
	s.HandleFunc("POST /login", func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Set-Cookie"] = []string{"session=s3cr3t-s3ss10n; HttpOnly", "theme=dark"}
		fmt.Fprint(w, `<p class=welcome>Hello`)
	})
	s.HandleFunc("/mine", func(w http.ResponseWriter, r *http.Request) {
		if _, err := r.Cookie("session"); err != nil {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, `{"names": ["mine"]}`)
	})
	s.HandleFunc("/plain", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "<li>%s</li>", strings.ReplaceAll(r.Header.Get("Cookie"), "; ", "</li><li>"))
	})
	var mu sync.Mutex
	var sent []time.Time
	spider := s.spider(t, crawler.Render{Wait: &crawler.Selector{XPath: `//a[contains(., "theme") and not(contains(., "session"))]`}})
	spider.Login = &crawler.Login{URL: s.URL + "/login", Form: map[string]string{"user": "ann", "password": "correct horse"}, Success: crawler.CSS(".welcome")}
	spider.Concurrency, spider.PerHost, spider.Delay = 1, 1, delay
	spider.Prepare = func(*http.Request) error {
		mu.Lock()
		defer mu.Unlock()
		sent = append(sent, time.Now())
		return nil
	}
	first, plain := spider.Pages["list"], spider.Pages["list"]
	first.Follow, plain.Render = []crawler.Follow{{Selector: crawler.CSS("a"), Page: "plain"}}, nil
	spider.Pages = map[string]crawler.Page{"list": first, "plain": plain}
	began := time.Now()
	if got := crawl(t, spider).loses(nil); got.names["first"] != "mine" || got.names["plain"] != "currency=EUR,session=s3cr3t-s3ss10n,theme=dark" {
		t.Errorf("got %v", got.names)
	}
	for n, at := range sent {
		if at.Sub(began) < time.Duration(n)*delay {
			t.Errorf("request %d went out after %s", n+1, at.Sub(began))
		}
	}
	if len(sent) != s.count("/") {
		t.Errorf("%d of the site's %d requests were prepared", len(sent), s.count("/"))
	}
}

func TestALongPollDoesNotKeepTheHostsOnlySlot(t *testing.T) {
	t.Parallel()
	s := newSite(t, map[string]string{"page": `fetch('/hang/poll').catch(() => {}); get('/api/names/a').then(show).then(() => get('/api/names/b')).then(show)`})
	spider := s.spider(t, crawler.Render{})
	spider.Concurrency, spider.PerHost, spider.Timeout = 1, 1, time.Hour
	crawl(t, spider).gives("a,b", "page")
}

func TestRoutesAndRedirectsByScript(t *testing.T) {
	s := newSite(t, map[string]string{
		"app":   `location.hash ? show([location.hash.slice(2)]) : state.innerHTML = '<a href="#/a">a</a><a href="#/b">b</a><a href="/moved">c</a>'`,
		"moved": `show(['stale']); location.replace('/new')`,
		"new":   `show(['c'])`,
	})
	spider := s.spider(t, crawler.Render{})
	spider.Tabs, spider.Start = 1, []crawler.Start{{URL: s.URL + "/app", Page: "menu"}, {URL: s.URL + "/app#/d", Page: "list"}}
	spider.Pages["menu"] = crawler.Page{Render: &crawler.Render{}, Follow: []crawler.Follow{{Selector: crawler.CSS("a"), Page: "list"}}}
	if got := fmt.Sprint(crawl(t, spider).loses(nil).names); got != "map[a:a b:b d:d new:c]" {
		t.Error(got)
	}
}

func TestACallbackSeesTheWholePageOnce(t *testing.T) {
	s := newSite(t, map[string]string{"page": `show(['a']); get('/api/names/b?pause=100ms').then(show)`})
	spider, calls := s.spider(t, crawler.Render{}), 0
	spider.Pages["list"] = crawler.Page{Render: &crawler.Render{}, Parse: func(r *crawler.Response) error {
		calls++
		r.Emit(row{"page", r.HTML().Find("ul").Text()})
		return nil
	}}
	if crawl(t, spider).gives("ab", "page"); calls != 1 {
		t.Errorf("%d calls", calls)
	}
}

func TestTheSitesCertificateIsChecked(t *testing.T) {
	s := unstartedSite(t, map[string]string{"page": `get('/api/names/a,b').then(show)`})
	s.StartTLS()
	folder := namesFolder(t, s)
	folder.Run("try", file).Expect(1, "certificate")
	folder.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})))
	folder.Env = append(folder.Env, "SSL_CERT_FILE="+folder.Path("ca.pem"))
	folder.Run("try", file).Expect(0, "2 items")
}

func TestABrowserThatIsRunningAlreadyCanBeUsed(t *testing.T) {
	browser := testenv.Custom(t, program, func(dir string, port int) []string {
		return []string{"--no-sandbox", "--disable-gpu", "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + dir, fmt.Sprint("--remote-debugging-port=", port)}
	})
	s := newSite(t, map[string]string{"page": `get('/api/names/a,b').then(show)`})
	spider := s.spider(t, crawler.Render{})
	spider.Browser = (&url.URL{Scheme: "ws", Host: browser.Address()}).String()
	defer closeBrowser(t, spider.Browser)
	for range 2 { // it is not ours to end
		crawl(t, spider).gives("a,b", "page")
	}
}

func TestAPageThatItsScriptsMakeAGuestsRenewsTheLogin(t *testing.T) {
	const script = `get('/prices').then(names => { show(names); state.innerHTML = names[0] == 'member' ? '<a class="out">Out</a>' : '<a href="/login">In</a>' })`
	s := newSite(t, map[string]string{"1": script, "2": script})
	s.serve("GET /login", "text/html", `<form method="post" action="/session"><input name="user"></form>`)
	s.serve("/session", "text/html", `<a class="out">Out</a>`)
	s.HandleFunc("/prices", func(w http.ResponseWriter, _ *http.Request) {
		hasExpired := s.count("/prices") > 1 && s.count("/session") == 1
		fmt.Fprintf(w, `{"names": [%q]}`, map[bool]string{false: "member", true: "guest"}[hasExpired])
	})
	spider := s.spider(t, crawler.Render{})
	spider.Concurrency, spider.Tabs = 1, 1
	spider.Login = &crawler.Login{URL: s.URL + "/login", Form: map[string]string{"user": "me"}, Success: crawler.CSS(".out")}
	crawl(t, spider).gives("member", s.pages...).loses(nil)
}

// closeBrowser is needed because Debian's program is a script, whose end leaves the browser running.
func closeBrowser(t *testing.T, address string) {
	ctx, release := remote.NewAllocator(t.Context(), address)
	defer release()
	ctx, cancel := chromedp.NewContext(ctx)
	defer cancel()
	_, err := chromedp.Targets(ctx)
	testenv.Must(t, err)
	found, err := chromedp.CallBrowser(ctx, systeminfo.GetProcessInfo, cdp.Empty{})
	testenv.Must(t, err)
	for _, process := range found.ProcessInfo {
		if process.Type == "browser" {
			testenv.Must(t, syscall.Kill(int(process.ID), syscall.SIGKILL))
		}
	}
}
