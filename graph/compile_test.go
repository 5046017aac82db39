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

// TestEveryStretchKeepsItsPlan has more nodes that read data than a program with one stretch keeps plans. What
// they read differs from run to run, and stays in a register that the traced nodes do not read.
func TestEveryStretchKeepsItsPlan(t *testing.T) {
	const stretches = 300
	var b graph.Builder
	traces, y := 0, b.Input()
	var outputs []graph.Ref
	for range stretches {
		y = b.Node("neg", []graph.Ref{y}, 1, func(s *aten.Scope, in, out []dispatch.Value) error {
			traces++
			out[0] = dispatch.Tensor(s.Neg(in[0].Tensor()))
			return nil
		})[0]
		item := b.Node("item", []graph.Ref{y}, 1, func(s *aten.Scope, in, out []dispatch.Value) error {
			out[0] = dispatch.Scalar(s.Item(in[0].Tensor()))
			return nil
		})
		outputs = append(outputs, item...)
	}
	x := newFixture(t, "cpu")
	p := graph.Compile(b.Graph(outputs...), x.random(1).Pool(), nil)
	defer p.Close()
	for run, v := range []float64{1, 2, 3} {
		traces = 0
		got, err := p.Run(t.Context(), x.Scope, dispatch.Tensor(x.Full([]int{1}, v)))
		if err != nil {
			t.Fatal(err)
		}
		if got[0].Float() != -v || got[stretches-1].Float() != v || run > 0 && traces > 0 {
			t.Errorf("run %d gives %v to %v, with %d traces", run, got[0], got[stretches-1], traces)
		}
	}
}
