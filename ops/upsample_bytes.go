package ops

import (
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/idiom"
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

	// blendBytes takes a source, the number of fraction bits, any total so far, whether to
	// finish, and the offset and the weight of each tap. It gives the new total, or the rounded byte.
	blendBytes = lower.NewFormula(func(x []Expr) Expr {
		source, shift, total := x[0].Input(), x[1], x[2]
		if !total.Valid() {
			total = shift.Const(1).Shl(shift.Sub(shift.Const(1))) // a half, so that truncating rounds
		}
		for tap := range slices.Chunk(x[4:], 2) {
			total = idiom.AddWeighted(total, source.Gather(tap[0]), tap[1])
		}
		if lower.FlagOf(x[3]) {
			return idiom.FixedToByte(total, shift)
		}
		return total
	})
)

// inFixedPoint returns weight times 2^shift, rounded with halves away from zero.
func inFixedPoint(weight, shift Expr) Expr {
	return weight.MulAdd(shift.Const(1).Shl(shift).Cast(weight.Type()), weight.Const(0.5).CopySign(weight)).Trunc()
}

// The dimensions of a batch of images.
const channelDim, heightDim, widthDim = 1, 2, 3

// interpolateBytes is interpolate for uint8. Each pass gets a layout in which a tap reads long runs.
func (r *resizing) interpolateBytes(out, src *Tensor) {
	sizes := src.Sizes()
	if sizes[widthDim] != r.sizes[widthDim] {
		columns := r.columns(src)
		sizes[widthDim] = r.sizes[widthDim]
		src = r.e.Empty(tensor.Uint8, sizes, outermost(sizes, widthDim))
		r.passBytes(src, columns, widthDim)
	}
	if sizes[heightDim] == r.sizes[heightDim] {
		r.e.Map(lower.Identity, out, lower.In(src))
		return
	}
	if strides := formatStrides(sizes, suggestedFormat(out)); !slices.Equal(stridesOf(src), strides) {
		src = r.e.MapNew(lower.Identity, tensor.Uint8, sizes, strides, lower.In(src))
	}
	r.passBytes(out, src, heightDim)
}

// columns returns a copy of src in which the width is outermost.
func (r *resizing) columns(src *Tensor) *Tensor {
	sizes, strides, offset := src.Layout()
	channels, pitch := sizes[channelDim], strides[widthDim]
	if sizes[0] > 1 || channels == 1 || strides[channelDim] != 1 || pitch != channels+1 {
		return r.e.MapNew(lower.Identity, tensor.Uint8, sizes, outermost(sizes, widthDim), lower.In(src))
	}
	// The pixels are padded, as RGB is in RGBA. With the padding they are one
	// matrix, which is far quicker to transpose.
	height, rowLen := sizes[heightDim], (sizes[widthDim]-1)*pitch+channels
	matrix := r.s.Adopt(src.View([]int{height, rowLen}, []int{strides[heightDim], 1}, offset))
	transposed := r.e.MapNew(lower.Identity, tensor.Uint8, sizesOf(matrix), []int{1, height}, lower.In(matrix))
	return r.s.Adopt(transposed.View(sizes, []int{0, height, 1, pitch * height}, 0))
}

// maxByteTaps is the most taps in one job. With more, the totals pass through memory from each job to the next.
const maxByteTaps = 24

// passBytes resizes dimension d of src into dst. Along d, the elements of src must be distinct.
func (r *resizing) passBytes(dst, src *Tensor, d int) {
	t, shift := r.fixedTaps(r.taps(src, d, tensor.Float64))
	strides, count := src.Strides(), t.offsets.Sizes[0]
	strides[d] = 0
	var totals *Tensor
	for first := 0; first < count; first += maxByteTaps {
		end := min(first+maxByteTaps, count)
		args := []lower.Arg{lower.In(src).Table(strides), lower.In(shift), lower.In(totals), lower.Flag(end == count)}
		for k := first; k < end; k++ {
			args = append(args, r.e.From(r.e.Select(t.offsets, 0, k)), r.e.From(r.e.Select(t.weights, 0, k)))
		}
		if end == count {
			r.e.Map(blendBytes, dst, args...)
			return
		}
		if totals == nil {
			totals = r.e.Empty(tensor.Int32, sizesOf(dst), stridesOf(dst))
		}
		r.e.Map(blendBytes, totals, args...)
	}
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
	row := func(o backend.Operand, k int) lower.Arg { return r.e.From(r.e.Select(o, 0, k)) }
	for k := 1; k < count && r.method < bySmoothLinear; k++ {
		r.e.MapTo(mergedTap, []backend.Operand{r.e.Narrow(t.weights, 0, k, 1)},
			row(t.offsets, k), row(t.weights, k), row(t.offsets, k-1), row(t.weights, k-1))
	}
	whole := reduction{s: r.s, e: r.e, sizes: sizes, dims: ^dimSet(0)}
	greatest := whole.fold(tensor.Float64, folding{op: backend.Max, dtype: tensor.Float64}, r.e.From(t.weights))
	whole.sizes = []int{maxFractionBits}
	shift = whole.fold(tensor.Int32, folding{op: backend.Sum, terms: fitsInt16, dtype: tensor.Int32},
		lower.In(greatest), lower.Index(1, unitStride))
	fixed = tapTable{t.offsets, r.e.Temp(tensor.Int32, sizes...)}
	r.e.Store(fixedWeight, fixed.weights, r.e.From(t.weights), lower.In(shift),
		r.e.From(t.offsets).Table(t.offsets.Strides), lower.Int(t.offsets.Strides[0]),
		lower.Index(count-1, r.e.Along(len(sizes), 0, -1)))
	return fixed, shift
}
