package browser_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/crawlgate/crawlgate/crawler"
)

// asItems makes each page one item, named by its first row.
func asItems(spider crawler.Spider) crawler.Spider {
	page := spider.Pages["list"]
	page.Rows, page.Fields["name"] = nil, crawler.CSS("li")
	spider.Pages["list"] = page
	return spider
}

func TestAListThatGoesOnIsLostUnlessItsFirstRowsAreAskedFor(t *testing.T) {
	t.Parallel()
	const tall = `show(['a']); list.style.height = '3000px'; state.textContent = '.';`
	s := echoSite(t, map[string]string{
		"promises": `reply({names: ['a'], has_more: true}).then(got => show(got.names))`,
		"button":   `show(['a']); state.innerHTML = '<button>Load more</button>'`,
		"handler":  tall + `addEventListener('scroll', () => get('/api/names/b').then(show), {once: true})`,
		"observer": tall + `new IntersectionObserver(seen => seen[0].isIntersecting && show(['b'])).observe(state)`,
		"whole":    tall + `onscroll = () => state.className = 'scrolled'`,
	})
	crawl(t, s.spider(t, crawler.Render{})).gives("a", "whole").loses(map[string]float64{"render_failed": 4}).notes("{scroll: false}")
	crawl(t, s.spider(t, crawler.Render{Scroll: new(false)})).gives("a", s.pages...).loses(nil)

	s = echoSite(t, map[string]string{"paged": `reply({names: [location.search ? 'b' : 'a'], total: 2}).then(got => show(got.names)); if (!location.search) state.innerHTML = '<a href="?second">Next</a>'`})
	spider := s.spider(t, crawler.Render{})
	list := spider.Pages["list"]
	list.Fields["page"], list.Paginate = crawler.Selector{From: "url", Regex: `paged`}, &crawler.Paginate{Next: new(crawler.CSS("a"))}
	spider.Pages["list"] = list
	crawl(t, spider).gives("a,b", "paged").loses(nil)
}

func TestTimersFillAPageInButDoNotTurnIt(t *testing.T) {
	t.Parallel()
	const put = `const put = text => list.innerHTML = '<li>' + text; let n = 0;`
	const below = put + `put('stale'); list.style.margin = '3000px 0'; const inView = () => Math.abs(list.getBoundingClientRect().top - 450) <= 450;`
	s := newSite(t, map[string]string{
		"carousel":   put + `put('right'); setInterval(() => put('slide ' + ++n), 3000)`,
		"two-slides": put + `get('/api/names/right,other').then(all => { put(all[0]); setInterval(() => setTimeout(put, 300, all[++n % 2]), 3000) }); onscroll = () => {}`,
		"idle":       put + `put('right'); setTimeout(() => list.remove(), 8000)`,
		"expires":    put + `put('right'); setInterval(() => state.textContent = ++n, 1000); setTimeout(put, 7000, 'over')`,
		"leaves":     put + `put('right'); setTimeout(() => location = '/elsewhere', 7000)`,

		"corrects":  put + `put('stale'); setTimeout(put, 2000, 'right')`,
		"twice":     put + `put('stale'); setTimeout(put, 1500, 'guess'); setTimeout(put, 3000, 'right'); setInterval(() => state.textContent = ++n, 1000)`,
		"then-idle": put + `put('stale'); setTimeout(put, 2000, 'right'); setTimeout(put, 9000, 'idle')`,
		"dash":      put + `put('–'); setTimeout(put, 8000, 'right')`,
		"asks":      put + `put('stale'); setTimeout(() => get('/api/names/right').then(put), 8000)`,
		"types":     put + `setInterval(() => put('right'.slice(0, ++n)), 1000)`,
		"scrolled":  below + `addEventListener('scroll', () => requestAnimationFrame(() => inView() && put('right')))`,
		"worker":    put + `new Worker('/worker.js').onmessage = event => put(event.data)`,

		"turns-and-fills": put + `put('right'); setInterval(() => put('slide ' + ++n), 2000); setTimeout(() => get('/api/names/late').then(put), 7000)`,
	})
	s.serve("/elsewhere", "text/html", "<li>wrong")
	s.serve("/worker.js", "text/javascript", `postMessage('stale'); setTimeout(() => postMessage('right'), 900)`)
	crawl(t, asItems(s.spider(t, crawler.Render{}))).loses(map[string]float64{"render_failed": 1}).
		gives("right", "carousel", "two-slides", "idle", "expires", "leaves", "corrects", "twice", "then-idle", "dash", "asks", "types", "scrolled", "worker")
}

func TestA404IsNoAnswerWhereOthersLikeItWereAnswered(t *testing.T) {
	t.Parallel()
	const price = `show(['stale']); fetch('/price' + location.pathname).then(async answer => answer.ok && (list.firstChild.textContent = await answer.text()));`
	s := newSite(t, map[string]string{"lamp": price + `state.innerHTML = '<a href="/desk"></a>'`, "desk": price})
	s.serve("/price/lamp", "text/plain", "a")
	spider := asItems(s.spider(t, crawler.Render{}))
	page := spider.Pages["list"]
	page.Follow = []crawler.Follow{{Selector: crawler.CSS("a"), Page: "list"}}
	spider.Pages["list"], spider.Start = page, []crawler.Start{{URL: s.URL + "/lamp", Page: "list"}}
	crawl(t, spider).gives("a", "lamp").loses(map[string]float64{"render_request": 1}).notes("set render.wait")

	s = echoSite(t, map[string]string{"hole": `const parts = [{names: ['a']}, 404, {names: ['c']}]; state.textContent = 'more';
		(state.onclick = () => parts.length && reply(parts.shift()).then(got => show(got.names ?? [])))()`})
	crawl(t, s.spider(t, crawler.Render{Click: "#state"})).gives("").loses(map[string]float64{"render_request": 1})
}

func TestAShellThatComesWith404IsReadIfItsDataIsThere(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	s.pages = []string{"app/lamp", "app/gone"}
	s.serve("/api/item/lamp.json", "application/json", `{"names": ["a"]}`)
	s.HandleFunc("/app/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprintf(w, shell, `get('/api/item/' + location.pathname.slice(5) + '.json').catch(() => get('/api/names/popular')).then(show)`)
	})
	crawl(t, s.spider(t, crawler.Render{})).gives("a", "lamp").loses(nil).notes("the site answered 404")
}

func TestAFormIsSentWithTheTokenThatItsPageHolds(t *testing.T) {
	t.Parallel()
	const token = "5f2c9e71b04d48a6b3c7"
	s := newSite(t, map[string]string{"start": `const csrf_token = '` + token + `'; document.body.innerHTML = '<form action="/found"><input type=hidden name=t value=' + csrf_token + '></form>'`})
	s.HandleFunc("/found", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "<html><li>%t", r.FormValue("t") == token)
	})
	spider := s.spider(t, crawler.Render{})
	spider.Start[0].Page, spider.Pages["menu"] = "menu", crawler.Page{Render: &crawler.Render{}, Follow: []crawler.Follow{{Form: new(crawler.CSS("form")), Page: "list"}}}
	crawl(t, spider).gives("true", "found?t="+token)
}

func TestLinksAreRelativeToWhereThePageHasMoved(t *testing.T) {
	t.Parallel()
	s := newSite(t, map[string]string{"start": `history.replaceState(0, '', '/shop/lamp/'); state.innerHTML = '<a href="manual"></a>'`})
	s.serve("/shop/lamp/manual", "text/html", "<li>a")
	spider := s.spider(t, crawler.Render{})
	spider.Start[0].Page, spider.Pages["menu"] = "menu", crawler.Page{Render: &crawler.Render{}, Follow: []crawler.Follow{{Selector: crawler.CSS("a"), Page: "list"}}}
	crawl(t, spider).gives("a", "manual").loses(nil)
}

func TestIgnoreExcusesThePartOfAGraphQLReplyThatItNames(t *testing.T) {
	t.Parallel()
	const fails = `ask('Product', {errors: [{message: 'boom', path: ['product', 0, '%s']}], data: {product: [{name: 'a'}]}}).then(got => show([got.data.product[0].name]))`
	s := echoSite(t, map[string]string{"reviews": fmt.Sprintf(fails, "reviews"), "price": fmt.Sprintf(fails, "price")})
	crawl(t, s.spider(t, crawler.Render{Ignore: `^product\.reviews$`})).gives("a", "reviews").notes("the part product.price, add it to render.ignore")
}

func TestAListThatAButtonTurnsIsNotWhole(t *testing.T) {
	t.Parallel()
	const pager = `'<nav class="pagination"><button %s>Next</button></nav>'`
	s := newSite(t, map[string]string{
		"turns":     fmt.Sprintf(`show(['Desk lamp']); state.innerHTML = `+pager, ""),
		"german":    `show(['Desk lamp']); state.innerHTML = '<button>Mehr laden</button>'`,
		"ends":      fmt.Sprintf(`show(['Desk lamp']); state.innerHTML = `+pager, "disabled"),
		"elsewhere": fmt.Sprintf(`show(['Desk lamp']); state.innerHTML = '<h2>Reviews</h2>' + `+pager, ""),
		"carousel":  `show(['Desk lamp']); state.innerHTML = '<button>Next</button>'`,
	})
	crawl(t, s.spider(t, crawler.Render{})).gives("Desk lamp", "ends", "elsewhere", "carousel").loses(map[string]float64{"render_failed": 2})
}
