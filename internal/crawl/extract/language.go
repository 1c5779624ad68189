package extract

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// declaredLanguage returns what the root element or the body, a <meta> or a feed's <language> says, or "".
func declaredLanguage(root *html.Node) string {
	const mostNodes = 300 // all of these stand near the start
	for node, seen := root, 0; node != nil && seen < mostNodes; node, seen = nextInside(node, root), seen+1 {
		declared := ""
		switch {
		case node.Parent == root || node.DataAtom == atom.Body:
			declared = ownLanguage(node)
		case node.DataAtom == atom.Meta:
			if name, _ := Attribute(node, "http-equiv"); strings.EqualFold(name, "content-language") {
				declared, _ = Attribute(node, "content")
			}
		case node.Namespace == "language" && node.Parent.Namespace == "channel":
			declared = visibleText(node, true, false)
		}
		if declared != "" {
			return declared
		}
	}
	return ""
}

func ownLanguage(element *html.Node) string {
	inHTML, _ := Attribute(element, "lang")
	inXML, _ := Attribute(element, "xml:lang")
	return cmp.Or(inXML, inHTML)
}

// Tags for which x/text has no number format, and countries that pages name in place of their language.
var otherCommaLanguages = strings.Fields("no nor sh cnr mo in oc sc co an ia jv su ku tt ba cv tg crh kaa wa li bar  cz dk gr ua vn rs at by kz")

func writesDecimalComma(name string) bool {
	if name == "" {
		return false
	}
	name, _, _ = strings.Cut(strings.ToLower(strings.TrimSpace(name)), ",") // the first of several
	name, _, _ = strings.Cut(name, ".")                                     // de_DE.UTF-8
	if base, _, _ := strings.Cut(strings.ReplaceAll(name, "_", "-"), "-"); slices.Contains(otherCommaLanguages, base) {
		return true
	}
	tag, err := language.Parse(name)
	return err == nil && strings.Contains(message.NewPrinter(tag).Sprint(0.5), ",")
}

// isForPeople reports whether text, or else the named attribute, is written in the page's language. Most attributes are for programs.
func isForPeople(attribute string) bool {
	return attribute == "" || attribute == "title" || attribute == "alt" || attribute == "aria-label"
}
