package stage

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/crawlgate/crawlgate/internal/archive"
	"github.com/crawlgate/crawlgate/internal/crawl/engine"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/pipeline/kept"
	"github.com/crawlgate/crawlgate/internal/pipeline/ledger"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/internal/verdict"
)

// openNight gives a replay the pages of its night, and what it must know of that run.
func openNight(ctx context.Context, in Input, work *engine.State) error {
	replay := in.State.Report.Replay
	if replay == nil {
		return nil
	}
	night, err := ledger.Find(ctx, in.Store, replay.Run)
	if night != nil {
		work.Archive.Source, err = kept.Open(ctx, in.Pipeline, night.Run)
	}
	if night == nil && err == nil || errors.Is(err, archive.ErrNone) {
		return fmt.Errorf("the kept pages of run %q have gone since this replay began; start a new run", replay.Run)
	} else if err != nil {
		return err
	}
	work.Archive.Offline = replay.Offline
	work.Night = engine.Night{Failed: ledger.IsBad(night.StatusOf(ledger.Monitor)), CutShort: night.CutShort(), Downloads: night.Run.Journal()}
	loaded, at, err := in.Store.LastLoaded(ctx)
	if loaded != nil && at.After(replay.Started) && in.Pipeline.Crawler.Incremental() != nil {
		work.Night.Done = night.Run.Journal()
	}
	return err
}

// judgeArchive says what a replay has read, and warns of pages that could not be read or kept. unkept is this process's own error.
func judgeArchive(in Input, summary journal.Summary, unkept error) (results []verdict.Result) {
	count := func(name string) string { return humanize.Comma(int64(summary.Stats[name])) }
	if replay := in.State.Report.Replay; replay != nil {
		result := verdict.Result{Name: "replay", Status: verdict.Pass, Observed: count(stat.ReplayFetched), Value: new(summary.Stats[stat.ReplayFetched])}
		result.Message = fmt.Sprintf("%s answers came from the kept pages of run %s, and %s from the site", count(stat.Replayed), replay.Run, result.Observed)
		in.Logf("%s crawl: %s", in.Label, result.Message)
		if summary.Stats[stat.ReplayFetched] > 0 { // whatever the cause: a file that is gone leaves no trace
			result.Status, result.Details = verdict.Warn, []string{"those show the site as it is now, and not as that run saw it; --offline forbids them"}
		}
		if summary.Stats[stat.ReplayDamaged] > 0 {
			result.Status, result.Details = verdict.Warn, append(result.Details, count(stat.ReplayDamaged)+" × "+summary.Notes[stat.ReplayDamaged])
		}
		results = append(results, result)
	}
	message := ""
	if summary.Stats[stat.NotArchived] > 0 {
		message = fmt.Sprintf("%s answers could not be kept, so a replay would lack them: %s", count(stat.NotArchived), summary.Notes[stat.NotArchived])
	} else if unkept != nil {
		message = "not every page could be kept: " + unkept.Error()
	}
	if message != "" {
		results = append(results, verdict.Result{Name: "archive", Status: verdict.Warn, Message: message})
	}
	return results
}
