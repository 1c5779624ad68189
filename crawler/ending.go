package crawler

import (
	"fmt"
	"slices"

	"github.com/crawlgate/crawlgate/crawler/extract"
	"github.com/crawlgate/crawlgate/crawler/internal/fetch"
	"github.com/crawlgate/crawlgate/crawler/internal/outline"
)

// probe is a page that is asked for only to prove an end, by its distance from the page in doubt.
type probe int64

const (
	pageAfter  probe = 1    // if it has rows, the page in doubt is a hole
	pageFar    probe = 1000 // shows what the site answers past its end
	pageBefore probe = -1   // if it has lost its rows, the site has begun to refuse us
)

// answer is what a numbered page gave. Without found it was missing, or could not be had.
type answer struct {
	found   *yield
	missing bool
	astray  bool // a redirect has dropped the page's number
}

func (a answer) isRowless() bool { return a.found != nil && !a.found.lists() }

// ending decides whether a numbered page that is missing, has no rows or repeats another is where its pagination ends.
type ending struct {
	page    *page
	request Request
	doubted answer
	models  []*outline.Outline
	answers map[probe]answer
}

// conclusion is the end itself unless one of its fields is set.
type conclusion struct {
	ask    probe
	hole   error
	goesOn bool // the page is an ordinary one after all
}

func hole(format string, arguments ...any) conclusion {
	return conclusion{hole: fmt.Errorf(format, arguments...)}
}

// compareWith sets the pages that had rows: those of the crawl so far, and those among the probes.
func (e *ending) compareWith(models []*outline.Outline) {
	for _, asked := range []probe{pageBefore, pageAfter} {
		if found := e.answers[asked].found; found != nil && found.Outline != nil && found.Outline.Rows > 0 {
			models = append(models, found.Outline)
		}
	}
	e.models = models
}

func (e *ending) isRepeat(a answer) bool {
	return a.found != nil && a.found.lists() && (a.astray || slices.Contains([]uint64{e.request.First, e.request.Second, e.request.Previous}, a.found.Digest))
}

func (e *ending) hasNewRows(a answer) bool {
	return a.found != nil && a.found.lists() && !e.isRepeat(a)
}

func (e *ending) isLike(other answer) bool {
	if e.doubted.missing || other.missing {
		return e.doubted.missing == other.missing
	}
	return other.isRowless() && e.doubted.found.Outline.Like(other.found.Outline, e.models)
}

func (e *ending) verdictOn(a answer) (verdict outline.Verdict) {
	if a.isRowless() {
		verdict, _ = e.page.judge(a.found.Outline, e.models)
	}
	return verdict
}

func (e *ending) conclude() conclusion {
	concluded := e.concludeOnRowless
	if e.doubted.found != nil && e.doubted.found.lists() {
		concluded = e.concludeOnRepeat
	}
	if early := concluded(); early != (conclusion{}) || e.request.Via != ViaPagination {
		return early
	}
	if e.breaksPromise() {
		return hole("the page %s, though the one before it links up to %s=%d%s", e.lack(), e.page.paginate.param, e.request.Promised, sayByEmpty)
	}
	if e.request.Retried {
		return e.askBefore()
	}
	return conclusion{}
}

const sayByEmpty = "; if the site does end so, say by `empty` what that page shows"

// breaksPromise reports whether a full page has linked to pages that would lie past this end. Some sites always
// link to the next page, so that link counts only against a page that is none of theirs. Some link further for ever.
func (e *ending) breaksPromise() bool {
	own, _ := e.page.paginate.number(e.request)
	if e.request.Dwindled || e.request.Promised < max(own, 1) {
		return false
	}
	if !e.doubted.isRowless() {
		return e.request.Promised > own
	}
	found := e.doubted.found
	if found.Promised > e.request.Promised || found.Outline.Verdict == outline.Stated {
		return false
	}
	return e.request.Promised > own || e.verdictOn(e.doubted) != outline.Stated && (found.Outline.Blank || found.Outline.AddsTo(e.models))
}

func (e *ending) concludeOnRowless() conclusion {
	verdict := e.verdictOn(e.doubted)
	refuses := verdict == outline.Foreign && e.doubted.found.Outline.Refusal(e.models) != ""
	isFirst := e.request.Via != ViaPagination
	after, asked := e.answers[pageAfter]
	switch {
	case verdict == outline.Sifted:
		return conclusion{goesOn: true}
	case refuses && isFirst:
		return conclusion{} // it counts as an empty page
	case refuses:
		return hole("the page has no rows, and has %q in it", e.doubted.found.Outline.Refusal(e.models))
	case !asked && verdict == outline.Stated && e.page.format == extract.JSON && (isFirst || e.request.Dwindled):
		return conclusion{}
	case !asked:
		return conclusion{ask: pageAfter}
	case e.hasNewRows(after):
		return hole("the page %s, though the one after it has rows", e.lack())
	case isFirst || verdict == outline.Stated:
		return conclusion{}
	case verdict != "" && e.page.empty != nil:
		return hole("the page has no rows, and `empty` does not match on it")
	}
	return e.concludeOnSilence(verdict, after)
}

// concludeOnSilence deals with a page that has no rows and does not say so, and after which none come.
func (e *ending) concludeOnSilence(verdict outline.Verdict, after answer) conclusion {
	far, asked := e.answers[pageFar]
	if !asked {
		return conclusion{ask: pageFar}
	}
	if !e.doubted.missing {
		if concluded := e.askBefore(); concluded != (conclusion{}) {
			return concluded
		}
	}
	switch {
	case e.isLike(far):
	case e.hasNewRows(far):
		return hole("the page %s, though a much later one has rows", e.lack())
	case far.isRowless() && !far.astray:
		return e.unlikeTheEnd()
	case e.isLike(after) && (verdict != outline.Foreign || !far.missing):
	case verdict != outline.Unclear || after.isRowless():
		return e.unlikeTheEnd()
	}
	return conclusion{}
}

// askBefore sees whether the page before still has its rows.
func (e *ending) askBefore() conclusion {
	before, asked := e.answers[pageBefore]
	if !asked {
		return conclusion{ask: pageBefore}
	}
	wraps := e.doubted.found != nil && before.found != nil && before.found.Digest == e.doubted.found.Digest && before.found.Digest != e.request.Previous
	if before.found == nil || !before.found.lists() || wraps {
		return hole("the page %s, and the one before it has lost its own, as if the site had begun to refuse the crawl", e.lack())
	}
	return conclusion{}
}

func (e *ending) unlikeTheEnd() conclusion {
	return hole("the page %s, and is not what the site answers past its end%s", e.lack(), sayByEmpty)
}

func (e *ending) lack() string {
	if e.doubted.missing {
		return "is missing"
	} else if e.doubted.found.lists() {
		return "repeats earlier rows"
	}
	return "has no rows"
}

// concludeOnRepeat tells a site that shows one page again and again past its end from a stale page, and from rows that are merely equal.
func (e *ending) concludeOnRepeat() conclusion {
	mayBeEqual := e.doubted.found.Sifted || e.page.item != nil && len(e.page.item.Key) == 0
	after, asked := e.answers[pageAfter]
	switch {
	case !asked:
		return conclusion{ask: pageAfter}
	case after.found == nil && !after.missing:
		return conclusion{}
	case e.isRepeat(after) && !mayBeEqual && e.doubted.found.Digest != e.request.Previous: // a ban may send every page to the first
		return e.askBefore()
	case e.isRepeat(after) && (!mayBeEqual || after.found.Digest != e.doubted.found.Digest):
		return conclusion{}
	case !e.isRepeat(after) && mayBeEqual:
		return e.concludeOnEqualRows(after)
	case !e.isRepeat(after):
		return hole("the page %s, though the one after it does not", e.lack())
	}
	far, asked := e.answers[pageFar]
	switch {
	case !asked:
		return conclusion{ask: pageFar}
	case e.isRepeat(far) || far.found == nil && !far.missing:
		return conclusion{}
	case far.missing && !e.doubted.found.Sifted: // the site may show its last page for a while, and then give up
		return e.concludeOnEqualRows(answer{})
	}
	return e.concludeOnEqualRows(far)
}

// concludeOnEqualRows takes repeated rows for real ones, if a later page shows that the site does not repeat itself.
func (e *ending) concludeOnEqualRows(later answer) conclusion {
	if e.doubted.found.Sifted || later.missing || e.hasNewRows(later) || e.verdictOn(later) == outline.Stated {
		return conclusion{goesOn: true}
	}
	return hole("the page has the same rows as an earlier one, and without a key they cannot be told from a repeat; give the item a key")
}

// failure makes a hole a lost page, after the retries.
func (e *ending) failure(hole error) *fetch.Failure {
	reason := "no_rows"
	if e.doubted.missing {
		reason = "http_404"
	} else if e.doubted.found.lists() {
		reason = "repeated_page"
	}
	return &fetch.Failure{Reason: reason, Err: hole, Retry: true}
}
