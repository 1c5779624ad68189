// Package fetch says what a request and its answer are, and holds the policies that wrap a Fetcher: headers, redirects and retries.
package fetch

import (
	"io"
	"maps"
	"net/http"
	"os"
	"strings"
	"time"
)

// Fetcher sends a request. Each part of this package, and of those below it, is one that wraps another.
// An error that is no *Failure ends the crawl.
type Fetcher interface {
	Fetch(Request) (*Response, error)
}

// Func is a function that fetches.
type Func func(Request) (*Response, error)

// Fetch implements Fetcher.
func (f Func) Fetch(request Request) (*Response, error) { return f(request) }

// SmallBody is the most that a body may have to be held in memory without waiting for room.
const SmallBody = 512 << 10

// Request is one request to a normal URL, with its secrets revealed.
type Request struct {
	Method, URL, Body string // an empty method is GET
	Header            http.Header
	// Referer is set on a form: the URL of its page.
	Referer string
	// Hops counts the redirects that have led to it.
	Hops int
	// Unwanted is asked before the body of a success is downloaded.
	Unwanted func(contentType string) bool
	// MakeRoom, if set, waits until a large body of this size may be held in memory.
	MakeRoom func(size int64)
	// Into takes the body of a 200, of any size, in place of the Response. It may be gzip.
	Into *os.File
	// Save reads the body of a 200 as it arrives, in place of the Response. Its error is that of the request.
	Save func(*Response, Stream) error
	// GuestOf is the URL of the site that named this one, where the user has not. The request then
	// has no cookies, is not prepared, and goes to a private address only if that site has one too.
	GuestOf string
	// Render is set on a page that a browser is to load, and Script on a request that such a page makes.
	Render *Rendering
	Script *Script
}

// Stream is an unpacked body that is still arriving. Its errors are Failures.
type Stream struct {
	io.Reader
	Length int64 // -1 if it is not known
	// MayBeCut is set where HTTP cannot tell its end from a broken connection.
	MayBeCut bool
}

// WithHeader returns a copy of the request that has this header too.
func (r Request) WithHeader(name, value string) Request {
	header := make(http.Header, len(r.Header)+1)
	maps.Copy(header, r.Header)
	header.Set(name, value)
	r.Header = header
	return r
}

// Response is an answer of any status.
type Response struct {
	Request  Request // the one that it answers, after any redirects
	Status   int
	Header   http.Header
	Location string // of a redirect
	Body     []byte // unpacked, but in the site's own charset; valid until Release
	Packed   []byte // the body as it arrived, if that was compressed
	Received int    // bytes on the wire
	Skipped  bool   // the body was unwanted
	// At is when a page was fetched, where its answer is kept or replayed.
	At time.Time
	// Recycle, if set, gives the body's memory to another response.
	Recycle func()
}

// Release says that the body is no longer needed. The response may be nil.
func (r *Response) Release() {
	if r != nil && r.Recycle != nil {
		r.Recycle()
		r.Body, r.Recycle = nil, nil
	}
}

// IsSuccess reports whether the status is 2xx.
func (r *Response) IsSuccess() bool { return r.Status/100 == 2 }

// Succeed fetches, and returns a failure too if the answer is no success.
func Succeed(fetcher Fetcher, request Request) (*Response, error) {
	response, err := fetcher.Fetch(request)
	if err == nil && !response.IsSuccess() {
		return response, Refusal(response)
	}
	return response, err
}

// IsJSON reports whether a request's body is JSON, and not a form.
func IsJSON(body string) bool {
	body = strings.TrimSpace(body)
	return strings.HasPrefix(body, "{") || strings.HasPrefix(body, "[")
}
