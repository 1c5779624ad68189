package alert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/figure"
	"github.com/crawlgate/crawlgate/internal/prose"
	"github.com/crawlgate/crawlgate/internal/verdict"
)

// Notice is what alerts report. It must hold no secret.
type Notice struct {
	// Events are all that apply, such as recover and warn. An action sees only those in its `when`.
	Events []Event `json:"events"`
	// NewWarning is set if the run before did not have one of the warnings. An alert without `when` sends only such a one.
	NewWarning bool `json:"new_warning"`
	// Test sends to every alert, whatever its `when`, and leaves no open incident.
	Test bool `json:"test"`
	// Topic is empty for a run; "freshness" or "backfill" keeps that incident apart.
	Topic    string           `json:"topic"`
	Pipeline string           `json:"pipeline"`
	Owner    string           `json:"owner"`
	Run      string           `json:"run"`
	Date     string           `json:"date"`
	Status   string           `json:"status"` // pass, warn, fail or error
	Results  []verdict.Result `json:"results"`
	Details  []string         `json:"details"` // further lines, such as a backfill's outcomes
	BuildURL string           `json:"build_url"`
	// ReportURL is the address of the run's report.html, if it has one.
	ReportURL string `json:"report_url"`
	Folder    string `json:"folder"`
	RunJSON   []byte `json:"-"` // a command's standard input

	id string // the same in every attempt, so that a receiver can drop repeats
}

// event returns the one word for the notice.
func (n Notice) event() Event {
	if at := slices.IndexFunc(events, n.has); at >= 0 && !n.Test {
		return events[at]
	}
	return "test"
}

func (n Notice) has(event Event) bool { return slices.Contains(n.Events, event) }

// Title says what happened in a few words, such as "forum failed at monitor".
func (n Notice) Title() string {
	outcome := "passed"
	switch event := n.event(); {
	case n.Test:
		outcome = "test alert: alerts reach you, and nothing is wrong"
	case event == EventFail && n.Status == "error":
		outcome = "ended with an error" + n.where()
	case event == EventFail:
		outcome = "failed" + n.where()
	case event == EventRecover && n.Status == string(verdict.Warn):
		outcome = "recovered, with warnings"
	case event == EventRecover:
		outcome = "recovered"
	case event == EventWarn:
		outcome = "passed with warnings"
	}
	return prose.OneLine(n.Pipeline + " " + n.Topic + " " + outcome)
}

func (n Notice) where() string {
	if problems := verdict.Problems(n.Results); len(problems) > 0 && problems[0].Stage != "" && n.Topic == "" {
		return " at " + problems[0].Stage
	}
	return ""
}

// Summary is the title and the first problem, on one line.
func (n Notice) Summary() string {
	problems := verdict.Problems(n.Results)
	if len(problems) == 0 {
		return n.Title()
	}
	summary := n.Title() + ": " + headline(problems[0])
	if len(problems) > 1 {
		summary += fmt.Sprintf(" (and %d more)", len(problems)-1)
	}
	return summary
}

// What a message for people holds; run.json has the rest.
const (
	mostProblems = 20
	mostDetails  = 30
	mostReasons  = 8 // the details of one problem
	mostExamples = 3
	longestLine  = 1000
)

// Text is the whole notice as plain text, of a bounded size.
func (n Notice) Text() string {
	paragraphs := []string{n.Title()}
	problems := verdict.Problems(n.Results)
	shown := min(len(problems), mostProblems)
	for _, result := range problems[:shown] {
		paragraphs = append(paragraphs, strings.Join(Lines(result), "\n    "))
	}
	paragraphs = append(paragraphs, leftOut(problems[shown:]), strings.Join(firstLines(n.Details, mostDetails), "\n"))
	facts := n.facts()
	for _, link := range n.links() {
		facts = append(facts, link.label+": "+link.url)
	}
	paragraphs = append(paragraphs, strings.Join(facts, "\n"))
	return strings.Join(slices.DeleteFunc(paragraphs, func(p string) bool { return p == "" }), "\n\n") + "\n"
}

type link struct{ label, url string }

// links returns the run's addresses on the web, the most useful first.
func (n Notice) links() []link {
	all := []link{{"Report", prose.PrintableURL(n.ReportURL)}, {"Build", prose.PrintableURL(n.BuildURL)}}
	return slices.DeleteFunc(all, func(l link) bool { return !prose.IsWebURL(l.url) || len(l.url) > longestLine })
}

func (n Notice) facts() []string {
	var facts []string
	for _, fact := range [][2]string{{"Owner", n.Owner}, {"Run", n.Run}, {"Date", n.Date}, {"Folder", n.Folder}} {
		if fact[1] != "" {
			facts = append(facts, prose.ClipBytes(longestLine, fact[0]+": "+prose.OneLine(fact[1])))
		}
	}
	return facts
}

// leftOut counts the problems for which a message has no room.
func leftOut(problems []verdict.Result) string {
	if len(problems) == 0 {
		return ""
	}
	failures := len(verdict.WithStatus(problems, verdict.Fail))
	return fmt.Sprintf("… and %d more (%s, %s); the run's report.html has them all",
		len(problems), figure.Counted(failures, "failure"), figure.Counted(len(problems)-failures, "warning"))
}

func firstLines(lines []string, most int) []string {
	var kept []string
	for _, line := range lines[:min(len(lines), most)] {
		kept = append(kept, prose.ClipBytes(longestLine, prose.OneLine(line)))
	}
	if len(lines) > most {
		kept = append(kept, fmt.Sprintf("… and %d more lines", len(lines)-most))
	}
	return kept
}

func headline(r verdict.Result) string {
	return prose.ClipBytes(longestLine, prose.OneLine(verdict.Subject(r)+": "+cmp.Or(r.Message, r.Observed)))
}

// Lines returns a problem as people read it. Sample rows stay out: an alert travels further than the data may.
func Lines(r verdict.Result) []string {
	lines := []string{strings.ToUpper(string(r.Status)) + "  " + headline(r)}
	if r.Observed != "" && r.Expected != "" && !r.MessageHasFigures() {
		lines = append(lines, prose.ClipBytes(longestLine, prose.OneLine("Observed: "+r.Observed+". Expected: "+r.Expected+".")))
	}
	lines = append(lines, firstLines(r.RowLines(), mostExamples)...)
	lines = append(lines, firstLines(r.Details, mostReasons)...)
	for _, example := range r.Examples[:min(len(r.Examples), mostExamples)] {
		example = prose.PrintableURL(example)
		if !slices.ContainsFunc(lines, func(line string) bool { return strings.HasSuffix(line, example) }) {
			lines = append(lines, prose.ClipBytes(longestLine, "e.g. "+example))
		}
	}
	for _, step := range r.Steps() {
		if len(step) <= longestLine { // half a command is of no use
			lines = append(lines, prose.OneLine(step))
		}
	}
	return lines
}
