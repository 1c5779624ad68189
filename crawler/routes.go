package crawler

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/crawler/internal/fetch"
	"github.com/crawlgate/crawlgate/crawler/internal/weburl"
	"github.com/crawlgate/crawlgate/internal/problem"
)

// A server never sees what follows the #, so it gives one page for URLs that differ only there.
var needsBrowser = &fetch.Failure{
	Reason: "needs_browser",
	Err:    errors.New("only a browser tells this URL from others by what follows the #; ask for the URL that the page's scripts load"),
}

// sortOutRoutes leaves a route only on the links that it alone tells apart, which are then lost.
// Elsewhere it picks a tab or a colour of a page that is fetched anyway. from is the page that has the links.
func sortOutRoutes(from Request, found *yield) {
	if next := found.Next; next != nil && weburl.WithoutFragment(next.URL) != from.URL {
		next.URL = weburl.WithoutFragment(next.URL)
	}
	if !slices.ContainsFunc(found.Links, func(link Request) bool { return weburl.Route(link.URL) != "" }) {
		return
	}
	type target struct{ kind, address string }
	routes := map[target]map[string]bool{}
	for _, link := range found.Links {
		to := target{link.Page, weburl.WithoutFragment(link.URL)}
		if routes[to] == nil {
			routes[to] = map[string]bool{}
		}
		routes[to][weburl.Route(link.URL)] = true
	}
	// A selector that finds real pages of this kind takes this page's own tabs along by chance.
	broad := slices.ContainsFunc(found.Links, func(link Request) bool {
		return link.Page == from.Page && weburl.WithoutFragment(link.URL) != from.URL
	})
	for i, link := range found.Links {
		to := target{link.Page, weburl.WithoutFragment(link.URL)}
		distinct := len(routes[to]) > 1
		if to.address == from.URL {
			distinct = !broad || to.kind != from.Page
		}
		if !distinct || routes[to][""] {
			found.Links[i].URL = to.address
		}
	}
}

// checkStartRoutes reports start URLs that differ only in a route, or in a setting such as #page=2.
func checkStartRoutes(starts []Start, problems *problem.List) {
	if !slices.ContainsFunc(starts, func(s Start) bool { return strings.Contains(s.URL, "#") }) {
		return
	}
	const sample = 1000 // of a range's URLs
	routes := map[string]string{}
	for n, s := range starts {
		if checkRanges(s.URL) != nil {
			continue
		}
		count := 0
		for written := range expandRanges(s.URL) {
			address, err := parseAddress(written)
			if count++; err != nil || count > sample {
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
