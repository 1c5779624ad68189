// Package extract finds values in HTML, XML and JSON pages.
//
// A Selector is compiled into a Query, which is a source and some steps. The source finds hits: elements, texts or
// JSON values. Sources may be chained, as css after json is. The steps turn the hits into a field's matches.
package extract

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/items"
)

// The values of Selector.From that are not fields.
const (
	FromURL       = "url"
	FromFetchedAt = "fetched_at"
)

// Selector says where a value is. The steps run in this order: the source,
// Index, Regex and Replace, Join, Map, Func, Default.
//
// A Go program's fingerprint holds its selectors as JSON, so each later field is left out of that when it is not set.
type Selector struct {
	CSS    string `yaml:"css" doc:"A CSS selector, which may end in ::text (the element's own text) or ::attr(name). Beside another source it looks inside what that found."`
	XPath  string `yaml:"xpath" doc:"An XPath 1.0 expression. Inside a row, start it with a dot."`
	JSON   string `yaml:"json" doc:"A JSONPath (RFC 9535), on a JSON response or row, or on what another source found."`
	From   string `yaml:"from" doc:"url, fetched_at, or the name of another field."`
	Value  string `yaml:"value" doc:"A constant."`
	Header string `yaml:"header" doc:"The name of a response header."`
	Link   string `yaml:"link" doc:"A relation in the Link response header, such as next."`

	Expr   string              `yaml:"expr" json:",omitempty" var:"expr" doc:"An expression over the row's other fields, url, date and fetched_at."`
	Label  string              `yaml:"label" json:",omitempty" doc:"The value beside this label: in th and td, dt and dd, or after it on its line."`
	Column string              `yaml:"column" json:",omitempty" doc:"The row's cell under this header of its table."`
	Schema string              `yaml:"schema" json:",omitempty" doc:"The schema.org data of this type, such as Product, from JSON-LD or microdata."`
	Script string              `yaml:"script" json:",omitempty" doc:"The literal that a script assigns to this name. Nothing is run."`
	XHR    string              `yaml:"xhr" json:",omitempty" doc:"On a rendered page: the JSON replies that it has fetched, by a regex on their URL."`
	First  []Selector          `yaml:"first" json:",omitempty" short:"list" doc:"The first of these that finds something which is not blank. A list in place of a selector means the same."`
	Rows   *Selector           `yaml:"rows" json:",omitempty" doc:"Makes a JSON list, with an entry for each of these rows."`
	Fields map[string]Selector `yaml:"fields" json:",omitempty" doc:"Makes a JSON object of these fields; with rows, one of each row."`
	Where  string              `yaml:"where" json:",omitempty" var:"expr" doc:"With rows and fields: keep only the objects of which this expression is true."`

	Split      string            `yaml:"split" json:",omitempty" enum:"br" doc:"br takes each line of an element alone."`
	Attr       string            `yaml:"attr" doc:"Read this attribute in place of the text."`
	Index      *int              `yaml:"index" doc:"Take the nth match, from 0, or from -1 for the last."`
	Join       *string           `yaml:"join" doc:"Join all matches with this text."`
	Regex      string            `yaml:"regex" doc:"Keep group 1 of this RE2 expression, or the whole match."`
	Replace    *string           `yaml:"replace" doc:"What the regex's match becomes, with $1 for a group and $0 for all of it."`
	Map        map[string]string `yaml:"map" doc:"Translate these values; others stay as they are."`
	Default    *string           `yaml:"default" doc:"The value when nothing matched."`
	Whitespace string            `yaml:"whitespace" enum:"collapse,keep" doc:"keep leaves a page's spaces and line breaks as they are; collapse tidies those of JSON and attributes too."`

	// Func computes the value from each match. An empty result is no match.
	Func func(text string) string `yaml:"-" json:"-"`
}

// UnmarshalText reads the short form of a selector: CSS.
func (s *Selector) UnmarshalText(text []byte) error {
	s.CSS = string(text)
	return nil
}

// The sources beside css, xpath and json, by what they find. Each returns "" if the selector has none of its kind.
func (s *Selector) givenSource() string { return s.From + s.Value + s.Header + s.Link + s.Expr } // nothing on the page
func (s *Selector) cellSource() string  { return s.Label + s.Column }                            // an element, by the words beside it
func (s *Selector) dataSource() string  { return s.Schema + s.Script + s.XHR }                   // JSON that the markup holds

// Source returns where the selector looks, for a message.
func (s *Selector) Source() string {
	parts := []string{s.givenSource() + s.cellSource() + s.dataSource(), s.CSS + s.XPath, s.JSON}
	if s.Rows != nil {
		parts = append(parts, s.Rows.Source())
	}
	for _, alternative := range s.First {
		parts = append(parts, alternative.Source())
	}
	return cmp.Or(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", "), s.Attr)
}

// Needs returns the format in which the selector must be given a page or a row, or Unparsed if it reads none.
func (s *Selector) Needs() Format {
	onMarkup := s.CSS+s.XPath+s.Attr+s.Split != ""
	switch {
	case s.First != nil:
		needs := Unparsed
		for _, alternative := range s.alternatives() {
			needs, _ = needs.And(alternative.Needs())
		}
		return needs
	case s.Rows != nil:
		return s.Rows.Needs()
	case s.Fields != nil:
		needs := Unparsed
		for _, field := range s.Fields {
			if needs, _ = needs.And(field.Needs()); needs == Markup {
				break
			}
		}
		return needs
	case s.cellSource()+s.dataSource() != "":
		return Markup
	case s.givenSource() != "":
		return Unparsed
	case s.JSON != "" && s.CSS+s.XPath != "":
		return Either
	case onMarkup:
		return Markup
	case s.JSON != "":
		return JSON
	}
	return Unparsed
}

// GivesJSON reports whether what the selector finds may be JSON values, and not elements or text.
func (s *Selector) GivesJSON() bool {
	if s.First != nil {
		return slices.ContainsFunc(s.First, func(alternative Selector) bool { return alternative.GivesJSON() })
	}
	return s.Needs() == Either || s.CSS+s.XPath == "" && s.JSON+s.dataSource()+s.Expr != "" || s.IsNested()
}

// IsNested reports whether the selector makes a JSON list or object.
func (s *Selector) IsNested() bool {
	return s.Rows != nil || s.Fields != nil || slices.ContainsFunc(s.First, func(alternative Selector) bool { return alternative.IsNested() })
}

// alternatives returns First, each with those steps from beside it that it lacks.
func (s *Selector) alternatives() []Selector {
	all := slices.Clone(s.First)
	for i := range all {
		own := &all[i]
		own.Split, own.Attr, own.Whitespace = cmp.Or(own.Split, s.Split), cmp.Or(own.Attr, s.Attr), cmp.Or(own.Whitespace, s.Whitespace)
		if own.Index == nil && own.Join == nil {
			own.Index, own.Join = s.Index, s.Join
		}
		if own.Regex == "" {
			own.Regex, own.Replace = s.Regex, cmp.Or(own.Replace, s.Replace)
		}
		if own.Map == nil {
			own.Map = s.Map
		}
		if own.Func == nil {
			own.Func = s.Func
		}
	}
	return all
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
	case field.Kind.IsLink() && field.List:
		return URLs
	case field.Kind.IsLink():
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
