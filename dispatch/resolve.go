package dispatch

import (
	"fmt"
	"slices"
	"strings"
)

// Resolve picks the overload of an operator, named without one, that takes the given
// arguments, as torch.ops.aten.add does. Of several, it prefers one that takes tensors.
func Resolve(name string, args ...any) (*Operator, error) {
	overloads := slices.DeleteFunc(Operators(), func(op *Operator) bool { return op.schema.Name != name })
	if len(overloads) == 0 {
		return nil, unknown(name)
	}
	slices.SortStableFunc(overloads, func(a, b *Operator) int { return a.looseness() - b.looseness() })
	var reasons strings.Builder
	for _, op := range overloads {
		err := op.accepts(args)
		if err == nil {
			return op, nil
		}
		fmt.Fprintf(&reasons, "\n\t%v", op.blame(err))
	}
	return nil, &Error{Op: name, Err: fmt.Errorf("%w: no overload takes these:%s", ErrArgument, &reasons)}
}

// looseness orders overloads: those with fewer Scalar and list arguments come first.
func (op *Operator) looseness() int {
	n := 0
	for _, p := range op.params {
		if p.Type.Elem == "Scalar" || p.Type.List {
			n++
		}
	}
	return n
}

func (op *Operator) accepts(args []any) error {
	c := Call{Op: op, Args: make([]Value, len(op.params))}
	if err := c.placeAny(args); err != nil {
		return err
	}
	for i, p := range op.params {
		if !p.exact.has(c.Args[i].kind) {
			if err := c.coerce(i); err != nil {
				return &Error{Arg: p.Name, Err: err}
			}
		}
	}
	return nil
}
