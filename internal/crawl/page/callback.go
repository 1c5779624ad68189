package page

import (
	"fmt"

	"golang.org/x/net/html"
	"golang.org/x/net/http/httpguts"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/rows"
	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/items"
)

func (reading *Reading) callParse() error {
	emitted, links := len(reading.Rows), len(reading.Links)
	err := reading.kind.parse(reading)
	reading.Entries += len(reading.Rows) - emitted + len(reading.Links) - links
	for _, row := range reading.Rows[emitted:] {
		for _, raw := range row.Fields {
			reading.addToDigest(raw)
		}
	}
	for _, link := range reading.Links[links:] {
		reading.addToDigest(items.Raw{{Text: link.URL + link.Body}})
	}
	return err
}

// Tree returns the page as HTML or XML, and parses it if no selector has needed that.
func (reading *Reading) Tree() (*html.Node, error) {
	if reading.document.Tree() != nil {
		return reading.document.Tree(), nil
	}
	reading.base = ""
	err := reading.document.Parse(reading.Snapshot.Body, extract.Markup, reading.reader.Encoding)
	return reading.document.Tree(), err
}

// Emit adds an item from a struct.
func (reading *Reading) Emit(item any) error {
	for _, t := range reading.reader.Declared {
		if fields, ok := t.Raw(item); ok {
			reading.addRow(reading.reader.Types[t.Name], rows.Found{Fields: fields})
			return nil
		}
	}
	return fmt.Errorf("a %T was emitted, but no item type was made of it with items.Of", item)
}

// EmitText adds an item from its fields' text.
func (reading *Reading) EmitText(item string, fields map[string]string) error {
	t := reading.reader.Types[item]
	if t == nil {
		return fmt.Errorf("unknown item %q%s", item, problem.Suggest(item, reading.reader.Types.Names()))
	}
	row := rows.Found{Fields: make([]items.Raw, len(t.Fields))}
	for name, text := range fields {
		if i := t.Index(name); i >= 0 {
			row.Fields[i] = items.Raw{{Text: text}}
		} else {
			row.Extra = append(row.Extra, journal.Extra{Name: name, Text: new(reading.reader.Secrets.HideInData(items.CleanText(text)))})
		}
	}
	reading.addRow(t, row)
	return nil
}

// Follow adds a request, whose URL may be relative.
func (reading *Reading) Follow(request journal.Request, carry map[string]string) error {
	if reading.reader.Kinds[request.Page] == nil {
		return fmt.Errorf("unknown page %q%s", request.Page, problem.Suggest(request.Page, reading.reader.KindNames()))
	}
	for name, value := range request.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return fmt.Errorf("the header %q has a character that HTTP does not allow, such as a line break", name)
		}
	}
	request = hideIn(request, reading.reader.Secrets)
	for name, text := range carry {
		if request.Carry == nil {
			request.Carry = map[string]items.Raw{}
		}
		request.Carry[name] = items.Raw{{Text: reading.reader.Secrets.HideInData(items.CleanText(text))}}
	}
	reading.addLink(request.URL, new(Shared(request)))
	return nil
}
