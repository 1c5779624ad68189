// Package bigquerytest plays BigQuery's REST API on loopback, and keeps the rows in DuckDB. It holds a client to
// what Google documents: jobs that end later, fail inside a 200 and take an ID once; results in pages; five changes
// to a table in ten seconds; sessions that outlive their client; and what a transaction may hold.
package bigquerytest

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/crawlgate/crawlgate/internal/duck"
	"github.com/crawlgate/crawlgate/internal/sqltext"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

// Project is the one project that there is.
const Project = "test-project"

const location = "asia-east1" // outside US and EU, a job is not found without it

// Server is the stand-in.
type Server struct {
	// Env holds the NAME=VALUE that lead to it.
	Env []string

	t  testing.TB
	db *sql.DB

	mutex     sync.Mutex
	intercept Interceptor
	failJob   func(sql string) (reason string)
	denied    string
	datasets  []string
	catalog   catalog
	jobs      map[string]*job
	sessions  map[string]*session
	log       []Statement
}

// Interceptor handles a request in place of the stand-in, which it may call.
type Interceptor func(w http.ResponseWriter, r *http.Request, standIn http.Handler)

// New starts a stand-in with these datasets, which lives until the test ends.
func New(t testing.TB, datasets ...string) *Server {
	t.Helper()
	db, err := duck.Open("")
	testenv.Must(t, err)
	s := &Server{t: t, db: db, datasets: datasets, catalog: catalog{t: t, db: db, tables: map[name]*metadata{}}, jobs: map[string]*job{}, sessions: map[string]*session{}}
	setup := "SET threads = 1; ATTACH ':memory:' AS " + sqltext.Ident(Project) + ";"
	for _, dataset := range datasets {
		setup += "CREATE SCHEMA " + sqltext.Ident(Project) + "." + dataset + ";"
	}
	_, err = db.Exec(setup)
	testenv.Must(t, err)
	s.sessions[""] = s.newSession() // for the jobs outside any
	standIn := s.routes()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mutex.Lock()
		intercept := s.intercept
		s.mutex.Unlock()
		if intercept == nil {
			standIn.ServeHTTP(w, r)
		} else {
			intercept(w, r, standIn)
		}
	}))
	t.Cleanup(func() {
		server.Close()
		for id := range s.sessions {
			s.endSession(id)
		}
		testenv.Must(t, db.Close())
	})
	s.Env = append(slices.Clone(testenv.NoCloud), "BIGQUERY_EMULATOR_HOST="+server.URL)
	return s
}

func (s *Server) locked(change func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	change()
}

// Intercept sets the Interceptor, or with nil removes it.
func (s *Server) Intercept(i Interceptor) { s.locked(func() { s.intercept = i }) }

// FailJobs makes each query fail for which the function gives a reason, such as backendError.
func (s *Server) FailJobs(f func(sql string) (reason string)) { s.locked(func() { s.failJob = f }) }

// Deny takes one permission away, such as bigquery.jobs.create, and gives the last back.
func (s *Server) Deny(permission string) { s.locked(func() { s.denied = permission }) }

// Advance moves the stand-in's clock on.
func (s *Server) Advance(by time.Duration) { s.locked(func() { s.catalog.ahead += by }) }

// Tables returns a dataset's tables, by name.
func (s *Server) Tables(dataset string) (tables []Table) {
	s.locked(func() { tables = s.catalog.describe(name{Dataset: dataset}) })
	return tables
}

// problem is an ErrorProto, with the status of a request that it ends.
type problem struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
	status  int
}

func (p *problem) Error() string { return p.Message }

var statuses = map[string]int{"accessDenied": 403, "rateLimitExceeded": 403, "notFound": 404, "duplicate": 409, "conditionNotMet": 412, "backendError": 503}

func refuse(reason, format string, args ...any) *problem {
	return &problem{reason, fmt.Sprintf(format, args...), max(statuses[reason], http.StatusBadRequest)}
}

func (s *Server) need(permission string) *problem {
	if s.denied == permission {
		return refuse("accessDenied", "Access Denied: Project %s: Permission %s denied", Project, permission)
	}
	return nil
}

type object = map[string]any

// call is a request whose body has arrived whole.
type call struct {
	*http.Request
	body, media []byte
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	const api, tables = " /bigquery/v2/projects/{project}", "/datasets/{dataset}/tables"
	for pattern, route := range map[string]struct {
		permission string
		serve      func(call) (any, *problem)
	}{
		"GET" + api + "/datasets/{dataset}":  {"bigquery.datasets.get", func(call) (any, *problem) { return object{"location": location}, nil }},
		"POST" + api + tables:                {"bigquery.tables.create", s.catalog.insertTable},
		"GET" + api + tables + "/{table}":    {"bigquery.tables.get", s.catalog.getTable},
		"PATCH" + api + tables + "/{table}":  {"bigquery.tables.update", s.catalog.patchTable},
		"DELETE" + api + tables + "/{table}": {"bigquery.tables.delete", s.catalog.deleteTable},
		"POST" + api + "/jobs":               {"bigquery.jobs.create", s.insertJob},
		"POST /upload" + api[1:] + "/jobs":   {"bigquery.jobs.create", s.insertJob},
		"GET" + api + "/jobs/{job}":          {"bigquery.jobs.get", s.getJob},
		"POST" + api + "/jobs/{job}/cancel":  {"bigquery.jobs.update", s.getJob},
		"GET" + api + "/queries/{job}":       {"bigquery.jobs.get", s.getResults},
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			c, failed := read(r)
			s.mutex.Lock()
			defer s.mutex.Unlock()
			s.catalog.requests++
			if dataset := r.PathValue("dataset"); r.PathValue("project") != Project || dataset != "" && !slices.Contains(s.datasets, dataset) {
				failed = refuse("notFound", "Not found: Dataset %s:%s", r.PathValue("project"), dataset)
			}
			var reply any
			if failed = cmp.Or(failed, s.need(route.permission)); failed == nil {
				reply, failed = route.serve(c)
			}
			w.Header().Set("Date", s.catalog.now().UTC().Format(http.TimeFormat))
			if failed != nil {
				w.WriteHeader(failed.status)
				reply = object{"error": object{"code": failed.status, "message": failed.Message, "errors": []*problem{failed}}}
			}
			_ = json.NewEncoder(w).Encode(reply) // the client may have gone
		})
	}
	return mux
}

func read(r *http.Request) (c call, failed *problem) {
	c.Request = r
	var err error
	kind, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if kind != "multipart/related" || r.URL.Query().Get("uploadType") != "multipart" {
		c.body, err = io.ReadAll(r.Body)
	} else {
		parts := multipart.NewReader(r.Body, parameters["boundary"])
		for _, into := range []*[]byte{&c.body, &c.media} {
			var part io.Reader
			if part, err = parts.NextPart(); err != nil {
				break
			}
			*into, err = io.ReadAll(part)
		}
	}
	if err != nil {
		return c, refuse("invalid", "the request broke off: %v", err)
	}
	return c, nil
}
