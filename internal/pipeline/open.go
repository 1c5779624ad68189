package pipeline

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/crawlgate/crawlgate/internal/config"
	"github.com/crawlgate/crawlgate/internal/pipeline/ledger"
)

// MaxRunID is the longest name of a run, in bytes.
const MaxRunID = 500

// opener takes a run from the store into an openRun: it finds or begins it, and refuses options and settings that are not that run's.
type opener struct{ *openRun }

func newRunID(now time.Time) string {
	return fmt.Sprintf("%s-%04x", now.UTC().Format("20060102T150405Z"), rand.N(1<<16))
}

// open finds or, if create is set, starts the run, and owns it. The context that it returns ends if that is lost.
func (r opener) open(ctx context.Context, create bool) (context.Context, error) {
	id := r.options.Run
	if len(id) > MaxRunID || !utf8.ValidString(id) || strings.ContainsFunc(id, unicode.IsControl) {
		return ctx, usage("--run takes up to %d bytes of text without control characters", MaxRunID)
	}
	var night *ledger.State // the run that a new one is to replay
	err := r.session.connect(ctx)
	if err == nil && create {
		night, err = r.nightToReplay(ctx)
	}
	switch {
	case err != nil:
	case create:
		r.stored, err = r.session.store.Create(ctx, id, time.Now())
	case id != "":
		r.stored, err = r.session.store.Find(ctx, id)
	default:
		r.stored, err = r.session.store.Newest(ctx)
	}
	if err != nil {
		return ctx, err
	}
	if r.stored == nil {
		return ctx, r.session.noSuchRun(id)
	}
	owned, lease, err := r.stored.Own(ctx)
	if err != nil {
		return ctx, err
	}
	r.lease, r.past = lease, &ledger.Past{Store: r.session.store, Run: r.stored}
	if r.state, err = ledger.Read(ctx, r.stored); r.state == nil && err == nil {
		err = r.session.noSuchRun(id)
		if create {
			err = r.begin(ctx, night)
		}
	}
	if err == nil {
		err = r.alignWithState()
	}
	if err == nil && create {
		err = r.resume(owned)
	}
	return owned, err
}

func (s *Session) noSuchRun(id string) error {
	if id == "" {
		return usage("%s has no run yet; start one with: %s", s.Name, s.Hints.Command(All))
	}
	return usage("%s has no run %q; see its runs with: %s", s.Name, id, s.Hints.Command("runs"))
}

// begin fixes what stays the same for the life of a new run.
func (r opener) begin(ctx context.Context, night *ledger.State) error {
	loaded, _, err := r.session.store.LastLoaded(ctx)
	if err != nil {
		return err
	}
	r.state = r.newState(r.stored.ID, r.stored.Started())
	r.state.Spider, r.state.Fields = r.pipeline.Prints.Crawl(r.stored.Key()), r.pipeline.Prints.Of(config.FieldsPart)
	if night != nil {
		err = r.repeat(ctx, night)
	} else if loaded != nil {
		r.state.LastLoaded, err = asOf(ctx, loaded)
	}
	return err
}

// alignWithState brings the pipeline and the options into line with a run, or refuses.
func (r opener) alignWithState() (err error) {
	run := &r.state.Report
	if r.state.Pruned {
		return usage("run %q has been pruned, so its items are gone; start a new run", run.Run)
	}
	if r.options.Date != "" && r.options.Date != run.Date {
		return usage("run %q is for %s, and a run's date is fixed; leave out --date, or start a new run", run.Run, run.Date)
	}
	if err := r.alignWithReplay(); err != nil {
		return err
	}
	if r.pipeline, err = r.session.at(run.Date, r.state.LastLoaded, r.state.Spider.IsFormat1()); err != nil {
		return err
	}
	if change := r.pipeline.Prints.Change(r.state.Fields, true, config.FieldsPart); change != "" {
		return usage("the items' fields are not those of run %q (%s); start a new run, or undo the change", run.Run, change)
	}
	if err := r.checkSpider(false); err != nil {
		return err
	}
	r.stored.Warehouse = r.pipeline.Hidden.HideInRequest(r.pipeline.Warehouse)
	run.Owner = r.pipeline.Owner
	defer r.noteAddresses()
	return r.useOut()
}
