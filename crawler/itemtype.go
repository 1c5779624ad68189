package crawler

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/items"
)

// Stats name this many of an item type's discarded fields; the rest are counted together.
const maxDiscardedNames = 100

// itemType is an item type with all that a crawl needs for it.
type itemType struct {
	*items.Type
	validator  *items.Validator
	volatile   []bool // by field: it holds the time of the fetch, so repeats may differ in it
	mayDefault []bool // by field: a selector gives it a default
	statOf     []fieldStats

	mu         sync.Mutex
	undeclared map[string]string // the names that rows brought, and the name under which each is counted
}

// fieldStats holds the names of the stats that many rows count towards.
type fieldStats struct {
	missing, defaulted string
	marks              [items.ShowsComma + 1]string
}

func newFieldStats(item, field string) fieldStats {
	of := func(name string) string { return stat.Of(name, item, field) }
	return fieldStats{of(stat.FieldMissing), of(stat.FieldDefault), [...]string{
		items.AssumedPoint: of(stat.AssumedPoint), items.ShowsPoint: of(stat.ShowsPoint), items.ShowsComma: of(stat.ShowsComma),
	}}
}

func (c *Crawler) compileTypes(problems *problem.List) {
	if len(c.spider.Items) == 0 {
		problems.Add(problem.Path{"items"}, "declare at least one item type under items")
	}
	for _, declared := range c.spider.Items {
		path := problem.Path{"items", declared.Name}
		if other, found := items.Clash(declared.Name, slices.Collect(maps.Keys(c.types))); found {
			problems.Add(path, "a warehouse cannot tell the items %s and %s apart; rename one", other, declared.Name)
		}
		validator, err := items.NewValidator(declared, c.spider.Validation)
		problems.Nest(path, err)
		t := &itemType{Type: declared, validator: validator, mayDefault: make([]bool, len(declared.Fields)), undeclared: map[string]string{}}
		for _, field := range declared.Fields {
			t.volatile = append(t.volatile, field.Name == "fetched_at")
			t.statOf = append(t.statOf, newFieldStats(t.Name, field.Name))
		}
		c.types[t.Name] = t
	}
}

func (c *Crawler) findType(name string, path problem.Path, problems *problem.List) *itemType {
	if c.types[name] == nil {
		problems.Add(path.In("item"), "unknown item %q%s", name, problem.Suggest(name, slices.Sorted(maps.Keys(c.types))))
	}
	return c.types[name]
}

// columnFor returns the name under which an undeclared field is counted and,
// if the contract is evolve, kept.
func (t *itemType) columnFor(name string) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if column, known := t.undeclared[name]; known {
		return column, nil
	}
	column := strings.TrimLeft(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) {
			return r
		}
		return '_'
	}, items.Excerpt(name)), "_")
	if t.Contract != items.Evolve {
		if len(t.undeclared) >= maxDiscardedNames || column == "" {
			return "other", nil
		}
	} else if err := t.checkNewColumn(column); err != nil {
		return "", fmt.Errorf("the new field %q of %s cannot become a column: %w; declare it under another name, with a json selector", items.Excerpt(name), t.Name, err)
	}
	t.undeclared[strings.Clone(name)] = strings.Clone(column)
	return column, nil
}

func (t *itemType) checkNewColumn(column string) error {
	taken := slices.AppendSeq(t.FieldNames(), maps.Values(t.undeclared))
	if other, found := items.Clash(column, taken); found {
		return fmt.Errorf("it would be confused with %s", other)
	}
	if len(taken) >= items.MaxFields {
		return fmt.Errorf("there are %d columns already", len(taken))
	}
	return items.CheckName(column)
}

// EvolvedType returns t with a string field for each column that the contract
// evolve added in the crawl that has these stats.
func EvolvedType(t *items.Type, stats map[string]float64) *items.Type {
	evolved := *t
	evolved.Fields = slices.Clone(t.Fields)
	for _, name := range slices.Sorted(maps.Keys(stats)) {
		if column, found := strings.CutPrefix(name, stat.Of(stat.Evolved, t.Name, "")); found {
			evolved.Fields = append(evolved.Fields, items.Field{Name: column, Kind: items.String})
		}
	}
	return &evolved
}

// Volatile returns, by item type, the fields that hold the time of the fetch and so differ from run to run.
func (c *Crawler) Volatile() map[string][]string {
	names := map[string][]string{}
	for _, t := range c.types {
		for i, field := range t.Fields {
			if t.volatile[i] {
				names[t.Name] = append(names[t.Name], field.Name)
			}
		}
	}
	return names
}
