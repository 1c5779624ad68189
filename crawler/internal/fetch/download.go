package fetch

import (
	"bytes"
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
	endsByClosing := incoming.ProtoMajor == 1 && incoming.ContentLength < 0 && len(incoming.TransferEncoding) == 0
	if endsByClosing && !showsItsEnd(file, size) {
		return nil, &Failure{Reason: "truncated", Retry: true, Err: errors.New("the download may be cut off: the site gave no length, and closed the connection in the middle of a line")}
	}
	return response, nil
}

// showsItsEnd reports whether a file ends with a line, or is gzip, which is checked as it is unpacked.
func showsItsEnd(file io.ReaderAt, size int64) bool {
	first, last := make([]byte, 2), make([]byte, 2) // as UTF-16 needs
	_, _ = file.ReadAt(first, 0)                    // what cannot be read stays zero, and shows no end
	_, _ = file.ReadAt(last, size-2)
	last = bytes.TrimRight(last, "\x00")
	return string(first) == gzipMagic || bytes.HasSuffix(last, []byte("\n")) || bytes.HasSuffix(last, []byte("\r"))
}
