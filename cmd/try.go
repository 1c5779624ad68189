package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/spf13/cobra"

	"github.com/crawlgate/crawlgate/internal/crawl/engine"
	"github.com/crawlgate/crawlgate/internal/crawl/page"
	"github.com/crawlgate/crawlgate/internal/figure"
	"github.com/crawlgate/crawlgate/internal/pipeline"
	"github.com/crawlgate/crawlgate/internal/pipeline/runfolder"
	"github.com/crawlgate/crawlgate/internal/report"
	"github.com/crawlgate/crawlgate/internal/trial"
)

// Without --all, try shows this many.
const (
	shownItems = 3
	shownLinks = 10
	cellWidth  = 44
)

func tryCommand(a *app) *cobra.Command {
	var request trial.Request
	var all, body bool
	command := &cobra.Command{
		Use: "try", Short: "Show what one page yields: each field's match, value and errors, and the links",
		Example: a.example("try shop.yaml", "try shop.yaml --follow 1", "try shop.yaml book.html --page book", "try shop.yaml https://example.org/books/1 --save"),
	}
	command.Flags().StringVar(&request.Kind, "page", "", "the `KIND` of page (default: the one that fits best)")
	command.Flags().StringVar(&request.URL, "url", "", "the `URL` that a file came from")
	command.Flags().IntSliceVar(&request.Follow, "follow", nil, "go on to the link with this `NUMBER`, with what it carries; 2,1 goes on twice")
	command.Flags().BoolVar(&request.Save, "save", false, "keep the page and what it yields in tests/<name>/, for the command test")
	command.Flags().BoolVar(&all, "all", false, "show every item and link, in full")
	command.Flags().StringVar(&a.options.Replay, "replay", "", "read the page that the run of this `ID` has kept, in place of the site")
	command.Flags().BoolVar(&body, "body", false, "print the page itself, and extract nothing")
	command.MarkFlagsMutuallyExclusive("body", "save")
	a.addDateFlag(command)
	return a.onPipeline(command, "[URL|FILE]", func(ctx context.Context, session *pipeline.Session, arguments []string) error {
		request.Source = cmp.Or(arguments...)
		if body {
			request.Show = a.printBody
		}
		tried, path, err := trial.Try(ctx, session, request)
		if errors.Is(err, engine.ErrLost) {
			return a.printLost(err)
		} else if err != nil || body {
			return err
		}
		if request.Save {
			defer fmt.Fprintf(a.stderr, "Saved as %s. Replay it with: %s\n", runfolder.ShortPath(path), session.Hints.Command("test"))
		}
		status := report.Pass
		if tried.Empty {
			status = report.Fail
		}
		return a.print(tried, status, func() { a.printTrial(tried, all) })
	})
}

// printBody keeps a page from steering a terminal.
func (a *app) printBody(body []byte) {
	if terminalWidth(a.stdout) == 0 {
		fmt.Fprintf(a.stdout, "%s", body)
		return
	}
	for line := range strings.Lines(string(body)) {
		fmt.Fprintln(a.stdout, pipeline.Printable(line))
	}
}

func (a *app) printLost(err error) error {
	why := a.hidden.Hide(err.Error())
	fmt.Fprintf(a.stderr, "%s: %s\n", a.name, pipeline.Printable(why))
	return a.print(failure{Status: report.Fail, Error: why}, report.Fail, func() {})
}

func (a *app) printTrial(tried page.Trial, all bool) {
	say := func(format string, arguments ...any) {
		fmt.Fprintln(a.stdout, pipeline.Printable(fmt.Sprintf(format, arguments...)))
	}
	dropped := func(item page.TrialItem) bool { return item.Errors != nil }
	say("%s, as the page %s: %s (%d dropped) and %s", tried.URL, tried.Page, figure.Counted(len(tried.Items), "item"),
		len(tried.Items)-len(slices.DeleteFunc(slices.Clone(tried.Items), dropped)), figure.Counted(len(tried.Links), "link"))
	for _, note := range tried.Notes {
		say("%s", note)
	}
	shown := map[bool]int{} // of the dropped, and of the others
	for n, item := range tried.Items {
		shown[dropped(item)]++
		if shown[dropped(item)] <= shownItems || all {
			say("")
			say("item %d, %s%s", n+1, item.Item, map[bool]string{true: ": DROPPED"}[dropped(item)])
			a.printTrialItem(item, all)
		}
	}
	if len(tried.Links) > 0 {
		say("")
	}
	byPage := map[string]int{}
	for n, link := range tried.Links {
		byPage[link.Page]++
		if link.Next {
			say("%3d  next page: %s", n+1, link.URL)
		} else if byPage[link.Page] <= shownLinks || all {
			say("%3d  link to %s: %s%s", n+1, link.Page, link.URL, strings.TrimSuffix("  not followed: "+link.Filtered, "  not followed: "))
		} else {
			continue
		}
		for _, line := range linkDetails(link, all) {
			say("       %s", line)
		}
	}
	if len(tried.Links) > 0 {
		say("Go on to one with --follow NUMBER.")
	}
	if !all && (max(shown[true], shown[false]) > shownItems || len(tried.Links) > shownLinks) {
		say("See them all with --all.")
	}
	for _, line := range replyLines(tried, all) {
		say("%s", line)
	}
}

// replyLines says what JSON a rendered page has fetched, and how to fetch that directly.
func replyLines(tried page.Trial, all bool) (lines []string) {
	for n, reply := range tried.Replies {
		if n == 0 {
			lines = append(lines, "", "The page fetched this JSON:")
		} else if n == shownLinks && !all {
			lines = append(lines, fmt.Sprintf("  and %d more", len(tried.Replies)-n))
			break
		}
		line := "  " + cmp.Or(reply.Method, "GET") + " " + reply.URL
		for i, held := range reply.Holds {
			line += map[bool]string{true: "  holds ", false: ", "}[i == 0] + held.Name
		}
		lines = append(lines, line)
	}
	if tried.Direct != nil {
		lines = append(lines, "To fetch the first directly is far cheaper, and needs no browser:", "  crawl:")
	}
	for _, line := range tried.Direct {
		lines = append(lines, "    "+line)
	}
	return lines
}

func snip(value string, whole bool, width int) string {
	if whole {
		return pipeline.Printable(value)
	}
	return text.Snip(pipeline.Printable(value), width, "…")
}

func matchesOf(field page.TrialField) string {
	var matches []string
	for _, match := range field.Matches {
		matches = append(matches, strconv.Quote(match))
	}
	return cmp.Or(strings.Join(matches, ", "), "no match")
}

// linkDetails returns what a link is sent with, and what it carries.
func linkDetails(link page.TrialLink, whole bool) (lines []string) {
	if link.Method != "" {
		lines = append(lines, link.Method+" "+snip(link.Body, whole, 200))
	}
	for _, name := range slices.Sorted(maps.Keys(link.Headers)) {
		lines = append(lines, name+": "+snip(link.Headers[name], whole, 200))
	}
	for _, field := range link.Carried {
		line, value := "carries "+field.Name+": "+snip(matchesOf(field), whole, cellWidth), string(field.Value.AppendJSON(nil))
		if !field.Value.IsNull() && value != matchesOf(field) {
			line += " as " + snip(value, whole, cellWidth)
		}
		lines = append(lines, line)
	}
	for _, broken := range link.Errors {
		lines = append(lines, "error: "+broken.Field+" "+broken.Message)
	}
	return lines
}

func (a *app) printTrialItem(item page.TrialItem, whole bool) {
	fields := table.NewWriter()
	fields.Style().Options = table.OptionsNoBordersAndSeparators
	fields.AppendHeader(table.Row{"field", "match", "value"})
	for _, field := range item.Fields {
		fields.AppendRow(table.Row{field.Name, snip(matchesOf(field), whole, cellWidth), snip(string(field.Value.AppendJSON(nil)), whole, cellWidth)})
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
