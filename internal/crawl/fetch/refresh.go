package fetch

import (
	"bytes"
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
)

// A page that waits longer than this is there to be read: it reloads its news, or ends an idle session.
const (
	longestMove     = 59 // seconds, before it goes to another path
	longestNewQuery = 10
)

// The HTML standard's "shared declarative refresh steps": a delay, and perhaps a URL, perhaps in quotes.
var refreshContent = regexp.MustCompile(`(?is)^\s*(?:(\d+)|\.)[\d.]*(?:[;,\s]\s*[;,]?\s*(?:url\s*=\s*)?(?:"([^"]*).*|'([^']*).*|(.*)))?$`)

// RefreshTarget returns the URL to which a page sends its reader by a Refresh header or a meta element, or "".
func RefreshTarget(address string, header http.Header, body []byte, encoding string) string {
	content, base, label := header.Get("Refresh"), address, ""
	if content == "" {
		content, base, label = metaRefresh(address, header.Get("Content-Type"), body, encoding)
	}
	parts := refreshContent.FindStringSubmatch(content)
	if parts == nil {
		return ""
	}
	delay, _ := strconv.ParseFloat(parts[1], 64) // none is 0
	href := strings.TrimSpace(parts[2] + parts[3] + parts[4])
	target, err := weburl.Resolve(base, cmp.Or(weburl.EncodeQuery(href, label), address))
	longest := longestMove
	switch {
	case err != nil: // such as an app's own scheme: the browser stays
		return ""
	case weburl.WithoutSession(target) == weburl.WithoutSession(address): // at once, it can only be waiting for its cookie
		longest = 0
	case weburl.WithoutFragment(target) == address:
		return ""
	case weburl.WithoutQuery(target) == weburl.WithoutQuery(address):
		longest = longestNewQuery
	}
	if delay > float64(longest) {
		return ""
	}
	return target
}

// metaRefresh returns the content of the first refresh that a browser with scripts obeys, and the base and charset of its URL.
func metaRefresh(address, contentType string, body []byte, encoding string) (content, base, label string) {
	end := max(endOfLastRefresh(body, "quiv"), endOfLastRefresh(body, "QUIV"))
	if end == 0 || contentType != "" && !strings.Contains(strings.ToLower(contentType), "html") || IsJSON(string(body[:min(end, 64)])) {
		return "", address, ""
	}
	if encoding != "" {
		contentType = "text/html; charset=" + encoding
	}
	decoding, label, _ := charset.DetermineEncoding(body, contentType)
	// The tokenizer takes what is inside noscript for text.
	tokens, templates := html.NewTokenizer(decoding.NewDecoder().Reader(bytes.NewReader(body[:end]))), 0
	for tokens.Next() != html.ErrorToken {
		token := tokens.Token()
		attribute := func(name string) string {
			value, _ := extract.Attribute(&html.Node{Attr: token.Attr}, name)
			return value
		}
		switch {
		case token.DataAtom == atom.Template && token.Type == html.EndTagToken:
			templates = max(0, templates-1)
		case token.DataAtom == atom.Template:
			templates++
		case templates > 0:
		case token.DataAtom == atom.Base && base == "" && attribute("href") != "":
			base, _ = weburl.Resolve(address, attribute("href"))
		case token.DataAtom == atom.Meta && strings.EqualFold(attribute("http-equiv"), "refresh") && refreshContent.MatchString(attribute("content")):
			return attribute("content"), cmp.Or(base, address), label
		}
	}
	return "", address, ""
}

// endOfLastRefresh returns how much of a page must be read to see its refreshes, which for most pages is 0.
// It looks for the end of http-equiv, whose q is rare.
func endOfLastRefresh(body []byte, needle string) (end int) {
	for at := 0; ; {
		skip := bytes.Index(body[at:], []byte(needle))
		if skip < 0 {
			return end
		}
		at += skip + len(needle)
		if value := bytes.TrimLeft(body[at:], "=\"' \t\r\n"); bytes.EqualFold(value[:min(len(value), len("refresh"))], []byte("refresh")) {
			end = min(len(body), at+weburl.MaxLength)
		}
	}
}
