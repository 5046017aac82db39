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

// scatterAlongRows draws a job in which each row of values goes to that many targets of its own, or to none.
func (r drawer) scatterAlongRows(op backend.Combiner, in backend.Operand, targets int,
	old func() tensor.Scalar,
) *backend.Scatter {
	out := r.operand(in.DType, []int{in.Sizes[0] * targets}, dense, old)
	out.Sizes, out.Strides, out.Window = in.Sizes, []int{targets, 0}, in.Sizes[0]*targets
	offset := func() tensor.Scalar { return tensor.IntScalar(int64(r.IntN(targets+1) - 1)) }
	return &backend.Scatter{
		Op: op, In: in, Out: out, Distinct: 1, Offsets: r.operand(tensor.Int64, in.Sizes, dense, offset),
	}
}

func TestLastWriteToARowWins(t *testing.T) {
	forSeeds(t, 2, func(t *testing.T, d *Device, r drawer) {
		d.busy, d.maxSteps = 1, 32
		dtype := r.dtype()
		in := r.operand(dtype, []int{5, 1000 + r.IntN(3000)}, dense, r.awkward(dtype))
		agree(t, d, r.scatterAlongRows(backend.Replace, in, pick(r, 7, 3000, 50000), r.whole), nil)
	})
}

func TestIntegerSumsCarry(t *testing.T) {
	forSeeds(t, 2, func(t *testing.T, d *Device, r drawer) {
		for _, dtype := range []tensor.DType{tensor.Int32, tensor.Int64} {
			in := r.operand(dtype, []int{3, 6000 + r.IntN(3000)}, dense, func() tensor.Scalar {
				return tensor.IntScalar(r.Int64()).To(dtype)
			})
			agree(t, d, r.scatterAlongRows(backend.Sum, in, pick(r, 7, 3000), r.whole), nil)
		}
	})
}

func TestScatteredExtremes(t *testing.T) {
	forSeeds(t, 1, func(t *testing.T, d *Device, r drawer) {
		for _, dtype := range []tensor.DType{tensor.Float32, tensor.Int32} {
			for _, op := range []backend.Combiner{backend.Max, backend.Min} {
				in := r.operand(dtype, []int{3, 3000}, dense, r.awkward(dtype))
				agree(t, d, r.scatterAlongRows(op, in, 1000, r.awkward(dtype)), within(0, 0))
			}
		}
	})
}

func TestScatterSortsRowsInPieces(t *testing.T) {
	d, r := testDevice(t), newDrawer(0)
	d.maxItems, d.small = 1<<14, 0
	in := r.operand(tensor.Float32, []int{9, 700}, dense, r.whole)
	agree(t, d, r.scatterAlongRows(backend.Sum, in, 50, r.whole), nil)
}
