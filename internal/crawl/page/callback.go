package page

import (
	"fmt"

	"golang.org/x/net/html"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/rows"
	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/items"
)

func (e *Reading) callParse() error {
	emitted, links := len(e.Rows), len(e.Links)
	err := e.kind.parse(e)
	e.Entries += len(e.Rows) - emitted + len(e.Links) - links
	for _, row := range e.Rows[emitted:] {
		for _, raw := range row.Fields {
			e.addToDigest(raw)
		}
	}
	for _, link := range e.Links[links:] {
		e.addToDigest(items.Raw{{Text: link.URL}})
	}
	return err
}

// Tree returns the page as HTML or XML, and parses it if no selector has needed that.
func (e *Reading) Tree() (*html.Node, error) {
	if e.document.Tree() != nil {
		return e.document.Tree(), nil
	}
	e.base = ""
	err := e.document.Parse(e.Snapshot.Body, extract.Markup, e.reader.Encoding)
	return e.document.Tree(), err
}

// Emit adds an item from a struct.
func (e *Reading) Emit(item any) error {
	for _, t := range e.reader.Declared {
		if fields, ok := t.Raw(item); ok {
			e.addRow(e.reader.Types[t.Name], rows.Found{Fields: fields})
			return nil
		}
	}
	return fmt.Errorf("a %T was emitted, but no item type was made of it with items.Of", item)
}

// EmitText adds an item from its fields' text.
func (e *Reading) EmitText(item string, fields map[string]string) error {
	t := e.reader.Types[item]
	if t == nil {
		return fmt.Errorf("unknown item %q%s", item, problem.Suggest(item, e.reader.Types.Names()))
	}
	row := rows.Found{Fields: make([]items.Raw, len(t.Fields))}
	for name, text := range fields {
		if i := t.Index(name); i >= 0 {
			row.Fields[i] = items.Raw{{Text: text}}
		} else {
			row.Extra = append(row.Extra, journal.Extra{Name: name, Text: new(e.reader.Secrets.HideInData(items.CleanText(text)))})
		}
	}
	e.addRow(t, row)
	return nil
}

// Follow adds a request, whose URL may be relative.
func (e *Reading) Follow(request journal.Request, carry map[string]string) error {
	if e.reader.Kinds[request.Page] == nil {
		return fmt.Errorf("unknown page %q%s", request.Page, problem.Suggest(request.Page, e.reader.KindNames()))
	}
	request.Body = e.reader.Secrets.HideInRequest(request.Body)
	for name, text := range carry {
		if request.Carry == nil {
			request.Carry = map[string]items.Raw{}
		}
		request.Carry[name] = items.Raw{{Text: e.reader.Secrets.HideInData(items.CleanText(text))}}
	}
	e.addLink(request.URL, request)
	return nil
}
