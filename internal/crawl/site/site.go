// Package site puts the parts of fetching together, in the one order in which a crawl, a trial and an import all use them.
package site

import (
	"context"
	"maps"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/oauth2/clientcredentials"

	"github.com/crawlgate/crawlgate/internal/archive"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch/browser"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch/login"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch/oauth"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch/robots"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch/web"
	"github.com/crawlgate/crawlgate/internal/crawl/form"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
	"github.com/crawlgate/crawlgate/internal/stat"
)

// Settings say how a crawl's sites are asked.
type Settings struct {
	Web      web.Options
	Browser  browser.Options
	Scope    weburl.Hosts
	Headers  *fetch.Headers
	Login    *login.Form               // or nil
	OAuth2   *clientcredentials.Config // or nil
	Delay    time.Duration
	Robots   bool
	Retries  int
	Encoding string
	// Recording is set for each run.
	Recording archive.Recording
}

// Site is one process's connections, cookies, login and robots.txt files.
type Site struct {
	Retries int

	ctx       context.Context
	stop      context.CancelFunc
	client    *web.Client
	network   fetch.Fetcher // the client, which may wait out the delay
	public    *web.Public   // for the hosts outside the scope
	browser   *browser.Pool
	scripts   sync.WaitGroup // the requests of rendered pages, which may outlast them
	keeper    keeper
	headers   *fetch.Headers
	encoding  string
	redirects fetch.Redirects
	robots    *robots.Files  // nil if they are not obeyed
	session   *login.Session // nil without a login
	tokens    *oauth.Session // nil without oauth2
}

// Open returns a Site whose requests end with ctx. onRobots hears of each robots.txt, with its Crawl-delay.
// Without it there is no scheduler, and the Site keeps the delay itself.
func Open(ctx context.Context, s Settings, onRobots func(origin string, delay time.Duration)) *Site {
	ctx, stop := context.WithCancel(ctx)
	site := &Site{Retries: s.Retries, ctx: ctx, stop: stop, browser: browser.NewPool(ctx, s.Browser), client: web.NewClient(ctx, s.Web), keeper: newKeeper(s), headers: s.Headers, encoding: s.Encoding}
	site.network, site.public = site.client, &web.Public{Like: site.client}
	if tell := onRobots; tell == nil || s.Login != nil || s.OAuth2 != nil { // the requests of a login take no turn
		spacing := &fetch.Spacing{Delay: s.Delay}
		site.network = spacing.Around(ctx, site.client)
		onRobots = func(origin string, delay time.Duration) {
			spacing.Lengthen(weburl.Host(origin), delay)
			if tell != nil {
				tell(origin, delay)
			}
		}
	}
	if s.OAuth2 != nil {
		site.tokens = &oauth.Session{Client: s.OAuth2, Network: site.network, Trusts: s.Headers.Trusts}
	}
	site.redirects = fetch.Redirects{Most: fetch.MaxRedirects, Find: fetch.ByStatusOrRefresh(s.Encoding), MayAsk: s.Scope.Contains, Trusts: s.Headers.Trusts}
	if s.Robots {
		site.robots = &robots.Files{UserAgent: s.Web.UserAgent, Retries: s.Retries, InScope: s.Scope.Contains, Trusts: s.Headers.Trusts, OnRead: onRobots}
	}
	if s.Login != nil {
		site.session = &login.Session{Form: s.Login, Send: s.Headers.Around(site.network), Redirects: site.redirects, Retries: s.Retries}
	}
	return site
}

// Close ends the browser, and closes the idle connections.
func (s *Site) Close() {
	s.stop()
	s.browser.Close()
	s.scripts.Wait()
	s.client.Close()
	s.public.Close()
}

// Traffic is how a crawl steers one page's requests among all others.
type Traffic interface {
	// Admit is asked before each request that robots.txt allows.
	Admit() error
	Line
	// Park is GiveWay for a page that waits for errands, and Errand returns the Line of one, which it leaves when ctx ends.
	Park()
	Errand(ctx context.Context) Line
	// Trip returns what keeps and replays the page's answers, or nil.
	Trip() *archive.Trip
}

// ForPage returns the Fetcher for one page, which counts on its Record. From the outside in,
// a request passes the login, redirects, kept pages, the browser, robots.txt, the renewal of a form, the crawl's traffic, the token, headers and the network.
func (s *Site) ForPage(record *journal.Record, traffic Traffic) fetch.Fetcher {
	send := func(count counter) fetch.Fetcher {
		return s.headers.Around(fetch.Func(func(request fetch.Request) (*fetch.Response, error) {
			response, err := s.network.Fetch(request)
			count(record, response, fetch.AsFailure(err))
			return response, err
		}))
	}
	between := func(next fetch.Fetcher) fetch.Fetcher {
		next = form.Renewing(next, s.encoding)
		var hop fetch.Fetcher = fetch.Func(func(request fetch.Request) (*fetch.Response, error) {
			if err := traffic.Admit(); err != nil {
				return nil, err
			}
			return next.Fetch(request)
		})
		if s.robots != nil {
			hop = s.robots.Around(s.ctx, hop, s.keeper.keepRobots(inTurnOf(traffic)(send(countRobots))), traffic.GiveWay)
		}
		if hop = s.render(hop, record, traffic); s.session != nil {
			hop = s.session.AroundRendering(s.ctx, hop, func() { record.Count(stat.Logins) })
		}
		hop = s.keepPage(hop, record, traffic)
		return s.redirects.Around(fetch.Func(func(request fetch.Request) (*fetch.Response, error) {
			if request.Hops > 0 {
				record.Count(stat.Redirects)
			}
			return hop.Fetch(request)
		}))
	}
	return s.authorised(send(countRequest), between, traffic, record)
}

// authorised sends in turn, with the token and the login. between holds the parts that lie between a page and its requests.
func (s *Site) authorised(send fetch.Fetcher, between func(fetch.Fetcher) fetch.Fetcher, line Line, record *journal.Record) fetch.Fetcher {
	if s.session == nil {
		return between(inTurnOf(line)(s.withToken(send)))
	}
	return s.session.Around(s.ctx, s.withToken(send), between, inTurnOf(line), func() { record.Count(stat.Logins) })
}

func (s *Site) withToken(next fetch.Fetcher) fetch.Fetcher {
	if s.tokens == nil {
		return next
	}
	return s.tokens.Around(s.ctx, next)
}

// Unsteered is the Traffic of a page that has the site to itself.
type Unsteered struct{}

// Admit implements Traffic.
func (Unsteered) Admit() error { return nil }

// Send implements Traffic.
func (Unsteered) Send(network fetch.Fetcher, request fetch.Request) (*fetch.Response, error) {
	return network.Fetch(request)
}

// GiveWay implements Traffic.
func (Unsteered) GiveWay() {}

// Park implements Traffic.
func (Unsteered) Park() {}

// Errand implements Traffic.
func (Unsteered) Errand(context.Context) Line { return Unsteered{} }

// Trip implements Traffic.
func (Unsteered) Trip() *archive.Trip { return nil }

// ForCookies returns a Fetcher for a page that is asked for again only because it sets cookies.
func (s *Site) ForCookies() fetch.Fetcher {
	return s.redirects.Around(form.Renewing(s.withToken(s.headers.Around(s.network)), s.encoding))
}

// ForFile returns a Fetcher for a file on any host. Only its own host gets these headers.
func (s *Site) ForFile(address string, header http.Header) fetch.Fetcher {
	redirects := fetch.Redirects{Most: fetch.MaxRedirects, Find: fetch.ByStatus}
	return redirects.Around(s.keepFile(fetch.Func(func(request fetch.Request) (*fetch.Response, error) {
		request.Header = http.Header{}
		if redirects.MayCarry(address, request.URL) {
			maps.Copy(request.Header, header)
		}
		return s.client.Fetch(request)
	})))
}

func countRequest(record *journal.Record, response *fetch.Response, failure *fetch.Failure) {
	record.Count(stat.Requests)
	if failure != nil {
		record.Count(stat.Exceptions)
		record.Count(stat.Of(stat.ExceptionType, failure.Reason))
	} else if response != nil {
		record.Count(stat.RawResponses)
		record.Count(stat.Status + "/" + strconv.Itoa(response.Status))
		record.Stats[stat.ResponseBytes] += int64(response.Received)
	}
}

func countRobots(record *journal.Record, response *fetch.Response, _ *fetch.Failure) {
	record.Count(stat.RobotsRequests)
	if response != nil {
		record.Count(stat.Of(stat.RobotsStatus, strconv.Itoa(response.Status)))
	}
}
