package outline

import (
	"regexp"
	"slices"
	"strings"
)

const mostPhrases = 12

// Phrases only settle what a page's shape leaves open, so the lists need not be whole.
var (
	refusal = regexp.MustCompile(`\pL*captcha|are you (a |an )?(human|robot|bot)|not a (ro)?bot|(verify|confirm|prove|verifying) (that )?you|(human|bot|robot|security) (verification|check)` +
		`|unusual (traffic|activity)|access (is |has been )?denied|(been|was|are|request|temporarily) (blocked|banned)|checking your browser|just a moment|attention required` +
		`|pardon our interruption|too many requests|rate.?limit|quota exceeded|slow down|try again (later|in)|(temporarily|service) unavailable|(under|for) maintenance` +
		`|internal server error|something went wrong|an error (has )?occurred|session (has )?expired`)
	notice = regexp.MustCompile(`\b(no|0|zero|keine?|aucune?|geen|nessuna?|nenhuma?|ningún|ninguna|no hay|sin|brak) (\pL+ ){0,2}` +
		`(result|résultat|risultat|ergebnis|treffer|match|produ|prodott|item|arti|entr|record|row|post|stor|listing|offer|job|event|book|review|comment|data)\pL*` +
		`|\bno (more|longer available)|\bno \pL+ (found|here|yet|available)|\bnothing\b|\bnot found|\b(is|are) (currently )?empty|end of (the )?(list|results)`)
	widget = regexp.MustCompile(`[a-z-]*captcha[a-z-]*|cf-turnstile|cf-chl`)
)

func phrases(pattern *regexp.Regexp, text string) []string {
	return slices.Compact(slices.Sorted(slices.Values(pattern.FindAllString(text, mostPhrases))))
}

// Refuses reports whether a short text turns a visitor away, as the heading of a captcha does.
func Refuses(text string) bool { return len(text) < 200 && refusal.MatchString(strings.ToLower(text)) }
