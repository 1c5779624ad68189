package search

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/items"
)

// This file finds the list that a person's examples are from, and a selector for its rows.

// IsAbout reports whether a value is the page's title or main heading.
func (g Guesser) IsAbout(ctx context.Context, value Sought) bool {
	return slices.ContainsFunc(g.Whole().spotsOf(ctx, value), func(at standing) bool {
		inHeading := at.element != nil && at.attribute == "" && (at.element.DataAtom == atom.Title || at.element == g.Heading() && len(g.listOf(model{element: at.element})) == 1)
		return inHeading && len(value.Want.Text())*4 > len(at.Text)
	})
}

// RowsAround returns a selector for the rows of a page, if the values stand in one entry of a list. own is that entry's position.
// The selector is nil for a page that is about one thing.
func (g Guesser) RowsAround(ctx context.Context, values []Sought) (rows *extract.Selector, own int) {
	if slices.ContainsFunc(values, func(value Sought) bool { return g.IsAbout(ctx, value) }) {
		return nil, 0
	}
	spots := g.anchors(ctx, values)
	var best []*html.Node
	var smallest *html.Node
	tried := map[*html.Node]bool{}
	for _, at := range spots {
		if at.member != nil || at.element == nil || len(values) == 1 && g.isLabelled(at.element) {
			continue
		}
		// A value may be mentioned elsewhere too, and then only a whole section has them all.
		if entry, list := g.listAround(ctx, at.element, values, tried); list != nil && (best == nil || len(g.text(entry)) < len(g.text(smallest))) {
			best, smallest = list, entry
		}
	}
	if best != nil {
		rows = g.selectorOf(best)
		return rows, max(0, slices.IndexFunc(g.Rows(rows), func(row Scope) bool { return row.Node.Element() == smallest }))
	}
	for _, at := range spots {
		for inside := at.member; inside != nil && inside.parent != nil; inside = inside.parent {
			if at.member = inside; inside.value.IsObject() && inside.parent.value.IsArray() {
				rows = new(slices.MinFunc(namer{Scope: g.Whole()}.sources(at.spot, true, false), byCost).Selector)
				found := g.Rows(rows)
				if own = slices.IndexFunc(found, func(row Scope) bool { return row.holdsAll(ctx, values) }); own >= 0 && len(found) > 1 {
					return rows, own
				}
			}
		}
	}
	return nil, 0
}

func (s Scope) holdsAll(ctx context.Context, values []Sought) bool {
	return !slices.ContainsFunc(values, func(value Sought) bool { return !s.Holds(ctx, value) })
}

// anchors returns the spots from which to look for an entry. Side matter, such as a table of contents, counts only if a value stands nowhere else.
func (g Guesser) anchors(ctx context.Context, values []Sought) []standing {
	var all, main []standing
	isAside := false
	for _, value := range values {
		spots := g.Whole().spotsOf(ctx, value)
		// A text that differs in case is rather a mention.
		if differs := func(at standing) bool { return !strings.Contains(at.Text, value.Want.Text()) }; value.Kind == items.String &&
			slices.ContainsFunc(spots, func(at standing) bool { return at.doubt == 0 && at.isShown() && !differs(at) }) {
			spots = slices.DeleteFunc(spots, differs)
		}
		all = append(all, spots...)
		spots = slices.DeleteFunc(spots, func(at standing) bool { return at.doubt > 0 })
		main, isAside = append(main, spots...), isAside || len(spots) == 0
	}
	if isAside {
		main = all
	}
	slices.SortStableFunc(main, func(a, b standing) int { return remoteness(a.spot) - remoteness(b.spot) })
	if len(values) == 1 { // a teaser may have the same value
		return main[:min(1, len(main))]
	}
	return main
}

// remoteness orders the places from which a person may have copied a value: a text of its own, a sentence, an attribute, and data.
func remoteness(at spot) int {
	const sentence = 40 // bytes
	if at.member != nil || at.source != nil {
		return 3
	} else if at.attribute != "" {
		return 2
	}
	for above, n := at.element.Parent, 0; above != nil && n < 3; above, n = above.Parent, n+1 {
		if len(ownText(above)) > sentence {
			return 1
		}
	}
	return 0
}

// isLabelled reports whether an element is one of a thing's properties. What stands before a cell under a header is no label, but another value.
func (g Guesser) isLabelled(element *html.Node) bool {
	const mostProperties = 40
	for above := element; above.Parent != nil; above = above.Parent {
		cells, siblings := len(childrenOf(above)), len(childrenOf(above.Parent))
		isInColumn := above.DataAtom == atom.Tr && cells > 1 && (g.headersOf(above.Parent) != "" || cells%2 == 1 || siblings > mostProperties)
		if isInColumn || above.DataAtom == atom.Dt || above.DataAtom == atom.Dd && siblings > 2*mostProperties {
			return false
		}
	}
	return element.DataAtom != atom.A && len(namer{Scope: g.Whole()}.labels(element)) > 0
}

// listAround returns the innermost entry around an element that holds all the values, and its list.
func (g Guesser) listAround(ctx context.Context, element *html.Node, values []Sought, tried map[*html.Node]bool) (entry *html.Node, list []*html.Node) {
	for above := element; above.Parent != nil && !tried[above] && ctx.Err() == nil; above = above.Parent {
		entry, tried[above] = above, above != element
		if entry.DataAtom == atom.Dd && len(values) == 1 {
			for entry.DataAtom != atom.Dt && elementBefore(entry) != nil {
				entry = elementBefore(entry)
			}
		}
		if !mayHold(entry, element, len(values)) || !g.scopeOf(entry).holdsAll(ctx, values) {
			continue
		}
		m := g.modelOf(ctx, entry, values)
		list = g.listOf(m)
		siblings, alike := 0, 0
		for _, other := range list {
			if other != entry && other.Parent == entry.Parent {
				siblings++
			}
			if other != entry && m.partsIn(other, m.parts) > 0 {
				alike++
			}
		}
		// An entry may be alone in its group, but so is each part of an entry.
		isAlone := siblings == 0 && (len(list) < 3 || !isListItem(entry) && entry.DataAtom != atom.Dl)
		if alike > 0 && !isAlone {
			return entry, list
		}
	}
	return nil, nil
}

// mayHold reports whether the values may be the fields of an entry, where one of them stands in element.
func mayHold(entry, element *html.Node, values int) bool {
	switch {
	case beginsEntry(entry):
		return true
	case entry.DataAtom == atom.Section && !mayBeEntry(entry): // one paragraph does not make an article a list
		return values > 1 || slices.ContainsFunc(childrenOf(entry), func(child *html.Node) bool { return heading.MatchString(child.Data) && contains(child, element) })
	}
	return mayBeEntry(entry) && (values > 1 || entry != element || isListItem(entry) || entry.DataAtom == atom.A)
}

// beginsEntry reports whether an element is one of several terms or headings that stand side by side with what they introduce.
func beginsEntry(element *html.Node) bool {
	if element.DataAtom == atom.Tr {
		return false
	}
	sequel := sequelOf(element)
	return slices.ContainsFunc(childrenOf(element.Parent), func(other *html.Node) bool {
		if other == element || other.Data != element.Data || sequel == nil && element.DataAtom != atom.Dt {
			return false
		}
		return sequel == nil || !slices.Equal(sequelOf(other), sequel)
	})
}

// modelOf notes the innermost element of an entry that shows each value.
func (g Guesser) modelOf(ctx context.Context, entry *html.Node, values []Sought) model {
	m := model{element: entry}
	for _, value := range values {
		var part *html.Node
		for _, at := range g.scopeOf(entry).spotsOf(ctx, value) {
			if at.element != nil && (part == nil || contains(part, at.element)) {
				part = at.element
			}
		}
		if part != nil {
			m.parts = append(m.parts, part)
		}
	}
	if m.parts == nil {
		m.parts = []*html.Node{entry}
	}
	return m
}

// selectorOf returns the most lasting selector for just these rows or, if there is none, the one that finds the fewest others too.
func (g Guesser) selectorOf(rows []*html.Node) *extract.Selector {
	const filterCost, mostNarrowed = plainTagCost, 30
	n := namer{Scope: g.Whole()}
	isRow := map[*html.Node]bool{}
	for _, row := range rows {
		isRow[row] = true
	}
	// others returns what a selector finds beside the rows, and whether it finds all of those.
	others := func(css string) (found []*html.Node, hasAll bool) {
		matches := g.Rows(&extract.Selector{CSS: css})
		for _, match := range matches {
			if !isRow[match.Node.Element()] {
				found = append(found, match.Node.Element())
			}
		}
		return found, len(matches)-len(found) == len(rows)
	}
	var best part
	fewest, narrowed := -1, 0
	for _, css := range slices.Concat(cheapest(n.selectors(rows[0]), 4*mostCandidates), n.byHeader(rows[0]), n.names(rows[0])) {
		if css.cost += css.fragility; fewest == 0 && css.cost >= best.cost {
			continue
		}
		extra, hasAll := others(css.text)
		if !hasAll {
			continue
		}
		if len(extra) > 0 && (narrowed < mostNarrowed || len(extra) < fewest) {
			narrowed++
			for _, filter := range filtersFor(rows[0], extra) {
				if len(extra) == 0 {
					break
				} else if left, hasAll := others(css.text + filter); hasAll && len(left) < len(extra) {
					css.text, css.cost, extra = css.text+filter, css.cost+filterCost, left
				}
			}
		}
		if fewest < 0 || cmp.Or(len(extra)-fewest, css.cost-best.cost) < 0 {
			best, fewest = css, len(extra)
		}
	}
	return &extract.Selector{CSS: cmp.Or(best.text, rows[0].Data)}
}

// byHeader returns selectors for a table's rows, which name the table by one of its columns.
func (n namer) byHeader(row *html.Node) (found []part) {
	if row.DataAtom != atom.Tr {
		return nil
	}
	for _, header := range n.columns(row) {
		if plainText.MatchString(header.Column) {
			found = append(found, part{text: `table:has(th:contains("` + header.Column + `")) tr:has(td)`, cost: 2 * plainTagCost})
		}
	}
	return found
}

// InItsColumn ties a selector to the cell in which it matches in one row of a table, if in others it strays into another cell.
func InItsColumn(selector extract.Selector, own Scope, rows []Scope) extract.Selector {
	query, err := extract.Compile(selector, extract.List)
	if err != nil || selector.CSS == "" || own.Node.Element() == nil || own.Node.Element().DataAtom != atom.Tr {
		return selector
	}
	cellIn := func(row Scope) int {
		matches := query.Elements(row.Node)
		return slices.IndexFunc(childrenOf(row.Node.Element()), func(cell *html.Node) bool { return len(matches) > 0 && contains(cell, matches[0]) })
	}
	cells, column := childrenOf(own.Node.Element()), cellIn(own)
	strays := func(row Scope) bool {
		return len(childrenOf(row.Node.Element())) == len(cells) && cellIn(row) >= 0 && cellIn(row) != column
	}
	if column < 0 || !slices.ContainsFunc(rows, strays) {
		return selector
	}
	tied, text := selector, Field{Convert: Text}
	tied.CSS = fmt.Sprintf("%s:nth-child(%d) %s", cells[column].Data, column+1, selector.CSS)
	if !text.Read(tied, own).Equal(text.Read(selector, own)) {
		return selector
	}
	return tied
}

// filtersFor returns CSS that may tell a row from other elements: by what it has, and by what they are or have.
func filtersFor(row *html.Node, others []*html.Node) (filters []string) {
	const mostFilters = 24
	add := func(format, name string) {
		if filter := fmt.Sprintf(format, name); identifier.MatchString(name) && !hashedName.MatchString(name) && len(filters) < mostFilters && !slices.Contains(filters, filter) {
			filters = append(filters, filter)
		}
	}
	if cells := childrenOf(row); row.DataAtom == atom.Tr && len(cells) > 0 {
		add(":has(%s)", cells[len(cells)-1].Data)
		add(":has(%s:nth-child(2))", cells[len(cells)-1].Data)
	}
	for _, other := range others {
		for _, class := range classesOf(other) {
			if len(filters) < mostFilters/3 {
				add(":not(.%s)", class)
			}
		}
	}
	for inside := range elementsIn(row) {
		if inside != row {
			add(":has(%s)", inside.Data)
			add(":has(.%s)", append(classesOf(inside), "")[0])
		}
	}
	return filters
}
