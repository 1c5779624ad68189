package extract

import (
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/problem"
)

// Compile checks a selector that stands in no row. The error lists every mistake.
func Compile(selector Selector, use Use) (*Query, error) { return Scope{}.Compile(selector, use) }

// Compile checks a selector. The error lists every mistake.
func (scope Scope) Compile(selector Selector, use Use) (*Query, error) {
	c := compiler{Query: &Query{steps: steps{Selector: selector, use: use, hasFormat: scope.Target.Format != "" || scope.Target.Formats != nil}, needs: selector.Needs(), Traits: Traits{MayDefault: selector.Default != nil}}, scope: scope}
	c.checkSources()
	if c.First != nil {
		c.compileAlternatives()
	} else {
		c.compileRegex(&c.problems)
		c.compileSource()
		c.checkSteps()
	}
	return c.Query, c.problems.Err()
}

// compiler builds a Query.
type compiler struct {
	*Query
	scope    Scope
	problems problem.List
}

func (c *compiler) checkSources() {
	var given []string
	for _, key := range []struct {
		name  string
		isSet bool
	}{
		{"css", c.CSS != "" && !c.takesMarkup()}, {"xpath", c.XPath != "" && (c.CSS != "" || !c.takesMarkup())}, {"json", c.JSON != "" && c.First != nil},
		{"from", c.From != ""}, {"value", c.Value != ""}, {"header", c.Header != ""}, {"link", c.Link != ""}, {"expr", c.Expr != ""},
		{"label", c.Label != ""}, {"column", c.Column != ""}, {"schema", c.Schema != ""}, {"script", c.Script != ""}, {"xhr", c.XHR != ""},
		{"first", c.First != nil}, {"rows", c.Selector.Rows != nil}, {"fields", c.Fields != nil && c.Selector.Rows == nil},
	} {
		if key.isSet {
			given = append(given, key.name)
		}
	}
	switch {
	case len(given) > 1:
		c.problems.Add(problem.Path{given[1]}, "a selector has one source, but this has %s", strings.Join(given, " and "))
	case len(given) == 0 && c.JSON+c.Attr+c.Split == "" || c.First != nil && len(c.First) == 0:
		c.problems.Add(nil, "a selector needs a source, such as css, xpath, json, from or expr; quote CSS that starts with #")
	}
	if c.Where != "" && (c.Selector.Rows == nil || c.Fields == nil) {
		c.problems.Add(problem.Path{"where"}, "in a selector, where goes with rows and fields; to leave a page's rows out, put it beside the page's fields")
	}
}

// takesMarkup reports whether the selector has a source in whose hits css or xpath can look.
func (c *compiler) takesMarkup() bool {
	return c.cellSource()+c.dataSource()+c.Expr != "" || c.From != "" && c.From != FromURL && c.From != FromFetchedAt
}

// origin compiles the source at which a chain starts. It is nil where that is the row itself. A new source gets a case here.
func (c *compiler) origin() source {
	switch {
	case c.From != "":
		return c.compileFrom()
	case c.Value != "":
		return constant(c.written(c.Value))
	case c.Header != "":
		c.Headers = []string{c.Header}
		return header(c.Header)
	case c.Link != "":
		return linkHeader(c.Link)
	case c.Expr != "":
		return c.compileExpr()
	case c.Label != "":
		return label(asLabel(c.Label))
	case c.Column != "":
		return column(asLabel(c.Column))
	case c.Schema != "":
		return schemaType(shortName(c.Schema))
	case c.Script != "":
		return c.compileScript()
	case c.XHR != "":
		return c.compileXHR()
	case c.IsNested():
		return c.compileNested()
	}
	return nil
}

// compileSource chains the origin, json, and css or xpath.
func (c *compiler) compileSource() {
	inner, origin := c.compileMarkup(), c.origin()
	if c.JSON != "" {
		var err error
		c.path, err = compileJSONPath(c.JSON)
		c.problems.Nest(problem.Path{"json"}, err)
	}
	inJSON := func(outer source, isLast bool) source {
		return jsonSource{outer: outer, path: c.path, asRows: isLast && c.use == Rows, isNamed: strings.Contains(c.CSS+c.XPath, "json")}
	}
	switch c.source = origin; {
	case c.path == nil && origin == nil:
		c.source = inner
	case c.needs == Either && origin == nil:
		c.source = eitherWay{markupSource{inJSON(nil, false), inner}, inJSON(attributeText{inner, c.reader}, true)}
	case origin == nil && inner != nil:
		c.source = inJSON(attributeText{inner, c.reader}, true)
	case c.path != nil && c.CSS+c.XPath == "":
		c.source = inJSON(origin, true)
	case c.path != nil:
		c.source = markupSource{inJSON(origin, false), inner}
	case c.CSS+c.XPath != "":
		c.source = markupSource{origin, inner}
	}
	if c.cellSource() != "" && c.CSS+c.XPath == "" {
		c.source = c.throughLinks(c.source)
	}
	if c.Split != "" {
		c.source = lines{c.source}
	}
	c.onMarkup = c.CSS+c.XPath+c.cellSource()+c.Attr+c.Split != ""
	c.isDirect = c.Split+c.Expr == "" && (inner == nil && c.path == nil || origin == nil && (inner == nil || c.path == nil))
	c.firstOnly = c.use.single() && c.Index == nil && c.Join == nil && c.regex == nil && c.path == nil && c.Func == nil && origin == nil && c.Split == ""
}

// checkSteps refuses what would do nothing.
func (c *compiler) checkSteps() {
	problem.CheckChoice(&c.problems, "whitespace", c.Whitespace, "collapse", "keep")
	problem.CheckChoice(&c.problems, "split", c.Split, "br")
	hasElements := c.CSS+c.XPath+c.cellSource() != "" || c.needs == Markup && c.dataSource() == "" && !c.IsNested()
	switch {
	case c.Attr != "" && !hasElements:
		c.problems.Add(problem.Path{"attr"}, "attr reads an element, so it needs css or xpath")
	case c.Split != "" && (!hasElements || c.attribute != "" || c.JSON != "" && c.CSS+c.XPath == ""):
		c.problems.Add(problem.Path{"split"}, "split parts the lines of an element, so it needs css or xpath, and no attribute")
	case c.Index != nil && c.Join != nil:
		c.problems.Add(problem.Path{"join"}, "index takes one match and join takes all; use one of them")
	case c.IsNested() && (c.Index != nil || c.Join != nil || c.Regex+c.Whitespace != "" || c.Map != nil):
		c.problems.Add(nil, "beside rows and fields a selector takes only where, json and default; give the other keys to the selectors inside")
	case c.use == Rows && (c.Join != nil || c.Default != nil):
		c.problems.Add(nil, "rows selects each row alone, so it takes neither join nor default")
	case c.use == Rows && c.Whitespace != "" && !c.makesTextRows():
		c.problems.Add(problem.Path{"whitespace"}, "whitespace is a matter of a row's fields; give it to their selectors")
	}
}

func (c *compiler) compileAlternatives() {
	needs := Unparsed
	for n, selector := range c.Selector.alternatives() {
		alternative := c.compilePart(c.scope, selector, c.use, problem.Path{"first"}.At(n))
		var agrees bool
		if needs, agrees = needs.And(alternative.needs); !agrees {
			c.problems.Add(problem.Path{"first"}.At(n), "one selector of this list reads JSON and another HTML; for JSON inside HTML give css and json together")
		}
		// A constant that follows other selectors stands in for them.
		alternative.isDefault = n > 0 && alternative.needs == Unparsed && alternative.Value+alternative.Expr != "" && !alternative.isComputed()
		c.MayDefault = c.MayDefault || alternative.isDefault || alternative.MayDefault
		c.alternatives = append(c.alternatives, alternative)
		c.addReads(alternative.Reads...)
	}
	if c.use == Rows && c.Default != nil {
		c.problems.Add(problem.Path{"default"}, "rows takes no default")
	}
}

// compilePart compiles a selector inside this one.
func (c *compiler) compilePart(scope Scope, selector Selector, use Use, path problem.Path) *Query {
	part, err := scope.Compile(selector, use)
	c.problems.Nest(path, err)
	c.parts, c.Uses = append(c.parts, part), c.Uses|part.Uses
	c.Headers, c.XHRs = append(c.Headers, part.Headers...), append(c.XHRs, part.XHRs...)
	return part
}

func (c *compiler) addReads(names ...string) {
	for _, name := range names {
		if !slices.Contains(c.Reads, name) {
			c.Reads = append(c.Reads, name)
		}
	}
}

// InOrder sorts the names of some fields so that each comes after those that it reads. The error has the path of a field in a circle.
// If seesPast is set, a field that reads its own name means one outside.
func InOrder(names []string, queries map[string]*Query, seesPast bool) ([]string, error) {
	var ordered []string
	var problems problem.List
	var add func(name string, chain []string)
	done := map[string]bool{}
	add = func(name string, chain []string) {
		switch at := slices.Index(chain, name); {
		case at >= 0 && at < len(chain)-1:
			problems.Add(problem.Path{name}, "the fields %s read each other in a circle (a cycle)", strings.Join(chain[at:], " and "))
		case at >= 0 && !seesPast:
			problems.Add(problem.Path{name}, "the field %s reads itself, in a circle (a cycle); select its first value under another name", name)
		case at < 0 && queries[name] != nil && !done[name]:
			for _, other := range queries[name].Reads {
				add(other, append(chain, name))
			}
			ordered, done[name] = append(ordered, name), true
		}
	}
	for _, name := range names {
		add(name, nil)
	}
	return ordered, problems.Err()
}
