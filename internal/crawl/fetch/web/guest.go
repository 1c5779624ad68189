package web

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"syscall"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
)

func (c *Client) fetchAsGuest(request fetch.Request) (*fetch.Response, error) {
	options := c.options
	options.Prepare = nil
	guest := NewClient(c.ctx, options)
	guest.lookUp = c.lookUp
	defer guest.Close()
	if err := guest.restrict(request.URL, c.reach(request.GuestOf)); err != nil {
		return nil, classify(err)
	}
	request.GuestOf = ""
	return guest.Fetch(request)
}

// restrict keeps a client that will ask for one URL from the addresses that lie nearer than limit.
func (c *Client) restrict(address string, limit nearness) error {
	target, err := url.Parse(address)
	if err != nil {
		return err
	}
	proxy, err := c.transport.Proxy(&http.Request{URL: target})
	c.transport.Proxy = http.ProxyURL(proxy)
	if proxy != nil {
		// The proxy dials, so the name is all that can be checked.
		if slices.ContainsFunc(c.nearnessOf(target.Hostname()), func(n nearness) bool { return n > limit }) {
			return fetch.ErrPrivate
		}
		return nil
	}
	// The address that is dialled is checked, since a name can change between two look-ups.
	dialer := net.Dialer{Timeout: c.options.Timeout, Control: func(_, dialled string, _ syscall.RawConn) error {
		if at, err := netip.ParseAddrPort(dialled); err != nil || nearnessOf(at.Addr()) > limit {
			return fetch.ErrPrivate
		}
		return nil
	}}
	c.transport.DialContext = dialer.DialContext
	return err
}

// reach returns the nearness of the farthest address of a URL's host.
func (c *Client) reach(address string) nearness {
	if parsed, err := url.Parse(address); err == nil {
		if all := c.nearnessOf(parsed.Hostname()); len(all) > 0 {
			return slices.Min(all)
		}
	}
	return public
}

func (c *Client) nearnessOf(host string) (all []nearness) {
	ctx, cancel := context.WithTimeout(c.ctx, c.options.Timeout)
	defer cancel()
	addresses, _ := c.lookUp(ctx, "ip", host) // behind a proxy, names may be unknown here
	for _, address := range addresses {
		all = append(all, nearnessOf(address))
	}
	return all
}

// nearness says how close to this machine an address lies.
type nearness int

const (
	public    nearness = iota
	private            // loopback too
	linkLocal          // where clouds hand out credentials
)

var (
	thisNetwork = netip.MustParsePrefix("0.0.0.0/8")
	carrierNAT  = netip.MustParsePrefix("100.64.0.0/10")
	nat64       = netip.MustParsePrefix("64:ff9b::/96")
)

func nearnessOf(address netip.Addr) nearness {
	if address = address.Unmap(); nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	switch {
	case address.IsLinkLocalUnicast():
		return linkLocal
	case !address.IsGlobalUnicast() || address.IsPrivate() || thisNetwork.Contains(address) || carrierNAT.Contains(address):
		return private
	}
	return public
}
