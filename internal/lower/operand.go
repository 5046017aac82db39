package lower

import (
	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// The views of operands below leave their argument as it is, check nothing, and keep an absent operand absent.

// Restride returns o with other sizes and strides.
func Restride(o backend.Operand, sizes, strides []int) backend.Operand {
	if o.Sizes != nil || o.Present() {
		o.Sizes, o.Strides = sizes, strides
	}
	return o
}

// Permute returns o with the listed dimensions, in that order.
func (e Engine) Permute(o backend.Operand, dims ...int) backend.Operand {
	if o.Sizes == nil {
		return o
	}
	layout := e.take(2 * len(dims))
	for i, d := range dims {
		layout[i], layout[len(dims)+i] = o.Sizes[d], o.Strides[d]
	}
	return Restride(o, layout[:len(dims):len(dims)], layout[len(dims):])
}

// Narrow returns the n elements of o from start on, along a dimension.
func (e Engine) Narrow(o backend.Operand, dim, start, n int) backend.Operand {
	if o.Sizes == nil {
		return o
	}
	o.Sizes = e.List(o.Sizes...)
	o.Sizes[dim] = n
	o.Offset += start * o.Strides[dim]
	return o
}

// Step returns n elements of o along a dimension, from start on and step apart.
func (e Engine) Step(o backend.Operand, dim, start, n, step int) backend.Operand {
	if o = e.Narrow(o, dim, start, n); n > 1 {
		o.Strides = e.List(o.Strides...)
		o.Strides[dim] *= step
	}
	return o
}

// Select returns element i of o along a dimension, which it drops.
func (e Engine) Select(o backend.Operand, dim, i int) backend.Operand {
	if o.Sizes == nil {
		return o
	}
	o.Offset += i * o.Strides[dim]
	if dim == 0 {
		return Restride(o, o.Sizes[1:], o.Strides[1:])
	}
	return Restride(o, e.Concat(o.Sizes[:dim], o.Sizes[dim+1:]), e.Concat(o.Strides[:dim], o.Strides[dim+1:]))
}

// Insert returns o with a new dimension, along which it repeats n times.
func (e Engine) Insert(o backend.Operand, dim, n int) backend.Operand {
	if o.Sizes == nil && !o.Present() {
		return o
	}
	return Restride(o, e.inserted(o.Sizes, dim, n), e.inserted(o.Strides, dim, 0))
}

func (e Engine) inserted(list []int, at, v int) []int {
	return e.Concat(list[:at], []int{v}, list[at:])
}

// Expand returns o broadcast to sizes.
func (e Engine) Expand(o backend.Operand, sizes []int) backend.Operand {
	return Restride(o, e.List(sizes...), broadcast(e.take(len(sizes)), o.Sizes, o.Strides))
}

// Reshape returns the start of o, which is contiguous, as a row-major operand of the given sizes.
func (e Engine) Reshape(o backend.Operand, sizes ...int) backend.Operand {
	return Restride(o, e.List(sizes...), e.RowMajor(sizes))
}

// repeated returns o, which has the first of sizes, repeated along the others.
func (e Engine) repeated(o backend.Operand, sizes []int) backend.Operand {
	strides := e.Ints(len(sizes))
	copy(strides, o.Strides)
	return Restride(o, sizes, strides)
}

// broadcast fills dst with the strides that a layout has once it is broadcast to len(dst) dimensions.
func broadcast(dst, sizes, strides []int) []int {
	lead := len(dst) - len(sizes)
	for d := range dst {
		if dst[d] = 0; d >= lead && sizes[d-lead] != 1 {
			dst[d] = strides[d-lead]
		}
	}
	return dst
}

// overlap reports whether the extents of two operands share a byte.
func overlap(a, b *backend.Operand) bool {
	if a.Block == nil || a.Block != b.Block {
		return false
	}
	from, n := a.Extent()
	to, m := b.Extent()
	return from < to+m && to < from+n
}

// coincide reports whether two operands of one block and the same sizes have every element in the same place.
func coincide(a, b *backend.Operand) bool {
	for d, size := range a.Sizes {
		if size > 1 && a.Strides[d] != b.Strides[d] {
			return false
		}
	}
	return a.Offset == b.Offset && a.DType.Size() == b.DType.Size() && a.Window == b.Window
}

// Snapshot returns an operand like o over a copy of its extent.
func (e Engine) Snapshot(o backend.Operand) backend.Operand {
	offset, n := o.Extent()
	block := e.Temp(tensor.Uint8, n).Block
	Check(e.backend().Copy(block, 0, o.Block, offset, n))
	o.Block, o.Offset = block, 0
	return o
}
