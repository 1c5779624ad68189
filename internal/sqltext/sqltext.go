// Package sqltext quotes SQL and cuts it into tokens, by the rules that DuckDB and PostgreSQL share or by another Syntax.
package sqltext

import (
	"regexp"
	"strings"
	"sync"
)

// TimeLayout writes a time without its zone.
const TimeLayout = "2006-01-02 15:04:05.999999"

// Ident quotes the name of a table or column.
func Ident(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Literal quotes text.
func Literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// Join writes each value, with a separator between them.
func Join[T any](values []T, separator string, write func(T) string) string {
	parts := make([]string, len(values))
	for i, value := range values {
		parts[i] = write(value)
	}
	return strings.Join(parts, separator)
}

// tokenStart matches a line comment, quoted text, the opening of a block comment or dollar quote, a word, or any one character.
var tokenStart = sync.OnceValue(func() *regexp.Regexp {
	const letter = `(?:[A-Za-z_]|[^\x00-\x7f\pZ\x{200B}\x{2060}\x{FEFF}])` // beyond ASCII, all but what DuckDB takes for a space
	return regexp.MustCompile(`(?s)^(?:--[^\r\n]*|/\*|[eE]'(?:[^'\\]|\\.|'')*'|[eE]'|'(?:[^']|'')*'|"(?:[^"]|"")*"|` +
		`\$(?:` + letter + `(?:[0-9]|` + letter + `)*)?\$|` + letter + `(?:[0-9$]|` + letter + `)*|.)`)
})

// Tokens cuts SQL into words, quoted texts, comments and single characters. It stops at
// a quote or comment that is never closed, and returns what opens that: ', E', ", /* or $tag$.
func Tokens(text string) (tokens []string, unclosed string) {
	for text != "" {
		start := tokenStart().FindString(text)
		if len(start) > len("E'") && start[1] == '\'' && start[0]|0x20 == 'e' && strings.HasPrefix(text[len(start):], "'") {
			start = start[:len("E'")] // for want of an end, the pattern has taken half of a doubled quote for it
		}
		size := tokenSize(text, start)
		if size < 0 {
			return tokens, start
		}
		tokens, text = append(tokens, text[:size]), text[size:]
	}
	return tokens, ""
}

// tokenSize returns the length of the text's first token, or -1 if it has no end.
func tokenSize(text, start string) int {
	switch {
	case start == "/*": // such comments nest
		for at, depth := 2, 1; at+2 <= len(text); at++ {
			switch text[at : at+2] {
			case "/*":
				depth, at = depth+1, at+1
			case "*/":
				depth, at = depth-1, at+1
			}
			if depth == 0 {
				return at + 1
			}
		}
	case len(start) > 1 && start[0] == '$':
		if body, _, closed := strings.Cut(text[len(start):], start); closed {
			return len(body) + 2*len(start)
		}
	case start != "'" && start != `"` && !strings.EqualFold(start, "E'"):
		return len(start)
	}
	return -1
}

// InDollarQuote reports whether the text ends between $$ or $tag$.
func InDollarQuote(text string) bool {
	_, unclosed := Tokens(text)
	return strings.HasPrefix(unclosed, "$")
}

// OpenAtEnd returns what opens the quote or comment in which the text ends: ', E', ", $$, /* or --.
// It is "" outside any. What follows a $tag$ is read as SQL, as it is in the body of a function.
func OpenAtEnd(text string) string {
	tokens, unclosed := Tokens(text)
	switch {
	case len(unclosed) > len("$$"):
		return OpenAtEnd(text[len(strings.Join(tokens, ""))+len(unclosed):])
	case unclosed == "" && len(tokens) > 0 && strings.HasPrefix(tokens[len(tokens)-1], "--"):
		return "--"
	}
	return unclosed
}
