package cases

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/crawlgate/crawlgate/internal/testing/clitest"
	"github.com/crawlgate/crawlgate/internal/testing/rig"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

const freeEveryRun = `{"update": "crawlgate_runs", "updates": [{"q": {}, "u": {"$set": {"owner": ""}}}]}`

// nap holds up the first request that has a given text, and so the process that waits for the answer.
type nap struct {
	at           atomic.Pointer[string]
	asleep, wake chan struct{}
}

func (n *nap) pass(request []byte) {
	if at := n.at.Load(); at != nil && bytes.Contains(request, []byte(*at)) && n.at.CompareAndSwap(at, nil) {
		close(n.asleep)
		<-n.wake
	}
}

// Write lets a nap watch a connection.
func (n *nap) Write(request []byte) (int, error) {
	n.pass(request)
	return len(request), nil
}

// relay returns an address that leads to a server through the nap.
func (n *nap) relay(t *testing.T, server string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if upstream, err := net.Dial("tcp", server); err == nil {
				go func() { _, _ = io.Copy(upstream, io.TeeReader(client, n)); _ = upstream.Close() }()
				go func() { _, _ = io.Copy(client, upstream); _ = client.Close() }()
			}
		}
	}()
	return listener.Addr().String()
}

// writtenFiles lists each file below a folder with the time of its last change.
func writtenFiles(t *testing.T, dir string) (list string) {
	testenv.Must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			list += fmt.Sprintln(path, info.ModTime())
		}
		return err
	}))
	return list
}

// takeOverAndWake finishes the sleeper's run in another process, wakes the sleeper, and expects it to change nothing.
func takeOverAndWake(p *project, sleeper *clitest.Process, wake func(), stored func() string) {
	p.passes("--run", "night")
	db := p.warehouse()
	_, err := db.Exec("delete from parts") // so that a further load would show
	testenv.Must(p.t, err)
	testenv.Must(p.t, db.Close())
	before := stored() + writtenFiles(p.t, p.Path("output"))
	wake()
	sleeper.Wait().Expect(3, "another process took this run over")
	if after := stored() + writtenFiles(p.t, p.Path("output")); after != before {
		p.t.Errorf("the old owner wrote; before:\n%s\nafter:\n%s", before, after)
	}
	p.expect("select count(*) from parts", "0")
}

func TestAnOwnerThatWakesLeavesTheRunAlone(t *testing.T) {
	t.Parallel()
	server := testenv.Mongo(t)
	stages := []string{"crawl", "monitor", "export", "reconcile", "check", "load", "alert"}
	for stage, c := range map[string]struct{ command, at string }{
		"crawl": {"run", "/stock/3"}, "monitor": {"monitor", "crawlgate_ledger"}, "export": {"run", "parts"}, "reconcile": {"run", "parts"},
		"check": {"check", "crawlgate_ledger"}, "load": {"run", "parts"}, "alert": {"run", "/hook"},
	} {
		t.Run(stage, func(t *testing.T) {
			n := &nap{asleep: make(chan struct{}), wake: make(chan struct{})}
			var alerts atomic.Int64
			p := newProject(t, stockPipeline+`alerts: [{webhook: "${BASE}/hook", when: [pass, fail], timeout: 2m}]`, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/hook" {
					alerts.Add(1)
				} else {
					defer stockSite(w, r)
				}
				n.pass([]byte(r.URL.Path))
			}, "STORE=mongodb://"+n.relay(t, server.Address())+"/"+stage)
			for _, earlier := range stages[:min(slices.Index(stages, stage), 5)] {
				p.do(earlier, "--run", "night").Expect(0)
			}
			n.at.Store(&c.at)
			sleeper := p.Start(c.command, pipelineFile, "--run", "night")
			select {
			case <-n.asleep:
			case <-time.After(time.Minute):
				t.Fatalf("it never asked for %s:\n%s", c.at, sleeper.Log())
			}
			testenv.Must(t, sleeper.Process.Signal(syscall.SIGSTOP))
			time.Sleep(time.Second) // and the rest of the lease's minute is skipped:
			server.MongoCommand(stage, freeEveryRun)
			takeOverAndWake(p, sleeper, func() { close(n.wake); testenv.Must(t, sleeper.Process.Signal(syscall.SIGCONT)) }, func() string {
				return fmt.Sprintln(server.MongoCommand(stage, `{"dbHash": 1}`).Lookup("collections"), alerts.Load(), "alerts")
			})
		})
	}
}

// A crawl's progress is due before its lease is renewed, so nothing else has told it of the takeover.
func TestAnOldOwnersProgressStaysOutOfTheReport(t *testing.T) {
	server, n := testenv.Mongo(t), &nap{asleep: make(chan struct{}), wake: make(chan struct{})}
	n.at.Store(new("/stock/1"))
	p := newProject(t, strings.Replace(stockPipeline, "{1..4}", "1", 1), func(w http.ResponseWriter, r *http.Request) {
		n.pass([]byte(r.URL.Path))
		stockSite(w, r)
	}, "STORE="+server.URL+"/progress")
	sleeper := p.Start("run", pipelineFile, "--run", "night")
	<-n.asleep
	server.MongoCommand("progress", freeEveryRun)
	takeOverAndWake(p, sleeper, func() {
		rig.Until(t, "the old owner showed progress or left", func() bool {
			return strings.Contains(sleeper.Log(), " retries") || strings.Contains(sleeper.Log(), "took this run over")
		})
		close(n.wake)
	}, func() string { return p.do("runs", "--json").Stdout })
}

// Here the lease runs out by itself, and so does the sleeper's deadline.
func TestSoakAnOwnerSleepsThroughItsLease(t *testing.T) {
	testenv.OnlyInSoak(t)
	for name, setting := range map[string]string{"plain": "", "past its deadline": "deadline: 50s"} {
		t.Run(name, func(t *testing.T) {
			n := &nap{asleep: make(chan struct{}), wake: make(chan struct{})}
			n.at.Store(new("/stock/1"))
			p := newProject(t, strings.Replace(stockPipeline, "{1..4}", "1", 1)+setting, func(w http.ResponseWriter, r *http.Request) {
				n.pass([]byte(r.URL.Path))
				stockSite(w, r)
			})
			locks := t.TempDir()
			p.Env = append(p.Env, "TMPDIR="+locks)
			sleeper := p.Start("run", pipelineFile, "--run", "night")
			<-n.asleep
			testenv.Must(t, sleeper.Process.Signal(syscall.SIGSTOP))
			close(n.wake)
			testenv.Must(t, os.Rename(locks, filepath.Join(t.TempDir(), "on another machine")))
			testenv.Must(t, os.Mkdir(locks, 0o700))
			p.do("run", "--run", "night").Expect(3, "is in use")
			time.Sleep(time.Minute)
			takeOverAndWake(p, sleeper, func() { testenv.Must(t, sleeper.Process.Signal(syscall.SIGCONT)) }, func() string { return p.do("runs", "--json").Stdout })
		})
	}
}
