package ops

import (
	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// groupedProduct multiplies groups of matrices whose sizes differ, as a mixture of experts does. An operand
// with three dimensions has a matrix for each group. One with two has its groups side by side, each ending
// at its offset: along the dimension that is summed if the other operand has two as well, and otherwise along
// the one that the result keeps. What lies beyond the last offset gives zeros.
//
//aten:matmul _grouped_mm(Tensor self, Tensor mat2, Tensor? offs=None, Tensor? bias=None, ScalarType? out_dtype=None) -> Tensor as GroupedMm
func groupedProduct(s *Scope, self, mat2, offs, bias *Tensor, outDType DType) *Tensor {
	checkRank("self", self, 2, 3)
	checkRank("mat2", mat2, 2, 3)
	checkFloat("self", self.DType())
	checkDType("mat2", mat2, self.DType())
	batched := self.Dim() == 3 && mat2.Dim() == 3
	switch {
	case bias != nil:
		failf("bias", errArgument, "the operator takes none, as in PyTorch")
	case outDType != 0 && outDType != self.DType():
		failf("out_dtype", errDType, "want that of the operands, %v, got %v", self.DType(), outDType)
	case batched != (offs == nil):
		failf("offs", errArgument, "it must be given if an operand has two dimensions, and only then")
	case self.Size(-1) != mat2.Size(-2):
		failf("mat2", errShape, "sizes %v cannot multiply %v", self.Sizes(), mat2.Sizes())
	case batched:
		return s.Bmm(self, mat2)
	}

	checkRank("offs", offs, 1, 1)
	checkDType("offs", offs, tensor.Int32)
	groups, rows, columns := offs.Numel(), self.Size(-2), mat2.Size(-1)
	sizes, extent := []int{rows, columns}, rows
	switch {
	case mat2.Dim() == 3:
		checkSizes("offs", offs, mat2.Size(0))
	case self.Dim() == 3:
		checkSizes("offs", offs, self.Size(0))
		extent = columns
	default:
		sizes, extent = []int{groups, rows, columns}, self.Size(1)
	}
	e, out := on(s, self), zeros(s, sizes, self, 0, nil)
	start := 0
	for g, end := range integersOf(s, "offs", offs) {
		if end < start || end > extent {
			failf("offs", errIndex, "offset %d is %d, and not from %d to %d", g, end, start, extent)
		}
		part := func(t *Tensor, dim int) backend.Operand { return e.Narrow(e.Operand(t), dim, start, end-start) }
		own := func(t *Tensor) backend.Operand { return e.Select(e.Operand(t), 0, g) }
		switch {
		case end == start:
		case mat2.Dim() == 3:
			multiply(e, part(out, 0), part(self, 0), own(mat2), addend{})
		case self.Dim() == 3:
			multiply(e, part(out, 1), own(self), part(mat2, 1), addend{})
		default:
			multiply(e, own(out), part(self, 1), part(mat2, 0), addend{})
		}
		start = end
	}
	return out
}
