package ops

import (
	"github.com/aten/aten/internal/idiom"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

//aten:pointwise where.self(Tensor condition, Tensor self, Tensor other) -> Tensor
//aten:pointwise where.self_out(Tensor condition, Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!) as WhereOut
//aten:pointwise where.Scalar(Tensor condition, Scalar self, Scalar other) -> Tensor
//aten:pointwise where.ScalarOther(Tensor condition, Tensor self, Scalar other) -> Tensor
//aten:pointwise where.ScalarSelf(Tensor condition, Scalar self, Tensor other) -> Tensor
var where = &pointwise{first: 1, operands: 2, choose: func(p site) (*lower.Formula, []lower.Arg) {
	checkDType("condition", p.value(0).Tensor(), tensor.Bool, tensor.Uint8)
	if !p.dtype.IsHalf() { // PyTorch lets those overflow to infinity
		p.checkNumbers("self", "other")
	}
	return selected, p.args
}}

var selected = lower.NewFormula(func(x []Expr) Expr { return x[0].Select(x[1], x[2]) })

// checkNumbers fails unless each number among the arguments after the first, which have these names, fits the dtype.
func (p *site) checkNumbers(names ...string) {
	for i, name := range names {
		if v := p.value(1 + i).Scalar(); v.Valid() {
			checkFits(name, v, p.dtype)
		}
	}
}

//aten:pointwise maximum(Tensor self, Tensor other) -> Tensor
//aten:pointwise maximum.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
//aten:pointwise max.other(Tensor self, Tensor other) -> Tensor
var maximum = binary(anyDType, Expr.Max)

//aten:pointwise minimum(Tensor self, Tensor other) -> Tensor
//aten:pointwise minimum.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
//aten:pointwise min.other(Tensor self, Tensor other) -> Tensor
var minimum = binary(anyDType, Expr.Min)

//aten:pointwise fmax(Tensor self, Tensor other) -> Tensor
var fmax = binary(anyDType, func(a, b Expr) Expr { return a.Ge(b).Or(b.IsNaN()).Select(a, b) })

//aten:pointwise fmin(Tensor self, Tensor other) -> Tensor
var fmin = binary(anyDType, func(a, b Expr) Expr { return a.Le(b).Or(b.IsNaN()).Select(a, b) })

//aten:pointwise clamp(Tensor self, Scalar? min=None, Scalar? max=None) -> Tensor
//aten:pointwise clamp.Tensor(Tensor self, Tensor? min=None, Tensor? max=None) -> Tensor as ClampTensor
//aten:pointwise clamp.out(Tensor self, Scalar? min=None, Scalar? max=None, *, Tensor(a!) out) -> Tensor(a!)
//aten:pointwise clamp_(Tensor(a!) self, Scalar? min=None, Scalar? max=None) -> Tensor(a!)
//aten:pointwise clamp_.Tensor(Tensor(a!) self, Tensor? min=None, Tensor? max=None) -> Tensor(a!) as ClampTensorInPlace
//aten:pointwise clip(Tensor self, Scalar? min=None, Scalar? max=None) -> Tensor
//aten:pointwise clip_(Tensor(a!) self, Scalar? min=None, Scalar? max=None) -> Tensor(a!)
var clamp = &pointwise{operands: 3, choose: func(p site) (*lower.Formula, []lower.Arg) {
	if p.value(1).IsNone() && p.value(2).IsNone() {
		failf("min", errArgument, "one of min and max must be given")
	}
	p.checkNumbers("min", "max")
	return clamped, p.args
}}

var clamped = lower.NewFormula(func(x []Expr) Expr {
	y := x[0]
	if x[1].Valid() {
		y = y.Max(x[1])
	}
	if x[2].Valid() {
		y = y.Min(x[2])
	}
	return y
})

//aten:pointwise clamp_min(Tensor self, Scalar min) -> Tensor
//aten:pointwise clamp_min.Tensor(Tensor self, Tensor min) -> Tensor as ClampMinTensor
//aten:pointwise clamp_min_(Tensor(a!) self, Scalar min) -> Tensor(a!)
var clampMin = &pointwise{operands: 2, choose: func(p site) (*lower.Formula, []lower.Arg) {
	p.checkNumbers("min")
	return maximum.formula, p.args
}}

//aten:pointwise clamp_max(Tensor self, Scalar max) -> Tensor
//aten:pointwise clamp_max.Tensor(Tensor self, Tensor max) -> Tensor as ClampMaxTensor
//aten:pointwise clamp_max_(Tensor(a!) self, Scalar max) -> Tensor(a!)
var clampMax = &pointwise{operands: 2, choose: func(p site) (*lower.Formula, []lower.Arg) {
	p.checkNumbers("max")
	return minimum.formula, p.args
}}

//aten:pointwise lerp.Tensor(Tensor self, Tensor end, Tensor weight) -> Tensor
//aten:pointwise lerp.Scalar(Tensor self, Tensor end, Scalar weight) -> Tensor
//aten:pointwise lerp_.Tensor(Tensor(a!) self, Tensor end, Tensor weight) -> Tensor(a!)
//aten:pointwise lerp_.Scalar(Tensor(a!) self, Tensor end, Scalar weight) -> Tensor(a!)
var lerp = &pointwise{operands: 2, dtypes: onlyFloats, choose: func(p site) (*lower.Formula, []lower.Arg) {
	checkDType("end", p.value(1).Tensor(), p.value(0).Tensor().DType())
	if weight := p.value(2).Tensor(); weight != nil {
		if weight.Dim() > 0 {
			checkDType("weight", weight, p.value(0).Tensor().DType())
		}
		p.args[2] = p.args[2].As(p.dtype)
	}
	return interpolated, p.args
}}

var interpolated = lower.NewFormula(func(x []Expr) Expr { return idiom.Lerp(x[0], x[1], x[2]) })

//aten:pointwise addcmul(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor
//aten:pointwise addcmul_(Tensor(a!) self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor(a!)
var addcmul = &pointwise{operands: 3, dtypes: onlyNumbers, formula: lower.NewFormula(func(x []Expr) Expr {
	return idiom.AddProduct(x[0], x[1], x[2], x[3])
})}

//aten:pointwise addcdiv(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor
//aten:pointwise addcdiv_(Tensor(a!) self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor(a!)
var addcdiv = &pointwise{operands: 3, dtypes: onlyFloats, choose: func(p site) (*lower.Formula, []lower.Arg) {
	if !dtypeOf(p.value(1)).IsFloat() && !dtypeOf(p.value(2)).IsFloat() {
		failf("tensor2", errDType, "it or tensor1 must have a floating-point dtype")
	}
	return plusQuotient, p.args
}}

var plusQuotient = lower.NewFormula(func(x []Expr) Expr { return idiom.AddQuotient(x[0], x[1], x[2], x[3]) })
