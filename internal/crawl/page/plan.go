package page

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/items"
)

// plan is a kind of page while it is compiled.
type plan struct {
	*Kind
	*Compiler
	spec      Spec
	path      problem.Path
	scope     extract.Scope // what its expressions see
	unchecked bool          // its item is unknown, or an expression is broken, so nothing can be said of its fields
}

func (c *Compiler) compileKind(name string, spec Spec, path problem.Path) *plan {
	p := &plan{Kind: &Kind{name: name, parse: spec.Parse, slotOf: map[string]int{}, byName: map[string]int{}}, Compiler: c, spec: spec, path: path}
	if name == "" || strings.Contains(name, "/") {
		p.problems.Add(path, "a page's name cannot be empty or hold a /")
	}
	if spec.Item != "" {
		p.item = p.reader.Types[spec.Item]
		if p.item == nil {
			p.problems.Add(path.In("item"), "unknown item %q%s", spec.Item, problem.Suggest(spec.Item, p.reader.Types.Names()))
			p.unchecked = true
		} else {
			for _, field := range p.item.Fields {
				p.slot(field.Name)
			}
		}
	} else if len(spec.Follow) == 0 && spec.Parse == nil {
		p.problems.Add(path, "page %s yields nothing; give it item or follow", name)
	}
	p.planScope()
	if spec.Rows != nil {
		p.rows = p.compile(*spec.Rows, extract.Rows, path.In("rows"))
	}
	if spec.Empty != nil {
		p.empty = p.compile(*spec.Empty, extract.One, path.In("empty"))
	}
	for n, link := range spec.Follow {
		at := path.In("follow").At(n)
		target := p.KindNamed(link.Page, at)
		completes := len(link.Carry) > 0 && spec.Item != "" && p.specs[target].Item == spec.Item && target != name
		query, send := p.compileFollow(link, at)
		p.follows = append(p.follows, follow{query, send, target, link.Carry, nil, completes})
	}
	p.compileFields()
	if spec.Paginate != nil {
		p.paginate = p.compilePagination(*spec.Paginate, path.In("paginate"))
	}
	if p.format == extract.Unparsed && p.item != nil && len(spec.Fields) == 0 && p.carriedTo(name) == nil && (spec.Render == nil || spec.Parse == nil) {
		p.format = extract.JSON // every field is read by name
	}
	if p.format == extract.Either {
		p.format, p.isEither = extract.Markup, true
	}
	p.compileRender()
	p.jsonRows = p.format == extract.JSON || p.rows != nil && p.rows.GivesJSON()
	p.planWatching(cmp.Or(importLabel(path), name))
	p.planMembers()
	for n, link := range p.follows {
		for _, name := range link.carry {
			p.follows[n].kinds = append(p.follows[n].kinds, cmp.Or(p.fieldOf(name), &items.Field{Kind: items.String}).Kind)
		}
	}
	p.IsPerishable = slices.ContainsFunc(p.queries, func(query *extract.Query) bool {
		return query.Uses&extract.UsesExpr != 0 && query.Uses&(extract.UsesDate|extract.UsesFetchedAt) != 0
	}) || slices.ContainsFunc(p.reader.Declared, func(t *items.Type) bool {
		return slices.ContainsFunc(t.Fields, func(field items.Field) bool { return field.IsRelative() && p.Takes(field.Name) })
	})
	sends := p.hasForms || slices.ContainsFunc(p.follows, func(link follow) bool { return !link.send.isPlain() })
	if p.format == extract.Markup && p.parse == nil && !sends { // a callback or a request may look anywhere
		p.planTrimming()
	}
	return p
}

// compile compiles a selector that fills no field.
func (p *plan) compile(selector extract.Selector, use extract.Use, path problem.Path) *extract.Query {
	return p.compileFor(items.Field{}, selector, use, path)
}

// compileFor compiles one of the page's selectors, and learns from it how the page is parsed.
func (p *plan) compileFor(target items.Field, selector extract.Selector, use extract.Use, path problem.Path) *extract.Query {
	scope := p.scope
	scope.Target = target
	query, err := scope.Compile(selector, use)
	p.problems.Nest(path, err)
	p.unchecked = p.unchecked || err != nil && query.Uses&extract.UsesExpr != 0 // it may have meant to read any field
	p.add(query)
	format, agrees := p.format.And(query.Needs())
	switch isField := target.Name != ""; {
	case isField && p.rows != nil && p.rows.Needs() != extract.Unparsed:
		p.problems.Nest(path, p.rows.CheckInRow(query))
	case isField && p.rows != nil && (query.Needs() == extract.JSON || p.rows.CSS+p.rows.XPath != ""): // the rows are carried or computed
	case p.rows != nil && query.Needs() == extract.JSON && p.rows.GivesJSON() && p.format == extract.Markup: // JSON rows inside a page
	case p.rows != nil && p.rows.Needs() == extract.Either && slices.Contains(path, "follow"): // it may look inside each row
	case agrees:
		p.format = format
	default:
		p.problems.Add(path, "page %s is read both as JSON and as HTML; for one inside the other give json and css together", p.name)
	}
	return query
}

func (p *plan) add(query *extract.Query) {
	p.queries = append(p.queries, query)
	for _, name := range query.Reads {
		p.slot(name)
	}
}

// slot gives a field a slot, unless it has one.
func (p *plan) slot(name string) {
	if _, known := p.slotOf[name]; !known {
		p.slotOf[name], p.slots = len(p.slots), append(p.slots, name)
	}
}

func (p *plan) planTrimming() {
	var onPage []*extract.Query
	for _, link := range p.follows {
		if !link.perRow() {
			onPage = append(onPage, link.query)
		}
	}
	if p.paginate != nil && p.paginate.next != nil {
		onPage = append(onPage, p.paginate.next)
	}
	if p.empty != nil {
		onPage = append(onPage, p.empty)
	}
	inRows := slices.DeleteFunc(slices.Clone(p.queries), func(query *extract.Query) bool {
		return query == p.rows || query == p.where || slices.Contains(onPage, query)
	})
	p.trimmer = extract.NewTrimmer(p.rows, inRows, onPage)
}

// importLabel returns import_1 for the path of the first import, and "" for a page's.
func importLabel(path problem.Path) string {
	if path[0] != "imports" {
		return ""
	}
	n, _ := strconv.Atoi(path[1]) // a position in a list
	return "import_" + strconv.Itoa(n+1)
}
