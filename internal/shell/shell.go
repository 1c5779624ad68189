// Package shell quotes text for a POSIX shell.
package shell

import (
	"regexp"
	"strings"
)

var (
	plainTyped   = regexp.MustCompile(`^[\pL\pN_./:=@+,%-]+$`)
	plainScraped = regexp.MustCompile(`^[\w./][\w./:@%+=,-]*$`)
	escapes      = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`")
)

// Command returns a line that is ready to paste, with quotes only where a word needs them.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = quoteUnless(plainTyped, word)
	}
	return strings.Join(quoted, " ")
}

// Operand returns a path or a URL, which may come from a site, as one inert argument.
func Operand(text string) string { return quoteUnless(plainScraped, NoFlag(text)) }

func quoteUnless(plain *regexp.Regexp, text string) string {
	if plain.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// NoFlag keeps a file's name from being read as a flag.
func NoFlag(file string) string {
	if strings.HasPrefix(file, "-") {
		return "./" + file
	}
	return file
}

// Escape returns text for the inside of double quotes.
func Escape(text string) string { return escapes.Replace(text) }
