package lower

import (
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// Taps returns a view [N, C, KD, KH, KW, OD, OH, OW] of padded [N, C, D, H, W], whose padding is in place already.
func (e Engine) Taps(padded backend.Operand, w *backend.Window, kernel, positions [3]int) backend.Operand {
	sizes := e.Concat(padded.Sizes[:2], kernel[:], positions[:])
	strides := e.Concat(padded.Strides, padded.Strides[2:])
	for d := range 3 {
		strides[2+d] *= min(w.Dilation[d], padded.Sizes[2+d])
		strides[5+d] *= min(w.Stride[d], padded.Sizes[2+d])
	}
	return Restride(padded, sizes, strides)
}

// Unfold returns the [Engine.Taps] of in, by way of a copy with zeros around it if any lies outside.
func (e Engine) Unfold(in backend.Operand, w *backend.Window, kernel, positions [3]int) backend.Operand {
	sizes, before := e.List(in.Sizes...), [3]int{}
	for d, padding := range w.Padding {
		sizes[2+d] = (positions[d]-1)*w.Stride[d] + (kernel[d]-1)*w.Dilation[d] + 1
		skipped := max(-padding, 0)
		before[d] = max(padding, 0)
		in = e.Narrow(in, 2+d, skipped, max(min(in.Sizes[2+d]-skipped, sizes[2+d]-before[d]), 0))
	}
	if slices.Equal(in.Sizes, sizes) {
		return e.Taps(in, w, kernel, positions)
	}
	padded := e.Temp(in.DType, sizes...)
	e.Store(Identity, padded, Float(0, in.DType))
	e.Copy(e.part(tile{e.Concat([]int{0, 0}, before[:]), in.Sizes}, padded), in)
	return e.Taps(padded, w, kernel, positions)
}

// expandConv unfolds the input for a tile of output positions at a time, and multiplies that by the weights.
func (e Engine) expandConv(job *backend.Conv) {
	weight := job.Weight
	if !weight.IsContiguous() {
		weight = e.Temp(weight.DType, weight.Sizes...)
		e.Copy(weight, job.Weight)
	}
	groups, channels, depth := job.Groups, weight.Sizes[0], tensor.Numel(weight.Sizes[1:])
	weight = e.Reshape(weight, groups, channels/groups, depth)

	// The tiles cut the batch and the positions, so those dimensions go first.
	taps := e.Unfold(job.In, &job.Window, [3]int(job.Weight.Sizes[2:]), [3]int(job.Out.Sizes[2:]))
	taps = e.Permute(taps, 0, 5, 6, 7, 1, 2, 3, 4)
	out := e.Permute(job.Out, 0, 2, 3, 4, 1)
	most, all := tiles(out.Sizes[:4], max(groups*depth, channels))
	columns, products := e.Temp(taps.DType, most*groups*depth), e.Temp(out.DType, most*channels)
	for t := range all {
		n := tensor.Numel(t.sizes)
		src, dst := e.Permute(e.part(t, taps), 4, 5, 6, 7, 0, 1, 2, 3), e.Permute(e.part(t, out), 4, 0, 1, 2, 3)
		e.Copy(e.Reshape(columns, src.Sizes...), src)
		e.Run(&backend.MatMul{
			A: weight, B: e.Reshape(columns, groups, depth, n), Out: e.Reshape(products, groups, channels/groups, n),
		})
		e.Copy(dst, e.Reshape(products, dst.Sizes...))
	}
}
