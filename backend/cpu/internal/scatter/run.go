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

// isAdjacent reports whether the run is that of a plain scatter along the last dimension.
func (r *run) isAdjacent() bool { return r.inStep <= 1 && r.offsetStep == 1 && r.outStep == 0 }

// target returns the elements that the offsets of an adjacent run can name.
func target[T any](r *run) []T {
	return unsafe.Slice((*T)(r.out), r.window)[min(r.position, r.window):]
}

// combinerOf returns the function that combines a run of some dtype into the output.
func combinerOf(dtype tensor.DType, op backend.Combiner) func(*run, backend.Combiner) {
	if op == backend.Replace {
		return replacers[dtype.Size()]
	}
	return combiners[dtype]
}

var replacers = [...]func(*run, backend.Combiner){
	1: replace[uint8], 2: replace[uint16], 4: replace[uint32], 8: replace[uint64],
}

func replace[T constraints.Unsigned](r *run, op backend.Combiner) {
	if r.isAdjacent() {
		replaceAdjacent(target[T](r), r.in, -r.inStep, r.offsets[:r.n])
	} else {
		combine[T](r, op)
	}
}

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
	if op == backend.Sum && r.isAdjacent() {
		addAdjacent(target[T](r), r.in, -r.inStep, r.offsets[:r.n])
		return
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
func replaceAdjacent[T constraints.Unsigned](out []T, in unsafe.Pointer, varying int, offsets []int) {
	first := 0
	if varying != 0 {
		for values := unsafe.Slice((*T)(in), len(offsets)); first < len(offsets)-3; first += 4 {
			i, j, k, l, ok := four(&offsets[first], len(out))
			if !ok {
				break
			}
			x := (*[4]T)(unsafe.Pointer(&values[first]))
			out[i], out[j], out[k], out[l] = x[0], x[1], x[2], x[3]
		}
	}
	for first < len(offsets) && uint(offsets[first]) >= uint(len(out)) {
		first++
	}
	// Skipped elements may be many and at random. To store the last one again in their place takes no branch.
	var (
		at   int
		last T
	)
	for i := first; i < len(offsets); i++ {
		offset, x := offsets[i], *(*T)(unsafe.Add(in, i&varying*int(unsafe.Sizeof(last))))
		if uint(offset) < uint(len(out)) {
			at, last = offset, x
		}
		*(*T)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(out)), at*int(unsafe.Sizeof(last)))) = last
	}
}

//go:noinline
func addAdjacent[T number](out []T, in unsafe.Pointer, varying int, offsets []int) {
	first := 0
	if varying != 0 {
		for values := unsafe.Slice((*T)(in), len(offsets)); first < len(offsets)-3; first += 4 {
			i, j, k, l, ok := four(&offsets[first], len(out))
			if !ok {
				break
			}
			x := (*[4]T)(unsafe.Pointer(&values[first]))
			out[i] += x[0]
			out[j] += x[1]
			out[k] += x[2]
			out[l] += x[3]
		}
	}
	for i := first; i < len(offsets); i++ {
		if offset := offsets[i]; uint(offset) < uint(len(out)) {
			out[offset] += *(*T)(unsafe.Add(in, i&varying*int(unsafe.Sizeof(out[0]))))
		}
	}
}

// four returns four adjacent offsets, and whether all are below n.
func four(first *int, n int) (i, j, k, l int, ok bool) {
	o := (*[4]int)(unsafe.Pointer(first))
	i, j, k, l = o[0], o[1], o[2], o[3]
	return i, j, k, l, uint(i) < uint(n) && uint(j) < uint(n) && uint(k) < uint(n) && uint(l) < uint(n)
}

func combineBools(r *run, op backend.Combiner) {
	op, _ = vec.Numeric(op, tensor.Bool)
	combine[uint8](r, op)
}

func halves[T ~uint16](widen func(T) float32, narrow func(float32) T) func(*run, backend.Combiner) {
	return func(r *run, op backend.Combiner) {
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
