package vulkan

import (
	"slices"
	"testing"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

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
