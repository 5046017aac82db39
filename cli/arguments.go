package cli

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/aten/aten"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/tensor"
)

// A caller turns the words of a command line into arguments on one device.
type caller struct {
	scope  *aten.Scope
	device string
}

// resolve returns the overload that name and words stand for, and its arguments.
func (c *caller) resolve(name string, words []string) (*aten.Operator, []any, error) {
	if !strings.Contains(name, "::") {
		name = "aten::" + strings.TrimPrefix(strings.TrimPrefix(name, "torch.ops."), "aten.")
	}
	overloads := slices.DeleteFunc(aten.Operators(), func(op *aten.Operator) bool { return op.Schema().Name != name })
	if len(overloads) < 2 {
		if len(overloads) == 1 {
			name = overloads[0].Name()
		}
		op, err := aten.Lookup(name)
		if err != nil {
			return nil, nil, err
		}
		args, err := c.arguments(op, words)
		return op, args, err
	}
	var reasons []error
	for _, op := range overloads {
		args, err := c.arguments(op, words)
		if err == nil {
			if chosen, err := aten.Resolve(name, args...); err == nil {
				return chosen, args, nil
			}
			err = fmt.Errorf("they do not fit %v", op.Schema())
		}
		reasons = append(reasons, fmt.Errorf("\t%w", err))
	}
	return nil, nil, fmt.Errorf("no overload of %s takes these arguments:\n%w", name, errors.Join(reasons...))
}

var keyword = regexp.MustCompile(`(?s)^([A-Za-z_]\w*)=(.*)$`)

// arguments reads words by the types in op's schema.
func (c *caller) arguments(op *aten.Operator, words []string) ([]any, error) {
	schema := op.Schema()
	var args []any
	placed := false // whether some argument says which device the call is on
	for at, word := range words {
		match := keyword.FindStringSubmatch(word)
		if match != nil {
			at, word = schema.Index(match[1]), match[2]
		}
		if at < 0 {
			return nil, fmt.Errorf("%w: no argument is named %q in %v", aten.ErrArgument, match[1], schema)
		} else if at >= len(schema.Args) {
			return nil, fmt.Errorf("%w: %d are too many for %v", aten.ErrArgument, len(words), schema)
		}
		param := schema.Args[at]
		value, err := c.value(word, param.Type, op.Traits()&dispatch.NumbersAsTensors != 0 && at > 0)
		if err != nil {
			return nil, &aten.Error{Op: op.Name(), Arg: param.Name, Err: err}
		}
		placed = placed || param.Type.Elem == "Tensor" && !value.IsNone() || param.Type.Elem == "Device"
		if match != nil {
			args = append(args, aten.Kw(param.Name, value))
		} else {
			args = append(args, value)
		}
	}
	if !placed && schema.Index("device") >= 0 {
		args = append(args, aten.Kw("device", c.device))
	}
	return args, nil
}

// value reads one argument. With numbers, a plain number that stands for a tensor stays a number.
func (c *caller) value(word string, t dispatch.Type, numbers bool) (aten.Value, error) {
	switch {
	case t.Optional && (literal{word: word}).isNone():
		return aten.Value{}, nil
	case t.Kind() == dispatch.KindTensor && tensorFile.MatchString(word):
		return c.tensor(literal{word: word})
	case slices.Contains([]string{"ScalarType", "Layout", "MemoryFormat"}, t.Elem):
		return dispatch.String(strings.TrimPrefix(word, "torch.")), nil
	case t.Elem == "str" || t.Elem == "Device":
		return dispatch.String(strings.Trim(word, `'"`)), nil
	}
	l, err := parseLiteral(word)
	switch {
	case err != nil:
		return aten.Value{}, err
	case t.Kind() == dispatch.KindTensor && (!numbers || l.tensor || !l.isNumber()):
		return c.tensor(l)
	case t.Kind() == dispatch.KindGenerator:
		seed, err := strconv.ParseUint(l.word, 10, 64)
		if err != nil {
			return aten.Value{}, fmt.Errorf("a generator is given by its seed: %w", err)
		}
		return dispatch.Generator(tensor.NewGenerator(seed)), nil
	case l.tensor:
		return aten.Value{}, fmt.Errorf("want %v, got a tensor", t)
	case l.items == nil || !t.List:
		n, err := l.number()
		return dispatch.Scalar(n), err
	}
	items := make([]aten.Value, len(l.items))
	for i, item := range l.items {
		if t.Elem != "Tensor" {
			var n aten.Scalar
			n, err = item.number()
			items[i] = dispatch.Scalar(n)
		} else if !item.isNone() {
			items[i], err = c.tensor(item)
		}
		if err != nil {
			return aten.Value{}, fmt.Errorf("item %d: %w", i, err)
		}
	}
	return dispatch.ValueOf(items), nil
}

func (c *caller) tensor(l literal) (aten.Value, error) {
	load := l.toTensor
	if tensorFile.MatchString(l.word) {
		load = func() (*aten.Tensor, error) { return loadTensor(l.word) }
	}
	t, err := load()
	if err != nil {
		return aten.Value{}, err
	}
	defer t.Release()
	moved, err := aten.To(t, c.device)
	if err != nil {
		return aten.Value{}, err
	}
	return dispatch.Tensor(c.scope.Adopt(moved, nil)), nil
}
