package pipeline

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/google/renameio/v2"

	"github.com/crawlgate/crawlgate/crawler"
	"github.com/crawlgate/crawlgate/internal/config"
	"github.com/crawlgate/crawlgate/internal/pii"
	"github.com/crawlgate/crawlgate/internal/quality"
	"github.com/crawlgate/crawlgate/internal/report"
	"github.com/crawlgate/crawlgate/internal/saved"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/monitors"
)

// What the crawl leaves in a run's folder.
const (
	rejectsFile = "rejects.jsonl"
	lostFile    = "lost.jsonl"
	pagesFolder = "pages"
)

// mask hides personal data in text that may quote an item, if the pipeline checks for any.
func (s *Session) mask(text string) string {
	if checksPII := func(item config.Item) bool { return len(quality.PrivateColumns(item.Checks)) > 0 }; slices.ContainsFunc(s.Items, checksPII) ||
		len(quality.PrivateColumns(s.Load.Checks)) > 0 {
		return pii.Mask(text)
	}
	return text
}

// takeSummary keeps a crawl's summary, without secrets or personal data.
func (j *job) takeSummary(summary crawler.Summary) {
	summary.Failure = j.session.mask(j.Hidden.Hide(summary.Failure))
	for name, note := range summary.Notes {
		summary.Notes[name] = j.session.mask(j.Hidden.Hide(note))
	}
	j.Summary, j.Report.Rejects, j.Report.Lost = summary, nil, nil
	j.Report.Stats = monitors.Stats{Numbers: summary.Stats, FinishReason: summary.FinishReason}
	for _, name := range slices.Sorted(maps.Keys(summary.Stats)) {
		count, examples, note := int64(summary.Stats[name]), summary.Examples[name], summary.Notes[name]
		switch parts := append(strings.Split(name, "/"), "conflict"); parts[0] {
		case stat.DropReason, stat.ConflictReason:
			j.Report.Rejects = append(j.Report.Rejects, report.RejectGroup{Item: parts[1], Field: parts[2], Rule: parts[3], Count: count, URLs: examples, Detail: note})
		case stat.LostReason:
			j.Report.Lost = append(j.Report.Lost, report.LostGroup{Reason: parts[1], Count: count, URLs: examples, Detail: note})
		}
	}
	slices.SortStableFunc(j.Report.Rejects, func(a, b report.RejectGroup) int { return cmp.Compare(b.Count, a.Count) })
	slices.SortStableFunc(j.Report.Lost, func(a, b report.LostGroup) int { return cmp.Compare(b.Count, a.Count) })
}

// lostPage is one line of lost.jsonl.
type lostPage struct {
	URL     string `json:"url"`
	Page    string `json:"page"`
	Outcome string `json:"outcome"` // lost, missing or filtered
	Reason  string `json:"reason,omitempty"`
	Detail  string `json:"detail,omitempty"`
}

// writeRejects writes each dropped item, and each URL that gave no page, from the store.
func (j *job) writeRejects(ctx context.Context) error {
	if err := j.run.Hold(ctx); err != nil {
		return err
	}
	stats := j.Report.Stats
	j.RejectLines, j.wroteRejects = 0, true
	if err := j.writeFile(rejectsFile, func(w io.Writer) error {
		if stats.Get(stat.Dropped)+stats.Get(stat.Conflicts) == 0 {
			return nil
		}
		return j.run.WriteRejects(ctx, lineCounter{w, &j.RejectLines})
	}); err != nil {
		return err
	}
	return j.writeFile(lostFile, func(w io.Writer) error {
		if stats.Get(stat.Lost)+stats.Get(stat.Missing)+stats.Get(stat.Filtered) == 0 {
			return nil
		}
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		return j.run.Records(ctx, func(record crawler.Record) error {
			line := lostPage{URL: record.URL, Page: record.Page}
			for name := range record.Stats {
				if kind, reason, _ := strings.Cut(name, "/"); kind == stat.LostReason || kind == stat.FilteredReason || kind == stat.Missing {
					line.Outcome, line.Reason, line.Detail = strings.Split(kind, "_")[1], reason, j.Hidden.Hide(record.Notes[name])
					return encoder.Encode(line)
				}
			}
			return nil
		})
	})
}

type lineCounter struct {
	io.Writer
	lines *int64
}

func (c lineCounter) Write(data []byte) (int, error) {
	*c.lines += int64(bytes.Count(data, []byte("\n")))
	return c.Writer.Write(data)
}

func (j *job) writeFile(name string, write func(io.Writer) error) error {
	file, err := renameio.NewPendingFile(filepath.Join(j.Folder, name), renameio.WithTempDir(j.Folder), renameio.WithPermissions(0o644))
	if err != nil {
		return fmt.Errorf("write %s: %w", name, err)
	}
	defer file.Cleanup() //nolint:errcheck // does nothing once the file is in place
	buffered := bufio.NewWriterSize(file, 64<<10)
	if err = write(buffered); err == nil {
		err = buffered.Flush()
	}
	if err == nil {
		err = file.CloseAtomicallyReplace()
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", name, err)
	}
	return nil
}

// pageKeeper saves the troubled pages that the crawler offers.
type pageKeeper struct {
	job   *job
	mu    sync.Mutex
	saved map[string]string
}

func (k *pageKeeper) keep(ctx context.Context, snapshot crawler.Snapshot) {
	if k.job.run.Hold(ctx) != nil {
		return // the folder is the new owner's
	}
	path, err := saved.Write(filepath.Join(k.job.Folder, pagesFolder), saved.Page{Snapshot: snapshot}, k.job.Hidden)
	if err != nil {
		k.job.session.logf("a page could not be kept: %v", err)
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.saved[snapshot.URL] = filepath.Join(pagesFolder, filepath.Base(path))
}
