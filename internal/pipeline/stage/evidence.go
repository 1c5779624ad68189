package stage

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"

	"github.com/crawlgate/crawlgate/internal/atomicfile"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/pipeline/runfolder"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/monitors"
)

// lostPage is one line of lost.jsonl.
type lostPage struct {
	URL     string `json:"url"`
	Page    string `json:"page"`
	Outcome string `json:"outcome"` // lost, missing or filtered
	Reason  string `json:"reason,omitempty"`
	Detail  string `json:"detail,omitempty"`
}

// lostPageOf reports whether a request gave no page, and why.
func lostPageOf(record journal.Record) (lostPage, bool) {
	for name := range record.Stats {
		if outcome, reason := stat.Outcome(name); outcome != "" {
			return lostPage{record.URL, record.Page, outcome, reason, record.Notes[name]}, true
		}
	}
	return lostPage{}, false
}

// writeRejects writes each dropped item, and each URL that gave no page, from the store. It returns the number of the former.
func writeRejects(ctx context.Context, in Input, stats monitors.Stats) (lines *int64, err error) {
	if err := in.Lease.Hold(ctx); err != nil {
		return nil, err
	}
	lines, done := new(int64), in.Run.Journal()
	if err := writeFile(in.State.Folder, runfolder.RejectsFile, func(w io.Writer) error {
		if stats.Get(stat.Dropped)+stats.Get(stat.Conflicts) == 0 {
			return nil
		}
		return done.WriteRejects(ctx, lineCounter{w, lines})
	}); err != nil {
		return lines, err
	}
	return lines, writeFile(in.State.Folder, runfolder.LostFile, func(w io.Writer) error {
		if stats.Get(stat.Lost)+stats.Get(stat.Missing)+stats.Get(stat.Filtered) == 0 {
			return nil
		}
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		return done.Records(ctx, func(record journal.Record) error {
			line, lost := lostPageOf(record)
			if !lost {
				return nil
			}
			line.Detail = in.Pipeline.Hidden.Hide(line.Detail)
			return encoder.Encode(line)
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

func writeFile(folder, name string, write func(io.Writer) error) error {
	if err := atomicfile.Write(filepath.Join(folder, name), 0o644, true, write); err != nil {
		return fmt.Errorf("write %s: %w", name, err)
	}
	return nil
}
