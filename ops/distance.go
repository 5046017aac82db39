package ops

import (
	"cmp"
	"math"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// A normTerm is what a p-norm makes of each element before it combines them.
type normTerm uint8

const (
	termNonzero normTerm = iota
	termMagnitude
	termSquare
	termPower
)

// normTerms takes the kind of term, p, a value, and optionally another to subtract from it.
var normTerms = lower.NewFormula(func(x []Expr) Expr {
	p, v := x[1], x[2]
	if x[3].Valid() {
		v = v.Sub(x[3])
	}
	switch lower.ChoiceOf[normTerm](x[0]) {
	case termNonzero:
		if x[3].Valid() { // a distance keeps a NaN, where a norm counts it
			return v.IsNaN().Select(v, v.Cast(tensor.Bool).Cast(v.Type()))
		}
		return v.Cast(tensor.Bool)
	case termMagnitude:
		return v.Abs()
	case termSquare:
		return v.Mul(v)
	}
	return v.Abs().Pow(p)
})

// pNorm returns the p-norms of x - y as dtype. y may be absent.
func (r reduction) pNorm(dtype DType, p float64, x, y lower.Arg) *Tensor {
	f, term := folding{op: backend.Sum, terms: normTerms, dtype: dtype.Wide()}, termMagnitude
	var root *lower.Formula
	switch {
	case p == 0:
		term = termNonzero
	case p == 1, r.count() == 1, r.count() == 0 && p > 0:
	case math.IsInf(p, 1):
		f.op = backend.Max
	case math.IsInf(p, -1):
		f.op = backend.Min
	case p == 2:
		term, root = termSquare, sqrt.formula
	default:
		term, root = termPower, power
	}
	args := []lower.Arg{lower.Choice(term), lower.Float(p, dtype), x.As(dtype), y.As(dtype)}
	if root == nil {
		return r.fold(dtype, f, args...)
	}
	return r.finish(dtype, root, r.fold(f.dtype, f, args...), lower.Float(1/p, dtype))
}

// normDType returns the dtype of a norm of self, which by default is its own.
func normDType(self *Tensor, dtype DType) DType {
	checkFloat("self", self.DType())
	if dtype = cmp.Or(dtype, self.DType()); tensor.Promote(self.DType(), dtype) != dtype {
		failf("dtype", errDType, "%v cannot hold every %v", dtype, self.DType())
	}
	return dtype
}

//aten:reduce norm.Scalar(Tensor self, Scalar p=2) -> Tensor as Norm
//aten:reduce norm.ScalarOpt_dim(Tensor self, Scalar? p, int[1] dim, bool keepdim=False) -> Tensor as NormDim
//aten:reduce norm.ScalarOpt_dtype(Tensor self, Scalar? p, *, ScalarType dtype) -> Tensor as NormDType
//aten:reduce norm.ScalarOpt_dim_dtype(Tensor self, Scalar? p, int[1] dim, bool keepdim, *, ScalarType dtype) -> Tensor as NormDimDType
func legacyNorm(s *Scope, self *Tensor, p Scalar, dim []int, keepdim bool, dtype DType) *Tensor {
	dtype = normDType(self, dtype)
	order := cmp.Or(p, tensor.IntScalar(2)).Float()
	return reductionOf(s, self, dim, keepdim).pNorm(dtype, order, lower.In(self), lower.Arg{})
}

//aten:reduce linalg_vector_norm(Tensor self, Scalar ord=2, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor as VectorNorm
//aten:reduce linalg_vector_norm.out(Tensor self, Scalar ord=2, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None, Tensor(a!) out) -> Tensor(a!) as VectorNormOut
func vectorNorm(s *Scope, self *Tensor, ord Scalar, dim []int, keepdim bool, dtype DType) *Tensor {
	dtype = normDType(self, dtype)
	r, p := reductionOf(s, self, dim, keepdim), ord.Float()
	if p < 0 || math.IsInf(p, 1) {
		r = r.nonEmpty()
	}
	return r.pNorm(dtype, p, lower.In(self), lower.Arg{})
}

// pairedReduction returns the reduction along dim of two tensors that are broadcast together, and their common dtype.
func pairedReduction(s *Scope, x1, x2 *Tensor, dim int, keepdim bool) (reduction, DType) {
	dtype := resultType(dispatch.Tensor(x1), dispatch.Tensor(x2))
	checkFloat("x1", dtype)
	sizes := broadcastSizes("x2", sizesOf(x1), sizesOf(x2))
	return reduction{s, on(s, x1), sizes, 1 << wrapDim("dim", dim, len(sizes)), keepdim}, dtype
}

var overNorms = lower.NewFormula(func(x []Expr) Expr {
	a, b, normA, normB, eps := x[0], x[1], x[2], x[3], x[4]
	return a.Div(normA.Max(eps)).Mul(b.Div(normB.Max(eps)))
})

//aten:reduce cosine_similarity(Tensor x1, Tensor x2, int dim=1, float eps=1e-08) -> Tensor
func cosineSimilarity(s *Scope, x1, x2 *Tensor, dim int, eps float64) *Tensor {
	if !(eps >= 0) {
		failf("eps", errArgument, "%v is not at least 0", eps)
	}
	r, dtype := pairedReduction(s, x1, x2, dim, false)
	wide := dtype.Wide()
	norms := func(x *Tensor) lower.Arg {
		own := reduction{s, r.e, r.e.List(r.sizes...), r.dims, true}
		for d := range own.sizes {
			if at := d - len(own.sizes) + x.Dim(); !r.dims.has(d) && (at < 0 || x.Size(at) == 1) {
				own.sizes[d] = 1
			}
		}
		return lower.In(own.pNorm(wide, 2, lower.In(x), lower.Arg{}))
	}
	return r.fold(dtype, folding{op: backend.Sum, terms: overNorms, dtype: wide},
		lower.In(x1).As(dtype), lower.In(x2).As(dtype), norms(x1), norms(x2), lower.Float(eps, dtype))
}

// rowDistances returns the p-norms of x - y along their last dimension, once they are broadcast together.
func rowDistances(s *Scope, x, y *Tensor, p float64) *Tensor {
	if !(p >= 0) {
		failf("p", errArgument, "%v is not at least 0", p)
	}
	r, dtype := pairedReduction(s, x, y, -1, false)
	lower.Check(tensor.CheckSizes(r.sizes))
	return r.pNorm(dtype, p, lower.In(x), lower.In(y))
}

// cdistDirectRows is the most rows for which cdist does not turn to a matrix product by default, as in PyTorch.
const cdistDirectRows = 25

//aten:reduce _cdist_forward(Tensor x1, Tensor x2, float p, int? compute_mode) -> Tensor
//aten:reduce cdist(Tensor x1, Tensor x2, float p=2., int? compute_mode=None) -> Tensor
func cdist(s *Scope, x1, x2 *Tensor, p float64, computeMode *int) *Tensor {
	checkRank("x1", x1, 2, tensor.MaxRank)
	checkRank("x2", x2, 2, tensor.MaxRank)
	checkFloat("x1", x1.DType())
	checkDType("x2", x2, x1.DType())
	if x1.Size(-1) != x2.Size(-1) {
		failf("x2", errShape, "its rows have %d elements, and those of x1 have %d", x2.Size(-1), x1.Size(-1))
	}
	const neverMultiply = 2
	mode := orElse(computeMode, 0)
	if mode < 0 || mode > neverMultiply {
		failf("compute_mode", errArgument, "want 0, 1 or 2, got %d", mode)
	}
	if p == 2 && mode != neverMultiply && max(x1.Size(-2), x2.Size(-2)) > cdistDirectRows && x1.Size(-1) > 0 {
		return euclideanDistances(s, x1, x2)
	}
	return rowDistances(s, unsqueeze(s, x1, -2), unsqueeze(s, x2, -3), p)
}

var fromDotProducts = lower.NewFormula(func(x []Expr) Expr {
	return x[0].MulAdd(x[0].Const(-2), x[1].Add(x[2])).Max(x[0].Const(0)).Sqrt()
})

// euclideanDistances is cdist for p = 2, by way of |a - b|² = |a|² + |b|² - 2ab.
func euclideanDistances(s *Scope, x1, x2 *Tensor) *Tensor {
	e, dtype, columns := on(s, x1), x1.DType(), transposeLast(s, x2)
	squares := func(x *Tensor, dim int) lower.Arg {
		f := folding{op: backend.Sum, terms: times, dtype: dtype.Wide()}
		return lower.In(reductionOf(s, x, []int{dim}, true).fold(f.dtype, f, lower.In(x), lower.In(x)))
	}
	batch := broadcastSizes("x2", sizesOf(x1)[:x1.Dim()-2], sizesOf(x2)[:x2.Dim()-2])
	batched := func(x *Tensor) backend.Operand {
		return e.Expand(e.Operand(x), e.Concat(batch, sizesOf(x)[x.Dim()-2:]))
	}
	out := e.Empty(dtype, e.Concat(batch, []int{x1.Size(-2), x2.Size(-2)}), nil)
	e.RunThen(&backend.MatMul{A: batched(x1), B: batched(columns), Out: e.Operand(out)},
		fromDotProducts, squares(x1, -1), squares(columns, -2))
	return out
}

// fromRing reads the distance of a pair of rows from a table that has, for each
// of n rows, its distances to the next n/2 in a ring. Pairs are counted from the last.
var fromRing = lower.NewFormula(func(x []Expr) Expr {
	ring, pair, n, half := x[0].Input(), x[1], x[2], x[3]
	one := pair.Const(1)
	triangle := func(k Expr) Expr { return k.Mul(k.Add(one)).Shr(one) }
	// The rounded root is k, the number of later rows with pairs, or it is k+1.
	root := pair.Add(pair).Cast(tensor.Float32).Sqrt().Round().Cast(pair.Type())
	k := triangle(root).Le(pair).Select(root, root.Sub(one))
	i, gap := n.Sub(k).Sub(pair.Const(2)), k.Add(one).Sub(pair.Sub(triangle(k)))
	return ring.Gather(gap.Le(half).Select(i.MulAdd(half, gap), i.Add(gap).MulAdd(half, n.Sub(gap))).Sub(one))
})

//aten:reduce _pdist_forward(Tensor self, float p=2.) -> Tensor
//aten:reduce pdist(Tensor self, float p=2.) -> Tensor
func pdist(s *Scope, self *Tensor, p float64) *Tensor {
	checkRank("self", self, 2, 2)
	e, n, width := on(s, self), self.Size(0), self.Size(1)
	twice := e.MapNew(lower.Identity, self.DType(), []int{2, n, width}, nil, lower.In(self))
	following := viewOf(s, twice, []int{n, n / 2, width}, []int{width, width, 1}, width)
	ring := rowDistances(s, unsqueeze(s, self, 1), following, p)
	pairs, count := n*(n-1)/2, countingType(n*n)
	number := func(v int) lower.Arg { return lower.Scalar(tensor.IntScalar(int64(v)), count) }
	return e.MapNew(fromRing, self.DType(), []int{pairs}, nil,
		lower.In(ring).Table([]int{0}), lower.Index(pairs-1, []int{-1}).As(count), number(n), number(n/2))
}
