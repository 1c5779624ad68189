package fetch

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/crawlgate/crawlgate/internal/retry"
)

// Failure is why a page could not be had.
type Failure struct {
	Reason string // one word, for the stats
	Err    error
	Status int  // of the answer, where that is the failure
	Retry  bool // another try may succeed
	// Filtered is set where the page is not meant to be read, so that it is not lost.
	Filtered bool
	// RetryAfter is how long the site asks to be left alone.
	RetryAfter time.Duration
}

func (f *Failure) Error() string { return f.Err.Error() }

// Unwrap returns the cause.
func (f *Failure) Unwrap() error { return f.Err }

// Everywhere reports whether any other URL of the host would fail in the same way.
func (f *Failure) Everywhere() bool {
	switch f.Reason {
	case "dns", "proxy", "connection_refused", "bad_header", "tls_handshake", "tls_chain", "tls_name", "tls_expired", "tls_certificate":
		return true
	}
	return false
}

// ErrPrivate is the error for a request that a site has sent on to a private address.
var ErrPrivate = errors.New("it leads to a private address")

// Throttles reports whether the site asks for a slower pace.
func (r *Response) Throttles() bool {
	return r.Status == http.StatusTooManyRequests || r.Status == http.StatusServiceUnavailable
}

// Refusal returns the failure that a response's status stands for.
func Refusal(response *Response) *Failure {
	status := response.Status
	failure := &Failure{
		Reason: "http_" + strconv.Itoa(status),
		Status: status,
		Err:    fmt.Errorf("the site answered %s", strings.TrimSpace(strconv.Itoa(status)+" "+http.StatusText(status))),
		Retry:  status/100 == 5 || status == http.StatusRequestTimeout || status == http.StatusTooEarly || status == http.StatusTooManyRequests,
	}
	if response.Throttles() {
		failure.RetryAfter, _ = retry.After(response.Header, time.Now())
	}
	return failure
}

// AsFailure returns the failure in an error, or nil.
func AsFailure(err error) *Failure {
	failure, _ := errors.AsType[*Failure](err)
	return failure
}

// IsMissing reports whether the site has said that the page is not there.
func (f *Failure) IsMissing() bool {
	return f.Status == http.StatusNotFound || f.Status == http.StatusGone
}
