package ops

import (
	"math"

	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

//aten:arithmetic add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
//aten:arithmetic add.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
//aten:arithmetic add.out(Tensor self, Tensor other, *, Scalar alpha=1, Tensor(a!) out) -> Tensor(a!)
//aten:arithmetic add.Scalar_out(Tensor self, Scalar other, Scalar alpha=1, *, Tensor(a!) out) -> Tensor(a!)
//aten:arithmetic add_.Tensor(Tensor(a!) self, Tensor other, *, Scalar alpha=1) -> Tensor(a!)
//aten:arithmetic add_.Scalar(Tensor(a!) self, Scalar other, Scalar alpha=1) -> Tensor(a!)
var add = &pointwise{operands: 2, choose: func(p site) (*lower.Formula, []lower.Arg) {
	return p.scaled(plus, p.alpha())
}}

//aten:arithmetic sub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
//aten:arithmetic sub.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
//aten:arithmetic sub.out(Tensor self, Tensor other, *, Scalar alpha=1, Tensor(a!) out) -> Tensor(a!)
//aten:arithmetic sub.Scalar_out(Tensor self, Scalar other, Scalar alpha=1, *, Tensor(a!) out) -> Tensor(a!)
//aten:arithmetic sub_.Tensor(Tensor(a!) self, Tensor other, *, Scalar alpha=1) -> Tensor(a!)
//aten:arithmetic sub_.Scalar(Tensor(a!) self, Scalar other, Scalar alpha=1) -> Tensor(a!)
var sub = &pointwise{operands: 2, choose: subtraction}

//aten:arithmetic rsub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
//aten:arithmetic rsub.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
var rsub = &pointwise{operands: 2, lastLeads: true, choose: func(p site) (*lower.Formula, []lower.Arg) {
	p.args[0], p.args[1] = p.args[1], p.args[0]
	return subtraction(p)
}}

var (
	plus       = binaryFormula(Expr.Add)
	minus      = binaryFormula(Expr.Sub)
	plusScaled = lower.NewFormula(func(x []Expr) Expr { return x[1].MulAdd(x[2], x[0]) })
)

func subtraction(p site) (*lower.Formula, []lower.Arg) {
	if dtypeOf(p.value(0)) == tensor.Bool || dtypeOf(p.value(1)) == tensor.Bool {
		failf("other", errDType, "bools cannot be subtracted; use logical_xor or logical_not")
	}
	alpha := p.alpha()
	if alpha.DType() == tensor.Float64 {
		return p.scaled(minus, tensor.FloatScalar(-alpha.Float()))
	}
	return p.scaled(minus, tensor.IntScalar(-alpha.Int()))
}

// alpha returns the factor of the second operand of a sum.
func (p *site) alpha() Scalar {
	alpha := p.value(2).Scalar()
	if alpha.DType() == tensor.Bool && p.dtype != tensor.Bool || alpha.DType() == tensor.Float64 && !p.dtype.IsFloat() {
		failf("alpha", errDType, "%v cannot scale %v", alpha, p.dtype)
	}
	return alpha
}

// scaled returns plain if alpha is 1, and otherwise self + factor*other.
func (p *site) scaled(plain *lower.Formula, factor Scalar) (*lower.Formula, []lower.Arg) {
	if p.value(2).Float() == 1 {
		return plain, p.args[:2]
	}
	checkFits("alpha", factor, p.dtype)
	return plusScaled, append(p.args[:2], lower.Scalar(factor, p.dtype))
}

//aten:arithmetic mul.Tensor(Tensor self, Tensor other) -> Tensor
//aten:arithmetic mul.Scalar(Tensor self, Scalar other) -> Tensor
//aten:arithmetic mul.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
//aten:arithmetic mul.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
//aten:arithmetic mul_.Tensor(Tensor(a!) self, Tensor other) -> Tensor(a!)
//aten:arithmetic mul_.Scalar(Tensor(a!) self, Scalar other) -> Tensor(a!)
var mul = &pointwise{operands: 2, choose: func(p site) (*lower.Formula, []lower.Arg) {
	p.widenOther()
	return times, p.args
}}

var times = binaryFormula(Expr.Mul)

// widenOther spares a second operand that is one number from being rounded
// to a 16-bit float, as PyTorch's products and quotients do. It reports whether it did.
func (p *site) widenOther() bool {
	switch other := p.value(1).Tensor(); {
	case !p.dtype.IsHalf():
		return false
	case other == nil:
		p.args[1] = lower.Scalar(p.value(1).Scalar(), p.dtype)
	case tensor.Span(sizesOf(other), stridesOf(other)) == 1:
		p.args[1] = lower.In(other).As(tensor.Float32)
	default:
		return false
	}
	return true
}

//aten:arithmetic div.Tensor(Tensor self, Tensor other) -> Tensor
//aten:arithmetic div.Scalar(Tensor self, Scalar other) -> Tensor
//aten:arithmetic div.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
//aten:arithmetic div.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
//aten:arithmetic div_.Tensor(Tensor(a!) self, Tensor other) -> Tensor(a!)
//aten:arithmetic div_.Scalar(Tensor(a!) self, Scalar other) -> Tensor(a!)
//aten:arithmetic true_divide.Tensor(Tensor self, Tensor other) -> Tensor
//aten:arithmetic true_divide.Scalar(Tensor self, Scalar other) -> Tensor
var trueDivide = &pointwise{operands: 2, dtypes: asFloats, choose: func(p site) (*lower.Formula, []lower.Arg) {
	p.widenOther()
	return over, p.args[:2]
}}

var over = binaryFormula(Expr.Div)

//aten:arithmetic floor_divide(Tensor self, Tensor other) -> Tensor
//aten:arithmetic floor_divide.Scalar(Tensor self, Scalar other) -> Tensor
//aten:arithmetic floor_divide.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
//aten:arithmetic floor_divide.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
//aten:arithmetic floor_divide_.Tensor(Tensor(a!) self, Tensor other) -> Tensor(a!)
//aten:arithmetic floor_divide_.Scalar(Tensor(a!) self, Scalar other) -> Tensor(a!)
var floorDivide = &pointwise{operands: 2, dtypes: onlyNumbers, choose: func(p site) (*lower.Formula, []lower.Arg) {
	return floorQuotient, p.division(p.widenOther())
}}

var truncDivide = &pointwise{operands: 2, dtypes: onlyNumbers, choose: func(p site) (*lower.Formula, []lower.Arg) {
	return truncQuotient, p.division(p.widenOther())
}}

//aten:arithmetic div.Tensor_mode(Tensor self, Tensor other, *, str? rounding_mode) -> Tensor as DivMode
//aten:arithmetic div.Scalar_mode(Tensor self, Scalar other, *, str? rounding_mode) -> Tensor
//aten:arithmetic div.out_mode(Tensor self, Tensor other, *, str? rounding_mode, Tensor(a!) out) -> Tensor(a!) as DivModeOut
//aten:arithmetic div.Scalar_mode_out(Tensor self, Scalar other, *, str? rounding_mode, Tensor(a!) out) -> Tensor(a!)
//aten:arithmetic div_.Tensor_mode(Tensor(a!) self, Tensor other, *, str? rounding_mode) -> Tensor(a!) as DivModeInPlace
//aten:arithmetic div_.Scalar_mode(Tensor(a!) self, Scalar other, *, str? rounding_mode) -> Tensor(a!)
var div = byName{
	arg:   "rounding_mode",
	cases: map[string]*pointwise{"floor": floorDivide, "trunc": truncDivide},
	none:  trueDivide,
}

// division returns the arguments of a [divisionFormula]. Unless the divisor was widened,
// each step is rounded to the common dtype, as in PyTorch.
func (p *site) division(widened bool) []lower.Arg {
	step, divisor := p.dtype, p.value(1).Scalar()
	if widened {
		step = step.Wide()
	}
	// A check makes the call wait for the device, so a divisor that is known to pass goes without.
	checked := p.dtype.IsInt() && (!divisor.Valid() || !divisor.To(p.dtype).Bool())
	if c := p.call; checked && c.Op.Schema().Args[0].Written && p.value(0).Tensor().Numel() > 0 {
		// In place, the check is a job of its own, so that self is unchanged if it fails.
		lower.Open(c, c.Device).MapNew(nonZero, tensor.Bool, sizesOf(p.value(1).Tensor()), nil, p.args[1])
		checked = false
	}
	return append(p.args[:2], lower.Choice(step), lower.Flag(checked))
}

var nonZero = lower.NewFormula(func(x []Expr) Expr { return x[0].Check(x[0], expr.ErrZeroDivision) })

// divisionFormula returns the formula of a quotient or a remainder, which fails on an integer divisor of zero.
func divisionFormula(f func(a, b Expr, step DType) Expr) *lower.Formula {
	return lower.NewFormula(func(x []Expr) Expr {
		a, b := x[0], x[1]
		if lower.FlagOf(x[3]) {
			b = b.Check(b, expr.ErrZeroDivision)
		}
		return f(a, b, lower.ChoiceOf[DType](x[2]))
	})
}

var truncQuotient = divisionFormula(func(a, b Expr, step DType) Expr {
	if step.IsFloat() {
		return a.Div(b).Cast(step).Trunc()
	}
	return a.Div(b)
})

var floorQuotient = divisionFormula(func(a, b Expr, step DType) Expr {
	if !step.IsHalf() {
		return a.FloorDiv(b)
	}
	// The steps of expr.FloorDiv, each rounded.
	zero, one, rem := a.Const(0), a.Const(1), a.Rem(b)
	q := a.Sub(rem).Cast(step).Div(b).Cast(step)
	q = rem.Ne(zero).And(rem.Lt(zero).Ne(b.Lt(zero))).Select(q.Sub(one).Cast(step), q)
	whole := q.Floor()
	whole = q.Sub(whole).Gt(a.Const(0.5)).Select(whole.Add(one), whole)
	signed := a.Mul(one.CopySign(b)) // as the quotient is
	return b.Eq(zero).Select(signed.Mul(a.Const(math.Inf(1))), q.Eq(zero).Select(zero.CopySign(signed), whole))
})

//aten:pointwise fmod.Tensor(Tensor self, Tensor other) -> Tensor
//aten:pointwise fmod.Scalar(Tensor self, Scalar other) -> Tensor
//aten:pointwise fmod.Tensor_out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
//aten:pointwise fmod_.Tensor(Tensor(a!) self, Tensor other) -> Tensor(a!)
//aten:pointwise fmod_.Scalar(Tensor(a!) self, Scalar other) -> Tensor(a!)
var fmod = modulus(Expr.Rem)

//aten:pointwise remainder.Tensor(Tensor self, Tensor other) -> Tensor
//aten:pointwise remainder.Scalar(Tensor self, Scalar other) -> Tensor
//aten:pointwise remainder.Scalar_Tensor(Scalar self, Tensor other) -> Tensor
//aten:pointwise remainder.Tensor_out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
//aten:pointwise remainder_.Tensor(Tensor(a!) self, Tensor other) -> Tensor(a!)
//aten:pointwise remainder_.Scalar(Tensor(a!) self, Scalar other) -> Tensor(a!)
var remainder = modulus(Expr.Mod)

func modulus(f func(a, b Expr) Expr) *pointwise {
	formula := divisionFormula(func(a, b Expr, _ DType) Expr { return f(a, b) })
	return &pointwise{operands: 2, dtypes: onlyNumbers, choose: func(p site) (*lower.Formula, []lower.Arg) {
		return formula, p.division(false)
	}}
}

//aten:pointwise pow.Tensor_Tensor(Tensor self, Tensor exponent) -> Tensor
//aten:pointwise pow.Tensor_Tensor_out(Tensor self, Tensor exponent, *, Tensor(a!) out) -> Tensor(a!)
//aten:pointwise pow_.Tensor(Tensor(a!) self, Tensor exponent) -> Tensor(a!)
var pow = &pointwise{operands: 2, formula: power}

//aten:pointwise pow.Scalar(Scalar self, Tensor exponent) -> Tensor as ScalarPow
//aten:pointwise pow.Scalar_out(Scalar self, Tensor exponent, *, Tensor(a!) out) -> Tensor(a!) as ScalarPowOut
var scalarPow = &pointwise{operands: 2, rowMajor: true, formula: power}

var power = binaryFormula(func(base, exponent Expr) Expr {
	if base.Type() == tensor.Bool {
		return base.Or(exponent.Not())
	}
	return base.Pow(exponent)
})

//aten:pointwise pow.Tensor_Scalar(Tensor self, Scalar exponent) -> Tensor
//aten:pointwise pow.Tensor_Scalar_out(Tensor self, Scalar exponent, *, Tensor(a!) out) -> Tensor(a!)
//aten:pointwise pow_.Scalar(Tensor(a!) self, Scalar exponent) -> Tensor(a!)
var powScalar = &pointwise{operands: 2, choose: func(p site) (*lower.Formula, []lower.Arg) {
	exponent := p.value(1).Scalar()
	if !p.dtype.IsFloat() && exponent.Int() < 0 {
		failf("exponent", errArgument, "integers cannot be raised to the negative power %v", exponent)
	}
	if p.dtype != tensor.Float32 {
		checkFits("exponent", exponent, p.dtype)
	}
	// PyTorch takes these short cuts too. Its roots differ from pow at -0 and -Inf, except in float16.
	halfRoot := p.dtype == tensor.Float16 && math.Abs(exponent.Float()) == 0.5
	if formula := commonPowers[exponent.Float()]; formula != nil && !halfRoot {
		return formula, p.args[:1]
	}
	return power, p.args
}}

var commonPowers = map[float64]*lower.Formula{
	1:    lower.Identity,
	2:    square.formula,
	3:    unary(anyDType, func(x Expr) Expr { return x.Mul(x).Mul(x) }).formula,
	0.5:  sqrt.formula,
	-0.5: rsqrt.formula,
	-1:   reciprocal.formula,
	-2:   unary(anyDType, func(x Expr) Expr { return inverse(x.Mul(x)) }).formula,
}

func inverse(x Expr) Expr { return x.Const(1).Div(x) }

//aten:pointwise square(Tensor self) -> Tensor
//aten:pointwise square_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise square.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var square = unary(boolAsInt, func(x Expr) Expr { return x.Mul(x) })

//aten:pointwise sqrt(Tensor self) -> Tensor
//aten:pointwise sqrt_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise sqrt.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var sqrt = unary(asFloats, Expr.Sqrt)

//aten:pointwise rsqrt(Tensor self) -> Tensor
//aten:pointwise rsqrt_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise rsqrt.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var rsqrt = unary(asFloats, func(x Expr) Expr { return inverse(x.Sqrt()) })

//aten:pointwise reciprocal(Tensor self) -> Tensor
//aten:pointwise reciprocal_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise reciprocal.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var reciprocal = unary(asFloats, inverse)
