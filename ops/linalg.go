package ops

import (
	"cmp"
	"math"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/with"
)

// linalgNorm is a vector norm, unless it is given an order and two dimensions.
//
//aten:composite linalg_norm(Tensor self, Scalar? ord=None, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
func linalgNorm(s *Scope, self *Tensor, ord Scalar, dim []int, keepdim bool, dtype DType) *Tensor {
	norm := func(ord Scalar, keepdim bool, dim ...int) *Tensor {
		return s.VectorNorm(self, with.Ord(ord), with.Dim(dim...), with.Keepdim(keepdim),
			with.DType(cmp.Or(dtype, self.DType())))
	}
	if dim == nil && ord.Valid() {
		checkRank("self", self, 1, 2)
		dim = []int{0, 1}[:self.Dim()]
	}
	if dim != nil && len(dim) == 0 || len(dim) > 2 {
		failf("dim", errArgument, "want one or two dimensions, got %v", slices.Clone(dim))
	}
	if !ord.Valid() || len(dim) < 2 {
		return norm(cmp.Or(ord, tensor.IntScalar(2)), keepdim, dim...)
	}

	// The order 1 is the greatest sum down a column, infinity that along a row, and their negatives the least.
	wrapDims("dim", dim, self.Dim())
	summed := dim[0]
	if p := math.Abs(ord.Float()); math.IsInf(p, 1) {
		summed = dim[1]
	} else if p != 1 {
		failf("ord", errArgument, "a matrix's norm is implemented for 1, -1, inf and -inf, not for %v", ord)
	}
	extreme := s.Amax
	if ord.Float() < 0 {
		extreme = s.Amin
	}
	return extreme(norm(oneScalar, true, summed), with.Dim(dim...), with.Keepdim(keepdim))
}

//aten:composite pairwise_distance(Tensor x1, Tensor x2, float p=2., float eps=1e-06, bool keepdim=False) -> Tensor
func pairwiseDistance(s *Scope, x1, x2 *Tensor, p, eps float64, keepdim bool) *Tensor {
	return s.VectorNorm(s.AddScalar(s.Sub(x1, x2), eps), with.Ord(p), with.Dim(-1), with.Keepdim(keepdim))
}

//aten:composite diag_embed(Tensor self, int offset=0, int dim1=-2, int dim2=-1) -> Tensor
func diagEmbed(s *Scope, self *Tensor, offset, dim1, dim2 int) *Tensor {
	checkRank("self", self, 1, tensor.MaxRank-1)
	rank := self.Dim() + 1
	wrapDims("dim2", []int{dim1, dim2}, rank)
	dim1, dim2 = wrapDim("dim1", dim1, rank), wrapDim("dim2", dim2, rank)
	side := self.Size(-1) + max(offset, -offset)
	sizes := slices.Insert(self.Sizes()[:rank-2], min(dim1, dim2), side)
	out := s.NewZeros(self, slices.Insert(sizes, max(dim1, dim2), side))
	s.CopyInPlace(diagonal(s, out, offset, dim1, dim2), self)
	return out
}

//aten:composite diag(Tensor self, int diagonal=0) -> Tensor
func diag(s *Scope, self *Tensor, diagonal int) *Tensor {
	checkRank("self", self, 1, 2)
	if self.Dim() == 1 {
		return diagEmbed(s, self, diagonal, 0, 1)
	}
	return s.Clone(s.Diagonal(self, with.Offset(diagonal)), with.MemoryFormat(tensor.Contiguous))
}

// crossed takes the three components of one vector, and those of another.
var crossed = lower.NewFormulas(func(x []Expr) []Expr {
	a, b := x[:3], x[3:]
	component := func(i, j int) Expr { return a[i].Mul(b[j]).Sub(a[j].Mul(b[i])) }
	return []Expr{component(1, 2), component(2, 0), component(0, 1)}
})

// cross takes the first dimension of size 3, if it is given none.
//
//aten:pointwise linalg_cross(Tensor self, Tensor other, *, int dim=-1) -> Tensor
//aten:pointwise cross(Tensor self, Tensor other, int? dim=None) -> Tensor
func cross(s *Scope, self, other *Tensor, dim *int) *Tensor {
	checkRank("other", other, self.Dim(), self.Dim())
	checkDType("other", other, onlyNumbers.common(self.DType()))
	d := realDim(self, orElse(dim, max(slices.Index(sizesOf(self), 3), 0)))
	if self.Size(d) != 3 || other.Size(d) != 3 {
		failf("dim", errShape, "sizes %v and %v must both be 3 along it", self.Sizes(), other.Sizes())
	}
	e := on(s, self)
	out := e.Empty(self.DType(), broadcastSizes("other", sizesOf(self), sizesOf(other)), nil)
	var (
		components [3]backend.Operand
		args       [6]lower.Arg
	)
	for i := range components {
		components[i] = e.Select(e.Operand(out), d, i)
		args[i], args[3+i] = e.From(e.Select(e.Operand(self), d, i)), e.From(e.Select(e.Operand(other), d, i))
	}
	e.MapTo(crossed, components[:], args[:]...)
	return out
}
