package fetch

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"time"
)

var errSilent = &Failure{Reason: "timeout", Err: errors.New("the site sent nothing within timeout"), Retry: true}

// Download is Do for a text file of any size: the body of a 200 replaces the content of file, and may be gzip.
// A large file may take long, so the timeout is on silence.
func (c *Client) Download(request Request, file *os.File) (*Response, error) {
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
	response := &Response{Status: incoming.StatusCode, Header: incoming.Header}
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
