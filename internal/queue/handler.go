package queue

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/hibiken/asynq"

	"github.com/crawlgate/crawlgate/internal/crawl/engine"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
)

const (
	// A task is put back for this long at most, in case its host speeds up.
	maxDeferral = time.Minute
	// A host may have more tasks in hand while they take less than this, and fewer while they take more.
	briskTask                = time.Second
	leastWindow, firstWindow = 2, 4
)

// putBack returns a task to the queue for a while, without spending one of its retries.
type putBack struct{ wait time.Duration }

func (putBack) Error() string { return "put back" }

func isFailure(err error) bool {
	_, back := errors.AsType[putBack](err)
	return !back
}

func retryDelay(_ int, err error, _ *asynq.Task) time.Duration {
	back, _ := errors.AsType[putBack](err) // a dead worker's task has waited long enough
	return back.wait
}

// handler gives asynq's tasks to the crawler. A slow host gets few of the
// handlers, so that it holds up no other.
type handler struct {
	worker          *engine.Worker
	stop            context.CancelCauseFunc
	perHost, widest int

	mu    sync.Mutex
	lanes map[string]*lane // by host
}

// lane is one host's tasks in this worker.
type lane struct {
	inHand, window int // tasks
	pages          int
	moved          time.Time     // when a task last ended, or the first began
	took           time.Duration // how long that task was in hand
	due            time.Time     // when the task that was put back last returns
}

// deferral spaces the tasks that are put back, so that they return twice as fast as the host works them off.
func (l *lane) deferral(now time.Time) time.Duration {
	gap := max(l.took, now.Sub(l.moved)) / time.Duration(2*l.inHand)
	wait := min(max(l.due.Sub(now), 0)+gap, maxDeferral)
	l.due = now.Add(wait)
	return wait
}

func (h *handler) enter(host string, pages int, now time.Time) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lanes[host] == nil {
		h.lanes[host] = &lane{window: min(firstWindow, h.widest)}
	}
	l := h.lanes[host]
	if l.inHand >= l.window && l.pages >= 2*h.perHost { // small tasks must still fill the host's slots
		return putBack{l.deferral(now)}
	}
	if l.inHand == 0 {
		l.moved = now
	}
	l.inHand, l.pages = l.inHand+1, l.pages+pages
	return nil
}

func (h *handler) leave(host string, pages int, entered time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	l := h.lanes[host]
	l.moved, l.took = time.Now(), time.Since(entered)
	l.inHand, l.pages = l.inHand-1, l.pages-pages
	if l.took < briskTask {
		l.window = min(l.window+1, h.widest)
	} else {
		l.window = max(l.window-1, leastWindow)
	}
}

// ProcessTask implements asynq.Handler.
func (h *handler) ProcessTask(_ context.Context, task *asynq.Task) error {
	var requests []journal.Request
	if err := json.Unmarshal(task.Payload(), &requests); err != nil || len(requests) == 0 {
		return asynq.SkipRetry // its pages are still pending in the store
	}
	host, now := weburl.Host(requests[0].URL), time.Now()
	if err := h.enter(host, len(requests), now); err != nil {
		return err
	}
	defer h.leave(host, len(requests), now)
	for i := range requests {
		requests[i].ID = requests[i].Identity()
	}
	if err := h.worker.Do(requests); err != nil {
		h.stop(err)
		return putBack{}
	}
	return nil
}
