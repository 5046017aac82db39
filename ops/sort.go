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

//aten:sort kthvalue(Tensor self, SymInt k, int dim=-1, bool keepdim=False) -> (Tensor values, Tensor indices)
func kthvalue(s *Scope, self *Tensor, k, dim int, keepdim bool) (values, indices *Tensor) {
	dim = wrapDim("dim", dim, self.Dim())
	r := reductionOf(s, self, []int{dim}, keepdim).nonEmpty()
	if k < 1 || k > r.count() {
		failf("k", errArgument, "%d is not in [1, %d]", k, r.count())
	}
	last := func(t *Tensor) *Tensor {
		switch {
		case t.Dim() == 0:
			return t
		case keepdim:
			return clone(s, narrowed(s, t, dim, k-1, 1), tensor.Contiguous)
		}
		return clone(s, selectIndex(s, t, dim, k-1), tensor.Contiguous)
	}
	values, indices = ordered(s, self, dim, k-1, k, false, nil)
	return last(values), last(indices)
}

// nanWins takes two pairs of a value and an index, and gives the first pair if its value is NaN.
var nanWins = lower.NewFormulas(func(x []Expr) []Expr {
	return []Expr{x[0].IsNaN().Select(x[0], x[2]), x[0].IsNaN().Select(x[1], x[3])}
})

//aten:sort median.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
func medianAlong(s *Scope, self *Tensor, dim int, keepdim bool) (values, indices *Tensor) {
	dim = wrapDim("dim", dim, self.Dim())
	values, indices = kthvalue(s, self, (lengthAlong(self, dim)+1)/2, dim, keepdim)
	if e := on(s, self); self.DType().IsFloat() {
		greatest, at := maxAlong(s, self, []int{dim}, keepdim)
		e.MapTo(nanWins, []backend.Operand{e.Operand(values), e.Operand(indices)},
			lower.In(greatest), lower.In(at), lower.In(values), lower.In(indices))
	}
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
