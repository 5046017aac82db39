package vulkan

import (
	"math"
	"testing"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// scatterJob draws a job that scatters each of some rows into a row of its own.
func (r drawer) scatterJob() *backend.Scatter {
	job := &backend.Scatter{Op: pick(r, r.combiner(), r.combiner(), backend.Replace)}
	dtype, sizes := r.dtype().Wide(), r.sizes(3, r.count())
	rows, targets := r.IntN(3), pick(r, 1, 3, 1000)
	if r.IntN(3) == 0 { // many rows, as of an embedding
		sizes = []int{3, 1 + r.IntN(30), 5}
		sizes[rows] = 257 + r.IntN(100)
	}
	job.In = r.operand(dtype, sizes, r.inputLayout(), r.valuesFor(job.Op, dtype))
	job.Offsets = r.operand(tensor.Int64, sizes, r.inputLayout(), func() tensor.Scalar {
		return tensor.IntScalar(pick(r, int64(r.IntN(targets)), int64(r.IntN(targets)), -1, math.MaxInt64))
	})
	job.Offsets.Strides[rows] *= r.IntN(2)
	job.Out = r.operand(dtype, []int{sizes[rows] * targets}, dense, r.valuesFor(job.Op, dtype))
	job.Out.Sizes, job.Out.Strides, job.Out.Window = sizes, make([]int, 3), sizes[rows]*targets
	job.Out.Strides[rows], job.Distinct = targets, uint64(min(r.IntN(4), 1))<<rows
	return job
}

func TestScatter(t *testing.T) {
	forSeeds(t, 6, func(t *testing.T, d *Device, r drawer) { agree(t, d, r.scatterJob(), within(0, 0)) })
}

func TestLastWriteToARowWins(t *testing.T) {
	forSeeds(t, 2, func(t *testing.T, d *Device, r drawer) {
		d.busy, d.maxSteps = 1, 32
		dtype, sizes, targets := r.dtype(), []int{5, 1000 + r.IntN(3000)}, pick(r, 7, 3000, 50000)
		out := r.operand(dtype, []int{sizes[0] * targets}, dense, r.whole)
		out.Sizes, out.Strides, out.Window = sizes, []int{targets, 0}, sizes[0]*targets
		agree(t, d, &backend.Scatter{
			Op: backend.Replace, In: r.operand(dtype, sizes, dense, r.awkward(dtype)), Out: out, Distinct: 1,
			Offsets: r.operand(tensor.Int64, sizes, dense, func() tensor.Scalar {
				return tensor.IntScalar(int64(r.IntN(targets+1) - 1))
			}),
		}, nil)
	})
}

func TestIntegerSumsCarry(t *testing.T) {
	forSeeds(t, 2, func(t *testing.T, d *Device, r drawer) {
		for _, dtype := range []tensor.DType{tensor.Int32, tensor.Int64} {
			sizes, targets := []int{3, 6000 + r.IntN(3000)}, pick(r, 7, 3000)
			out := r.operand(dtype, []int{sizes[0] * targets}, dense, r.whole)
			out.Sizes, out.Strides, out.Window = sizes, []int{targets, 0}, sizes[0]*targets
			agree(t, d, &backend.Scatter{
				Op: backend.Sum, Out: out, Distinct: 1,
				In: r.operand(dtype, sizes, dense, func() tensor.Scalar {
					return tensor.IntScalar(r.Int64()).To(dtype)
				}),
				Offsets: r.operand(tensor.Int64, sizes, dense, func() tensor.Scalar {
					return tensor.IntScalar(int64(r.IntN(targets+1) - 1))
				}),
			}, nil)
		}
	})
}
