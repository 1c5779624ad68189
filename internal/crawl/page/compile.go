package page

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/crawl/rows"
	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/items"
)

func (c *Compiler) compileKind(name string, spec Spec, path problem.Path) *Kind {
	p := &Kind{name: name, parse: spec.Parse, slotOf: map[string]int{}, byName: map[string]int{}}
	c.paths[p] = path
	if name == "" || strings.Contains(name, "/") {
		c.problems.Add(path, "a page's name cannot be empty or hold a /")
	}
	if spec.Item != "" {
		p.item = c.reader.Types[spec.Item]
		if p.item == nil {
			c.problems.Add(path.In("item"), "unknown item %q%s", spec.Item, problem.Suggest(spec.Item, c.reader.Types.Names()))
			c.unchecked[p] = true
		} else {
			for _, field := range p.item.Fields {
				p.slot(field.Name)
			}
		}
	} else if len(spec.Follow) == 0 && spec.Parse == nil {
		c.problems.Add(path, "page %s yields nothing; give it item or follow", name)
	}
	if spec.Rows != nil {
		p.rows = c.compile(p, *spec.Rows, extract.Rows, path.In("rows"))
	}
	if spec.Empty != nil {
		p.empty = c.compile(p, *spec.Empty, extract.One, path.In("empty"))
	}
	for n, link := range spec.Follow {
		at := path.In("follow").At(n)
		target := c.KindNamed(link.Page, at)
		completes := len(link.Carry) > 0 && spec.Item != "" && c.specs[target].Item == spec.Item && target != name
		p.follows = append(p.follows, follow{c.compile(p, link.Selector, extract.Links, at), target, link.Carry, nil, completes})
	}
	for _, field := range slices.Sorted(maps.Keys(spec.Fields)) {
		c.compileField(p, spec, field, nil)
	}
	if spec.Paginate != nil {
		p.paginate = c.compilePagination(p, *spec.Paginate, path.In("paginate"))
	}
	if p.format == extract.Unparsed && p.item != nil && len(spec.Fields) == 0 && !c.isCarriedTo(name, "") {
		p.format = extract.JSON // every field is read by name
	}
	p.jsonRows = p.format == extract.JSON || p.rows != nil && p.rows.JSON != ""
	p.planMembers(spec)
	for n, link := range p.follows {
		for _, name := range link.carry {
			p.follows[n].kinds = append(p.follows[n].kinds, cmp.Or(c.fieldOf(p, name), &items.Field{Kind: items.String}).Kind)
		}
	}
	for slot, field := range p.slots {
		from := spec.Fields[field].From
		if p.isItemField(slot) && from != extract.FromURL && !p.item.Volatile[slot] && (len(p.item.Key) == 0 || slices.Contains(p.item.Key, field)) {
			p.keySlots = append(p.keySlots, slot)
		}
	}
	if p.format == extract.Markup && p.parse == nil { // a callback may look anywhere
		p.planTrimming()
	}
	return p
}

func (kind *Kind) planTrimming() {
	var onPage []*extract.Query
	for _, link := range kind.follows {
		if !link.perRow() {
			onPage = append(onPage, link.query)
		}
	}
	if kind.paginate != nil && kind.paginate.next != nil {
		onPage = append(onPage, kind.paginate.next)
	}
	if kind.empty != nil {
		onPage = append(onPage, kind.empty)
	}
	inRows := slices.DeleteFunc(slices.Clone(kind.queries), func(query *extract.Query) bool {
		return query == kind.rows || slices.Contains(onPage, query)
	})
	kind.trimmer = extract.NewTrimmer(kind.rows, inRows, onPage)
}

// slot returns the slot of a field, and makes one if it has none.
func (kind *Kind) slot(name string) int {
	if _, known := kind.slotOf[name]; !known {
		kind.slotOf[name], kind.slots = len(kind.slots), append(kind.slots, name)
	}
	return kind.slotOf[name]
}

// compile compiles one of the page's selectors, and learns from it how the page is parsed.
func (c *Compiler) compile(p *Kind, selector extract.Selector, use extract.Use, path problem.Path) *extract.Query {
	query, err := extract.Compile(selector, use)
	c.problems.Nest(path, err)
	p.queries = append(p.queries, query)
	switch needs := query.Needs(); {
	case needs == extract.Unparsed || needs == p.format:
	case p.format == extract.Unparsed:
		p.format = needs
	case needs == extract.JSON && p.rows != nil && p.rows.JSON != "": // JSON rows inside a page
	default:
		c.problems.Add(path, "page %s is read both as JSON and as HTML; for JSON inside HTML give css and json together, and for HTML inside JSON use regex", p.name)
	}
	return query
}

// compileField compiles a field after the one that it reads. chain holds the fields that wait for it.
func (c *Compiler) compileField(p *Kind, spec Spec, name string, chain []string) {
	selector, selected := spec.Fields[name]
	path, slot := c.paths[p].In("fields", name), p.slot(name)
	if slices.Contains(chain, name) {
		c.problems.Add(path.In("from"), "the fields %s read each other in a circle", strings.Join(chain, " and "))
		return
	}
	if !selected || slices.ContainsFunc(p.selected, func(f selectedField) bool { return f.slot == slot }) {
		return
	}
	compiled := selectedField{query: c.compile(p, selector, extract.UseFor(c.fieldOf(p, name)), path), slot: slot, from: -1}
	source := compiled.query.Field()
	if source != "" {
		c.compileField(p, spec, source, append(chain, name))
		compiled.from = p.slot(source)
	}
	if p.isItemField(slot) && (selector.From == extract.FromFetchedAt || p.isItemField(compiled.from) && p.item.Volatile[compiled.from]) {
		p.item.Volatile[slot] = true
	}
	if t := c.typeWith(p, name); t != nil && selector.Default != nil {
		t.MayDefault[t.Index(name)] = true
	}
	p.selected = append(p.selected, compiled)
}

func (c *Compiler) compilePagination(p *Kind, spec PaginateSpec, path problem.Path) *pagination {
	compiled := &pagination{kind: p, param: spec.Param, start: *cmp.Or(spec.Start, new(int64(1))), step: cmp.Or(spec.Step, 1), untilKnown: spec.Until != ""}
	switch {
	case spec.Next == nil && spec.Param == "":
		c.problems.Add(path, "paginate needs param, for numbered pages, or next")
	case spec.Next == nil && p.item != nil && p.rows == nil:
		c.problems.Add(path, "numbered pages end at the first one without rows, so the page needs rows")
	case spec.Next != nil && (spec.Start != nil || spec.Step != 0):
		c.problems.Add(path, "start and step number the pages, so they do not go with next")
	case spec.Next != nil && spec.Param != "":
		compiled.next = c.compile(p, *spec.Next, extract.One, path.In("next"))
	case spec.Next != nil:
		compiled.next = c.compile(p, *spec.Next, extract.Links, path.In("next"))
	}
	if compiled.untilKnown && p.item != nil && len(p.item.Key) == 0 {
		c.problems.Add(path.In("until"), "until: known compares keys, so %s needs a key", p.item.Name)
	}
	return compiled
}

// typeWith returns the item type that declares a page's field: its own, or else any, as the field may be carried there.
func (c *Compiler) typeWith(p *Kind, name string) *rows.Type {
	if slot, known := p.slotOf[name]; known && p.isItemField(slot) {
		return p.item
	}
	for _, t := range c.reader.Declared {
		if t.Index(name) >= 0 && p.carries(name) {
			return c.reader.Types[t.Name]
		}
	}
	return nil
}

func (c *Compiler) fieldOf(p *Kind, name string) *items.Field {
	if t := c.typeWith(p, name); t != nil {
		return &t.Fields[t.Index(name)]
	}
	return nil
}

// isCarriedTo reports whether a link hands the field, or with "" any field, to the named page.
func (c *Compiler) isCarriedTo(name, field string) bool {
	for _, spec := range c.specs {
		for _, link := range spec.Follow {
			if (link.Page == name || len(c.specs) == 1) && (slices.Contains(link.Carry, field) || field == "" && len(link.Carry) > 0) {
				return true
			}
		}
	}
	return false
}

// planMembers decides what becomes of each member of a JSON row.
func (kind *Kind) planMembers(spec Spec) {
	for _, field := range kind.selected {
		kind.byName[field.query.Member()] = -1
	}
	for _, link := range kind.follows {
		kind.byName[link.query.Member()] = -1
		for _, name := range append(slices.Clone(link.carry), link.query.Field()) {
			if name != "" {
				kind.slot(name)
			}
		}
	}
	if kind.paginate != nil && kind.paginate.next != nil {
		kind.byName[kind.paginate.next.Member()] = -1
	}
	delete(kind.byName, "")
	for slot, name := range kind.slots {
		if _, selected := spec.Fields[name]; selected {
			slot = -1
		}
		kind.byName[name] = slot
	}
}

// checkCarried finds the fields that nothing fills, and those that nothing uses.
func (c *Compiler) checkCarried(p *Kind) {
	for slot, name := range p.slots {
		selected := slices.ContainsFunc(p.selected, func(f selectedField) bool { return f.slot == slot })
		read := p.carries(name) || slices.ContainsFunc(p.selected, func(f selectedField) bool { return f.from == slot }) ||
			slices.ContainsFunc(p.follows, func(link follow) bool { return link.query.Field() == name })
		filled := selected || p.jsonRows || c.isCarriedTo(p.name, name) || p.parse != nil
		completed := slices.ContainsFunc(p.follows, func(link follow) bool { return link.completes })
		switch {
		case c.unchecked[p]:
		case !p.isItemField(slot) && !read && p.item != nil:
			c.problems.Add(c.paths[p].In("fields", name), "%s has no field %q%s", p.item.Name, name, problem.Suggest(name, p.item.FieldNames()))
		case !p.isItemField(slot) && !read:
			c.problems.Add(c.paths[p].In("fields", name), "nothing uses the field %s; give the page an item, or carry the field", name)
		case !filled && read:
			c.problems.Add(c.paths[p], "page %s reads or carries the field %q, which nothing fills%s", p.name, name, problem.Suggest(name, slices.Delete(slices.Clone(p.slots), slot, slot+1)))
		case !filled && !completed && p.item.Validator.Requires(slot):
			c.problems.Add(c.paths[p], "page %s has no selector for %s, which %s requires", p.name, name, p.item.Name)
		}
	}
	for n, link := range p.follows {
		for _, name := range link.carry {
			target := c.reader.Kinds[link.page]
			if target == nil || target.parse != nil || c.unchecked[target] {
				continue
			}
			if _, known := target.slotOf[name]; !known {
				c.problems.Add(c.paths[p].In("follow").At(n).In("carry"), "page %s has no use for the carried field %q%s", link.page, name, problem.Suggest(name, target.slots))
			}
		}
	}
}
