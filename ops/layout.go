package ops

import (
	"slices"

	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// Results are laid out as PyTorch lays them out, since exported graphs take views of them.

// sizesOf returns t's own sizes, which must not be changed.
func sizesOf(t *Tensor) []int {
	sizes, _, _ := t.Layout()
	return sizes
}

// stridesOf returns t's own strides, which must not be changed.
func stridesOf(t *Tensor) []int {
	_, strides, _ := t.Layout()
	return strides
}

func isDense(t *Tensor) bool { return t.IsContiguous() || tensor.IsDense(sizesOf(t), stridesOf(t)) }

// viewOf returns a view of t's storage, which the call owns.
func viewOf(s *Scope, t *Tensor, sizes, strides []int, offset int) *Tensor {
	return s.Context().Adopt(must(t.View(sizes, strides, offset)))
}

// broadcastSizes returns the sizes that a and b broadcast to. It may return a or b, and changes neither.
func broadcastSizes(arg string, a, b []int) []int {
	if len(a) < len(b) {
		a, b = b, a
	}
	sizes, lead := a, len(a)-len(b)
	for d, size := range b {
		switch {
		case size == a[lead+d] || size == 1:
		case a[lead+d] != 1:
			failf(arg, errShape, "sizes %v and %v do not broadcast", slices.Clone(a), slices.Clone(b))
		default:
			if &sizes[0] == &a[0] {
				sizes = slices.Clone(a)
			}
			sizes[lead+d] = size
		}
	}
	return sizes
}

// checkBroadcast fails unless t broadcasts to sizes.
func checkBroadcast(arg string, t *Tensor, sizes []int) {
	if !slices.Equal(broadcastSizes(arg, sizes, sizesOf(t)), sizes) {
		failf(arg, errShape, "sizes %v do not broadcast to %v", t.Sizes(), slices.Clone(sizes))
	}
}

// stridesLike returns dense strides for sizes, with the dimensions in the order that inputs, which broadcast
// to sizes, have in memory. The first input that tells two dimensions apart decides. Nil means row-major.
func stridesLike(sizes []int, inputs ...*Tensor) []int {
	if !slices.ContainsFunc(inputs, func(t *Tensor) bool { return !t.IsContiguous() }) {
		return nil
	}
	order := make([]int, len(sizes)) // fastest first
	for i := range order {
		order[i] = len(sizes) - 1 - i
	}
	for i := 1; i < len(order); i++ {
		for moving, j := i, i-1; j >= 0; j-- {
			c := compareDims(sizes, inputs, order[j], order[moving])
			if c < 0 {
				break
			}
			if c > 0 {
				order[j], order[moving], moving = order[moving], order[j], j
			}
		}
	}
	return stridesInOrder(sizes, order)
}

// compareDims is negative if dimension a is faster than b, positive if it is slower, and 0 if no input tells.
func compareDims(sizes []int, inputs []*Tensor, a, b int) int {
	for _, t := range inputs {
		stride := func(d int) int {
			if own := d - len(sizes) + t.Dim(); own >= 0 && t.Size(own) == sizes[d] {
				return t.Stride(own)
			}
			return 0
		}
		switch sa, sb := stride(a), stride(b); {
		case sa == 0 || sb == 0:
		case sa != sb:
			return sa - sb
		case sizes[a] > sizes[b]:
			return 1
		}
	}
	return 0
}

// stridesInOrder returns dense strides, with the dimensions listed fastest first.
func stridesInOrder(sizes, order []int) []int {
	strides, n := make([]int, len(sizes)), 1
	for _, d := range order {
		strides[d] = n
		n *= max(sizes[d], 1)
	}
	return strides
}

// channelsLastOrder has the dimensions of those two formats, fastest first.
var channelsLastOrder = [...][]int{
	tensor.ChannelsLast:   {1, 3, 2, 0},
	tensor.ChannelsLast3D: {1, 4, 3, 2, 0},
}

// formatStrides returns the strides of a memory format other than Preserve. Nil means row-major.
func formatStrides(sizes []int, format tensor.MemoryFormat) []int {
	if format == 0 || format == tensor.Contiguous {
		return nil
	}
	order := channelsLastOrder[format]
	if order == nil || len(order) != len(sizes) {
		failf("memory_format", errArgument, "%v does not apply to sizes %v", format, slices.Clone(sizes))
	}
	return stridesInOrder(sizes, order)
}

// hasFormat reports whether t is dense in a memory format other than Preserve.
func hasFormat(t *Tensor, format tensor.MemoryFormat) bool {
	order := channelsLastOrder[format]
	if order == nil {
		return t.IsContiguous()
	}
	if len(order) != t.Dim() {
		return false
	}
	n := 1
	for _, d := range order {
		if t.Size(d) != 1 && t.Stride(d) != n {
			return false
		}
		n *= t.Size(d)
	}
	return true
}

// suggestedFormat returns the format that t's strides resemble, which convolutions and the like give their result.
func suggestedFormat(t *Tensor) tensor.MemoryFormat {
	format := tensor.ChannelsLast
	if t.Dim() == 5 {
		format = tensor.ChannelsLast3D
	}
	order := channelsLastOrder[format]
	if len(order) != t.Dim() || t.Stride(1) == 0 {
		return tensor.Contiguous
	}
	least := 0
	for _, d := range order {
		if t.Size(d) == 0 || t.Stride(d) < least || d == 0 && least == t.Stride(1) {
			return tensor.Contiguous
		}
		least = t.Stride(d) * t.Size(d)
	}
	return format
}

// likeStrides returns the strides of a new tensor like t in a memory format, which by default is Preserve.
func likeStrides(t *Tensor, format tensor.MemoryFormat) []int {
	switch {
	case format != 0 && format != tensor.Preserve:
		return formatStrides(sizesOf(t), format)
	case isDense(t):
		return stridesOf(t)
	}
	return stridesLike(sizesOf(t), t)
}

// resizeOut gives an out argument the sizes of the result, and if they differ from its own, these strides.
func resizeOut(out *Tensor, sizes, strides []int) {
	if slices.Equal(sizesOf(out), sizes) {
		return
	}
	if strides == nil {
		strides = tensor.AppendStrides(nil, sizes)
	}
	lower.Check(out.Resize(sizes, strides, out.Offset()))
}

// storeOut copies a result into an out argument of its dtype, which is resized to fit.
func storeOut(s *Scope, out, result *Tensor) {
	checkDType("out", out, result.DType())
	checkWritable("out", out)
	resizeOut(out, sizesOf(result), likeStrides(result, 0))
	on(s, out).Map(lower.Identity, out, lower.In(result))
}

// storeInPlace copies the result of an in-place operator into self.
func storeInPlace(s *Scope, self, result *Tensor) {
	checkSizes("self", self, sizesOf(result)...)
	checkCast("self", result.DType(), self)
	checkWritable("self", self)
	on(s, self).Map(lower.Identity, self, lower.In(result))
}
