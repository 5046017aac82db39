package ops

import (
	"math"

	"github.com/aten/aten/tensor"
)

// predicate makes p's result Bool.
func predicate(p *pointwise) *pointwise {
	p.boolean = true
	return p
}

//aten:pointwise eq.Tensor(Tensor self, Tensor other) -> Tensor
//aten:pointwise eq.Scalar(Tensor self, Scalar other) -> Tensor
//aten:pointwise eq.Tensor_out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
//aten:pointwise eq.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
//aten:pointwise eq_.Tensor(Tensor(a!) self, Tensor other) -> Tensor(a!)
//aten:pointwise eq_.Scalar(Tensor(a!) self, Scalar other) -> Tensor(a!)
var eq = predicate(binary(anyDType, Expr.Eq))

//aten:pointwise ne.Tensor(Tensor self, Tensor other) -> Tensor
//aten:pointwise ne.Scalar(Tensor self, Scalar other) -> Tensor
//aten:pointwise ne.Tensor_out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
//aten:pointwise ne.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
//aten:pointwise ne_.Tensor(Tensor(a!) self, Tensor other) -> Tensor(a!)
//aten:pointwise ne_.Scalar(Tensor(a!) self, Scalar other) -> Tensor(a!)
var ne = predicate(binary(anyDType, Expr.Ne))

//aten:pointwise lt.Tensor(Tensor self, Tensor other) -> Tensor
//aten:pointwise lt.Scalar(Tensor self, Scalar other) -> Tensor
//aten:pointwise lt.Tensor_out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
//aten:pointwise lt.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
//aten:pointwise lt_.Tensor(Tensor(a!) self, Tensor other) -> Tensor(a!)
//aten:pointwise lt_.Scalar(Tensor(a!) self, Scalar other) -> Tensor(a!)
var lt = predicate(binary(anyDType, Expr.Lt))

//aten:pointwise le.Tensor(Tensor self, Tensor other) -> Tensor
//aten:pointwise le.Scalar(Tensor self, Scalar other) -> Tensor
//aten:pointwise le.Tensor_out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
//aten:pointwise le.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
//aten:pointwise le_.Tensor(Tensor(a!) self, Tensor other) -> Tensor(a!)
//aten:pointwise le_.Scalar(Tensor(a!) self, Scalar other) -> Tensor(a!)
var le = predicate(binary(anyDType, Expr.Le))

//aten:pointwise gt.Tensor(Tensor self, Tensor other) -> Tensor
//aten:pointwise gt.Scalar(Tensor self, Scalar other) -> Tensor
//aten:pointwise gt.Tensor_out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
//aten:pointwise gt.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
//aten:pointwise gt_.Tensor(Tensor(a!) self, Tensor other) -> Tensor(a!)
//aten:pointwise gt_.Scalar(Tensor(a!) self, Scalar other) -> Tensor(a!)
var gt = predicate(binary(anyDType, Expr.Gt))

//aten:pointwise ge.Tensor(Tensor self, Tensor other) -> Tensor
//aten:pointwise ge.Scalar(Tensor self, Scalar other) -> Tensor
//aten:pointwise ge.Tensor_out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
//aten:pointwise ge.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
//aten:pointwise ge_.Tensor(Tensor(a!) self, Tensor other) -> Tensor(a!)
//aten:pointwise ge_.Scalar(Tensor(a!) self, Scalar other) -> Tensor(a!)
var ge = predicate(binary(anyDType, Expr.Ge))

//aten:pointwise isnan(Tensor self) -> Tensor
var isnan = predicate(unary(anyDType, Expr.IsNaN))

//aten:pointwise isinf(Tensor self) -> Tensor
var isinf = predicate(unary(asFloats, func(x Expr) Expr { return x.Abs().Eq(x.Const(math.Inf(1))) }))

//aten:pointwise isposinf(Tensor self) -> Tensor
var isposinf = predicate(unary(asFloats, func(x Expr) Expr { return x.Eq(x.Const(math.Inf(1))) }))

//aten:pointwise isneginf(Tensor self) -> Tensor
var isneginf = predicate(unary(asFloats, func(x Expr) Expr { return x.Eq(x.Const(math.Inf(-1))) }))

//aten:pointwise isfinite(Tensor self) -> Tensor
var isfinite = predicate(unary(asFloats, func(x Expr) Expr { return x.Abs().Lt(x.Const(math.Inf(1))) }))

//aten:pointwise signbit(Tensor self) -> Tensor
var signbit = predicate(unary(asFloats, func(x Expr) Expr { return x.Const(1).CopySign(x).Lt(x.Const(0)) }))

func logical(f func(a, b Expr) Expr) *pointwise {
	return predicate(binary(anyDType, func(a, b Expr) Expr { return f(a.Cast(tensor.Bool), b.Cast(tensor.Bool)) }))
}

//aten:pointwise logical_and(Tensor self, Tensor other) -> Tensor
//aten:pointwise logical_and_(Tensor(a!) self, Tensor other) -> Tensor(a!)
//aten:pointwise logical_and.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
var logicalAnd = logical(Expr.And)

//aten:pointwise logical_or(Tensor self, Tensor other) -> Tensor
//aten:pointwise logical_or_(Tensor(a!) self, Tensor other) -> Tensor(a!)
//aten:pointwise logical_or.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
var logicalOr = logical(Expr.Or)

//aten:pointwise logical_xor(Tensor self, Tensor other) -> Tensor
//aten:pointwise logical_xor_(Tensor(a!) self, Tensor other) -> Tensor(a!)
//aten:pointwise logical_xor.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
var logicalXor = logical(Expr.Xor)

//aten:pointwise logical_not(Tensor self) -> Tensor
//aten:pointwise logical_not_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise logical_not.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var logicalNot = predicate(unary(anyDType, func(x Expr) Expr { return x.Cast(tensor.Bool).Not() }))

//aten:pointwise bitwise_and.Tensor(Tensor self, Tensor other) -> Tensor
//aten:pointwise bitwise_and.Scalar(Tensor self, Scalar other) -> Tensor
//aten:pointwise bitwise_and.Tensor_out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
//aten:pointwise bitwise_and_.Tensor(Tensor(a!) self, Tensor other) -> Tensor(a!)
//aten:pointwise bitwise_and_.Scalar(Tensor(a!) self, Scalar other) -> Tensor(a!)
//aten:pointwise __and__.Tensor(Tensor self, Tensor other) -> Tensor
//aten:pointwise __and__.Scalar(Tensor self, Scalar other) -> Tensor
//aten:pointwise __iand__.Tensor(Tensor(a!) self, Tensor other) -> Tensor(a!) as AndInPlace
var bitwiseAnd = binary(onlyBits, Expr.And)

//aten:pointwise bitwise_or.Tensor(Tensor self, Tensor other) -> Tensor
//aten:pointwise bitwise_or.Scalar(Tensor self, Scalar other) -> Tensor
//aten:pointwise bitwise_or.Tensor_out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
//aten:pointwise bitwise_or_.Tensor(Tensor(a!) self, Tensor other) -> Tensor(a!)
//aten:pointwise bitwise_or_.Scalar(Tensor(a!) self, Scalar other) -> Tensor(a!)
//aten:pointwise __or__.Tensor(Tensor self, Tensor other) -> Tensor
//aten:pointwise __or__.Scalar(Tensor self, Scalar other) -> Tensor
//aten:pointwise __ior__.Tensor(Tensor(a!) self, Tensor other) -> Tensor(a!) as OrInPlace
var bitwiseOr = binary(onlyBits, Expr.Or)

//aten:pointwise bitwise_xor.Tensor(Tensor self, Tensor other) -> Tensor
//aten:pointwise bitwise_xor.Scalar(Tensor self, Scalar other) -> Tensor
//aten:pointwise bitwise_xor.Tensor_out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
//aten:pointwise bitwise_xor_.Tensor(Tensor(a!) self, Tensor other) -> Tensor(a!)
//aten:pointwise bitwise_xor_.Scalar(Tensor(a!) self, Scalar other) -> Tensor(a!)
//aten:pointwise __xor__.Tensor(Tensor self, Tensor other) -> Tensor
//aten:pointwise __xor__.Scalar(Tensor self, Scalar other) -> Tensor
//aten:pointwise __ixor__.Tensor(Tensor(a!) self, Tensor other) -> Tensor(a!) as XorInPlace
var bitwiseXor = binary(onlyBits, Expr.Xor)

//aten:pointwise bitwise_not(Tensor self) -> Tensor
//aten:pointwise bitwise_not_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise bitwise_not.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var bitwiseNot = unary(onlyBits, Expr.Not)

//aten:pointwise bitwise_left_shift.Tensor(Tensor self, Tensor other) -> Tensor
//aten:pointwise bitwise_left_shift.Tensor_Scalar(Tensor self, Scalar other) -> Tensor
//aten:pointwise __lshift__.Tensor(Tensor self, Tensor other) -> Tensor
//aten:pointwise __lshift__.Scalar(Tensor self, Scalar other) -> Tensor
var leftShift = binary(onlyInts, Expr.Shl)

//aten:pointwise bitwise_right_shift.Tensor(Tensor self, Tensor other) -> Tensor
//aten:pointwise bitwise_right_shift.Tensor_Scalar(Tensor self, Scalar other) -> Tensor
//aten:pointwise __rshift__.Tensor(Tensor self, Tensor other) -> Tensor
//aten:pointwise __rshift__.Scalar(Tensor self, Scalar other) -> Tensor
var rightShift = binary(onlyInts, Expr.Shr)
