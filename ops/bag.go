package ops

import (
	"math"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// The values of embedding_bag's mode.
const (
	bagSum = iota
	bagMean
	bagMax
)

// bagBounds takes a bag's number, its start, a table that is at the same start, the number of the
// last start and that of indices. It gives the bag's start and its length.
var bagBounds = lower.NewFormulas(func(x []Expr) []Expr {
	bag, start, last, n := x[0], x[1].Cast(tensor.Int64), x[3], x[4]
	end := bag.Lt(last).Select(x[2].Input().Gather(bag.Const(1)).Cast(tensor.Int64), n)
	start = start.Check(start.Le(end).And(bag.Ne(n.Const(0)).Or(start.Eq(bag))), expr.ErrIndex)
	return []Expr{start, end.Sub(start)}
})

// boundsOfBags checks offsets into a list of n indices, and returns the start and the length of what follows each.
func boundsOfBags(s *Scope, offsets *Tensor, n int) (starts, lengths *Tensor) {
	e := on(s, offsets)
	offsets = contiguous(s, offsets, tensor.Contiguous)
	starts, lengths = e.Empty(tensor.Int64, sizesOf(offsets), nil), e.Empty(tensor.Int64, sizesOf(offsets), nil)
	if fault := lower.Try(func() {
		e.MapTo(bagBounds, []backend.Operand{e.Operand(starts), e.Operand(lengths)}, lower.Index(0, unitStride),
			lower.In(offsets), lower.In(offsets).Table(unitStride), lower.Int(offsets.Numel()-1), lower.Int(n))
	}); fault != nil {
		failf("offsets", fault, "they must rise from 0 to at most %d", n)
	}
	return starts, lengths
}

// inBag takes a table with a value for each index; a bag's start and length, and a place in it; and what to give past its end.
var inBag = lower.NewFormula(func(x []Expr) Expr {
	start, length, place := x[1], x[2], x[3]
	return place.Lt(length).Select(x[0].Input().Gather(start.Add(place)), x[4])
})

// evenBagSums sums the rows of each bag in one reduction, as long as the longest bag, with no copy of the rows.
// It returns nil if that would mostly add zeros, or if the device cannot tell the lengths.
func evenBagSums(s *Scope, weight, rowOffsets, starts, lengths, perSampleWeights *Tensor) *Tensor {
	const maxWaste = 3
	bags, n := lengths.Numel(), rowOffsets.Numel()
	if bags == 0 {
		return nil
	}
	longest, err := amax(s, lengths, nil, false).At(0)
	if err != nil || int(longest.Int()) > maxWaste*n/bags {
		return nil
	}
	r := reduction{s: s, e: on(s, weight), sizes: []int{bags, int(longest.Int()), weight.Size(1)}, dims: 1 << 1}
	byPlace := func(perIndex *Tensor, past Scalar) lower.Arg {
		if perIndex == nil {
			return lower.Arg{}
		}
		perBag := []int{1, 0, 0}
		return lower.In(r.e.MapNew(inBag, perIndex.DType(), []int{bags, r.sizes[1], 1}, nil,
			lower.In(contiguous(s, perIndex, tensor.Contiguous)).Table([]int{0, 0, 0}),
			lower.In(starts).Strided(perBag), lower.In(lengths).Strided(perBag),
			lower.Index(0, []int{0, 1, 0}), lower.Scalar(past, perIndex.DType())))
	}
	return r.fold(weight.DType(), folding{op: backend.Sum, terms: weightedRow, dtype: weight.DType().Wide()},
		lower.In(weight).Table([]int{0, 0, weight.Stride(1)}),
		byPlace(rowOffsets, tensor.IntScalar(nowhere)), byPlace(perSampleWeights, zeroScalar))
}

// bagMembers takes an index, how many bags start by it, the number of bags and the padding index.
// It gives the index's bag, and the same again or -1 if the index is left out.
var bagMembers = lower.NewFormulas(func(x []Expr) []Expr {
	index, bag, bags, padding := x[0].Cast(tensor.Int64), x[1].Sub(x[1].Const(1)), x[2], x[3]
	return []Expr{bag, index.Ne(padding).And(bag.Lt(bags)).Select(bag, bag.Const(-1))}
})

// A bagging assigns each index of embedding_bag to a bag.
type bagging struct {
	s       *Scope
	e       lower.Engine
	bagOf   *Tensor // for each index
	members *Tensor // like bagOf, with -1 for the indices that are left out
}

func newBagging(s *Scope, indices, starts *Tensor, bags, paddingIdx int) bagging {
	e, n := on(s, indices), indices.Numel()
	b := bagging{s, e, e.Empty(indices.DType(), []int{n}, nil), e.Empty(tensor.Int64, []int{n}, nil)}
	e.MapTo(bagMembers, []backend.Operand{e.Operand(b.bagOf), e.Operand(b.members)},
		lower.In(indices), lower.In(boundariesPassed(s, starts, n, tensor.Int64)), lower.Int(bags),
		lower.Int(paddingIdx))
	return b
}

// collect returns rows, one for each index, combined into a row for each bag.
func (b bagging) collect(op backend.Combiner, rows *Tensor, bags int) *Tensor {
	out := b.e.Empty(rows.DType(), append([]int{bags}, sizesOf(rows)[1:]...), nil)
	if fillWith(b.s, out, lower.Scalar(identityOf(op, out.DType()), out.DType())); out.Numel() > 0 {
		v, _ := slicesAlong(b.s, out, 0, b.members)
		v.write(op, b.rowOffsets(out), b.e.Operand(rows))
	}
	return out
}

// rowOffsets returns, for each index, the offset of its bag's row in t, which is negative if it has none.
func (b bagging) rowOffsets(t *Tensor) *Tensor {
	offsets := emptyLike(b.s, b.members, 0, nil, 0)
	b.e.Map(times, offsets, lower.In(b.members), lower.Int(t.Stride(0)))
	return offsets
}

var (
	// weightedRow takes a table, the offset of a row, and optionally its weight.
	weightedRow = lower.NewFormula(func(x []Expr) Expr {
		if x[2].Valid() {
			return x[0].Input().Gather(x[1]).Mul(x[2])
		}
		return x[0].Input().Gather(x[1])
	})
	zeroIfEmpty = binaryFormula(func(value, count Expr) Expr { return count.Select(value, value.Const(0)) })
	// placeIfGreatest takes a value, a table of maxima, the offset of the value's, and the value's place.
	placeIfGreatest = lower.NewFormula(func(x []Expr) Expr {
		return x[0].Eq(x[1].Input().Gather(x[2])).Select(x[3], x[3].Const(math.MaxInt32))
	})
)

// sourcesOf returns the first index that gives each of maxima, which were collected from rows; for an empty bag, 0.
func (b bagging) sourcesOf(maxima, rows, indices *Tensor) *Tensor {
	places := b.e.Empty(tensor.Int64, sizesOf(rows), nil)
	b.e.Map(placeIfGreatest, places, lower.In(rows), lower.In(maxima).Table([]int{0, 1}),
		lower.In(b.rowOffsets(maxima)).Strided([]int{1, 0}), lower.Index(0, []int{1, 0}))
	sources := b.e.Empty(indices.DType(), sizesOf(maxima), nil)
	b.e.Map(atOffsets, sources, lower.In(indices).Table([]int{0, 0}),
		lower.In(b.collect(backend.Min, places, maxima.Size(0))))
	return sources
}

// rawEmbeddingBag also returns what gradients need: each index's bag, each bag's size, and for maxima their indices.
//
//aten:scatter _embedding_bag(Tensor weight, Tensor indices, Tensor offsets, bool scale_grad_by_freq=False, int mode=0, bool sparse=False, Tensor? per_sample_weights=None, bool include_last_offset=False, int padding_idx=-1) -> (Tensor, Tensor, Tensor, Tensor)
//aten:scatter _embedding_bag_forward_only(Tensor weight, Tensor indices, Tensor offsets, bool scale_grad_by_freq=False, int mode=0, bool sparse=False, Tensor? per_sample_weights=None, bool include_last_offset=False, int padding_idx=-1) -> (Tensor, Tensor, Tensor, Tensor)
func rawEmbeddingBag(s *Scope, weight, indices, offsets *Tensor, mode int, perSampleWeights *Tensor,
	includeLastOffset bool, paddingIdx int) (out, bagOf, bagSizes, maxIndices *Tensor) {
	checkRank("weight", weight, 2, 2)
	checkRank("indices", indices, 1, 1)
	checkRank("offsets", offsets, 1, 1)
	checkFloat("weight", weight.DType())
	checkDType("offsets", offsets, tensor.Int64, tensor.Int32)
	checkDType("per_sample_weights", perSampleWeights, weight.DType())
	checkSizes("per_sample_weights", perSampleWeights, indices.Numel())
	e, dtype, bags := on(s, weight), weight.DType(), offsets.Numel()
	if includeLastOffset {
		bags--
	}
	switch {
	case mode < bagSum || mode > bagMax:
		failf("mode", errArgument, "want 0 (sum), 1 (mean) or 2 (max), got %d", mode)
	case perSampleWeights != nil && mode != bagSum:
		failf("per_sample_weights", errArgument, "they go only with mode 0 (sum)")
	case bags < 0:
		failf("offsets", errShape, "include_last_offset needs at least one")
	case perSampleWeights != nil:
		perSampleWeights = unsqueeze(s, perSampleWeights, 1)
	}
	indices = contiguous(s, indices, tensor.Contiguous)
	v := selectionAlong(s, "indices", weight, 0, 1, sizesOf(indices))
	rowOffsets := v.offsets(pickerOf("indices", weight, 0, indices))
	starts, lengths := boundsOfBags(s, offsets, indices.Numel())
	zeroList := func(n int) *Tensor { return zeros(s, []int{n}, indices, 0, nil) }

	// For sums PyTorch leaves the sizes at zero, and for these it lists no bags either.
	plain := mode == bagSum && paddingIdx < 0 && dtype != tensor.Float64 && weight.Stride(1) == 1
	if plain {
		lengths = narrowed(s, lengths, 0, 0, bags)
		if out = evenBagSums(s, weight, rowOffsets, starts, lengths, perSampleWeights); out != nil {
			return out, zeroList(0), zeroList(bags), zeroList(bags)
		}
	}
	b, rows := newBagging(s, indices, starts, bags, paddingIdx), e.Empty(dtype.Wide(), v.sizes, nil)
	e.Map(weightedRow, rows, lower.In(weight).Table(v.strides), lower.In(unsqueeze(s, rowOffsets, 1)),
		lower.In(perSampleWeights))
	if mode == bagSum {
		if bagOf = b.bagOf; plain {
			bagOf = zeroList(0)
		}
		return converted(s, b.collect(backend.Sum, rows, bags), dtype), bagOf, zeroList(bags), zeroList(bags)
	}
	bagSizes = b.collect(backend.Sum, expand(s, ones(s, nil, indices, 0, nil), sizesOf(indices)), bags)
	op, finish := backend.Sum, overCount
	if mode == bagMax {
		op, finish = backend.Max, zeroIfEmpty
	}
	combined, out := b.collect(op, rows, bags), e.Empty(dtype, []int{bags, weight.Size(1)}, nil)
	e.Map(finish, out, lower.In(combined), lower.In(unsqueeze(s, bagSizes, 1)))
	if mode == bagMax {
		return out, b.bagOf, bagSizes, b.sourcesOf(combined, rows, indices)
	}
	return out, b.bagOf, bagSizes, clone(s, bagSizes, 0)
}

//aten:scatter embedding_bag(Tensor weight, Tensor indices, Tensor offsets, bool scale_grad_by_freq=False, int mode=0, bool sparse=False, Tensor? per_sample_weights=None, bool include_last_offset=False) -> (Tensor, Tensor, Tensor, Tensor)
//aten:scatter embedding_bag.padding_idx(Tensor weight, Tensor indices, Tensor offsets, bool scale_grad_by_freq, int mode, bool sparse, Tensor? per_sample_weights, bool include_last_offset, int? padding_idx) -> (Tensor, Tensor, Tensor, Tensor)
func embeddingBag(s *Scope, weight, indices, offsets *Tensor, mode int, perSampleWeights *Tensor,
	includeLastOffset bool, paddingIdx *int) (out, bagOf, bagSizes, maxIndices *Tensor) {
	checkRank("weight", weight, 2, 2)
	padding := -1
	if n := weight.Size(0); paddingIdx != nil {
		if padding = *paddingIdx; padding < -n || padding >= n {
			failf("padding_idx", errIndex, "%d among %d embeddings", padding, n)
		}
		padding = (padding + n) % n
	}
	return rawEmbeddingBag(s, weight, indices, offsets, mode, perSampleWeights, includeLastOffset, padding)
}
