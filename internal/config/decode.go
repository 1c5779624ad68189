package config

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/internal/sqltext"
	"github.com/crawlgate/crawlgate/internal/timespan"
	"github.com/crawlgate/crawlgate/internal/warehouse"
)

// Aliases can make a small file stand for a huge one.
const (
	maxNodes = 1_000_000
	maxDepth = 100
)

// decoder reads YAML nodes into settings structs, and remembers each setting's line.
type decoder struct {
	*variables
	warehouse   string // its address, read ahead
	problems    problem.List
	lines       map[string]int
	written     []writtenSetting // for fingerprints
	nodes       int
	expressions map[string]expression // by lineKey
	// hasUnknownPart is set by a misspelt key near the top, of which any other problem may be the echo.
	hasUnknownPart bool
}

func lineKey(path problem.Path) string { return strings.Join(path, "\x00") }

// line returns the line of a setting, or of the nearest one around it.
func (d *decoder) line(path problem.Path) int {
	for ; len(path) > 0; path = path[:len(path)-1] {
		if line, known := d.lines[lineKey(path)]; known {
			return line
		}
	}
	return 0
}

// enter resolves an alias, and returns nil once the file has proved too large.
func (d *decoder) enter(node *yaml.Node, path problem.Path) *yaml.Node {
	d.nodes++
	if d.nodes > maxNodes || len(path) > maxDepth {
		if d.nodes < 2*maxNodes {
			d.problems.Add(path[:min(len(path), 3)], "the settings nest over %d deep, or their aliases stand for over %d values", maxDepth, maxNodes)
		}
		d.nodes = 2 * maxNodes
		return nil
	}
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func (d *decoder) decode(node *yaml.Node, target reflect.Value, path problem.Path, s setting) {
	if node = d.enter(node, path); node == nil {
		return
	}
	t := target.Type()
	switch {
	case node.Tag == "!!null":
		if node.Value != "" && t.Kind() == reflect.String && s.name == "map" {
			target.SetString(node.Value)
		}
	case t == jsonType && node.Kind != yaml.ScalarNode:
		encoded, _ := json.Marshal(d.dynamic(node, path)) // maps, lists and scalars
		target.SetBytes(encoded)
	case node.Kind == yaml.ScalarNode:
		if text, complete := d.scalar(node.Value, path, s); complete || t.Kind() == reflect.String && !readsText(t) && len(s.choices()) == 0 {
			d.problems.Nest(path, d.set(target, text, s))
			d.noteExpression(node, text, path, s)
		}
	case t.Kind() == reflect.Pointer:
		target.Set(copyOf(target))
		d.decode(node, target.Elem(), path, s)
	case holdsMap(t):
		d.decode(node, target.Field(0), path, s)
	case t.Kind() == reflect.Struct && node.Kind == yaml.MappingNode:
		d.decodeStruct(node, target, path)
	case t.Kind() == reflect.Map && node.Kind == yaml.MappingNode:
		d.decodeMap(node, target, path, s)
	case nameIndex(t) != nil && node.Kind == yaml.MappingNode:
		d.decodeNamed(node, target, path)
	case nameIndex(t) == nil && t.Kind() == reflect.Slice && (node.Kind == yaml.SequenceNode || t.Elem().Kind() == reflect.Struct):
		entries := node.Content
		if node.Kind == yaml.MappingNode {
			entries = []*yaml.Node{node}
		}
		target.Set(reflect.MakeSlice(t, len(entries), len(entries)))
		for n, entry := range entries {
			d.lines[lineKey(path.At(n))] = entry.Line
			d.decode(entry, target.Index(n), path.At(n), s)
		}
	default:
		if list, takesList := listSetting(t); takesList {
			d.decode(node, target.FieldByIndex(list.Index), path.In(list.name), list)
			return
		}
		d.problems.Add(path, "%s takes %s, not a %s", nameOf(path), shapeOf(t), map[yaml.Kind]string{yaml.MappingNode: "map", yaml.SequenceNode: "list"}[node.Kind])
	}
}

// copyOf returns a pointer to a copy of what pointer points to, so that a Go program's own values stay as they are.
func copyOf(pointer reflect.Value) reflect.Value {
	fresh := reflect.New(pointer.Type().Elem())
	if !pointer.IsNil() {
		fresh.Elem().Set(pointer.Elem())
	}
	return fresh
}

func nameOf(path problem.Path) string {
	if len(path) == 0 {
		return "a pipeline file"
	}
	if _, err := strconv.Atoi(path[len(path)-1]); err == nil && len(path) > 1 {
		return "an entry of " + path[len(path)-2]
	}
	return path[len(path)-1]
}

func shapeOf(t reflect.Type) string {
	switch {
	case t.Kind() == reflect.Map || nameIndex(t) != nil:
		return "a map from names"
	case t.Kind() == reflect.Slice:
		return "a list"
	case t.Kind() == reflect.Struct && !readsText(t):
		return "a map of keys"
	}
	return `one value (quote it if it starts with [ or {)`
}

// entries calls visit with each key of a map, and then with the keys that << merges in and it lacks.
func (d *decoder) entries(node *yaml.Node, path problem.Path, seen map[string]bool, visit func(key string, value *yaml.Node)) {
	var merged []*yaml.Node
	own := map[string]bool{}
	for i := 0; i+1 < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		if key.Tag == "!!merge" && value.Kind == yaml.SequenceNode {
			merged = append(merged, value.Content...)
		} else if key.Tag == "!!merge" {
			merged = append(merged, value)
		} else if own[key.Value] {
			d.lines[lineKey(path.In(key.Value))] = key.Line
			d.problems.Add(path.In(key.Value), "the key %q is given twice", key.Value)
		} else {
			own[key.Value] = true
			if seen[key.Value] {
				continue
			}
			seen[key.Value], d.lines[lineKey(path.In(key.Value))] = true, key.Line
			visit(key.Value, value)
		}
	}
	for _, other := range merged {
		if other = d.enter(other, path); other != nil && other.Kind == yaml.MappingNode && !seen[fmt.Sprintf("%p", other)] {
			seen[fmt.Sprintf("%p", other)] = true
			d.entries(other, path, seen, visit)
		}
	}
}

func (d *decoder) decodeStruct(node *yaml.Node, target reflect.Value, path problem.Path) {
	settings, _ := settingsOf(target.Type())
	d.entries(node, path, map[string]bool{}, func(key string, value *yaml.Node) {
		if at := slices.IndexFunc(settings, func(s setting) bool { return s.name == key }); at >= 0 {
			d.decode(value, target.FieldByIndex(settings[at].Index), path.In(key), settings[at])
			return
		}
		if len(path) == 0 && strings.HasPrefix(key, "x-") { // a place for anchors
			return
		}
		names := make([]string, len(settings))
		for i, s := range settings {
			names[i] = s.name
		}
		hint := problem.Suggest(key, names)
		if node.Style == yaml.FlowStyle && value.Tag == "!!null" {
			hint = "; inside {...}, quote a value that holds a comma, and put a space after each colon"
		}
		d.hasUnknownPart = d.hasUnknownPart || len(path) < 2
		d.problems.Add(path.In(key), "unknown key %q in %s%s", key, placeOf(path), hint)
	})
}

// placeOf names where a key stands, such as "field views".
func placeOf(path problem.Path) string {
	if len(path) >= 2 && slices.Contains([]string{"fields", "pages", "items", "monitors"}, path[len(path)-2]) {
		return strings.TrimSuffix(path[len(path)-2], "s") + " " + path[len(path)-1]
	}
	return nameOf(path)
}

func (d *decoder) decodeMap(node *yaml.Node, target reflect.Value, path problem.Path, s setting) {
	filled := reflect.MakeMap(target.Type())
	for key, value := range target.Seq2() {
		filled.SetMapIndex(key, value)
	}
	d.entries(node, path, map[string]bool{}, func(key string, value *yaml.Node) {
		entry := reflect.New(target.Type().Elem()).Elem()
		if existing := filled.MapIndex(reflect.ValueOf(key)); existing.IsValid() {
			entry.Set(existing)
		}
		d.decode(value, entry, path.In(key), s)
		filled.SetMapIndex(reflect.ValueOf(key), entry)
	})
	target.Set(filled)
}

// decodeNamed fills a list from a map. An entry that a Go program has put there already is added to.
func (d *decoder) decodeNamed(node *yaml.Node, target reflect.Value, path problem.Path) {
	name, given := nameIndex(target.Type()), target.Len()
	target.Set(reflect.AppendSlice(reflect.Zero(target.Type()), target))
	d.entries(node, path, map[string]bool{}, func(key string, value *yaml.Node) {
		at := 0
		for at < given && target.Index(at).FieldByIndex(name).String() != key {
			at++
		}
		if at == given {
			at = target.Len()
			target.Set(reflect.Append(target, reflect.Zero(target.Type().Elem())))
			target.Index(at).FieldByIndex(name).SetString(key)
		}
		d.decode(value, target.Index(at), path.In(key), setting{})
	})
}

// dynamic reads free-form YAML, such as a MongoDB filter, as JSON values.
func (d *decoder) dynamic(node *yaml.Node, path problem.Path) json.RawMessage {
	if node = d.enter(node, path); node == nil {
		return json.RawMessage("null")
	}
	var parts []string
	quote := func(text string) string { quoted, _ := json.Marshal(text); return string(quoted) }
	switch node.Kind {
	case yaml.MappingNode:
		d.entries(node, path, map[string]bool{}, func(key string, value *yaml.Node) {
			parts = append(parts, quote(key)+":"+string(d.dynamic(value, path.In(key))))
		})
		return json.RawMessage("{" + strings.Join(parts, ",") + "}")
	case yaml.SequenceNode:
		for n, entry := range node.Content {
			parts = append(parts, string(d.dynamic(entry, path.At(n))))
		}
		return json.RawMessage("[" + strings.Join(parts, ",") + "]")
	}
	text, _ := d.scalar(node.Value, path, setting{})
	if node.Tag != "!!str" && json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	return json.RawMessage(quote(text))
}

// scalar fills in a value's variables. complete is false if one is missing.
func (d *decoder) scalar(written string, path problem.Path, s setting) (text string, complete bool) {
	d.written = append(d.written, writtenSetting{slices.Clone(path), written})
	text, complete, err := d.expand(written, path, quoterOf(s, d.syntaxAt(path)))
	d.problems.Nest(path, err)
	if foreignVariable.MatchString(written) && slices.Contains(append([]string{"headers", "to", "webhook", "token"}, addressSettings...), s.name) {
		d.problems.Add(path, "$NAME and {{ name }} are not filled in; a variable is written ${NAME}, and the run's date ${date}")
	}
	if complete || d.Format1 {
		d.findSecrets(path, text)
	}
	if s.Tag.Get("secret") == "true" && complete {
		d.hideSetting(s.name, text)
	}
	return text, complete && err == nil
}

// syntaxAt returns the syntax of SQL in a setting. An item's checks run on DuckDB, whatever the warehouse.
func (d *decoder) syntaxAt(path problem.Path) sqltext.Syntax {
	if len(path) > 0 && path[0] == "load" {
		return warehouse.SyntaxOf(d.warehouse)
	}
	return sqltext.Syntax{}
}

// set stores text in a setting. Empty text, such as ${NAME:-} leaves, is no value except in a string.
func (d *decoder) set(target reflect.Value, text string, s setting) error {
	t := target.Type()
	switch reader, readsText := reflect.TypeAssert[encoding.TextUnmarshaler](target.Addr()); {
	case text == "" && t.Kind() == reflect.Slice && t != jsonType:
		target.Set(reflect.MakeSlice(t, 0, 0))
	case text == "" && t.Kind() != reflect.String && (t.Kind() != reflect.Pointer || t.Elem().Kind() != reflect.String && t.Elem().Kind() != reflect.Struct):
	case t.Kind() == reflect.Pointer:
		target.Set(copyOf(target))
		return d.set(target.Elem(), text, s)
	case s.Tag.Get("short") == "value" && t.Kind() == reflect.Struct:
		target.FieldByName("Value").SetString(text)
	case readsText && text != "":
		return reader.UnmarshalText([]byte(text))
	case t == jsonType:
		target.SetBytes([]byte(text))
	case t.Kind() == reflect.Slice && nameIndex(t) == nil:
		target.Set(reflect.MakeSlice(t, 1, 1))
		return d.set(target.Index(0), text, s)
	case t == durationType:
		duration, err := timespan.Parse(text)
		target.SetInt(int64(duration))
		return err
	case t.Kind() == reflect.String:
		if choices := s.choices(); len(choices) > 0 && text != "" && !slices.Contains(choices, text) {
			return fmt.Errorf("%s cannot be %q%s", s.name, text, problem.Suggest(text, choices))
		}
		target.SetString(text)
	case t.Kind() == reflect.Bool:
		truth, known := map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}[strings.ToLower(text)]
		target.SetBool(truth)
		if !known {
			return fmt.Errorf("%s is true or false, not %q", s.name, text)
		}
	case target.CanInt():
		number, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
		target.SetInt(number)
		if err != nil {
			return fmt.Errorf("%s is a whole number, not %q", s.name, text)
		}
	default:
		return errors.New("this takes " + shapeOf(t) + ", not one value; check the indentation, and put a space after each colon")
	}
	return nil
}
