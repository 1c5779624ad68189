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
	} {
		if got := sqltext.OpenAtEnd(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
