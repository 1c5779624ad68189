package repair

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/crawlgate/crawlgate/crawler"
	"github.com/crawlgate/crawlgate/internal/problem"
)

// Apply returns kinds of page with the proposed selectors. It leaves its argument as it is.
func Apply(pages map[string]crawler.Page, proposals []Finding) map[string]crawler.Page {
	pages = maps.Clone(pages)
	for _, f := range proposals {
		p := pages[f.Page]
		switch f.path[0] {
		case "rows":
			p.Rows = &f.new
		case "fields":
			fields := map[string]crawler.Selector{}
			maps.Copy(fields, p.Fields)
			fields[f.path[1]], p.Fields = f.new, fields
		case "follow":
			n, _ := strconv.Atoi(f.path[1])
			p.Follow = slices.Clone(p.Follow)
			p.Follow[n].Selector = f.new
		default:
			p.Paginate = new(*p.Paginate)
			p.Paginate.Next = &f.new
		}
		pages[f.Page] = p
	}
	return pages
}

// Rewrite puts the proposed selectors into the text of a pipeline file, and changes no other byte.
func Rewrite(text string, proposals []Finding) (string, error) {
	for _, f := range proposals {
		e := editor{text: text, path: problem.Path{"crawl", "pages", f.Page}.In(f.path...)}
		if err := e.set(f); err != nil {
			return "", fmt.Errorf("%s: %w", f.Name(), err)
		}
		text = e.text
	}
	return text, nil
}

// editor changes one selector. The parser says where a node starts and not where it ends, so each edit is made
// on the tree first, and then on the shortest stretch of text that parses to that very tree.
type editor struct {
	text string
	path problem.Path
	root *yaml.Node
}

var errUneditable = errors.New("the file writes it in a way that cannot be changed safely")

// find parses the text, and returns the last node on the path with the rest of the path.
func (e *editor) find() (node *yaml.Node, rest problem.Path) {
	e.root = parse(e.text)
	node, rest = e.root, e.path
	for ; node != nil && len(rest) > 0; rest = rest[1:] {
		if node.Kind == yaml.AliasNode {
			node = node.Alias
		}
		inside := child(node, rest[0], 0)
		if inside == nil {
			break
		}
		node = inside
	}
	return node, rest
}

func parse(text string) *yaml.Node {
	var document yaml.Node
	if yaml.Unmarshal([]byte(text), &document) != nil || len(document.Content) == 0 {
		return nil
	}
	return document.Content[0]
}

// child looks through merged maps too. A list of one may be written as that one.
func child(node *yaml.Node, step string, depth int) *yaml.Node {
	const deepestMerge = 20
	if n, err := strconv.Atoi(step); err == nil && node.Kind == yaml.SequenceNode && n < len(node.Content) {
		return node.Content[n]
	} else if at := keyIn(node, step); at >= 0 {
		return node.Content[at+1]
	} else if step == "0" {
		return node
	}
	if at := keyIn(node, "<<"); at >= 0 && depth < deepestMerge {
		for _, merged := range append([]*yaml.Node{node.Content[at+1]}, node.Content[at+1].Content...) {
			if inside := child(cmp.Or(merged.Alias, merged), step, depth+1); inside != nil {
				return inside
			}
		}
	}
	return nil
}

func (e *editor) set(f Finding) error {
	node, rest := e.find()
	whole := nodeOf(f.new)
	switch isLink := f.path[0] == "follow"; {
	case node == nil || len(rest) > len(f.path):
		return errors.New("the file does not have this kind of page")
	case len(rest) > 0: // a field that was read by its name
		for _, name := range slices.Backward(rest[1:]) {
			whole = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{textNode(name), whole}}
		}
		return e.add(node, textNode(rest[0]), whole)
	case node.Kind != yaml.MappingNode || !isLink && (whole.Kind == yaml.SequenceNode || f.old.First != nil):
		if node.Alias != nil && outlineOf(node.Alias) == outlineOf(whole) {
			return nil
		}
		return e.replace(node, whole)
	}
	return e.setKeys(keysOf(f.old), keysOf(f.new))
}

// setKeys changes a selector that is a map key by key, so that its other keys keep their comments and variables.
func (e *editor) setKeys(old, fresh *yaml.Node) (err error) {
	var obsolete []string
	for i := 0; i < len(old.Content); i += 2 {
		if node, _ := e.find(); keyIn(fresh, old.Content[i].Value) < 0 && keyIn(node, old.Content[i].Value) >= 0 {
			obsolete = append(obsolete, old.Content[i].Value)
		}
	}
	for i := 0; i < len(fresh.Content) && err == nil; i += 2 {
		key, value := fresh.Content[i], fresh.Content[i+1]
		node, _ := e.find()
		switch at, before := keyIn(node, key.Value), keyIn(old, key.Value); {
		case before >= 0 && outlineOf(old.Content[before+1]) == outlineOf(value):
		case at >= 0:
			err = e.replace(node.Content[at+1], value)
		case len(obsolete) > 0:
			at, obsolete = keyIn(node, obsolete[0]), obsolete[1:]
			start := e.offset(node.Content[at])
			node.Content[at], node.Content[at+1] = key, value
			err = e.splice(start, inline(key)+": "+inline(value))
		default:
			err = e.add(node, key, value)
		}
	}
	for _, key := range obsolete {
		if node, _ := e.find(); err == nil {
			err = e.remove(node, keyIn(node, key))
		}
	}
	return err
}

func (e *editor) replace(node, with *yaml.Node) error {
	start, text := e.offset(node), inline(with)
	if node.Anchor != "" {
		start += len("&" + node.Anchor)
		text = " " + text
	} else if node.Kind == yaml.SequenceNode && node.Style != yaml.FlowStyle { // its dashes may stand right under its key
		text = "  " + text
	}
	*node = *with
	return e.splice(start, text)
}

func (e *editor) add(mapping, key, value *yaml.Node) error {
	if len(mapping.Content) == 0 {
		if mapping.Tag == "!!null" && mapping.Value == "" {
			start := e.offset(mapping)
			*mapping = yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{key, value}}
			return e.splice(start, " "+inline(mapping))
		}
		return e.replace(mapping, &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{key, value}})
	}
	last, pair := mapping.Content[len(mapping.Content)-2], inline(key)+": "+inline(value)
	separator, isFlow := e.newline()+strings.Repeat(" ", last.Column-1), mapping.Style == yaml.FlowStyle
	if isFlow {
		separator = ", "
	}
	mapping.Content = append(mapping.Content, key, value)
	return e.try(e.offset(last), func(at int) (string, bool) {
		return e.text[:at] + separator + pair + e.text[at:], isFlow || e.endsLine(at)
	})
}

func (e *editor) remove(mapping *yaml.Node, at int) error {
	key, isFlow := e.offset(mapping.Content[at]), mapping.Style == yaml.FlowStyle
	before := strings.TrimRight(e.text[:key], " \t")
	if at+2 < len(mapping.Content) && (isFlow || !strings.HasSuffix(before, "\n")) {
		next := e.offset(mapping.Content[at+2])
		mapping.Content = slices.Delete(mapping.Content, at, at+2)
		return e.try(next, func(int) (string, bool) { return e.text[:key] + e.text[next:], true })
	}
	before = strings.TrimSuffix(strings.TrimSuffix(before, ","), e.newline())
	mapping.Content = slices.Delete(mapping.Content, at, at+2)
	return e.try(key+1, func(end int) (string, bool) { return before + e.text[end:], isFlow || e.endsLine(end) })
}

// splice puts text in the place of what starts at an offset.
func (e *editor) splice(start int, text string) error {
	return e.try(start, func(end int) (string, bool) { return e.text[:start] + text + e.text[end:], true })
}

// try takes the first edit, for the offsets from one on, after which the text reads as the tree does.
func (e *editor) try(from int, edit func(offset int) (text string, isPossible bool)) error {
	const farthest = 8000
	want, comments := outlineOf(e.root), commentsIn(e.text)
	isNew := func(comment string) bool { return !slices.Contains(comments, comment) }
	for offset := from; offset <= min(len(e.text), from+farthest); offset++ {
		// What is left of "#id" must not pass for a comment.
		if text, isPossible := edit(offset); isPossible && outlineOf(parse(text)) == want && !slices.ContainsFunc(commentsIn(text), isNew) {
			e.text = text
			return nil
		}
	}
	return errUneditable
}

func commentsIn(text string) (comments []string) {
	var document yaml.Node
	_ = yaml.Unmarshal([]byte(text), &document) // then it has none
	for nodes := []*yaml.Node{&document}; len(nodes) > 0; nodes = append(nodes[1:], nodes[0].Content...) {
		comments = append(comments, strings.Fields(nodes[0].HeadComment+" "+nodes[0].LineComment+" "+nodes[0].FootComment)...)
	}
	return comments
}

// outlineOf returns what a node means, whatever its style.
func outlineOf(node *yaml.Node) string {
	if node == nil {
		return ""
	}
	parts := []string{strconv.Itoa(int(node.Kind)), strconv.Quote(node.Value)}
	for _, inside := range node.Content {
		parts = append(parts, outlineOf(inside))
	}
	return "(" + strings.Join(parts, " ") + ")"
}

// offset returns where a node starts. Columns count characters.
func (e *editor) offset(node *yaml.Node) int {
	at := len(e.text) - len(strings.TrimPrefix(e.text, "\ufeff"))
	for range node.Line - 1 {
		at += strings.IndexByte(e.text[at:], '\n') + 1
	}
	column := 1
	for skip := range e.text[at:] {
		if column == node.Column {
			return at + skip
		}
		column++
	}
	return len(e.text)
}

func (e *editor) newline() string {
	if strings.Contains(e.text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

func (e *editor) endsLine(at int) bool {
	return at == len(e.text) || strings.HasPrefix(e.text[at:], e.newline())
}
