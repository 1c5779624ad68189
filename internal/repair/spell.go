package repair

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
)

// Spell returns a selector as a pipeline file has it, on one line. Plain CSS has no quotes.
func Spell(selector extract.Selector) string {
	if node := nodeOf(selector); node.Kind != yaml.ScalarNode {
		return inline(node)
	}
	return selector.CSS
}

// nodeOf returns a selector in its shortest form.
func nodeOf(selector extract.Selector) *yaml.Node {
	node := keysOf(selector)
	if len(node.Content) == 2 && (selector.CSS != "" || selector.First != nil) {
		return node.Content[1]
	}
	return node
}

// keysOf returns a selector as a map of the keys that it sets.
func keysOf(selector extract.Selector) *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode}
	for field, value := range reflect.ValueOf(selector).Fields() {
		if name := field.Tag.Get("yaml"); name != "" && name != "-" && !value.IsZero() {
			node.Content = append(node.Content, textNode(name), valueOf(reflect.Indirect(value)))
		}
	}
	// The source reads best before the path into it.
	if at := max(keyIn(node, "schema"), keyIn(node, "script")); at >= 0 {
		source := slices.Clone(node.Content[at : at+2])
		node.Content = slices.Insert(slices.Delete(node.Content, at, at+2), 0, source...)
	}
	return node
}

func valueOf(value reflect.Value) *yaml.Node {
	node := &yaml.Node{Kind: yaml.SequenceNode}
	switch typed := value.Interface().(type) {
	case extract.Selector:
		return nodeOf(typed)
	case string:
		return textNode(typed)
	case int:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(typed)}
	case []extract.Selector:
		for _, each := range typed {
			node.Content = append(node.Content, nodeOf(each))
		}
		return node
	}
	node.Kind = yaml.MappingNode
	keys := value.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	for _, key := range keys {
		node.Content = append(node.Content, textNode(key.String()), valueOf(value.MapIndex(key)))
	}
	return node
}

func textNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	if strings.ContainsAny(text, "\r\n") {
		node.Style = yaml.DoubleQuotedStyle
	} else if strings.Contains(text, `\`) { // a regex
		node.Style = yaml.SingleQuotedStyle
	}
	return node
}

// inline returns YAML on one line, quoted so that it may stand anywhere.
func inline(node *yaml.Node) string {
	text, _ := yaml.Marshal(&yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle, Content: []*yaml.Node{node}}) // plain data
	return strings.TrimSuffix(strings.TrimPrefix(string(text), "["), "]\n")
}

// Written returns a selector as YAML that may stand anywhere.
func Written(selector extract.Selector) string { return inline(nodeOf(selector)) }

// Quoted returns a text as YAML that may stand anywhere.
func Quoted(text string) string { return inline(textNode(text)) }

// keyIn returns the position of a key in a map's content, or -1.
func keyIn(node *yaml.Node, key string) int {
	for i := 0; node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
		if node.Content[i].Value == key {
			return i
		}
	}
	return -1
}
