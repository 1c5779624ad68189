// Package web is the Fetcher that asks the network, through colly. It sends one request, and follows no redirect.
package web

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
)

// Options configure a Client.
type Options struct {
	UserAgent   string
	Proxies     []*url.URL // used in turn; none means HTTP_PROXY and HTTPS_PROXY
	Timeout     time.Duration
	MaxSize     int64 // of a body, before and after it is unpacked
	Connections int   // kept open to each host
	NoCookies   bool
	Prepare     func(*http.Request) error
}

// Client is safe for concurrent use. Its requests share cookies.
type Client struct {
	ctx       context.Context
	options   Options
	collector *colly.Collector
	transport *http.Transport
	jar       jar
	rests     sync.Map // of large bodies, by name
	lookUp    func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// reply is a response with the pooled memory that holds its body.
type reply struct {
	fetch.Response
	buffers []*[]byte
	arrived *colly.Response
}

func newResponse(request fetch.Request, status int, header http.Header) fetch.Response {
	response := fetch.Response{Request: request, Status: status, Header: header}
	if status/100 == 3 && status != http.StatusNotModified {
		response.Location = header.Get(LocationHeader)
	}
	return response
}

const (
	responseKey       = "response"
	acceptedEncodings = "gzip, deflate, br, zstd"
)

// NewClient returns a client whose requests end with ctx.
func NewClient(ctx context.Context, options Options) *Client {
	client := &Client{ctx: ctx, options: options, collector: &colly.Collector{}, transport: newTransport(options), jar: newJar(), lookUp: net.DefaultResolver.LookupNetIP}
	c := client.collector
	c.Init() // unlike NewCollector, ignores COLLY_* variables
	c.Context, c.UserAgent = ctx, options.UserAgent
	c.AllowURLRevisit, c.ParseHTTPErrorResponse, c.MaxBodySize = true, true, 0
	c.SetClient(&http.Client{
		Transport:     limiter{client},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})
	c.OnResponseHeaders(func(r *colly.Response) {
		response, _ := r.Ctx.GetAny(responseKey).(*reply)
		response.Response = newResponse(response.Request, r.StatusCode, r.Headers.Clone())
		contentType := r.Headers.Get("Content-Type")
		r.Headers.Del("Content-Type") // or colly would re-encode the body
		response.Skipped = response.IsSuccess() && response.Request.Unwanted != nil && response.Request.Unwanted(contentType)
		if response.Skipped {
			r.Request.Abort()
		}
	})
	c.OnResponse(func(r *colly.Response) {
		response, _ := r.Ctx.GetAny(responseKey).(*reply)
		response.arrived = r
	})
	return client
}

func newTransport(options Options) *http.Transport {
	transport := &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            (&net.Dialer{Timeout: options.Timeout}).DialContext,
		TLSHandshakeTimeout:    options.Timeout,
		ForceAttemptHTTP2:      true,
		MaxIdleConns:           4096,
		MaxIdleConnsPerHost:    options.Connections,
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: 1 << 20,
		ReadBufferSize:         16 << 10,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: options.Timeout},
	}
	if len(options.Proxies) > 0 {
		var turn atomic.Uint64
		transport.Proxy = func(*http.Request) (*url.URL, error) {
			return options.Proxies[turn.Add(1)%uint64(len(options.Proxies))], nil
		}
	}
	return transport
}

// Fetch implements fetch.Fetcher. It takes over the request's header.
func (c *Client) Fetch(request fetch.Request) (*fetch.Response, error) {
	request.Method = cmp.Or(request.Method, http.MethodGet)
	if request.GuestOf != "" {
		return c.fetchAsGuest(request)
	} else if request.Into != nil {
		return c.fetchLong(request, "gzip", download)
	} else if request.Save != nil {
		return c.fetchLong(request, "identity", stream)
	} else if request.Script != nil {
		return c.fetchForScript(request)
	}
	response, state := &reply{Response: fetch.Response{Request: request}}, colly.NewContext()
	state.Put(responseKey, response)
	if request.Header["Accept-Encoding"] == nil {
		request.Header["Accept-Encoding"] = []string{acceptedEncodings}
	}
	var body io.Reader
	if request.Body != "" {
		body = strings.NewReader(request.Body)
	}
	err := c.collector.Request(request.Method, request.URL, body, state, request.Header)
	if response.Skipped {
		return &response.Response, nil
	}
	if err == nil {
		err = c.complete(response, response.arrived.Body, *response.arrived.Headers)
	}
	if errors.Is(err, errDisk) {
		return nil, err
	}
	// The status of a refusal matters more than its broken body.
	if err != nil && response.Status < http.StatusMultipleChoices {
		return nil, classify(err)
	}
	return &response.Response, nil
}

// Close closes the idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// limiter holds each request to the limits of time and size.
type limiter struct{ *Client }

func (l limiter) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(request.Context(), l.options.Timeout)
	request, err := l.prepared(request.WithContext(ctx))
	if err != nil {
		cancel()
		return nil, err
	}
	response, err := l.exchange(request)
	if err != nil {
		cancel()
		return nil, err
	}
	response.Uncompressed = true // turns off colly's gunzip, which has no limit
	if endsByClosing(response) && strings.Contains(response.Header.Get("Content-Type"), "html") {
		response.Body = &pageEnd{ReadCloser: response.Body}
	}
	response.Body = timedBody{&startOnly{http.MaxBytesReader(nil, response.Body, l.options.MaxSize), fetch.SmallBody, response.Header, &l.rests}, cancel}
	return response, nil
}

// prepared returns a request with its cookies, as the user's Prepare leaves it.
func (c *Client) prepared(request *http.Request) (*http.Request, error) {
	c.jar.addTo(request)
	if c.options.Prepare == nil {
		return request, nil
	}
	request = request.Clone(request.Context())
	if err := c.options.Prepare(request); err != nil {
		return nil, &fetch.Failure{Reason: "callback", Err: err}
	}
	return request, nil
}

// exchange sends a request, and keeps the cookies of the answer.
func (c *Client) exchange(request *http.Request) (*http.Response, error) {
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if c.options.NoCookies {
		response.Header.Del("Set-Cookie")
	}
	c.jar.keep(request, response)
	// net/http fails on a Location that it cannot parse, even one that it will not follow.
	if location := response.Header["Location"]; location != nil {
		response.Header[LocationHeader] = location
		delete(response.Header, "Location")
	}
	return response, nil
}

// LocationHeader stands in for Location in a response.
const LocationHeader = "Crawlgate-Location"

type timedBody struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (b timedBody) Close() error {
	defer b.cancel()
	return b.ReadCloser.Close()
}
