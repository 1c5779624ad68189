package extract

import (
	"fmt"
	"math"
	"strconv"

	"golang.org/x/net/html"

	"github.com/crawlgate/crawlgate/internal/crawl/xpath"
)

func (q *Query) compileXPath() (err error) {
	if q.xpath, err = xpath.Compile(q.XPath); err != nil {
		return fmt.Errorf("bad XPath %q: %w", q.XPath, err)
	}
	q.seesTemplates = q.xpath.Names("template")
	return nil
}

// xpathView returns the tree as it stands. With and without its templates it is two trees, as XPath remembers what it has seen.
func (d *Document) xpathView() *xpath.Document {
	if d.xpathViews == nil {
		d.xpathViews = map[bool]*xpath.Document{}
	}
	if d.xpathViews[d.templates.shown] == nil {
		d.xpathViews[d.templates.shown] = &xpath.Document{Root: d.root, IsXML: d.isXML}
	}
	return d.xpathViews[d.templates.shown]
}

// xpathHits takes an empty string and NaN for no match.
func xpathHits(result any, firstOnly bool) []hit {
	switch result := result.(type) {
	case []xpath.Node:
		if firstOnly {
			result = result[:min(1, len(result))]
		}
		hits := make([]hit, len(result))
		for i, node := range result {
			switch {
			case node.Attribute != nil:
				hits[i] = hit{text: node.Attribute.Val, owner: node.Tree, attribute: node.Attribute.Key}
			case node.Tree.Type == html.TextNode || node.Tree.Type == html.CommentNode:
				hits[i] = hit{text: node.Tree.Data, owner: node.Tree.Parent}
			default:
				hits[i] = hit{element: node.Tree}
			}
		}
		return hits
	case string:
		if result != "" {
			return []hit{{text: result}}
		}
	case float64:
		if result != math.Trunc(result) { // beyond 15 digits lies only the noise of binary arithmetic
			result, _ = strconv.ParseFloat(strconv.FormatFloat(result, 'g', 15, 64), 64)
		}
		if !math.IsNaN(result) {
			return []hit{{text: strconv.FormatFloat(result+0, 'f', -1, 64), isNumber: true}} // adding 0 makes -0 plain 0
		}
	case bool:
		return []hit{{text: strconv.FormatBool(result)}}
	}
	return nil
}
