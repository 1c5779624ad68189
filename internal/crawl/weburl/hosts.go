package weburl

import (
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/problem"
)

// Hosts holds hosts as normal URLs spell them.
type Hosts struct {
	exact    map[string]bool // with the port, unless it is the default
	anyPort  map[string]bool
	suffixes []string
}

// AddStart adds a URL's host and port, with and without www.
func (s *Hosts) AddStart(address string) {
	if s.exact == nil {
		s.exact = map[string]bool{}
	}
	host := strings.TrimPrefix(Host(address), "www.")
	s.exact[host], s.exact["www."+host] = true, true
}

// With returns these hosts and that of a URL.
func (s Hosts) With(address string) Hosts {
	s.exact = maps.Clone(s.exact)
	s.AddStart(address)
	return s
}

// AddListed adds the hosts that a user wrote, such as *.example.org.
func (s *Hosts) AddListed(hosts []string, path problem.Path, problems *problem.List) {
	s.anyPort = map[string]bool{}
	for n, written := range hosts {
		name, wildcard := strings.CutPrefix(written, "*.")
		normal, err := Parse("http://" + name)
		_, port, portErr := net.SplitHostPort(name)
		switch {
		case err != nil || strings.ContainsAny(name, "/*@?#") || wildcard && portErr == nil:
			problems.Add(path.At(n), "%q is not a host such as example.org, *.example.org or example.org:8080", written)
		case wildcard:
			s.suffixes = append(s.suffixes, "."+Host(normal))
		case portErr == nil && port == "443":
			s.AddStart("https://" + strings.TrimSuffix(Host(normal), ":443"))
		case portErr == nil:
			s.AddStart(normal)
		default:
			s.anyPort[Host(normal)] = true
		}
	}
}

// Contains reports whether a URL's host is among them.
func (s *Hosts) Contains(address string) bool {
	host := Host(address)
	if s.exact[host] {
		return true
	}
	if at := strings.LastIndexByte(host, ':'); at > strings.LastIndexByte(host, ']') {
		host = host[:at]
	}
	return s.anyPort[host] || slices.ContainsFunc(s.suffixes, func(suffix string) bool { return strings.HasSuffix(host, suffix) })
}
