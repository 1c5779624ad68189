package imports

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch/web"
	"github.com/crawlgate/crawlgate/internal/crawl/page"
	"github.com/crawlgate/crawlgate/internal/crawl/site"
	"github.com/crawlgate/crawlgate/internal/scratch"
	"github.com/crawlgate/crawlgate/internal/sheet"
	"github.com/crawlgate/crawlgate/items"
)

// CSV is a file on disk, or else at a URL.
type CSV struct {
	Path, URL           string
	Header              http.Header // for the URL's own host
	Separator, Encoding string
	Kind                *page.Kind
}

// Read implements Source.
func (source CSV) Read(ctx context.Context, from *site.Site, add func(Row) error) (err error) {
	var file *os.File
	if source.URL != "" {
		file, err = source.download(ctx, from)
	} else {
		file, err = os.Open(source.Path)
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	content, err := web.Gunzip(file)
	if err == nil {
		content, err = web.Gunzip(content) // a server may pack a .gz file again
	}
	if err == nil {
		err = source.readRecords(content, add)
	}
	if fault, ok := errors.AsType[*sheet.Error](err); ok {
		return malformed{fault}
	} else if fault, ok := errors.AsType[*web.GzipError](err); ok {
		return malformed{fault}
	}
	return err
}

func (source CSV) readRecords(content io.Reader, add func(Row) error) error {
	settings := sheet.Options{Columns: source.Kind.Members(), Encoding: source.Encoding}
	if source.Separator != "" {
		settings.Separator = []rune(source.Separator)[0]
	}
	reader, err := sheet.Open(content, settings)
	if err != nil {
		return err
	}
	t := source.Kind.Item()
	holdsJSON := make([]bool, len(reader.Header))
	for column, name := range reader.Header {
		i := t.Index(name)
		holdsJSON[column] = i >= 0 && (t.Fields[i].List || t.Fields[i].Kind == items.JSON)
	}
	var object []byte
	var totals sheet.Totals
	var held Row // each row waits for the next, which helps to tell a total
	var heldCells []string
	for {
		cells, line, err := reader.Next()
		atEnd := errors.Is(err, io.EOF)
		if heldCells != nil && (err == nil || atEnd) {
			held.Total = totals.Is(heldCells, cells)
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
		held, heldCells = Row{JSON: string(append(object, '}')), Place: "line=" + strconv.Itoa(line), Semicolon: reader.Separator == ';'}, cells
	}
}

// download fetches a CSV into a file without a name, so that only a whole one is read.
func (source CSV) download(ctx context.Context, from *site.Site) (*os.File, error) {
	file, err := scratch.File()
	if err != nil {
		return nil, err
	}
	if err := (fetch.Retries{Most: from.Retries}).Do(ctx, func() error {
		response, err := from.ForFile(source.URL, source.Header).Fetch(fetch.Request{URL: source.URL, Into: file})
		if err == nil && response.Status != http.StatusOK { // a part of the file, or a promise of it, will not do either
			return fetch.Refusal(response)
		}
		return err
	}); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
