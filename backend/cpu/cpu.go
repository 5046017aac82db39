// Package cpu is the backend for the host's processor, in Go and Go assembly.
//
// Importing it registers the device "cpu". It uses AVX-512 or AVX2 where the processor has them, and
// as many threads as GOMAXPROCS allows. Setting ATEN_CPU to portable, avx2 or avx512 chooses the instruction set.
package cpu

import (
	"fmt"
	"runtime"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/isa"
	"github.com/aten/aten/backend/cpu/internal/parallel"
	"github.com/aten/aten/backend/cpu/internal/pointwise"
	"github.com/aten/aten/backend/cpu/internal/reduce"
	"github.com/aten/aten/backend/cpu/internal/rows"
	"github.com/aten/aten/backend/cpu/internal/scatter"
)

func init() { backend.Register("cpu", open) }

// Device is the host's processor. Its blocks are of type *tensor.HostBlock, and its
// primitives have finished when they return. The zero Device is ready to use.
type Device struct{}

func open(index int) (*Device, error) {
	if index != 0 {
		return nil, fmt.Errorf("%w: there is only cpu:0", backend.ErrNoDevice)
	}
	if err := isa.Err(); err != nil {
		return nil, err
	}
	return &Device{}, nil
}

// Synchronize implements [backend.Device]. Nothing is ever queued.
func (*Device) Synchronize() error { return nil }

// Describe implements [backend.Describer].
func (*Device) Describe() (name string, features []string) {
	return runtime.GOARCH + " processor", []string{isa.Current().String(), fmt.Sprint(parallel.Width(), " threads")}
}

// Pointwise implements [backend.Pointwiser].
func (*Device) Pointwise(job *backend.Pointwise) error { return pointwise.Run(job) }

// Reduce implements [backend.Reducer].
func (*Device) Reduce(job *backend.Reduce) error { return reduce.Run(job) }

// Scan implements [backend.Scanner].
func (*Device) Scan(job *backend.Scan) error { rows.Scan(job); return nil }

// Sort implements [backend.Sorter].
func (*Device) Sort(job *backend.Sort) error { rows.Sort(job); return nil }

// Scatter implements [backend.Scatterer].
func (*Device) Scatter(job *backend.Scatter) error { scatter.Run(job); return nil }

// Softmax implements [backend.Softmaxer].
func (*Device) Softmax(job *backend.Softmax) error { return rows.Softmax(job) }

// Norm implements [backend.Normalizer].
func (*Device) Norm(job *backend.Norm) error { return rows.Norm(job) }
