package browser_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/crawlgate/crawlgate/crawler"
)

func TestAPageIsReadOnlyWhenItIsWhole(t *testing.T) {
	tracker := newSite(t, nil).URL // it is out of scope, so each request to it fails
	s := newSite(t, map[string]string{
		"at-once":    `show(['a', 'b'])`,
		"slow-half":  `show(['a']); get('/api/names/b?pause=400ms').then(show)`,
		"chain":      `get('/api/names/a').then(show).then(() => get('/api/names/b?pause=200ms')).then(show)`,
		"long-ids":   `get('/api/names/a?before=1700000000').then(show).then(() => get('/api/names/b?before=1600000000&pause=200ms')).then(show)`,
		"timer":      `show(['a']); setTimeout(() => get('/api/names/b').then(show), 5000)`,
		"late":       `state.textContent = 'Loading…'; setTimeout(() => { show(['a', 'b']); state.remove() }, 20000)`,
		"frames":     `show(['a']); requestAnimationFrame(() => requestAnimationFrame(() => show(['b'])))`,
		"old-style":  `const x = new XMLHttpRequest(); x.open('GET', '/api/names/a,b?pause=200ms'); x.timeout = 50; x.onload = () => show(JSON.parse(x.response).names); x.send()`,
		"chunk":      `show(['a']); document.head.append(Object.assign(document.createElement('script'), {src: '/chunk.js'}))`,
		"module":     `show(['a']); import('/module.js').then(module => show([module.name]))`,
		"worker":     `show(['a']); const w = new Worker('/worker.js'); w.onmessage = event => show([event.data]); w.postMessage(0)`,
		"stand-in":   `show(['Loading…']); get('/api/names/a,b?pause=200ms').then(names => { list.replaceChildren(); show(names) })`,
		"own-retry":  `get('/flaky').catch(() => get('/flaky')).then(show)`,
		"clock":      `show(['a', 'b']); setInterval(() => state.textContent = new Date(), 1000)`,
		"polls":      `show(['a', 'b']); setInterval(() => get('/api/names/z?_=' + Date.now()), 500)`,
		"long-poll":  `fetch('/hang/longpoll'); get('/api/names/a,b').then(show)`,
		"beacon":     `fetch('/status/500', {method: 'POST'}); navigator.sendBeacon('/status/500'); show(['a', 'b'])`,
		"old-beacon": `const x = new XMLHttpRequest(); x.open('POST', '/status/500'); x.send(); show(['a', 'b'])`,
		"held-poll":  `show(['a', 'b']); get('/api/names/?pause=2100ms').then(() => get('/api/names/?pause=1h&since=1'))`,
		"image":      `show(['a']); Object.assign(new Image(), {onload: () => show(['b']), src: '/photo.png'})`,
		"fades":      `show(['a']); state.animate({opacity: [1, 0]}, 5000).onfinish = () => show(['b'])`,
		"anonymous":  `fetch('/api/me').then(reply => reply.ok); get('/api/names/a,b').then(show)`,
		"tracker":    `get('` + tracker + `/collect'); document.write('<script src="` + tracker + `/t.js"><\/script>'); show(['a', 'b'])`,
		"ignored":    `fetch('/hang/chat').then(reply => reply.json()); show(['a', 'b'])`,
		"dialogs":    `alert(1); confirm(2); prompt(3); open('/at-once'); onbeforeunload = () => 'stay'; show(['a', 'b'])`,
		"throws":     `show(['a', 'b']); missing()`,
		"own-memory": `show(localStorage.seen || sessionStorage.seen ? ['stale'] : ['a', 'b']); localStorage.seen = sessionStorage.seen = 1`,
		"own-store":  `show(localStorage.seen || sessionStorage.seen ? ['stale'] : ['a', 'b']); localStorage.seen = sessionStorage.seen = 1`,
	})
	s.refuse("/api/me", http.StatusUnauthorized)
	s.serve("/chunk.js", "text/javascript", `show(['b'])`)
	s.serve("/module.js", "text/javascript", `export const name = 'b'`)
	s.serve("/worker.js", "text/javascript", `onmessage = () => setTimeout(() => postMessage('b'), 200)`)
	s.HandleFunc("/flaky", func(w http.ResponseWriter, _ *http.Request) {
		if s.count("/flaky") == 1 {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		fmt.Fprint(w, `{"names": ["a", "b"]}`)
	})
	crawl(t, s.spider(t, crawler.Render{Ignore: "/chat"})).gives("a,b", s.pages...).loses(nil)
	if s.count("/hang/chat")+s.count("/photo.png") > 0 {
		t.Error("an ignored request, or one for an image, was sent")
	}
}

func TestAPageWhoseDataFailsIsLost(t *testing.T) {
	s := newSite(t, map[string]string{
		"error":        `show(['a']); get('/status/500').then(show)`,
		"caught":       `show(['a']); get('/status/403').then(show, () => state.textContent = 'Sorry')`,
		"old-style":    `show(['a']); const x = new XMLHttpRequest(); x.open('GET', '/status/500'); x.onload = () => x.status == 200 && show(['b']); x.send()`,
		"cut-off":      `show(['a']); get('/cut').then(show)`,
		"wall":         `show(['a']); get('/captcha').then(show)`,
		"disallowed":   `show(['a']); get('/secret/names').then(show)`,
		"complaint":    `get('/paged?page=1').then(show).then(() => get('/paged?page=2')).then(names => show(names ?? []))`,
		"gone-half":    `show(['a']); state.textContent = 'Loading…'; get('/status/404').then(show)`,
		"gone-quietly": `show(['a']); get('/status/404').then(show, () => {})`,
		"advert":       `show(['a']); document.write('<script src="/status/503?ad.js"><\/script>')`,
		"no-bundle":    `document.write('<script src="/status/502"><\/script>')`,
	})
	s.serve("/cut", "application/json", `{"names": ["b", `)
	s.serve("/captcha", "text/html", `<p>Are you human?`)
	s.serve("/robots.txt", "text/plain", "User-agent: *\nDisallow: /secret/")
	s.HandleFunc("/paged", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, map[string]string{"1": `{"names": ["a"]}`, "2": `{"error": "rate limit exceeded"}`}[r.FormValue("page")])
	})
	crawl(t, s.spider(t, crawler.Render{})).gives("").loses(map[string]float64{"render_request": float64(len(s.pages))}).notes("add it to render.ignore")
	if s.count("/secret/") > 0 {
		t.Error("a request that robots.txt disallows was sent")
	}
}

func TestAPageThatIsNeverReadyIsLost(t *testing.T) {
	s := newSite(t, map[string]string{
		"unanswered": `show(['a']); get('/hang/names').then(show)`,
		"stand-in":   `show(['Loading…'])`,
		"loading":    `state.textContent = 'Loading…'`,
		"socket":     `show(['a']); state.textContent = 'Loading…'; new WebSocket('ws://' + location.host + '/feed')`,
	})
	crawl(t, s.spider(t, crawler.Render{Timeout: time.Second})).gives("").loses(map[string]float64{"render_timeout": float64(len(s.pages))})

	s = newSite(t, map[string]string{"never": `show(['a'])`})
	crawl(t, s.spider(t, crawler.Render{Wait: new(crawler.CSS(".done")), Timeout: 2 * time.Second})).gives("").notes(`wait: ".done" matches nothing`)
}

func TestScrollingAndClickingGiveEveryRow(t *testing.T) {
	t.Parallel()
	const more = `let at = 0, busy = false;
		const more = async () => {
			if (busy || at == 5) return;
			busy = true;
			show(await get('/api/names/' + [1, 2, 3].map(n => '' + at + n) + '?pause=30ms'));
			at++, busy = false;
		};
		document.head.append(Object.assign(document.createElement('style'), {textContent: 'li {height: 400px}'}));
		more();`
	var all []string
	for at := range 5 {
		all = append(all, fmt.Sprintf("%[1]d1,%[1]d2,%[1]d3", at))
	}
	s := newSite(t, map[string]string{
		"event":    more + `onscroll = () => innerHeight + scrollY >= document.body.scrollHeight - 50 && more()`,
		"observer": more + `state.textContent = '.'; new IntersectionObserver(seen => seen[0].isIntersecting && setTimeout(more, 300)).observe(state)`,
	})
	crawl(t, s.spider(t, crawler.Render{Scroll: new(true)})).gives(strings.Join(all, ","), s.pages...).loses(nil)

	s = newSite(t, map[string]string{
		"removed": more + `state.textContent = 'more'; state.onclick = () => more().then(() => at == 5 && state.remove())`,
		"stays":   more + `state.textContent = 'more'; state.onclick = more`,
		"fails":   more + `state.textContent = 'more'; state.onclick = () => at < 3 ? more() : get('/status/500').then(show)`,
		"window":  more + `state.textContent = 'more'; state.onclick = () => { list.replaceChildren(); more() }`,
	})
	crawl(t, s.spider(t, crawler.Render{Click: "#state"})).gives(strings.Join(all, ","), "removed", "stays").loses(map[string]float64{"render_request": 1, "render_failed": 1})
}

func TestABadPageCostsOnlyItself(t *testing.T) {
	s := newSite(t, map[string]string{
		"1-loop":    `show(['x']); for (;;);`,
		"2-good":    `show(['a'])`,
		"3-endless": `let n = 0; const add = () => { show(['x' + n++]); list.lastChild.style.height = '900px' }; add(); onscroll = add`,
		"4-good":    `show(['a'])`,
	})
	good := []string{"2-good", "4-good"}
	spider := s.spider(t, crawler.Render{Scroll: new(true), Timeout: 3 * time.Second})
	spider.Tabs = 2
	crawl(t, spider).gives("a", good...).loses(map[string]float64{"render_timeout": 1, "render_endless": 1})

	s = newSite(t, map[string]string{"1-greedy": `show(['x']); for (const all = []; ; ) all.push(new Uint8Array(1 << 26).fill(1))`, "2-good": `show(['a'])`, "4-good": `show(['a'])`})
	spider = s.spider(t, crawler.Render{})
	spider.Tabs = 1
	crawl(t, spider).gives("a", good...).loses(map[string]float64{"render_failed": 1})
}

func TestAValueIsReadOnceItHasSettled(t *testing.T) {
	const start = `show(['0']); const cell = list.firstChild; let n = 0;`
	const below = start + `list.style.marginTop = '3000px'; const inView = (part, then) => new IntersectionObserver(seen => seen[0].isIntersecting && then()).observe(part);`
	s := newSite(t, map[string]string{
		"frames": start + `const f = at => { n ||= at; const part = Math.min(1, (at - n) / 3000); cell.textContent = Math.round(700 * part); part < 1 && requestAnimationFrame(f) }; requestAnimationFrame(f)`,
		"steps":  start + `const id = setInterval(() => (cell.firstChild.data = ++n) == 700 && clearInterval(id), 20)`,
		"late":   start + `setTimeout(function f() { cell.textContent = n += 20; n < 700 && setTimeout(f, 100) }, 8500)`,
		"clock":  `show(['700']); setInterval(() => state.textContent = Date.now(), 50); setTimeout(() => list.remove(), 15000)`,
		"below":  below + `inView(cell, () => get('/api/names/700').then(names => cell.textContent = names[0])); inView(state, () => show(['more']))`,
		"both":   below + `inView(list, function f() { cell.textContent = ++n; n < 700 && requestAnimationFrame(f) })`,
	})
	crawl(t, s.spider(t, crawler.Render{Scroll: new(false)})).gives("700", s.pages...).loses(nil)
}

func TestPagesThatAFragmentTurns(t *testing.T) {
	const turn = `const at = +location.hash.slice(-1) || 1; show(['n' + at]); if (at < 3) state.innerHTML = '<a href="%s">Next</a>'.replace('N"', at + 1 + '"')`
	s := newSite(t, map[string]string{"state": fmt.Sprintf(turn, "#page=N"), "anchor": fmt.Sprintf(turn, "#page-N"), "script": fmt.Sprintf(turn, "#")})
	spider := s.spider(t, crawler.Render{})
	list := spider.Pages["list"]
	list.Fields["page"], list.Paginate = crawler.Selector{From: "url", Regex: `/(\w+)(?:#|$)`}, &crawler.Paginate{Next: new(crawler.CSS("a"))}
	spider.Pages["list"] = list
	crawl(t, spider).gives("n1,n2,n3", "state", "anchor").loses(map[string]float64{"render_failed": 1})
}

func TestALossShowsNoTokenOfTheSite(t *testing.T) {
	const token = "5f2c9e71b04d48a6b3c7"
	s := newSite(t, map[string]string{"refused": `get('/status/400?page=2&s=` + token + `').then(show)`, "unanswered": `get('/hang/?s=` + token + `').then(show)`})
	o := crawl(t, s.spider(t, crawler.Render{Timeout: 4 * time.Second}))
	o.notes("/status/400?page=2&s=…", "/hang/?s=…")
	if strings.Contains(fmt.Sprint(o.Notes), token) {
		t.Errorf("a note has the token: %v", o.Notes)
	}
}

func TestARequestThatFollowsLongWorkIsWaitedFor(t *testing.T) {
	const late = `show(['a']); get('/api/names/').then(() => {
		for (const end = Date.now() + 2100; Date.now() < end; );
		return fetch('/api/names/b', {method: 'POST', body: new Blob(['x'.repeat(1 << 20)])}).then(reply => reply.json());
	}).then(reply => show(reply.names));`
	s := newSite(t, map[string]string{"alone": late, "again": late, "polls": late + `fetch('/hang/longpoll')`})
	crawl(t, s.spider(t, crawler.Render{})).gives("a,b", s.pages...).loses(nil)
}

func TestWhatAPageAsksOfTheBrowserIsWaitedFor(t *testing.T) {
	const often = `show(['a']); (async () => { for (let n = 0; n < 300; n++) await %s; show(await get('/api/names/b')) })()`
	s := newSite(t, map[string]string{
		"cookie":     fmt.Sprintf(often, `cookieStore.get('XSRF-TOKEN')`),
		"lock":       fmt.Sprintf(often, `navigator.locks.request('auth', () => {})`),
		"permission": fmt.Sprintf(often, `navigator.permissions.query({name: 'geolocation'})`),
	})
	crawl(t, s.spider(t, crawler.Render{})).gives("a,b", s.pages...).loses(nil)
}
