package replay

import (
	"errors"
	"fmt"
	"slices"

	"github.com/aten/aten"
	"github.com/aten/aten/backend/meta"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/tensor"
)

// Capture reads the results of a call that succeeded, and the storages of its arguments,
// given as a view of each. It runs no operators. The results must be on device.
func Capture(results []aten.Value, storages []*aten.Tensor, device tensor.Device) (*Outcome, error) {
	got := &Outcome{Out: make([]Value, len(results)), Storages: make([][]byte, len(storages))}
	for i, r := range results {
		var list []*Tensor
		for t := range r.EachTensor {
			if t.Device() != device {
				return nil, fmt.Errorf("result %d is on %v, want %v", i, t.Device(), device)
			}
			captured, err := captureTensor(t, storages)
			if err != nil {
				return nil, fmt.Errorf("reading result %d: %w", i, err)
			}
			list = append(list, captured)
		}
		switch r.Kind() {
		case dispatch.KindTensor:
			got.Out[i].Tensor = list[0]
		case dispatch.KindTensors:
			got.Out[i].Tensors = orEmpty(list)
		default:
			got.Out[i].Plain = r
		}
	}
	for i, s := range storages {
		var err error
		if got.Storages[i], err = download(s, 0, s.StorageSize()); err != nil {
			return nil, fmt.Errorf("reading storage %d: %w", i, err)
		}
	}
	return got, nil
}

func captureTensor(t *aten.Tensor, storages []*aten.Tensor) (*Tensor, error) {
	captured := &Tensor{Shape: t.Sizes(), DType: t.DType()}
	if i := slices.IndexFunc(storages, t.SharesStorage); i >= 0 {
		captured.View = &View{Storage: i, Stride: t.Strides(), Offset: t.Offset()}
	}
	sizes, strides, offset := t.Layout()
	size := t.DType().Size()
	switch {
	case t.Numel() == 0:
		captured.Data = []byte{}
	case t.Numel() <= maxCaptured/size:
		extent, err := download(t, offset*size, tensor.Span(sizes, strides)*size)
		if extent == nil {
			return captured, err
		}
		captured.Data = gather(make([]byte, 0, t.Numel()*size), extent, size, sizes, strides)
	}
	return captured, nil
}

// maxCaptured is the most bytes that are read of one tensor or storage.
const maxCaptured = 1 << 30

// download returns n bytes of t's storage, or nil if its device has no data.
func download(t *aten.Tensor, offset, n int) ([]byte, error) {
	if n > maxCaptured {
		return nil, fmt.Errorf("%d bytes are more than the limit of %d", n, maxCaptured)
	}
	data := make([]byte, n)
	switch err := t.ReadStorage(data, offset); {
	case errors.Is(err, meta.ErrNoData):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return data, nil
}

// gather appends the elements of a strided view of src, each of size bytes, in row-major order.
func gather(dst, src []byte, size int, sizes, strides []int) []byte {
	if tensor.IsContiguous(sizes, strides) {
		return append(dst, src[:tensor.Numel(sizes)*size]...)
	}
	for i := range sizes[0] {
		dst = gather(dst, src[i*strides[0]*size:], size, sizes[1:], strides[1:])
	}
	return dst
}

// Elements returns those of one of c's arguments, in row-major order.
func (c *Case) Elements(t *Tensor) []byte {
	if tensor.Numel(t.Shape) == 0 {
		return nil
	}
	s := c.Storages[t.View.Storage]
	return gather(nil, s.Data[t.View.Offset*s.DType.Size():], s.DType.Size(), t.Shape, t.View.Stride)
}
