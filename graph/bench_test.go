package graph_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/graph"
)

// chain is seven pointwise operators.
func chain(s *aten.Scope, in []*aten.Tensor) []*aten.Tensor {
	x, y := in[0], in[1]
	return []*aten.Tensor{s.Mul(s.Sigmoid(s.Sub(s.Relu(s.AddScalar(s.MulScalar(s.Add(x, y), 0.5), 1)), y)), x)}
}

func BenchmarkChain(b *testing.B) {
	for _, n := range []int{16, 1 << 16, 1 << 22} {
		data := aten.NewScope()
		defer data.Close()
		r := rand.New(rand.NewPCG(1, 2))
		inputs := []*aten.Tensor{randomTensor(data, r, "cpu", n), randomTensor(data, r, "cpu", n)}
		b.Run(fmt.Sprint("calls/", n), func(b *testing.B) {
			for s := aten.NewScope(); b.Loop(); s.Close() {
				chain(s, inputs)
			}
		})
		b.Run(fmt.Sprint("captured/", n), func(b *testing.B) {
			f := capture(b, "cpu", chain)
			b.ReportAllocs()
			for s := aten.NewScope(); b.Loop(); s.Close() {
				if _, err := f.Run(b.Context(), s, inputs...); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkPlanning traces and optimizes layers with residuals. Its time should grow as their number does.
func BenchmarkPlanning(b *testing.B) {
	s := aten.NewScope()
	defer s.Close()
	r := rand.New(rand.NewPCG(1, 2))
	x, w := randomTensor(s, r, "cpu", 2, 8), randomTensor(s, r, "cpu", 8, 8)
	for _, layers := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprint(layers), func(b *testing.B) {
			for b.Loop() {
				f := capture(b, "cpu", func(s *aten.Scope, in []*aten.Tensor) []*aten.Tensor {
					y := in[0]
					for range layers {
						y = s.Add(s.Softmax(s.Tanh(s.Mm(y, w)), -1), in[0])
					}
					return []*aten.Tensor{y}
				}, w)
				if _, err := f.Run(b.Context(), s, x); err != nil {
					b.Fatal(err)
				}
				f.Close()
			}
		})
	}
}

func capture(tb testing.TB, device string, f graph.Func, constants ...*aten.Tensor) *graph.Function {
	tb.Helper()
	captured, err := graph.Capture(device, f, constants...)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(captured.Close)
	return captured
}
