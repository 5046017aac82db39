package reduce

import (
	"bytes"
	"math"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/cputest"
	"github.com/aten/aten/backend/cpu/internal/hostmem"
	"github.com/aten/aten/backend/cpu/internal/plain"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// randomJob returns a job whose result is exact in any order.
func randomJob(r *rand.Rand, sizes []int) *backend.Reduce {
	dtype := cputest.Pick(r, tensor.DTypes()...)
	job := &backend.Reduce{Op: backend.Combiner(r.IntN(4)), Kept: 1 + r.IntN(len(sizes)-1)}
	job.In, job.Program = []backend.Operand{cputest.Input(r, dtype, sizes)}, expr.Copy(dtype, dtype)
	switch {
	case job.Op == backend.Prod:
		cputest.Fill(job.In[0], func() tensor.Scalar { return tensor.IntScalar(cputest.Pick[int64](r, 1, 1, -1)) })
	case r.IntN(3) == 0:
		var b expr.Builder
		x, y := b.Input(dtype).Load(), b.Input(dtype).Load()
		ok := x.Cast(tensor.Float32).Ne(b.Const(tensor.Float32, tensor.FloatScalar(math.Inf(1))))
		b.Store(x.Add(y).Check(ok, expr.ErrValue), dtype)
		job.In, job.Program = append(job.In, cputest.Input(r, dtype, sizes)), b.Program()
	case r.IntN(4) == 0:
		job.Program, dtype = expr.Copy(dtype, tensor.Bool), tensor.Bool
	}
	if !job.Program.Uses(expr.Check) {
		cputest.Sprinkle(r, job.In[0], math.NaN(), math.Inf(1), math.Inf(-1), 64, -64)
	}
	job.Out = cputest.Output(r, cputest.Pick(r, dtype, dtype.Wide(), tensor.Float64), sizes[:job.Kept])
	if job.Op == backend.Sum && dtype.IsFloat() {
		job.Divisor = cputest.Pick(r, 0.0, 8)
	}
	if job.Op >= backend.Max && r.IntN(2) == 0 {
		job.Indices = cputest.Output(r, tensor.Int64, sizes[:job.Kept])
	}
	return job
}

func TestRandomJobs(t *testing.T) {
	cputest.EachSet(t, func(t *testing.T, r *rand.Rand) {
		for range cputest.Rounds(320) {
			sizes := cputest.Sizes(r, 2+r.IntN(3), cputest.Limit(r))
			cputest.Compare(t, randomJob(r, sizes), cputest.Unlimited(Run), plain.Reduce, 0)
		}
		for range cputest.Rounds(31) {
			sizes := cputest.Pick(r, []int{1, 100003}, []int{2, 3, 20011}, []int{5003, 37}, []int{301, 23, 5},
				[]int{90, 40, 3, 2}, []int{2, 2, 3, 2, 2, 2, 3, 2, 2, 2, 2, 3})
			cputest.Compare(t, randomJob(r, sizes), cputest.Unlimited(Run), plain.Reduce, 0)
		}
	})
}

func TestFailedCheck(t *testing.T) {
	var b expr.Builder
	x := b.Input(tensor.Int32).Load()
	b.Store(x.Check(x, expr.ErrZeroDivision), tensor.Int32)
	job := &backend.Reduce{Kept: 1, Out: cputest.New(tensor.Int32, []int{1}, nil)}
	job.Program, job.In = b.Program(), []backend.Operand{cputest.New(tensor.Int32, []int{1, 200000}, nil)}
	hostmem.Elements[int32](&job.In[0])[150000] = 0
	if err := Run(job, 0); !expr.ErrZeroDivision.Is(err) {
		t.Errorf("got %v, want %v", err, expr.ErrZeroDivision)
	}
}

// Equal terms round the same way again and again.
func TestSumOfEqualTerms(t *testing.T) {
	cputest.EachSet(t, func(t *testing.T, _ *rand.Rand) {
		for _, n := range []int{2000, 4096, 30000, cputest.Rounds(1 << 18)} {
			in := cputest.New(tensor.Float32, []int{1, n}, nil)
			job := &backend.Reduce{Kept: 1, Out: cputest.New(tensor.Float32, []int{1}, nil)}
			job.In = []backend.Operand{cputest.Fill(in, func() tensor.Scalar { return tensor.FloatScalar(0.1) })}
			job.Program = expr.Copy(tensor.Float32, tensor.Float32)
			cputest.Compare(t, job, cputest.Unlimited(Run), plain.Reduce, 1e-6)
		}
	})
}

func TestLongSumsAreAccurateOnAnyThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	n := cputest.Rounds(1 << 17)
	cputest.EachSet(t, func(t *testing.T, r *rand.Rand) {
		for _, strides := range [][]int{{n, 1}, {1, 3}} {
			in := cputest.Fill(cputest.New(tensor.Float32, []int{3, n}, strides), func() tensor.Scalar {
				return tensor.FloatScalar(0.1 + r.Float64())
			})
			job := &backend.Reduce{Kept: 1, Out: cputest.New(tensor.Float32, []int{3}, nil)}
			job.Program, job.In = expr.Copy(tensor.Float32, tensor.Float32), []backend.Operand{in}
			cputest.Compare(t, job, cputest.Unlimited(Run), plain.Reduce, 2e-7)
			want := bytes.Clone(hostmem.Bytes(job.Out.Block))
			for _, threads := range []int{1, 5} {
				runtime.GOMAXPROCS(threads)
				if err := Run(job, 0); err != nil || !bytes.Equal(hostmem.Bytes(job.Out.Block), want) {
					t.Errorf("with strides %v and %d threads the sums differ (error %v)", strides, threads, err)
				}
			}
		}
	})
}

// Sums of gathered rows have a routine of their own, which must also get right the rows outside the table.
func TestGatheredRows(t *testing.T) {
	cputest.EachSet(t, func(t *testing.T, r *rand.Rand) {
		for range cputest.Rounds(160) {
			dtype := cputest.Pick(r, tensor.Float32, tensor.Float16, tensor.BFloat16)
			cols, length := 1+r.IntN(cputest.Pick(r, 20, 150, 1100)), 1+r.IntN(9)
			sizes, partly := []int{1 + r.IntN(12), cols, 1 + r.IntN(9)}, r.IntN(4) == 0
			table := cputest.Input(r, dtype, []int{length * cols})
			table.Window = tensor.Span(table.Sizes, table.Strides)
			table.Sizes, table.Strides = sizes, []int{r.IntN(4) / 3, 1, 0}
			offsets := cputest.New(tensor.Int64, sizes, cputest.Pick(r, []int{sizes[2], 0, 1}, []int{1, 0, sizes[0]}))
			cputest.Fill(offsets, func() tensor.Scalar {
				offset := cputest.Pick(r, (r.IntN(length+2)-1)*cols, r.IntN(length)*cols, -1<<40, 1<<40)
				if partly {
					offset += r.IntN(3) - 1
				}
				return tensor.IntScalar(int64(offset))
			})
			var b expr.Builder
			job := &backend.Reduce{Kept: 2, Out: cputest.Output(r, dtype, sizes[:2])}
			term := b.Input(dtype).Gather(b.Input(tensor.Int64).Load())
			if job.In = []backend.Operand{table, offsets}; r.IntN(2) == 0 {
				weights := cputest.Input(r, dtype, sizes)
				weights.Strides[1] = 0
				cputest.Sprinkle(r, weights, math.Inf(1))
				term, job.In = term.Mul(b.Input(dtype).Load()), append(job.In, weights)
			}
			b.Store(term, tensor.Float32)
			job.Program = b.Program()
			cputest.Compare(t, job, cputest.Unlimited(Run), plain.Reduce, 0)
		}
	})
}
