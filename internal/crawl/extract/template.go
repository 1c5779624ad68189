package extract

import (
	"regexp"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// templates are a page's <template> elements. As in a browser, their content is
// kept out of the tree, but for the selectors that ask for it.
type templates struct {
	all   []template
	shown bool
}

type template struct{ element, first, last *html.Node }

func findTemplates(root *html.Node) templates {
	found := templates{shown: true}
	for node := root; node != nil; node = nextInside(node, root) {
		if node.DataAtom != atom.Template {
			continue
		}
		if _, isDisplayed := Attribute(node, "shadowrootmode"); !isDisplayed {
			found.all = append(found.all, template{node, node.FirstChild, node.LastChild})
		}
	}
	return found
}

func (t *templates) show(shown bool) {
	if shown == t.shown {
		return
	}
	t.shown = shown
	for _, each := range t.all {
		each.element.FirstChild, each.element.LastChild = nil, nil
		if shown {
			each.element.FirstChild, each.element.LastChild = each.first, each.last
		}
	}
}

var (
	notElementNames = regexp.MustCompile(`"[^"]*"|'[^']*'|\[[^\]"']*\]|:not\([^()]*\)`)
	templateName    = regexp.MustCompile(`(?i)(?:^|[\s>+~,(])template(?:$|[^\w-])`)
)

func cssNamesTemplate(css string) bool {
	return templateName.MatchString(notElementNames.ReplaceAllString(css, "[]"))
}
