package ops

import (
	"maps"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// Positions are checked in a job of their own, so a call that fails has written nothing.

// scatterSource returns the part of src that index covers.
func scatterSource(v *selection, index, src *Tensor) backend.Operand {
	checkDType("src", src, v.from.DType())
	strides := v.e.Ints(index.Dim())
	if index.Numel() > 0 {
		checkIndexFits("src", src, index, -1)
		copy(strides, stridesOf(src))
	}
	return lower.Restride(v.e.Operand(src), v.sizes, strides)
}

//aten:scatter scatter.src(Tensor self, int dim, Tensor index, Tensor src) -> Tensor as Scatter
//aten:scatter scatter.value(Tensor self, int dim, Tensor index, Scalar value) -> Tensor
//aten:scatter scatter.reduce(Tensor self, int dim, Tensor index, Tensor src, *, str reduce) -> Tensor as ScatterCombine
//aten:scatter scatter.value_reduce(Tensor self, int dim, Tensor index, Scalar value, *, str reduce) -> Tensor as ScatterCombineValue
func scatter(s *Scope, self *Tensor, dim int, index, src *Tensor, value Scalar, reduce *string) *Tensor {
	return scatterInPlace(s, clone(s, self, tensor.Contiguous), dim, index, src, value, reduce)
}

//aten:scatter scatter_.src(Tensor(a!) self, int dim, Tensor index, Tensor src) -> Tensor(a!) as ScatterInPlace
//aten:scatter scatter_.value(Tensor(a!) self, int dim, Tensor index, Scalar value) -> Tensor(a!)
//aten:scatter scatter_.reduce(Tensor(a!) self, int dim, Tensor index, Tensor src, *, str reduce) -> Tensor(a!) as ScatterCombineInPlace
//aten:scatter scatter_.value_reduce(Tensor(a!) self, int dim, Tensor index, Scalar value, *, str reduce) -> Tensor(a!) as ScatterCombineValueInPlace
func scatterInPlace(s *Scope, self *Tensor, dim int, index, src *Tensor, value Scalar, reduce *string) *Tensor {
	op := backend.Replace
	switch {
	case reduce == nil:
	case *reduce == "add":
		op = backend.Sum
	case *reduce == "multiply":
		op = backend.Prod
	default:
		failf("reduce", errArgument, `want "add" or "multiply", got %q`, *reduce)
	}
	checkWritable("self", self)
	checkDisjoint("self", self, index, src)
	if v, p := elementsAlong(s, self, dim, index); src != nil {
		values := scatterSource(&v, index, src)
		v.write(op, v.offsets(p), values)
	} else if index.Numel() > 0 {
		v.write(op, v.offsets(p), v.repeated(fillValue(s, dispatch.Scalar(value), self.DType())))
	}
	return self
}

//aten:scatter scatter_add(Tensor self, int dim, Tensor index, Tensor src) -> Tensor
func scatterAdd(s *Scope, self *Tensor, dim int, index, src *Tensor) *Tensor {
	return scatterReduce(s, self, dim, index, src, "sum", true)
}

//aten:scatter scatter_add_(Tensor(a!) self, int dim, Tensor index, Tensor src) -> Tensor(a!)
func scatterAddInPlace(s *Scope, self *Tensor, dim int, index, src *Tensor) *Tensor {
	return scatterReduceInPlace(s, self, dim, index, src, "sum", true)
}

//aten:scatter scatter_reduce.two(Tensor self, int dim, Tensor index, Tensor src, str reduce, *, bool include_self=True) -> Tensor as ScatterReduce
func scatterReduce(s *Scope, self *Tensor, dim int, index, src *Tensor, reduce string, includeSelf bool) *Tensor {
	return scatterReduceInPlace(s, clone(s, self, tensor.Contiguous), dim, index, src, reduce, includeSelf)
}

var scatterCombiners = map[string]backend.Combiner{
	"sum": backend.Sum, "mean": backend.Sum, "prod": backend.Prod,
	"amax": backend.Max, "max": backend.Max, "amin": backend.Min, "min": backend.Min,
}

// overCount divides a total by a count, or by 1 if that is 0. Integers round down.
var overCount = binaryFormula(func(total, count Expr) Expr {
	if count = count.Max(count.Const(1)).Cast(total.Type()); total.Type().IsFloat() {
		return total.Div(count)
	}
	return total.FloorDiv(count)
})

//aten:scatter scatter_reduce_.two(Tensor(a!) self, int dim, Tensor index, Tensor src, str reduce, *, bool include_self=True) -> Tensor(a!) as ScatterReduceInPlace
func scatterReduceInPlace(s *Scope, self *Tensor, dim int, index, src *Tensor, reduce string,
	includeSelf bool) *Tensor {
	op, known := scatterCombiners[reduce]
	if !known {
		failf("reduce", errArgument, "want one of %q, got %q", slices.Sorted(maps.Keys(scatterCombiners)), reduce)
	}
	checkWritable("self", self)
	checkDisjoint("self", self, index, src)
	e, dtype := on(s, self), self.DType()
	if src.SharesStorage(self) {
		src = clone(s, src, tensor.Preserve)
	}
	v, p := elementsAlong(s, self, dim, index)
	values, offsets := scatterSource(&v, index, src), v.offsets(p)
	var counts *Tensor
	if reduce == "mean" {
		onlyNumbers.common(dtype)
		counts = filled(s, e.Empty(countingType(index.Numel()+1), sizesOf(self), nil), tensor.BoolScalar(includeSelf))
		tally, p := elementsAlong(s, counts, dim, index)
		tally.write(backend.Sum, tally.offsets(p), tally.repeated(lower.Int(1)))
	}
	if !includeSelf {
		v.write(backend.Replace, offsets, v.repeated(lower.Scalar(identityOf(op, dtype), dtype)))
	}
	if v.write(op, offsets, values); counts != nil {
		e.Map(overCount, self, lower.In(self), lower.In(counts))
	}
	return self
}

// writeSlices combines each slice of source along dim into the slice of self that index names.
func writeSlices(s *Scope, op backend.Combiner, self *Tensor, dim int, index, source *Tensor) *Tensor {
	checkWritable("self", self)
	checkDisjoint("self", self, index, source)
	checkDType("source", source, self.DType())
	v, p := slicesAlong(s, self, dim, index)
	if source.Dim() == 0 {
		source = unsqueeze(s, source, 0)
	}
	checkSizes("source", source, v.sizes...)
	v.write(op, v.offsets(p), on(s, self).Operand(source))
	return self
}

//aten:scatter index_copy(Tensor self, int dim, Tensor index, Tensor source) -> Tensor
func indexCopy(s *Scope, self *Tensor, dim int, index, source *Tensor) *Tensor {
	return indexCopyInPlace(s, clone(s, self, tensor.Contiguous), dim, index, source)
}

//aten:scatter index_copy_(Tensor(a!) self, int dim, Tensor index, Tensor source) -> Tensor(a!)
func indexCopyInPlace(s *Scope, self *Tensor, dim int, index, source *Tensor) *Tensor {
	checkDType("index", index, tensor.Int64)
	return writeSlices(s, backend.Replace, self, dim, index, source)
}

//aten:scatter index_add(Tensor self, int dim, Tensor index, Tensor source, *, Scalar alpha=1) -> Tensor
func indexAdd(s *Scope, self *Tensor, dim int, index, source *Tensor, alpha Scalar) *Tensor {
	return indexAddInPlace(s, clone(s, self, tensor.Contiguous), dim, index, source, alpha)
}

//aten:scatter index_add_(Tensor(a!) self, int dim, Tensor index, Tensor source, *, Scalar alpha=1) -> Tensor(a!)
func indexAddInPlace(s *Scope, self *Tensor, dim int, index, source *Tensor, alpha Scalar) *Tensor {
	if dtype := source.DType(); alpha.Float() != 1 {
		checkFits("alpha", alpha, dtype)
		terms := emptyLike(s, source, 0, nil, 0)
		on(s, source).Map(times, terms, lower.In(source), lower.Scalar(alpha, dtype).As(dtype))
		source = terms
	}
	return writeSlices(s, backend.Sum, self, dim, index, source)
}

//aten:scatter index_fill.int_Scalar(Tensor self, int dim, Tensor index, Scalar value) -> Tensor as IndexFill
//aten:scatter index_fill.int_Tensor(Tensor self, int dim, Tensor index, Tensor value) -> Tensor as IndexFillTensor
func indexFill(s *Scope, self *Tensor, dim int, index *Tensor, value dispatch.Value) *Tensor {
	return indexFillInPlace(s, clone(s, self, tensor.Preserve), dim, index, value)
}

//aten:scatter index_fill_.int_Scalar(Tensor(a!) self, int dim, Tensor index, Scalar value) -> Tensor(a!) as IndexFillInPlace
//aten:scatter index_fill_.int_Tensor(Tensor(a!) self, int dim, Tensor index, Tensor value) -> Tensor(a!) as IndexFillTensorInPlace
func indexFillInPlace(s *Scope, self *Tensor, dim int, index *Tensor, value dispatch.Value) *Tensor {
	checkDType("index", index, tensor.Int64)
	checkWritable("self", self)
	v, p := slicesAlong(s, self, dim, index)
	p.wraps = true
	v.write(backend.Replace, v.offsets(p), v.repeated(fillValue(s, value, self.DType())))
	return self
}
