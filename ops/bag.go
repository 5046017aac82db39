package ops

import (
	"math"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/idiom"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// The values of embedding_bag's mode.
const (
	bagSum = iota
	bagMean
	bagMax
)

// A bagging cuts the indices of embedding_bag into runs of one width, so that a reduction can combine their rows
// where they lie. A run is a whole bag, unless the longest bag is so long that most runs would be nearly empty.
type bagging struct {
	s               *Scope
	e               lower.Engine
	bags            int
	runs, width     int
	starts, lengths *Tensor // of each run; a length may be outside [0, width]
	owners          *Tensor // the bag of each run, which is none from bags on; nil if runs are whole bags
}

// The strides, over [runs, width, features], of what has a value for each run, and for each place.
var perRun, perPlace = []int{1, 0, 0}, []int{0, 1, 0}

// bagBounds takes a bag's number, its start, a table that is at the same start, the number of the last start, those
// of bags and of indices, and whether to check. It gives the start, and the length or else more than there are indices.
var bagBounds = lower.NewFormulas(func(x []Expr) []Expr {
	bag, start, last, bags, n := x[0], x[1].Cast(tensor.Int64), x[3], x[4], x[5]
	zero, one := n.Const(0), n.Const(1)
	end := bag.Lt(last).Select(x[2].Input().Gather(one).Cast(tensor.Int64), n)
	ok := start.Le(end).And(bag.Ne(zero).Or(start.Eq(zero)))
	if lower.FlagOf(x[6]) {
		start = start.Check(ok, expr.ErrIndex)
	}
	return []Expr{start, ok.Select(bag.Lt(bags).Select(end.Sub(start), zero), n.Add(one))}
})

// newBagging checks offsets into a list of n indices, and returns the bags as runs of the greatest length.
// Where that cannot be read, as in a graph, the width is n.
func newBagging(s *Scope, offsets *Tensor, bags, n int) bagging {
	e := on(s, offsets)
	offsets = contiguous(s, offsets, tensor.Contiguous)
	b := bagging{s: s, e: e, bags: bags, runs: bags, width: n}
	b.starts, b.lengths = e.Empty(tensor.Int64, sizesOf(offsets), nil), e.Empty(tensor.Int64, sizesOf(offsets), nil)
	measure := func(checked bool) (fault error) {
		return lower.Try(func() {
			e.MapTo(bagBounds, []backend.Operand{e.Operand(b.starts), e.Operand(b.lengths)},
				lower.Index(0, unitStride), lower.In(offsets), lower.In(offsets).Table(unitStride),
				lower.Int(offsets.Numel()-1), lower.Int(bags), lower.Int(n), lower.Flag(checked))
		})
	}
	// Reading the greatest length waits for the device, as a check would, so it takes the place of one.
	read := false
	if s.Context().Tracer() == nil && offsets.Numel() > 0 {
		lower.Check(measure(false))
		if longest, err := amax(s, b.lengths, nil, false).At(0); err == nil {
			b.width, read = int(longest.Int()), true
		}
	}
	if b.width > n || !read && measure(true) != nil {
		failf("offsets", errIndex, "they must rise from 0 to at most %d", n)
	}
	return b
}

var (
	runsInBag = binaryFormula(func(length, width Expr) Expr { return length.Add(width).Sub(width.Const(1)).Div(width) })
	// runBounds takes a run's number and its bag's, the width, and tables
	// of each bag's start, its length and the number of runs up to its end.
	runBounds = lower.NewFormulas(func(x []Expr) []Expr {
		run, bag, width, starts, lengths, ends := x[0], x[1], x[2], x[3].Input(), x[4].Input(), x[5].Input()
		before := run.Sub(ends.Gather(bag.Sub(bag.Const(1)))).Mul(width)
		return []Expr{starts.Gather(bag).Add(before), lengths.Gather(bag).Sub(before)}
	})
)

// balanced returns b, or if its runs have far more places than the n indices, one with runs of the mean length.
func (b bagging) balanced(n int) bagging {
	const maxWaste = 3
	if b.bags == 0 || b.width <= max(maxWaste*n/b.bags, 1) {
		return b
	}
	e, cut := b.e, b
	cut.width = (n-1)/b.bags + 1
	cut.runs = b.bags + n/cut.width
	counts := e.MapNew(runsInBag, tensor.Int64, sizesOf(b.lengths), nil, lower.In(b.lengths), lower.Int(cut.width))
	ends := running(b.s, backend.Sum, counts, 0, tensor.Int64)
	cut.owners = boundariesPassed(b.s, ends, cut.runs, tensor.Int64)
	cut.starts, cut.lengths = emptyLike(b.s, cut.owners, 0, nil, 0), emptyLike(b.s, cut.owners, 0, nil, 0)
	whole := func(t *Tensor) lower.Arg { return lower.In(t).Table(e.Ints(1)) }
	e.MapTo(runBounds, []backend.Operand{e.Operand(cut.starts), e.Operand(cut.lengths)},
		lower.Index(0, unitStride), lower.In(cut.owners), lower.Int(cut.width),
		whole(b.starts), whole(b.lengths), whole(ends))
	return cut
}

// placedRows takes a run's start and length, a place in it, the indices, the number of rows, their stride, and
// optionally the padding index and the weights. It gives the offset of the place's row, or nowhere; and its weight.
var placedRows = lower.NewFormulas(func(x []Expr) []Expr {
	start, length, place, rows, stride, padding, weights := x[0], x[1], x[2], x[4], x[5], x[6], x[7]
	index, used := x[3].Input().Gather(start).Cast(tensor.Int64), place.Lt(length)
	index = index.Check(idiom.InRange(index, rows).Or(used.Not()), expr.ErrIndex)
	if padding.Valid() {
		used = used.And(index.Ne(padding))
	}
	offset := used.Select(index.Mul(stride), index.Const(nowhere))
	if !weights.Valid() {
		return []Expr{offset}
	}
	return []Expr{offset, used.Select(weights.Input().Gather(start), weights.Const(0))}
})

// places checks the indices, and returns the offset in weight of the row at each place, and its factor if it has one.
func (b *bagging) places(weight, indices, perSampleWeights *Tensor, paddingIdx int) (offsets, factors *Tensor) {
	e, sizes := b.e, []int{b.runs, b.width, 1}
	offsets = e.Empty(tensor.Int64, sizes, nil)
	outs := append(make([]backend.Operand, 0, 2), e.Operand(offsets))
	var padding, weights lower.Arg
	if paddingIdx >= 0 {
		padding = lower.Int(paddingIdx)
	}
	if perSampleWeights != nil {
		factors, weights = e.Empty(weight.DType(), sizes, nil), b.byPlace(perSampleWeights)
		outs = append(outs, e.Operand(factors))
	}
	picker, v := pickerOf("indices", weight, 0, indices), selection{s: b.s, arg: "indices"}
	v.explain(lower.Try(func() {
		e.MapTo(placedRows, outs, lower.In(b.starts).Strided(perRun), lower.In(b.lengths).Strided(perRun),
			lower.Index(0, perPlace), b.byPlace(indices), lower.Int(picker.size), lower.Int(picker.stride),
			padding, weights)
	}), picker)
	return offsets, factors
}

// byPlace returns a list with a value for each index as a table, from which a run's start gathers its values.
func (b *bagging) byPlace(list *Tensor) lower.Arg {
	return lower.In(contiguous(b.s, list, tensor.Contiguous)).Table(perPlace)
}

// fold combines the terms at the places of each bag, into [bags, features].
func (b *bagging) fold(dtype DType, features int, f folding, args ...lower.Arg) *Tensor {
	r := reduction{s: b.s, e: b.e, sizes: b.e.List(b.runs, b.width, features), dims: 1 << 1}
	lower.Check(tensor.CheckSizes(r.sizes))
	if b.owners == nil {
		return r.fold(dtype, f, args...)
	}
	out := b.e.Empty(f.dtype, []int{b.bags, features}, nil)
	if fillWith(b.s, out, lower.Scalar(identityOf(f.op, f.dtype), f.dtype)); features > 0 {
		v, _ := slicesAlong(b.s, out, 0, b.owners)
		rows := b.e.MapNew(times, tensor.Int64, sizesOf(b.owners), nil, lower.In(b.owners), lower.Int(features))
		v.write(f.op, rows, b.e.Operand(r.fold(f.dtype, f, args...)))
	}
	return converted(b.s, out, dtype)
}

var (
	// weightedRow takes a table, the offset of a row, and optionally its weight.
	weightedRow = lower.NewFormula(func(x []Expr) Expr {
		if x[2].Valid() {
			return x[0].Input().Gather(x[1]).Mul(x[2])
		}
		return x[0].Input().Gather(x[1])
	})
	isSomewhere = lower.NewFormula(func(x []Expr) Expr { return x[0].Ge(x[0].Const(0)) })
	rowOrLeast  = binaryFormula(func(table, offset Expr) Expr {
		return offset.Ge(offset.Const(0)).Select(table.Input().Gather(offset), table.Const(math.Inf(-1)))
	})
	// positionIfGreatest takes a table, the offset of a row, a table of
	// maxima, the row's bag, the number of features, and a run's start and a place in it.
	positionIfGreatest = lower.NewFormula(func(x []Expr) Expr {
		value, greatest := x[0].Input().Gather(x[1]), x[2].Input().Gather(x[3].Mul(x[4]))
		return x[1].Ge(x[1].Const(0)).And(value.Eq(greatest)).Select(x[5].Add(x[6]), x[5].Const(-nowhere))
	})
	zeroIfEmpty = binaryFormula(func(value, count Expr) Expr { return count.Select(value, value.Const(0)) })
)

// sourcesOf returns the first index that gives each of maxima; for an empty bag, 0.
func (b *bagging) sourcesOf(maxima, indices *Tensor, table, rows lower.Arg) *Tensor {
	features, bag := maxima.Size(1), lower.Index(0, perRun)
	if b.owners != nil {
		bag = lower.In(b.owners).Strided(perRun)
	}
	positions := b.fold(tensor.Int64, features,
		folding{op: backend.Min, terms: positionIfGreatest, dtype: tensor.Int64},
		table, rows, lower.In(maxima).Table([]int{0, 0, 1}), bag, lower.Int(features),
		lower.In(b.starts).Strided(perRun), lower.Index(0, perPlace))
	return b.e.MapNew(atOffsets, indices.DType(), sizesOf(maxima), nil,
		lower.In(contiguous(b.s, indices, tensor.Contiguous)).Table([]int{0, 0}), lower.In(positions))
}

// countBags checks the arguments of embedding_bag, and returns the number of bags.
func countBags(weight, indices, offsets, perSampleWeights *Tensor, mode int, includeLastOffset bool) int {
	checkRank("weight", weight, 2, 2)
	checkRank("indices", indices, 1, 1)
	checkRank("offsets", offsets, 1, 1)
	checkFloat("weight", weight.DType())
	checkDType("offsets", offsets, tensor.Int64, tensor.Int32)
	checkDType("per_sample_weights", perSampleWeights, weight.DType())
	checkSizes("per_sample_weights", perSampleWeights, indices.Numel())
	switch {
	case mode < bagSum || mode > bagMax:
		failf("mode", errArgument, "want 0 (sum), 1 (mean) or 2 (max), got %d", mode)
	case perSampleWeights != nil && mode != bagSum:
		failf("per_sample_weights", errArgument, "they go only with mode 0 (sum)")
	case !includeLastOffset:
		return offsets.Numel()
	case offsets.Numel() == 0:
		failf("offsets", errShape, "include_last_offset needs at least one")
	}
	return offsets.Numel() - 1
}

// bagRows combines the rows in each bag. It also returns what gradients need: each index's bag, each bag's size,
// and for maxima their indices. For sums PyTorch leaves the last two at zero, and they have the length given.
func bagRows(s *Scope, weight, indices, offsets, perSampleWeights *Tensor, mode, bags, paddingIdx, zeroed int,
) (out, bagOf, bagSizes, maxIndices *Tensor) {
	e, dtype, n, features := on(s, weight), weight.DType(), indices.Numel(), weight.Size(1)
	b := newBagging(s, offsets, bags, n)
	if mode == bagSum && paddingIdx < 0 && dtype != tensor.Float64 && weight.Stride(1) == 1 {
		bagOf = e.Empty(indices.DType(), []int{0}, nil) // PyTorch lists none for these
	} else {
		bagOf = e.MapNew(minus, indices.DType(), []int{n}, nil,
			lower.In(boundariesPassed(s, b.starts, n, tensor.Int64)), lower.Int(1))
	}
	b = b.balanced(n)
	rowOffsets, factors := b.places(weight, indices, perSampleWeights, paddingIdx)
	table, rows := lower.In(weight).Table([]int{0, 0, weight.Stride(1)}), lower.In(rowOffsets)
	sums := folding{op: backend.Sum, terms: weightedRow, dtype: dtype.Wide()}
	if mode == bagSum {
		return b.fold(dtype, features, sums, table, rows, lower.In(factors)), bagOf,
			zeros(s, []int{zeroed}, indices, 0, nil), zeros(s, []int{zeroed}, indices, 0, nil)
	}

	counts := b.fold(indices.DType(), 1, folding{op: backend.Sum, terms: isSomewhere, dtype: tensor.Int64}, rows)
	bagSizes = view(s, counts, []int{bags})
	if mode == bagMean {
		totals := b.fold(sums.dtype, features, sums, table, rows, lower.Arg{})
		out = e.MapNew(overCount, dtype, sizesOf(totals), nil, lower.In(totals), lower.In(counts))
		return out, bagOf, bagSizes, clone(s, bagSizes, 0)
	}
	maxima := b.fold(dtype, features, folding{op: backend.Max, terms: rowOrLeast, dtype: dtype.Wide()}, table, rows)
	out = e.MapNew(zeroIfEmpty, dtype, sizesOf(maxima), nil, lower.In(maxima), lower.In(counts))
	return out, bagOf, bagSizes, b.sourcesOf(maxima, indices, table, rows)
}

//aten:scatter _embedding_bag(Tensor weight, Tensor indices, Tensor offsets, bool scale_grad_by_freq=False, int mode=0, bool sparse=False, Tensor? per_sample_weights=None, bool include_last_offset=False, int padding_idx=-1) -> (Tensor, Tensor, Tensor, Tensor)
func rawEmbeddingBag(s *Scope, weight, indices, offsets *Tensor, mode int, perSampleWeights *Tensor,
	includeLastOffset bool, paddingIdx int,
) (out, bagOf, bagSizes, maxIndices *Tensor) {
	bags := countBags(weight, indices, offsets, perSampleWeights, mode, includeLastOffset)
	return bagRows(s, weight, indices, offsets, perSampleWeights, mode, bags, paddingIdx, bags)
}

//aten:scatter _embedding_bag_forward_only(Tensor weight, Tensor indices, Tensor offsets, bool scale_grad_by_freq=False, int mode=0, bool sparse=False, Tensor? per_sample_weights=None, bool include_last_offset=False, int padding_idx=-1) -> (Tensor, Tensor, Tensor, Tensor)
func forwardEmbeddingBag(s *Scope, weight, indices, offsets *Tensor, mode int, perSampleWeights *Tensor,
	includeLastOffset bool, paddingIdx int,
) (out, bagOf, bagSizes, maxIndices *Tensor) {
	bags := countBags(weight, indices, offsets, perSampleWeights, mode, includeLastOffset)
	return bagRows(s, weight, indices, offsets, perSampleWeights, mode, bags, paddingIdx, offsets.Numel())
}

//aten:scatter embedding_bag(Tensor weight, Tensor indices, Tensor offsets, bool scale_grad_by_freq=False, int mode=0, bool sparse=False, Tensor? per_sample_weights=None, bool include_last_offset=False) -> (Tensor, Tensor, Tensor, Tensor)
//aten:scatter embedding_bag.padding_idx(Tensor weight, Tensor indices, Tensor offsets, bool scale_grad_by_freq, int mode, bool sparse, Tensor? per_sample_weights, bool include_last_offset, int? padding_idx) -> (Tensor, Tensor, Tensor, Tensor)
func embeddingBag(s *Scope, weight, indices, offsets *Tensor, mode int, perSampleWeights *Tensor,
	includeLastOffset bool, paddingIdx *int,
) (out, bagOf, bagSizes, maxIndices *Tensor) {
	checkRank("weight", weight, 2, 2)
	padding := -1
	if n := weight.Size(0); paddingIdx != nil {
		if padding = *paddingIdx; padding < -n || padding >= n {
			failf("padding_idx", errIndex, "%d among %d embeddings", padding, n)
		}
		padding = (padding + n) % n
	}
	return forwardEmbeddingBag(s, weight, indices, offsets, mode, perSampleWeights, includeLastOffset, padding)
}
