// Package workers_test runs crawls over worker processes, on real Valkey and MongoDB.
package workers_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/crawlgate/crawlgate/internal/testing/clitest"
	"github.com/crawlgate/crawlgate/internal/testing/rig"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

const file = "pipeline.yaml"

var databases atomic.Int64

// cluster is a pipeline with a queue and a database of its own.
type cluster struct {
	*clitest.Folder
	t      testing.TB
	valkey *testenv.Server
	redis  *redis.Client
}

func newCluster(t testing.TB, mongo *testenv.Server, pipeline string, env ...string) *cluster {
	c := &cluster{t: t, valkey: testenv.Valkey(t)}
	c.Folder = clitest.NewFolder(t, append(env, fmt.Sprintf("STORE=%s/db%d", mongo.URL, databases.Add(1)), "QUEUE="+c.valkey.URL)...)
	c.Write(file, "queue: ${QUEUE:-}\n"+pipeline)
	c.redis = redis.NewClient(&redis.Options{Addr: c.valkey.Address()})
	t.Cleanup(func() { _ = c.redis.Close() })
	return c
}

func (c *cluster) workers(n int) []*clitest.Process {
	started := make([]*clitest.Process, n)
	for i := range started {
		started[i] = c.Start("worker", file)
	}
	for _, worker := range started {
		rig.UntilLogged(c.t, worker, "waiting for runs")
	}
	c.t.Cleanup(func() {
		for _, worker := range started {
			if strings.Contains(worker.Log(), "DATA RACE") {
				c.t.Fail()
			}
			if c.t.Failed() {
				c.t.Logf("worker %d:\n%s", worker.Process.Pid, worker.Log())
			}
		}
	})
	return started
}

func (c *cluster) lead(command string) *clitest.Process {
	return c.Start(command, file, "--run", "spread", "--json")
}

func (c *cluster) signal(p *clitest.Process, signal syscall.Signal) clitest.Result {
	testenv.Must(c.t, p.Process.Signal(signal))
	return p.Wait()
}

// runKeys returns the queue's keys, but for asynq's list of live servers, which expires by itself.
func (c *cluster) runKeys() []string {
	keys, err := c.redis.Keys(c.t.Context(), "*").Result()
	testenv.Must(c.t, err)
	return slices.DeleteFunc(keys, func(key string) bool {
		return strings.HasPrefix(key, "asynq:servers") || strings.HasPrefix(key, "asynq:workers")
	})
}

func (c *cluster) mustBeEmpty() {
	c.t.Helper()
	if keys := c.runKeys(); len(keys) > 0 {
		c.t.Errorf("the queue still holds %q", keys)
	}
}

// gate lets a number of requests through to a site, and holds the rest until it is opened.
// A fault that strikes meanwhile is sure to be in mid-crawl.
type gate struct {
	site         http.Handler
	free         int64
	seen, inside atomic.Int64
	opened       chan struct{}
}

func newGate(site http.Handler, free int64) *gate {
	return &gate{site: site, free: free, opened: make(chan struct{})}
}

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if g.seen.Add(1) > g.free {
		g.inside.Add(1)
		select {
		case <-g.opened:
		case <-r.Context().Done():
		}
	}
	g.site.ServeHTTP(w, r)
}

func (g *gate) awaitRequest(t testing.TB) {
	rig.Until(t, "the crawl is under way", func() bool { return g.inside.Load() > 0 })
}

func (g *gate) open() { close(g.opened) }
