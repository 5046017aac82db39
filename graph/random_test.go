package graph_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/graph"
)

var graphs = flag.Int("graphs", 2000, "how many random graphs to try")

// randomInputs returns tensors whose layouts depend on the seed, and whose data depends on the run too.
func randomInputs(s *aten.Scope, seed, run uint64, device string) []*aten.Tensor {
	data := rand.New(rand.NewPCG(seed, 1+run))
	x, y := randomTensor(s, data, device, 2, 4, 3, 4), randomTensor(s, data, device, 6, 8)
	if seed%4 == 0 {
		return []*aten.Tensor{y, s.Select(x, 1, 1), x}
	}
	return []*aten.Tensor{s.T(y), x}
}

// checkRandomGraph compares the replays of one function with its plain calls, in their results and in their inputs.
func checkRandomGraph(t *testing.T, device string, seed uint64) {
	s := aten.NewScope()
	defer s.Close()
	r := rand.New(rand.NewPCG(seed, 0))
	constants := []*aten.Tensor{randomTensor(s, r, device, 307), randomTensor(s, r, device, 97)}
	var calls, jobs []string
	f := randomFunc(seed, constants, &calls)
	traces := 0
	captured, err := graph.Capture(device, func(s *aten.Scope, inputs []*aten.Tensor) []*aten.Tensor {
		traces++
		return f(s, inputs)
	}, constants[0])
	if err != nil {
		t.Fatal(err)
	}
	defer captured.Close()
	captured.SplitBatchesAt(int(seed%3) * 200)
	for run := range uint64(2) {
		ctx := t.Context()
		if run == 0 {
			ctx = graph.WithObserver(ctx, func(e graph.Event) { jobs = append(jobs, e.String()) })
		}
		replayed, called := randomInputs(s, seed, run, device), randomInputs(s, seed, run, device)
		got, err := captured.Run(ctx, s, replayed...)
		if err == nil {
			err = differ(append(got, replayed...), append(f(s, called), called...))
		}
		if err != nil || s.Err() != nil || traces != 1 {
			t.Fatalf("seed %d, run %d, %d traces: %v, %v\n%s\n%s",
				seed, run, traces, err, s.Err(), strings.Join(calls, "\n"), strings.Join(jobs, "\n"))
		}
	}
}

func howMany() int {
	if testing.Short() {
		return *graphs / 20
	}
	return *graphs
}

func TestRandomGraphs(t *testing.T) {
	for seed := range uint64(howMany()) {
		checkRandomGraph(t, "cpu", seed)
	}
}

// randomGraph returns a graph of random functions, of which some read data. Two of its four inputs are constants.
func randomGraph(seed uint64) *graph.Graph {
	r := rand.New(rand.NewPCG(seed, 0))
	var b graph.Builder
	constants, values := []graph.Ref{b.Input(), b.Input()}, []graph.Ref{b.Input(), b.Input()}
	pick := func() graph.Ref { return values[max(r.IntN(len(values)), r.IntN(len(values)))] }
	for i := range 2 + r.IntN(4) {
		seed, readsData := r.Uint64(), r.IntN(4) == 0
		call := func(s *aten.Scope, in, out []dispatch.Value) error {
			if readsData {
				s.Item(s.Sum(in[2].Tensor()))
			}
			f := randomFunc(seed, tensors{in[0].Tensor(), in[1].Tensor()}, new([]string))
			results := f(s, tensors{in[2].Tensor(), in[3].Tensor()})
			out[0], out[1] = dispatch.Tensor(results[0]), dispatch.Tensor(results[len(results)-1])
			return nil
		}
		values = append(values, b.Node(fmt.Sprint(i), append(constants, pick(), pick()), 2, call)...)
	}
	return b.Graph(values[len(values)-1], pick(), pick())
}

// TestRandomPrograms runs each on several shapes, whose plans share constants, and drop and restore weights.
func TestRandomPrograms(t *testing.T) {
	for seed := range uint64(howMany() / 10) {
		s, r, g := aten.NewScope(), rand.New(rand.NewPCG(seed, 0)), randomGraph(seed)
		weights := tensors{randomTensor(s, r, "cpu", 307), randomTensor(s, r, "cpu", 97)}
		p := graph.Compile(g, weights[0].Pool(), tensors{s.Keep(s.Clone(weights[0])), s.Keep(s.Clone(weights[1]))})
		for _, rows := range []int{2, 3, 2} {
			x, y := randomTensor(s, r, "cpu", rows, 4, 3, 4), randomTensor(s, r, "cpu", 2*rows, 8)
			replayed, called := boxed(s.Clone(x), s.Clone(y)), boxed(weights[0], weights[1], x, y)
			got, err := p.Run(t.Context(), s, replayed...)
			want, callErr := g.Run(s, called...)
			if err = errors.Join(err, callErr); err == nil {
				err = differ(unboxed(append(got, replayed...)), unboxed(append(want, called[2:]...)))
			}
			if err != nil {
				t.Fatalf("seed %d, %d rows: %v", seed, rows, err)
			}
		}
		p.Close()
		s.Close()
	}
}

func boxed(list ...*aten.Tensor) (values []dispatch.Value) {
	for _, t := range list {
		values = append(values, dispatch.Tensor(t))
	}
	return values
}

func unboxed(values []dispatch.Value) (list tensors) {
	for _, v := range values {
		list = append(list, v.Tensor())
	}
	return list
}

func FuzzRandomGraphs(f *testing.F) {
	f.Add(uint64(0))
	f.Fuzz(func(t *testing.T, seed uint64) { checkRandomGraph(t, "cpu", seed) })
}
