package page

import (
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
)

// Link is a request that a page has found. A page may have very many, so those of one selector share all but their URL.
type Link struct {
	URL string `json:"url"`
	*Shared
}

// Shared is a request without its URL, and so without its methods.
type Shared journal.Request

// Request returns the link as a request of its own.
func (l Link) Request() journal.Request {
	request := journal.Request(*l.Shared)
	request.URL = l.URL
	return request
}

// Onward is the requests that a finished page leads to. They take their full size only one at a time.
type Onward struct {
	// Primers are the pages up to this one that set cookies.
	Primers []journal.Call

	reader *Reader
	parent journal.ID
	depth  int
	links  []Link
	next   *journal.Request // of the pagination
}

// Len returns the most requests that All yields.
func (o *Onward) Len() int { return len(o.links) + 1 }

// All yields the requests, with their IDs.
func (o *Onward) All(yield func(journal.Request) bool) {
	for _, link := range o.links {
		request := link.Request()
		request.Parent, request.Depth, request.Primers = o.parent, o.depth, o.Primers
		if !yield(o.reader.Identify(request)) {
			return
		}
	}
	if o.next != nil {
		next := *o.next
		next.Primers = o.Primers
		yield(next)
	}
}
