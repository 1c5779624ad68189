package extract

import (
	"cmp"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/items"
)

var pseudoElement = regexp.MustCompile(`(\s*)::(?:(text)|attr\(\s*["']?([^"'()\s]+)["']?\s*\))\s*$`)

var attributeTest = regexp.MustCompile(`^[\w-]+[~|^$*]?=`)

// compileMarkup returns the source of css or xpath, or the row itself for attr or split alone, or else nil.
func (c *compiler) compileMarkup() (compiled source) {
	var err error
	switch c.attribute = c.Attr; {
	case c.CSS != "":
		compiled, err = c.compileCSS()
		c.problems.Nest(problem.Path{"css"}, err)
	case c.XPath != "":
		compiled, err = compileXPath(c.XPath)
		c.problems.Nest(problem.Path{"xpath"}, err)
	case c.Attr+c.Split != "":
		return itself{}
	}
	return compiled
}

func (c *compiler) compileCSS() (source, error) {
	css := c.CSS
	if match := pseudoElement.FindStringSubmatch(css); match != nil {
		css = strings.TrimSuffix(css, match[0])
		// As in Scrapy, "p ::text" is all the text inside, and "p ::attr(a)" is that of any element inside.
		inside := match[1] != "" && css != ""
		c.ownText, c.allText, c.attribute = match[2] != "" && !inside, match[2] != "" && inside, cmp.Or(match[3], c.Attr)
		if c.Attr != "" && c.Attr != match[3] {
			return nil, fmt.Errorf("%q says what to read, and so does attr; keep one of them", c.CSS)
		} else if match[3] != "" && inside {
			css += " *"
		} else if css == "" {
			return itself{}, nil
		}
	}
	group, err := cascadia.ParseGroup(css)
	if err != nil {
		hint := ""
		if strings.HasPrefix(css, "/") || strings.HasPrefix(css, "./") {
			hint = "; write XPath as {xpath: ...}"
		} else if strings.HasPrefix(css, "$") {
			hint = "; write JSONPath as {json: ...}"
		} else if attributeTest.MatchString(css) {
			hint = "; quote CSS that starts with [, or YAML takes it for a list"
		}
		return nil, fmt.Errorf("bad CSS selector %q: %w%s", c.CSS, err, hint)
	}
	c.cssText = css
	compiled := cssSource{matcher: group, chains: chainsOf(css), seesTemplates: cssNamesTemplate(css)}
	if len(group) == 1 {
		compiled.matcher, compiled.name = group[0], requiredName(css)
	}
	return compiled, nil
}

// cssSource may match the row itself.
type cssSource struct {
	matcher       cascadia.Matcher
	chains        chains // if set, a quicker way to the same matches
	seesTemplates bool   // it names <template>, and so looks inside
	name          string // a class or id that each match has
}

func (c cssSource) hits(s search) []hit {
	if s.element == nil {
		return nil
	}
	s.showTemplates(c.seesTemplates)
	q, found := s.query, s.room()
	for node := range c.candidates(s.page, s.element) {
		if node.Type != html.ElementNode || !c.matches(s.page, node) {
			continue
		}
		if _, has := Attribute(node, q.attribute); !has && q.attribute != "" && q.Index == nil {
			continue
		}
		found = append(found, hit{element: node})
		if q.firstOnly {
			break
		}
	}
	return found
}

func (c cssSource) matches(page *Document, node *html.Node) bool {
	if c.chains != nil {
		return c.chains.match(page, node)
	}
	return c.matcher.Match(node)
}

func (c cssSource) candidates(page *Document, inside *html.Node) iter.Seq[*html.Node] {
	return func(yield func(*html.Node) bool) {
		if c.name != "" && !c.seesTemplates {
			if named, known := page.names.having(c.name, inside); known {
				slices.Values(named)(yield)
				return
			}
		}
		for node := inside; node != nil && yield(node); {
			node = nextInside(node, inside)
		}
	}
}

func (s *search) showTemplates(named bool) {
	s.page.templates.show(named || s.element.DataAtom == atom.Template)
}

// itself is the row.
type itself struct{}

func (itself) hits(s search) []hit {
	if s.text != nil {
		return []hit{*s.text}
	} else if s.element == nil {
		return nil
	}
	s.showTemplates(false)
	return append(s.room(), hit{element: s.element})
}

// markupSource looks inside the elements that another source has found, or in the HTML that its texts are.
type markupSource struct{ outer, inner source }

func (m markupSource) hits(s search) (found []hit) {
	for _, outer := range m.outer.hits(s) {
		texts := items.Raw{outer.Match}
		if outer.isJSON() {
			texts = AppendJSON(nil, outer.value(), Spread)
		}
		for _, text := range texts {
			inside := s
			inside.Node = Node{page: cmp.Or(outer.page, s.page), element: outer.element}
			if text.Refusal == "" && outer.element == nil {
				inside.page = s.page.fragment(text.Text)
				inside.element = inside.page.root
				if inside.element == nil {
					text.Refusal = "cannot be read as HTML, as its elements nest too deep"
				}
			}
			if text.Refusal != "" {
				found = append(found, hit{Match: text, form: outer.form})
				continue
			}
			for _, inner := range m.inner.hits(inside) {
				if inside.page != s.page {
					inner.page = inside.page
				}
				found = append(found, inner)
			}
		}
	}
	return found
}

// fragment returns some HTML that lies inside the page as a document, which has no root if that cannot be read.
func (d *Document) fragment(text string) *Document {
	return remembered(&d.fragments, text, func() *Document {
		root, _ := parseFragment(text)
		return &Document{ShownURL: d.ShownURL, Header: d.Header, FetchedAt: d.FetchedAt, root: root, templates: findTemplates(root), textOrigin: d.textOrigin, outer: d}
	})
}

var wholePage = regexp.MustCompile(`(?i)^\s*<(?:!doctype|html|body)`)

// parseFragment reads HTML as the content of a template, where a <tr> needs no table.
func parseFragment(text string) (*html.Node, error) {
	if wholePage.MatchString(text) {
		return parseHTML(strings.NewReader(text))
	}
	context := &html.Node{Type: html.ElementNode, Data: "template", DataAtom: atom.Template}
	nodes, err := html.ParseFragmentWithOptions(strings.NewReader(text), context, html.ParseOptionEnableScripting(false))
	if err != nil {
		return nil, err
	}
	root := &html.Node{Type: html.DocumentNode}
	for _, node := range nodes {
		root.AppendChild(node)
	}
	return root, nil
}

func textOfHTML(text string) (string, error) {
	root, err := parseFragment(text)
	if err != nil {
		return "", err
	}
	return Collapse(visibleText(root, false, false)), nil
}
