package extract

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/agnivade/levenshtein"

	"github.com/crawlgate/crawlgate/internal/crawl/formula"
	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/items"
)

// Scope is what a selector's expressions can see.
type Scope struct {
	Options items.Options
	// Date is the run's date, as YYYY-MM-DD. The default is today.
	Date string
	// Fields are those of the row.
	Fields map[string]items.Field
	// HasMembers is set for JSON rows, in which any other name is a member.
	HasMembers bool
	// Target is the field that the selector fills. It has no Kind if no item declares it.
	Target items.Field
}

// Helper returns the field as which an expression sees a selector that no item declares.
func Helper(selector Selector) items.Field {
	if selector.IsNested() {
		return items.Field{Kind: items.JSON}
	}
	return items.Field{Kind: items.String}
}

// Facts says which of a page's facts a query uses.
type Facts uint8

// The facts.
const (
	UsesURL Facts = 1 << iota
	UsesFetchedAt
	UsesDate
	UsesExpr // and with it the pipeline's time zone
)

const dateFact = "date"

var facts = map[string]struct {
	use  Facts
	kind items.Kind
}{FromURL: {UsesURL, items.String}, FromFetchedAt: {UsesFetchedAt, items.DateTime}, dateFact: {UsesDate, items.Date}}

// isFact reports whether a name means a fact. A field of that name hides it from all but itself.
func (scope Scope) isFact(name string) bool {
	_, isField := scope.Fields[name]
	return facts[name].use != 0 && (!isField || name == scope.Target.Name)
}

func (scope Scope) lookup(name string) (items.Field, error) {
	if scope.isFact(name) {
		return items.Field{Kind: facts[name].kind}, nil
	} else if field, known := scope.Fields[name]; known {
		return field, nil
	}
	known := slices.Sorted(maps.Keys(scope.Fields))
	switch {
	case !scope.HasMembers:
		return items.Field{}, fmt.Errorf("unknown name %q%s", name, problem.Suggest(name, append(known, FromURL, dateFact, FromFetchedAt)))
	case slices.ContainsFunc(known, func(other string) bool { return isSlipFor(name, other) }):
		return items.Field{}, fmt.Errorf("unknown name %q%s If it is a member of the row, add the field %[1]s: {json: $.%[1]s}", name, problem.Suggest(name, known))
	}
	return items.Field{Kind: items.String}, nil
}

// isSlipFor reports whether a word is another with one letter more or less, or with its letters mixed up.
func isSlipFor(word, other string) bool {
	distance := levenshtein.ComputeDistance(word, other)
	return len(other) > 3 && (distance == 1 && len(word) != len(other) || distance == 2 && slices.Equal(slices.Sorted(slices.Values([]byte(word))), slices.Sorted(slices.Values([]byte(other)))))
}

// computed is the source of an expression.
type computed struct {
	program *formula.Program
	facts   map[string]source // the inputs that are no fields
}

func (c *compiler) compileExpr() source {
	settings := formula.Settings{Options: c.scope.Options, Lookup: c.scope.lookup, TextOf: textOfHTML}
	if c.CSS+c.XPath+c.JSON+c.Regex == "" && c.Index == nil && c.Join == nil && c.Map == nil && c.Func == nil {
		settings.Result = c.scope.Target
	}
	program, err := formula.Compile(c.Expr, settings)
	c.problems.Nest(problem.Path{"expr"}, err)
	compiled := computed{program, map[string]source{}}
	for _, input := range program.Inputs {
		switch name := input.Name; {
		case !c.scope.isFact(name):
			c.addReads(name)
		case name == dateFact:
			compiled.facts[name] = constant{Text: cmp.Or(c.scope.Date, time.Now().In(program.Zone).Format(time.DateOnly))}
			c.Uses |= UsesDate
		default:
			compiled.facts[name] = fact(name)
			c.Uses |= facts[name].use
		}
	}
	c.Uses, c.MayDefault = c.Uses|UsesExpr, c.MayDefault || program.HasFallback
	c.ExpectsBlank = program.HasFallback || program.NamesNil
	return compiled
}

func (c computed) hits(s search) []hit {
	result, found := c.program.Run(func(input *formula.Input) items.Raw {
		if own := c.facts[input.Name]; own != nil {
			return items.Raw{own.hits(s)[0].Match}
		}
		// Hidden first, as no secret could be recognised in what is made of it.
		return s.row.Finish(input.Kind, s.row.Field(input.Name))
	})
	switch {
	case !found:
		return nil
	case result.Origin == items.FromJSON:
		return []hit{{Match: result, form: jsonValue}}
	}
	return []hit{{Match: result}}
}

// Holds runs a condition. If that fails, it returns the refused match.
func (q *Query) Holds(in Node, row Row) (holds bool, failure items.Raw) {
	found, _ := q.Find(in, row)
	if len(found) == 1 && found[0].Origin == items.FromJSON && (found[0].Text == "true" || found[0].Text == "false") {
		return found[0].Text == "true", nil
	} else if len(found) == 1 && found[0].Refusal != "" {
		return false, found
	}
	return false, items.Raw{{Text: q.Expr, Refusal: "is neither true nor false"}}
}

// CompileCondition compiles a where, whose mistakes have no path.
func (scope Scope) CompileCondition(condition string) (*Query, error) {
	scope.Target = items.Field{Kind: items.Bool}
	c := compiler{Query: &Query{steps: steps{Selector: Selector{Expr: condition}}}, scope: scope}
	c.source = c.compileExpr()
	for i := range c.problems {
		c.problems[i].Path = nil
	}
	return c.Query, c.problems.Err()
}
