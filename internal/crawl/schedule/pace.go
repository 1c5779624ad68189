package schedule

import (
	"fmt"
	"time"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
)

const (
	leastPenalty = 50 * time.Millisecond
	mostPenalty  = 5 * time.Second
	// A host is given up if it asks for too long a pause, or after this many failures in a row, over at least this long.
	hopelessFailures = 20
	hopelessTime     = 5 * time.Minute
)

// pace decides how hard one host is asked. A 429 or 503 halves the requests in
// flight and doubles a pause between them; each success undoes a little of that.
type pace struct {
	limit, window  int
	probing        bool
	delay, penalty time.Duration
	notBefore      time.Time
	slowedAt       time.Time

	failures     int
	failingSince time.Time
	givenUp      *fetch.Failure
}

// turn is a task's place at its host.
type turn struct {
	host    *host
	slow    bool // it came from the slow hosts' line
	began   time.Time
	spacing time.Duration  // the pause that this request bought
	givenUp *fetch.Failure // set if the host is no longer asked
}

// outcome is what a request tells about its host.
type outcome struct {
	unsent     bool
	failed     bool
	throttled  bool
	retryAfter time.Duration
}

func newPace(limit int, delay time.Duration, probing bool) pace {
	return pace{limit: limit, window: limit, delay: delay, probing: probing}
}

func (p *pace) slots() int {
	if p.probing {
		return 1
	}
	return p.window
}

func (p *pace) open(crawlDelay time.Duration, now time.Time) {
	p.probing, p.delay = false, max(p.delay, crawlDelay)
	p.holdUntil(now.Add(crawlDelay))
}

func (p *pace) holdUntil(moment time.Time) {
	if moment.After(p.notBefore) {
		p.notBefore = moment
	}
}

func (p *pace) begin(now time.Time) turn {
	t := turn{began: now, givenUp: p.givenUp}
	if p.givenUp == nil {
		t.spacing = max(p.delay, p.penalty)
	}
	p.notBefore = now.Add(t.spacing)
	return t
}

func (p *pace) end(t turn, how outcome, now time.Time) {
	switch {
	case how.unsent:
		if p.notBefore.Equal(t.began.Add(t.spacing)) {
			p.notBefore = t.began
		}
	case !how.failed:
		p.failures, p.window = 0, min(p.limit, p.window+1)
		p.penalty = p.penalty * 3 / 4
		if p.penalty < leastPenalty/2 {
			p.penalty = 0
		}
	default:
		p.fail(t, how, now)
	}
	if how.retryAfter > fetch.MaxRetryAfter {
		p.givenUp = fetch.PauseTooLong(how.retryAfter)
	} else if how.retryAfter > 0 {
		p.holdUntil(now.Add(how.retryAfter))
	}
}

func (p *pace) fail(t turn, how outcome, now time.Time) {
	p.failures++
	if p.failures == 1 {
		p.failingSince = now
	}
	if p.failures >= hopelessFailures && now.Sub(p.failingSince) >= hopelessTime {
		p.givenUp = &fetch.Failure{Reason: "host_down", Err: fmt.Errorf("the host failed %d requests in a row, over %s", p.failures, now.Sub(p.failingSince).Round(time.Second))}
	}
	// Requests that were already in flight say nothing about the slower pace.
	if how.throttled && !t.began.Before(p.slowedAt) {
		p.slowedAt, p.window, p.penalty = now, max(1, p.window/2), min(mostPenalty, max(leastPenalty, 2*p.penalty))
		p.holdUntil(now.Add(p.penalty))
	}
}
