package web

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestCookiesAreThoseOfABrowser(t *testing.T) {
	for set, want := range map[string]string{
		"a=1,2 3": "a=1,2 3", `a="x\054y"`: `a="x\054y"`, `a={"b":"c"}`: `a={"b":"c"}`, "a[b]:c=\xe9": "a[b]:c=\xe9", " a = b== ; Path=/": "a=b==",
		"a=": "a=", `a=""`: `a=""`, "bare": "bare", "=": "", "a=1\na=2": "a=2", "a=1\nb=2; Path=/shop": "b=2; a=1",
		"a=1; Path=/other": "", "a=1; Secure": "", "a=1; Domain=example.net": "", "a=1; Domain=org": "", "a=\x01": "",
		"a=1\na=; Max-Age=0": "", "a=1\na=x; Expires=Thu, 01-Jan-70 00:00:01 GMT": "", "a=1\na=x; expires=Thu, 01 Jan 1970 00:00:01 GMT": "",
	} {
		cookies, request := newJar(), httptest.NewRequest(http.MethodGet, "http://example.org/shop", nil)
		cookies.keep(request, &http.Response{Header: http.Header{"Set-Cookie": strings.Split(set, "\n")}})
		cookies.addTo(request)
		if got := request.Header.Get("Cookie"); got != want {
			t.Errorf("%q came back as %q, want %q", set, got, want)
		}
	}
}
