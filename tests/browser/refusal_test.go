package browser_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/crawlgate/crawlgate/crawler"
	"github.com/crawlgate/crawlgate/internal/testing/rig"
)

// reply has the API answer with this JSON, and ask sends it a GraphQL operation.
const echo = `const reply = (json, path = '') => fetch('/echo' + path + '?json=' + encodeURIComponent(JSON.stringify(json))).then(answer => answer.json());
	const ask = (operationName, json) => fetch('/echo?json=' + encodeURIComponent(JSON.stringify(json)), {method: 'POST', body: JSON.stringify({operationName})}).then(answer => answer.json());`

func echoSite(t *testing.T, scripts map[string]string) *site {
	for name, script := range scripts {
		scripts[name] = echo + script
	}
	s := newSite(t, scripts)
	answer := func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("json") == "404" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, r.FormValue("json"))
	}
	s.HandleFunc("/echo", answer)
	s.HandleFunc("/echo/", answer)
	return s
}

func TestARefusalIsNotTakenForData(t *testing.T) {
	s := echoSite(t, map[string]string{
		"401":          `show(['a']); fetch('/status/401').then(answer => answer.ok)`,
		"404":          `show(['a']); reply(404)`,
		"404-of-list":  `reply({names: ['a']}, '/1').then(got => show(got.names)); reply(404, '/2')`,
		"error":        `show(['a']); reply({error: 'quota', data: null})`,
		"graphql":      `show(['a']); ask('Price', {errors: [{message: 'boom'}], data: {price: null}})`,
		"graphql-part": `show(['a']); ask('Product', {errors: [{message: 'boom'}], data: {product: {id: 1, price: null}}})`,

		"404-of-row": `show(['a']); reply({stars: 3}, '/1'); reply(404, '/2')`,
		"anonymous":  `show(['a']); ask('CurrentUser', {errors: [{message: 'unauthenticated'}], data: null})`,
		"ignored":    `show(['a']); ask('Banner', {errors: [{message: 'boom'}], data: null}).catch(() => {})`,
		"persisted":  `ask('List', {errors: [{message: 'PersistedQueryNotFound'}]}).then(() => ask('List', {data: ['a']})).then(got => show(got.data))`,
		"own-retry":  `get('/flaky').then(() => get('/flaky')).then(show)`,
		"phrases":    `show(['a']); reply({error: 'Something went wrong', errors: {empty: 'Fill this in'}, hello: 'Hello'})`,
	})
	s.HandleFunc("/flaky", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, map[bool]string{true: `{"error": "busy"}`, false: `{"names": ["a"]}`}[s.count("/flaky") == 1])
	})
	crawl(t, s.spider(t, crawler.Render{Wait: new(crawler.CSS("li")), Ignore: "^Banner$"})).
		gives("a", "404-of-row", "anonymous", "ignored", "persisted", "own-retry", "phrases").loses(map[string]float64{"render_request": 6})
}

func TestAnItemGoesWithoutWhatIsMissingOnlyIfItsPageExpectsThat(t *testing.T) {
	s := echoSite(t, map[string]string{
		"expects":    `show(['a']); reply(404).then(() => state.textContent = 'No reviews yet')`,
		"throws":     `show(['a']); reply(404).then(got => got.price.amount)`,
		"apologises": `show(['a']); reply(404).then(() => state.textContent = 'Could not load the price.')`,
	})
	crawl(t, asItems(s.spider(t, crawler.Render{}))).gives("a", "expects").loses(map[string]float64{"render_request": 2})
}

// The crawl's proxy stands in for the API's host, so that nothing leaves loopback.
func TestWhatAnsweredAnEarlierPageMayNotRefuseALaterOne(t *testing.T) {
	const api = "http://api.invalid"
	s := newSite(t, map[string]string{
		"first":      `get('/api/me'); get('` + api + `/api/names/apples').then(show).then(() => state.innerHTML = '<a href="/logged-out"></a><a href="/expired"></a>')`,
		"logged-out": `show(['public']); fetch('/api/me').then(answer => answer.ok)`,
		"expired":    `show(['blank']); get('` + api + `/denied').catch(() => {})`,
	})
	s.HandleFunc("/api/me", func(w http.ResponseWriter, _ *http.Request) {
		if s.count("/api/me") > 1 {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, `{"names": ["ann"]}`)
	})
	s.HandleFunc("/denied", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.WriteHeader(http.StatusUnauthorized)
	})
	spider := s.spider(t, crawler.Render{})
	page := spider.Pages["list"]
	page.Follow = []crawler.Follow{{Selector: crawler.CSS("a"), Page: "list"}}
	spider.Pages["list"], spider.Start, spider.Proxy = page, []crawler.Start{{URL: s.URL + "/first", Page: "list"}}, []string{rig.Serve(t, s.Config.Handler)}
	crawl(t, spider).gives("apples", "first").loses(map[string]float64{"render_request": 2})
}

func TestAListThatStopsEarlyIsLost(t *testing.T) {
	const parts = `const parts = (...all) => {
			state.textContent = 'more';
			(state.onclick = () => all.length && reply(all.shift()).then(got => show(got.names ?? [])))();
		};`
	s := echoSite(t, map[string]string{
		"404-more":   parts + `parts({names: ['a'], has_more: true}, 404)`,
		"404-next":   parts + `parts({names: ['a'], next: '/2'}, 404)`,
		"404-total":  parts + `parts({names: ['a'], total: 2}, 404)`,
		"finds-none": parts + `parts({names: ['a'], recordsFiltered: 2}, {names: [], recordsFiltered: 0})`,
		"stuck":      parts + `parts({names: ['a'], pageInfo: {hasNextPage: true}})`,
		"apologises": parts + `parts({names: ['a']}); state.onclick = () => reply(404).then(() => state.textContent = 'Failed to load more.')`,
		"walled":     parts + `parts({names: ['a']}); state.onclick = () => fetch('/wall').then(answer => answer.text())`,
		"renamed":    `show(['a']); document.body.insertAdjacentHTML('beforeend', '<button>Load more</button>')`,

		"404-is-end":   parts + `parts({names: ['a']}, {names: ['b']}, 404)`,
		"empty-is-end": parts + `parts({names: ['a'], has_more: true}, {names: ['b'], has_more: true}, {names: [], has_more: false})`,
		"other-list":   parts + `parts({names: ['a', 'b'], total: 2}); reply({names: ['z'], has_more: true})`,
		"side-by-side": `Promise.all([reply({names: ['b'], has_more: false, total: 2}), reply({names: ['a'], has_more: true, total: 2})]).then(all => all.forEach(got => show(got.names)))`,
		"cooldown": `show(['a']); state.textContent = 'more';
			state.onclick = () => { state.ariaDisabled = 'true'; setTimeout(() => { state.ariaDisabled = 'false'; state.onclick = () => { show(['b']); state.remove() } }, 35000) }`,
	})
	s.serve("/wall", "text/html", "<h2>Too many requests</h2>")
	crawl(t, s.spider(t, crawler.Render{Click: "#state"})).gives("a,b", "404-is-end", "empty-is-end", "other-list", "side-by-side", "cooldown").loses(map[string]float64{"render_failed": 6, "render_request": 2})
}

func TestAPageIsLostIfADeployHasTakenItsCode(t *testing.T) {
	const add = `show(['a']); document.head.append(Object.assign(document.createElement('script'), {src: '%s'}))`
	s := newSite(t, map[string]string{
		"module":   `show(['a']); import('/assets/Price-BxTqzLmw.js').catch(() => {})`,
		"chunk":    fmt.Sprintf(add, "/static/42.9f8e7d6c.chunk.js"),
		"fallback": fmt.Sprintf(add, "/app/price.0a1b2c3d.js"),
		"unfit":    `show(['a']); import('/old.js')`,

		"long-gone": fmt.Sprintf(add, "/js/jquery.fancybox.js"),
	})
	s.serve("/app/", "text/html", "<!DOCTYPE html><div id=app></div>")
	s.serve("/old.js", "text/javascript", `import {price} from './new.js'`)
	s.serve("/new.js", "text/javascript", `export const amount = 1`)
	crawl(t, asItems(s.spider(t, crawler.Render{}))).gives("a", "long-gone").loses(map[string]float64{"render_request": 3, "render_failed": 1})
}

func TestAReplyUnlikeThoseThatGaveValuesLosesItsPage(t *testing.T) {
	const price = `show(['$12.50']); fetch('/price' + location.pathname).then(answer => answer.text()).then(text => {
		let got = {};
		try { got = JSON.parse(text) ?? {} } catch {}
		if ('offer' in got) state.title = got.offer.price;
	});`
	replies := map[string]string{
		"note": `{"Note": "Five calls a minute"}`, "crash": `<b>Fatal error</b>: out of memory`, "stumbles": `{"offer": null}`, "pending": `{"offer": {}}`, "login": ``,
		"none": `{"message": "No offers found"}`, "empty": `{}`, "null": `null`, "other": `{"offer": {"price": 99}}`,
	}
	scripts := map[string]string{"first": price}
	for name := range replies {
		scripts[name] = price
		scripts["first"] += `state.innerHTML += '<a href="/` + name + `"></a>';`
	}
	s := newSite(t, scripts)
	s.serve("/price/first", "application/json", `{"offer": {"price": 12.5}}`)
	s.serve("/users/sign_in", "text/html", "<form></form>")
	s.HandleFunc("/price/{name}", func(w http.ResponseWriter, r *http.Request) {
		switch r.PathValue("name") {
		case "pending":
			w.WriteHeader(http.StatusAccepted)
		case "login":
			http.Redirect(w, r, "/users/sign_in", http.StatusFound)
		}
		fmt.Fprint(w, replies[r.PathValue("name")])
	})
	spider := asItems(s.spider(t, crawler.Render{}))
	page := spider.Pages["list"]
	page.Follow = []crawler.Follow{{Selector: crawler.CSS("a"), Page: "list"}}
	spider.Pages["list"], spider.Start = page, []crawler.Start{{URL: s.URL + "/first", Page: "list"}}
	crawl(t, spider).gives("$12.50", "first", "none", "empty", "null", "other").loses(map[string]float64{"render_request": 5})
}
