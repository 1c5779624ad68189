package web

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
)

var errSilent = &fetch.Failure{Reason: "timeout", Err: errors.New("the site sent nothing within timeout"), Retry: true}

// newRequest makes a request that does not go through colly.
func (c *Client) newRequest(ctx context.Context, request fetch.Request, encodings string) (*http.Request, error) {
	outgoing, err := http.NewRequestWithContext(ctx, request.Method, request.URL, strings.NewReader(request.Body))
	if err != nil {
		return nil, classify(err)
	}
	outgoing.Header = request.Header
	outgoing.Header.Set("Accept-Encoding", encodings)
	if outgoing.Header["User-Agent"] == nil {
		outgoing.Header.Set("User-Agent", c.options.UserAgent)
	}
	return outgoing, nil
}

// fetchLong hands a 200 to read. A large body may take long, so the timeout is on silence.
func (c *Client) fetchLong(request fetch.Request, encodings string, read func(*fetch.Response, *http.Response) error) (*fetch.Response, error) {
	ctx, cancel := context.WithCancelCause(c.ctx)
	defer cancel(nil)
	outgoing, err := c.newRequest(ctx, request, encodings)
	if err != nil {
		return nil, err
	}
	if request.Into != nil { // an import may lie on any host, which must not get what Prepare adds
		c.jar.addTo(outgoing)
	} else if outgoing, err = c.prepared(outgoing); err != nil {
		return nil, err
	}
	silence := time.AfterFunc(c.options.Timeout, func() { cancel(errSilent) })
	defer silence.Stop()
	incoming, err := c.exchange(outgoing) //nolint:bodyclose // closed as body, since Body is replaced
	if err != nil {
		return nil, classify(err)
	}
	body := incoming.Body
	defer body.Close() //nolint:errcheck // it is only read
	response := new(newResponse(request, incoming.StatusCode, incoming.Header))
	if response.Status != http.StatusOK {
		_, _ = io.CopyN(io.Discard, body, 16<<10) // so that the connection can be used again
		return response, nil
	}
	incoming.Body = io.NopCloser(readFunc(func(buffer []byte) (int, error) {
		silence.Reset(c.options.Timeout)
		defer silence.Stop() // a slow disk is not the site's silence
		n, err := body.Read(buffer)
		response.Received += n
		return n, err
	}))
	if err := read(response, incoming); err != nil {
		return nil, err
	}
	return response, nil
}

type readFunc func([]byte) (int, error)

func (f readFunc) Read(buffer []byte) (int, error) { return f(buffer) }

// download fills the request's Into with a text file of any size.
func download(response *fetch.Response, incoming *http.Response) error {
	file := response.Request.Into
	if err := file.Truncate(0); err != nil {
		return err
	}
	size, err := io.Copy(io.NewOffsetWriter(file, 0), incoming.Body)
	if err != nil {
		return classify(err)
	}
	if endsByClosing(incoming) && !endsWithLine(file, size) {
		return cutOff("in the middle of a line")
	}
	return nil
}
