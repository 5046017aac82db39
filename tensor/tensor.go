// Package tensor defines the tensor: a strided view of counted storage on some device.
//
// A *Tensor is a handle. Each handle is released once, and storage returns to its
// device's [Pool] when its last view is. A handle that is never released is found
// by the garbage collector in the end, at some cost in speed.
//
// Any number of goroutines may read a tensor, take views of it and release it.
// Changing its elements or its layout while another goroutine uses it is a race.
package tensor

import (
	"fmt"
	"slices"
	"sync/atomic"
)

// A Tensor is a view of storage: a dtype, an offset, and a size and a stride for each dimension.
// Its accessors treat a nil *Tensor as having no dtype and no dimensions.
type Tensor struct {
	storage  *storage
	dims     []int // the sizes, then the strides
	offset   int
	released atomic.Bool
	dtype    DType
}

// newView returns a handle with room for a layout, in one allocation at the usual ranks.
func newView(rank int) *Tensor {
	switch {
	case rank <= 2:
		v := new(struct {
			Tensor
			dims [4]int
		})
		v.Tensor.dims = v.dims[:2*rank]
		return &v.Tensor
	case rank <= 4:
		v := new(struct {
			Tensor
			dims [8]int
		})
		v.Tensor.dims = v.dims[:2*rank]
		return &v.Tensor
	}
	return &Tensor{dims: make([]int, 2*rank)}
}

// newBase is like newView, and the handle comes with storage of its own.
func newBase(rank int) *Tensor {
	switch {
	case rank <= 2:
		v := new(struct {
			Tensor
			storage storage
			dims    [4]int
		})
		v.Tensor.storage, v.Tensor.dims = &v.storage, v.dims[:2*rank]
		return &v.Tensor
	case rank <= 4:
		v := new(struct {
			Tensor
			storage storage
			dims    [8]int
		})
		v.Tensor.storage, v.Tensor.dims = &v.storage, v.dims[:2*rank]
		return &v.Tensor
	}
	return &Tensor{storage: new(storage), dims: make([]int, 2*rank)}
}

// setLayout fills t.dims, which has the right length.
func (t *Tensor) setLayout(sizes, strides []int, offset int) {
	for d, size := range sizes {
		t.dims[d], t.dims[len(sizes)+d] = size, strides[d]
	}
	t.offset = offset
}

// Layout returns the sizes, strides and storage offset, counted in elements.
// The slices are the tensor's own and must not be changed; [Tensor.Sizes] makes a copy.
func (t *Tensor) Layout() (sizes, strides []int, offset int) {
	if t == nil {
		return nil, nil, 0
	}
	rank := len(t.dims) / 2
	return t.dims[:rank:rank], t.dims[rank:len(t.dims):len(t.dims)], t.offset
}

// DType returns the type of the elements.
func (t *Tensor) DType() DType {
	if t == nil {
		return 0
	}
	return t.dtype
}

// Device returns where the elements live.
func (t *Tensor) Device() Device {
	if t == nil || t.storage == nil {
		return CPU
	}
	return t.storage.device
}

// Pool returns the pool of the tensor's device.
func (t *Tensor) Pool() *Pool { return t.storage.pool }

// Dim returns the number of dimensions.
func (t *Tensor) Dim() int {
	if t == nil {
		return 0
	}
	return len(t.dims) / 2
}

// Sizes returns a copy of the size of each dimension.
func (t *Tensor) Sizes() []int {
	sizes, _, _ := t.Layout()
	return slices.Clone(sizes)
}

// Strides returns a copy of the stride of each dimension, in elements.
func (t *Tensor) Strides() []int {
	_, strides, _ := t.Layout()
	return slices.Clone(strides)
}

// Size returns the size of dimension d, counting from the end if d is negative.
// Like indexing a slice, it panics if there is no such dimension.
func (t *Tensor) Size(d int) int {
	sizes, _, _ := t.Layout()
	if d < 0 {
		d += len(sizes)
	}
	return sizes[d]
}

// Stride is like [Tensor.Size], for the stride.
func (t *Tensor) Stride(d int) int {
	_, strides, _ := t.Layout()
	if d < 0 {
		d += len(strides)
	}
	return strides[d]
}

// Offset returns the position of the first element in the storage.
func (t *Tensor) Offset() int {
	_, _, offset := t.Layout()
	return offset
}

// Numel returns the number of elements.
func (t *Tensor) Numel() int {
	sizes, _, _ := t.Layout()
	return Numel(sizes)
}

// IsContiguous reports whether the elements lie in row-major order with no gaps.
func (t *Tensor) IsContiguous() bool {
	sizes, strides, _ := t.Layout()
	return IsContiguous(sizes, strides)
}

// View returns a new handle on t's storage with the given layout. The offset counts from the start of the storage.
func (t *Tensor) View(sizes, strides []int, offset int) (*Tensor, error) {
	return t.ViewAs(t.DType(), sizes, strides, offset)
}

// ViewAs is like [Tensor.View], and reads the storage as elements of the given dtype.
func (t *Tensor) ViewAs(dtype DType, sizes, strides []int, offset int) (*Tensor, error) {
	if !t.Live() {
		return nil, t.dead()
	}
	n, err := bytesFor(dtype, sizes, strides, offset)
	if err != nil {
		return nil, err
	}
	if n > t.storage.size {
		return nil, fmt.Errorf("%w: sizes %v, strides %v and offset %d need %d bytes, and the storage has %d",
			ErrShape, slices.Clone(sizes), slices.Clone(strides), offset, n, t.storage.size)
	}
	if !acquire(&t.storage.views) {
		return nil, ErrReleased
	}
	v := newView(len(sizes))
	v.storage, v.dtype = t.storage, dtype
	v.setLayout(sizes, strides, offset)
	return v, nil
}

// Alias returns a new handle with t's storage and layout.
func (t *Tensor) Alias() (*Tensor, error) { return t.View(t.Layout()) }

// Resize gives this handle a new layout. If the storage is too small for it, the storage
// grows, keeping its contents, and its other views follow.
func (t *Tensor) Resize(sizes, strides []int, offset int) error {
	if !t.Live() {
		return t.dead()
	}
	n, err := bytesFor(t.dtype, sizes, strides, offset)
	if err != nil {
		return err
	}
	if n > t.storage.size {
		if err := t.grow(n); err != nil {
			return err
		}
	}
	t.dims = make([]int, 2*len(sizes)) // the arguments may be the old slices
	t.setLayout(sizes, strides, offset)
	return nil
}

// bytesFor checks a dtype and a layout, and returns how many bytes of storage they need.
func bytesFor(dtype DType, sizes, strides []int, offset int) (int, error) {
	if !dtype.Valid() {
		return 0, fmt.Errorf("%w: %v", ErrDType, dtype)
	}
	n, err := extent(sizes, strides, offset)
	return n * dtype.Size(), err
}
