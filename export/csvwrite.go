package export

import (
	"strings"
	"unsafe"

	"github.com/crawlgate/crawlgate/items"
)

// csvEncoder exists because encoding/csv cannot tell NULL from empty text.
type csvEncoder struct {
	out     *draft
	columns []Column
	scratch []byte
}

func newCSVEncoder(out *draft, columns []Column) encoder {
	out.chunk = appendHeader(out.chunk, columns)
	return &csvEncoder{out: out, columns: columns}
}

func appendHeader(dst []byte, columns []Column) []byte {
	for i, column := range columns {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendCell(dst, column.Name, looksLikeFormula(column.Name))
	}
	return append(dst, '\n')
}

func (e *csvEncoder) encode(row items.Row) error {
	dst := e.out.chunk
	for i := range row {
		if i > 0 {
			dst = append(dst, ',')
		}
		switch value, column := &row[i], &e.columns[i]; {
		case value.IsNull():
		case column.IsText():
			dst = appendCell(dst, value.Text(), looksLikeFormula(value.Text()))
		case column.List || column.Kind == items.JSON:
			e.scratch = value.AppendJSON(e.scratch[:0])
			dst = appendCell(dst, viewAsText(e.scratch), false)
		default:
			dst = value.AppendString(dst)
		}
	}
	e.out.chunk = append(dst, '\n')
	return e.out.spill()
}

func (*csvEncoder) finish() error { return nil }

// viewAsText copies nothing, so the text is valid until the bytes change.
func viewAsText(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// looksLikeFormula matches ^'*[=+\-@\t\r]. Counting the apostrophes in makes the guard reversible.
func looksLikeFormula(text string) bool {
	for i := range len(text) {
		switch text[i] {
		case '\'':
		case '=', '+', '-', '@', '\t', '\r':
			return true
		default:
			return false
		}
	}
	return false
}

func appendCell(dst []byte, text string, guard bool) []byte {
	quote := needsQuotes(text)
	if quote {
		dst = append(dst, '"')
	}
	if guard {
		dst = append(dst, '\'')
	}
	if !quote {
		return append(dst, text...)
	}
	for at := strings.IndexByte(text, '"'); at >= 0; at = strings.IndexByte(text, '"') {
		dst, text = append(append(dst, text[:at+1]...), '"'), text[at+1:]
	}
	return append(append(dst, text...), '"')
}

func needsQuotes(text string) bool {
	// Bare, the first would read as NULL and the second would end PostgreSQL's COPY.
	if text == "" || text == `\.` {
		return true
	}
	// Four vectorised searches beat one loop over the bytes.
	return strings.IndexByte(text, ',') >= 0 || strings.IndexByte(text, '"') >= 0 ||
		strings.IndexByte(text, '\n') >= 0 || strings.IndexByte(text, '\r') >= 0
}
