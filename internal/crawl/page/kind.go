package page

import (
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/crawl/rows"
	"github.com/crawlgate/crawlgate/items"
)

// Kind is a compiled kind of page. A row's matches are held in slots: first the item's
// fields, then the fields that only serve others or are carried on.
type Kind struct {
	name      string
	item      *rows.Type // nil if the page only leads on
	format    extract.Format
	isEither  bool             // no selector says whether its pages are JSON or HTML; format is then Markup
	queries   []*extract.Query // all of its selectors
	where     *extract.Query
	rows      *extract.Query
	empty     *extract.Query
	slots     []string
	slotOf    map[string]int
	selected  []selectedField // a field comes after the one that it reads
	byName    map[string]int  // the members of a JSON row: the slot that each fills, or -1 where a selector reads it
	keySlots  []int           // the slots that tell one row from another, whichever page it is on
	keyIsWeak bool            // an expression has mixed the page into it, so the rows' text must tell them apart
	watched   []watchedField
	label     string // its name in the stats of what is watched
	jsonRows  bool
	hasForms  bool
	trimmer   *extract.Trimmer
	follows   []follow
	paginate  *pagination
	render    *rendering // nil if it needs no browser
	parse     func(*Reading) error
	// IsPerishable is set where the same page gives other values on another day, as "3 days ago" does.
	IsPerishable bool
	LeadsTo      []string // the item types that this page and those beyond it yield
}

type selectedField struct {
	query   *extract.Query
	slot    int
	choices []string // the stats of its list of selectors, but for the last
}

// watchedField is one that an expression reads, and whose coverage the stored items do not show.
type watchedField struct{ name, stat string }

type follow struct {
	query *extract.Query // finds the URLs, or the forms
	send  sending
	page  string
	carry []string
	kinds []items.Kind // of the carried fields
	// completes is set where the next page yields this row's item, so this one must not.
	completes bool
}

// perRow reports whether a link is looked for in each row, and not once on the page.
func (f follow) perRow() bool { return len(f.carry) > 0 || f.query.Reads != nil || f.send.readsRow }

func (kind *Kind) isItemField(slot int) bool {
	return kind.item != nil && slot >= 0 && slot < len(kind.item.Fields)
}

// arrays says how a slot that is read by name takes a JSON array.
func (kind *Kind) arrays(slot int) extract.Arrays {
	switch {
	case !kind.isItemField(slot) || kind.item.Fields[slot].List:
		return extract.Spread
	case kind.item.Fields[slot].Kind == items.JSON:
		return extract.Keep
	}
	return extract.Unwrap
}

// carries reports whether any of the page's links hands the field on.
func (kind *Kind) carries(field string) bool {
	return slices.ContainsFunc(kind.follows, func(link follow) bool { return slices.Contains(link.carry, field) })
}

// Reads reports whether the page carries a field on, or makes anything of it.
func (kind *Kind) Reads(field string) bool {
	return kind.carries(field) || slices.ContainsFunc(kind.queries, func(query *extract.Query) bool { return slices.Contains(query.Reads, field) })
}

// listing returns the queries that find a page's entries: its rows, or else its links to other kinds of page, or else all its links.
// aside holds those of its links that are no entries.
func (kind *Kind) listing() (entries, aside []*extract.Query) {
	for _, link := range kind.follows {
		if link.page == kind.name && !link.perRow() {
			aside = append(aside, link.query)
		} else if kind.item == nil {
			entries = append(entries, link.query)
		}
	}
	switch {
	case kind.rows != nil:
		return []*extract.Query{kind.rows}, aside
	case kind.item == nil && entries == nil:
		return aside, nil
	}
	return entries, aside
}

// hasCondition reports whether the page's selector takes only some entries of its list.
func (kind *Kind) hasCondition() bool {
	entries, _ := kind.listing()
	return slices.ContainsFunc(entries, (*extract.Query).HasCondition)
}

// Unwanted reports whether a response is a file, such as a PDF or an image, that selectors cannot read.
func (kind *Kind) Unwanted(contentType string) bool {
	mediaType, _, _ := strings.Cut(strings.ToLower(contentType), ";")
	readable := mediaType == "" || strings.HasPrefix(mediaType, "text/") || strings.HasSuffix(mediaType, "gzip") ||
		strings.HasPrefix(mediaType, "application/") && (strings.HasSuffix(mediaType, "xml") || strings.Contains(mediaType, "json") || strings.Contains(mediaType, "javascript"))
	return !readable && (kind.format == extract.Markup || kind.format == extract.JSON && !strings.Contains(mediaType, "octet-stream"))
}

// Format returns how a response is parsed.
func (kind *Kind) Format() extract.Format {
	if kind.isEither {
		return extract.Either
	}
	return kind.format
}

// Fields returns the names of the fields that a row fills: the item's, and those that serve others or are carried on.
func (kind *Kind) Fields() []string { return kind.slots }

// Takes reports whether the page has a use for a value that is carried to it.
func (kind *Kind) Takes(name string) bool {
	_, known := kind.slotOf[name]
	return known || kind.parse != nil
}

// Item returns the item type that the page yields, or nil.
func (kind *Kind) Item() *rows.Type { return kind.item }

// HasCallback reports whether reading the page runs a user's code, which may wait for something.
func (kind *Kind) HasCallback() bool { return kind.parse != nil }

// IsIncremental reports whether its pagination ends at what was loaded before.
func (kind *Kind) IsIncremental() bool { return kind.paginate != nil && kind.paginate.untilKnown }
