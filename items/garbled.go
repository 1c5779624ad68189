package items

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// These follow an accented letter in good text too, as in „Fuß“ and VÝŠKA.
const (
	followingLetters  = "ŠŽšžŒœŸ"
	innocentFollowers = "’‘”“»«›‹…–—•·°®©™²³¹´\u00a0\u00ad" + followingLetters
)

// Garbled reports whether the value holds U+FFFD, or text that was read in the wrong charset.
func (v Value) Garbled() bool {
	if v.form == listForm {
		return slices.ContainsFunc(v.list, Value.Garbled)
	}
	if strings.Contains(v.text, "\ufffd") || cyrillic.holdsUTF8(v.text) || greek.holdsUTF8(v.text) {
		return true
	}
	// Every first byte of a UTF-8 sequence reads as a letter from Â to ô, and all of those start with 0xC3.
	for at, previousEnd := 0, -1; ; at++ {
		skip := strings.IndexByte(v.text[at:], 0xC3)
		if skip < 0 {
			return false
		}
		at += skip
		before, _ := utf8.DecodeLastRuneInString(v.text[:at])
		if !unicode.IsLetter(before) && startsWithOtherScript(v.text[at:]) {
			return true
		}
		letters := misreadCharacter(v.text[at:])
		if letters == "" {
			if lostItsSpace(before, v.text[at:]) {
				return true
			}
			continue
		}
		after, _ := utf8.DecodeRuneInString(v.text[at+len(letters):])
		if at == previousEnd || !couldBeMeant(before, []rune(letters), after) {
			return true
		}
		previousEnd = at + len(letters)
	}
}

// script is a single-byte charset, and what it shows for the two bytes with which its letters start in UTF-8.
type script struct {
	charset *charmap.Charmap
	leads   [2]string
}

var cyrillic, greek = script{charmap.Windows1251, [2]string{"Р", "С"}}, script{charmap.Windows1253, [2]string{"Ξ", "Ο"}}

// holdsUTF8 reports whether text has three letters in a row that were UTF-8, as in РџСЂРё.
func (s script) holdsUTF8(text string) bool {
	for {
		at := strings.Index(text, s.leads[0])
		if at < 0 {
			return false
		}
		text = text[at:]
		for letters := 1; strings.HasPrefix(text, s.leads[0]) || strings.HasPrefix(text, s.leads[1]); letters++ {
			text = text[len(s.leads[0]):]
			second, size := utf8.DecodeRuneInString(text)
			if b, ok := s.charset.EncodeRune(second); !ok || utf8.RuneStart(b) {
				break
			} else if letters == 3 {
				return true
			}
			text = text[size:]
		}
	}
}

// The letters from À to ÿ that may stand together in a word of one language, or in a list of its letters.
var alphabets = []string{"áéíóúýþæöðø", "äöüßåæøõé", "àâæçéèêëîïôùûüÿ", "áàâãçéêíóôõúüñ", "àáèéìíòóùú"}

// startsWithOtherScript reports whether the first word is Cyrillic, Greek, Hebrew or Arabic in a single-byte charset that
// was read as Latin-1, as Ïðèâåò is: it has only accented letters, which no one language has, and is no list of them in order.
func startsWithOtherScript(text string) bool {
	const leastLetters = 5
	rest := strings.TrimLeftFunc(text, func(r rune) bool { return r >= 'À' && r <= 'ÿ' })
	word := text[:len(text)-len(rest)]
	if after, _ := utf8.DecodeRuneInString(rest); len(word) < leastLetters*len("À") || unicode.IsLetter(after) {
		return false
	}
	lower := strings.ToLower(word)
	return !slices.IsSorted([]rune(word)) && !slices.IsSorted([]rune(lower)) &&
		!slices.ContainsFunc(alphabets, func(letters string) bool { return strings.Trim(lower, letters) == "" })
}

// couldBeMeant reports whether letters, which are also one misread character, occur in good text between these neighbours.
func couldBeMeant(before rune, letters []rune, after rune) bool {
	first, second := letters[0], letters[1]
	secondIn := func(set string) bool { return strings.ContainsRune(set, second) }
	endsWord := !unicode.IsLetter(after) || second == '’' && unicode.IsUpper(before)
	switch {
	case unicode.IsLower(before) && unicode.IsUpper(first), strings.Trim(string(letters[1:]), innocentFollowers) != "":
		return false
	case first == 'Â': // 20Â°C. Hardly a word ends in it
		return second == '\u00ad' && unicode.IsLetter(after)
	case first == 'Ã': // it ends Portuguese words: “IRMÃ”
		return unicode.IsUpper(before) && (secondIn("\u00a0—") || secondIn("”»’…®™") && endsWord)
	case strings.ContainsRune("ÄÅÈ", first): // they end words, and are words: ”PÅ”, È…
		return secondIn("\u00a0\u00ad–—") || !secondIn(followingLetters) && endsWord
	case strings.ContainsRune("ÎÏÐÑ", first): // Greek and Cyrillic: 5 Î©
		return second == '\u00ad' || secondIn("»”") && endsWord || unicode.IsUpper(before) && !secondIn(followingLetters)
	}
	return len(letters) > 2 || endsWord || !secondIn("”“»«›‹•°©²³¹")
}

// lostItsSpace reports whether text starts with a misread à or no-break space. Their second
// byte reads as a no-break space, which has been collapsed or trimmed like any other.
func lostItsSpace(before rune, text string) bool {
	first, size := utf8.DecodeRuneInString(text)
	rest := text[size:]
	if first != 'Â' && first != 'Ã' || rest != "" && rest[0] != ' ' || unicode.IsUpper(before) {
		return false
	}
	return rest != "" || before != utf8.RuneError
}

// misreadCharacter returns the start of text if its letters, as windows-1252
// bytes, are one character in UTF-8.
func misreadCharacter(text string) string {
	original := make([]byte, 0, utf8.UTFMax)
	for at, letter := range text {
		b, ok := charmap.Windows1252.EncodeRune(letter)
		if !ok && letter >= 0xA0 {
			return ""
		} else if !ok {
			b = byte(letter)
		}
		if original = append(original, b); utf8.FullRune(original) {
			if utf8.Valid(original) {
				return text[:at+utf8.RuneLen(letter)]
			}
			return ""
		}
	}
	return ""
}
