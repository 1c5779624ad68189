package commands

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

func TestABrokenSiteIsCaughtWithNoConfiguration(t *testing.T) {
	const stories = 60
	good := newNews(t, stories, "")
	for range 3 {
		run := good.do("run", "--json").Expect(0).Report()
		equal(t, "coverage of 0", run.Stats.Get("field_coverage/stories/likes"), 1)
		equal(t, "coverage of false", run.Stats.Get("field_coverage/stories/sold"), 1)
		equal(t, "status", run.Status, "pass")
	}
	good.expectSilence()
	for name, c := range map[string]struct {
		edition
		causes []string
	}{
		"required field renamed": {edition{stories: stories, rewrite: replacing(`"title"`, `"headline"`)}, []string{"dropped", "title is missing", ".title → h1", "Next: crawlgate repair"}},
		"optional field renamed": {edition{stories: stories, rewrite: replacing(`"author"`, `"byline"`)}, []string{"coverage", "author is filled in 0 of 60", "100%"}},
		"captcha": {edition{stories: stories, intercept: answering(200, "<title>Are you human?</title>", func(r *http.Request) bool { return storyID(r) > 0 })},
			[]string{"empty_pages", "story pages gave no row", "captcha"}},
		"403 from half-way": {edition{stories: stories, intercept: answering(403, "", func(r *http.Request) bool { return storyID(r) > 0 && storyID(r) <= stories/2 })},
			[]string{"lost_pages", "403"}},
		"pagination ends early": {edition{stories: stories, intercept: answering(200, `<a class="story" href="/story/1">last</a>`, func(r *http.Request) bool { return pageNumber(r) == 3 })},
			[]string{"volume", "list pages fetched: 3, usually 6"}},
		"wrong charset": {edition{stories: stories, intercept: func(w http.ResponseWriter, _ *http.Request) bool {
			w.Header().Set("Content-Type", "text/html; charset=iso-8859-1")
			return false
		}}, []string{"garbled", "encoding"}},
		"ban by redirect": {edition{stories: stories, intercept: func(w http.ResponseWriter, r *http.Request) bool {
			if storyID(r) > 10 {
				http.Redirect(w, r, "http://127.0.0.1:1/captcha", http.StatusFound)
			}
			return storyID(r) > 10
		}}, []string{"lost_pages", "redirect to another host"}},
		"empty site": {edition{}, []string{"list pages matched no link", "0 items stored"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, newsPipeline, c.edition)
			testenv.Must(t, os.CopyFS(p.Path("data"), os.DirFS(good.Path("data"))))
			printed := p.do("run").Expect(1, "Nothing was loaded")
			p.expectAlert(c.causes...)
			equal(t, "loads", p.query("select count(*) from crawlgate_loads"), "3")
			if name != "pagination ends early" {
				lacks(t, printed.Stdout, "accept")
			}
		})
	}
}

func TestOrdinaryDriftRaisesNoFailure(t *testing.T) {
	p, random := newNews(t, 0, ""), rand.New(rand.NewPCG(1, 2))
	for range 30 {
		offset := random.IntN(50)
		p.publish(edition{
			stories:   90 + random.IntN(21),
			intercept: answering(404, "", func(r *http.Request) bool { return storyID(r) > 0 && storyID(r)%37 == offset%37 }),
			rewrite: func(id int, page string) string {
				if id%50 == offset {
					return strings.Replace(page, ">0<", ">n/a<", 1)
				}
				return page
			},
		})
		p.do("run").Expect(0)
	}
	for _, message := range p.slack.Messages() {
		contains(t, message.Fallback, "passed with warnings")
		lacks(t, message.Text, "drift")
	}
	expectJSON(t, p.do("runs", "--json", "--limit", "0"), "#(loaded.stories>80)#|#", "30")
}

func TestEveryStopsABannedCrawl(t *testing.T) {
	p := newNews(t, 5000, "monitors:\n  lost_pages: {every: 50ms}\n")
	p.edit(pipelineFile, "retries: 0", "retries: 0\n  delay: 5ms")
	p.publish(edition{stories: 5000, intercept: answering(403, "", func(r *http.Request) bool { return storyID(r) > 0 })})
	run := p.do("run", "--json").Expect(1).Report()
	equal(t, "finish_reason", run.Stats.FinishReason, "monitor")
	equal(t, "stopped before half of the site", len(p.requested()) < 2500, true)
	lacks(t, p.expectAlert("lost_pages", "403"), "accept")
}

func TestADeadlineFailsTheRunWhichCanGoOn(t *testing.T) {
	p := newNews(t, 20, "deadline: 1s\n")
	p.publish(edition{stories: 20, intercept: stalling(nil)})
	printed := p.do("run").Expect(1, "deadline")
	p.expectAlert("deadline")
	p.expectStories("no warehouse")
	p.publish(edition{stories: 20})
	p.edit(pipelineFile, "deadline: 1s", "deadline: 5m")
	p.paste(printed).Expect(0, "Loaded 20 rows")
	p.expectAlert("recovered")
}

func TestADeadlineEndsASelectorThatWouldTakeHours(t *testing.T) {
	t.Parallel()
	p := newProject(t, `name: news
deadline: 1s
crawl:
  start: {url: "${BASE}/", page: list}
  pages: {list: {item: stories, fields: {id: {xpath: "count(//p[preceding::p[position() < 0]])"}}}}
items: {stories: {fields: {id: int}}}
`, edition{intercept: answering(200, strings.Repeat("<p>a</p>", 500_000), func(r *http.Request) bool { return r.URL.Path == "/" })})
	p.do("run").Expect(1, "deadline")
}

const apiPipeline = `name: news
crawl:
  start: [{url: "${BASE}/api", page: feed}]
  retries: 0
  pages:
    feed: {item: stories, rows: {json: "$.data[*]"}, paginate: {param: page}}
items:
  stories:
    key: id
    fields: {id: int}
`

func TestALostPageDoesNotEndAPaginationQuietly(t *testing.T) {
	t.Parallel()
	const stories = 1000 * perList
	p := newProject(t, apiPipeline+"monitors: {volume: off}\n", edition{stories: stories})
	p.do("run").Expect(0)
	p.publish(edition{stories: stories, intercept: answering(500, "", func(r *http.Request) bool { return pageNumber(r) == 600 })})
	p.on("r", "run").Expect(1, "lost_pages", "page=600")
	contains(t, p.Read("output/news/r/lost.jsonl"), "page=600", `"outcome":"lost"`, "http_500")
	p.expectStories(strconv.Itoa(stories))

	p.publish(edition{stories: stories})
	p.on("r", "run").Expect(0, "Loaded 10,000 rows")
	equal(t, "the retry's first request", p.requested()[0], "/api?page=600")
}

func TestACauseIsSaidOnceAndItsPageIsKept(t *testing.T) {
	p := newNews(t, 20, "monitors:\n  enough: {stat: item_scraped_count, min: 10}\n")
	p.do("run").Expect(0)
	p.publish(edition{stories: 20, rewrite: replacing(">0<", ">1,5<")})
	printed := p.on("r", "run").Expect(1, "FAIL  dropped", "FAIL  items", "FAIL  volume", "FAIL  enough")
	for _, once := range []string{"20 × likes", "Next: "} {
		equal(t, fmt.Sprintf("%q in\n%s", once, printed.Stdout), strings.Count(printed.Stdout, once), 1)
	}
	contains(t, p.Read("output/news/r/report.html"), "e.g. &#34;1,5&#34;")
	p.publish(edition{})
	p.paste(printed).Expect(0, "DROPPED", "error: likes")
}
