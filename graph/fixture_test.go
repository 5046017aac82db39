package graph_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/graph"
	"github.com/aten/aten/tensor"
)

type tensors = []*aten.Tensor

// A fixture is a scope that makes random tensors on a device.
type fixture struct {
	*aten.Scope
	t      *testing.T
	device string
	rand   *rand.Rand
}

func newFixture(t *testing.T, device string) fixture {
	s := aten.NewScope()
	t.Cleanup(s.Close)
	return fixture{s, t, device, rand.New(rand.NewPCG(1, 2))}
}

func (x fixture) random(sizes ...int) *aten.Tensor {
	return randomTensor(x.Scope, x.rand, x.device, sizes...)
}

// agree checks that a run of captured gives what f does, and returns the primitives of its jobs.
func (x fixture) agree(captured *graph.Function, f graph.Func, inputs ...*aten.Tensor) string {
	x.t.Helper()
	var jobs []string
	ctx := graph.WithObserver(x.t.Context(), func(e graph.Event) {
		jobs = append(jobs, backend.PrimitiveOf(e.Job).String())
	})
	got, err := captured.Run(ctx, x.Scope, inputs...)
	if err == nil {
		err = differ(got, f(x.Scope, inputs))
	}
	if err != nil || x.Err() != nil {
		x.t.Fatal(err, x.Err())
	}
	return strings.Join(jobs, " ")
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

func randomTensor(s *aten.Scope, r *rand.Rand, device string, sizes ...int) *aten.Tensor {
	values := make([]float32, tensor.Numel(sizes))
	for i := range values {
		values[i] = r.Float32()*2 - 1
	}
	return s.Adopt(aten.To(s.Adopt(aten.FromSlice(values, sizes...)), device))
}

// differ compares tensors in their layouts, their sharing of storage and their elements.
func differ(got, want []*aten.Tensor) error {
	for i, g := range got {
		w := want[i]
		if !slices.Equal(g.Sizes(), w.Sizes()) || !slices.Equal(g.Strides(), w.Strides()) || g.Offset() != w.Offset() ||
			slices.IndexFunc(got, g.SharesStorage) != slices.IndexFunc(want, w.SharesStorage) {
			return fmt.Errorf("tensor %d differs in its layout or its storage", i)
		}
		a, err := aten.ToSlice[float64](g)
		if err != nil {
			return err
		}
		b, err := aten.ToSlice[float64](w)
		if err != nil {
			return err
		}
		scale := 1.0
		for _, v := range b {
			if math.Abs(v) < 1e30 {
				scale = max(scale, math.Abs(v))
			}
		}
		for at := range a {
			if a[at] != b[at] && !(math.Abs(a[at]-b[at]) <= 2e-4*max(scale, math.Abs(b[at]))) &&
				!(math.IsNaN(a[at]) && math.IsNaN(b[at])) {
				return fmt.Errorf("tensor %d has %v at %d, want %v", i, a[at], at, b[at])
			}
		}
	}
	return nil
}
