package crawler

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/PuerkitoBio/goquery"

	"github.com/crawlgate/crawlgate/crawler/extract"
	"github.com/crawlgate/crawlgate/crawler/internal/fetch"
	"github.com/crawlgate/crawlgate/crawler/internal/weburl"
	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/internal/stat"
)

// A page that still looks logged out after this many logins is lost.
const maxLoginsPerPage = 5

// After a visit to such a URL, many sites would go on to show a guest's pages without a word.
var logoutURL = regexp.MustCompile(`/(log(out|off)|sign_?out)(\.[a-z]+)?/?($|[?;#])` +
	`|(?i:(//[^/]+|/(my-?)?(users?|accounts?|auth|customer|session|members?))/(my|user|customer|account)?[-_]?(log[-_]?(out|off)|sign[-_]?out)(\.[a-z]+)?/?($|[?;#]))` +
	`|(?i:[?&]((action|act|do|mode|op|task|cmd)=|my)?(log[-_]?(out|off)|sign[-_]?out)($|[&=#]))`)

// loginForm is a compiled Login.
type loginForm struct {
	address string
	values  map[string]string
	success *extract.Query
	hosts   hostSet
}

// session counts logins, so that many expired pages cause only one.
type session struct {
	mu           sync.Mutex
	generation   int
	open         bool
	plainForbids bool // a fresh login did not cure a 403, so 403 does not mean expiry here
}

func (c *Crawler) compileLogin(problems *problem.List) {
	spec, path := c.spider.Login, problem.Path{"crawl", "login"}
	if spec == nil {
		return
	}
	address, err := parseAddress(spec.URL)
	problems.Nest(path.In("url"), err)
	c.login = &loginForm{address: address, values: spec.Form}
	if err == nil {
		c.login.hosts.addStart(address)
	}
	if c.login.success, err = extract.Compile(spec.Success, extract.One); err != nil {
		problems.Nest(path.In("success"), err)
	}
	if len(spec.Form) == 0 {
		problems.Add(path, "login needs form: the values to type, by input name")
	}
}

// logIn opens the session if it is not open, and returns its generation.
func (w *Worker) logIn() (int, error) {
	if w.login == nil {
		return 0, nil
	}
	w.session.mu.Lock()
	defer w.session.mu.Unlock()
	if w.session.open {
		return w.session.generation, nil
	}
	err := keepTrying(w.ctx, *w.spider.Retries, func() error { return w.submitLogin(w.sendWith(w.client)) })
	if w.ctx.Err() != nil {
		return 0, w.ctx.Err()
	} else if err != nil {
		halt := &Halt{Reason: stat.BadInput, Message: fmt.Sprintf("the login at %s failed: %v", w.secrets.Hide(w.login.address), err)}
		w.stop(halt) // before the lock is free, or each waiting page would try the same password
		return 0, halt
	}
	w.session.open = true
	w.session.generation++
	return w.session.generation, nil
}

// redirects adds the login page's host to the rules for pages, and ends them at a page that shows the form or a success.
func (l *loginForm) redirects(pages redirectRules, encoding string) redirectRules {
	return redirectRules{
		most:    pages.most,
		mayAsk:  func(address string) bool { return l.hosts.contains(address) || pages.mayAsk(address) },
		trusted: func(address string) bool { return l.hosts.contains(address) || pages.trusted(address) },
		find: func(address string, response *fetch.Response) redirect {
			to, page := pages.find(address, response), &extract.Document{ShownURL: address, Header: response.Header}
			if to.location != "" && response.Status/100 == 2 && page.Parse(response.Body, extract.Markup, encoding) == nil && (l.find(page) != nil || l.succeeded(page)) {
				return redirect{}
			}
			return to
		},
	}
}

func (c *Crawler) submitLogin(send fetcher) error {
	redirects := c.login.redirects(c.pageRedirects(), c.spider.Encoding)
	open := func(request hop, format extract.Format) (*extract.Document, string, error) {
		response, address, err := redirects.follow(send, request)
		if err != nil {
			return nil, "", err
		}
		page := &extract.Document{ShownURL: address, Header: response.Header}
		return page, address, page.Parse(response.Body, format, c.spider.Encoding)
	}
	page, address, err := open(hop{address: c.login.address}, extract.Markup)
	if err != nil {
		return err
	}
	form := c.login.find(page)
	if form == nil {
		if c.login.succeeded(page) { // the session is alive, and the site has sent us on
			return nil
		}
		return fmt.Errorf("no form there has the inputs %s", strings.Join(slices.Sorted(maps.Keys(c.login.values)), " and "))
	}
	action, err := resolveLink(baseOf(address, page), cmp.Or(weburl.EncodeQuery(form.AttrOr("action", ""), page.Encoding()), address))
	if err != nil {
		return fmt.Errorf("the form's action is no URL: %w", err)
	}
	if !redirects.mayCarry(c.login.address, action) || !redirects.mayCarry(address, action) {
		return notCarried("the form would send the password", action)
	}
	filled := hop{address: action, method: http.MethodPost, body: c.login.fill(form, page.Encoding()).Encode()}
	if page, _, err = open(filled, c.login.success.Needs()); err != nil {
		return err
	}
	if !c.login.succeeded(page) {
		return errors.New("the page that followed does not match login.success; check the user name and password")
	}
	return nil
}

func (l *loginForm) succeeded(page *extract.Document) bool {
	_, matched := l.success.Find(page.Root(), nil)
	return matched
}

// find returns the form that has an input for each value to type, or nil.
func (l *loginForm) find(page *extract.Document) *goquery.Selection {
	for _, form := range goquery.NewDocumentFromNode(page.Tree()).Find("form").EachIter() {
		names := form.Find("[name]").Map(func(_ int, input *goquery.Selection) string { return input.AttrOr("name", "") })
		if !slices.ContainsFunc(slices.Collect(maps.Keys(l.values)), func(name string) bool { return !slices.Contains(names, name) }) {
			return form
		}
	}
	return nil
}

// fill returns what a browser would send after the values were typed and the first button pressed.
func (l *loginForm) fill(form *goquery.Selection, pageCharset string) url.Values {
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
	for name, value := range l.values {
		values.Set(encode(name), encode(value))
	}
	return values
}

// loginExpired reports whether a response is a 401 or 403, a redirect to the login page, or the login form itself.
func (w *Worker) loginExpired(t *task, response *fetch.Response, to redirect, generation int) bool {
	if w.login == nil || withoutQuery(t.address) == withoutQuery(w.login.address) && t.hops == 0 && response.Status/100 == 2 {
		return false
	}
	if to.location != "" {
		target, _ := resolveLink(t.address, to.location)
		return withoutQuery(target) == withoutQuery(w.login.address)
	}
	if response.Status == http.StatusForbidden {
		w.session.mu.Lock()
		defer w.session.mu.Unlock()
		w.session.plainForbids = w.session.plainForbids || t.logins >= 2 && generation == w.session.generation
		return !w.session.plainForbids
	}
	if response.Status != http.StatusOK || !bytes.Contains(response.Body, []byte("password")) {
		return response.Status == http.StatusUnauthorized
	}
	page := &extract.Document{Header: response.Header}
	return page.Parse(response.Body, extract.Markup, w.spider.Encoding) == nil && w.login.find(page) != nil && !w.login.succeeded(page)
}

// logInAgain closes the session that a task used, and sends the task back.
func (w *Worker) logInAgain(t *task, response *fetch.Response, generation int) error {
	if t.logins++; t.logins > maxLoginsPerPage {
		t.record.count(stat.Responses)
		return w.lose(t, &fetch.Failure{Reason: "logged_out", Err: fmt.Errorf("the site asks for a login, with status %d, even after a fresh one", response.Status)})
	}
	w.session.mu.Lock()
	if w.session.open && generation == w.session.generation {
		w.session.open = false
		t.record.count(stat.Logins)
	}
	w.session.mu.Unlock()
	w.startOver(t, 0)
	return nil
}
