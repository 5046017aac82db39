package vulkan

import (
	"slices"

	"github.com/aten/aten/backend"
)

// A window is the input of a convolution, as window.glsl sees it.
type window struct {
	backend.Window
	in                *backend.Operand
	kernel, positions [3]int
	channels          int // in a group
	firstRow          int // of the piece at hand
}

// The extras up to the end of those of window.glsl.
const (
	planarExtras = 11
	solidExtras  = 21
)

// overhangs reports whether the first tap of any position lies elsewhere than at a multiple of the stride in the input.
func (w *window) overhangs() bool {
	for dim, n := range w.positions {
		if w.Padding[dim] != 0 || (n-1)*w.Stride[dim] >= w.in.Sizes[2+dim] {
			return true
		}
	}
	return false
}

// aligned reports whether the first channels of all positions lie a multiple of that many elements apart.
func (w *window) aligned(pack int) bool {
	for dim, stride := range w.in.Strides {
		if dim != 1 && w.in.Sizes[dim] > 1 && stride%pack != 0 {
			return false
		}
	}
	return true
}

// code returns the constant that describes the window along a dimension, or 0 if it does not fit in one.
func (w *window) code(dim int) (code int) {
	for i, field := range [...]int{w.kernel[dim], w.Stride[dim], w.Padding[dim], w.Dilation[dim]} {
		if field < 0 || field > 255 {
			return 0
		}
		code |= field << (8 * i)
	}
	return code
}

// describe adds the constants and extras of window.glsl to a launch, and returns how many extras that then has. A
// general launch shares its pipeline with other windows.
func (w *window) describe(l *launch, general bool) (extras int) {
	divisor := func(size int) { l.extra(size, int(multiplier(size))) }
	divisor(w.positions[2])
	divisor(w.positions[1])
	divisor(w.channels)
	l.extra64(uint64(w.in.Strides[0]))
	l.extra(w.in.Strides[4], w.in.Strides[3])
	l.extra(w.in.Sizes[4], w.in.Sizes[3])
	l.extra(w.firstRow, 0)
	codes := []int{w.code(2), w.code(1)}
	if !general && w.kernel[0]*w.positions[0] == 1 && w.Padding[0] == 0 && !slices.Contains(codes, 0) {
		l.specialize(codes...)
		return planarExtras
	}
	l.specialize(0, 0)
	l.extra(w.in.Strides[2], w.in.Sizes[2])
	divisor(w.positions[0])
	for _, field := range [...][3]int{w.kernel, w.Stride, w.Padding, w.Dilation} {
		l.extra(field[2], field[1])
		l.extra(field[0], 0)
	}
	return solidExtras
}
