package browser

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"

	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
)

//go:embed page.js
var pageScript string

const (
	// A tab is replaced after this many pages, since a browser never gives all memory back.
	pagesPerTab = 200
	// The browser is taken for hung if it needs longer for a tab.
	openTimeout, resetTimeout = time.Minute, 5 * time.Second
)

var errCrashed = errors.New("the browser or its tab crashed, or the page took over 1 GiB of memory")

// tab is a tab with a profile and a proxy of its own.
type tab struct {
	alive   context.Context // ends when it crashes
	session *chromedp.Target
	proxy   *proxy
	end     func()
	imports imports

	pages   int
	address string // of the page that is in it
	// isBroken is set if that page may still be running, and hasData if it has left cookies or a database.
	isBroken, hasData bool
}

type arguments = map[string]any

type command struct {
	method string
	arguments
}

func openTab(crawl context.Context, browser *instance, identity *identity, userAgent string) (*tab, error) {
	proxy, err := newProxy(identity)
	if err != nil {
		return nil, err
	}
	ctx, cancel := chromedp.NewContext(browser.ctx, chromedp.WithRuntimeDisabled(), chromedp.WithNewBrowserContext(func(profile *target.CreateBrowserContextParams) {
		profile.ProxyServer, profile.ProxyBypassList = proxy.Addr().String(), "<-loopback>"
	}))
	alive, crash := context.WithCancel(ctx)
	t := &tab{alive: alive, proxy: proxy, end: func() { crash(); cancel() }}
	opening, opened := context.WithTimeout(crawl, openTimeout)
	defer opened()
	defer context.AfterFunc(opening, cancel)()
	err = chromedp.Listen(ctx, func(event any) {
		switch event.(type) {
		case *inspector.EventTargetCrashed, *inspector.EventDetached:
			crash()
		case *page.EventJavascriptDialogOpening:
			go t.call(alive, "Page.handleJavaScriptDialog", arguments{"accept": true}) //nolint:errcheck // the page would time out
		default:
			t.imports.notice(event)
		}
	})
	if err == nil {
		t.session = chromedp.FromContext(ctx).Target
		err = t.setUp(browser, userAgent, string(chromedp.FromContext(ctx).BrowserContextID))
	}
	if err != nil {
		t.close()
		return nil, fmt.Errorf("it opened no tab: %w", errors.Join(opening.Err(), err))
	}
	return t, nil
}

func (t *tab) setUp(browser *instance, userAgent, profile string) error {
	quoted, _ := json.Marshal(userAgent) // a string
	for _, c := range []command{
		// chromedp has turned these on, and each costs time on every page.
		{"CSS.disable", nil}, {"DOM.disable", nil}, {"Log.disable", nil}, {"Network.disable", nil},
		{"Page.setLifecycleEventsEnabled", arguments{"enabled": false}},
		{"Target.setDiscoverTargets", arguments{"discover": false}},

		{"Emulation.setUserAgentOverride", arguments{"userAgent": userAgent + t.proxy.pass}},
		{"Emulation.setDeviceMetricsOverride", arguments{"width": 1280, "height": 900, "deviceScaleFactor": 1, "mobile": false}},
		{"Security.setIgnoreCertificateErrors", arguments{"ignore": browser.isRemote}}, // it sees no certificate but the proxy's
		{"Page.addScriptToEvaluateOnNewDocument", arguments{"source": fmt.Sprintf("%s(%s)", pageScript, quoted)}},
	} {
		if err := t.call(t.alive, c.method, c.arguments); err != nil {
			return fmt.Errorf("%s: %w", c.method, err)
		}
	}
	return chromedp.FromContext(t.alive).Browser.Call(t.alive, "Browser.setDownloadBehavior", arguments{"behavior": "deny", "browserContextId": profile}, nil)
}

func (t *tab) call(ctx context.Context, method string, with arguments) error {
	return t.session.Call(ctx, method, with, nil)
}

// open returns when the browser has begun to read a page.
func (t *tab) open(ctx context.Context, address string) error {
	if address != weburl.WithoutFragment(address) && weburl.WithoutFragment(address) == weburl.WithoutFragment(t.address) { // it would only scroll
		if err := t.call(ctx, "Page.navigate", arguments{"url": "about:blank"}); err != nil {
			return err
		}
	}
	t.pages, t.address = t.pages+1, address
	t.imports.forget()
	var result page.NavigateResult
	err := t.session.Call(ctx, "Page.navigate", arguments{"url": address}, &result)
	if err == nil && result.ErrorText != "" {
		err = errors.New("the browser did not open it: " + result.ErrorText)
	}
	return err
}

// evaluate returns the text that a script gives or promises.
func (t *tab) evaluate(ctx context.Context, script string) (string, error) {
	var answer struct {
		Result struct {
			Value string `json:"value"`
		} `json:"result"`
		Details *struct {
			Exception struct {
				Description string `json:"description"`
			} `json:"exception"`
		} `json:"exceptionDetails"`
	}
	err := t.session.Call(ctx, "Runtime.evaluate", arguments{"expression": script, "awaitPromise": true, "returnByValue": true}, &answer)
	if err == nil && answer.Details != nil {
		err = fmt.Errorf("the page could not be read: %.200s", answer.Details.Exception.Description)
	}
	return answer.Result.Value, err
}

// reset stops the page and removes what it has stored. It reports whether the tab can take another.
func (t *tab) reset() bool {
	if t.isBroken || t.pages >= pagesPerTab {
		return false
	}
	ctx, cancel := context.WithTimeout(t.alive, resetTimeout)
	defer cancel()
	_, err := t.evaluate(ctx, "__crawlgate.close()")
	if err == nil && t.hasData {
		origin, _ := weburl.Split(t.address)
		err = errors.Join(t.call(ctx, "Network.clearBrowserCookies", nil),
			t.call(ctx, "Storage.clearDataForOrigin", arguments{"origin": origin, "storageTypes": "indexeddb,cache_storage,file_systems"}))
	}
	return err == nil
}

func (t *tab) close() {
	if t != nil {
		t.end()
		_ = t.proxy.server.Close() // nothing is left to answer
	}
}
