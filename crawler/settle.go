package crawler

import (
	"fmt"
	"math"
	"slices"

	"github.com/crawlgate/crawlgate/crawler/internal/fetch"
	"github.com/crawlgate/crawlgate/crawler/internal/outline"
	"github.com/crawlgate/crawlgate/internal/prose"
	"github.com/crawlgate/crawlgate/internal/stat"
)

// result is a finished page on its way to the journal.
type result struct {
	Record
	ticket *ticket
	items  []pendingItem
	links  []Request
	// weight is about how much memory it holds, and reserved is the room that the committer set aside for it.
	weight, reserved int64
	busy             bool  // nothing waits for its links
	order            order // of its first row
	// target is where redirects led, and unclaimed is the Record in case another request has that page.
	target    *Request
	unclaimed *Record
}

// lose gives a page up.
func (w *Worker) lose(t *task, failure *fetch.Failure) error {
	if t.proof != nil {
		return w.hear(t, answer{})
	} else if t.Owed > 0 { // it has been counted against an earlier run
		return w.filter(t, lostAgain, failure.Error())
	}
	t.record.count(stat.Lost)
	t.record.note(stat.Of(stat.LostReason, failure.Reason), w.secrets.Hide(failure.Error()))
	return w.finishWithout(t, failure.Reason, failure.Error())
}

// filter ends a page that is not to be fetched or read.
func (w *Worker) filter(t *task, reason, detail string) error {
	if t.proof != nil {
		return w.hear(t, answer{})
	}
	t.record.count(stat.Filtered)
	t.record.note(stat.Of(stat.FilteredReason, reason), w.secrets.Hide(detail))
	return w.finishWithout(t, reason, detail)
}

// miss ends a page that answered 404 or 410, as many sites do past the end of a numbered pagination.
func (w *Worker) miss(t *task, failure *fetch.Failure) error {
	if t.proof != nil {
		return w.hear(t, answer{missing: true})
	} else if t.Via == ViaPagination && w.pages[t.Page].paginate.isNumbered() {
		return w.doubt(t, answer{missing: true}, nil)
	}
	t.record.count(stat.Missing)
	if t.Via == ViaLink && t.Owed == 0 {
		t.record.count(stat.FollowedMissing)
	}
	return w.finishWithout(t, failure.Reason, failure.Error())
}

// finishWithout ends a page that yielded nothing. If it would have led to many more, that is counted too.
func (w *Worker) finishWithout(t *task, reason, detail string) error {
	t.record.Again = true
	if t.Via == ViaStart {
		t.record.count(stat.StartsFailed)
		t.record.note(stat.Of(stat.StartFailedReason, reason), w.secrets.Hide(detail))
	}
	if t.record.Stats[stat.Lost] == 0 && t.Owed == 0 && t.Sitemap == 0 {
		t.record.note(stat.Of(stat.Unreached, t.Page), w.secrets.Hide(detail))
	}
	// A dead link to a paginated page is a dead link, not a hole in a pagination.
	lost := t.record.Stats[stat.Lost] > 0 || t.Via != ViaLink
	if t.Sitemap > 0 || w.pages[t.Page].paginate != nil && lost {
		t.record.note(stat.PaginateLost, w.secrets.Hide(detail))
	}
	r := w.newResult(t)
	if t.Completes && t.Owed == 0 {
		w.pages[t.Page].item.dropCarried(t.Carry, w.secrets.Hide(detail), r)
	}
	return w.committer.take(r)
}

func (w *Worker) newResult(t *task) *result {
	switch t.Via {
	case ViaStart:
		t.record.count(stat.Starts)
	case ViaLink:
		t.record.count(stat.Followed)
	}
	return &result{Record: t.record, ticket: t.ticket, busy: t.busy}
}

// finishPage judges what a page yielded. response is nil if an earlier run's yield is reused.
func (w *Worker) finishPage(t *task, found *yield, response *fetch.Response) error {
	p := w.pages[t.Page]
	inspected := false
	if response != nil {
		var failure *fetch.Failure
		if inspected, failure = w.inspect(t, found, response); failure != nil {
			return w.reject(t, failure, response)
		}
	} else if found.Outline != nil && found.Outline.Rows > 0 {
		w.models.add(p.name, found.Outline)
	}
	p.weigh(found, w.models.of(p.name))
	if inspected {
		t.record.Cache = w.cacheEntry(t, response.Header, found)
	}
	switch {
	case t.proof != nil:
		return w.hear(t, answer{found: found})
	case t.Sitemap > 0 || p.paginate == nil:
	case p.paginate.isNumbered() && (!found.lists() || p.paginate.repeats(t.Request, found)):
		return w.doubt(t, answer{found: found}, response)
	default:
		if failure := p.checkPromise(t.Request, found); failure != nil {
			return w.reject(t, failure, response)
		}
		return w.keepPage(t, found, response, p.paginate.repeats(t.Request, found))
	}
	return w.keepPage(t, found, response, false)
}

// keepPage hands a page to the committer. isEnd is set on one that lies past the end of its pagination.
func (w *Worker) keepPage(t *task, found *yield, response *fetch.Response, isEnd bool) error {
	p := w.pages[t.Page]
	t.record.count(stat.Responses)
	if t.Owed > 0 && !found.lists() && found.Verdict != outline.Stated {
		return w.filter(t, lostAgain, "the page gave nothing")
	}
	r := w.newResult(t)
	r.order.series, r.order.page = t.series(), uint32(t.Position)
	// A page that yields nothing stays its own: a ban that sends every URL to one captcha must count, and be retried, for each.
	if t.hops > 0 && found.Entries > 0 && !isEnd {
		w.aimAtTarget(t, r)
	}
	if t.Owed > 0 { // what it carries may be out of date
		r.order.series = math.MaxUint64
	}
	r.count(stat.Fetched)
	if t.Sitemap == 0 {
		r.count(stat.Fetched + "/" + p.name)
	}
	if isEnd && t.Via == ViaPagination {
		p.countEnd(t.Request, found, found.manner(), r)
	} else if err := w.settle(t.Request, found, r); err != nil {
		return err
	}
	r.misgive(found.Misgiving)
	if p.paginate != nil && t.Sitemap == 0 && r.Stats[stat.PaginateKnown] == 0 {
		ends := !slices.ContainsFunc(r.links, func(link Request) bool { return link.Via == ViaPagination })
		r.misgive(w.secrets.Hide(p.misgiving(t.Request, found, t.address, ends)))
	}
	if t.isPrimer {
		r.Cache = nil // a 304 would not set the cookie
	}
	for i := range r.links {
		r.links[i].Primers = t.primers()
	}
	if response == nil {
		return w.committer.take(r)
	}
	if found.Poor && len(r.Rejects) > 0 && r.Outline == nil {
		r.Outline, r.Again = w.newInspection(p, t.address, response).outline(false).Encode(), true
	}
	w.keepTroubled(t, response, r)
	return w.committer.take(r)
}

// misgive notes a sign that there is more than the crawl has found.
func (r *result) misgive(why string) {
	if why != "" && r.Stats[stat.PaginateDoubtful] == 0 {
		r.Again = true
		r.note(stat.PaginateDoubtful, why)
	}
}

// manner says how a page ends its pagination.
func (y *yield) manner() string {
	if y.lists() {
		return "repeat"
	} else if y.Verdict == outline.Stated {
		return "stated"
	}
	return "silent"
}

func (p *page) countEnd(request Request, found *yield, manner string, r *result) {
	r.Again = true
	r.count(stat.Of(stat.PaginateEnd, manner))
	if !found.lists() {
		return
	}
	r.count(stat.PaginateRepeated)
	if request.Position == 1 && p.paginate.isNumbered() {
		r.note(stat.PaginateStuck, fmt.Sprintf("is the site's parameter really %q?", p.paginate.param))
	}
}

// aimAtTarget makes a redirected page count as its last URL, so that two URLs that lead to it store it once.
func (w *Worker) aimAtTarget(t *task, r *result) {
	target := t.Request
	target.URL, target.Method, target.Body, target.Cached = w.secrets.HideInRequest(t.address), t.method, w.secrets.HideInRequest(t.body), nil
	target.Parent = t.ID
	// The answer to a form depends on the form, wherever it is shown.
	if target.ID = target.Identity(); target.ID == t.ID || target.Body != t.Body {
		r.URL = target.URL
		return
	}
	r.target, r.unclaimed = &target, new(r.Record)
	r.Stats = make(map[string]int64, len(r.unclaimed.Stats))
	addCounts(r.Stats, r.unclaimed.Stats)
	r.ID, r.URL = target.ID, target.URL
	if w.pages[t.Page].paginate == nil {
		r.order.series = target.series()
	}
	r.unclaimed.count(stat.Filtered)
	r.unclaimed.note(stat.Of(stat.FilteredReason, "redirect_repeat"), "it redirects to "+target.URL+", which is fetched already")
}

// settle turns a yield into items, rejects and requests.
func (w *Worker) settle(request Request, found *yield, r *result) error {
	p := w.pages[request.Page]
	paginated := p.paginate != nil && request.Sitemap == 0
	// The selectors of a detail page may all be optional, so only what is plainly no such page costs the row.
	if o := found.Outline; request.Completes && found.Entries == 0 && o != nil && (o.Blank || o.Refusal(w.models.of(p.name)) != "") {
		found.Rows = nil
	}
	if request.Completes && p.rows == nil && found.Rows == nil {
		p.item.dropCarried(request.Carry, "the site sent a captcha, an error or a blank page", r)
	}
	before := *r
	if paginated && p.paginate.untilKnown {
		r.Stats, r.Notes = map[string]int64{}, nil
	}
	if err := w.validateRows(found.Rows, 0, r); err != nil {
		return err
	}
	w.admitLinks(request, found, r)
	if paginated && p.paginate.untilKnown {
		known, err := w.allKnown(r)
		if known || err != nil {
			*r = before
			r.count(stat.PaginateKnown)
			p.countCleanZero(r)
			return err
		}
		addCounts(r.Stats, before.Stats)
	}
	if found.Outline != nil {
		r.Outline, r.Again = found.Outline.Encode(), found.Outline.Rows == 0 || found.Outline.Open
	}
	if request.Sitemap == 0 && p.isBarren(found) {
		p.countEmpty(request, found, r)
	}
	if paginated {
		w.addNextPage(request, found, r)
	}
	return nil
}

// countEmpty counts what is plain at once. The rest waits for the end of the crawl, when the page can be compared with others.
func (p *page) countEmpty(request Request, found *yield, r *result) {
	r.Again = true
	switch {
	case request.Via == ViaPagination || found.Entries > 0:
	case found.Sifted || found.Outline != nil && found.Outline.Verdict == outline.Stated:
		p.countCleanZero(r)
	default:
		r.count(stat.Empty)
		r.count(stat.Of(stat.Empty, p.name))
	}
}

func (p *page) countCleanZero(r *result) {
	for _, item := range p.leadsTo {
		r.count(stat.Of(stat.CleanZero, item))
	}
}

// allKnown reports whether a page has items, its own or handed on, or else links, and all were loaded before.
func (w *Worker) allKnown(r *result) (bool, error) {
	ids := map[string][]string{}
	for _, item := range r.items {
		ids[item.kind.Name] = append(ids[item.kind.Name], item.ID)
	}
	for _, link := range r.links {
		if len(r.items) == 0 || link.Completes {
			ids[""] = append(ids[""], link.ID.String())
		}
	}
	for item, batch := range ids {
		if known, err := w.job.Journal.Known(w.ctx, item, batch); !known {
			return false, err
		}
	}
	return len(ids) > 0, nil
}

// admitLinks keeps the links that are in scope and within the limits.
func (c *Crawler) admitLinks(from Request, found *yield, r *result) {
	if found.Invalid > 0 {
		r.Stats[stat.LinksInvalid] += found.Invalid
	}
	r.links = make([]Request, 0, len(found.Links)+1)
	for _, link := range found.Links {
		link.Parent, link.Depth = r.ID, from.Depth
		if from.Sitemap == 0 {
			link.Depth++
		}
		if refusal := c.refuse(link); refusal != "" {
			r.count(refusal)
		} else {
			r.links = append(r.links, c.identify(link))
		}
	}
	if len(r.links) > 0 {
		r.Stats[stat.LinksOffered] += int64(len(r.links))
	}
}

// refuse returns the stat under which a link is filtered, or "".
func (c *Crawler) refuse(link Request) string {
	switch {
	case len(link.URL) > MaxURLLength:
		return stat.LinksTooLong
	case !c.scope.contains(c.secrets.Reveal(link.URL)):
		return stat.LinksOffsite
	case c.spider.MaxDepth != nil && link.Depth > *c.spider.MaxDepth:
		return stat.LinksTooDeep
	}
	return ""
}

func (c *Crawler) addNextPage(request Request, found *yield, r *result) {
	next, cut := c.pages[request.Page].nextPage(request, found)
	if cut != "" {
		r.note(stat.PaginateLost, cut)
	}
	if next == nil {
		return
	}
	if refusal := c.refuse(*next); refusal != "" {
		r.count(refusal)
		r.note(stat.PaginateLost, "the next page is out of scope or its URL is too long: "+prose.Clip(200, next.URL))
		return
	}
	next.Parent = r.ID
	r.count(stat.LinksOffered)
	r.links = append(r.links, c.identify(*next))
}
