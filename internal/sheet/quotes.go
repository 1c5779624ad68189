package sheet

import (
	"slices"
	"strings"
	"unicode"
)

// How many lines must look like rows where no number bears that out, and where there is not even a separator to go by.
const (
	leastRowsOfText      = 4
	leastRowsOfOneColumn = 20
)

// quoteWatch finds rows that two stray quotes have turned into one value. That is valid CSV, so only the lines' looks can tell.
type quoteWatch struct {
	separator string
	spaced    bool
	width     int          // of the header
	wraps     map[int]bool // the columns that have had a true value of several lines
}

// swallowsRows reports whether a cell of several lines is more likely rows than a value.
func (w *quoteWatch) swallowsRows(cells []string, column int) bool {
	swallows := w.looksLikeRows(cells, column)
	w.wraps[column] = w.wraps[column] || !swallows
	return swallows
}

// looksLikeRows reports whether most of a cell's lines, without its quotes, would be as wide as the header and have numbers where this row has.
func (w *quoteWatch) looksLikeRows(cells []string, column int) bool {
	lines := strings.Split(cells[column], "\n")
	filled := filledCount(lines)
	if w.width == 1 {
		return filled == len(lines) && filled >= leastRowsOfOneColumn && !w.wraps[column]
	}
	rows, numbers := 0, false
	for i, line := range lines {
		row := strings.Split(line, w.separator)
		first, last := i == 0, i == len(lines)-1
		if first {
			row = slices.Concat(cells[:column], row)
		} else if last {
			row = append(row, cells[column+1:]...)
		}
		if (first || last) && len(row) < w.width {
			return false
		}
		isProse := !w.spaced && strings.Contains(line, w.separator+" ") && strings.Count(line, w.separator+" ") == strings.Count(line, w.separator)
		if len(row) < w.width || filledWidth(row) > w.width || isProse {
			continue
		}
		// Only the cells that come from inside the quotes are evidence.
		alike, numbered := true, false
		for at, cell := range cells[:min(len(cells), len(row))] {
			if inside := at < column && !first || at > column && !last; inside && !isBlank(cell) && !isBlank(row[at]) {
				alike = alike && isNumeric(cell) == isNumeric(row[at])
				numbered = numbered || hasDigit(cell) && hasDigit(row[at])
			}
		}
		if alike {
			rows, numbers = rows+1, numbers || numbered
		}
	}
	return rows > max(1, filled/2) && (rows >= leastRowsOfText || numbers && !w.wraps[column])
}

func hasDigit(cell string) bool { return strings.ContainsAny(cell, "0123456789") }
func isNumeric(cell string) bool {
	return hasDigit(cell) && !strings.ContainsFunc(cell, unicode.IsLetter)
}

// plainCells splits a tab-separated line whose quotes are only text, as in 24" TV and "Weird Al" CD.
// It returns nil if the line is not so wide, or if any quote could be meant to enclose a cell.
func plainCells(line string, width int) []string {
	cells := strings.Split(line, "\t")
	if len(cells) != width || slices.ContainsFunc(cells, func(cell string) bool {
		return strings.HasPrefix(cell, `"`) && (strings.Count(cell, `"`)%2 == 1 || strings.HasSuffix(strings.TrimSpace(cell), `"`))
	}) {
		return nil
	}
	return cells
}

// isAllQuoted reports whether a row took so many bytes that each of its cells had quotes, which is no accident.
func isAllQuoted(cells []string, bytes int) bool {
	for _, cell := range cells {
		bytes -= len(`""`) + len(cell) + strings.Count(cell, `"`)
	}
	return len(cells) > 1 && bytes >= len(cells)-1
}
