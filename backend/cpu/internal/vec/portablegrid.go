package vec

import (
	"math"
	"slices"
	"unsafe"

	"golang.org/x/exp/constraints"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// This file has the portable twins of the routines that combine elements. They accumulate floats as float64.

func init() {
	enterCombiners[int32, int32](tensor.Int32)
	enterCombiners[int64, int64](tensor.Int64)
	enterCombiners[float32, float64](tensor.Float32)
	enterCombiners[float64, float64](tensor.Float64)
	enterRows[float32](tensor.Float32)
	enterRows[float64](tensor.Float64)
}

func enterCombiners[T, Carry number](t tensor.DType) {
	for op, combine := range [...]func(a, b Carry) Carry{
		backend.Sum:  func(a, b Carry) Carry { return a + b },
		backend.Prod: func(a, b Carry) Carry { return a * b },
		backend.Max:  func(a, b Carry) Carry { return max(a, b) },
		backend.Min:  func(a, b Carry) Carry { return min(a, b) },
	} {
		for _, axis := range []Axis{Rows, Columns} {
			portable.folds[axis][op][t] = fold[T](axis, combine, false)
			portable.scans[axis][op][t] = scan[T](axis, combine)
			if op := backend.Combiner(op); op == backend.Max || op == backend.Min {
				portable.indexedFolds[axis][op][t] = fold[T](axis, combine, true)
			}
		}
	}
}

func fold[T, Carry number](axis Axis, combine func(a, b Carry) Carry, indexed bool) Grid {
	return func(dst, indices, src unsafe.Pointer, results, n, _, stride int) {
		step := 1
		if axis == Columns {
			results, n, stride, step = n, results, step, stride
		}
		for r := range results {
			term := func(i int) Carry { return Carry(*element[T](src, r*stride+i*step)) }
			result := term(0)
			for i := 1; i < n; i++ {
				result = combine(result, term(i))
			}
			*element[T](dst, r) = T(result)
			if indexed {
				i := 0
				for term(i) != result && !math.IsNaN(float64(term(i))) {
					i++
				}
				*element[int32](indices, r) = int32(i)
			}
		}
	}
}

func scan[T, Carry number](axis Axis, combine func(a, b Carry) Carry) Grid {
	return func(dst, carries, src unsafe.Pointer, rows, cols, dstStride, srcStride int) {
		for r := range rows {
			out := rowOf[T](dst, r, cols, dstStride)
			for c, x := range rowOf[T](src, r, cols, srcStride) {
				carry := element[Carry](carries, [...]int{Rows: r, Columns: c}[axis])
				*carry = combine(*carry, Carry(x))
				out[c] = T(*carry)
			}
		}
	}
}

func rowOf[T any](p unsafe.Pointer, r, cols, stride int) []T {
	return unsafe.Slice(element[T](p, r*stride), cols)
}

func enterRows[T constraints.Float](t tensor.DType) {
	portable.softmax[t], portable.logSoftmax[t] = softmax[T](false), softmax[T](true)
	portable.moments[t], portable.squares[t] = moments[T](true), moments[T](false)
}

func softmax[T constraints.Float](log bool) Grid {
	return func(dst, _, src unsafe.Pointer, rows, cols, dstStride, srcStride int) {
		for r := range rows {
			in, out := rowOf[T](src, r, cols, srcStride), rowOf[T](dst, r, cols, dstStride)
			top, sum := slices.Max(in), 0.0
			for c, x := range in {
				e := math.Exp(float64(x - top))
				if sum += e; log {
					out[c] = x - top
				} else {
					out[c] = T(e)
				}
			}
			scale, shift := T(1/sum), T(0)
			if log {
				scale, shift = 1, T(math.Log(sum))
			}
			for c, x := range out {
				out[c] = x*scale - shift
			}
		}
	}
}

func moments[T constraints.Float](centred bool) Grid {
	return func(means, squares, src unsafe.Pointer, rows, cols, _, stride int) {
		for r := range rows {
			var mean, sum float64
			row := rowOf[T](src, r, cols, stride)
			if centred {
				for _, x := range row {
					mean += float64(x)
				}
				mean /= float64(cols)
			}
			for _, x := range row {
				sum += (float64(x) - mean) * (float64(x) - mean)
			}
			*element[T](means, r), *element[T](squares, r) = T(mean), T(sum)
		}
	}
}
