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

// An Outcome is what a call did.
type Outcome struct {
	// Err is the call's error. The other fields are set if it is nil.
	Err error
	Out []Value
	// Storages has the contents of each storage after the call. They, and the data
	// of the results, are nil on a device that has no data.
	Storages [][]byte
}

// Run makes the call on a device, through s, and checks what it did. See [Case.Check] for the error.
func (c *Case) Run(s *aten.Scope, device string) error {
	got, err := c.Observe(s, device)
	if err != nil {
		return err
	}
	return c.Check(got)
}

// Observe makes the call on a device, through s, and returns what it did, whether it succeeded or
// not. The error is for a call that could not be set up, or whose results could not be read.
func (c *Case) Observe(s *aten.Scope, device string) (*Outcome, error) {
	call, err := c.Load(device)
	if err != nil {
		return nil, err
	}
	defer call.Release()
	results, err := s.Context().Call(call.Op, call.Args...)
	if err != nil {
		return &Outcome{Err: err}, nil
	}
	defer releaseAll(results)
	return Capture(results, call.Storages, call.resultDevice)
}

func releaseAll(values []dispatch.Value) {
	for _, v := range values {
		for t := range v.EachTensor {
			t.Release()
		}
	}
}

// A Call is a case whose tensors are on a device.
type Call struct {
	Op       *aten.Operator
	Args     []any          // for Op.Call
	Storages []*aten.Tensor // a view of each

	device, resultDevice tensor.Device
	views                []*aten.Tensor
}

// Load copies the storages of c to a device, and makes its arguments. The caller releases the Call.
func (c *Case) Load(device string) (*Call, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	op, err := aten.Lookup(c.Op)
	if err != nil {
		return nil, err
	}
	pool, err := aten.Pool(device)
	if err != nil {
		return nil, err
	}
	call := &Call{Op: op, device: pool.Device(), resultDevice: pool.Device()}
	if err := call.load(c, pool); err != nil {
		call.Release()
		return nil, err
	}
	return call, nil
}

// Release releases the arguments.
func (call *Call) Release() {
	for _, t := range slices.Concat(call.Storages, call.views) {
		t.Release()
	}
}

func (call *Call) load(c *Case, pool *tensor.Pool) error {
	for _, s := range c.Storages {
		t, err := pool.FromBytes(s.DType, s.Data, []int{s.Len()})
		if err != nil {
			return err
		}
		call.Storages = append(call.Storages, t)
	}
	for _, v := range c.Args {
		arg, err := call.argument(v)
		if err != nil {
			return err
		}
		call.Args = append(call.Args, arg)
	}
	schema := call.Op.Schema()
	at := schema.Index("device")
	unplaced := at >= len(c.Args) && len(call.views) == 0 && c.Kwargs["device"].IsNone()
	for name, v := range c.Kwargs {
		arg, err := call.argument(v)
		if err != nil {
			return err
		}
		if name != "device" || !unplaced {
			call.Args = append(call.Args, aten.Kw(name, arg))
		}
	}
	if unplaced {
		call.Args = append(call.Args, aten.Kw("device", call.device))
	}
	return nil
}

func (call *Call) argument(v Value) (_ dispatch.Value, err error) {
	switch {
	case v.Tensor != nil:
		t, err := call.view(v.Tensor)
		return dispatch.Tensor(t), err
	case v.Tensors != nil:
		list := make([]*aten.Tensor, len(v.Tensors))
		for i := 0; i < len(list) && err == nil; i++ {
			list[i], err = call.view(v.Tensors[i])
		}
		return dispatch.Tensors(list), err
	case v.Plain.Kind() == dispatch.KindDevice && v.Plain.Device() == tensor.CPU:
		return dispatch.Device(call.device), nil
	case v.Plain.Kind() == dispatch.KindDevice:
		call.resultDevice = v.Plain.Device()
	}
	return v.Plain, nil
}

func (call *Call) view(t *Tensor) (*aten.Tensor, error) {
	if t == nil {
		return nil, nil
	}
	view, err := call.Storages[t.View.Storage].View(t.Shape, t.View.Stride, t.View.Offset)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrFormat, err)
	}
	call.views = append(call.views, view)
	return view, nil
}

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
