package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// exposition builds a file in Prometheus' text format.
type exposition struct {
	text     strings.Builder
	pipeline string
	seen     map[string]int
}

// gauge returns the function that adds a sample to a metric, given its labels
// as names and values in turn. A metric's samples must be added together.
func (e *exposition) gauge(name, help string) func(value float64, labels ...string) {
	name = "crawlgate_" + name
	header := fmt.Sprintf("# HELP %s %s\n# TYPE %[1]s gauge\n", name, help)
	return func(value float64, labels ...string) {
		var pairs []string
		for pair := range slices.Chunk(append([]string{"pipeline", e.pipeline}, labels...), 2) {
			pairs = append(pairs, pair[0]+`="`+labelEscapes.Replace(strings.ToValidUTF8(pair[1], "\uFFFD"))+`"`)
		}
		series := name + "{" + strings.Join(pairs, ",")
		// A collector refuses a series that comes twice, as two checks of one name would.
		e.seen[series]++
		if e.seen[series] > 1 {
			series += fmt.Sprintf(`,repeat="%d"`, e.seen[series])
		}
		fmt.Fprintf(&e.text, "%s%s} %s\n", header, series, strconv.FormatFloat(value, 'f', -1, 64))
		header = ""
	}
}

// writeMetrics puts the run's id on one series only, so that a new run does not start new series.
func writeMetrics(w io.Writer, run Run) error {
	e := exposition{pipeline: run.Pipeline, seen: map[string]int{}}
	oneIf := func(holds bool) float64 {
		if holds {
			return 1
		}
		return 0
	}
	timestamp := func(name, help string, at time.Time) {
		if !at.IsZero() {
			e.gauge(name, help)(float64(at.Unix()))
		}
	}
	rows := func(name, help string, counts map[string]int64) {
		add := e.gauge(name, help)
		for _, item := range slices.Sorted(maps.Keys(counts)) {
			add(float64(counts[item]), "item", item)
		}
	}

	e.gauge("run_info", "The run that these metrics describe.")(1, "run", run.Run, "date", run.Date, "finish_reason", run.Stats.FinishReason)
	add := e.gauge("run_status", "1 for the run's status, and 0 for the others.")
	for _, status := range []Status{Pass, Warn, Fail, Error, Interrupted} {
		add(oneIf(run.Status == status), "status", string(status))
	}
	e.gauge("run_loaded", "1 once the load has committed.")(oneIf(run.Loaded != nil))
	timestamp("run_started_timestamp_seconds", "When the run started.", run.Started)
	timestamp("run_updated_timestamp_seconds", "When the run last changed.", run.Updated)
	add = e.gauge("stage_duration_seconds", "How long each stage took.")
	for _, stage := range run.Stages {
		add(stage.Seconds, "stage", stage.Name)
	}
	rows("exported_rows", "Rows in the export.", run.Exported)
	rows("loaded_rows", "Rows loaded into the warehouse.", run.Loaded)
	e.gauge("undelivered_alerts", "Alerts that could not be delivered.")(float64(run.undelivered()))

	add = e.gauge("stat", "Each of the crawl's stats.")
	for _, name := range slices.Sorted(maps.Keys(run.Stats.Numbers)) {
		add(run.Stats.Numbers[name], "stat", name)
	}
	add = e.gauge("result", "1 for each monitor, reconciliation and check, with its status.")
	for _, result := range run.Results {
		add(1, "stage", result.Stage, "name", result.Name, "item", result.Item, "status", string(result.Status))
	}
	add = e.gauge("result_value", "What a monitor, reconciliation or check observed.")
	for _, result := range run.Results {
		if result.Value != nil {
			add(*result.Value, "stage", result.Stage, "name", result.Name, "item", result.Item)
		}
	}
	_, err := io.WriteString(w, e.text.String())
	return err
}
