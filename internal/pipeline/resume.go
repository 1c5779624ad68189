package pipeline

import (
	"context"

	"github.com/crawlgate/crawlgate/internal/config"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/pipeline/kept"
	"github.com/crawlgate/crawlgate/internal/pipeline/stage"
)

// resume prepares a run for a command that may crawl. Another secret may be
// another account, so the pages that were fetched with the earlier one go.
func (r opener) resume(ctx context.Context) error {
	if r.state.Spider.IsFormat1() {
		return nil
	}
	r.state.Spider.Parts[config.Pace] = r.pipeline.Prints.Aspect(config.Pace) // for the workers to keep to
	// Whoever accepts a run or rolls back to it wants the very data that it has.
	wanted := r.options.Rollback || len(r.state.Waivers) > 0
	if wanted || !r.pipeline.Prints.SecretChanged(r.state.Spider, r.stored.Key()) {
		return nil
	}
	if r.pipeline.Prints.CrawlChange(r.state.Spider, true) != "" {
		return r.checkSpider(true)
	}
	if r.state.Report.Loaded != nil {
		return usage("run %q was crawled with another secret, and has loaded; start a new run", r.state.Report.Run)
	}
	r.session.logf("%s crawl: a secret has changed, so run %s starts over", r.label(), r.state.Report.Run)
	return r.startOver(ctx)
}

// startOver empties a run. Its fingerprint changes last, so that a kill half-way leads here again.
func (r opener) startOver(ctx context.Context) error {
	for _, name := range stage.Names() {
		r.state.Void(name)
	}
	r.state.Summary, r.state.Saved = journal.Summary{}, nil
	if err := r.state.Save(ctx, r.stored); err != nil {
		return err
	}
	if err := purgeQueue(ctx, r.pipeline, r.stored); err != nil {
		return err
	}
	if err := r.stored.Prune(ctx, r.state.Report.Items); err != nil {
		return err
	}
	if err := kept.Remove(ctx, r.pipeline, r.stored); err != nil {
		return err
	}
	r.state.Spider = r.pipeline.Prints.Crawl(r.stored.Key())
	return nil
}
