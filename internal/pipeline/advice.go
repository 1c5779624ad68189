package pipeline

import (
	"os"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/config"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/internal/warehouse"
	"github.com/crawlgate/crawlgate/monitors"
)

// Hint returns a command on this pipeline that is ready to paste: it repeats
// the data folder, and each --var that it needs and that is no secret.
func (s *Session) Hint(command string, arguments ...string) string {
	arguments = slices.Clone(arguments)
	for _, variable := range s.Variables() {
		value, given := s.Options.Vars[variable.Name]
		changesNothing := value == "" && os.Getenv(variable.Name) == "" && !variable.Required
		needed := command != "try" || s.Uses(variable.Name, config.Common, config.CrawlPart, config.FieldsPart)
		if given && needed && !changesNothing && (!variable.Secret || value == "") {
			arguments = append(arguments, "--var", variable.Name+"="+value)
		}
	}
	line := s.File.Hint(command, arguments...)
	if s.Data != s.File.Dir && command != "try" { // the reader's shell is not the scheduler's
		env := config.File{Command: "env"}
		line = env.Hint(config.DataVariable+"="+s.Data) + " " + line
	}
	return line
}

// hint returns a command on this very run.
func (j *job) hint(command string, arguments ...string) string {
	return j.session.Hint(command, append([]string{"--run", j.Report.Run}, arguments...)...)
}

func (j *job) acceptHint(reason string) string { return j.hint("accept", "--reason", reason) }

// withCommands turns the advice of packages that know nothing of this run into commands.
func (j *job) withCommands(results []monitors.Result) []monitors.Result {
	try := j.File.Hint("try") + " "
	for i, result := range results {
		switch page, isTry := strings.CutPrefix(result.Next, try); {
		case isTry:
			results[i].Next = j.session.Hint("try") + " " + page
		case result.Next == export.WriteAgain:
			results[i].Next = j.hint(Export) + " && " + j.hint(All)
		case result.Next == warehouse.RollbackAdvice:
			results[i].Next = j.hint(Load, "--rollback")
		}
	}
	return results
}

// adviseOnMonitors says each cause once, and offers accept only where no failure points to a fault.
func (j *job) adviseOnMonitors(results []monitors.Result) {
	// A pipeline that has never stored an item is more likely wrong than its site.
	neverWorked := len(j.history.baseline) == 0 && j.Report.Stats.Get(stat.Scraped) == 0
	faultShown := j.Summary.FinishReason != stat.Finished && !j.cutShort() || neverWorked
	said := map[string]bool{}
	isRepeat := func(text string) bool {
		repeat := said[text]
		said[text] = true
		return repeat
	}
	sayOnce := func(result *monitors.Result) {
		result.Details, result.Examples = slices.DeleteFunc(result.Details, isRepeat), slices.DeleteFunc(result.Examples, isRepeat)
		if isRepeat(result.Next) {
			result.Next = ""
		}
	}
	for i := range results {
		result := &results[i]
		if result.Status != monitors.Fail {
			continue
		}
		if result.Name == "finished" && j.Summary.FinishReason == stat.Deadline {
			result.Next = j.hint(All)
		} else if result.Name == "volume" {
			result.Next = ""
		}
		faultShown = faultShown || result.Next != ""
		sayOnce(result)
	}
	for i := range results {
		if results[i].Status == monitors.Warn {
			sayOnce(&results[i])
		}
	}
	if first := slices.IndexFunc(results, hasFailed); first >= 0 && !faultShown {
		results[first].Next = j.acceptHint("the site really changed")
		if results[first].Name == "volume" {
			results[first].Details = append(results[first].Details, "look at the site first: a broken pagination looks like a site that shrank")
		}
	}
}

func hasFailed(result monitors.Result) bool { return result.Status == monitors.Fail }
