package stage

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/drift"
	"github.com/crawlgate/crawlgate/internal/pipeline/ledger"
	"github.com/crawlgate/crawlgate/internal/pipeline/runfolder"
	"github.com/crawlgate/crawlgate/internal/quality"
	"github.com/crawlgate/crawlgate/internal/report"
	"github.com/crawlgate/crawlgate/internal/verdict"
	"github.com/crawlgate/crawlgate/items"
)

// A report shows this many of an item type's rows and of its rejects, and of the changes of each kind or field.
const (
	shownRows    = 5
	shownChanges = 3
	mostChanges  = 30
)

// safe returns samples as a report may show them.
func (in Input) safe(samples report.ByItem) report.ByItem {
	for item, sample := range samples {
		samples[item] = quality.Masked(sample.MapText(in.Pipeline.Hidden.Hide))
	}
	return samples
}

func cellOf(value items.Value) *string {
	if value.IsNull() {
		return nil
	}
	return new(value.String())
}

func (in Input) table(ctx context.Context, item string) drift.Table {
	table, _ := (&ledger.Stored{State: &in.State, Run: in.Run}).Table(ctx, item)
	return table
}

// firstRows returns the first few exported rows of each item type. Like all samples, they decide nothing, so an error only makes them fewer.
func firstRows(ctx context.Context, in Input) report.ByItem {
	samples := report.ByItem{}
	for _, exported := range in.State.Manifest.Items {
		table := in.table(ctx, exported.Item)
		sample := &verdict.Sample{Columns: table.Type.FieldNames(), Of: table.Count}
		for item, err := range table.Items {
			if err != nil {
				break
			}
			cells := make([]*string, len(item.Row))
			for i, value := range item.Row {
				cells[i] = cellOf(value)
			}
			sample.Add(strings.Clone(item.URL), cells...)
			if samples[exported.Item] = sample; len(sample.Rows) == shownRows {
				break
			}
		}
	}
	return in.safe(samples)
}

// findPages gives each row of the samples the page of the first item that has its values.
func findPages(table drift.Table, samples []*verdict.Sample) {
	fields, wanted := table.Type.FieldNames(), 0
	places := make([][]int, len(samples)) // of each column among the fields, or -1 for one that does not count
	for n, sample := range samples {
		hasKey := table.Type.Key != nil && !slices.ContainsFunc(table.Type.Key, func(name string) bool { return !slices.Contains(sample.Columns, name) })
		for _, column := range sample.Columns {
			if hasKey && !slices.Contains(table.Type.Key, column) {
				column = ""
			}
			places[n] = append(places[n], slices.Index(fields, column))
		}
		sample.Pages, wanted = make([]string, len(sample.Rows)), wanted+len(sample.Rows)
	}
	for item, err := range table.Items {
		if err != nil || wanted == 0 {
			return
		}
		for n, sample := range samples {
			for i, row := range sample.Rows {
				if sample.Pages[i] == "" && slices.EqualFunc(places[n], row, func(at int, cell *string) bool {
					return at < 0 || cell == nil && item.Row[at].IsNull() || cell != nil && !item.Row[at].IsNull() && item.Row[at].String() == *cell
				}) {
					sample.Pages[i], wanted = strings.Clone(item.URL), wanted-1
					break // a row that is just like it belongs to another item
				}
			}
		}
	}
}

// changeSampler keeps the first changes of each kind and field.
type changeSampler struct {
	samples report.ByItem
	seen    map[[3]string]int
}

func (s changeSampler) note(change drift.Change) {
	sample := s.samples[change.Item]
	if sample == nil {
		sample = &verdict.Sample{Columns: []string{"change", "key", "field", "old", "new"}}
		s.samples[change.Item] = sample
	}
	sample.Of++
	like := [3]string{change.Item, change.Kind, change.Field}
	if len(sample.Rows) == mostChanges || s.seen[like] == shownChanges {
		return
	}
	s.seen[like]++
	row := []*string{new(change.Kind), new(strings.Clone(change.Key))}
	if change.Field != "" {
		row = append(row, new(change.Field), cellOf(change.Old), cellOf(change.New))
	}
	sample.Add(strings.Clone(change.URL), row...)
}

// firstRejects returns the first few rejects of each item type that the start of the run's file has.
func firstRejects(in Input) report.ByItem {
	file, err := os.Open(filepath.Join(in.State.Folder, runfolder.RejectsFile))
	if err != nil {
		return nil
	}
	defer file.Close() //nolint:errcheck // it is only read
	byItem := map[string][]journal.Reject{}
	lines := json.NewDecoder(io.LimitReader(file, 4<<20))
	for wanted := shownRows * len(in.Pipeline.Items); wanted > 0; {
		var reject journal.Reject
		if lines.Decode(&reject) != nil {
			break
		} else if len(byItem[reject.Item]) < shownRows {
			byItem[reject.Item], wanted = append(byItem[reject.Item], reject), wanted-1
		}
	}
	samples := report.ByItem{}
	for _, t := range in.Pipeline.Types() {
		if byItem[t.Name] != nil {
			samples[t.Name] = sampleOfRejects(t, byItem[t.Name])
		}
	}
	return in.safe(samples)
}

// sampleOfRejects puts the reasons first, and then the fields that they name.
func sampleOfRejects(t *items.Type, rejects []journal.Reject) *verdict.Sample {
	blamed := map[string]bool{}
	for _, reject := range rejects {
		for _, failure := range reject.Errors {
			blamed[failure.Field] = true
		}
	}
	fields := slices.Concat(slices.Sorted(maps.Keys(blamed)), slices.DeleteFunc(t.FieldNames(), func(name string) bool { return blamed[name] }))
	fields = slices.DeleteFunc(fields, func(name string) bool { return rejects[0].Values[name] == nil })
	sample := &verdict.Sample{Columns: append([]string{"why"}, fields...)}
	for _, reject := range rejects {
		var reasons []string
		for _, failure := range reject.Errors {
			reasons = append(reasons, strings.TrimSpace(failure.Field+" "+failure.Message))
		}
		row := []*string{new(strings.Join(reasons, "; "))}
		for _, name := range fields {
			var cell *string
			if json.Unmarshal(reject.Values[name], &cell) != nil { // a list or a number
				cell = new(string(reject.Values[name]))
			}
			row = append(row, cell)
		}
		sample.Add(reject.URL, row...)
	}
	return sample
}
