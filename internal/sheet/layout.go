package sheet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/crawlgate/crawlgate/internal/baseline"
)

// The header is looked for in this much of a file's start.
const (
	sampleBytes = 256 << 10
	sampleRows  = 100
	maxTitles   = 20
)

type row struct {
	cells       []string
	line, lines int // where it starts, and how many it takes
}

// layout is one way to read the start of a file.
type layout struct {
	separator rune
	spaced    bool // a space follows every separator
	header    row
	rows      []row // below the header
	matched   int   // expected names in the header
	agreeing  int   // rows as wide as the header, itself included
}

// findLayout chooses the separator and the header that fit a file's start best.
func findLayout(start string, whole bool, options Options) (layout, error) {
	if strings.HasPrefix(start, "PK\x03\x04") || strings.HasPrefix(start, "\xd0\xcf\x11\xe0") || strings.HasPrefix(start, "\x1f\x8b") {
		return layout{}, &Error{Cause: "this is a workbook or an archive, not CSV text; unpack it, save it as CSV, or import it with xlsx"}
	}
	if end := strings.LastIndexByte(start, '\n'); !whole && end > 0 {
		start = start[:end+1]
	}
	separators := []rune{',', ';', '\t', '|'}
	first, _, _ := strings.Cut(start, "\n")
	if declared := []rune(strings.Trim(first, `"`)); len(declared) >= 5 && strings.EqualFold(string(declared[:4]), "sep=") &&
		strings.Trim(string(declared[5:]), string(declared[4])) == "" {
		separators, start = declared[4:5], start[len(first):]
	}
	if options.Separator != 0 {
		separators = []rune{options.Separator}
	}
	if s := separators[0]; !utf8.ValidRune(s) || strings.ContainsRune("\x00\"\r\n\ufffd", s) {
		return layout{}, &Error{Cause: fmt.Sprintf("%q cannot be a separator", s)}
	}
	var layouts []layout
	for _, separator := range separators {
		if rows := sample(start, separator); len(rows) > 0 {
			layouts = append(layouts, layOut(rows, separator, options.Columns))
		}
	}
	if len(layouts) == 0 {
		return layout{}, &Error{Cause: "the file is empty; it needs at least a header"}
	}
	best := slices.MaxFunc(layouts, func(a, b layout) int {
		return cmp.Or(cmp.Compare(a.matched, b.matched), cmp.Compare(a.agreeing, b.agreeing), cmp.Compare(b.header.line, a.header.line),
			cmp.Compare(len(a.header.cells), len(b.header.cells)))
	})
	if filledWidth(best.header.cells) == 0 || len(options.Columns) > 0 && best.matched == 0 && utf8.ValidString(first) && !strings.ContainsRune(first, 0) {
		return best, noHeader(best, options.Columns)
	}
	return best, nil
}

func noHeader(best layout, expected []string) error {
	return &Error{best.header.line, "no header names any of the expected columns: " + strings.Join(expected, ", ")}
}

// sample reads the first rows that are not empty. It forgives bad quotes, which reading the rows in earnest reports.
func sample(start string, separator rune) []row {
	reader := newCSV(strings.NewReader(start), separator, false)
	reader.LazyQuotes = true
	var rows []row
	for len(rows) < sampleRows {
		cells, err := reader.Read()
		if err != nil {
			break
		}
		// A row of nothing but another separator is empty too.
		if text := strings.Join(cells, ""); !isBlank(strings.Trim(text, ",;|")) {
			line, _ := reader.FieldPos(0)
			rows = append(rows, row{cells, line, 1 + strings.Count(text, "\n")})
		}
	}
	return rows
}

func layOut(rows []row, separator rune, expected []string) layout {
	found, at := layout{separator: separator}, titleCount(rows)
	found.matched = matches(rows[at].cells, expected)
	for i, row := range rows {
		if matched := matches(row.cells, expected); matched > found.matched {
			found.matched, at = matched, i
		}
	}
	found.header, found.rows = rows[at], rows[at+1:]
	names := found.header.cells
	if len(names) <= 1 { // a row of formulas without values has no cells
		return found
	}
	found.spaced = separator != '\t' && !slices.ContainsFunc(names[1:], func(name string) bool { return !strings.HasPrefix(name, " ") })
	for _, row := range rows[at:] {
		if len(row.cells) >= filledWidth(names) && filledWidth(row.cells) <= len(names) {
			found.agreeing++
		}
	}
	if at > 0 && found.agreeing <= (len(rows)-at)/2 { // a stray separator in one column, not a table under titles
		found.agreeing = 0
	}
	return found
}

// titleCount returns how many rows come before the header. A title is narrower
// than most rows, and either fills at most half of their width or stands above an empty line.
func titleCount(rows []row) int {
	widths := make([]int, len(rows))
	for i, row := range rows {
		widths[i] = filledWidth(row.cells)
	}
	// Titles may outnumber the rows of a short table, so the later half decides.
	_, usual := baseline.Middle(slices.Clone(widths[len(widths)/2:]), cmp.Compare)
	titles := 0
	for i := 0; i < min(len(rows)-1, maxTitles) && widths[i] < usual; i++ {
		filled := filledCount(rows[i].cells)
		if titles == i && filled <= usual/2 || rows[i+1].line > rows[i].line+rows[i].lines && widths[i+1] >= usual {
			titles = i + 1
		}
	}
	if titles == len(rows)-1 { // no table follows
		return 0
	}
	return titles
}

func matches(cells, expected []string) (count int) {
	for _, cell := range cells {
		if _, found := Match(strings.TrimSpace(cell), expected); found {
			count++
		}
	}
	return count
}

// Match returns the expected name that a header's cell stands for, or else the cell.
func Match(cell string, expected []string) (name string, found bool) {
	if len(expected) == 0 || slices.Contains(expected, cell) {
		return cell, len(expected) > 0
	}
	folded := fold(cell)
	if at := slices.IndexFunc(expected, func(name string) bool { return fold(name) == folded }); at >= 0 && folded != "" {
		return expected[at], true
	}
	return cell, false
}

func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}
