package browser

import (
	"regexp"
	"slices"
	"strings"
)

// What has stood for this many milliseconds of the page's time was meant to be read.
const readingTime = 5000

var (
	// A value that stands for none yet, such as a dash, 0.00 or "Checking…".
	standIn = regexp.MustCompile(`^[^\pL\d]*$|^\D*0[^1-9]*$|^(?i:n/?a|tb[ad])$|^.{0,30}(\.\.\.|…)$`)
	number  = regexp.MustCompile(`\d[\d.,\s]*`)
)

// history tells a page that is being filled in from one that its timers turn, as they do a carousel or an idle screen.
//
// A turn takes a value off a finished page with no request, scroll or click behind it. Early ones that come to an end are corrections.
type history struct {
	last  view
	since int64 // the page's time at the last change or news

	turns       int
	doubted     int    // the turns so far, when it was given more time
	first       view   // before the first turn
	replaced    string // by that turn
	isLate      bool   // a turn came after readingTime
	filledSince bool   // so first lacks something
}

// add takes the next view. isStep says that it follows a scroll or a click.
func (h *history) add(v view, isStep bool) {
	hasCause, hasChanged := isStep || v.news != h.last.news || v.Clock == h.last.Clock, !slices.Equal(v.Values, h.last.Values)
	if hasChanged {
		replaced, hasGained := difference(h.last, v)
		if hasCause || replaced == "" || !h.last.isFinished() || v.Match > h.last.Match && h.turns == 0 {
			h.filledSince = h.filledSince || h.turns > 0 && hasGained
		} else {
			isLate := h.hasStood(v)
			if h.turns++; h.turns == 1 || isLate && !h.isLate {
				h.first, h.replaced, h.filledSince = h.last, replaced, false
			}
			h.isLate = h.isLate || isLate
		}
	}
	if hasChanged || isStep || v.news != h.last.news {
		h.since = v.Clock
	}
	h.last = v
}

// hasStood is false where work that cannot be watched may be behind a change.
func (h *history) hasStood(v view) bool { return v.Clock-h.since >= readingTime && !v.Unwatched }

// isIdle reports whether the page has been finished for so long that what it does now is no part of loading.
func (h *history) isIdle(v view) bool { return v.isFinished() && v.Clock-h.since >= readingTime }

// needsMoreTime reports, once, that only more of the page's time can show whether its turns come to an end.
func (h *history) needsMoreTime() bool {
	if h.turns < 2 || h.isLate || h.doubted > 0 || h.last.Timers == 0 {
		return false
	}
	h.doubted = h.turns
	return true
}

// beforeTurns returns the page as it first stood, if it has been turned.
func (h *history) beforeTurns() (first view, isTurned bool) {
	return h.first, h.isLate || h.doubted > 0 && h.turns > h.doubted
}

func (v view) isFinished() bool { return !v.isShort() && !v.isUnfinished() && v.Awaited == "" }

// difference returns a value that has gone, other than by growing or by being counted up, and reports whether any has come.
func difference(before, after view) (replaced string, hasGained bool) {
	gained := without(after.Values, before.Values)
	gone := without(before.Values, after.Values)
	for _, old := range gone[:min(len(gone), mostValues)] {
		old = strings.TrimSpace(old)
		shape := number.ReplaceAllString(old, "0")
		growsInto := func(value string) bool {
			if value = strings.TrimSpace(value); number.ReplaceAllString(value, "0") == shape {
				return before.Counting || after.Counting
			}
			return strings.Contains(value, old)
		}
		if !standIn.MatchString(old) && !slices.ContainsFunc(gained, growsInto) {
			return old, len(gained) > 0
		}
	}
	return "", len(gained) > 0
}

// without takes each of the others out of the values, once.
func without(values, others []string) []string {
	left := map[string]int{}
	for _, other := range others {
		left[other]++
	}
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool {
		left[value]--
		return left[value] >= 0
	})
}
