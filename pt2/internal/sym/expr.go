package sym

import (
	"errors"
	"fmt"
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
	if e.variable != "" {
		return []string{e.variable}
	}
	var all []string
	for _, arg := range e.args {
		all = append(all, arg.Variables()...)
	}
	slices.Sort(all)
	return slices.Compact(all)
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
func (e *Expr) String() string { return e.format(0) }

// format writes e where an operator that binds less tightly than context needs brackets.
func (e *Expr) format(context int) string {
	if e.value.Valid() {
		return e.value.String()
	}
	if e.variable != "" {
		return e.variable
	}
	i := slices.IndexFunc(operators, func(o operator) bool { return o.name == e.name })
	texts := make([]string, len(e.args))
	for k, arg := range e.args {
		if texts[k] = arg.format(0); i >= 0 {
			texts[k] = arg.format(operators[i].level + min(k, 1))
		}
	}
	if i < 0 {
		return fmt.Sprintf("%s(%s)", e.name, strings.Join(texts, ", "))
	}
	o := operators[i]
	if o.level < productLevel {
		o.token = " " + o.token + " "
	}
	if o.level < context {
		return "(" + strings.Join(texts, o.token) + ")"
	}
	return strings.Join(texts, o.token)
}
