// Package trial shows what one page yields, and replays the pages that were saved as tests.
package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/config"
	"github.com/crawlgate/crawlgate/internal/crawl/engine"
	"github.com/crawlgate/crawlgate/internal/crawl/page"
	"github.com/crawlgate/crawlgate/internal/pipeline"
	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/internal/prose"
	"github.com/crawlgate/crawlgate/internal/saved"
)

// Request is a page to try.
type Request struct {
	Source string // a URL or a file
	URL    string // that a file came from
	Kind   string // of page; by default the one that fits best
	Save   bool
}

// Try returns what a page yields, and its path if it was saved. For a page that a crawl would lose, the error is engine.ErrLost.
func Try(ctx context.Context, session *pipeline.Session, request Request) (trial page.Trial, path string, err error) {
	if names := session.Crawler.Reader.KindNames(); len(names) == 0 {
		return trial, "", pipeline.UsageError("try shows pages, and this pipeline only imports; see what it drops with: " + session.Hints.Command("crawl"))
	} else if request.Kind != "" && !slices.Contains(names, request.Kind) {
		return trial, "", pipeline.UsageError(fmt.Sprintf("unknown page %q%s", request.Kind, problem.Suggest(request.Kind, names)))
	}
	snapshot, err := pageToTry(ctx, session, request.Source, request.URL)
	if err != nil {
		return trial, "", err
	}
	snapshot.Page = cmp.Or(request.Kind, snapshot.Page)
	trial, snapshot, err = session.Crawler.Reader.Try(snapshot)
	if snapshot.Status/100 != 2 {
		err = fmt.Errorf("the site answered %d; the page starts with %q", snapshot.Status, prose.Clip(200, session.Hidden.Hide(string(snapshot.Body))))
	}
	if err != nil {
		return trial, "", fmt.Errorf("%w: %w", engine.ErrLost, err)
	}
	if request.Save {
		path, err = savePage(session, snapshot, trial)
	}
	return trial, path, err
}

// savePage expects of a page what it yields without its secrets, since that is how it is kept.
func savePage(session *pipeline.Session, snapshot page.Snapshot, trial page.Trial) (path string, err error) {
	if hidden := session.Hidden.Hide(string(snapshot.Body)); hidden != string(snapshot.Body) {
		snapshot.Body = []byte(hidden)
		if trial, _, err = session.Crawler.Reader.Try(snapshot); err != nil {
			return "", fmt.Errorf("the page cannot be read once its secrets are hidden: %w", err)
		}
	}
	return saved.Write(testsFolder(session), saved.Page{Snapshot: snapshot, Expected: saved.YieldOf(trial)}, session.Hidden)
}

func pageToTry(ctx context.Context, session *pipeline.Session, source, address string) (page.Snapshot, error) {
	if strings.Contains(source, "://") {
		if err := session.Need(config.CrawlPart); err != nil {
			return page.Snapshot{}, err
		}
		return session.Crawler.Fetch(ctx, source)
	}
	page, err := saved.Read(source)
	if errors.Is(err, fs.ErrNotExist) {
		err = pipeline.UsageError(fmt.Sprintf("there is no file %s; a URL starts with https:// or http://", source))
	}
	page.URL = cmp.Or(address, page.URL, session.Crawler.FirstOrigin()+"/"+filepath.Base(source))
	return page.Snapshot, err
}
