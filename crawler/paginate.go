package crawler

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/crawlgate/crawlgate/crawler/extract"
	"github.com/crawlgate/crawlgate/crawler/internal/fetch"
	"github.com/crawlgate/crawlgate/crawler/internal/outline"
	"github.com/crawlgate/crawlgate/crawler/internal/weburl"
	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/items"
)

// pagination is a compiled Paginate.
type pagination struct {
	param       string
	start, step int64
	next        *extract.Query // nil where pages are numbered
	untilKnown  bool
}

func (p *page) compilePagination(spec Paginate, path problem.Path, problems *problem.List) *pagination {
	compiled := &pagination{param: spec.Param, start: *cmp.Or(spec.Start, new(int64(1))), step: cmp.Or(spec.Step, 1), untilKnown: spec.Until != ""}
	switch {
	case spec.Next == nil && spec.Param == "":
		problems.Add(path, "paginate needs param, for numbered pages, or next")
	case spec.Next == nil && p.item != nil && p.rows == nil:
		problems.Add(path, "numbered pages end at the first one without rows, so the page needs rows")
	case spec.Next != nil && (spec.Start != nil || spec.Step != 0):
		problems.Add(path, "start and step number the pages, so they do not go with next")
	case spec.Next != nil && spec.Param != "":
		compiled.next = p.compile(*spec.Next, extract.One, path.In("next"), problems)
	case spec.Next != nil:
		compiled.next = p.compile(*spec.Next, extract.Links, path.In("next"), problems)
	}
	if compiled.untilKnown && p.item != nil && len(p.item.Key) == 0 {
		problems.Add(path.In("until"), "until: known compares keys, so %s needs a key", p.item.Name)
	}
	return compiled
}

// first gives a numbered page its first number, unless it has a number.
func (p *pagination) first(request Request) Request {
	if _, numbered := p.number(request); p.next != nil || numbered {
		return request
	}
	return p.with(request, items.Match{Text: strconv.FormatInt(p.start, 10), Origin: items.FromJSON})
}

// isFirst reports whether a request is for the first page, as far as can be told.
func (p *pagination) isFirst(request Request) bool {
	number, _ := p.number(request)
	return !p.isNumbered() || number <= 1
}

// shifted returns the request for the numbered page that lies this many pages on.
func (p *pagination) shifted(request Request, pages int64) Request {
	number, numbered := p.number(request)
	if !numbered { // a redirect has dropped it
		number = p.start + int64(request.Position)*p.step
	}
	return p.with(request, items.Match{Text: strconv.FormatInt(number+pages*p.step, 10), Origin: items.FromJSON})
}

func (p *pagination) number(request Request) (int64, bool) {
	_, query, _ := strings.Cut(request.URL, "?")
	text, _ := formValue(query, p.param)
	if isJSONBody(request.Body) {
		text = cmp.Or(gjson.Get(request.Body, p.param).String(), text)
	} else if inBody, found := formValue(request.Body, p.param); found {
		text = inBody
	}
	number, err := strconv.ParseInt(text, 10, 64)
	return number, err == nil
}

// with sets the parameter: in the body if the body has it, and otherwise in the query.
func (p *pagination) with(request Request, value items.Match) Request {
	if member := gjson.Get(request.Body, p.param); isJSONBody(request.Body) && member.Index > 0 {
		if value.Origin != items.FromJSON || member.Type == gjson.String {
			// An escaped $ keeps a cursor from naming a secret.
			value.Text = strings.ReplaceAll(string(items.TextValue(value.Text).AppendJSON(nil)), "${", `\u0024{`)
		}
		request.Body = request.Body[:member.Index] + value.Text + request.Body[member.Index+len(member.Raw):]
	} else if _, found := formValue(request.Body, p.param); found {
		request.Body = setFormValue(request.Body, p.param, value.Text)
	} else {
		path, query, _ := strings.Cut(request.URL, "?")
		request.URL = path + "?" + setFormValue(query, p.param, value.Text)
	}
	return request
}

// namesNumber reports whether a URL has a number anywhere in its path or query, as it should after a redirect that keeps the page.
func namesNumber(address string, number int64) bool {
	_, path := weburl.Split(address)
	return strings.Contains(path, strconv.FormatInt(number, 10))
}

func formValue(form, name string) (string, bool) {
	values, _ := url.ParseQuery(form) // the pairs that do parse are enough
	return values.Get(name), values.Has(name)
}

// setFormValue leaves the other pairs exactly as they were written.
func setFormValue(form, name, value string) string {
	pairs, pair := strings.Split(form, "&"), url.QueryEscape(name)+"="+url.QueryEscape(value)
	for i := range pairs {
		if _, found := formValue(pairs[i], name); found {
			pairs[i] = pair
			return strings.Join(pairs, "&")
		}
	}
	return strings.TrimPrefix(form+"&"+pair, "&")
}

// findNext reads the next page's URL or cursor.
func (e *extraction) findNext(root extract.Node) {
	p := e.page.paginate
	found, _ := p.next.Find(root, nil)
	if len(found) == 0 || strings.TrimSpace(found[0].Text) == "" || found[0] == (items.Match{Text: "false", Origin: items.FromJSON}) {
		return
	}
	if p.param != "" {
		next := p.with(Request{URL: e.request.URL, Method: e.request.Method, Body: e.request.Body}, found[0])
		next.URL, next.Body = e.secrets.HideInRequest(e.secrets.Reveal(next.URL)), e.secrets.HideInRequest(e.secrets.Reveal(next.Body))
		e.Next = &next
		return
	}
	links := len(e.Links)
	if e.addLink(found[0].Text, Request{}); len(e.Links) > links {
		e.Next, e.Links = new(e.Links[links]), e.Links[:links]
	}
}

func (p *pagination) isNumbered() bool { return p != nil && p.next == nil }

// repeats reports whether a page shows the pagination's first page again or, for a number,
// the one before. Many sites do so past their end.
func (p *pagination) repeats(request Request, found *yield) bool {
	return request.Via == ViaPagination && found.lists() && (found.Digest == request.First || found.Digest == request.Previous && p.isNumbered())
}

// isStale reports whether a next link has led to the rows of the page before. Without a key they may merely be equal.
func (p *page) isStale(request Request, found *yield) bool {
	return request.Via == ViaPagination && !p.paginate.isNumbered() && found.Entries > 0 && found.Digest == request.Previous && (p.item == nil || len(p.item.Key) > 0)
}

// misgiving says why a pagination may lack rows, in the light of one of its pages; or else it returns "".
// address is where the request has led, and ends is set on the last page.
func (p *page) misgiving(request Request, found *yield, address string, ends bool) string {
	number, seen := outline.PageNumber(request.URL), request.Seen
	// A link from a short page may lead anywhere, and one to the first page is how some lists end.
	promised := request.Via == ViaPagination && !p.paginate.isNumbered() && !request.Dwindled && request.Rowless == 0 && number != 1
	if !p.paginate.repeats(request, found) {
		seen += int64(found.Entries)
	}
	switch total := cmp.Or(request.Total, found.Total); {
	case promised && (p.isStale(request, found) || p.paginate.repeats(request, found) && number > 1):
		return "a next link led to the rows of an earlier page"
	case p.paginate.isNumbered() && request.Position > 1 && request.Promised > 0 && !request.Dwindled && found.lists() && found.Digest == request.First:
		return "a link to a further page led to the first"
	case promised && number > 1 && !namesNumber(address, int64(number)):
		return "a next link led to another page, " + address
	case request.Gap != "" && found.lists() && !p.isStale(request, found) && !p.paginate.repeats(request, found):
		return request.Gap + " has no rows of its own, though later pages have"
	case ends && request.Retried && !found.lists() && !p.paginate.isNumbered():
		return "a page that was lost is now the end, as if its cursor had expired; a new run starts from the first page"
	case ends && seen < total-total/50:
		return fmt.Sprintf("the site counts %d entries, and its pages had %d", total, seen)
	}
	return ""
}

// checkPromise fails a page that a next link or cursor led to, if it cannot be
// the page that was promised. Ending there would pass a part off as the whole.
func (p *page) checkPromise(request Request, found *yield) *fetch.Failure {
	switch {
	case request.Via != ViaPagination || p.paginate.isNumbered():
	case found.lists() && found.Digest == request.Previous && found.Next != nil && p.paginate.param != "":
		return &fetch.Failure{Reason: "repeated_page", Err: fmt.Errorf("the cursor gave the page before again; is the site's parameter really %q?", p.paginate.param)}
	case found.lists() || found.Next != nil || found.Outline != nil && found.Outline.Verdict == outline.Stated:
	case p.format == extract.JSON && found.Verdict != outline.Foreign:
	case request.Rowless == 0:
		return &fetch.Failure{Reason: "no_rows", Retry: true, Err: errors.New("a next link led to a page with neither rows nor a next link, such as a captcha; if the site always ends so, say by `empty` what that page shows")}
	}
	return nil
}

// mostRowless is how many pages without rows end a pagination whose pages all name a next one:
// a year of an empty calendar, or many more of an API, which may filter as it scans.
func (p *page) mostRowless(found *yield) int {
	if found.lists() { // it is stale
		return 3
	} else if p.format == extract.JSON {
		return 100
	}
	return 12
}

// nextPage returns the request for the page after one, or nil. cut says why there is none, if there should be.
func (p *page) nextPage(request Request, found *yield) (next *Request, cut string) {
	ownsRows := found.lists() && !p.isStale(request, found)
	switch {
	case found.Next != nil && (ownsRows || request.Rowless+1 < p.mostRowless(found)):
		next = new(*found.Next)
	case p.paginate.isNumbered() && found.lists():
		next = new(p.paginate.shifted(Request{URL: request.URL, Method: request.Method, Body: request.Body, Trail: request.Trail}, 1))
	case found.Next != nil && p.format == extract.JSON && !found.lists():
		return nil, fmt.Sprintf("%d pages in a row had a cursor and no rows", p.mostRowless(found))
	default:
		return nil, ""
	}
	next.Trail = Trail{
		Series: request.series(), Position: request.Position + 1,
		First: cmp.Or(request.First, found.Digest), Second: request.Second, Previous: found.Digest,
		Fullest: max(request.Fullest, found.Entries), Dwindled: found.Entries < request.Fullest && !p.sifts(),
		Promised: found.Promised, Seen: request.Seen + int64(found.Entries), Total: cmp.Or(request.Total, found.Total),
	}
	if request.Position == 1 {
		next.Second = found.Digest
	}
	if !ownsRows {
		next.Rowless, next.Gap = request.Rowless+1, request.Gap
		// An unreadable page fails by itself, and a calendar may well have an empty month.
		isExplained := found.Verdict == outline.Foreign || found.Verdict == outline.Stated && outline.PageNumber(request.URL) < 2
		if next.Gap == "" && !isExplained {
			next.Gap = request.URL
		}
	}
	next.Page, next.Depth, next.Carry, next.Via = request.Page, request.Depth, request.Carry, ViaPagination
	return next, ""
}
