package quality

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/crawlgate/crawlgate/internal/duck"
	"github.com/crawlgate/crawlgate/internal/sqltext"
)

const (
	// inMemoryBytes is the most data that is kept in memory. More goes to a file, which is quicker to read back than a spill.
	inMemoryBytes = 16 << 20

	oneThreadBytes = 256 << 10 // below this, more threads cost more than they save

	maxThreads   = 8
	baseMiB      = 64
	perThreadMiB = 64
	// A query that cannot spill, or a very wide table, gets twice the memory, up to this many times.
	maxDoublings = 6
)

// workspace is a private DuckDB whose memory does not grow with the data.
type workspace struct {
	db     *sql.DB
	conn   *sql.Conn
	dir    string // holds the tables and spills; removed by close
	memory duck.Raises
}

// openWorkspace makes room for about this many bytes of data.
func openWorkspace(ctx context.Context, bytes int64, zone *time.Location) (w *workspace, err error) {
	threads := min(runtime.GOMAXPROCS(0), maxThreads)
	limitMiB := baseMiB + threads*perThreadMiB
	w = &workspace{}
	for doublings := 1; doublings <= maxDoublings; doublings++ {
		w.memory = append(w.memory, fmt.Sprintf("SET memory_limit = '%dMiB'", limitMiB<<doublings))
	}
	if bytes < oneThreadBytes {
		threads = 1
	}
	defer func() {
		if err != nil {
			w, err = nil, errors.Join(err, w.close())
		}
	}()
	if w.dir, err = os.MkdirTemp("", "crawlgate-check-"); err != nil {
		return w, fmt.Errorf("%w; set TMPDIR to a folder with room for the data", err)
	}
	if w.db, err = duck.Open(""); err != nil {
		return w, err
	}
	if w.conn, err = w.db.Conn(ctx); err != nil {
		return w, err
	}
	file := filepath.Join(w.dir, "tables.duckdb")
	setup := fmt.Sprintf(`SET threads = %d; SET memory_limit = '%dMiB'; SET temp_directory = %s; SET TimeZone = %s;
		SET preserve_insertion_order = false; SET enable_external_file_cache = false`,
		threads, limitMiB, sqltext.Literal(filepath.Join(w.dir, "spill")), sqltext.Literal(zone.String()))
	if bytes < oneThreadBytes {
		setup += "; PRAGMA disable_optimizer" // on so little data it takes several times as long as the queries
	} else if bytes > inMemoryBytes {
		setup += fmt.Sprintf(`; SET force_compression = 'uncompressed'; SET fsync_mode = 'none'; PRAGMA disable_checkpoint_on_shutdown;
			ATTACH %s AS _workspace (RECOVERY_MODE 'no_wal_writes', ROW_GROUP_SIZE 32768); USE _workspace`, sqltext.Literal(file))
	}
	_, err = w.conn.ExecContext(ctx, setup)
	_ = os.Remove(file) // where an open file can be removed, even a killed process leaves no copy of the data
	return w, err
}

func (w *workspace) close() (err error) {
	if w.conn != nil {
		err = w.conn.Close()
	}
	if w.db != nil {
		err = errors.Join(err, w.db.Close())
	}
	return errors.Join(err, os.RemoveAll(w.dir))
}

// query runs a query, again with more memory if it needs that.
func (w *workspace) query(ctx context.Context, query string, args ...any) (rows *sql.Rows, err error) {
	err = w.memory.Retry(func(raise ...string) (err error) {
		if err = FromSQL(w.conn.QueryContext).exec(ctx, raise...); err == nil {
			rows, err = w.conn.QueryContext(ctx, query, args...) //nolint:rowserrcheck // the caller reads them
		}
		return err
	})
	return rows, err
}

func (w *workspace) querier() Querier { return FromSQL(w.query) }

// scan runs a query and, for each row, fills the targets and calls visit, which may be nil.
func (w *workspace) scan(ctx context.Context, query string, visit func(), targets ...any) error {
	rows, err := w.query(ctx, query)
	if err != nil {
		return err
	}
	return ScanRows(rows, targets, visit)
}

// create makes a table of a query's rows, and counts them.
func (w *workspace) create(ctx context.Context, name, query string) (rows int64, err error) {
	err = w.scan(ctx, "CREATE TABLE "+sqltext.Ident(name)+" AS "+query, nil, &rows)
	return rows, err
}

// forbidFiles takes away all access to files, for good, before any user's SQL runs. That may need the optimizer at any size.
func (w *workspace) forbidFiles(ctx context.Context) error {
	return w.querier().exec(ctx, "PRAGMA enable_optimizer", "SET enable_external_access = false")
}
