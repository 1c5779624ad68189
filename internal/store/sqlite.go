package store

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.mongodb.org/mongo-driver/v2/bson"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/crawlgate/crawlgate/internal/retry"
)

const sqliteOptions = "_txlock=immediate&_pragma=busy_timeout(60000)&_pragma=page_size(4096)&_pragma=wal_autocheckpoint(16000)&_pragma=synchronous(NORMAL)" +
	"&_pragma=cache_size(-16384)&_pragma=journal_size_limit(67108864)"

// shrinkInSteps takes effect on an empty file, or at a VACUUM.
const shrinkInSteps = "PRAGMA auto_vacuum=INCREMENTAL;"

// sqliteBackend keeps every table in one SQL table, with the table's name in front of each ID.
type sqliteBackend struct {
	db     *sql.DB
	writer sync.Mutex // spares this process's writers SQLite's polling for its one write lock
}

func openSQLite(ctx context.Context, path string) (backend, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o755)
	}
	if err != nil {
		return nil, err
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: sqliteOptions}).String())
	if err != nil {
		return nil, err
	}
	db.SetMaxIdleConns(4)
	setup := "PRAGMA journal_mode=WAL; CREATE TABLE IF NOT EXISTS crawlgate (id TEXT PRIMARY KEY, document BLOB NOT NULL) WITHOUT ROWID"
	if _, err := os.Stat(path); err != nil { // on an existing file, this would wait for the write lock
		setup = shrinkInSteps + setup
	}
	// The switch to WAL ignores busy_timeout, and two first runs may race for it.
	isBusy := func(err error) bool {
		refusal, ok := errors.AsType[*sqlite.Error](err)
		return ok && refusal.Code()&0xff == sqlite3.SQLITE_BUSY
	}
	if err := retry.While(ctx, isBusy, func() error {
		_, err := db.ExecContext(ctx, setup)
		return err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(20*time.Millisecond)), backoff.WithMaxElapsedTime(outageTolerance)); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &sqliteBackend{db: db}, nil
}

func (t table) key(id string) string { return t.name + "/" + id }

// write runs one statement n times in a transaction, and returns the turns in which it changed no row.
func (s *sqliteBackend) write(ctx context.Context, statement string, n int, arguments func(i int) []any) (unchanged []int, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.writer.Lock()
	defer s.writer.Unlock()
	tx, err := s.db.Begin() // without ctx, which would cost a goroutine for each row
	if err != nil {
		return nil, err
	}
	defer tx.Rollback() //nolint:errcheck // does nothing after a commit
	prepared, err := tx.Prepare(statement)
	if err != nil {
		return nil, err
	}
	for i := range n {
		result, err := prepared.Exec(arguments(i)...)
		if err != nil {
			return nil, err
		}
		if changed, _ := result.RowsAffected(); changed == 0 { // SQLite always knows
			unchanged = append(unchanged, i)
		}
	}
	return unchanged, tx.Commit()
}

func (s *sqliteBackend) add(ctx context.Context, onConflict string, t table, documents []document) ([]int, error) {
	return s.write(ctx, "INSERT OR "+onConflict+" INTO crawlgate VALUES (?, ?)", len(documents), func(i int) []any {
		return []any{t.key(documents[i].id), []byte(documents[i].raw)}
	})
}

func (s *sqliteBackend) insert(ctx context.Context, t table, documents []document) ([]int, error) {
	return s.add(ctx, "IGNORE", t, documents)
}

func (s *sqliteBackend) put(ctx context.Context, t table, documents []document) error {
	_, err := s.add(ctx, "REPLACE", t, documents)
	return err
}

func (s *sqliteBackend) swap(ctx context.Context, t table, old bson.Raw, replacement document) (bool, error) {
	unchanged, err := s.write(ctx, "UPDATE crawlgate SET document = ? WHERE id = ? AND document = ?", 1, func(int) []any {
		return []any{[]byte(replacement.raw), t.key(replacement.id), []byte(old)}
	})
	return err == nil && unchanged == nil, err
}

func (s *sqliteBackend) read(ctx context.Context, visit func(bson.Raw) error, condition string, arguments ...any) error {
	rows, err := s.db.QueryContext(ctx, "SELECT document FROM crawlgate WHERE "+condition+" ORDER BY id", arguments...)
	if err != nil {
		return err
	}
	defer rows.Close() //nolint:errcheck // Err reports it
	for raw := new(sql.RawBytes); rows.Next(); {
		if err = rows.Scan(raw); err == nil {
			err = visit(bson.Raw(*raw))
		}
		if err != nil {
			return err
		}
	}
	return rows.Err()
}

func (s *sqliteBackend) get(ctx context.Context, t table, ids []string, visit func(bson.Raw) error) error {
	keys := make([]any, len(ids))
	for i, id := range ids {
		keys[i] = t.key(id)
	}
	return s.read(ctx, visit, "id IN (?"+strings.Repeat(",?", len(ids)-1)+")", keys...)
}

func (s *sqliteBackend) scan(ctx context.Context, t table, r span, visit func(bson.Raw) error) error {
	return s.read(ctx, visit, "id >= ? AND id < ?", t.key(r.prefix), t.key(after(r.prefix)))
}

func (s *sqliteBackend) count(ctx context.Context, t table, prefix string) (n int64, err error) {
	err = s.db.QueryRowContext(ctx, "SELECT count(*) FROM crawlgate WHERE id >= ? AND id < ?", t.key(prefix), t.key(after(prefix))).Scan(&n)
	return n, err
}

// strays finds none, as nothing but crawlgate writes these documents.
func (*sqliteBackend) strays(context.Context, table, string, string) (int64, error) { return 0, nil }

func (s *sqliteBackend) remove(ctx context.Context, t table, ids []string) error {
	_, err := s.write(ctx, "DELETE FROM crawlgate WHERE id = ?", len(ids), func(i int) []any { return []any{t.key(ids[i])} })
	return err
}

// removeAll works in steps, so that other processes get the write lock in between.
func (s *sqliteBackend) removeAll(ctx context.Context, t table, prefix string) error {
	const step = "DELETE FROM crawlgate WHERE id IN (SELECT id FROM crawlgate WHERE id >= ? AND id < ? LIMIT 50000)"
	for {
		unchanged, err := s.write(ctx, step, 1, func(int) []any { return []any{t.key(prefix), t.key(after(prefix))} })
		if err != nil || unchanged != nil {
			return err
		}
	}
}

// shrink works in steps too. A file that was not made for that is written anew, once.
func (s *sqliteBackend) shrink(ctx context.Context) error {
	for {
		var freePages int64
		var inSteps bool
		err := s.db.QueryRowContext(ctx, "SELECT freelist_count, auto_vacuum > 0 FROM pragma_freelist_count, pragma_auto_vacuum").Scan(&freePages, &inSteps)
		if err != nil || freePages == 0 {
			return err
		}
		step := "PRAGMA incremental_vacuum(10000)"
		if !inSteps {
			step = shrinkInSteps + "VACUUM"
		}
		if _, err := s.db.ExecContext(ctx, step); err != nil {
			return err
		}
	}
}

func (s *sqliteBackend) close() error { return s.db.Close() }
