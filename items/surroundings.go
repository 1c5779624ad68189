package items

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	groupsBefore = regexp.MustCompile(`(?:\d+[.,'’\pZ])+$`)
	groupsAfter  = regexp.MustCompile(`^(?:[.,'’\pZ]\d+)+`)
	noCents      = regexp.MustCompile(`^[.,]00?$`)
)

// NumberAround returns the longer number of which text[start:end] is a part, such as 1,299.00 for its 1,
// or "" if there is none. It looks only to the sides that it is told to.
func NumberAround(text string, start, end int, leftwards, rightwards bool) string {
	const reach = 40
	part, before, after := text[start:end], "", ""
	if mark, size := utf8.DecodeLastRuneInString(text[:start]); leftwards && isMark(mark) && start > size && isDigit(rune(text[start-size-1])) {
		before = groupsBefore.FindString(text[max(0, start-reach):start])
	}
	if mark, size := utf8.DecodeRuneInString(text[end:]); rightwards && isMark(mark) && end+size < len(text) && isDigit(rune(text[end+size])) {
		after = groupsAfter.FindString(text[end:min(len(text), end+reach)])
	}
	if before == "" && after == "" {
		return ""
	}
	// A space may also part the number from another one.
	nearBefore := before[strings.LastIndexByte(before, ' ')+1:]
	nearAfter, _, _ := strings.Cut(after, " ")
	for _, around := range [][2]string{{before, after}, {nearBefore, nearAfter}} {
		if around[0] == "" && (around[1] == "" || noCents.MatchString(around[1])) {
			continue
		}
		for _, point := range ".," {
			if _, err := (numberFormat{point: point}).plain(around[0] + part + around[1]); err == nil {
				return around[0] + part + around[1]
			}
		}
	}
	return ""
}

// IsInDoubtBesideCurrency reports whether the number text[start:end] stands beside a currency with which it has two readings.
func IsInDoubtBesideCurrency(text string, start, end int) bool {
	number := text[start:end]
	if markOf(number) != AssumedPoint {
		return false
	}
	inSign := func(r rune) bool { return unicode.IsLetter(r) || unicode.Is(unicode.Sc, r) }
	from := len(strings.TrimRightFunc(strings.TrimRightFunc(text[:start], unicode.IsSpace), inSign))
	to := len(text) - len(strings.TrimLeftFunc(strings.TrimLeftFunc(text[end:], unicode.IsSpace), inSign))
	for _, price := range []string{text[from:end], text[start:to]} {
		if trimCurrency(price) == number && hasTwoReadings(Match{Text: price}, Decimal) {
			return true
		}
	}
	return false
}
