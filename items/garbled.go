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

// Garbled reports whether the value holds U+FFFD, or UTF-8 that was read as Latin-1.
func (v Value) Garbled() bool {
	if v.form == listForm {
		return slices.ContainsFunc(v.list, Value.Garbled)
	}
	if strings.Contains(v.text, "\ufffd") {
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
