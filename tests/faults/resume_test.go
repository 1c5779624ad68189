//go:build linux

package faults_test

import (
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/crawlgate/crawlgate/internal/testing/clitest"
	"github.com/crawlgate/crawlgate/internal/testing/rig"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

func TestForumKilledTwentyTimes(t *testing.T) {
	t.Parallel()
	forum := rig.Forum(t, 400)
	alone := clitest.NewFolder(t, "BASE="+rig.Serve(t, forum))
	want := rig.YieldOf(alone, alone.Run("run", alone.Copy(rig.ForumPipeline()), "--json"))
	onBothStores(t, func(t *testing.T, servers bool) {
		// Each process gets an allowance of pages not served before, so that the twentieth still has work to do.
		var known sync.Map
		var allowance, served atomic.Int64
		f := clitest.NewFolder(t, "BASE="+rig.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, again := known.Load(r.URL.Path); !again && allowance.Add(-1) < 0 {
				<-r.Context().Done()
				return
			}
			served.Add(1)
			known.Store(r.URL.Path, true)
			forum.ServeHTTP(w, r)
		})))
		if servers {
			f.Env = append(f.Env, "STORE="+testenv.Mongo(t).URL+"/forum")
		}
		arguments, random := []string{"run", f.Copy(rig.ForumPipeline()), "--run", "killed", "--json"}, rand.New(rand.NewPCG(*seed, 0))
		for range 20 {
			allowance.Store(20 + random.Int64N(6))
			p := f.Start(arguments...)
			rig.Until(t, "the allowance is spent", func() bool { return allowance.Load() <= 0 || !alive(p) })
			time.Sleep(time.Duration(random.Int64N(int64(200 * time.Millisecond)))) // before, during or after a batch's writes
			_ = p.Process.Kill()                                                    // the exit code tells
			p.Wait().Expect(-1)
		}
		allowance.Store(1 << 20)
		served.Store(0)
		rig.YieldOf(f, f.Run(arguments...)).MustEqual(t, want)
		t.Logf("the last process made %d requests, for a site of 514 pages", served.Load())
		if served.Load() > 514 {
			t.Error("it started over")
		}
	})
}
