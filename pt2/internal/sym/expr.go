package sym

import (
	"errors"
	"slices"
	"strings"

	"github.com/aten/aten/tensor"
)

// An Expr is a number, a variable, or an operation on other expressions.
type Expr struct {
	value    number
	variable string
	name     string // of the operation
	op       Func
	args     []*Expr
}

// Values gives variables their values.
type Values map[string]tensor.Scalar

// ErrUnbound is the error of evaluating a variable that has no value.
var ErrUnbound = errors.New("a variable has no value")

// Int returns the constant n.
func Int(n int) *Expr { return &Expr{value: tensor.IntScalar(int64(n))} }

// Eval computes e.
func (e *Expr) Eval(values Values) (tensor.Scalar, error) {
	switch {
	case e.value.Valid():
		return e.value, nil
	case e.variable != "":
		if v, ok := values[e.variable]; ok {
			return v, nil
		}
		return number{}, ErrUnbound
	}
	x := make([]number, len(e.args))
	for i, arg := range e.args {
		var err error
		if x[i], err = arg.Eval(values); err != nil {
			return number{}, err
		}
	}
	return e.op.Apply(x...)
}

// Variables lists the variables of e, in order and each once.
func (e *Expr) Variables() []string {
	all := e.appendVariables(nil)
	slices.Sort(all)
	return slices.Compact(all)
}

func (e *Expr) appendVariables(names []string) []string {
	if e.variable != "" {
		return append(names, e.variable)
	}
	for _, arg := range e.args {
		names = arg.appendVariables(names)
	}
	return names
}

// Solve binds the one variable of e that has no value, so that e comes as near to want as a linear function can.
// It does nothing if there are none or several, or if e does not grow evenly with it.
func (e *Expr) Solve(values Values, want int) {
	unknown := slices.DeleteFunc(e.Variables(), func(name string) bool { return values[name].Valid() })
	if len(unknown) != 1 {
		return
	}
	var at [3]int64
	for i := range at {
		values[unknown[0]] = tensor.IntScalar(int64(i))
		v, _ := e.Eval(values) // a failure counts as zero, and is met again when the solution is checked
		at[i] = v.Int()
	}
	if slope := at[1] - at[0]; slope > 0 && at[2]-at[1] == slope {
		values[unknown[0]] = tensor.IntScalar((int64(want) - at[0]) / slope)
	} else {
		delete(values, unknown[0])
	}
}

// String returns e in Python's notation, such as 4*s0 + 1.
func (e *Expr) String() string {
	var text strings.Builder
	e.format(&text, 0)
	return text.String()
}

// format writes e where an operator that binds less tightly than context needs brackets.
func (e *Expr) format(text *strings.Builder, context int) {
	i := slices.IndexFunc(operators, func(o operator) bool { return o.name == e.name })
	switch {
	case e.value.Valid():
		text.WriteString(e.value.String())
	case e.variable != "":
		text.WriteString(e.variable)
	case i < 0:
		text.WriteString(e.name + "(")
		e.formatArgs(text, ", ", 0, 0)
		text.WriteString(")")
	case operators[i].level < context:
		text.WriteString("(")
		e.format(text, 0)
		text.WriteString(")")
	default:
		o := operators[i]
		if o.level < productLevel {
			o.token = " " + o.token + " "
		}
		if o.level == powerLevel { // which groups to the right
			e.formatArgs(text, o.token, o.level+1, o.level)
		} else {
			e.formatArgs(text, o.token, o.level, o.level+1)
		}
	}
}

// formatArgs writes the arguments of e, the first in one context and the rest in another.
func (e *Expr) formatArgs(text *strings.Builder, separator string, first, rest int) {
	e.args[0].format(text, first)
	for _, arg := range e.args[1:] {
		text.WriteString(separator)
		arg.format(text, rest)
	}
}
