package browser

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/net/html/charset"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/outline"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
)

const (
	mostRequests = 10_000 // of one page
	mostSent     = 8 << 20
	// An image that fails makes some pages put another in its place, so each gets this one.
	blankImage = "GIF89a\x01\x00\x01\x00\x00\x00\x00,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;"
)

// These are the business of one connection, or would send the browser elsewhere.
var (
	notSent    = []string{"Accept-Encoding", "Connection", "Content-Length", "Cookie", "Proxy-Connection", "Proxy-Authorization", "User-Agent"}
	notKept    = []string{"Alt-Svc", "Clear-Site-Data", "Connection", "Content-Encoding", "Nel", "Refresh", "Report-To", "Reporting-Endpoints", "Strict-Transport-Security", "Transfer-Encoding"}
	notText    = regexp.MustCompile(`(?is)<script.*?</script>|<style.*?</style>|<[^>]*>`)
	staticName = regexp.MustCompile(`\.(html?|tpl|m?js)$`)
)

// traffic answers the requests of one page.
type traffic struct {
	ctx      context.Context // ends with the page
	tab      *tab
	site     Site
	how      fetch.Rendering
	options  Options
	document *fetch.Response
	body     []byte // the document's, which outlasts it
	*ledger

	mu       sync.Mutex
	isOpen   bool            // the document has been served; what comes before is from the last page
	cookies  map[string]bool // the pairs that the crawl knows of
	issued   http.Header     // the cookies that its requests were given
	borne    http.Header     // the credentials that they bore
	requests int
}

func (t *traffic) serve(w http.ResponseWriter, r *http.Request, written string) {
	w.Header().Set("Cache-Control", "no-store")
	address, err := weburl.Parse(written)
	accept, purpose := r.Header.Get("Accept"), r.Header.Get("Sec-Fetch-Dest")
	t.mu.Lock()
	isDocument := !t.isOpen && r.Header.Get("Upgrade-Insecure-Requests") != ""
	t.isOpen, t.requests = t.isOpen || isDocument, t.requests+1
	isOpen, requests := t.isOpen, t.requests
	t.mu.Unlock()
	switch {
	case isDocument:
		t.serveDocument(w)
	case err != nil || !isOpen || r.Header.Get("Upgrade") != "" || r.Header.Get("Service-Worker") != "" || t.ignores(address):
		w.WriteHeader(http.StatusForbidden)
	case strings.HasPrefix(accept, "image/"):
		_, _ = io.WriteString(w, blankImage)
	case accept == "text/event-stream" || r.Header.Get("Sec-Purpose") != "" || r.Header.Get("Ping-To") != "" || slices.Contains([]string{"font", "audio", "video", "track", "manifest", "report"}, purpose):
		w.WriteHeader(http.StatusNoContent)
	case requests > mostRequests:
		t.fail(&fetch.Failure{Reason: Endless, Err: fmt.Errorf("the page sends over %d requests", mostRequests)})
		w.WriteHeader(http.StatusForbidden)
	default:
		t.forward(w, r, address)
	}
}

func (t *traffic) serveDocument(w http.ResponseWriter) {
	header := t.document.Header.Clone()
	header.Del("Set-Cookie")
	header.Del("Content-Disposition")
	header.Del("Content-Security-Policy") // its sandbox or its reports would only be in the way
	header.Del("Content-Security-Policy-Report-Only")
	header.Set("Content-Security-Policy", "font-src data:; media-src data: blob:")
	header.Set("X-Dns-Prefetch-Control", "off")
	header.Set("Content-Type", cmp.Or(header.Get("Content-Type"), "text/html"))
	// The browser does not guess UTF-8, as a plain page's reader does.
	if _, guess, _ := charset.DetermineEncoding(t.body, header.Get("Content-Type")); t.options.Encoding != "" || guess == "utf-8" {
		mediaType, _, _ := strings.Cut(header.Get("Content-Type"), ";")
		header.Set("Content-Type", mediaType+"; charset="+cmp.Or(t.options.Encoding, guess))
	}
	for _, pair := range t.site.ScriptCookies(t.document.Request.URL) {
		header.Add("Set-Cookie", pair+"; Path=/")
	}
	t.answer(w, &fetch.Response{Status: http.StatusOK, Header: header, Body: t.body})
}

func (t *traffic) forward(w http.ResponseWriter, r *http.Request, address string) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, mostSent))
	if t.ignores(operationOf(address, string(body))) {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	request := fetch.Request{Method: r.Method, URL: address, Body: string(body), Header: r.Header.Clone()}
	for _, name := range notSent {
		request.Header.Del(name)
	}
	if t.site.IsOwn(address) {
		t.takeCookies(address, r.Header.Get("Cookie"))
	} else if referer := request.Header.Get("Referer"); referer != "" { // its path may hold a secret
		origin, _ := weburl.Split(referer)
		request.Header.Set("Referer", origin+"/")
	}
	ctx, cancel := context.WithCancel(t.ctx)
	defer cancel()
	defer context.AfterFunc(r.Context(), cancel)()
	entry := t.begin(request, cancel)
	request.Script = &fetch.Script{Page: ctx, OnSend: func() { t.onTurn(entry) }}
	var response *fetch.Response
	if err == nil {
		response, err = t.site.Fetch(request)
	} else {
		err = &fetch.Failure{Reason: "too_large", Err: errors.New("its body is too large")}
	}
	defer response.Release()
	if err == nil && response.Status == http.StatusOK && strings.Contains(response.Header.Get("Content-Type"), "json") && len(response.Body) > 0 && !mayBeJSON(response.Body) {
		err = &fetch.Failure{Reason: "bad_json", Retry: true, Err: errors.New("the reply is not JSON")}
	}
	if err == nil && response.Status == http.StatusOK && isWall(response) {
		err = &fetch.Failure{Reason: RequestFailed, Retry: true, Err: errors.New("the reply turns the visitor away, as a captcha does")}
	}
	t.end(entry, response, err, ctx.Err() != nil)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	t.noteCredentials(response)
	t.answer(w, response)
}

// mayBeJSON is false of what is cut off, or is a page. Lines of JSON, and JSON behind a guard, pass.
func mayBeJSON(body []byte) bool {
	body = bytes.TrimSpace(body)
	if bytes.HasPrefix(body, []byte("{")) || bytes.HasPrefix(body, []byte("[")) {
		return json.NewDecoder(bytes.NewReader(body)).Decode(&json.RawMessage{}) == nil
	}
	return !bytes.HasPrefix(body, []byte("<"))
}

// isWall reports whether a reply says no more than that the visitor is refused. A template may hold such words for later.
func isWall(response *fetch.Response) bool {
	const longestWall = 64 << 10
	contentType := response.Header.Get("Content-Type")
	isText := strings.HasPrefix(contentType, "text/html") || strings.HasPrefix(contentType, "text/plain")
	if !isText || len(response.Body) > longestWall || staticName.MatchString(weburl.WithoutQuery(response.Request.URL)) || json.Valid(response.Body) {
		return false
	}
	return outline.Refuses(strings.Join(wordsOf(response.Body), " "))
}

func wordsOf(markup []byte) []string {
	return strings.Fields(string(notText.ReplaceAll(markup, []byte(" "))))
}

// answer lets the browser cache scripts and styles only. All data passes here for each page that asks for it.
func (t *traffic) answer(w http.ResponseWriter, response *fetch.Response) {
	header, contentType := w.Header(), response.Header.Get("Content-Type")
	header.Del("Cache-Control")
	maps.Copy(header, response.Header)
	for _, name := range notKept {
		header.Del(name)
	}
	isScript := strings.Contains(contentType, "script")
	switch isAsset := response.Status == http.StatusNotModified || response.Status == http.StatusOK && (isScript || strings.Contains(contentType, "css")); {
	case !isAsset:
		header.Set("Cache-Control", "no-store")
	case header.Get("Cache-Control") == "" && header.Get("Etag")+header.Get("Last-Modified") != "":
		header.Set("Cache-Control", "max-age=3600")
	}
	if isScript || strings.Contains(contentType, "html") {
		t.tab.watchImportsOf(t.ctx, response.Body)
	}
	if response.Location != "" {
		header.Set("Location", response.Location)
	}
	t.mu.Lock()
	for _, line := range header["Set-Cookie"] {
		pair, _, _ := strings.Cut(line, ";")
		t.cookies[strings.TrimSpace(pair)] = true
	}
	t.mu.Unlock()
	header.Set("Content-Length", strconv.Itoa(len(response.Body)))
	w.WriteHeader(response.Status)
	_, _ = w.Write(response.Body) // the page may have gone
}
