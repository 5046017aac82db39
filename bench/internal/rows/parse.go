package rows

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"text/scanner"

	"github.com/aten/aten/tensor"
)

// A parser reads the call in a line of the list. Its first error sticks, and ends the input.
type parser struct {
	scanner  scanner.Scanner
	token    rune
	err      error
	dtype    tensor.DType
	sizes    map[string]int
	operands int
}

// parseCall sets row's arguments and multiply-adds from what follows the opening parenthesis.
func parseCall(row *Row, text string, sizes map[string]int) error {
	p := parser{dtype: row.DType, sizes: sizes}
	p.scanner.Init(strings.NewReader(text))
	p.scanner.Error = func(_ *scanner.Scanner, message string) { p.fail("%s", message) }
	p.next()
	row.Args = p.list(')')
	if p.accept('=') {
		row.MultiplyAdds = p.sum()
	}
	p.expect(scanner.EOF)
	return p.err
}

func (p *parser) fail(format string, args ...any) {
	p.err, p.token = cmp.Or(p.err, fmt.Errorf(format, args...)), scanner.EOF
}

// next moves on, and returns the text of the token that it leaves.
func (p *parser) next() string {
	text := p.scanner.TokenText()
	if p.err == nil {
		p.token = p.scanner.Scan()
	}
	return text
}

func (p *parser) accept(token rune) bool {
	found := p.token == token
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(token rune) {
	if !p.accept(token) {
		p.fail("found %q in place of %s", p.scanner.TokenText(), scanner.TokenString(token))
	}
}

func (p *parser) list(end rune) []Arg {
	var args []Arg
	for p.err == nil && !p.accept(end) {
		if len(args) > 0 {
			p.expect(',')
		}
		name := ""
		if p.token == scanner.Ident && p.scanner.Peek() == '=' {
			name = p.next()
			p.next()
		}
		arg := p.arg()
		arg.Name = name
		args = append(args, arg)
	}
	return args
}

func (p *parser) arg() Arg {
	switch {
	case p.accept('['):
		return Arg{Kind: KindList, List: p.list(']')}
	case p.accept('-'):
		arg := p.arg()
		arg.Int, arg.Float = -arg.Int, -arg.Float
		return arg
	case p.token == scanner.String:
		return Arg{Kind: KindString, Text: strings.Trim(p.next(), `"`)}
	case p.token == scanner.Float:
		value, err := strconv.ParseFloat(p.next(), 64)
		if err != nil {
			p.fail("%w", err)
		}
		return Arg{Kind: KindFloat, Float: value}
	case p.token == scanner.Ident && p.sizes[p.scanner.TokenText()] == 0:
		return p.word(p.next())
	}
	return Arg{Kind: KindInt, Int: p.sum()}
}

func (p *parser) word(word string) Arg {
	switch word {
	case "None":
		return Arg{Kind: KindNone}
	case "False":
		return Arg{Kind: KindBool}
	case "True":
		return Arg{Kind: KindBool, Int: 1}
	case "device":
		return Arg{Kind: KindDevice}
	case "dtype":
		return Arg{Kind: KindDType, Text: p.dtype.String()}
	}
	if dtype, err := tensor.ParseDType(word); err == nil {
		return Arg{Kind: KindDType, Text: dtype.String()}
	}
	return Arg{Kind: KindTensor, Tensor: p.operand(word)}
}

func (p *parser) operand(kind string) *Operand {
	filling, ok := fillings[kind]
	if !ok {
		p.fail("unknown name %q", kind)
	}
	o := &Operand{DType: cmp.Or(filling.dtype, p.dtype), kind: kind, ordinal: p.operands}
	p.operands++
	if p.accept('(') {
		o.bound = p.sum()
		p.expect(')')
	}
	p.expect('[')
	sizes := []int{}
	for _, size := range p.list(']') {
		if size.Int < 1 {
			p.fail("a size of %s is not a positive integer", kind)
		}
		sizes = append(sizes, size.Int)
	}
	if len(sizes) == 0 && (kind == "perm" || kind == "ramp") {
		p.fail("%s needs a dimension", kind)
	}
	if err := tensor.CheckSizes(sizes); err != nil {
		p.fail("%w", err)
	}
	o.resize(sizes)
	if p.accept('^') && !Transposed.apply([]*Operand{o}) {
		p.fail("only a matrix can be transposed")
	}
	return o
}

func (p *parser) sum() int {
	n := p.product()
	for {
		switch {
		case p.accept('+'):
			n += p.product()
		case p.accept('-'):
			n -= p.product()
		default:
			return n
		}
	}
}

func (p *parser) product() int {
	n := p.factor()
	for {
		switch {
		case p.accept('*'):
			n *= p.factor()
		case p.accept('/'):
			n /= max(p.factor(), 1)
		default:
			return n
		}
	}
}

func (p *parser) factor() int {
	text := p.next()
	if n, ok := p.sizes[text]; ok {
		return n
	}
	n, err := strconv.Atoi(text)
	if err != nil {
		p.fail("found %q in place of a size", text)
	}
	return n
}
