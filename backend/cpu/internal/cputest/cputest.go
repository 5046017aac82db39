// Package cputest makes operands for the tests of the CPU backend, and compares results.
package cputest

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/hostmem"
	"github.com/aten/aten/backend/cpu/internal/isa"
	"github.com/aten/aten/backend/cpu/internal/parallel"
	"github.com/aten/aten/tensor"
)

// EachSet runs a test on every instruction set that the processor has, each time with the same random numbers.
func EachSet(t *testing.T, test func(t *testing.T, r *rand.Rand)) {
	for _, set := range isa.Available() {
		t.Run(set.String(), func(t *testing.T) {
			defer isa.Use(set)()
			test(t, rand.New(rand.NewPCG(1, 2)))
		})
	}
}

// Rounds returns n, or with -short a fraction of it.
func Rounds(n int) int {
	if testing.Short() {
		return max(n/16, 1)
	}
	return n
}

// Pick returns one of choices.
func Pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// guard is the number of elements before and after every operand.
const guard = 67

// New returns an unaligned operand whose block is filled with a pattern, and reaches beyond it at both ends.
// Nil strides mean row-major.
func New(dtype tensor.DType, sizes, strides []int) backend.Operand {
	if strides == nil {
		strides = tensor.AppendStrides(nil, sizes)
	}
	memory := bytes.Repeat([]byte{1}, (tensor.Span(sizes, strides)+2*guard)*dtype.Size())
	return backend.Operand{
		Block: &tensor.HostBlock{Bytes: memory}, DType: dtype, Offset: guard, Sizes: sizes, Strides: strides,
	}
}

// Aligned returns an operand as a device would allocate it, filled with numbers near 1.
func Aligned(dtype tensor.DType, sizes, strides []int) backend.Operand {
	if strides == nil {
		strides = tensor.AppendStrides(nil, sizes)
	}
	memory, err := hostmem.Alloc(tensor.Span(sizes, strides) * dtype.Size())
	if err != nil {
		panic(err)
	}
	n := min(len(memory), 4099*dtype.Size())
	for i := range n / dtype.Size() {
		dtype.Store(memory, i, tensor.FloatScalar(1+3*rand.Float64()))
	}
	for ; n < len(memory); n *= 2 {
		copy(memory[n:], memory[:n])
	}
	return backend.Operand{Block: &tensor.HostBlock{Bytes: memory}, DType: dtype, Sizes: sizes, Strides: strides}
}

// Strides returns strides for sizes: often row-major, but also permuted, with gaps and, if allowed, broadcast.
func Strides(r *rand.Rand, sizes []int, broadcast bool) []int {
	strides, order := make([]int, len(sizes)), r.Perm(len(sizes))
	if r.IntN(3) > 0 {
		slices.Sort(order)
	}
	next, gaps := Pick(r, 1, 1, 1, 1, 1, 2, 3, 4), r.IntN(3) == 0 && len(sizes) < 6
	broadcast = broadcast && r.IntN(2) == 0
	for _, d := range slices.Backward(order) {
		if !broadcast || r.IntN(2) == 0 {
			strides[d], next = next, next*sizes[d]
		}
		if gaps {
			next += r.IntN(3)
		}
	}
	return strides
}

// Sizes returns so many sizes, whose product is at most limit.
func Sizes(r *rand.Rand, rank, limit int) []int {
	sizes := make([]int, rank)
	for i, d := range r.Perm(rank) {
		share := r.Float64()
		if i == rank-1 {
			share = math.Sqrt(share)
		}
		sizes[d] = max(int(math.Pow(float64(limit), share)), 1)
		limit /= sizes[d]
	}
	return sizes
}

// Fill sets every element of o's block, guards included, and returns o.
func Fill(o backend.Operand, next func() tensor.Scalar) backend.Operand {
	memory := hostmem.Bytes(o.Block)
	n := min(len(memory), 5003*o.DType.Size())
	for i := range n / o.DType.Size() {
		o.DType.Store(memory, i, next())
	}
	for ; n < len(memory); n *= 2 {
		copy(memory[n:], memory[:n])
	}
	return o
}

// Input returns an operand of any layout that holds small multiples of a quarter, or for integers of 1.
func Input(r *rand.Rand, dtype tensor.DType, sizes []int) backend.Operand {
	return Fill(New(dtype, sizes, Strides(r, sizes, true)), func() tensor.Scalar {
		if dtype == tensor.Bool {
			return tensor.BoolScalar(r.IntN(2) == 0)
		}
		return tensor.FloatScalar(float64(r.IntN(81)-40) / 4)
	})
}

// Sprinkle writes some of values at a few places in o's block, if it holds floats.
func Sprinkle(r *rand.Rand, o backend.Operand, values ...float64) {
	for range r.IntN(4) {
		if o.DType.IsFloat() {
			at := r.IntN(o.Block.Len() / o.DType.Size())
			o.DType.Store(hostmem.Bytes(o.Block), at, tensor.FloatScalar(Pick(r, values...)))
		}
	}
}

// Limit returns a number of elements for a job: usually small, and now and then enough for many blocks and threads.
func Limit(r *rand.Rand) int { return Pick(r, 20, 300, 300, 300, 3000, 3000, 3000, 100000) }

// Infallible adapts a primitive that returns no error, for [Compare].
func Infallible[J any](run func(J)) func(J) error { return func(job J) error { run(job); return nil } }

// Unlimited adapts a primitive that takes a limit on its threads, for [Compare].
func Unlimited[J any](run func(J, parallel.Limit) error) func(J) error {
	return func(job J) error { return run(job, 0) }
}

// Output returns an operand of any layout that can be written.
func Output(r *rand.Rand, dtype tensor.DType, sizes []int) backend.Operand {
	return New(dtype, sizes, Strides(r, sizes, false))
}

// Compare runs a job with fast, and a copy of it with slow, and fails unless they return the same
// error and leave the same in every element of the written blocks, floats within a relative tolerance.
func Compare[J backend.Job](t *testing.T, job J, fast, slow func(J) error, tolerance float64) {
	t.Helper()
	twin := backend.Clone(job)
	read, written := twin.Operands(nil, nil)
	copies := map[tensor.Block]tensor.Block{}
	for _, o := range append(read, written...) {
		if o.Block != nil && copies[o.Block] == nil {
			copies[o.Block] = &tensor.HostBlock{Bytes: bytes.Clone(hostmem.Bytes(o.Block))}
		}
		o.Block = copies[o.Block]
	}
	if got, want := fast(job), slow(twin); got != want { //nolint:errorlint // faults are values
		t.Fatalf("got error %v, want %v, from %+v", got, want, job)
	}
	read, written = job.Operands(nil, nil)
	for _, o := range append(read, written...) {
		if o.Block == nil || bytes.Equal(hostmem.Bytes(o.Block), hostmem.Bytes(copies[o.Block])) {
			continue
		}
		for i := range o.Block.Len() / o.DType.Size() {
			got, want := o.DType.Load(hostmem.Bytes(o.Block), i), o.DType.Load(hostmem.Bytes(copies[o.Block]), i)
			if !near(got, want, tolerance, o.DType) {
				t.Fatalf("position %d of %v%v is %v, want %v, from %+v", i-o.Offset, o.DType, o.Sizes, got, want, job)
			}
		}
	}
}

func near(got, want tensor.Scalar, tolerance float64, dtype tensor.DType) bool {
	if !dtype.IsFloat() {
		return got == want
	}
	if tolerance > 0 {
		tolerance += map[tensor.DType]float64{tensor.Float16: 0x1p-10, tensor.BFloat16: 0x1p-7}[dtype]
	}
	g, w := got.Float(), want.Float()
	return g == w || math.IsNaN(g) && math.IsNaN(w) || !math.IsInf(w, 0) && math.Abs(g-w) <= tolerance*(1+math.Abs(w))
}
