package engine

import (
	"fmt"
	"strings"
	"sync"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/site"
	"github.com/crawlgate/crawlgate/internal/secret"
)

const (
	// The first few pages that set a cookie are primers, and after them only those that set a new one.
	earlyPrimers, mostCookieNames = 8, 64
	mostPrimersOnAWay             = 4
)

// primers gives a process the cookies that an undisturbed crawl would have, such as a currency, without storing any.
// After a resume, or on another worker, the pages that set them on the way to a page are fetched again first.
type primers struct {
	mu      sync.Mutex
	fetched map[journal.Primer]bool
	names   map[string]bool
}

// notice takes the Set-Cookie lines of a page, and reports whether that makes it a primer.
func (p *primers) notice(primer journal.Primer, lines []string) bool {
	if len(lines) == 0 {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.names == nil {
		p.names = map[string]bool{}
	}
	isPrimer := len(p.fetched) < earlyPrimers
	for _, line := range lines {
		if name, _, _ := strings.Cut(line, "="); !p.names[name] && len(p.names) < mostCookieNames {
			p.names[name], isPrimer = true, true
		}
	}
	if isPrimer {
		p.mark(primer)
	}
	return isPrimer
}

func (p *primers) mark(primer journal.Primer) {
	if p.fetched == nil {
		p.fetched = map[journal.Primer]bool{}
	}
	p.fetched[primer] = true
}

// replay fetches the primers that this process has not fetched.
func (p *primers) replay(wanted []journal.Primer, from *site.Site, secrets *secret.Set) error {
	if len(wanted) == 0 {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, primer := range wanted {
		if p.fetched[primer] {
			continue
		}
		_, err := fetch.Succeed(from.ForCookies(), fetch.Request{URL: secrets.Reveal(primer.URL), Method: primer.Method, Body: secrets.Reveal(primer.Body)})
		// A page that has gone sets no cookie in an undisturbed crawl either.
		if failure := fetch.AsFailure(err); failure != nil && failure.Retry {
			return &fetch.Failure{Reason: failure.Reason, Retry: true, Err: fmt.Errorf("%s, which sets its cookies, could not be had: %w", primer.URL, failure)}
		}
		p.mark(primer)
	}
	return nil
}

func primerOf(request journal.Request) journal.Primer {
	return journal.Primer{URL: request.URL, Method: request.Method, Body: request.Body}
}
