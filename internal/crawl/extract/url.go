package extract

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// The parts of a URL or a relative reference: scheme, authority, path and query.
var urlParts = regexp.MustCompile(`^([A-Za-z][A-Za-z\d+.-]*:)?(//[^/?#]*)?([^?#]*)(\?[^#]*)?`)

// underXMLBase joins a link with each xml:base that applies to its node. The result may still be relative to the page.
func underXMLBase(node *html.Node, link string) string {
	for ; node != nil && link != ""; node = node.Parent {
		if base, found := Attribute(node, "xml:base"); found {
			link = joinReferences(strings.TrimSpace(base), link)
		}
	}
	return link
}

// joinReferences is the resolution of RFC 3986 for a base that may be relative. It leaves dot segments to the last resolution.
func joinReferences(base, link string) string {
	from, to := urlParts.FindStringSubmatch(base), urlParts.FindStringSubmatch(link)
	scheme, authority, path := from[1], from[2], from[3]
	switch {
	case to[1] != "":
		return link
	case to[2] != "":
		return scheme + link
	case to[0] == "":
		return from[0] + link
	case to[3] == "":
		return scheme + authority + path + link
	case link[0] == '/':
		return scheme + authority + link
	case path == "" && authority != "" || strings.HasSuffix("/"+path, "/.."):
		path += "/"
	}
	return scheme + authority + path[:strings.LastIndexByte(path, '/')+1] + link
}

var (
	lazyAttribute = regexp.MustCompile(`(?i)^(?:.+[-_:])?(?:src|srcset|original|lazy|lazyload)(?:[-_].+)?$`)
	imageURL      = regexp.MustCompile(`(?i)^(?:https?:)?//|\.(?:jpe?g|png|gif|webp|avif|svg)\b`)
	stopgapImage  = regexp.MustCompile(`(?i)^about:blank$|(?:^|[/_-])(?:blank|spacer|pixel|placeholder|loading|loader|lazy|lazyload|transparent|1x1)\.(?:gif|png|svg|jpg|webp)(?:\?|$)`)
)

func isDataURL(link string) bool { return len(link) >= 5 && strings.EqualFold(link[:5], "data:") }

// placeholderRefusal says where the real URL is if an attribute holds what a lazy image shows until a script loads it, and is "" if not.
func placeholderRefusal(element *html.Node, attribute, link string) string {
	isData := isDataURL(link)
	if !isData && (attribute != "src" || !stopgapImage.MatchString(link)) {
		return ""
	}
	holders := []*html.Node{element}
	if element.Parent.DataAtom == atom.Picture {
		holders = slices.AppendSeq(holders, element.Parent.ChildNodes())
	}
	for _, holder := range holders {
		var names []string
		for _, other := range holder.Attr {
			value := strings.TrimSpace(other.Val)
			if value == link || isDataURL(value) || stopgapImage.MatchString(value) || other.Key == "xmlns" {
				continue
			}
			if lazyAttribute.MatchString(other.Key) && strings.ContainsAny(value, "/.") {
				names = slices.Insert(names, 0, other.Key)
			} else if isData && imageURL.MatchString(value) && !isForPeople(other.Key) {
				names = append(names, other.Key)
			}
		}
		if len(names) > 0 {
			single := slices.IndexFunc(names, func(name string) bool { return !strings.Contains(name, "srcset") })
			return fmt.Sprintf("is a lazy image's placeholder; the real URL is in the attribute %s of <%s>", names[max(0, single)], holder.Data)
		}
	}
	next := element.NextSibling
	for next != nil && next.Type != html.ElementNode {
		next = next.NextSibling
	}
	if isData && next != nil && next.DataAtom == atom.Noscript {
		return "is a lazy image's placeholder; the real URL is in the attribute src of the image in the <noscript> after it"
	}
	return ""
}
