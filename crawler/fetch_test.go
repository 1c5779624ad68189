package crawler_test

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/crawlgate/crawlgate/crawler"
	"github.com/crawlgate/crawlgate/internal/crawl/engine"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
)

func TestRedirects(t *testing.T) {
	t.Parallel()
	withCookie := func(name, hop string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if _, err := r.Cookie(name); err != nil {
				answer(http.StatusFound, "", "Location", hop, "Set-Cookie", name+"=1")(w, r)
				return
			}
			ownPath(w, r)
		}
	}
	s := newSite(t, routes{
		"/":  page("home", "/self", "/round", "/loop", "/one", "/two", "/broken", "/old", "/target"),
		"/b": redirect("/round"), "/self": withCookie("a", "/self"), "/round": withCookie("b", "/b"), "/loop": redirect("/loop"),
		"/one": redirect("/same"), "/two": redirect("same#top"), "/old": redirect("/target"), "/broken": redirect("http://["), "*": ownPath,
	})
	crawl(t, headings(s.URL)).rows("home", "/self", "/round", "/same", "/target").stats(
		"page_lost_count=2", "page_lost_reason_count/redirect_loop=1", "page_lost_reason_count/bad_redirect=1", "page_filtered_reason_count/redirect_repeat=2")
	if loops := strings.Count(strings.Join(s.targets(), " "), "/loop"); loops != fetch.MaxRedirects+1 {
		t.Errorf("the loop was asked %d times", loops)
	}
}

func TestTroubleBehindARedirectIsThePagesOwn(t *testing.T) {
	t.Parallel()
	s := newSite(t, routes{"/flaky": inTurn(redirect("/down"), page("back")), "/down": answer(500, ""), "/captcha": answer(200, "human?"), "*": redirect("/captcha")})
	spider := headings(s.URL+"/{1..5}", s.URL+"/flaky")
	spider.Retries = new(1)
	crawl(t, spider).rows("back").stats("page_empty_count=5", "page_filtered_count=0")
}

func TestRetryAfterHoldsOnlyThatHost(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusTooManyRequests, http.StatusServiceUnavailable} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			t.Parallel()
			refused := make(chan struct{})
			busy := newSite(t, routes{"/": inTurn(func(w http.ResponseWriter, r *http.Request) {
				now, value := time.Now().Add(-time.Hour).UTC(), "2" // the site's clock is wrong
				if status == http.StatusServiceUnavailable {
					value = now.Add(2 * time.Second).Format(http.TimeFormat)
				}
				answer(status, "", "Retry-After", value, "Date", now.Format(http.TimeFormat))(w, r)
				close(refused)
			}, page("busy"))})
			other := newSite(t, routes{"/": func(w http.ResponseWriter, r *http.Request) { <-refused; page("other", "/next")(w, r) }, "*": ownPath})
			spider := headings(busy.URL, other.URL)
			spider.Retries, spider.Concurrency = new(1), 2
			crawl(t, spider).rows("busy", "other", "/next").stats("retry/count=1", fmt.Sprintf("retry/reason_count/%d=1", status), "response_received_count=3")
			first, second := busy.pages()[0].at, busy.pages()[1].at
			if second.Sub(first) < 2*time.Second || !other.pages()[1].at.Before(second) {
				t.Errorf("the retry came after %v, and the other host's page after %v", second.Sub(first), other.pages()[1].at.Sub(first))
			}
		})
	}
}

func TestHostThatAsksForHoursIsGivenUp(t *testing.T) {
	t.Parallel()
	s := newSite(t, routes{"*": answer(http.StatusTooManyRequests, "", "Retry-After", "86400")})
	spider := headings(s.URL + "/{1..50}")
	spider.Retries, spider.PerHost = new(3), 1
	crawl(t, spider).stats("page_lost_count=50", "page_lost_reason_count/retry_after=49", "downloader/request_count=1")
}

func TestBrokenBodies(t *testing.T) {
	t.Parallel()
	cut := answer(http.StatusOK, "<h1>half</h1>"+strings.Repeat(" ", 20_000), "Content-Length", "50000")
	s := newSite(t, routes{
		"/cut": cut, "/flaky": inTurn(cut, page("whole")),
		"/trickle": func(w http.ResponseWriter, r *http.Request) {
			for ticker := time.Tick(50 * time.Millisecond); r.Context().Err() == nil; <-ticker {
				_, _ = io.WriteString(w, " ")
				_ = http.NewResponseController(w).Flush()
			}
		},
		"/reset":   func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"/garbage": answer(http.StatusOK, "not gzip", "Content-Encoding", "gzip"),
		"/deep":    answer(http.StatusOK, strings.Repeat("<font>", 600)),
		"/203":     answer(http.StatusNonAuthoritativeInfo, "<h1>203</h1>"), "/204": answer(http.StatusNoContent, ""),
		"/403": answer(http.StatusForbidden, "<h1>no</h1>"), "/410": answer(http.StatusGone, ""),
	})
	var urls []string
	for path := range strings.FieldsSeq("cut flaky trickle reset garbage deep 203 204 403 410 nothing.xml.gz") {
		urls = append(urls, s.URL+"/"+path)
	}
	spider := headings(urls...)
	spider.Retries, spider.Timeout = new(1), 2*time.Second
	crawl(t, spider).rows("whole", "203").stats(
		"page_lost_reason_count/truncated=1", "retry/reason_count/truncated=2", "page_lost_reason_count/timeout=1", "page_lost_reason_count/connection_reset=1",
		"page_lost_reason_count/bad_encoding=1", "page_lost_reason_count/bad_markup=1", "page_lost_reason_count/http_403=1",
		"page_lost_count=6", "page_missing_count=2", "page_empty_count/page=1")
}

func pack(t *testing.T, encoding, text string) string {
	var packed bytes.Buffer
	raw, _ := flate.NewWriter(&packed, 1)
	fast, _ := zstd.NewWriter(&packed, zstd.WithEncoderConcurrency(1))
	writer := map[string]io.WriteCloser{"gzip": gzip.NewWriter(&packed), "deflate": zlib.NewWriter(&packed), "raw": raw, "br": brotli.NewWriterLevel(&packed, 1), "zstd": fast}[encoding]
	if _, err := io.WriteString(writer, text); err != nil || writer.Close() != nil {
		t.Fatal(err)
	}
	return packed.String()
}

func TestContentEncodings(t *testing.T) {
	t.Parallel()
	handlers := routes{
		"/":     page("home", "gzip", "deflate", "raw", "br", "zstd", "both"),
		"/both": answer(http.StatusOK, pack(t, "br", pack(t, "gzip", "<h1>both</h1>")), "Content-Encoding", "gzip, br"),
	}
	for _, name := range []string{"gzip", "deflate", "raw", "br", "zstd"} {
		handlers["/"+name] = answer(http.StatusOK, pack(t, name, "<h1>"+name+"</h1>"), "Content-Encoding", strings.Replace(name, "raw", "deflate", 1))
	}
	crawl(t, headings(newSite(t, handlers).URL)).rows("home", "gzip", "deflate", "raw", "br", "zstd", "both")
}

// It is not parallel, as it measures this process's allocations.
func TestPageSizes(t *testing.T) {
	big := strings.Repeat("<p>"+strings.Repeat("x", 1020), 12<<10) + "<h1>end</h1>"
	bomb := strings.Repeat(pack(t, "gzip", strings.Repeat(" ", 10<<20)), 100)
	s := newSite(t, routes{"/big": answer(http.StatusOK, big), "/bomb": answer(http.StatusOK, bomb, "Content-Encoding", "gzip")})
	crawl(t, headings(s.URL+"/big")).rows("end")

	spider := headings(s.URL+"/big", s.URL+"/bomb")
	spider.MaxPageSize, spider.Retries = 2<<20, new(3)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	crawl(t, spider).rows().stats("page_lost_reason_count/too_large=2", "retry/count=0")
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 100<<20 {
		t.Errorf("refusing a gigabyte took %d MiB", (after.TotalAlloc-before.TotalAlloc)>>20)
	}
}

func TestFilesAreNotDownloaded(t *testing.T) {
	t.Parallel()
	var sent atomic.Int64
	endless := func(contentType string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			for chunk, err := make([]byte, 64<<10), error(nil); err == nil; sent.Add(int64(len(chunk))) {
				_, err = w.Write(chunk)
			}
		}
	}
	s := newSite(t, routes{"/": page("home", "a.pdf", "b.svg"), "/a.pdf": endless("application/pdf"), "/b.svg": endless("image/svg+xml")})
	crawl(t, headings(s.URL)).rows("home").stats("page_filtered_reason_count/content_type=2", "page_lost_count=0")
	if sent.Load() > 32<<20 {
		t.Errorf("%d bytes were sent", sent.Load())
	}
}

func TestRobots(t *testing.T) {
	t.Parallel()
	rules := "\ufeffUser-agent: *\nDisallow: /private\n"
	for name, c := range map[string]struct {
		robots  http.HandlerFunc
		fetched []string
		stats   []string
		note    string
	}{
		"with a BOM": {answer(200, rules), []string{"/", "/hop"}, []string{"robotstxt/forbidden=2", "response_received_count=1"}, ""},
		"redirected": {redirect("/rules"), []string{"/", "/hop", "/rules"}, []string{"robotstxt/request_count=2"}, ""},
		"404":        {answer(404, rules), []string{"/", "/hop", "/private", "/private2"}, nil, ""},
		"503":        {answer(503, ""), nil, []string{"robotstxt/request_count=2", "start_url_failed_reason_count/robots_unreachable=1"}, "answered 503"},
		"503, then":  {inTurn(answer(503, ""), answer(200, rules)), []string{"/", "/hop"}, nil, ""},
		"forbids":    {answer(200, "User-agent: crawlgate\nDisallow: /"), nil, []string{"start_url_failed_reason_count/robots_forbidden=1"}, "robots.txt disallows"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, routes{"/robots.txt": c.robots, "/rules": answer(200, rules), "/": page("home", "/private", "/hop"), "/hop": redirect("/private2"), "*": ownPath})
			spider := headings(s.URL)
			spider.Retries = new(1)
			contains(t, fmt.Sprint(crawl(t, spider).stats(c.stats...).Notes), c.note)
			equal(t, "requests", s.targets(), c.fetched)
		})
	}
}

func TestDelays(t *testing.T) {
	t.Parallel()
	const delay, pages = 100 * time.Millisecond, 5
	for _, own := range []time.Duration{0, delay} {
		s := newSite(t, routes{"/robots.txt": answer(200, fmt.Sprintf("User-agent: *\nCrawl-delay: %v", (delay-own).Seconds())), "*": ownPath})
		spider, start := headings(fmt.Sprintf("%s/{1..%d}", s.URL, pages)), time.Now()
		spider.Delay = own
		crawl(t, spider)
		for n, v := range s.pages() {
			if v.at.Sub(start) < time.Duration(n+1)*delay {
				t.Errorf("with delay %v, page %d came after %v", own, n+1, v.at.Sub(start))
			}
		}
	}
}

func TestStalledHostHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	const pages = 600 // enough to spill to disk
	var served, inFlight, most atomic.Int64
	allServed := make(chan struct{})
	fast := newSite(t, routes{"*": func(w http.ResponseWriter, r *http.Request) {
		if ownPath(w, r); served.Add(1) == pages {
			close(allServed)
		}
	}})
	stalled := newSite(t, routes{"*": func(w http.ResponseWriter, r *http.Request) {
		if now := inFlight.Add(1); now > most.Load() {
			most.Store(now)
		}
		<-allServed
		inFlight.Add(-1)
		ownPath(w, r)
	}})
	spider := headings(fmt.Sprintf("%s/{1..%d}", stalled.URL, pages), fmt.Sprintf("%s/{1..%d}", fast.URL, pages))
	spider.Concurrency, spider.PerHost = 4, 3
	crawl(t, spider).stats("item_scraped_count=1200", "page_lost_count=0")
	if most.Load() != 3 {
		t.Errorf("%d requests were in flight at one host, want 3", most.Load())
	}
}

func TestPostStarts(t *testing.T) {
	t.Parallel()
	echo := func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		page(strings.TrimSpace(r.Method+" "+r.Header.Get("Content-Type")+" "+string(body)))(w, r)
	}
	s := newSite(t, routes{"/search": echo, "/kept": answer(http.StatusTemporaryRedirect, "", "Location", "/search"), "/shown": redirect("/search")})
	spider := headings()
	for _, start := range [][2]string{{"/search", "q={1..2}"}, {"/search", "q=1"}, {"/kept", `{"q":3}`}, {"/shown", "q=4"}} {
		spider.Start = append(spider.Start, crawler.Start{URL: s.URL + start[0], Body: start[1]})
	}
	const form = "POST application/x-www-form-urlencoded "
	crawl(t, spider).rows(form+"q=1", form+"q=2", `POST application/json {"q":3}`, "GET")
}

func TestProxy(t *testing.T) {
	t.Parallel()
	proxy := newSite(t, routes{"*": func(w http.ResponseWriter, r *http.Request) {
		page(r.RequestURI+" "+r.Header.Get("Proxy-Authorization"))(w, r)
	}})
	behind := newSite(t, routes{})
	spider := headings(behind.URL + "/a")
	spider.Proxy = []string{strings.Replace(proxy.URL, "://", "://u:p@", 1)}
	crawl(t, spider).rows(behind.URL + "/a Basic dTpw")
}

func TestFetchKeepsTheRulesOfACrawl(t *testing.T) {
	t.Parallel()
	s := newSite(t, routes{
		"/robots.txt": inTurn(answer(503, ""), answer(203, "User-agent: *\nDisallow: /private")), "/hop": redirect("/private"), "/flaky": inTurn(answer(500, ""), page("back")),
	})
	spider := headings(s.URL)
	spider.Retries = new(1)
	c, err := crawler.New(spider)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := c.Fetch(t.Context(), s.URL+"/hop"); !errors.Is(err, engine.ErrLost) {
		t.Errorf("a redirect to a forbidden page gave %v", err)
	}
	if snapshot, err := c.Fetch(t.Context(), s.URL+"/flaky"); snapshot.Status != http.StatusOK {
		t.Errorf("got %d, %v", snapshot.Status, err)
	}
	equal(t, "requests", s.targets(), []string{"/flaky", "/flaky", "/hop"})
}

func TestPageWithoutALengthShowsItsEnd(t *testing.T) {
	t.Parallel()
	closing := func(body string) http.HandlerFunc { return answer(200, body, "Transfer-Encoding", "identity") }
	s := newSite(t, routes{"/1": closing("<head></head><h1>whole</h1></BODY>"), "/2": closing("<html><h1>terse"), "/3": closing("<head></head><h1>cut</h1><h")})
	crawl(t, headings(s.URL+"/1")).rows("whole") // apart, or the terse page would be compared with it
	crawl(t, headings(s.URL+"/{2..3}")).rows("terse").stats("page_lost_reason_count/truncated=1")
}
