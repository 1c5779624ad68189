package warehouse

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

	"github.com/crawlgate/crawlgate/internal/duck"
	"github.com/crawlgate/crawlgate/internal/sqltext"
)

const (
	lockWait = time.Minute
	lockPoll = 100 * time.Millisecond
	// storageVersion is the oldest DuckDB that can open a new file. A file keeps the version that it was made with.
	storageVersion = "v1.0.0"
)

// turns holds a channel for each file's path. DuckDB's lock keeps out other processes, but not other goroutines.
var turns sync.Map

// openDuckFile waits for the file. release follows the closing of the pool.
func openDuckFile(ctx context.Context, path string, readOnly bool) (pool *sql.DB, release func(), err error) {
	if !readOnly {
		if err := createDuckFile(ctx, path); err != nil {
			return nil, nil, err
		}
	}
	if path, err = filepath.EvalSymlinks(path); errors.Is(err, os.ErrNotExist) {
		return nil, nil, errors.New("it does not exist; load a run first")
	} else if err != nil {
		return nil, nil, err
	}
	entry, _ := turns.LoadOrStore(path, make(chan struct{}, 1))
	turn := entry.(chan struct{})
	select {
	case turn <- struct{}{}:
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	pool, err = backoff.Retry(ctx, func() (*sql.DB, error) {
		pool, err := openOrAttach(path, readOnly)
		if err != nil && strings.Contains(err.Error(), "Could not set lock") {
			return nil, fmt.Errorf("it stayed locked for a minute; close the program that holds it, and try again: %w", err)
		}
		return pool, backoff.Permanent(err)
	}, backoff.WithBackOff(backoff.NewConstantBackOff(lockPoll)), backoff.WithMaxElapsedTime(lockWait))
	if err != nil {
		<-turn
		return nil, nil, err
	}
	return pool, func() { <-turn }, nil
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

// createDuckFile makes a missing database under another name first. DuckDB
// refuses a half-made file, which a kill or a second load could otherwise meet.
func createDuckFile(ctx context.Context, path string) (err error) {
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
