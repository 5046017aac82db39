package vec

import (
	"math"
	"unsafe"

	"github.com/x448/float16"
	"golang.org/x/exp/constraints"

	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/mathx"
	"github.com/aten/aten/tensor"
)

// This file has the portable twins of the pointwise routines.

type number interface {
	constraints.Integer | constraints.Float
}

func init() {
	enterFloats[float32](tensor.Float32)
	enterFloats[float64](tensor.Float64)
	enterInts[int32](tensor.Int32)
	enterInts[int64](tensor.Int64)
	enterLogic[uint8](tensor.Bool, 1)
	enterComparisons[uint8](tensor.Bool)

	enterCasts(tensor.Bool, same[uint8])
	enterCasts(tensor.Uint8, same[uint8])
	enterCasts(tensor.Int8, same[int8])
	enterCasts(tensor.Int16, same[int16])
	enterCasts(tensor.Int32, same[int32])
	enterCasts(tensor.Int64, same[int64])
	enterCasts(tensor.Float16, float16.Float16.Float32)
	enterCasts(tensor.BFloat16, FromBFloat16)
	enterCasts(tensor.Float32, same[float32])
	enterCasts(tensor.Float64, same[float64])

	enterSelect[int8](tensor.Int8)
	enterSelect[int16](tensor.Int16)
	enterSelect[int32](tensor.Int32)
	enterSelect[int64](tensor.Int64)
}

func same[T any](x T) T { return x }

func bit(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}

// varying returns a mask for indices into argument i: all ones, or zero if it is uniform.
func varying(uniform, i int) int { return uniform>>i&1 - 1 }

func unary[A, R any](f func(A) R) routine {
	return func(dst, a, _, _, _, _ unsafe.Pointer, n, uniform int) int {
		ma := varying(uniform, 0)
		for i := range n {
			*element[R](dst, i) = f(*element[A](a, i&ma))
		}
		return 0
	}
}

func binary[A, R any](f func(A, A) R) routine {
	return func(dst, a, b, _, _, _ unsafe.Pointer, n, uniform int) int {
		ma, mb := varying(uniform, 0), varying(uniform, 1)
		for i := range n {
			*element[R](dst, i) = f(*element[A](a, i&ma), *element[A](b, i&mb))
		}
		return 0
	}
}

func ternary[A, B any](f func(A, B, B) B) routine {
	return func(dst, a, b, c, _, _ unsafe.Pointer, n, uniform int) int {
		ma, mb, mc := varying(uniform, 0), varying(uniform, 1), varying(uniform, 2)
		for i := range n {
			*element[B](dst, i) = f(*element[A](a, i&ma), *element[B](b, i&mb), *element[B](c, i&mc))
		}
		return 0
	}
}

func enter(op expr.Op, t tensor.DType, r routine) { portable.ops[op][t][0] = r }

func enterSelect[T constraints.Signed](t tensor.DType) {
	enter(expr.Select, t, ternary(func(c uint8, yes, no T) T { return no ^ (yes^no)&-T(c) }))
}

func enterComparisons[T number](t tensor.DType) {
	enter(expr.Eq, t, binary(func(a, b T) uint8 { return bit(a == b) }))
	enter(expr.Ne, t, binary(func(a, b T) uint8 { return bit(a != b) }))
	enter(expr.Lt, t, binary(func(a, b T) uint8 { return bit(a < b) }))
	enter(expr.Le, t, binary(func(a, b T) uint8 { return bit(a <= b) }))
}

func enterArithmetic[T number](t tensor.DType) {
	enterComparisons[T](t)
	enter(expr.Add, t, binary(func(a, b T) T { return a + b }))
	enter(expr.Sub, t, binary(func(a, b T) T { return a - b }))
	enter(expr.Mul, t, binary(func(a, b T) T { return a * b }))
	enter(expr.Min, t, binary(func(a, b T) T { return min(a, b) }))
	enter(expr.Max, t, binary(func(a, b T) T { return max(a, b) }))
	enter(expr.Neg, t, unary(func(a T) T { return -a }))
	enter(expr.Abs, t, unary(func(a T) T { return max(a, -a) }))
}

func enterLogic[T constraints.Integer](t tensor.DType, ones T) {
	enter(expr.And, t, binary(func(a, b T) T { return a & b }))
	enter(expr.Or, t, binary(func(a, b T) T { return a | b }))
	enter(expr.Xor, t, binary(func(a, b T) T { return a ^ b }))
	enter(expr.Not, t, unary(func(a T) T { return a ^ ones }))
}

func enterInts[T constraints.Signed](t tensor.DType) {
	enterArithmetic[T](t)
	enterLogic[T](t, -1)
	enter(expr.Shl, t, binary(func(a, b T) T { return a << uint64(b) }))
	enter(expr.Shr, t, binary(func(a, b T) T { return a >> uint64(b) }))
	enter(expr.Div, t, binary(func(a, b T) T { q, _ := divide(a, b, false); return q }))
	enter(expr.Rem, t, binary(func(a, b T) T { _, r := divide(a, b, false); return r }))
	enter(expr.FloorDiv, t, binary(func(a, b T) T { q, _ := divide(a, b, true); return q }))
	enter(expr.Mod, t, binary(func(a, b T) T { _, r := divide(a, b, true); return r }))
	for _, op := range []expr.Op{expr.Pow, expr.Random} {
		in := expr.Instr{Op: op, Type: tensor.Int64}
		enter(op, t, binary(func(a, b T) T {
			return T(in.Eval(tensor.IntScalar(int64(a)), tensor.IntScalar(int64(b)), tensor.Scalar{}).Int())
		}))
	}
}

// divide returns the quotient, rounded down or else toward zero, and the remainder. A zero divisor gives zeros.
func divide[T constraints.Signed](a, b T, down bool) (q, r T) {
	if b == 0 {
		return 0, 0
	}
	q, r = a/b, a%b
	excess := T(bit(down) & bit(r != 0) & bit(r^b < 0))
	return q - excess, r + b&-excess
}

func enterFloats[T constraints.Float](t tensor.DType) {
	enterArithmetic[T](t)
	enter(expr.Div, t, binary(func(a, b T) T { return a / b }))
	enter(expr.MulAdd, t, ternary(func(a, b, c T) T { return T(math.FMA(float64(a), float64(b), float64(c))) }))
	for op, f := range map[expr.Op]func(float64) float64{
		expr.Floor: math.Floor, expr.Ceil: math.Ceil, expr.Trunc: math.Trunc, expr.Round: math.RoundToEven,
		expr.Sqrt: math.Sqrt, expr.Exp: mathx.Exp, expr.Expm1: math.Expm1, expr.Log: mathx.Log,
		expr.Log1p: math.Log1p, expr.Sin: math.Sin, expr.Cos: math.Cos, expr.Tan: math.Tan,
		expr.Tanh: math.Tanh, expr.Erf: math.Erf,
	} {
		enter(op, t, unary(func(a T) T { return T(f(float64(a))) }))
	}
	for _, op := range []expr.Op{expr.Rem, expr.FloorDiv, expr.Mod, expr.Pow, expr.CopySign, expr.Atan2} {
		in := expr.Instr{Op: op, Type: t}
		enter(op, t, binary(func(a, b T) T {
			return T(in.Eval(tensor.FloatScalar(float64(a)), tensor.FloatScalar(float64(b)), tensor.Scalar{}).Float())
		}))
	}
}

// enterCasts enters the conversions from a dtype, whose elements widen reads.
func enterCasts[S any, T number](from tensor.DType, widen func(S) T) {
	portable.casts[from] = [numTypes]routine{
		tensor.Bool:     unary(func(x S) uint8 { return bit(widen(x) != 0) }),
		tensor.Uint8:    unary(func(x S) uint8 { return uint8(int32(widen(x))) }),
		tensor.Int8:     unary(func(x S) int8 { return int8(int32(widen(x))) }),
		tensor.Int16:    unary(func(x S) int16 { return int16(int32(widen(x))) }),
		tensor.Int32:    unary(func(x S) int32 { return int32(widen(x)) }),
		tensor.Int64:    unary(func(x S) int64 { return int64(widen(x)) }),
		tensor.Float16:  unary(func(x S) float16.Float16 { return float16.Fromfloat32(float32(widen(x))) }),
		tensor.BFloat16: unary(func(x S) uint16 { return ToBFloat16(float32(widen(x))) }),
		tensor.Float32:  unary(func(x S) float32 { return float32(widen(x)) }),
		tensor.Float64:  unary(func(x S) float64 { return float64(widen(x)) }),
	}
}

// FromBFloat16 returns the number that has some bits as a BFloat16.
func FromBFloat16(bits uint16) float32 { return math.Float32frombits(uint32(bits) << 16) }

// ToBFloat16 returns the bits of the nearest BFloat16.
func ToBFloat16(x float32) uint16 {
	return uint16(tensor.FloatScalar(float64(x)).Bits(tensor.BFloat16))
}
