package crawler

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/crawlgate/crawlgate/crawler/extract"
	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/items"
)

const (
	importBatchRows  = 2000
	importBatchBytes = 2 << 20
)

// importer is a compiled Import. Each row is handed on as a JSON object, so an
// import has the selectors, contract and validation of a JSON page.
type importer struct {
	Import
	page  *page
	shown string // where its items come from, in place of a URL
}

// importedRow is one row as JSON, and where it is in its source.
type importedRow struct {
	json      string
	place     string // such as "line=12"
	semicolon bool
	total     bool // a spreadsheet's last row, which sums the others up
}

func (c *Crawler) compileImports(problems *problem.List) {
	for n, spec := range c.spider.Imports {
		path := problem.Path{"imports"}.At(n)
		source := &importer{Import: spec, shown: cmp.Or(userInfo.ReplaceAllStringFunc(spec.CSV, withoutUser), "mongodb:"+spec.Collection)}
		if spec.Item == "" {
			problems.Add(path, "an import needs item: the item type that its rows become")
			continue
		}
		for name, selector := range spec.Fields {
			if selector.CSS+selector.XPath != "" {
				problems.Add(path.In("fields", name), `an imported row is not HTML; to read a column write {json: "$['%s']"}`, cmp.Or(selector.CSS, "NAME"))
				spec.Fields = nil
			}
		}
		source.page = c.compilePage("import", Page{Item: spec.Item, Rows: &Selector{JSON: "$"}, Fields: spec.Fields}, path, problems)
		c.checkCarried(source.page, problems)
		switch {
		case (spec.CSV == "") == (spec.MongoDB == ""):
			problems.Add(path, "an import has either csv or mongodb")
		case spec.CSV != "" && (spec.Collection != "" || spec.Filter != nil || spec.Sort != nil), spec.MongoDB != "" && (spec.Separator+spec.Encoding != "" || spec.Headers != nil):
			problems.Add(path, "collection, filter and sort go with mongodb; separator, encoding and headers go with csv")
		case spec.Separator != "" && utf8.RuneCountInString(spec.Separator) != 1:
			problems.Add(path.In("separator"), `a separator is one character, such as ";" or "\t"`)
		case spec.IsURL():
			_, err := parseAddress(source.shown)
			problems.Nest(path.In("csv"), err)
		case spec.MongoDB != "":
			source.checkMongo(path, problems)
		}
		checkEncoding(spec.Encoding, path, problems)
		checkHeaders(spec.Headers, path.In("headers"), problems)
		c.imports = append(c.imports, source)
	}
}

func withoutUser(schemeAndUser string) string {
	scheme, _, _ := strings.Cut(schemeAndUser, "://")
	return scheme + "://"
}

var errEnough = errors.New("max_items is reached")

// importRows feeds an import to the journal in batches that stand in for pages. A last Record marks it as whole.
func (r *Run) importRows(source *importer, number int) error {
	w := r.w
	before, err := readTally(w.ctx, w.job.Journal)
	if err == nil {
		err = r.begin(before.counts)
	}
	if err != nil {
		return err
	}
	batch := importBatch{w: w, source: source, number: number, shown: w.secrets.HideInRequest(source.shown)}
	batch.start()
	if source.CSV != "" {
		err = w.readCSV(w.ctx, source, batch.add)
	} else {
		err = w.readCollection(w.ctx, source, batch.add)
	}
	if err == nil || errors.Is(err, errEnough) {
		if err = batch.flush(); err == nil || errors.Is(err, errEnough) {
			err = w.own.wait(w.ctx)
		}
	}
	if err == nil {
		batch.result.Stats[stat.Of(stat.Imported, strconv.Itoa(number))] = int64(batch.sequence)
		if err = batch.flush(); err == nil || errors.Is(err, errEnough) {
			err = w.own.wait(w.ctx)
		}
	}
	if _, halted := errors.AsType[*Halt](err); err != nil && !halted {
		return fmt.Errorf("import %s: %w", batch.shown, err)
	}
	return err
}

// isImported reports whether all of an import's Records are there. The last of them says how many there should be.
func isImported(counts map[string]int64, number int) bool {
	expected := counts[stat.Of(stat.Imported, strconv.Itoa(number))]
	return expected > 0 && counts[stat.Of(stat.ImportBatches, strconv.Itoa(number))] == expected
}

func (r *Run) importsAreWhole(counts map[string]int64) bool {
	for n := range r.w.imports {
		if !isImported(counts, n+1) {
			return false
		}
	}
	return true
}

type importBatch struct {
	w           *Worker
	source      *importer
	shown       string
	number      int
	sequence    uint64
	rows, bytes int
	result      *result
	extraction  extraction
}

func (b *importBatch) start() {
	record := Record{URL: b.shown, Import: b.number, Stats: map[string]int64{stat.Of(stat.ImportBatches, strconv.Itoa(b.number)): 1}}
	// IDs in sequence keep the rows of an item without a key in the order of their source.
	binary.BigEndian.PutUint64(record.ID[:8], uint64(b.number))
	binary.BigEndian.PutUint64(record.ID[8:], b.sequence)
	b.sequence, b.rows, b.bytes, b.result = b.sequence+1, 0, 0, &result{Record: record, ticket: b.w.own}
	b.extraction = extraction{Crawler: b.w.Crawler, page: b.source.page}
	b.extraction.document = &extract.Document{ShownURL: b.shown, Header: http.Header{}, FetchedAt: time.Now()}
}

func (b *importBatch) add(row importedRow) error {
	e, r := &b.extraction, b.result
	e.Rows = e.Rows[:0]
	if e.readRow(extract.JSONRow(e.document, row.json)); row.semicolon {
		markSemicolon(e.Rows[0].Fields, e.page.item.Fields)
	}
	e.Rows[0].Total, r.URL = row.total, b.shown+"#"+row.place
	err := b.w.validateRows(e.Rows, b.rows, r)
	r.URL = b.shown
	if b.rows, b.bytes = b.rows+1, b.bytes+len(row.json); err == nil && (b.rows == importBatchRows || b.bytes >= importBatchBytes) {
		return b.flush()
	}
	return err
}

func markSemicolon(found []items.Raw, fields []items.Field) {
	for i, field := range fields {
		for n := range found[i] {
			if field.Kind != items.JSON && found[i][n].Origin != items.FromJSON {
				found[i][n].Origin = items.FromSemicolonFile
			}
		}
	}
}

func (b *importBatch) flush() error {
	w := b.w
	w.own.open.Add(1)
	if err := w.committer.take(b.result); err != nil {
		return err
	}
	if b.start(); w.spider.MaxItems > 0 {
		if counts, err := w.job.Frontier.Counts(w.ctx); err != nil || counts[stat.OverLimit] > 0 {
			return cmp.Or(err, errEnough)
		}
	}
	return context.Cause(w.ctx)
}
