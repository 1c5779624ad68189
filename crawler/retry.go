package crawler

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/crawlgate/crawlgate/crawler/internal/fetch"
	"github.com/crawlgate/crawlgate/internal/stat"
)

const (
	firstBackoff = 500 * time.Millisecond
	mostBackoff  = time.Minute
)

// reply is a response, or else the failure to get one.
type reply struct {
	*fetch.Response
	failure *fetch.Failure
}

func newReply(response *fetch.Response, err error) *reply {
	failure, _ := errors.AsType[*fetch.Failure](err)
	return &reply{response, failure}
}

// send makes a request in the task's turn, and ends that turn. It returns nil
// if the crawl is over, or if other processes fill the host and the task waits again.
func (w *Worker) send(t *task, request fetch.Request) (*reply, error) {
	host := t.turn.host.name
	wait, err := w.job.Frontier.Enter(w.ctx, host, w.spider.PerHost, t.turn.spacing)
	if err != nil {
		return nil, err
	}
	if wait > 0 {
		w.scheduler.release(t, outcome{unsent: true, retryAfter: wait})
		w.requeue(t, 0)
		return nil, nil
	}
	r := newReply(w.client.Do(request))
	var how outcome
	if r.failure != nil {
		how.failed = r.failure.Retry
	} else if r.Status >= http.StatusBadRequest {
		failure := refusal(r.Response)
		how = outcome{failed: failure.Retry, throttled: throttles(r.Status), retryAfter: failure.RetryAfter}
	}
	err = w.job.Frontier.Leave(context.WithoutCancel(w.ctx), host, how.retryAfter)
	t.busy = w.scheduler.release(t, how)
	if err != nil || w.ctx.Err() != nil {
		return nil, err
	}
	return r, nil
}

func throttles(status int) bool {
	return status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable
}

// refusal returns the failure that a response's status stands for.
func refusal(response *fetch.Response) *fetch.Failure {
	status := response.Status
	failure := &fetch.Failure{
		Reason: "http_" + strconv.Itoa(status),
		Err:    fmt.Errorf("the site answered %s", strings.TrimSpace(strconv.Itoa(status)+" "+http.StatusText(status))),
		Retry:  status/100 == 5 || status == http.StatusRequestTimeout || status == http.StatusTooEarly || status == http.StatusTooManyRequests,
	}
	if throttles(status) {
		failure.RetryAfter = retryAfter(response.Header, time.Now())
	}
	return failure
}

// retryAfter reads the header as seconds, or as a date on the site's own clock.
func retryAfter(header http.Header, now time.Time) time.Duration {
	value := strings.TrimSpace(header.Get("Retry-After"))
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, 1e9) * float64(time.Second))
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	if sent, err := http.ParseTime(header.Get("Date")); err == nil {
		now = sent
	}
	return max(0, until.Sub(now))
}

// mayRetry reports whether a failure is worth another try, after used of the allowed retries.
func mayRetry(failure *fetch.Failure, used, allowed int) bool {
	return failure.Retry && used < allowed && failure.RetryAfter <= MaxRetryAfter
}

// keepTrying retries the work that no scheduler paces: a login, a download, or a page that is tried out.
func keepTrying(ctx context.Context, retries int, attempt func() error) error {
	for used := 0; ; used++ {
		err := attempt()
		failure, _ := errors.AsType[*fetch.Failure](err)
		if failure == nil || !mayRetry(failure, used, retries) {
			return err
		}
		if err := sleep(ctx, pauseAfter(failure, used+1)); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

func pauseAfter(failure *fetch.Failure, try int) time.Duration {
	return max(backoff(try), failure.RetryAfter)
}

// retry sends a task back after a pause, or gives it up. The scheduler already holds its host for a Retry-After.
func (w *Worker) retry(t *task, failure *fetch.Failure) error {
	if !failure.Retry {
		return w.lose(t, failure)
	}
	if !mayRetry(failure, t.retries, *w.spider.Retries) {
		t.record.count(stat.RetriesUsedUp)
		return w.lose(t, failure)
	}
	t.record.count(stat.Retries)
	t.record.count(stat.Of(stat.RetryReason, strings.TrimPrefix(failure.Reason, "http_")))
	t.retries++
	w.startOver(t, backoff(t.retries))
	return nil
}

// backoff doubles with each try. Its jitter keeps failed requests from returning together.
func backoff(try int) time.Duration {
	full := min(mostBackoff, firstBackoff<<min(try-1, 10))
	return full/2 + rand.N(full/2)
}
