package web

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
)

const (
	maxEncodings  = 3
	maxZstdWindow = 8 << 20 // RFC 9659
)

var (
	buffers     = sync.Pool{New: func() any { return new([]byte) }}
	gzipReaders = sync.Pool{New: func() any { return new(gunzipper) }}
	zstdReaders = sync.Pool{New: func() any {
		reader, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow)) // the options are valid
		return reader
	}}
)

func (r *reply) recycle() {
	for _, buffer := range r.buffers {
		buffers.Put(buffer)
	}
}

// Unpack returns a response whose body is as it arrived, as a Client would.
func Unpack(arrived fetch.Response, limit int64) (*fetch.Response, error) {
	r := &reply{Response: arrived}
	return &r.Response, r.unpack(limit)
}

func (r *reply) unpack(limit int64) error {
	arrived := r.Body
	err := r.undoEncodings(limit)
	if r.buffers != nil {
		r.Recycle = r.recycle
		if err == nil {
			r.Packed = arrived
		}
	}
	return err
}

// undoEncodings undoes Content-Encoding, and then the gzip of a file such as sitemap.xml.gz.
func (r *reply) undoEncodings(limit int64) error {
	encodings := strings.FieldsFunc(strings.ToLower(strings.Join(r.Header["Content-Encoding"], ",")), func(r rune) bool { return r == ',' || r == ' ' })
	if len(encodings) > maxEncodings {
		return &fetch.Failure{Reason: "bad_encoding", Err: fmt.Errorf("the body is packed %d times", len(encodings))}
	}
	for _, encoding := range slices.Backward(encodings) {
		packed := r.Body
		err := r.inflate(encoding, limit)
		// The readers of brotli and zstd cannot be stopped at the end of their stream.
		if trimmed := bytes.TrimRight(packed, "\r\n"); err != nil && len(trimmed) > 0 && len(trimmed) < len(packed) {
			r.Body = trimmed
			err = r.inflate(encoding, limit)
		}
		if err != nil {
			return err
		}
	}
	if bytes.HasPrefix(r.Body, []byte(gzipMagic)) && (strings.Contains(r.Request.URL, ".gz") || strings.Contains(r.Header.Get("Content-Type"), "gzip")) {
		return r.inflate("gzip", limit)
	}
	return nil
}

func (r *reply) inflate(encoding string, limit int64) (err error) {
	if len(r.Body) == 0 {
		return nil
	}
	var unpacked io.Reader
	switch packed := bytes.NewReader(r.Body); encoding {
	case "gzip", "x-gzip":
		reader, _ := gzipReaders.Get().(*gunzipper)
		defer gzipReaders.Put(reader)
		unpacked, err = reader, reader.reset(packed)
	case "deflate":
		if unpacked, err = zlib.NewReader(packed); err != nil { // servers disagree on whether it has zlib's header
			unpacked, err = flate.NewReader(bytes.NewReader(r.Body)), nil
		}
	case "br":
		unpacked = brotli.NewReader(packed)
	case "zstd":
		reader, _ := zstdReaders.Get().(*zstd.Decoder)
		defer zstdReaders.Put(reader)
		unpacked, err = reader, reader.Reset(packed)
	case "identity", "none", "utf-8":
		return nil
	default:
		return &fetch.Failure{Reason: "bad_encoding", Err: fmt.Errorf("unknown Content-Encoding %q", encoding)}
	}
	pooled, _ := buffers.Get().(*[]byte)
	buffer := bytes.NewBuffer((*pooled)[:0])
	if err == nil {
		_, err = buffer.ReadFrom(io.LimitReader(unpacked, fetch.SmallBody))
	}
	var more rest
	defer more.close()
	if err == nil && buffer.Len() == fetch.SmallBody {
		_, err = io.Copy(&more, io.LimitReader(unpacked, limit+1-fetch.SmallBody))
	}
	*pooled, r.buffers = buffer.Bytes(), append(r.buffers, pooled)
	if int64(buffer.Len())+more.size > limit {
		return &http.MaxBytesError{Limit: limit}
	}
	var unread error
	r.Body, unread = more.after(*pooled, r.Request.MakeRoom)
	broken, _ := errors.AsType[*GzipError](err)
	switch {
	case unread != nil || errors.Is(err, errDisk):
		return cmp.Or(unread, err)
	case broken != nil && errors.Is(broken.cause, errAfterGzip): // browsers ignore what a server's script prints last
	case err != nil:
		return &fetch.Failure{Reason: "bad_encoding", Err: fmt.Errorf("unpack %s: %w", encoding, err), Retry: true}
	}
	return nil
}
