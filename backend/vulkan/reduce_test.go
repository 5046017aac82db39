package vulkan

import (
	"testing"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

func (r drawer) reduceJob() *backend.Reduce {
	dtype, sizes := r.dtype(), r.sizes(pick(r, 2, 2, 3, 4, 12), r.count())
	job := &backend.Reduce{Op: r.combiner(), Kept: 1 + r.IntN(len(sizes)-1)}
	if r.IntN(5) == 0 {
		sizes, job.Kept = append([]int{1}, sizes...), 1
	}
	job.Program = expr.Copy(dtype, dtype)
	job.In = []backend.Operand{r.operand(dtype, sizes, r.inputLayout(), r.valuesFor(job.Op, dtype))}
	job.Out = r.operand(pick(r, dtype, dtype.Wide()), sizes[:job.Kept], r.outputLayout(), r.whole)
	if job.Op == backend.Sum && dtype.IsFloat() {
		job.Divisor = pick(r, 0.0, 4)
	}
	if job.Op >= backend.Max && r.IntN(3) > 0 {
		job.Indices = r.operand(tensor.Int64, job.Out.Sizes, r.outputLayout(), r.whole)
	}
	return job
}

func TestReduce(t *testing.T) {
	forSeeds(t, 8, func(t *testing.T, d *Device, r drawer) { agree(t, d, r.reduceJob(), within(0, 0)) })
}

// The sum is longer than any loop of lavapipe's, and than float32 can add up term by term.
func TestLongSumIsAccurate(t *testing.T) {
	r, sizes := newDrawer(0), []int{1, 1 << 21}
	in := r.operand(tensor.Float32, []int{1, 1}, dense, func() tensor.Scalar { return tensor.FloatScalar(0.1) })
	in.Sizes, in.Strides = sizes, []int{0, 0}
	agree(t, testDevice(t), &backend.Reduce{
		Map:  backend.Map{Program: expr.Copy(tensor.Float32, tensor.Float32), In: []backend.Operand{in}},
		Kept: 1, Out: r.operand(tensor.Float32, sizes[:1], dense, r.whole),
	}, within(5e-7, 0))
}
