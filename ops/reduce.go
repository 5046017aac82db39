package ops

import (
	"cmp"
	"math"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/idiom"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// accumulatorType returns the dtype of a sum or a product of self: the one asked for, or else that of out.
// With neither, integers and bools are summed as int64.
func accumulatorType(self, out *Tensor, dtype DType) DType {
	if dtype != 0 {
		checkDType("out", out, dtype)
	}
	return cmp.Or(dtype, out.DType(), tensor.Promote(self.DType(), tensor.Int64))
}

// deliver returns result, by way of out if that is given.
func deliver(s *Scope, out, result *Tensor) *Tensor {
	if out == nil {
		return result
	}
	storeOut(s, out, result)
	return out
}

//aten:reduce sum(Tensor self, *, ScalarType? dtype=None) -> Tensor
//aten:reduce sum.dim_IntList(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor as SumDim
//aten:reduce sum.IntList_out(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None, Tensor(a!) out) -> Tensor(a!) as SumDimOut
func sum(s *Scope, self *Tensor, dim []int, keepdim bool, dtype DType, out *Tensor) *Tensor {
	f := folding{op: backend.Sum, dtype: accumulatorType(self, out, dtype)}
	return deliver(s, out, reductionOf(s, self, dim, keepdim).fold(f.dtype, f, lower.In(self)))
}

//aten:reduce prod(Tensor self, *, ScalarType? dtype=None) -> Tensor
//aten:reduce prod.dim_int(Tensor self, int dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor as ProdDim
//aten:reduce prod.int_out(Tensor self, int dim, bool keepdim=False, *, ScalarType? dtype=None, Tensor(a!) out) -> Tensor(a!) as ProdDimOut
func prod(s *Scope, self *Tensor, dim []int, keepdim bool, dtype DType, out *Tensor) *Tensor {
	f := folding{op: backend.Prod, dtype: accumulatorType(self, out, dtype)}
	return deliver(s, out, reductionOf(s, self, dim, keepdim).fold(f.dtype, f, lower.In(self)))
}

var nanAsZero = lower.NewFormula(func(x []Expr) Expr { return idiom.UnlessNaN(x[0], x[0].Const(0)) })

//aten:reduce nansum(Tensor self, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
func nansum(s *Scope, self *Tensor, dim []int, keepdim bool, dtype DType) *Tensor {
	f := folding{op: backend.Sum, terms: nanAsZero, dtype: accumulatorType(self, nil, dtype)}
	return reductionOf(s, self, dim, keepdim).fold(f.dtype, f, lower.In(self))
}

//aten:reduce mean(Tensor self, *, ScalarType? dtype=None) -> Tensor
//aten:reduce mean.dim(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
//aten:reduce mean.out(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None, Tensor(a!) out) -> Tensor(a!) as MeanDimOut
func mean(s *Scope, self *Tensor, dim []int, keepdim bool, dtype DType, out *Tensor) *Tensor {
	checkFloat("self", cmp.Or(dtype, self.DType()))
	dtype = accumulatorType(self, out, dtype)
	checkFloat("out", dtype)
	return deliver(s, out, reductionOf(s, self, dim, keepdim).mean(self, dtype))
}

// mean returns the means of t as dtype.
func (r reduction) mean(t *Tensor, dtype DType) *Tensor {
	if r.count() == 0 {
		return fillWith(r.s, r.result(dtype), lower.Float(math.NaN(), dtype))
	}
	f := folding{op: backend.Sum, dtype: dtype.Wide(), divisor: float64(r.count())}
	if t.DType().Wide() == f.dtype {
		f.dtype = t.DType() // the same terms, with no conversion to make
	}
	return r.fold(dtype, f, lower.In(t))
}

//aten:reduce count_nonzero(Tensor self, int? dim=None) -> Tensor
//aten:reduce count_nonzero.dim_IntList(Tensor self, int[] dim) -> Tensor as CountNonzeroDims
func countNonzero(s *Scope, self *Tensor, dim []int) *Tensor {
	f := folding{op: backend.Sum, dtype: tensor.Int64}
	return reductionOf(s, self, dim, false).fold(f.dtype, f, lower.In(self).As(tensor.Bool))
}

// truthOf combines the elements of self as bools. Unlike in other reductions, an empty list of dimensions is none.
func truthOf(s *Scope, op backend.Combiner, self, out *Tensor, dim []int, keepdim bool) *Tensor {
	checkDType("out", out, tensor.Bool, tensor.Uint8)
	r, dtype := reductionOf(s, self, dim, keepdim), tensor.Bool
	if dim != nil && len(dim) == 0 {
		r.dims = 0
	}
	if self.DType() == tensor.Uint8 {
		dtype = tensor.Uint8
	}
	return deliver(s, out, r.fold(cmp.Or(out.DType(), dtype), folding{op: op, dtype: tensor.Bool}, lower.In(self)))
}

//aten:reduce any(Tensor self) -> Tensor
//aten:reduce any.dim(Tensor self, int dim, bool keepdim=False) -> Tensor
//aten:reduce any.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor
//aten:reduce any.out(Tensor self, int dim, bool keepdim=False, *, Tensor(a!) out) -> Tensor(a!) as AnyDimOut
func anyTrue(s *Scope, self, out *Tensor, dim []int, keepdim bool) *Tensor {
	return truthOf(s, backend.Max, self, out, dim, keepdim)
}

//aten:reduce all(Tensor self) -> Tensor
//aten:reduce all.dim(Tensor self, int dim, bool keepdim=False) -> Tensor
//aten:reduce all.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor
//aten:reduce all.out(Tensor self, int dim, bool keepdim=False, *, Tensor(a!) out) -> Tensor(a!) as AllDimOut
func allTrue(s *Scope, self, out *Tensor, dim []int, keepdim bool) *Tensor {
	return truthOf(s, backend.Min, self, out, dim, keepdim)
}

//aten:reduce equal(Tensor self, Tensor other) -> bool
func allEqual(s *Scope, self, other *Tensor) bool {
	if !slices.Equal(sizesOf(self), sizesOf(other)) {
		return false
	}
	dtype := tensor.Promote(self.DType(), other.DType())
	f := folding{op: backend.Min, terms: eq.formula, dtype: tensor.Bool}
	same := reductionOf(s, self, nil, false).fold(f.dtype, f, lower.In(self).As(dtype), lower.In(other).As(dtype))
	return isNonzero(s, same)
}

// extreme returns the greatest or the least elements of t.
func (r reduction) extreme(op backend.Combiner, t *Tensor) *Tensor {
	return r.nonEmpty().fold(t.DType(), folding{op: op, dtype: t.DType()}, lower.In(t))
}

// extremeAt is like extreme, and also returns where each one first occurs.
func (r reduction) extremeAt(op backend.Combiner, t *Tensor) (values, indices *Tensor) {
	indices = r.nonEmpty().result(tensor.Int64)
	return r.fold(t.DType(), folding{op: op, dtype: t.DType(), indices: indices}, lower.In(t)), indices
}

//aten:reduce amax(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor
//aten:reduce amax.out(Tensor self, int[1] dim=[], bool keepdim=False, *, Tensor(a!) out) -> Tensor(a!)
//aten:reduce max(Tensor self) -> Tensor
func amax(s *Scope, self *Tensor, dim []int, keepdim bool) *Tensor {
	return reductionOf(s, self, dim, keepdim).extreme(backend.Max, self)
}

//aten:reduce amin(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor
//aten:reduce amin.out(Tensor self, int[1] dim=[], bool keepdim=False, *, Tensor(a!) out) -> Tensor(a!)
//aten:reduce min(Tensor self) -> Tensor
func amin(s *Scope, self *Tensor, dim []int, keepdim bool) *Tensor {
	return reductionOf(s, self, dim, keepdim).extreme(backend.Min, self)
}

//aten:reduce aminmax(Tensor self, *, int? dim=None, bool keepdim=False) -> (Tensor min, Tensor max)
func aminmax(s *Scope, self *Tensor, dim []int, keepdim bool) (least, greatest *Tensor) {
	return amin(s, self, dim, keepdim), amax(s, self, dim, keepdim)
}

//aten:reduce max.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
//aten:reduce max.dim_max(Tensor self, int dim, bool keepdim=False, *, Tensor(a!) max, Tensor(b!) max_values) -> (Tensor(a!) values, Tensor(b!) indices) as MaxDimOut
func maxAlong(s *Scope, self *Tensor, dim []int, keepdim bool) (values, indices *Tensor) {
	return reductionOf(s, self, dim, keepdim).extremeAt(backend.Max, self)
}

//aten:reduce min.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
//aten:reduce min.dim_min(Tensor self, int dim, bool keepdim=False, *, Tensor(a!) min, Tensor(b!) min_indices) -> (Tensor(a!) values, Tensor(b!) indices) as MinDimOut
func minAlong(s *Scope, self *Tensor, dim []int, keepdim bool) (values, indices *Tensor) {
	return reductionOf(s, self, dim, keepdim).extremeAt(backend.Min, self)
}

//aten:reduce argmax(Tensor self, int? dim=None, bool keepdim=False) -> Tensor
//aten:reduce argmax.out(Tensor self, int? dim=None, bool keepdim=False, *, Tensor(a!) out) -> Tensor(a!)
func argmax(s *Scope, self *Tensor, dim []int, keepdim bool) *Tensor {
	onlyNumbers.common(self.DType())
	_, indices := maxAlong(s, self, dim, keepdim)
	return indices
}

//aten:reduce argmin(Tensor self, int? dim=None, bool keepdim=False) -> Tensor
//aten:reduce argmin.out(Tensor self, int? dim=None, bool keepdim=False, *, Tensor(a!) out) -> Tensor(a!)
func argmin(s *Scope, self *Tensor, dim []int, keepdim bool) *Tensor {
	onlyNumbers.common(self.DType())
	_, indices := minAlong(s, self, dim, keepdim)
	return indices
}

var (
	finiteShift = lower.NewFormula(func(x []Expr) Expr {
		return x[0].Abs().Eq(x[0].Const(math.Inf(1))).Select(x[0].Const(0), x[0])
	})
	expAfterShift = binaryFormula(func(x, shift Expr) Expr { return x.Sub(shift).Exp() })
	logThenShift  = binaryFormula(func(total, shift Expr) Expr { return total.Log().Add(shift) })
)

//aten:reduce logsumexp(Tensor self, int[1] dim, bool keepdim=False) -> Tensor
func logsumexp(s *Scope, self *Tensor, dim []int, keepdim bool) *Tensor {
	r, dtype := reductionOf(s, self, dim, keepdim), asFloats.common(self.DType())
	wide, x := dtype.Wide(), lower.In(self).As(dtype)
	shift := r.fold(wide, folding{op: backend.Max, dtype: dtype}, x)
	r.e.Map(finiteShift, shift, lower.In(shift))
	total := r.fold(wide, folding{op: backend.Sum, terms: expAfterShift, dtype: wide}, x, r.spread(shift))
	return r.finish(dtype, logThenShift, total, lower.In(shift))
}

// finish returns f of a result of r and of one more argument, which may be absent, as dtype. It may overwrite result.
func (r reduction) finish(dtype DType, f *lower.Formula, result *Tensor, arg lower.Arg) *Tensor {
	out := result
	if dtype != result.DType() {
		out = r.result(dtype)
	}
	r.e.Map(f, out, lower.In(result), arg)
	return out
}
