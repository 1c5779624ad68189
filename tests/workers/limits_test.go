package workers_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/internal/testing/rig"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

// numbered is a pipeline over pages that each hold one number. crawl and top are further settings.
func numbered(crawl, top string, starts ...string) string {
	return `name: numbers
store: ${STORE}
crawl:
  start: [{page: number, url: "` + strings.Join(starts, `"}, {page: number, url: "`) + `"}]
  pages: {number: {item: number, fields: {n: h1}, follow: [{css: a, page: number}]}}
  ` + crawl + `
items: {number: {key: n, fields: {n: {type: int, validate: required}}}}
` + top
}

// recorder is a site of numbered pages that notes how it is asked.
type recorder struct {
	latency time.Duration
	// answer may take a request over. arrival counts from 1.
	answer func(w http.ResponseWriter, n, arrival int) bool

	mu             sync.Mutex
	inFlight, most int
	arrivals       []time.Time
}

func (s *recorder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	n, err := strconv.Atoi(r.URL.Path[1:])
	if err != nil {
		http.NotFound(w, r)
		return
	}
	s.mu.Lock()
	s.inFlight++
	s.most, s.arrivals = max(s.most, s.inFlight), append(s.arrivals, time.Now())
	arrival := len(s.arrivals)
	s.mu.Unlock()
	time.Sleep(s.latency)
	s.mu.Lock()
	s.inFlight--
	s.mu.Unlock()
	w.Header().Set("Content-Type", "text/html")
	if s.answer == nil || !s.answer(w, n, arrival) {
		fmt.Fprintf(w, "<h1>%d</h1>", n)
	}
}

func (s *recorder) seen() (arrivals []time.Time, mostInFlight int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.arrivals, s.most
}

func TestLimitsHoldAcrossWorkers(t *testing.T) {
	t.Parallel()
	mongo := testenv.Mongo(t)
	var began time.Time
	crawl := func(t *testing.T, site *recorder, pages, settings string) func(string) float64 {
		c := newCluster(t, mongo, numbered(settings, "", rig.Serve(t, site)+"/"+pages))
		c.workers(3)
		began = time.Now()
		run := c.lead("run").Wait().Expect(0).Report()
		c.mustBeEmpty()
		return run.Stats.Get
	}
	// A worker with concurrency 2 cannot reach these limits, or hold all the pages, alone.
	t.Run("per_host", func(t *testing.T) {
		site := &recorder{latency: 30 * time.Millisecond}
		crawl(t, site, "{1..150}", "per_host: 3\n  concurrency: 2")
		if arrivals, most := site.seen(); most != 3 || len(arrivals) != 150 {
			t.Errorf("%d requests, up to %d at once; want 150, and 3", len(arrivals), most)
		}
	})
	t.Run("delay", func(t *testing.T) {
		site := &recorder{}
		crawl(t, site, "{1..60}", "delay: 40ms\n  concurrency: 2")
		arrivals, _ := site.seen()
		// A busy machine can make a request late, but never early.
		for i, arrival := range arrivals {
			if least := time.Duration(i) * 40 * time.Millisecond; arrival.Sub(began) < least {
				t.Fatalf("request %d came after %s, and the delay allows it after %s", i, arrival.Sub(began), least)
			}
		}
	})
	t.Run("Retry-After", func(t *testing.T) {
		site := &recorder{answer: func(w http.ResponseWriter, _, arrival int) bool {
			if arrival == 20 {
				w.Header().Set("Retry-After", "1")
				w.WriteHeader(http.StatusTooManyRequests)
			}
			return arrival == 20
		}}
		crawl(t, site, "{1..80}", "per_host: 1\n  concurrency: 2")
		if arrivals, _ := site.seen(); arrivals[20].Sub(arrivals[19]) < time.Second {
			t.Errorf("the next request came %s after a Retry-After of 1s", arrivals[20].Sub(arrivals[19]))
		}
	})
	t.Run("max_pages", func(t *testing.T) {
		site := &recorder{latency: 5 * time.Millisecond}
		stats := crawl(t, site, "{1..300}", "max_pages: 101\n  concurrency: 2")
		if arrivals, _ := site.seen(); len(arrivals) != 101 || stats(stat.Scraped) != 101 {
			t.Errorf("%d requests and %v items, want 101", len(arrivals), stats(stat.Scraped))
		}
	})
	t.Run("max_items", func(t *testing.T) {
		if stats := crawl(t, &recorder{latency: 5 * time.Millisecond}, "{1..300}", "max_items: 77\n  concurrency: 2"); stats(stat.Scraped) != 77 {
			t.Errorf("%v items, want 77", stats(stat.Scraped))
		}
	})
	t.Run("max_items while workers and the queue come and go", func(t *testing.T) {
		site := newGate(&recorder{}, 40)
		c := newCluster(t, mongo, numbered("max_items: 77", "", rig.Serve(t, site)+"/{1..300}"))
		workers, leader := c.workers(3), c.lead("run")
		site.awaitRequest(t)
		c.signal(workers[0], syscall.SIGTERM)
		site.open()
		c.valkey.Kill()
		c.valkey.Start()
		if rows := leader.Wait().Expect(0).Report().Loaded["number"]; rows != 77 {
			t.Errorf("%d rows were loaded, want 77", rows)
		}
	})
	t.Run("max_depth", func(t *testing.T) {
		// A binary tree, in which each page also offers a longer way to its neighbour.
		site := &recorder{answer: func(w http.ResponseWriter, n, _ int) bool {
			fmt.Fprintf(w, `<h1>%d</h1><a href="/%d"></a><a href="/%d"></a><a href="/%d"></a>`, n, 2*n, 2*n+1, max(1, n-1))
			return true
		}}
		stats := crawl(t, site, "1", "max_depth: 6\n  concurrency: 2")
		if arrivals, _ := site.seen(); len(arrivals) != 127 || stats(stat.Scraped) != 127 {
			t.Errorf("%d requests and %v items, want 127", len(arrivals), stats(stat.Scraped))
		}
	})
	t.Run("slow hosts hold up no other", func(t *testing.T) {
		// The quick host is a chain, so each of its pages queues behind all of the stuck hosts'.
		stuck := newGate(&recorder{}, 0)
		quick := &recorder{answer: func(w http.ResponseWriter, n, _ int) bool {
			fmt.Fprintf(w, `<h1>%d</h1><a href="/%d"></a>`, n, min(n+1, 5020))
			return true
		}}
		starts := []string{rig.Serve(t, quick) + "/5001"}
		for host := range 8 {
			starts = append(starts, fmt.Sprintf("%s/{%d..%d}", rig.Serve(t, stuck), 250*host, 250*host+249))
		}
		c := newCluster(t, mongo, numbered("timeout: 5m", "", starts...))
		c.workers(1)
		leader := c.lead("crawl")
		rig.Until(t, "the quick host is done", func() bool { arrivals, _ := quick.seen(); return len(arrivals) == 20 })
		stuck.open()
		if stored := leader.Wait().Expect(0).Report().Stats.Get(stat.Scraped); stored != 2020 {
			t.Errorf("%v items, want 2020", stored)
		}
	})
}
