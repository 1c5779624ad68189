// Package bench_test times crawlgate beside its peers; see docs/speed.md. Each
// benchmark checks every job's output, and adds lines to a table that is printed at the end.
package bench_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/crawlgate/crawlgate/internal/testing/clitest"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

// noSlower allows for the noise between two runs of one job.
const noSlower = 0.95

var (
	rounds  = flag.Int("rounds", 3, "how often each job runs; the median counts")
	results = table.NewWriter()
)

func TestMain(m *testing.M) {
	results.AppendHeader(table.Row{"job", "crawlgate", "peak", "against", "its time", "its peak", "result", "goal", ""})
	code := m.Run()
	if results.Length() > 0 {
		fmt.Printf("\n%s\n", results.RenderMarkdown())
	}
	os.Exit(code)
}

// cost is the wall time of whole processes, and their peak resident memory.
type cost struct {
	time time.Duration
	mib  float64
}

func (c cost) plus(other cost) cost { return cost{c.time + other.time, max(c.mib, other.mib)} }

func (c cost) cells() []any {
	switch {
	case c.time == 0:
		return []any{"", ""}
	case c.mib == 0:
		return []any{fmt.Sprintf("%.2f s", c.time.Seconds()), ""}
	}
	return []any{fmt.Sprintf("%.2f s", c.time.Seconds()), fmt.Sprintf("%.0f MiB", c.mib)}
}

// measure runs a command of the folder's program, or of another. GNU time reads
// the peak, as a child of this process would inherit its own.
func measure(b *testing.B, folder *clitest.Folder, program string, arguments ...string) (cost, clitest.Result) {
	b.Helper()
	timed := *folder
	timed.Program = testenv.Program(b, "time")
	syscall.Sync() // or this job would pay for writing out the last one's files
	start := time.Now()
	result := timed.Run(append([]string{"-q", "-f", "%M", "-o", folder.Path("peak"), cmp.Or(program, folder.Program)}, arguments...)...)
	took := time.Since(start)
	kib, err := strconv.ParseFloat(strings.TrimSpace(folder.Read("peak")), 64)
	testenv.Must(b, err)
	return cost{took, kib / 1024}, result
}

// medians runs the jobs in turn, round after round, so that noise falls on all alike.
func medians(jobs ...func() cost) []cost {
	samples := make([][]cost, len(jobs))
	for range *rounds {
		for i, job := range jobs {
			samples[i] = append(samples[i], job())
		}
	}
	middle := make([]cost, len(jobs))
	for i, costs := range samples {
		middle[i] = median(costs)
	}
	return middle
}

// once is for a peer that takes half a minute or more, beside which noise is small.
func once(job func() cost) func() cost { return sync.OnceValue(job) }

// median returns the median time and the highest peak.
func median(costs []cost) cost {
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.time, b.time) })
	return cost{costs[len(costs)/2].time, slices.MaxFunc(costs, func(a, b cost) int { return cmp.Compare(a.mib, b.mib) }).mib}
}

func addLine(job string, ours cost, against string, theirs cost, result, goal string, met bool) {
	verdict := map[bool]string{true: "met", false: "MISSED"}[met]
	results.AppendRow(slices.Concat([]any{job}, ours.cells(), []any{against}, theirs.cells(), []any{result, goal, verdict}))
}

// compare adds a line whose goal is a ratio of speeds.
func compare(job string, ours cost, against string, theirs cost, goal float64) {
	ratio := theirs.time.Seconds() / ours.time.Seconds()
	addLine(job, ours, against, theirs, fmt.Sprintf("%.2f×", ratio), fmt.Sprintf("%g×", goal), ratio >= goal)
}

// scales adds a line for a job at ten times the size of another.
func scales(job string, large, small cost) {
	slower, larger := large.time.Seconds()/small.time.Seconds(), large.mib/small.mib
	addLine(job, large, "a tenth of it", small, fmt.Sprintf("time %.1f×, memory %.2f×", slower, larger), "11×, 2×", slower <= 11 && larger < 2)
}

func local(path string) string { return filepath.Join(testenv.Root(), path) }

func peer(name string) string { return filepath.Join(testenv.ToolsDir(), "peers", "bin", name) }

// build compiles a Go program.
func build(b *testing.B, folder string) string {
	path := filepath.Join(b.TempDir(), filepath.Base(folder))
	command := exec.Command("go", "build", "-o", path, ".")
	command.Dir = local(folder)
	if output, err := command.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	return path
}

// crawl times `crawl` in a new folder, and expects these numbers of stored and dropped items.
func crawl(b *testing.B, program, file string, stored, dropped int, env ...string) cost {
	b.Helper()
	folder, arguments := clitest.NewFolder(b, env...), []string{"crawl", "--json"}
	if file != "" {
		arguments = append(arguments, folder.Copy(file))
	}
	took, result := measure(b, folder, program, arguments...)
	stats := result.Expect(0).Report().Stats
	if stats.Get("item_scraped_count") != float64(stored) || stats.Get("item_dropped_count") != float64(dropped) {
		b.Fatalf("want %d items and %d dropped: %v", stored, dropped, stats)
	}
	if err := os.RemoveAll(folder.Dir); err != nil { // some stores are large
		b.Fatal(err)
	}
	return took
}

// runPeer times another program, and expects its output to hold these texts.
func runPeer(b *testing.B, want []string, program string, arguments ...string) cost {
	b.Helper()
	took, result := measure(b, clitest.NewFolder(b), program, arguments...)
	result.Expect(0, want...)
	return took
}
