package crawler_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"testing"

	"github.com/crawlgate/crawlgate/crawler"
	"github.com/crawlgate/crawlgate/items"
)

func api(url string, paginate *crawler.Paginate) crawler.Spider {
	return crawler.Spider{
		Start: []crawler.Start{{URL: url}}, Items: []*items.Type{itemType("*id:int")}, Retries: new(0),
		Pages: map[string]crawler.Page{"list": {Item: "thing", Rows: &crawler.Selector{JSON: "$.data[*]"}, Paginate: paginate}},
	}
}

func TestPagination(t *testing.T) {
	t.Parallel()
	one, two, none := asJSON(`{"data":[{"id":1}]}`), asJSON(`{"data":[{"id":2}]}`), asJSON(`{"data":[]}`)
	numbered := crawler.Paginate{Param: "page"}
	for name, c := range map[string]struct {
		start    string
		paginate crawler.Paginate
		routes   routes
		rows     []string
		stats    string
	}{
		"by number":        {"/?a=b+c", numbered, routes{"/?a=b+c&page=1": one, "/?a=b+c&page=2": two, "/?a=b+c&page=3": none}, []string{"1", "2"}, "page_empty_count=0"},
		"from the URL":     {"/?page=7&z=1", numbered, routes{"/?page=7&z=1": one, "/?page=8&z=1": none}, []string{"1"}, "item_clean_zero_count/thing=0"},
		"by offset":        {"/", crawler.Paginate{Param: "offset", Start: new(int64(0)), Step: 50}, routes{"/?offset=0": one, "/?offset=50": two, "/?offset=100": none}, []string{"1", "2"}, "page_fetched_count=3"},
		"nothing today":    {"/", numbered, routes{"/": none}, nil, "item_clean_zero_count/thing=1"},
		"clamped":          {"/", numbered, routes{"/?page=1": one, "/": two}, []string{"1", "2"}, "paginate/repeated_count=1"},
		"ended by 404":     {"/", numbered, routes{"/?page=1": one}, []string{"1"}, "paginate/lost_count=0"},
		"404 in the midst": {"/", numbered, routes{"/?page=1": one, "/?page=3": two}, []string{"1"}, "paginate/lost_count=1"},
		"500 in the midst": {"/", numbered, routes{"/?page=1": one, "/": answer(500, "")}, []string{"1"}, "paginate/lost_count=1"},
		"no container":     {"/", numbered, routes{"/?page=1": one, "/": asJSON(`{"error":"quota","data":null}`)}, []string{"1"}, "page_lost_reason_count/no_container=1"},
		"captcha":          {"/", numbered, routes{"/?page=1": one, "/": page("prove it")}, []string{"1"}, "page_lost_reason_count/bad_json=1"},
		"by cursor": {"/", crawler.Paginate{Param: "after", Next: &crawler.Selector{JSON: "$.next"}}, routes{
			"/": asJSON(`{"data":[{"id":1}],"next":"a=&b"}`), "/?after=a%3D%26b": asJSON(`{"data":[],"next":9007199254740993}`), "/?after=9007199254740993": asJSON(`{"data":[{"id":2}],"next":null}`),
		}, []string{"1", "2"}, "page_fetched_count=3"},
		"by Link": {"/", crawler.Paginate{Next: &crawler.Selector{Link: "next"}}, routes{
			"/": asJSON(`{"data":[{"id":1}]}`, "Link", `</last>; rel="last", </two?a=1,2>; title="x"; rel="prefetch next"`), "/two?a=1,2": two,
		}, []string{"1", "2"}, "page_fetched_count=2"},
		"wraps round":      {"/", numbered, routes{"/?page=2": two, "/": one}, []string{"1", "2"}, "item_duplicate_count=0"},
		"query dropped":    {"/old", numbered, routes{"/old": redirect("/"), "/": one}, []string{"1"}, "paginate/stuck_count=1"},
		"error for a list": {"/", numbered, routes{"/?page=1": one, "/": asJSON(`{"data":{"error":"slow down"}}`)}, []string{"1"}, "page_lost_reason_count/no_container=1"},
		"param ignored":    {"/", numbered, routes{"/": one}, []string{"1"}, "paginate/stuck_count=1"},
		"cursor ignored":   {"/", crawler.Paginate{Param: "after", Next: &crawler.Selector{JSON: "$.next"}}, routes{"/": asJSON(`{"data":[{"id":1}],"next":"a"}`)}, []string{"1"}, "page_lost_reason_count/repeated_page=1"},
		"next is missing":  {"/", crawler.Paginate{Next: &crawler.Selector{JSON: "$.next"}}, routes{"/": asJSON(`{"data":[{"id":1}],"next":"/gone"}`)}, []string{"1"}, "paginate/lost_count=1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			crawl(t, api(newSite(t, c.routes).URL+c.start, &c.paginate)).rows(c.rows...).stats(c.stats)
		})
	}
}

func TestPaginationInABody(t *testing.T) {
	t.Parallel()
	replies := map[string]string{
		`{"v": {"after": null}}`: `{"data":[{"id":1}],"next":"a\"b"}`, `{"v": {"after": "a\"b"}}`: `{"data":[{"id":2}]}`,
		"q=x&page=1": `{"data":[{"id":3}]}`, "q=x&page=2": `{"data":[]}`,
	}
	s := newSite(t, routes{"/": func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		asJSON(replies[string(body)])(w, r)
	}})
	spider := api(s.URL, &crawler.Paginate{Param: "v.after", Next: &crawler.Selector{JSON: "$.next"}})
	spider.Start[0].Body = `{"v": {"after": null}}`
	crawl(t, spider).rows("1", "2").stats("page_lost_count=0")
	spider = api(s.URL, &crawler.Paginate{Param: "page"})
	spider.Start[0].Body = "q=x&page="
	crawl(t, spider).rows("3").stats("page_lost_count=0")
}

func TestSitemaps(t *testing.T) {
	t.Parallel()
	handlers := routes{"*": ownPath}
	s := newSite(t, handlers)
	list := func(root, entry string, paths ...string) (text string) {
		for _, path := range paths {
			text += fmt.Sprintf("<%s><loc>\n%s%s</loc><image:image><image:loc>/picture</image:loc></image:image></%[1]s>", entry, s.URL, path)
		}
		return fmt.Sprintf(`<?xml version="1.0"?><%s xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">%s</%[1]s>`, root, text)
	}
	handlers["/robots.txt"] = answer(200, "Sitemap: "+s.URL+"/index.xml")
	handlers["/index.xml"] = answer(200, list("sitemapindex", "sitemap", "/a.xml.gz", "/b.xml.gz", "/c.txt", "/index.xml", "/html.xml"))
	handlers["/a.xml.gz"] = answer(200, pack(t, "gzip", list("urlset", "url", "/p/a?x=1&amp;y=2", "/other")), "Content-Type", "application/octet-stream")
	handlers["/b.xml.gz"] = answer(200, pack(t, "gzip", list("urlset", "url", "/p/b")), "Content-Encoding", "gzip")
	handlers["/c.txt"] = answer(200, s.URL+"/p/c\r\n\r\n")
	spider := headings()
	spider.Start, spider.MaxDepth = []crawler.Start{{Sitemap: s.URL + "/robots.txt", Match: "/p"}}, new(0)
	crawl(t, spider).rows("/p/a", "/p/b", "/p/c").stats("page_lost_reason_count/bad_sitemap=1", "paginate/lost_count=1")
}

func TestNextLinkToAPageWithoutRows(t *testing.T) {
	t.Parallel()
	const next = `<a class=next href="x/">next</a>`
	for second, want := range map[string][]string{"prove that you are human": {"paginate/lost_count=1"}, next: {"paginate/lost_count=0", "page_fetched_count=13"}} {
		spider := headings(newSite(t, routes{"/": answer(200, "<h1>1</h1>"+next), "*": answer(200, second)}).URL)
		list := spider.Pages["page"]
		list.Follow, list.Paginate = nil, &crawler.Paginate{Next: new(crawler.CSS("a.next"))}
		spider.Pages["page"] = list
		crawl(t, spider).rows("1").stats(want...)
	}
}

func TestErrorReplyAmongPagesOfLinks(t *testing.T) {
	t.Parallel()
	s := newSite(t, routes{"/?page=1": asJSON(`{"data":[{"url":"/a"}]}`), "/": asJSON(`{"error":"slow down"}`), "/a": asJSON(`{"id":1}`)})
	spider := api(s.URL, nil)
	spider.Start[0].Page, spider.Pages = "list", map[string]crawler.Page{
		"list":  {Follow: []crawler.Follow{{Selector: crawler.Selector{JSON: "$.data[*].url"}, Page: "thing"}}, Paginate: &crawler.Paginate{Param: "page"}},
		"thing": {Item: "thing"},
	}
	crawl(t, spider).rows("1").stats("paginate/lost_count=1")
}

func TestRepliesThatShowThatRowsAreMissing(t *testing.T) {
	t.Parallel()
	const doubtful, lost = "paginate/doubtful_count=1", "paginate/lost_count=1"
	numbered, cursor := crawler.Paginate{Param: "page"}, crawler.Paginate{Param: "page", Next: &crawler.Selector{JSON: "$.next"}}
	for name, c := range map[string]struct {
		paginate     crawler.Paginate
		first, later string
		want         string
	}{
		"a total that is not reached": {numbered, `{"data":[{"id":1}],"meta":{"total":9}}`, `{"data":[]}`, doubtful},
		"a total that is":             {numbered, `{"data":[{"id":1}],"meta":{"total":1}}`, `{"data":[]}`, "paginate/doubtful_count=0"},
		"more, and no cursor":         {cursor, `{"data":[{"id":1}],"next":null,"has_more":true}`, ``, doubtful},
		"another name for the cursor": {cursor, `{"data":[{"id":1}],"nextCursor":"a"}`, ``, doubtful},
		"errors beside rows":          {cursor, `{"data":[{"id":1}],"errors":[{"message":"Timeout"}]}`, ``, doubtful},
		"more, and no rows":           {numbered, `{"data":[{"id":1}]}`, `{"data":[],"has_more":true}`, lost},
		"an error beside no rows":     {cursor, `{"data":[{"id":1}],"next":2}`, `{"data":[],"code":40001}`, lost},
		"no more, as an error":        {numbered, `{"data":[{"id":1}]}`, `{"data":[],"success":false,"message":"No more data"}`, "paginate/lost_count=0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			site := newSite(t, routes{"/": func(w http.ResponseWriter, r *http.Request) {
				asJSON(map[bool]string{true: c.first, false: c.later}[r.FormValue("page") == "" || r.FormValue("page") == "1"])(w, r)
			}})
			crawl(t, api(site.URL, &c.paginate)).rows("1").stats(c.want)
		})
	}
}

func TestPagesThatAreNoEnd(t *testing.T) {
	t.Parallel()
	const doubtful, lost = "paginate/doubtful_count=1", "paginate/lost_count=1"
	framed := func(content string) string {
		return `<html><head><title>Shop</title></head><body><header class="top">Shop</header><main>` + content + `</main></body></html>`
	}
	list := func(page int, pager string) string {
		return framed(fmt.Sprintf(`<ul class="list"><li><h1>%da</h1></li><li><h1>%[1]db</h1></li></ul>`, page) + pager)
	}
	next := func(page int) string { return fmt.Sprintf(`<a rel="next" href="?page=%d">on</a>`, page+1) }
	toNine := func(page int) string { return next(page) + `<a href="?page=9">9</a>` }
	numbered, linked := crawler.Paginate{Param: "page"}, crawler.Paginate{Next: new(crawler.CSS("a[rel=next]"))}
	for name, c := range map[string]struct {
		paginate crawler.Paginate
		pager    func(page int) string
		third    http.HandlerFunc // and every page after it, unless only is set
		only     bool
		want     string
	}{
		"empty lists under a pager": {numbered, toNine, answer(200, framed(`<ul class="list"></ul>`+toNine(3))), false, lost},
		"404s under a pager":        {numbered, toNine, answer(404, ""), false, lost},
		"404s after a next link":    {numbered, next, answer(404, ""), false, "paginate/end_count/missing=1"},
		"a wall after a next link":  {numbered, next, answer(200, framed(`<p class="x">Kein Zutritt</p>`)), false, lost},
		"a login form":              {numbered, func(int) string { return "" }, answer(200, framed(`<input type="password">`)), false, lost},
		"the first page":            {numbered, next, redirect("/?page=1"), false, doubtful},
		"a page that is cut off":    {linked, next, answer(200, `<html><head></head><body><ul><li><h1>3`), true, "page_lost_reason_count/truncated=1"},
		"a link to the first page":  {linked, next, redirect("/"), false, doubtful},
		"a stale page":              {linked, next, answer(200, list(2, next(2))), true, doubtful},
		"a page without rows":       {linked, next, answer(200, framed(next(3))), true, doubtful},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spider := headings(newSite(t, routes{"/": func(w http.ResponseWriter, r *http.Request) {
				switch page, _ := strconv.Atoi(cmp.Or(r.FormValue("page"), "1")); {
				case page == 3 || page > 3 && !c.only:
					c.third(w, r)
				case page == 4:
					answer(200, list(page, ""))(w, r)
				default:
					answer(200, list(page, c.pager(page)))(w, r)
				}
			}}).URL)
			kind := spider.Pages["page"]
			kind.Follow, kind.Paginate, spider.Items[0].Key = nil, &c.paginate, []string{"text"}
			spider.Pages["page"] = kind
			crawl(t, spider).stats(c.want)
		})
	}
}

func TestEmptyGoesBeforeRows(t *testing.T) {
	t.Parallel()
	spider := headings(newSite(t, routes{"/?page=1": page("kettle"), "/": answer(200, `<p class="none"></p><h1>popular</h1>`)}).URL)
	kind := spider.Pages["page"]
	kind.Follow, kind.Paginate, kind.Empty = nil, &crawler.Paginate{Param: "page"}, new(crawler.CSS(".none"))
	spider.Pages["page"] = kind
	crawl(t, spider).rows("kettle").stats("paginate/end_count/stated=1")
}
