package extract

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/antchfx/xpath"
	"golang.org/x/net/html"
)

// xpathQuery hands each goroutine its own compiled expression, as one cannot be shared.
type xpathQuery struct{ expressions sync.Pool }

func compileXPath(source string) (query *xpathQuery, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			query, err = nil, fmt.Errorf("bad XPath %q: %v", source, cause)
		}
	}()
	// Alone, the library ignores whatever follows a complete expression.
	_, err = xpath.Compile("(" + source + ")")
	if err == nil && !balanced(source) {
		err = fmt.Errorf("its brackets do not pair up")
	}
	if err != nil {
		return nil, fmt.Errorf("bad XPath %q: %w", source, err)
	}
	query = &xpathQuery{}
	query.expressions.New = func() any { return xpath.MustCompile(source) }
	empty := &html.Node{Type: html.DocumentNode}
	query.evaluate(&Document{root: empty}, empty, false) // some wrong arguments panic only here
	return query, nil
}

func balanced(source string) bool {
	depth, quote := 0, rune(0)
	for _, r := range source {
		switch {
		case r == quote:
			quote = 0
		case quote != 0:
		case r == '"' || r == '\'':
			quote = r
		case r == '(':
			depth++
		case r == ')':
			if depth--; depth < 0 {
				return false
			}
		}
	}
	return true
}

func (x *xpathQuery) evaluate(page *Document, context *html.Node, _ bool) []hit {
	expression, _ := x.expressions.Get().(*xpath.Expr)
	switch result := expression.Evaluate(&cursor{page: page, node: context, attribute: -1}).(type) {
	case *xpath.NodeIterator:
		defer x.expressions.Put(expression) // one that gives a value keeps its counts, so it is used only once
		return inDocumentOrder(page, result)
	case string:
		if result != "" {
			return []hit{{text: result}}
		}
	case float64:
		if !math.IsNaN(result) {
			return []hit{{text: strconv.FormatFloat(result, 'f', -1, 64)}}
		}
	case bool:
		return []hit{{text: strconv.FormatBool(result)}}
	}
	return nil
}

// inDocumentOrder sorts a node set and drops its repeats, which the library does not.
func inDocumentOrder(page *Document, nodes *xpath.NodeIterator) []hit {
	var found []cursor
	for nodes.MoveNext() {
		current, _ := nodes.Current().(*cursor)
		found = append(found, *current)
	}
	if !inOrder(found) {
		positions := page.positions()
		slices.SortFunc(found, func(a, b cursor) int {
			return cmp.Or(cmp.Compare(positions[a.node], positions[b.node]), cmp.Compare(a.attribute, b.attribute))
		})
	}
	found = slices.Compact(found)
	hits := make([]hit, len(found))
	for i, at := range found {
		if hits[i].element = at.node; at.attribute >= 0 || at.node.Type == html.TextNode || at.node.Type == html.CommentNode {
			hits[i] = hit{text: at.Value(), owner: at.node}
			if at.attribute >= 0 {
				hits[i].attribute = at.node.Attr[at.attribute].Key
			}
		}
	}
	return hits
}

// inOrder walks from each node to the next, which is cheaper than numbering the page.
func inOrder(found []cursor) bool {
	for i := 1; i < len(found); i++ {
		node := found[i-1].node
		if node == found[i].node && found[i-1].attribute > found[i].attribute {
			return false
		}
		for node != nil && node != found[i].node {
			node = nextInside(node, nil)
		}
		if node == nil {
			return false
		}
	}
	return true
}

func (d *Document) positions() map[*html.Node]int {
	if d.order == nil {
		d.order = map[*html.Node]int{}
		for node := d.root; node != nil; node = nextInside(node, d.root) {
			d.order[node] = len(d.order)
		}
	}
	return d.order
}

// cursor lets the XPath library walk the one tree that serves both HTML and XML.
type cursor struct {
	page      *Document
	node      *html.Node
	attribute int // -1 on the node itself
}

func (c *cursor) NodeType() xpath.NodeType {
	switch {
	case c.attribute >= 0:
		return xpath.AttributeNode
	case c.node.Type == html.ElementNode:
		return xpath.ElementNode
	case c.node.Type == html.TextNode:
		return xpath.TextNode
	case c.node.Type == html.DocumentNode:
		return xpath.RootNode
	}
	return xpath.CommentNode
}

func (c *cursor) name() (prefix, local string) {
	name := c.node.Data
	if c.attribute >= 0 {
		name = c.node.Attr[c.attribute].Key
	} else if c.page.isXML {
		name = c.node.Namespace
	}
	if c.node.Type != html.ElementNode {
		return "", ""
	}
	if at := strings.IndexByte(name, ':'); at >= 0 {
		return name[:at], name[at+1:]
	}
	return "", name
}

func (c *cursor) LocalName() string {
	_, local := c.name()
	return local
}

func (c *cursor) Prefix() string {
	prefix, _ := c.name()
	return prefix
}

func (c *cursor) Value() string {
	switch {
	case c.attribute >= 0:
		return c.node.Attr[c.attribute].Val
	case c.node.Type == html.TextNode || c.node.Type == html.CommentNode:
		return c.node.Data
	}
	var text strings.Builder
	for node := range c.node.Descendants() {
		if node.Type == html.TextNode {
			text.WriteString(node.Data)
		}
	}
	return text.String()
}

func (c *cursor) Copy() xpath.NodeNavigator { return new(*c) }

// Identity spares the library from hashing a node's path, which is quadratic in a long list.
func (c *cursor) Identity() uint64 {
	if c.attribute >= 0 {
		return uint64(reflect.ValueOf(&c.node.Attr[c.attribute]).Pointer())
	}
	return uint64(reflect.ValueOf(c.node).Pointer())
}

func (c *cursor) MoveToRoot() { c.node, c.attribute = c.page.root, -1 }

func (c *cursor) MoveToParent() bool {
	if c.attribute >= 0 {
		c.attribute = -1
		return true
	}
	return c.move(c.node.Parent)
}

func (c *cursor) MoveToNextAttribute() bool {
	if c.attribute+1 >= len(c.node.Attr) {
		return false
	}
	c.attribute++
	return true
}

func (c *cursor) move(to *html.Node) bool {
	if to == nil || c.attribute >= 0 {
		return false
	}
	c.node = to
	return true
}

func (c *cursor) MoveToChild() bool    { return c.move(c.node.FirstChild) }
func (c *cursor) MoveToNext() bool     { return c.move(c.node.NextSibling) }
func (c *cursor) MoveToPrevious() bool { return c.move(c.node.PrevSibling) }

func (c *cursor) MoveToFirst() bool {
	return c.node.PrevSibling != nil && c.move(c.node.Parent.FirstChild)
}

func (c *cursor) MoveTo(other xpath.NodeNavigator) bool {
	to, ok := other.(*cursor)
	if ok {
		*c = *to
	}
	return ok
}
