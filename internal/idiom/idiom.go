// Package idiom has the formulas that are common enough for the CPU to have a routine for each.
//
// The routines are generated from these definitions, and the CPU's compiler finds them in any program. An operator
// that is written in another way is just as correct, but takes a pass over each block for every instruction.
package idiom

import (
	"math"
	"slices"
	"sync"

	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// Clamp returns x limited to a range.
func Clamp(x, least, greatest expr.Expr) expr.Expr { return x.Max(least).Min(greatest) }

func rectify(x expr.Expr) expr.Expr { return x.Max(x.Const(0)) }

func ramp(x expr.Expr) expr.Expr { return Clamp(x.Add(x.Const(3)), x.Const(0), x.Const(6)) }

// HardSigmoid rises in a straight line from 0 at -3 to 1 at 3.
func HardSigmoid(x expr.Expr) expr.Expr { return ramp(x).Div(x.Const(6)) }

// HardSwish returns x times its [HardSigmoid].
func HardSwish(x expr.Expr) expr.Expr { return x.Mul(ramp(x)).Div(x.Const(6)) }

// HardShrink returns 0 where x is within a radius of it, and x elsewhere.
func HardShrink(x, radius expr.Expr) expr.Expr { return x.Abs().Le(radius).Select(x.Const(0), x) }

// SoftShrink moves x toward 0 by a distance, but not past it.
func SoftShrink(x, distance expr.Expr) expr.Expr {
	return x.Abs().Sub(distance).Max(x.Const(0)).CopySign(x)
}

// Threshold returns value where x is at most bound, and x elsewhere.
func Threshold(x, bound, value expr.Expr) expr.Expr { return x.Le(bound).Select(value, x) }

// Leaky returns x, times slope unless it is positive.
func Leaky(x, slope expr.Expr) expr.Expr { return x.Gt(x.Const(0)).Select(x, x.Mul(slope)) }

// Gated returns y * sigmoid(-z).
func Gated(y, z expr.Expr) expr.Expr { return y.Div(z.Exp().Add(z.Const(1))) }

// Gelu returns x times the normal distribution function at x.
func Gelu(x expr.Expr) expr.Expr {
	half := x.Const(0.5)
	return x.Mul(x.Const(1/math.Sqrt2)).Erf().MulAdd(half, half).Mul(x)
}

// TanhGelu is the usual approximation of [Gelu].
func TanhGelu(x expr.Expr) expr.Expr {
	const k = -2 * math.Sqrt2 / math.SqrtPi // since (1 + tanh(u)) / 2 is sigmoid(2u)
	return Gated(x, x.Mul(x).MulAdd(x.Const(0.044715*k), x.Const(k)).Mul(x))
}

// Sign returns -1, 0 or 1, and 0 for a NaN.
func Sign(x expr.Expr) expr.Expr {
	return x.Gt(x.Const(0)).Cast(x.Type()).Sub(x.Lt(x.Const(0)).Cast(x.Type()))
}

// Lerp goes from start to end as weight goes from 0 to 1, and is exact at both.
func Lerp(start, end, weight expr.Expr) expr.Expr {
	early := weight.Abs().Lt(weight.Const(0.5))
	return early.Select(weight, weight.Sub(weight.Const(1))).MulAdd(end.Sub(start), early.Select(start, end))
}

// Fraction returns what x has after the point.
func Fraction(x expr.Expr) expr.Expr { return x.Sub(x.Trunc()) }

// AddProduct returns x + scale*y*z.
func AddProduct(x, y, z, scale expr.Expr) expr.Expr { return scale.Mul(y).MulAdd(z, x) }

// AddQuotient returns x + scale*y/z.
func AddQuotient(x, y, z, scale expr.Expr) expr.Expr { return x.Add(scale.Mul(y).Div(z)) }

// UnlessNaN returns x, or other where x is NaN.
func UnlessNaN(x, other expr.Expr) expr.Expr { return x.IsNaN().Select(other, x) }

// Finite returns x, with other values in place of NaN, +Inf and -Inf.
func Finite(x, nan, positive, negative expr.Expr) expr.Expr {
	bounded := x.Eq(x.Const(math.Inf(-1))).Select(negative, x)
	return x.IsNaN().Select(nan, x.Eq(x.Const(math.Inf(1))).Select(positive, bounded))
}

// Snapped returns the nearest whole number where x is within a relative tolerance of it, and x elsewhere.
func Snapped(x, tolerance expr.Expr) expr.Expr {
	whole := x.Round()
	return x.Sub(whole).Abs().Le(whole.Abs().Mul(tolerance)).Select(whole, x)
}

// Wrapped counts a negative position from the end.
func Wrapped(i, size expr.Expr) expr.Expr { return i.Lt(i.Const(0)).Select(i.Add(size), i) }

// InRange reports whether a position is from 0 to size-1.
func InRange(i, size expr.Expr) expr.Expr { return i.Ge(i.Const(0)).And(i.Lt(size)) }

// AddWeighted returns total + x*weight. It has a routine where x is a byte, as in resizing an image.
func AddWeighted(total, x, weight expr.Expr) expr.Expr { return x.MulAdd(weight, total) }

// FixedToByte returns the whole part of an integer that has so many bits of fraction, limited to the range of a byte.
func FixedToByte(x, bits expr.Expr) expr.Expr {
	return Clamp(x.Shr(bits), x.Const(0), x.Const(math.MaxUint8))
}

// MaxArgs is the most inputs and scalars that an idiom has.
const MaxArgs = 5

// An Idiom is a formula as a program with one output. Its inputs stand for any values of
// their type, and its scalars for those that are the same along a row. The inputs come first.
type Idiom struct {
	Name    string
	Program *expr.Program
}

// Inputs returns the dtype of each input in the routine whose first has the given one. That
// may be a 16-bit float in place of Float32. An input that the idiom defines as narrower stays so.
func (id Idiom) Inputs(first tensor.DType) []tensor.DType {
	inputs := slices.Clone(id.Program.Inputs)
	for i, dtype := range inputs {
		if dtype == id.Program.Inputs[0] {
			inputs[i] = first
		}
	}
	return inputs
}

// All lists the idioms, each before any that is a part of it.
var All = sync.OnceValue(func() []Idiom {
	type x = []expr.Expr
	const f32, i64, i32, u8 = tensor.Float32, tensor.Int64, tensor.Int32, tensor.Uint8
	return []Idiom{
		define("hardSwish", f32, 1, 0, func(v x) expr.Expr { return HardSwish(v[0]) }),
		define("hardSigmoid", f32, 1, 0, func(v x) expr.Expr { return HardSigmoid(v[0]) }),
		define("clamp", f32, 1, 2, func(v x) expr.Expr { return Clamp(v[0], v[1], v[2]) }),
		define("clampEach", f32, 3, 0, func(v x) expr.Expr { return Clamp(v[0], v[1], v[2]) }),
		define("hardShrink", f32, 1, 1, func(v x) expr.Expr { return HardShrink(v[0], v[1]) }),
		define("threshold", f32, 1, 2, func(v x) expr.Expr { return Threshold(v[0], v[1], v[2]) }),
		define("leaky", f32, 2, 0, func(v x) expr.Expr { return Leaky(v[0], v[1]) }),
		define("gelu", f32, 1, 0, func(v x) expr.Expr { return Gelu(v[0]) }),
		define("tanhGelu", f32, 1, 0, func(v x) expr.Expr { return TanhGelu(v[0]) }),
		define("sigmoid", f32, 1, 0, func(v x) expr.Expr { return Gated(v[0].Const(1), v[0].Neg()) }),
		define("gated", f32, 2, 0, func(v x) expr.Expr { return Gated(v[0], v[1].Neg()) }),
		define("sign", f32, 1, 0, func(v x) expr.Expr { return Sign(v[0]) }),
		define("lerp", f32, 3, 0, func(v x) expr.Expr { return Lerp(v[0], v[1], v[2]) }),
		define("softShrink", f32, 1, 1, func(v x) expr.Expr { return SoftShrink(v[0], v[1]) }),
		define("fraction", f32, 1, 0, func(v x) expr.Expr { return Fraction(v[0]) }),
		define("addProduct", f32, 3, 1, func(v x) expr.Expr { return AddProduct(v[0], v[1], v[2], v[3]) }),
		define("addQuotient", f32, 3, 1, func(v x) expr.Expr { return AddQuotient(v[0], v[1], v[2], v[3]) }),
		define("finite", f32, 1, 3, func(v x) expr.Expr { return Finite(v[0], v[1], v[2], v[3]) }),
		define("unlessNaN", f32, 1, 1, func(v x) expr.Expr { return UnlessNaN(v[0], v[1]) }),
		define("snapped", f32, 1, 1, func(v x) expr.Expr { return Snapped(v[0], v[1]) }),
		define("exp2", f32, 1, 0, func(v x) expr.Expr { return v[0].Const(2).Pow(v[0]) }),
		define("truncatedQuotient", f32, 2, 0, func(v x) expr.Expr { return v[0].Div(v[1]).Trunc() }),
		define("squaredDifference", f32, 2, 0, func(v x) expr.Expr { return v[0].Sub(v[1]).Mul(v[0].Sub(v[1])) }),
		define("layerNorm", f32, 3, 2, func(v x) expr.Expr { return v[0].Sub(v[3]).Mul(v[4]).MulAdd(v[1], v[2]) }),
		define("groupNorm", f32, 1, 4, func(v x) expr.Expr { return v[0].Sub(v[1]).Mul(v[2]).MulAdd(v[3], v[4]) }),
		define("standardize", f32, 1, 2, func(v x) expr.Expr { return v[0].Sub(v[1]).Mul(v[2]) }),
		define("rmsNorm", f32, 2, 1, func(v x) expr.Expr { return v[0].Mul(v[2]).Mul(v[1]) }),
		// Fused graphs string plain arithmetic together. These round each step, as the separate operators would.
		define("rectifiedSum", f32, 2, 0, func(v x) expr.Expr { return rectify(v[0].Add(v[1])) }),
		define("rectifiedDifference", f32, 2, 0, func(v x) expr.Expr { return rectify(v[0].Sub(v[1])) }),
		define("rectify", f32, 1, 0, func(v x) expr.Expr { return rectify(v[0]) }),
		define("sumOfProducts", f32, 4, 0, func(v x) expr.Expr { return v[0].Mul(v[1]).Add(v[2].Mul(v[3])) }),
		define("productPlus", f32, 3, 0, func(v x) expr.Expr { return v[0].Mul(v[1]).Add(v[2]) }),
		define("productMinus", f32, 3, 0, func(v x) expr.Expr { return v[0].Mul(v[1]).Sub(v[2]) }),
		define("productTimes", f32, 3, 0, func(v x) expr.Expr { return v[0].Mul(v[1]).Mul(v[2]) }),
		define("sumTimes", f32, 3, 0, func(v x) expr.Expr { return v[0].Add(v[1]).Mul(v[2]) }),
		define("sumPlus", f32, 3, 0, func(v x) expr.Expr { return v[0].Add(v[1]).Add(v[2]) }),
		define("differenceTimes", f32, 3, 0, func(v x) expr.Expr { return v[0].Sub(v[1]).Mul(v[2]) }),
		define("wrapped", i64, 1, 1, func(v x) expr.Expr { return Wrapped(v[0], v[1]) }),
		define("inRange", i64, 1, 1, func(v x) expr.Expr { return InRange(v[0], v[1]) }),
		defineMixed("addTwoBytes", []tensor.DType{i32, u8, u8}, 2, func(v x) expr.Expr {
			return AddWeighted(AddWeighted(v[0], v[1], v[3]), v[2], v[4])
		}),
		defineMixed("addByte", []tensor.DType{i32, u8}, 1, func(v x) expr.Expr {
			return AddWeighted(v[0], v[1], v[2])
		}),
		define("fixedToByte", i32, 1, 1, func(v x) expr.Expr { return FixedToByte(v[0], v[1]) }),
	}
})

func define(name string, dtype tensor.DType, inputs, scalars int, f func([]expr.Expr) expr.Expr) Idiom {
	return defineMixed(name, slices.Repeat([]tensor.DType{dtype}, inputs), scalars, f)
}

// defineMixed is define with a dtype for each input. The first is that of the scalars, and the others may be narrower.
func defineMixed(name string, inputs []tensor.DType, scalars int, f func([]expr.Expr) expr.Expr) Idiom {
	var (
		b    expr.Builder
		args []expr.Expr
	)
	for _, dtype := range inputs {
		args = append(args, b.Input(dtype).Load())
	}
	for range scalars {
		args = append(args, b.Param(inputs[0]))
	}
	result := f(args)
	b.Store(result, result.Type())
	return Idiom{name, b.Program()}
}
