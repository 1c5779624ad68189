package crawler

import (
	"context"
	"slices"

	"github.com/crawlgate/crawlgate/internal/stat"
)

const (
	// lostAgain is the reason under which an owed page is filtered, if this run cannot read it either.
	lostAgain = "lost_again"
	mostOwed  = 7
)

// seedOwed asks again for the pages that the last load could not read. A crawl
// that fetches only what is new would never come back to them.
func (c *Crawler) seedOwed(ctx context.Context, job Job) error {
	if job.LastLoad == nil || len(job.Merged) == 0 {
		return nil
	}
	var ids []ID
	_, err := c.judgedRecords(ctx, job.LastLoad, func(record Record, silence string) {
		p := c.pages[record.Page]
		unread := silence != "" && record.Stats[stat.Filtered]+record.Stats[stat.Missing] == record.Stats[stat.Of(stat.FilteredReason, lostAgain)]
		early := record.Stats[stat.FollowedMissing] > 0 // a list may name a page before it is there
		if (unread || early) && p != nil && !slices.ContainsFunc(p.leadsTo, func(item string) bool { return !slices.Contains(job.Merged, item) }) {
			ids = append(ids, record.ID)
		}
	})
	for batch := range slices.Chunk(ids, requestBatch) {
		var owed []Request
		if err == nil {
			err = job.LastLoad.Requests(ctx, batch, func(request Request) error {
				if request.Owed++; request.Via == ViaLink && request.Sitemap == 0 && request.Owed <= mostOwed && c.refuse(request) == "" {
					owed = append(owed, request)
				}
				return nil
			})
		}
		if err == nil {
			_, err = job.Journal.AddRequests(ctx, owed)
		}
	}
	return err
}

// witness is the page of this run on whose account rows of the last load may be gone.
type witness struct {
	url, why string
	kept     bool
}

// countLostRows adds to a summary the rows of the last load that this run
// lacks because a page gave nothing, and those that it has dropped.
func (c *Crawler) countLostRows(ctx context.Context, job Job, summary *Summary) error {
	stats := summary.Stats
	troubles := stats[stat.Lost] + stats[stat.Filtered] + stats[stat.Missing] + stats[stat.Empty] + stats[stat.Dropped] + stats[stat.PaginateLost] + stats[stat.PaginateDoubtful]
	for name := range c.pages {
		troubles += stats[stat.Of(stat.Unreadable, name)]
	}
	if job.LastLoad == nil || summary.FinishReason != stat.Finished || troubles == 0 {
		return nil
	}
	silent, byURL, invalid := map[ID]*witness{}, map[string]*witness{}, map[string]*witness{}
	_, err := c.judgedRecords(ctx, job.Journal, func(record Record, silence string) {
		if silence != "" {
			silent[record.ID] = &witness{record.URL, silence, record.Kept}
			byURL[record.Page+"/"+record.URL] = silent[record.ID]
		}
		dropper := &witness{url: record.URL, kept: record.Kept}
		for _, id := range record.Invalid {
			invalid[id] = dropper
		}
		// Rows without a key to know them by are known by their page.
		if record.Stats[stat.Dropped] > int64(len(record.Invalid)) && record.Stats[stat.Scraped]+record.Stats[stat.Repeats]+record.Stats[stat.Missing] == 0 {
			invalid[record.ID.String()] = dropper
		}
	})
	if err == nil && len(silent) > 0 {
		err = spreadSilence(ctx, job.LastLoad, silent, byURL)
	}
	lost := tally{counts: map[string]int64{}, examples: summary.Examples, notes: summary.Notes}
	for name := range c.types {
		if err != nil || slices.Contains(job.Merged, name) || len(silent)+len(invalid) == 0 {
			continue
		}
		blame := func(id string, page ID) (string, *witness) {
			if cause := silent[page]; cause != nil || len(invalid) == 0 {
				return stat.RowsLost, cause
			} else if cause := invalid[name+"/"+id]; cause != nil {
				return stat.RowsInvalid, cause
			}
			return stat.RowsInvalid, invalid[page.String()]
		}
		err = job.LastLoad.Gone(ctx, name, func(id string, page ID) bool { _, cause := blame(id, page); return cause != nil }, func(id string, page ID) {
			family, cause := blame(id, page)
			record := Record{URL: cause.url, Kept: cause.kept, Stats: map[string]int64{}}
			record.note(stat.Of(family, name), cause.why)
			lost.add(record)
		})
	}
	for name, n := range lost.counts {
		stats[name] = float64(n)
	}
	return err
}

// spreadSilence adds the pages of the last load that this run never came to, because a silent page had led to them.
func spreadSilence(ctx context.Context, last Earlier, silent map[ID]*witness, byURL map[string]*witness) error {
	children := map[ID][]ID{}
	err := last.Unvisited(ctx, func(request Request) error {
		// A page has another ID when a value that is carried to it has changed.
		if cause := byURL[request.Page+"/"+request.URL]; cause != nil && request.Body == "" {
			silent[request.ID] = cause
		} else {
			children[request.Parent] = append(children[request.Parent], request.ID)
		}
		return nil
	})
	var parents []ID
	for id := range silent {
		parents = append(parents, id)
	}
	for len(parents) > 0 {
		parent := parents[len(parents)-1]
		parents = append(parents[:len(parents)-1], children[parent]...)
		for _, child := range children[parent] {
			silent[child] = silent[parent]
		}
		delete(children, parent)
	}
	return err
}
