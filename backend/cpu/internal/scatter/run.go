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

type byCombiner = [backend.Replace + 1]func(run)

var combiners = [...]byCombiner{
	tensor.Bool: {
		backend.Sum: greatest[uint8], backend.Prod: least[uint8], backend.Max: greatest[uint8], backend.Min: least[uint8],
		backend.Replace: replace[uint8],
	},
	tensor.Uint8:    numbers[uint8](),
	tensor.Int8:     numbers[int8](),
	tensor.Int16:    numbers[int16](),
	tensor.Int32:    numbers[int32](),
	tensor.Int64:    numbers[int64](),
	tensor.Float16:  halves(float16.Float16.Float32, float16.Fromfloat32),
	tensor.BFloat16: halves(vec.FromBFloat16, vec.ToBFloat16),
	tensor.Float32:  numbers[float32](),
	tensor.Float64:  numbers[float64](),
}

type number interface {
	constraints.Integer | constraints.Float
}

func numbers[T number]() byCombiner {
	return byCombiner{sum[T], product[T], greatest[T], least[T], replace[T]}
}

func halves[T ~uint16](widen func(T) float32, narrow func(float32) T) byCombiner {
	with := func(op func(a, b float32) float32) func(run) {
		return func(r run) { combine(&r, func(old, x T) T { return narrow(op(widen(old), widen(x))) }) }
	}
	return byCombiner{
		with(func(a, b float32) float32 { return a + b }),
		with(func(a, b float32) float32 { return a * b }),
		with(func(a, b float32) float32 { return max(a, b) }),
		with(func(a, b float32) float32 { return min(a, b) }),
		replace[T],
	}
}

func sum[T number](r run)      { combine(&r, func(old, x T) T { return old + x }) }
func product[T number](r run)  { combine(&r, func(old, x T) T { return old * x }) }
func greatest[T number](r run) { combine(&r, func(old, x T) T { return max(old, x) }) }
func least[T number](r run)    { combine(&r, func(old, x T) T { return min(old, x) }) }
func replace[T any](r run)     { combine(&r, func(_, x T) T { return x }) }

// combine is small enough to be inlined, and op with it.
func combine[T any](r *run, op func(old, x T) T) {
	for i := range r.n {
		if dst, x := locate[T](r, i); dst != nil {
			*dst = op(*dst, x)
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
