package vec

import (
	"unsafe"

	"github.com/aten/aten/tensor"
)

// A RowSum adds rows of a table where they lie, each times a weight of the table's dtype, into Float32.
type RowSum struct {
	routine                routine
	size                   int
	terms                  int
	offsetStep, weightStep int // in bytes
}

// NewRowSum returns, if the current instruction set has one, the RowSum of so
// many terms whose Int64 offsets and whose weights lie some elements apart.
func NewRowSum(dtype tensor.DType, terms, offsetStride, weightStride int) (RowSum, bool) {
	r, size := current().sumRows[dtype], dtype.Size()
	return RowSum{r, size, terms, offsetStride * tensor.Int64.Size(), weightStride * size}, r != nil
}

// Run stores n sums, of the rows that start at each offset after the table's first position. A row outside
// the window is zeros. Run reports false, and leaves anything in dst, if a row is only partly outside.
// The offsets of the next call, whose rows it fetches meanwhile, lie ahead elements after these.
func (s *RowSum) Run(dst unsafe.Pointer, table Window, offsets, weights unsafe.Pointer, n, ahead int) bool {
	if table.First < 0 || table.First > table.Len-n {
		return false
	}
	settings := [...]int{-table.First, table.Len - n - table.First, s.terms, s.offsetStep, s.weightStep}
	first := unsafe.Add(table.At, table.First*s.size)
	return s.routine(dst, offsets, first, OnStack(&settings), weights, nil, n, ahead*tensor.Int64.Size()) == 0
}
