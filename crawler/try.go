package crawler

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/crawlgate/crawlgate/crawler/internal/fetch"
	"github.com/crawlgate/crawlgate/crawler/internal/weburl"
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

// PageNames returns the kinds of page, sorted.
func (c *Crawler) PageNames() []string { return slices.Sorted(maps.Keys(c.pages)) }

// ErrLost is in the error of Fetch where a crawl would not get the page either.
var ErrLost = errors.New("the page would be lost")

// Fetch gets one page as a crawl would, with its login, headers, retries and robots.txt.
// A start URL is sent with its method and body. The snapshot names a kind of
// page only if the URL is a start URL.
func (c *Crawler) Fetch(ctx context.Context, address string) (Snapshot, error) {
	address, err := parseAddress(c.secrets.Reveal(address))
	if err != nil {
		return Snapshot{}, err
	}
	wanted := Request{URL: address}
	for _, s := range c.starts {
		if s.first == address && s.Sitemap == "" {
			for text := range expandRanges(s.Body) {
				wanted = c.identify(Request{URL: address, Method: s.Method, Body: text, Page: s.Page})
				break
			}
			break
		}
	}
	client := c.newClient(ctx)
	defer client.Close()
	response, address, err := c.fetchAlone(ctx, client, hop{address: wanted.URL, method: wanted.Method, body: wanted.Body})
	if ctx.Err() != nil {
		return Snapshot{}, context.Cause(ctx)
	} else if response == nil {
		return Snapshot{}, fmt.Errorf("%w: %w", ErrLost, err)
	}
	return Snapshot{
		URL: c.secrets.HideInRequest(address), Page: wanted.Page, Status: response.Status, Header: response.Header,
		FetchedAt: time.Now().UTC().Truncate(time.Second), Body: response.Body,
	}, nil
}

// fetchAlone takes one request through a crawl's rules without a scheduler. Its host need not be in scope.
func (c *Crawler) fetchAlone(ctx context.Context, client *fetch.Client, first hop) (response *fetch.Response, address string, err error) {
	var own hostSet
	own.addStart(first.address)
	redirects, send, obey := c.pageRedirects(), c.sendWith(client), c.robotsCheck(ctx, client)
	redirects.mayAsk = func(target string) bool { return own.contains(target) || c.scope.contains(target) }
	if err := obey(first.address); err != nil {
		return nil, "", err
	}
	if c.login != nil {
		if err := keepTrying(ctx, *c.spider.Retries, func() error { return c.submitLogin(send) }); err != nil {
			return nil, "", fmt.Errorf("the login failed: %w", err)
		}
	}
	sendIfAllowed := func(h hop) (*fetch.Response, error) {
		if err := obey(h.address); err != nil {
			return nil, err
		}
		return send(h)
	}
	err = keepTrying(ctx, *c.spider.Retries, func() error {
		response, address, err = redirects.follow(sendIfAllowed, first)
		return err
	})
	return response, address, err
}

// robotsCheck returns a function that says why a URL may not be fetched. It reads each origin's robots.txt once.
func (c *Crawler) robotsCheck(ctx context.Context, client *fetch.Client) func(address string) error {
	files := map[string]*robotsFile{}
	return func(address string) error {
		if !*c.spider.Robots {
			return nil
		}
		origin, path := weburl.Split(address)
		if files[origin] == nil {
			files[origin] = new(c.newRobotsFile(origin))
		}
		file := files[origin]
		for file.read.IsZero() {
			pause := file.take(newReply(client.Do(c.robotsRequest(file))))
			if err := sleep(ctx, pause); err != nil {
				return err
			}
		}
		if failure := file.forbids(path); failure != nil {
			return failure
		}
		return nil
	}
}

// Try extracts from a page and validates its items, and stores nothing. If the
// snapshot names no kind of page, the kind that fits it best is taken.
// It also returns the snapshot as it should be kept.
func (c *Crawler) Try(snapshot Snapshot) (Trial, Snapshot, error) {
	names := c.PageNames()
	if snapshot.Page != "" {
		if c.pages[snapshot.Page] == nil {
			return Trial{}, snapshot, fmt.Errorf("unknown page %q%s", snapshot.Page, problem.Suggest(snapshot.Page, names))
		}
		names = []string{snapshot.Page}
	}
	best, err := Trial{}, errors.New("the pipeline has no pages")
	for _, snapshot.Page = range names {
		trial, trialErr := c.tryAs(snapshot)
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
	return best, c.forKeeping(snapshot), nil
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

func (c *Crawler) tryAs(snapshot Snapshot) (Trial, error) {
	request := c.identify(Request{URL: snapshot.URL, Page: snapshot.Page, Carry: snapshot.Carry})
	address, err := parseAddress(c.secrets.Reveal(snapshot.URL))
	if err != nil {
		return Trial{}, err
	}
	if target := refreshTarget(address, snapshot.Header, snapshot.Body, c.spider.Encoding); target != "" {
		return Trial{}, fmt.Errorf("it only redirects to %s", c.secrets.Hide(target))
	}
	found, err := c.read(request, address, snapshot)
	if err != nil {
		return Trial{}, err
	}
	trial := Trial{URL: snapshot.URL, Page: snapshot.Page, Items: []TrialItem{}, Links: []TrialLink{}}
	for _, row := range found.Rows {
		t := c.types[row.Item]
		values, failures := t.validator.Row(row.Fields)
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
		if listed := (TrialLink{URL: link.URL, Page: link.Page, Filtered: c.refuse(link)}); !slices.Contains(trial.Links, listed) {
			trial.Links = append(trial.Links, listed)
		}
	}
	if c.pages[snapshot.Page].paginate != nil {
		next := result{Record: Record{Stats: map[string]int64{}}}
		c.addNextPage(request, found, &next)
		for _, link := range next.links {
			trial.Links = append(trial.Links, TrialLink{URL: link.URL, Page: link.Page, Next: true})
		}
	}
	return trial, nil
}

// FirstOrigin returns the scheme and host of the first start URL, for a page whose own URL is not known.
func (c *Crawler) FirstOrigin() string {
	if len(c.starts) == 0 {
		return "http://localhost"
	}
	origin, _ := weburl.Split(c.starts[0].first)
	return c.secrets.HideInRequest(origin)
}
