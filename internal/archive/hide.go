package archive

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/textproto"
	"os"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch/web"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
	"github.com/crawlgate/crawlgate/internal/secret"
)

// errOpaque is the error for a body in which a secret could not be seen. It is not kept.
var errOpaque = errors.New("the body is compressed in a way that cannot be searched")

// Zip, Parquet, PDF, gzip, zstd and xz.
var opaqueStarts = []string{"PK\x03\x04", "PAR1", "%PDF", "\x1f\x8b", "\x28\xb5\x2f\xfd", "\xfd7zXZ"}

// censor takes cookies, credentials and secrets out of one exchange.
type censor struct {
	secrets *secret.Set
	issued  secret.Issued
	// reads reports whether a selector reads a header, which is then data whatever its name.
	reads func(header string) bool
}

// text hides what is only shown, and never restored.
func (c censor) text(text string) string {
	return string(c.issued.Hide([]byte(c.secrets.Hide(text))))
}

// request returns a page's request, which the journal has hidden the secrets of, without what only a live crawl needs.
func (c censor) request(request journal.Request) *journal.Request {
	request.Primers, request.Referer, request.URL = nil, weburl.WithoutSession(request.Referer), weburl.WithoutSession(request.URL)
	if c.issued == nil {
		return &request
	}
	var hidden journal.Request
	text, _ := json.Marshal(request)                 // plain data
	_ = json.Unmarshal(c.issued.Hide(text), &hidden) // a pseudonym needs no escaping
	return &hidden
}

// page hides what a replay must restore, and notes how.
func (c censor) page(x *exchange, text []byte) []byte {
	text, how := c.secrets.HideInPage(text)
	x.Hiding = max(x.Hiding, how)
	if c.issued == nil {
		return text
	} else if bytes.IndexByte(text, 0) < 0 {
		return c.issued.Hide(text)
	}
	return secret.InCharsetOf(text, func(text string) string { return string(c.issued.Hide([]byte(text))) })
}

func (c censor) isOpaque(body []byte) bool {
	return c.secrets != nil && slices.ContainsFunc(opaqueStarts, func(start string) bool { return bytes.HasPrefix(body, []byte(start)) })
}

// answer fills in a response. Its body stays as it arrived if nothing in it has to be hidden.
func (c censor) answer(x *exchange, response *fetch.Response) error {
	if c.isOpaque(response.Body) {
		return errOpaque
	}
	x.Status, x.Skipped, x.body = response.Status, response.Skipped, c.page(x, response.Body)
	if bytes.Equal(x.body, response.Body) && holdsOnlyBody(response) {
		x.body, x.Packed = response.Packed, true
	}
	x.header = c.page(x, c.header(response, x.Packed))
	return nil
}

// holdsOnlyBody reports whether a response arrived in an encoding that other readers know, and with nothing that was not searched:
// a gzip stream may have a name before it, and any text after it. It ends with the size of its content.
func holdsOnlyBody(response *fetch.Response) bool {
	packed := response.Packed
	switch strings.ToLower(strings.Join(response.Header["Content-Encoding"], ",")) {
	case "", "gzip":
		const flags, sizeBytes = 3, 4
		return len(packed) > sizeBytes && packed[flags] == 0 && binary.LittleEndian.Uint32(packed[len(packed)-sizeBytes:]) == uint32(len(response.Body))
	case "br":
		return packed != nil
	}
	return false
}

// download fills in a response whose body is in a file. What has to be hidden goes by way of spare.
func (c censor) download(x *exchange, response *fetch.Response, file, spare *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	x.Status, x.file = response.Status, io.NewSectionReader(file, 0, info.Size())
	asArrived := c.secrets == nil && c.issued == nil
	if asArrived {
		start := make([]byte, 4)
		_, _ = file.ReadAt(start, 0) // a shorter file is not compressed
		x.Packed = slices.ContainsFunc(opaqueStarts, func(known string) bool { return bytes.HasPrefix(start, []byte(known)) })
	} else {
		content, err := web.Gunzip(x.content())
		if err == nil {
			content, err = web.Gunzip(content) // a server may pack a .gz file again
		}
		if err != nil {
			return errOpaque // the import says what is wrong with it
		}
		lines, out := bufio.NewReader(content), &counter{Writer: spare}
		if start, _ := lines.Peek(8); c.isOpaque(start) {
			return errOpaque
		}
		err = editLines(out, lines, func(text []byte) []byte { return c.page(x, text) })
		if _, damaged := errors.AsType[*web.GzipError](err); damaged {
			return errOpaque
		} else if err != nil {
			return err
		}
		x.file = io.NewSectionReader(spare, 0, out.bytes)
	}
	x.header = c.page(x, c.header(response, asArrived))
	return nil
}

// editLines copies a text of any size, in stretches that end with a line.
func editLines(to io.Writer, from *bufio.Reader, edit func([]byte) []byte) error {
	var stretch bytes.Buffer
	for {
		stretch.Reset()
		_, err := io.CopyN(&stretch, from, 1<<20)
		if err == nil {
			var line []byte
			line, err = from.ReadBytes('\n')
			stretch.Write(line)
		}
		if err == nil && stretch.Len()%2 == 1 && bytes.IndexByte(stretch.Bytes(), 0) >= 0 { // as UTF-16 needs
			_, err = io.CopyN(&stretch, from, 1)
		}
		if err != nil && err != io.EOF { //nolint:errorlint // a gzip stream that is cut off wraps it
			return err
		}
		if _, writeErr := to.Write(edit(stretch.Bytes())); err != nil || writeErr != nil {
			return writeErr
		}
	}
}

func (c censor) header(response *fetch.Response, asArrived bool) []byte {
	left := map[string]bool{"Content-Length": true, "Transfer-Encoding": true, "Content-Encoding": !asArrived, "Location": true, web.LocationHeader: true}
	for name := range response.Header {
		if secret.IsCredentialHeader(name) && (strings.Contains(name, "Cookie") || !c.reads(name)) {
			left[name] = true
		}
	}
	var lines bytes.Buffer
	_ = response.Header.WriteSubset(&lines, left) // a buffer takes all
	if response.Location != "" {
		_ = http.Header{"Location": {response.Location}}.Write(&lines)
	}
	return lines.Bytes()
}

// requestBlock is the request as HTTP, without its headers.
func (x *exchange) requestBlock() []byte {
	_, path := weburl.Split(x.URL)
	contentType := "application/x-www-form-urlencoded"
	if fetch.IsJSON(string(x.sent)) {
		contentType = "application/json"
	}
	return fmt.Appendf(nil, "%s %s HTTP/1.1\r\nHost: %s\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n%s", x.Method, path, weburl.Host(x.URL), contentType, len(x.sent), x.sent)
}

var errOtherSecrets = errors.New("text that is like a secret of that run was hidden in the kept page, and only the same secret restores it")

// respond undoes what a censor did, as far as the secrets go. For an exchange without an answer, the error is a *fetch.Failure.
func (r *Reader) respond(x *exchange, request fetch.Request) (*fetch.Response, error) {
	lines, body := x.header, x.body
	switch {
	case x.Failure != nil:
		return nil, &fetch.Failure{Reason: x.Failure.Reason, Err: errors.New(x.Failure.Message), Retry: x.Failure.Retry}
	case x.Hiding == secret.Doubtful && r.OtherSecrets:
		return nil, errOtherSecrets
	case x.Hiding != secret.Untouched:
		lines = r.Secrets.RevealInPage(lines)
		if !x.Packed {
			body = r.Secrets.RevealInPage(body)
		}
	}
	// The lines before a faulty one are enough.
	header, _ := textproto.NewReader(bufio.NewReaderSize(bytes.NewReader(lines), len(lines)+1)).ReadMIMEHeader()
	response := &fetch.Response{Request: request, Status: x.Status, Header: http.Header(header), Location: header.Get("Location"), Body: body, Received: len(x.body), Skipped: x.Skipped, At: x.At}
	if !x.Packed {
		return response, nil
	}
	response, err := web.Unpack(*response, math.MaxInt32)
	if err != nil {
		return nil, errDamaged
	}
	return response, nil
}
