// Package duck opens DuckDB with safe settings and writes SQL for it.
package duck

import (
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/sqltext"
	"github.com/crawlgate/crawlgate/items"
)

// Open opens the database file at path, or one in memory if path is empty. It
// never downloads an extension, and its time zone is UTC whatever the host's.
func Open(path string) (*sql.DB, error) {
	if path == "" {
		if opened := spare.Swap(nil); opened != nil {
			return (*opened)()
		}
	}
	return open(path)
}

// spare yields a database in memory that nobody has used.
var spare atomic.Pointer[func() (*sql.DB, error)]

// OpenAhead starts a database in the background for the next Open in memory, as that takes a tenth of a small run. discard closes one that nobody took.
func OpenAhead() (discard func()) {
	opened := sync.OnceValues(func() (*sql.DB, error) { return open("") })
	if spare.CompareAndSwap(nil, &opened) {
		go opened() //nolint:errcheck // its taker asks again
	}
	return func() {
		if spare.CompareAndSwap(&opened, nil) {
			if db, err := opened(); err == nil {
				_ = db.Close() // it holds nothing
			}
		}
	}
}

func open(path string) (*sql.DB, error) {
	if path != "" {
		var err error
		if path, err = filepath.Abs(path); err != nil {
			return nil, err
		}
	}
	if strings.Contains(path, "?") {
		return nil, fmt.Errorf("DuckDB cannot open %s, because its path holds a question mark; choose another path", path)
	}
	connector, err := duckdb.NewConnector(path+"?autoinstall_known_extensions=false&autoload_known_extensions=false", nil)
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector)
	// A # in the path hides the settings above from the driver, so they are repeated.
	_, err = db.Exec(`SET GLOBAL autoinstall_known_extensions = false; SET GLOBAL autoload_known_extensions = false; SET GLOBAL TimeZone = 'UTC'`)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// OutOfMemory reports whether a statement failed for want of memory. DuckDB gives that
// a type of its own, except in a commit, where only the text of the cause is kept.
func OutOfMemory(err error) bool {
	failure, ok := errors.AsType[*duckdb.Error](err)
	return ok && (failure.Type == duckdb.ErrorTypeOutOfMemory ||
		failure.Type == duckdb.ErrorTypeTransaction && strings.Contains(failure.Msg, " used)"))
}

// Path quotes the path of one file for a function such as read_csv, which would take it for a pattern.
func Path(path string) string {
	if absolute, err := filepath.Abs(path); err == nil { // so that it is taken for neither ~ nor a URL
		path = absolute
	}
	return sqltext.Literal(strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(path))
}

var types = map[items.Kind]string{
	items.String: "VARCHAR", items.URL: "VARCHAR", items.JSON: "JSON",
	items.Int: "BIGINT", items.Float: "DOUBLE", items.Decimal: "DECIMAL(34,9)",
	items.Bool: "BOOLEAN", items.Date: "DATE", items.DateTime: "TIMESTAMP WITH TIME ZONE",
}

// Type returns a column's type, spelt as DuckDB's catalog spells it.
func Type(column export.Column) string {
	if column.List {
		return types[column.Kind] + "[]"
	}
	return types[column.Kind]
}

// Raises holds statements that each allow more memory than the one before.
type Raises []string

// Retry repeats an attempt for as long as it runs out of memory, each time with the next raise to run first.
func (r *Raises) Retry(attempt func(raise ...string) error) error {
	err := attempt()
	for ; OutOfMemory(err) && len(*r) > 0; *r = (*r)[1:] {
		err = attempt((*r)[0])
	}
	return err
}

// Complaint returns DuckDB's words if err blames a statement or the data, and "" if DuckDB could not work.
func Complaint(err error) (kind duckdb.ErrorType, message string) {
	failure, ok := errors.AsType[*duckdb.Error](err)
	if !ok || OutOfMemory(err) || slices.Contains([]duckdb.ErrorType{duckdb.ErrorTypeIO, duckdb.ErrorTypeInterrupt,
		duckdb.ErrorTypeFatal, duckdb.ErrorTypeInternal, duckdb.ErrorTypeConnection}, failure.Type) {
		return kind, ""
	}
	message, _, _ = strings.Cut(failure.Msg, "\nLINE ") // what follows may quote SQL that the user never wrote
	return failure.Type, message
}
