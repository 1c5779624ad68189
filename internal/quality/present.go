package quality

import (
	"math/big"
	"strconv"
	"strings"

	"github.com/crawlgate/crawlgate/internal/baseline"
	"github.com/crawlgate/crawlgate/internal/pii"
	"github.com/crawlgate/crawlgate/internal/prose"
	"github.com/crawlgate/crawlgate/internal/verdict"
)

// Results and profiles are kept with every run, so their texts are bounded.
const (
	cellLength    = 200
	messageLength = 600
	sampleColumns = 16
	// maskLength is how much of a text must be seen to mask its first messageLength characters.
	maskLength = 2000
)

// present masks personal data and then cuts, so that no half of an address is left.
func present(text string, length int) string {
	return prose.Clip(length, pii.Mask(prose.Clip(maskLength, text)))
}

func presentSample(sample *verdict.Sample) *verdict.Sample {
	if sample == nil {
		return nil
	}
	width := min(len(sample.Columns), sampleColumns)
	shown := &verdict.Sample{Columns: each(sample.Columns[:width], func(name string) string { return present(name, cellLength) })}
	for _, row := range sample.Rows {
		shown.Rows = append(shown.Rows, each(row[:width], presentCell))
	}
	return shown
}

func presentCell(cell *string) *string {
	if cell == nil {
		return nil
	}
	return new(present(*cell, cellLength))
}

// decimalText writes a number with all its digits, since rounding could hide why it failed.
func decimalText(number *big.Rat) string {
	digits, _ := number.FloatPrec()
	if text := number.FloatString(digits); len(text) <= 40 {
		return text
	}
	return strconv.FormatFloat(baseline.Float(number), 'g', -1, 64)
}

// readError returns the gist of an error about a file: its first line and its cause.
// DuckDB goes on with the whole offending row, and with advice on options that are ours.
func readError(err error) string {
	text, _, _ := strings.Cut(err.Error(), "\nPossible ")
	text, _, _ = strings.Cut(text, "\nLINE ")
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if before, after, found := strings.Cut(text, "\nOriginal Line: "); found {
		after, _, _ = strings.Cut(after, "\n\nColumn ")
		lines = []string{before, after[strings.LastIndexByte(strings.TrimSpace(after), '\n')+1:]}
	}
	return present(strings.Join(strings.Fields(strings.Join(lines, ": ")), " "), messageLength)
}
