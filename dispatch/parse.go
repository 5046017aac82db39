package dispatch

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aten/aten/tensor"
)

// maxListLen bounds the N of int[N].
const maxListLen = tensor.MaxRank

// ParseSchema reads a schema in PyTorch's notation:
//
//	mylib::scale.out(Tensor self, float k=2., *, Tensor(a!) out) -> Tensor(a!)
func ParseSchema(text string) (*Schema, error) {
	p := parser{rest: text}
	s := &Schema{text: strings.TrimSpace(text)}
	s.Name = p.word("a namespace")
	if !p.accept("::") {
		p.fail(`"::" after a namespace, as in mylib::name,`)
	}
	s.Name += "::" + p.word("a name")
	if p.accept(".") {
		if s.Overload = p.word("an overload"); s.Overload == "default" {
			s.Overload = ""
		}
	}
	p.expect("(")
	keywordOnly := false
	p.list(")", func() {
		if p.accept("*") {
			keywordOnly = true
			return
		}
		a := p.parameter()
		if s.Index(a.Name) >= 0 {
			p.fail("a name other than " + a.Name + ", which is taken")
		}
		a.KeywordOnly = keywordOnly
		s.Args = append(s.Args, a)
	})
	p.expect("->")
	if p.accept("(") {
		p.list(")", func() { s.Returns = append(s.Returns, p.argument()) })
	} else {
		s.Returns = []Argument{p.argument()}
	}
	if strings.TrimSpace(p.rest) != "" {
		p.fail("the end")
	}
	if p.err != nil {
		return nil, fmt.Errorf("%w %q: %w", ErrSchema, text, p.err)
	}
	for _, r := range s.Returns {
		if r.Written && s.writtenIndex(r.Alias) < 0 {
			return nil, fmt.Errorf("%w %q: a result is marked (%s!), and no argument is", ErrSchema, text, r.Alias)
		}
	}
	return s, nil
}

// writtenIndex returns the position of the written argument with an alias mark, or -1.
func (s *Schema) writtenIndex(alias string) int {
	return slices.IndexFunc(s.Args, func(a Argument) bool { return a.Written && a.Alias == alias })
}

// A parser consumes a schema. After the first error it finds only the end of its text.
type parser struct {
	rest string
	err  error
}

func (p *parser) fail(want string) {
	if p.err == nil {
		p.err = fmt.Errorf("want %s at %.20q", want, p.rest)
	}
	p.rest = ""
}

func (p *parser) accept(token string) (ok bool) {
	p.rest, ok = strings.CutPrefix(strings.TrimSpace(p.rest), token)
	return ok
}

func (p *parser) expect(token string) {
	if !p.accept(token) {
		p.fail(strconv.Quote(token))
	}
}

// run consumes letters, digits, underscores and the characters in extra.
func (p *parser) run(extra string) string {
	text := strings.TrimSpace(p.rest)
	p.rest = strings.TrimLeftFunc(text, func(r rune) bool {
		return r == '_' || '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'z' || strings.ContainsRune(extra, r)
	})
	return text[:len(text)-len(p.rest)]
}

func (p *parser) word(what string) string {
	word := p.run("")
	if word == "" {
		p.fail(what)
	}
	return word
}

// list consumes items between commas, up to and including end.
func (p *parser) list(end string, item func()) {
	if p.accept(end) {
		return
	}
	for item(); p.accept(","); {
		item()
	}
	p.expect(end)
}

// argument consumes a type and, if one follows, a name.
func (p *parser) argument() Argument {
	a := Argument{Default: Omitted}
	start := p.rest
	switch a.Type.Elem = p.word("a type"); a.Type.Elem {
	case "SymInt", "SymFloat", "SymBool":
		a.Type.Elem = strings.ToLower(strings.TrimPrefix(a.Type.Elem, "Sym"))
	}
	if a.Type.Elem == "Tensor" && p.accept("(") {
		a.Alias = p.word("an alias mark")
		a.Written = p.accept("!")
		if p.accept("->") {
			p.expect("*")
		}
		p.expect(")")
	}
	a.Type.Optional = p.accept("?")
	if a.Type.List = p.accept("["); a.Type.List {
		if digits := p.run(""); digits != "" {
			var err error
			if a.Type.Len, err = strconv.Atoi(digits); err != nil || a.Type.Len > maxListLen {
				p.fail(fmt.Sprint("a length of at most ", maxListLen))
			}
		}
		p.expect("]")
		a.Type.OptionalElem, a.Type.Optional = a.Type.Optional, p.accept("?")
	}
	if a.Type.Kind() == KindNone || a.Type.OptionalElem && a.Type.Elem != "Tensor" {
		p.rest = strings.TrimSpace(start)
		p.fail("a supported type")
	}
	a.Name = p.run("")
	return a
}

func (p *parser) parameter() Argument {
	a := p.argument()
	if a.Name == "" {
		p.fail("the argument's name")
	}
	if !p.accept("=") {
		return a
	}
	start := p.rest
	var err error
	if a.Default, err = a.Type.coerce(enumDefault(a.Type, p.literal())); err != nil && p.err == nil {
		p.rest = start
		p.fail("a default of type " + a.Type.String())
	}
	return a
}

// enumNames has the values of the enumerated types, by the numbers that PyTorch prints as their defaults.
var enumNames = map[string][]string{
	"ScalarType":   {"uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"},
	"MemoryFormat": {"contiguous_format", "preserve_format", "channels_last", "channels_last_3d"},
	"Layout":       {"strided"},
}

func enumDefault(t Type, v Value) Value {
	if names := enumNames[t.Elem]; v.kind == KindInt && v.bits < uint64(len(names)) {
		return String(names[v.bits])
	}
	return v
}

func (p *parser) literal() Value {
	if p.accept("[") {
		var items []Value
		p.list("]", func() { items = append(items, p.atom()) })
		return ValueOf(items)
	}
	return p.atom()
}

func (p *parser) atom() Value {
	for _, quote := range []string{`"`, `'`} {
		if p.accept(quote) {
			text, rest, closed := strings.Cut(p.rest, quote)
			if p.rest = rest; !closed {
				p.fail("a closing quote")
			}
			return String(text)
		}
	}
	switch word := p.run("+-."); {
	case word == "":
		p.fail("a default")
	case word == "True", word == "False":
		return Bool(word == "True")
	case strings.ContainsAny(word[:1], "+-.0123456789"):
		return parseNumber(json.Number(word))
	case word != "None":
		return String(word)
	}
	return Value{}
}
