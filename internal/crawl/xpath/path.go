package xpath

import (
	"math"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

type axis int

const (
	child axis = iota
	attribute
	self
	descendant
	descendantOrSelf
	following
	followingSibling
	// Along these, positions count backwards.
	parent
	ancestor
	ancestorOrSelf
	preceding
	precedingSibling
)

var axes = map[string]axis{
	"child": child, "attribute": attribute, "self": self, "descendant": descendant, "descendant-or-self": descendantOrSelf,
	"following": following, "following-sibling": followingSibling, "parent": parent, "ancestor": ancestor,
	"ancestor-or-self": ancestorOrSelf, "preceding": preceding, "preceding-sibling": precedingSibling,
}

func (a axis) isReverse() bool { return a >= parent }
func (a axis) leadsUp() bool   { return a == parent || a == ancestor || a == ancestorOrSelf }

type nodeTest func(*Document, Node) bool

func isAnyNode(_ *Document, n Node) bool { return n.Tree.Type != html.DoctypeNode }

var typeTests = map[string]nodeTest{
	"node":                   isAnyNode,
	"text":                   func(_ *Document, n Node) bool { return n.Tree.Type == html.TextNode },
	"comment":                func(_ *Document, n Node) bool { return n.Tree.Type == html.CommentNode },
	"processing-instruction": func(*Document, Node) bool { return false }, // the parsers keep none
}

// nameTest matches a name as it is written, prefix and all, so that no namespace needs declaring.
func nameTest(name string, along axis) nodeTest {
	prefix, isWildcard := strings.CutSuffix(name, "*")
	return func(d *Document, n Node) bool {
		if (n.Attribute != nil) != (along == attribute) {
			return false
		}
		own := d.name(n)
		return own == name || isWildcard && own != "" && strings.HasPrefix(own, prefix)
	}
}

type step struct {
	axis       axis
	test       nodeTest
	conditions []expr // the first predicates, which judge each node alone
	predicates []expr // the rest, from the first that counts positions
}

func (s *step) add(predicate expr) {
	if s.predicates == nil && predicate.kind != number && predicate.reads&^readsNode == 0 {
		s.conditions = append(s.conditions, predicate)
	} else {
		s.predicates = append(s.predicates, predicate)
	}
}

func (s *step) appendIfMatching(found []Node, d *Document, n Node) []Node {
	if !s.test(d, n) {
		return found
	}
	for _, condition := range s.conditions {
		if !condition.holds(context{d, n, 1, 1}) {
			return found
		}
	}
	return append(found, n)
}

// appendInside appends the matching children of a node, or all that match inside it.
func (s *step) appendInside(found []Node, d *Document, node *html.Node, deep bool) []Node {
	for inside := node.FirstChild; inside != nil; inside = inside.NextSibling {
		found = s.appendIfMatching(found, d, Node{Tree: inside})
		if deep && inside.FirstChild != nil {
			found = s.appendInside(found, d, inside, true)
		}
	}
	return found
}

// from returns what the step selects from one node, in document order.
func (s *step) from(d *Document, n Node) []Node {
	return filter(d, s.candidates(d, n), s.predicates, s.axis.isReverse())
}

func (s *step) candidates(d *Document, n Node) (found []Node) {
	if s.axis == self || s.axis == descendantOrSelf || s.axis == ancestorOrSelf {
		found = s.appendIfMatching(nil, d, n)
	}
	switch {
	case s.axis.leadsUp():
		for above := n.parent(); above != nil; above = above.Parent {
			found = s.appendIfMatching(found, d, Node{Tree: above})
			if s.axis == parent {
				break
			}
		}
		slices.Reverse(found)
	case s.axis == following:
		all := s.matchesIn(d, d.Root)
		return all[d.countBefore(all, d.place(n.Tree).last+1):]
	case s.axis == preceding:
		return s.precedingOf(d, n.Tree)
	case s.axis == self || n.Attribute != nil:
	case s.axis == attribute:
		for i := range n.Tree.Attr {
			if key := n.Tree.Attr[i].Key; !d.IsXML || key != "xmlns" && !strings.HasPrefix(key, "xmlns:") {
				found = s.appendIfMatching(found, d, Node{n.Tree, &n.Tree.Attr[i]})
			}
		}
	case s.axis == child || s.axis == descendant || s.axis == descendantOrSelf:
		return s.appendInside(found, d, n.Tree, s.axis != child)
	case n.Tree.Parent == nil:
	case s.axis == followingSibling:
		all := s.matchesIn(d, n.Tree.Parent)
		return all[d.countBefore(all, d.place(n.Tree).first+1):]
	case s.axis == precedingSibling:
		all := s.matchesIn(d, n.Tree.Parent)
		return all[:d.countBefore(all, d.place(n.Tree).first)]
	}
	return found
}

type scope struct {
	step *step
	node *html.Node
}

// matchesIn returns all that a step along the page, or along siblings, can reach inside a node.
func (s *step) matchesIn(d *Document, node *html.Node) []Node {
	found, known := d.matches[scope{s, node}]
	if !known {
		found = s.appendInside(nil, d, node, s.axis == following || s.axis == preceding)
		if d.matches == nil {
			d.matches = map[scope][]Node{}
		}
		d.matches[scope{s, node}] = found
	}
	return found
}

// precedingOf returns the matches that start before a node, but for its ancestors.
func (s *step) precedingOf(d *Document, node *html.Node) []Node {
	all, own := s.matchesIn(d, d.Root), d.place(node).first
	before := all[:d.countBefore(all, own)]
	var ancestors []int // their places in before, from the last
	for above := range node.Ancestors() {
		if at := d.countBefore(before, d.place(above).first); at < len(before) && before[at].Tree == above {
			ancestors = append(ancestors, at)
		}
	}
	if ancestors == nil {
		return before
	}
	// Copy no more than a fixed position can reach.
	if len(s.predicates) > 0 && s.predicates[0].kind == number && s.predicates[0].reads == 0 {
		if reach := math.Ceil(s.predicates[0].number(context{document: d})) + float64(len(ancestors)); reach >= 0 && reach < float64(len(before)) {
			before = before[len(before)-int(reach):]
		}
	}
	return slices.DeleteFunc(slices.Clone(before), func(n Node) bool { return d.place(n.Tree).last >= own })
}

// filter applies predicates to nodes in document order, which it leaves as they are.
func filter(d *Document, nodes []Node, predicates []expr, reverse bool) []Node {
	for _, predicate := range predicates {
		size := len(nodes)
		// Turns an index from 1 into a position, and back.
		turn := func(n int) int {
			if reverse {
				return size + 1 - n
			}
			return n
		}
		if predicate.kind == number && predicate.reads&^readsSize == 0 { // such as [1] or [last()]
			position := predicate.number(context{document: d, size: size})
			if position < 1 || position > float64(size) || position != math.Trunc(position) {
				return nil
			}
			nodes = nodes[turn(int(position))-1:][:1]
			continue
		}
		var kept []Node
		for i, node := range nodes {
			value := predicate.eval(context{d, node, turn(i + 1), size})
			if predicate.kind == number && value == float64(turn(i+1)) || predicate.kind != number && toBoolean(value) {
				kept = append(kept, node)
			}
		}
		nodes = kept
	}
	return nodes
}

// fromEach returns what the step selects from any of some sorted nodes.
func (s *step) fromEach(d *Document, nodes []Node) []Node {
	if len(nodes) == 1 {
		return s.from(d, nodes[0])
	}
	var found []Node
	if s.axis <= self { // no two nodes share a result
		for _, node := range nodes {
			found = append(found, s.from(d, node)...)
		}
		if s.axis != child {
			return found
		}
		return d.sort(found)
	}
	seen := map[Node]bool{}
	for _, node := range nodes {
		for _, result := range s.from(d, node) {
			if !seen[result] {
				seen[result], found = true, append(found, result)
			}
		}
	}
	return d.sort(found)
}

type result struct {
	from  Node
	nodes []Node
}

// walk takes steps from some nodes. shared says that other rows are likely to start from the same, as from the root or an ancestor.
func walk(d *Document, nodes []Node, steps []*step, shared bool) []Node {
	if len(steps) == 0 || len(nodes) == 0 {
		return nodes
	}
	first := steps[0]
	if !shared || len(nodes) > 1 {
		return walk(d, first.fromEach(d, nodes), steps[1:], first.axis.leadsUp())
	}
	last := d.results[first]
	if last.from != nodes[0] {
		last = result{nodes[0], walk(d, nodes, steps, false)}
		if d.results == nil {
			d.results = map[*step]result{}
		}
		d.results[first] = last
	}
	return last.nodes
}
