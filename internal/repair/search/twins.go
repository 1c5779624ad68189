package search

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
)

// This file tells which elements are entries of one list.

func tagsIn(element *html.Node) (tags []string) {
	for inside := range elementsIn(element) {
		tags = append(tags, inside.Data)
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}

// classesOf leaves out those that only stripe a list.
func classesOf(element *html.Node) []string {
	return slices.DeleteFunc(strings.Fields(classOf(element)), func(name string) bool {
		return slices.Contains([]string{"odd", "even", "first", "last"}, strings.TrimPrefix(name, "row-"))
	})
}

// isListItem reports whether an element's tag says that it is an entry.
func isListItem(element *html.Node) bool {
	return element.DataAtom == atom.Tr || element.DataAtom == atom.Li || element.DataAtom == atom.Dt
}

// areOfAKind compares two elements without what is in them.
func areOfAKind(a, b *html.Node) bool {
	if b.Type != html.ElementNode || a.Data != b.Data {
		return false
	}
	first, second := classesOf(a), classesOf(b)
	return isListItem(a) || len(first)+len(second) == 0 || words(first).meets(second)
}

// areTwins reports whether two elements are of a kind, and have much the same tags in them.
func areTwins(a, b *html.Node) bool {
	if !areOfAKind(a, b) {
		return false
	}
	inA, inB := tagsIn(a), tagsIn(b)
	shared := len(slices.DeleteFunc(slices.Clone(inA), func(tag string) bool { return !slices.Contains(inB, tag) }))
	return shared*2 > max(len(inA), len(inB)) || shared == min(len(inA), len(inB)) && shared > 1
}

// mayBeEntry is false for the parts of an entry or of an article, though they repeat too.
func mayBeEntry(element *html.Node) bool {
	_, hasClass := extract.Attribute(element, "class")
	switch element.DataAtom {
	case atom.Td, atom.Th, atom.Dd, atom.Dt, atom.Pre, atom.Code, atom.Option, atom.Meta, atom.Link, atom.Script, atom.Body, atom.Html, atom.Tbody, atom.Thead:
		return false
	case atom.P, atom.Span, atom.Section, atom.H2, atom.H3, atom.B, atom.Em:
		return hasClass
	}
	return element.Type == html.ElementNode
}

func childrenOf(element *html.Node) []*html.Node {
	return slices.DeleteFunc(slices.Collect(element.ChildNodes()), func(child *html.Node) bool { return child.Type != html.ElementNode })
}

// placeOf counts from 1, among the siblings with the same tag.
func placeOf(element *html.Node) (place int) {
	for before := element; before != nil; before = elementBefore(before) {
		if before.Data == element.Data {
			place++
		}
	}
	return place
}

// sequelOf returns the siblings in which an entry goes on: a term's definitions, what stands under a heading, or a table's second line.
func sequelOf(entry *html.Node) (sequel []*html.Node) {
	if entry == nil || entry.DataAtom != atom.Dt && entry.DataAtom != atom.Tr && !heading.MatchString(entry.Data) {
		return nil
	}
	for next := entry.NextSibling; next != nil; next = next.NextSibling {
		switch {
		case next.Type != html.ElementNode, next.DataAtom == atom.Dt && sequel == nil:
		case entry.DataAtom == atom.Tr:
			if len(classesOf(entry)) == 0 || words(classesOf(entry)).meets(classesOf(next)) || len(childrenOf(next)) == len(childrenOf(entry)) {
				return nil
			}
			return []*html.Node{next}
		case next.Data == entry.Data, heading.MatchString(next.Data) && next.Data < entry.Data:
			return sequel
		default:
			sequel = append(sequel, next)
		}
	}
	return sequel
}

// lineage is the same for two containers that one template writes, however deep in sections each lies.
func lineage(element *html.Node) (steps []string) {
	for ; element != nil; element = element.Parent {
		steps = append(steps, element.Data+"."+digitRun.ReplaceAllString(append(classesOf(element), "")[0], ""))
	}
	return slices.Compact(steps)
}

// model is an entry by which the others of its list are recognised.
type model struct {
	element *html.Node
	parts   []*html.Node // inside it, that hold the examples
}

// counterparts returns what stands in another entry where a part stands in the model.
func (m model) counterparts(part, other *html.Node) (found []*html.Node) {
	if part == m.element {
		return []*html.Node{other}
	}
	for _, parent := range m.counterparts(part.Parent, other) {
		for _, child := range childrenOf(parent) {
			if part.Parent.DataAtom == atom.Tr && child.Data == part.Data && placeOf(child) == placeOf(part) || part.Parent.DataAtom != atom.Tr && areOfAKind(part, child) {
				found = append(found, child)
			}
		}
	}
	return found
}

// partsIn counts the parts that another entry has filled too.
func (m model) partsIn(other *html.Node, parts []*html.Node) (n int) {
	for _, part := range parts {
		likes := m.counterparts(part, other)
		for inside := range elementsIn(other) { // a class names a part wherever it stands
			if classOf(part) != "" && inside.Data == part.Data && classOf(inside) == classOf(part) {
				likes = append(likes, inside)
			}
		}
		if slices.ContainsFunc(likes, func(like *html.Node) bool { return hasText(like) || !hasText(part) }) {
			n++
		}
	}
	return n
}

func hasText(element *html.Node) bool { return !fits(element, new(1)) }

// isEntry tells an entry from a heading, a spacer or another thing among the model's siblings.
func (m model) isEntry(other *html.Node) bool {
	if m.parts == nil || !areOfAKind(m.element, other) {
		return areTwins(m.element, other)
	}
	shared := m.partsIn(other, m.parts)
	switch {
	case other.DataAtom == atom.Tr:
		cells := slices.DeleteFunc(childrenOf(m.element), func(cell *html.Node) bool { return !hasText(cell) })
		isBanner := len(childrenOf(other)) == 1 && len(cells) > 1 && attributeOf(childrenOf(other)[0], "colspan") != ""
		isSecondLine := sequelOf(m.element) != nil && !words(classesOf(m.element)).meets(classesOf(other)) && shared < len(m.parts)
		return !isBanner && !isSecondLine && other.Parent.DataAtom == m.element.Parent.DataAtom && (shared > 0 || m.partsIn(other, cells) == len(cells))
	case isListItem(other):
		return shared > 0 || hasText(other) && (slices.Equal(classesOf(m.element), classesOf(other)) || areTwins(m.element, other))
	}
	return shared == len(m.parts) || areTwins(m.element, other)
}

// vouchesForGroup reports whether an entry is so like the model that its siblings belong to the list too.
func (m model) vouchesForGroup(entry *html.Node) bool {
	return m.partsIn(entry, m.parts) == len(m.parts) || len(classesOf(entry)) > 0 && classOf(entry) == classOf(m.element)
}

// headersOf returns the text of the header of the table that a tbody is part of.
func (g Guesser) headersOf(body *html.Node) string {
	for row := range elementsIn(body.Parent) {
		if row.DataAtom == atom.Tr {
			if cells := childrenOf(row); len(cells) > 1 && cells[len(cells)-1].DataAtom == atom.Th {
				return g.text(row)
			}
			break
		}
	}
	return ""
}

// continues reports whether a list goes on in another container, as where it is split by letter or by section.
func (g Guesser) continues(own, other *html.Node) bool {
	if own.Data != other.Data || g.isAside(own, nil) != g.isAside(other, nil) || own.DataAtom == atom.Tbody && g.headersOf(own) != g.headersOf(other) {
		return false
	}
	return slices.Equal(lineage(own), lineage(other)) || route(own) == route(other) && !g.isAside(other, nil) && areTwins(own, other)
}

// listOf returns the entries of the list that the model is an entry of.
func (g Guesser) listOf(m model) (list []*html.Node) {
	groups := map[*html.Node][]*html.Node{}
	for other := range elementsIn(g.Root().Element()) {
		if other.Data != m.element.Data {
			continue
		}
		group, isKnown := groups[other.Parent]
		if isOwn := other.Parent == m.element.Parent; !isKnown && (isOwn || g.continues(m.element.Parent, other.Parent)) {
			group = slices.DeleteFunc(childrenOf(other.Parent), func(child *html.Node) bool { return child != m.element && !m.isEntry(child) })
			if !slices.ContainsFunc(group, m.vouchesForGroup) {
				group = nil
			}
		}
		if len(group) > 0 && group[0] == other {
			list, group = append(list, other), group[1:]
		}
		groups[other.Parent] = group
	}
	return list
}
