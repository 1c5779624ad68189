//go:build linux

package faults_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/crawlgate/crawlgate/internal/testing/clitest"
	"github.com/crawlgate/crawlgate/internal/testing/rig"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

const (
	smallFiles = 20
	filmSize   = 8 << 20
)

// cinema is a page with small files and a film, which stops halfway while stalls is set.
type cinema struct {
	*clitest.Folder
	stalls atomic.Bool
	small  atomic.Int64
}

func newCinema(t *testing.T) *cinema {
	c := &cinema{Folder: clitest.NewFolder(t)}
	address := rig.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/":
			for n := range smallFiles {
				fmt.Fprintf(w, `<a href="/%d"></a>`, n)
			}
			fmt.Fprint(w, `<a href="/film"></a>`)
		case "/film":
			half := strings.Repeat("\x01", filmSize/2)
			if _, _ = io.WriteString(w, half); c.stalls.Load() {
				<-r.Context().Done()
			}
			_, _ = io.WriteString(w, half)
		default:
			c.small.Add(1)
			fmt.Fprint(w, "\x00", r.URL.Path)
		}
	}))
	c.Write(file, "name: cinema\ncrawl: {robots: false, per_host: 1, concurrency: 1, start: {url: '"+address+"/'}, pages: {p: {item: row, rows: a, fields: {copy: '::attr(href)'}}}}\nitems: {row: {fields: {copy: file}}}\n")
	return c
}

// storedFiles returns the paths of the files, each of which must have the content that its name stands for.
func storedFiles(t *testing.T, folder *clitest.Folder) []string {
	t.Helper()
	names, _ := filepath.Glob(folder.Path("files/[^.]*"))
	for _, name := range names {
		content, err := os.ReadFile(name)
		if sum := fmt.Sprintf("%x", sha256.Sum256(content)); err != nil || sum != filepath.Base(name) {
			t.Errorf("%s has the content of %s: %v", name, sum, err)
		}
	}
	return names
}

func (c *cinema) expectFiles(t *testing.T, whole, drafts int) {
	t.Helper()
	names := storedFiles(t, c.Folder)
	if left := c.drafts(); len(names) != whole || len(left) != drafts {
		t.Errorf("%d files and the drafts %v, want %d and %d", len(names), left, whole, drafts)
	}
}

func (c *cinema) drafts() []string {
	names, _ := filepath.Glob(c.Path("files/.partial/*"))
	return names
}

func TestAKillLeavesNoPartOfAFileUnderAName(t *testing.T) {
	t.Parallel()
	c := newCinema(t)
	c.stalls.Store(true)
	killed := c.Start("run", file, "--run", "r")
	rig.Until(t, "a part of the film is on disk", func() bool {
		for _, name := range c.drafts() {
			if info, err := os.Stat(name); err == nil && info.Size() > filmSize/4 {
				return true
			}
		}
		return false
	})
	// Another run must leave the draft of a living one alone.
	c.Write("other.yaml", strings.NewReplacer("name: cinema", "name: other", "rows: a", "rows: 'a:first-child'").Replace(c.Read(file)))
	c.Run("run", "other.yaml").Expect(0)
	testenv.Must(t, killed.Process.Kill())
	killed.Wait()
	c.expectFiles(t, smallFiles, 1)

	c.stalls.Store(false)
	c.small.Store(0)
	c.Run("run", file, "--run", "r").Expect(0, "Loaded 21 rows")
	c.expectFiles(t, smallFiles+1, 0)
	if again := c.small.Load(); again > 0 {
		t.Errorf("%d stored files were fetched again", again)
	}
}

func TestAFileThatDoesNotFitEndsTheRun(t *testing.T) {
	t.Parallel()
	c := newCinema(t)
	limited := *c.Folder
	limited.Program = testenv.Program(t, "prlimit")
	limited.Run(fmt.Sprint("--fsize=", filmSize/2), c.Program, "run", file, "--run", "r").Expect(3, "store a file in", "file too large")
	c.expectFiles(t, smallFiles, 0)
	c.Run("run", file, "--run", "r").Expect(0, "Loaded 21 rows")
	c.expectFiles(t, smallFiles+1, 0)
}
