package ops

import (
	"math"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// fillWith stores value in every element of self, which may be expanded.
func fillWith(s *Scope, self *Tensor, value lower.Arg) *Tensor {
	on(s, self).Map(lower.Identity, unexpanded(s, self), value)
	return self
}

// fillValue returns a number or a 0-dim tensor as a value of dtype, and fails if it is out of range.
func fillValue(s *Scope, value dispatch.Value, dtype DType) lower.Arg {
	t := value.Tensor()
	if t == nil {
		checkFits("value", value.Scalar(), dtype)
		return lower.Scalar(value.Scalar(), dtype).As(dtype)
	}
	checkRank("value", t, 0, 0)
	least, greatest := t.DType().Limits()
	if dtype == tensor.Bool || least.Fits(dtype) && greatest.Fits(dtype) && t.DType().Category() <= dtype.Category() {
		return lower.In(t).As(dtype)
	}
	// The check is a job of its own, so that nothing is written if it fails.
	e := on(s, t)
	checked := e.Empty(dtype, nil, nil)
	e.Map(inRange, checked, lower.In(t), lower.Choice(dtype))
	return lower.In(checked)
}

// inRange passes its argument if [tensor.Scalar.Fits] would.
var inRange = lower.NewFormula(func(x []Expr) Expr {
	v, dtype := x[0], lower.ChoiceOf[DType](x[1])
	least, greatest := dtype.Limits()
	if !v.Type().IsFloat() {
		if v = v.Cast(tensor.Int64); dtype == tensor.Uint8 {
			least = tensor.IntScalar(-math.MaxUint8)
		}
	}
	ok := v.Ge(v.Const(least.Float())).And(v.Le(v.Const(greatest.Float())))
	switch {
	case dtype.IsFloat() && v.Type().IsFloat():
		ok = ok.Or(v.Abs().Lt(v.Const(math.Inf(1))).Not())
	case dtype == tensor.Int32 && v.Type() == tensor.Float32:
		ok = ok.And(v.Lt(v.Const(1 << 31))) // the greatest int32 rounds up to this
	}
	return v.Check(ok, expr.ErrOverflow)
})

//aten:pointwise zero_(Tensor(a!) self) -> Tensor(a!)
func zeroInPlace(s *Scope, self *Tensor) *Tensor {
	return fillWith(s, self, lower.Float(0, self.DType()))
}

//aten:pointwise fill_.Scalar(Tensor(a!) self, Scalar value) -> Tensor(a!) as FillInPlace
//aten:pointwise fill_.Tensor(Tensor(a!) self, Tensor value) -> Tensor(a!) as FillTensorInPlace
func fillInPlace(s *Scope, self *Tensor, value dispatch.Value) *Tensor {
	if t := value.Tensor(); t != nil {
		checkRank("value", t, 0, 0)
		checkWritable("self", self)
		return fillWith(s, self, lower.In(t)) // PyTorch converts this one without a check
	}
	return fillWith(s, self, fillValue(s, value, self.DType()))
}

//aten:pointwise fill.Scalar(Tensor self, Scalar value) -> Tensor as Fill
//aten:pointwise fill.Tensor(Tensor self, Tensor value) -> Tensor as FillTensor
func fill(s *Scope, self *Tensor, value dispatch.Value) *Tensor {
	return fillInPlace(s, emptyLike(s, self, 0, nil, 0), value)
}

var masked = lower.NewFormula(func(x []Expr) Expr { return x[1].Select(x[2], x[0]) })

//aten:pointwise masked_fill.Scalar(Tensor self, Tensor mask, Scalar value) -> Tensor as MaskedFill
//aten:pointwise masked_fill.Tensor(Tensor self, Tensor mask, Tensor value) -> Tensor as MaskedFillTensor
func maskedFill(s *Scope, self, mask *Tensor, value dispatch.Value) *Tensor {
	checkDType("mask", mask, tensor.Bool)
	sizes := broadcastSizes("mask", sizesOf(self), sizesOf(mask))
	filler := fillValue(s, value, self.DType())
	return on(s, self).MapNew(masked, self.DType(), sizes, nil, lower.In(self), lower.In(mask), filler)
}

//aten:pointwise masked_fill_.Scalar(Tensor(a!) self, Tensor mask, Scalar value) -> Tensor(a!) as MaskedFillInPlace
//aten:pointwise masked_fill_.Tensor(Tensor(a!) self, Tensor mask, Tensor value) -> Tensor(a!) as MaskedFillTensorInPlace
func maskedFillInPlace(s *Scope, self, mask *Tensor, value dispatch.Value) *Tensor {
	checkDType("mask", mask, tensor.Bool)
	checkBroadcast("mask", mask, sizesOf(self))
	checkWritable("self", self)
	checkApart("self", self, mask)
	on(s, self).Map(masked, self, lower.In(self), lower.In(mask), fillValue(s, value, self.DType()))
	return self
}
