package page

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"time"

	"github.com/andybalholm/cascadia"
	"github.com/zeebo/xxh3"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/rows"
	"github.com/crawlgate/crawlgate/items"
)

// A value that only holds the place of one.
var placeholder = regexp.MustCompile(`(?i)^(loading|please wait)[\w ,]{0,30}(\.\.\.|…)$`)

// sighting is a look at a page that may still be loading. It runs no callback, and counts nothing.
type sighting struct {
	fetch.Sight
	reading *Reading
	found   []extract.Node // the rows
	repeats map[uint64]uint64
}

func (reader *Reader) newSighting(request journal.Request, response *fetch.Response) *sighting {
	address := response.Request.URL
	reading := reader.newReading(request, address, Snapshot{Header: response.Header, Body: response.Body, FetchedAt: time.Now().UTC().Truncate(time.Hour)})
	reading.document.Trimmer = nil // wait may look anywhere
	return &sighting{reading: reading, repeats: map[uint64]uint64{}}
}

var formParts = cascadia.MustCompile("form, input, button, option, textarea")

// extractAll runs each selector on the page and on each of its rows.
func (reader *Reader) extractAll(request journal.Request, response *fetch.Response) (texts []string) {
	s := reader.newSighting(request, response)
	_ = Guard(func() error { // the reading will fail in the same way
		err := s.look()
		kind, row := s.reading.kind, &s.reading.row
		for _, in := range append(s.found, s.reading.document.Root()) {
			row.fill(in, &rows.Found{})
			for _, query := range kind.queries {
				if query != kind.rows {
					matches, _ := query.Find(in, row)
					for _, match := range matches {
						texts = append(texts, match.Text)
					}
				}
			}
		}
		if kind.hasForms { // they send what no selector names
			for _, part := range cascadia.QueryAll(s.reading.document.Tree(), formParts) {
				texts = append(texts, fmt.Sprint(part.Attr))
				if part.FirstChild != nil {
					texts = append(texts, part.FirstChild.Data)
				}
			}
		}
		return err
	})
	return append(texts, s.Values...)
}

func (reader *Reader) look(request journal.Request, response *fetch.Response) fetch.Sight {
	s := reader.newSighting(request, response)
	if err := Guard(s.look); err != nil { // the reading will fail in the same way
		return fetch.Sight{Match: fetch.Complete}
	}
	return s.Sight
}

func (s *sighting) look() error {
	reading, kind := s.reading, s.reading.kind
	if err := reading.document.Parse(reading.Snapshot.Body, extract.Markup, ""); err != nil {
		return err
	}
	root := reading.document.Root()
	if kind.empties().saysEmpty(root, &reading.row) {
		s.Match = fetch.Complete
		return nil
	}
	s.found = []extract.Node{root}
	if kind.rows != nil {
		s.found = extract.WithoutHeaders(kind.rows.Rows(root, &reading.row), kind.queries)
	}
	for _, in := range s.found {
		s.addRow(in)
	}
	reading.row.slots = nil
	for _, link := range kind.follows {
		if !link.perRow() && !link.send.isForm {
			hrefs, _ := link.query.Find(root, &reading.row)
			s.addLinks(link, hrefs)
		}
	}
	if kind.format == extract.Unparsed { // only a callback knows what it needs
		s.Match, s.Digest = fetch.LacksOptional, xxh3.HashString(root.Text())
	}
	if wait := kind.render.wait; wait != nil {
		if s.IsVouchedFor, s.Awaited = wait.Says(root, nil), ""; !s.IsVouchedFor {
			s.Awaited = fmt.Sprintf("wait: %q matches nothing", wait.Source())
		}
	}
	return nil
}

func (s *sighting) addRow(in extract.Node) {
	kind, row := s.reading.kind, &s.reading.row
	found := rows.Found{Blank: kind.rows == nil}
	if isWall := row.fill(in, &found); isWall || found.Blank {
		return
	}
	match, all, key := fetch.Complete, xxh3.New(), xxh3.New()
	s.Last = s.Last[:0]
	for slot, raw := range row.slots {
		if isBlank(raw) || raw[0].Default {
			match = min(match, fetch.LacksOptional)
		}
		if isBlank(raw) && kind.isItemField(slot) && kind.item.Validator.Requires(slot) && slices.ContainsFunc(kind.selected, func(f selectedField) bool { return f.slot == slot }) {
			match = fetch.LacksRequired
		}
		for _, value := range raw {
			_, _ = all.WriteString(value.Text + "\x00") // a hash takes all
			s.Last = append(s.Last, value.Text)
			if slices.Contains(kind.keySlots, slot) {
				_, _ = key.WriteString(value.Text + "\x00")
			}
			if s.Values = append(s.Values, value.Text); placeholder.MatchString(value.Text) {
				s.Awaited = fmt.Sprintf("the field %s still says %q", kind.slots[slot], value.Text)
			}
		}
	}
	s.Match, s.Digest = max(s.Match, match), s.Digest+all.Sum64()
	if kind.rows != nil && kind.keySlots != nil {
		s.addEntry(key.Sum64())
	} else if kind.rows != nil {
		s.addEntry(xxh3.HashString(in.Text()))
	}
}

func (s *sighting) addLinks(link follow, hrefs items.Raw) {
	kind := s.reading.kind
	if entries, _ := kind.listing(); kind.rows != nil || !slices.Contains(entries, link.query) {
		return
	}
	for _, href := range hrefs {
		s.Match = fetch.Complete
		s.addEntry(xxh3.HashString(href.Text))
		s.Values = append(s.Values, href.Text)
		s.Last = append(s.Last[:0], href.Text, path.Base(href.Text)) // an API may give only the id
	}
}

// addEntry tells equal rows apart by their number.
func (s *sighting) addEntry(hash uint64) {
	s.repeats[hash]++
	s.Rows, s.Digest = append(s.Rows, hash+s.repeats[hash]), s.Digest+hash
}
