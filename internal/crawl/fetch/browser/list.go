package browser

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/outline"
)

// extend scrolls or clicks until that has twice brought neither a row nor an element.
func (l *load) extend(v view) (_ view, err error) {
	if !l.how.Extends() {
		return v, nil
	}
	seen := map[uint64]bool{}
	for fruitless, elements := 0, 0; ; {
		known, present := len(seen), map[uint64]bool{}
		for _, row := range v.Rows {
			seen[row], present[row] = true, true
		}
		if gone := len(seen) - len(present); gone*20 > len(present) {
			return v, &fetch.Failure{Reason: Failed, Err: fmt.Errorf("the page removes rows as it shows others (%d so far), so it never holds them all; read them with xhr", gone)}
		}
		if len(seen) > known || v.Elements > elements {
			fruitless, elements, l.rounds = 0, v.Elements, l.rounds+1
		} else if fruitless++; fruitless >= 2 || !l.how.Scroll && !v.Clicked {
			return v, nil
		}
		if v, err = l.step(v, order{Scroll: l.how.Scroll, Click: l.how.Click}); err != nil {
			return v, err
		} else if v.response.Status != http.StatusOK {
			return v, &fetch.Failure{Reason: Failed, Err: errors.New("scrolling or clicking leads to another page; follow that with paginate")}
		}
	}
}

func (l *load) step(from view, next order) (view, error) {
	l.rows = len(from.Rows)
	l.beginStep()
	return l.await(next)
}

const firstRowsOnly = "or use render: {scroll: false} for the first rows only"

// scrollOnce shows the whole page to scripts that wait for that, where the user has said nothing about scrolling.
func (l *load) scrollOnce(v view) (view, error) {
	if l.how.Scroll || l.how.FirstRows || !v.HeedsScroll && !v.Unseen {
		return v, nil
	}
	after, err := l.step(v, order{Scroll: true})
	switch {
	case len(after.Rows) > len(v.Rows) && v.Rows != nil:
		return v, &fetch.Failure{Reason: Failed, Err: fmt.Errorf("the list has %d rows, and gets more when it is scrolled; set render.scroll to true, %s", len(v.Rows), firstRowsOnly)}
	case err != nil:
		return v, err
	case after.response.Status != http.StatusOK || after.Path != v.Path || after.Match < v.Match: // it has gone on to another item
		return v, nil
	case len(after.Rows) < len(v.Rows) || len(v.Rows) > 1 && !slices.Contains(after.Rows, v.Rows[0]) && !slices.ContainsFunc(after.Values, v.isOfFirstRow):
		return v, &fetch.Failure{Reason: Failed, Err: errors.New("the page removes rows when it is scrolled; read them with xhr, " + firstRowsOnly)}
	}
	return after, nil
}

// isOfFirstRow reports whether the first row has a value, and the last has not.
func (v view) isOfFirstRow(value string) bool {
	return slices.Contains(v.Values[:len(v.Values)/len(v.Rows)], value) && !slices.Contains(v.Last, value)
}

// checkEnd fails if there is a sign that a list goes on.
func (l *load) checkEnd(v view) (view, error) {
	if v.Rows == nil || l.how.FirstRows && !l.how.Extends() || l.how.HasNextPage || numberedPage.MatchString(l.document.Request.URL) {
		return v, nil
	}
	promise, advice := l.promise(v.Sight), "add render.scroll, render.click or paginate for the rest, "+firstRowsOnly
	switch {
	case v.Offers != "" && (promise == "" || !l.how.Extends()):
		return v, &fetch.Failure{Reason: Failed, Err: fmt.Errorf("the list stopped at %d rows, at a button %q; set render.click to its selector, %s", len(v.Rows), v.Offers, firstRowsOnly)}
	case !l.how.Extends() && slices.ContainsFunc(v.Last, func(value string) bool { return len(value) >= leastTelling && strings.Contains(v.Paged, value) }):
		return v, &fetch.Failure{Reason: Failed, Err: fmt.Errorf("the list stopped at %d rows, at a button for its next page; read the rows with xhr or script, with render.click if that button fetches them, %s", len(v.Rows), firstRowsOnly)}
	case promise == "":
		return v, nil
	case v.absent != nil:
		advice = v.absent.Error()
	case l.how.Extends():
		advice = "check render.scroll and render.click"
	}
	return v, &fetch.Failure{Reason: Failed, Retry: l.how.Extends(), Err: fmt.Errorf("the list stopped at %d rows, though the site's API says that %s: %s", len(v.Rows), promise, advice)}
}

// The URL of a page that is one of several. The rest of its list is on the others.
var numberedPage = regexp.MustCompile(`(?i)[?&/](p|page|offset|start)[=/]\d`)

// promise returns what the site's API has said to show that a list goes on after the page's last row, or "".
func (l *ledger) promise(sight fetch.Sight) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	source := l.sourceOf(sight.Last)
	if source == nil {
		return ""
	}
	var envelope outline.Envelope
	var last, longest, all int
	hasEnded := false
	for _, e := range l.replies {
		if e.endpoint != source.endpoint {
			continue
		}
		reply := gjson.ParseBytes(e.JSON)
		last = entriesIn(reply)
		longest, all = max(longest, last), all+last
		// Parts that are asked for side by side may come in any order.
		if !hasEnded {
			total := envelope.Total
			envelope = outline.EnvelopeOf(reply)
			if last == 0 && longest > 0 { // a search that has failed finds nothing at all
				envelope.Total = cmp.Or(envelope.Total, total)
			}
			hasEnded = e.endedAt >= source.ordinal && (last == 0 || envelope.More+envelope.Next == "")
		}
	}
	switch had := int64(max(all, len(sight.Rows))); {
	case envelope.Total > int64(longest) && envelope.Total <= int64(len(sight.Rows)):
	case envelope.More != "":
		return fmt.Sprintf("%q is true", envelope.More)
	case envelope.Next != "" && last == longest: // some give a cursor with the last part too
		return fmt.Sprintf("%q is set", envelope.Next)
	case envelope.Total > had+had/100: // a list changes while it is read
		return fmt.Sprintf("its total is %d", envelope.Total)
	}
	return ""
}

// sourceOf returns the reply whose list holds most of a row's values, or nil.
func (l *ledger) sourceOf(values []string) (source *entry) {
	most := 0
	for _, e := range l.replies {
		paths, held := e.Paths(), 0
		for _, value := range values {
			if slices.ContainsFunc(paths[strings.TrimSpace(value)], func(path string) bool { return strings.Contains(path, "[*]") }) {
				held += len(value)
			}
		}
		if held > 0 && held >= most {
			source, most = e, held
		}
	}
	return source
}
