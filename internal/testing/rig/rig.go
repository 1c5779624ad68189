// Package rig holds what the fault tests and the worker tests share: sites to
// crawl, and a way to compare two runs.
package rig

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/internal/testing/clitest"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

// Serve serves a site on loopback until the test ends, and returns its URL.
func Serve(t testing.TB, site http.Handler) string {
	server := httptest.NewServer(site)
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return server.URL
}

// Forum writes the benchmark's forum, and returns a handler that serves it.
func Forum(t testing.TB, articles int) http.Handler {
	t.Helper()
	dir, script := t.TempDir(), filepath.Join(testenv.Root(), "bench", "peers", "forum_site.py")
	if output, err := exec.Command(testenv.Program(t, "python3"), script, dir, fmt.Sprint(articles)).CombinedOutput(); err != nil {
		t.Fatalf("write the forum: %v\n%s", err, output)
	}
	return http.FileServer(http.Dir(dir))
}

// ForumPipeline returns the path of the forum's pipeline file.
func ForumPipeline() string { return filepath.Join(testenv.Root(), "examples", "forum.yaml") }

// Until waits for a condition, for a minute at most.
func Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

// UntilLogged waits until a process has logged a text.
func UntilLogged(t testing.TB, p *clitest.Process, text string) {
	t.Helper()
	Until(t, fmt.Sprintf("%v logged %q", p.Args[1:], text), func() bool { return strings.Contains(p.Log(), text) })
}

// Yield is what must not differ between two runs of one site: each CSV file, and the counts of items and lost pages.
type Yield map[string]string

// YieldOf reads the Yield of a `run --json` that passed, in the default folder.
func YieldOf(f *clitest.Folder, result clitest.Result) Yield {
	run, yield := result.Expect(0).Report(), Yield{}
	dir := filepath.Join("output", run.Pipeline, run.Run)
	for _, item := range run.Items {
		yield[item+".csv"] = f.Read(filepath.Join(dir, item+".csv"))
	}
	yield["rejects"] = fmt.Sprint(strings.Count(f.Read(filepath.Join(dir, "rejects.jsonl")), "\n"))
	for name, n := range run.Stats.Numbers {
		if n != 0 && (strings.HasPrefix(name, "item_") || slices.Contains([]string{stat.Fetched, stat.Lost, stat.Unvisited}, name)) {
			yield[name] = fmt.Sprint(n)
		}
	}
	// How many pages are filtered as repeats of a redirect's target depends on timing, but none may vanish.
	get := run.Stats.Get
	yield["pages unaccounted for"] = fmt.Sprint(get(stat.Enqueued) - get(stat.Fetched) - get(stat.Filtered) - get(stat.Lost) - get(stat.Missing) - get(stat.Unvisited))
	return yield
}

// MustEqual fails the test at each difference from an undisturbed run.
func (y Yield) MustEqual(t testing.TB, want Yield) {
	t.Helper()
	both := maps.Clone(y)
	maps.Copy(both, want)
	for name := range both {
		if y[name] != want[name] {
			t.Errorf("%s is %.200q (%d lines), and undisturbed it is %.200q (%d lines)", name, y[name], strings.Count(y[name], "\n"), want[name], strings.Count(want[name], "\n"))
		}
	}
	if t.Failed() {
		t.FailNow()
	}
}
