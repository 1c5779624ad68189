package sheet

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/problem"
)

// Kind says how a workbook stores a cell.
type Kind uint8

// The kinds.
const (
	Text    Kind = iota // as someone typed it
	Literal             // a number or a truth value, spelt as in JSON
	Time                // a date, with or without a time, in ISO 8601
	Failed              // an error value, such as #N/A
	Note                // text that stands alone below an empty row, as a footer does
)

// Workbook is a Reader of one sheet of an xlsx file. Its lines are the sheet's rows.
type Workbook struct {
	*Reader
	// Dates names the columns in which a bare number, such as 46023, is a date that has lost its look.
	Dates []string

	from1904 bool
	name     string
	matched  int // expected names in the header
	lonely   loneText
	last     typedRow
}

// OpenWorkbook reads a sheet up to its header. Without a name, it takes the visible sheet that has the expected columns.
// It reads the XML itself, since libraries that stream give a cell's value or its look, and never its type.
func OpenWorkbook(file io.ReaderAt, size int64, name string, columns []string) (*Workbook, error) {
	archive, err := zip.NewReader(file, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, explainNoZip(file)
	}
	book, err := readBook(archive)
	if err != nil {
		return nil, damaged(err)
	}
	var names []string
	var best []*Workbook
	var firstErr error
	for _, sheet := range book.sheets {
		names = append(names, sheet.name)
		if name != "" && !strings.EqualFold(strings.TrimSpace(sheet.name), strings.TrimSpace(name)) || name == "" && sheet.hidden {
			continue
		}
		switch found, err := book.open(sheet, columns, nil); {
		case errors.Is(err, errDamaged):
			return nil, err
		case found == nil:
			firstErr = cmp.Or(firstErr, err)
		default:
			best = append(best, found)
		}
	}
	slices.SortStableFunc(best, func(a, b *Workbook) int { return b.matched - a.matched })
	switch {
	case best == nil && name == "" && firstErr == nil:
		return nil, &Error{Cause: "the workbook has no visible sheet; name a hidden one with sheet"}
	case best == nil:
		return nil, cmp.Or[error](firstErr, &Error{Cause: fmt.Sprintf("the workbook has no sheet %q%s", name, problem.Suggest(name, names))})
	case len(best) > 1 && 4*best[1].matched >= 3*best[0].matched: // one that lacks a column may still hold a part of the rows
		return nil, &Error{Cause: fmt.Sprintf("the sheets %q and %q both have the expected columns; set sheet, with one import for each sheet that you want", best[0].name, best[1].name)}
	}
	sheet := book.sheets[slices.Index(names, best[0].name)]
	merges, err := book.merges(sheet)
	if err != nil {
		return nil, damaged(err)
	}
	return book.open(sheet, columns, merges)
}

func explainNoZip(file io.ReaderAt) error {
	start := make([]byte, 4)
	_, _ = file.ReadAt(start, 0) // what cannot be read is no workbook either
	switch string(start) {
	case "PK\x03\x04":
		return &Error{Cause: "the workbook is cut off before its end; copy or save it again"}
	case "\xd0\xcf\x11\xe0":
		return &Error{Cause: "this is an old .xls workbook, or one with a password; save it as .xlsx, without a password"}
	}
	return &Error{Cause: "this is not an xlsx workbook; save it as one or, if it is CSV text, import it with csv"}
}

var errDamaged = errors.New("the workbook cannot be read")

// damaged wraps an *Error too, so that the data is blamed.
func damaged(cause error) error {
	return fmt.Errorf("%w: %w", errDamaged, &Error{Cause: cause.Error() + "; save it again as .xlsx"})
}

// open returns nil and an error for a sheet without such a header. A Workbook may come with an error in its header.
func (b *book) open(sheet sheetPart, columns []string, merges map[int][]merge) (*Workbook, error) {
	stream, err := b.rows(sheet, merges)
	if err != nil {
		return nil, damaged(err)
	}
	var ahead []typedRow
	var sample []row
	for len(ahead) < sampleRows {
		next, err := stream.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		ahead, sample = append(ahead, next), append(sample, next.row)
	}
	w := &Workbook{Reader: &Reader{}, name: sheet.name, from1904: b.from1904}
	if sample == nil {
		return nil, w.locate(&Error{Cause: "it is empty; it needs at least a header"})
	}
	found := layOut(sample, 0, columns)
	if filledWidth(found.header.cells) == 0 || len(columns) > 0 && found.matched == 0 {
		return nil, w.locate(noHeader(found, columns))
	}
	w.HeaderLine, w.written, w.matched, ahead = found.header.line, found.header.cells, found.matched, ahead[len(ahead)-len(found.rows):]
	w.record = func() (cells []string, line int, err error) {
		var next typedRow
		if len(ahead) > 0 {
			next, ahead = ahead[0], ahead[1:]
		} else if next, err = stream.next(); err != nil {
			return nil, 0, err
		}
		next.widen(len(w.written))
		if b.awaitsComputing && !stream.sawResult {
			next.uncomputed = cmp.Or(next.uncomputed, next.zeroResult)
		}
		if next.uncomputed != "" && !next.sums && !IsTotal(next.cells) {
			return nil, next.line, &Error{next.line, "the formula in " + next.uncomputed + " has never been computed; open the workbook in a spreadsheet program, and save it"}
		}
		w.last = next
		return next.cells, next.line, nil
	}
	return w, w.locate(w.Reader.name(found, columns))
}

// Next is Reader.Next, with the sheet's name in its errors.
func (w *Workbook) Next() (cells []string, line int, err error) {
	cells, line, err = w.Reader.Next()
	if err == nil && len(cells) > 1 && w.lonely.isNote(cells, line) {
		if at := w.positions[max(0, filledWidth(cells)-1)]; w.last.kinds[at] == Text {
			w.last.kinds[at] = Note
		}
	}
	for column, cell := range cells {
		if w.Kind(column) == Literal && slices.Contains(w.Dates, w.Header[column]) && dayCount.MatchString(cell) {
			cells[column], w.last.kinds[w.positions[column]] = numberFormat{date: true}.spell(cell, w.from1904)
		}
	}
	return cells, line, w.locate(err)
}

// loneText tells a footer or a heading from data. It must be shown every row, in order.
type loneText struct {
	line           int  // of the row before
	inNote, isData bool // that row was a note; data has had a row of one cell
}

func (l *loneText) isNote(cells []string, line int) bool {
	alone := !slices.ContainsFunc(cells[:max(0, filledWidth(cells)-1)], func(cell string) bool { return !isBlank(cell) })
	l.inNote = alone && !l.isData && l.line > 0 && (l.inNote || line > l.line+1)
	l.line, l.isData = line, l.isData || alone && !l.inNote
	return l.inNote
}

// Kind returns that of a cell of the last row.
func (w *Workbook) Kind(column int) Kind { return w.last.kinds[w.positions[column]] }

// Sums reports whether the last row has a formula that adds up its own column.
func (w *Workbook) Sums() bool { return w.last.sums }

func (w *Workbook) locate(err error) error {
	fault, ok := err.(*Error) //nolint:errorlint // a wrapped one is about the whole file
	if !ok {
		return err
	} else if fault.Line == 0 {
		return &Error{Cause: fmt.Sprintf("sheet %q: %s", w.name, fault.Cause)}
	}
	return &Error{Cause: fmt.Sprintf("sheet %q, row %d: %s", w.name, fault.Line, fault.Cause)}
}
