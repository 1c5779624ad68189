package monitors

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/crawlgate/crawlgate/internal/baseline"
	"github.com/crawlgate/crawlgate/internal/figure"
	"github.com/crawlgate/crawlgate/internal/stat"
)

// evidence is all that one monitor sees.
type evidence struct {
	Crawl
	shape   Shape
	running *earlierLooks // nil once the crawl has ended
}

const tooEarly = "too early to judge while the crawl runs"

func skipped(observed, why string) Result {
	return Result{Status: Skip, Observed: observed, Message: why}
}

// withoutPages returns a skip if the pipeline only imports and a named stat counts pages.
func (e evidence) withoutPages(names ...string) []Result {
	for _, name := range names {
		if f, _ := familyOf(name); f.pages && len(e.shape.Pages) == 0 {
			return []Result{skipped("", "the pipeline crawls no pages")}
		}
	}
	return nil
}

// cannotEvaluate fails, unless there is good reason for having nothing to count.
func (e evidence) cannotEvaluate(subject, why string) []Result {
	result := Result{Status: Fail, Observed: "no value", Expected: "a value", Message: subject + " cannot be evaluated: " + why}
	quietDay := len(e.shape.Items) > 0 && !slices.ContainsFunc(e.shape.Items, func(item ItemShape) bool { return !e.isQuiet(item) })
	if e.running != nil || quietDay {
		result.Status = Skip
	} else {
		result.Next = "if 0 is normal here, use an expr that allows it, such as stats.a <= 0.1 * stats.b"
	}
	return []Result{result}
}

// isQuiet reports whether an incremental item type has no item because the site clearly had nothing new.
func (e evidence) isQuiet(item ItemShape) bool {
	if !item.Incremental || e.seen(item) > 0 {
		return false
	}
	neverLinked := e.neverReached(item) && len(e.Stats.breakdown(stat.CleanZero)) > 0
	return e.Stats.of(stat.CleanZero, item.Name) > 0 || e.Stats.Get(stat.PaginateKnown) > 0 || neverLinked
}

// seen returns how many items of a type were stored, repeated or dropped.
func (e evidence) seen(item ItemShape) float64 {
	return e.Stats.of(stat.Scraped, item.Name) + e.Stats.of(stat.Repeats, item.Name) + e.Stats.of(stat.Dropped, item.Name)
}

func (e evidence) pagesOf(item ItemShape) []string {
	var names []string
	for _, page := range e.shape.Pages {
		if page.Item == item.Name {
			names = append(names, page.Name)
		}
	}
	return names
}

// neverReached reports whether pages yield the item type, and none of them was fetched.
func (e evidence) neverReached(item ItemShape) bool {
	pages := e.pagesOf(item)
	return len(pages) > 0 && !slices.ContainsFunc(pages, func(page string) bool { return e.Stats.of(stat.Fetched, page) > 0 })
}

// isOver reports whether part of whole is past a limit, which is a share or a count.
func (e evidence) isOver(part, whole float64, limit Amount) bool {
	if !limit.IsShare() {
		return part > limit.Float()
	}
	if e.running != nil && !beyondChance(part, whole, limit.Float()) {
		return false
	}
	return baseline.Exact(part).Cmp(new(big.Rat).Mul(limit.Rat(), baseline.Exact(whole))) > 0
}

// judgeShare judges part of whole, and says so as in "12 of 40 items dropped (30%), limit 10%".
func (e evidence) judgeShare(part, whole float64, what string, limit Amount) Result {
	rate := 0.0
	if whole > 0 {
		rate = part / whole
	}
	result := Result{
		Status:   SeverityFail.Verdict(!e.isOver(part, whole, limit)),
		Observed: figure.Percent(rate),
		Expected: "at most " + limit.Show(),
		Message:  fmt.Sprintf("%s of %s %s (%s), limit %s", figure.Number(part), figure.Number(whole), what, figure.Percent(rate), limit.Show()),
		Value:    &rate,
	}
	if !limit.IsShare() {
		result.Observed = figure.Number(part)
	}
	return result
}
