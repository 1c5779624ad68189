package monitors

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/types"
	"github.com/expr-lang/expr/vm"
	"github.com/expr-lang/expr/vm/runtime"

	"github.com/crawlgate/crawlgate/internal/figure"
	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/internal/prose"
	"github.com/crawlgate/crawlgate/internal/stat"
)

// condition is a compiled `expr`.
type condition struct {
	source  string
	stats   []string // those that it reads, in order of appearance
	program *vm.Program
}

type visitor func(*ast.Node)

func (v visitor) Visit(node *ast.Node) { v(node) }

func compileCondition(source string, shape Shape, problems *problem.List) *condition {
	c, path, known := &condition{source: prose.OneLine(source)}, problem.Path{"expr"}, len(*problems)
	tree, err := parser.Parse(source)
	if err != nil {
		problems.Add(path, "%s", exprMessage(err))
		return c
	}
	if !c.findStats(tree) {
		problems.Add(path, `name each stat in full, as stats.%s or stats["%s"], so that a misspelt one is caught`, stat.Scraped, stat.Retries)
	}
	fields := types.Map{}
	for _, name := range c.stats {
		problems.Nest(path, shape.checkStat(name))
		fields[name] = types.Float64
		if name == stat.FinishReason {
			fields[name] = types.String
		}
	}
	if len(*problems) > known {
		return c
	}
	c.program, err = expr.Compile(source, expr.Env(types.Map{"stats": fields}), expr.AsBool(),
		expr.Function("divide", divide, new(func(any, any) float64)), expr.Patch(visitor(guardDivision)))
	if err != nil {
		problems.Add(path, "%s; expr is a condition such as stats.%s < 10", exprMessage(err), stat.Dropped)
	}
	return c
}

// findStats reports whether the expression reads stats, and only by constant names.
func (c *condition) findStats(tree *parser.Tree) bool {
	isStats := func(node ast.Node) bool {
		identifier, ok := node.(*ast.IdentifierNode)
		return ok && identifier.Value == "stats"
	}
	unnamed := 0
	ast.Walk(&tree.Node, visitor(func(node *ast.Node) {
		if isStats(*node) {
			unnamed++
		}
		if member, ok := (*node).(*ast.MemberNode); ok && isStats(member.Node) {
			if name, ok := member.Property.(*ast.StringNode); ok {
				unnamed--
				if !slices.Contains(c.stats, name.Value) {
					c.stats = append(c.stats, name.Value)
				}
			}
		}
	}))
	return unnamed == 0 && len(c.stats) > 0
}

// guardDivision makes 0/0 an error. As NaN it would let !(errors/pages > 0.1) pass.
func guardDivision(node *ast.Node) {
	if binary, ok := (*node).(*ast.BinaryNode); ok && binary.Operator == "/" {
		ast.Patch(node, &ast.CallNode{Callee: &ast.IdentifierNode{Value: "divide"}, Arguments: []ast.Node{binary.Left, binary.Right}})
	}
}

func divide(operands ...any) (any, error) {
	if runtime.ToFloat64(operands[1]) == 0 {
		return nil, errors.New("it divides by zero")
	}
	return runtime.Divide(operands[0], operands[1]), nil
}

func exprMessage(err error) string {
	if located, ok := errors.AsType[*file.Error](err); ok {
		return fmt.Sprintf("%s, at column %d", located.Message, located.Column+1)
	}
	return prose.OneLine(err.Error())
}

func (c *condition) holds(stats Stats) (bool, error) {
	values := make(map[string]any, len(c.stats))
	for _, name := range c.stats {
		values[name] = stats.Get(name)
	}
	values[stat.FinishReason] = stats.FinishReason
	output, err := expr.Run(c.program, map[string]any{"stats": values})
	return output == true, err
}

// premature reports whether being false in a running crawl may only mean "not
// yet": too little was seen to compare two stats, or the condition is false of
// an empty crawl too, as a minimum is, and has not held since.
func (c *condition) premature(e evidence) bool {
	enough := slices.ContainsFunc(c.stats, func(name string) bool { return e.Stats.Get(name) >= leastSample })
	if slices.Contains(c.stats, stat.FinishReason) || len(c.stats) > 1 && !enough {
		return true
	}
	atStart, err := c.holds(Stats{})
	return err == nil && !atStart && !e.running.held
}

func (c *condition) judge(e evidence) []Result {
	if skip := e.withoutPages(c.stats...); skip != nil {
		return skip
	}
	held, err := c.holds(e.Stats)
	if err != nil {
		return e.cannotEvaluate(c.source, exprMessage(err))
	}
	if !held && e.running != nil && c.premature(e) {
		return []Result{skipped("", tooEarly)}
	}
	values := make([]string, len(c.stats))
	for i, name := range c.stats {
		values[i] = name + " = " + figure.Number(e.Stats.Get(name))
		if name == stat.FinishReason {
			values[i] = name + " = " + e.Stats.FinishReason
		}
	}
	result := Result{Status: SeverityFail.Verdict(held), Observed: strings.Join(values, ", "), Expected: c.source}
	result.Message = fmt.Sprintf("%s is %t, with %s", c.source, held, result.Observed)
	if !held {
		for _, name := range c.stats {
			e.explainStat(&result, name)
		}
	}
	return []Result{result}
}
