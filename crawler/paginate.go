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

// checkPromise fails a page that a next link or cursor led to, if it cannot be
// the page that was promised. Ending there would pass a part off as the whole.
func (p *page) checkPromise(request Request, found *yield) *fetch.Failure {
	switch {
	case request.Via != ViaPagination || p.paginate.isNumbered():
	case found.lists() && found.Digest == request.Previous && found.Next != nil && p.paginate.param != "":
		return &fetch.Failure{Reason: "repeated_page", Err: fmt.Errorf("the cursor gave the page before again; is the site's parameter really %q?", p.paginate.param)}
	case found.lists() || found.Next != nil || found.Outline != nil && found.Outline.Verdict == outline.Stated:
	case p.format == extract.JSON && found.Outline.Verdict != outline.Foreign:
	case request.Rowless == 0:
		return &fetch.Failure{Reason: "no_rows", Retry: true, Err: errors.New("a next link led to a page with neither rows nor a next link, such as a captcha; if the site always ends so, say by `empty` what that page shows")}
	}
	return nil
}

// mostRowless is how many pages without rows end a pagination whose pages all name a next one:
// a year of an empty calendar, or many more of an API, which may filter as it scans.
func (p *page) mostRowless() int {
	if p.format == extract.JSON {
		return 100
	}
	return 12
}

// nextPage returns the request for the page after one, or nil. cut says why there is none, if there should be.
func (p *page) nextPage(request Request, found *yield) (next *Request, cut string) {
	switch {
	case found.Next != nil && found.lists():
		next = new(*found.Next)
	case found.Next != nil && request.Rowless+1 < p.mostRowless():
		next = new(*found.Next)
		next.Rowless = request.Rowless + 1
	case p.paginate.isNumbered() && found.lists():
		next = new(p.paginate.shifted(Request{URL: request.URL, Method: request.Method, Body: request.Body, Position: request.Position}, 1))
	case found.Next != nil && p.format == extract.JSON:
		return nil, fmt.Sprintf("%d pages in a row had a cursor and no rows", p.mostRowless())
	default:
		return nil, ""
	}
	next.Series, next.Position = request.series(), request.Position+1
	next.First, next.Second, next.Previous = cmp.Or(request.First, found.Digest), request.Second, found.Digest
	if request.Position == 1 {
		next.Second = found.Digest
	}
	next.Fullest, next.Dwindled = max(request.Fullest, found.Entries), found.Entries < request.Fullest && !p.sifts()
	next.Page, next.Depth, next.Carry, next.Via = request.Page, request.Depth, request.Carry, ViaPagination
	return next, ""
}
