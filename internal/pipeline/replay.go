package pipeline

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/crawlgate/crawlgate/internal/archive"
	"github.com/crawlgate/crawlgate/internal/config"
	"github.com/crawlgate/crawlgate/internal/pipeline/kept"
	"github.com/crawlgate/crawlgate/internal/pipeline/ledger"
	"github.com/crawlgate/crawlgate/internal/pipeline/runfolder"
	"github.com/crawlgate/crawlgate/internal/report"
	"github.com/crawlgate/crawlgate/internal/store"
)

// KeptPages returns a reader of a run's pages, which must be closed.
func (s *Session) KeptPages(ctx context.Context, id string) (*archive.Reader, error) {
	pages, _, err := s.keptRun(ctx, id)
	return pages, err
}

// AsItWas gives the session a run's date and ${last_loaded}, and returns a reader of its pages, which must be closed, and that date.
func (s *Session) AsItWas(ctx context.Context, id string) (pages *archive.Reader, date string, err error) {
	pages, state, err := s.keptRun(ctx, id)
	if err != nil {
		return nil, "", err
	}
	then, err := s.at(state.Report.Date, state.LastLoaded, false)
	if err != nil {
		return pages, "", err
	}
	s.Pipeline = then
	return pages, state.Report.Date, nil
}

func (s *Session) keptRun(ctx context.Context, id string) (*archive.Reader, *ledger.State, error) {
	if err := s.connect(ctx); err != nil {
		return nil, nil, err
	}
	run, err := ledger.Find(ctx, s.store, id)
	switch {
	case err != nil:
		return nil, nil, err
	case run == nil:
		return nil, nil, s.noSuchRun(id)
	case run.Pruned:
		return nil, nil, usage("run %q has been pruned, and its kept pages with it", id)
	case s.Options.Replay == id && s.Options.Date != "" && s.Options.Date != run.Report.Date:
		return nil, nil, usage("run %q is for %s, and a replay has its date; leave out --date", id, run.Report.Date)
	}
	pages, err := kept.Open(ctx, s.Pipeline, run.Run)
	switch {
	case !errors.Is(err, archive.ErrNone):
	case run.Report.Archive == "":
		err = usage("run %q has no kept pages: it ran with archive: off, or before pages were kept", id)
	default:
		err = usage("run %q has no kept pages in %s; unless archive is all, only the newest run, the last loaded one and the last seven that failed keep theirs",
			id, runfolder.ShortPath(kept.Address(s.Pipeline, run.Run)))
	}
	return pages, run.State, err
}

// nightToReplay returns the run that a new one is to replay, or nil. It is asked before that run exists, so that a refusal leaves none.
func (r opener) nightToReplay(ctx context.Context) (*ledger.State, error) {
	o := r.options
	if o.Replay == "" && !o.Offline {
		return nil, nil
	} else if o.Replay == o.Run {
		return nil, usage("a replay is a new run, so --run needs another name than %q; or leave it out", o.Run)
	}
	if existing, err := ledger.Find(ctx, r.session.store, o.Run); existing != nil || err != nil {
		return nil, err
	}
	if o.Replay == "" {
		return nil, usage("--offline goes with --replay, which names the run whose kept pages are read")
	}
	pages, night, err := r.session.keptRun(ctx, o.Replay)
	pages.Close()
	return night, err
}

// repeat makes a new run the replay of a night.
func (r opener) repeat(ctx context.Context, night *ledger.State) error {
	origin := cmp.Or(night.Report.Replay, &report.Replay{Started: night.Report.Started})
	replay := &report.Replay{Run: night.Report.Run, Started: origin.Started, Number: 1}
	r.state.Report.Replay, r.state.Report.Date, r.state.LastLoaded = replay, night.Report.Date, night.LastLoaded
	return r.session.store.History(ctx, func(entry store.Entry) (bool, error) {
		other, err := ledger.ReadOverview(entry)
		if earlier := other.Report.Replay; earlier != nil && earlier.Started.Equal(replay.Started) {
			replay.Number = earlier.Number + 1
		}
		return replay.Number == 1 && entry.Run.Started().After(replay.Started), err
	})
}

// alignWithReplay refuses options that would make a run replay something else. Once offline, a run stays so.
func (r opener) alignWithReplay() error {
	switch run, o := &r.state.Report, r.options; {
	case run.Replay == nil && (o.Replay != "" || o.Offline):
		return usage("run %q exists, and is no replay; give --run a new name, or leave it out", run.Run)
	case run.Replay == nil:
	case o.Replay != "" && o.Replay != run.Replay.Run:
		return usage("run %q replays %q, not %q; give --run a new name, or leave it out", run.Run, run.Replay.Run, o.Replay)
	case o.Offline:
		run.Replay.Offline = true
	}
	return nil
}

// replayOf returns nil unless a run exists, and is a replay.
func replayOf(ctx context.Context, run *store.Run) (*report.Replay, error) {
	stored, err := ledger.Open(ctx, run)
	if stored == nil {
		return nil, err
	}
	return stored.Report.Replay, nil
}

// asOf returns when the crawl that fetched a run's pages began. What has changed since is still to be fetched.
func asOf(ctx context.Context, run *store.Run) (time.Time, error) {
	replay, err := replayOf(ctx, run)
	if replay != nil {
		return replay.Started, nil
	}
	return run.Started(), err
}

// makeRoomForPages prepares a crawl. Runs that are killed night after night never reach the retention at their end.
func (r *openRun) makeRoomForPages(ctx context.Context) {
	if r.pipeline.Archive != config.ArchiveOff {
		r.state.Report.Archive = r.pipeline.Hidden.HideInRequest(kept.Address(r.pipeline, r.stored))
	}
	if r.state.Report.Replay == nil { // until it has pages, nothing shows that its night's must stay
		r.session.retainPages(ctx)
	}
}

// retainPages applies the setting archive. A failure here is no failure of the run.
func (s *Session) retainPages(ctx context.Context) {
	if err := kept.Retain(ctx, s.Pipeline, s.store); err != nil && ctx.Err() == nil {
		s.logf("%s: the kept pages could not be put in order: %v", s.Name, err)
	}
}
