package ops

import (
	"math"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// Jobs have three spatial dimensions. An operator with fewer uses the last ones, so its lists are aligned at the end.

// maxWindow bounds sizes of kernels, strides, paddings and dilations, so that their products do not overflow.
const maxWindow = math.MaxInt32

// perAxis returns a list that has one value for each of dims dimensions, or one for all, as a job takes it.
// The values must be at least least, which is also what the unused dimensions get.
func perAxis(arg string, list []int, dims, least int) [3]int {
	if len(list) != 1 && len(list) != dims {
		failf(arg, errArgument, "want 1 value, or one for each of %d dimensions, got %v", dims, slices.Clone(list))
	}
	axes := [3]int{least, least, least}
	for i := range dims {
		v := list[min(i, len(list)-1)]
		if v < least || v > maxWindow {
			failf(arg, errArgument, "%d is not in [%d, %d]", v, least, maxWindow)
		}
		axes[3-dims+i] = v
	}
	return axes
}

// newWindow checks the arguments that place a kernel over dims dimensions.
func newWindow(dims int, stride, padding, dilation []int) backend.Window {
	return backend.Window{
		Stride:   perAxis("stride", stride, dims, 1),
		Padding:  perAxis("padding", padding, dims, 0),
		Dilation: perAxis("dilation", dilation, dims, 1),
	}
}

// spatialSizes returns the last dims sizes of t, as a job has them.
func spatialSizes(t *Tensor, dims int) [3]int {
	sizes := [3]int{1, 1, 1}
	copy(sizes[3-dims:], sizesOf(t)[t.Dim()-dims:])
	return sizes
}

// windowPositions returns how many places a kernel has in an input, along each dimension. With ceil,
// the last may hang over the end of the padding, as long as it does not start in it.
func windowPositions(w *backend.Window, input, kernel [3]int, ceil bool) (positions [3]int) {
	for d, stride := range w.Stride {
		padded, reach := input[d]+2*w.Padding[d], (kernel[d]-1)*w.Dilation[d]+1
		slack := padded - reach
		if ceil {
			slack += stride - 1
		}
		if slack < 0 {
			failf("input", errShape, "a kernel that spans %d does not fit a padded dimension of %d", reach, padded)
		}
		if positions[d] = slack/stride + 1; ceil && (positions[d]-1)*stride >= input[d]+w.Padding[d] {
			positions[d]--
		}
	}
	return positions
}

// suggestedStrides returns strides for sizes in the format that t, of the same rank, suggests. Nil means row-major.
// With one spatial dimension, t is judged as an image of height 1.
func suggestedStrides(s *Scope, t *Tensor, sizes []int) []int {
	if t.Dim() == 3 && !t.IsContiguous() && suggestedFormat(unsqueeze(s, t, 2)) == tensor.ChannelsLast {
		return stridesInOrder(sizes, []int{1, 2, 0})
	}
	return formatStrides(sizes, suggestedFormat(t))
}

// volumeOf returns t, which has channels, dims spatial dimensions and perhaps a batch, as [N, C, D, H, W].
func volumeOf(e lower.Engine, t *Tensor, dims int) backend.Operand {
	if t == nil {
		return backend.Operand{}
	}
	sizes, strides, lead := e.Repeat(1, 5), e.Ints(5), t.Dim()-dims
	for own, size := range sizesOf(t) {
		d := own - lead + 2
		if own >= lead {
			d += 3 - dims
		}
		sizes[d], strides[d] = size, t.Stride(own)
	}
	return lower.Restride(e.Operand(t), sizes, strides)
}
