package engine

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
	"github.com/crawlgate/crawlgate/internal/stat"
)

const (
	streakStep = 250 // pages between two looks
	// A crawl is endless after this many pages without a new item, if they form a chain of links this
	// long, or else after ten times as many. Each stored item allows one more page, as it may be listed again.
	endlessPages, endlessChain = 1000, 100
)

// streak follows the pages since the last new item, for as long as they keep the queue full.
type streak struct {
	items                 int64
	pages, queued, looked int64
	firstLink, lastLink   int             // how far from a start URL the new requests lie
	tried                 map[string]bool // by kind of page that was queued: whether one was fetched
	recent                []string        // some URLs that were queued since the last look
}

// addLinks takes new requests.
func (s *streak) addLinks(added []journal.Request) {
	s.queued += int64(len(added))
	for _, request := range added {
		s.lastLink = max(s.lastLink, request.Depth+request.Position)
		if _, known := s.tried[request.Page]; !known {
			s.tried[request.Page] = false
		}
		if len(s.recent) < streakStep {
			s.recent = append(s.recent, request.URL)
		}
	}
}

// addPages takes the pages that led to those, and reports whether it is time for a look.
func (s *streak) addPages(batch []*finished) bool {
	for _, r := range batch {
		s.tried[r.Page] = true
	}
	s.pages += int64(len(batch))
	return s.pages >= s.looked+streakStep
}

// judge takes the number of stored items and of rows that where has left out, and returns a Halt if the crawl would never end.
func (s *streak) judge(items, skipped int64) *journal.Halt {
	if items != s.items || s.queued < s.pages-streakStep {
		*s = streak{items: items, firstLink: s.lastLink, lastLink: s.lastLink, tried: map[string]bool{}}
		return nil
	}
	allowed := endlessPages + items
	if s.lastLink-s.firstLink < endlessChain {
		allowed += 9 * endlessPages
	}
	// Lists may run ahead of the pages that they link to.
	if slices.Contains(slices.Collect(maps.Values(s.tried)), false) {
		allowed *= 20
	}
	// A where may pass over many pages. It may also hide that they have no end.
	if skipped > 0 {
		allowed *= 20
	}
	recent := s.recent
	s.looked, s.recent = s.pages, nil
	if s.pages < allowed || len(recent) == 0 {
		return nil
	}
	return &journal.Halt{Reason: stat.Endless, Message: fmt.Sprintf("the last %s pages gave no new item, and keep leading to more like %s; leave those out of follow, give a pagination its end with `empty`, or set max_depth or max_pages",
		humanize.Comma(s.pages), commonestPattern(recent))}
}

var variablePart = regexp.MustCompile(`=[^&]*|[\w-]*\d[\w-]*`)

// commonestPattern returns the URL that most are like, with * for what varies.
func commonestPattern(addresses []string) string {
	counts := map[string]int{}
	for _, address := range addresses {
		origin, path := weburl.Split(address)
		counts[origin+variablePart.ReplaceAllStringFunc(path, func(part string) string {
			if part[0] == '=' {
				return "=*"
			}
			return "*"
		})]++
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(counts)), func(a, b string) int { return cmp.Compare(counts[a], counts[b]) })
}
