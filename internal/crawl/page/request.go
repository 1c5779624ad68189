package page

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
	"github.com/crawlgate/crawlgate/internal/secret"
	"github.com/crawlgate/crawlgate/items"
)

// sending is what a follow or a pagination sends beside a URL. Among its queries a nil one stands for empty text.
type sending struct {
	method          string
	body            *extract.Query
	headers, values map[string]*extract.Query
	isForm          bool
	readsRow        bool
}

// MethodOf returns a request's method as it is stored: empty for GET, unless it has a body.
func MethodOf(written string, hasBody bool) string {
	if written == "" && hasBody {
		return http.MethodPost
	}
	return strings.ToUpper(written)
}

// isPlain reports whether it sends no more than a link does.
func (s *sending) isPlain() bool { return s.method == "" && len(s.headers) == 0 && !s.isForm }

// texts returns what one part of a request is. If it cannot be made, the row fails, as the request would ask for something else.
func (r *row) texts(what string, query *extract.Query, in extract.Node) (texts []string) {
	if query == nil {
		return []string{""}
	}
	found, _ := query.Find(in, r)
	if len(found) == 0 {
		found = items.Raw{{Text: query.Source(), Refusal: "finds nothing for " + what + `; if that may be empty, give it default: ""`}}
	}
	for _, match := range found {
		if match.Refusal != "" {
			r.fail("follow", match)
		}
		texts = append(texts, items.CleanText(match.Text))
	}
	return texts
}

// request returns all but the URL, with the secrets still in it.
func (s *sending) request(r *row, in extract.Node) journal.Request {
	request := journal.Request{Method: s.method, Body: r.texts("the body", s.body, in)[0]}
	r.checkSize(request.Body)
	for _, name := range slices.Sorted(maps.Keys(s.headers)) {
		value := strings.TrimSpace(r.texts("the header "+name, s.headers[name], in)[0])
		if !httpguts.ValidHeaderFieldValue(value) {
			r.fail("follow", items.Match{Text: value, Refusal: "cannot be the header " + name + ", as it has a character such as a line break"})
		} else if value != "" {
			request.Headers = withHeader(request.Headers, name, value)
		}
	}
	return request
}

// checkSize keeps a request within what every store can hold.
func (r *row) checkSize(body string) {
	const most = 4 << 20
	if len(body) > most {
		r.fail("follow", items.Match{Text: items.Excerpt(body), Refusal: "is a request's body of over 4 MiB"})
	}
}

// withHeader leaves headers as they are, as requests share them. An empty value takes the header away.
func withHeader(headers map[string]string, name, value string) map[string]string {
	if headers[name] == value {
		return headers
	}
	changed := map[string]string{}
	maps.Copy(changed, headers)
	changed[name] = value
	if value == "" {
		delete(changed, name)
	}
	return changed
}

// hideIn makes a request's body and headers ready to be stored.
func hideIn(request journal.Request, secrets *secret.Set) journal.Request {
	if secrets == nil {
		return request
	}
	hide := func(text string) string {
		switch { // a page must not have a secret sent by naming it
		case secrets.Reveal(text) == text:
		case fetch.IsJSON(text):
			text = strings.ReplaceAll(text, "${", `\u0024{`)
		default:
			text = weburl.NamingNoSecret(text)
		}
		return secrets.HideInRequest(text)
	}
	request.Body, request.Referer, request.Headers = hide(request.Body), hide(request.Referer), maps.Clone(request.Headers)
	for name, value := range request.Headers {
		request.Headers[name] = hide(value)
	}
	return request
}
