package crawler

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/crawlgate/crawlgate/crawler/internal/weburl"
	"github.com/crawlgate/crawlgate/internal/problem"
)

// MaxRangeURLs is the most URLs that the ranges of one start may make.
const MaxRangeURLs = 10_000_000

// start is a compiled Start.
type start struct {
	Start
	first string // the first URL, normalised
	match *regexp.Regexp
}

func (c *Crawler) compileStarts(problems *problem.List) {
	for n, spec := range c.spider.Start {
		path := problem.Path{"crawl", "start"}.At(n)
		s := start{Start: spec}
		s.Page = c.checkPage(spec.Page, path, problems)
		key := "url"
		if s.Sitemap != "" {
			key, s.URL = "sitemap", s.Sitemap
		}
		if s.Method = strings.ToUpper(s.Method); s.Body != "" {
			s.Method = cmp.Or(s.Method, http.MethodPost)
		}
		switch {
		case (spec.URL == "") == (spec.Sitemap == ""):
			problems.Add(path, "a start has either url or sitemap")
			continue
		case s.Method != "" && !httpguts.ValidHeaderFieldName(s.Method):
			problems.Add(path.In("method"), "%q is not an HTTP method", s.Method)
		case s.Match != "" && s.Sitemap == "":
			problems.Add(path.In("match"), "match filters a sitemap's URLs, so it needs sitemap")
		}
		var err error
		if s.match, err = regexp.Compile(s.Match); err != nil {
			problems.Add(path.In("match"), "bad regex: %v", err)
		}
		if err = checkRanges(s.template()); err == nil {
			for first := range expandRanges(s.template()) {
				address, _, _ := strings.Cut(first, "\x00")
				s.first, err = parseAddress(address)
				break
			}
		}
		if problems.Nest(path.In(key), err); err == nil {
			c.starts = append(c.starts, s)
		}
	}
	checkStartRoutes(c.spider.Start, problems)
}

// template joins the URL and the body, so that their ranges combine.
func (s start) template() string { return s.URL + "\x00" + s.Body }

// parseAddress normalises a URL that a user wrote.
func parseAddress(address string) (string, error) {
	normal, err := weburl.Parse(address)
	switch {
	case !strings.Contains(address, "://"):
		return "", fmt.Errorf("%q has no scheme; start it with https:// or http://", address)
	case errors.Is(err, weburl.ErrNotWeb):
		return "", fmt.Errorf("%q is %w", address, err)
	case err != nil:
		return "", fmt.Errorf("%q is not a valid URL", address)
	}
	return weburl.WithoutFragment(normal), nil
}

// seeds yields the request for each start URL.
func (c *Crawler) seeds(yield func(Request, error) bool) {
	for n, s := range c.starts {
		for text := range expandRanges(s.template()) {
			address, body, _ := strings.Cut(text, "\x00")
			normal, err := parseAddress(address)
			request := Request{URL: c.secrets.HideInRequest(normal), Method: s.Method, Body: c.secrets.HideInRequest(body), Page: s.Page, Via: ViaStart}
			if s.Sitemap != "" {
				request.Sitemap = n + 1
			}
			if !yield(c.identify(request), err) {
				return
			}
		}
	}
}

var rangePattern = regexp.MustCompile(`\{(-?\d+)\.\.(-?\d+)(?:\.\.(-?\d+))?\}`)

// numberRange is {first..last..step}.
type numberRange struct {
	first, step, count int64
	width              int // to which numbers are padded with zeros
}

func parseRange(match []string) (numberRange, error) {
	first, firstErr := strconv.ParseInt(match[1], 10, 60)
	last, lastErr := strconv.ParseInt(match[2], 10, 60)
	step, stepErr := strconv.ParseInt(cmp.Or(match[3], "1"), 10, 60)
	if errors.Join(firstErr, lastErr, stepErr) != nil || step <= 0 {
		return numberRange{}, fmt.Errorf("the range %s needs numbers of up to 17 digits and a step above 0", match[0])
	}
	if last < first {
		step = -step
	}
	r := numberRange{first: first, step: step, count: (last-first)/step + 1}
	for _, end := range match[1:3] {
		if len(end) > 1 && end[0] == '0' {
			r.width = max(r.width, len(end))
		}
	}
	return r, nil
}

func checkRanges(template string) error {
	total := int64(1)
	for _, match := range rangePattern.FindAllStringSubmatch(template, -1) {
		r, err := parseRange(match)
		if err != nil {
			return err
		}
		if r.count > MaxRangeURLs/total {
			return fmt.Errorf("the ranges make more than %d URLs; split them over several starts, or use paginate", MaxRangeURLs)
		}
		total *= r.count
	}
	return nil
}

// expandRanges yields every text that a checked template stands for.
func expandRanges(template string) iter.Seq[string] {
	literals := rangePattern.Split(template, -1)
	var ranges []numberRange
	total := int64(1)
	for _, match := range rangePattern.FindAllStringSubmatch(template, -1) {
		r, _ := parseRange(match)
		ranges, total = append(ranges, r), total*r.count
	}
	return func(yield func(string) bool) {
		for n := range total {
			text, period := []byte(literals[0]), total
			for i, r := range ranges {
				period /= r.count
				text = fmt.Appendf(text, "%0*d%s", r.width, r.first+n/period%r.count*r.step, literals[i+1])
			}
			if !yield(string(text)) {
				return
			}
		}
	}
}
