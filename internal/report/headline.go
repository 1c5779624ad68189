package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/alert"
	"github.com/crawlgate/crawlgate/internal/figure"
	"github.com/crawlgate/crawlgate/internal/verdict"
)

// tally counts results, as in "1 failed, 12 passed".
func tally(results []verdict.Result) string {
	of := func(status verdict.Status, label string) string {
		return counted(int64(len(verdict.WithStatus(results, status))), label)
	}
	return joinSome(", ", of(verdict.Fail, "failed"), of(verdict.Warn, "warned"), of(verdict.Pass, "passed"), of(verdict.Skip, "skipped"))
}

// statement is a result's message or, without one, its figures.
func statement(result verdict.Result) string {
	return cmp.Or(result.Message, joinSome(", expected ", result.Observed, result.Expected))
}

func (r Run) lastStage() string {
	if len(r.Stages) == 0 {
		return ""
	}
	return r.Stages[len(r.Stages)-1].Name
}

// stoppedAt returns the stage that gave the run its status, or nothing if none has run.
func (r Run) stoppedAt() string {
	for _, stage := range r.Stages {
		if stage.Status == r.Status {
			return stage.Name
		}
	}
	// A stage that refused to start has only its result.
	if failures := verdict.WithStatus(r.Results, verdict.Fail); len(failures) > 0 && failures[0].Stage != "" {
		return failures[0].Stage
	}
	return r.lastStage()
}

func (r Run) seconds() (total float64) {
	for _, stage := range r.Stages {
		total += stage.Seconds
	}
	return total
}

// headline is the verdict in a few words.
func (r Run) headline() string {
	if n := len(verdict.WithStatus(r.Results, verdict.Warn)); n > 0 {
		return r.verdictWith(", with " + figure.Counted(n, "warning"))
	}
	return r.verdictWith("")
}

func (r Run) verdictWith(warned string) string {
	switch stage := r.stoppedAt(); {
	case r.Status == Running:
		return "Still running"
	case r.Status == Fail && stage != "":
		return "Stopped at the " + stage + " gate"
	case r.Status == Fail:
		return "Refused before the first stage"
	case r.Status == Error && stage != "":
		return "Could not finish the " + stage + " stage"
	case r.Status == Error:
		return "Could not start"
	case r.Status == Interrupted && stage != "":
		return "Interrupted at the " + stage + " stage"
	case r.Status == Interrupted:
		return "Interrupted before the first stage"
	case r.Loaded != nil && warned == "" && r.Status != Warn:
		return "Passed every gate"
	case r.Loaded != nil:
		return "Loaded" + warned
	case stage == "":
		return "No stage has run yet"
	default:
		return "Passed up to " + r.lastStage() + warned
	}
}

// consequence says what became of the warehouse.
func (r Run) consequence() string {
	next := slices.Index(verdict.Stages, r.lastStage()) + 1
	switch {
	case r.Loaded != nil && r.Published.Only:
		return fmt.Sprintf("Published %s at %s.", figure.Counted(total(r.Loaded), "row"), r.Published.To)
	case r.Loaded != nil && r.Published.To != "":
		return fmt.Sprintf("Loaded %s into the warehouse, and published the files at %s.", figure.Counted(total(r.Loaded), "row"), r.Published.To)
	case r.Loaded != nil && r.Status != Pass && r.Status != Warn:
		return fmt.Sprintf("This run had already loaded %s into the warehouse.", figure.Counted(total(r.Loaded), "row"))
	case r.Loaded != nil:
		return fmt.Sprintf("Loaded %s into the warehouse.", figure.Counted(total(r.Loaded), "row"))
	case r.Status == Running:
		return "Nothing is loaded yet."
	case r.Status == Interrupted:
		return "Nothing was loaded. To resume, run the same command with --run and this run's id."
	case r.Status != Fail && r.Status != Error && next < len(verdict.Stages):
		return "Nothing is loaded yet: the next stage is " + verdict.Stages[next] + "."
	case r.Published.Only:
		return "Nothing was published: the files are as they were."
	default:
		return "Nothing was loaded: the warehouse is as it was."
	}
}

// cause is the first problem in one line, or nothing.
func (r Run) cause() string {
	found := verdict.Problems(r.Results)
	if len(found) == 0 {
		return ""
	}
	line, _, _ := strings.Cut(statement(found[0]), "\n")
	return joinSome(": ", joinSome(" ", found[0].Name, found[0].About()), line)
}

// remark is a line about something other than a result.
type remark struct {
	Status      Status // empty for plain information
	Label, Text string
}

// remarks says who accepted a failure, who has been told of the run, and who has not.
func (r Run) remarks() (remarks []remark) {
	for _, a := range r.Accepted {
		remarks = append(remarks, remark{Warn, "accepted", fmt.Sprintf("%s passed the failed %s gate at %s: %s", a.By, a.Stage, moment(a.At), a.Reason)})
	}
	for _, delivery := range r.Alerts {
		which := fmt.Sprintf("%s (alerts[%d], on %s)", delivery.Action, delivery.Entry, delivery.Event)
		switch {
		case delivery.Partial:
			remarks = append(remarks, remark{Fail, "alert", which + " was NOT delivered to all: " + delivery.Error})
		case delivery.Status == alert.Delivered:
			remarks = append(remarks, remark{"", "alert", which + " was delivered"})
		case delivery.Status == alert.Skipped:
			remarks = append(remarks, remark{Warn, "alert", joinSome(": ", which+" was skipped", delivery.Error)})
		default:
			remarks = append(remarks, remark{Fail, "alert", joinSome(": ", which+" was NOT delivered after "+figure.Counted(delivery.Attempts, "attempt"), delivery.Error)})
		}
	}
	return remarks
}

func (r Run) undelivered() (n int) {
	for _, delivery := range r.Alerts {
		if delivery.Status == alert.Failed {
			n++
		}
	}
	return n
}
