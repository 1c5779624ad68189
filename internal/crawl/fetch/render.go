package fetch

import (
	"context"
	"regexp"
	"time"
)

// Rendering says how a browser is to load a page.
type Rendering struct {
	Scroll  bool
	Click   string // CSS
	Timeout time.Duration
	// FirstRows is set where the user wants no more of a list than comes without scrolling.
	FirstRows bool
	// HasNextPage is set where the crawl has another way to the rest of the list.
	HasNextPage bool
	// Ignores matches the requests that are not sent, or is nil.
	Ignores *regexp.Regexp
	// Reads reports whether a selector reads the reply of a URL.
	Reads func(address string) bool
	// Look runs the selectors on the page as it stands.
	Look func(*Response) Sight
	// Extract returns all the texts that selectors take from a page. It is nil where a callback may take others.
	Extract func(*Response) []string
}

// Extends reports whether the page is scrolled or clicked until nothing new comes.
func (r *Rendering) Extends() bool { return r.Scroll || r.Click != "" }

// Script ties a request to the rendered page that has made it.
type Script struct {
	Page context.Context // the request ends with it
	// OnSend is called when the request no longer waits for its turn.
	OnSend func()
}

// Sight is what selectors find on a page that may still be loading.
type Sight struct {
	Match Match
	// Rows tells each row or link from the others, and Digest changes with any value.
	Rows   []uint64
	Digest uint64
	// Values holds the texts that matched, and Last those of the last row or link.
	Values, Last []string
	// Awaited says what is lacking, if the page must not be read without that.
	Awaited string
	// IsVouchedFor is set where the user has said how to know that the page is ready, and it is.
	IsVouchedFor bool
}

// Match says how many of a page's selectors match.
type Match int

// The degrees of a match.
const (
	NoRow         Match = iota
	LacksRequired       // every row would be dropped
	LacksOptional
	Complete
)
