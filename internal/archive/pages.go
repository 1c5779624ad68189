package archive

import (
	"encoding/binary"
	"errors"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/page"
)

// Page is one of a run's pages as its last success, or else its last try, left it, after any redirects.
type Page struct {
	Request journal.Request
	URL     string // where redirects led
	Status  int    // 0 if there was no answer
	spot    spot
}

var errEnough = errors.New("the caller wants no more")

// Pages yields the pages, in the order in which each process fetched them. It leaves out probes, and pages whose note is damaged.
func (r *Reader) Pages(yield func(Page, error) bool) {
	latest, err := newTable(r.keys)
	if err != nil {
		yield(Page{}, err)
		return
	}
	defer latest.file.Close() //nolint:errcheck // it has no name
	err = r.each(func(e entry, s spot) error {
		if e.Page == 0 {
			return nil
		}
		return latest.put(e.Page, e.rankForPage(), s)
	})
	if err == nil {
		err = r.each(func(e entry, s spot) error {
			if last, found, err := latest.get(e.Page); !found || last != s {
				return err
			}
			p, err := r.pageAt(s)
			if errors.Is(err, errDamaged) {
				return nil
			} else if err == nil && !yield(p, nil) {
				return errEnough
			}
			return err
		})
	}
	if err != nil && !errors.Is(err, errEnough) {
		yield(Page{}, err)
	}
}

func (r *Reader) pageAt(s spot) (Page, error) {
	x, err := r.read(s, nil)
	if err != nil {
		return Page{}, err
	} else if x.Request == nil {
		return Page{}, errDamaged
	}
	x.Request.ID = x.ID
	return Page{*x.Request, x.URL, x.Status, s}, nil
}

// Find returns the first page that was asked for at a normal URL, or that a redirect led there.
func (r *Reader) Find(address string) (p Page, found bool, err error) {
	link := keyOf("", r.Secrets.HideInRequest(address), "", "")
	return r.findPage(func(e entry) bool { return e.Link == link })
}

// FindID returns the page of the request with an ID, of which only the second half counts.
func (r *Reader) FindID(id journal.ID) (p Page, found bool, err error) {
	return r.findPage(func(e entry) bool { return e.Page == pageKey(id) })
}

// FindRequest returns the page of this very request, or else the first at its URL.
func (r *Reader) FindRequest(request journal.Request) (p Page, found bool, err error) {
	if p, found, err = r.FindID(request.Identity()); found || err != nil {
		return p, found, err
	}
	return r.Find(request.URL)
}

func pageKey(id journal.ID) uint64 { return binary.BigEndian.Uint64(id[8:]) | 1 }

func (r *Reader) findPage(wanted func(entry) bool) (p Page, found bool, err error) {
	var first, last entry
	if err = r.each(func(e entry, _ spot) error {
		if wanted(e) && e.Page != 0 && (first.Page == 0 || e.Stamp < first.Stamp) {
			first = e
		}
		return nil
	}); err != nil || first.Page == 0 {
		return p, false, err
	}
	if err = r.each(func(e entry, s spot) error {
		if e.Page == first.Page && e.rankForPage() > last.rankForPage() {
			last, p.spot = e, s
		}
		return nil
	}); err == nil {
		p, err = r.pageAt(p.spot)
	}
	return p, true, err
}

// Read returns a page as the crawl saw it. For one that had no answer, the error is a *fetch.Failure.
func (r *Reader) Read(p Page) (page.Snapshot, error) {
	x, err := r.load(p.spot, nil)
	if err != nil {
		return page.Snapshot{}, err
	}
	response, err := r.respond(x, fetch.Request{URL: x.URL})
	if err != nil {
		return page.Snapshot{}, err
	}
	return page.Snapshot{
		URL: x.URL, Page: p.Request.Page, Carry: p.Request.Carry, Sent: p.Request.Sent(), Redirected: x.Hops > 0,
		Status: x.Status, Header: response.Header, Body: response.Body, FetchedAt: x.At,
	}, nil
}
