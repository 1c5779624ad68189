// Package report tells what happened in a run: run.json, junit.xml,
// metrics.prom and report.html in its folder, and a summary on the terminal.
package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"time"

	"github.com/crawlgate/crawlgate/internal/alert"
	"github.com/crawlgate/crawlgate/internal/quality"
	"github.com/crawlgate/crawlgate/internal/repair"
	"github.com/crawlgate/crawlgate/internal/verdict"
	"github.com/crawlgate/crawlgate/monitors"
)

// Format is the version of run.json. It rises when a field changes its meaning, not when one is added.
const Format = 1

// Status is the state of a run or of one of its stages.
type Status string

// The states. Running is never in run.json.
const (
	Pass        Status = "pass"
	Warn        Status = "warn"
	Fail        Status = "fail"
	Error       Status = "error"
	Interrupted Status = "interrupted"
	Running     Status = "running"
)

// Run is the content of run.json.
type Run struct {
	Format   int    `json:"format"`
	Pipeline string `json:"pipeline"`
	Run      string `json:"run"`
	Date     string `json:"date"`
	Status   Status `json:"status"`

	Owner     string    `json:"owner,omitempty"`
	BuildURL  string    `json:"build_url,omitempty"`
	ReportURL string    `json:"report_url,omitempty"`
	Started   time.Time `json:"started,omitzero"`
	Updated   time.Time `json:"updated,omitzero"`
	Items     []string  `json:"items,omitempty"`   // the declared item types
	Pages     []string  `json:"pages,omitempty"`   // the declared kinds of page
	Archive   string    `json:"archive,omitempty"` // where its pages were kept
	Replay    *Replay   `json:"replay,omitempty"`

	Stages    []Stage          `json:"stages,omitempty"`  // those that have run, in order
	Exported  map[string]int64 `json:"exported,omitzero"` // rows by item
	Loaded    map[string]int64 `json:"loaded,omitzero"`   // rows by item; nil until the load has committed
	Published Published        `json:"published,omitzero"`

	Stats    monitors.Stats    `json:"stats"`
	Results  []verdict.Result  `json:"results"`
	Rejects  []RejectGroup     `json:"rejects,omitempty"` // largest first
	Lost     []LostGroup       `json:"lost,omitempty"`
	Missing  []string          `json:"missing,omitempty"` // a few of the URLs that answered 404 or 410
	Repairs  []repair.Finding  `json:"repairs,omitempty"` // the selectors that are proposed for a run that a gate stopped
	Accepted []Acceptance      `json:"accepted,omitempty"`
	Alerts   []alert.Delivery  `json:"alerts,omitempty"`
	Profiles []quality.Profile `json:"profiles,omitempty"`
	Samples  Samples           `json:"samples,omitzero"`
	// SavedPages holds, by URL, the files in the run's folder that show a page.
	SavedPages map[string]string `json:"saved_pages,omitempty"`

	Folder   string `json:"-"` // set on an earlier run that still has one
	Progress string `json:"-"` // how far a crawl that is running has come
}

// Samples are the first few rows of each kind.
type Samples struct {
	Exported ByItem `json:"exported,omitempty"`
	Changed  ByItem `json:"changed,omitempty"`
	Rejected ByItem `json:"rejected,omitempty"`
}

// ByItem holds a sample for each item type that has one.
type ByItem map[string]*verdict.Sample

// Stage is one stage that has run.
type Stage struct {
	Name    string    `json:"name"`
	Status  Status    `json:"status"`
	Started time.Time `json:"started,omitzero"`
	Seconds float64   `json:"seconds"`
}

// Acceptance records that a person passed a failed gate.
type Acceptance struct {
	By     string    `json:"by"`
	Reason string    `json:"reason"`
	At     time.Time `json:"at"`
	Stage  string    `json:"stage"`
}

// History is what a run is compared with.
type History struct {
	Earlier     []Run            // up to 30, newest first; of their Results only the first failure and warning are read
	Baseline    []monitors.Stats // the monitors' own
	LastPassing *Run             // whole
	LastLoad    *Load
	// Root is the folder of the pipeline's index, if it has one.
	Root string
}

// Load is the run that the warehouse holds.
type Load struct {
	Run
	At time.Time
}

// JSON returns the text of run.json.
func (r Run) JSON() ([]byte, error) {
	var text bytes.Buffer
	err := r.writeJSON(&text)
	return text.Bytes(), err
}

// writeJSON leaves out a number that JSON cannot hold, such as NaN, so that it does not cost the whole file.
func (r Run) writeJSON(w io.Writer) error {
	unfit := func(n float64) bool { return math.IsNaN(n) || math.IsInf(n, 0) }
	r.Format = cmp.Or(r.Format, Format)
	r.Stats.Numbers = maps.Clone(r.Stats.Numbers)
	maps.DeleteFunc(r.Stats.Numbers, func(_ string, n float64) bool { return unfit(n) })
	r.Results = append([]verdict.Result{}, r.Results...)
	for i := range r.Results {
		for _, n := range []**float64{&r.Results[i].Value, &r.Results[i].Usual} {
			if *n != nil && unfit(**n) {
				*n = nil
			}
		}
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(r); err != nil {
		return fmt.Errorf("encode run %s: %w", r.Run, err)
	}
	return nil
}

// Read reads a run.json.
func Read(path string) (Run, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return Run{}, err
	}
	// A field of a newer format may not fit, but the others are still filled, so the format is judged first.
	var run Run
	err = json.Unmarshal(text, &run)
	switch {
	case run.Format > Format:
		return Run{}, fmt.Errorf("%s has format %d, and this crawlgate reads formats up to %d; upgrade crawlgate", path, run.Format, Format)
	case err != nil:
		return Run{}, fmt.Errorf("%s is damaged: %w", path, err)
	case run.Format < 1:
		return Run{}, fmt.Errorf(`%s is not a run.json: it has no "format"`, path)
	}
	return run, nil
}

// Published says where a load has put the export's files.
type Published struct {
	To string `json:"to,omitempty"` // counts only with Loaded
	// Only says that the pipeline has no warehouse.
	Only bool `json:"only,omitempty"`
}
