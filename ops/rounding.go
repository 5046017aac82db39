package ops

import (
	"github.com/aten/aten/internal/idiom"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

//aten:pointwise neg(Tensor self) -> Tensor
//aten:pointwise neg_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise neg.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var neg = unary(onlyNumbers, Expr.Neg)

//aten:pointwise abs(Tensor self) -> Tensor
//aten:pointwise abs_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise abs.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var abs = unary(onlyNumbers, Expr.Abs)

//aten:pointwise sign(Tensor self) -> Tensor
//aten:pointwise sign_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise sign.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
//aten:pointwise sgn(Tensor self) -> Tensor
var sign = unary(anyDType, func(x Expr) Expr {
	if x.Type() == tensor.Bool {
		return x
	}
	return idiom.Sign(x)
})

//aten:pointwise copysign.Tensor(Tensor self, Tensor other) -> Tensor
//aten:pointwise copysign.Scalar(Tensor self, Scalar other) -> Tensor
var copysign = binary(asFloats, Expr.CopySign)

// rounding defines an operator that leaves integers as they are.
func rounding(f func(Expr) Expr) *pointwise {
	return unary(onlyNumbers, func(x Expr) Expr {
		if !x.Type().IsFloat() {
			return x
		}
		return f(x)
	})
}

//aten:pointwise floor(Tensor self) -> Tensor
//aten:pointwise floor_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise floor.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var floor = rounding(Expr.Floor)

//aten:pointwise ceil(Tensor self) -> Tensor
//aten:pointwise ceil_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise ceil.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var ceil = rounding(Expr.Ceil)

//aten:pointwise trunc(Tensor self) -> Tensor
//aten:pointwise trunc_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise trunc.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var trunc = rounding(Expr.Trunc)

//aten:pointwise round(Tensor self) -> Tensor
//aten:pointwise round_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise round.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var round = rounding(Expr.Round)

//aten:pointwise frac(Tensor self) -> Tensor
//aten:pointwise frac_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise frac.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var frac = unary(onlyFloats, idiom.Fraction)

//aten:pointwise nan_to_num(Tensor self, float? nan=None, float? posinf=None, float? neginf=None) -> Tensor
//aten:pointwise nan_to_num_(Tensor(a!) self, float? nan=None, float? posinf=None, float? neginf=None) -> Tensor(a!)
var nanToNum = &pointwise{choose: func(p site) (*lower.Formula, []lower.Arg) {
	if !p.dtype.IsFloat() {
		return lower.Identity, p.args[:1]
	}
	least, greatest := p.dtype.Limits()
	for i, fallback := range []Scalar{zeroScalar, greatest, least} {
		if p.value(1 + i).IsNone() {
			p.args[1+i] = lower.Scalar(fallback, p.dtype)
		}
	}
	return finite, p.args
}}

var finite = lower.NewFormula(func(x []Expr) Expr { return idiom.Finite(x[0], x[1], x[2], x[3]) })
