package lower

import (
	"fmt"
	"slices"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/tensor"
)

// Detour is the fallback for a whole call: it copies the arguments to the CPU, calls the
// operator there, writes back those that it writes, and moves the results to the device.
func Detour(c *dispatch.Call) error {
	reason := func() string { return fmt.Sprintf("%v has no kernel for this call", c.Device) }
	if err := c.UseFallback(reason); err != nil {
		return err
	}
	device, cpu := Open(c, c.Device), Open(c, tensor.CPU)
	storages := reach(c, make([]replica, 0, 4))
	for i := range storages {
		s := &storages[i]
		s.copy = cpu.Empty(tensor.Uint8, []int{s.len()}, nil)
		Check(tensor.CopyStorage(s.copy, 0, s.original, s.from, s.len()))
	}

	args := append(make([]dispatch.Value, 0, 12), c.Args...)
	for i, v := range args {
		switch {
		case v.Kind() == dispatch.KindTensor || v.Kind() == dispatch.KindTensors:
			args[i] = v.MapTensors(func(t *tensor.Tensor) *tensor.Tensor {
				return c.Context().Adopt(storages.toCPU(t))
			})
		case v.Kind() == dispatch.KindDevice && v.Device() == c.Device:
			args[i] = dispatch.Device(tensor.CPU)
		case v.Kind() == dispatch.KindDevice:
			device = Open(c, v.Device())
		}
	}
	results, err := c.Context().Unwrapped(c.Op, args)
	if err != nil {
		return err
	}

	for i, v := range c.Args {
		if !writes(c, i) {
			continue
		}
		if v.Tensor() != nil {
			storages.writeBack(c, v.Tensor(), args[i].Tensor())
		}
		for j, t := range v.Tensors() {
			if t != nil {
				storages.writeBack(c, t, args[i].Tensors()[j])
			}
		}
	}
	for i, r := range results {
		if !c.Op.Schema().Returns[i].Written {
			c.Results[i] = r.MapTensors(func(t *tensor.Tensor) *tensor.Tensor {
				return c.Context().Adopt(storages.fromCPU(t, device.pool))
			})
		}
	}
	return nil
}

// writes reports whether c may write argument i. Norms update their
// running statistics in training, although PyTorch's schemas do not mark them.
func writes(c *dispatch.Call, i int) bool {
	schema := c.Op.Schema()
	if a := &schema.Args[i]; a.Written || a.Name != "running_mean" && a.Name != "running_var" {
		return a.Written
	}
	training := max(schema.Index("training"), schema.Index("use_input_stats"))
	return training >= 0 && c.Args[training].Bool()
}

// A replica is a copy, on the CPU, of the part of one storage that the arguments reach.
type replica struct {
	span
	original, copy *tensor.Tensor // a view of each
}

// replicas keep the aliasing of arguments: those that share a storage share its replica.
type replicas []replica

// reach appends a replica, not yet copied, for each storage among the arguments.
func reach(c *dispatch.Call, list replicas) replicas {
	for i, v := range c.Args {
		a := &c.Op.Schema().Args[i]
		for t := range v.EachTensor {
			r := list.of(t)
			if r == nil {
				list = append(list, replica{span: noSpan, original: t})
				r = &list[len(list)-1]
			}
			// An operator may look past a view's extent if it can resize it, or return another view.
			if offset, n := extentOf(t); a.Alias != "" && (!a.Written || n == 0) {
				r.add(0, t.StorageSize())
			} else {
				r.add(min(offset, t.StorageSize()), n)
			}
		}
	}
	return list
}

func (list replicas) of(t *tensor.Tensor) *replica {
	for i := range list {
		if list[i].original.SharesStorage(t) {
			return &list[i]
		}
	}
	return nil
}

// extentOf returns the range of bytes in its storage that t reaches.
func extentOf(t *tensor.Tensor) (offset, n int) {
	sizes, strides, first := t.Layout()
	return first * t.DType().Size(), tensor.Span(sizes, strides) * t.DType().Size()
}

// toCPU returns the view of t's replica that stands for t.
func (list replicas) toCPU(t *tensor.Tensor) *tensor.Tensor {
	r := list.of(t)
	sizes, strides, offset := t.Layout()
	return must(r.copy.ViewAs(t.DType(), sizes, strides, offset-r.from/t.DType().Size()))
}

// writeBack gives a written argument the layout and the elements of the view that stood for it.
func (list replicas) writeBack(c *dispatch.Call, t, copied *tensor.Tensor) {
	r := list.of(t)
	sizes, strides, offset := copied.Layout()
	offset += r.from / t.DType().Size()
	if oldSizes, oldStrides, oldOffset := t.Layout(); offset != oldOffset ||
		!slices.Equal(sizes, oldSizes) || !slices.Equal(strides, oldStrides) {
		Check(t.Resize(sizes, strides, offset))
	}
	e := On(c, t.Pool())
	e.putBack(e.Operand(t), On(c, copied.Pool()).Operand(copied))
}

// fromCPU returns a result on a device: as a view of an argument if it is one of that argument's replica.
func (list replicas) fromCPU(t *tensor.Tensor, pool *tensor.Pool) *tensor.Tensor {
	for _, r := range list {
		if r.copy.SharesStorage(t) && r.original.Pool() == pool {
			sizes, strides, offset := t.Layout()
			return must(r.original.ViewAs(t.DType(), sizes, strides, offset+r.from/t.DType().Size()))
		}
	}
	return must(pool.Mirror(t))
}
