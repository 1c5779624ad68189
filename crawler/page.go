package crawler

import (
	"maps"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/crawler/extract"
	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/items"
)

// page is a compiled Page. A row's matches are held in slots: first the item's
// fields, then the fields that only serve others or are carried on.
type page struct {
	name      string
	path      problem.Path
	item      *itemType // nil if the page only leads on
	unchecked bool      // its item is unknown, so nothing can be said of its fields
	format    extract.Format
	queries   []*extract.Query // all of its selectors
	rows      *extract.Query
	empty     *extract.Query
	slots     []string
	slotOf    map[string]int
	selected  []selectedField // a field comes after the one that it reads
	byName    map[string]int  // the members of a JSON row: the slot that each fills, or -1 where a selector reads it
	telling   []int           // the slots that tell one row from another, whichever page it is on
	jsonRows  bool
	trimmer   *extract.Trimmer
	follows   []follow
	paginate  *pagination
	parse     func(*Response) error
	leadsTo   []string // the item types that this page and those beyond it yield
}

type selectedField struct {
	query      *extract.Query
	slot, from int // from is -1 unless the query reads another field
}

type follow struct {
	query *extract.Query
	page  string
	carry []string
	// completes is set where the next page yields this row's item, so this one must not.
	completes bool
}

func (c *Crawler) compilePage(name string, spec Page, path problem.Path, problems *problem.List) *page {
	p := &page{name: name, path: path, parse: spec.Parse, slotOf: map[string]int{}, byName: map[string]int{}}
	if name == "" || strings.Contains(name, "/") {
		problems.Add(path, "a page's name cannot be empty or hold a /")
	}
	if spec.Item != "" {
		if p.item = c.findType(spec.Item, path, problems); p.item != nil {
			for _, field := range p.item.Fields {
				p.slot(field.Name)
			}
		}
		p.unchecked = p.item == nil
	} else if len(spec.Follow) == 0 && spec.Parse == nil {
		problems.Add(path, "page %s yields nothing; give it item or follow", name)
	}
	if spec.Rows != nil {
		p.rows = p.compile(*spec.Rows, extract.Rows, path.In("rows"), problems)
	}
	if spec.Empty != nil {
		p.empty = p.compile(*spec.Empty, extract.One, path.In("empty"), problems)
	}
	for n, link := range spec.Follow {
		at := path.In("follow").At(n)
		target := c.checkPage(link.Page, at, problems)
		completes := len(link.Carry) > 0 && spec.Item != "" && c.spider.Pages[target].Item == spec.Item && target != name
		p.follows = append(p.follows, follow{p.compile(link.Selector, extract.Links, at, problems), target, link.Carry, completes})
	}
	for _, field := range slices.Sorted(maps.Keys(spec.Fields)) {
		c.compileField(p, spec, field, nil, problems)
	}
	if spec.Paginate != nil {
		p.paginate = p.compilePagination(*spec.Paginate, path.In("paginate"), problems)
	}
	if p.format == extract.Unparsed && p.item != nil && len(spec.Fields) == 0 && !c.isCarriedTo(name, "") {
		p.format = extract.JSON // every field is read by name
	}
	p.jsonRows = p.format == extract.JSON || p.rows != nil && p.rows.JSON != ""
	p.planMembers(spec)
	for slot, field := range p.slots {
		from := spec.Fields[field].From
		if p.isItemField(slot) && from != extract.FromURL && !p.item.volatile[slot] && (len(p.item.Key) == 0 || slices.Contains(p.item.Key, field)) {
			p.telling = append(p.telling, slot)
		}
	}
	if p.format == extract.Markup && p.parse == nil { // a callback may look anywhere
		p.planTrimming()
	}
	return p
}

func (p *page) planTrimming() {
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
		return query == p.rows || slices.Contains(onPage, query)
	})
	p.trimmer = extract.NewTrimmer(p.rows, inRows, onPage)
}

// slot returns the slot of a field, and makes one if it has none.
func (p *page) slot(name string) int {
	if _, known := p.slotOf[name]; !known {
		p.slotOf[name], p.slots = len(p.slots), append(p.slots, name)
	}
	return p.slotOf[name]
}

// compile compiles one of the page's selectors, and learns from it how the page is parsed.
func (p *page) compile(selector Selector, use extract.Use, path problem.Path, problems *problem.List) *extract.Query {
	query, err := extract.Compile(selector, use)
	problems.Nest(path, err)
	p.queries = append(p.queries, query)
	switch needs := query.Needs(); {
	case needs == extract.Unparsed || needs == p.format:
	case p.format == extract.Unparsed:
		p.format = needs
	case needs == extract.JSON && p.rows != nil && p.rows.JSON != "": // JSON rows inside a page
	default:
		problems.Add(path, "page %s is read both as JSON and as HTML; for JSON inside HTML give css and json together, and for HTML inside JSON use regex", p.name)
	}
	return query
}

// compileField compiles a field after the one that it reads. chain holds the fields that wait for it.
func (c *Crawler) compileField(p *page, spec Page, name string, chain []string, problems *problem.List) {
	selector, selected := spec.Fields[name]
	path, slot := p.path.In("fields", name), p.slot(name)
	if slices.Contains(chain, name) {
		problems.Add(path.In("from"), "the fields %s read each other in a circle", strings.Join(chain, " and "))
		return
	}
	if !selected || slices.ContainsFunc(p.selected, func(f selectedField) bool { return f.slot == slot }) {
		return
	}
	compiled := selectedField{query: p.compile(selector, extract.UseFor(c.fieldOf(p, name)), path, problems), slot: slot, from: -1}
	source := compiled.query.Field()
	if source != "" {
		c.compileField(p, spec, source, append(chain, name), problems)
		compiled.from = p.slot(source)
	}
	if p.isItemField(slot) && (selector.From == extract.FromFetchedAt || p.isItemField(compiled.from) && p.item.volatile[compiled.from]) {
		p.item.volatile[slot] = true
	}
	if t := c.typeWith(p, name); t != nil && selector.Default != nil {
		t.mayDefault[t.Index(name)] = true
	}
	p.selected = append(p.selected, compiled)
}

func (p *page) isItemField(slot int) bool {
	return p.item != nil && slot >= 0 && slot < len(p.item.Fields)
}

// arrays says how a slot that is read by name takes a JSON array.
func (p *page) arrays(slot int) extract.Arrays {
	switch {
	case !p.isItemField(slot) || p.item.Fields[slot].List:
		return extract.Spread
	case p.item.Fields[slot].Kind == items.JSON:
		return extract.Keep
	}
	return extract.Unwrap
}

// typeWith returns the item type that declares a page's field: its own, or else any, as the field may be carried there.
func (c *Crawler) typeWith(p *page, name string) *itemType {
	if slot, known := p.slotOf[name]; known && p.isItemField(slot) {
		return p.item
	}
	for _, t := range c.spider.Items {
		if t.Index(name) >= 0 && p.carries(name) {
			return c.types[t.Name]
		}
	}
	return nil
}

func (c *Crawler) fieldOf(p *page, name string) *items.Field {
	if t := c.typeWith(p, name); t != nil {
		return &t.Fields[t.Index(name)]
	}
	return nil
}

// carries reports whether any of the page's links hands the field on.
func (p *page) carries(field string) bool {
	return slices.ContainsFunc(p.follows, func(link follow) bool { return slices.Contains(link.carry, field) })
}

// isCarriedTo reports whether a link hands the field, or with "" any field, to the named page.
func (c *Crawler) isCarriedTo(name, field string) bool {
	for _, spec := range c.spider.Pages {
		for _, link := range spec.Follow {
			if (link.Page == name || len(c.spider.Pages) == 1) && (slices.Contains(link.Carry, field) || field == "" && len(link.Carry) > 0) {
				return true
			}
		}
	}
	return false
}

// planMembers decides what becomes of each member of a JSON row.
func (p *page) planMembers(spec Page) {
	for _, field := range p.selected {
		p.byName[field.query.Member()] = -1
	}
	for _, link := range p.follows {
		p.byName[link.query.Member()] = -1
		for _, name := range append(slices.Clone(link.carry), link.query.Field()) {
			if name != "" {
				p.slot(name)
			}
		}
	}
	if p.paginate != nil && p.paginate.next != nil {
		p.byName[p.paginate.next.Member()] = -1
	}
	delete(p.byName, "")
	for slot, name := range p.slots {
		if _, selected := spec.Fields[name]; selected {
			slot = -1
		}
		p.byName[name] = slot
	}
}

// checkCarried finds the fields that nothing fills, and those that nothing uses.
func (c *Crawler) checkCarried(p *page, problems *problem.List) {
	for slot, name := range p.slots {
		selected := slices.ContainsFunc(p.selected, func(f selectedField) bool { return f.slot == slot })
		read := p.carries(name) || slices.ContainsFunc(p.selected, func(f selectedField) bool { return f.from == slot }) ||
			slices.ContainsFunc(p.follows, func(link follow) bool { return link.query.Field() == name })
		filled := selected || p.jsonRows || c.isCarriedTo(p.name, name) || p.parse != nil
		completed := slices.ContainsFunc(p.follows, func(link follow) bool { return link.completes })
		switch {
		case p.unchecked:
		case !p.isItemField(slot) && !read && p.item != nil:
			problems.Add(p.path.In("fields", name), "%s has no field %q%s", p.item.Name, name, problem.Suggest(name, p.item.FieldNames()))
		case !p.isItemField(slot) && !read:
			problems.Add(p.path.In("fields", name), "nothing uses the field %s; give the page an item, or carry the field", name)
		case !filled && read:
			problems.Add(p.path, "page %s reads or carries the field %q, which nothing fills%s", p.name, name, problem.Suggest(name, slices.Delete(slices.Clone(p.slots), slot, slot+1)))
		case !filled && !completed && p.item.validator.Requires(slot):
			problems.Add(p.path, "page %s has no selector for %s, which %s requires", p.name, name, p.item.Name)
		}
	}
	for n, link := range p.follows {
		for _, name := range link.carry {
			target := c.pages[link.page]
			if target == nil || target.parse != nil || target.unchecked {
				continue
			}
			if _, known := target.slotOf[name]; !known {
				problems.Add(p.path.In("follow").At(n).In("carry"), "page %s has no use for the carried field %q%s", link.page, name, problem.Suggest(name, target.slots))
			}
		}
	}
}
