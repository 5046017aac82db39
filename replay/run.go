package replay

import (
	"fmt"
	"slices"

	"github.com/aten/aten"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/internal/lower"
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
	// Fallbacks counts the call's uses of the CPU fallback.
	Fallbacks int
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
	if c.Guard {
		defer s.Use(lower.Intercept(runGuarded))()
	}
	results, err := call.Do(s)
	if err != nil {
		return &Outcome{Err: err}, nil
	}
	defer Release(results)
	got, err := Capture(results, call.storages, call.resultDevice)
	if err == nil {
		got.Fallbacks = call.fallbacks
	}
	return got, err
}

// Release releases the tensors among the results of a call.
func Release(results []aten.Value) {
	for _, v := range results {
		for t := range v.EachTensor {
			t.Release()
		}
	}
}

// A Call is a case whose tensors are on a device.
type Call struct {
	steps                []loadedStep
	random               *Stream
	storages, views      []*aten.Tensor // storages has a view of each
	device, resultDevice tensor.Device
	fallbacks            int // of the last step taken
}

type loadedStep struct {
	op   *aten.Operator
	args []any
}

// Load copies the storages of c to a device, and makes its arguments. The caller releases the Call.
func (c *Case) Load(device string) (*Call, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	pool, err := aten.Pool(device)
	if err != nil {
		return nil, err
	}
	call := &Call{random: c.Random, device: pool.Device(), resultDevice: pool.Device()}
	if err := call.load(c, pool); err != nil {
		call.Release()
		return nil, err
	}
	return call, nil
}

// Do takes the steps through s, which owns their results, and returns those of the last.
// The steps before the last only set the scene, and may use the CPU fallback even if s forbids it.
func (call *Call) Do(s *aten.Scope) (results []aten.Value, err error) {
	if call.random != nil {
		g := tensor.NewGenerator(uint64(call.random.Key))
		g.Reserve(int(call.random.Counter))
		defer s.SetGenerator(s.Context().Generator())
		s.SetGenerator(g)
	}
	x, last := s.Context(), len(call.steps)-1
	forbidden := x.FallbackForbidden()
	for i, step := range call.steps {
		x.ForbidFallback(forbidden && i == last)
		before := x.Fallbacks()
		results, err = x.Call(step.op, step.args...)
		if call.fallbacks = x.Fallbacks() - before; err != nil {
			break
		}
	}
	x.ForbidFallback(forbidden)
	return results, err
}

// Release releases the arguments.
func (call *Call) Release() {
	for _, t := range slices.Concat(call.storages, call.views) {
		t.Release()
	}
}

func (call *Call) load(c *Case, pool *tensor.Pool) error {
	for _, s := range c.Storages {
		t, err := pool.FromBytes(s.DType, s.Data, []int{s.Len()})
		if err != nil {
			return err
		}
		call.storages = append(call.storages, t)
	}
	for _, step := range c.Steps() {
		op, err := aten.Lookup(step.Op)
		if err != nil {
			return err
		}
		args, err := call.arguments(op.Schema(), step)
		if err != nil {
			return err
		}
		call.steps = append(call.steps, loadedStep{op, args})
	}
	return nil
}

func (call *Call) arguments(schema *dispatch.Schema, step Step) (args []any, _ error) {
	views := len(call.views)
	for _, v := range step.Args {
		arg, err := call.argument(v)
		if err != nil {
			return nil, err
		}
		args = append(args, arg)
	}
	isFactory := schema.Index("device") >= len(args) && len(call.views) == views
	for name, v := range step.Kwargs {
		arg, err := call.argument(v)
		if err != nil {
			return nil, err
		}
		if name != "device" || !isFactory || !v.IsNone() {
			args = append(args, aten.Kw(name, arg))
		}
	}
	if isFactory && step.Kwargs["device"].IsNone() {
		args = append(args, aten.Kw("device", call.device))
	}
	return args, nil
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
	view, err := call.storages[t.View.Storage].View(t.Shape, t.View.Stride, t.View.Offset)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrFormat, err)
	}
	call.views = append(call.views, view)
	return view, nil
}
