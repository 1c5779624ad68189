package quality_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/quality"
	"github.com/crawlgate/crawlgate/internal/verdict"
	"github.com/crawlgate/crawlgate/items"
)

var (
	now    = time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)
	orders = &items.Type{Name: "orders", Key: []string{"order"}, Fields: []items.Field{
		{Name: "order", Kind: items.Int}, {Name: "user", Kind: items.Int}, {Name: "Price", Kind: items.Decimal},
		{Name: "標題", Kind: items.String}, {Name: "at", Kind: items.DateTime}, {Name: "tags", Kind: items.String, List: true},
	}}
	users = &items.Type{Name: "users", Fields: []items.Field{{Name: "user", Kind: items.Int}, {Name: "tag", Kind: items.String}}}
	types = []*items.Type{orders, users}

	goodOrders = []string{"1|1|10|=a|2026-03-01T00:00:00Z|x y", "2|2|20.5|b|2026-03-09T00:00:00Z|x", "3||30|b|2026-03-05T23:00:00Z|"}
	allUsers   = []string{"1|x", "2|y"}
)

// source holds each type's rows as cells between bars. An empty cell is NULL, and spaces part a list.
type source map[string][]string

func (s source) Count(_ context.Context, t *items.Type) (int64, error) {
	return int64(len(s[t.Name])), nil
}

func (s source) Rows(_ context.Context, t *items.Type, _ []string, visit func(items.Row) error) error {
	validator, err := items.NewValidator(t, items.Options{})
	if err != nil {
		return err
	}
	for _, line := range s[t.Name] {
		raws := make([]items.Raw, len(t.Fields))
		for i, cell := range strings.Split(line, "|") {
			texts := []string{cell}
			if t.Fields[i].List {
				texts = strings.Fields(cell)
			}
			for _, text := range texts {
				if text != "" {
					raws[i] = append(raws[i], items.Match{Text: text})
				}
			}
		}
		row, _ := validator.Row(raws)
		if err := visit(row); err != nil {
			return err
		}
	}
	return nil
}

func newJob(t *testing.T, rows []string, checks ...quality.Check) quality.Input {
	t.Helper()
	dir := t.TempDir()
	manifest, err := export.Write(t.Context(), export.Job{Dir: dir, Run: "r1", Types: types, Source: source{"orders": rows, "users": allUsers},
		Formats: []export.Format{export.JSONLines, export.Parquet}})
	if err != nil {
		t.Fatal(err)
	}
	return quality.Input{Dir: dir, Manifest: manifest, Now: now, Checks: map[string][]quality.Check{"orders": checks}}
}

func run(t *testing.T, job quality.Input) quality.Outcome {
	t.Helper()
	outcome, err := quality.Run(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

func expectStatuses(t *testing.T, results []verdict.Result, want string) {
	t.Helper()
	statuses := strings.Fields(want)
	if len(results) != len(statuses) {
		t.Fatalf("got %d results, want %d: %v", len(results), len(statuses), results)
	}
	for i, result := range results {
		if string(result.Status) != statuses[i] {
			t.Errorf("%s: got %s, want %s: %s", result.Name, result.Status, statuses[i], result.Message)
		}
	}
}
