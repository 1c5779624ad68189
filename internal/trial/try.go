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

	"github.com/crawlgate/crawlgate/internal/crawl/engine"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/page"
	"github.com/crawlgate/crawlgate/internal/pipeline"
	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/internal/prose"
	"github.com/crawlgate/crawlgate/internal/saved"
)

// Request is a page to try.
type Request struct {
	Source string // a URL or a file; by default the first start
	URL    string // that a file came from
	Kind   string // of page; by default the one that fits best
	// Follow holds the number of a link, from 1, on that page and on each that it leads to. The last page is the one that is tried.
	Follow []int
	Save   bool
	// Show, if set, is given the page's body, and nothing is extracted from it.
	Show func(body []byte)
}

// Try returns what a page yields, and its path if it was saved. For a page that a crawl would lose, the error is engine.ErrLost.
func Try(ctx context.Context, session *pipeline.Session, request Request) (trial page.Trial, path string, err error) {
	if names := session.Crawler.Reader.KindNames(); len(names) == 0 {
		return trial, "", pipeline.UsageError("try shows pages, and this pipeline only imports; see what it drops with: " + session.Hints.Command("crawl"))
	} else if request.Kind != "" && !slices.Contains(names, request.Kind) {
		return trial, "", pipeline.UsageError(fmt.Sprintf("unknown page %q%s", request.Kind, problem.Suggest(request.Kind, names)))
	}
	g := &getter{ctx: ctx, session: session}
	defer g.close()
	if err := g.useKeptPages(request.Source); err != nil {
		return trial, "", err
	}
	current, err := g.open(request.Source, request.URL, request.Kind)
	if err != nil {
		return trial, "", err
	}
	reader, err := newReaders(session).of(current)
	if err != nil {
		return trial, "", err
	}
	current.Page, current.Date = cmp.Or(request.Kind, current.Page), cmp.Or(session.Options.Date, current.Date, session.Date)
	for follow := request.Follow; ; follow = follow[1:] {
		if request.Show != nil && len(follow) == 0 {
			hidden, _ := session.Hidden.HideInPage(current.Body)
			request.Show(hidden)
			return trial, "", nil
		}
		trial, current.Snapshot, err = reader.Try(current.Snapshot)
		if current.Status/100 != 2 {
			err = fmt.Errorf("the site answered %d; the page starts with %q", current.Status, prose.Clip(200, session.Hidden.Hide(string(current.Body))))
		}
		if err != nil {
			return trial, "", fmt.Errorf("%w: %w", engine.ErrLost, err)
		} else if len(follow) == 0 {
			break
		}
		if current.Snapshot, err = g.follow(trial, follow[0]); err != nil {
			return trial, "", err
		}
	}
	if request.Save {
		path, err = savePage(session, reader, current, trial)
	}
	return trial, path, err
}

// savePage expects of a page what it yields without its secrets, since that is how it is kept.
func savePage(session *pipeline.Session, reader *page.Reader, kept saved.Page, trial page.Trial) (path string, err error) {
	if hidden := session.Hidden.Hide(string(kept.Body)); hidden != string(kept.Body) {
		kept.Body = []byte(hidden)
		if trial, _, err = reader.Try(kept.Snapshot); err != nil {
			return "", fmt.Errorf("the page cannot be read once its secrets are hidden: %w", err)
		}
	}
	kept.File, kept.Expected = saved.FileFor(kept.Snapshot), saved.YieldOf(trial)
	return saved.Write(testsFolder(session), kept, session.Hidden)
}

// getter gets the pages of one trial. It connects only once one must be fetched.
type getter struct {
	ctx     context.Context
	session *pipeline.Session
	site    *engine.Trial
	night   night
}

func (g *getter) open(source, address, kind string) (kept saved.Page, err error) {
	if source == "" || strings.Contains(source, "://") {
		if err := g.needVariables(); err != nil {
			return kept, err
		}
		request, err := g.session.Crawler.RequestFor(source)
		if kind != "" && request.Sitemap == 0 && g.night.pages == nil { // the kind says whether it takes a browser
			request.Page = kind
		}
		if id, isNamed := journal.IDInName(source); isNamed {
			kept.Snapshot, err = g.getNamed(id)
		} else if err == nil {
			kept.Snapshot, err = g.get(request)
		}
		kept.Date = g.night.date
		return kept, err
	}
	kept, err = saved.Read(source)
	if errors.Is(err, fs.ErrNotExist) {
		err = pipeline.UsageError(fmt.Sprintf("there is no file %s; a URL starts with https:// or http://", source))
	}
	kept.URL = cmp.Or(address, kept.URL, g.session.Crawler.FirstOrigin()+"/"+filepath.Base(source))
	return kept, err
}

func (g *getter) follow(from page.Trial, number int) (page.Snapshot, error) {
	if number < 1 || number > len(from.Links) {
		return page.Snapshot{}, pipeline.UsageError(fmt.Sprintf("--follow %d names no link: %s has %d", number, from.URL, len(from.Links)))
	}
	link := from.Links[number-1]
	if link.Filtered != "" {
		return page.Snapshot{}, pipeline.UsageError(fmt.Sprintf("a crawl would not follow the link to %s: %s", link.URL, link.Filtered))
	}
	return g.get(link.Request)
}

func (g *getter) get(request journal.Request) (page.Snapshot, error) {
	if err := g.needVariables(); err != nil {
		return page.Snapshot{}, err
	} else if g.night.pages != nil {
		return g.getKept(request)
	}
	if g.site == nil {
		g.site = new(g.session.Crawler.NewTrial(g.ctx, request.URL))
	}
	return g.site.Get(request)
}

func (g *getter) close() {
	g.night.pages.Close()
	if g.site != nil {
		g.site.Close()
	}
}
