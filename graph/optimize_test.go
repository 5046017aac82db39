package graph_test

import (
	"math"
	"strings"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/internal/testdevice"
	"github.com/aten/aten/with"
)

func TestPassesLeaveFewJobs(t *testing.T) {
	x := newFixture(t, "cpu")
	vector, matrix, filter := x.Abs(x.random(8)), x.random(8, 8), x.random(8, 8, 3, 3)
	others, mask := tensors{x.random(8, 8), x.random(8, 8)}, x.GtScalar(x.random(8, 8), 0)
	x.FillInPlace(x.Select(mask, 0, 1), true)
	constants := append(others, vector, matrix, filter, mask)
	for name, c := range map[string]struct {
		f    func(s *aten.Scope, in *aten.Tensor) *aten.Tensor
		want string
	}{
		"chain through views": {func(s *aten.Scope, in *aten.Tensor) *aten.Tensor {
			return s.Tanh(s.Transpose(s.Reshape(s.ReluInPlace(s.Add(in, vector)), []int{32, 32}), 0, 1))
		}, "pointwise"},
		"dead and constant calls": {func(s *aten.Scope, in *aten.Tensor) *aten.Tensor {
			s.Softmax(in, 1)
			return s.Add(in, s.Mm(s.Exp(matrix), matrix))
		}, "pointwise"},
		"prologue": {func(s *aten.Scope, in *aten.Tensor) *aten.Tensor { return s.Sum(s.Exp(s.Neg(in))) }, "reduce"},
		"epilogue": {func(s *aten.Scope, in *aten.Tensor) *aten.Tensor {
			return s.Add(s.Gelu(s.Linear(in, matrix, with.Bias(vector))), in)
		}, "matmul"},
		"batch norm": {func(s *aten.Scope, in *aten.Tensor) *aten.Tensor {
			return s.ReluInPlace(s.BatchNorm(s.Conv2d(in, filter), vector, vector, vector, vector, false, 0.1, 1e-5,
				false))
		}, "conv"},
		"cat": {func(s *aten.Scope, in *aten.Tensor) *aten.Tensor {
			return s.Cat(tensors{s.Softmax(in, -1), s.Cumsum(in, -1)}, with.Dim(1))
		}, "softmax scan"},
		"RMS norm": {func(s *aten.Scope, in *aten.Tensor) *aten.Tensor {
			mean := s.MeanDim(s.Mul(in, in), []int{-1}, with.Keepdim(true))
			return s.Mul(vector, s.Mul(in, s.Rsqrt(s.AddScalar(mean, 1e-6))))
		}, "norm"},
		"rotary embedding": {func(s *aten.Scope, in *aten.Tensor) *aten.Tensor {
			turned := s.Cat(tensors{s.Neg(s.Narrow(in, 3, 4, 4)), s.Narrow(in, 3, 0, 4)}, with.Dim(3))
			return s.Add(s.Mul(in, s.Cos(matrix)), s.Mul(turned, s.Sin(matrix)))
		}, "pointwise"},
		"attention with a row that sees no key": {func(s *aten.Scope, in *aten.Tensor) *aten.Tensor {
			q, k, v := s.Linear(in, matrix), s.Linear(in, others[0]), s.Linear(in, others[1])
			scores := s.MaskedFill(s.DivScalar(s.Matmul(q, s.Transpose(k, 2, 3)), 3), mask, math.Inf(-1))
			return s.Matmul(s.Softmax(scores, -1), v)
		}, "matmul attention"},
	} {
		f := func(s *aten.Scope, in tensors) tensors { return tensors{c.f(s, in[0])} }
		if got := x.agree(capture(t, "cpu", f, constants...), f, x.random(2, 8, 8, 8)); got != c.want {
			t.Errorf("%s runs as %q, want %q", name, got, c.want)
		}
	}
}

// A topology is a function of any number of layers, given an input and a square weight.
type topology func(s *aten.Scope, layers int, x, w *aten.Tensor) *aten.Tensor

// topologies are the shapes of graph that could make a pass search every step for every step.
var topologies = map[string]topology{
	"residuals": func(s *aten.Scope, layers int, x, w *aten.Tensor) *aten.Tensor {
		y := x
		for range layers {
			y = s.Add(s.Softmax(s.Tanh(s.Mm(y, w)), -1), x)
		}
		return y
	},
	"stacked states": func(s *aten.Scope, layers int, x, w *aten.Tensor) *aten.Tensor {
		states := tensors{x}
		for i := range layers {
			states = append(states, s.Tanh(s.Mm(states[i], w)))
		}
		return s.Stack(states)
	},
	"states in one buffer": func(s *aten.Scope, layers int, x, w *aten.Tensor) *aten.Tensor {
		states := s.Repeat(x, []int{layers + 1, 1, 1})
		for i := range layers {
			s.CopyInPlace(s.Select(states, 0, i+1), s.Tanh(s.Mm(s.Select(states, 0, i), w)))
		}
		return s.Neg(states)
	},
	"slices of one input": func(s *aten.Scope, layers int, x, w *aten.Tensor) *aten.Tensor {
		y, steps := x, s.Cumsum(s.Repeat(x, []int{layers, 1, 1}), 0)
		for i := range layers {
			y = s.Softmax(s.Add(y, s.Mm(s.Select(steps, 0, i), w)), -1)
		}
		return y
	},
	"chain of constants": func(s *aten.Scope, layers int, x, w *aten.Tensor) *aten.Tensor {
		y, c := x, w
		for range layers {
			c = s.Softmax(s.Add(c, w), -1)
			y = s.Mm(y, s.Cumsum(c, 0))
			y = s.Softmax(y, -1)
		}
		return y
	},
}

func TestCrowdedGraphsAgree(t *testing.T) {
	const layers = 2500 // enough for every pass to meet a crowd
	x := newFixture(t, "cpu")
	w := x.random(8, 8)
	for name, build := range topologies {
		if testing.Short() && name != "stacked states" {
			continue
		}
		f := func(s *aten.Scope, in tensors) tensors { return tensors{build(s, layers, in[0], w)} }
		x.agree(capture(t, "cpu", f, x.MulScalarInPlace(w, 0.5)), f, x.random(2, 8))
	}
}

func TestRecipesFreeWhatTheyHaveUsed(t *testing.T) {
	x := newFixture(t, testdevice.Register(t, testdevice.Full{Runner: testdevice.OnCPU}))
	const size = 1 << 10
	f := capture(t, x.device, func(s *aten.Scope, in tensors) tensors {
		c := s.Sin(s.Arange(size, with.Device(x.device)))
		for range 100 {
			c = s.Softmax(c, 0)
		}
		return tensors{s.Add(in[0], c)}
	})
	in := x.random(size)
	if _, err := f.Run(t.Context(), x.Scope, in); err != nil || in.Pool().Stats().Peak > 4*in.StorageSize() {
		t.Errorf("got %v and %+v", err, in.Pool().Stats())
	}
}

func TestLargeBatchesRunInParts(t *testing.T) {
	x := newFixture(t, "cpu")
	wide, narrow := x.random(8, 2, 1, 1), x.random(2, 8, 1, 1)
	f := func(s *aten.Scope, in tensors) tensors {
		expanded := s.Relu(s.Conv2d(in[0], wide))
		y := s.Conv2d(s.Add(s.MaxPool2d(expanded, []int{3}, with.Stride(1), with.Padding(1)), expanded), narrow)
		return tensors{s.Add(y, in[0])}
	}
	const image, series = 3 * 8 * 16 * 16 * 4, "conv pool pointwise conv " // the bytes of the largest step for one
	for cache, parts := range map[int]int{5 * image: 1, 3 * image: 2, 1: 5} {
		captured := capture(t, "cpu", f, wide, narrow)
		captured.SplitBatchesAt(cache)
		if got := x.agree(captured, f, x.random(5, 2, 16, 16)); got+" " != strings.Repeat(series, parts) {
			t.Errorf("with a cache of %d bytes the jobs are %q", cache, got)
		}
	}
}
