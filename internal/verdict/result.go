// Package verdict holds what every gate yields, and the limits and severities by which gates judge.
package verdict

import "slices"

// Status is the verdict of one monitor, reconciliation or check.
type Status string

// The verdicts.
const (
	Pass Status = "pass"
	Warn Status = "warn"
	Fail Status = "fail"
	Skip Status = "skip"
)

// Rank orders statuses from the one that most needs attention. It is negative for an unknown one.
func Rank(s Status) int { return slices.Index([]Status{Fail, Warn, Pass, Skip}, s) }

// Severity says what a broken rule means for the run. The empty one means SeverityFail.
type Severity string

// The severities.
const (
	SeverityFail Severity = "fail"
	SeverityWarn Severity = "warn"
	SeverityOff  Severity = "off"
)

// Verdict returns the status of a rule of this severity that held or did not.
func (s Severity) Verdict(held bool) Status {
	switch {
	case held:
		return Pass
	case s == SeverityWarn:
		return Warn
	default:
		return Fail
	}
}

// Stages names the stages of a run, in their order.
var Stages = []string{"crawl", "monitor", "export", "reconcile", "check", "load"}

// Kind tells crawlgate's own results from monitors and checks, which may have any name and have no kind.
type Kind string

// The kinds.
const (
	// KindFault is a stage that reached no verdict on the data. It cannot be accepted.
	KindFault Kind = "fault"
	// KindReplacement is the load's verdict on a run against the rows that it would replace.
	KindReplacement Kind = "replacement"
)

// Result is what every gate yields, so that each reporter and action is written once.
type Result struct {
	Stage string `json:"stage"` // one of Stages
	Name  string `json:"name"`
	Kind  Kind   `json:"kind,omitempty"`
	Item  string `json:"item"` // the item type, where the result is about one
	Field string `json:"field,omitempty"`
	// Stat is that of a user's monitor, and Columns are those that a check names.
	Stat     string   `json:"stat,omitempty"`
	Columns  []string `json:"columns,omitempty"`
	Status   Status   `json:"status"`
	Observed string   `json:"observed"`
	Expected string   `json:"expected"`
	// Message is one line for a person: what was seen against what was expected.
	Message string `json:"message"`
	// Value is the observation as a number, where it is one.
	Value *float64 `json:"value,omitempty"`
	// Usual is what Value was compared with, where that comes from earlier runs.
	Usual *float64 `json:"usual,omitempty"`
	// Details are further lines, such as the commonest reasons.
	Details []string `json:"details,omitempty"`
	// Examples are the URLs of a few offending pages.
	Examples []string `json:"examples,omitempty"`
	// Sample holds a few offending rows.
	Sample *Sample `json:"sample,omitempty"`
	// Rows are examples of a change since an earlier run.
	Rows []Row `json:"rows,omitempty"`
	// Next is the command or step to try next.
	Next string `json:"next,omitempty"`
	// Accept is the command that passes this failure, for someone who has taken that step and found the data right.
	Accept string `json:"accept,omitempty"`
	// Advice is what Next means, for whoever can make a command of it. Page is the URL or the file to try.
	Advice Advice `json:"-"`
	Page   string `json:"-"`
	// Accepted is set on a failure that a person passed with `crawlgate accept`; its status is then Warn.
	Accepted bool `json:"accepted,omitempty"`
}

// Advice is a next step that a gate can name, though it knows nothing of the run and so cannot write the command.
type Advice int

// The kinds of advice.
const (
	NoAdvice Advice = iota
	TryPage
	ExportAgain
	RollBack
	Accept
)

var adviceWords = map[Advice]string{
	ExportAgain: "Write the files again with `crawlgate export`, then reconcile.",
	RollBack:    "To go back to the older data, load again with --rollback.",
	Accept:      "if the site really shrank, pass this run with `crawlgate accept`",
}

// Advised returns r with the advice, and with its words as Next. NoAdvice clears them.
func Advised(r Result, advice Advice) Result {
	r.Advice, r.Next, r.Page = advice, adviceWords[advice], ""
	return r
}

// Subject names a result, as in "dropped [book]".
func Subject(r Result) string {
	if r.Item == "" {
		return r.Name
	}
	return r.Name + " [" + r.About() + "]"
}

// WithStatus returns the results of the first status, then those of the second, and so on.
func WithStatus(results []Result, statuses ...Status) (found []Result) {
	for _, status := range statuses {
		found = append(found, slices.DeleteFunc(slices.Clone(results), func(r Result) bool { return r.Status != status })...)
	}
	return found
}

// Problems returns the failures, in their order, and then the warnings.
func Problems(results []Result) []Result { return WithStatus(results, Fail, Warn) }

// Worst returns Fail if any result failed, else Warn if any warned, else Pass.
func Worst(results []Result) Status {
	if problems := Problems(results); len(problems) > 0 {
		return problems[0].Status
	}
	return Pass
}

// ByStage groups results by their stage, in the order in which the stages first appear.
func ByStage(results []Result) (groups [][]Result) {
	for _, result := range results {
		if at := slices.IndexFunc(groups, func(group []Result) bool { return group[0].Stage == result.Stage }); at >= 0 {
			groups[at] = append(groups[at], result)
		} else {
			groups = append(groups, []Result{result})
		}
	}
	return groups
}

// MapText returns a copy of r with change applied to all its free text, for
// hiding secrets and personal data.
func (r Result) MapText(change func(string) string) Result {
	r.Observed, r.Expected, r.Message, r.Next, r.Accept = change(r.Observed), change(r.Expected), change(r.Message), change(r.Next), change(r.Accept)
	r.Details, r.Examples, r.Page, r.Sample = mapEach(r.Details, change), mapEach(r.Examples, change), change(r.Page), r.Sample.MapText(change)
	r.Rows = slices.Clone(r.Rows)
	for i, row := range r.Rows {
		r.Rows[i] = Row{change(row.Key), change(row.Old), change(row.New), change(row.URL)}
	}
	return r
}
