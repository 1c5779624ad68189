package crawler

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/crawlgate/crawlgate/crawler/internal/fetch"
	"github.com/crawlgate/crawlgate/internal/sheet"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/items"
)

// IsURL reports whether the import's CSV is on the web, and not a file.
func (i Import) IsURL() bool {
	return strings.HasPrefix(i.CSV, "http://") || strings.HasPrefix(i.CSV, "https://")
}

func (c *Crawler) readCSV(ctx context.Context, source *importer, add func(importedRow) error) (err error) {
	var file *os.File
	if source.IsURL() {
		file, err = c.download(ctx, source)
	} else {
		file, err = os.Open(source.CSV)
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	content, err := fetch.Gunzip(file)
	if err == nil {
		content, err = fetch.Gunzip(content) // a server may pack a .gz file again
	}
	if err == nil {
		err = source.readRecords(content, add)
	}
	if malformed, ok := errors.AsType[*sheet.Error](err); ok {
		return c.badImport(source, malformed)
	} else if damaged, ok := errors.AsType[*fetch.GzipError](err); ok {
		return c.badImport(source, damaged)
	}
	return err
}

func (c *Crawler) badImport(source *importer, fault error) *Halt {
	return &Halt{Reason: stat.BadInput, Message: fmt.Sprintf("import %s: %v", c.secrets.Hide(source.shown), fault)}
}

func (source *importer) readRecords(content io.Reader, add func(importedRow) error) error {
	options := sheet.Options{Columns: slices.Sorted(maps.Keys(source.page.byName)), Encoding: source.Encoding}
	if source.Separator != "" {
		options.Separator = []rune(source.Separator)[0]
	}
	reader, err := sheet.Open(content, options)
	if err != nil {
		return err
	}
	t := source.page.item
	holdsJSON := make([]bool, len(reader.Header))
	for column, name := range reader.Header {
		i := t.Index(name)
		holdsJSON[column] = i >= 0 && (t.Fields[i].List || t.Fields[i].Kind == items.JSON)
	}
	var object []byte
	var totals sheet.Totals
	var held importedRow // each row waits for the next, which helps to tell a total
	var heldCells []string
	for {
		cells, line, err := reader.Next()
		atEnd := errors.Is(err, io.EOF)
		if heldCells != nil && (err == nil || atEnd) {
			held.total = totals.Is(heldCells, cells)
			err = add(held)
		}
		if atEnd && errors.Is(err, io.EOF) {
			return nil
		} else if err != nil || atEnd {
			return err
		}
		object = append(object[:0], '{')
		for column, cell := range cells {
			if column > 0 {
				object = append(object, ',')
			}
			object = append(items.TextValue(reader.Header[column]).AppendJSON(object), ':')
			switch {
			case cell == "":
				object = append(object, "null"...)
			case holdsJSON[column] && strings.ContainsAny(cell[:1], `[{"`) && gjson.Valid(cell):
				object = append(object, cell...)
			default:
				object = items.TextValue(cell).AppendJSON(object)
			}
		}
		held, heldCells = importedRow{json: string(append(object, '}')), place: "line=" + strconv.Itoa(line), semicolon: reader.Separator == ';'}, cells
	}
}

// download fetches a CSV into a file without a name, so that only a whole one is read.
func (c *Crawler) download(ctx context.Context, source *importer) (*os.File, error) {
	address, err := parseAddress(source.CSV)
	if err != nil {
		return nil, err
	}
	file, err := unnamedFile()
	if err != nil {
		return nil, err
	}
	client := c.newClient(ctx)
	defer client.Close()
	redirects := redirectRules{most: MaxRedirects, find: httpRedirect, mayAsk: anyHost, trusted: noHost}
	send := func(h hop) (*fetch.Response, error) {
		request := fetch.Request{Method: http.MethodGet, URL: h.address, Header: http.Header{}}
		if redirects.mayCarry(address, h.address) {
			request.Header = source.header()
		}
		return client.Download(request, file)
	}
	if err := keepTrying(ctx, *c.spider.Retries, func() error {
		response, _, err := redirects.follow(send, hop{address: address})
		if err == nil && response.Status != http.StatusOK { // such as a part of the file, or a promise of it
			return refusal(response)
		}
		return err
	}); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// header returns the headers and the credentials for the CSV's own host.
func (i Import) header() http.Header {
	header := http.Header{}
	if authorization := basicAuthorization(i.CSV); authorization != "" {
		header.Set("Authorization", "Basic "+authorization)
	}
	for name, value := range i.Headers {
		header.Set(name, value)
	}
	return header
}
