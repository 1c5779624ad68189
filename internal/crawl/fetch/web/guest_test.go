package web

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"testing"
	"time"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
)

func TestNearness(t *testing.T) {
	for want, addresses := range map[nearness][]string{
		public:    {"203.0.113.7", "2001:db8::1", "64:ff9b::203.0.113.7"},
		private:   {"127.0.0.1", "::1", "0.0.0.0", "::", "10.1.2.3", "172.16.0.1", "192.168.0.1", "100.64.0.1", "fd00::1", "::ffff:10.1.2.3", "64:ff9b::10.1.2.3"},
		linkLocal: {"169.254.1.1", "fe80::1"},
	} {
		for _, address := range addresses {
			if got := nearnessOf(netip.MustParseAddr(address)); got != want {
				t.Errorf("%s has nearness %d, want %d", address, got, want)
			}
		}
	}
}

// The names exist only in the test's own resolver, and nothing but its server is dialled.
func TestGuestsAskNoPrivateAddress(t *testing.T) {
	asked := make(chan http.Header, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- r.Header
		w.Header().Set("Set-Cookie", "a=1")
	}))
	defer server.Close()
	proxy, _ := url.Parse(server.URL)
	outer, inner := netip.MustParseAddr("203.0.113.7"), netip.MustParseAddr("127.0.0.1")
	names := map[string][]netip.Addr{"public.test": {outer}, "private.test": {inner}, "both.test": {inner, outer}}
	for _, c := range []struct {
		sender, target string
		proxies        []*url.URL
		allowed        bool
	}{
		{"public.test", server.URL, nil, false}, {"both.test", server.URL, nil, false}, {"unknown.test", server.URL, nil, false}, {"private.test", server.URL, nil, true},
		{"public.test", "http://both.test/", []*url.URL{proxy}, false}, {"public.test", "http://public.test:81/", []*url.URL{proxy}, true},
	} {
		client := NewClient(t.Context(), Options{Timeout: time.Minute, MaxSize: 100, Proxies: c.proxies, Prepare: func(r *http.Request) error {
			r.Header.Set("Authorization", "signed")
			return nil
		}})
		client.lookUp = func(_ context.Context, _, host string) ([]netip.Addr, error) { return names[host], nil }
		if _, err := client.Fetch(fetch.Request{Method: http.MethodGet, URL: server.URL, Header: http.Header{}}); err != nil {
			t.Fatal(err)
		}
		<-asked
		_, err := client.Fetch(fetch.Request{Method: http.MethodGet, URL: c.target, Header: http.Header{}, GuestOf: "http://" + c.sender})
		client.Close()
		if errors.Is(err, fetch.ErrPrivate) == c.allowed || (len(asked) == 1) != c.allowed {
			t.Fatalf("%+v: %d requests, %v", c, len(asked), err)
		}
		if c.allowed {
			if header := <-asked; header.Get("Cookie")+header.Get("Authorization") != "" {
				t.Errorf("%+v: the guest sent %v", c, header)
			}
		}
	}
}
