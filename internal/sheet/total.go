package sheet

import (
	"slices"
	"strings"
)

var (
	// These may also be a name or a category.
	totalWords = []string{"total", "totals", "sum", "summe", "gesamt", "totale", "totaal", "合計", "合计", "總計", "总计", "итого"}
	// These are nothing but a sum.
	sureTotalWords = []string{"grand total", "subtotal", "sub-total", "sub total", "zwischensumme", "gesamtsumme", "sous-total", "subtotale", "subtotaal", "小計", "小计"}
)

// IsTotal reports whether a row looks like a spreadsheet's sum: its first
// value is a word such as Total, and every other one has a digit.
func IsTotal(cells []string) bool {
	return isLabelled(cells, totalWords) || isLabelled(cells, sureTotalWords)
}

func isLabelled(cells, words []string) bool {
	first := slices.IndexFunc(cells, func(cell string) bool { return !isBlank(cell) })
	if first < 0 || len(cells) == 1 || len(cells[first]) > 16 {
		return false
	}
	label := strings.Trim(cells[first], " :")
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, label) }) &&
		!slices.ContainsFunc(cells[first+1:], func(cell string) bool { return !isBlank(cell) && !hasDigit(cell) })
}

// Totals tells a file's sums from its data, such as a firm named Total. It must be shown every row, in order.
type Totals struct {
	hasGaps []bool // for each column, whether a row of data left it empty
}

// Is reports whether a row is a sum. next is the row below it, or nil.
func (t *Totals) Is(cells, next []string) bool {
	if IsTotal(cells) && (isLabelled(cells, sureTotalWords) || filledCount(next) <= 1 || t.opensGap(cells)) {
		return true
	}
	if t.hasGaps == nil {
		t.hasGaps = make([]bool, len(cells))
	}
	for i, cell := range cells {
		t.hasGaps[i] = t.hasGaps[i] || cell == ""
	}
	return false
}

// opensGap reports whether a row leaves a column empty that all data above it fills.
func (t *Totals) opensGap(cells []string) bool {
	for i, hasGaps := range t.hasGaps {
		if !hasGaps && cells[i] == "" {
			return true
		}
	}
	return false
}

func filledCount(cells []string) int { return len(slices.DeleteFunc(slices.Clone(cells), isBlank)) }
