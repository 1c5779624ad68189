package archive

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/secret"
	"github.com/crawlgate/crawlgate/internal/stat"
)

// NotKept is the reason under which an offline replay loses a page.
const NotKept = "not_kept"

// Recording says what one process does with a run's answers. Its zero value does nothing.
type Recording struct {
	Writer *Writer // keeps them, if set
	// Source, if set, answers in place of the site. If Offline is set, the site is not even asked for what that lacks.
	Source  *Reader
	Offline bool
	// Earlier, under revalidate, has the pages that a 304 stands for. Without it, those are not kept.
	Earlier *Reader

	Secrets *secret.Set
	// Reads reports whether a selector reads a header.
	Reads func(header string) bool
}

// Trip is a series of requests, each of which may redirect to the next: those of a page, a robots.txt or an import.
type Trip struct {
	// Request is the page or probe that is being asked for. Without one, refusals and failures are not kept.
	Request *journal.Request
	// Afresh makes a replay ask the site.
	Afresh bool
	// IfNotKept, if set, is the error with which a replay puts off a page that was not kept.
	IfNotKept error
	// SetsCookies says that later pages may need this one's cookies. A replay restores it.
	SetsCookies bool
	// WasKept is set if the last answer came from the Source, and KeptID is then the ID that its page had there.
	WasKept bool
	KeptID  journal.ID

	*Recording
	record         *journal.Record
	read, written  int64 // the stamps of the last exchange, in the Source and in the Writer
	beganWithABody bool
}

// Trip begins a trip, which counts on a record.
func (r *Recording) Trip(record *journal.Record) *Trip { return &Trip{Recording: r, record: record} }

// Around returns a Fetcher that keeps each answer. In a replay it asks live only for what the Source lacks, and passes each kept answer through onKept.
// A nil Trip does neither.
func (t *Trip) Around(live fetch.Fetcher, onKept func(*fetch.Response, *fetch.Failure) error) fetch.Fetcher {
	if t == nil || t.Writer == nil && t.Source == nil {
		return live
	}
	return fetch.Func(func(request fetch.Request) (*fetch.Response, error) {
		if request.Hops == 0 {
			t.beganWithABody = request.Body != ""
		}
		asked, followsKept := t.identify(request), request.Hops > 0 && t.WasKept
		kept, response, err := t.replay(request, asked)
		t.WasKept = kept != nil
		switch miss, missed := errors.AsType[missError](err); {
		case missed && t.IfNotKept != nil && request.Hops == 0 && !t.isProbe() && !t.Afresh:
			return nil, t.IfNotKept
		case missed && t.Offline:
			return nil, &fetch.Failure{Reason: NotKept, Err: fmt.Errorf("%w, and --offline forbids asking the site", miss.error)}
		case missed && followsKept && t.beganWithABody: // the site never got the search that this would show
			t.Afresh = true
			return nil, &fetch.Failure{Reason: NotKept, Err: miss.error, Retry: true}
		case missed:
			kept, response, err = t.ask(live, request, asked)
		case kept != nil:
			if err := onKept(response, fetch.AsFailure(err)); err != nil {
				return nil, err
			}
			t.record.Count(stat.Replayed)
			if t.Source.OtherSecrets || request.Into != nil {
				kept = &exchange{note: note{At: kept.At}} // it is hidden anew
			}
		}
		t.keep(request, asked, kept, response, err)
		return response, err
	})
}

// conditions are the headers of revalidate.
var conditions = map[string]bool{"If-None-Match": true, "If-Modified-Since": true}

// ask asks the site. For a 304 it also returns the earlier exchange that this stands for; without one, it asks for the whole page.
func (t *Trip) ask(live fetch.Fetcher, request fetch.Request, asked identity) (*exchange, *fetch.Response, error) {
	var earlier func() *exchange
	if t.Earlier != nil && (request.Header["If-None-Match"] != nil || request.Header["If-Modified-Since"] != nil) {
		if earlier = t.Earlier.validated(asked.key(), request); earlier == nil {
			request.Header = request.Header.Clone()
			for name := range conditions {
				request.Header.Del(name)
			}
		}
	}
	response, err := live.Fetch(request)
	if failure := fetch.AsFailure(err); t.Source != nil && (err == nil || failure != nil && !failure.Filtered) {
		t.record.Count(stat.ReplayFetched)
	}
	if response == nil {
		return nil, nil, err
	}
	response.At = time.Now().UTC().Truncate(time.Second)
	if response.Status != http.StatusNotModified || earlier == nil {
		return nil, response, err
	}
	return earlier(), response, err
}

// validated returns a way to the exchange for a key, if that is the version which a conditional request names.
// A large one is read again, as it may not stay in memory while the site is asked.
func (r *Reader) validated(key uint64, request fetch.Request) func() *exchange {
	line := "\nEtag: " + request.Header.Get("If-None-Match") + "\r\n"
	if request.Header["If-None-Match"] == nil {
		line = "\nLast-Modified: " + request.Header.Get("If-Modified-Since") + "\r\n"
	}
	at, found, err := r.find(key)
	if !found || err != nil {
		return nil
	}
	load := func() *exchange {
		x, _ := r.load(at, request.MakeRoom) // what cannot be read counts as not kept
		return x
	}
	switch x := load(); {
	case x == nil || x.Status/100 != 2 || x.Skipped || !bytes.Contains(append([]byte("\n"), x.header...), []byte(line)):
		return nil
	case len(x.body) <= fetch.SmallBody:
		return func() *exchange { return x }
	}
	return load
}

// Close finishes the files, and returns the first error in keeping any page.
func (r *Recording) Close() error {
	r.Source.Close()
	r.Earlier.Close()
	return r.Writer.Close()
}
