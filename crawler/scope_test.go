package crawler_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"

	"github.com/crawlgate/crawlgate/crawler"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
	"github.com/crawlgate/crawlgate/items"
)

func TestLinksResolveAsInABrowser(t *testing.T) {
	t.Parallel()
	handlers := routes{"*": page("x"), "/based": answer(200, `<a href="item">a</a><base href="/shop/">`)}
	s := newSite(t, handlers)
	handlers["/"] = page("home", " /a\n", "/a\tb", "/caf é", "//"+s.Listener.Addr().String()+"/c", `\d`, "/100%", "/q?b=1&a=2", "/q?a=2&b=1",
		"http://[", "mailto:a@example.org", "javascript:go()", "#top", "/p#a", "/p#b", "/P", "/based", "/"+strings.Repeat("x", weburl.MaxLength))
	crawl(t, headings(s.URL)).stats("link/invalid_count=3", "dupefilter/filtered=2", "urllength/request_ignored_count=1")
	equal(t, "requests", s.targets(), []string{"/", "/100%25", "/P", "/a", "/ab", "/based", "/c", "/caf%20%C3%A9", "/d", "/p", "/q?b=1&a=2", "/shop/item"})
}

func TestURLFieldsUseTheBase(t *testing.T) {
	t.Parallel()
	s := newSite(t, routes{"/": answer(200, `<base href="/shop/"><img src="a b.png#x"><img src="">`)})
	crawl(t, crawler.Spider{
		Start: []crawler.Start{{URL: s.URL}}, Items: []*items.Type{itemType("image:url")},
		Pages: map[string]crawler.Page{"page": {Item: "thing", Rows: new(crawler.CSS("img")), Fields: map[string]crawler.Selector{"image": {Attr: "src"}}}},
	}).rows(s.URL+"/shop/a%20b.png#x", "")
}

func TestCharsets(t *testing.T) {
	t.Parallel()
	shiftJIS, _ := japanese.ShiftJIS.NewEncoder().String("<h1>日本語</h1>")
	gbk, _ := simplifiedchinese.GBK.NewEncoder().String(`<meta charset="gb2312"><h1>朱镕基</h1>`)
	s := newSite(t, routes{
		"/bom": answer(200, "\ufeff<h1>café</h1>", "Content-Type", "text/html; charset=iso-8859-1"),
		"/jis": answer(200, shiftJIS, "Content-Type", "text/html; charset=Shift_JIS"), "/gbk": answer(200, gbk, "Content-Type", "text/html"),
		"/lie": answer(200, "<h1>naïve</h1>", "Content-Type", "text/html; charset=iso-8859-1"),
	})
	crawl(t, headings(s.URL+"/bom", s.URL+"/jis", s.URL+"/gbk")).rows("café", "日本語", "朱镕基").stats("item_garbled_count=0")
	spider := headings(s.URL + "/lie")
	crawl(t, spider).stats("item_garbled_count/thing=1")
	spider.Encoding = "utf-8"
	crawl(t, spider).rows("naïve")
}

func TestOtherHostsGetNoRequestAndNoCredential(t *testing.T) {
	t.Parallel()
	outside, listed := newSite(t, routes{"*": ownPath}), newSite(t, routes{"*": ownPath})
	s := newSite(t, routes{
		"/":    page("home", outside.URL, "/out", listed.URL+"/linked", "/over"),
		"/out": redirect(outside.URL), "/over": redirect(listed.URL + "/redirected"),
	})
	spider := headings(strings.Replace(s.URL, "://", "://user:pass%40word@", 1))
	spider.Hosts, spider.Headers = []string{listed.Listener.Addr().String()}, map[string]string{"X-Api-Key": "k", "X-Tenant": "t", "accept-language": "de"}
	result := crawl(t, spider).rows("home", "/linked", "/redirected").stats("offsite/filtered=2", "page_filtered_reason_count/offsite=1", "page_lost_count=0")
	if len(outside.visits) > 0 || strings.Contains(fmt.Sprint(result.Collection), "pass%40word") {
		t.Errorf("the other host was asked for %v; %v", outside.visits, result.Collection)
	}
	for site, want := range map[*site]string{s: "k t Basic dXNlcjpwYXNzQHdvcmQ= de", listed: "   de"} {
		for _, v := range site.visits {
			if got := strings.Join([]string{v.header.Get("X-Api-Key"), v.header.Get("X-Tenant"), v.header.Get("Authorization"), v.header.Get("Accept-Language")}, " "); got != want {
				t.Errorf("%s got the headers %q, want %q", v.target, got, want)
			}
		}
	}
}

func TestSecretsAreSentButNotKept(t *testing.T) {
	t.Parallel()
	const key = "s3cret+key/0123456789"
	s := newSite(t, routes{
		"/": page("your key is "+key, "/next?key=s3cret%2Bkey%2F0123456789", "/steal?x=${API_KEY}"),
		"*": answer(http.StatusForbidden, ""),
	})
	spider := headings(s.URL + "/?key=" + key)
	spider.Secrets = map[string]string{"API_KEY": key}
	result := crawl(t, spider).rows("your key is ${API_KEY}")
	equal(t, "requests", s.targets(), []string{"/?key=" + key, "/next?key=s3cret%2Bkey%2F0123456789", "/steal?x=$%7BAPI_KEY}"})
	if kept, _ := json.Marshal(result.Collection); strings.Contains(string(kept), "s3cret") {
		t.Errorf("the secret is in %s", kept)
	}
}

func TestExactLimits(t *testing.T) {
	t.Parallel()
	s := newSite(t, routes{"*": func(w http.ResponseWriter, r *http.Request) {
		path := strings.TrimSuffix(r.URL.Path, "/")
		page("one</h1><h1>two</h1><h1>three", path+"/a", path+"/b", path+"/c")(w, r)
	}})
	spider := headings(s.URL)
	spider.MaxPages = 25
	if crawl(t, spider).stats("page_fetched_count=25", "finish_reason=closespider_pagecount"); len(s.pages()) != 25 {
		t.Errorf("%d pages were requested", len(s.pages()))
	}
	spider.MaxPages, spider.MaxItems = 0, 100
	if result := crawl(t, spider).stats("item_scraped_count=100", "finish_reason=closespider_itemcount"); len(result.Rows["thing"]) != 100 {
		t.Errorf("%d items were stored", len(result.Rows["thing"]))
	}
	// Limits that are only just met cut nothing short.
	spider.MaxPages, spider.MaxItems, spider.MaxDepth = 13, 39, new(2)
	crawl(t, spider).stats("page_fetched_count=13", "depth/filtered=27", "request_depth_max=2", "finish_reason=finished")
}

func TestMaxDepthGoesByTheShortestPath(t *testing.T) {
	t.Parallel()
	// The short way to /meet is retried, so the long way would get there first.
	s := newSite(t, routes{
		"/": page("0", "/short", "/long"), "/short": inTurn(answer(500, ""), page("1", "/meet")), "/long": page("1", "/longer"),
		"/longer": page("2", "/meet"), "/meet": page("2", "/last"), "/last": page("3", "/beyond"),
	})
	spider := headings(s.URL)
	spider.MaxDepth, spider.Retries = new(3), new(1)
	crawl(t, spider).rows("0", "1", "1", "2", "2", "3")
}
