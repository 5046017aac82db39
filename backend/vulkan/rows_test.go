package vulkan

import (
	"math"
	"testing"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// closeIn allows for sums in another order, and for the rounding of a 16-bit result the other way.
func closeIn(dtype tensor.DType) tolerance {
	if dtype.IsHalf() {
		return within(1.0/128, 1e-5)
	}
	return within(2e-5, 1e-5)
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

func TestSoftmaxOfTransposedRows(t *testing.T) {
	d, r, sizes := testDevice(t), newDrawer(0), []int{70, 90}
	d.busy = 1 // so that the job is large enough to be copied first
	job := &backend.Softmax{
		In:  restride(r.operand(tensor.Float32, sizes, dense, r.normal), sizes, 1, sizes[0]),
		Out: r.operand(tensor.Float32, sizes, dense, r.whole),
	}
	agree(t, d, job, closeIn(tensor.Float32))
}
