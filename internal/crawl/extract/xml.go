package extract

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/net/html"
)

// MaxNesting is how deep HTML and XML elements may nest. It is the HTML parser's own limit.
const MaxNesting = 512

var (
	firstElement = regexp.MustCompile(`^(?s:[\s\x{feff}]|<\?.*?\?>|<!--.*?-->)*<(?i:!DOCTYPE\s+)?([\w:.-]+)`)
	declaration  = regexp.MustCompile(`^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([^"']+)`)
	// A reference inside CDATA is plain text, so CDATA is matched to be passed over.
	characterReference = regexp.MustCompile(`(?s)<!\[CDATA\[.*?\]\]>|&#(?:\d+|x[[:xdigit:]]+);`)
)

// isXML goes by the first element as well as the type, since feeds are often served as HTML or XHTML.
func isXML(contentType string, body []byte) bool {
	contentType = strings.ToLower(contentType)
	if (strings.Contains(contentType, "/xml") || strings.Contains(contentType, "+xml")) && !strings.Contains(contentType, "html") {
		return true
	}
	start := bytes.TrimLeft(body[:min(len(body), 4096)], "\ufeff \t\r\n")
	if first := firstElement.FindSubmatch(start); first != nil {
		switch strings.ToLower(string(first[1])) {
		case "rss", "feed", "rdf:rdf", "urlset", "sitemapindex":
			return true
		case "html", "head", "body", "div":
			return false
		}
	}
	return bytes.HasPrefix(start, []byte("<?xml"))
}

// declaredEncoding ignores a claim of UTF-16, which is false if it can be read this way.
func declaredEncoding(body []byte) string {
	if found := declaration.FindSubmatch(body[:min(len(body), 1024)]); found != nil && !bytes.EqualFold(found[1], []byte("utf-16")) {
		return string(found[1])
	}
	return "utf-8"
}

// parseXML reads UTF-8. A character that XML forbids, pasted into one item of a feed, does not cost the other items.
func parseXML(body []byte) (*html.Node, error) {
	root, err := buildXMLTree(body)
	if err != nil {
		return buildXMLTree(withoutForbidden(body))
	}
	return root, nil
}

// withoutForbidden removes the characters that XML forbids, however they are written. Invalid UTF-8 becomes U+FFFD.
func withoutForbidden(body []byte) []byte {
	allowed := func(r rune) rune {
		switch {
		case r == '\v' || r == '\f':
			return ' '
		case r < ' ' && r != '\t' && r != '\n' && r != '\r', r == 0xFFFE, r == 0xFFFF:
			return -1
		}
		return r
	}
	return characterReference.ReplaceAllFunc(bytes.Map(allowed, body), func(reference []byte) []byte {
		digits, base := string(reference[2:len(reference)-1]), 10
		if hex, isHex := strings.CutPrefix(digits, "x"); isHex {
			digits, base = hex, 16
		}
		code, err := strconv.ParseInt(digits, base, 32)
		if err != nil || allowed(rune(code)) == rune(code) {
			return reference
		}
		return bytes.Map(allowed, []byte(string(rune(code))))
	})
}

// buildXMLTree builds the same kind of tree as the HTML parser, so that selectors
// are written once. An element's Data is its name in lower case, for CSS;
// its Namespace is its name as written, for XPath.
func buildXMLTree(body []byte) (*html.Node, error) {
	decoder := xml.NewDecoder(bytes.NewReader(bytes.TrimSpace(body)))
	decoder.Strict, decoder.Entity = false, xml.HTMLEntity
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	root := &html.Node{Type: html.DocumentNode}
	for open, depth := root, 0; ; {
		token, err := decoder.RawToken()
		if errors.Is(err, io.EOF) && open == root {
			return root, nil
		} else if errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("the XML ends inside <%s>", open.Namespace)
		} else if err != nil {
			return nil, fmt.Errorf("read XML: %w", err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			depth++
			if depth > MaxNesting {
				return nil, fmt.Errorf("the XML nests deeper than %d elements", MaxNesting)
			}
			element := &html.Node{Type: html.ElementNode, Data: strings.ToLower(writtenName(token.Name)), Namespace: writtenName(token.Name)}
			for _, attribute := range token.Attr {
				element.Attr = append(element.Attr, html.Attribute{Key: writtenName(attribute.Name), Val: attribute.Value})
			}
			open.AppendChild(element)
			open = element
		case xml.EndElement:
			if open == root || open.Namespace != writtenName(token.Name) {
				line, _ := decoder.InputPos()
				return nil, fmt.Errorf("XML line %d: </%s> does not close <%s>", line, writtenName(token.Name), open.Namespace)
			}
			open, depth = open.Parent, depth-1
		case xml.CharData:
			if len(bytes.TrimSpace(token)) > 0 || open.LastChild != nil {
				open.AppendChild(&html.Node{Type: html.TextNode, Data: string(token)})
			}
		}
	}
}

func writtenName(name xml.Name) string {
	if name.Space == "" {
		return name.Local
	}
	return name.Space + ":" + name.Local
}
