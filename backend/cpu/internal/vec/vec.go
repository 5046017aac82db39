// Package vec has the CPU backend's inner loops: routines on runs of elements in memory.
//
// Each exists in portable Go, and most also in generated assembly; the functions here return the best one
// for the current instruction set. A routine checks no bounds, and cannot be interrupted by the
// garbage collector, so a caller gives it no more than some tens of thousands of elements at a time.
package vec

import (
	"unsafe"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/isa"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

//go:generate go run ../../../../codegen/vecgen

// A routine stores n > 0 results of one operation on up to five arguments. If bit i of uniform is set,
// argument i is one element that stands for all. dst may be an argument whose elements have its size.
//
// Assembly may stop before a vector that it cannot do exactly, and returns how many elements are left.
type routine func(dst, a, b, c, d, e unsafe.Pointer, n, uniform int) (left int)

// A Grid works on rows × cols elements, neither zero. The elements of a row are adjacent,
// and strides count the elements from one row to the next. Each kind of Grid says what aux is.
type Grid func(dst, aux, src unsafe.Pointer, rows, cols, dstStride, srcStride int)

// An Axis is the direction in which a Grid combines elements.
type Axis uint8

// The axes.
const (
	// Rows combines the elements of each row.
	Rows Axis = iota
	// Columns combines the elements of each column.
	Columns
)

const (
	numTypes = tensor.Float64 + 1
	numSizes = 9
)

type (
	byType     [numTypes]Grid
	byCombiner [Columns + 1][backend.Replace]byType
)

type idiomKey struct {
	name  string
	dtype tensor.DType
}

// A table has the routines of one instruction set. Any may be nil, but the portable table serves every wide type.
type table struct {
	// ops is indexed by the type of the arguments and, for 16-bit floats, the set of arguments that are Float32.
	ops    [expr.NumOps][numTypes][8]routine
	casts  [numTypes][numTypes]routine
	idioms map[idiomKey]routine

	folds, indexedFolds, scans            byCombiner
	softmax, logSoftmax, moments, squares byType

	copyRows, gatherRows, prefetch, stream, fence Grid
	fillRows, reverseRows, interleave             [numSizes]Grid
	transposes                                    [numSizes][5]Grid // by the logarithm of the least rows and cols

	gatherNear routine
	sumRows    [numTypes]routine
}

var (
	tables   = newTables()
	portable = &tables[isa.Portable]
)

func newTables() *[isa.NumSets]table {
	tables := new([isa.NumSets]table)
	for i := range tables {
		tables[i].idioms = map[idiomKey]routine{}
	}
	return tables
}

func current() *table { return &tables[isa.Current()] }

// Fold returns the Grid that stores, in the wide type of t, the combination of each row or column as
// the next element of dst. If indexed, which is for Max and Min, aux gets the Int32 position of each result.
// Fold returns nil unless t is wide, or is a type that the current instruction set can widen as it goes.
func Fold(axis Axis, op backend.Combiner, t tensor.DType, indexed bool) Grid {
	if indexed {
		return current().indexedFolds[axis][op][t]
	}
	return current().folds[axis][op][t]
}

// Scan returns the Grid that stores running results for a wide type other than Bool. aux has a running result
// for each row or column to start from, and gets the last ones; for floats, these are Float64.
func Scan(axis Axis, op backend.Combiner, t tensor.DType) Grid { return current().scans[axis][op][t] }

// Softmax returns the Grid that stores the softmax of each row, or its logarithm, for Float32 or Float64.
func Softmax(t tensor.DType, log bool) Grid {
	if log {
		return current().logSoftmax[t]
	}
	return current().softmax[t]
}

// Moments returns the Grid that stores, for Float32 or Float64, the mean of each row in dst, and in aux
// the sum of squared differences from it. Unless centred, the mean is taken to be zero.
func Moments(t tensor.DType, centred bool) Grid {
	if centred {
		return current().moments[t]
	}
	return current().squares[t]
}

// slice returns the n elements at p.
func slice[T any](p unsafe.Pointer, n int) []T { return unsafe.Slice((*T)(p), n) }

// element returns the address of the i-th element from p.
func element[T any](p unsafe.Pointer, i int) *T {
	return (*T)(unsafe.Add(p, i*int(unsafe.Sizeof(*new(T)))))
}

// OnStack hides p from escape analysis, which cannot see that no routine keeps its arguments.
func OnStack[T any](p *T) unsafe.Pointer {
	address := uintptr(unsafe.Pointer(p))
	return *(*unsafe.Pointer)(unsafe.Pointer(&address))
}
