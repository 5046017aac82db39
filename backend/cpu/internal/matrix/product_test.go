package matrix

import (
	"bytes"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/hostmem"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

func plainProduct(job *backend.MatMul) []float64 {
	rank := len(job.A.Sizes)
	m, depth, n := job.A.Sizes[rank-2], job.A.Sizes[rank-1], job.B.Sizes[rank-1]
	a, b, out := valuesOf(&job.A), valuesOf(&job.B), make([]float64, tensor.Numel(job.Out.Sizes))
	for row := range len(out) / n {
		for k := range depth {
			for j := range n {
				out[row*n+j] += a[row*depth+k] * b[(row/m*depth+k)*n+j]
			}
		}
	}
	return out
}

func TestMatMul(t *testing.T) {
	trials(t, 600, func(t trial) {
		var m, depth, n int
		batch := []int{oneOf(t, 1, 1, 2), oneOf(t, 1, 1, 3, 9)}
		for m == 0 || batch[0]*batch[1]*(m*depth*n/64+m*depth+depth*n+3*m*n) > 60_000 {
			m, depth, n = t.size(1200), t.size(oneOf(t, 2000, 40_000)), t.size(2500)
		}
		dtype := t.numberType()
		order := func() []int { return oneOf(t, nil, []int{0, 1, 3, 2}) }
		shared := oneOf(t, t.someOf(4, 12), []int{0, 1})
		job := backend.MatMul{
			A: t.input(dtype, append(slices.Clone(batch), m, depth), oneOf(t, nil, order()), t.someOf(4, 12)...),
			B: t.input(dtype, append(slices.Clone(batch), depth, n), order(), shared...),
		}
		job.Out, job.Epilogue = t.output(dtype, append(batch, m, n), oneOf(t, nil, nil, order()))
		t.Logf("A %v%v, B %v%v, Out %v", job.A.Sizes, job.A.Strides, job.B.Sizes, job.B.Strides, job.Out.Strides)
		want := t.finished(plainProduct(&job), dtype, &job.Out, job.Epilogue)
		t.onEverySet(func() {
			MatMul(&job, 0)
			t.expect(&job.Out, want, 0)
			if packed := job; t.pack(&packed, &packed.B) {
				MatMul(&packed, 0)
				t.expect(&job.Out, want, 0)
			}
		})
	})
}

func TestLongSumsStayAccurate(t *testing.T) {
	const depth = 200_000
	trials(t, 10, func(t trial) {
		m, n := oneOf(t, 1, 7), oneOf(t, 1, 2)
		job := backend.MatMul{
			A: dense(tensor.Float32, t.Float64, 1, m, depth/m), B: dense(tensor.Float32, t.Float64, 1, depth/m, n),
			Out: t.blank(tensor.Float32, []int{1, m, n}, nil),
		}
		want := plainProduct(&job)
		t.onEverySet(func() {
			MatMul(&job, 0)
			t.expect(&job.Out, want, 1e-6*want[0])
		})
	})
}

func TestClampKeepsNaN(t *testing.T) {
	trials(t, 30, func(t trial) {
		var b expr.Builder
		x := b.Input(tensor.Float32).Load()
		b.Store(x.Max(x.Const(0)).Min(b.Param(tensor.Float32)), tensor.Float32)
		job := backend.MatMul{
			A: dense(tensor.Float32, func() float64 { return oneOf(t, math.NaN(), math.Inf(1), 1, -1) }, 1, 9, 1),
			B: t.input(tensor.Float32, []int{1, 1, 21}, nil), Out: t.blank(tensor.Float32, []int{1, 9, 21}, nil),
			Epilogue: backend.Epilogue{
				Program: b.Program(), In: make([]backend.Operand, 1),
				Params: []tensor.Scalar{tensor.FloatScalar(oneOf(t, 2, 2, math.NaN()))},
			},
		}
		want := t.finished(plainProduct(&job), tensor.Float32, &job.Out, job.Epilogue)
		t.onEverySet(func() {
			MatMul(&job, 0)
			t.expect(&job.Out, want, 0)
		})
	})
}

func TestLargeProductsHaveWorkForManyThreads(t *testing.T) {
	const threads, depth = 10, 4096
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
	for _, size := range [][2]int{{1, 576}, {1, 768}, {8, 768}, {64, 700}, {400, 768}, {3000, 64}} {
		for _, packed := range []bool{false, true} {
			m, n := size[0], size[1]
			job := backend.MatMul{A: expanded(1, m, depth), B: expanded(1, depth, n), Out: expanded(1, m, n)}
			job.B.Packed = packed
			p := product{crew: new(crew)}
			p.orient(&job)
			if p.chooseMethod(); p.divide() != threads || p.items() < threads {
				t.Errorf("%d×%d, packed %v: %d items for %d threads", m, n, packed, p.items(), threads)
			}
		}
	}
}

func TestResultsDoNotDependOnThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	random := func(sizes ...int) backend.Operand {
		return dense(tensor.Float32, rand.New(rand.NewPCG(1, 2)).NormFloat64, sizes...)
	}
	product := &backend.MatMul{A: random(1, 50, 600), B: random(1, 600, 70), Out: random(1, 50, 70)}
	conv := &backend.Conv{
		Window: backend.Window{Stride: [3]int{1, 1, 1}, Padding: [3]int{0, 1, 1}, Dilation: [3]int{1, 1, 1}}, Groups: 1,
		In: random(1, 70, 1, 15, 15), Weight: random(20, 70, 1, 3, 3), Out: random(1, 20, 1, 15, 15),
	}
	attention := &backend.Attention{
		Q: random(1, 1, 600, 8), K: random(1, 1, 600, 8), V: random(1, 1, 600, 8), Out: random(1, 1, 600, 8),
		Causal: true, Scale: 0.5,
	}
	var want []byte
	for _, threads := range []int{1, 2, 5} {
		runtime.GOMAXPROCS(threads)
		MatMul(product, 0)
		succeed(t, Conv(conv, 0))
		succeed(t, Attention(attention, 0))
		got := slices.Concat(hostmem.Bytes(product.Out.Block), hostmem.Bytes(conv.Out.Block),
			hostmem.Bytes(attention.Out.Block))
		if want == nil {
			want = got
		} else if !bytes.Equal(got, want) {
			t.Errorf("results on %d threads differ from those on one", threads)
		}
	}
}
