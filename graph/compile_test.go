package graph_test

import (
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/graph"
	"github.com/aten/aten/tensor"
)

// TestPackingKeepsLargeWeightsIntact uses a weight that is packed in several stretches. Its
// graph takes the product with all of it, or for another input first needs the original.
func TestPackingKeepsLargeWeightsIntact(t *testing.T) {
	x := newFixture(t, "cpu")
	const rows, depth = 9001, 515
	weight := x.Add(x.random(rows, 1), x.random(1, depth))
	apply := func(s *aten.Scope, in, w *aten.Tensor) *aten.Tensor {
		if in.Size(0) == 1 {
			return s.Mul(in, w)
		}
		return s.Linear(in, w)
	}
	var b graph.Builder
	inputs := []graph.Ref{b.Input(), b.Input()}
	g := b.Graph(b.Node("apply", inputs, 1, func(s *aten.Scope, in, out []dispatch.Value) error {
		out[0] = dispatch.Tensor(apply(s, in[1].Tensor(), in[0].Tensor()))
		return nil
	})...)

	for name, compile := range map[string]func() *graph.Program{
		"shared": func() *graph.Program {
			return graph.Compile(g, weight.Pool(), []*tensor.Tensor{x.Keep(x.Alias(weight))})
		},
		"consumed": func() *graph.Program {
			return graph.Compile(g, weight.Pool(), []*tensor.Tensor{x.Keep(x.Clone(weight))})
		},
	} {
		p := compile()
		for _, batch := range []int{2, 1, 3} {
			in := x.random(batch, depth)
			got, err := p.Run(t.Context(), x.Scope, dispatch.Tensor(in))
			if err == nil {
				err = differ(tensors{got[0].Tensor()}, tensors{apply(x.Scope, in, weight)})
			}
			if err != nil {
				t.Errorf("%s, batch %d: %v", name, batch, err)
			}
		}
		p.Close()
	}
}
