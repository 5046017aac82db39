package micro

import (
	"unsafe"

	"github.com/aten/aten/backend/cpu/internal/isa"
)

// LineTaps is the width of a [Line]'s window, and its greatest height.
const LineTaps = 3

// A Line is adjacent results of a depthwise convolution: what a [Lanewise] tile computes, with a third of the loads.
type Line struct {
	Rows, Cols     int // places, and channels
	Height, Stride int // the stride is 1 or 2

	A            unsafe.Pointer
	AShift       int // from A to the first result's first tap
	AStep, ALine int // between taps: across, and down
	// Each of these is 1 to leave out a column of taps: the first result's first, or the last result's last.
	SkipFirst, SkipLast int

	B     unsafe.Pointer // a row for each tap, in row-major order
	BStep int

	Scales, Shifts unsafe.Pointer // as for the step [Affine]
	Bounds         [2]uint64      // the bits of the least result and of the greatest, which are not NaN
	C              unsafe.Pointer
	CRow           int

	// As in a [Tile], for each vector of results.
	Ahead     uintptr
	AheadStep int
}

// CanSlide reports whether the kernels have [Kernels.Slide].
func (k *Kernels) CanSlide() bool {
	return k.DType.IsFloat() && (k.set == isa.AVX2 || k.set == isa.AVX512)
}
