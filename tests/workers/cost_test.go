package workers_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/crawlgate/crawlgate/internal/mongodb"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/internal/testing/rig"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

// BenchmarkCostPerPage reports what one page of the forum costs the queue and the store, by the servers' own counters.
func BenchmarkCostPerPage(b *testing.B) {
	base := rig.Serve(b, rig.Forum(b, 4000))
	// per_host sets the size of a task.
	for _, perHost := range []string{"4", "32"} {
		b.Run("per_host="+perHost, func(b *testing.B) {
			measureCost(b, strings.Replace(forumPipeline(b), "per_host: 32", "per_host: "+perHost, 1), base)
		})
	}
}

func measureCost(b *testing.B, pipeline, base string) {
	mongo := testenv.Mongo(b)
	c := newCluster(b, mongo, pipeline, "BASE="+base)
	c.Env = append(c.Env, "STORE="+mongo.URL+"/cost")
	database, err := mongodb.Connect(b.Context(), mongo.URL+"/cost")
	testenv.Must(b, err)
	defer mongodb.Close(database)
	ask := func(command string, path ...string) float64 {
		answer, err := database.RunCommand(b.Context(), bson.M{command: 1}).Raw()
		testenv.Must(b, err)
		return answer.Lookup(path...).AsFloat64()
	}
	counters := func() map[string]float64 {
		sum := c.valkeyInfo()
		return map[string]float64{
			"valkey-scripts": sum(`cmdstat_eval(?:sha)?:calls=`), "valkey-commands": sum(`cmdstat_[^:]+:calls=`),
			"valkey-bytes": sum(`total_net_(?:in|out)put_bytes:`), "valkey-cpu-µs": 1e6 * sum(`used_cpu_(?:sys|user):`),
			"mongo-inserts": ask("serverStatus", "opcounters", "insert"), "mongo-requests": ask("serverStatus", "network", "numRequests"),
			"mongo-bytes-in": ask("serverStatus", "network", "bytesIn"), "mongo-bytes-out": ask("serverStatus", "network", "bytesOut"),
			"mongo-cpu-µs":       ask("serverStatus", "extra_info", "user_time_us") + ask("serverStatus", "extra_info", "system_time_us"),
			"mongo-stored-bytes": ask("dbStats", "dataSize"),
		}
	}
	workers, before, pages := c.workers(3), counters(), 0.0
	for b.Loop() {
		pages += c.Run("crawl", file, "--json").Expect(0).Report().Stats.Get(stat.Responses)
	}
	for name, after := range counters() {
		b.ReportMetric((after-before[name])/pages, name+"/page")
	}
	var cpu time.Duration
	for _, worker := range workers {
		c.signal(worker, syscall.SIGTERM)
		cpu += worker.ProcessState.UserTime() + worker.ProcessState.SystemTime()
	}
	b.ReportMetric(float64(cpu.Microseconds())/pages, "worker-cpu-µs/page")
}

// BenchmarkWaitingURL reports the queue's memory for each URL that waits.
func BenchmarkWaitingURL(b *testing.B) {
	const urls = 50_000
	mongo := testenv.Mongo(b)
	for b.Loop() {
		// There is no worker, so nothing is fetched.
		c := newCluster(b, mongo, numbered("", "", fmt.Sprintf("http://127.0.0.1/articles/2026/some-words-of-a-title/{1..%d}.html", urls)))
		before, leader := c.valkeyInfo()("used_memory:"), c.lead("crawl")
		rig.UntilLogged(b, leader, "no worker is alive")
		b.ReportMetric((c.valkeyInfo()("used_memory:")-before)/urls, "valkey-bytes/URL")
	}
}

// valkeyInfo reads INFO, and returns a function that adds up the numbers that follow a pattern.
func (c *cluster) valkeyInfo() func(pattern string) float64 {
	info, err := c.redis.Info(c.t.Context(), "everything").Result()
	testenv.Must(c.t, err)
	return func(pattern string) (total float64) {
		for _, match := range regexp.MustCompile(`(?m)^`+pattern+`([\d.]+)`).FindAllStringSubmatch(info, -1) {
			n, _ := strconv.ParseFloat(match[1], 64) // the pattern admits only numbers
			total += n
		}
		return total
	}
}
