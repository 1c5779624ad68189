// Package extract finds text in HTML, XML and JSON pages by CSS, XPath and JSONPath.
package extract

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/andybalholm/cascadia"

	"github.com/crawlgate/crawlgate/internal/crawl/xpath"
	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/items"
)

// The values of Selector.From that are not fields.
const (
	FromURL       = "url"
	FromFetchedAt = "fetched_at"
)

// Selector says where a value is. The steps run in this order: the source,
// Index, Regex and Replace, Join, Map, Func, Default.
type Selector struct {
	CSS    string `yaml:"css" doc:"A CSS selector, which may end in ::text (the element's own text) or ::attr(name)."`
	XPath  string `yaml:"xpath" doc:"An XPath 1.0 expression. Inside a row, start it with a dot."`
	JSON   string `yaml:"json" doc:"A JSONPath (RFC 9535), on a JSON response or row, or on the text that css or xpath found."`
	From   string `yaml:"from" doc:"url, fetched_at, or the name of another field."`
	Value  string `yaml:"value" doc:"A constant."`
	Header string `yaml:"header" doc:"The name of a response header."`
	Link   string `yaml:"link" doc:"A relation in the Link response header, such as next."`

	Attr       string            `yaml:"attr" doc:"Read this attribute in place of the text."`
	Index      *int              `yaml:"index" doc:"Take the nth match, from 0, or from -1 for the last."`
	Join       *string           `yaml:"join" doc:"Join all matches with this text."`
	Regex      string            `yaml:"regex" doc:"Keep group 1 of this RE2 expression, or the whole match."`
	Replace    *string           `yaml:"replace" doc:"What the regex's match becomes, with $1 for a group."`
	Map        map[string]string `yaml:"map" doc:"Translate these values; others stay as they are."`
	Default    *string           `yaml:"default" doc:"The value when nothing matched."`
	Whitespace string            `yaml:"whitespace" enum:"collapse,keep" doc:"keep leaves a page's spaces and line breaks as they are."`

	// Func computes the value from each match. An empty result is no match.
	Func func(text string) string `yaml:"-" json:"-"`
}

// UnmarshalText reads the short form of a selector: CSS.
func (s *Selector) UnmarshalText(text []byte) error {
	s.CSS = string(text)
	return nil
}

// Use is what a selector is for, which decides how many matches it keeps.
type Use int

// The uses.
const (
	One     Use = iota // a field: the first match
	Whole              // a json field: the first match, even if it is an array
	List               // a list field: every match
	Links              // every match; of an element, its href
	Rows               // the elements themselves
	URL                // a url field: the first match
	URLs               // a list of urls: every match
	Number             // a number field: the first match
	Numbers            // a list of numbers: every match
)

// UseFor returns the use of a selector that fills a field, which is nil if no item declares it.
func UseFor(field *items.Field) Use {
	switch {
	case field == nil:
		return One
	case field.Kind == items.URL && field.List:
		return URLs
	case field.Kind == items.URL:
		return URL
	case field.Kind.IsNumber() && field.List:
		return Numbers
	case field.Kind.IsNumber():
		return Number
	case field.List:
		return List
	case field.Kind == items.JSON:
		return Whole
	}
	return One
}

func (u Use) single() bool   { return u == One || u == Whole || u == URL || u == Number }
func (u Use) isList() bool   { return u == List || u == URLs || u == Numbers }
func (u Use) isNumber() bool { return u == Number || u == Numbers }
func (u Use) isURL() bool    { return u == Links || u == URL || u == URLs }

// Query is a compiled Selector. It is safe for concurrent use.
type Query struct {
	steps
	css           cascadia.Matcher
	cssText       string // without ::text or ::attr
	xpath         *xpath.Expr
	json          *jsonPath
	seesTemplates bool // it names <template>, and so looks inside
}

var pseudoElement = regexp.MustCompile(`(\s*)::(?:(text)|attr\(\s*["']?([^"'()\s]+)["']?\s*\))\s*$`)

// Compile checks a selector. The error lists every mistake.
func Compile(selector Selector, use Use) (*Query, error) {
	var problems problem.List
	q := &Query{steps: steps{Selector: selector, use: use}}
	q.compileSource(&problems)
	q.compileRegex(&problems)
	if q.Index != nil && q.Join != nil {
		problems.Add(problem.Path{"join"}, "index takes one match and join takes all; use one of them")
	}
	if use == Rows && (q.From+q.Value+q.Header+q.Link+q.Regex != "" || q.Join != nil || q.Map != nil || q.Default != nil || q.JSON == "" && (q.Attr != "" || q.ownText)) {
		problems.Add(nil, "rows selects elements, so it takes only css, xpath, json and index")
	}
	return q, problems.Err()
}

func (q *Query) compileSource(problems *problem.List) {
	var sources []string
	for _, source := range [][2]string{{"css", q.CSS}, {"xpath", q.XPath}, {"from", q.From}, {"value", q.Value}, {"header", q.Header}, {"link", q.Link}} {
		if source[1] != "" {
			sources = append(sources, source[0])
		}
	}
	q.onMarkup = q.CSS != "" || q.XPath != "" || len(sources) == 0 && q.Attr != ""
	switch {
	case len(sources) > 1:
		problems.Add(problem.Path{sources[1]}, "a selector has one source, but this has %s", strings.Join(sources, " and "))
	case len(sources) == 0 && q.JSON == "" && q.Attr == "":
		problems.Add(nil, "a selector needs a source: css, xpath, json, from, value, header or link; quote CSS that starts with #")
	case q.Attr != "" && !q.onMarkup:
		problems.Add(problem.Path{"attr"}, "attr reads an element, so it needs css or xpath")
	}
	var err error
	if q.CSS != "" {
		problems.Nest(problem.Path{"css"}, q.compileCSS())
	}
	if q.XPath != "" {
		problems.Nest(problem.Path{"xpath"}, q.compileXPath())
	}
	if q.JSON != "" {
		q.json, err = compileJSONPath(q.JSON)
		problems.Nest(problem.Path{"json"}, err)
	}
}

func (q *Query) compileCSS() error {
	css := q.CSS
	if match := pseudoElement.FindStringSubmatch(css); match != nil {
		css = strings.TrimSuffix(css, match[0])
		// As in Scrapy, "p ::text" is all the text inside, and "p ::attr(a)" is that of any element inside.
		inside := match[1] != "" && css != ""
		q.ownText = match[2] != "" && !inside
		if match[3] != "" {
			q.Attr = match[3]
			if inside {
				css += " *"
			}
		}
		if css == "" {
			return nil
		}
	}
	group, err := cascadia.ParseGroup(css)
	if err != nil {
		hint := ""
		if strings.HasPrefix(css, "/") || strings.HasPrefix(css, "./") {
			hint = "; write XPath as {xpath: ...}"
		} else if strings.HasPrefix(css, "$") {
			hint = "; write JSONPath as {json: ...}"
		}
		return fmt.Errorf("bad CSS selector %q: %w%s", q.CSS, err, hint)
	}
	q.seesTemplates = cssNamesTemplate(css)
	q.css, q.cssText = group, css
	if len(group) == 1 {
		q.css = group[0]
	}
	return nil
}

// Needs returns the format in which the query must be given a page, or Unparsed if it reads no body.
func (q *Query) Needs() Format {
	switch {
	case q.onMarkup:
		return Markup
	case q.json != nil && q.From+q.Value+q.Header == "":
		return JSON
	}
	return Unparsed
}

// Field returns the name of the field that the query reads, or "".
func (q *Query) Field() string {
	if q.From == FromURL || q.From == FromFetchedAt {
		return ""
	}
	return q.From
}

// Member returns the member of a JSON row at which the query starts, or "".
func (q *Query) Member() string {
	if q.Needs() != JSON {
		return q.Field()
	}
	return q.json.firstName()
}
