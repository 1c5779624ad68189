package page

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	"github.com/zeebo/xxh3"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/form"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/outline"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/items"
)

// forms makes the requests of one page's forms.
type forms struct {
	*form.Page
	reading *Reading
	// outside holds, by query, what it finds on the page but in none of its rows.
	outside map[*extract.Query][]*html.Node
}

func (reading *Reading) forms() *forms {
	if reading.ownForms == nil {
		reading.ownForms = &forms{form.Read(reading.document, reading.address), reading, map[*extract.Query][]*html.Node{}}
	}
	return reading.ownForms
}

// find returns the forms, buttons and links that a query selects, and that can be sent. A row without one takes those that are
// in no row, such as a search box. Where some have a control for each of the values, only those are meant.
func (f *forms) find(query *extract.Query, send *sending, in extract.Node) []*html.Node {
	found := query.Picked(in)
	if rows := f.reading.kind.rows; len(found) == 0 && rows != nil {
		if _, known := f.outside[query]; !known {
			root, isRow := f.reading.document.Root(), map[*html.Node]bool{}
			for _, row := range rows.Elements(root) {
				isRow[row] = true
			}
			f.outside[query] = slices.DeleteFunc(query.Picked(root), func(element *html.Node) bool {
				return isRow[element] || slices.ContainsFunc(slices.Collect(element.Ancestors()), func(above *html.Node) bool { return isRow[above] })
			})
		}
		found = f.outside[query]
	}
	found = slices.DeleteFunc(slices.Clone(found), func(element *html.Node) bool { return f.Of(element) == nil || !form.CanPress(element) })
	names := slices.Collect(maps.Keys(send.values))
	if fitting := slices.DeleteFunc(slices.Clone(found), func(element *html.Node) bool { return !f.Has(f.Of(element), names) }); len(fitting) > 0 {
		return fitting
	}
	return found
}

// submit adds a form to a request. If that cannot be done, the row fails.
func (f *forms) submit(request journal.Request, owner, pressed *html.Node, send *sending, in extract.Node) (journal.Request, form.Submission) {
	row, filling := &f.reading.row, form.Filling{Values: map[string][]string{}, Pressed: pressed}
	for _, name := range slices.Sorted(maps.Keys(send.values)) {
		filling.Values[name] = row.texts("the value "+name, send.values[name], in)
		f.reading.countInput(stat.Of(stat.FormUnfit, f.reading.kind.label, name), !f.Takes(owner, name, filling.Values[name]))
	}
	sent, err := f.Submit(owner, filling)
	if err != nil {
		row.fail("follow", items.Match{Text: "form", Refusal: "cannot be sent: " + err.Error()})
	}
	row.checkSize(sent.Body)
	request.URL, request.Method, request.Body, request.Referer = sent.URL, sent.Method, sent.Body, weburl.WithoutSession(f.reading.address)
	request.Headers = withHeader(request.Headers, "Content-Type", sent.ContentType)
	return request, sent
}

// digest stands for a form's choice, with no secret in it.
func (f *forms) digest(choice string) string {
	return fmt.Sprintf("%x", xxh3.HashString128(f.reading.reader.Secrets.HideInRequest(choice)).Bytes())
}

// follow returns the requests of a follow, and what tells each from the others.
func (f *forms) follow(link follow, in extract.Node) (requests []journal.Request, entries items.Raw) {
	for _, element := range f.find(link.query, &link.send, in) {
		request, sent := f.submit(link.send.request(&f.reading.row, in), f.Of(element), form.Clicked(element), &link.send, in)
		entry := items.Match{Text: cmp.Or(sent.Choice, sent.URL+sent.Body)}
		switch {
		case sent.HasState: // each page of a grid gives its rows' buttons the same names
			entry.Text += textAround(element)
			if link.page != f.reading.kind.name {
				request.Choice = f.digest(f.reading.request.ID.String() + sent.Choice)
			}
		case sent.Choice != "":
			request.Choice = f.digest(sent.Choice)
		}
		requests, entries = append(requests, request), append(entries, entry)
	}
	return requests, entries
}

// textAround returns the text of the table's row or the list's entry that an element is in, or else of its parent.
func textAround(element *html.Node) string {
	around := element.Parent
	for above := range element.Ancestors() {
		if above.DataAtom == atom.Tr || above.DataAtom == atom.Li {
			around = above
			break
		}
	}
	return form.TextOf(around)
}

// next returns the request for the next page, or nil at the end. found is what next has matched.
func (f *forms) next(p *pagination, found items.Match, root extract.Node) (*journal.Request, *fetch.Failure) {
	var pressed *html.Node
	if elements := p.next.Picked(root); len(elements) > 0 {
		if pressed = form.Clicked(elements[0]); !form.CanPress(pressed) {
			return nil, nil
		}
	} else if strings.TrimSpace(found.Text) == "" {
		return nil, nil
	}
	candidates := f.find(p.form, &p.send, root)
	if len(candidates) == 0 {
		return nil, &fetch.Failure{Reason: "bad_request", Retry: true, Err: fmt.Errorf("next matches, but paginate's form: %q finds no form to send", p.form.Source())}
	}
	chosen := candidates[max(0, slices.IndexFunc(candidates, func(element *html.Node) bool { return f.Of(element) == f.Of(pressed) }))]
	if chosen != f.Of(chosen) { // form names the button
		pressed = form.Clicked(chosen)
	}
	reading := f.reading
	reading.row.failure = nil
	request, sent := f.submit(journal.Request{}, f.Of(chosen), pressed, &p.send, root)
	if failure := reading.row.failure; failure != nil {
		return nil, &fetch.Failure{Reason: "bad_request", Retry: true, Err: errors.New("the next page cannot be asked for: " + failure.Message)}
	}
	request = hideIn(request, reading.reader.Secrets)
	request.URL, request.Headers = reading.reader.Secrets.HideInRequest(request.URL), withHeader(reading.request.Headers, "Content-Type", sent.ContentType)
	// The site may keep the page's number itself, and then each request looks like the last.
	request.Choice = f.digest(reading.request.ID.String() + cmp.Or(sent.Choice, sent.URL+sent.Body))
	return &request, nil
}

var pagerControls = cascadia.MustCompile(`form a[href*=__doPostBack], form input[type=submit], form button`)

// furtherControl returns the label of a link or, if the pages are a form's, a button that seems to lead to the page after this one.
func furtherControl(root *html.Node, position int, byForm bool) string {
	for _, control := range cascadia.QueryAll(cmp.Or(root, &html.Node{}), pagerControls) {
		value, _ := extract.Attribute(control, "value")
		href, _ := extract.Attribute(control, "href")
		label := extract.Collapse(cmp.Or(form.TextOf(control), value))
		leadsOn := outline.SaysNext(label) || byForm && strings.Contains(href, fmt.Sprintf("Page$%d'", position+2))
		if leadsOn && (byForm || href != "") && form.CanPress(control) {
			return label
		}
	}
	return ""
}
