// Package matrix runs the CPU's matrix products, convolutions, pooling and attention.
//
// All of them come down to package micro's one kernel, which holds a few rows of results in registers while it
// walks the left operand where it lies and the right one in panels. This package cuts a job into items for the threads,
// cuts each item to fit the caches, and copies operands that the kernel cannot read as they are.
//
// The order of each sum depends on the job alone, so results do not change with the number of threads.
package matrix

import (
	"unsafe"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/hostmem"
	"github.com/aten/aten/backend/cpu/internal/micro"
)

const (
	// maxDepth is the most terms that are summed in one run. Longer sums go in slices, which keeps them accurate.
	maxDepth = 512
	// blockBytes is the size of a piece of an operand that should stay in the level-2 cache beside two or three others.
	blockBytes = 256 << 10
	// grain is the multiply-adds that are worth a thread.
	grain = 1 << 18
	// trafficCost is how many multiply-adds take as long as fetching or storing an element.
	trafficCost = 8
	// fewRows is the most rows for which rearranging the right operand cannot pay.
	fewRows = micro.TileRows
	// cacheLine is the bytes that one prefetch brings.
	cacheLine = 64
)

// A plane names the two dimensions of an operand that serve as the rows and columns of a matrix.
type plane struct{ rows, cols int }

// of returns the matrix in o that starts at origin, whose missing coordinates are zero.
func (p plane) of(o *backend.Operand, origin []int) micro.Matrix {
	size := o.DType.Size()
	return micro.Matrix{
		Data:  unsafe.Pointer(&hostmem.Bytes(o.Block)[position(o, origin)*size]),
		DType: o.DType, Row: o.Strides[p.rows] * size, Col: o.Strides[p.cols] * size,
	}
}

func position(o *backend.Operand, origin []int) int {
	offset := o.Offset
	for d, c := range origin {
		offset += c * o.Strides[d]
	}
	return offset
}

// continues reports whether a step along dimension outer of o is the same as n steps along inner.
func continues(o *backend.Operand, outer, inner, n int) bool {
	return o.Strides[outer] == n*o.Strides[inner]
}
