package ops

import (
	"slices"

	"github.com/aten/aten/tensor"
)

// emptyPermuted takes the order of dimensions in memory, slowest first.
//
//aten:view empty_permuted(SymInt[] size, int[] physical_layout, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func emptyPermuted(s *Scope, size, physicalLayout []int, dtype DType, device *tensor.Device) *Tensor {
	negative := slices.ContainsFunc(physicalLayout, func(dim int) bool { return dim < 0 })
	if negative || len(physicalLayout) != len(size) || len(size) > tensor.MaxRank {
		failf("physical_layout", errArgument, "%v is not an order of %d dimensions", slices.Clone(physicalLayout), len(size))
	}
	wrapDims("physical_layout", physicalLayout, len(size))
	order := slices.Clone(physicalLayout)
	slices.Reverse(order)
	return newTensor(s, nil, size, stridesInOrder(size, order), dtype, device)
}
