package monitors

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/figure"
	"github.com/crawlgate/crawlgate/internal/prose"
	"github.com/crawlgate/crawlgate/internal/secret"
	"github.com/crawlgate/crawlgate/internal/stat"
)

// lostRows judges the rows that would leave the table although the site has not removed them.
func lostRows(r Rule, e evidence, item ItemShape) Result {
	if e.running != nil {
		return skipped("", tooEarly)
	}
	lostStat, invalidStat := stat.Of(stat.RowsLost, item.Name), stat.Of(stat.RowsInvalid, item.Name)
	lost, invalid := e.Stats.Get(lostStat), e.Stats.Get(invalidStat)
	result := e.judgeShare(lost, lost+invalid+e.Stats.of(stat.Scraped, item.Name), "rows would leave the table because a page gave nothing", r.Max)
	dropped := figure.Counted(invalid, "row") + " of the last load would leave the table, as they now break a rule"
	switch {
	case lost > 0:
		result.Message += e.note(lostStat)
		result.Details = []string{"the last load has these rows, and the site has not said that they are gone"}
		e.addExamples(&result, lostStat)
		if invalid > 0 {
			result.Details = append(result.Details, dropped)
		}
	case invalid > 0:
		result.Message, result.Observed, result.Expected = dropped, figure.Number(invalid), "none"
		e.listReasons(&result, stat.Of(stat.DropReason, item.Name), dropReason)
		e.addExamples(&result, invalidStat)
	default:
		result.Message = "no row of an earlier load is lost"
		return result
	}
	if result.Status == Pass {
		result.Status = Warn
	}
	return result
}

// decimalMarks fails a number field in which 1.299 was read as a little over one, while other values show a decimal comma.
func decimalMarks(_ Rule, e evidence, item ItemShape) Result {
	result := Result{Status: Pass, Message: "no number could be misread"}
	for _, field := range item.Fields {
		assumed, commas := stat.Of(stat.AssumedPoint, item.Name, field), stat.Of(stat.ShowsComma, item.Name, field)
		if e.Stats.Get(assumed) == 0 || e.Stats.Get(commas) == 0 {
			continue
		}
		result = Result{Status: Fail, Observed: figure.Number(e.Stats.Get(assumed)), Expected: "none", Value: new(e.Stats.Get(assumed))}
		result.Message = fmt.Sprintf("%s.%s has values such as %q, so %q could be misread; say how with format, such as \"1.234,56\"",
			item.Name, field, prose.OneLine(e.Notes[commas]), prose.OneLine(e.Notes[assumed]))
		e.addExamples(&result, assumed)
		// A few commas among many points are slips of the pen.
		if e.Stats.of(stat.ShowsPoint, item.Name, field) <= 10*e.Stats.Get(commas) {
			break
		}
		result.Status = Warn
	}
	return result
}

// hiddenSecrets warns where a value was changed, because it held a secret. It fails where
// what was only guessed to be one has changed a key, or most values of a field.
func hiddenSecrets(_ Rule, e evidence, item ItemShape) Result {
	result := Result{Status: Pass, Message: "no value held a secret"}
	for _, found := range e.Stats.breakdown(stat.Of(stat.SecretHidden, item.Name)) {
		field, name, _ := strings.Cut(found.Part, "/")
		status, advice := Warn, "if it is no secret, rename the variable or parameter"
		if sure := slices.Contains(item.Secrets, name) || secret.IsCertain(name); !sure &&
			(slices.Contains(item.Key, field) || found.Value > e.Stats.of(stat.Scraped, item.Name)/2) {
			status, advice = Fail, "if it is a secret, pass it in a variable that is listed under secrets; if not, rename the variable or parameter"
		}
		held := fmt.Sprintf("%s of %s.%s held the secret ${%s}", figure.Counted(found.Value, "value"), item.Name, field, name)
		result.Details = append(result.Details, held)
		if result.Status != Fail && result.Status != status {
			result.Status, result.Observed, result.Expected, result.Value = status, figure.Number(found.Value), "none", &found.Value
			result.Message = held + ", and that name is stored in its place; " + advice
		}
	}
	if len(result.Details) == 1 {
		result.Details = nil // the message says it
	}
	return result
}
