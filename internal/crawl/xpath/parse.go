package xpath

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const namePattern = `[\pL_][\pL\pN\pM_.-]*`

var token = regexp.MustCompile(`"[^"]*"|'[^']*'|` + numberPattern + `|` + namePattern + `(?::(?:` + namePattern + `|\*))?|\.\.|//|::|[!<>]=|\S`)

// The operators, from the one that binds least.
var precedence = [][]string{{"or"}, {"and"}, {"=", "!="}, {"<", "<=", ">", ">="}, {"+", "-"}, {"*", "div", "mod"}}

// parser stops at its first mistake: it then has no more tokens, so every rule ends.
type parser struct {
	tokens []string
	names  []string
	err    error
}

// Compile checks an expression, its functions and the types of their arguments.
func Compile(source string) (*Expr, error) {
	p := &parser{tokens: token.FindAllString(source, -1)}
	root := p.operation(0)
	if len(p.tokens) > 0 {
		p.unexpected()
	}
	if p.err != nil {
		return nil, p.err
	}
	return &Expr{root, p.names}, nil
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err, p.tokens = err, nil
	}
}

func (p *parser) unexpected() {
	switch next := p.peek(0); next {
	case "":
		p.fail(errors.New("it ends too early"))
	case ")", "]":
		p.fail(fmt.Errorf("unexpected %s: something is missing before it, or the brackets do not pair up", next))
	case `"`, "'":
		p.fail(errors.New("a quote is not closed"))
	default:
		p.fail(fmt.Errorf("unexpected %s", next))
	}
}

func (p *parser) peek(ahead int) string {
	if ahead < len(p.tokens) {
		return p.tokens[ahead]
	}
	return ""
}

func (p *parser) next() string {
	next := p.peek(0)
	p.tokens = p.tokens[min(1, len(p.tokens)):]
	return next
}

func (p *parser) take(token string) bool { return p.peek(0) == token && p.next() != "" }

func (p *parser) expect(token string) {
	if !p.take(token) {
		p.unexpected()
	}
}

func (p *parser) needNodes(e expr, user string) {
	if e.kind != nodeSet {
		p.fail(fmt.Errorf("%s needs nodes, not text, a number or a truth value", user))
	}
}

func isName(token string) bool {
	first, _ := utf8.DecodeRuneInString(token)
	return unicode.IsLetter(first) || first == '_'
}

func isLiteral(token string) bool { return len(token) > 1 && (token[0] == '"' || token[0] == '\'') }

func (p *parser) operation(level int) expr {
	if level == len(precedence) {
		return p.unary()
	}
	left := p.operation(level + 1)
	for slices.Contains(precedence[level], p.peek(0)) {
		operator := p.next()
		left = binary(operator, left, p.operation(level+1))
	}
	return left
}

func (p *parser) unary() expr {
	if p.take("-") {
		return binary("*", constant(number, -1.0), p.unary())
	}
	left := p.path()
	for p.take("|") {
		right := p.path()
		p.needNodes(left, "|")
		p.needNodes(right, "|")
		left = binary("|", left, right)
	}
	return left
}

var contextNode = expr{nodeSet, readsNode, func(c context) any { return []Node{c.node} }}

func (p *parser) path() expr {
	isCall := isName(p.peek(0)) && p.peek(1) == "(" && typeTests[p.peek(0)] == nil
	switch next := p.peek(0); {
	case next == "/" || next == "//":
		if after := p.peek(1); next == "/" && !isName(after) && !slices.Contains([]string{"*", "@", ".", ".."}, after) {
			p.next()
			return expr{nodeSet, 0, func(c context) any { return []Node{{Tree: c.document.Root}} }}
		}
		steps := p.steps(nil)
		return expr{nodeSet, 0, func(c context) any { return walk(c.document, []Node{{Tree: c.document.Root}}, steps, true) }}
	case isCall || next == "(" || isLiteral(next) || numeral.MatchString(next):
		return p.filtered(p.primary())
	}
	steps := p.steps([]*step{p.step()})
	return expr{nodeSet, readsNode, func(c context) any {
		return walk(c.document, steps[0].from(c.document, c.node), steps[1:], steps[0].axis.leadsUp())
	}}
}

// filtered reads the predicates and steps that follow a value.
func (p *parser) filtered(start expr) expr {
	predicates, steps := p.predicates(), p.steps(nil)
	if predicates == nil && steps == nil {
		return start
	}
	p.needNodes(start, "a predicate or a step")
	return expr{nodeSet, start.reads, func(c context) any {
		return walk(c.document, filter(c.document, start.nodes(c), predicates, false), steps, start.reads == 0)
	}}
}

func (p *parser) primary() expr {
	switch next := p.next(); {
	case next == "(":
		inner := p.operation(0)
		p.expect(")")
		return inner
	case isLiteral(next):
		return constant(text, next[1:len(next)-1])
	case isName(next):
		return p.call(next)
	default:
		return constant(number, toNumber(next))
	}
}

// steps appends each step that follows a / or a //.
func (p *parser) steps(steps []*step) []*step {
	for p.peek(0) == "/" || p.peek(0) == "//" {
		isDeep := p.next() == "//"
		next := p.step()
		if isDeep && next.axis == child && next.predicates == nil {
			next.axis = descendant // the same nodes, in one pass
		} else if isDeep {
			steps = append(steps, &step{axis: descendantOrSelf, test: isAnyNode})
		}
		steps = append(steps, next)
	}
	return steps
}

func (p *parser) step() *step {
	s := &step{axis: child, test: isAnyNode}
	switch {
	case p.take("."):
		s.axis = self
	case p.take(".."):
		s.axis = parent
	default:
		s.axis = p.axis()
		s.test = p.nodeTest(s.axis)
	}
	for _, predicate := range p.predicates() {
		s.add(predicate)
	}
	return s
}

func (p *parser) axis() axis {
	if p.take("@") {
		return attribute
	}
	if p.peek(1) != "::" {
		return child
	}
	name := p.next()
	p.next()
	along, known := axes[name]
	if !known {
		p.fail(fmt.Errorf("there is no axis %s", name))
	}
	return along
}

func (p *parser) nodeTest(along axis) nodeTest {
	if !isName(p.peek(0)) && p.peek(0) != "*" {
		p.unexpected()
	}
	name := p.next()
	if typeTests[name] == nil || !p.take("(") {
		if along != attribute {
			p.names = append(p.names, strings.ToLower(name))
		}
		return nameTest(name, along)
	}
	if name == "processing-instruction" && isLiteral(p.peek(0)) {
		p.next()
	}
	p.expect(")")
	return typeTests[name]
}

func (p *parser) predicates() (predicates []expr) {
	for p.take("[") {
		predicates = append(predicates, p.operation(0))
		p.expect("]")
	}
	return predicates
}

// call reads the arguments of a function.
func (p *parser) call(name string) expr {
	f, known := functions[name]
	var arguments []expr
	for p.expect("("); p.err == nil && !p.take(")"); {
		if arguments != nil {
			p.expect(",")
		}
		if f.takesRegex && len(arguments) == 1 {
			arguments = append(arguments, p.regex())
		} else {
			arguments = append(arguments, p.operation(0))
		}
	}
	if arguments == nil && f.fewest == 0 && f.most == 1 {
		arguments = []expr{contextNode}
	}
	switch {
	case !known:
		p.fail(fmt.Errorf("XPath 1.0 has no function %s", name))
	case len(arguments) < f.fewest || len(arguments) > f.most:
		p.fail(fmt.Errorf("%s cannot take %d arguments", name, len(arguments)))
	case f.takesNodes:
		p.needNodes(arguments[0], name)
	}
	for _, argument := range arguments {
		f.reads |= argument.reads
	}
	return expr{f.gives, f.reads, func(c context) any { return f.call(c, arguments) }}
}

// regex compiles a literal once. One that is computed panics if it is bad, which loses that page.
func (p *parser) regex() expr {
	if !isLiteral(p.peek(0)) {
		source := p.operation(0)
		return expr{regex, source.reads, func(c context) any { return regexp.MustCompile(source.text(c)) }}
	}
	compiled, err := regexp.Compile(p.primary().text(context{}))
	if err != nil {
		p.fail(err)
	}
	return constant(regex, compiled)
}
