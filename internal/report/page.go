package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/crawlgate/crawlgate/internal/figure"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/internal/verdict"
	"github.com/crawlgate/crawlgate/monitors"
)

// The page stays readable however bad the run. run.json holds everything.
const (
	shownGroups   = 50
	shownURLs     = 3
	shownFindings = 6 // the others are folded
	shownEarlier  = 7
)

// page is what report.html shows.
type page struct {
	Run
	savedPages
	Headline, Consequence, Tally string
	Seconds                      float64
	Written                      time.Time
	LastPassing                  *Run
	LastLoad                     *entry
	Held                         *Load
	Streak                       *streak
	Earlier                      []entry
	Index                        string  // the link to it
	Steps                        []Stage // all six; one that has not run has no status
	Findings, MoreFindings       []finding
	Remarks                      []remark
	Funnels                      []funnel
	Gates                        []gate
	Rejected                     []rejectedView
	Undeclared                   []measure
	LostRows                     []LostGroup
	Tables                       []tableView
	Fills                        []fillView
	Trends                       []trend
	AllStats                     []measure
}

// rejectedView is the rejects of one item type.
type rejectedView struct {
	Item       string
	Total      int64
	Overlap    bool // some count under several reasons
	Groups     []RejectGroup
	MoreGroups int
	Sample     *verdict.Sample
}

// gate is the results of one stage.
type gate struct {
	Stage, Tally string
	Worst        verdict.Status
	Results      []verdict.Result
}

func newPage(dir string, run Run, history History) page {
	p := page{
		Run: run, savedPages: run.SavedPages, Headline: run.headline(), Consequence: run.consequence(), Tally: tally(run.Results), Seconds: run.seconds(), Written: time.Now().UTC(),
		LastPassing: history.LastPassing, Remarks: run.remarks(), Funnels: run.funnels(), Gates: gates(run.Results), Rejected: run.rejected(), LostRows: run.Lost,
	}
	found := run.findings()
	shown := min(len(found), shownFindings)
	p.Findings, p.MoreFindings = found[:shown], found[shown:]
	if missing := run.stat(stat.Missing); missing > 0 {
		p.LostRows = append(slices.Clone(run.Lost), LostGroup{Reason: "missing", Count: missing, URLs: run.Missing, Detail: "the site answered 404 or 410"})
	}
	for _, name := range verdict.Stages {
		step := Stage{Name: name}
		if at := slices.IndexFunc(run.Stages, func(s Stage) bool { return s.Name == name }); at >= 0 {
			step = run.Stages[at]
		} else if run.Status == Running && name == verdict.Stages[0] {
			step.Status = Running
		}
		p.Steps = append(p.Steps, step)
	}
	links := newLinker(dir, run)
	for _, other := range history.Earlier {
		p.Earlier = append(p.Earlier, links.entry(other))
	}
	p.Streak = streakOf(append([]entry{entryOf(run)}, p.Earlier...))
	p.Trends, p.Earlier, p.Index = trends(run, history, p.Earlier), p.Earlier[:min(len(p.Earlier), shownEarlier)], links.toIndex(history.Root)
	if load := history.LastLoad; load != nil && load.Run.Run != run.Run && run.Loaded == nil {
		p.LastLoad, p.Held = new(links.entry(load.Run)), load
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

func (r Run) rejected() (views []rejectedView) {
	for _, item := range r.Items {
		view := rejectedView{Item: item, Total: r.stat(stat.Of(stat.Dropped, item)) + r.stat(stat.Of(stat.Conflicts, item)), Sample: r.Samples.Rejected[item]}
		var reasons int64
		for _, group := range r.Rejects {
			if group.Item == item {
				view.Groups, reasons = append(view.Groups, group), reasons+group.Count
			}
		}
		view.Overlap, view.MoreGroups = reasons > view.Total, max(len(view.Groups)-shownGroups, 0)
		if view.Groups = view.Groups[:len(view.Groups)-view.MoreGroups]; view.Groups != nil {
			views = append(views, view)
		}
	}
	return views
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
