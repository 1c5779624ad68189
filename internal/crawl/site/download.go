package site

import (
	"errors"
	"fmt"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
)

// ForDownload returns the Fetcher for the file of a field, which a page at referer names. It is that of a page, but
// for two things: the answer is not kept, and a public host outside the scope is asked too, with no login or cookie.
func (s *Site) ForDownload(record *journal.Record, traffic Line, referer string) fetch.Fetcher {
	redirects := s.redirects
	redirects.MayAsk = nil
	return s.forAnyHost(record, countRequest, traffic, traffic, func(hop fetch.Fetcher) fetch.Fetcher {
		return redirects.Around(fetch.Func(func(request fetch.Request) (*fetch.Response, error) {
			request.Referer = referer
			return hop.Fetch(request)
		}))
	})
}

type counter func(*journal.Record, *fetch.Response, *fetch.Failure)

// Line gives requests their turns.
type Line interface {
	// Send sends a request through the network in its turn.
	Send(network fetch.Fetcher, request fetch.Request) (*fetch.Response, error)
	// GiveWay is called before a long wait, so that other pages can go first.
	GiveWay()
}

// isOwn reports whether the user has named a URL's host.
func (s *Site) isOwn(address string) bool {
	return s.redirects.MayAsk(address) || s.headers.Trusts(address)
}

// forAnyHost returns a Fetcher for what a page refers to. around holds the parts that lie outside robots.txt.
func (s *Site) forAnyHost(record *journal.Record, count counter, line, robotsLine Line, around func(fetch.Fetcher) fetch.Fetcher) fetch.Fetcher {
	send := func(count counter) fetch.Fetcher {
		return s.headers.Around(fetch.Func(func(request fetch.Request) (*fetch.Response, error) {
			network := s.network
			if !s.isOwn(request.URL) {
				network = s.public
			}
			response, err := network.Fetch(request)
			count(record, response, fetch.AsFailure(err))
			if errors.Is(err, fetch.ErrPrivate) {
				err = &fetch.Failure{Reason: "private_address", Err: fmt.Errorf("%w; if that is right, add %s to crawl.hosts", fetch.ErrPrivate, weburl.Host(request.URL))}
			}
			return response, err
		}))
	}
	between := func(own fetch.Fetcher) fetch.Fetcher {
		var hop fetch.Fetcher = fetch.Func(func(request fetch.Request) (*fetch.Response, error) {
			if !s.isOwn(request.URL) { // its 403 says nothing about the login
				return line.Send(send(count), request)
			}
			return own.Fetch(request)
		})
		if s.robots != nil {
			hop = s.robots.Around(s.ctx, hop, s.keeper.keepRobots(inTurnOf(robotsLine)(send(countRobots))), robotsLine.GiveWay)
		}
		return around(hop)
	}
	return s.authorised(send(count), between, line, record)
}

func inTurnOf(line Line) func(network fetch.Fetcher) fetch.Fetcher {
	return func(network fetch.Fetcher) fetch.Fetcher {
		return fetch.Func(func(request fetch.Request) (*fetch.Response, error) { return line.Send(network, request) })
	}
}
