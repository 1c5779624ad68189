package duckdb

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/gofrs/flock"
	"golang.org/x/sync/semaphore"

	"github.com/crawlgate/crawlgate/internal/duck"
	"github.com/crawlgate/crawlgate/internal/retry"
	"github.com/crawlgate/crawlgate/internal/sqltext"
	"github.com/crawlgate/crawlgate/internal/warehouse/sqltx"
)

const (
	lockWait = time.Minute
	lockPoll = 100 * time.Millisecond
	// storageVersion is the oldest DuckDB that can open a new file. A file keeps the version that it was made with.
	storageVersion = "v1.0.0"
)

// turns holds a semaphore for each file's path. DuckDB's lock keeps out other processes, but not other goroutines.
var turns sync.Map

// withFile waits for the file, and lets work use it.
func withFile(ctx context.Context, path string, readOnly bool, work func(sqltx.Conn) error) error {
	cannotOpen := func(err error) error { return fmt.Errorf("open the warehouse %s: %w", path, err) }
	if !readOnly {
		if err := createFile(ctx, path); err != nil {
			return cannotOpen(err)
		}
	}
	file, err := filepath.EvalSymlinks(path)
	if errors.Is(err, os.ErrNotExist) {
		return cannotOpen(errors.New("it does not exist; load a run first"))
	} else if err != nil {
		return cannotOpen(err)
	}
	turn, _ := turns.LoadOrStore(file, semaphore.NewWeighted(1))
	if err := turn.(*semaphore.Weighted).Acquire(ctx, 1); err != nil {
		return err
	}
	defer turn.(*semaphore.Weighted).Release(1)

	var pool *sql.DB
	err = retry.While(ctx, isLocked, func() (err error) {
		pool, err = openOrAttach(file, readOnly)
		return err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(lockPoll)), backoff.WithMaxElapsedTime(lockWait))
	if isLocked(err) {
		return cannotOpen(fmt.Errorf("it stayed locked for a minute; close the program that holds it, and try again: %w", err))
	} else if err != nil {
		return cannotOpen(err)
	}
	defer func() { _ = pool.Close() }() // the work has committed or not, and closing cannot change which
	conn, err := pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	return work(sqltx.Conn{Conn: conn})
}

func isLocked(err error) bool {
	return err != nil && strings.Contains(err.Error(), "Could not set lock")
}

// openOrAttach attaches a file that is shared with other readers, or whose path the driver would misread as a URL.
func openOrAttach(path string, readOnly bool) (*sql.DB, error) {
	if !readOnly && !strings.Contains(path, "%") {
		return duck.Open(path)
	}
	pool, err := duck.Open("")
	if err != nil {
		return nil, err
	}
	// A database in memory would spill into the working folder.
	spill, options := path+".tmp", ""
	if readOnly {
		spill, options = filepath.Join(os.TempDir(), "crawlgate-"+rand.Text()), " (READ_ONLY)"
	}
	if _, err := pool.Exec("SET temp_directory = " + sqltext.Literal(spill) + "; ATTACH " + sqltext.Literal(path) + options); err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return pool, nil
}

// createFile makes a missing database under another name first. DuckDB
// refuses a half-made file, which a kill or a second load could otherwise meet.
func createFile(ctx context.Context, path string) (err error) {
	missing := func() bool {
		_, err := os.Lstat(path)
		return errors.Is(err, os.ErrNotExist)
	}
	if !missing() {
		return nil
	}
	if path, err = filepath.Abs(path); err != nil { // so that DuckDB takes it for neither ~ nor a URL
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	lock, draft := flock.New(path+".crawlgate-lock"), path+".crawlgate-new"
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return err
	}
	defer func() {
		if err == nil {
			_ = os.Remove(lock.Path()) // with the database there, nobody needs it; another load may have removed it
		}
		err = errors.Join(err, lock.Unlock())
	}()
	if !missing() {
		return nil
	}
	// The log of a deleted database must not be replayed into the new one.
	if err := errors.Join(os.RemoveAll(draft), os.RemoveAll(path+".wal")); err != nil {
		return err
	}
	pool, err := duck.Open("")
	if err != nil {
		return err
	}
	_, err = pool.ExecContext(ctx, "ATTACH "+sqltext.Literal(draft)+" AS draft (STORAGE_VERSION '"+storageVersion+"')")
	if err := errors.Join(err, pool.Close()); err != nil {
		return err
	}
	return os.Rename(draft, path)
}
