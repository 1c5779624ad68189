package page

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/items"
)

// Trial is what one page yields, step by step.
type Trial struct {
	URL   string      `json:"url"`
	Page  string      `json:"page"`
	Items []TrialItem `json:"items"`
	Links []TrialLink `json:"links"`
	// Notes say why the page gives no row, or may lack some. Empty is set where a crawl would count it as an empty page.
	Notes []string `json:"notes,omitempty"`
	Empty bool     `json:"empty,omitempty"`
	// Replies are the JSON that a rendered page has fetched, and Direct the lines of crawl that read the best of them without a browser.
	Replies []TrialReply `json:"replies,omitempty"`
	Direct  []string     `json:"direct,omitempty"`
}

// TrialItem is one row of a page.
type TrialItem struct {
	Item       string             `json:"item"`
	Fields     []TrialField       `json:"fields"`
	Errors     []items.FieldError `json:"errors,omitempty"` // the item would be dropped
	Undeclared []string           `json:"undeclared,omitempty"`
}

// TrialField is what a field's selector matched, and the value that it became.
type TrialField struct {
	Name    string      `json:"name"`
	Matches []string    `json:"matches"`
	Value   items.Value `json:"value"`
}

// TrialLink is a link that the page yields.
type TrialLink struct {
	journal.Call
	Page     string `json:"page"`
	Next     bool   `json:"next,omitempty"`     // it is the pagination's next page
	Filtered string `json:"filtered,omitempty"` // the stat under which it would be filtered
	// Carried holds the fields that the link hands on, and Errors what is wrong with them.
	Carried []TrialField       `json:"carried,omitempty"`
	Errors  []items.FieldError `json:"errors,omitempty"`
	Request journal.Request    `json:"-"`
}

// Try extracts from a page and validates its items, and stores nothing. If the
// snapshot names no kind of page, the kind that fits it best is taken.
// It also returns the snapshot as it should be kept.
func (reader *Reader) Try(snapshot Snapshot) (Trial, Snapshot, error) {
	names := reader.KindNames()
	if snapshot.Page != "" {
		if reader.Kinds[snapshot.Page] == nil {
			return Trial{}, snapshot, fmt.Errorf("unknown page %q%s", snapshot.Page, problem.Suggest(snapshot.Page, names))
		}
		names = []string{snapshot.Page}
	}
	best, err := Trial{}, errors.New("the pipeline has no pages")
	for _, snapshot.Page = range names {
		trial, trialErr := reader.tryAs(snapshot)
		if trialErr == nil && (err != nil || trial.fit() > best.fit()) {
			best, err = trial, nil
		} else if err != nil {
			err = trialErr
		}
	}
	if err != nil {
		return Trial{}, snapshot, err
	}
	snapshot.Page = best.Page
	return best, reader.ForKeeping(snapshot), nil
}

// fit scores a trial: fields that matched count for much more than links.
func (t Trial) fit() int {
	score := min(len(t.Links), 9)
	for _, item := range t.Items[:min(len(t.Items), 1)] {
		for _, field := range item.Fields {
			score += 10 * min(len(field.Matches), 1)
		}
		score -= 10 * len(item.Errors)
		score = max(score, 1)
	}
	return score
}

func (reader *Reader) tryAs(snapshot Snapshot) (Trial, error) {
	request := cmp.Or(snapshot.Sent, &journal.Call{URL: snapshot.URL}).Request()
	request.Page, request.Carry = snapshot.Page, snapshot.Carry
	request = reader.Identify(request)
	address, err := weburl.ParseWritten(reader.Secrets.Reveal(snapshot.URL))
	if err != nil {
		return Trial{}, err
	} else if reader.Kinds[snapshot.Page].IsRendered() {
		address += weburl.Fragment(snapshot.URL)
	}
	if target := fetch.RefreshTarget(address, snapshot.Header, snapshot.Body, reader.Encoding); target != "" {
		return Trial{}, fmt.Errorf("it only redirects to %s", reader.Secrets.Hide(target))
	}
	found, err := reader.Read(request, address, snapshot, &Models{})
	if err != nil {
		return Trial{}, err
	}
	trial := Trial{URL: snapshot.URL, Page: snapshot.Page, Items: []TrialItem{}, Links: []TrialLink{}}
	for _, row := range found.Rows {
		t := reader.Types[row.Item]
		values, failures := t.Validator.Row(row.Fields)
		if row.Failure != nil {
			failures = []items.FieldError{*row.Failure}
		}
		item := TrialItem{Item: row.Item, Errors: failures}
		for i, field := range t.Fields {
			item.Fields = append(item.Fields, TrialField{field.Name, textsOf(row.Fields[i]), values[i]})
		}
		for _, extra := range row.Extra {
			item.Undeclared = append(item.Undeclared, extra.Name)
		}
		trial.Items = append(trial.Items, item)
	}
	listed := map[journal.ID]bool{}
	for _, link := range found.Links {
		if link := reader.Identify(link.Request()); !listed[link.ID] {
			listed[link.ID], trial.Links = true, append(trial.Links, reader.tryLink(snapshot.Page, link))
		}
	}
	if reader.Kinds[snapshot.Page].paginate != nil {
		result := NewResult(request)
		reader.addNextPage(request, found, result)
		for link := range result.Links.All {
			trial.Links = append(trial.Links, TrialLink{Call: link.Call(), Page: link.Page, Next: true, Request: link})
		}
	}
	whole := reader.inspection(request, address, snapshot)
	trial.Notes, trial.Empty = whole.explain(found)
	trial.Replies = whole.tryReplies(trial.Items)
	trial.Direct = whole.kind.directLines(trial.Replies)
	return trial, nil
}

func textsOf(raw items.Raw) []string {
	texts := []string{}
	for _, match := range raw {
		texts = append(texts, match.Text)
	}
	return texts
}

// tryLink converts what a link carries as the next page's item would. A field that it does not declare stays text.
func (reader *Reader) tryLink(from string, link journal.Request) TrialLink {
	tried := TrialLink{Call: link.Call(), Page: link.Page, Filtered: reader.Refuses(link), Request: link}
	names := slices.Sorted(maps.Keys(link.Carry))
	for _, follow := range reader.Kinds[from].follows {
		if follow.page == link.Page && link.Carry != nil {
			names = append(names, follow.carry...)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		raw, field := link.Carry[name], TrialField{Name: name}
		field.Matches = textsOf(raw)
		if t := reader.Kinds[link.Page].item; t != nil && t.Index(name) >= 0 {
			alone := make([]items.Raw, len(t.Fields))
			alone[t.Index(name)] = raw
			values, failures := t.Validator.Row(alone)
			field.Value = values[t.Index(name)]
			tried.Errors = append(tried.Errors, slices.DeleteFunc(failures, func(failure items.FieldError) bool { return failure.Field != name || raw == nil })...)
		} else if raw != nil {
			field.Value = items.TextValue(strings.Join(field.Matches, ", "))
		}
		tried.Carried = append(tried.Carried, field)
	}
	return tried
}
