package bench_test

import (
	"flag"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/crawlgate/crawlgate/internal/testing/clitest"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

const (
	hosts     = 200
	hostPages = 60
	latency   = 100 * time.Millisecond
)

func manyHosts(b *testing.B) []string {
	starts := make([]string, hosts)
	for i := range starts {
		starts[i] = serveTree(b, hostPages, latency)
	}
	return starts
}

func BenchmarkManyHosts(b *testing.B) {
	const concurrency, perHost, slowLatency = 64, 4, time.Second
	starts := manyHosts(b)
	starts[0] = serveTree(b, hostPages, slowLatency)
	hub := serveHub(b, starts)
	ours := medians(func() cost {
		return crawl(b, "", local("bench/pipelines/tree.yaml"), hosts*hostPages+1, 0, "START="+hub)
	})[0]
	// Each host is also asked for robots.txt. That, and then its first page, go alone.
	everySlotBusy := (hostPages + 1) * ((hosts-1)*latency + slowLatency) / concurrency
	slowHostAlone := (2 + (hostPages-1+perHost-1)/perHost) * slowLatency
	compare("200 hosts, 100 ms latency, one of 1 s", ours, "the limit", cost{time: max(everySlotBusy, slowHostAlone)}, 0.9)
}

var mostURLs = flag.Int("urls", 1_000_000, "how many pages BenchmarkMillionURLs crawls")

// BenchmarkMillionURLs runs each large crawl once, as it lasts long enough to even out the noise.
func BenchmarkMillionURLs(b *testing.B) {
	mongo := testenv.Mongo(b)
	grows := func(job string, serve func(size int) string, store func() string) {
		tree := func(size int) cost {
			return crawl(b, "", local("bench/pipelines/tree.yaml"), size, 0, "START="+serve(size), "PER_HOST=32", "STORE="+store())
		}
		large := tree(*mostURLs)
		scales(job, large, medians(func() cost { return tree(*mostURLs / 10) })[0])
		addLine(job, large, "", cost{}, "", "400 MiB", large.mib < 400)
	}
	numbered, scattered := func(size int) string { return serveTree(b, size, 0) }, func(size int) string { return serveScatteredTree(b, size) }
	embedded := func() string { return "" }
	grows("crawl of 1M small pages into SQLite", numbered, embedded)
	grows("the same, with scattered URLs", scattered, embedded)
	grows("the same, into MongoDB", scattered, func() string { return emptyDatabase(b, mongo, "tree") })
}

func BenchmarkTenForums(b *testing.B) {
	large, small, mongo := serveForum(b, 10*forumArticles), serveForum(b, forumArticles), testenv.Mongo(b)
	on := func(site forum) func() cost {
		return func() cost {
			return site.crawl(b, "", local("examples/forum.yaml"), "STORE="+emptyDatabase(b, mongo, "crawlgate"))
		}
	}
	costs := medians(on(large), on(small))
	scales("forum, 51,334 pages", costs[0], costs[1])
}

// withWorkers times a crawl while n workers wait for it.
func withWorkers(b *testing.B, n int, file string, env []string, lead func() cost) cost {
	for range n {
		folder := clitest.NewFolder(b, env...)
		worker := folder.Start("worker", folder.Copy(file))
		defer func() {
			_ = worker.Process.Signal(syscall.SIGTERM) // Wait tells
			worker.Wait().Expect(0)
		}()
		for tries := 0; worker.Log() == "" && tries < 1000; tries++ {
			time.Sleep(10 * time.Millisecond)
		}
	}
	return cost{time: lead().time}
}

func BenchmarkWorkers(b *testing.B) {
	mongo, queue := testenv.Mongo(b), "QUEUE="+testenv.Valkey(b).URL
	store := func() string { return "STORE=" + emptyDatabase(b, mongo, "crawlgate") }
	hub, tree := serveHub(b, manyHosts(b)), local("bench/pipelines/tree.yaml")
	slowSite := func(workers int) func() cost {
		return func() cost {
			env := []string{store(), queue, "START=" + hub, "CONCURRENCY=32"}
			return withWorkers(b, workers, tree, env, func() cost { return crawl(b, "", tree, hosts*hostPages+1, 0, env...) })
		}
	}
	site, file := serveForum(b, forumArticles), forumWith(b, "crawl:", "queue: ${QUEUE:-}\ncrawl:")
	costs := medians(slowSite(4), slowSite(1), func() cost {
		env := []string{store(), queue, "BASE=" + site.base}
		return withWorkers(b, 1, file, env, func() cost { return site.crawl(b, "", file, env...) })
	}, func() cost { return site.crawl(b, "", file, store()) })
	compare("200 hosts, four workers", costs[0], "one worker", costs[1], 3.4)
	compare("forum, one worker", costs[2], "no queue", costs[3], 0.7)
}

func BenchmarkSmallRuns(b *testing.B) {
	site, mongo := serveForum(b, 7), testenv.Mongo(b)
	newFolder := func(env ...string) *clitest.Folder {
		folder := clitest.NewFolder(b, append(env, "BASE="+site.base, "MIN_PAGES=1")...)
		folder.Copy(local("examples/forum.yaml"))
		folder.Copy(local("examples/shop_api.yaml"))
		return folder
	}
	command := func(folder func() *clitest.Folder, want string, arguments ...string) func() cost {
		return func() cost {
			var costs []cost
			for range 5 {
				took, result := measure(b, folder(), "", arguments...)
				result.Expect(0, want)
				costs = append(costs, took)
			}
			return median(costs)
		}
	}
	loaded, empty := fmt.Sprintf("Loaded %d rows", site.stored), func() *clitest.Folder { return newFolder() }
	// Both have enough runs behind them to fill the report's trends.
	after := func(runs int, env ...string) func() cost {
		folder := newFolder(env...)
		for n := range runs {
			folder.Run(map[bool]string{true: "run", false: "crawl"}[n >= runs-30], "forum.yaml").Expect(0)
		}
		return command(func() *clitest.Folder { return folder }, loaded, "run", "forum.yaml")
	}
	costs := medians(
		command(empty, "no mistakes", "lint", "forum.yaml"), command(empty, "no mistakes", "lint", "shop_api.yaml"),
		command(empty, loaded, "run", "forum.yaml"), func() cost { return site.scrapy(b, mongo) },
		after(1000), after(30), after(1000, "STORE="+mongo.URL+"/long"), after(30, "STORE="+mongo.URL+"/short"),
	)
	addLine("`lint`", costs[0], "", cost{}, "", "50 ms", costs[0].time <= 50*time.Millisecond)
	addLine("`lint`, with SQL checks", costs[1], "", cost{}, "", "50 ms", costs[1].time <= 50*time.Millisecond)
	compare(fmt.Sprintf("`run` of %d pages, all six stages", site.pages), costs[2], "Scrapy's crawl", costs[3], 5)
	compare("that run after 1,000 others, SQLite", costs[4], "after 30", costs[5], noSlower)
	compare("that run after 1,000 others, MongoDB", costs[6], "after 30", costs[7], noSlower)
}
