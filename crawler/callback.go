package crawler

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/PuerkitoBio/goquery"

	"github.com/crawlgate/crawlgate/crawler/extract"
	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/items"
)

// Response is a fetched page, as a Parse callback sees it. It and its Body are
// valid only during the call. A mistake in a call to one of its methods loses
// the page, with that mistake as the reason.
type Response struct {
	Snapshot
	extraction *extraction
	err        error
}

// Link is a request that a callback makes.
type Link struct {
	URL    string // absolute, or relative to the page
	Page   string
	Method string // default GET, or POST with a body
	Body   string
	Carry  map[string]string // text for the fields of the next page's item
}

func (e *extraction) callParse(snapshot Snapshot) error {
	rows, links := len(e.Rows), len(e.Links)
	response := &Response{Snapshot: snapshot, extraction: e}
	err := e.page.parse(response)
	e.Entries += len(e.Rows) - rows + len(e.Links) - links
	for _, row := range e.Rows[rows:] {
		for _, raw := range row.Fields {
			e.addToDigest(raw)
		}
	}
	for _, link := range e.Links[links:] {
		e.addToDigest(items.Raw{{Text: link.URL}})
	}
	return errors.Join(err, response.err)
}

// HTML returns the page's tree. The page is parsed once, however often this is called.
func (r *Response) HTML() *goquery.Selection {
	e := r.extraction
	if e.document.Tree() == nil {
		if err := e.document.Parse(r.Body, extract.Markup, e.spider.Encoding); err != nil {
			r.err = err
			return &goquery.Selection{}
		}
		e.base = ""
	}
	return goquery.NewDocumentFromNode(e.document.Tree()).Selection
}

// Carried returns the text of a field that the link to this page carried, or "".
func (r *Response) Carried(field string) string {
	if raw := r.Carry[field]; len(raw) > 0 {
		return raw[0].Text
	}
	return ""
}

// Emit yields an item: a struct, or a pointer to one, that was declared with items.Of.
func (r *Response) Emit(item any) {
	e := r.extraction
	for _, t := range e.spider.Items {
		if fields, ok := t.Raw(item); ok {
			e.addRow(e.types[t.Name], foundRow{Fields: fields})
			return
		}
	}
	r.err = fmt.Errorf("a %T was emitted, but no item type was made of it with items.Of", item)
}

// EmitText yields an item from its fields' text, which is converted as a selector's would be.
func (r *Response) EmitText(item string, fields map[string]string) {
	t := r.extraction.types[item]
	if t == nil {
		r.err = fmt.Errorf("unknown item %q%s", item, problem.Suggest(item, slices.Sorted(maps.Keys(r.extraction.types))))
		return
	}
	row := foundRow{Fields: make([]items.Raw, len(t.Fields))}
	for name, text := range fields {
		if i := t.Index(name); i >= 0 {
			row.Fields[i] = items.Raw{{Text: text}}
		} else {
			row.Extra = append(row.Extra, Extra{name, new(r.extraction.secrets.HideInData(items.CleanText(text)))})
		}
	}
	r.extraction.addRow(t, row)
}

// Follow asks for a page. Scope, robots.txt and dedupe apply as they do to any link.
func (r *Response) Follow(link Link) {
	e := r.extraction
	if e.pages[link.Page] == nil {
		r.err = fmt.Errorf("unknown page %q%s", link.Page, problem.Suggest(link.Page, slices.Sorted(maps.Keys(e.pages))))
		return
	}
	request := Request{Page: link.Page, Method: strings.ToUpper(link.Method), Body: e.secrets.HideInRequest(link.Body)}
	if request.Body != "" && request.Method == "" {
		request.Method = "POST"
	}
	for name, text := range link.Carry {
		if request.Carry == nil {
			request.Carry = map[string]items.Raw{}
		}
		request.Carry[name] = items.Raw{{Text: e.secrets.HideInData(items.CleanText(text))}}
	}
	e.addLink(link.URL, request)
}
