package browser

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
)

var (
	// The end of a path, or an operation, by which a page asks who its visitor is.
	aboutVisitor = regexp.MustCompile(`(?i)[/#](get|is|check)?[-_]?(current|my|active)?[-_]?(me|self|viewer|whoami|user|customer|account|profile|session|auth|logged[-_]?in|refresh([-_]?token)?|cart|basket|wishlist|favou?rites|notifications)` +
		`[-_/]?(current|info|status|check|count|query)?(\.\w+|/)?$`)
	identifier = regexp.MustCompile(`/[^/]*\d[^/]*`)
	firstField = regexp.MustCompile(`^[^{]*\{\s*(\w+)`)
	inURL      = regexp.MustCompile(`[?&]operationName=(\w+)`)
)

// operationOf returns the name of a GraphQL request, or "".
func operationOf(address, body string) string {
	if match := inURL.FindStringSubmatch(address); match != nil {
		return match[1]
	} else if name := gjson.Get(body, "operationName").Str; name != "" {
		return name
	} else if match := firstField.FindStringSubmatch(gjson.Get(body, "query").Str); match != nil {
		return match[1]
	}
	return ""
}

// endpointOf is the same for requests that differ only in which item, or which part of a list, they ask for.
func endpointOf(address, body, slug string) string {
	origin, path := weburl.Split(weburl.WithoutQuery(address))
	if at := slugIn(path, slug); at >= 0 && !aboutVisitor.MatchString(path) {
		path = path[:at] + "0" + path[at+len(slug):]
	}
	return strings.TrimSuffix(origin+identifier.ReplaceAllString(path, "/*")+"#"+operationOf(address, body), "#")
}

// slugIn returns where a slug stands in a URL or a body as a whole word, or -1.
func slugIn(text, slug string) int {
	at := strings.LastIndex(text, slug)
	if end := at + len(slug); slug == "" || at < 1 || !strings.Contains(`/=:"`, text[at-1:at]) || end < len(text) && !strings.Contains(`/.?&",}`, text[end:end+1]) {
		return -1
	}
	return at
}

// failedParts returns the path of each error in a GraphQL reply, such as product.reviews, or nil if one has none.
func failedParts(reply []byte) (parts []string) {
	for _, failure := range gjson.GetBytes(reply, "errors").Array() {
		var names []string
		for _, step := range failure.Get("path").Array() {
			if step.Str != "" {
				names = append(names, step.Str)
			}
		}
		if names == nil {
			return nil
		}
		parts = append(parts, strings.Join(names, "."))
	}
	return parts
}
