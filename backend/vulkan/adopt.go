package vulkan

import (
	"fmt"
	"sync/atomic"

	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

var presenting atomic.Bool

// EnablePresenting gives [api.Options.Present] to the devices that are first used after it. Package window calls it.
func EnablePresenting() { presenting.Store(true) }

// Adopt is like [Open], for a Vulkan device that the program already has. See [api.Adopt] for what that needs.
func Adopt(handles api.Handles, options api.Options) (*Device, error) {
	return over(api.Adopt(handles, options))
}

// Wrap returns a tensor over memory of a device, such as a buffer from [api.Device.Import], without a copy.
// Nil strides mean row-major. The memory stays the caller's, and must outlast the tensor and its views.
func Wrap(device string, memory api.Range, dtype tensor.DType, sizes, strides []int) (*tensor.Tensor, error) {
	tag, err := tensor.ParseDevice(device)
	if err != nil {
		return nil, err
	}
	runtime, err := Runtime(tag)
	if err != nil {
		return nil, err
	}
	_, offset, err := runtime.Buffer(memory)
	if err != nil {
		return nil, err
	}
	if offset%api.Alignment != 0 {
		return nil, fmt.Errorf("vulkan: %w: the memory starts %d bytes into its buffer, which is not a multiple of %d",
			api.ErrInvalid, offset, api.Alignment)
	}
	pool, err := backend.Open(tag)
	if err != nil {
		return nil, err
	}
	return pool.Wrap(&block{Range: memory}, dtype, sizes, strides)
}
