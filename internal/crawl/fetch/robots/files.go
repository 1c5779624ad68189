package robots

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
)

// RFC 9309 sets both.
const (
	lifetime      = 24 * time.Hour
	mostRedirects = 5
)

// Forbidden is the failure of a request that robots.txt disallows.
var Forbidden = &fetch.Failure{Reason: "robots_forbidden", Filtered: true, Err: errors.New("robots.txt disallows it")}

// Files holds the robots.txt of each origin. It is safe for concurrent use.
type Files struct {
	UserAgent string
	Retries   int
	// InScope and Trusts name the other hosts that may have a private address, and those that get credentials.
	InScope, Trusts func(address string) bool
	// OnRead hears of each file, with its Crawl-delay.
	OnRead func(origin string, delay time.Duration)

	byOrigin sync.Map
}

type file struct {
	ready chan struct{} // closed once the rest is set
	read  time.Time
	rules Rules
	err   error // then nothing may be fetched
}

// Around returns a Fetcher that sends only what robots.txt allows. It reads those files
// through source, and calls giveWay before it waits for a retry or for another reader.
func (f *Files) Around(ctx context.Context, next, source fetch.Fetcher, giveWay func()) fetch.Fetcher {
	return fetch.Func(func(request fetch.Request) (*fetch.Response, error) {
		origin, path := weburl.Split(request.URL)
		switch known := f.of(ctx, origin, source, giveWay); {
		case known.err != nil:
			return nil, known.err
		case !known.rules.Allows(path):
			return nil, Forbidden
		}
		return next.Fetch(request)
	})
}

// of returns an origin's file, which the first to ask for it reads.
func (f *Files) of(ctx context.Context, origin string, source fetch.Fetcher, giveWay func()) *file {
	entry, found := f.byOrigin.Load(origin)
	if !found {
		entry, found = f.byOrigin.LoadOrStore(origin, &file{ready: make(chan struct{})})
	}
	known, _ := entry.(*file)
	if !found {
		known.rules, known.err = f.read(ctx, origin, source, giveWay)
		known.read = time.Now()
		f.OnRead(origin, known.rules.Delay)
		close(known.ready)
	}
	select {
	case <-known.ready:
	default:
		giveWay()
		<-known.ready
	}
	if time.Since(known.read) > lifetime {
		f.byOrigin.CompareAndDelete(origin, known)
		return f.of(ctx, origin, source, giveWay)
	}
	return known
}

func (f *Files) read(ctx context.Context, origin string, source fetch.Fetcher, giveWay func()) (rules Rules, err error) {
	redirects, asked, answered := fetch.Redirects{Most: mostRedirects, Find: fetch.ByStatus, Trusts: f.Trusts}, "", false
	// Only a host in scope may have a private address that the origin lacks.
	guarded := redirects.Around(fetch.Func(func(request fetch.Request) (*fetch.Response, error) {
		switch {
		case redirects.MayCarry(origin, request.URL):
		case f.InScope(request.URL):
			request.GuestOf = request.URL
		default:
			request.GuestOf = origin
		}
		response, err := source.Fetch(request)
		asked, answered = request.URL, err == nil
		return response, err
	}))
	err = fetch.Retries{Most: f.Retries, BeforePause: func(*fetch.Failure) { giveWay() }}.Do(ctx, func() error {
		response, err := fetch.Succeed(guarded, fetch.Request{URL: origin + "/robots.txt"})
		defer response.Release()
		if err == nil {
			rules = Parse(response.Body, f.UserAgent)
		}
		return err
	})
	switch failure := fetch.AsFailure(err); {
	case failure == nil:
		return rules, err
	case answered && !failure.Retry, errors.Is(failure, fetch.ErrPrivate): // the file is absent, or as good as absent
		return rules, nil
	case failure.RetryAfter > fetch.MaxRetryAfter && weburl.Host(asked) == weburl.Host(origin):
		return rules, fetch.PauseTooLong(failure.RetryAfter)
	case failure.Everywhere() && weburl.Host(asked) == weburl.Host(origin):
		return rules, &fetch.Failure{Reason: failure.Reason, Err: failure.Err}
	default:
		return rules, &fetch.Failure{Reason: "robots_unreachable", Err: fmt.Errorf("robots.txt could not be read, so nothing may be fetched: %w", failure.Err)}
	}
}
