package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/crawlgate/crawlgate/crawler"
	"github.com/crawlgate/crawlgate/internal/queue"
	"github.com/crawlgate/crawlgate/internal/report"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/internal/warehouse"
	"github.com/crawlgate/crawlgate/monitors"
)

// announceCrawl writes down that the run's items are about to change, in case the process is killed.
func (j *job) announceCrawl(ctx context.Context) error {
	j.retry = isBad(j.status(Monitor))
	j.session.logf("%s crawl: run %s, for %s", j.label(), j.Report.Run, j.Report.Date)
	past, err := j.past(ctx)
	if j.Report.Status = report.Running; err == nil {
		err = j.save(ctx, j.run)
	}
	if err != nil {
		return err
	}
	// If nothing replaces this, it is true; and it replaces the verdict of any other run in the folder.
	unfinished := j.Report
	unfinished.Status = report.Interrupted
	if err := report.Write(j.Folder, unfinished, past.shown); err != nil {
		return fmt.Errorf("write the run's folder: %w", err)
	}
	return nil
}

func (j *job) crawl(ctx context.Context) (_ []monitors.Result, err error) {
	started, earlier := time.Now(), j.Summary.Stats[stat.Elapsed]
	keeper := pageKeeper{job: j, saved: map[string]string{}}
	work := crawler.Job{Journal: j.run, Retry: j.retry, Keep: func(page crawler.Snapshot) { keeper.keep(ctx, page) }}
	if work.LastLoad, err = j.run.LastLoad(ctx); err != nil {
		return nil, err
	}
	for _, item := range j.Items {
		if item.Load.Mode == warehouse.Merge {
			work.Merged = append(work.Merged, item.Name)
		}
	}
	var leader *queue.Leader
	if j.Queue != "" {
		q, err := queue.Open(ctx, j.Queue, j.Name)
		if err != nil {
			return nil, err
		}
		defer q.Close() //nolint:errcheck // every command has been answered
		_, perHost := j.Crawler.Limits()
		leader = q.Lead(j.run.Key(), j.run.ID, perHost, j.session.Hint("worker"), j.session.logf)
		leader.Replaced, work.Frontier = j.run.TakenOver, leader
	}
	crawling, stop := context.WithCancelCause(ctx)
	run := j.Crawler.Start(crawling, work)
	last := monitors.Crawl{History: j.history.baselineStats()}
	var lastMu sync.Mutex
	progress := func() monitors.Crawl {
		lastMu.Lock()
		defer lastMu.Unlock()
		if stats, err := run.Progress(crawling); err == nil {
			stats[stat.Elapsed] = earlier + time.Since(started).Seconds()
			last.Stats.Numbers = stats
		}
		return last
	}
	stopProgress := j.options.Log.follow(func() string { return j.progressLine(progress().Stats) })
	var watcher sync.WaitGroup
	watcher.Go(func() {
		if j.Stopped = j.Suite.Watch(crawling, progress); j.Stopped != nil {
			stop(&crawler.Halt{Reason: stat.Monitor, Message: j.Stopped[0].Name + ": " + j.Stopped[0].Message})
		}
	})
	summary, err := run.Finish()
	stop(nil)
	watcher.Wait()
	stopProgress()
	if summary.FinishReason != stat.Monitor {
		j.Stopped = nil
	}
	if leader != nil && leader.Trouble() != "" {
		summary.Failure += "; " + leader.Trouble()
	}
	if j.Saved == nil {
		j.Saved = map[string]string{}
	}
	maps.Copy(j.Saved, keeper.saved)
	if summary.Stats == nil { // the store failed
		j.Summary = summary
		return nil, err
	}
	summary.Stats[stat.Elapsed] = earlier + time.Since(started).Round(time.Millisecond).Seconds()
	j.takeSummary(summary)
	if err = errors.Join(err, j.writeRejects(context.WithoutCancel(ctx))); err == nil && summary.FinishReason == stat.Interrupted {
		err = context.Canceled
	}
	return nil, err
}

func (j *job) progressLine(stats monitors.Stats) string {
	count := func(name string) string { return humanize.Comma(int64(stats.Get(name))) }
	elapsed := stats.Get(stat.Elapsed)
	return fmt.Sprintf("%s crawl: %s, %s pages (%.0f/s), %s items, %s dropped, %s lost, %s retries", j.label(), time.Duration(elapsed)*time.Second,
		count(stat.Responses), stats.Get(stat.Responses)/max(elapsed, 0.001), count(stat.Scraped), count(stat.Dropped), count(stat.Lost), count(stat.Retries))
}

func (j *job) monitor(ctx context.Context) ([]monitors.Result, error) {
	past, err := j.past(context.WithoutCancel(ctx)) // a crawl that met its deadline is judged too
	if err != nil {
		return nil, err
	}
	evidence := monitors.Crawl{Stats: j.Report.Stats, Examples: j.Summary.Examples, Notes: j.Summary.Notes, Failure: j.Summary.Failure, Saved: map[string]string{}}
	if !j.cutShort() {
		evidence.History, evidence.LongHistory = past.baselineStats(), past.norms
	}
	for address, name := range j.Saved {
		evidence.Saved[address] = ShortPath(filepath.Join(j.Folder, name))
	}
	results := j.Suite.Judge(evidence)
	// A monitor that stopped the crawl stays failed, even if the last pages brought it back within its limit.
	for _, stopper := range slices.Backward(j.Stopped) {
		same := func(r monitors.Result) bool { return r.Name == stopper.Name && r.Item == stopper.Item }
		if at := slices.IndexFunc(results, same); at >= 0 && results[at].Status != monitors.Fail {
			results = slices.Insert(slices.Delete(results, at, at+1), 0, stopper)
		}
	}
	j.adviseOnMonitors(results)
	return results, nil
}
