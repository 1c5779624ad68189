package browser

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/outline"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
	"github.com/crawlgate/crawlgate/items"
)

var (
	digits = regexp.MustCompile(`\d+`)
	amount = regexp.MustCompile(`^\D{0,4}?(\d[\d,]*(?:\.\d+)?)\D{0,4}$`)
)

// sources knows the replies that have given pages their values. An error may be worded in any way, but it is unlike those.
type sources struct {
	mu    sync.Mutex
	known map[trait]bool
}

// trait is what a request has been seen with when it gave values. The one with neither member nor error stands for the request.
type trait struct{ request, member, threw string }

func (s *sources) add(t trait) {
	const most = 10_000
	if s.known == nil {
		s.known = map[trait]bool{}
	}
	if len(s.known) < most {
		s.known[t] = true
	}
}

// checkSources fails a page that got something else from a request that has given other pages their values.
func (l *ledger) checkSources(v view) error {
	if v.isShort() { // it may lie past the end of a list, which an API words in any way too
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	s := &l.memory.sources
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range slices.Concat(l.replies, l.foreign) {
		if !e.isVital || e.isExcused || e.isLater && v.Rows != nil || slices.Contains(v.Unread, e.URL) && !l.reads(e.URL) {
			continue
		}
		request, reply := l.formOf(e), gjson.ParseBytes(e.JSON)
		isSource, isFamiliar := s.known[trait{request: request}], !reply.IsObject() || noNews.Match(e.JSON)
		for key := range reply.ForEach {
			isFamiliar = isFamiliar || s.known[trait{request: request, member: key.Str}]
		}
		var cause error
		switch hasThrown := strings.Contains(v.Threw, "TypeError") && !s.known[trait{request: request, threw: v.Threw}]; {
		case e.JSON != nil && isSource && isFamiliar && !hasThrown:
		case e.JSON != nil && holdsAny(e, v.someValues()):
			s.add(trait{request: request})
			s.add(trait{request: request, threw: v.Threw})
			for key := range reply.ForEach {
				s.add(trait{request: request, member: key.Str})
			}
		case !isSource || v.IsVouchedFor:
		case e.JSON == nil:
			cause = errors.New("the reply is not JSON")
		case hasThrown:
			cause = fmt.Errorf("a script fails on the reply: %.80s", v.Threw)
		case !outline.SaysNone(reply.Raw):
			cause = fmt.Errorf("the reply is %.60s", items.Excerpt(reply.Raw))
		}
		if cause != nil {
			return &fetch.Failure{Reason: RequestFailed, Retry: true, Err: fmt.Errorf("its request for %s failed: %s; others like it gave values, so set render.wait if this page is whole",
				weburl.WithoutTokens(e.URL), weburl.WithoutTokens(cause.Error()))}
		}
	}
	return nil
}

// formOf is the same for requests that differ only in numbers and in the page that they name. One endpoint may serve several.
func (l *ledger) formOf(e *entry) string {
	const longest = 500
	form := strings.ReplaceAll(e.name, " ", "&") // which ends a slug
	if at := slugIn(form, l.slug); at >= 0 {
		form = form[:at] + "0" + form[at+len(l.slug):]
	}
	if form = digits.ReplaceAllString(form, "0"); len(form) > longest {
		return strconv.FormatUint(xxh3.HashString(form), 16)
	}
	return form
}

// holdsAny reports whether a reply has one of these values, which may be a number with a unit. A page may show 0 or 1 for none.
func holdsAny(e *entry, values []string) bool {
	paths := e.Paths()
	return slices.ContainsFunc(values, func(value string) bool {
		value = strings.TrimSpace(value)
		if match := amount.FindStringSubmatch(value); match != nil && paths[value] == nil {
			n, _ := strconv.ParseFloat(strings.ReplaceAll(match[1], ",", ""), 64)
			value = strconv.FormatFloat(n, 'f', -1, 64)
		}
		return len(value) > 1 && paths[value] != nil
	})
}
