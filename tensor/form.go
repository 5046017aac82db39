package tensor

import (
	"fmt"
	"math/bits"
	"sync/atomic"
)

// A form is a dtype, sizes and strides that have been checked. It never changes, and tensors share it.
// That keeps a handle small, which matters: allocating one is most of the cost of a view.
type form struct {
	sizes, strides []int
	numel, span    int
	dtype          DType
	contiguous     bool
	rowMajor       bool // it was asked for without strides
}

// noForm is the form of a nil or zero Tensor.
var noForm = form{numel: 1, contiguous: true}

// recentForms holds a form for each hash, the one that was last made.
var recentForms [1 << formBits]atomic.Pointer[form]

const formBits = 10

// formOf returns the form of a layout, or why there is none. With rowMajor, strides are not looked at.
func formOf(dtype DType, sizes, strides []int, rowMajor bool) (*form, error) {
	if rowMajor {
		strides = sizes
	}
	if len(strides) != len(sizes) {
		return nil, fmt.Errorf("%w: %d sizes and %d strides", ErrShape, len(sizes), len(strides))
	}
	hash := uint64(dtype)
	for d, size := range sizes {
		hash = hash*1000003 + uint64(size)*8191 + uint64(strides[d])
	}
	slot := &recentForms[hash*0x9e3779b97f4a7c15>>(64-formBits)]
	if f := slot.Load(); f != nil && f.dtype == dtype && f.rowMajor == rowMajor && len(f.sizes) == len(sizes) {
		d := 0
		for d < len(sizes) && f.sizes[d] == sizes[d] && (rowMajor || f.strides[d] == strides[d]) {
			d++
		}
		if d == len(sizes) {
			return f, nil
		}
	}
	f, err := newForm(dtype, sizes, strides, rowMajor)
	if err == nil {
		slot.Store(f)
	}
	return f, err
}

func newForm(dtype DType, sizes, strides []int, rowMajor bool) (*form, error) {
	if !dtype.Valid() {
		return nil, fmt.Errorf("%w: %v", ErrDType, dtype)
	}
	if err := CheckSizes(sizes); err != nil {
		return nil, err
	}
	rank := len(sizes)
	dims := append(make([]int, 0, 2*rank), sizes...)
	if rowMajor {
		dims = AppendStrides(dims, sizes)
	} else {
		dims = append(dims, strides...)
	}
	f := &form{sizes: dims[:rank:rank], strides: dims[rank:], dtype: dtype, rowMajor: rowMajor}
	end := uint64(1)
	for d, stride := range f.strides {
		if stride < 0 {
			return nil, fmt.Errorf("%w: negative stride %d", ErrShape, stride)
		}
		high, reach := bits.Mul64(uint64(max(sizes[d]-1, 0)), uint64(stride))
		if end += reach; high != 0 || reach > maxElements || end > maxElements {
			return nil, fmt.Errorf("%w: stride %d overflows at size %d", ErrShape, stride, sizes[d])
		}
	}
	f.numel, f.span, f.contiguous = Numel(sizes), Span(sizes, f.strides), IsContiguous(sizes, f.strides)
	return f, nil
}

// bytesAt returns how many bytes of storage f needs at an offset.
func (f *form) bytesAt(offset int) (int, error) {
	switch {
	case offset < 0 || offset > maxElements:
		return 0, badOffset(offset)
	case f.span == 0:
		return 0, nil
	}
	return (offset + f.span) * f.dtype.Size(), nil
}

func badOffset(offset int) error {
	return fmt.Errorf("%w: storage offset %d is out of range", ErrShape, offset)
}
