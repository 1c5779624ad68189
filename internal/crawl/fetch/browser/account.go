package browser

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/outline"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
)

var emptyList = regexp.MustCompile(`\[\s*\]`)

// hasOwnData reports whether the site has answered a request that names the page with one of these values.
func (l *ledger) hasOwnData(values []string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.replies, func(e *entry) bool {
		if !e.isVital || slugIn(e.URL, l.slug) < 0 && slugIn(e.Sent, l.slug) < 0 {
			return false
		}
		paths := e.Paths()
		return slices.ContainsFunc(values, func(value string) bool { return value != "" && value != l.slug && paths[value] != nil })
	})
}

// account is what a page's requests have come to.
type account struct {
	replies []extract.Reply
	// broken loses the page. absent is an answer of the site that says there is no such thing, and aside any other failure.
	broken        error
	absent, aside *fetch.Failure
	// gap is an absent answer that may have held rows. The other two are of a kind that has been answered for another row, or for another page.
	gap, lacksDetail, lacksPart *fetch.Failure
	news                        int  // grows with each answer that may bring values
	hasData                     bool // the site has sent JSON
	saysNone                    bool // with an empty list in it
}

// account leaves out the failures of the URLs whose answer the page has not looked at.
func (l *ledger) account(unread []string) (a account) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a.broken, a.news = l.fatal, len(l.news)
	givesLists := map[string]bool{} // by each endpoint that has answered
	for _, e := range l.replies {
		reply, complaint := gjson.ParseBytes(e.JSON), e.complaint
		if givesLists[e.endpoint] && !e.isExcused { // a later part of a list, which would pass for its end
			complaint = cmp.Or(complaint, outline.Complaint(reply))
		}
		a.replies = append(a.replies, e.Reply)
		switch failure := e.lose(&fetch.Failure{Retry: true, Err: fmt.Errorf("the reply has %s", complaint)}); {
		case complaint == "":
			givesLists[e.endpoint] = givesLists[e.endpoint] || entriesIn(reply) > 0
			a.hasData, a.saysNone = a.hasData || e.isVital, a.saysNone || e.isVital && emptyList.Match(e.JSON)
		case slices.Contains(unread, e.URL) && !l.reads(e.URL):
		case e.isVital && !l.meansAnonymous(e):
			a.broken = cmp.Or[error](a.broken, failure)
		default:
			a.aside = cmp.Or(a.aside, failure)
		}
	}
	for _, e := range l.failed {
		failure, status := e.lose(e.failure), e.failure.Status
		isDenied := status == http.StatusUnauthorized || status == http.StatusForbidden || e.failure.IsMissing()
		switch givesList, hasAnswered := givesLists[e.endpoint]; {
		case e.isStyle || slices.Contains(unread, e.URL):
		case !e.isVital || (e.failure.IsMissing() && !e.isNeeded || e.failure.Filtered) && e.isCode() || isDenied && l.meansAnonymous(e):
			a.aside = cmp.Or(a.aside, failure)
		case e.failure.IsMissing() && !e.isNeeded:
			a.absent = cmp.Or(a.absent, failure)
			unusual := &fetch.Failure{Reason: RequestFailed, Err: fmt.Errorf("%s; others like it were answered, so if this means that there is none, set render.wait to what a whole page shows", failure.Error())}
			if hasAnswered && !givesList {
				a.lacksDetail = cmp.Or(a.lacksDetail, unusual)
			} else if !e.isLater || l.lastAnswered[e.endpoint] > e.ordinal { // the list went on, so this was not its end
				a.gap = cmp.Or(a.gap, failure)
			}
			if l.memory.hasAnswered(e.endpoint) && (l.lastAnswered[e.endpoint] == 0 || l.lastAnswered[e.endpoint] > e.ordinal) {
				a.lacksPart = cmp.Or(a.lacksPart, unusual)
			}
		default:
			failure.Retry = failure.Retry || status == http.StatusUnauthorized || e.isNeeded && e.failure.IsMissing() // the page may get a new token, or a deploy may end
			a.broken = cmp.Or[error](a.broken, failure)
		}
	}
	return a
}

// meansAnonymous reports whether a refusal only tells the page that nobody is logged in, and nobody has been.
func (l *ledger) meansAnonymous(e *entry) bool {
	return aboutVisitor.MatchString(e.endpoint) && !l.memory.hasAnswered(e.endpoint) && !l.reads(e.URL)
}

// lose returns the failure of a page that needs this request.
func (e *entry) lose(cause *fetch.Failure) *fetch.Failure {
	name, needless := e.URL, "it"
	if operation := operationOf(e.URL, e.Sent); operation != "" {
		name = operation + " at " + weburl.WithoutQuery(e.URL)
	}
	if parts := failedParts(e.JSON); e.complaint != "" && parts != nil {
		needless = fmt.Sprintf("the part %.100s", strings.Join(slices.Compact(parts), " or "))
	}
	return &fetch.Failure{
		Reason: RequestFailed, Retry: cause.Retry, RetryAfter: cause.RetryAfter,
		Err: fmt.Errorf("its request for %s failed: %s; if the page does not need %s, add it to render.ignore", weburl.WithoutTokens(name), weburl.WithoutTokens(cause.Error()), needless),
	}
}

// entriesIn returns the length of the longest list that lies in no other.
func entriesIn(value gjson.Result) (most int) {
	if value.IsArray() {
		return int(value.Get("#").Int())
	} else if value.IsObject() {
		for _, member := range value.ForEach {
			most = max(most, entriesIn(member))
		}
	}
	return most
}
