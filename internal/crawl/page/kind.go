package page

import (
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/outline"
	"github.com/crawlgate/crawlgate/internal/crawl/rows"
	"github.com/crawlgate/crawlgate/items"
)

// Kind is a compiled kind of page. A row's matches are held in slots: first the item's
// fields, then the fields that only serve others or are carried on.
type Kind struct {
	name     string
	item     *rows.Type // nil if the page only leads on
	format   extract.Format
	queries  []*extract.Query // all of its selectors
	rows     *extract.Query
	empty    *extract.Query
	slots    []string
	slotOf   map[string]int
	selected []selectedField // a field comes after the one that it reads
	byName   map[string]int  // the members of a JSON row: the slot that each fills, or -1 where a selector reads it
	keySlots []int           // the slots that tell one row from another, whichever page it is on
	jsonRows bool
	trimmer  *extract.Trimmer
	follows  []follow
	paginate *pagination
	parse    func(*Reading) error
	LeadsTo  []string // the item types that this page and those beyond it yield
}

type selectedField struct {
	query      *extract.Query
	slot, from int // from is -1 unless the query reads another field
}

type follow struct {
	query *extract.Query
	page  string
	carry []string
	kinds []items.Kind // of the carried fields
	// completes is set where the next page yields this row's item, so this one must not.
	completes bool
}

// perRow reports whether a link is looked for in each row, and not once on the page.
func (f follow) perRow() bool { return len(f.carry) > 0 || f.query.Field() != "" }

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

// isBarren reports whether a page gave no row, and no link but to its own kind where it should lead to another.
func (kind *Kind) isBarren(found *Yield) bool {
	leadsOn := kind.item == nil && kind.parse == nil && slices.ContainsFunc(kind.follows, func(link follow) bool { return link.page != kind.name })
	return found.Entries == 0 || leadsOn && !slices.ContainsFunc(found.Links, func(link journal.Request) bool { return link.Page != kind.name })
}

// isList reports whether pages of this kind list many things, so that one may have none.
func (kind *Kind) isList(models []*outline.Outline) bool {
	return kind.item == nil || kind.paginate != nil || slices.ContainsFunc(models, func(model *outline.Outline) bool { return kind.rows != nil && model.Rows > 1 })
}

// looksLikeList is isList for when no page has been read: a pager or a condition on the rows shows it.
func (kind *Kind) looksLikeList() bool {
	_, pager := kind.listing()
	return kind.isList(nil) || kind.rows != nil && (pager != nil || kind.hasCondition())
}

func (kind *Kind) saysEmpty(root extract.Node) bool {
	if kind.empty == nil {
		return false
	}
	found, matched := kind.empty.Find(root, nil)
	return matched && (len(found) == 0 || found[0].Text != "false")
}

// judge says why a page of this kind gave nothing.
func (kind *Kind) judge(o *outline.Outline, models []*outline.Outline) (verdict outline.Verdict, why string) {
	verdict, why = o.Judge(models, kind.hasCondition())
	if verdict == outline.Unclear && kind.empty != nil && o.Links == 0 {
		return outline.Foreign, "`empty` does not match on it"
	}
	return verdict, why
}

// addVerdict gives a page without rows its verdict.
func (kind *Kind) addVerdict(found *Yield, models []*outline.Outline) {
	if found.Entries > 0 || found.Outline == nil {
		return
	}
	found.Verdict, _ = kind.judge(found.Outline, models)
	if found.Verdict == outline.Sifted && !found.Sifted {
		found.Sifted, found.Digest = true, found.Outline.Text
	}
}

// Unwanted reports whether a response is a file, such as a PDF or an image, that selectors cannot read.
func (kind *Kind) Unwanted(contentType string) bool {
	mediaType, _, _ := strings.Cut(strings.ToLower(contentType), ";")
	readable := mediaType == "" || strings.HasPrefix(mediaType, "text/") || strings.HasSuffix(mediaType, "gzip") ||
		strings.HasPrefix(mediaType, "application/") && (strings.HasSuffix(mediaType, "xml") || strings.Contains(mediaType, "json") || strings.Contains(mediaType, "javascript"))
	return !readable && (kind.format == extract.Markup || kind.format == extract.JSON && !strings.Contains(mediaType, "octet-stream"))
}

// Item returns the item type that the page yields, or nil.
func (kind *Kind) Item() *rows.Type { return kind.item }

// HasCallback reports whether reading the page runs a user's code, which may wait for something.
func (kind *Kind) HasCallback() bool { return kind.parse != nil }

// IsIncremental reports whether its pagination ends at what was loaded before.
func (kind *Kind) IsIncremental() bool { return kind.paginate != nil && kind.paginate.untilKnown }
