package web

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
)

var errSilent = &fetch.Failure{Reason: "timeout", Err: errors.New("the site sent nothing within timeout"), Retry: true}

// download fetches a text file of any size. A large one may take long, so the timeout is on silence.
func (c *Client) download(request fetch.Request) (*fetch.Response, error) {
	file := request.Into
	ctx, cancel := context.WithCancelCause(c.ctx)
	defer cancel(nil)
	silence := time.AfterFunc(c.options.Timeout, func() { cancel(errSilent) })
	defer silence.Stop()
	outgoing, err := http.NewRequestWithContext(ctx, request.Method, request.URL, nil)
	if err != nil {
		return nil, classify(err)
	}
	outgoing.Header = request.Header
	outgoing.Header.Set("Accept-Encoding", "gzip")
	if outgoing.Header["User-Agent"] == nil {
		outgoing.Header.Set("User-Agent", c.options.UserAgent)
	}
	c.jar.addTo(outgoing)
	incoming, err := c.exchange(outgoing)
	if err != nil {
		return nil, classify(err)
	}
	defer incoming.Body.Close() //nolint:errcheck // it is only read
	response := new(newResponse(request, incoming.StatusCode, incoming.Header))
	if response.Status != http.StatusOK {
		return response, nil
	}
	if err := file.Truncate(0); err != nil {
		return nil, err
	}
	var size, n int64
	for ; err == nil; silence.Reset(c.options.Timeout) {
		n, err = io.CopyN(io.NewOffsetWriter(file, size), incoming.Body, 32<<10)
		size += n
	}
	if !errors.Is(err, io.EOF) {
		return nil, classify(err)
	}
	if endsByClosing(incoming) && !endsWithLine(file, size) {
		return nil, cutOff("in the middle of a line")
	}
	return response, nil
}
