package outline

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const mostPhrases, longestPhrase = 12, 120

// PasswordField is among the Refusals of a page that has one.
const PasswordField = "type=password"

const listed = `(\pL+ ){0,2}(result|résultat|risultat|ergebnis|treffer|match|produ|prodott|item|arti|entr|record|row|post|stor|listing|offer|job|event|book|review|comment|data)\pL*`

// Phrases only settle what a page's shape leaves open, so the lists need not be whole.
var (
	refusal = newPhrasebook([]string{"ratelimit"},
		`are you (a |an )?(human|robot|bot)`, `not a (ro)?bot`, `(verify|confirm|prove|verifying) (that )?you`, `(human|bot|robot|security) (verification|check)`,
		`unusual (traffic|activity)`, `access (is |has been )?denied`, `(been|was|are|request|temporarily) (blocked|banned)`, `checking your browser`, `just a moment`,
		`attention required`, `pardon our interruption`, `too many (requests|attempts)`, `rate.limit`, `quota exceeded`, `slow down`, `try again (later|in)`,
		`(temporarily|service) unavailable`, `(under|for) maintenance`, `server error`, `something went wrong`, `an error (has )?occurred`, `session (has )?expired`,
		`(not|unavailable) (available )?in your (region|country|location)`)
	notice = newPhrasebook([]string{"не найден", "没有", "暂无", "沒有", "ありません", "見つかりません", "없습니다"},
		`(no|0|zero|kein|keine|aucun|aucune|geen|nessun|nessuna|nenhum|nenhuma|ningún|ninguna|sin|brak) `+listed, `no hay `+listed,
		`no (more|longer available)`, `no \pL+ (found|here|yet|available)`, `no (open|upcoming|current) `, `nothing`, `not found`, `(is|are) (currently )?empty`, `end of (the )?(list|results)`,
		`(can|could|did|do) not (find|match)`, `(can|could|did|do|cann|couldn|didn|don)['’]t (find|match)`, `(cannot|couldnot|didnot|donot) (find|match)`) //nolint:misspell // as sites write it
	noticeClass = regexp.MustCompile(`\b(empty|no[-_]?(results?|products|items)|nothing[-_]found)\b`)
	gone        = regexp.MustCompile(`(?i)\bnot found\b|no longer available`)
	widget      = regexp.MustCompile(`[a-z-]*captcha[a-z-]*|cf-turnstile|cf-chl|` + PasswordField)
	firstWords  = regexp.MustCompile(`^\(([^)]+)\)|^\pL+`)
)

// phrasebook tries each pattern only at its first word, as one search for all would take longer than parsing the page.
type phrasebook struct {
	anywhere []string
	byWord   map[string][]*regexp.Regexp
}

// newPhrasebook takes texts that may stand inside a word, and patterns that begin with a word or a choice of words.
func newPhrasebook(anywhere []string, patterns ...string) phrasebook {
	book := phrasebook{anywhere, map[string][]*regexp.Regexp{}}
	for _, pattern := range patterns {
		compiled := regexp.MustCompile("^" + pattern)
		for word := range strings.SplitSeq(strings.Trim(firstWords.FindString(pattern), "()"), "|") {
			book.byWord[word] = append(book.byWord[word], compiled)
		}
	}
	return book
}

// find returns the phrases in a text that is in lower case, or nil.
func (b phrasebook) find(text string) []string {
	found := slices.DeleteFunc(slices.Clone(b.anywhere), func(part string) bool { return !strings.Contains(text, part) })
	for start := 0; start < len(text); {
		length := strings.IndexFunc(text[start:], func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		if length < 0 {
			length = len(text) - start
		}
		for _, pattern := range b.byWord[text[start:start+length]] {
			if phrase := pattern.FindString(text[start:min(len(text), start+longestPhrase)]); phrase != "" && len(found) < mostPhrases {
				found = append(found, strings.Clone(phrase)) // or a model would keep the whole text
			}
		}
		_, size := utf8.DecodeRuneInString(text[start+length:])
		start += length + size
	}
	return slices.Compact(slices.Sorted(slices.Values(found)))
}

// refusalsIn keeps a captcha's whole name, so that a footer's "recaptcha" does not excuse a wall's "captcha".
func refusalsIn(text string) []string {
	found := refusal.find(text)
	for before, after, has := strings.Cut(text, "captcha"); has && len(found) < 2*mostPhrases; before, after, has = strings.Cut(after, "captcha") {
		found = append(found, before[len(strings.TrimRightFunc(before, unicode.IsLetter)):]+"captcha")
	}
	return slices.Compact(slices.Sorted(slices.Values(found)))
}

// namesLike returns what a pattern finds in a page's classes and the like.
func namesLike(pattern *regexp.Regexp, names string) []string {
	return slices.Compact(slices.Sorted(slices.Values(pattern.FindAllString(names, mostPhrases))))
}

// Refuses reports whether a short text turns a visitor away, as the heading of a captcha does.
func Refuses(text string) bool { return len(text) < 200 && refusalsIn(strings.ToLower(text)) != nil }

// SaysNone reports whether a short text says that there is nothing to show.
func SaysNone(text string) bool { return len(text) < 200 && notice.find(strings.ToLower(text)) != nil }

// SaysGone reports whether a short text says that what was asked for is not there.
func SaysGone(text string) bool { return len(text) < 60 && gone.MatchString(text) }
