package pt2

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aten/aten"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/graph"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/with"
)

// A Model is a loaded archive. It is safe for concurrent use, and all its runs share one copy of the weights.
type Model struct {
	*program
	pool     *tensor.Pool
	compiled *graph.Program
	initial  []*tensor.Tensor // the state as it was exported, in the order of the graph's inputs
	own      *Session
	threads  int
	budget   *tensor.Budget
}

func newModel(p *program, pool *tensor.Pool, storages []*storage, weights []*tensor.Tensor) *Model {
	state := make([]*tensor.Tensor, len(weights))
	for _, s := range storages {
		for _, v := range s.views {
			if s.written {
				state[v.weight], weights[v.weight] = weights[v.weight], nil
			}
		}
	}
	m := &Model{program: p, pool: pool, compiled: graph.Compile(p.graph, pool, weights)}
	m.initial = slices.DeleteFunc(state, func(t *tensor.Tensor) bool { return t == nil })
	m.own, p.graph = m.newSession(), nil // of which the program has its own copy
	return m
}

// Info describes the model. It must not be changed.
func (m *Model) Info() *Info { return &m.info }

// Run calls the model. Inputs go by name, on any device and with any strides. The outputs are in
// the order of [Info.Outputs], on the model's device, and the caller should release them.
//
// If the model has state, Run uses one copy of it, as a PyTorch module does, and so runs take turns.
// [Model.NewSession] gives each user a copy of their own.
func (m *Model) Run(ctx context.Context, inputs map[string]*aten.Tensor) ([]*aten.Tensor, error) {
	return m.own.Run(ctx, inputs)
}

// RunIn is like [Model.Run] within a scope, which owns the outputs and has its say on the
// fallback. If the scope has modes, the model runs call by call, so that they see each one.
func (m *Model) RunIn(ctx context.Context, s *aten.Scope, inputs map[string]*aten.Tensor) ([]*aten.Tensor, error) {
	return m.own.RunIn(ctx, s, inputs)
}

// Close frees the weights, once the runs that are under way have ended. Later runs give [ErrClosed].
func (m *Model) Close() {
	m.compiled.Close()
	m.own.Close()
	releaseAll(m.initial)
}

// fork returns a scope with the modes of the caller's and the model's limits.
func (m *Model) fork(caller *aten.Scope) *aten.Scope {
	x := caller.Context().Fork()
	x.SetThreads(cmp.Or(m.threads, x.Threads()))
	x.SetBudget(cmp.Or(m.budget, x.Budget()))
	return (*aten.Scope)(x)
}

// run calls the model on the given state.
func (m *Model) run(
	ctx context.Context, caller *aten.Scope, state []*tensor.Tensor, inputs map[string]*tensor.Tensor,
) ([]*tensor.Tensor, error) {
	given, err := m.match(inputs)
	if err != nil {
		return nil, err
	}
	s := m.fork(caller)
	defer s.Close()
	args := make([]dispatch.Value, 0, len(state)+len(given))
	for _, t := range state {
		args = append(args, dispatch.Tensor(t))
	}
	for i, t := range given {
		if args = append(args, m.argument(s, &m.inputs[i], t)); s.Err() != nil {
			return nil, fmt.Errorf("input %s: %w", m.inputs[i].name, s.Err())
		}
	}
	results, err := m.compiled.Run(ctx, s, args...)
	if err != nil {
		return nil, err
	}
	for i, t := range given {
		if used := args[len(state)+i].Tensor(); m.inputs[i].value.written() && used != nil && used != t {
			s.CopyInPlace(t, used)
		}
	}
	for i, r := range results {
		if slices.ContainsFunc(state, r.Tensor().SharesStorage) {
			results[i] = dispatch.Tensor(s.Clone(r.Tensor()))
		}
	}
	if s.Err() != nil {
		return nil, s.Err()
	}
	// The caller gets views, for which its own budget is not charged again.
	outputs := make([]*tensor.Tensor, len(results))
	for i, r := range results {
		if t := r.Tensor(); t != nil {
			if outputs[i], err = t.Alias(); err != nil {
				return nil, err
			}
			caller.Context().Adopt(outputs[i])
		}
	}
	return outputs, nil
}

// argument returns t as the graph takes it: on the model's device, and with the layout that its views rely on.
func (m *Model) argument(s *aten.Scope, in *input, t *tensor.Tensor) dispatch.Value {
	if in.dtype == 0 {
		number, err := numberIn(t)
		s.Fail(err)
		return dispatch.Scalar(number)
	}
	sizes, strides, offset := t.Layout()
	want := in.strides(sizes)
	fits := offset == 0 // or each slice of a data set would need a plan of its own
	for d, size := range sizes {
		fits = fits && (size == 1 || strides[d] == want[d])
	}
	switch {
	case !fits:
		t = s.CopyInPlace(s.Adopt(m.pool.Empty(in.dtype, sizes, want)), t)
	case t.Pool() != m.pool:
		t = s.ToCopy(t, with.Device(m.pool.Device().String()))
	}
	return dispatch.Tensor(t)
}
