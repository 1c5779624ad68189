// Package login keeps a Fetcher logged in to a site, by its form.
package login

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/PuerkitoBio/goquery"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
)

// Form is a login form, and what to type into it.
type Form struct {
	URL      string
	Values   map[string]string
	Success  *extract.Query
	Encoding string // of the site's pages, if the user has set it
}

// After a visit to such a URL, many sites would go on to show a guest's pages without a word.
var logoutURL = regexp.MustCompile(`/(log(out|off)|sign_?out)(\.[a-z]+)?/?($|[?;#])` +
	`|(?i:(//[^/]+|/(my-?)?(users?|accounts?|auth|customer|session|members?))/(my|user|customer|account)?[-_]?(log[-_]?(out|off)|sign[-_]?out)(\.[a-z]+)?/?($|[?;#]))` +
	`|(?i:[?&]((action|act|do|mode|op|task|cmd)=|my)?(log[-_]?(out|off)|sign[-_]?out)($|[&=#]))`)

// EndsSession reports whether a URL looks like a logout.
func EndsSession(address string) bool { return logoutURL.MatchString(address) }

func (f *Form) parse(response *fetch.Response, format extract.Format) (*extract.Document, error) {
	page := &extract.Document{ShownURL: response.Request.URL, Header: response.Header}
	return page, page.Parse(response.Body, format, f.Encoding)
}

// redirects adds the login page's host to the rules for pages, and ends them at a page that shows the form or a success.
func (f *Form) redirects(pages fetch.Redirects) fetch.Redirects {
	var own weburl.Hosts
	own.AddStart(f.URL)
	return fetch.Redirects{
		Most:   pages.Most,
		MayAsk: func(address string) bool { return own.Contains(address) || pages.MayAsk(address) },
		Trusts: func(address string) bool { return own.Contains(address) || pages.Trusts(address) },
		Find: func(response *fetch.Response) fetch.Redirect {
			to := pages.Find(response)
			if to.Location != "" && response.IsSuccess() {
				if page, err := f.parse(response, extract.Markup); err == nil && (f.find(page) != nil || f.succeeded(page)) {
					return fetch.Redirect{}
				}
			}
			return to
		},
	}
}

func (f *Form) submit(send fetch.Fetcher, pages fetch.Redirects) error {
	redirects := f.redirects(pages)
	open := func(request fetch.Request, format extract.Format) (*extract.Document, error) {
		response, err := fetch.Succeed(redirects.Around(send), request)
		if err != nil {
			return nil, err
		}
		return f.parse(response, format)
	}
	page, err := open(fetch.Request{URL: f.URL}, extract.Markup)
	if err != nil {
		return err
	}
	form, address := f.find(page), page.ShownURL
	if form == nil {
		if f.succeeded(page) { // the session is alive, and the site has sent us on
			return nil
		}
		return fmt.Errorf("no form there has the inputs %s", strings.Join(slices.Sorted(maps.Keys(f.Values)), " and "))
	}
	action, err := weburl.ResolveLink(page.Base(address), cmp.Or(weburl.EncodeQuery(form.AttrOr("action", ""), page.Encoding()), address))
	if err != nil {
		return fmt.Errorf("the form's action is no URL: %w", err)
	}
	if !redirects.MayCarry(f.URL, action) || !redirects.MayCarry(address, action) {
		return fetch.NotCarried("the form would send the password", action)
	}
	if page, err = open(fetch.Request{URL: action, Method: http.MethodPost, Body: f.fill(form, page.Encoding()).Encode()}, f.Success.Needs()); err != nil {
		return err
	}
	if !f.succeeded(page) {
		return errors.New("the page that followed does not match login.success; check the user name and password")
	}
	return nil
}

func (f *Form) succeeded(page *extract.Document) bool {
	_, matched := f.Success.Find(page.Root(), nil)
	return matched
}

// find returns the form that has an input for each value to type, or nil.
func (f *Form) find(page *extract.Document) *goquery.Selection {
	for _, form := range goquery.NewDocumentFromNode(page.Tree()).Find("form").EachIter() {
		names := form.Find("[name]").Map(func(_ int, input *goquery.Selection) string { return input.AttrOr("name", "") })
		if !slices.ContainsFunc(slices.Collect(maps.Keys(f.Values)), func(name string) bool { return !slices.Contains(names, name) }) {
			return form
		}
	}
	return nil
}

// fill returns what a browser would send after the values were typed and the first button pressed.
func (f *Form) fill(form *goquery.Selection, pageCharset string) url.Values {
	charsets := append(strings.Fields(form.AttrOr("accept-charset", "")), pageCharset)
	encode := func(text string) string { return weburl.InCharset(text, charsets[0]) }
	values := url.Values{}
	button := form.Find("[type=submit], button:not([type])").First()
	inputs := form.Find("input, select, textarea").Not("[disabled], [type=submit], [type=button], [type=reset], [type=image], [type=file]").
		Not("[type=checkbox]:not([checked]), [type=radio]:not([checked])")
	for _, input := range inputs.AddSelection(button).Filter("[name]").EachIter() {
		value := input.AttrOr("value", "")
		switch {
		case input.Is("select"):
			option := input.Find("option[selected]").AddSelection(input.Find("option")).First()
			value = option.AttrOr("value", option.Text())
		case input.Is("textarea"):
			value = input.Text()
		case input.Is("[checked]:not([value])"):
			value = "on"
		}
		values.Add(encode(input.AttrOr("name", "")), encode(value))
	}
	for name, value := range f.Values {
		values.Set(encode(name), encode(value))
	}
	return values
}
