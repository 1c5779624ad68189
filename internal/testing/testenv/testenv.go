// Package testenv starts real servers on loopback for tests and benchmarks.
// Where a server's program is missing the test skips, or under CI=true fails.
package testenv

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"
)

// ToolsDir returns the folder into which scripts/tools.sh installs programs.
func ToolsDir() string {
	if dir := os.Getenv("CRAWLGATE_TOOLS"); dir != "" {
		return dir
	}
	cache, _ := os.UserCacheDir() // without one, only PATH is searched
	return filepath.Join(cache, "crawlgate")
}

// Find returns the path of a program on PATH, where Debian keeps PostgreSQL, or in ToolsDir.
func Find(name string) (string, error) {
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	for _, pattern := range []string{"/usr/lib/postgresql/*/bin", "/usr/sbin", filepath.Join(ToolsDir(), "*", "bin")} {
		if found, _ := filepath.Glob(filepath.Join(pattern, name)); len(found) > 0 {
			return found[len(found)-1], nil
		}
	}
	return "", fmt.Errorf("%s is not installed; `make test` installs it where it can", name)
}

// Program returns the path of a program that the test cannot do without.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := Find(name)
	if err != nil {
		Unavailable(t, err)
	}
	return path
}

// Unavailable skips the test for want of a tool, or under CI=true fails it.
func Unavailable(t testing.TB, why error) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(why)
	}
	t.Skip(why)
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// FreePort returns a loopback port on which nothing listens.
func FreePort(t testing.TB) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	address, _ := listener.Addr().(*net.TCPAddr)
	Must(t, listener.Close())
	return address.Port
}

// Server is a server process that lives until its test ends.
type Server struct {
	// URL is the address that a pipeline file would hold.
	URL string

	t       testing.TB
	dir     string
	port    int
	owner   *syscall.Credential
	args    []string
	ready   func() error
	crash   syscall.Signal
	process *exec.Cmd
}

func newServer(t testing.TB) *Server {
	t.Helper()
	// Not t.TempDir: PostgreSQL's user must be able to reach the folder.
	dir, err := os.MkdirTemp("", "crawlgate-server-")
	Must(t, err)
	s := &Server{t: t, dir: dir, port: FreePort(t), crash: syscall.SIGKILL}
	s.ready = func() error {
		conn, err := net.Dial("tcp", s.Address())
		if err != nil {
			return err
		}
		return conn.Close()
	}
	t.Cleanup(func() {
		s.Kill()
		_ = os.RemoveAll(dir) // a leftover temporary folder fails no test
	})
	return s
}

// Address returns the server's host and port.
func (s *Server) Address() string { return fmt.Sprintf("127.0.0.1:%d", s.port) }

func (s *Server) command(args ...string) *exec.Cmd {
	command := exec.Command(args[0], args[1:]...)
	command.Dir, command.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: s.owner}
	return command
}

// Start starts the server again after Kill, with the data that it had.
func (s *Server) Start() {
	s.t.Helper()
	log, err := os.Create(filepath.Join(s.dir, "server.log"))
	Must(s.t, err)
	s.process = s.command(s.args...)
	s.process.Stdout, s.process.Stderr = log, log
	Must(s.t, errors.Join(s.process.Start(), log.Close()))
	for deadline := time.Now().Add(time.Minute); s.ready() != nil; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			output, _ := os.ReadFile(log.Name())
			s.t.Fatalf("%s did not start: %v\n%s", s.args[0], s.ready(), output)
		}
	}
}

// Kill ends the server at once, as a crash would.
func (s *Server) Kill() {
	if s.process != nil && s.process.Process != nil {
		_ = s.process.Process.Signal(s.crash) // it may have died already
		_ = s.process.Wait()
	}
	s.process = nil
}

// Postgres starts PostgreSQL with the superuser "crawlgate", who needs no
// password. Its URL names no database: add "/postgres", or one that you create.
func Postgres(t testing.TB, settings ...string) *Server {
	t.Helper()
	program, err := filepath.EvalSymlinks(Program(t, "postgres"))
	Must(t, err)
	bin, s := filepath.Dir(program), newServer(t)
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		s.owner = nobody(t)
		Must(t, os.Chown(s.dir, int(s.owner.Uid), int(s.owner.Gid)))
	}
	initdb := s.command(filepath.Join(bin, "initdb"), "-D", "data", "-U", "crawlgate", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	s.URL, s.crash = "postgres://crawlgate@"+s.Address(), syscall.SIGQUIT
	s.args = []string{program, "-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(s.port), "-k", s.dir}
	for _, setting := range settings {
		s.args = append(s.args, "-c", setting)
	}
	s.ready = func() error {
		return exec.Command(filepath.Join(bin, "pg_isready"), "-h", "127.0.0.1", "-p", strconv.Itoa(s.port)).Run()
	}
	s.Start()
	return s
}

func nobody(t testing.TB) *syscall.Credential {
	t.Helper()
	account, err := user.Lookup("nobody")
	Must(t, err)
	uid, uidErr := strconv.ParseUint(account.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(account.Gid, 10, 32)
	Must(t, errors.Join(uidErr, gidErr))
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}

// Valkey starts Valkey without persistence, so a restart loses its data.
func Valkey(t testing.TB) *Server {
	t.Helper()
	program, s := Program(t, "valkey-server"), newServer(t)
	s.URL = "redis://" + s.Address()
	s.args = []string{program, "--bind", "127.0.0.1", "--port", strconv.Itoa(s.port), "--save", ""}
	s.Start()
	return s
}

// Custom starts any other server. arguments is given a scratch folder and the port to listen on.
func Custom(t testing.TB, name string, arguments func(dir string, port int) []string) *Server {
	t.Helper()
	program, s := Program(t, name), newServer(t)
	s.args = append([]string{program}, arguments(s.dir, s.port)...)
	s.Start()
	return s
}

// Root returns the checkout's top folder.
var Root = sync.OnceValue(func() string {
	dir, _ := os.Getwd() // without one, nothing is found below it
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
})

// Shared returns the path of a file in the folder of reference files beside
// the checkout, and skips the test where that folder is absent.
func Shared(t testing.TB, path string) string {
	t.Helper()
	found := filepath.Join(Root(), "..", "shared", path)
	if _, err := os.Stat(found); err != nil {
		t.Skipf("../shared/%s is not beside the checkout", path)
	}
	return found
}

// Soaking reports whether the tests run under `make soak`, which has time for long ones.
func Soaking() bool { return os.Getenv("CRAWLGATE_SOAK") != "" }

// OnlyInSoak skips a slow test, except under `make soak`. Its name must hold "Soak".
func OnlyInSoak(t testing.TB) {
	t.Helper()
	if !Soaking() {
		t.Skip("this test is slow; `make soak` runs it")
	}
}
