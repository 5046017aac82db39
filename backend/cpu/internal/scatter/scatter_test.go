package scatter

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/cputest"
	"github.com/aten/aten/backend/cpu/internal/plain"
	"github.com/aten/aten/tensor"
)

// The jobs are those of torch.scatter, some with offsets out of range and some with one offset for a row.
func TestRandomJobs(t *testing.T) {
	cputest.EachSet(t, func(t *testing.T, r *rand.Rand) {
		for range cputest.Rounds(400) {
			sizes, dtype := cputest.Sizes(r, 1+r.IntN(3), cputest.Limit(r)), cputest.Pick(r, tensor.DTypes()...)
			dim, targets := r.IntN(len(sizes)), slices.Clone(sizes)
			targets[dim] = 1 + r.IntN(min(2*sizes[dim], 50))
			job := &backend.Scatter{Op: backend.Combiner(r.IntN(5)), In: cputest.Input(r, dtype, sizes)}
			if job.Op == backend.Prod {
				cputest.Fill(job.In, func() tensor.Scalar { return tensor.IntScalar(cputest.Pick[int64](r, 1, -1)) })
			}
			job.Out = cputest.Output(r, dtype, targets)
			step := int64(job.Out.Strides[dim])
			job.Out.Window, job.Out.Sizes, job.Out.Strides[dim] = tensor.Span(targets, job.Out.Strides), sizes, 0
			job.Offsets = cputest.Fill(cputest.Input(r, tensor.Int64, sizes), func() tensor.Scalar {
				if r.IntN(20) == 0 {
					return tensor.IntScalar(cputest.Pick(r, -1, math.MinInt64, math.MaxInt64, int64(job.Out.Window)))
				}
				return tensor.IntScalar(r.Int64N(int64(targets[dim])) * step)
			})
			job.Distinct = cputest.Pick(r, 0, ^uint64(1<<dim), ^uint64(1<<dim))
			cputest.Compare(t, job, cputest.Unlimited(Run), cputest.Infallible(plain.Scatter), 0)
		}
	})
}

// Many rows are added to a few, as by index_add, so threads can only share the output.
func TestRowsThatMeet(t *testing.T) {
	const rows, targets, cols = 700, 41, 130
	cputest.EachSet(t, func(t *testing.T, r *rand.Rand) {
		for _, dtype := range []tensor.DType{tensor.Float32, tensor.Int16} {
			sizes := []int{rows, cols}
			job := &backend.Scatter{Op: backend.Sum, Distinct: 0b10, Out: cputest.New(dtype, []int{targets, cols}, nil)}
			job.Out.Sizes, job.Out.Strides, job.Out.Window = sizes, []int{0, 1}, targets*cols
			job.In = cputest.Fill(cputest.New(dtype, sizes, nil), func() tensor.Scalar {
				return tensor.IntScalar(r.Int64N(9))
			})
			job.Offsets = cputest.Fill(cputest.New(tensor.Int64, sizes, []int{1, 0}), func() tensor.Scalar {
				return tensor.IntScalar((r.Int64N(targets+2) - 1) * cols)
			})
			cputest.Compare(t, job, cputest.Unlimited(Run), cputest.Infallible(plain.Scatter), 0)
		}
	})
}
