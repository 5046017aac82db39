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

// Argmax stores for each channel its last NaN, or else its first maximum, and the index of that. It may be long.
func (k *Kernels) Argmax(w *Window) {
	switch {
	case k.DType.IsFloat() && w.Rows*len(w.Taps)*max(w.Cols, k.Lanes) > mostCompared*k.Lanes:
		k.argmaxInParts(w)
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

// mostCompared is the most vectors that one call of the assembly compares.
const mostCompared = 1 << 13

// argmaxInParts halves the places, or else the channels, or else the taps.
func (k *Kernels) argmaxInParts(w *Window) {
	first, second := *w, *w
	switch {
	case w.Rows > 1:
		n := w.Rows / 2
		first.Rows, second.Rows, second.Index = n, w.Rows-n, w.Index+n*w.IndexStep
		second.advance(n*w.AStep, n*w.MaximaStep, n*w.IndicesStep)
	case w.Cols > k.Lanes:
		n := (w.Cols + k.Lanes) / 2 &^ (k.Lanes - 1)
		first.Cols, second.Cols = n, w.Cols-n
		second.advance(n*k.Size, n*k.Size, n*sizeOf[int64]())
	default:
		k.argmaxOfHalves(w)
		return
	}
	k.Argmax(&first)
	k.Argmax(&second)
}

func (w *Window) advance(a, maxima, indices int) {
	w.A, w.Maxima, w.Indices = unsafe.Add(w.A, a), unsafe.Add(w.Maxima, maxima), unsafe.Add(w.Indices, indices)
}

// argmaxOfHalves searches each half of the taps of one vector of floats, and keeps the better results.
func (k *Kernels) argmaxOfHalves(w *Window) {
	var maxima, indices [maxWidth]int64
	first, second := *w, *w
	first.Taps, second.Taps = w.Taps[:len(w.Taps)/2], w.Taps[len(w.Taps)/2:]
	second.Maxima, second.Indices = unsafe.Pointer(&maxima), unsafe.Pointer(&indices)
	k.Argmax(&first)
	k.Argmax(&second)
	best, later := span[byte](w.Maxima, 0, w.Cols*k.Size), tensor.BytesOf(maxima[:])
	for j := range w.Cols {
		if x := k.DType.Load(later, j); x.Float() > k.DType.Load(best, j).Float() || math.IsNaN(x.Float()) {
			k.DType.Store(best, j, x)
			span[int64](w.Indices, 0, w.Cols)[j] = indices[j]
		}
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
