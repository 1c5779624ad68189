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

func (p *Kind) isItemField(slot int) bool {
	return p.item != nil && slot >= 0 && slot < len(p.item.Fields)
}

// arrays says how a slot that is read by name takes a JSON array.
func (p *Kind) arrays(slot int) extract.Arrays {
	switch {
	case !p.isItemField(slot) || p.item.Fields[slot].List:
		return extract.Spread
	case p.item.Fields[slot].Kind == items.JSON:
		return extract.Keep
	}
	return extract.Unwrap
}

// carries reports whether any of the page's links hands the field on.
func (p *Kind) carries(field string) bool {
	return slices.ContainsFunc(p.follows, func(link follow) bool { return slices.Contains(link.carry, field) })
}

// listing returns the queries that find a page's entries: its rows, or else its links to other kinds of page, or else all its links.
// aside holds those of its links that are no entries.
func (p *Kind) listing() (entries, aside []*extract.Query) {
	for _, link := range p.follows {
		if link.page == p.name && !link.perRow() {
			aside = append(aside, link.query)
		} else if p.item == nil {
			entries = append(entries, link.query)
		}
	}
	switch {
	case p.rows != nil:
		return []*extract.Query{p.rows}, aside
	case p.item == nil && entries == nil:
		return aside, nil
	}
	return entries, aside
}

// hasCondition reports whether the page's selector takes only some entries of its list.
func (p *Kind) hasCondition() bool {
	entries, _ := p.listing()
	return slices.ContainsFunc(entries, (*extract.Query).HasCondition)
}

// isBarren reports whether a page gave no row, and no link but to its own kind where it should lead to another.
func (p *Kind) isBarren(found *Yield) bool {
	leadsOn := p.item == nil && p.parse == nil && slices.ContainsFunc(p.follows, func(link follow) bool { return link.page != p.name })
	return found.Entries == 0 || leadsOn && !slices.ContainsFunc(found.Links, func(link journal.Request) bool { return link.Page != p.name })
}

// isList reports whether pages of this kind list many things, so that one may have none.
func (p *Kind) isList(models []*outline.Outline) bool {
	return p.item == nil || p.paginate != nil || slices.ContainsFunc(models, func(model *outline.Outline) bool { return p.rows != nil && model.Rows > 1 })
}

func (p *Kind) saysEmpty(root extract.Node) bool {
	if p.empty == nil {
		return false
	}
	found, matched := p.empty.Find(root, nil)
	return matched && (len(found) == 0 || found[0].Text != "false")
}

// judge says why a page of this kind gave nothing.
func (p *Kind) judge(o *outline.Outline, models []*outline.Outline) (verdict outline.Verdict, why string) {
	verdict, why = o.Judge(models, p.hasCondition())
	if verdict == outline.Unclear && p.empty != nil && o.Links == 0 {
		return outline.Foreign, "`empty` does not match on it"
	}
	return verdict, why
}

// addVerdict gives a page without rows its verdict.
func (p *Kind) addVerdict(found *Yield, models []*outline.Outline) {
	if found.Entries > 0 || found.Outline == nil {
		return
	}
	found.Verdict, _ = p.judge(found.Outline, models)
	if found.Verdict == outline.Sifted && !found.Sifted {
		found.Sifted, found.Digest = true, found.Outline.Text
	}
}

// Unwanted reports whether a response is a file, such as a PDF or an image, that selectors cannot read.
func (p *Kind) Unwanted(contentType string) bool {
	mediaType, _, _ := strings.Cut(strings.ToLower(contentType), ";")
	readable := mediaType == "" || strings.HasPrefix(mediaType, "text/") || strings.HasSuffix(mediaType, "gzip") ||
		strings.HasPrefix(mediaType, "application/") && (strings.HasSuffix(mediaType, "xml") || strings.Contains(mediaType, "json") || strings.Contains(mediaType, "javascript"))
	return !readable && (p.format == extract.Markup || p.format == extract.JSON && !strings.Contains(mediaType, "octet-stream"))
}

// Item returns the item type that the page yields, or nil.
func (p *Kind) Item() *rows.Type { return p.item }

// HasCallback reports whether reading the page runs a user's code, which may wait for something.
func (p *Kind) HasCallback() bool { return p.parse != nil }

// IsIncremental reports whether its pagination ends at what was loaded before.
func (p *Kind) IsIncremental() bool { return p.paginate != nil && p.paginate.untilKnown }
