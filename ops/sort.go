package ops

import (
	"math"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// ordered returns the first k elements in order along a dimension of self, and where they were; but the first skip of
// them may be anything. Nil strides mean row-major.
func ordered(s *Scope, self *Tensor, dim, skip, k int, descending bool, strides []int) (values, indices *Tensor) {
	e, sizes := on(s, self), append(make([]int, 0, smallRank), sizesOf(self)...)
	if len(sizes) > 0 {
		sizes[dim] = k
	}
	values, indices = e.Empty(self.DType(), sizes, strides), e.Empty(tensor.Int64, sizes, strides)
	e.Run(&backend.Sort{
		In: linesAlong(e, self, dim), Descending: descending, Skip: skip,
		Values: linesAlong(e, values, dim), Indices: linesAlong(e, indices, dim),
	})
	return values, indices
}

// sortAlong is always stable, whether or not that is asked for.
//
//aten:sort sort(Tensor self, int dim=-1, bool descending=False) -> (Tensor values, Tensor indices)
//aten:sort sort.stable(Tensor self, *, bool? stable, int dim=-1, bool descending=False) -> (Tensor values, Tensor indices)
//aten:sort sort.values(Tensor self, int dim=-1, bool descending=False, *, Tensor(a!) values, Tensor(b!) indices) -> (Tensor(a!) values, Tensor(b!) indices) as SortOut
func sortAlong(s *Scope, self *Tensor, dim int, descending, stable bool) (values, indices *Tensor) {
	dim = wrapDim("dim", dim, self.Dim())
	return ordered(s, self, dim, 0, lengthAlong(self, dim), descending, likeStrides(self, tensor.Preserve))
}

//aten:sort argsort(Tensor self, int dim=-1, bool descending=False) -> Tensor
//aten:sort argsort.stable(Tensor self, *, bool stable, int dim=-1, bool descending=False) -> Tensor
func argsort(s *Scope, self *Tensor, dim int, descending, stable bool) *Tensor {
	_, indices := sortAlong(s, self, dim, descending, stable)
	return indices
}

// topk always sorts its results, whether or not that is asked for.
//
//aten:sort topk(Tensor self, SymInt k, int dim=-1, bool largest=True, bool sorted=True) -> (Tensor values, Tensor indices)
//aten:sort topk.values(Tensor self, SymInt k, int dim=-1, bool largest=True, bool sorted=True, *, Tensor(a!) values, Tensor(b!) indices) -> (Tensor(a!) values, Tensor(b!) indices) as TopkOut
func topk(s *Scope, self *Tensor, k, dim int, largest, sorted bool) (values, indices *Tensor) {
	dim = wrapDim("dim", dim, self.Dim())
	if n := lengthAlong(self, dim); k < 0 || k > n {
		failf("k", errArgument, "%d is not in [0, %d]", k, n)
	}
	return ordered(s, self, dim, 0, k, largest, nil)
}

// kth returns the k-th least elements along a dimension and where they are, as operands shaped like r's results.
func (r reduction) kth(t *Tensor, dim, k int) (values, indices backend.Operand) {
	last := func(t *Tensor) backend.Operand {
		switch {
		case t.Dim() == 0:
			return r.e.Operand(t)
		case r.keepdim:
			return r.e.Narrow(r.e.Operand(t), dim, k-1, 1)
		}
		return r.e.Select(r.e.Operand(t), dim, k-1)
	}
	firstValues, firstIndices := ordered(r.s, t, dim, k-1, k, false, nil)
	return last(firstValues), last(firstIndices)
}

//aten:sort kthvalue(Tensor self, SymInt k, int dim=-1, bool keepdim=False) -> (Tensor values, Tensor indices)
func kthvalue(s *Scope, self *Tensor, k, dim int, keepdim bool) (values, indices *Tensor) {
	dim = wrapDim("dim", dim, self.Dim())
	r := reductionOf(s, self, []int{dim}, keepdim).nonEmpty()
	if k < 1 || k > r.count() {
		failf("k", errArgument, "%d is not in [1, %d]", k, r.count())
	}
	kthValues, kthIndices := r.kth(self, dim, k)
	values, indices = r.result(self.DType()), r.result(tensor.Int64)
	r.e.Copy(r.e.Operand(values), kthValues)
	r.e.Copy(r.e.Operand(indices), kthIndices)
	return values, indices
}

// nanWins takes two pairs of a value and an index, and gives the first pair if its value is NaN.
var nanWins = lower.NewFormulas(func(x []Expr) []Expr {
	return []Expr{x[0].IsNaN().Select(x[0], x[2]), x[0].IsNaN().Select(x[1], x[3])}
})

//aten:sort median.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
func medianAlong(s *Scope, self *Tensor, dim int, keepdim bool) (values, indices *Tensor) {
	dim = wrapDim("dim", dim, self.Dim())
	k := (lengthAlong(self, dim) + 1) / 2
	if !self.DType().IsFloat() {
		return kthvalue(s, self, k, dim, keepdim)
	}
	r := reductionOf(s, self, []int{dim}, keepdim)
	values, indices = r.extremeAt(backend.Max, self)
	middle, at := r.kth(self, dim, k)
	r.e.MapTo(nanWins, []backend.Operand{r.e.Operand(values), r.e.Operand(indices)},
		lower.In(values), lower.In(indices), lower.At(&middle), lower.At(&at))
	return values, indices
}

//aten:sort median(Tensor self) -> Tensor
func median(s *Scope, self *Tensor) *Tensor {
	if self.Numel() == 0 {
		return fillWith(s, on(s, self).Empty(self.DType(), nil, nil), lower.Float(math.NaN(), self.DType()))
	}
	values, _ := medianAlong(s, flatten(s, self, 0, -1), 0, false)
	return values
}
