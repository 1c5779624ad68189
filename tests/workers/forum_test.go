package workers_test

import (
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/crawlgate/crawlgate/internal/testing/clitest"
	"github.com/crawlgate/crawlgate/internal/testing/rig"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

func forumPipeline(t testing.TB) string {
	text, err := os.ReadFile(rig.ForumPipeline())
	testenv.Must(t, err)
	return string(text)
}

func TestThreeWorkersEqualOneProcess(t *testing.T) {
	t.Parallel()
	mongo, forum := testenv.Mongo(t), rig.Forum(t, 300)
	alone := clitest.NewFolder(t, "BASE="+rig.Serve(t, forum))
	want := rig.YieldOf(alone, alone.Run("run", alone.Copy(rig.ForumPipeline()), "--json"))
	if want["item_scraped_count/content_info"] != "294" {
		t.Fatalf("one process stored %s articles", want["item_scraped_count/content_info"])
	}
	// Each case starts with the crawl held at a gate, and ends with three workers and a coordinator.
	type scene struct {
		*cluster
		site   *gate
		first  *clitest.Process // the only worker so far, so it holds pages
		leader *clitest.Process
	}
	play := func(name string, disturb func(*testing.T, *scene)) {
		t.Run(name, func(t *testing.T) {
			if name == "a worker killed" {
				t.Parallel() // it waits for asynq's lease
			}
			s := &scene{site: newGate(forum, 120)}
			s.cluster = newCluster(t, mongo, forumPipeline(t), "BASE="+rig.Serve(t, s.site))
			s.first, s.leader = s.workers(1)[0], s.lead("run")
			s.site.awaitRequest(t)
			for _, late := range s.workers(2) {
				rig.UntilLogged(t, late, "joined run")
			}
			disturb(t, s)
			rig.YieldOf(s.Folder, s.leader.Wait()).MustEqual(t, want)
			s.mustBeEmpty()
		})
	}
	play("a worker killed", func(t *testing.T, s *scene) {
		s.signal(s.first, syscall.SIGKILL)
		killed := time.Now()
		s.site.open()
		s.leader.Wait()
		t.Logf("the run ended %s after the kill", time.Since(killed).Round(time.Second))
	})
	play("undisturbed", func(t *testing.T, s *scene) {
		s.site.open()
		// Each worker reads robots.txt for itself.
		pages := int64(s.leader.Wait().Report().Stats.Get("response_received_count"))
		if asked := s.site.seen.Load(); asked > pages+3 {
			t.Errorf("%d requests for %d pages", asked, pages)
		}
	})
	play("a worker leaves", func(_ *testing.T, s *scene) {
		if code := s.signal(s.first, syscall.SIGTERM).Code; code != 0 {
			s.t.Errorf("the worker left with exit %d", code)
		}
		s.site.open()
	})
	play("the coordinator killed", func(_ *testing.T, s *scene) {
		s.signal(s.leader, syscall.SIGKILL)
		s.site.open()
		s.leader = s.lead("run")
	})
	play("the coordinator interrupted", func(_ *testing.T, s *scene) {
		s.signal(s.leader, syscall.SIGINT).Expect(130)
		s.mustBeEmpty()
		s.site.open()
		s.leader = s.lead("run")
	})
	play("MongoDB restarted", func(_ *testing.T, s *scene) {
		mongo.Kill()
		s.site.open()
		mongo.Start()
		s.leader.Wait() // it waits the restart out, or ends with an error
		s.leader = s.lead("run")
	})
	play("Valkey restarted", func(_ *testing.T, s *scene) {
		s.valkey.Kill()
		s.site.open()
		s.valkey.Start()
		s.leader.Wait().Expect(0, "filling it again from the store")
	})
}
