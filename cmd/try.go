package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/spf13/cobra"

	"github.com/crawlgate/crawlgate/crawler"
	"github.com/crawlgate/crawlgate/internal/config"
	"github.com/crawlgate/crawlgate/internal/pipeline"
	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/internal/prose"
	"github.com/crawlgate/crawlgate/internal/report"
	"github.com/crawlgate/crawlgate/internal/saved"
)

// Without --all, try shows this many.
const (
	shownItems = 3
	shownLinks = 10
)

func testsFolder(session *pipeline.Session) string {
	return filepath.Join(session.File.Dir, "tests", session.Name)
}

func (a *app) tryCommand() *cobra.Command {
	var kind, address string
	var save, all bool
	command := &cobra.Command{
		Use: "try", Short: "Show what one page yields: each field's match, value and errors, and the links",
		Example: a.example("try shop.yaml https://example.org/books/1", "try shop.yaml book.html --page book", "try shop.yaml https://example.org/books/1 --save"),
	}
	command.Flags().StringVar(&kind, "page", "", "the `KIND` of page (default: the one that fits best)")
	command.Flags().StringVar(&address, "url", "", "the `URL` that a file came from")
	command.Flags().BoolVar(&save, "save", false, "keep the page and what it yields in tests/<name>/, for the command test")
	command.Flags().BoolVar(&all, "all", false, "show every item and link, in full")
	a.addDateFlag(command)
	return a.onPipeline(command, "URL|FILE", func(ctx context.Context, session *pipeline.Session, arguments []string) error {
		if names := session.Crawler.PageNames(); len(names) == 0 {
			return pipeline.UsageError("try shows pages, and this pipeline only imports; see what it drops with: " + session.Hint("crawl"))
		} else if kind != "" && !slices.Contains(names, kind) {
			return pipeline.UsageError(fmt.Sprintf("unknown page %q%s", kind, problem.Suggest(kind, names)))
		}
		snapshot, err := pageToTry(ctx, session, arguments[0], address)
		if errors.Is(err, crawler.ErrLost) {
			return a.printLost(err)
		} else if err != nil {
			return err
		}
		snapshot.Page = cmp.Or(kind, snapshot.Page)
		trial, snapshot, err := session.Crawler.Try(snapshot)
		if snapshot.Status/100 != 2 {
			err = fmt.Errorf("the site answered %d; the page starts with %q", snapshot.Status, prose.Clip(200, session.Hidden.Hide(string(snapshot.Body))))
		}
		if err != nil {
			return a.printLost(fmt.Errorf("%w: %w", crawler.ErrLost, err))
		}
		if save {
			path, err := savePage(session, snapshot, trial)
			if err != nil {
				return err
			}
			defer fmt.Fprintf(a.stderr, "Saved as %s. Replay it with: %s\n", pipeline.ShortPath(path), session.Hint("test"))
		}
		return a.print(trial, report.Pass, func() { a.printTrial(trial, all) })
	})
}

func (a *app) printLost(err error) error {
	why := a.hidden.Hide(err.Error())
	fmt.Fprintf(a.stderr, "%s: %s\n", a.name, pipeline.Printable(why))
	return a.print(failure{Status: report.Fail, Error: why}, report.Fail, func() {})
}

// savePage expects of a page what it yields without its secrets, since that is how it is kept.
func savePage(session *pipeline.Session, snapshot crawler.Snapshot, trial crawler.Trial) (path string, err error) {
	if hidden := session.Hidden.Hide(string(snapshot.Body)); hidden != string(snapshot.Body) {
		snapshot.Body = []byte(hidden)
		if trial, _, err = session.Crawler.Try(snapshot); err != nil {
			return "", fmt.Errorf("the page cannot be read once its secrets are hidden: %w", err)
		}
	}
	return saved.Write(testsFolder(session), saved.Page{Snapshot: snapshot, Expected: saved.YieldOf(trial)}, session.Hidden)
}

func pageToTry(ctx context.Context, session *pipeline.Session, source, address string) (crawler.Snapshot, error) {
	if strings.Contains(source, "://") {
		if err := session.Need(config.CrawlPart); err != nil {
			return crawler.Snapshot{}, err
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

func (a *app) printTrial(trial crawler.Trial, all bool) {
	say := func(format string, arguments ...any) {
		fmt.Fprintln(a.stdout, pipeline.Printable(fmt.Sprintf(format, arguments...)))
	}
	dropped := func(item crawler.TrialItem) bool { return item.Errors != nil }
	say("%s, as the page %s: %s (%d dropped) and %s", trial.URL, trial.Page, english.Plural(len(trial.Items), "item", ""),
		len(trial.Items)-len(slices.DeleteFunc(slices.Clone(trial.Items), dropped)), english.Plural(len(trial.Links), "link", ""))
	shown := map[bool]int{} // of the dropped, and of the others
	for n, item := range trial.Items {
		if shown[dropped(item)]++; shown[dropped(item)] <= shownItems || all {
			say("")
			say("item %d, %s%s", n+1, item.Item, map[bool]string{true: ": DROPPED"}[dropped(item)])
			a.printTrialItem(item, all)
		}
	}
	if len(trial.Links) > 0 {
		say("")
	}
	byPage := map[string]int{}
	for _, link := range trial.Links {
		if byPage[link.Page]++; link.Next {
			say("next page: %s", link.URL)
		} else if byPage[link.Page] <= shownLinks || all {
			say("link to %s: %s%s", link.Page, link.URL, strings.TrimSuffix("  not followed: "+link.Filtered, "  not followed: "))
		}
	}
	if !all && (max(shown[true], shown[false]) > shownItems || len(trial.Links) > shownLinks) {
		say("See them all with --all.")
	}
}

func (a *app) printTrialItem(item crawler.TrialItem, whole bool) {
	cell := func(value string) string {
		if whole {
			return pipeline.Printable(value)
		}
		return text.Snip(pipeline.Printable(value), 44, "…")
	}
	fields := table.NewWriter()
	fields.Style().Options = table.OptionsNoBordersAndSeparators
	fields.AppendHeader(table.Row{"field", "match", "value"})
	for _, field := range item.Fields {
		var matches []string
		for _, match := range field.Matches {
			matches = append(matches, strconv.Quote(match))
		}
		fields.AppendRow(table.Row{field.Name, cell(cmp.Or(strings.Join(matches, ", "), "no match")), cell(string(field.Value.AppendJSON(nil)))})
	}
	fields.SuppressTrailingSpaces()
	fmt.Fprintln(a.stdout, fields.Render())
	for _, broken := range item.Errors {
		fmt.Fprintf(a.stdout, " error: %s %s\n", broken.Field, pipeline.Printable(broken.Message))
	}
	if item.Undeclared != nil {
		fmt.Fprintf(a.stdout, " not declared: %s\n", pipeline.Printable(strings.Join(item.Undeclared, ", ")))
	}
}
