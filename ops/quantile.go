package ops

import (
	"maps"
	"slices"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/idiom"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// quantileFormula takes a table of sorted rows, a fraction, the last position in a row, and whether to check the
// fraction. pick gets the fractional rank, and a function that reads a whole one.
func quantileFormula(pick func(rank Expr, at func(Expr) Expr) Expr) *lower.Formula {
	return lower.NewFormula(func(x []Expr) Expr {
		q, last := x[1], x[2]
		if lower.FlagOf(x[3]) {
			q = q.Check(isProbability(q), expr.ErrValue)
		}
		at := func(rank Expr) Expr { return x[0].Input().Gather(rank) }
		return at(last).IsNaN().Select(at(last), pick(q.Mul(last), at))
	})
}

var quantileFormulas = map[string]*lower.Formula{
	"lower":   quantileFormula(func(rank Expr, at func(Expr) Expr) Expr { return at(rank.Floor()) }),
	"higher":  quantileFormula(func(rank Expr, at func(Expr) Expr) Expr { return at(rank.Ceil()) }),
	"nearest": quantileFormula(func(rank Expr, at func(Expr) Expr) Expr { return at(rank.Round()) }),
	"linear": quantileFormula(func(rank Expr, at func(Expr) Expr) Expr {
		return idiom.Lerp(at(rank.Floor()), at(rank.Ceil()), rank.Sub(rank.Floor()))
	}),
	"midpoint": quantileFormula(func(rank Expr, at func(Expr) Expr) Expr {
		return idiom.Lerp(at(rank.Floor()), at(rank.Ceil()), rank.Const(0.5))
	}),
}

//aten:sort quantile(Tensor self, Tensor q, int? dim=None, bool keepdim=False, *, str interpolation="linear") -> Tensor as QuantileTensor
//aten:sort quantile.scalar(Tensor self, float q, int? dim=None, bool keepdim=False, *, str interpolation="linear") -> Tensor as Quantile
func quantile(s *Scope, self *Tensor, q dispatch.Value, dim []int, keepdim bool, interpolation string) *Tensor {
	checkDType("self", self, tensor.Float32, tensor.Float64)
	formula := quantileFormulas[interpolation]
	if formula == nil {
		failf("interpolation", errArgument, "want one of %q, got %q",
			slices.Sorted(maps.Keys(quantileFormulas)), interpolation)
	}
	r, dtype := reductionOf(s, self, dim, keepdim), self.DType()
	if self.Numel() == 0 || r.count() > 1<<significantBits[tensor.Float32] {
		failf("self", errShape, "want from 1 to 2^24 elements for each result, got sizes %v", self.Sizes())
	}
	e, fractions := r.e, q.Tensor()
	sizes := e.Concat(sizesOf(fractions), r.resultSizes(nil))
	fraction := lower.Scalar(q.Scalar(), dtype)
	if fractions == nil {
		checkProbability("q", q.Float())
	} else {
		checkRank("q", fractions, 0, 1)
		checkDType("q", fractions, dtype)
		fraction = lower.In(fractions).Strided(e.Concat(stridesOf(fractions), e.Ints(len(sizes)-fractions.Dim())))
	}

	rows := flatten(s, self, 0, -1)
	if len(dim) > 0 && self.Dim() > 0 {
		rows = movedim(s, self, dim, []int{-1})
	}
	sorted, _ := ordered(s, rows, rows.Dim()-1, 0, r.count(), false, nil)
	steps := e.RowMajor(e.Concat(sizes, []int{r.count()}))[:len(sizes)]
	clear(steps[:fractions.Dim()])
	lead := fractions.Dim() // in PyTorch's result, the quantiles of a row are adjacent
	strides := e.RowMajor(e.Concat(sizes[lead:], sizes[:lead]))
	out := e.Empty(dtype, sizes, e.Concat(strides[len(sizes)-lead:], strides[:len(sizes)-lead]))
	if fault := lower.Try(func() {
		e.Map(formula, out, lower.In(sorted).Table(steps), fraction,
			lower.Float(float64(r.count()-1), dtype), lower.Flag(fractions != nil))
	}); fault != nil {
		failf("q", fault, "its elements must be in [0, 1]")
	}
	return out
}
