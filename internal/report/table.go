package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/crawlgate/crawlgate/internal/prose"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/internal/verdict"
)

// table prints aligned columns of untrusted text, without borders, so that grep and awk can read it.
type table struct {
	margin  string
	header  []string
	rows    [][]string
	numeric []int // the columns to align right
	status  []int // the columns that hold a Status
}

func (t table) print(w io.Writer, colors palette) {
	rows := t.rows
	if t.header != nil {
		rows = append([][]string{t.header}, rows...)
	}
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], text.StringWidth(visible(cell)))
		}
	}
	for n, row := range rows {
		line := t.margin
		for i, cell := range row {
			cell = visible(cell)
			padding := strings.Repeat(" ", widths[i]-text.StringWidth(cell))
			if n == 0 && t.header != nil {
				cell = colors.bold(cell)
			} else if slices.Contains(t.status, i) {
				cell = colors.status(Status(cell), cell)
			}
			if slices.Contains(t.numeric, i) {
				line += padding + cell + "  "
			} else {
				line += cell + padding + "  "
			}
		}
		fmt.Fprintln(w, strings.TrimRight(line, " "))
	}
}

// PrintRuns prints one line for each run, in the order given.
func PrintRuns(w io.Writer, runs []Run, color bool) {
	if len(runs) == 0 {
		fmt.Fprintln(w, "No runs yet.")
		return
	}
	lines := table{header: []string{"RUN", "DATE", "STARTED", "STATUS", "STAGE", "ITEMS", "LOADED", "CAUSE"}, numeric: []int{5, 6}, status: []int{3}}
	for _, run := range runs {
		loaded, cause := "-", prose.Clip(90, run.cause())
		if run.Loaded != nil {
			loaded = count(total(run.Loaded))
		}
		if len(run.Accepted) > 0 {
			cause = joinSome(" ", "(accepted)", cause)
		}
		if more := len(verdict.Problems(run.Results)) - 1; more > 0 {
			cause += fmt.Sprintf(" (+%d more)", more)
		}
		lines.rows = append(lines.rows, []string{cmp.Or(run.Run, "-"), run.Date, cmp.Or(moment(run.Started), "-"), string(run.Status),
			cmp.Or(run.lastStage(), "-"), count(run.stat(stat.Scraped)), loaded, cause})
	}
	lines.print(w, palette(color))
}
