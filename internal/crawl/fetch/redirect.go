package fetch

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
	"github.com/crawlgate/crawlgate/items"
)

// MaxRedirects is the longest chain of redirects that is followed, as in browsers.
const MaxRedirects = 20

// Redirect is where a response sends its reader. The zero value is no redirect.
type Redirect struct {
	Location    string
	keepsMethod bool
}

// ByStatus finds the redirects of HTTP itself.
func ByStatus(response *Response) Redirect {
	return Redirect{response.Location, response.Status == http.StatusTemporaryRedirect || response.Status == http.StatusPermanentRedirect}
}

// ByStatusOrRefresh also finds those of pages, which are in this charset if it is given.
func ByStatusOrRefresh(encoding string) func(*Response) Redirect {
	return func(response *Response) Redirect {
		if response.IsSuccess() {
			return Redirect{Location: RefreshTarget(response.Request.URL, response.Header, response.Body, encoding)}
		}
		return ByStatus(response)
	}
}

// Redirects say which redirects are followed. Pages, logins, robots.txt and downloads differ only in these values.
type Redirects struct {
	Most int
	Find func(*Response) Redirect
	// MayAsk, if set, limits the hosts. Trusts, if set, names those that may get what was meant for another.
	MayAsk, Trusts func(address string) bool
}

// Around returns a Fetcher that follows redirects.
func (r Redirects) Around(next Fetcher) Fetcher {
	return Func(func(request Request) (*Response, error) {
		for {
			response, err := next.Fetch(request)
			if err != nil {
				return nil, err
			}
			to := r.Find(response)
			if to.Location == "" {
				return response, nil
			}
			response.Release()
			if request, err = r.follow(request, to); err != nil {
				return nil, err
			}
		}
	})
}

// follow returns the request that a redirect calls for, or why it is not followed.
func (r Redirects) follow(from Request, to Redirect) (Request, error) {
	target, err := weburl.ResolveLink(from.URL, to.Location)
	next := Request{URL: target, Hops: from.Hops + 1, Unwanted: from.Unwanted, MakeRoom: from.MakeRoom, Into: from.Into, Save: from.Save, Render: from.Render}
	if from.Render != nil { // its scripts read what follows the #
		next.URL += weburl.NamingNoSecret(cmp.Or(weburl.Route(to.Location), weburl.Route(from.URL)))
	}
	switch {
	case from.Hops >= r.Most:
		return next, &Failure{Reason: "redirect_loop", Err: fmt.Errorf("it redirects more than %d times", r.Most)}
	case err != nil || len(target) > weburl.MaxLength:
		return next, &Failure{Reason: "bad_redirect", Err: fmt.Errorf("it redirects to %q, which is not a usable URL", items.Excerpt(to.Location))}
	case r.MayAsk != nil && !r.MayAsk(target):
		return next, &Failure{Reason: Offsite, Filtered: true, Err: fmt.Errorf("it redirects to %s; add that to crawl.hosts to follow it", weburl.Host(target))}
	case !to.keepsMethod:
	case from.Body != "" && !r.MayCarry(from.URL, target):
		return next, &Failure{Reason: "unsafe_redirect", Err: NotCarried("a redirect would send the request's body", target)}
	default:
		next.Method, next.Body, next.Referer = from.Method, from.Body, from.Referer
	}
	next.Header = maps.Clone(from.Header)
	maps.DeleteFunc(next.Header, func(name string, _ []string) bool {
		isSpent := strings.HasPrefix(name, "If-") || name == "Host" || name == "Content-Type" && !to.keepsMethod
		return isSpent || !harmlessHeader.MatchString(name) && !r.MayCarry(from.URL, target)
	})
	return next, nil
}

// Offsite is the reason of a redirect out of scope.
const Offsite = "offsite"

// MayCarry reports whether a body or a credential that was meant for one URL may go to another.
func (r Redirects) MayCarry(from, to string) bool {
	return (isHTTPS(to) || !isHTTPS(from)) && (weburl.Host(to) == weburl.Host(from) || r.Trusts != nil && r.Trusts(to))
}

func isHTTPS(address string) bool { return strings.HasPrefix(address, "https:") }

// NotCarried is the error for what MayCarry refuses.
func NotCarried(what, address string) error {
	origin, _ := weburl.Split(address)
	return fmt.Errorf("%s to %s; if that is right, and uses https, add it to crawl.credential_hosts", what, origin)
}
