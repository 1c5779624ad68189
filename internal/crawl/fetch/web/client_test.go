package web

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
)

func TestHTTP2AndCertificates(t *testing.T) {
	t.Setenv("COLLY_MAX_BODY_SIZE", "1")
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Proto) }))
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	client := NewClient(t.Context(), Options{Timeout: time.Minute, MaxSize: 100})
	defer client.Close()
	_, err := client.Fetch(fetch.Request{Method: http.MethodGet, URL: server.URL, Header: http.Header{}})
	if failure, _ := errors.AsType[*fetch.Failure](err); failure == nil || failure.Reason != "tls_certificate" || failure.Retry {
		t.Errorf("an unknown certificate gave %v", err)
	}
	client.transport.TLSClientConfig.RootCAs = server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
	if response, err := client.Fetch(fetch.Request{Method: http.MethodGet, URL: server.URL, Header: http.Header{}}); err != nil || string(response.Body) != "HTTP/2.0" {
		t.Errorf("got %+v, %v", response, err)
	}
}

func TestLargeBodiesWaitForRoomAndArriveWhole(t *testing.T) {
	text := make([]byte, 2*fetch.SmallBody)
	_, _ = rand.NewChaCha8([32]byte{}).Read(text)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := strconv.Atoi(r.FormValue("size"))
		var body io.Writer = w
		switch r.URL.Path {
		case "/cut":
			w.Header().Set("Content-Length", strconv.Itoa(size+1))
		case "/gzip":
			w.Header().Set("Content-Encoding", "gzip")
			packer := gzip.NewWriter(w)
			defer packer.Close() //nolint:errcheck // the client would tell
			body = packer
		}
		_, _ = body.Write(text[:size])
	}))
	defer server.Close()
	client := NewClient(t.Context(), Options{Timeout: time.Minute, MaxSize: 3 * fetch.SmallBody / 2})
	defer client.Close()
	get := func(path string, size int) (response *fetch.Response, room int64, err error) {
		response, err = client.Fetch(fetch.Request{URL: fmt.Sprint(server.URL, path, "?size=", size), Header: http.Header{}, MakeRoom: func(size int64) { room = size }})
		return response, room, err
	}
	for _, size := range []int{fetch.SmallBody - 1, fetch.SmallBody, fetch.SmallBody + 1, fetch.SmallBody + 100_000} {
		for _, path := range []string{"/plain", "/gzip"} {
			if response, room, err := get(path, size); err != nil || !bytes.Equal(response.Body, text[:size]) || size > fetch.SmallBody && room != int64(size) {
				t.Errorf("%d bytes of %s: room for %d, and %v", size, path, room, err)
			}
		}
		if _, _, err := get("/cut", size); err == nil || fetch.AsFailure(err).Reason != "truncated" {
			t.Errorf("%d bytes that were cut gave %v", size, err)
		}
	}
	if _, _, err := get("/plain", len(text)); err == nil || fetch.AsFailure(err).Reason != "too_large" {
		t.Errorf("a page over the limit gave %v", err)
	}
	t.Setenv("TMPDIR", "/no/such/folder")
	if _, _, err := get("/plain", fetch.SmallBody+1); !errors.Is(err, errDisk) || fetch.AsFailure(err) != nil {
		t.Errorf("a fault of the disk gave %v", err)
	}
}
