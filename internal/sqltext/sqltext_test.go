package sqltext_test

import (
	"strings"
	"testing"

	"github.com/crawlgate/crawlgate/internal/sqltext"
)

func TestTokens(t *testing.T) {
	for _, want := range []string{
		`a$1|.|"b"";"|=|'c'';'|;`, `e'\';'|,|$x$ $$; $x$|$|1`, "/* /*/ */ */|x|-- ;|\r|y", "price€|\u00a0|commit", "/**/|標題",
	} {
		if tokens, unclosed := sqltext.Tokens(strings.ReplaceAll(want, "|", "")); strings.Join(tokens, "|") != want || unclosed != "" {
			t.Errorf("got %q and %q, want %s", tokens, unclosed, want)
		}
	}
}

func TestOpenAtEnd(t *testing.T) {
	for text, want := range map[string]string{
		"": "", "a = ": "", "'it''s' -- x\n": "", "$a$ it's $a$ ": "", "do $a$ begin x := ": "",
		"'it''s ": "'", "do $a$ begin x := '": "'", `"a`: `"`, "do $$ ": "$$", "a -- it's": "--", "/* /* */ ": "/*", "/*/": "/*",
		"E'it''s ": "E'", `e'it''s \' `: "e'",
	} {
		if got := sqltext.OpenAtEnd(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzTokens(f *testing.F) {
	f.Add("select E'it''s ", `\' -- $a$`)
	f.Add("/* /* */ */ # `a` \"b\" 'c' $x$ $x$", "'\n")
	f.Fuzz(func(t *testing.T, statement, value string) {
		for _, syntax := range []sqltext.Syntax{{}, sqltext.MySQL, sqltext.GoogleSQL} {
			tokens, unclosed := syntax.Tokens(statement)
			if read := strings.Join(tokens, "") + unclosed; !strings.HasPrefix(statement, read) || unclosed == "" && read != statement {
				t.Fatalf("%q is cut into %q and %q", statement, tokens, unclosed)
			}
			// After a comma outside any quote, a literal is one token whatever it holds.
			if unclosed == "" && syntax.OpenAtEnd(statement+",") == "" {
				if more, open := syntax.Tokens(statement + "," + syntax.Literal(value)); open != "" || more[len(more)-1] != syntax.Literal(value) {
					t.Errorf("after %q, the literal of %q is cut into %q and %q", statement, value, more, open)
				}
			}
		}
	})
}
