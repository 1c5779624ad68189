package crawler

import (
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/crawlgate/crawlgate/crawler/internal/fetch"
	"github.com/crawlgate/crawlgate/crawler/internal/robots"
	"github.com/crawlgate/crawlgate/crawler/internal/weburl"
	"github.com/crawlgate/crawlgate/internal/stat"
)

// RFC 9309 sets both.
const (
	robotsLifetime     = 24 * time.Hour
	maxRobotsRedirects = 5
)

var robotsForbid = &fetch.Failure{Reason: "robots_forbidden", Err: errors.New("robots.txt disallows it")}

// robotsCache holds a robotsFile for each origin.
type robotsCache struct{ files sync.Map }

// robotsFile is an origin's robots.txt, or the way to it. Send its request and let it take the reply, until it is read.
type robotsFile struct {
	rules       robots.Rules
	unreachable *fetch.Failure // then nothing may be fetched
	read        time.Time      // zero until the matter is settled

	origin, userAgent string
	redirects         redirectRules
	next              hop
	tries, retries    int
}

func (c *Crawler) newRobotsFile(origin string) robotsFile {
	return robotsFile{
		origin: origin, userAgent: c.spider.UserAgent, retries: *c.spider.Retries, next: hop{address: origin + "/robots.txt"},
		redirects: redirectRules{most: maxRobotsRedirects, find: httpRedirect, mayAsk: anyHost, trusted: c.headers.trusts},
	}
}

// robotsRequest returns a file's next request. Only a host in scope may have a private address that the origin lacks.
func (c *Crawler) robotsRequest(file *robotsFile) fetch.Request {
	request := c.buildRequest("", file.next.address, "")
	switch {
	case file.redirects.mayCarry(file.origin, request.URL):
	case c.scope.contains(request.URL):
		request.GuestOf = request.URL
	default:
		request.GuestOf = file.origin
	}
	return request
}

// take settles the file, or else returns how long to pause before its next request.
func (f *robotsFile) take(r *reply) time.Duration {
	failure := r.failure
	if failure == nil {
		failure = refusal(r.Response)
		if to := f.redirects.find(f.next.address, r.Response); to.location != "" {
			if next, bad := f.redirects.next(f.next, to); bad == nil {
				f.next = next
				return 0
			}
		}
	}
	switch {
	case mayRetry(failure, f.tries, f.retries):
		f.tries++
		return pauseAfter(failure, f.tries)
	case errors.Is(failure, fetch.ErrPrivate): // like a redirect that leads too far, it leaves the file absent
	case failure.Retry || r.failure != nil:
		f.unreachable = &fetch.Failure{Reason: "robots_unreachable", Err: fmt.Errorf("robots.txt could not be read, so nothing may be fetched: %w", failure.Err)}
		if failure.Everywhere() && weburl.Host(f.next.address) == weburl.Host(f.origin) {
			f.unreachable = &fetch.Failure{Reason: failure.Reason, Err: failure.Err}
		}
	case r.Status/100 == 2:
		f.rules = robots.Parse(r.Body, f.userAgent)
	}
	f.read = time.Now()
	return 0
}

// forbids returns why a file that is read keeps a path from being fetched, or nil.
func (f *robotsFile) forbids(path string) *fetch.Failure {
	if f.unreachable == nil && !f.rules.Allows(path) {
		return robotsForbid
	}
	return f.unreachable
}

// obeyRobots reports whether a task may go on. If not, it has ended the task's
// turn: with the task, or by spending the turn on robots.txt.
func (w *Worker) obeyRobots(t *task) (bool, error) {
	if !*w.spider.Robots {
		return true, nil
	}
	origin, path := weburl.Split(t.address)
	known, _ := w.robots.files.Load(origin)
	file, _ := known.(*robotsFile)
	switch {
	case file == nil || !file.read.IsZero() && time.Since(file.read) > robotsLifetime:
		return false, w.fetchRobots(t, w.newRobotsFile(origin))
	case file.read.IsZero():
		return false, w.fetchRobots(t, *file)
	}
	failure := file.forbids(path)
	if failure == nil {
		return true, nil
	}
	w.scheduler.release(t, outcome{unsent: true})
	if failure != robotsForbid {
		return false, w.lose(t, failure)
	}
	t.record.count(stat.RobotsForbidden)
	return false, w.filter(t, failure.Reason, failure.Error())
}

// fetchRobots makes one request towards an origin's robots.txt, and sends the task back to wait.
func (w *Worker) fetchRobots(t *task, file robotsFile) error {
	host := t.turn.host
	// The turn outlasts the request, so that no other task asks before the answer is in the cache.
	w.scheduler.hold(host)
	reply, err := w.send(t, w.robotsRequest(&file))
	pause := time.Duration(0)
	if reply != nil {
		t.record.count(stat.RobotsRequests)
		if reply.Response != nil {
			t.record.count(stat.Of(stat.RobotsStatus, strconv.Itoa(reply.Status)))
			defer reply.Release()
		}
		pause = file.take(reply)
		w.robots.files.Store(file.origin, &file)
		if !file.read.IsZero() {
			w.scheduler.open(host, file.rules.Delay)
		}
		defer w.requeue(t, 0)
	}
	w.scheduler.release(&task{turn: turn{host: host}}, outcome{unsent: true, retryAfter: pause})
	return err
}
