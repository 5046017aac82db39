package vulkan

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

func (r drawer) float() tensor.DType {
	return pick(r, tensor.Float32, tensor.Float32, tensor.Float16, tensor.BFloat16)
}

// closeIn allows for sums in another order, and for the rounding of a 16-bit result the other way.
func closeIn(dtype tensor.DType) tolerance {
	if dtype.IsHalf() {
		return within(1.0/128, 1e-5)
	}
	return within(2e-5, 1e-5)
}

// agreeIfTaken is agree, for a job that either device may leave to shared code.
func agreeIfTaken(t *testing.T, d *Device, r drawer, job backend.Job, near tolerance) {
	t.Helper()
	if r.IntN(3) == 0 {
		plain := *d.info
		plain.Features &^= api.SubgroupSizeControl
		d.info = &plain
	}
	m := newMirror(t, d)
	defer m.free()
	mirrored := m.job(job)
	err := errors.Join(backend.Run(d, mirrored), backend.Run(new(cpu.Device), job))
	if errors.Is(err, backend.ErrDeclined) {
		t.Skip("declined")
	} else if err != nil {
		t.Fatal(err)
	}
	m.compare(job, near)
}

func (r drawer) fusedSizes() []int {
	length := pick(r, 5, 64, 384, 1001, 4096, 9000, 40000)
	return pick(r, []int{1 + r.count()/length, length}, r.sizes(2, r.count()), r.sizes(4, r.count()))
}

func TestSoftmax(t *testing.T) {
	forSeeds(t, 4, func(t *testing.T, d *Device, r drawer) {
		dtype, sizes := r.float(), r.fusedSizes()
		value := func() tensor.Scalar {
			if n := r.IntN(30000); n < 3000 {
				return tensor.FloatScalar([]float64{math.NaN(), math.Inf(1), math.Inf(-1)}[min(n, 2)])
			}
			return tensor.FloatScalar(100 + 3*r.NormFloat64())
		}
		job := &backend.Softmax{Log: r.IntN(2) == 0}
		job.In = r.operand(dtype, sizes, pick(r, dense, r.inputLayout()), value)
		job.Out = r.operand(pick(r, dtype, r.float()), sizes, pick(r, dense, r.outputLayout()), r.whole)
		agreeIfTaken(t, d, r, job, closeIn(job.Out.DType))
	})
}

func TestNorm(t *testing.T) {
	forSeeds(t, 4, func(t *testing.T, d *Device, r drawer) {
		dtype, sizes := r.float(), r.fusedSizes()
		job := &backend.Norm{Kept: 1 + r.IntN(len(sizes)-1), Epsilon: 1e-2, RMS: r.IntN(3) == 0}
		job.In = r.operand(dtype, sizes, pick(r, dense, r.outputLayout()), r.normal)
		job.Out = r.operand(dtype, sizes, pick(r, dense, r.outputLayout()), r.whole)
		for _, o := range []*backend.Operand{&job.Weight, &job.Bias} {
			if r.IntN(3) > 0 {
				*o = r.operand(r.float(), sizes, broadcast, r.normal)
			}
		}
		for _, o := range []*backend.Operand{&job.Mean, &job.Rstd} {
			if r.IntN(2) > 0 {
				*o = r.operand(tensor.Float32, sizes[:job.Kept], r.outputLayout(), r.whole)
			}
		}
		if r.IntN(2) == 0 {
			var b expr.Builder
			x := b.Input(tensor.Float32).Load()
			b.Store(x.Max(b.Param(tensor.Float32)).Add(b.Input(dtype).Load()), dtype)
			job.Epilogue = backend.Epilogue{
				Program: b.Program(), Params: []tensor.Scalar{r.whole()},
				In: []backend.Operand{{}, r.operand(dtype, sizes, r.inputLayout(), r.normal)},
			}
		}
		agreeIfTaken(t, d, r, job, closeIn(dtype))
	})
}

func TestPool(t *testing.T) {
	forSeeds(t, 4, func(t *testing.T, d *Device, r drawer) {
		job := &backend.Pool{Max: r.IntN(2) == 0, CountPadding: r.IntN(2) == 0, Divisor: pick(r, 0, 0, 4)}
		dtype := pick(r, r.float(), r.float(), tensor.Int64, tensor.Float64)
		sizes := []int{1 + r.IntN(2), pick(r, 3, 16, 24), pick(r, 1, 5), 7 + r.IntN(30), 7 + r.IntN(30)}
		pooled := slices.Clone(sizes)
		for i, size := range sizes[spatialDim:] {
			kernel := min(pick(r, 1, 2, 3, 3, 4), size)
			job.Kernel[i], job.Stride[i], job.Padding[i], job.Dilation[i] = kernel, 1+r.IntN(2), r.IntN(kernel/2+1), 1
			if job.Max && i > 0 {
				job.Dilation[i] += r.IntN(2)
			}
			pooled[spatialDim+i] = (size+2*job.Padding[i]-(kernel-1)*job.Dilation[i]-1)/job.Stride[i] + 1
		}
		channelsLast := r.IntN(2) == 0
		image := func(dtype tensor.DType, n []int, value func() tensor.Scalar) backend.Operand {
			o := r.operand(dtype, n, pick(r, dense, dense, shifted), value)
			if channelsLast {
				o.Strides = []int{o.Strides[0], 1, n[1] * n[3] * n[4], n[1] * n[4], n[1]}
			}
			return o
		}
		value := r.whole
		if job.Max {
			value = r.awkward(dtype)
		}
		job.In, job.Out = image(dtype, sizes, value), image(dtype, pooled, r.whole)
		if job.Max && r.IntN(2) == 0 {
			job.Indices = image(tensor.Int64, pooled, r.whole)
		}
		agreeIfTaken(t, d, r, job, within(2e-7, 0))
	})
}
