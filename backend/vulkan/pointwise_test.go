package vulkan

import (
	"math"
	"testing"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// pointwiseJob draws a job that adds inputs of mixed dtypes, their position and a scalar.
func (r drawer) pointwiseJob() *backend.Pointwise {
	sizes, dtype := r.sizes(pick(r, 1, 2, 2, 3, 4, 12), r.count()), r.dtype()
	job := new(backend.Pointwise)
	job.Params = []tensor.Scalar{r.whole()}
	var b expr.Builder
	sum := b.Param(tensor.Int32)
	for range r.IntN(4) {
		in := r.operand(pick(r, dtype, dtype, r.dtype()), sizes, r.inputLayout(), r.whole)
		job.In, sum = append(job.In, in), sum.Add(sum).Add(b.Input(in.DType).Load().Cast(tensor.Int32))
	}
	if r.IntN(4) == 0 {
		in := backend.Operand{Offset: 1 << 40, Sizes: sizes}
		for range sizes {
			in.Strides = append(in.Strides, pick(r, 1, -3, 0, 1<<33+1))
		}
		position := b.Input(0).Load()
		job.In, sum = append(job.In, in), sum.Add(position.Rem(position.Const(97)).Cast(tensor.Int32))
	}
	for range pick(r, 1, 1, 2) {
		job.Out = append(job.Out, r.operand(dtype, sizes, pick(r, dense, r.outputLayout()), r.whole))
		b.Store(sum, dtype)
	}
	job.Program = b.Program()
	return job
}

func TestPointwise(t *testing.T) {
	forSeeds(t, 16, func(t *testing.T, d *Device, r drawer) { interpreted(t, d, r.pointwiseJob(), nil) })
}

func TestTransposedCopy(t *testing.T) {
	forSeeds(t, 8, func(t *testing.T, d *Device, r drawer) {
		dtype := pick(r, tensor.Uint8, tensor.Float16, tensor.Float32, tensor.Float64)
		batch, rows, columns := 1+r.IntN(3), pick(r, 3, 49, 64, 128, 301), pick(r, 9, 64, 1000, 1032)
		in := r.operand(dtype, []int{batch, columns, rows}, dense, r.awkward(dtype))
		in.Sizes, in.Strides = []int{batch, rows, columns}, []int{rows * columns, 1, rows}
		agree(t, d, &backend.Pointwise{
			Map: backend.Map{Program: expr.Copy(dtype, dtype), In: []backend.Operand{in}},
			Out: []backend.Operand{r.operand(dtype, in.Sizes, dense, r.whole)},
		}, nil)
	})
}

func TestGatherAndCheck(t *testing.T) {
	forSeeds(t, 6, func(t *testing.T, d *Device, r drawer) {
		const window = 500
		dtype, sizes, limit := r.dtype(), []int{r.count()/7 + 1, 7}, pick(r, window/2, math.MaxInt64)
		table := r.operand(dtype, []int{window}, dense, r.awkward(dtype))
		table.Sizes, table.Strides, table.Window = sizes, []int{0, 1}, window
		offsets := r.operand(tensor.Int64, sizes, r.inputLayout(), func() tensor.Scalar {
			return tensor.IntScalar(pick(r, int64(r.IntN(window+20)-10), int64(r.IntN(window)), 1<<62, math.MinInt64))
		})
		var b expr.Builder
		source, offset := b.Input(dtype), b.Input(tensor.Int64).Load()
		b.Store(source.Gather(offset.Check(offset.Lt(b.Param(tensor.Int64)), expr.ErrIndex)), dtype)
		agree(t, d, &backend.Pointwise{
			Map: backend.Map{
				Program: b.Program(), In: []backend.Operand{table, offsets},
				Params: []tensor.Scalar{tensor.IntScalar(int64(limit))},
			},
			Out: []backend.Operand{r.operand(dtype, sizes, dense, r.whole)},
		}, nil)
	})
}
