package rows

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/cputest"
	"github.com/aten/aten/backend/cpu/internal/hostmem"
	"github.com/aten/aten/backend/cpu/internal/plain"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

func anyFloat(r *rand.Rand) tensor.DType {
	return cputest.Pick(r, tensor.Float16, tensor.BFloat16, tensor.Float32, tensor.Float32, tensor.Float64)
}

func anySizes(r *rand.Rand) []int { return cputest.Sizes(r, 2+r.IntN(2), cputest.Limit(r)) }

func toleranceOf(dtypes ...tensor.DType) float64 {
	if slices.Min(dtypes) == tensor.Float64 {
		return 1e-11
	}
	return 2e-5
}

// compareUnlessDeclined is cputest.Compare for a primitive that may decline, though only a few jobs.
func compareUnlessDeclined[J backend.Job](t *testing.T, fast, slow func(J) error, next func() (J, float64)) {
	t.Helper()
	rounds, declined := cputest.Rounds(128), 0
	for range rounds {
		if job, tolerance := next(); errors.Is(fast(job), backend.ErrDeclined) {
			declined++
		} else {
			cputest.Compare(t, job, fast, slow, tolerance)
		}
	}
	if declined > rounds/4 {
		t.Errorf("%d of %d jobs were declined", declined, rounds)
	}
}

func TestSoftmax(t *testing.T) {
	cputest.EachSet(t, func(t *testing.T, r *rand.Rand) {
		fast, slow := cputest.Unlimited(Softmax), cputest.Infallible(plain.Softmax)
		compareUnlessDeclined(t, fast, slow, func() (*backend.Softmax, float64) {
			sizes := anySizes(r)
			job := &backend.Softmax{Log: r.IntN(2) == 0, In: cputest.Input(r, anyFloat(r), sizes)}
			job.Out = cputest.Output(r, anyFloat(r), sizes)
			cputest.Sprinkle(r, job.In, math.NaN(), math.Inf(1), math.Inf(-1), math.Inf(-1), 1000)
			return job, toleranceOf(job.In.DType, job.Out.DType) / 10
		})
	})
}

func TestNorm(t *testing.T) {
	cputest.EachSet(t, func(t *testing.T, r *rand.Rand) {
		compareUnlessDeclined(t, cputest.Unlimited(Norm), plain.Norm, func() (*backend.Norm, float64) {
			sizes, dtype := anySizes(r), anyFloat(r)
			job := &backend.Norm{Kept: 1 + r.IntN(len(sizes)-1), Epsilon: 0.1, RMS: r.IntN(3) == 0}
			job.In, job.Out = cputest.Input(r, dtype, sizes), cputest.Output(r, dtype, sizes)
			for _, o := range []*backend.Operand{&job.Weight, &job.Bias} {
				if r.IntN(3) > 0 {
					*o = cputest.Input(r, anyFloat(r), sizes)
				}
			}
			if r.IntN(2) == 0 {
				job.Mean = cputest.Output(r, dtype, sizes[:job.Kept])
				job.Rstd = cputest.Output(r, dtype.Wide(), sizes[:job.Kept])
			}
			if r.IntN(3) == 0 {
				var b expr.Builder
				b.Store(b.Input(dtype.Wide()).Load().MulAdd(b.Param(dtype), b.Input(dtype).Load()), dtype)
				job.Epilogue = backend.Epilogue{
					Program: b.Program(), In: []backend.Operand{{}, cputest.Input(r, dtype, sizes)},
					Params: []tensor.Scalar{tensor.FloatScalar(0.5)},
				}
			}
			return job, toleranceOf(dtype)
		})
	})
}

func TestScan(t *testing.T) {
	cputest.EachSet(t, func(t *testing.T, r *rand.Rand) {
		for range cputest.Rounds(256) {
			sizes, dtype := anySizes(r), cputest.Pick(r, tensor.DTypes()...)
			job := &backend.Scan{Op: backend.Combiner(r.IntN(4)), In: cputest.Input(r, dtype, sizes)}
			if job.Out = cputest.Output(r, dtype, sizes); job.Op == backend.Prod {
				cputest.Fill(job.In, func() tensor.Scalar { return tensor.IntScalar(cputest.Pick[int64](r, 1, -1)) })
			}
			cputest.Sprinkle(r, job.In, math.NaN(), math.Inf(1), math.Inf(-1), 0)
			cputest.Compare(t, job, cputest.Unlimited(Scan), cputest.Infallible(plain.Scan), 0)
		}
	})
}

func TestSort(t *testing.T) {
	cputest.EachSet(t, func(t *testing.T, r *rand.Rand) {
		for range cputest.Rounds(192) {
			sizes := cputest.Sizes(r, 2+r.IntN(2), min(cputest.Limit(r), 50000))
			dtype := cputest.Pick(r, tensor.DTypes()...)
			job := &backend.Sort{Descending: r.IntN(2) == 0, In: cputest.Input(r, dtype, sizes)}
			if kind := r.IntN(3); kind > 0 && dtype != tensor.Bool {
				// Any bits, or values that differ only in their highest and lowest.
				mask := [...]uint64{1: math.MaxUint64, 2: 0xc000_0000_c000_00ff}[kind]
				cputest.Fill(job.In, func() tensor.Scalar { return tensor.ScalarFromBits(dtype, r.Uint64()&mask) })
			}
			cputest.Sprinkle(r, job.In, math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1))
			kept, last := slices.Clone(sizes), len(sizes)-1
			kept[last] = cputest.Pick(r, sizes[last], 1+r.IntN(sizes[last]), 1+r.IntN(1+sizes[last]/16))
			job.Values, job.Indices = cputest.Output(r, dtype, kept), cputest.Output(r, tensor.Int64, kept)
			cputest.Compare(t, job, cputest.Unlimited(Sort), cputest.Infallible(plain.Sort), 0)
		}
	})
}

// Long rows, and those of which only a few results in the middle are wanted, are sorted in buckets.
func TestSortInBuckets(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range cputest.Rounds(96) {
		n := cputest.Pick(r, minDeal, minDeal, longRow) + r.IntN(cputest.Pick(r, 1, 500, 20000))
		sizes, dtype := []int{cputest.Pick(r, 1, 1, 2), n}, cputest.Pick(r, tensor.DTypes()...)
		job := &backend.Sort{Descending: r.IntN(2) == 0, In: cputest.Input(r, dtype, sizes)}
		mask := cputest.Pick[uint64](r, 0, math.MaxUint64, 0xc000_0000_c000_00ff)
		if mask != 0 && dtype != tensor.Bool {
			cputest.Fill(job.In, func() tensor.Scalar { return tensor.ScalarFromBits(dtype, r.Uint64()&mask) })
		}
		cputest.Sprinkle(r, job.In, math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1))
		kept := []int{sizes[0], cputest.Pick(r, n, 1+r.IntN(n))}
		job.Values, job.Indices = cputest.Output(r, dtype, kept), cputest.Output(r, tensor.Int64, kept)
		job.Skip = cputest.Pick(r, 0, r.IntN(kept[1]), kept[1]-1)
		forgetting := func(sort func(*backend.Sort) error) func(*backend.Sort) error {
			return func(job *backend.Sort) error {
				err := sort(job)
				for _, o := range []backend.Operand{job.Values, job.Indices} {
					o.Sizes = []int{sizes[0], job.Skip}
					for i := range sizes[0] * job.Skip {
						o.DType.Store(hostmem.Bytes(o.Block), o.Position(i), tensor.IntScalar(0))
					}
				}
				return err
			}
		}
		cputest.Compare(t, job, forgetting(cputest.Unlimited(Sort)), forgetting(cputest.Infallible(plain.Sort)), 0)
	}
}

func TestSortOfMoreThanTheHostHolds(t *testing.T) {
	one := []int{1, 1}
	job := &backend.Sort{In: cputest.New(tensor.Float32, []int{1, 1 << 50}, []int{0, 0})}
	job.Values, job.Indices = cputest.New(tensor.Float32, one, nil), cputest.New(tensor.Int64, one, nil)
	if err := Sort(job, 0); !errors.Is(err, tensor.ErrOutOfMemory) {
		t.Errorf("got %v, want ErrOutOfMemory", err)
	}
}
