package export

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/crawlgate/crawlgate/internal/verdict"
	"github.com/crawlgate/crawlgate/items"
)

const storeChanged = "The store was changed after the crawl. Find out what else writes to it, then start a new run."

// Reconcile proves that the crawl, the store and every exported file hold the
// same items. crawled is the crawl's own count of each item type. Each type gets
// the results "counts", "keys" and "sha256". A missing or unparsable file fails
// them; an error means that the store or the disk could not be read.
func Reconcile(ctx context.Context, job Job, m *Manifest, crawled map[string]int64) ([]verdict.Result, error) {
	var results []verdict.Result
	for _, t := range job.Types {
		table, found := m.Table(t.Name)
		if how := mismatch(job, t, m, table, found); how != "" {
			results = append(results, stale(t.Name, how))
			continue
		}
		if job.EveryValue {
			table.Key = nil
		}
		audit := audit{table: table, crawled: crawled[t.Name]}
		if err := audit.gather(ctx, job, t); err != nil {
			return nil, fmt.Errorf("reconcile %s: %w", t.Name, err)
		}
		results = append(results, audit.counts(), audit.keys(), audit.hashes())
	}
	for _, table := range m.Items {
		if !slices.ContainsFunc(job.Types, func(t *items.Type) bool { return t.Name == table.Item }) {
			results = append(results, stale(table.Item, "has an item type that the pipeline lacks"))
		}
	}
	return results, nil
}

// mismatch says how the manifest departs from what the job would export.
func mismatch(job Job, t *items.Type, m *Manifest, table Table, found bool) string {
	switch {
	case m.Pipeline != job.Pipeline || m.Run != job.Run:
		return fmt.Sprintf("is that of run %q of %s, expected run %q of %s", m.Run, m.Pipeline, job.Run, job.Pipeline)
	case !found:
		return "lacks this item type"
	case !slices.Equal(table.Columns, describe(t).Columns) || !slices.Equal(table.Key, t.Key):
		return "has other columns or another key than the pipeline"
	}
	for _, format := range job.formats() {
		if table.file(format) == (File{}) {
			return fmt.Sprintf("lists no %s file", format)
		}
	}
	return ""
}

func stale(item, how string) verdict.Result {
	return verdict.Advised(verdict.Result{Stage: "reconcile", Name: "manifest", Item: item, Status: verdict.Fail,
		Observed: how, Expected: "the export of this run", Message: ManifestName + " " + how}, verdict.ExportAgain)
}

// audit gathers the evidence on one item type.
type audit struct {
	table            Table
	crawled, counted int64
	store            tally
	files            []*fileTally
}

func (a *audit) gather(ctx context.Context, job Job, t *items.Type) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		a.store.wanted = a.table.wanted(a.table.Key)
		if err := job.Source.Rows(ctx, t, a.table.Key, a.store.visitor(ctx)); err != nil {
			return err
		}
		a.counted, err = job.Source.Count(ctx, t)
		return err
	})
	for _, file := range a.table.Files {
		tally := &fileTally{file: file}
		a.files = append(a.files, tally)
		group.Go(func() error { return tally.readFile(ctx, job.Dir, a.table) })
	}
	return group.Wait()
}

// result passes with the given message unless there are faults.
func (a *audit) result(name, observed, expected, message string, faults []string) verdict.Result {
	result := verdict.Result{Stage: "reconcile", Name: name, Item: a.table.Item, Status: verdict.Pass,
		Observed: observed, Expected: expected, Message: message}
	if len(faults) > 0 {
		result.Status, result.Message = verdict.Fail, strings.Join(faults, "; ")
		return verdict.Advised(result, verdict.ExportAgain)
	}
	return result
}

func (a *audit) counts() verdict.Result {
	seen := []string{"crawl " + humanize.Comma(a.crawled), "store " + humanize.Comma(a.counted)}
	var faults []string
	differs := func(what string, count int64) {
		if count != a.crawled {
			faults = append(faults, fmt.Sprintf("%s %s items, but the crawl stored %s", what, humanize.Comma(count), humanize.Comma(a.crawled)))
		}
	}
	differs("the store holds", a.counted)
	if a.store.rows != a.counted {
		differs("reading the store gave", a.store.rows)
	}
	storeAgrees := len(faults) == 0
	for _, tally := range a.files {
		if tally.unreadable != "" {
			seen, faults = append(seen, tally.file.Name+" unreadable"), append(faults, tally.file.Name+" "+tally.unreadable)
			continue
		}
		seen = append(seen, tally.file.Name+" "+humanize.Comma(tally.rows))
		differs(tally.file.Name+" holds", tally.rows)
	}
	if len(faults) == 0 {
		differs(ManifestName+" lists", a.table.Rows)
	}
	observed := strings.Join(seen, ", ")
	result := a.result("counts", observed, strconv.FormatInt(a.crawled, 10)+" in each", "the counts agree: "+observed, faults)
	result.Value = new(float64(a.counted))
	if !storeAgrees {
		result.Advice, result.Next = verdict.NoAdvice, storeChanged
	}
	return result
}

func (a *audit) keys() verdict.Result {
	what := "keys"
	if len(a.table.Key) == 0 {
		what = "rows"
	}
	observed := a.store.digest()
	var faults []string
	for _, tally := range a.files {
		if tally.unreadable != "" {
			observed, faults = "none", append(faults, fmt.Sprintf("the %s of %s cannot be read", what, tally.file.Name))
		} else if tally.sum != a.store.sum {
			observed, faults = tally.digest(), append(faults, fmt.Sprintf("the %s in %s are not those in the store", what, tally.file.Name))
		}
	}
	result := a.result("keys", observed, a.store.digest(), "the store and the export hold the same "+what, faults)
	if faults != nil && a.hashes().Status == verdict.Pass {
		result.Advice, result.Next = verdict.NoAdvice, storeChanged
	}
	return result
}

func (a *audit) hashes() verdict.Result {
	observed, expected := a.table.CSV().SHA256, a.table.CSV().SHA256
	var faults []string
	for _, tally := range a.files {
		if tally.changed != nil {
			observed, expected, faults = tally.changed.Error(), tally.file.SHA256, append(faults, tally.changed.Error())
		}
	}
	return a.result("sha256", observed, expected, "each file has the SHA-256 in the manifest", faults)
}
