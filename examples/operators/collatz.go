package main

import (
	_ "embed"
	"errors"
	"fmt"

	"github.com/aten/aten"
	"github.com/aten/aten/api"
	"github.com/aten/aten/backend/vulkan"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/with"
)

//go:generate glslc --target-env=vulkan1.2 -O collatz.comp -o collatz.spv

//go:embed collatz.spv
var collatzSPIRV []byte

const (
	maxSteps  = 1000
	groupSize = 64 // as in the shader
)

// defineCollatz adds an operator that loops, and so cannot be a formula: it counts the Collatz steps
// from each element to 1, in 32 bits. It has a kernel for two backends. Any other gets the CPU's.
func defineCollatz() error {
	shader, err := api.NewShader("collatz", collatzSPIRV)
	if err != nil {
		return err
	}
	if _, err := aten.Define("mylib::collatz(Tensor n) -> Tensor", nil); err != nil {
		return err
	}
	onVulkan := func(s *aten.Scope, n *aten.Tensor) (*aten.Tensor, error) { return collatzOnVulkan(s, shader, n) }
	_, errCPU := aten.Register("mylib::collatz", "cpu", collatzOnCPU)
	_, errVulkan := aten.Register("mylib::collatz", "vulkan", onVulkan)
	return errors.Join(errCPU, errVulkan)
}

// prepare checks the argument, and returns it in row-major order with a tensor for the result.
func prepare(s *aten.Scope, n *aten.Tensor) (numbers, steps *aten.Tensor, err error) {
	if n.DType() != aten.Int32 {
		return nil, nil, fmt.Errorf("%w: want int32, got %v", aten.ErrDType, n.DType())
	}
	return s.Contiguous(n), s.EmptyLike(n, with.MemoryFormat(tensor.Contiguous)), s.Err()
}

func collatzOnCPU(s *aten.Scope, n *aten.Tensor) (*aten.Tensor, error) {
	numbers, steps, err := prepare(s, n)
	if err != nil {
		return nil, err
	}
	values, err := aten.ToSlice[int32](numbers)
	if err != nil {
		return nil, err
	}
	return steps, tensor.Borrow(steps, func(steps []int32) {
		for i, value := range values {
			steps[i] = 0
			for n := uint32(value); n > 1 && steps[i] < maxSteps; steps[i]++ {
				if n%2 == 0 {
					n /= 2
				} else {
					n = 3*n + 1
				}
			}
		}
	})
}

func collatzOnVulkan(s *aten.Scope, shader *api.Shader, n *aten.Tensor) (*aten.Tensor, error) {
	count := n.Numel()
	if count == 0 || count > 1<<28 {
		return nil, aten.ErrDeclined // the CPU's kernel takes what the shader cannot index
	}
	numbers, steps, err := prepare(s, n)
	if err != nil {
		return nil, err
	}
	return steps, vulkan.Use(func(device *api.Device, memory []api.Range) error {
		return device.Dispatch(&api.Job{
			Pipeline: device.Pipeline(api.Kernel{Shader: shader}),
			Groups:   api.Grid(int64(count+groupSize-1) / groupSize),
			Push:     api.Words{}.Uint64(memory[0].Address).Uint64(memory[1].Address).Uint32(uint32(count), maxSteps),
			Reads:    memory[:1],
			Writes:   memory[1:],
		})
	}, numbers, steps)
}
