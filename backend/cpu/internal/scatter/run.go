package scatter

import (
	"unsafe"

	"github.com/x448/float16"
	"golang.org/x/exp/constraints"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/vec"
	"github.com/aten/aten/tensor"
)

// A run is elements along the last dimension, to be combined one at a time.
type run struct {
	in, out                     unsafe.Pointer
	offsets                     []int
	inStep, offsetStep, outStep int
	n, position, window         int
}

// combiners has, for each dtype, the function that combines a run into the output.
var combiners = [...]func(r *run, op backend.Combiner){
	tensor.Bool:     combineBools,
	tensor.Uint8:    combine[uint8],
	tensor.Int8:     combine[int8],
	tensor.Int16:    combine[int16],
	tensor.Int32:    combine[int32],
	tensor.Int64:    combine[int64],
	tensor.Float16:  halves(float16.Float16.Float32, float16.Fromfloat32),
	tensor.BFloat16: halves(vec.FromBFloat16, vec.ToBFloat16),
	tensor.Float32:  combine[float32],
	tensor.Float64:  combine[float64],
}

type number interface {
	constraints.Integer | constraints.Float
}

func combined[T number](op backend.Combiner, old, x T) T {
	switch op {
	case backend.Replace:
		return x
	case backend.Sum:
		return old + x
	case backend.Prod:
		return old * x
	case backend.Max:
		return max(old, x)
	}
	return min(old, x)
}

func combine[T number](r *run, op backend.Combiner) {
	if r.inStep <= 1 && r.offsetStep == 1 && r.outStep == 0 {
		out, offsets := unsafe.Slice((*T)(r.out), r.window)[min(r.position, r.window):], r.offsets[:r.n]
		switch op {
		case backend.Replace:
			replaceAdjacent(out, r.in, -r.inStep, offsets)
			return
		case backend.Sum:
			addAdjacent(out, r.in, -r.inStep, offsets)
			return
		}
	}
	out, position, size := unsafe.Slice((*T)(r.out), r.window), r.position, int(unsafe.Sizeof(*new(T)))
	in, offsets, inStep, offsetStep, outStep := r.in, r.offsets, r.inStep*size, r.offsetStep, r.outStep
	for i := range r.n {
		if offset := offsets[i*offsetStep]; offset >= 0 && uint(position+offset) < uint(len(out)) {
			out[position+offset] = combined(op, out[position+offset], *(*T)(unsafe.Add(in, i*inStep)))
		}
		position += outStep
	}
}

// The next two serve a scatter along the last dimension, with few enough variables for registers.
// varying is all ones, or zero if in is a single element.

//go:noinline
func replaceAdjacent[T any](out []T, in unsafe.Pointer, varying int, offsets []int) {
	// Skipped elements may be many and at random, so they are stored too, rather than branched around.
	var discarded T
	size, first := int(unsafe.Sizeof(discarded)), unsafe.Pointer(unsafe.SliceData(out))
	for i, offset := range offsets {
		dst := unsafe.Pointer(&discarded)
		if uint(offset) < uint(len(out)) {
			dst = unsafe.Add(first, offset*size)
		}
		*(*T)(dst) = *(*T)(unsafe.Add(in, i&varying*size))
	}
}

//go:noinline
func addAdjacent[T number](out []T, in unsafe.Pointer, varying int, offsets []int) {
	for i, offset := range offsets {
		if uint(offset) < uint(len(out)) {
			out[offset] += *(*T)(unsafe.Add(in, i&varying*int(unsafe.Sizeof(out[0]))))
		}
	}
}

func combineBools(r *run, op backend.Combiner) {
	if op != backend.Replace {
		op, _ = vec.Numeric(op, tensor.Bool)
	}
	combine[uint8](r, op)
}

func halves[T ~uint16](widen func(T) float32, narrow func(float32) T) func(*run, backend.Combiner) {
	return func(r *run, op backend.Combiner) {
		if op == backend.Replace {
			combine[T](r, op)
			return
		}
		for i := range r.n {
			if dst, x := locate[T](r, i); dst != nil {
				*dst = narrow(combined(op, widen(*dst), widen(x)))
			}
		}
	}
}

// locate returns an element, and where it goes or nil.
func locate[T any](r *run, i int) (dst *T, x T) {
	size := int(unsafe.Sizeof(x))
	offset, position := r.offsets[i*r.offsetStep], r.position+i*r.outStep
	if offset < 0 || offset >= r.window-position {
		return nil, x
	}
	return (*T)(unsafe.Add(r.out, (position+offset)*size)), *(*T)(unsafe.Add(r.in, i*r.inStep*size))
}
