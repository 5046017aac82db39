package backend

import "github.com/aten/aten/tensor"

// An Operand is a strided view of a block. The element at coordinates c is at position
// Offset + Σ c[d]*Strides[d], counted in elements. Broadcasting is a stride of 0.
// A Bool takes a byte, and is 0 or 1. The zero Operand is an optional one that is absent.
type Operand struct {
	Block   tensor.Block // nil for the input of an expr.Index, which has only positions
	DType   tensor.DType
	Packed  bool // Block came from Pack, and Offset and Strides mean nothing
	Offset  int
	Sizes   []int
	Strides []int
	// Window is set for an operand that is addressed by data, as in expr.Gather and Scatter:
	// the positions that exist are the Window from Offset on.
	Window int
}

// Present reports whether o has memory.
func (o *Operand) Present() bool { return o.DType != 0 }

// Extent returns the range of bytes in the block that o may touch.
func (o *Operand) Extent() (offset, n int) {
	switch size := o.DType.Size(); {
	case o.Packed:
		return 0, o.Block.Len()
	case o.Window > 0:
		return o.Offset * size, o.Window * size
	default:
		return o.Offset * size, tensor.Span(o.Sizes, o.Strides) * size
	}
}

// IsContiguous reports whether o's elements lie in row-major order with no gaps.
func (o *Operand) IsContiguous() bool { return tensor.IsContiguous(o.Sizes, o.Strides) }

// Position returns the position of the element that is i-th in row-major order.
// It is for simple backends and tests: a fast kernel steps through the strides itself.
func (o *Operand) Position(i int) int {
	position := o.Offset
	for d := len(o.Sizes) - 1; d >= 0; d-- {
		position += i % o.Sizes[d] * o.Strides[d]
		i /= o.Sizes[d]
	}
	return position
}
