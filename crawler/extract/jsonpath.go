package extract

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"
	"github.com/tidwall/gjson"
)

// jsonPath applies a parsed path to JSON text. The library applies one only to
// decoded maps, which is slower and loses the order of members and a number's digits.
type jsonPath struct {
	segments  []*spec.Segment
	ofObject  bool // it is written with .*, so its container may be an object
	needsRoot bool // a filter refers to $
}

func compileJSONPath(source string) (*jsonPath, error) {
	path, err := jsonpath.Parse(source)
	if err != nil {
		return nil, fmt.Errorf("bad JSONPath %q (one looks like $.data[*].id, or $['odd name']): %w", source, err)
	}
	return &jsonPath{path.Query().Segments(), strings.Contains(source, ".*") || strings.Contains(source, ".."), strings.Count(source, "$") > 1}, nil
}

func checkJSON(text []byte) error {
	options := []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}
	if jsontext.Value(text).IsValid(options...) {
		return nil
	}
	return new(jsontext.Value(slices.Clone(text))).Compact(options...) // says what is wrong, and where
}

func (p *jsonPath) firstName() string {
	if len(p.segments) == 0 {
		return ""
	}
	name, _ := p.segments[0].Selectors()[0].(spec.Name)
	return string(name)
}

func (p *jsonPath) find(root gjson.Result) []gjson.Result {
	return p.walk(p.segments, []gjson.Result{root}, root)
}

// fixed returns how many segments come before the first that may select several values.
func (p *jsonPath) fixed() int {
	for i, segment := range p.segments {
		if spec.Query(true, segment).Singular() == nil {
			return i
		}
	}
	return len(p.segments)
}

// rows also reports whether the container exists: what the path names before its first wildcard.
func (p *jsonPath) rows(root gjson.Result) (rows []gjson.Result, contained bool) {
	fixed := p.fixed()
	if fixed == len(p.segments) {
		found := p.find(root)
		if len(found) == 0 || found[0].Type != gjson.JSON {
			return nil, false
		}
		return found[0].Array(), true // of an object, the object itself
	}
	container := p.walk(p.segments[:fixed], []gjson.Result{root}, root)
	return p.walk(p.segments[fixed:], container, root), len(container) > 0 && (container[0].IsArray() || container[0].IsObject() && p.ofObject)
}

func (p *jsonPath) walk(segments []*spec.Segment, values []gjson.Result, root gjson.Result) []gjson.Result {
	var decodedRoot any
	if p.needsRoot {
		decodedRoot = root.Value()
	}
	for _, segment := range segments {
		var next []gjson.Result
		for _, value := range values {
			next = appendSegment(next, segment, value, decodedRoot)
		}
		values = next
	}
	return values
}

func appendSegment(found []gjson.Result, segment *spec.Segment, value gjson.Result, root any) []gjson.Result {
	if value.Type != gjson.JSON {
		return found
	}
	for _, selector := range segment.Selectors() {
		found = appendSelected(found, selector, value, root)
	}
	if segment.IsDescendant() {
		for _, child := range value.ForEach {
			found = appendSegment(found, segment, child, root)
		}
	}
	return found
}

func appendSelected(found []gjson.Result, selector spec.Selector, value gjson.Result, root any) []gjson.Result {
	switch selector := selector.(type) {
	case spec.Name:
		if member := value.Get(gjson.Escape(string(selector))); value.IsObject() && member.Exists() {
			found = append(found, member)
		}
	case spec.Index, spec.SliceSelector:
		if value.IsArray() {
			var elements []any
			for _, element := range value.ForEach {
				elements = append(elements, element)
			}
			for _, selected := range selector.Select(elements, nil) {
				element, _ := selected.(gjson.Result)
				found = append(found, element)
			}
		}
	default:
		filter, _ := selector.(*spec.FilterSelector) // or else it is the wildcard
		for _, child := range value.ForEach {
			if filter == nil || filter.Eval(child.Value(), root) {
				found = append(found, child)
			}
		}
	}
	return found
}
