package lower

import (
	"unsafe"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// An Arg is an argument of a [Formula]. The zero Arg is absent, and the formula gets the zero Expr for it.
//
// It is four words, so that the compiler keeps it in registers; larger, it would double the cost of a small call.
type Arg struct {
	source  unsafe.Pointer // a *tensor.Tensor, or with fromOperand a *backend.Operand
	strides *int           // the first of tag.rank, over the job's sizes, in place of broadcasting
	bits    uint64         // a scalar of the wide type of tag.dtype, an Index's start, or a Choice
	tag     tag
}

// A tag has what a program depends on, a Choice aside, in its low bytes.
type tag uint64

const (
	inputArg tag = 1 + iota
	tableArg
	indexArg
	paramArg
	constArg

	kindMask    = 0xff
	dtypeShift  = 8  // the dtype in memory, or of the scalar
	asShift     = 16 // the dtype that it is converted to first, if any
	programMask = 1<<24 - 1
	fromOperand = 1 << 24
	rankShift   = 32
)

func (a Arg) kind() tag           { return a.tag & kindMask }
func (a Arg) dtype() tensor.DType { return tensor.DType(a.tag >> dtypeShift) }
func (a Arg) as() tensor.DType    { return tensor.DType(a.tag >> asShift) }

func (a Arg) scalar() tensor.Scalar { return tensor.ScalarFromBits(a.dtype(), a.bits) }

// In is the current element of t, which is broadcast to the job's sizes. It is absent if t is nil.
func In(t *tensor.Tensor) Arg {
	if t == nil {
		return Arg{}
	}
	return Arg{source: unsafe.Pointer(t), tag: inputArg | tag(t.DType())<<dtypeShift}
}

// heldOperands is how many operands [Engine.From] has room for in a kernel. Later ones go on the heap.
const heldOperands = 32

// From is like [In], for an operand.
func (e Engine) From(o backend.Operand) Arg {
	if len(e.held) == cap(e.held) {
		return At(new(o))
	}
	e.held = e.held[:len(e.held)+1]
	e.held[len(e.held)-1] = o
	return At(&e.held[len(e.held)-1])
}

// At is like [Engine.From] with no copy: it reads o each time that the argument is used, so a loop can move it.
func At(o *backend.Operand) Arg {
	if !o.Present() {
		return Arg{}
	}
	return Arg{source: unsafe.Pointer(o), tag: inputArg | fromOperand | tag(o.DType)<<dtypeShift}
}

// Strided gives an [In] or an [Engine.From] its stride along each of the job's dimensions, in place of broadcasting.
func (a Arg) Strided(strides []int) Arg {
	a.strides, a.tag = unsafe.SliceData(strides), a.tag&(1<<rankShift-1)|tag(len(strides))<<rankShift
	return a
}

// Table makes an [In] or an [Engine.From] the source of x.Input().Gather(offset): its current
// element moves by the given strides, and all of its extent may be read.
func (a Arg) Table(strides []int) Arg {
	a.tag = a.tag&^kindMask | tableArg
	return a.Strided(strides)
}

// As converts the argument to dtype, rounding included, before the formula sees it.
func (a Arg) As(dtype tensor.DType) Arg {
	if a.dtype() == dtype && a.as() == 0 {
		return a
	}
	return a.converted(dtype)
}

func (a Arg) converted(dtype tensor.DType) Arg {
	switch a.kind() {
	case paramArg:
		return Scalar(a.scalar().To(dtype), dtype)
	case inputArg, indexArg:
		a.tag = a.tag&^(0xff<<asShift) | tag(dtype)<<asShift
	}
	return a
}

// Index is the Int64 start + Σ c[d]*strides[d] at coordinates c. It takes no memory.
func Index(start int, strides []int) Arg {
	return Arg{bits: uint64(start), tag: indexArg}.Strided(strides)
}

// Scalar is v as a value of the wide type of dtype. A new v compiles nothing. It is absent if v is the zero Scalar.
func Scalar(v tensor.Scalar, dtype tensor.DType) Arg {
	if !v.Valid() {
		return Arg{}
	}
	return Arg{bits: v.Bits(dtype.Wide()), tag: paramArg | tag(dtype.Wide())<<dtypeShift}
}

// Int is the Int64 [Scalar] v.
func Int(v int) Arg { return Scalar(tensor.IntScalar(int64(v)), tensor.Int64) }

// Float is the [Scalar] v, of the wide type of dtype.
func Float(v float64, dtype tensor.DType) Arg { return Scalar(tensor.FloatScalar(v), dtype) }

// Choice is a small number that the formula reads with [ChoiceOf], to decide what it builds.
// Each value makes a program of its own.
func Choice[T ~int | ~uint8](v T) Arg {
	return Arg{bits: uint64(v), tag: constArg | tag(tensor.Int64)<<dtypeShift}
}

// Flag is the [Choice] 1 or 0, which the formula reads with [FlagOf].
func Flag(v bool) Arg { return Choice(int(tensor.BoolScalar(v).Int())) }

// ChoiceOf returns the number that was passed as a [Choice].
func ChoiceOf[T ~int | ~uint8](x expr.Expr) T { return T(x.Constant().Int()) }

// FlagOf returns the bool that was passed as a [Flag].
func FlagOf(x expr.Expr) bool { return x.Constant().Bool() }
