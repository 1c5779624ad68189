package browser

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
)

// order is what page.js is asked to do before it reports. Times are in milliseconds.
type order struct {
	Scroll   bool     `json:"scroll"`
	Click    string   `json:"click"`
	Ahead    int64    `json:"ahead"`   // run the timers of this much time at once
	Pause    int64    `json:"pause"`   // let this much time really pass
	Abandon  bool     `json:"abandon"` // wait no longer for what is pending
	Held     bool     `json:"held"`    // a site holds a request; if none does, what is sure to end is not abandoned
	Resume   bool     `json:"resume"`  // wait again for what was abandoned
	Onward   bool     `json:"onward"`  // go on from a report that was midway
	Stay     bool     `json:"stay"`    // forget that the page would leave
	Patience int64    `json:"patience"`
	Count    int64    `json:"count"`  // run only the timers that may be counting, for this long
	Reveal   []string `json:"reveal"` // tell the parts that hold these values that they are in view
}

// report is what page.js says of the page.
type report struct {
	Waiting     bool   // then nothing else is set
	Midway      bool   // more timers are to run
	Clock       int64  // the page's own time
	Path        string // of its address, which its scripts may change
	Works       bool   // it has a worker
	HeedsScroll bool
	Growing     bool // its timers go on adding to it
	Counting    bool // a quick timer goes on writing digits
	Unseen      bool // it watches for a part that is further down
	Timers      int
	Elements    int  // the most that it has had
	Loading     bool // it shows a sign of that
	Unwatched   bool // it does work whose end cannot be seen
	Socket      bool
	Stores      bool
	Clicked     bool
	Disabled    bool   // the button to click is there, but cannot be clicked
	Offers      string // the text of another button that would load more rows
	Paged       string // the text and links of the part that a button would turn to its next page
	Stumbled    bool   // a script has failed on a 404
	Apologises  bool   // it has met a 404, and says that something went wrong
	Threw       string
	Unreadable  string // the URL of a reply that it took for JSON
	Unread      []string
	Leaves      string // the URL that it would go on to
	Posts       bool
	Cookies     string
}

// view is the page at a moment when it had nothing to do.
type view struct {
	report
	account
	fetch.Sight
	response *fetch.Response
}

func (v view) isShort() bool { return v.Match <= fetch.LacksRequired }

// isUnfinished reports whether the page shows that it is loading, and the user has given no better sign.
func (v view) isUnfinished() bool { return v.Loading && !v.IsVouchedFor }

func (v view) someValues() []string { return v.Values[:min(len(v.Values), mostValues)] }

// look carries out an order, and returns the page as a visitor would read it.
func (l *load) look(next order) (v view, err error) {
	for isStep := next.Scroll || next.Click != "" || next.Reveal != nil; ; isStep = false {
		if v, err = l.settle(next); err != nil {
			return v, err
		}
		l.history.add(v, isStep)
		if next = (order{Onward: true}); v.Leaves != "" && l.history.isIdle(v) {
			if v.Match < fetch.Complete && !v.IsVouchedFor {
				return v, &fetch.Failure{Reason: Failed, Err: fmt.Errorf("the page gives some values, and a timer then leaves it for %s; set render.wait to a part of the page that you want", weburl.WithoutQuery(v.Leaves))}
			}
			next.Stay = true
		} else if !v.Midway && l.history.needsMoreTime() {
			next = order{Ahead: lookAhead.Milliseconds()}
		} else if !v.Midway {
			break
		}
	}
	first, isTurned := l.history.beforeTurns()
	if !isTurned || v.Leaves != "" {
		return v, nil
	} else if l.history.filledSince || l.how.Extends() && len(v.Rows) < len(first.Rows) {
		return v, &fetch.Failure{Reason: Failed, Err: fmt.Errorf("a timer replaces the value %.60q before the rest of the page has come, as a carousel does; select a value that stays", l.history.replaced)}
	}
	v.Sight, v.response, v.Loading = first.Sight, l.response(first.response.Body), first.Loading
	return v, nil
}

// settle carries out an order, and returns the page as soon as it has nothing to do.
func (l *load) settle(next order) (v view, err error) {
	var markup string
	for began := time.Now(); ; {
		next.Patience = patience.Milliseconds()
		encoded, _ := json.Marshal(next) // plain data
		text, err := l.tab.evaluate(l.ctx, "__crawlgate.settle("+string(encoded)+")")
		text, markup, _ = strings.Cut(text, "\n")
		if v.report = (report{}); err == nil {
			err = json.Unmarshal([]byte(text), &v.report)
		}
		if err != nil {
			return v, l.tabFailed(err)
		}
		if out, _ := l.outstanding(isVital); out != "" {
			l.lacks = "its request for " + out + " is not answered; if the page does not need it, add it to render.ignore"
		}
		isLoading, isFresh := l.tab.imports.state()
		if waited := l.awaitVital(l.ctx); waited || v.Waiting {
			next = order{Abandon: !waited && !l.mayBeDelivering(), Held: l.has(isAny)}
		} else if isFresh || isLoading && time.Since(began) < patience {
			next = order{Pause: glance.Milliseconds() / 2}
		} else {
			break
		}
	}
	l.tab.hasData = l.tab.hasData || v.Stores
	l.takeCookies(l.document.Request.URL, v.Cookies)
	v.account = l.account(v.Unread)
	if v.Unreadable != "" && l.isOwn(v.Unreadable) {
		v.broken = cmp.Or[error](v.broken, &fetch.Failure{Reason: RequestFailed, Retry: true, Err: fmt.Errorf("its request for %s failed: the reply is not JSON", weburl.WithoutTokens(v.Unreadable))})
	}
	if v.response = l.response(extract.Rendered(markup, v.replies)); int64(len(v.response.Body)) > l.options.MaxSize {
		return v, errTooLarge
	}
	if v.Sight = l.how.Look(v.response); l.learn(v.someValues()) {
		return l.settle(order{Resume: true})
	}
	return v, nil
}
