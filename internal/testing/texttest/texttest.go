// Package texttest makes text for tests, and looks for it.
package texttest

import (
	"math/rand/v2"
	"strings"
	"testing"
)

// Awkward returns text of fewer than most pieces, which mean something to a shell, a terminal or Slack.
func Awkward(random *rand.Rand, most int) string {
	pieces := []string{"a", " ", "'", `"`, `\`, "$x", "$(echo y)", "`echo z`", ";", "&", "|", "<!channel>", "*", "?", "~", "#", "!", "\n", "é", "標", "😀", "\x1b", "@here"}
	var text strings.Builder
	for range random.IntN(most) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

// Want reports each wanted piece that text lacks.
func Want(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}
