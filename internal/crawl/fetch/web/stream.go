package web

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
)

// stream hands a body, unpacked, to the request's Save.
func stream(response *fetch.Response, incoming *http.Response) error {
	var broken error // of the connection, which a decoder would pass off as its own
	arriving := readFunc(func(buffer []byte) (int, error) {
		n, err := incoming.Body.Read(buffer)
		if errors.Is(err, io.ErrUnexpectedEOF) {
			broken = &fetch.Failure{Reason: "truncated", Retry: true, Err: errors.New("the connection closed before the file was complete")}
		} else if err != nil && !errors.Is(err, io.EOF) {
			broken = classify(err)
		}
		return n, err
	})
	encoding := encodingOfFile(response.Request.URL, incoming.Header)
	explain := func(err error) error {
		if broken != nil {
			return broken
		}
		return &fetch.Failure{Reason: "bad_encoding", Err: fmt.Errorf("unpack %s: %w", encoding, err), Retry: true}
	}
	unpacked, err := newUnpacker(encoding, arriving)
	if err != nil {
		return explain(err)
	}
	defer unpacked.Close() //nolint:errcheck // it is only read
	body := fetch.Stream{Length: -1, MayBeCut: encoding == "" && endsByClosing(incoming), Reader: readFunc(func(buffer []byte) (int, error) {
		n, err := unpacked.Read(buffer)
		if broken != nil || err != nil && err != io.EOF { //nolint:errorlint // a wrapped one is a failure
			err = explain(err)
		}
		return n, err
	})}
	if encoding == "" {
		body.Length = incoming.ContentLength
	}
	return response.Request.Save(response, body)
}

// encodingOfFile returns the Content-Encoding that must be undone, or "". Some servers name the gzip that a .gz file is meant to keep.
func encodingOfFile(address string, header http.Header) string {
	path := strings.ToLower(weburl.WithoutQuery(address))
	switch encoding := strings.TrimPrefix(strings.ToLower(strings.Join(header["Content-Encoding"], ",")), "x-"); {
	case encoding == "identity", encoding == "none", encoding == "utf-8":
	case encoding == "gzip" && (strings.HasSuffix(path, ".gz") || strings.HasSuffix(path, ".tgz")):
	default:
		return encoding
	}
	return ""
}

func newUnpacker(encoding string, packed io.Reader) (io.ReadCloser, error) {
	switch encoding {
	case "":
		return io.NopCloser(packed), nil
	case "gzip":
		reader := new(gunzipper)
		return io.NopCloser(reader), reader.reset(packed)
	case "deflate":
		return zlib.NewReader(packed)
	case "br":
		return io.NopCloser(brotli.NewReader(packed)), nil
	case "zstd":
		reader, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return reader.IOReadCloser(), nil
	}
	return nil, errors.New("this Content-Encoding is unknown")
}
