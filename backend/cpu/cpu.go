// Package cpu is the backend for the host's processor, in Go and Go assembly.
//
// Importing it registers the device "cpu". It uses AVX-512, AVX2 or NEON where the processor has them, and as many
// threads as GOMAXPROCS allows. Setting ATEN_CPU to portable, avx2, avx512 or neon chooses the instruction set.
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
type Device struct{ threads parallel.Limit }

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
func (d *Device) Describe() (name string, features []string) {
	return runtime.GOARCH + " processor", []string{isa.Current().String(), fmt.Sprint(d.threads.Width(), " threads")}
}

// WithThreads implements [backend.Threader]. An n below 1 lifts the limit.
func (*Device) WithThreads(n int) backend.Device { return &Device{parallel.Limit(n)} }

// Pointwise implements [backend.Pointwiser].
func (d *Device) Pointwise(job *backend.Pointwise) error { return pointwise.Run(job, d.threads) }

// Reduce implements [backend.Reducer].
func (d *Device) Reduce(job *backend.Reduce) error { return reduce.Run(job, d.threads) }

// Scan implements [backend.Scanner].
func (d *Device) Scan(job *backend.Scan) error { return rows.Scan(job, d.threads) }

// Sort implements [backend.Sorter].
func (d *Device) Sort(job *backend.Sort) error { return rows.Sort(job, d.threads) }

// Scatter implements [backend.Scatterer].
func (d *Device) Scatter(job *backend.Scatter) error { return scatter.Run(job, d.threads) }

// Softmax implements [backend.Softmaxer].
func (d *Device) Softmax(job *backend.Softmax) error { return rows.Softmax(job, d.threads) }

// Norm implements [backend.Normalizer].
func (d *Device) Norm(job *backend.Norm) error { return rows.Norm(job, d.threads) }
