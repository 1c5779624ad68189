package web

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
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
