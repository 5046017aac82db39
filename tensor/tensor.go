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
	form     *form
	offset   int
	released atomic.Bool
	base     bool // the storage was made for this handle
}

func (t *Tensor) shape() *form {
	if t == nil || t.form == nil {
		return &noForm
	}
	return t.form
}

// Layout returns the sizes, strides and storage offset, counted in elements. The slices
// are shared with other tensors and must not be changed; [Tensor.Sizes] makes a copy.
func (t *Tensor) Layout() (sizes, strides []int, offset int) {
	f := t.shape()
	return f.sizes, f.strides, t.Offset()
}

// DType returns the type of the elements.
func (t *Tensor) DType() DType { return t.shape().dtype }

// Device returns where the elements live.
func (t *Tensor) Device() Device {
	if t == nil || t.storage == nil {
		return CPU
	}
	return t.storage.pool.device
}

// Pool returns the pool of the tensor's device. Unlike the other accessors, it needs a tensor that is not nil.
func (t *Tensor) Pool() *Pool { return t.storage.pool }

// Dim returns the number of dimensions.
func (t *Tensor) Dim() int { return len(t.shape().sizes) }

// Sizes returns a copy of the size of each dimension.
func (t *Tensor) Sizes() []int { return slices.Clone(t.shape().sizes) }

// Strides returns a copy of the stride of each dimension, in elements.
func (t *Tensor) Strides() []int { return slices.Clone(t.shape().strides) }

// Size returns the size of dimension d, counting from the end if d is negative.
// Like indexing a slice, it panics if there is no such dimension.
func (t *Tensor) Size(d int) int { return fromEitherEnd(t.shape().sizes, d) }

// Stride is like [Tensor.Size], for the stride.
func (t *Tensor) Stride(d int) int { return fromEitherEnd(t.shape().strides, d) }

func fromEitherEnd(dims []int, d int) int {
	if d < 0 {
		d += len(dims)
	}
	return dims[d]
}

// Offset returns the position of the first element in the storage.
func (t *Tensor) Offset() int {
	if t == nil {
		return 0
	}
	return t.offset
}

// Numel returns the number of elements.
func (t *Tensor) Numel() int { return t.shape().numel }

// IsContiguous reports whether the elements lie in row-major order with no gaps.
func (t *Tensor) IsContiguous() bool { return t.shape().contiguous }

// View returns a new handle on t's storage with the given layout. The offset counts from the start of the storage.
func (t *Tensor) View(sizes, strides []int, offset int) (*Tensor, error) {
	return t.ViewAs(t.DType(), sizes, strides, offset)
}

// ViewAs is like [Tensor.View], and reads the storage as elements of the given dtype.
func (t *Tensor) ViewAs(dtype DType, sizes, strides []int, offset int) (*Tensor, error) {
	if !t.Live() {
		return nil, t.dead()
	}
	f, err := formOf(dtype, sizes, strides, false)
	if err != nil {
		return nil, err
	}
	n, err := f.bytesAt(offset)
	if err != nil {
		return nil, err
	}
	if n > t.storage.size {
		return nil, fmt.Errorf("%w: sizes %v, strides %v and offset %d need %d bytes, and the storage has %d",
			ErrShape, f.sizes, f.strides, offset, n, t.storage.size)
	}
	return t.newView(f, offset)
}

// Alias returns a new handle with t's storage and layout.
func (t *Tensor) Alias() (*Tensor, error) {
	if !t.Live() {
		return nil, t.dead()
	}
	return t.newView(t.form, t.offset)
}

func (t *Tensor) newView(f *form, offset int) (*Tensor, error) {
	if !t.storage.acquire(oneView) {
		return nil, ErrReleased
	}
	return &Tensor{storage: t.storage, form: f, offset: offset}, nil
}

// Resize gives this handle a new layout. If the storage is too small for it, the storage
// grows, keeping its contents, and its other views follow.
func (t *Tensor) Resize(sizes, strides []int, offset int) error {
	if !t.Live() {
		return t.dead()
	}
	f, err := formOf(t.DType(), sizes, strides, false)
	if err != nil {
		return err
	}
	n, err := f.bytesAt(offset)
	if err == nil && n > t.storage.size {
		err = t.grow(n)
	}
	if err == nil {
		t.form, t.offset = f, offset
	}
	return err
}
