package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"go.mongodb.org/mongo-driver/v2/bson"
)

const (
	leaseLength = time.Minute
	leaseRenew  = leaseLength / 4
	// An owner asks the store again after this long, so that one which has slept notices before it acts.
	leaseTrust = time.Second
	lockPrefix = "crawlgate-owner-"
)

// owner is the process that works on a run.
type owner struct {
	Host    string    `json:"host"`
	PID     int       `json:"pid"`
	Expires time.Time `json:"expires"`
	// Lock is a file that the process keeps locked. The system frees it the moment
	// the process dies, which a PID, reused or in another container, cannot tell.
	Lock string `json:"lock"`
}

// OwnedError is the error for a run on which another process works.
type OwnedError struct {
	run   string
	owner owner
}

func (e *OwnedError) Error() string {
	return fmt.Sprintf("run %q is in use by process %d on %s; wait for it or stop it. If that machine is gone, the run is free after %s",
		e.run, e.owner.PID, e.owner.Host, e.owner.Expires.UTC().Format(time.RFC3339))
}

func (o owner) alive() bool {
	if !strings.HasPrefix(filepath.Base(o.Lock), lockPrefix) {
		return false
	}
	lock := flock.New(o.Lock, flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	if err != nil { // it is on another machine
		return time.Now().Before(o.Expires)
	}
	_ = lock.Close() // it was only a probe
	return !free
}

func (r *Run) ownedBy(encodedOwner string) document {
	return textDocument(r.nameID(), "run", r.ID, "key", r.key, "owner", encodedOwner)
}

// InUse reports whether a live process owns the run.
func (r *Run) InUse(ctx context.Context) (bool, error) {
	held, err := r.db.one(ctx, runsTable, r.nameID())
	return ownerOf(held).alive(), err
}

// ownerOf returns the zero owner, who is not alive, for a free run.
func ownerOf(held bson.Raw) (o owner) {
	_ = json.Unmarshal([]byte(textOf(held, "owner")), &o)
	return o
}

// ErrTakenOver is what an owner gets, from every write, once its lease is lost.
var ErrTakenOver = errors.New("another process took this run over while this one was stopped or cut off; the run is left to it")

// Own makes this process the run's only owner, until the lease is released. If another process
// takes the run over, the context that Own returns ends, and the run's writes fail.
func (r *Run) Own(ctx context.Context) (owned context.Context, l *Lease, err error) {
	held, err := r.db.one(ctx, runsTable, r.nameID())
	if err != nil {
		return nil, nil, err
	}
	previous := ownerOf(held)
	if previous.alive() {
		return nil, nil, &OwnedError{r.ID, previous}
	}
	host, _ := os.Hostname() // it is only shown
	l = &Lease{run: r, self: owner{Host: host, PID: os.Getpid(), Lock: filepath.Join(os.TempDir(), lockPrefix+rand.Text())}}
	l.lock = flock.New(l.self.Lock, flock.SetPermissions(0o644))
	if err := l.lock.Lock(); err != nil {
		return nil, nil, fmt.Errorf("lock a temporary file: %w", err)
	}
	if won, err := l.extend(ctx, held); !won {
		l.unlock()
		if err == nil {
			return r.Own(ctx) // another process came first: say which
		}
		return nil, nil, failed("write to", err)
	}
	if strings.HasPrefix(filepath.Base(previous.Lock), lockPrefix) {
		_ = os.Remove(previous.Lock) // it may be on another machine
	}
	owned, l.cancel = context.WithCancelCause(ctx)
	r.db.lease = l
	// The lease outlasts an interrupt, as the owner still has its last writes to make.
	renewing, stop := context.WithCancel(context.WithoutCancel(ctx))
	l.stopRenewing = stop
	l.renewer.Go(func() { l.cancel(l.keepRenewed(renewing)) })
	return owned, l, nil
}

// Lease is one process's hold on a run. It is safe for concurrent use.
type Lease struct {
	run     *Run
	lock    *flock.Flock
	self    owner
	cancel  context.CancelCauseFunc
	renewed atomic.Pointer[time.Time]
	lost    atomic.Bool

	renewer      sync.WaitGroup
	stopRenewing context.CancelFunc
}

// Hold makes sure that this process still owns the run. It goes just before each write outside the store.
func (l *Lease) Hold(ctx context.Context) error { return failed("write to", l.hold(ctx)) }

// TakenOver reports whether this process has found that it lost the run. It does not ask the store.
func (l *Lease) TakenOver() bool { return l != nil && l.lost.Load() }

// Release frees the run. A nil lease has nothing to free.
func (l *Lease) Release() {
	if l == nil {
		return
	}
	l.stopRenewing()
	l.renewer.Wait()
	l.run.db.lease = nil
	parting, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if l.free(parting) {
		l.unlock()
	} else {
		_ = l.lock.Close() // the file stays, to show the next process that this one is gone
	}
}

func (l *Lease) unlock() { _, _ = os.Remove(l.self.Lock), l.lock.Close() } // a leftover file does no harm

// age takes the longer of two clocks, as the steady one stands still while a machine is suspended.
func (l *Lease) age() time.Duration {
	renewed := *l.renewed.Load()
	return max(time.Since(renewed), time.Since(renewed.Round(0)))
}

// extend writes a new lease, if the run's document is still held.
func (l *Lease) extend(ctx context.Context, held bson.Raw) (bool, error) {
	now, self := time.Now(), l.self
	self.Expires = now.Add(leaseLength)
	encoded, _ := json.Marshal(self) // plain data
	won, err := l.run.db.backend.swap(ctx, runsTable, held, l.run.ownedBy(string(encoded)))
	if won {
		l.renewed.Store(&now)
	}
	return won, err
}

// current returns the run's document, or ErrTakenOver if it no longer names this process.
func (l *Lease) current(ctx context.Context) (held bson.Raw, err error) {
	err = l.run.db.backend.get(ctx, runsTable, []string{l.run.nameID()}, func(raw bson.Raw) error { held = slices.Clone(raw); return nil })
	if err == nil && ownerOf(held).Lock != l.self.Lock {
		l.lost.Store(true)
		l.cancel(ErrTakenOver)
		return nil, ErrTakenOver
	}
	return held, err
}

// hold has nothing to check for a nil lease, as workers and readers own no run.
func (l *Lease) hold(ctx context.Context) error {
	if l.TakenOver() {
		return ErrTakenOver
	}
	for l != nil && l.age() >= leaseTrust {
		held, err := l.current(ctx)
		if err != nil {
			return err
		}
		started := time.Now()
		// However slow the store is, an answer within a part of the lease is good. Another goroutine may have come first.
		if won, err := l.extend(ctx, held); err != nil || won && time.Since(started) < leaseRenew {
			return err
		}
	}
	return nil
}

func (l *Lease) free(ctx context.Context) (freed bool) {
	if held, err := l.current(ctx); err == nil {
		freed, _ = l.run.db.backend.swap(ctx, runsTable, held, l.run.ownedBy("")) // the lease then ends by itself
	}
	return freed
}

func (l *Lease) keepRenewed(ctx context.Context) error {
	ticks := time.Tick(leaseRenew)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		if err := l.hold(ctx); errors.Is(err, ErrTakenOver) || err != nil && l.age() > leaseLength {
			return failed("write to", err)
		}
	}
}
