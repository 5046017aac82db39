package micro

import (
	"math"
	"unsafe"

	"github.com/aten/aten/tensor"
)

// A Window is some rows of elements, among which each column's maximum is sought.
type Window struct {
	Cols    int
	A       unsafe.Pointer
	Taps    []Tap          // at least one, in order of Index
	Indices unsafe.Pointer // Cols of int64, with room for a multiple of the lanes
}

// A Tap is a row of a [Window].
type Tap struct {
	Offset int // from A
	Index  int
}

// Argmax stores for each column the Index of its last NaN, or else of its first maximum.
func (k *Kernels) Argmax(w *Window) {
	switch {
	case k.DType.IsFloat() && w.Taps[len(w.Taps)-1].Index <= math.MaxInt32 && k.argmaxInAssembly(w):
	case k.DType == tensor.Float32:
		argmax[float32](w)
	case k.DType == tensor.Float64:
		argmax[float64](w)
	case k.DType == tensor.Int32:
		argmax[int32](w)
	default:
		argmax[int64](w)
	}
}

func argmax[T number](w *Window) {
	indices := span[int64](w.Indices, 0, w.Cols)
	for j := range indices {
		col := j * sizeOf[T]()
		best, index := *at[T](w.A, w.Taps[0].Offset+col), w.Taps[0].Index
		for _, tap := range w.Taps[1:] {
			if x := *at[T](w.A, tap.Offset+col); x > best || x != x {
				best, index = x, tap.Index
			}
		}
		indices[j] = int64(index)
	}
}
