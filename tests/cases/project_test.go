// Package cases holds ordinary inputs that could get a wrong table past the gates, or a right one refused.
// Every test drives the binary alone, so CRAWLGATE_BINARY can point it at any release.
package cases

import (
	"database/sql"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/crawlgate/crawlgate/internal/duck"
	"github.com/crawlgate/crawlgate/internal/testing/clitest"
	"github.com/crawlgate/crawlgate/internal/testing/rig"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

const pipelineFile = "pipeline.yaml"

// project is a folder with a pipeline, and the site that ${BASE} names.
type project struct {
	*clitest.Folder
	t    *testing.T
	base string
	site atomic.Pointer[http.HandlerFunc]
}

// newProject starts a parallel test. The site has no robots.txt unless it serves one itself.
func newProject(t *testing.T, pipeline string, site http.HandlerFunc, env ...string) *project {
	t.Helper()
	t.Parallel()
	p := &project{t: t}
	p.publish(site)
	p.base = rig.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*p.site.Load())(w, r) }))
	p.Folder = clitest.NewFolder(t, append([]string{"BASE=" + p.base}, env...)...)
	p.Write(pipelineFile, pipeline)
	return p
}

// publish replaces the site.
func (p *project) publish(site http.HandlerFunc) { p.site.Store(&site) }

// pages serves each text at its path and query, as HTML or as whatever it looks like, and 404 elsewhere.
func pages(texts map[string]string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if text, found := texts[r.URL.RequestURI()]; found {
			fmt.Fprint(w, text)
		} else {
			http.NotFound(w, r)
		}
	}
}

func (p *project) do(command string, arguments ...string) clitest.Result {
	p.t.Helper()
	return p.Run(append([]string{command, pipelineFile}, arguments...)...)
}

// passes expects a run that loads with no warning.
func (p *project) passes(arguments ...string) {
	p.t.Helper()
	p.do("run", arguments...).Expect(0, "Passed every gate")
}

// warehouse opens the PostgreSQL database that WAREHOUSE names, or else the default DuckDB file. Close it before the next command.
func (p *project) warehouse() *sql.DB {
	p.t.Helper()
	var db *sql.DB
	err := fmt.Errorf("there is no warehouse in %s", p.Dir)
	if at := slices.IndexFunc(p.Env, func(v string) bool { return strings.HasPrefix(v, "WAREHOUSE=postgres") }); at >= 0 {
		db, err = sql.Open("pgx", strings.TrimPrefix(p.Env[at], "WAREHOUSE="))
	} else if files, _ := filepath.Glob(p.Path("data/*.duckdb")); len(files) == 1 {
		db, err = duck.Open(files[0])
	}
	testenv.Must(p.t, err)
	return db
}

// expect compares the one value of a query on the warehouse.
func (p *project) expect(query, want string) {
	p.t.Helper()
	db := p.warehouse()
	var got sql.NullString
	err := db.QueryRow(query).Scan(&got)
	testenv.Must(p.t, db.Close())
	testenv.Must(p.t, err)
	if got.String != want {
		p.t.Fatalf("%s: got %q, want %q", query, got.String, want)
	}
}
