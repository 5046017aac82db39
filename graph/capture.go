package graph

import (
	"context"
	"fmt"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/scope"
	"github.com/aten/aten/tensor"
)

// A Func computes tensors from tensors, by calling operators through s.
type Func func(s *scope.Scope, inputs []*tensor.Tensor) []*tensor.Tensor

// A Function is a captured [Func]. It is safe for concurrent use.
type Function struct{ program *Program }

// Capture returns a version of f for a device, such as "cpu" or "vulkan", that runs as fused and replayed jobs.
//
// f is called once for each signature of inputs, on tensors that have layouts and no data, and it is an
// [ErrReadsData] for it to read any. Only its calls through s are repeated, with the numbers that they had then.
// If it draws random numbers, or needs a backend's own kernel or the fallback, it is called in every run instead.
//
// f may close over tensors of the device, and each run sees and changes them as they then
// are. Those that never change may be listed as constants, which lets them be folded and packed.
func Capture(device string, f Func, constants ...*tensor.Tensor) (*Function, error) {
	tag, err := tensor.ParseDevice(device)
	if err != nil {
		return nil, err
	}
	pool, err := backend.Open(tag)
	if err != nil {
		return nil, err
	}
	var b Builder
	results := b.Node("", []Ref{b.Input()}, 1, func(s *scope.Scope, in, out []dispatch.Value) error {
		out[0] = dispatch.Tensors(f(s, in[0].Tensors()))
		return nil
	})
	p := Compile(b.Graph(results...), pool, nil)
	p.captured = true
	for i, t := range constants {
		if err = onDevice(t, tag); err == nil {
			t, err = t.Alias()
		}
		if err != nil {
			p.Close()
			return nil, fmt.Errorf("constant %d: %w", i, err)
		}
		p.store.add(t).needed = true
	}
	return &Function{p}, nil
}

func onDevice(t *tensor.Tensor, device tensor.Device) error {
	if t.Live() && t.Device() != device {
		return fmt.Errorf("%w: it is on %v, and the function was captured for %v", tensor.ErrDevice, t.Device(), device)
	}
	return nil
}

// Run has the effect of calling the function with s, which owns the results. An error is returned and not kept in s.
func (f *Function) Run(ctx context.Context, s *scope.Scope, inputs ...*tensor.Tensor) ([]*tensor.Tensor, error) {
	for i, t := range inputs {
		if err := onDevice(t, f.program.pool.Device()); err != nil {
			return nil, fmt.Errorf("input %d: %w", i, err)
		}
	}
	results, err := f.program.Run(ctx, s, dispatch.Tensors(inputs))
	if err != nil {
		return nil, err
	}
	return results[0].Tensors(), nil
}

// Close frees the function's plans, once the runs that are under way have ended.
func (f *Function) Close() { f.program.Close() }
