package quality

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/crawlgate/crawlgate/internal/baseline"
	"github.com/crawlgate/crawlgate/internal/sqltext"
	"github.com/crawlgate/crawlgate/internal/verdict"
	"github.com/crawlgate/crawlgate/items"
)

// Suggest returns a checks block that passes on the profiled data, with room for it to vary.
func Suggest(profile Profile) string {
	checks := []string{fmt.Sprintf("{metric: count(*), min: %d}", (profile.Rows+1)/2)}
	// A name with ${ would be taken for a variable.
	columns := slices.DeleteFunc(slices.Clone(profile.Columns), func(c ColumnProfile) bool {
		return c.Distinct == 0 || c.Name == "" || strings.Contains(c.Name, "${")
	})
	var filled []string
	for _, column := range columns {
		if column.Nulls == 0 {
			filled = append(filled, scalar(column.Name))
		}
	}
	if filled != nil {
		checks = append(checks, "not_null: ["+strings.Join(filled, ", ")+"]")
	}
	for _, column := range columns {
		name := scalar(column.Name)
		if share := float64(column.Nulls) / float64(profile.Rows); share > 0 && share <= 0.2 {
			checks = append(checks, fmt.Sprintf("{not_null: %s, allow: %.0f%%}", name, math.Ceil(share*200)))
		}
		if values := categories(column, profile.Rows); values != nil {
			checks = append(checks, fmt.Sprintf("{accepted: %s, values: [%s]}", name, sqltext.Join(values, ", ", scalar)))
		} else if isIdentifier(column, profile.Rows) {
			checks = append(checks, "unique: "+name)
		} else if bounds := roomyBounds(column); bounds != "" {
			checks = append(checks, fmt.Sprintf("{range: %s, %s}", name, bounds))
		}
	}
	return "checks:\n  - " + strings.Join(checks, "\n  - ") + "\n"
}

// categories returns all the values of a text column that has few, each seen several times on average.
func categories(column ColumnProfile, rows int64) (values []string) {
	if column.Kind != items.String || column.List || int64(len(column.Top)) != column.Distinct || column.Distinct*5 > rows-column.Nulls {
		return nil
	}
	for _, frequency := range column.Top {
		if frequency.Altered || strings.Contains(frequency.Value, "${") {
			return nil
		}
		values = append(values, frequency.Value)
	}
	slices.Sort(values)
	return values
}

// isIdentifier reports whether a column is unique, and either named like an id or too long to be so by chance.
func isIdentifier(column ColumnProfile, rows int64) bool {
	if column.List || column.Duplicates > 0 || column.Nulls > 0 || rows < 2 || !slices.Contains([]items.Kind{items.Int, items.String, items.URL}, column.Kind) {
		return false
	}
	named := regexp.MustCompile(`(?i:(^|[ _-])(id|key|sku|code|url|uuid))$|[a-z]I[dD]$`).MatchString(column.Name)
	return named || rows >= 1000 && (column.Lengths == nil || column.Lengths.Max <= longText)
}

// roomyBounds returns a min and max at the next power of ten beyond twice the values seen.
func roomyBounds(column ColumnProfile) string {
	if column.Numbers == nil || column.Min == nil {
		return ""
	}
	low, high := verdict.Amount(*column.Min).Rat(), verdict.Amount(*column.Max).Rat()
	if low == nil || high == nil || max(-baseline.Float(low), baseline.Float(high)) > 1e15 {
		return ""
	}
	beyond := func(size float64) int64 {
		if size <= 0 {
			return 0
		}
		return int64(math.Pow10(max(0, int(math.Ceil(math.Log10(2*size))))))
	}
	return fmt.Sprintf("min: %d, max: %d", -beyond(-baseline.Float(low)), beyond(baseline.Float(high)))
}

// scalar writes text so that YAML reads it back as the same text, also inside braces.
func scalar(text string) string {
	if regexp.MustCompile(`^[\pL_][\pL\pN_]*$`).MatchString(text) && !slices.Contains([]string{"null", "true", "false"}, strings.ToLower(text)) {
		return text
	}
	return strconv.Quote(text) // Go's escapes are all YAML's too
}
