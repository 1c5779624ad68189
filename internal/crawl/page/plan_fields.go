package page

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/crawl/rows"
	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/items"
)

// planScope gathers the names that the page's expressions may read.
func (p *plan) planScope() {
	fields := map[string]items.Field{}
	for _, name := range p.carriedTo(p.name) {
		fields[name] = items.Field{Kind: items.String}
	}
	hasMembers := p.spec.Rows != nil && p.spec.Rows.GivesJSON() || p.spec.Rows == nil && p.spec.Fields == nil && p.item != nil && len(fields) == 0
	for _, name := range p.spec.Given {
		fields[name] = items.Field{Kind: items.String}
	}
	for name, selector := range p.spec.Fields {
		fields[name] = extract.Helper(selector)
		hasMembers = hasMembers || p.spec.Rows == nil && selector.Needs() == extract.JSON
	}
	for _, name := range slices.AppendSeq(slices.Clone(p.slots), maps.Keys(fields)) {
		if declared := p.fieldOf(name); declared != nil {
			fields[name] = *declared
		}
	}
	p.scope = extract.Scope{Options: p.reader.Options, Date: p.reader.Date, Fields: fields, HasMembers: hasMembers || p.unchecked}
}

// compileFields compiles the page's fields, so that each comes after those that it reads, and its where.
func (p *plan) compileFields() {
	path, names, queries := p.path, slices.Sorted(maps.Keys(p.spec.Fields)), map[string]*extract.Query{}
	for _, name := range names {
		p.slot(name)
		declared, use := p.fieldOf(name), extract.UseFor(p.fieldOf(name))
		if declared == nil && p.scope.Fields[name].Kind == items.JSON {
			use = extract.Whole
		}
		queries[name] = p.compileFor(*cmp.Or(declared, &items.Field{Name: name}), p.spec.Fields[name], use, path.In("fields", name))
		if t := p.typeWith(name); t != nil && queries[name].MayDefault {
			t.MayDefault[t.Index(name)] = true
		}
	}
	ordered, err := extract.InOrder(names, queries, false)
	p.problems.Nest(path.In("fields"), err)
	uses := map[string]extract.Facts{}
	for _, name := range ordered {
		p.selected, uses[name] = append(p.selected, selectedField{query: queries[name], slot: p.slotOf[name]}), queries[name].Uses
		for _, other := range queries[name].Reads {
			if queries[other] != nil {
				queries[other].MarkJoinedDigits()
			}
			if uses[name] |= uses[other]; p.isItemField(p.slotOf[other]) && p.item.Volatile[p.slotOf[other]] {
				uses[name] |= extract.UsesFetchedAt
			}
		}
		if t := p.typeWith(name); t != nil && uses[name]&extract.UsesFetchedAt != 0 {
			t.Volatile[t.Index(name)] = true
		}
	}
	p.planKey(uses)
	if p.spec.Where != "" {
		p.where, err = p.scope.CompileCondition(p.spec.Where)
		p.problems.Nest(path.In("where"), err)
		p.unchecked = p.unchecked || err != nil
		p.add(p.where)
	}
	if p.rows != nil && slices.ContainsFunc(p.rows.Reads, func(name string) bool { return queries[name] != nil }) {
		p.problems.Add(path.In("rows"), "the page's fields are found inside its rows, so rows can read only carried values")
	}
}

// planKey finds the slots that tell a row from others. uses says what each selected field is made from.
func (p *plan) planKey(uses map[string]extract.Facts) {
	for slot, name := range p.slots {
		switch {
		case !p.isItemField(slot) || len(p.item.Key) > 0 && !slices.Contains(p.item.Key, name):
		case uses[name]&extract.UsesURL == 0 && !p.item.Volatile[slot]:
			p.keySlots = append(p.keySlots, slot)
		case uses[name]&extract.UsesExpr != 0:
			p.keyIsWeak = true
		}
	}
}

// planMembers decides what becomes of each member of a JSON row.
func (p *plan) planMembers() {
	for _, query := range p.queries {
		if query != p.rows && query != p.empty {
			for _, name := range query.Members() {
				p.byName[name] = -1
			}
		}
	}
	for _, link := range p.follows {
		for _, name := range link.carry {
			p.slot(name)
		}
	}
	delete(p.byName, "")
	for slot, name := range p.slots {
		if _, selected := p.spec.Fields[name]; selected {
			slot = -1
		}
		p.byName[name] = slot
	}
}

// planWatching finds the fields whose selectors could break unseen: those that only expressions read,
// and those of where, which may leave out just the rows that lack them. So could a selector that has others behind it.
func (p *plan) planWatching(label string) {
	var names []string
	for _, query := range p.queries {
		for _, name := range query.Reads {
			if query.Uses&extract.UsesExpr != 0 && (query == p.where || !p.isItemField(p.slotOf[name])) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		p.watched = append(p.watched, watchedField{name, stat.Of(stat.InputFilled, label, name)})
	}
	p.label = label
	for i := range p.selected {
		field := &p.selected[i]
		for n := 1; n < field.query.Choices(); n++ {
			field.choices = append(field.choices, stat.Of(stat.Chosen, label, p.slots[field.slot], strconv.Itoa(n)))
		}
	}
	if names != nil || slices.ContainsFunc(p.selected, func(field selectedField) bool { return field.choices != nil }) {
		p.watched = append(p.watched, watchedField{"", stat.Of(stat.InputRows, label)})
	}
}

// typeWith returns the item type that declares a page's field: its own, or else any, as the field may be carried there.
func (p *plan) typeWith(name string) *rows.Type {
	if slot, known := p.slotOf[name]; known && p.isItemField(slot) {
		return p.item
	}
	for _, t := range p.reader.Declared {
		if t.Index(name) >= 0 && slices.ContainsFunc(p.spec.Follow, func(link FollowSpec) bool { return slices.Contains(link.Carry, name) }) {
			return p.reader.Types[t.Name]
		}
	}
	return nil
}

func (p *plan) fieldOf(name string) *items.Field {
	if t := p.typeWith(name); t != nil {
		return &t.Fields[t.Index(name)]
	}
	return nil
}

// checkCarried finds the fields that nothing fills, and those that nothing uses.
func (p *plan) checkCarried() {
	for slot, name := range p.slots {
		selected := slices.ContainsFunc(p.selected, func(f selectedField) bool { return f.slot == slot })
		read := p.Reads(name)
		filled := selected || p.jsonRows || slices.Contains(p.carriedTo(p.name), name) || slices.Contains(p.spec.Given, name) || p.parse != nil
		completed := slices.ContainsFunc(p.follows, func(link follow) bool { return link.completes })
		switch {
		case p.unchecked:
		case !p.isItemField(slot) && !read && p.item != nil:
			p.problems.Add(p.path.In("fields", name), "%s has no field %q%s", p.item.Name, name, problem.Suggest(name, p.item.FieldNames()))
		case !p.isItemField(slot) && !read:
			p.problems.Add(p.path.In("fields", name), "nothing uses the field %s; give the page an item, or carry the field", name)
		case !filled && read:
			p.problems.Add(p.path, "page %s reads or carries the field %q, which nothing fills%s", p.name, name, problem.Suggest(name, slices.Delete(slices.Clone(p.slots), slot, slot+1)))
		case !filled && !completed && p.item.Validator.Requires(slot):
			p.problems.Add(p.path, "page %s has no selector for %s, which %s requires", p.name, name, p.item.Name)
		}
	}
	for n, link := range p.follows {
		for _, name := range link.carry {
			target := p.plans[link.page]
			if target == nil || target.parse != nil || target.unchecked {
				continue
			}
			if _, known := target.slotOf[name]; !known {
				p.problems.Add(p.path.In("follow").At(n).In("carry"), "page %s has no use for the carried field %q%s", link.page, name, problem.Suggest(name, target.slots))
			}
		}
	}
}
