package saved

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/crawlgate/crawlgate/internal/crawl/page"
	"github.com/crawlgate/crawlgate/items"
)

// Yield is what a page gives.
type Yield struct {
	Items []Item   `json:"items"`
	Links []string `json:"links"` // each as "page URL"
}

// Item is an item's values, and the rules that it breaks.
type Item struct {
	Item    string                     `json:"item"`
	Values  map[string]json.RawMessage `json:"values"`
	Dropped []string                   `json:"dropped,omitempty"` // each as "field: rule"
}

// YieldOf returns the part of a trial that must not change.
func YieldOf(trial page.Trial) *Yield {
	yield := &Yield{Items: []Item{}, Links: []string{}}
	for _, found := range trial.Items {
		item := Item{Item: found.Item, Values: map[string]json.RawMessage{}}
		for _, field := range found.Fields {
			item.Values[field.Name] = field.Value.AppendJSON(nil)
		}
		for _, failure := range found.Errors {
			item.Dropped = append(item.Dropped, failure.Field+": "+failure.Rule)
		}
		yield.Items = append(yield.Items, item)
	}
	for _, link := range trial.Links {
		yield.Links = append(yield.Links, link.Page+" "+link.URL)
	}
	return yield
}

// Differences describes, a line each, how got departs from the expected yield.
func Differences(expected, got *Yield) []string {
	var lines []string
	if len(got.Items) != len(expected.Items) {
		lines = append(lines, fmt.Sprintf("%d items, expected %d", len(got.Items), len(expected.Items)))
	}
	for n := range min(len(got.Items), len(expected.Items)) {
		now, before := got.Items[n], expected.Items[n]
		if now.Item != before.Item {
			lines = append(lines, fmt.Sprintf("item %d: a %s, expected a %s", n+1, now.Item, before.Item))
			continue
		}
		names := slices.AppendSeq(slices.Collect(maps.Keys(now.Values)), maps.Keys(before.Values))
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			if is, was := canonical(now.Values[name]), canonical(before.Values[name]); is != was {
				lines = append(lines, fmt.Sprintf("item %d, %s: %s, expected %s", n+1, name, items.Excerpt(is), items.Excerpt(was)))
			}
		}
		if !slices.Equal(now.Dropped, before.Dropped) {
			lines = append(lines, fmt.Sprintf("item %d breaks the rules %q, expected %q", n+1, now.Dropped, before.Dropped))
		}
	}
	for _, link := range expected.Links {
		if !slices.Contains(got.Links, link) {
			lines = append(lines, "link gone: "+link)
		}
	}
	for _, link := range got.Links {
		if !slices.Contains(expected.Links, link) {
			lines = append(lines, "new link: "+link)
		}
	}
	return lines
}

// canonical spells a JSON value in one way, whatever its layout and escapes.
func canonical(value json.RawMessage) string {
	var decoded any
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	if decoder.Decode(&decoded) != nil {
		return "no such field"
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(decoded) // it has just been decoded
	return string(bytes.TrimSpace(text.Bytes()))
}
