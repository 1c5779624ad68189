package monitors

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"
)

// earlierLooks is what a monitor remembers between its looks at a running crawl.
type earlierLooks struct {
	before *Stats // the stats at the last look; nil at the first
	held   bool   // some earlier look passed
}

type watcher struct {
	monitor
	earlierLooks
	due time.Time
}

// Watch judges the monitors that have `every` while the crawl runs. It returns
// their failures as soon as there are any, and nil when ctx ends or there is
// nothing to watch. It fails only what more crawling is unlikely to cure.
func (s *Suite) Watch(ctx context.Context, snapshot func() Crawl) []Result {
	var watchers []*watcher
	start := time.Now()
	for _, m := range s.monitors {
		if m.every > 0 {
			watchers = append(watchers, &watcher{monitor: m, due: start.Add(m.every)})
		}
	}
	for len(watchers) > 0 {
		next := slices.MinFunc(watchers, func(a, b *watcher) int { return a.due.Compare(b.due) })
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Until(next.due)):
		}
		crawl, now := snapshot(), time.Now()
		var failures []Result
		for _, w := range watchers {
			if !w.due.After(now) {
				failures = append(failures, w.inspect(crawl, s.shape)...)
				w.due = now.Add(w.every)
			}
		}
		if len(failures) > 0 && ctx.Err() == nil {
			return failures
		}
	}
	return nil
}

func (w *watcher) inspect(crawl Crawl, shape Shape) (failures []Result) {
	for _, result := range w.run(evidence{Crawl: crawl, shape: shape, running: &w.earlierLooks}) {
		w.held = w.held || result.Status == Pass
		if result.Status == Fail {
			failures = append(failures, result)
		}
	}
	w.before = &Stats{Numbers: maps.Clone(crawl.Stats.Numbers)}
	return failures
}

// leastSample is how much a running crawl must have seen before a share counts.
const leastSample = 20

// beyondChance reports whether part of whole is too far from the share limit to
// be a healthy crawl's bad start: by three standard deviations, and three more.
func beyondChance(part, whole, limit float64) bool {
	variance := limit * whole
	if limit <= 1 {
		variance *= 1 - limit
	}
	return whole >= leastSample && math.Abs(part-limit*whole) > 3*math.Sqrt(math.Abs(variance))+3
}
