package config

import (
	"regexp"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/internal/secret"
)

// A run with a fingerprint of format 1 took more values for secrets. Its stored
// requests and digests hide those, so it goes on under the same rule.
var (
	format1Name      = regexp.MustCompile(`(?i)KEY|TOKEN|SECRET|PASS`)
	format1Header    = regexp.MustCompile(`(?i)auth|cookie|key|token|secret|pass|pwd|sig|session|credential`)
	format1Port      = regexp.MustCompile(`://[^/:@]*:\d+/`)
	format1Parameter = regexp.MustCompile(`(?i)[?&]([^=&#]*(?:KEY|TOKEN|SECRET|PASS)[^=&#]*)=([^&#]{12,})`)
)

// IsFormat1 reports whether a crawl's fingerprint needs Values.Format1.
func (f CrawlPrint) IsFormat1() bool { return f.Version == 0 }

// eachFormat1Secret calls add with what format 1 hid in one of the crawl's settings.
func eachFormat1Secret(path problem.Path, text string, add func(name, value string)) {
	switch last := len(path) - 1; {
	case last < 1 || aspectOf(path) != Fetched:
	case path[last-1] == "headers" || path[last-1] == "form":
		if !format1Header.MatchString(path[last]) {
			return
		}
		if !strings.EqualFold(path[last], "cookie") {
			secret.EachCredential(path[last], text, add)
			return
		}
		add("COOKIE", text)
		for cookie := range strings.SplitSeq(text, ";") {
			if _, content, _ := strings.Cut(cookie, "="); len(content) >= secret.TokenLength {
				add("COOKIE", content)
			}
		}
	case slices.Contains([]string{"url", "sitemap", "csv"}, path[last]):
		if format1Port.MatchString(text) {
			secret.EachURLPassword("PASSWORD", text, add)
		}
		for _, parameter := range format1Parameter.FindAllStringSubmatch(text, -1) {
			if !strings.Contains(strings.ToLower(parameter[1]), "keyword") && !strings.Contains(parameter[2], "..") {
				secret.EachCredential(parameter[1], parameter[2], add)
			}
		}
	}
}

// format1Change has one digest of all settings to go by. It allows for settings
// of the pace that have been added since, by leaving out each choice of them.
func (p *Prints) format1Change(earlier Fingerprint, inUse bool) string {
	var now Fingerprint
	for added := 0; added < 1<<len(paceSettings) && now.Text != earlier.Text; added++ {
		now = p.fingerprint([]Part{CrawlPart}, func(path problem.Path) bool {
			return aspectOf(path) != Pace || added>>slices.Index(paceSettings, path[len(path)-1])&1 == 0
		})
	}
	now.Vars = p.variableDigests(func(path problem.Path) bool { return aspectOf(path) == Fetched || aspectOf(path) == Extracted })
	return p.change(earlier, now, inUse, "its settings have changed")
}
