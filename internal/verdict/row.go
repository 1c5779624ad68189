package verdict

import (
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/prose"
)

// Row is an example of a change: one field of one row, in an earlier run and in this one. What it lacks is empty.
type Row struct {
	Key string `json:"key"`
	Old string `json:"old"`
	New string `json:"new"`
	URL string `json:"url"`
}

// String writes the row on one line, as in "SK-17  24.99 → 2499  https://example.org/p/17".
func (r Row) String() string {
	change := r.Old + r.New
	if r.Old != "" && r.New != "" {
		change = r.Old + " → " + r.New
	}
	parts := []string{prose.OneLine(r.Key), prose.OneLine(change), prose.PrintableURL(r.URL)}
	if r.Key == r.URL || r.Key == r.New {
		parts = parts[1:]
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "  ")
}

// About names what a result is about, as in "products" or "products.price".
func (r Result) About() string {
	if r.Item == "" || r.Field == "" {
		return r.Item + r.Field
	}
	return r.Item + "." + r.Field
}

// RowLines returns a line for each of the result's example rows.
func (r Result) RowLines() (lines []string) {
	for _, row := range r.Rows {
		lines = append(lines, row.String())
	}
	return lines
}

// Steps returns the lines that say what to do, in the order in which to do it.
func (r Result) Steps() (lines []string) {
	if r.Next != "" {
		lines = append(lines, "Next: "+r.Next)
	}
	if r.Accept != "" {
		lines = append(lines, "If it is right: "+r.Accept)
	}
	return lines
}

// MessageHasFigures reports whether the message has both the observation and the limit, so that they need no line of their own.
func (r Result) MessageHasFigures() bool {
	words := strings.FieldsFunc(strings.ReplaceAll(r.Message, ", ", " "), func(r rune) bool { return strings.ContainsRune(" ():;", r) })
	return slices.Contains(words, r.Observed) && slices.Contains(words, r.Expected[strings.LastIndex(r.Expected, " ")+1:])
}
