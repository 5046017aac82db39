package sym

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/aten/aten/tensor"
)

// maxLength bounds the text of an expression, and with that its depth.
const maxLength = 4096

// An operator is written between its operands. One of a higher level binds more tightly.
type operator struct {
	token, name string
	level       int
}

const (
	notLevel     = 3
	productLevel = 6
	powerLevel   = 7
)

var operators = []operator{
	{"or", "or_", 1}, {"and", "and_", 2},
	{"==", "eq", 4}, {"!=", "ne", 4}, {"<=", "le", 4}, {">=", "ge", 4}, {"<", "lt", 4}, {">", "gt", 4},
	{"+", "add", 5}, {"-", "sub", 5},
	{"*", "mul", productLevel}, {"//", "floordiv", productLevel}, {"/", "truediv", productLevel},
	{"%", "mod", productLevel}, {"**", "pow", powerLevel},
}

// A token is a variable of a guard, such as L['x'].size()[0], a dotted name, a number, a string or punctuation.
var token = regexp.MustCompile(
	`L(?:\[[^\]]*\]|\.\w+(?:\(\))?)+|[A-Za-z_][\w.]*|\d+\.?\d*(?:e[-+]?\d+)?|'[^']*'|\*\*|//|[=!<>]=|\S`)

// Parse reads an expression in Python's notation or in that of SymPy's srepr.
func Parse(text string) (*Expr, error) {
	if len(text) > maxLength {
		return nil, fmt.Errorf("an expression has %d characters, and the limit is %d", len(text), maxLength)
	}
	p := parser{tokens: token.FindAllString(text, -1)}
	e := p.expression(0)
	if len(p.tokens) > 0 {
		p.fail("unexpected %q", p.tokens[0])
	}
	if p.err != nil {
		return nil, fmt.Errorf("expression %q: %w", text, p.err)
	}
	return e, nil
}

// A parser keeps its first error, and has no tokens left after it.
type parser struct {
	tokens []string
	err    error
}

func (p *parser) fail(format string, args ...any) *Expr {
	if p.tokens = nil; p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
	return nil
}

func (p *parser) peek(ahead int) string {
	if ahead >= len(p.tokens) {
		return ""
	}
	return p.tokens[ahead]
}

func (p *parser) next() string {
	t := p.peek(0)
	p.accept(t)
	return t
}

func (p *parser) accept(token string) bool {
	ok := len(p.tokens) > 0 && p.tokens[0] == token
	if ok {
		p.tokens = p.tokens[1:]
	}
	return ok
}

func (p *parser) expect(token string) {
	if !p.accept(token) {
		p.fail("missing %q", token)
	}
}

// expression reads operands that are joined by operators above the given level.
func (p *parser) expression(level int) *Expr {
	left := p.operand()
	for {
		i := slices.IndexFunc(operators, func(o operator) bool { return o.token == p.peek(0) && o.level > level })
		if i < 0 {
			return left
		}
		p.next()
		o := operators[i]
		left = p.apply(o.name, left, p.expression(min(o.level, powerLevel-1))) // ** groups to the right
	}
}

func (p *parser) operand() *Expr {
	switch t := p.next(); {
	case t == "":
		return p.fail("it ends too soon")
	case t == "(":
		defer p.expect(")")
		return p.expression(0)
	case t == "-":
		e := p.apply("neg", p.expression(productLevel))
		if p.err == nil && e.args[0].value.Valid() {
			e.value, p.err = e.Eval(nil)
		}
		return e
	case t == "not":
		return p.apply("not", p.expression(notLevel))
	case t == "True", t == "true", t == "False", t == "false":
		return &Expr{value: tensor.BoolScalar(strings.EqualFold(t, "true"))}
	case t[0] >= '0' && t[0] <= '9':
		return p.number(t)
	case !identifier.MatchString(t):
		return p.fail("unexpected %q", t)
	case p.accept("("):
		return p.call(t[strings.LastIndexByte(t, '.')+1:])
	default:
		return &Expr{variable: t}
	}
}

var identifier = regexp.MustCompile(`^[A-Za-z_]`)

func (p *parser) number(text string) *Expr {
	n, err := strconv.ParseInt(text, 10, 64)
	if err == nil {
		return &Expr{value: tensor.IntScalar(n)}
	}
	if f, floatErr := strconv.ParseFloat(text, 64); floatErr == nil && !errors.Is(err, strconv.ErrRange) {
		return &Expr{value: tensor.FloatScalar(f)}
	}
	return p.fail("%s is not a number in range", text)
}

// call reads what follows the opening bracket of a call. Keyword arguments, which state assumptions, are left out.
func (p *parser) call(name string) *Expr {
	var args []*Expr
	for more := true; more; more = p.accept(",") {
		switch text := strings.Trim(p.peek(0), "'"); {
		case p.peek(1) == "=":
			p.tokens = p.tokens[min(3, len(p.tokens)):]
		case name == "Symbol" && text != "":
			p.next()
			args = append(args, &Expr{variable: text})
		case name == "Float":
			p.next()
			args = append(args, p.number(text))
		default:
			args = append(args, p.expression(0))
		}
	}
	p.expect(")")
	if len(args) == 1 && (name == "Symbol" || name == "Float" || name == "Integer") {
		return args[0]
	}
	return p.apply(name, args...)
}

func (p *parser) apply(name string, args ...*Expr) *Expr {
	op, ok := Lookup(name)
	if !ok {
		return p.fail("unknown function %q", name)
	}
	if !op.takes(len(args)) {
		return p.fail("%s does not take %d arguments", name, len(args))
	}
	if python, ok := synonyms[name]; ok {
		name = python
	}
	return &Expr{name: name, op: op, args: args}
}
