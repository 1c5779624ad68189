package extract

import (
	"maps"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/items"
)

// nested makes JSON of rows and fields: a list of objects, a list of texts, or one object.
type nested struct {
	rows    *Query // nil for one object
	where   *Query
	names   []string // sorted, as they are written
	order   []int    // in which they are found
	queries []*Query
}

func (c *compiler) compileNested() source {
	n := &nested{names: slices.Sorted(maps.Keys(c.Fields))}
	switch kind := c.scope.Target.Kind; {
	case c.Fields != nil && len(c.Fields) == 0:
		c.problems.Add(problem.Path{"fields"}, "fields needs a selector for each member of the object")
	case c.JSON == "" && kind != "" && kind != items.JSON && (c.Fields != nil || !c.scope.Target.List):
		c.problems.Add(nil, "rows and fields make a list or an object, so %s needs the type json", c.scope.Target.Name)
	}
	scope := c.scope
	scope.Target, c.MayDefault = items.Field{}, true
	if c.Selector.Rows != nil {
		n.rows = c.compilePart(scope, *c.Selector.Rows, Rows, problem.Path{"rows"})
		c.addReads(n.rows.Reads...)
	}
	byName := map[string]*Query{}
	for _, name := range n.names {
		use, selector := One, c.Fields[name]
		if selector.GivesJSON() {
			use = Whole
		}
		byName[name] = c.compilePart(c.scopeInside(name), selector, use, problem.Path{"fields", name})
		n.queries = append(n.queries, byName[name])
		c.addOuterReads(byName[name], name)
		if n.rows != nil {
			c.problems.Nest(problem.Path{"fields", name}, n.rows.CheckInRow(byName[name]))
		}
	}
	if c.Where != "" {
		var err error
		n.where, err = c.scopeInside("").CompileCondition(c.Where)
		c.problems.Nest(problem.Path{"where"}, err)
		c.addOuterReads(n.where, "")
		c.Uses |= n.where.Uses
	}
	ordered, err := InOrder(n.names, byName, true)
	c.problems.Nest(problem.Path{"fields"}, err)
	for _, name := range ordered {
		n.order = append(n.order, slices.Index(n.names, name))
	}
	return n
}

// scopeInside returns what a nested field sees: the others beside it, and then those around them.
func (c *compiler) scopeInside(own string) Scope {
	scope := Scope{Options: c.scope.Options, Date: c.scope.Date, Fields: map[string]items.Field{}}
	maps.Copy(scope.Fields, c.scope.Fields)
	for name, selector := range c.Fields {
		if name != own {
			scope.Fields[name] = Helper(selector)
		}
	}
	return scope
}

func (c *compiler) addOuterReads(inner *Query, own string) {
	for _, name := range inner.Reads {
		if _, isBeside := c.Fields[name]; !isBeside || name == own {
			c.addReads(name)
		}
	}
}

// nestedRow is one object in the making.
type nestedRow struct {
	Row
	names  []string
	values []items.Raw
	isDone []bool
}

func (r *nestedRow) Field(name string) items.Raw {
	if at := slices.Index(r.names, name); at >= 0 && r.isDone[at] {
		return r.values[at]
	}
	return r.Row.Field(name)
}

// hits gives an empty list, and an object of nothing but constants, as a default: coverage must see that nothing matched.
func (n *nested) hits(s search) []hit {
	if n.rows == nil {
		object, matched, refused := n.appendObject(nil, s.Node, s.row)
		if refused != nil || object == nil {
			return refused
		}
		return []hit{{Match: items.Match{Text: string(object), Origin: items.FromJSON, Default: !matched && s.query.needs != Unparsed}, form: jsonValue}}
	}
	rows, unread := n.rows.rows(s.Node, s.row)
	if unread != nil {
		return []hit{*unread}
	}
	list := []byte{'['}
	for _, row := range WithoutHeaders(rows, n.queries) {
		row.isLoose = true
		longer, _, refused := n.appendObject(list, row, s.row)
		if refused != nil {
			return refused
		} else if len(list) > items.MaxRowBytes {
			return []hit{{Match: items.Match{Text: items.Excerpt(string(list)), Refusal: "is the start of a list that is too long for an item"}}}
		} else if longer != nil {
			list = append(longer, ',')
		}
	}
	if len(list) == 1 && s.query.arrays() == Spread {
		return nil
	}
	text := strings.TrimSuffix(string(list), ",") + "]"
	return []hit{{Match: items.Match{Text: text, Origin: items.FromJSON, Default: len(list) == 1}, form: jsonValue}}
}

// appendObject returns nil for an object that where leaves out, all of whose fields are blank, or in whose row nothing matched.
func (n *nested) appendObject(out []byte, in Node, outer Row) (longer []byte, anyMatched bool, refused []hit) {
	if n.names == nil {
		if in.value.Exists() && in.text == nil {
			return append(out, in.value.Raw...), true, nil
		}
		text := Collapse(in.Text())
		if text == "" {
			return nil, false, nil
		}
		return appendMember(out, items.Raw{{Text: text}}), true, nil
	}
	row := &nestedRow{outer, n.names, make([]items.Raw, len(n.names)), make([]bool, len(n.names))}
	isFilled, isSought := false, false
	for _, at := range n.order {
		query := n.queries[at]
		f := query.find(in, row)
		found, matched := f.found, f.matched
		if query.readsLink(in) {
			found = outer.Finish(items.URL, found)
		}
		row.values[at], row.isDone[at] = found, true
		anyMatched = anyMatched || matched && query.needs != Unparsed
		isSought = isSought || query.needs != Unparsed
		isFilled = isFilled || len(found) > 0 && strings.TrimSpace(found[0].Text) != ""
	}
	if n.rows != nil && isSought && !anyMatched {
		return nil, false, nil
	} else if n.where != nil {
		if holds, failure := n.where.Holds(in, row); failure != nil {
			return nil, false, []hit{{Match: failure[0]}}
		} else if !holds {
			return nil, false, nil
		}
	}
	separator := byte('{')
	for at, name := range n.names {
		if found := row.values[at]; len(found) > 0 && found[0].Refusal != "" {
			return nil, false, []hit{{Match: found[0]}}
		}
		out = append(items.TextValue(name).AppendJSON(append(out, separator)), ':')
		out, separator = appendMember(out, outer.Finish(items.String, row.values[at])), ','
	}
	if !isFilled {
		return nil, false, nil
	}
	return append(out, '}'), anyMatched, nil
}

func appendMember(out []byte, found items.Raw) []byte {
	switch {
	case len(found) == 0 || strings.TrimSpace(found[0].Text) == "":
		return append(out, "null"...)
	case found[0].Origin == items.FromJSON && isJSON([]byte(found[0].Text)): // a number in which a secret was hidden is none
		return append(out, found[0].Text...)
	}
	return items.TextValue(items.CleanText(found[0].Text)).AppendJSON(out)
}

// readsLink reports whether a query gives an href or a src as it stands. A nested field has no type that could say so.
func (q *Query) readsLink(in Node) bool {
	if q.alternatives != nil {
		return !slices.ContainsFunc(q.alternatives, func(alternative *Query) bool { return !alternative.readsLink(in) })
	}
	attribute := q.attribute
	if _, last, found := strings.Cut(q.XPath[strings.LastIndexByte(q.XPath, '/')+1:], "@"); found && attribute == "" {
		attribute = last
	} else if in.text != nil && attribute == "" && (q.CSS == "::text" || q.XPath == ".") {
		attribute = in.text.attribute
	}
	return slices.Contains([]string{"href", "src", "data-src"}, attribute) && q.regex == nil && q.Join == nil && q.Map == nil && q.Func == nil
}
