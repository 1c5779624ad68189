package pipeline

import (
	"context"
	"errors"

	"github.com/crawlgate/crawlgate/crawler"
	"github.com/crawlgate/crawlgate/internal/config"
	"github.com/crawlgate/crawlgate/internal/queue"
)

// resume prepares a run for a command that may crawl. Another secret may be
// another account, so the pages that were fetched with the earlier one go.
func resume(ctx context.Context, j *job) error {
	if j.Spider.IsFormat1() {
		return nil
	}
	j.Spider.Parts[config.Pace] = j.AspectPrint(config.Pace) // for the workers to keep to
	// Whoever accepts a run or rolls back to it wants the very data that it has.
	wanted := j.options.Rollback || len(j.Waivers) > 0
	if wanted || !j.SecretChanged(j.Spider, j.run.Key()) {
		return nil
	}
	if j.CrawlChange(j.Spider, true) != "" {
		return j.checkSpider(true)
	}
	if j.Report.Loaded != nil {
		return usage("run %q was crawled with another secret, and has loaded; start a new run", j.Report.Run)
	}
	j.session.logf("%s crawl: a secret has changed, so run %s starts over", j.label(), j.Report.Run)
	return startOver(ctx, j)
}

// startOver empties a run. Its fingerprint changes last, so that a kill half-way leads here again.
func startOver(ctx context.Context, j *job) error {
	for _, name := range stageNames {
		j.void(name)
	}
	j.Summary, j.Saved = crawler.Summary{}, nil
	if err := j.save(ctx, j.run); err != nil {
		return err
	}
	if j.Queue != "" {
		q, err := queue.Open(ctx, j.Queue, j.Name)
		if err != nil {
			return err
		}
		if err := errors.Join(q.Purge(ctx, j.run.Key()), q.Close()); err != nil {
			return err
		}
	}
	if err := j.run.Prune(ctx, j.Report.Items); err != nil {
		return err
	}
	j.Spider = j.CrawlPrint(j.run.Key())
	return nil
}
