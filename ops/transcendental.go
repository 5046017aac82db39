package ops

import (
	"math"

	"github.com/aten/aten/internal/idiom"
	"github.com/aten/aten/tensor"
)

//aten:pointwise exp(Tensor self) -> Tensor
//aten:pointwise exp_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise exp.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var exp = unary(asFloats, Expr.Exp)

//aten:pointwise expm1(Tensor self) -> Tensor
//aten:pointwise expm1_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise expm1.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var expm1 = unary(asFloats, Expr.Expm1)

//aten:pointwise log(Tensor self) -> Tensor
//aten:pointwise log_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise log.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var log = unary(asFloats, Expr.Log)

//aten:pointwise log1p(Tensor self) -> Tensor
//aten:pointwise log1p_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise log1p.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var log1p = unary(asFloats, Expr.Log1p)

//aten:pointwise sin(Tensor self) -> Tensor
//aten:pointwise sin_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise sin.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var sin = unary(asFloats, Expr.Sin)

//aten:pointwise cos(Tensor self) -> Tensor
//aten:pointwise cos_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise cos.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var cos = unary(asFloats, Expr.Cos)

//aten:pointwise tan(Tensor self) -> Tensor
//aten:pointwise tan_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise tan.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var tan = unary(asFloats, Expr.Tan)

//aten:pointwise tanh(Tensor self) -> Tensor
//aten:pointwise tanh_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise tanh.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var tanh = unary(asFloats, Expr.Tanh)

//aten:pointwise erf(Tensor self) -> Tensor
//aten:pointwise erf_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise erf.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var erf = unary(asFloats, Expr.Erf)

//aten:pointwise exp2(Tensor self) -> Tensor
//aten:pointwise exp2_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise exp2.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var exp2 = unary(asFloats, func(x Expr) Expr { return x.Const(2).Pow(x) })

//aten:pointwise log2(Tensor self) -> Tensor
//aten:pointwise log2_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise log2.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var log2 = unary(asFloats, func(x Expr) Expr { return logInBase(x, math.Ln2) })

//aten:pointwise log10(Tensor self) -> Tensor
//aten:pointwise log10_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise log10.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var log10 = unary(asFloats, func(x Expr) Expr { return logInBase(x, math.Ln10) })

// logInBase gives a whole number for each power of the base, which programs that round a logarithm rely on.
func logInBase(x Expr, logOfBase float64) Expr {
	y, ulp := x.Log().Div(x.Const(logOfBase)), 0x1p-23
	if x.Type() == tensor.Float64 {
		ulp = 0x1p-52
	}
	return idiom.Snapped(y, x.Const(ulp))
}

//aten:pointwise asin(Tensor self) -> Tensor
//aten:pointwise asin_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise asin.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var asin = unary(asFloats, func(x Expr) Expr { return x.Atan2(cathetus(x)) })

//aten:pointwise acos(Tensor self) -> Tensor
//aten:pointwise acos_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise acos.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var acos = unary(asFloats, func(x Expr) Expr { return cathetus(x).Atan2(x) })

// cathetus returns sqrt(1 - x²), accurately near ±1.
func cathetus(x Expr) Expr { return x.Const(1).Sub(x).Mul(x.Const(1).Add(x)).Sqrt() }

//aten:pointwise atan(Tensor self) -> Tensor
//aten:pointwise atan_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise atan.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var atan = unary(asFloats, func(x Expr) Expr { return x.Atan2(x.Const(1)) })

//aten:pointwise atan2(Tensor self, Tensor other) -> Tensor
//aten:pointwise atan2_(Tensor(a!) self, Tensor other) -> Tensor(a!)
//aten:pointwise atan2.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
var atan2 = binary(asFloats, Expr.Atan2)

// sinh and cosh go by way of half the argument, so that they overflow only where the result does.

//aten:pointwise sinh(Tensor self) -> Tensor
//aten:pointwise sinh_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise sinh.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var sinh = unary(asFloats, func(x Expr) Expr {
	half := x.Const(0.5)
	u := x.Abs().Mul(half).Min(x.Const(halfOverflow(x))).Expm1()
	e := u.Add(x.Const(1))
	r := inverse(e)
	return u.MulAdd(r, u).Mul(half).Mul(e.Add(r)).CopySign(x)
})

// halfOverflow returns a number whose exponential is finite in x's type, while its square is not.
func halfOverflow(x Expr) float64 {
	if x.Type() == tensor.Float64 {
		return 400
	}
	return 50
}

//aten:pointwise cosh(Tensor self) -> Tensor
//aten:pointwise cosh_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise cosh.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var cosh = unary(asFloats, func(x Expr) Expr {
	e := x.Abs().Mul(x.Const(0.5)).Exp()
	growing := e.Mul(x.Const(0.5)).Mul(e)
	return growing.Add(x.Const(0.25).Div(growing))
})

//aten:pointwise asinh(Tensor self) -> Tensor
//aten:pointwise asinh_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise asinh.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var asinh = unary(asFloats, func(x Expr) Expr {
	a, one := x.Abs(), x.Const(1)
	squared := a.Mul(a)
	return log1pOfSum(a, squared.Div(squared.Add(one).Sqrt().Add(one))).CopySign(x)
})

//aten:pointwise acosh(Tensor self) -> Tensor
//aten:pointwise acosh_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise acosh.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var acosh = unary(asFloats, func(x Expr) Expr {
	t := x.Sub(x.Const(1))
	return log1pOfSum(t, t.Sqrt().Mul(x.Add(x.Const(1)).Sqrt()))
})

// log1pOfSum returns log(1 + a + b), for a b that approaches a as they grow, and that may then overflow.
func log1pOfSum(a, b Expr) Expr {
	large := a.Gt(a.Const(0x1p54))
	return large.Select(a, a.Add(b)).Log1p().Add(large.Select(a.Const(math.Ln2), a.Const(0)))
}

//aten:pointwise atanh(Tensor self) -> Tensor
//aten:pointwise atanh_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise atanh.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var atanh = unary(asFloats, func(x Expr) Expr {
	a := x.Abs()
	return a.Add(a).Div(x.Const(1).Sub(a)).Log1p().Mul(x.Const(0.5)).CopySign(x)
})

//aten:pointwise logaddexp(Tensor self, Tensor other) -> Tensor
var logaddexp = binary(onlyFloats, func(a, b Expr) Expr {
	gap := a.Eq(b).Select(a.Const(0), a.Sub(b).Abs()) // equal infinities have none
	return a.Max(b).Add(gap.Neg().Exp().Log1p())
})

//aten:pointwise xlogy.Tensor(Tensor self, Tensor other) -> Tensor
var xlogy = binary(asFloats, func(a, b Expr) Expr {
	return a.Eq(a.Const(0)).And(b.Eq(b)).Select(a.Const(0), a.Mul(b.Log()))
})
