package monitors

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/crawlgate/crawlgate/internal/figure"
	"github.com/crawlgate/crawlgate/internal/prose"
	"github.com/crawlgate/crawlgate/internal/shell"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/internal/verdict"
)

const (
	mostReasons  = 5
	mostExamples = 3
	longestNote  = 200
)

// addExamples adds a stat's example pages to a result, and the command that shows the first.
func (e evidence) addExamples(result *Result, name string) {
	urls := e.Examples[name]
	for _, url := range urls {
		if url = prose.PrintableURL(url); len(result.Examples) < mostExamples && !slices.Contains(result.Examples, url) {
			result.Examples = append(result.Examples, url)
		}
	}
	if len(urls) == 0 || result.Next != "" || e.shape.Try == "" {
		return
	}
	if !prose.IsWebURL(prose.PrintableURL(urls[0])) {
		return // an imported row has no page to try
	}
	result.Page = prose.PrintableURL(urls[0])
	result.Advice, result.Next = verdict.TryPage, e.shape.Try+" "+shell.Operand(result.Page)
}

// listReasons adds the commonest entries below a stat to a result, each with its note and an example.
func (e evidence) listReasons(result *Result, name string, describe func(part string) string) {
	entries := e.Stats.breakdown(name)
	for _, entry := range entries[:min(len(entries), mostReasons)] {
		line := figure.Number(entry.Value) + " × " + describe(entry.Part)
		// A note may only repeat the reason.
		if !strings.HasSuffix(line, strings.TrimPrefix(e.Notes[entry.Stat], "the site answered ")) {
			line += e.note(entry.Stat)
		}
		if urls := e.Examples[entry.Stat]; len(urls) > 0 {
			line += ", e.g. " + prose.PrintableURL(urls[0])
		}
		result.Details = append(result.Details, prose.OneLine(line))
		e.addExamples(result, entry.Stat)
	}
	if rest := len(entries) - mostReasons; rest > 0 {
		result.Details = append(result.Details, fmt.Sprintf("and %d more in the run's stats, under %s", rest, name))
	}
}

// nameCause lists the reasons below a stat, and puts the commonest in the message,
// which is all that some readers see.
func (e evidence) nameCause(result *Result, name string, describe func(part string) string) {
	if entries := e.Stats.breakdown(name); len(entries) == 1 {
		result.Message += ": " + describe(entries[0].Part)
	} else if len(entries) > 1 {
		result.Message += "; most often " + describe(entries[0].Part)
	}
	e.listReasons(result, name, describe)
}

func (e evidence) note(name string) string {
	if note := prose.OneLine(e.Notes[name]); note != "" {
		return " (" + prose.ClipWords(longestNote, note) + ")"
	}
	return ""
}

// explainStat adds what is known about any stat that a rule found wanting.
func (e evidence) explainStat(result *Result, name string) {
	f, _ := familyOf(name)
	below := name[len(f.name):]
	switch f.name {
	case stat.Lost, stat.RetriesUsedUp:
		e.listReasons(result, stat.LostReason, pageReason)
	case stat.Retries:
		e.listReasons(result, stat.RetryReason, pageReason)
	case stat.Exceptions:
		e.listReasons(result, stat.ExceptionType, pageReason)
	case stat.Filtered:
		e.listReasons(result, stat.FilteredReason, pageReason)
	case stat.StartsFailed:
		e.listReasons(result, stat.StartFailedReason, pageReason)
	case stat.Dropped:
		e.listReasons(result, stat.DropReason+below, dropReason)
	case stat.Conflicts:
		e.listReasons(result, stat.ConflictReason+below, conflictReason)
	case stat.Coverage:
		e.addExamples(result, stat.FieldMissing+below)
	case stat.Elapsed:
		e.explainSlowness(result)
	case stat.Status:
		for _, code := range e.Stats.breakdown(stat.Status) {
			if strings.HasPrefix(code.Stat, strings.TrimSuffix(name, "xx")) {
				e.addExamples(result, code.Stat)
			}
		}
	default:
		e.addExamples(result, name)
		for _, entry := range e.Stats.breakdown(name) {
			e.addExamples(result, entry.Stat)
		}
	}
}

func (e evidence) explainSlowness(result *Result) {
	e.listReasons(result, stat.RetryReason, func(reason string) string { return "retried after " + pageReason(reason) })
}

// pageReason puts a reason such as http_403 or 503 into words.
func pageReason(reason string) string {
	if code, err := strconv.Atoi(strings.TrimPrefix(reason, "http_")); err == nil {
		return prose.HTTPStatus(code)
	}
	return cmp.Or(reasonWords[reason], strings.ReplaceAll(reason, "_", " "))
}

var reasonWords = map[string]string{
	"robots_forbidden":   "robots.txt forbids it",
	"robots_unreachable": "robots.txt could not be read",
	"no_container":       "the JSON reply lacks the rows' container",
	"offsite":            "a redirect out of scope",
	"content_type":       "skipped for its content type",
	"lost_again":         "an earlier run lost it, and it still cannot be read",
	"dns":                "the host's name was not found",
	"bad_header":         "the site sent a malformed header line, such as one without a colon",
	"tls_chain":          "the site's certificate chain lacks an intermediate certificate, or its authority is unknown",
	"tls_expired":        "the site's certificate has expired, or is not valid yet",
	"tls_name":           "the site's certificate is for another host name",
	"tls_certificate":    "the site's certificate is not trusted",
	"tls_handshake":      "the TLS handshake failed",
	"unsafe_redirect":    "a redirect would send the request's body to another host, or over http",
	"needs_browser":      "the URLs differ only after the #, which needs render: true",
	"render_timeout":     "the rendered page was not ready in time",
	"render_request":     "a request that the rendered page needs has failed",
	"render_failed":      "the browser could not render the page",
	"render_endless":     "the rendered page's list did not end",
}

func conflictReason(field string) string { return field + " differs" }

// dropReason puts <field>/<rule> into words.
func dropReason(reason string) string {
	at := strings.LastIndex(reason, "/")
	return stat.DescribeDrop(reason[:max(at, 0)], reason[at+1:])
}
