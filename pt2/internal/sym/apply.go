// Package sym computes with the numbers that surround a model's tensors, by Python's rules: it applies
// the scalar operations of a graph, and evaluates the expressions in which an archive states sizes and guards.
package sym

import (
	"errors"
	"fmt"
	"math"
	"math/big"

	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

type number = tensor.Scalar

// A Func is an operation on numbers.
type Func struct {
	arity int // with fold, the least
	fold  bool
	apply func(x []number) (number, error)
}

// Lookup returns the operation with the given name in Python's operator or math modules, in torch, or in SymPy.
func Lookup(name string) (Func, bool) {
	if python, ok := synonyms[name]; ok {
		name = python
	}
	f, ok := funcs[name]
	return f, ok
}

func (f Func) takes(n int) bool { return n == f.arity || n > f.arity && f.fold }

// Apply computes f.
func (f Func) Apply(x ...number) (number, error) {
	if !f.takes(len(x)) {
		return number{}, fmt.Errorf("got %d numbers where %d are needed", len(x), f.arity)
	}
	for _, v := range x {
		if !v.Valid() {
			return number{}, errors.New("an argument is not a number")
		}
	}
	result, err := f.apply(x[:f.arity])
	for i := f.arity; i < len(x) && err == nil; i++ {
		result, err = f.apply([]number{result, x[i]})
	}
	return result, err
}

var synonyms = map[string]string{
	"Add": "add", "Mul": "mul", "Pow": "pow", "PowByNatural": "pow", "FloatPow": "pow",
	"FloorDiv": "floordiv", "CleanDiv": "floordiv", "Mod": "mod", "PythonMod": "mod",
	"IntTrueDiv": "truediv", "FloatTrueDiv": "truediv", "Rational": "truediv",
	"Min": "min", "Max": "max", "sym_min": "min", "sym_max": "max", "Abs": "abs",
	"Integer": "pos", "ToFloat": "float", "sym_float": "float",
	"TruncToInt": "trunc", "sym_int": "trunc", "int": "trunc", "FloorToInt": "floor", "CeilToInt": "ceil",
	"Equality": "eq", "Eq": "eq", "Unequality": "ne", "Ne": "ne",
	"StrictLessThan": "lt", "LessThan": "le", "StrictGreaterThan": "gt", "GreaterThan": "ge",
	"And": "and_", "Or": "or_", "Not": "not", "sym_not": "not", "_sym_sqrt": "sqrt", "sym_ite": "ite",
}

var funcs = map[string]Func{
	"add":      folded(arithmetic(expr.Add, (*big.Int).Add)),
	"mul":      folded(arithmetic(expr.Mul, (*big.Int).Mul)),
	"sub":      arithmetic(expr.Sub, (*big.Int).Sub),
	"min":      folded(arithmetic(expr.Min, nil)),
	"max":      folded(arithmetic(expr.Max, nil)),
	"floordiv": division(arithmetic(expr.FloorDiv, nil)),
	"mod":      division(arithmetic(expr.Mod, nil)),
	"truediv":  division(pure(2, func(x []number) number { return tensor.FloatScalar(x[0].Float() / x[1].Float()) })),
	"pow":      {arity: 2, apply: power},
	"and_":     folded(bitwise(expr.And)),
	"or_":      folded(bitwise(expr.Or)),
	"xor":      bitwise(expr.Xor),
	"lshift":   bitwise(expr.Shl),
	"rshift":   bitwise(expr.Shr),
	"neg":      arithmetic(expr.Neg, nil),
	"abs":      arithmetic(expr.Abs, nil),
	"eq":       comparison(expr.Eq, 0, 1),
	"ne":       comparison(expr.Ne, 0, 1),
	"lt":       comparison(expr.Lt, 0, 1),
	"le":       comparison(expr.Le, 0, 1),
	"gt":       comparison(expr.Lt, 1, 0),
	"ge":       comparison(expr.Le, 1, 0),
	"trunc":    rounding(math.Trunc),
	"floor":    rounding(math.Floor),
	"ceil":     rounding(math.Ceil),
	"round":    rounding(math.RoundToEven),
	"pos":      pure(1, func(x []number) number { return x[0] }),
	"not":      pure(1, func(x []number) number { return tensor.BoolScalar(!x[0].Bool()) }),
	"float":    pure(1, func(x []number) number { return tensor.FloatScalar(x[0].Float()) }),
	"sqrt":     pure(1, func(x []number) number { return tensor.FloatScalar(math.Sqrt(x[0].Float())) }),
	"ite":      pure(3, func(x []number) number { return expr.Instr{Op: expr.Select}.Eval(x[0], x[1], x[2]) }),
}

func pure(arity int, f func(x []number) number) Func {
	return Func{arity: arity, apply: func(x []number) (number, error) { return f(x), nil }}
}

func folded(f Func) Func {
	f.fold = true
	return f
}

// common returns the type of arithmetic between a and b.
func common(a, b number) tensor.DType { return max(a.DType(), b.DType(), tensor.Int64) }

// arithmetic is op on ints or floats. Python's ints have no bound, so a result that differs from exact is an error.
func arithmetic(op expr.Op, exact func(z, x, y *big.Int) *big.Int) Func {
	return Func{arity: op.Arity(), apply: func(x []number) (number, error) {
		a, b := x[0], x[len(x)-1]
		dtype := common(a, b)
		large := max(math.Abs(a.Float()), math.Abs(b.Float())) > math.MaxInt32
		if exact != nil && dtype == tensor.Int64 && large &&
			!exact(new(big.Int), big.NewInt(a.Int()), big.NewInt(b.Int())).IsInt64() {
			return number{}, fmt.Errorf("%w: %v of %v and %v", expr.ErrOverflow, op, a, b)
		}
		return expr.Instr{Op: op, Type: dtype}.Eval(a, b, b), nil
	}}
}

func division(f Func) Func {
	return Func{arity: 2, apply: func(x []number) (number, error) {
		if !x[1].Bool() {
			return number{}, expr.ErrZeroDivision
		}
		return f.apply(x)
	}}
}

func power(x []number) (number, error) {
	estimate := math.Pow(x[0].Float(), x[1].Float())
	switch {
	case common(x[0], x[1]) == tensor.Float64 || x[1].Int() < 0:
		return tensor.FloatScalar(estimate), nil
	case math.Abs(estimate) >= math.MaxInt64:
		return number{}, fmt.Errorf("%w: %v ** %v", expr.ErrOverflow, x[0], x[1])
	}
	return expr.Instr{Op: expr.Pow, Type: tensor.Int64}.Eval(x[0], x[1], x[1]), nil
}

func bitwise(op expr.Op) Func {
	return Func{arity: 2, apply: func(x []number) (number, error) {
		dtype := max(x[0].DType(), x[1].DType())
		if dtype == tensor.Float64 {
			return number{}, fmt.Errorf("%v takes no floats", op)
		}
		return expr.Instr{Op: op, Type: dtype}.Eval(x[0], x[1], x[1]), nil
	}}
}

func comparison(op expr.Op, left, right int) Func {
	return pure(2, func(x []number) number {
		dtype := common(x[0], x[1])
		return expr.Instr{Op: op, Type: tensor.Bool}.Eval(x[left].To(dtype), x[right].To(dtype), number{})
	})
}

func rounding(round func(float64) float64) Func {
	return Func{arity: 1, apply: func(x []number) (number, error) {
		if x[0].DType() != tensor.Float64 {
			return x[0].To(tensor.Int64), nil
		}
		if whole := round(x[0].Float()); math.Abs(whole) < math.MaxInt64 {
			return tensor.IntScalar(int64(whole)), nil
		}
		return number{}, fmt.Errorf("%w: %v as an int", expr.ErrOverflow, x[0])
	}}
}
