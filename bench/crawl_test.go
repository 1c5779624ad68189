package bench_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/crawlgate/crawlgate/internal/testing/clitest"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

const forumArticles = 4000

// forumWith writes the forum's pipeline with one text replaced.
func forumWith(b *testing.B, from, to string) string {
	folder := clitest.NewFolder(b)
	name := folder.Copy(local("examples/forum.yaml"))
	folder.Write(name, strings.Replace(folder.Read(name), from, to, 1))
	return folder.Path(name)
}

func (f forum) crawl(b *testing.B, program, file string, env ...string) cost {
	return crawl(b, program, file, f.stored, f.dropped, append(env, "BASE="+f.base)...)
}

func (f forum) scrapy(b *testing.B, mongo *testenv.Server) cost {
	return runPeer(b, []string{fmt.Sprintf("'response_received_count': %d, 'item_scraped_count': %d,", f.pages+1, f.stored)}, // it counts robots.txt
		peer("python"), local("bench/peers/scrapy_forum.py"), f.base, emptyDatabase(b, mongo, "scrapy"))
}

// onNode times a peer's script, which prints its counts as JSON.
func (f forum) onNode(b *testing.B, script, want string) cost {
	took, result := measure(b, nodeFolder(b, script), "", script, f.base)
	result.Expect(0, fmt.Sprintf(`"pages":%d,%s"failed":0`, f.pages, want))
	return took
}

func BenchmarkForum(b *testing.B) {
	site, mongo, file := serveForum(b, forumArticles), testenv.Mongo(b), local("examples/forum.yaml")
	colly, goSpider := build(b, "bench/peers/colly_forum"), build(b, "bench/gospider")
	fresh := func() string { return "STORE=" + emptyDatabase(b, mongo, "crawlgate") }
	revalidating, warm := forumWith(b, "\ncrawl:\n", "\narchive: ${ARCHIVE}\ncrawl:\n  revalidate: true\n"), "STORE="+mongo.URL+"/warm"
	pages := "ARCHIVE=" + b.TempDir()
	site.crawl(b, "", revalidating, warm, pages)
	costs := medians(
		func() cost { return site.crawl(b, "", file, fresh()) },
		func() cost {
			want := fmt.Sprintf("responses %d scraped %d dropped %d", site.pages, site.stored, site.dropped)
			return runPeer(b, []string{want}, colly, site.base, emptyDatabase(b, mongo, "colly_forum"))
		},
		once(func() cost { return site.scrapy(b, mongo) }),
		func() cost { return site.crawl(b, "", file) },
		func() cost { return site.crawl(b, goSpider, "", fresh()) },
		func() cost { return site.crawl(b, "", revalidating, warm, pages) },
		func() cost { return site.onNode(b, "spider_forum.mjs", "") },
		once(func() cost {
			return site.onNode(b, "crawlee_forum.mjs", fmt.Sprintf(`"items":%d,"dropped":%d,`, site.stored, site.dropped))
		}),
	)
	const job = "forum, 5,134 pages, into MongoDB"
	compare(job, costs[0], "colly", costs[1], 3)
	compare(job, costs[0], "spider-rs, links only", costs[6], 2.7)
	compare(job, costs[0], "Crawlee", costs[7], 2)
	compare(job, costs[0], "Scrapy", costs[2], 8)
	addLine(job, costs[0], "", cost{}, "", "150 MiB", costs[0].mib < 150)
	compare("forum into SQLite", costs[3], "into MongoDB", costs[0], noSlower)
	compare("forum through the Go API", costs[4], "from YAML", costs[0], noSlower)
	compare("forum, unchanged, with `revalidate`", costs[5], "colly, afresh", costs[1], 5)
}

func BenchmarkManuals(b *testing.B) {
	mongo, colly := testenv.Mongo(b), build(b, "bench/peers/colly_docs")
	for _, manual := range [][2]string{{"Python", "/usr/share/doc/python3.11/html"}, {"PostgreSQL", "/usr/share/doc/postgresql-doc-15/html"}} {
		if _, err := os.Stat(manual[1]); err != nil {
			testenv.Unavailable(b, err)
		}
		base := nginx(b, manual[1])
		for _, language := range []string{"CSS", "XPath"} {
			pages, kind := 0, strings.ToLower(language)
			costs := medians(
				func() cost {
					took, result := measure(b, clitest.NewFolder(b), colly, base, emptyDatabase(b, mongo, "colly_docs"), kind)
					if _, err := fmt.Sscanf(result.Expect(0).Stdout, "scraped %d", &pages); err != nil {
						b.Fatal(err)
					}
					return took
				},
				func() cost {
					return crawl(b, "", local("bench/pipelines/docs_"+kind+".yaml"), pages, 0, "BASE="+base, "STORE="+emptyDatabase(b, mongo, "crawlgate"))
				},
			)
			compare(fmt.Sprintf("%s's manual, %d pages, by %s", manual[0], pages, language), costs[1], "colly", costs[0], 2)
		}
	}
}

func BenchmarkAPI(b *testing.B) {
	const rows = 1_000_000
	base, mongo, file := serveAPI(b, rows/rowsPerPage), testenv.Mongo(b), local("bench/pipelines/api.yaml")
	ours := func(share int, store func() string) func() cost {
		first := fmt.Sprintf("FIRST=%d", (rows-rows/share)/rowsPerPage+1)
		return func() cost {
			return crawl(b, "", file, rows/share*99/100, rows/share/100, "BASE="+base, "STORE="+store(), first)
		}
	}
	inMongo, embedded := func() string { return emptyDatabase(b, mongo, "crawlgate") }, func() string { return "" }
	costs := medians(ours(1, inMongo), ours(10, inMongo), ours(1, embedded), once(func() cost {
		return runPeer(b, []string{"'item_scraped_count': 990000, 'item_dropped_count': 10000"}, peer("python"), local("bench/peers/scrapy_api.py"), base, emptyDatabase(b, mongo, "scrapy"))
	}))
	compare("JSON API, 1M rows, into MongoDB", costs[0], "Scrapy, pydantic", costs[3], 15)
	compare("JSON API into SQLite", costs[2], "into MongoDB", costs[0], noSlower)
	scales("JSON API, 1M rows", costs[0], costs[1])
}
