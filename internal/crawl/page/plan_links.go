package page

import (
	"cmp"
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"slices"

	"golang.org/x/net/http/httpguts"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/problem"
)

// No CSS looks like this.
var writtenURL = regexp.MustCompile(`^(?:https?://|\.{0,2}/|\?|\$\{|[\w-]+/|[\w-]+\.(?:php|aspx?|html?|jsp|json)\b)`)

func isUnset(selector extract.Selector) bool { return reflect.ValueOf(selector).IsZero() }

func (p *plan) compileFollow(spec FollowSpec, path problem.Path) (link *extract.Query, send sending) {
	switch {
	case spec.URL != nil && spec.Form != nil || !isUnset(spec.Selector) && (spec.URL != nil || spec.Form != nil):
		p.problems.Add(path, "a follow has one of url, form and a selector of links")
	case spec.Form != nil && (spec.Method != "" || spec.Body != nil):
		p.problems.Add(path, "a form has its own method and body; say by values what to type into it")
	case spec.Form == nil && spec.Values != nil:
		p.problems.Add(path.In("values"), "values are typed into a form, so they need form")
	case spec.Method != "" && !httpguts.ValidHeaderFieldName(spec.Method):
		p.problems.Add(path.In("method"), "%q is not an HTTP method", spec.Method)
	}
	switch {
	case spec.Form != nil:
		link = p.compileForm(*spec.Form, spec.Values, &send, path)
	case spec.URL == nil:
		link = p.compile(spec.Selector, extract.Links, path)
	case writtenURL.MatchString(spec.URL.CSS):
		link = p.compile(extract.Selector{Value: spec.URL.CSS}, extract.Links, path.In("url"))
	default:
		link = p.compile(*spec.URL, extract.Links, path.In("url"))
	}
	if spec.Body != nil {
		send.body = p.compilePart(*spec.Body, extract.Whole, &send, path.In("body"))
	}
	send.method, send.headers = MethodOf(spec.Method, spec.Body != nil), map[string]*extract.Query{}
	for _, name := range slices.Sorted(maps.Keys(spec.Headers)) {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(spec.Headers[name].Value) {
			p.problems.Add(path.In("headers", name), "the header %q has a character that HTTP does not allow, such as a line break", name)
		}
		send.headers[http.CanonicalHeaderKey(name)] = p.compilePart(spec.Headers[name], extract.One, &send, path.In("headers", name))
	}
	return link, send
}

func (p *plan) compileForm(form extract.Selector, values map[string]extract.Selector, send *sending, path problem.Path) *extract.Query {
	if form.Needs() != extract.Markup {
		p.problems.Add(path.In("form"), "form selects a form or one of its buttons, so it needs css or xpath")
	}
	send.isForm, send.values, p.hasForms = true, map[string]*extract.Query{}, true
	for _, name := range slices.Sorted(maps.Keys(values)) {
		send.values[name] = p.compilePart(values[name], extract.List, send, path.In("values", name))
	}
	return p.compile(form, extract.Rows, path.In("form"))
}

func (p *plan) compilePart(selector extract.Selector, use extract.Use, send *sending, path problem.Path) *extract.Query {
	if isUnset(selector) {
		return nil
	}
	query := p.compile(selector, use, path)
	send.readsRow = send.readsRow || query.Reads != nil
	return query
}

func (p *plan) compilePagination(spec PaginateSpec, path problem.Path) *pagination {
	compiled := &pagination{kind: p.Kind, param: spec.Param, start: *cmp.Or(spec.Start, new(int64(1))), step: cmp.Or(spec.Step, 1), untilKnown: spec.Until != ""}
	switch {
	case spec.Form != nil && (spec.Next == nil || spec.Param != "" || spec.Start != nil || spec.Step != 0):
		p.problems.Add(path, "a form is sent again for as long as next matches, so it needs next, and takes no param, start or step")
	case spec.Form != nil:
		compiled.form, compiled.next = p.compileForm(*spec.Form, spec.Values, &compiled.send, path), p.compile(*spec.Next, extract.One, path.In("next"))
	case spec.Values != nil:
		p.problems.Add(path.In("values"), "values are typed into a form, so they need form")
	case spec.Next == nil && spec.Param == "":
		p.problems.Add(path, "paginate needs param, for numbered pages, or next")
	case spec.Next == nil && p.item != nil && p.rows == nil:
		p.problems.Add(path, "numbered pages end at the first one without rows, so the page needs rows")
	case spec.Next != nil && (spec.Start != nil || spec.Step != 0):
		p.problems.Add(path, "start and step number the pages, so they do not go with next")
	case spec.Next != nil && spec.Param != "":
		compiled.next = p.compile(*spec.Next, extract.One, path.In("next"))
	case spec.Next != nil:
		compiled.next = p.compile(*spec.Next, extract.Links, path.In("next"))
	}
	if compiled.untilKnown && p.item != nil && len(p.item.Key) == 0 {
		p.problems.Add(path.In("until"), "until: known compares keys, so %s needs a key", p.item.Name)
	}
	return compiled
}
