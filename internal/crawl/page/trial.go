package page

import (
	"errors"
	"fmt"
	"slices"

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
	URL      string `json:"url"`
	Page     string `json:"page"`
	Next     bool   `json:"next,omitempty"`     // it is the pagination's next page
	Filtered string `json:"filtered,omitempty"` // the stat under which it would be filtered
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
	request := reader.Identify(journal.Request{URL: snapshot.URL, Page: snapshot.Page, Carry: snapshot.Carry})
	address, err := weburl.ParseWritten(reader.Secrets.Reveal(snapshot.URL))
	if err != nil {
		return Trial{}, err
	}
	if target := fetch.RefreshTarget(address, snapshot.Header, snapshot.Body, reader.Encoding); target != "" {
		return Trial{}, fmt.Errorf("it only redirects to %s", reader.Secrets.Hide(target))
	}
	found, err := reader.extract(request, address, snapshot)
	if err != nil {
		return Trial{}, err
	}
	trial := Trial{URL: snapshot.URL, Page: snapshot.Page, Items: []TrialItem{}, Links: []TrialLink{}}
	for _, row := range found.Rows {
		t := reader.Types[row.Item]
		values, failures := t.Validator.Row(row.Fields)
		item := TrialItem{Item: row.Item, Errors: failures}
		for i, field := range t.Fields {
			matches := []string{}
			for _, match := range row.Fields[i] {
				matches = append(matches, match.Text)
			}
			item.Fields = append(item.Fields, TrialField{field.Name, matches, values[i]})
		}
		for _, extra := range row.Extra {
			item.Undeclared = append(item.Undeclared, extra.Name)
		}
		trial.Items = append(trial.Items, item)
	}
	for _, link := range found.Links {
		if listed := (TrialLink{URL: link.URL, Page: link.Page, Filtered: reader.Refuses(link)}); !slices.Contains(trial.Links, listed) {
			trial.Links = append(trial.Links, listed)
		}
	}
	if reader.Kinds[snapshot.Page].paginate != nil {
		next := NewResult(request)
		reader.addNextPage(request, found, next)
		for _, link := range next.Links {
			trial.Links = append(trial.Links, TrialLink{URL: link.URL, Page: link.Page, Next: true})
		}
	}
	return trial, nil
}
