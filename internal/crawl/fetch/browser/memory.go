package browser

import (
	"sync"
	"sync/atomic"

	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
)

// memory is what the pages of a crawl have shown of its site. A page whose request fails cannot see that for itself.
type memory struct {
	dataHosts sync.Map     // the hosts from which values have come
	endpoints sync.Map     // those that have answered
	size      atomic.Int64 // of endpoints
	sources   sources
}

func (m *memory) addEndpoint(endpoint string) {
	const most = 10_000
	if !m.hasAnswered(endpoint) && (m.size.Add(1) <= most || aboutVisitor.MatchString(endpoint)) {
		m.endpoints.Store(endpoint, true)
	}
}

func (m *memory) hasAnswered(endpoint string) bool {
	_, has := m.endpoints.Load(endpoint)
	return has
}

func (m *memory) givesData(address string) bool {
	_, gives := m.dataHosts.Load(weburl.Host(address))
	return gives
}
