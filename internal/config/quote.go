package config

import (
	"encoding/json"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/crawlgate/crawlgate/internal/place"
	"github.com/crawlgate/crawlgate/internal/sqltext"
)

var addressSettings = []string{"url", "sitemap", "csv", "jsonl", "parquet", "xlsx"}

// quoter keeps a variable's value text, in the place that follows before.
type quoter func(value, before string) (string, error)

// quoterOf returns nil for a setting that takes a value as it is.
func quoterOf(s setting, syntax sqltext.Syntax) quoter {
	switch {
	case s.Tag.Get("var") == "sql" && syntax.IsStandard():
		return sqlLiteral
	case s.Tag.Get("var") == "sql":
		return func(value, before string) (string, error) { return escapedLiteral(value, before, syntax) }
	case s.Tag.Get("var") == "expr":
		return exprLiteral
	case slices.Contains(addressSettings, s.name):
		return urlValue
	case s.name == "body":
		return bodyValue
	}
	return nil
}

var (
	// An escape that the value already has is left alone.
	unsafeInForm = regexp.MustCompile(`%[[:xdigit:]]{2}|[&#+% ]`)
	unsafeInPath = regexp.MustCompile(`%[[:xdigit:]]{2}|[?#%\\ ]`)
	endsInPath   = regexp.MustCompile(`^\w+://[^/?#]*/[^?#]*$`)
	ownQuery     = regexp.MustCompile(`^\?.+|\?[\w.\[\]$-]+=.*`)
	rangeStart   = regexp.MustCompile(`\{(-?\d+\.\.)`)
	jsonStrings  = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
)

// urlValue leaves a path its slashes, as in owner/repository, and a query such as ?page=2 that follows it.
func urlValue(value, before string) (string, error) {
	if !strings.Contains(before, "://") || place.IsBucket(before) {
		return value, nil // the start of the address, or a file's name
	}
	value = rangeStart.ReplaceAllString(value, "%7B$1")
	if endsInPath.MatchString(before) {
		query := ownQuery.FindString(value)
		return percentEncode(strings.TrimSuffix(value, query), unsafeInPath) + query, nil
	}
	_, query, _ := strings.Cut(before, "?")
	return formValue(value, query), nil
}

// formValue escapes the value of one parameter. A variable that stands for whole parameters stays as it is.
func formValue(value, before string) string {
	if !strings.Contains(before[strings.LastIndexByte(before, '&')+1:], "=") {
		return value
	}
	return percentEncode(rangeStart.ReplaceAllString(value, "%7B$1"), unsafeInForm)
}

func percentEncode(value string, unsafe *regexp.Regexp) string {
	return unsafe.ReplaceAllStringFunc(value, func(found string) string {
		if len(found) > 1 {
			return found
		}
		return strings.ReplaceAll(url.QueryEscape(found), "+", "%20")
	})
}

func bodyValue(value, before string) (string, error) {
	if start := strings.TrimSpace(before); !strings.HasPrefix(start, "{") && !strings.HasPrefix(start, "[") {
		return formValue(value, before), nil
	}
	if !strings.Contains(jsonStrings.ReplaceAllString(before, ""), `"`) {
		return value, nil // outside a string it is a number, or JSON of its own
	}
	quoted, err := json.Marshal(value)
	return rangeStart.ReplaceAllString(strings.TrimSuffix(string(quoted[1:]), `"`), `\u007b$1`), err
}

var (
	exprStrings = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`[^`]*`")
	exprNumber  = regexp.MustCompile(`^(?:-?(?:0|[1-9]\d*)(?:\.\d+)?|true|false)$`)
)

// exprLiteral quotes a value for the place in an expression that follows before. Outside quotes a number stays one.
func exprLiteral(value, before string) (string, error) {
	open, quoted := exprStrings.ReplaceAllString(before, ""), strconv.Quote(value)
	at := strings.IndexAny(open, "\"'`")
	switch {
	case at < 0 && exprNumber.MatchString(value):
		return value, nil
	case at < 0:
		return quoted, nil
	case open[at] == '`':
		return strings.ReplaceAll(value, "`", "``"), nil
	case open[at] == '"':
		return quoted[1 : len(quoted)-1], nil
	}
	return strings.NewReplacer(`\"`, `"`, `\\`, `\\`, `'`, `\'`).Replace(quoted[1 : len(quoted)-1]), nil
}

// sqlLiteral quotes a value for the place in SQL that follows before.
func sqlLiteral(value, before string) (string, error) {
	if strings.Contains(value+"'", `\'`) {
		return "", errors.New("in SQL a variable cannot have a backslash at its end or before a quote, as warehouses read that differently")
	}
	if strings.Contains(value, "$") && sqltext.InDollarQuote(before) {
		return "", errors.New("in SQL a variable between dollar quotes cannot hold a $, which might end them")
	}
	switch sqltext.OpenAtEnd(before) {
	case "":
		if strings.HasSuffix(before, "'") {
			return "", errors.New("in SQL a variable cannot directly follow a literal or another variable; write both inside one pair of quotes")
		}
		return sqltext.Literal(value), nil
	case "E'", "e'":
		return strings.NewReplacer("'", "''", `\`, `\\`).Replace(value), nil
	case "'":
		return strings.ReplaceAll(value, "'", "''"), nil
	case "--", "/*":
		return "", nil
	}
	return "", errors.New("in SQL a variable is a text value, so it cannot stand in a quoted name or between $$")
}

// escapedLiteral is sqlLiteral for a warehouse whose text has backslash escapes.
func escapedLiteral(value, before string, syntax sqltext.Syntax) (string, error) {
	literal := syntax.Literal(value)
	escaped := literal[1 : len(literal)-1]
	switch open := syntax.OpenAtEnd(before); {
	case open == "--", open == "/*":
		return "", nil
	case open == "`":
		return "", errors.New("in SQL a variable is a text value, so it cannot stand in a quoted name")
	case strings.HasSuffix(before, `\`), open == "" && endsInLiteral.MatchString(before):
		return "", errors.New("in SQL a variable cannot directly follow a backslash, a literal or another variable; write both inside one pair of quotes")
	case open == "":
		return literal, nil
	case open == "'", escaped == value:
		return escaped, nil
	}
	return "", errors.New("in SQL a variable that holds a quote, a backslash or a line break must stand alone, or between plain single quotes")
}

var endsInLiteral = regexp.MustCompile(`['"]$|(?i)\b(?:r|rb|br)$`)
