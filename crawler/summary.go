package crawler

import (
	"context"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/stat"
)

const examplesPerStat = 3

// Summary is the account of a run's crawl, across resumes and workers.
type Summary struct {
	Stats        map[string]float64 `json:"stats"`
	FinishReason string             `json:"finish_reason"`
	// Failure says why the crawl ended, if it was halted or failed.
	Failure string `json:"failure,omitempty"`
	// Examples hold, for each stat that tells of trouble, a few URLs that counted towards it.
	Examples map[string][]string `json:"examples,omitempty"`
	// Notes hold one detail for some stats, such as an error's text. It is that of the first example.
	Notes map[string]string `json:"notes,omitempty"`
}

// tally is the sum of a journal's Records.
type tally struct {
	counts   map[string]int64
	depth    int
	examples map[string][]string
	notes    map[string]string
}

func newTally() *tally {
	return &tally{counts: map[string]int64{}, examples: map[string][]string{}, notes: map[string]string{}}
}

// readTally adds the Records up as they were written, with no verdict on the pages that gave nothing.
func readTally(ctx context.Context, journal Journal) (*tally, error) {
	t := newTally()
	return t, journal.Records(ctx, func(record Record) error { t.add(record); return nil })
}

func (t *tally) add(record Record) {
	t.depth = max(t.depth, record.Depth)
	for name, n := range record.Stats {
		t.counts[name] += n
		switch examples := t.examples[name]; {
		case n < 0 || len(examples) == examplesPerStat && !record.Kept || slices.Contains(examples, record.URL):
		case examples != nil && !record.Kept:
			t.examples[name] = append(examples, record.URL)
		default: // a page that was kept comes first, as it can be replayed
			t.examples[name] = append([]string{record.URL}, examples[:min(len(examples), examplesPerStat-1)]...)
			if note, noted := record.Notes[name]; noted {
				t.notes[name] = note
			}
		}
	}
}

// summary adds what the counts imply. requests and pending are the journal's own counts.
func (c *Crawler) summary(t *tally, requests, pending int64) Summary {
	stats := c.deriveStats(t.counts)
	enqueued := requests - t.counts[stat.RedirectTargets]
	for name, n := range map[string]int64{
		stat.Enqueued: enqueued, stat.Unvisited: pending, stat.DepthMax: int64(t.depth),
		stat.LinksRepeat: t.counts[stat.LinksOffered] - (enqueued - t.counts[stat.Starts]),
	} {
		if n > 0 {
			stats[name] = float64(n)
		}
	}
	for name := range t.examples {
		if !isTrouble(name) {
			delete(t.examples, name)
		}
	}
	return Summary{Stats: stats, Examples: t.examples, Notes: t.notes}
}

func isTrouble(name string) bool {
	return !slices.ContainsFunc([]string{
		stat.Responses, stat.Requests, stat.RawResponses, stat.ResponseBytes, stat.Status + "/2", stat.Dequeued, stat.Fetched,
		stat.Starts, stat.Followed, stat.Scraped, stat.LinksOffered, stat.RobotsRequests, stat.Imported, stat.ImportBatches,
		stat.PaginateProbes, stat.ShowsPoint, stat.Of(stat.PaginateEnd, "stated"),
	}, func(routine string) bool { return strings.HasPrefix(name, routine) })
}

// deriveStats adds each field's coverage, and zeros for the stats that every reader looks for.
func (c *Crawler) deriveStats(counts map[string]int64) map[string]float64 {
	stats := map[string]float64{stat.Responses: 0, stat.Scraped: 0, stat.Dropped: 0, stat.Lost: 0, stat.Missing: 0, stat.Retries: 0}
	for name, n := range counts {
		stats[name] = float64(n)
	}
	for _, t := range c.types {
		stored := stats[stat.Of(stat.Scraped, t.Name)]
		stats[stat.Of(stat.Scraped, t.Name)] = stored
		stats[stat.Of(stat.Dropped, t.Name)] += 0
		for i, field := range t.Fields {
			if t.mayDefault[i] {
				stats[t.statOf[i].defaulted] += 0 // shows that this run tells defaults from matches
			}
			if stored > 0 {
				stats[stat.Of(stat.Coverage, t.Name, field.Name)] = (stored - stats[t.statOf[i].missing] - stats[t.statOf[i].defaulted]) / stored
			}
		}
	}
	return stats
}

// ReachedEveryEnd reports whether each pagination was read to its end.
func (s Summary) ReachedEveryEnd() bool {
	return s.FinishReason == stat.Finished && s.Stats[stat.PaginateLost]+s.Stats[stat.PaginateBroken]+s.Stats[stat.PaginateDoubtful] == 0
}
