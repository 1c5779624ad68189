// Package standin plays Slack and PagerDuty on loopback, for tests. Each
// stand-in refuses what the real service documents that it refuses.
package standin

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
)

// Fault is how a stand-in answers one request in place of serving it.
type Fault struct {
	Status     int
	Body       string
	RetryAfter string
	Hang       bool // never answer
}

// service is what both stand-ins share.
type service struct {
	url string

	mutex    sync.Mutex
	faults   []Fault
	requests int
}

// start calls serve with the mutex held.
func (s *service) start(t testing.TB, serve func(w http.ResponseWriter, r *http.Request, body []byte)) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		fault, faulty := s.nextFault()
		switch {
		case err != nil || r.Method != http.MethodPost:
			w.WriteHeader(http.StatusBadRequest)
		case fault.Hang:
			select {
			case <-r.Context().Done():
			case <-t.Context().Done():
			}
		case faulty:
			if fault.RetryAfter != "" {
				w.Header().Set("Retry-After", fault.RetryAfter)
			}
			reply(w, fault.Status, fault.Body)
		default:
			s.mutex.Lock()
			defer s.mutex.Unlock()
			serve(w, r, body)
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
}

func (s *service) nextFault() (fault Fault, faulty bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.requests++
	if len(s.faults) == 0 {
		return fault, false
	}
	fault, s.faults = s.faults[0], s.faults[1:]
	return fault, true
}

// Fail answers the next requests with these faults, one each.
func (s *service) Fail(faults ...Fault) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.faults = append(s.faults, faults...)
}

// Requests returns how many requests came, whether or not they were accepted.
func (s *service) Requests() int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.requests
}

func reply(w http.ResponseWriter, status int, body string) {
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) // the client may have left
}
