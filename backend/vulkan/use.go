package vulkan

//go:generate go run ../../codegen/spirvgen testdata

import (
	"fmt"

	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// Runtime returns the runtime behind a Vulkan device, opening it if need be: for its features, statistics and profiles.
// The caller must not close it.
func Runtime(device tensor.Device) (*api.Device, error) {
	pool, err := backend.Open(device)
	if err != nil {
		return nil, err
	}
	d, ok := pool.Memory().(*Device)
	if !ok {
		return nil, fmt.Errorf("%w: %v is not a Vulkan device", tensor.ErrDevice, device)
	}
	return d.runtime, nil
}

// Use calls f with the runtime of some tensors, which must be on one Vulkan device, and with the memory of each from
// its first element to its last. Jobs that f dispatches are ordered with the operators before and after them. The
// memory is theirs to use even if the tensors are released meanwhile, but f must not keep it.
func Use(f func(runtime *api.Device, memory []api.Range) error, tensors ...*tensor.Tensor) error {
	var d *Device
	memory := make([]api.Range, len(tensors))
	for i, t := range tensors {
		pin, err := t.Pin()
		if err != nil {
			return fmt.Errorf("vulkan: tensor %d: %w", i, err)
		}
		defer pin.Unpin()
		owner, ok := t.Pool().Memory().(*Device)
		if !ok || d != nil && owner != d {
			return fmt.Errorf("%w: tensor %d is on %v; want one Vulkan device", tensor.ErrDevice, i, t.Device())
		}
		d = owner
		if sizes, strides, offset := t.Layout(); t.Numel() > 0 {
			memory[i] = rangeOf(pin.Block(), offset*t.DType().Size(), tensor.Span(sizes, strides)*t.DType().Size())
		}
	}
	if d == nil {
		return fmt.Errorf("%w: there is no tensor to take it from", tensor.ErrDevice)
	}
	return d.translate(f(d.runtime, memory))
}
