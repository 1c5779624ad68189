package monitors

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/internal/stat"
)

// part is one step of a stat's breakdown, as the manual writes it.
type part string

const (
	partItem   part = "<item>"
	partField  part = "<field>"
	partPage   part = "<page>"
	partCode   part = "<code>"
	partReason part = "<reason>"
	partRule   part = "<rule>"
	partName   part = "<name>" // a field that the pipeline does not declare
	partImport part = "<import>"
	partManner part = "<manner>"
)

// family is a stat and its breakdown.
type family struct {
	name  string
	parts []part
	total bool // the name is also a stat without its parts
	pages bool // only fetching pages counts it
}

var catalog = sync.OnceValue(func() []family {
	var families []family
	add := func(template family, names ...string) {
		for _, template.name = range names {
			families = append(families, template)
		}
	}
	add(family{total: true, pages: true},
		stat.Responses, stat.Requests, stat.RawResponses, stat.ResponseBytes, stat.Exceptions, stat.Retries, stat.RetriesUsedUp,
		stat.Redirects, stat.RedirectTargets, stat.Dequeued, stat.Logins, stat.Revalidated, stat.RobotsRequests, stat.RobotsForbidden,
		stat.LinksOffered, stat.LinksInvalid, stat.LinksOffsite, stat.LinksRepeat, stat.LinksTooDeep, stat.LinksTooLong,
		stat.Enqueued, stat.Filtered, stat.Lost, stat.Missing, stat.Unvisited, stat.Starts, stat.StartsFailed,
		stat.Followed, stat.FollowedMissing, stat.PaginateLost, stat.PaginateRepeated, stat.PaginateStuck, stat.PaginateKnown,
		stat.PaginateDoubtful, stat.PaginateProbes, stat.DepthMax)
	add(family{parts: []part{partCode}, pages: true}, stat.Status, stat.RobotsStatus)
	add(family{parts: []part{partReason}, pages: true},
		stat.ExceptionType, stat.RetryReason, stat.FilteredReason, stat.LostReason, stat.StartFailedReason)
	add(family{parts: []part{partPage}, total: true, pages: true}, stat.Fetched, stat.Empty, stat.PaginateBroken)
	add(family{parts: []part{partItem}, total: true}, stat.Scraped, stat.Dropped, stat.Repeats, stat.Conflicts, stat.Garbled, stat.OverLimit, stat.Skipped)
	add(family{parts: []part{partName}}, stat.InputRows)
	add(family{parts: []part{partName, partName}}, stat.InputFilled, stat.WhereBlank, stat.FormUnfit)
	add(family{parts: []part{partName, partName, partName}}, stat.Chosen)
	add(family{parts: []part{partPage}, pages: true}, stat.Unreadable, stat.Unreached)
	add(family{parts: []part{partItem}}, stat.CleanZero, stat.RowsLost, stat.RowsInvalid)
	add(family{parts: []part{partItem, partField}},
		stat.FieldMissing, stat.FieldDefault, stat.Coverage, stat.ConflictReason, stat.AssumedPoint, stat.ShowsPoint, stat.ShowsComma)
	add(family{parts: []part{partItem, partField, partRule}}, stat.DropReason)
	add(family{parts: []part{partItem, partField, partName}}, stat.SecretHidden)
	add(family{parts: []part{partItem, partName}}, stat.Discarded, stat.Evolved)
	add(family{parts: []part{partManner}, pages: true}, stat.PaginateEnd)
	add(family{total: true}, stat.BrowserRequests, stat.BrowserFailed, stat.BrowserBytes)
	add(family{total: true}, stat.Files, stat.FilesStored, stat.FilesMissing, stat.FilesLost, stat.FilesDownloaded, stat.FilesRevalidated)
	add(family{parts: []part{partReason}}, stat.FileLostReason)
	add(family{parts: []part{partImport}}, stat.Imported, stat.ImportBatches)
	add(family{total: true}, stat.Elapsed, stat.FinishReason, stat.NotArchived, stat.Replayed, stat.ReplayFetched, stat.ReplayDamaged)
	return families
})

var finishReasons = []string{
	stat.Finished, stat.ItemLimit, stat.PageLimit, stat.Deadline, stat.Interrupted, stat.Monitor, stat.BadInput, stat.Endless, stat.Error,
}

// Why a request or a page can fail, beside its status code.
var pageReasons = []string{
	"no_rows", "repeated_page", "lost_again", "needs_browser", "unsafe_redirect", "unsafe_request", "bad_request", "bad_header", "tls_chain", "tls_expired", "tls_name", "tls_handshake",
	"timeout", "dns", "connection_refused", "connection_reset", "truncated", "tls_certificate", "proxy", "network", "host_down",
	"retry_after", "too_large", "bad_encoding", "bad_json", "bad_markup", "bad_sitemap", "no_container", "bad_redirect",
	"redirect_loop", "logged_out", "callback", "robots_unreachable", "robots_forbidden", "offsite", "content_type", "redirect_repeat", "not_kept",
	"not_a_file", "empty_file", "bad_url", "private_address", "render_timeout", "render_request", "render_failed", "render_endless",
}

var statusCode = regexp.MustCompile(`^[1-9](\d\d|xx)$`)

func familyOf(name string) (family, bool) {
	for _, f := range catalog() {
		if name == f.name || strings.HasPrefix(name, f.name+"/") {
			return f, true
		}
	}
	return family{}, false
}

// form returns the stat as the manual writes it, such as field_coverage/<item>/<field>.
func (f family) form() string {
	form := f.name
	for _, p := range f.parts {
		form += "/" + string(p)
	}
	return form
}

// checkStat refuses a name that this pipeline could never count, since it
// would read as 0 and pass any maximum.
func (s Shape) checkStat(name string) error {
	f, known := familyOf(name)
	if !known {
		return fmt.Errorf("unknown stat %q%s", name, suggestStat(name))
	}
	if name == f.name && f.total {
		return nil
	}
	steps := strings.SplitN(name[len(f.name):], "/", len(f.parts)+1)[1:]
	if len(steps) != len(f.parts) || len(steps) == 0 || slices.Contains(steps, "") {
		return fmt.Errorf("unknown stat %q; it is counted as %s", name, f.form())
	}
	for i, p := range f.parts {
		if p == partCode && !statusCode.MatchString(steps[i]) {
			return fmt.Errorf("unknown stat %q; end it with a status code such as 429, or a class such as 5xx", name)
		}
		choices := s.choices(f, p, steps)
		if choices == nil || slices.Contains(choices, steps[i]) {
			continue
		}
		wrong, names := steps[i], make([]string, len(choices))
		for n := range choices {
			steps[i] = choices[n]
			names[n] = stat.Of(f.name, steps...)
		}
		return fmt.Errorf("unknown %s %q in stat %q%s", strings.Trim(string(p), "<>"), wrong, name, problem.Suggest(name, names))
	}
	return nil
}

// choices returns the values that a part may take, or nil if it may take any.
func (s Shape) choices(f family, p part, steps []string) []string {
	names := []string{}
	item := slices.IndexFunc(s.Items, func(item ItemShape) bool { return item.Name == steps[0] })
	undeclared := f.name == stat.DropReason && steps[2] == "contract"
	switch {
	case p == partItem:
		for _, item := range s.Items {
			names = append(names, item.Name)
		}
	case p == partManner:
		names = []string{"stated", "missing", "repeat", "silent"}
	case p == partPage:
		for _, page := range s.Pages {
			names = append(names, page.Name)
		}
	case p == partField && !undeclared:
		names = append(names, s.Items[item].Fields...)
	case p == partRule && !undeclared && s.Items[item].Validate != nil:
		names = slices.DeleteFunc(slices.Sorted(maps.Keys(stat.OwnRules)), func(rule string) bool { return rule == "contract" })
		for rule := range strings.SplitSeq(s.Items[item].Validate[steps[1]], ",") {
			name, _, _ := strings.Cut(strings.TrimSpace(rule), "=")
			if strings.Contains(rule, "|") {
				return nil // validator reports alternatives under a name of its own making
			}
			if name != "" && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	case p == partReason:
		code := strings.TrimPrefix(steps[0], "http_")
		if _, err := strconv.Atoi(code); err != nil {
			return pageReasons
		}
		if f.name != stat.RetryReason { // which has Scrapy's spelling
			code = "http_" + code
		}
		names = []string{code}
	default:
		return nil
	}
	return names
}

// suggestStat keeps the breakdown that was typed, so that only the misspelt word changes.
func suggestStat(name string) string {
	steps := strings.Split(name, "/")
	var names []string
	for _, f := range catalog() {
		if f.total {
			names = append(names, f.name)
		}
		if n := len(f.parts); n > 0 && n < len(steps) {
			names = append(names, stat.Of(f.name, steps[len(steps)-n:]...))
		}
	}
	if suggestion := problem.Suggest(name, names); suggestion != "" {
		return suggestion
	}
	for _, f := range catalog() {
		if strings.HasPrefix(f.name, name) {
			return fmt.Sprintf("; did you mean %q?", f.form())
		}
	}
	return "; docs/monitors.md lists the stats"
}
