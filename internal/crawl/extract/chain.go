package extract

import (
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
)

// chain is a CSS selector whose page remembers where its earlier steps match. cascadia works that out
// anew for each candidate, so `table:contains(x) tr` and `.head ~ tr` take the square of the rows' number.
type chain struct {
	earlier    *chain // nil in the first step
	combinator byte   // between earlier and step
	step       cascadia.Matcher
}

// chains is a group of selectors.
type chains []*chain

// chainAt asks whether a chain matches a node, or another that a combinator leads to from there.
type chainAt struct {
	chain          *chain
	node           *html.Node
	templatesShown bool
}

// chainsOf takes a valid group apart. It returns nil where remembering would gain nothing,
// and where an escape or a comment may hold what looks like a combinator.
func chainsOf(css string) (group chains) {
	const separators = " \t\r\n\f>+~,"
	if strings.Contains(css, `\`) || strings.Contains(css, "/*") {
		return nil
	}
	var last *chain
	start, gains := 0, false
	for end := 1; end <= len(css); end++ {
		if end < len(css) && !strings.Contains(separators, css[end:end+1]) {
			continue
		}
		text := strings.TrimLeft(css[start:end], separators)
		step, err := cascadia.Parse(text)
		if err != nil { // the separator is inside brackets or quotes, or follows another
			continue
		}
		combinator := (strings.TrimSpace(css[start:end-len(text)]) + " ")[0]
		if last == nil || combinator == ',' {
			last, group = nil, append(group, nil)
		} else {
			gains = gains || combinator == '~' || strings.Contains(css[:start], ":")
		}
		last = &chain{last, combinator, step}
		group[len(group)-1], start = last, end
	}
	if !gains || strings.TrimSpace(css[start:]) != "" {
		return nil
	}
	return group
}

func (group chains) match(page *Document, node *html.Node) bool {
	return slices.ContainsFunc(group, func(c *chain) bool { return c.matches(page, node) })
}

func (c *chain) matches(page *Document, node *html.Node) bool {
	return c.step.Match(node) && (c.earlier == nil || c.earlierMatches(page, c.back(node)))
}

// back returns the nearest node that the combinator leads to, or nil.
func (c *chain) back(node *html.Node) *html.Node {
	if c.combinator == ' ' || c.combinator == '>' {
		return node.Parent
	}
	node = node.PrevSibling
	for c.combinator == '+' && node != nil && (node.Type == html.TextNode || node.Type == html.CommentNode) {
		node = node.PrevSibling
	}
	return node
}

// earlierMatches goes back from a node until it meets a match or a known answer, which holds for the nodes on the way too.
func (c *chain) earlierMatches(page *Document, node *html.Node) (found bool) {
	var asked []chainAt
	for ; node != nil; node = c.back(node) {
		at, known := chainAt{c, node, page.templates.shown}, false
		if found, known = page.chains[at]; known {
			break
		}
		asked = append(asked, at)
		if found = c.earlier.matches(page, node); found || c.combinator == '>' || c.combinator == '+' {
			break
		}
	}
	for _, at := range asked {
		remembered(&page.chains, at, func() bool { return found })
	}
	return found
}
