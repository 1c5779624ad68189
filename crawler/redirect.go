package crawler

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/crawlgate/crawlgate/crawler/internal/fetch"
	"github.com/crawlgate/crawlgate/crawler/internal/weburl"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/items"
)

// MaxRedirects is the longest chain of redirects that is followed, as in browsers.
const MaxRedirects = 20

const reasonOffsite = "offsite"

// hop is one request in a chain of redirects, with its secrets revealed.
type hop struct {
	address, method, body string
	hops                  int // before this one
}

// fetcher sends one request, and follows no redirect.
type fetcher func(hop) (*fetch.Response, error)

// redirect is where a response sends its reader. The zero value is no redirect.
type redirect struct {
	location    string
	keepsMethod bool
}

func httpRedirect(_ string, response *fetch.Response) redirect {
	if location, ok := response.Redirect(); ok {
		return redirect{location, response.Status == http.StatusTemporaryRedirect || response.Status == http.StatusPermanentRedirect}
	}
	return redirect{}
}

// redirectRules say which redirects are followed. Pages, logins, robots.txt and downloads differ only in these values.
type redirectRules struct {
	most    int
	find    func(address string, response *fetch.Response) redirect
	mayAsk  func(address string) bool
	trusted func(address string) bool // with what was meant for another host
}

func anyHost(string) bool { return true }
func noHost(string) bool  { return false }

// pageRedirects returns the rules for pages, which may also redirect by a refresh.
func (c *Crawler) pageRedirects() redirectRules {
	return redirectRules{most: MaxRedirects, mayAsk: c.scope.contains, trusted: c.headers.trusts, find: func(address string, response *fetch.Response) redirect {
		if response.Status/100 == 2 {
			return redirect{location: refreshTarget(address, response.Header, response.Body, c.spider.Encoding)}
		}
		return httpRedirect(address, response)
	}}
}

// trusts reports whether a URL gets the spider's credentials.
func (r *headerRules) trusts(address string) bool {
	return r.trusted.contains(address) && (isHTTPS(address) || !r.secure.contains(address))
}

func isHTTPS(address string) bool { return strings.HasPrefix(address, "https:") }

// mayCarry reports whether a body or a credential that was meant for one URL may go to another.
func (r redirectRules) mayCarry(from, to string) bool {
	return (isHTTPS(to) || !isHTTPS(from)) && (weburl.Host(to) == weburl.Host(from) || r.trusted(to))
}

// next returns the request that a redirect calls for, or why it is not followed.
func (r redirectRules) next(from hop, to redirect) (hop, *fetch.Failure) {
	target, err := resolveLink(from.address, to.location)
	switch {
	case from.hops >= r.most:
		return hop{}, &fetch.Failure{Reason: "redirect_loop", Err: fmt.Errorf("it redirects more than %d times", r.most)}
	case err != nil || len(target) > MaxURLLength:
		return hop{}, &fetch.Failure{Reason: "bad_redirect", Err: fmt.Errorf("it redirects to %q, which is not a usable URL", items.Excerpt(to.location))}
	case !r.mayAsk(target):
		return hop{}, &fetch.Failure{Reason: reasonOffsite, Err: fmt.Errorf("it redirects to %s; add that to crawl.hosts to follow it", weburl.Host(target))}
	case !to.keepsMethod:
		return hop{address: target, hops: from.hops + 1}, nil
	case from.body != "" && !r.mayCarry(from.address, target):
		return hop{}, &fetch.Failure{Reason: "unsafe_redirect", Err: notCarried("a redirect would send the request's body", target)}
	}
	return hop{target, from.method, from.body, from.hops + 1}, nil
}

func notCarried(what, address string) error {
	origin, _ := weburl.Split(address)
	return fmt.Errorf("%s to %s; if that is right, and uses https, add it to crawl.credential_hosts", what, origin)
}

// follow goes through redirects at once, and returns the last response and its URL. The error says why there is none, or that it is no success.
func (r redirectRules) follow(send fetcher, at hop) (*fetch.Response, string, error) {
	for {
		response, err := send(at)
		if err != nil {
			return nil, "", err
		}
		to := r.find(at.address, response)
		if to.location == "" && response.Status/100 != 2 {
			return response, at.address, refusal(response)
		} else if to.location == "" {
			return response, at.address, nil
		}
		var failure *fetch.Failure
		if at, failure = r.next(at, to); failure != nil {
			return nil, "", failure
		}
	}
}

// redirect sends a task to its next hop, which waits its turn like any request.
func (w *Worker) redirect(t *task, to redirect) error {
	next, failure := w.pageRedirects().next(hop{t.address, t.method, t.body, t.hops}, to)
	if failure != nil && failure.Reason == reasonOffsite {
		t.record.count(stat.LinksOffsite)
		return w.filter(t, failure.Reason, failure.Error())
	} else if failure != nil {
		return w.lose(t, failure)
	}
	t.record.count(stat.Redirects)
	t.address, t.method, t.body, t.hops = next.address, next.method, next.body, next.hops
	w.requeue(t, 0)
	return nil
}
