package crawler

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/crawlgate/crawlgate/crawler/internal/fetch"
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
	fetched map[Primer]bool
	names   map[string]bool
}

// notice takes the Set-Cookie lines of a page, and reports whether that makes it a primer.
func (p *primers) notice(page Primer, lines []string) bool {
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
		p.mark(page)
	}
	return isPrimer
}

func (p *primers) mark(page Primer) {
	if p.fetched == nil {
		p.fetched = map[Primer]bool{}
	}
	p.fetched[page] = true
}

// replay fetches the primers that this process has not fetched.
func (p *primers) replay(wanted []Primer, get func(Primer) error) *fetch.Failure {
	if len(wanted) == 0 {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, primer := range wanted {
		if p.fetched[primer] {
			continue
		}
		// A page that has gone sets no cookie in an undisturbed crawl either.
		if failure, _ := errors.AsType[*fetch.Failure](get(primer)); failure != nil && failure.Retry {
			return &fetch.Failure{Reason: failure.Reason, Retry: true, Err: fmt.Errorf("%s, which sets its cookies, could not be had: %w", primer.URL, failure)}
		}
		p.mark(primer)
	}
	return nil
}

func (w *Worker) fetchPrimer(primer Primer) error {
	_, _, err := w.pageRedirects().follow(w.sendWith(w.client), hop{address: w.secrets.Reveal(primer.URL), method: primer.Method, body: w.secrets.Reveal(primer.Body)})
	return err
}

func (t *task) primer() Primer { return Primer{t.URL, t.Method, t.Body} }

// primers returns those of the pages that a task leads to.
func (t *task) primers() []Primer {
	if !t.isPrimer || len(t.Primers) >= mostPrimersOnAWay {
		return t.Primers
	}
	return append(slices.Clip(t.Primers), t.primer())
}
