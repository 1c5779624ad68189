package page

import (
	"maps"
	"slices"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/crawl/rows"
	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/items"
)

// Compiler gives a Reader its kinds of page, and notes each mistake under the path of its setting.
type Compiler struct {
	reader   *Reader
	specs    map[string]Spec
	problems *problem.List
	plans    map[string]*plan
	imported []*rows.Type
}

// Compile compiles the kinds of page. CheckRoutes must follow.
func Compile(reader *Reader, specs map[string]Spec, problems *problem.List) *Compiler {
	c := &Compiler{reader: reader, specs: specs, problems: problems, plans: map[string]*plan{}}
	reader.Kinds = map[string]*Kind{}
	for _, t := range reader.Declared {
		reader.isDated = reader.isDated || slices.ContainsFunc(t.Fields, func(field items.Field) bool { return field.CountsFromFetch() })
	}
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		c.plans[name] = c.compileKind(name, specs[name], problem.Path{"crawl", "pages", name})
		reader.Kinds[name] = c.plans[name].Kind
	}
	return c
}

// Import compiles the kind of page that an import's rows are read as: each is a JSON object.
func (c *Compiler) Import(item string, fields map[string]extract.Selector, where string, path problem.Path) *Kind {
	p := c.compileKind("import", Spec{Item: item, Rows: &extract.Selector{JSON: "$"}, Fields: fields, Where: where}, path)
	p.checkCarried()
	c.imported = append(c.imported, p.item)
	return p.Kind
}

// KindNamed reports a setting that does not name a kind of page. With one kind, it may be left out.
func (c *Compiler) KindNamed(name string, path problem.Path) string {
	names := slices.Sorted(maps.Keys(c.specs))
	switch {
	case name == "" && len(names) == 1:
		return names[0]
	case name == "":
		c.problems.Add(path, "page is missing: name the kind of page, under crawl.pages, that this leads to")
	case !slices.Contains(names, name):
		c.problems.Add(path.In("page"), "unknown page %q%s", name, problem.Suggest(name, names))
	}
	return name
}

// CheckRoutes looks at how pages lead to each other and to item types.
func (c *Compiler) CheckRoutes() {
	fed, hasCallback := c.imported, false
	for _, name := range c.reader.KindNames() {
		p := c.plans[name]
		fed, hasCallback = append(fed, p.item), hasCallback || p.parse != nil
		p.LeadsTo = c.reachableTypes(p.Kind, map[*Kind]bool{})
		p.checkCarried()
	}
	for _, t := range c.reader.Declared {
		if !slices.Contains(fed, c.reader.Types[t.Name]) && !hasCallback && len(*c.problems) == 0 {
			c.problems.Add(problem.Path{"items", t.Name}, "no page or import yields %s; add \"item: %s\" to one", t.Name, t.Name)
		}
	}
}

func (c *Compiler) reachableTypes(p *Kind, seen map[*Kind]bool) []string {
	if p == nil || seen[p] {
		return nil
	}
	seen[p] = true
	var names []string
	if p.parse != nil {
		return c.reader.Types.Names()
	} else if p.item != nil {
		names = append(names, p.item.Name)
	}
	for _, link := range p.follows {
		names = append(names, c.reachableTypes(c.reader.Kinds[link.page], seen)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// carriedTo returns the fields that links hand to the named page.
func (c *Compiler) carriedTo(name string) (fields []string) {
	for _, spec := range c.specs {
		for _, link := range spec.Follow {
			if link.Page == name || len(c.specs) == 1 {
				fields = append(fields, link.Carry...)
			}
		}
	}
	return fields
}
