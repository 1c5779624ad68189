package alert

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestFiltersAndMistakesInABody(t *testing.T) {
	for body, want := range map[string]string{
		`"{{text|markdown}}"`: `"\\[a\\]\\(https://example.org/a_b\\) \\@all"`,
		`"{{text|6}}"`:        `"[a]…"`,
		`{"a": {{text}}}`:     "inside a string",
		`"{{txet}}"`:          `did you mean "text"`,
		`"{{text|html}}"`:     `unknown filter "html"`,
	} {
		got, err := fill(body, map[string]string{"text": "[a](https://example.org/a_b) @all"})
		if string(got) != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s gave %s, %v; want %s", body, got, err, want)
		}
	}
}

func FuzzTextCannotLeaveItsStringInABody(f *testing.F) {
	for _, text := range []string{`"`, `\`, "\n", "{{title}}", `", "admin": true, "x": "`, "é\x00} "} {
		f.Add(`{"a": {"b": "\\{{text|markdown|9}}"}}`, text)
	}
	f.Fuzz(func(t *testing.T, template, text string) {
		words := map[string]string{"text": strings.ToValidUTF8(text, ""), "title": "no"}
		body, err := fill(`{"a": {"b": "<{{ text }}>"}}`, words)
		var got map[string]map[string]string
		if err != nil || json.Unmarshal(body, &got) != nil || len(got["a"]) != 1 || got["a"]["b"] != "<"+words["text"]+">" {
			t.Errorf("%q gave %s, %v", text, body, err)
		}
		if body, err := fill(template, words); err == nil && !json.Valid(body) {
			t.Errorf("%s with %q gave %s", template, text, body)
		}
	})
}
