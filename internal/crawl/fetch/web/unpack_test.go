package web

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
)

func TestPaddingIsReadAndACutIsNot(t *testing.T) {
	text := strings.Repeat("a row of a page\n", 20)
	var buffer bytes.Buffer
	fast, _ := zstd.NewWriter(&buffer)
	for encoding, writer := range map[string]io.WriteCloser{"gzip": gzip.NewWriter(&buffer), "deflate": zlib.NewWriter(&buffer), "br": brotli.NewWriter(&buffer), "zstd": fast} {
		buffer.Reset()
		if _, err := io.WriteString(writer, text); err != nil || writer.Close() != nil {
			t.Fatal(err)
		}
		packed := buffer.String()
		unpack := func(body string) (string, error) {
			response := reply{Response: fetch.Response{Header: http.Header{"Content-Encoding": {encoding}}, Body: []byte(body)}}
			err := response.unpack(1 << 20)
			return string(response.Body), err
		}
		wants := map[string]string{"": text, "\n": text, "\r\n\r\n": text}
		if encoding == "gzip" {
			wants["\x00\x00 "], wants["<!-- cached -->"], wants["\n"+packed] = text, text, text+text
		}
		for after, want := range wants {
			if got, err := unpack(packed + after); got != want || err != nil {
				t.Errorf("%s, then %.20q: got %d bytes, %v", encoding, after, len(got), err)
			}
		}
		for end := 1; end < len(packed); end++ {
			if got, err := unpack(packed[:end]); err == nil {
				t.Errorf("%s, cut after %d of %d bytes, gave %d bytes", encoding, end, len(packed), len(got))
			}
			if _, err := unpack(packed + packed[:end]); err == nil && encoding == "gzip" {
				t.Errorf("a second stream that is cut after %d bytes was read", end)
			}
		}
	}
}
