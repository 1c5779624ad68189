package schedule

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/crawlgate/crawlgate/internal/crawl/journal"
)

// drive takes n turns at one host, one after another, and returns the pauses between them.
func drive(t *testing.T, s *Scheduler, n int, how outcome) (pauses []time.Duration, last turn) {
	for range n {
		if err := s.Add("host", journal.Request{}); err != nil {
			t.Fatal(err)
		}
		before := time.Now()
		next, _ := s.next()
		pauses, last = append(pauses, time.Since(before)), next.turn
		s.release(next, how)
	}
	return pauses, last
}

func TestThrottlingSlowsAHostUntilItRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(t.Context(), Limits{Concurrency: 8, PerHost: 8}, nil)
		defer s.close()
		pauses, last := drive(t, s, 10, outcome{failed: true, throttled: true})
		if pauses[0] != 0 || pauses[1] != leastPenalty || pauses[2] != 2*leastPenalty || pauses[9] != mostPenalty || last.host.slots() != 1 {
			t.Errorf("throttled: pauses %v, %d slots", pauses, last.host.slots())
		}
		if pauses, _ = drive(t, s, 30, outcome{}); !slices.IsSortedFunc(pauses, func(a, b time.Duration) int { return int(b - a) }) || pauses[29] != 0 || last.host.slots() != 8 {
			t.Errorf("recovering: pauses %v, %d slots", pauses, last.host.slots())
		}
		if pauses, _ = drive(t, s, 2, outcome{failed: true, throttled: true, retryAfter: time.Minute}); pauses[1] != time.Minute {
			t.Errorf("Retry-After: pauses %v", pauses)
		}
		if _, last = drive(t, s, 100, outcome{failed: true, throttled: true}); last.givenUp == nil {
			t.Error("a host that failed for minutes is still asked")
		}
	})
}

func TestSlowHostsGoFirstWithinTheirShare(t *testing.T) {
	// finish returns when the last slow and the last fast host are done, on a fake clock.
	finish := func(slowHosts int) (slow, fast time.Duration) {
		synctest.Test(t, func(t *testing.T) {
			s, start := New(t.Context(), Limits{Concurrency: 16, PerHost: 2}, nil), time.Now()
			var pages, workers sync.WaitGroup
			var mu sync.Mutex
			for n := range 100 * 12 {
				pages.Add(1)
				if err := s.Add(fmt.Sprint(n%100), journal.Request{Depth: n % 100}); err != nil {
					t.Fatal(err)
				}
			}
			for range 16 {
				workers.Go(func() {
					for next, _ := s.next(); next != nil; next, _ = s.next() {
						end, latency := &fast, 100*time.Millisecond
						if next.Depth < slowHosts {
							end, latency = &slow, time.Second
						}
						time.Sleep(latency)
						s.release(next, outcome{})
						mu.Lock()
						*end = time.Since(start)
						mu.Unlock()
						pages.Done()
					}
				})
			}
			pages.Wait()
			s.close()
			workers.Wait()
		})
		return slow, fast
	}
	if slow, fast := finish(1); slow > fast {
		t.Errorf("one slow host ended the crawl, at %v against %v", slow, fast)
	}
	if slow, fast := finish(30); fast > slow/2 {
		t.Errorf("thirty slow hosts held the others back until %v; they ended at %v", fast, slow)
	}
}

func TestBacklogKeepsOrderInBoundedMemory(t *testing.T) {
	var b backlog
	var spill spillFile
	defer spill.close()
	random, pushed, popped := rand.New(rand.NewPCG(1, 1)), 0, 0
	for step := 0; step < 40_000 || b.length > 0; step++ {
		if step < 40_000 && (b.length == 0 || random.IntN(10) < 3+4*(step/4000%2)) {
			if err := b.push(journal.Request{URL: fmt.Sprint(pushed), Depth: pushed % 2}, &spill); err != nil {
				t.Fatal(err)
			}
			pushed++
		} else if request, err := b.pop(&spill); err != nil || request.URL != fmt.Sprint(popped) || request.Depth != popped%2 {
			t.Fatalf("got %+v, %v; want number %d", request, err, popped)
		} else {
			popped++
		}
		if len(b.head)+len(b.tail) > 2*spillChunk {
			t.Fatalf("%d requests are in memory", len(b.head)+len(b.tail))
		}
	}
	if spill.size == 0 {
		t.Error("nothing was spilled")
	}
}
