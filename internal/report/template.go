package report

import (
	"embed"
	"html/template"
	"regexp"
	"strings"
	"sync"

	"github.com/crawlgate/crawlgate/internal/figure"
	"github.com/crawlgate/crawlgate/internal/prose"
	"github.com/crawlgate/crawlgate/internal/timespan"
	"github.com/crawlgate/crawlgate/internal/verdict"
)

var (
	//go:embed page/*.html
	pageFiles embed.FS
	//go:embed page/report.css
	style string
)

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New(HTMLFile).Funcs(template.FuncMap{
		"count": count, "plural": figure.Counted[int64], "duration": timespan.Elapsed, "moment": moment, "clip": prose.Clip, "visible": visible,
		"width": width, "kind": kind, "changes": changesSentence, "statement": statement, "cell": cellText, "isWeb": prose.IsWholeWebURL, "file": fileLink, "total": total,
		"percent": func(part, whole int64) string { return figure.RoughPercent(share(part, whole)) },
		"isCommand": func(next string) bool {
			return strings.HasPrefix(next, "crawlgate ") || strings.HasPrefix(next, "env ")
		},
		"reason": func(reason string) string {
			return strings.Replace(strings.ReplaceAll(reason, "_", " "), "http ", "HTTP ", 1)
		},
	}).ParseFS(pageFiles, "page/*.html"))
})

// source is the page from which something came, and the file that shows it as it was.
type source struct{ URL, Label, Saved string }

// savedPages holds, by URL, the file that shows a page.
type savedPages map[string]string

// Sources returns the first few of some pages.
func (saved savedPages) Sources(urls []string) (sources []source) {
	for _, address := range urls[:min(len(urls), shownURLs)] {
		sources = append(sources, source{address, tail(120, address), saved[address]})
	}
	return sources
}

var origin = regexp.MustCompile(`^https?://[^/]*/`)

// grid is a sample as the page shows it.
type grid struct {
	Columns  []string
	Rows     []gridRow
	HasPages bool
}

type gridRow struct {
	Cells []*string
	Page  source
}

// Grid takes a cell that a row lacks for a blank one.
func (saved savedPages) Grid(sample *verdict.Sample) grid {
	g := grid{Columns: sample.Columns}
	for i, cells := range sample.Rows {
		address := sample.Page(i)
		for len(cells) < len(g.Columns) {
			cells = append(cells, new(" "))
		}
		g.Rows, g.HasPages = append(g.Rows, gridRow{cells, source{address, tail(28, origin.ReplaceAllString(address, "/")), saved[address]}}), g.HasPages || address != ""
	}
	return g
}
