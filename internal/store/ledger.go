package store

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// Run is one run's place in the ledger, and the way to its other parts.
type Run struct {
	*runTables
	// Warehouse names where the pipeline loads. What was loaded elsewhere is not known to the run's Memory.
	Warehouse string
}

// Journal returns the run as its crawl writes it.
func (r *Run) Journal() Journal { return Journal{r.runTables, r.Memory()} }

// Source returns the run's items as the export reads them.
func (r *Run) Source() Source { return Source{r.runTables} }

// Memory returns what the run knows of earlier ones.
func (r *Run) Memory() Memory { return Memory{r.runTables, r.Warehouse} }

// runTables is one run's share of the tables. The run's parts have it in common, so its lease fences them all.
type runTables struct {
	db tables
	// ID is the run's name, as the user gave it.
	ID  string
	key string // starts with the time of its creation, so that a new run's documents go at the end
}

func (r *runTables) prefix() string { return r.key + "/" }

// idWithin returns a document's ID without its run's prefix.
func (r *runTables) idWithin(raw bson.Raw) string {
	return strings.TrimPrefix(textOf(raw, "_id"), r.prefix())
}

// Entry is a run's line in the ledger.
type Entry struct {
	Run    *Run
	Pruned bool
	Head   []byte // the caller's JSON
}

const keyTimeDigits = 14

// Started returns when the run was created.
func (r *Run) Started() time.Time {
	micros, _ := strconv.ParseInt(r.key[:keyTimeDigits], 16, 64) // Create wrote it
	return time.UnixMicro(micros).UTC()
}

func (r *Run) nameID() string { return r.db.pipeline + "/" + r.ID }

// ledgerID sorts the newest run first.
func (r *Run) ledgerID() string {
	return fmt.Sprintf("%s/%016x%s", r.db.pipeline, math.MaxInt64-r.Started().UnixMicro(), r.key[keyTimeDigits:])
}

func (s *Store) runOf(raw bson.Raw) *Run {
	if raw == nil {
		return nil
	}
	return &Run{runTables: &runTables{s.db, textOf(raw, "run"), textOf(raw, "key")}}
}

// Find returns a run, or nil.
func (s *Store) Find(ctx context.Context, id string) (*Run, error) {
	raw, err := s.db.one(ctx, runsTable, s.db.pipeline+"/"+id)
	return s.runOf(raw), err
}

// Newest returns the run that began last, or nil.
func (s *Store) Newest(ctx context.Context) (run *Run, err error) {
	err = s.History(ctx, func(entry Entry) (bool, error) { run = entry.Run; return false, nil })
	return run, err
}

// Create returns a run, which it makes unless it exists.
func (s *Store) Create(ctx context.Context, id string, now time.Time) (*Run, error) {
	run := &Run{runTables: &runTables{s.db, id, fmt.Sprintf("%0*x%04x", keyTimeDigits, now.UnixMicro(), rand.N(1<<16))}}
	if taken, err := s.db.insert(ctx, runsTable, run.ownedBy("")); err != nil || taken == nil {
		return run, err
	}
	return s.Find(ctx, id)
}

// Save writes the run's ledger entry: head, which History returns, and detail, which Read does.
func (r *Run) Save(ctx context.Context, head, detail []byte, pruned bool) error {
	if err := r.db.put(ctx, detailsTable, textDocument(r.ledgerID(), "detail", string(detail))); err != nil {
		return err
	}
	return r.db.put(ctx, ledgerTable, textDocument(r.ledgerID(), "run", r.ID, "key", r.key, "pruned", strconv.FormatBool(pruned), "head", string(head)))
}

// Read returns the detail that Save wrote, or nil.
func (r *Run) Read(ctx context.Context) ([]byte, error) {
	raw, err := r.db.one(ctx, detailsTable, r.ledgerID())
	if raw == nil {
		return nil, err
	}
	return []byte(textOf(raw, "detail")), nil
}

// History visits the pipeline's runs, newest first, for as long as visit returns true.
func (s *Store) History(ctx context.Context, visit func(Entry) (bool, error)) error {
	return s.db.scan(ctx, ledgerTable, span{prefix: s.db.pipeline + "/", few: true}, func(raw bson.Raw) error {
		more, err := visit(Entry{Run: s.runOf(raw), Pruned: textOf(raw, "pruned") == "true", Head: []byte(textOf(raw, "head"))})
		if err == nil && !more {
			return errStop
		}
		return err
	})
}

// MarkLoaded makes this the run that was loaded last.
func (r *Run) MarkLoaded(ctx context.Context, at time.Time) error {
	return r.db.put(ctx, loadedTable, textDocument(r.db.pipeline, "run", r.ID, "key", r.key, "at", at.UTC().Format(time.RFC3339Nano)))
}

// LastLoaded returns the run that was loaded last and when, or nil.
func (s *Store) LastLoaded(ctx context.Context) (*Run, time.Time, error) {
	raw, err := s.db.one(ctx, loadedTable, s.db.pipeline)
	if raw == nil {
		return nil, time.Time{}, err
	}
	at, err := time.Parse(time.RFC3339Nano, textOf(raw, "at"))
	return s.runOf(raw), at, err
}

// Prune deletes the run's items, of the named types, and its frontier. Its ledger entry stays.
func (r *Run) Prune(ctx context.Context, itemNames []string) error {
	doomed := []table{requestsTable, pagesTable, rejectsTable, rivalsTable, downloadsTable}
	for _, name := range itemNames {
		doomed = append(doomed, table{name: name})
	}
	for _, t := range doomed {
		if err := r.db.write(ctx, "delete from", func() error { return r.db.backend.removeAll(ctx, t, r.prefix()) }); err != nil {
			return err
		}
	}
	return nil
}

// Key names the run uniquely, among all pipelines, in a few safe characters.
func (r *Run) Key() string { return r.key }
