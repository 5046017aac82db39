package micro

import (
	"math"
	"unsafe"

	"github.com/aten/aten/tensor"
)

// A Window seeks the maxima of channels among some taps, at each of several places.
type Window struct {
	Rows, Cols int   // places and channels
	Taps       []Tap // at least one, in order of Index

	// These are for the first place, and advance by their steps.
	A       unsafe.Pointer
	Maxima  unsafe.Pointer
	Indices unsafe.Pointer // of int64, with room for a multiple of the lanes
	Index   int            // is added to that of a tap

	AStep, MaximaStep, IndicesStep, IndexStep int
}

// A Tap is the channels at some distance from a place.
type Tap struct{ Offset, Index int }

// Argmax stores for each channel its last NaN, or else its first maximum, and the index of that.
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
	for row := range w.Rows {
		maxima := span[T](w.Maxima, row*w.MaximaStep, w.Cols)
		indices := span[int64](w.Indices, row*w.IndicesStep, w.Cols)
		for j := range indices {
			place := row*w.AStep + j*sizeOf[T]()
			best, index := *at[T](w.A, place+w.Taps[0].Offset), w.Taps[0].Index
			for _, tap := range w.Taps[1:] {
				if x := *at[T](w.A, place+tap.Offset); x > best || x != x {
					best, index = x, tap.Index
				}
			}
			maxima[j], indices[j] = best, int64(w.Index+row*w.IndexStep+index)
		}
	}
}
