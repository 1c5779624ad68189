package report

import (
	"cmp"
	"embed"
	"html/template"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/crawlgate/crawlgate/internal/figure"
	"github.com/crawlgate/crawlgate/internal/prose"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/internal/timespan"
	"github.com/crawlgate/crawlgate/internal/verdict"
	"github.com/crawlgate/crawlgate/monitors"
)

// The page stays readable however bad the run. run.json holds everything.
const (
	shownGroups   = 50
	shownURLs     = 3
	shownProblems = 6 // the others are folded
)

var (
	//go:embed page/*.html
	pageFiles embed.FS
	//go:embed page/report.css
	style string
)

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New(HTMLFile).Funcs(template.FuncMap{
		"count": count, "plural": figure.Counted[int64], "duration": timespan.Elapsed, "moment": moment, "clip": prose.Clip, "visible": visible,
		"width": width, "kind": kind, "changes": changesSentence, "statement": statement, "cell": cellText, "isWeb": isWeb,
		"percent":   func(part, whole int64) string { return figure.RoughPercent(share(part, whole)) },
		"isCommand": func(next string) bool { return strings.HasPrefix(next, "crawlgate ") },
		"few":       func(urls []string) []string { return urls[:min(len(urls), shownURLs)] },
		"reason": func(reason string) string {
			return strings.Replace(strings.ReplaceAll(reason, "_", " "), "http ", "HTTP ", 1)
		},
	}).ParseFS(pageFiles, "page/*.html"))
})

// page is what report.html shows.
type page struct {
	Run
	Headline, Consequence, Tally string
	Seconds                      float64
	LastLoad, LastPassing        *Run
	Steps                        []Stage // all six; one that has not run has no status
	Problems, MoreProblems       []verdict.Result
	Remarks                      []remark
	Funnels                      []funnel
	Gates                        []gate
	RejectRows                   []RejectGroup
	MoreRejects                  int
	Undeclared                   []measure
	Tables                       []tableView
	Fills                        []fillView
	Trends                       []trend
	AllStats                     []measure
}

// gate is the results of one stage.
type gate struct {
	Stage, Tally string
	Worst        verdict.Status
	Results      []verdict.Result
}

func newPage(run Run, history History) page {
	p := page{
		Run: run, Headline: run.headline(), Consequence: run.consequence(), Tally: tally(run.Results), Seconds: run.seconds(),
		LastPassing: history.LastPassing, Remarks: run.remarks(), Funnels: run.funnels(),
		Gates: gates(run.Results), Trends: trends(run, history.Earlier),
		RejectRows: run.Rejects[:min(len(run.Rejects), shownGroups)], MoreRejects: max(len(run.Rejects)-shownGroups, 0),
	}
	found := verdict.Problems(run.Results)
	shown := min(len(found), shownProblems)
	p.Problems, p.MoreProblems = found[:shown], found[shown:]
	for _, name := range stageNames {
		step := Stage{Name: name}
		if at := slices.IndexFunc(run.Stages, func(s Stage) bool { return s.Name == name }); at >= 0 {
			step = run.Stages[at]
		}
		p.Steps = append(p.Steps, step)
	}
	if at := slices.IndexFunc(history.Earlier, func(r Run) bool { return r.Loaded != nil }); at >= 0 && run.Loaded == nil {
		p.LastLoad = &history.Earlier[at]
	}
	earlier := *cmp.Or(history.LastPassing, &Run{})
	if p.Tables = tableViews(run.Profiles, earlier.Profiles); len(p.Tables) == 0 {
		p.Fills = fillViews(run, earlier)
	}
	p.AllStats = compareStats(run.Stats, earlier.Stats)
	for _, discarded := range stat.ByField(run.Stats.Numbers, stat.Discarded) {
		p.Undeclared = append(p.Undeclared, measure{Label: discarded.Item + "." + discarded.Field, Now: figure.Compact(discarded.Value)})
	}
	return p
}

func gates(results []verdict.Result) []gate {
	var all []gate
	for _, own := range verdict.ByStage(results) {
		all = append(all, gate{own[0].Stage, tally(own), verdict.Worst(own), verdict.WithStatus(own, verdict.Fail, verdict.Warn, verdict.Pass, verdict.Skip)})
	}
	return all
}

func compareStats(now, before monitors.Stats) []measure {
	byName := map[string]measure{}
	for name, value := range now.Numbers {
		byName[name] = measure{Label: name, Now: figure.Compact(value)}
	}
	if len(byName) == 0 {
		return nil
	}
	for name, value := range before.Numbers {
		byName[name] = measure{Label: name, Now: byName[name].Now, Before: figure.Compact(value)}
	}
	byName[stat.FinishReason] = measure{Label: stat.FinishReason, Now: now.FinishReason, Before: before.FinishReason}
	return slices.SortedFunc(maps.Values(byName), func(a, b measure) int { return cmp.Compare(a.Label, b.Label) })
}

// isWeb reports whether an address may become a link.
func isWeb(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https")
}
