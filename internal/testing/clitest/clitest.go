// Package clitest runs the built crawlgate binary as a user would.
package clitest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/crawlgate/crawlgate/internal/report"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

// BinaryVariable names a binary to test, in place of one that is built from the checkout.
const BinaryVariable = "CRAWLGATE_BINARY"

var build = sync.OnceValues(func() (string, error) {
	if given := os.Getenv(BinaryVariable); given != "" {
		return filepath.Abs(given)
	}
	// go build replaces the file atomically, and leaves one that is up to date alone.
	path := filepath.Join(testenv.Root(), "bin", "test", "crawlgate")
	command := exec.Command("go", "build", "-o", path, "./cmd/crawlgate")
	command.Dir = testenv.Root()
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build crawlgate: %w\n%s", err, output)
	}
	return path, nil
})

// Binary returns the path of the crawlgate binary.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	testenv.Must(t, err)
	return path
}

// Folder is an empty working folder, with an environment that holds nothing of the test's own.
type Folder struct {
	Dir     string
	Program string
	// Env holds NAME=VALUE for each further variable.
	Env []string
	t   testing.TB
}

// NewFolder makes a folder with the given NAME=VALUE variables.
func NewFolder(t testing.TB, env ...string) *Folder {
	t.Helper()
	return &Folder{Dir: t.TempDir(), Program: Binary(t), Env: append([]string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + t.TempDir()}, env...), t: t}
}

// Path returns the path of a file in the folder.
func (f *Folder) Path(name string) string { return filepath.Join(f.Dir, name) }

// Write writes a file in the folder.
func (f *Folder) Write(name, text string) {
	f.t.Helper()
	testenv.Must(f.t, errors.Join(os.MkdirAll(filepath.Dir(f.Path(name)), 0o755), os.WriteFile(f.Path(name), []byte(text), 0o644)))
}

// Copy copies a file into the folder, and returns its name there.
func (f *Folder) Copy(path string) string {
	f.t.Helper()
	text, err := os.ReadFile(path)
	testenv.Must(f.t, err)
	f.Write(filepath.Base(path), string(text))
	return filepath.Base(path)
}

// Read returns the text of a file in the folder.
func (f *Folder) Read(name string) string {
	f.t.Helper()
	text, err := os.ReadFile(f.Path(name))
	testenv.Must(f.t, err)
	return string(text)
}

// Result is how a command ended. Code is -1 if a signal killed it.
type Result struct {
	Code           int
	Stdout, Stderr string
	t              testing.TB
	command        string
}

// Process is a command that is running. It is killed when the test ends.
type Process struct {
	*exec.Cmd
	// Wait waits for the end. It may be called again.
	Wait           func() Result
	stdout, stderr Buffer
}

// Log returns what the process has written to standard error so far.
func (p *Process) Log() string { return p.stderr.String() }

// Start starts a command, which may take five minutes at most, or half an hour in a benchmark.
func (f *Folder) Start(arguments ...string) *Process {
	f.t.Helper()
	limit := 5 * time.Minute
	if _, timed := f.t.(*testing.B); timed {
		limit = 30 * time.Minute
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	p := &Process{Cmd: exec.CommandContext(ctx, f.Program, arguments...)}
	p.Dir, p.Env, p.Stdout, p.Stderr = f.Dir, slices.Clone(f.Env), &p.stdout, &p.stderr
	p.Wait = sync.OnceValue(func() Result {
		_ = p.Cmd.Wait() // the exit code says it all
		return Result{p.ProcessState.ExitCode(), p.stdout.String(), p.stderr.String(), f.t, strings.Join(arguments, " ")}
	})
	f.t.Cleanup(func() { cancel(); p.Wait() })
	testenv.Must(f.t, p.Start())
	return p
}

// Run runs a command to its end.
func (f *Folder) Run(arguments ...string) Result {
	f.t.Helper()
	return f.Start(arguments...).Wait()
}

// Expect fails the test unless the command ended with this code and printed each of these texts.
func (r Result) Expect(code int, texts ...string) Result {
	r.t.Helper()
	absent := slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return strings.Contains(r.Stdout+r.Stderr, text) })
	if r.Code != code || len(absent) > 0 {
		r.t.Fatalf("crawlgate %s: exit %d, want %d; missing %q\n%s\n%s", r.command, r.Code, code, absent, r.Stderr, r.Stdout)
	}
	return r
}

// Report reads the run that a command printed under --json.
func (r Result) Report() (run report.Run) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), &run); err != nil {
		r.t.Fatalf("crawlgate %s: %v\n%s\n%s", r.command, err, r.Stderr, r.Stdout)
	}
	return run
}

// Buffer collects text from several goroutines.
type Buffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *Buffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
