package page

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/outline"
	"github.com/crawlgate/crawlgate/internal/crawl/rows"
	"github.com/crawlgate/crawlgate/internal/prose"
	"github.com/crawlgate/crawlgate/internal/stat"
)

// LostAgain is the reason under which an owed page is filtered, if this run cannot read it either.
const LostAgain = "lost_again"

// Result is a finished page on its way to the journal.
type Result struct {
	rows.Batch
	Links Onward
	// Target is where redirects led, and Unclaimed is the Record in case another request has that page.
	Target    *journal.Request
	Unclaimed *journal.Record
}

// NewResult begins the result of a request.
func NewResult(request journal.Request) *Result {
	r := &Result{Batch: rows.Batch{Series: request.SeriesID(), Position: request.Position}}
	r.Record = journal.Record{ID: request.ID, URL: request.Name(), Page: request.Page, Depth: request.Depth, Stats: make(map[string]int64, 14)}
	switch request.Via {
	case journal.ViaStart:
		r.Count(stat.Starts)
	case journal.ViaLink:
		r.Count(stat.Followed)
	}
	return r
}

// Visit is a page that was read, and how it came.
type Visit struct {
	Request  journal.Request
	Last     fetch.Request // where any redirects led
	Found    *Yield
	Snapshot *Snapshot // nil if an earlier run's yield is reused
	IsEnd    bool      // it lies past the end of its pagination
}

// CountFailure ends a page that yielded nothing. If it would have led to many more, that is counted too.
func (reader *Reader) CountFailure(request journal.Request, failure *fetch.Failure, r *Result) {
	p, reason, detail := reader.Kinds[request.Page], failure.Reason, reader.Secrets.Hide(failure.Error())
	isOwed, isLost := request.Owed > 0, false
	switch {
	case failure.IsMissing():
		r.Count(stat.Missing)
		if request.Via == journal.ViaLink && !isOwed {
			r.Count(stat.FollowedMissing)
		}
	case failure.Filtered || isOwed:
		if !failure.Filtered { // it has been counted against an earlier run
			reason = LostAgain
		}
		r.Count(stat.Filtered)
		r.Note(stat.Of(stat.FilteredReason, reason), detail)
	default:
		isLost = true
		r.Count(stat.Lost)
		r.Note(stat.Of(stat.LostReason, reason), detail)
	}
	r.Again = true
	if request.Via == journal.ViaStart {
		r.Count(stat.StartsFailed)
		r.Note(stat.Of(stat.StartFailedReason, reason), detail)
	}
	if !isLost && !isOwed && request.Sitemap == 0 {
		r.Note(stat.Of(stat.Unreached, p.name), detail)
	}
	// A dead link to a paginated page is a dead link, not a hole in a pagination.
	if request.Sitemap > 0 || p.paginate != nil && (isLost || request.Via != journal.ViaLink) {
		r.Note(stat.PaginateLost, detail)
	}
	if request.Completes && !isOwed {
		p.item.DropCarried(request.Carry, detail, &r.Batch)
	}
}

// CountVisit turns a yield into items, rejects and requests. Its error ends the crawl.
func (reader *Reader) CountVisit(ctx context.Context, v Visit, models *Models, loaded journal.Memory, r *Result) error {
	request, found, p := v.Request, v.Found, reader.Kinds[v.Request.Page]
	if found == nil { // the end is a missing page
		r.Count(stat.Missing)
		p.countEnd(request, &Yield{}, "missing", r)
		r.noteDoubt(p.paginate.doubt(request, &Yield{}, request.URL, true))
		return nil
	}
	// Owed pages come first, before there are others to show that a list is merely empty.
	mayBeEmpty := found.Verdict == outline.Stated || found.Verdict == outline.Unclear && p.empties().looksLikeList()
	if request.Owed > 0 && !found.hasEntries() && !mayBeEmpty {
		reader.CountFailure(request, &fetch.Failure{Err: errors.New("the page gave nothing")}, r)
		return nil
	}
	// A page that yields nothing stays its own: a ban that sends every URL to one captcha must count, and be retried, for each.
	if v.Last.Hops > 0 && found.Entries > 0 && !v.IsEnd {
		reader.countAsTarget(v, r)
	}
	if request.Owed > 0 { // what it carries may be out of date
		r.Series = math.MaxUint64
	}
	r.Count(stat.Fetched)
	if request.Sitemap == 0 {
		r.Count(stat.Fetched + "/" + p.name)
	}
	if v.IsEnd && request.Via == journal.ViaPagination {
		p.countEnd(request, found, found.manner(), r)
	} else if err := reader.addYield(ctx, request, found, models, loaded, r); err != nil {
		return err
	}
	r.noteDoubt(found.Doubt)
	if p.paginate != nil && request.Sitemap == 0 && r.Stats[stat.PaginateKnown] == 0 {
		ends := r.Links.next == nil
		r.noteDoubt(reader.Secrets.Hide(p.paginate.doubt(request, found, v.Last.URL, ends)))
	}
	if v.Snapshot != nil && found.Poor && (len(r.Rejects) > 0 || found.Skipped > 0) && r.Outline == nil {
		r.Outline, r.Again = reader.inspection(request, v.Last.URL, *v.Snapshot).outline(false).Encode(), true
	}
	return nil
}

// countAsTarget makes a redirected page count as its last URL, so that two URLs that lead to it store it once.
func (reader *Reader) countAsTarget(v Visit, r *Result) {
	target := v.Request
	target.URL, target.Body, target.Cached, target.Parent = reader.Secrets.HideInRequest(v.Last.URL), reader.Secrets.HideInRequest(v.Last.Body), nil, v.Request.ID
	target.Method = strings.TrimPrefix(v.Last.Method, http.MethodGet)
	target.ID = target.Identity()
	// The answer to a form depends on the form, wherever it is shown.
	if target.ID == v.Request.ID || target.Body != v.Request.Body {
		r.URL = target.URL
		return
	}
	r.Target, r.Unclaimed = &target, new(r.Clone())
	r.ID, r.URL = target.ID, target.URL
	if reader.Kinds[target.Page].paginate == nil {
		r.Series = target.SeriesID()
	}
	r.Unclaimed.Count(stat.Filtered)
	r.Unclaimed.Note(stat.Of(stat.FilteredReason, "redirect_repeat"), "it redirects to "+target.URL+", which is fetched already")
}

func (reader *Reader) addYield(ctx context.Context, request journal.Request, found *Yield, models *Models, loaded journal.Memory, r *Result) error {
	p := reader.Kinds[request.Page]
	// The selectors of a detail page may all be optional, so only what is plainly no such page costs the row.
	if o := found.Outline; request.Completes && found.Entries == 0 && o != nil && (o.Blank || o.Refusal(models.of(p.name)) != "") {
		found.Rows, found.Skipped = nil, 0
	}
	if request.Completes && p.rows == nil && found.Rows == nil && found.Skipped == 0 {
		p.item.DropCarried(request.Carry, "the site sent a captcha, an error or a blank page", &r.Batch)
	}
	if found.Outline != nil { // that of a known page too, as the others may have none to be compared with
		r.Outline, r.Again = found.Outline.Encode(), found.Outline.Rows == 0 || found.Outline.Open
	}
	before, mayBeKnown := *r, p.IsIncremental() && request.Sitemap == 0
	if mayBeKnown {
		before.Record = r.Clone()
	}
	if err := r.Validate(found.Rows, 0, reader.Types, reader.Secrets); err != nil {
		return err
	}
	p.countWhere(found, &r.Record)
	reader.admitLinks(request, found, r)
	if mayBeKnown {
		if known, err := r.isKnown(ctx, loaded); known || err != nil {
			*r = before
			r.Count(stat.PaginateKnown)
			p.empties().countCleanZero(r)
			return err
		}
	}
	if request.Sitemap == 0 && p.empties().isBarren(found) {
		p.empties().countEmpty(request, found, r)
	}
	if request.Sitemap == 0 && p.paginate != nil {
		reader.addNextPage(request, found, r)
	}
	return nil
}

// isKnown reports whether a page has items, its own or handed on, or else links, and all were loaded before.
func (r *Result) isKnown(ctx context.Context, loaded journal.Memory) (bool, error) {
	ids := map[string][]string{}
	for _, item := range r.Items {
		ids[item.Type.Name] = append(ids[item.Type.Name], item.ID)
	}
	for link := range r.Links.All {
		if len(r.Items) == 0 || link.Completes {
			ids[""] = append(ids[""], link.ID.String())
		}
	}
	for item, batch := range ids {
		if known, err := loaded.Known(ctx, item, batch); !known {
			return false, err
		}
	}
	return len(ids) > 0, nil
}

// noteDoubt notes a sign that there is more than the crawl has found.
func (r *Result) noteDoubt(why string) {
	if why != "" && r.Stats[stat.PaginateDoubtful] == 0 {
		r.Again = true
		r.Note(stat.PaginateDoubtful, why)
	}
}

// manner says how a page ends its pagination.
func (y *Yield) manner() string {
	if y.hasEntries() {
		return "repeat"
	} else if y.Verdict == outline.Stated {
		return "stated"
	}
	return "silent"
}

func (kind *Kind) countEnd(request journal.Request, found *Yield, manner string, r *Result) {
	r.Again = true
	r.Count(stat.Of(stat.PaginateEnd, manner))
	if !found.hasEntries() {
		return
	}
	r.Count(stat.PaginateRepeated)
	if request.Position == 1 && kind.paginate.isNumbered() {
		r.Note(stat.PaginateStuck, fmt.Sprintf("is the site's parameter really %q?", kind.paginate.param))
	}
}

// admitLinks keeps the links that are in scope and within the limits.
func (reader *Reader) admitLinks(from journal.Request, found *Yield, r *Result) {
	if found.Invalid > 0 {
		r.Stats[stat.LinksInvalid] += found.Invalid
	}
	depth := from.Depth
	if from.Sitemap == 0 {
		depth++
	}
	admitted := slices.DeleteFunc(slices.Clone(found.Links), func(link Link) bool {
		refusal := reader.Refuses(journal.Request{URL: link.URL, Depth: depth})
		if refusal != "" {
			r.Count(refusal)
		}
		return refusal != ""
	})
	r.Links = Onward{reader: reader, parent: r.ID, depth: depth, links: admitted}
	if len(admitted) > 0 {
		r.Stats[stat.LinksOffered] += int64(len(admitted))
	}
}

func (reader *Reader) addNextPage(request journal.Request, found *Yield, r *Result) {
	paginate := reader.Kinds[request.Page].paginate
	next, cut := paginate.nextPage(request, found)
	paginate.markGap(request, found, next, &r.Record)
	if cut != "" {
		r.Note(stat.PaginateLost, cut)
	}
	if next == nil {
		return
	}
	if refusal := reader.Refuses(*next); refusal != "" {
		r.Count(refusal)
		r.Note(stat.PaginateLost, "the next page is out of scope or its URL is too long: "+prose.Clip(200, next.URL))
		return
	}
	next.Parent = r.ID
	r.Count(stat.LinksOffered)
	r.Links.next = new(reader.Identify(*next))
}
