package pipeline

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/crawlgate/crawlgate/internal/config"
	"github.com/crawlgate/crawlgate/internal/crawl/engine"
	"github.com/crawlgate/crawlgate/internal/pipeline/kept"
	"github.com/crawlgate/crawlgate/internal/pipeline/ledger"
	"github.com/crawlgate/crawlgate/internal/queue"
)

// A worker that has failed on a run, or refused it, looks at it again after this long.
const rejoinPause = time.Second

// Work serves the pipeline's runs until ctx ends. It outlasts restarts of the queue and the store.
func (s *Session) Work(ctx context.Context) error {
	if err := s.Need(config.CrawlPart, config.QueuePart); err != nil {
		return err
	}
	if s.Queue == "" {
		return usage("a worker needs a queue; set queue: redis://host in the pipeline")
	}
	if err := s.Crawler.FindBrowser(ctx); err != nil {
		return err
	}
	if err := s.connect(ctx); err != nil {
		return err
	}
	q, err := queue.Open(ctx, s.Queue, s.Name)
	if err != nil {
		return err
	}
	s.logf("%s worker: waiting for runs", s.Name)
	var serving, lastSaid sync.Map // both by run key
	// say logs a trouble that lasts only once.
	say := func(key, message string) {
		if said, _ := lastSaid.Swap(key, message); said != message && ctx.Err() == nil && message != "" {
			s.logf("%s worker: %s", s.Name, message)
		}
	}
	var servers sync.WaitGroup
	for ticker := time.Tick(queue.WorkerPoll); ctx.Err() == nil; <-ticker {
		runs, err := q.Runs(ctx)
		if err != nil {
			say("", "the queue does not answer; waiting for it")
			continue
		}
		say("", "")
		for key, id := range runs {
			if _, busy := serving.LoadOrStore(key, true); busy {
				continue
			}
			servers.Go(func() {
				defer serving.Delete(key)
				if err := serve(ctx, s, q, key, id); err != nil && ctx.Err() == nil {
					say(key, fmt.Sprintf("run %s: %v", id, err))
					time.Sleep(rejoinPause)
					return
				}
				say(key, "left run "+id)
				lastSaid.Delete(key)
			})
		}
	}
	servers.Wait()
	return q.Close()
}

func serve(ctx context.Context, s *Session, q *queue.Queue, key, id string) (err error) {
	run := newOpenRun(s, Options{Run: id})
	run.stored, err = s.store.Find(ctx, id)
	if run.stored != nil && run.stored.Key() == key {
		run.state, err = ledger.Read(ctx, run.stored)
	}
	if err != nil {
		return err
	}
	if run.state == nil {
		err = errors.New("its store does not have the run, so it is not the leader's store")
	} else if err = (opener{run}).alignWithState(); err == nil {
		err = run.checkSpider(true)
	}
	if err == nil && run.pipeline.Prints.AspectChange(run.state.Spider, config.Pace, true) != "" {
		err = errors.New("its pace is not the leader's; start it again with the leader's pipeline file and variables")
	}
	if err != nil {
		host, _ := os.Hostname() // it is only shown
		q.Refuse(ctx, key, s.Hidden.Hide(fmt.Sprintf("on %s, %v", host, err)))
		return fmt.Errorf("refused: %w", err)
	}
	s.logf("%s worker: joined run %s", s.Name, id)
	s.retainPages(ctx)
	pages := kept.Record(ctx, run.pipeline, s.store, run.stored)
	err = q.Serve(ctx, key, run.pipeline.Crawler, engine.State{Journal: run.stored.Journal(), Archive: pages})
	if unkept := pages.Writer.Close(); unkept != nil {
		s.logf("%s worker: not every page could be kept: %v", s.Name, unkept)
	}
	return err
}
