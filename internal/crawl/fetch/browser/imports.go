package browser

import (
	"context"
	"regexp"
	"sync"
	"time"

	"github.com/chromedp/cdproto/network"
)

// imports watches the scripts that a page loads with import(). Neither the page nor, once they are cached, the proxy can see those.
// It needs the browser's network events, which are costly, and so are turned on only for a site that has such a call.
type imports struct {
	watch sync.Once

	mu      sync.Mutex
	loading map[network.RequestID]string
	ended   time.Time
}

var importCall = regexp.MustCompile(`import\s*\(`)

// watchImportsOf must return before the text reaches the page, or its first import would go unseen.
func (t *tab) watchImportsOf(ctx context.Context, text []byte) {
	if !importCall.Match(text) {
		return
	}
	t.imports.watch.Do(func() {
		ctx, cancel := context.WithTimeout(ctx, resetTimeout) // the page may be blocked on this very text
		defer cancel()
		_ = t.call(ctx, "Network.enable", arguments{"maxTotalBufferSize": 0}) // it is then carried out later
	})
}

// A script that has arrived is compiled aside, and runs a moment later.
const compileTime = 50 * time.Millisecond

func (i *imports) notice(event any) {
	i.mu.Lock()
	defer i.mu.Unlock()
	var ended network.RequestID
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if e.Type == network.ResourceTypeScript && i.loading != nil && e.LoaderID != "" {
			i.loading[e.RequestID] = e.Request.URL
		}
	case *network.EventLoadingFinished:
		ended = e.RequestID
	case *network.EventLoadingFailed:
		ended = e.RequestID
	}
	if _, known := i.loading[ended]; known {
		delete(i.loading, ended)
		i.ended = time.Now()
	}
}

func (i *imports) forget() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.loading = map[network.RequestID]string{}
}

// state reports whether a script is on its way, and whether one may not have run yet.
func (i *imports) state() (isLoading, isFresh bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	return len(i.loading) > 0, time.Since(i.ended) < compileTime
}
