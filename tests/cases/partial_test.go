package cases

import (
	"fmt"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const robotCheck = `<html><body><h1>Are you a robot?</h1></body></html>`

// kettleShop returns a pipeline for kettles. list is the rest of the list page's settings.
func kettleShop(list, more string) string {
	return `name: shop
crawl:
  start: {url: "${BASE}/list", page: list}
  retries: 0
  pages:
    list: {` + list + `}
` + more
}

const (
	listedKettles = `item: kettles, rows: li, fields: {id: .id}`
	kettleItems   = "items:\n  kettles: {key: id, fields: {id: int}}\n"
	kettlePages   = `    kettle: {item: kettles, fields: {id: .id, stock: {css: .stock, default: 0}}}
items:
  kettles: {key: id, fields: {id: int, stock: int}}
`
)

// kettles serves a list of so many kettles, newest first and ten to a page, and a page for each. instead may answer first.
func kettles(count int, instead func(page, id int) (string, bool)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.Atoi(r.FormValue("page"))
		id, _ := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/kettle/"))
		if r.URL.Path == "/list" {
			page = max(page, 1)
		}
		if instead != nil {
			if text, answered := instead(page, id); answered {
				fmt.Fprint(w, text)
				return
			}
		}
		switch {
		case id > 0 && id <= count:
			fmt.Fprintf(w, `<html><body><b class="id">%d</b><i class="stock">4</i></body></html>`, id)
		case page > 0:
			fmt.Fprint(w, `<html><body><ul>`)
			for id := count - 10*(page-1); id > max(0, count-10*page); id-- {
				fmt.Fprintf(w, `<li><a class="id" href="/kettle/%d">%[1]d</a><i class="price">9.99</i></li>`, id)
			}
			fmt.Fprint(w, `</ul>`)
			if 10*page < count {
				fmt.Fprintf(w, `<a class="onward" href="/list?page=%d">Next</a>`, page+1)
			}
		default:
			http.NotFound(w, r)
		}
	}
}

func TestNeighboursWithOnePrice(t *testing.T) {
	p := newProject(t, kettleShop(`item: kettles, rows: li, fields: {price: .price}, follow: {css: a.id, page: kettle, carry: price}, paginate: {param: page}`,
		"    kettle: {item: kettles, fields: {id: .id}}\nitems:\n  kettles: {key: id, fields: {id: int, price: decimal}}\n"), kettles(200, nil))
	p.passes()
	p.expect("select count(*) from kettles", "200")
}

func TestPagesWhoseRowsAreAllLeftOut(t *testing.T) {
	stores := func(first int, open bool) string {
		return fmt.Sprintf(`{"stores": [{"id": %d, "open": %t}, {"id": %d, "open": %[2]t}]}`, first, open, first+1)
	}
	p := newProject(t, kettleShop(`item: kettles, rows: {json: "$.stores[?@.open == true]"}, paginate: {param: page}`, kettleItems), pages(map[string]string{
		"/list?page=1": stores(1, true), "/list?page=2": stores(3, false), "/list?page=3": stores(5, false), "/list?page=4": stores(7, true),
		"/list?page=5": stores(9, true), "/list?page=6": `{"stores": []}`,
	}))
	p.passes()
	p.expect("select count(*) from kettles", "6")
}

func TestFirstPagesWhoseRowsAreAllLeftOut(t *testing.T) {
	texts := map[string]string{}
	for page, state := range []string{"closed", "closed", "closed", "open", "closed", "open"} {
		texts[fmt.Sprint("/list?page=", page+1)] = fmt.Sprintf(`<ul><li class="store %s"><b class="id">%d</b></li></ul>`, state, page)
	}
	p := newProject(t, kettleShop(`item: kettles, rows: li.store.open, fields: {id: .id}, paginate: {param: page}`, kettleItems), pages(texts))
	p.passes()
	p.expect("select count(*) from kettles", "2")
}

func TestAnEmptyListBeforeAnyThatHasRows(t *testing.T) {
	list := func(rows string) string {
		return `<html><body><h1>Stores</h1><ul class="all">` + rows + `</ul></body></html>`
	}
	pipeline := strings.Replace(kettleShop(`item: kettles, rows: li.store.open, fields: {id: .id}, paginate: {param: page}`, kettleItems), "/list", "/{1..2}", 1)
	p := newProject(t, pipeline, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.RequestURI() { // past its end the site answers with nothing
		case "/1?page=1":
			fmt.Fprint(w, list(""))
		case "/2?page=1":
			time.Sleep(200 * time.Millisecond)
			fmt.Fprint(w, list(`<li class="store open"><b class="id">1</b></li><li class="store open"><b class="id">2</b></li>`))
		}
	})
	p.passes()
}

func TestAHoleAmongNumberedPages(t *testing.T) {
	for name, hole := range map[string]struct {
		text        string
		from, until int
	}{
		"captcha":                  {robotCheck, 87, 87},
		"empty body":               {"", 87, 87},
		"captchas from then on":    {robotCheck, 87, 1 << 30},
		"empty bodies to the last": {"", 87, 100},
		"unknown words, last page": {"<html><body><h1>Zugriff verweigert</h1></body></html>", 100, 100},
	} {
		t.Run(name, func(t *testing.T) {
			spoilt := kettles(1000, func(page, _ int) (string, bool) { return hole.text, page >= hole.from && page <= hole.until })
			p := newProject(t, kettleShop(listedKettles+", paginate: {param: page}", kettleItems), spoilt)
			for _, run := range []string{"first", "with-history"} {
				p.publish(spoilt)
				p.do("run", "--run", run).Expect(1, fmt.Sprint("page=", hole.from))
				p.publish(kettles(1000, nil))
				p.passes("--run", run)
				p.expect("select count(*) from kettles", "1000")
			}
		})
	}
}

func TestANextSelectorThatNeverMatches(t *testing.T) {
	p := newProject(t, kettleShop(listedKettles+", paginate: {next: a.forward}", kettleItems), kettles(30, nil))
	p.do("run").Expect(0, "WARN", `next: "a.forward" matches nothing`, "/list?page=2")
}

func TestALastPageOfNulls(t *testing.T) {
	p := newProject(t, kettleShop(`item: kettles, rows: {json: "$.rows[*]"}, paginate: {next: {json: $.next}, param: after}`, kettleItems), pages(map[string]string{
		"/list": `{"rows": [{"id": 1}], "next": "a"}`, "/list?after=a": `{"rows": null, "next": null}`,
	}))
	p.passes()
}

func TestAGapUnderUntilKnown(t *testing.T) {
	const merged = "load: {mode: merge}}\nmonitors: {volume: off}\n"
	t.Run("in the list", func(t *testing.T) {
		p := newProject(t, kettleShop(listedKettles+", paginate: {param: page, until: known}", strings.Replace(kettleItems, "}}\n", "}, "+merged, 1)), kettles(50, nil))
		p.passes()
		p.publish(kettles(150, func(page, _ int) (string, bool) { return robotCheck, page == 2 }))
		p.do("run", "--run", "holed").Expect(1, "page=2")
		p.do("accept", "--run", "holed", "--reason", "a part will do").Expect(0)
		p.do("run", "--run", "holed").Expect(0)
		p.publish(kettles(160, nil))
		p.passes()
		p.expect("select count(*) from kettles", "160")
	})
	t.Run("among the pages that it leads to", func(t *testing.T) {
		pipeline := kettleShop("follow: {css: a.id, page: kettle}, paginate: {param: page, until: known}", strings.Replace(kettlePages, "int}}\n", "int}, "+merged, 1))
		spoilt := func(_, id int) (string, bool) { return robotCheck, id == 5 }
		p := newProject(t, pipeline, kettles(50, spoilt))
		p.do("run").Expect(0)
		p.publish(kettles(53, spoilt))
		p.do("run").Expect(0, "an earlier run lost still cannot be read")
		p.publish(kettles(56, nil))
		p.passes()
		p.expect("select count(*) from kettles", "56")
	})
}

func TestEmptyCategoriesOnANightWithNothingNew(t *testing.T) {
	list := func(rows string) string {
		return `<html><body><h1>Kettles</h1><ul class="all">` + rows + `</ul></body></html>`
	}
	pipeline := strings.Replace(kettleShop(listedKettles+", paginate: {next: a.onward, until: known}", `    home: {follow: {css: a, page: list}}
items:
  kettles: {key: id, fields: {id: int}, load: {mode: merge}}
`), `/list", page: list`, `/", page: home`, 1)
	p := newProject(t, pipeline, pages(map[string]string{
		"/":     `<a href="/full">a</a><a href="/none">b</a><a href="/void">c</a>`,
		"/full": list(`<li><b class="id">1</b></li><li><b class="id">2</b></li>`), "/none": list(""), "/void": list(""),
	}))
	p.passes()
	p.do("run").Expect(0, "has nothing new")
}

func TestRowsWhosePagesGaveNothing(t *testing.T) {
	p := newProject(t, kettleShop("follow: {css: a.id, page: kettle}, paginate: {param: page}", kettlePages), kettles(1000, nil))
	p.passes()
	p.publish(kettles(1000, func(_, id int) (string, bool) { return "<p>One moment</p>", id%10 == 1 }))
	p.do("run").Expect(1, "100 of 1,000 rows would leave the table")
	p.expect("select count(*) from kettles", "1000")
	p.publish(kettles(1000, func(_, id int) (string, bool) { return "", id == 7 }))
	p.do("run").Expect(0, "WARN", "1 of 1,000 rows would leave the table", "/kettle/7")
	p.publish(kettles(950, nil))
	p.passes()
}

func TestRowsBehindAListThatGaveNothing(t *testing.T) {
	shop := func(lostCategory int) http.HandlerFunc {
		site := map[string]string{}
		for category := range 20 {
			site["/list"] += fmt.Sprintf(`<a href="/category/%d">more</a>`, category)
			for id := 5 * category; id < 5*category+5 && category != lostCategory; id++ {
				site[fmt.Sprint("/category/", category)] += fmt.Sprintf(`<a href="/kettle/%d">more</a>`, id)
				site[fmt.Sprint("/kettle/", id)] = fmt.Sprintf(`<b class="id">%d</b><i class="stock">1</i>`, id)
			}
		}
		return pages(site)
	}
	p := newProject(t, kettleShop("follow: {css: a, page: category}", "    category: {follow: {css: a, page: kettle}}\n"+kettlePages), shop(-1))
	p.passes()
	p.publish(shop(3))
	p.do("run").Expect(1, "5 of 100 rows would leave the table", "/category/3")
}

func TestLoadedRowsThatNowBreakARule(t *testing.T) {
	p := newProject(t, kettleShop("follow: {css: a.id, page: kettle}, paginate: {param: page}", kettlePages), kettles(50, nil))
	p.passes()
	p.publish(kettles(50, func(_, id int) (string, bool) { return `<b class="id">9</b><i class="stock">many</i>`, id == 9 }))
	p.do("run").Expect(0, "WARN", "1 row of the last load would leave the table")
	p.passes() // it has left, and is now only dropped
}

func TestASlowDecline(t *testing.T) {
	for name, kept := range map[string]float64{"8% a night": 0.92, "4% a night": 0.96} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, kettleShop(listedKettles+", paginate: {param: page}", kettleItems), kettles(300, nil))
			for count := 300.0; p.do("crawl").Code == 0; p.publish(kettles(int(count), nil)) {
				if count <= 200 {
					t.Fatalf("%d of 300 rows passed", int(count))
				}
				count *= kept
			}
			p.do("monitor").Expect(1, "volume", "from which it has fallen run by run")
		})
	}
}

func TestADefaultIsNoMatch(t *testing.T) {
	p := newProject(t, kettleShop("follow: {css: a.id, page: kettle}, paginate: {param: page}", kettlePages), kettles(50, nil))
	p.passes()
	p.publish(kettles(50, func(_, id int) (string, bool) {
		return fmt.Sprintf(`<b class="id">%d</b><i class="left">4</i>`, id), id > 0
	}))
	p.do("run").Expect(1, "coverage", "stock is filled in 0 of 50 items (0%) and has its default in 50")
	p.expect("select min(stock) from kettles", "4")
}

func TestAFirstRunThatReachesLittle(t *testing.T) {
	const ranged = `name: shop
crawl:
  start: {url: "${BASE}/kettle/{1..100}", page: kettle}
  pages:
` + kettlePages
	for name, c := range map[string]struct {
		pipeline string
		site     http.HandlerFunc
		want     string
	}{
		"missing": {ranged, kettles(1, nil), "99 of 100 kettle pages were not read (99%): the site answered 404"},
		"skipped": {ranged, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/kettle/1" && r.URL.Path != "/robots.txt" {
				w.Header().Set("Content-Type", "application/pdf")
			}
			kettles(100, nil)(w, r)
		}, "(99%): it is application/pdf"},
		"forbidden": {ranged, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/robots.txt" {
				fmt.Fprint(w, "User-agent: *\nDisallow: /\nAllow: /kettle/2")
				return
			}
			kettles(100, nil)(w, r)
		}, "(89%): robots.txt disallows it"},
		"a list": {kettleShop("follow: [{css: a.id, page: kettle}, {css: a.onward, page: list}]", kettlePages), func(w http.ResponseWriter, r *http.Request) {
			if r.FormValue("page") == "9" {
				http.NotFound(w, r)
				return
			}
			kettles(100, nil)(w, r)
		}, "1 of 9 list pages were not read (11.1%): the site answered 404"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, c.pipeline, c.site)
			p.do("run").Expect(0, "WARN", c.want)
			p.passes() // it is usual now
		})
	}
}

func TestACalendarWithoutEnd(t *testing.T) {
	pipeline := strings.Replace(kettleShop(listedKettles+", follow: {css: a.month, page: list}", kettleItems), "name: shop", "name: shop\ndeadline: 1m", 1)
	p := newProject(t, pipeline, func(w http.ResponseWriter, r *http.Request) {
		month, _ := strconv.Atoi(r.FormValue("month"))
		fmt.Fprintf(w, `<ul><li><b class="id">%d</b></li></ul><a class="month" href="/list?month=%d">on</a>`, min(month, 12), month+1)
	})
	p.do("run").Expect(1, "would never end", "/list?month=*")
}

func TestTheSameOfTwoConflictingItemsStays(t *testing.T) {
	const pipeline = `name: shop
crawl:
  start: {url: "${BASE}/{1..3}"}
  pages:
    list: {item: kettles, rows: li, fields: {id: .id, name: .name}}
items:
  kettles: {key: id, fields: {id: int, name: string}}
monitors: {dropped: off, coverage: off}
`
	// The pages answer in this order, far enough apart to be stored so.
	inOrder := func(order string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			page := strings.TrimPrefix(r.URL.Path, "/")
			time.Sleep(time.Duration(strings.Index(order, page)) * 250 * time.Millisecond)
			fmt.Fprintf(w, `<li><b class="id">1</b><i class="name">%s</i></li>`, map[string]string{"1": "red", "2": "", "3": "red"}[page])
		}
	}
	p := newProject(t, pipeline, inOrder("123"))
	outcomes := map[string]bool{}
	for _, order := range []string{"123", "213", "321", "132"} {
		p.publish(inOrder(order))
		stats := p.do("run", "--run", order, "--json").Expect(0).Report().Stats
		outcomes[fmt.Sprint(p.Read("output/shop/"+order+"/kettles.csv"), stats.Get("item_conflict_count"), stats.Get("field_missing_count/kettles/name"))] = true
	}
	if len(outcomes) != 1 {
		t.Fatalf("the runs differ: %v", outcomes)
	}
}

func TestWallsOnWhichAHeadingMatches(t *testing.T) {
	const framed = `<html><body><header class="top"><a class="logo">Shop</a></header><main>%s</main><footer class="end"></footer></body></html>`
	pipeline := kettleShop("follow: {css: a.id, page: kettle}, paginate: {param: page}", `    kettle: {item: kettles, fields: {id: {from: url, regex: '\d+$'}, name: h1, price: .price}}
items:
  kettles: {key: id, fields: {id: int, name: string, price: decimal}}
`)
	shop := func(wall string) http.HandlerFunc {
		return kettles(30, func(_, id int) (string, bool) {
			if wall != "" && id%5 == 1 {
				return wall, true
			}
			return fmt.Sprintf(framed, `<h1>Kettle</h1><p class="price">9</p><p class="text">`+strings.Repeat("It boils. ", 30)+`</p>`), id > 0
		})
	}
	for name, wall := range map[string]string{
		"captcha":     robotCheck,
		"login":       fmt.Sprintf(framed, `<h1>Sign in</h1><input type="password">`),
		"not found":   fmt.Sprintf(framed, `<h1>Page not found</h1>`),
		"maintenance": `<h1>メンテナンス中</h1>`,
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, pipeline, shop(""))
			p.passes()
			p.publish(shop(wall))
			p.do("run").Expect(1, "6 of 30 kettle pages")
		})
	}
}

func TestARetryTakesNoLossForAnEnd(t *testing.T) {
	p := newProject(t, kettleShop(listedKettles+", paginate: {param: page}", kettleItems), kettles(100, func(page, _ int) (string, bool) { return robotCheck, page == 5 }))
	p.do("run", "--run", "r").Expect(1)
	p.publish(http.NotFound)
	p.do("run", "--run", "r").Expect(1, "the one before it has lost its own")
}

func TestCookiesOutliveARetryAndARevalidation(t *testing.T) {
	var broken atomic.Bool
	shop := func(w http.ResponseWriter, r *http.Request) {
		switch cookie, _ := r.Cookie("currency"); {
		case r.URL.Path == "/list" && r.Header.Get("If-None-Match") != "":
			w.WriteHeader(http.StatusNotModified)
		case r.URL.Path == "/list":
			w.Header().Set("Set-Cookie", "currency=EUR")
			w.Header().Set("ETag", `"list"`)
			kettles(5, nil)(w, r)
		case r.URL.Path == "/kettle/4" && broken.Load():
			w.WriteHeader(http.StatusInternalServerError)
		default:
			fmt.Fprintf(w, `<b class="id">%s</b><i class="stock">%d</i>`, path.Base(r.URL.Path), map[bool]int{true: 10, false: 1500}[cookie != nil])
		}
	}
	broken.Store(true)
	p := newProject(t, strings.Replace(kettleShop("follow: {css: a.id, page: kettle}", kettlePages), "retries: 0", "retries: 0\n  revalidate: true", 1), shop)
	p.do("run", "--run", "first").Expect(1)
	broken.Store(false)
	for _, run := range []string{"first", "second"} {
		p.passes("--run", run)
		p.expect("select max(stock) from kettles", "10")
	}
}

func TestALinkedPageThatIsNoEnd(t *testing.T) {
	reply := func(first int) string {
		return fmt.Sprintf(`{"rows": [{"id": %d}, {"id": %d}], "next": "c%[2]d"}`, first, first+1)
	}
	for name, last := range map[string]struct {
		status     int
		body, said string
	}{
		"no content":     {http.StatusNoContent, "", "status 204"},
		"not ready":      {http.StatusAccepted, `{"rows": []}`, "202"},
		"expired cursor": {http.StatusOK, reply(1), "the rows of an earlier page"},
	} {
		t.Run(name, func(t *testing.T) {
			texts := map[string]string{"/list": reply(1), "/list?after=c2": reply(3), "/list?after=c4": reply(5), "/list?after=c6": `{"rows": [{"id": 7}]}`}
			p := newProject(t, kettleShop(`item: kettles, rows: {json: "$.rows[*]"}, paginate: {next: {json: $.next}, param: after}`, kettleItems), pages(texts))
			p.passes()
			p.publish(func(w http.ResponseWriter, r *http.Request) {
				if r.FormValue("after") != "c6" {
					pages(texts)(w, r)
					return
				}
				w.WriteHeader(last.status)
				fmt.Fprint(w, last.body)
			})
			p.do("run").Expect(1, last.said)
			p.expect("select count(*) from kettles", "7")
		})
	}
}

func TestARetryFillsAGap(t *testing.T) {
	gap := func(page, _ int) (string, bool) {
		return `<html><body><ul></ul><a class="onward" href="/list?page=3">Next</a></body></html>`, page == 2
	}
	p := newProject(t, kettleShop(listedKettles+", paginate: {next: a.onward}", kettleItems), kettles(50, nil))
	p.passes()
	p.publish(kettles(50, gap))
	p.do("run", "--run", "holed").Expect(1, "page=2 has no rows of its own")
	p.publish(kettles(50, nil))
	p.passes("--run", "holed")
	p.expect("select count(*) from kettles", "50")
}

func TestAShortRunAfterAShortRun(t *testing.T) {
	p := newProject(t, strings.Replace(kettleShop(listedKettles+", paginate: {param: page}", kettleItems), "retries: 0", "max_pages: ${PAGES}", 1), kettles(100, nil))
	p.do("run", "--var", "PAGES=9").Expect(0)
	p.do("run", "--var", "PAGES=8").Expect(0)
	p.do("run", "--var", "PAGES=1").Expect(1, "10 rows to replace the 80")
}

func TestAnAcceptedCheckThatIsEdited(t *testing.T) {
	p := newProject(t, kettleShop(listedKettles, "items:\n  kettles: {key: id, fields: {id: int}, checks: [{range: id, max: \"${MOST}\"}]}\n"), kettles(10, nil))
	p.do("run", "--run", "r", "--var", "MOST=9").Expect(1)
	p.do("accept", "--run", "r", "--var", "MOST=9", "--reason", "one more will do").Expect(0)
	p.do("check", "--run", "r", "--var", "MOST=9").Expect(0, "accepted")
	p.do("run", "--run", "r", "--var", "MOST=2").Expect(1)
}

func TestRobotsTxtAsksForALongPause(t *testing.T) {
	p := newProject(t, kettleShop(listedKettles, kettleItems), func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "9999")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	p.do("run").Expect(1, "asked for a pause of 2h46m39s")
}
