package browser

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/net/publicsuffix"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/outline"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
)

// A shorter value may stand in a tracker's reply by chance.
const leastTelling = 6

var (
	// What a page adds to a URL only to get past a cache.
	cacheBuster = regexp.MustCompile(`(?i)\b(_|_?t|r|ra?nd|random|cb|nocache|cachebust\w*)=(0\.\d{6,}|\d{13})\b`)
	chunkName   = regexp.MustCompile(`[/.~-][0-9a-f]{8,32}(\.chunk|\.bundle)?\.js$`)
	loginPath   = regexp.MustCompile(`(?i)/(log|sign)[-_]?in(\.\w+|/)?$`)
	pageStart   = regexp.MustCompile(`(?i)^\s*<(!doctype|html)`)
	nothing     = regexp.MustCompile(`^\s*(null|false|0|"")\s*$`)
	pollingPath = regexp.MustCompile(`(?i)/((long-?)?poll(ing)?|heartbeat|socket\.io|sockjs|signalr|cometd?)(/|$|\?)|[?&](wait|long_?poll\w*)=|[?&]transport=\w*poll`)
	noNews      = regexp.MustCompile(`^\s*(\{\s*\}|[^[]{0,100}\[\s*\][^[]{0,100})?\s*$`)
)

// ledger knows which of a page's requests are out, which have failed, and which of those the page depends on. It is safe for concurrent use.
type ledger struct {
	isOwn, reads func(address string) bool
	ignores      func(name string) bool
	slug         string // the end of the page's path, by which its requests may name it
	maxSize      int64
	memory       *memory

	mu           sync.Mutex
	changed      chan struct{} // closed when a request ends
	out          map[*entry]bool
	failed       []*entry
	answered     map[string]bool // by name, since the last scroll or click
	lastAnswered map[string]int  // the ordinal, by endpoint
	news         map[uint64]bool // the different answers that may have brought values
	longPolls    map[string]bool // the URLs, without a query, that have waited long to say nothing
	isExtending  bool            // it has been scrolled or clicked
	replies      []*entry
	foreign      []*entry // the vital answers that are no JSON
	size         int64
	ordinal      int
	vitalEnded   time.Time
	fatal        error
}

// entry is one request.
type entry struct {
	extract.Reply
	name      string // the same for a repeat
	endpoint  string
	complaint string // the error that a reply with status 200 tells of
	isExcused bool   // ignore names each of its errors
	isLater   bool   // it follows a scroll or a click
	ordinal   int
	endedAt   int // the ordinal of the newest request at that time
	sent      time.Time
	callOff   func()
	// isVital is set where the page is not whole without the answer.
	isVital, isQueued, isStyle bool
	// isAside is set on a frame or a poll, which is not vital on any host.
	isAside bool
	// isNeeded is set on a script that is part of the site's app. Healthy pages name others that have long gone.
	isNeeded  bool
	isForeign bool // it brought a text that is no JSON
	failure   *fetch.Failure
}

func (e *entry) isCode() bool { return strings.HasSuffix(path.Ext(weburl.WithoutQuery(e.URL)), "js") }

func newLedger(page string, site Site, how fetch.Rendering, maxSize int64, known *memory) *ledger {
	domain := domainOf(page)
	_, route := weburl.Split(weburl.WithoutQuery(page))
	return &ledger{
		slug: strings.Trim(strings.TrimSuffix(path.Base(route), path.Ext(route)), "/."), lastAnswered: map[string]int{}, news: map[uint64]bool{},
		ignores: func(name string) bool { return name != "" && how.Ignores != nil && how.Ignores.MatchString(name) },
		isOwn: func(address string) bool {
			return site.IsOwn(address) || how.Reads(address) || domain != "" && domainOf(address) == domain
		},
		reads: how.Reads, maxSize: maxSize, changed: make(chan struct{}), out: map[*entry]bool{}, answered: map[string]bool{}, longPolls: map[string]bool{}, memory: known,
	}
}

// domainOf returns example.org for api.example.org, and "" for an IP address.
func domainOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	} else if _, err := netip.ParseAddr(parsed.Hostname()); err == nil {
		return ""
	}
	domain, _ := publicsuffix.EffectiveTLDPlusOne(parsed.Hostname())
	return domain
}

func (l *ledger) begin(request fetch.Request, callOff func()) *entry {
	e := &entry{callOff: callOff, Reply: extract.Reply{URL: request.URL, Sent: request.Body}, name: request.Method + cacheBuster.ReplaceAllString(request.URL+" "+request.Body, "")}
	if request.Method != http.MethodGet {
		e.Method = request.Method
	}
	e.endpoint = endpointOf(e.URL, e.Sent, l.slug)
	isFrame := request.Header.Get("Upgrade-Insecure-Requests") != "" // no selector looks into one
	e.isStyle = strings.HasPrefix(request.Header.Get("Accept"), "text/css")
	isModule := request.Header.Get("Origin") != ""
	e.isNeeded = e.isCode() && (isModule || chunkName.MatchString(weburl.WithoutQuery(e.URL)) || l.memory.hasAnswered(e.URL))
	l.mu.Lock()
	defer l.mu.Unlock()
	e.isAside = isFrame || l.answered[e.name] || (l.longPolls[weburl.WithoutQuery(e.URL)] || pollingPath.MatchString(e.URL)) && !l.reads(e.URL)
	e.isVital, e.isLater = (l.isOwn(e.URL) || l.memory.givesData(e.URL)) && !e.isAside, l.isExtending
	l.ordinal++
	e.isQueued, e.ordinal, l.out[e] = e.isVital, l.ordinal, true
	return e
}

func (l *ledger) onTurn(e *entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e.isQueued, e.sent = false, time.Now()
}

// makeRoom reports whether a vital request waits for its turn. It ends the long polls that may hold that.
func (l *ledger) makeRoom() bool {
	if !l.has(isQueued) {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for e := range l.out {
		if e.isAside && !e.sent.IsZero() && time.Since(e.sent) > patience {
			e.callOff()
		}
	}
	return true
}

// learn makes the page depend on each further host from which one of these values, or one of another page, has come. It reports whether there is one.
func (l *ledger) learn(values []string) (learnt bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.replies {
		if e.isVital || e.isAside {
			continue
		}
		paths := e.Paths()
		if slices.ContainsFunc(values, func(value string) bool { return len(value) >= leastTelling && paths[value] != nil }) {
			l.memory.dataHosts.Store(weburl.Host(e.URL), true)
		}
	}
	for _, e := range slices.Concat(slices.Collect(maps.Keys(l.out)), l.failed, l.replies) {
		if l.memory.givesData(e.URL) && !e.isVital && !e.isAside {
			e.isVital, learnt = true, true
		}
	}
	return learnt
}

// refusal returns why an answer does not bring what was asked for, or nil.
func (l *ledger) refusal(e *entry, response *fetch.Response) *fetch.Failure {
	switch {
	case response.Status >= http.StatusBadRequest:
		return fetch.Refusal(response)
	case response.Status == http.StatusAccepted && e.Method == "":
		return &fetch.Failure{Retry: true, Err: errors.New("the site answered 202 Accepted, so its data is not ready")}
	case loginPath.MatchString(weburl.WithoutQuery(response.Location)) && l.memory.hasAnswered(e.endpoint):
		return &fetch.Failure{Retry: true, Err: errors.New("the site redirects it to a login")}
	case e.isNeeded && response.Status == http.StatusOK && pageStart.Match(response.Body):
		return &fetch.Failure{Retry: true, Err: errors.New("the site sent a page in place of the script")}
	}
	return nil
}

func (l *ledger) end(e *entry, response *fetch.Response, err error, isCalledOff bool) {
	if e.failure = fetch.AsFailure(err); err == nil {
		e.failure = l.refusal(e, response)
	}
	if err == nil && e.failure == nil && response.IsSuccess() {
		e.JSON = extract.ReplyJSON(response.Header, response.Body)
		e.isForeign = e.JSON == nil && !noNews.Match(response.Body) && !nothing.Match(response.Body)
		if e.complaint = outline.Fault(e.JSON); e.complaint != "" {
			if parts := failedParts(e.JSON); parts != nil && len(slices.DeleteFunc(parts, l.ignores)) == 0 {
				e.complaint, e.isExcused = "", true
			}
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.out, e)
	if e.endedAt = l.ordinal; e.isVital {
		l.vitalEnded = time.Now()
	}
	close(l.changed)
	l.changed = make(chan struct{})
	isRepeat := func(other *entry) bool { return other.name == e.name }
	switch {
	case isCalledOff:
	case e.failure != nil:
		l.failed = append(l.failed, e)
	case err != nil:
		l.fatal = cmp.Or(l.fatal, err)
	default:
		l.answered[e.name], l.failed = e.complaint == "", slices.DeleteFunc(l.failed, isRepeat)
		if e.complaint == "" && len(response.Body) > 0 && (e.JSON != nil || l.isOwn(e.URL) && response.IsSuccess() && !aboutVisitor.MatchString(e.endpoint)) {
			l.memory.addEndpoint(e.endpoint)
			l.lastAnswered[e.endpoint], l.news[xxh3.Hash(response.Body)] = max(l.lastAnswered[e.endpoint], e.ordinal), true
		}
		if time.Since(e.sent) > patience && noNews.Match(response.Body) {
			l.longPolls[weburl.WithoutQuery(e.URL)] = true
		}
		if l.foreign = slices.DeleteFunc(l.foreign, isRepeat); e.JSON != nil {
			l.keep(e)
		} else if e.isForeign && e.isCode() && e.isVital && !pageStart.Match(response.Body) {
			l.memory.addEndpoint(e.URL)
		} else if e.isForeign && e.isVital {
			l.foreign = append(l.foreign, e)
		}
	}
}

// keep holds the replies in the order in which they were asked for. That of a poll, or an equal one, takes the place of the one before.
func (l *ledger) keep(e *entry) {
	l.replies = slices.DeleteFunc(l.replies, func(old *entry) bool {
		isStale := old.URL == e.URL && old.Sent == e.Sent && (e.isAside && e.complaint == "" || old.complaint != "" || bytes.Equal(old.JSON, e.JSON))
		if isStale {
			l.size, e.isVital = l.size-int64(len(old.JSON)), e.isVital || old.isVital
		}
		return isStale
	})
	if l.size += int64(len(e.JSON)); l.size > l.maxSize {
		l.fatal = cmp.Or[error](l.fatal, errTooLarge)
		return
	}
	at, _ := slices.BinarySearchFunc(l.replies, e, func(a, b *entry) int { return a.ordinal - b.ordinal })
	l.replies = slices.Insert(l.replies, at, e)
}

var errTooLarge = &fetch.Failure{Reason: "too_large", Err: errors.New("the rendered page and its replies are over max_page_size")}

func (l *ledger) fail(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fatal = cmp.Or(l.fatal, err)
}

// beginStep makes a request that was sent before count again, as "more" may send the same one each time.
func (l *ledger) beginStep() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.answered)
	l.isExtending = true
}

// outstanding returns, for a message, the URL of a request that is out and that pick accepts, or "", and what tells of the next one that ends.
func (l *ledger) outstanding(pick func(*entry) bool) (string, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for e := range l.out {
		if pick(e) {
			return weburl.WithoutTokens(e.URL), l.changed
		}
	}
	return "", l.changed
}

func (l *ledger) has(pick func(*entry) bool) bool {
	address, _ := l.outstanding(pick)
	return address != ""
}

func isVital(e *entry) bool  { return e.isVital }
func isQueued(e *entry) bool { return e.isQueued }
func isAny(*entry) bool      { return true }

// mayBeDelivering reports whether a vital request has ended so lately that the page may not have its answer yet.
func (l *ledger) mayBeDelivering() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Since(l.vitalEnded) < patience/4
}

// awaitVital waits for the requests that the page depends on, and reports whether there were any.
func (l *ledger) awaitVital(ctx context.Context) (waited bool) {
	for ; ; waited = true {
		address, changed := l.outstanding(isVital)
		if address == "" {
			return waited
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return true
		}
	}
}
