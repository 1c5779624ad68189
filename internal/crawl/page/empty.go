package page

import (
	"slices"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/outline"
	"github.com/crawlgate/crawlgate/internal/stat"
)

// emptyPages judges the pages of one kind that give nothing.
type emptyPages struct{ kind *Kind }

func (kind *Kind) empties() emptyPages { return emptyPages{kind} }

// isBarren reports whether a page gave no row, and no link but to its own kind where it should lead to another.
func (e emptyPages) isBarren(found *Yield) bool {
	leadsOn := e.kind.item == nil && e.kind.parse == nil && slices.ContainsFunc(e.kind.follows, func(link follow) bool { return link.page != e.kind.name })
	return found.Entries == 0 || leadsOn && found.Skipped == 0 && !slices.ContainsFunc(found.Links, func(link Link) bool { return link.Page != e.kind.name })
}

// isList reports whether pages of this kind list many things, so that one may have none.
func (e emptyPages) isList(models []*outline.Outline) bool {
	return e.kind.item == nil || e.kind.paginate != nil || slices.ContainsFunc(models, func(model *outline.Outline) bool { return e.kind.rows != nil && model.Rows > 1 })
}

// looksLikeList is isList for when no page has been read: a pager or a condition on the rows shows it.
func (e emptyPages) looksLikeList() bool {
	_, pager := e.kind.listing()
	return e.isList(nil) || e.kind.rows != nil && (pager != nil || e.kind.hasCondition())
}

func (e emptyPages) saysEmpty(root extract.Node, row extract.Row) bool {
	return e.kind.empty != nil && e.kind.empty.Says(root, row)
}

// judge says why a page of this kind gave nothing.
func (e emptyPages) judge(o *outline.Outline, models []*outline.Outline) (verdict outline.Verdict, why string) {
	verdict, why = o.Judge(models, e.kind.hasCondition())
	if verdict == outline.Unclear && e.kind.empty != nil && o.Links == 0 {
		return outline.Foreign, "`empty` does not match on it"
	}
	return verdict, why
}

// addVerdict gives a page without rows its verdict.
func (e emptyPages) addVerdict(found *Yield, models []*outline.Outline) {
	if found.Entries > 0 || found.Outline == nil {
		return
	}
	found.Verdict, _ = e.judge(found.Outline, models)
	if found.Verdict == outline.Sifted && !found.Sifted {
		found.Sifted, found.Digest = true, found.Outline.Text
	}
}

// countEmpty counts what is plain at once. The rest waits for the end of the crawl, when the page can be compared with others.
func (e emptyPages) countEmpty(request journal.Request, found *Yield, r *Result) {
	r.Again = true
	switch {
	case request.Via == journal.ViaPagination || found.Entries > 0:
	case found.Verdict == outline.Sifted || found.Outline != nil && found.Outline.Verdict == outline.Stated:
		e.countCleanZero(r)
	default:
		r.Count(stat.Empty)
		r.Count(stat.Of(stat.Empty, e.kind.name))
		if found.IsShell {
			r.Remark(stat.Of(stat.Empty, e.kind.name), shellAdvice)
		}
	}
}

func (e emptyPages) countCleanZero(r *Result) {
	for _, item := range e.kind.LeadsTo {
		r.Count(stat.Of(stat.CleanZero, item))
	}
}
