package browser

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
)

// await returns the page once it is whole.
func (l *load) await(next order) (v view, err error) {
	next.Ahead = lookAhead.Milliseconds()
	ahead, since := lookAhead, time.Time{}
	counts, mayReveal := 0, !l.how.Scroll
	for {
		before := v.Digest
		if v, err = l.look(next); err != nil {
			return v, err
		}
		if l.how.Extends() && len(v.Rows) > l.rows {
			v.Loading = false // the sign may stand for the next part, and another round follows
		}
		hasChanged := since.IsZero() || v.Digest != before
		if hasChanged {
			since = time.Now()
		}
		if v.Leaves != "" && (v.Leaves != l.document.Request.URL || v.Match < fetch.LacksOptional) { // a whole page that reloads itself stays
			return l.leave(v)
		}
		isShort, mayGoAhead := v.isShort(), ahead < max(l.how.Timeout, 3*lookAhead)
		switch needed, lacks := l.timeToGive(v); {
		case l.document.Status == http.StatusNotFound && (isShort || !l.hasOwnData(slices.Concat(v.someValues(), v.Last))), v.broken == nil && isShort && v.absent != nil && !v.hasData:
			v.response.Status = http.StatusNotFound
			return v, nil
		case v.broken != nil:
			return v, v.broken
		case v.Growing && hasChanged && !mayGoAhead:
			l.lacks = "its values go on changing"
			return v, l.notReady()
		case mayGoAhead && (v.Growing && hasChanged || v.Timers > 0 && (isShort || v.Loading || v.Awaited != "" || v.Disabled && ahead < longestCooldown)):
			next, ahead = order{Ahead: lookAhead.Milliseconds()}, ahead+lookAhead
		case v.Unseen && mayReveal && v.Values != nil:
			next, mayReveal, counts = order{Reveal: v.someValues()}, false, 0
		case v.Counting && (hasChanged || counts == 0) && counts < mostCounts:
			next, counts = order{Count: lookAhead.Milliseconds()}, counts+1
		case lacks != "" && v.aside != nil && v.Timers == 0 && !l.has(isAny):
			return v, v.aside
		case lacks != "" || time.Since(since) < needed:
			next, l.lacks = order{Pause: glance.Milliseconds()}, cmp.Or(lacks, "its values go on changing")
		case v.gap != nil && v.Rows != nil:
			return v, v.gap
		case v.absent != nil && (v.Apologises || v.Stumbled && l.rounds == 0):
			return v, v.absent
		case v.lacksDetail != nil && !v.IsVouchedFor:
			return v, v.lacksDetail
		case v.lacksPart != nil && v.Rows == nil && !v.IsVouchedFor:
			return v, v.lacksPart
		default:
			return v, cmp.Or(v.doubt(), l.checkSources(v))
		}
	}
}

// timeToGive says for how long a page must stay as it is before it is read, or else what it must not be read without.
func (l *load) timeToGive(v view) (needed time.Duration, lacks string) {
	isShort := v.isShort()
	out, _ := l.outstanding(isAny)
	switch {
	case v.Awaited != "":
		return 0, v.Awaited
	case v.isUnfinished() && (isShort || v.Socket):
		return 0, "it still shows that it is loading"
	case isShort && out != "" && !v.saysNone:
		return 0, "its request for " + out + " is not answered"
	case v.Works && !v.IsVouchedFor, v.Match < fetch.Complete && out != "", isShort && (v.Unwatched || v.Timers > 0), v.Loading && (v.Unwatched || v.Timers > 0 || out != ""):
		return patience, ""
	case isShort || v.Unwatched:
		return 6 * glance, ""
	}
	return 0, ""
}

var unfitModule = regexp.MustCompile(`module '[./][^']*' does not provide an export`)

// doubt returns why a page that gives nothing, is still loading, or has not run cannot be taken at its word, or nil.
func (v view) doubt() error {
	switch isUnfinished := v.isUnfinished(); {
	case isUnfinished && v.absent != nil:
		return v.absent
	case isUnfinished && v.Threw != "":
		return &fetch.Failure{Reason: Failed, Retry: true, Err: fmt.Errorf("the page still shows that it is loading, and one of its scripts failed: %.200s", v.Threw)}
	case unfitModule.MatchString(v.Threw):
		return &fetch.Failure{Reason: Failed, Retry: true, Err: fmt.Errorf("its scripts do not fit together, as in the middle of a deploy: %.200s", v.Threw)}
	case v.Match > fetch.LacksRequired || v.Match == fetch.NoRow && v.saysNone:
		return nil
	case v.Match == fetch.LacksRequired && v.absent != nil:
		return v.absent
	case v.Match == fetch.LacksRequired && v.hasData: // its selectors may be out of date, and repair needs the page
		return nil
	case v.aside != nil:
		return v.aside
	case v.Threw != "":
		return &fetch.Failure{Reason: Failed, Retry: true, Err: fmt.Errorf("the page gives nothing, and one of its scripts failed: %.200s", v.Threw)}
	case v.Socket && !v.hasData:
		return &fetch.Failure{Reason: Failed, Err: errors.New("the page gives nothing, and may get its data by a WebSocket or an event stream, which are not carried")}
	}
	return nil
}

func (l *load) leave(v view) (view, error) {
	if v.Posts {
		return v, &fetch.Failure{Reason: Failed, Err: errors.New("the page sends a form to " + weburl.WithoutQuery(v.Leaves) + "; submit it with follow and form")}
	}
	v.response.Status, v.response.Location, v.response.Body = http.StatusSeeOther, v.Leaves, nil
	return v, nil
}
