package lower

import (
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// An Arg is an argument of a [Formula]. The zero Arg is absent, and the formula gets the zero Expr for it.
type Arg struct {
	tensor  *tensor.Tensor
	operand *backend.Operand // in place of tensor
	strides []int            // over the job's sizes, in place of broadcasting
	scalar  tensor.Scalar
	kind    argKind
	dtype   tensor.DType // in memory, or of the scalar
	as      tensor.DType // converted to this first, if not zero
}

type argKind uint8

const (
	absentArg argKind = iota
	inputArg
	tableArg
	indexArg
	paramArg
	constArg
)

// In is the current element of t, which is broadcast to the job's sizes. It is absent if t is nil.
func In(t *tensor.Tensor) Arg {
	if t == nil {
		return Arg{}
	}
	return Arg{kind: inputArg, tensor: t, dtype: t.DType()}
}

// From is like [In], for an operand.
func From(o backend.Operand) Arg {
	if !o.Present() {
		return Arg{}
	}
	return Arg{kind: inputArg, operand: &o, dtype: o.DType}
}

// Strided gives an [In] or a [From] its stride along each of the job's dimensions, in place of broadcasting.
func (a Arg) Strided(strides []int) Arg {
	a.strides = strides
	return a
}

// Table makes an [In] or a [From] the source of x.Input().Gather(offset): its current
// element moves by the given strides, and all of its extent may be read.
func (a Arg) Table(strides []int) Arg {
	a.kind, a.strides = tableArg, strides
	return a
}

// As converts the argument to dtype, rounding included, before the formula sees it.
func (a Arg) As(dtype tensor.DType) Arg {
	switch a.kind {
	case paramArg:
		a.scalar, a.dtype = a.scalar.To(dtype), dtype.Wide()
	case inputArg, indexArg:
		a.as = dtype
	}
	return a
}

// Index is the Int64 start + Σ c[d]*strides[d] at coordinates c. It takes no memory.
func Index(start int, strides []int) Arg {
	return Arg{kind: indexArg, scalar: tensor.IntScalar(int64(start)), strides: strides}
}

// Scalar is v as a value of the wide type of dtype. A new v compiles nothing. It is absent if v is the zero Scalar.
func Scalar(v tensor.Scalar, dtype tensor.DType) Arg {
	if !v.Valid() {
		return Arg{}
	}
	return Arg{kind: paramArg, scalar: v, dtype: dtype.Wide()}
}

// Int is the Int64 [Scalar] v.
func Int(v int) Arg { return Scalar(tensor.IntScalar(int64(v)), tensor.Int64) }

// Float is the [Scalar] v, of the wide type of dtype.
func Float(v float64, dtype tensor.DType) Arg { return Scalar(tensor.FloatScalar(v), dtype) }

// Choice is a small number that the formula reads with [ChoiceOf], to decide what it builds.
// Each value makes a program of its own.
func Choice[T ~int | ~uint8](v T) Arg {
	return Arg{kind: constArg, scalar: tensor.IntScalar(int64(v))}
}

// Flag is the [Choice] 1 or 0, which the formula reads with [FlagOf].
func Flag(v bool) Arg { return Choice(int(tensor.BoolScalar(v).Int())) }

// ChoiceOf returns the number that was passed as a [Choice].
func ChoiceOf[T ~int | ~uint8](x expr.Expr) T { return T(x.Constant().Int()) }

// FlagOf returns the bool that was passed as a [Flag].
func FlagOf(x expr.Expr) bool { return x.Constant().Bool() }

// A Formula is a pointwise expression for any dtypes. It keeps a program for each
// combination of arguments that it has seen, so it belongs in a package-level variable.
type Formula struct {
	build    func(x []expr.Expr) []expr.Expr
	mu       sync.Mutex // serializes writers of programs
	programs atomic.Pointer[[]keyedProgram]
}

type keyedProgram struct {
	key     string
	program *expr.Program
}

// NewFormula returns the formula that build writes. build gets an Expr for each [Arg], and depends on nothing else.
func NewFormula(build func(x []expr.Expr) expr.Expr) *Formula {
	return NewFormulas(func(x []expr.Expr) []expr.Expr { return []expr.Expr{build(x)} })
}

// NewFormulas is like [NewFormula], with several outputs.
func NewFormulas(build func(x []expr.Expr) []expr.Expr) *Formula { return &Formula{build: build} }

// Identity is the formula that gives its argument.
var Identity = NewFormula(func(x []expr.Expr) expr.Expr { return x[0] })

// program returns the formula's program for these arguments and outputs.
func (f *Formula) program(args []Arg, outs []tensor.DType) *expr.Program {
	key := make([]byte, 0, 64)
	for i := range args {
		a := &args[i]
		if key = append(key, byte(a.kind), byte(a.dtype)<<4|byte(a.as)); a.kind == constArg {
			key = binary.AppendVarint(key, a.scalar.Int())
		}
	}
	for _, dtype := range outs {
		key = append(key, 0x80|byte(dtype))
	}
	if known := f.programs.Load(); known != nil {
		for _, p := range *known {
			if p.key == string(key) {
				return p.program
			}
		}
	}
	p := f.compile(args, outs)
	f.mu.Lock()
	defer f.mu.Unlock()
	var known []keyedProgram
	if old := f.programs.Load(); old != nil {
		known = slices.Clip(*old)
	}
	f.programs.Store(new(append(known, keyedProgram{string(key), p})))
	return p
}

func (f *Formula) compile(args []Arg, outs []tensor.DType) *expr.Program {
	var b expr.Builder
	x := make([]expr.Expr, len(args))
	for i, a := range args {
		switch a.kind {
		case inputArg, tableArg, indexArg:
			x[i] = b.Input(a.dtype).Load()
		case paramArg:
			x[i] = b.Param(a.dtype)
		case constArg:
			x[i] = b.Const(tensor.Int64, a.scalar)
		}
		if a.as != 0 {
			x[i] = x[i].Cast(a.as)
		}
	}
	for i, y := range f.build(x) {
		b.Store(y, outs[i])
	}
	return b.Program()
}
