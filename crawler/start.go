package crawler

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/crawlgate/crawlgate/internal/crawl/engine"
	"github.com/crawlgate/crawlgate/internal/crawl/page"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
	"github.com/crawlgate/crawlgate/internal/problem"
)

func (s *Spider) compileStarts(c *engine.Crawler, pages *page.Compiler, problems *problem.List) {
	for n, spec := range s.Start {
		path, key := problem.Path{"crawl", "start"}.At(n), "url"
		start := engine.Start{URL: spec.URL, Body: spec.Body, Method: methodOf(spec.Method, spec.Body), Page: pages.KindNamed(spec.Page, path)}
		if spec.Sitemap != "" {
			key, start.URL, start.IsSitemap = "sitemap", spec.Sitemap, true
		}
		switch {
		case (spec.URL == "") == (spec.Sitemap == ""):
			problems.Add(path, "a start has either url or sitemap")
			continue
		case start.Method != "" && !httpguts.ValidHeaderFieldName(start.Method):
			problems.Add(path.In("method"), "%q is not an HTTP method", start.Method)
		case spec.Match != "" && spec.Sitemap == "":
			problems.Add(path.In("match"), "match filters a sitemap's URLs, so it needs sitemap")
		}
		match, err := regexp.Compile(spec.Match)
		if err != nil {
			problems.Add(path.In("match"), "bad regex: %v", err)
		}
		if err = weburl.CheckRanges(start.Template()); err == nil {
			for first := range weburl.ExpandRanges(start.URL) {
				start.First, err = weburl.ParseWritten(first)
				break
			}
		}
		problems.Nest(path.In(key), err)
		if err == nil {
			c.Starts, c.Reader.SitemapFilters = append(c.Starts, start), append(c.Reader.SitemapFilters, match)
		}
	}
	checkStartRoutes(s.Start, problems)
}

// checkStartRoutes reports start URLs that differ only in a route, or in a setting such as #page=2.
func checkStartRoutes(starts []Start, problems *problem.List) {
	if !slices.ContainsFunc(starts, func(s Start) bool { return strings.Contains(s.URL, "#") }) {
		return
	}
	const sample = 1000 // of a range's URLs
	routes := map[string]string{}
	for n, s := range starts {
		if weburl.CheckRanges(s.URL) != nil {
			continue
		}
		count := 0
		for written := range weburl.ExpandRanges(s.URL) {
			address, err := weburl.ParseWritten(written)
			count++
			if err != nil || count > sample {
				break
			}
			route := weburl.Route(written)
			if _, fragment, _ := strings.Cut(written, "#"); strings.Contains(fragment, "=") {
				route = "#" + fragment
			}
			request := fmt.Sprint(s.Method, " ", address, " ", s.Body)
			if other, seen := routes[request]; seen && other != route {
				problems.Add(problem.Path{"crawl", "start"}.At(n),
					"start URLs differ only after the #, as in %q, and the site would send one page for all; crawlgate runs no scripts, so start at the URLs that they load", max(route, other))
				return
			}
			routes[request] = route
		}
	}
}
