package graph_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/aten/aten"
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

// BenchmarkPlanning reports the time of a first run for each layer, which should not grow with their number.
func BenchmarkPlanning(b *testing.B) {
	s := aten.NewScope()
	defer s.Close()
	r := rand.New(rand.NewPCG(1, 2))
	x, w := randomTensor(s, r, "cpu", 2, 8), randomTensor(s, r, "cpu", 8, 8)
	for _, name := range slices.Sorted(maps.Keys(topologies)) {
		for _, layers := range []int{300, 3000, 30_000} {
			b.Run(fmt.Sprint(name, "/", layers), func(b *testing.B) {
				for b.Loop() {
					f := capture(b, "cpu", func(s *aten.Scope, in tensors) tensors {
						return tensors{topologies[name](s, layers, in[0], w)}
					}, w)
					if _, err := f.Run(b.Context(), s, x); err != nil {
						b.Fatal(err)
					}
					f.Close()
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*layers), "ns/layer")
			})
		}
	}
}
