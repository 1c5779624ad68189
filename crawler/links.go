package crawler

import (
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/crawler/extract"
	"github.com/crawlgate/crawlgate/crawler/internal/weburl"
	"github.com/crawlgate/crawlgate/items"
)

// resolveLink returns the URL to request for a link.
func resolveLink(base, href string) (string, error) {
	address, err := weburl.Resolve(base, href)
	return namingNoSecret(weburl.WithoutFragment(address)), err
}

// namingNoSecret escapes ${, so that a page cannot have a secret put into a URL.
func namingNoSecret(address string) string { return strings.ReplaceAll(address, "${", "$%7B") }

func baseOf(address string, page *extract.Document) string {
	if href := page.BaseHref(); href != "" {
		if base, err := weburl.Resolve(address, href); err == nil {
			return base
		}
	}
	return address
}

func (e *extraction) baseURL() string {
	if e.base == "" {
		e.base = baseOf(e.address, e.document)
	}
	return e.base
}

// resolve returns the URL that a browser asks for when a link on this page is followed.
func (e *extraction) resolve(href string) (string, error) {
	if e.document.Tree() != nil {
		href = weburl.EncodeQuery(href, e.document.Encoding())
	}
	return weburl.Resolve(e.baseURL(), href)
}

// follow adds the links that a selector finds in a page or row, and reports whether one of them takes the row's item over.
func (e *extraction) follow(link follow, in extract.Node, slots []items.Raw) bool {
	var source items.Raw
	if name := link.query.Field(); name != "" {
		source = slots[e.page.slotOf[name]]
	}
	hrefs, _ := link.query.Find(in, source)
	var carry map[string]items.Raw
	if len(link.carry) > 0 && len(hrefs) > 0 {
		carry = make(map[string]items.Raw, len(link.carry))
		for _, name := range link.carry {
			kind := items.String
			if field := e.fieldOf(e.page, name); field != nil {
				kind = field.Kind
			}
			for _, match := range e.finishField(kind, slots[e.page.slotOf[name]]) {
				// A copy, or the request would keep the whole page in memory.
				match.Text = strings.Clone(items.CleanText(match.Text))
				carry[name] = append(carry[name], match)
			}
		}
	}
	if e.page.item == nil {
		e.Entries += len(hrefs)
		e.addToDigest(hrefs)
	}
	before := len(e.Links)
	for _, href := range hrefs {
		e.addLink(href.Text, Request{Page: link.page, Carry: carry, Completes: link.completes, Depth: e.request.Depth + 1})
	}
	return link.completes && slices.ContainsFunc(e.Links[before:], func(request Request) bool { return e.refuse(request) == "" })
}

// addLink adds request with href as its URL. A link within the page leads nowhere new.
// A route, such as #!/shoes, stays on the URL until sortOutRoutes has seen all the page's links.
func (e *extraction) addLink(href string, request Request) {
	if href = strings.TrimSpace(href); href == "" || href[0] == '#' && weburl.Route(href) == "" {
		return
	}
	address, err := e.resolve(href)
	if err != nil {
		e.Invalid++
		return
	}
	if e.login != nil && logoutURL.MatchString(address) {
		return
	}
	request.URL = e.secrets.HideInRequest(namingNoSecret(weburl.WithoutFragment(address) + weburl.Route(address)))
	e.Links = append(e.Links, request)
}
