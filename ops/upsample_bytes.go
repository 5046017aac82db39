package ops

import (
	"math"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// PyTorch resizes uint8 images as PIL does: in fixed point, first the width and then the height, rounding after each.

// maxFractionBits is the finest precision of a weight.
const maxFractionBits = 22

var (
	// mergedTap takes a tap's offset and weight, and those of the one before it.
	mergedTap = lower.NewFormula(func(x []Expr) Expr { return x[0].Eq(x[2]).Select(x[1].Add(x[3]), x[1]) })

	// fitsInt16 takes the greatest weight and a number of fraction bits.
	fitsInt16 = binaryFormula(func(weight, shift Expr) Expr {
		return inFixedPoint(weight, shift).Lt(weight.Const(1 << 15))
	})

	// fixedWeight takes a weight and the number of fraction bits, and then the offsets,
	// the distance to the next tap's and how many taps follow. A tap that was merged into the next gets 0.
	fixedWeight = lower.NewFormula(func(x []Expr) Expr {
		offsets := x[2].Input()
		merged := x[4].Gt(x[4].Const(0)).And(offsets.Gather(x[3]).Eq(offsets.Gather(x[3].Const(0))))
		return merged.Select(x[0].Const(0), inFixedPoint(x[0], x[1]))
	})

	roundedByte = binaryFormula(func(total, shift Expr) Expr {
		half := shift.Const(1).Shl(shift.Sub(shift.Const(1)))
		return clampIndex(total.Add(half).Shr(shift), total.Const(math.MaxUint8))
	})
)

// inFixedPoint returns weight times 2^shift, rounded with halves away from zero.
func inFixedPoint(weight, shift Expr) Expr {
	return weight.MulAdd(shift.Const(1).Shl(shift).Cast(weight.Type()), weight.Const(0.5).CopySign(weight)).Trunc()
}

// interpolateBytes is interpolate for uint8.
func (r *resizing) interpolateBytes(out, src *Tensor) {
	for d := 3; d >= 2; d-- {
		if src.Size(d) == r.sizes[d] {
			continue
		}
		// With d outermost, each tap reads whole rows, and equal offsets mean equal positions.
		sizes := src.Sizes()
		rows := r.e.Empty(tensor.Uint8, sizes, outermost(sizes, d))
		r.e.Map(lower.Identity, rows, lower.In(src))
		sizes[d] = r.sizes[d]
		totals := r.e.Empty(tensor.Int32, sizes, outermost(sizes, d))
		t, shift := r.fixedTaps(r.taps(rows, d, tensor.Float64))
		r.pass(totals, rows, d, t)
		src = emptyLike(r.s, totals, tensor.Uint8, nil, tensor.Preserve)
		r.e.Map(roundedByte, src, lower.In(totals), lower.In(shift))
	}
	r.e.Map(lower.Identity, out, lower.In(src))
}

// outermost returns dense strides that are row-major, but for dimension d coming first.
func outermost(sizes []int, d int) []int {
	others := slices.Delete(slices.Clone(sizes), d, d+1)
	return slices.Insert(tensor.AppendStrides(nil, others), d, max(tensor.Numel(others), 1))
}

// fixedTaps returns t with integer weights, and their number of fraction bits: the most with which they fit an int16.
// Taps that the border has moved to one position count as one.
func (r *resizing) fixedTaps(t tapTable) (fixed tapTable, shift *Tensor) {
	sizes, count := t.offsets.Sizes, t.offsets.Sizes[0]
	row := func(o backend.Operand, k int) lower.Arg { return lower.From(r.e.Select(o, 0, k)) }
	for k := 1; k < count && r.method < bySmoothLinear; k++ {
		r.e.MapTo(mergedTap, []backend.Operand{r.e.Narrow(t.weights, 0, k, 1)},
			row(t.offsets, k), row(t.weights, k), row(t.offsets, k-1), row(t.weights, k-1))
	}
	whole := reduction{s: r.s, e: r.e, sizes: sizes, dims: ^dimSet(0)}
	greatest := whole.fold(tensor.Float64, folding{op: backend.Max, dtype: tensor.Float64}, lower.From(t.weights))
	whole.sizes = []int{maxFractionBits}
	shift = whole.fold(tensor.Int32, folding{op: backend.Sum, terms: fitsInt16, dtype: tensor.Int32},
		lower.In(greatest), lower.Index(1, unitStride))
	fixed = tapTable{t.offsets, r.e.Temp(tensor.Int32, sizes...)}
	r.e.Store(fixedWeight, fixed.weights, lower.From(t.weights), lower.In(shift),
		lower.From(t.offsets).Table(t.offsets.Strides), lower.Int(t.offsets.Strides[0]),
		lower.Index(count-1, r.e.Along(len(sizes), 0, -1)))
	return fixed, shift
}
