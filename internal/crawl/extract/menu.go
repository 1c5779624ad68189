package extract

import (
	"bytes"
	"slices"
)

// A shorter menu is as quickly parsed as left out.
const shortestMenu = 256

// menu is the content of a container, such as a nav, whose tags nest so plainly that the HTML parser
// closes nothing of its own accord. So the parser leaves it in the state in which it entered it.
type menu struct {
	container  []byte
	start, end int
}

type tagRole int8

const (
	otherTag     tagRole = iota
	containerTag         // a block that may hold blocks
	listTag              // a container that may hold items
	itemTag
	textTag // a block that another block would close
	inlineTag
	controlTag // an inline element that another of its kind would close
	voidTag
)

func roleOf(name []byte) tagRole {
	switch string(name) {
	case "div", "nav", "header", "section", "aside":
		return containerTag
	case "ul", "ol":
		return listTag
	case "li":
		return itemTag
	case "p", "h1", "h2", "h3", "h4", "h5", "h6":
		return textTag
	case "span", "i", "b", "em", "strong", "small", "code", "label":
		return inlineTag
	case "a", "button":
		return controlTag
	case "img", "br", "input":
		return voidTag
	}
	return otherTag
}

type openTag struct {
	name    []byte
	role    tagRole
	content int // where that starts
}

// closesNothing reports whether the parser would put the element into the last open one.
func (tag openTag) closesNothing(open []openTag) bool {
	parent := containerTag
	if len(open) > 0 {
		parent = open[len(open)-1].role
	}
	switch tag.role {
	case containerTag, listTag, textTag:
		return parent == containerTag || parent == listTag || parent == itemTag
	case itemTag:
		return parent == listTag
	case controlTag:
		return !slices.ContainsFunc(open, func(outer openTag) bool { return outer.role == controlTag })
	}
	return tag.role != otherTag
}

// findMenus returns the outermost menus from a position on. It may take a script or a comment for markup, which the tree will show.
func findMenus(page []byte, at int) (menus []menu) {
	var open []openTag
	for {
		before, rest, _ := bytes.Cut(page[at:], []byte("<"))
		inside, _, found := bytes.Cut(rest, []byte(">"))
		if !found {
			return menus
		}
		start := at + len(before)
		at = start + len("<>") + len(inside)
		if name, isEnd := bytes.CutPrefix(inside, []byte("/")); !isEnd {
			tag := openTag{name: tagName(inside), content: at}
			if tag.role = roleOf(tag.name); !tag.closesNothing(open) || mayEndInQuotes(inside) || len(open) == MaxNesting {
				open = open[:0]
			} else if tag.role != voidTag {
				open = append(open, tag)
			}
		} else if last := len(open) - 1; last < 0 || !bytes.Equal(open[last].name, name) {
			open = open[:0]
		} else {
			tag := open[last]
			if open = open[:last]; (tag.role == containerTag || tag.role == listTag) && start-tag.content >= shortestMenu {
				for len(menus) > 0 && menus[len(menus)-1].start > tag.content {
					menus = menus[:len(menus)-1]
				}
				menus = append(menus, menu{name, tag.content, start})
			}
		}
	}
}

func tagName(inside []byte) []byte {
	for i, b := range inside {
		if b == ' ' || b == '\n' || b == '/' {
			return inside[:i]
		}
	}
	return inside
}

// mayEndInQuotes reports whether the > after a tag's text may stand in an attribute's value: a quote opens one only after =.
func mayEndInQuotes(inside []byte) bool {
	opens := func(quote byte) bool {
		at := bytes.LastIndexByte(inside, quote)
		return at >= 0 && bytes.HasSuffix(bytes.TrimRight(inside[:at], " \t\r\n\f"), []byte("="))
	}
	return opens('"') || bytes.IndexByte(inside, '\'') >= 0 && opens('\'')
}
