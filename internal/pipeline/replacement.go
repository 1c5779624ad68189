package pipeline

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/internal/store"
	"github.com/crawlgate/crawlgate/internal/warehouse"
	"github.com/crawlgate/crawlgate/monitors"
)

// The names of the results of monitors.KindReplacement.
const (
	cutShortGate = "cut_short"
	volumeGate   = "volume"
)

// replacementGate judges a run against the rows that it would replace. The monitors
// compare it with earlier runs, and the warehouse need not hold any of those.
type replacementGate struct {
	run   *state
	store *store.Store
	rules []monitors.Rule
	// acceptHint returns the command that accepts the run for a reason.
	acceptHint func(reason string) string
}

func (g replacementGate) judge(ctx context.Context, replacements []warehouse.Replacement) ([]monitors.Result, error) {
	var results []monitors.Result
	for _, old := range replacements {
		result, err := g.judgeTable(ctx, old)
		if err != nil {
			return nil, err
		} else if result != nil {
			result.Kind, result.Item = monitors.KindReplacement, old.Item
			results = append(results, *result)
		}
	}
	return g.run.applyWaivers(Load, results), nil
}

func (g replacementGate) judgeTable(ctx context.Context, old warehouse.Replacement) (*monitors.Result, error) {
	if old.Rollback {
		return nil, nil
	}
	loader, usual, err := g.lookBack(ctx, old)
	switch {
	case err != nil:
		return nil, err
	case !g.run.cutShort() || loader == nil:
		return g.judgeVolume(old, usual)
	case loader.cutShort(): // one trial may follow another
		return nil, nil
	}
	return &monitors.Result{
		Name: cutShortGate, Status: monitors.Fail, Observed: g.run.Summary.FinishReason, Expected: "a whole run", Next: g.acceptHint("a part is enough"),
		Message: fmt.Sprintf("refused: a max_* limit cut this run short, and it would replace the rows of the whole run %s in %s", old.Run, old.Table),
	}, nil
}

// lookBack returns the run that loaded the old rows, if the store knows it, and the number of rows to expect.
// That is the old number, unless a smaller run has been accepted since and was not loaded.
func (g replacementGate) lookBack(ctx context.Context, old warehouse.Replacement) (loader *overview, usual int64, err error) {
	usual = old.Rows
	if old.Run == "" {
		return nil, usual, nil
	}
	err = g.store.History(ctx, func(entry store.Entry) (bool, error) {
		other, err := readOverview(entry)
		if err != nil {
			return false, err
		}
		if other.Report.Started.Sub(old.Started) < time.Millisecond { // the warehouse keeps less of a time
			if entry.Run.ID == old.Run {
				loader = &other
			}
			return false, nil
		}
		if len(other.Report.Accepted) == 0 || other.cutShort() || entry.Run.ID == g.run.Report.Run || old.Date != "" && other.Report.Date != old.Date {
			return true, nil
		}
		accepted, err := readState(ctx, entry.Run)
		if accepted != nil && accepted.mayShrink(old.Item) {
			usual = min(usual, int64(accepted.Report.Stats.Get(stat.Of(stat.Scraped, old.Item))))
		}
		return true, err
	})
	return loader, usual, err
}

// judgeVolume applies the default monitor volume, as the pipeline has adjusted it, with the old rows for its history.
func (g replacementGate) judgeVolume(old warehouse.Replacement, usual int64) (*monitors.Result, error) {
	earlier := volumeOf(g.run.Report.Results, old.Item)
	if earlier == nil { // the pipeline has turned it off, or has a monitor of its own in its place
		return nil, nil
	}
	rules := slices.DeleteFunc(slices.Clone(g.rules), func(rule monitors.Rule) bool { return rule.Name != volumeGate })
	suite, err := monitors.NewSuite(monitors.Shape{Items: []monitors.ItemShape{{Name: old.Item}}}, rules)
	if err != nil {
		return nil, err
	}
	runOf := func(rows int64) monitors.Stats {
		return monitors.Stats{FinishReason: stat.Finished, Numbers: map[string]float64{stat.Of(stat.Scraped, old.Item): float64(rows)}}
	}
	rows := g.run.Report.Exported[old.Item]
	verdict := volumeOf(suite.Judge(monitors.Crawl{Stats: runOf(rows), History: []monitors.Stats{runOf(usual)}}), old.Item)
	result := &monitors.Result{
		Name: volumeGate, Status: verdict.Status, Observed: verdict.Observed, Expected: verdict.Expected, Value: verdict.Value,
		Message: fmt.Sprintf("this run has %s rows to replace the %s in %s; expected %s", humanize.Comma(rows), humanize.Comma(old.Rows), old, verdict.Expected),
	}
	switch {
	case verdict.Status == monitors.Warn && earlier.Status != monitors.Warn:
		return result, nil
	case verdict.Status == monitors.Fail && !g.run.monitorsWaived(old.Item):
		result.Next = g.acceptHint("the other rows are meant to go")
		return result, nil
	}
	return nil, nil
}

// volumeOf returns the default monitor's verdict on an item type, or nil.
func volumeOf(results []monitors.Result, item string) *monitors.Result {
	at := slices.IndexFunc(results, func(r monitors.Result) bool { return r.Stage == Monitor && r.Name == volumeGate && r.Item == item })
	if at < 0 {
		return nil
	}
	return &results[at]
}

// mayShrink reports whether a person has accepted how few items of a type the run has, at either stage.
func (s *state) mayShrink(item string) bool {
	return s.monitorsWaived(item) || s.isWaived(Load, monitors.Result{Kind: monitors.KindReplacement, Name: volumeGate, Item: item})
}

func (s *state) monitorsWaived(item string) bool {
	return s.isWaived(Monitor, monitors.Result{Name: volumeGate, Item: item}) || s.isWaived(Monitor, monitors.Result{Name: "items", Item: item})
}
