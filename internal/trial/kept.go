package trial

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/crawlgate/crawlgate/internal/archive"
	"github.com/crawlgate/crawlgate/internal/config"
	"github.com/crawlgate/crawlgate/internal/crawl/engine"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/page"
	"github.com/crawlgate/crawlgate/internal/pipeline"
)

// night is the run whose kept pages a trial reads, if there is one.
type night struct {
	run, date string
	pages     *archive.Reader
}

func (g *getter) useKeptPages(source string) (err error) {
	g.night.run = g.session.Options.Replay
	if g.night.run == "" {
		return nil
	} else if source != "" && !strings.Contains(source, "://") {
		return pipeline.UsageError("--replay reads a kept page by its URL, which starts with https:// or http://")
	}
	g.night.pages, g.night.date, err = g.session.AsItWas(g.ctx, g.night.run)
	return err
}

func (g *getter) needVariables() error {
	if g.night.pages != nil {
		return g.session.NeedOffline(config.CrawlPart)
	}
	return g.session.Need(config.CrawlPart)
}

// getNamed reads one of the many requests to a URL, as a message has named it.
func (g *getter) getNamed(id journal.ID) (page.Snapshot, error) {
	if g.night.pages == nil {
		return page.Snapshot{}, pipeline.UsageError("#request= names a kept page, so it needs --replay; to ask the site, go there from a start with --follow")
	}
	found, isKept, err := g.night.pages.FindID(id)
	if err != nil || !isKept {
		return page.Snapshot{}, cmp.Or[error](err, pipeline.UsageError(fmt.Sprintf("run %q has kept no page for that request", g.night.run)))
	}
	return g.getKept(found.Request)
}

// getKept reads a page as what the request says that it is, or else as what it was that night.
func (g *getter) getKept(request journal.Request) (page.Snapshot, error) {
	reader := g.session.Crawler.Reader
	found, isKept, err := g.night.pages.FindRequest(request)
	for _, kind := range reader.KindNames() {
		// A numbered list was asked for with its first number.
		if numbered := reader.Identify(journal.Request{URL: request.URL, Page: kind}); err == nil && !isKept && numbered.URL != request.URL {
			found, isKept, err = g.night.pages.Find(numbered.URL)
		}
	}
	if err != nil {
		return page.Snapshot{}, err
	} else if !isKept {
		return page.Snapshot{}, pipeline.UsageError(fmt.Sprintf("run %q has kept no page at %s; leave out --replay to ask the site", g.night.run, request.URL))
	}
	snapshot, err := g.night.pages.Read(found)
	switch {
	case fetch.AsFailure(err) != nil:
		err = fmt.Errorf("%w: %w", engine.ErrLost, err)
	case request.Via == journal.ViaLink && request.Page != "":
		snapshot.Page, snapshot.Carry = request.Page, request.Carry
	case reader.Kinds[snapshot.Page] == nil: // it has been renamed since
		snapshot.Page = request.Page
	}
	return snapshot, err
}
