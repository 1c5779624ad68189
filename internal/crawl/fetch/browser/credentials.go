package browser

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/secret"
)

// takeCookies gives the crawl those of the browser's cookies that a script has set.
func (t *traffic) takeCookies(address, pairs string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for pair := range strings.SplitSeq(pairs, "; ") {
		if pair != "" && !t.cookies[pair] {
			t.cookies[pair] = true
			t.site.SetCookie(address, pair)
			name, _, _ := strings.Cut(pair, "=")
			t.issued.Add("Set-Cookie", name+"=") // later pages may need it
		}
	}
}

// noteCredentials remembers what must be hidden wherever the page is kept.
func (t *traffic) noteCredentials(response *fetch.Response) {
	t.mu.Lock()
	defer t.mu.Unlock()
	add := func(to, from http.Header) {
		for name, values := range from {
			for _, value := range values {
				if secret.IsCredentialHeader(name) && !slices.Contains(to[name], value) {
					to.Add(name, value)
				}
			}
		}
	}
	add(t.issued, http.Header{"Set-Cookie": response.Header["Set-Cookie"]})
	add(t.borne, response.Request.Header)
}

// response returns the document's response with another body.
func (t *traffic) response(body []byte) *fetch.Response {
	t.mu.Lock()
	defer t.mu.Unlock()
	response := &fetch.Response{Request: t.document.Request, Status: http.StatusOK, Header: t.document.Header.Clone(), Body: body, Received: len(body)}
	response.Request.Header = t.borne.Clone()
	for name, values := range t.document.Request.Header {
		response.Request.Header[name] = append(response.Request.Header[name], values...)
	}
	for _, name := range []string{"Content-Encoding", "Content-Length", "Etag", "Last-Modified"} {
		response.Header.Del(name)
	}
	response.Header.Set("Content-Type", "text/html; charset=utf-8")
	for _, line := range t.issued["Set-Cookie"] {
		response.Header.Add("Set-Cookie", line)
	}
	return response
}

func (t *traffic) cookiePairs() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Sorted(maps.Keys(t.cookies))
}
