// Package start turns the ranges and values of a start into the requests that it stands for.
package start

import (
	"fmt"
	"iter"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
	"github.com/crawlgate/crawlgate/items"
)

// Start is one or more first requests.
type Start struct {
	URL, Body    string // they may hold ranges, and {name} for one of Each's values
	Headers      map[string]string
	Method, Page string
	Each         *Each // or nil
	IsSitemap    bool
	IsRendered   bool // its scripts read what follows the #
	// Origins holds the scheme and host of its URLs, in order.
	Origins []string
}

// Template joins the URL and the body, so that their ranges combine.
func (s Start) Template() string { return s.URL + "\x00" + s.Body }

// Requests yields each request, with its secrets still in it. It carries all of its values.
func (s Start) Requests() iter.Seq2[journal.Request, error] {
	return func(yield func(journal.Request, error) bool) {
		ranges, parse := weburl.ExpandRanges(s.Template()), weburl.ParseWritten
		if s.IsRendered {
			parse = weburl.ParseRendered
		}
		for values, err := range s.Each.all {
			if err != nil {
				yield(journal.Request{}, err)
				return
			}
			for text := range ranges {
				request, err := s.request(text, values)
				if err == nil {
					request.URL, err = parse(request.URL)
				}
				if !yield(request, values.placed(err)) || err != nil {
					return
				}
			}
		}
	}
}

// request fills one text of the Template. Its URL is not yet normal.
func (s Start) request(text string, values values) (request journal.Request, err error) {
	request = journal.Request{Method: s.Method, Headers: s.Headers, Page: s.Page, Via: journal.ViaStart, Carry: maps.Clone(values.byName)}
	maps.DeleteFunc(request.Carry, func(_ string, raw items.Raw) bool { return raw == nil }) // a blank cell is no empty list
	request.URL, request.Body, _ = strings.Cut(text, "\x00")
	if values.byName != nil {
		fill := func(template string, escape escaper) string {
			filled, fillErr := values.fill(template, escape)
			if fillErr != nil {
				err = fillErr
			}
			return filled
		}
		request.URL, request.Body, request.Headers = fill(request.URL, inURL), fill(request.Body, inBody), maps.Clone(s.Headers)
		for name, value := range s.Headers {
			request.Headers[name] = fill(value, inHeader)
		}
	}
	return request, err
}

// A variable that is not set stays as ${NAME}, which is no placeholder.
var placeholder = regexp.MustCompile(`\$?\{([\pL_][\pL\pM\pN_]*)\}`)

// placeholders returns the names that stand in braces in a text.
func placeholders(text string) (names []string) {
	for _, match := range placeholder.FindAllStringSubmatch(text, -1) {
		if match[0][0] != '$' && !slices.Contains(names, match[1]) {
			names = append(names, match[1])
		}
	}
	return names
}

// escaper spells a value for the place that follows before. Its error reads as the end of a sentence about the value.
type escaper func(value, before string) (string, error)

func (v values) fill(template string, escape escaper) (string, error) {
	filled, done := "", 0
	for _, at := range placeholder.FindAllStringSubmatchIndex(template, -1) {
		name := template[at[2]:at[3]]
		raw, known := v.byName[name]
		if !known || template[at[0]] == '$' {
			continue
		}
		value := ""
		if len(raw) > 0 {
			value = raw[0].Text
		}
		filled, done = filled+template[done:at[0]], at[1]
		escaped, err := escape(value, filled)
		if err != nil {
			return "", fmt.Errorf("%s is %q, which %w", name, items.Excerpt(value), err)
		}
		filled += escaped
	}
	return filled + template[done:], nil
}

type misfit string

func (m misfit) Error() string { return string(m) }

var hostPart = regexp.MustCompile(`^[\pL\pN_.:-]+$`)

func inURL(value, before string) (string, error) {
	_, afterScheme, hasScheme := strings.Cut(before, "://")
	switch {
	case strings.Contains(before, "?"):
		return strings.ReplaceAll(url.QueryEscape(value), "+", "%20"), nil
	case strings.Trim(value, ".") == "":
		return "", misfit("cannot be a part of a URL's host or path")
	case !hasScheme: // it is the URL itself
		return weburl.NamingNoSecret(value), nil
	case strings.Contains(afterScheme, "/"):
		return url.PathEscape(value), nil
	case value[0] == '/' && !strings.HasSuffix(before, "/"): // a whole path, after the host
		return weburl.NamingNoSecret(value), nil
	case !hostPart.MatchString(value):
		return "", misfit("cannot be a part of a host's name")
	}
	return value, nil
}

var (
	jsonStrings = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	escapeXML   = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;", "'", "&apos;", "${", "&#36;{")
)

func inBody(value, before string) (string, error) {
	if strings.HasPrefix(strings.TrimSpace(before), "<") {
		return escapeXML.Replace(value), nil
	} else if !fetch.IsJSON(before) {
		return url.QueryEscape(value), nil
	}
	quoted := strings.ReplaceAll(string(items.TextValue(value).AppendJSON(nil)), "${", `\u0024{`)
	if strings.Contains(jsonStrings.ReplaceAllString(before, ""), `"`) {
		return quoted[1 : len(quoted)-1], nil
	}
	if parsed := gjson.Parse(value); gjson.Valid(value) && (parsed.Type == gjson.Number || parsed.IsBool()) {
		return value, nil
	}
	return quoted, nil
}

func inHeader(value, _ string) (string, error) {
	if !httpguts.ValidHeaderFieldValue(value) {
		return "", misfit("has a character that a header cannot hold, such as a line break")
	}
	return weburl.NamingNoSecret(value), nil
}
