package graph

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/scope"
	"github.com/aten/aten/tensor"
)

// ErrClosed is the error of a run that begins after Close.
var ErrClosed = errors.New("use after Close")

// A Program is a graph on a device, with its constants and its plans. It is safe for concurrent use.
type Program struct{ *program }

// program is all of a Program but its identity, so that it can be closed once the Program is garbage.
type program struct {
	graph      *Graph
	pool       *tensor.Pool
	store      *store
	cache      cache
	cacheBytes int       // see cacheOf
	bound      []binding // by input
	captured   bool      // the graph is a Go function, for which reading data is an error
	// reads has, for each node that a stretch starts at, the registers that its longest trace read, in order.
	reads      []atomic.Pointer[[]Ref]
	workspaces sync.Pool // of *workspace
	// constant is that of the frames of runs.
	constant func(f *frame, number int) (*tensor.Tensor, error)

	mu      sync.Mutex
	running int
	closed  bool
}

// A binding is the constant that an input is bound to. An input that is not has no weight.
type binding struct {
	weight *weight
	layout layout
}

// Compile binds g to the device of pool. Where constants has a tensor, that input of g is bound to it for good.
//
// The Program takes those tensors over, and frees the ones that it has packed if
// nothing else refers to them. They are on the device, and nothing may change them.
func Compile(g *Graph, pool *tensor.Pool, constants []*tensor.Tensor) *Program {
	p := &program{pool: pool, store: newStore(pool), bound: make([]binding, g.inputs)}
	for i, t := range constants[:min(len(constants), g.inputs)] {
		if t.Live() {
			p.bound[i] = binding{layout: layoutOf(t), weight: p.store.add(t)}
		}
	}
	p.cacheBytes = cacheOf(p.store.device)
	p.graph, p.reads = g.withConstants(p.bound), make([]atomic.Pointer[[]Ref], len(g.nodes))
	p.workspaces.New = func() any {
		return &workspace{registers: make([]dispatch.Value, p.graph.width), isTouched: make([]bool, p.graph.width)}
	}
	p.constant = func(f *frame, number int) (*tensor.Tensor, error) {
		t, err := p.store.view(p.bound[number].weight, p.bound[number].layout)
		return f.scope.Context().Adopt(t), err
	}
	outer := &Program{p}
	runtime.AddCleanup(outer, func(p *program) { go p.close() }, p)
	return outer
}

// Run runs the graph, given the inputs that are not bound. s owns the tensors among the results, and has its say on
// the fallback. If it has modes, the calls are made one by one. Once ctx is done, Run stops before the next job.
func (p *Program) Run(ctx context.Context, s *scope.Scope, inputs ...dispatch.Value) ([]dispatch.Value, error) {
	defer runtime.KeepAlive(p)
	if err := s.Err(); err != nil {
		return nil, err
	}
	if err := p.enter(); err != nil {
		return nil, err
	}
	defer p.leave()
	f := p.graph.newFrame(s, make([]dispatch.Value, p.graph.width))
	defer f.close()
	f.constant = p.constant
	if err := f.setInputs(inputs); err != nil {
		return nil, err
	}
	planned := !s.Context().HasModes() && s.Context().Tracer() == nil
	for next := 0; next < len(p.graph.nodes); next++ {
		err := ctx.Err()
		if planned && err == nil {
			next, err = p.replay(ctx, f, next)
		}
		if next < len(p.graph.nodes) && err == nil {
			err = f.step(next)
		}
		if err != nil {
			return nil, err
		}
	}
	results, err := f.results(s)
	for i, v := range results {
		results[i] = v.MapTensors(func(t *tensor.Tensor) *tensor.Tensor {
			if p.store.lookup(t) != nil {
				defer t.Release()
				return s.Alias(s.Clone(t)) // or the caller could change a constant
			}
			return t
		})
	}
	return results, errors.Join(err, s.Err())
}

// replay runs the stretch of nodes from start on by its plan, and returns the node after it.
func (p *program) replay(ctx context.Context, f *frame, start int) (end int, err error) {
	const keyRoom, inputRoom = 256, 8 // which keep the usual signature on the stack
	generation := dispatch.Generation()
	sig := p.signature(signature{make([]byte, 0, keyRoom), make([]*tensor.Tensor, 0, inputRoom)}, generation, start, f)
	pl := p.cache.lookup(sig.key)
	if pl == nil {
		if pl, err = p.newPlan(ctx, f, start); err != nil {
			return start, err
		}
		sig = p.signature(signature{sig.key[:0], sig.inputs[:0]}, generation, start, f) // which may have more reads now
		p.cache.insert(sig.key, pl, p.store.isHeavy)
	}
	defer pl.release()
	if pl.end == start || !pl.fits(sig.inputs) {
		return start, nil
	}
	in, err := pl.instance()
	if err != nil {
		return start, err
	}
	defer in.retire()
	if err := in.fill(sig.inputs, f.scope.Context().Budget()); err != nil {
		return start, err
	}
	if err := in.run(ctx, f.scope.Context()); err != nil {
		return start, err
	}
	return pl.end, in.store(f)
}

func (p *program) enter() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return ErrClosed
	}
	p.running++
	return nil
}

func (p *program) leave() {
	p.mu.Lock()
	p.running--
	last := p.closed && p.running == 0
	p.mu.Unlock()
	if last {
		p.cache.clear()
		p.store.close()
	}
}

// Close frees the constants and the plans, once the runs that are under way have ended.
func (p *Program) Close() { p.close() }

func (p *program) close() {
	if p.enter() == nil {
		p.mu.Lock()
		p.closed = true
		p.mu.Unlock()
		p.leave()
	}
}
