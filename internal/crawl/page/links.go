package page

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/outline"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
	"github.com/crawlgate/crawlgate/items"
)

func (reading *Reading) baseURL() string {
	if reading.base == "" {
		reading.base = reading.document.Base(reading.address)
	}
	return reading.base
}

// resolve returns the URL that a browser asks for when a link on this page is followed.
func (reading *Reading) resolve(href string) (string, error) {
	if reading.document.IsMarkup() {
		href = weburl.EncodeQuery(href, reading.document.Encoding())
	}
	return weburl.Resolve(reading.baseURL(), href)
}

// follow adds the links that a selector finds in a page or row, and reports whether one of them takes the row's item over.
func (reading *Reading) follow(link follow, in extract.Node, slots []items.Raw) bool {
	var hrefs items.Raw
	var request journal.Request
	var submitted []journal.Request
	if link.send.isForm {
		submitted, hrefs = reading.forms().follow(link, in)
	} else {
		hrefs, _ = link.query.Find(in, &reading.row)
	}
	entries := hrefs
	switch {
	case len(hrefs) == 0 || link.send.isForm:
	case hrefs[0].Refusal != "":
		reading.row.fail("follow", hrefs[0])
	case !link.send.isPlain():
		request, entries = hideIn(link.send.request(&reading.row, in), reading.reader.Secrets), nil
		for _, href := range hrefs {
			entries = append(entries, items.Match{Text: fmt.Sprint(href.Text, request.Body, request.Headers)})
		}
	}
	if reading.row.failure != nil {
		return false
	}
	var carry map[string]items.Raw
	if len(link.carry) > 0 && len(hrefs) > 0 {
		carry = make(map[string]items.Raw, len(link.carry))
		for i, name := range link.carry {
			if found := reading.finishField(link.kinds[i], slots[reading.kind.slotOf[name]]); found != nil {
				carry[name] = detached(found)
			}
		}
	}
	if reading.kind.item == nil {
		reading.Entries += len(hrefs)
		reading.addToDigest(entries)
	}
	before := len(reading.Links)
	reading.Links = slices.Grow(reading.Links, len(hrefs))
	var shared *Shared
	for i, href := range hrefs {
		if link.send.isForm {
			request, href.Text = hideIn(submitted[i], reading.reader.Secrets), submitted[i].URL
		}
		if shared == nil || link.send.isForm {
			shared = new(Shared(request))
			shared.Page, shared.Carry, shared.Completes, shared.Depth = link.page, carry, link.completes, reading.request.Depth+1
		}
		reading.addLink(href.Text, shared)
	}
	return link.completes && slices.ContainsFunc(reading.Links[before:], func(link Link) bool { return reading.reader.Refuses(link.Request()) == "" })
}

// detached returns a copy, or a request would keep the whole page in memory.
func detached(raw items.Raw) items.Raw {
	raw = slices.Clone(raw)
	for i := range raw {
		raw[i].Text = strings.Clone(items.CleanText(raw[i].Text))
	}
	return raw
}

// addLink adds request with href as its URL. A link within the page leads nowhere new.
// A route, such as #!/shoes, stays on the URL until sortOutRoutes has seen all the page's links.
func (reading *Reading) addLink(href string, request *Shared) {
	href = strings.TrimSpace(href)
	isState := reading.namesState(href, request.Page)
	if href == "" || href[0] == '#' && weburl.Route(href) == "" && !isState {
		return
	}
	address, err := reading.resolve(href)
	if err != nil {
		reading.Invalid++
		return
	}
	if reading.reader.Shuns != nil && reading.reader.Shuns(address) {
		return
	}
	if !isState {
		address = weburl.WithoutFragment(address) + weburl.Route(address)
	}
	reading.Links = append(reading.Links, Link{reading.reader.Secrets.HideInRequest(weburl.NamingNoSecret(address)), request})
}

// namesState reports whether a link within the page, such as #page=2, has its scripts show something else. Any next link does.
func (reading *Reading) namesState(href, kind string) bool {
	if !strings.HasPrefix(href, "#") || strings.Trim(href, "#!/") == "" {
		return false
	} else if isNext := kind == ""; isNext {
		return reading.kind.IsRendered()
	}
	return reading.reader.Kinds[kind].IsRendered() && strings.ContainsAny(href, "=/")
}

// findNext reads the next page's URL or cursor, or fills its form.
func (reading *Reading) findNext(root extract.Node) (failure *fetch.Failure) {
	p, secrets := reading.kind.paginate, reading.reader.Secrets
	found, _ := p.next.Find(root, &reading.row)
	switch {
	case len(found) == 0 || found[0] == (items.Match{Text: "false", Origin: items.FromJSON}):
	case found[0].Refusal != "": // to end here would pass a part off as the whole
		reading.document.Fail(p.next, found[0])
	case p.form != nil:
		reading.Next, failure = reading.forms().next(p, found[0], root)
	case strings.TrimSpace(found[0].Text) == "":
	case p.param != "":
		next := p.with(again(reading.request), found[0])
		next.URL, next.Body = secrets.HideInRequest(secrets.Reveal(next.URL)), secrets.HideInRequest(secrets.Reveal(next.Body))
		reading.Next = &next
	// On a later page, such a link is how a pager says that it has ended.
	case reading.kind.IsRendered() && reading.request.Via != journal.ViaPagination && outline.IsScriptedNext(reading.document.Tree(), found[0].Text):
		return &fetch.Failure{Reason: "render_failed", Err: fmt.Errorf("the next link is %q, so only a script turns the page; page through the site's API, which try shows, "+
			"or make next pass over that link if the list ends here", found[0].Text)}
	default:
		links := len(reading.Links)
		reading.addLink(found[0].Text, &Shared{Headers: withHeader(reading.request.Headers, "Content-Type", "")})
		if len(reading.Links) > links {
			reading.Next, reading.Links = new(reading.Links[links].Request()), reading.Links[:links]
		}
	}
	return failure
}

// sortOutRoutes leaves a route only on the links that it alone tells apart, which are then lost.
// Elsewhere it picks a tab or a colour of a page that is fetched anyway. A rendered page keeps its route. from is the page that has the links.
func (reader *Reader) sortOutRoutes(from journal.Request, found *Yield) {
	if next := found.Next; next != nil && !reader.Kinds[from.Page].IsRendered() && weburl.WithoutFragment(next.URL) != from.URL {
		next.URL = weburl.WithoutFragment(next.URL)
	}
	if !slices.ContainsFunc(found.Links, func(link Link) bool { return weburl.Route(link.URL) != "" }) {
		return
	}
	type target struct{ kind, address string }
	routes := map[target]map[string]bool{}
	for _, link := range found.Links {
		to := target{link.Page, weburl.WithoutFragment(link.URL)}
		if routes[to] == nil {
			routes[to] = map[string]bool{}
		}
		routes[to][weburl.Route(link.URL)] = true
	}
	// A selector that finds real pages of this kind takes this page's own tabs along by chance.
	broad := slices.ContainsFunc(found.Links, func(link Link) bool {
		return link.Page == from.Page && weburl.WithoutFragment(link.URL) != from.URL
	})
	for i, link := range found.Links {
		to := target{link.Page, weburl.WithoutFragment(link.URL)}
		distinct := len(routes[to]) > 1
		if to.address == from.URL {
			distinct = !broad || to.kind != from.Page
		}
		if (!distinct || routes[to][""]) && !reader.Kinds[link.Page].IsRendered() {
			found.Links[i].URL = to.address
		}
	}
}
