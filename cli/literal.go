package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/aten/aten"
	"github.com/aten/aten/tensor"
)

// A literal is a value as JSON or Python writes it: a word such as 1.5 or None, or a list of literals.
type literal struct {
	word  string
	items []literal // not nil for a list
	// From tensor(..., dtype=D, size=S), or a trailing :D.
	tensor bool
	dtype  aten.DType
	sizes  []int
	numpy  bool // from array(...), whose floats are float64 unless it says otherwise
}

// token matches the next punctuation mark, quoted string or word.
var token = regexp.MustCompile(`^\s*([][(),=]|'[^']*'|"[^"]*"|[^][(),=\s]+)`)

// A literalParser reads tokens from the front of its text.
type literalParser struct{ text string }

func parseLiteral(text string) (literal, error) {
	p := literalParser{text}
	l, err := p.value(0)
	if rest := p.peek(); err == nil && rest == "," {
		err = errors.New("a list needs brackets around it")
	} else if err == nil && rest != "" {
		err = fmt.Errorf("%q follows a complete value", rest)
	}
	return l, err
}

func (p *literalParser) peek() string { return strings.TrimSpace(token.FindString(p.text)) }

func (p *literalParser) next() string {
	match := token.FindString(p.text)
	p.text = p.text[len(match):]
	return strings.TrimSpace(match)
}

// skip takes the next token if it is the given one.
func (p *literalParser) skip(want string) bool { return p.peek() == want && p.next() == want }

func (p *literalParser) value(depth int) (l literal, err error) {
	if depth > tensor.MaxRank+2 {
		return l, fmt.Errorf("lists are nested more than %d deep", tensor.MaxRank)
	}
	switch first := p.next(); {
	case first == "":
		return l, errors.New("it ends where a value should be")
	case first == "[":
		l.items, err = p.list("]", depth)
	case first == "(":
		l.items, err = p.list(")", depth)
	case strings.Contains("]),=", first):
		return l, fmt.Errorf("%q is where a value should be", first)
	case p.skip("("):
		return p.call(first, depth)
	default:
		l.word = strings.Trim(first, `'"`)
		if number, dtype, ok := strings.Cut(l.word, ":"); ok && (literal{word: number}).isNumber() {
			l.word, p.text = number, ":"+dtype+p.text
		}
	}
	if err == nil && strings.HasPrefix(p.peek(), ":") {
		l.tensor = true
		l.dtype, err = tensor.ParseDType(p.next()[1:])
	}
	return l, err
}

func (p *literalParser) list(end string, depth int) ([]literal, error) {
	items := []literal{}
	for !p.skip(end) {
		item, err := p.value(depth + 1)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
		switch {
		case p.skip(",") || p.peek() == end:
		case p.peek() == "":
			return nil, fmt.Errorf("a list is not closed by %q", end)
		default:
			return nil, fmt.Errorf("a comma or %q should follow item %d of a list; in NumPy, print its repr",
				end, len(items))
		}
	}
	return items, nil
}

// modulePrefix matches the module in a name such as np.nan or -math.inf, and has any sign as a group.
var modulePrefix = regexp.MustCompile(`^([+-]?)(?:torch|numpy|np|math)\.`)

// unqualified returns a name of Python's without its module.
func unqualified(name string) string { return modulePrefix.ReplaceAllString(name, "$1") }

// call reads the rest of function(...): a tensor, or a plain value such as float('nan') or torch.Size([2, 3]).
func (p *literalParser) call(function string, depth int) (literal, error) {
	name := unqualified(function)
	if name == "tensor" || name == "array" {
		l, err := p.constructor(depth)
		l.numpy = name == "array"
		return l, err
	}
	if _, err := tensor.ParseDType(name); err != nil && name != "Size" {
		return literal{}, fmt.Errorf("%s(...) is not a value that can be read", function)
	}
	l, err := p.value(depth + 1)
	if err == nil && !p.skip(")") {
		err = fmt.Errorf("%s(...) is not closed", function)
	}
	if n, failed := l.number(); failed == nil && strings.Contains(name, "float") {
		l.word = tensor.FloatScalar(n.Float()).String()
	}
	return l, err
}

// constructor reads the rest of tensor(DATA, NAME=VALUE...).
func (p *literalParser) constructor(depth int) (literal, error) {
	l, err := p.value(depth + 1)
	l.tensor = true
	for err == nil && p.skip(",") {
		name := p.next()
		if !p.skip("=") {
			return l, fmt.Errorf("%q in tensor(...) should be NAME=VALUE", name)
		}
		var v literal
		if v, err = p.value(depth + 1); err != nil {
			break
		}
		switch name {
		case "dtype":
			l.dtype, err = tensor.ParseDType(unqualified(v.word))
		case "size", "shape":
			l.sizes, err = v.ints()
		case "device", "requires_grad", "grad_fn": // they do not change the elements
		default:
			err = fmt.Errorf("tensor(...) takes dtype and size, not %s", name)
		}
	}
	if err == nil && !p.skip(")") {
		err = errors.New("tensor(...) is not closed")
	}
	return l, err
}

func (l literal) isNone() bool { return l.word == "None" || l.word == "null" }

func (l literal) isNumber() bool {
	_, err := l.number()
	return err == nil
}

// number reads a bool, an int, or a float, which has a point or an exponent or is nan or inf.
func (l literal) number() (aten.Scalar, error) {
	word := strings.ReplaceAll(unqualified(l.word), "_", "") // as in 1_000 and np.True_
	switch {
	case l.items != nil:
		return aten.Scalar{}, errors.New("a list is where a number should be")
	case strings.EqualFold(word, "true") || strings.EqualFold(word, "false"):
		return tensor.BoolScalar(strings.EqualFold(word, "true")), nil
	case word == "...":
		return aten.Scalar{}, errors.New(`"..." stands for elements that were not printed; pass the tensor in a file`)
	}
	n, err := strconv.ParseInt(word, 10, 64)
	if err == nil {
		return tensor.IntScalar(n), nil
	}
	if errors.Is(err, strconv.ErrRange) && !strings.ContainsAny(word, ".eE") {
		return aten.Scalar{}, fmt.Errorf("%s overflows int64", l.word)
	}
	f, err := strconv.ParseFloat(word, 64)
	if errors.Is(err, strconv.ErrRange) {
		return aten.Scalar{}, fmt.Errorf("%s overflows float64", l.word)
	} else if err != nil {
		return aten.Scalar{}, fmt.Errorf("%q is not a number", l.word)
	}
	return tensor.FloatScalar(f), nil
}

func (l literal) ints() ([]int, error) {
	ints := make([]int, len(l.items))
	for i, item := range l.items {
		n, err := item.number()
		if err != nil || n.DType() != aten.Int64 {
			return nil, fmt.Errorf("size %q is not an integer", item.word)
		}
		ints[i] = int(n.Int())
	}
	return ints, nil
}

// toTensor makes a CPU tensor. By default its dtype is bool, int64, or the usual float of PyTorch or NumPy.
func (l literal) toTensor() (*aten.Tensor, error) {
	sizes := []int{}
	for inner := l; inner.items != nil; inner = inner.items[0] {
		if sizes = append(sizes, len(inner.items)); len(inner.items) == 0 {
			break
		}
	}
	elements, err := l.flatten(nil, sizes)
	if err != nil {
		return nil, err
	}
	if l.sizes != nil {
		sizes = l.sizes
	}
	dtype := l.dtype
	if dtype == 0 {
		for _, e := range elements {
			dtype = max(dtype, e.DType())
		}
		if dtype == 0 || dtype.IsFloat() {
			dtype = aten.Float32
			if l.numpy {
				dtype = aten.Float64
			}
		}
	}
	data := make([]byte, len(elements)*dtype.Size())
	for i, e := range elements {
		if !e.Fits(dtype) || !dtype.IsFloat() && e.To(dtype).Float() != e.Float() {
			return nil, fmt.Errorf("%v cannot be stored as %v", e, dtype)
		}
		dtype.Store(data, i, e)
	}
	return aten.FromBytes(data, dtype, sizes...)
}

// flatten appends the numbers in l, which must have the given sizes.
func (l literal) flatten(elements []aten.Scalar, sizes []int) (_ []aten.Scalar, err error) {
	if len(sizes) == 0 || l.word == "..." {
		n, err := l.number()
		return append(elements, n), err
	}
	if l.items == nil || len(l.items) != sizes[0] {
		return nil, fmt.Errorf("the lists are ragged: one has %d items, and another at its depth has %d",
			sizes[0], len(l.items))
	}
	for _, item := range l.items {
		if item.tensor {
			return nil, errors.New("a tensor cannot be made of tensors; give its dtype after the last bracket")
		}
		if elements, err = item.flatten(elements, sizes[1:]); err != nil {
			return nil, err
		}
	}
	return elements, nil
}
