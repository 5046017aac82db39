package lower

import (
	"fmt"
	"slices"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/tensor"
)

// Detour is the fallback for a whole call: it copies the arguments to the CPU, calls the operator
// there, writes back what the schema marks as written, and moves the results to the device.
func Detour(c *dispatch.Call) error {
	if err := c.UseFallback(func() string { return fmt.Sprintf("%v has no kernel for this call", c.Device) }); err != nil {
		return err
	}
	device := Open(c, c.Device)
	copies := Replicate(c, Open(c, tensor.CPU).pool)
	results, err := c.Context().Unwrapped(c.Op, copies.Args)
	if err != nil {
		return err
	}
	copies.writeBack()
	for i, r := range results {
		if !c.Op.Schema().Returns[i].Written {
			c.Results[i] = r.MapTensors(func(t *tensor.Tensor) *tensor.Tensor {
				return c.Context().Adopt(copies.bringBack(t, device.pool))
			})
		}
	}
	return nil
}

// Replicas are the arguments of a call, copied to another device with their aliasing intact.
type Replicas struct {
	Args     []dispatch.Value
	storages []replicaStorage
	written  []replica
}

// A replicaStorage is a copy of the part of a storage that the arguments reach.
type replicaStorage struct {
	span
	original, copy *tensor.Tensor // a view of each
}

type replica struct {
	original, copy *tensor.Tensor
	from           int // where the copy's storage starts in the original's, in bytes
}

// Replicate copies the arguments of c to pool, and makes the call's own device name that pool's. c owns the copies.
func Replicate(c *dispatch.Call, pool *tensor.Pool) *Replicas {
	r := &Replicas{Args: make([]dispatch.Value, len(c.Args))}
	schema := c.Op.Schema()
	for i, v := range c.Args {
		for t := range v.EachTensor {
			// An operator may look past a view's extent if it can resize it, or return another view.
			r.storageOf(t).cover(t, schema.Args[i].Alias != "" && (!schema.Args[i].Written || t.Numel() == 0))
		}
	}
	for i := range r.storages {
		s := &r.storages[i]
		s.copy = On(c, pool).Empty(tensor.Uint8, []int{s.len()}, nil)
		Check(tensor.CopyStorage(s.copy, 0, s.original, s.from, s.len()))
	}
	for i, v := range c.Args {
		if v.Kind() == dispatch.KindDevice && v.Device() == c.Device || v.IsNone() && c.Pool == nil && schema.Args[i].Type.Kind() == dispatch.KindDevice {
			v = dispatch.Device(pool.Device())
		}
		r.Args[i] = v.MapTensors(func(t *tensor.Tensor) *tensor.Tensor {
			s := r.storageOf(t)
			sizes, strides, offset := t.Layout()
			copied := must(s.copy.ViewAs(t.DType(), sizes, strides, offset-s.from/t.DType().Size()))
			if schema.Args[i].Written {
				r.written = append(r.written, replica{t, copied, s.from})
			}
			return c.Context().Adopt(copied)
		})
	}
	return r
}

func (r *Replicas) storageOf(t *tensor.Tensor) *replicaStorage {
	for i := range r.storages {
		if r.storages[i].original.SharesStorage(t) {
			return &r.storages[i]
		}
	}
	r.storages = append(r.storages, replicaStorage{span: noSpan, original: t})
	return &r.storages[len(r.storages)-1]
}

func (s *replicaStorage) cover(t *tensor.Tensor, whole bool) {
	switch offset, n := extentOf(t); {
	case whole:
		s.add(0, t.StorageSize())
	case n == 0:
		s.add(min(offset, t.StorageSize()), 0)
	default:
		s.add(offset, n)
	}
}

// extentOf returns the range of bytes in its storage that t reaches.
func extentOf(t *tensor.Tensor) (offset, n int) {
	sizes, strides, first := t.Layout()
	return first * t.DType().Size(), tensor.Span(sizes, strides) * t.DType().Size()
}

// writeBack gives each written argument the layout and the elements of its copy.
func (r *Replicas) writeBack() {
	for _, w := range r.written {
		sizes, strides, offset := w.copy.Layout()
		offset += w.from / w.copy.DType().Size()
		if oldSizes, oldStrides, oldOffset := w.original.Layout(); offset != oldOffset ||
			!slices.Equal(sizes, oldSizes) || !slices.Equal(strides, oldStrides) {
			Check(w.original.Resize(sizes, strides, offset))
		}
		from, n := extentOf(w.copy)
		Check(tensor.CopyStorage(w.original, w.from+from, w.copy, from, n))
	}
}

// bringBack returns a result on the arguments' device: as a view of an argument if it is one of its copy.
func (r *Replicas) bringBack(t *tensor.Tensor, pool *tensor.Pool) *tensor.Tensor {
	for _, s := range r.storages {
		if s.copy.SharesStorage(t) {
			sizes, strides, offset := t.Layout()
			return must(s.original.ViewAs(t.DType(), sizes, strides, offset+s.from/t.DType().Size()))
		}
	}
	return must(pool.Mirror(t))
}
