package web

import (
	"cmp"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/publicsuffix"
)

// jar returns cookies byte for byte, as browsers do. net/http drops or quotes some, so it is left only their attributes.
type jar struct{ cookies *cookiejar.Jar }

func newJar() jar {
	cookies, _ := cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // never fails
	return jar{cookies}
}

// readable returns the cookies without HttpOnly.
func (j jar) readable(request *http.Request) []*http.Cookie {
	return slices.DeleteFunc(j.cookies.Cookies(cookieURL(request)), func(cookie *http.Cookie) bool { return cookie.Quoted })
}

func (j jar) addTo(request *http.Request) {
	if cookies := j.cookies.Cookies(cookieURL(request)); len(cookies) > 0 {
		request.Header.Set("Cookie", strings.Join(slices.Concat(request.Header["Cookie"], pairsOf(cookies)), "; "))
	}
}

func pairsOf(cookies []*http.Cookie) (pairs []string) {
	for _, cookie := range cookies {
		pairs = append(pairs, strings.TrimPrefix(cookie.Name+"="+cookie.Value, "="))
	}
	return pairs
}

func (j jar) keep(request *http.Request, response *http.Response) {
	for _, line := range response.Header["Set-Cookie"] {
		pair, attributes, _ := strings.Cut(line, ";")
		name, value, named := strings.Cut(pair, "=")
		if !named {
			name, value = "", pair
		}
		cookie, _ := http.ParseSetCookie("a=b;" + attributes) // only a bad name or value fails
		cookie.Name, cookie.Value = strings.Trim(name, " \t"), strings.Trim(value, " \t")
		if cookie.Expires.IsZero() {
			cookie.Expires, _ = time.Parse("Mon, 02-Jan-06 15:04:05 MST", cookie.RawExpires) // as old servers delete a cookie
		}
		if cookie.Name+cookie.Value != "" && httpguts.ValidHeaderFieldValue(pair) {
			cookie.Quoted = cookie.HttpOnly // the only flag that cookiejar gives back, and a value here keeps its own quotes
			j.cookies.SetCookies(cookieURL(request), []*http.Cookie{cookie})
		}
	}
}

// cookieURL heeds a Host header.
func cookieURL(request *http.Request) *url.URL {
	return &url.URL{Scheme: request.URL.Scheme, Host: cmp.Or(request.Host, request.URL.Host), Path: request.URL.Path}
}
