//go:build linux

package faults_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"

	"github.com/crawlgate/crawlgate/internal/testing/rig"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

var (
	wanted = flag.Int("faults", 40, "the least number of faults that must hit a live process")
	seed   = flag.Uint64("seed", 1, "chooses the faults and their moments")
)

const startUp = "start-up"

// tally counts the faults that hit, by kind and stage.
type tally struct {
	mu     sync.Mutex
	counts map[string]map[string]int
	total  int
}

func (t *tally) add(kind, stage string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.total++
	if t.counts[kind] == nil {
		t.counts[kind] = map[string]int{}
	}
	t.counts[kind][stage]++
}

func (t *tally) sum() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.total
}

func (t *tally) String() string {
	var text strings.Builder
	columns, table := append([]string{startUp}, stages...), tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%d faults\t%s", t.total, strings.Join(columns, "\t"))
	for _, kind := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Fprint(table, "\n", kind)
		for _, stage := range columns {
			fmt.Fprint(table, "\t", t.counts[kind][stage])
		}
	}
	_ = table.Flush() // into memory
	return text.String()
}

func TestSoak(t *testing.T) {
	t.Parallel()
	hits := &tally{counts: map[string]map[string]int{}}
	t.Cleanup(func() { t.Logf("seed %d\n%s", *seed, hits) })
	onBothStores(t, func(t *testing.T, servers bool) {
		w := newWorld(t, servers, *seed)
		faults := w.faults()
		var deck []fault
		for _, f := range faults {
			deck = append(deck, slices.Repeat([]fault{f}, f.weight)...)
		}
		// Each kind comes once, before chance takes over.
		draw := func() (f fault) {
			if len(faults) == 0 {
				return deck[w.random.IntN(len(deck))]
			}
			f, faults = faults[0], faults[1:]
			return f
		}
		// The quicker store does more, but each does a third.
		hit := 0
		for 3*hit < *wanted || hits.sum() < *wanted {
			hit += w.trial(draw, hits)
		}
		t.Logf("%d faults in %d runs", hit, w.runs)
	})
}

// What a crash makes MongoDB forget depends on the millisecond, so the mixed soak tries too few of them.
func TestSoakOfStoreCrashes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, true, *seed)
	w.suffer(w.aimed("crawl", "MongoDB crash")...)
}

// A replay reads the kept pages while faults hit it, and the site no longer has them.
func TestSoakOfReplays(t *testing.T) {
	testenv.OnlyInSoak(t)
	t.Parallel()
	w := newWorld(t, false, *seed, func(w *world) { w.replays = true })
	w.suffer(w.aimed("crawl", "kill -9", "SIGINT", "file size limit", "full disk")...)
}

// suffer takes runs through these faults in turn, until a fifth of the wanted number have hit.
func (w *world) suffer(faults ...fault) {
	hits := &tally{counts: map[string]map[string]int{}}
	for drawn := -1; 5*hits.sum() < *wanted; {
		w.trial(func() fault { drawn++; return faults[drawn%len(faults)] }, hits)
	}
	w.t.Logf("seed %d, %d runs\n%s", *seed, w.runs, hits)
}

// aimed returns the named ones of the faults that this world can have, all aimed at one stage.
func (w *world) aimed(stage string, names ...string) (faults []fault) {
	for _, f := range w.faults() {
		if slices.Contains(names, f.name) {
			f.stages = []string{stage}
			faults = append(faults, f)
		}
	}
	return faults
}

func onBothStores(t *testing.T, test func(t *testing.T, servers bool)) {
	for name, servers := range map[string]bool{"SQLite and DuckDB": false, "MongoDB and PostgreSQL": true} {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t, servers) })
	}
}

// trial takes one run through up to three faults, retries it, and returns the number that hit.
func (w *world) trial(draw func() fault, hits *tally) (hit int) {
	w.nextEdition()
	old, fresh := w.tables[1-w.runs%2], w.tables[w.runs%2]
	var story []string
	defer func() {
		if w.t.Failed() {
			w.t.Logf("run %d:\n%s", w.runs, strings.Join(story, "\n"))
		}
	}()
	for range 1 + w.random.IntN(3) {
		f, p := draw(), w.start()
		w.await(p, f.stages[w.random.IntN(len(f.stages))])
		// A resumed run skips the stages that have passed, and logs nothing until it has done one.
		stage := cmp.Or(stageOf(p), startUp)
		story = append(story, fmt.Sprintf("== %s in %s", f.name, stage))
		if alive(p) && f.strike(p) {
			hit++
			hits.add(f.name, stage)
		}
		result := p.Wait()
		story = append(story, result.Stderr+p.ProcessState.String())
		if !slices.Contains(f.codes, result.Code) {
			result.Expect(f.codes[0])
		}
		if result.Code == 3 {
			result.Expect(3, `"error"`)
		}
		if tables := w.warehouse(); tables != fresh && (tables != old || result.Code == 0) {
			strange := slices.DeleteFunc(strings.Split(tables, "\n"), func(row string) bool { return slices.Contains(strings.Split(fresh, "\n"), row) })
			w.t.Fatalf("after exit %d the warehouse is not the new data; is it the old? %t; it has %.300s", result.Code, tables == old, fmt.Sprint(strange))
		}
		w.checkPublished(result.Code == 0)
		if result.Code == 0 {
			break
		}
	}
	rig.YieldOf(w.Folder, w.start().Wait()).MustEqual(w.t, w.yields[w.runs%2])
	if w.warehouse() != fresh {
		w.t.Fatal("after the retry the warehouse differs from an undisturbed run's")
	}
	w.checkPublished(true)
	return hit
}
