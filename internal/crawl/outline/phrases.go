package outline

import (
	"regexp"
	"slices"
	"strings"
)

const mostPhrases = 12

// PasswordField is among the Refusals of a page that has one.
const PasswordField = "type=password"

// Phrases only settle what a page's shape leaves open, so the lists need not be whole.
var (
	refusal = regexp.MustCompile(`\pL*captcha|are you (a |an )?(human|robot|bot)|not a (ro)?bot|(verify|confirm|prove|verifying) (that )?you|(human|bot|robot|security) (verification|check)` +
		`|unusual (traffic|activity)|access (is |has been )?denied|(been|was|are|request|temporarily) (blocked|banned)|checking your browser|just a moment|attention required` +
		`|pardon our interruption|too many requests|rate.?limit|quota exceeded|slow down|try again (later|in)|(temporarily|service) unavailable|(under|for) maintenance` +
		`|server error|something went wrong|an error (has )?occurred|session (has )?expired`)
	notice = regexp.MustCompile(`\b(no|0|zero|keine?|aucune?|geen|nessuna?|nenhuma?|ningún|ninguna|no hay|sin|brak) (\pL+ ){0,2}` +
		`(result|résultat|risultat|ergebnis|treffer|match|produ|prodott|item|arti|entr|record|row|post|stor|listing|offer|job|event|book|review|comment|data)\pL*` +
		`|\bno (more|longer available)|\bno \pL+ (found|here|yet|available)|\bnothing\b|\bnot found|\b(is|are) (currently )?empty|end of (the )?(list|results)` +
		`|(can|could|did|do)(n['’]t|not|['’]t| not) (find|match)|\bno (open|upcoming|current) |не найден|没有|暂无|沒有|ありません|見つかりません|없습니다`)
	noticeClass = regexp.MustCompile(`\b(empty|no[-_]?(results?|products|items)|nothing[-_]found)\b`)
	gone        = regexp.MustCompile(`(?i)\bnot found\b|no longer available`)
	widget      = regexp.MustCompile(`[a-z-]*captcha[a-z-]*|cf-turnstile|cf-chl|` + PasswordField)
)

func phrases(pattern *regexp.Regexp, text string) []string {
	return slices.Compact(slices.Sorted(slices.Values(pattern.FindAllString(text, mostPhrases))))
}

// Refuses reports whether a short text turns a visitor away, as the heading of a captcha does.
func Refuses(text string) bool { return len(text) < 200 && refusal.MatchString(strings.ToLower(text)) }

// SaysGone reports whether a short text says that what was asked for is not there.
func SaysGone(text string) bool { return len(text) < 60 && gone.MatchString(text) }
