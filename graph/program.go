package graph

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"

	"github.com/aten/aten/backend"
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
	graph    *Graph
	pool     *tensor.Pool
	store    *store
	bound    []binding // by input
	free     []Ref     // the inputs that a run gives
	captured bool      // the graph is a Go function, for which reading data is an error
	// realConstant is the constant of the frames that runs have.
	realConstant func(input Ref) (*tensor.Tensor, error)

	mu      sync.Mutex
	cache   cache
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
	p := &program{graph: g, pool: pool, bound: make([]binding, g.inputs)}
	p.store = &store{pool: pool, device: backend.DeviceOf(pool), constants: map[digest]*constant{}}
	p.realConstant = func(input Ref) (*tensor.Tensor, error) { return p.constant(input, p.store.view) }
	known := map[tensor.Block]*weight{}
	for i := range p.bound {
		if i < len(constants) && constants[i].Live() {
			p.bound[i].layout = layoutOf(constants[i])
			p.bound[i].weight = p.store.add(constants[i], known)
		} else {
			p.free = append(p.free, Ref(i))
		}
	}
	outer := &Program{p}
	runtime.AddCleanup(outer, func(p *program) { go p.close() }, p)
	return outer
}

// constant returns what view makes of the constant that an input is bound to, or nil if it is not bound.
func (p *program) constant(input Ref, view func(*weight, layout) (*tensor.Tensor, error)) (*tensor.Tensor, error) {
	if b := p.bound[input]; b.weight != nil {
		return view(b.weight, b.layout)
	}
	return nil, nil
}

// Run runs the graph, given the inputs that are not bound. s owns the tensors among the results, and has its say on
// the fallback. If it has modes, the calls are made one by one. Once ctx is done, Run stops before the next job.
func (p *Program) Run(ctx context.Context, s *scope.Scope, inputs ...dispatch.Value) ([]dispatch.Value, error) {
	defer runtime.KeepAlive(p)
	if len(inputs) != len(p.free) {
		return nil, fmt.Errorf("%w: got %d inputs, and the graph takes %d",
			dispatch.ErrArgument, len(inputs), len(p.free))
	}
	if err := s.Err(); err != nil {
		return nil, err
	}
	if err := p.enter(); err != nil {
		return nil, err
	}
	defer p.leave()
	f := p.graph.newFrame(s)
	defer f.close()
	f.constant = p.realConstant
	for i, v := range inputs {
		if err := f.set(p.free[i], v); err != nil {
			return nil, fmt.Errorf("input %d: %w", i, err)
		}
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
			if p.store.holds(t) {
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
	key, inputs := signature(make([]byte, 0, 256), make([]*tensor.Tensor, 0, 8), start, f.registers, p.pool)
	if key == nil {
		return start, nil
	}
	pl, arena, err := p.planFor(ctx, f, start, key)
	if err != nil {
		return start, err
	}
	defer p.release(pl)
	if pl.end == start || !pl.fits(inputs) {
		return start, nil
	}
	in, err := pl.instance(p.pool)
	if err != nil {
		return start, err
	}
	defer in.retire()
	if err := in.fill(inputs, arena, f.scope.Context().Budget()); err != nil {
		return start, err
	}
	if pl.arena > arena {
		p.widen(pl.arena)
	}
	if err := in.run(ctx, f.scope.Context()); err != nil {
		return start, err
	}
	return pl.end, in.store(f, p.store)
}

// signature appends all that the trace of a stretch depends on, and the
// tensors in the registers. It returns nil if one of those is not from pool.
func signature(
	key []byte, tensors []*tensor.Tensor, start int, registers []dispatch.Value, pool *tensor.Pool,
) ([]byte, []*tensor.Tensor) {
	key = appendInts(key, start, int(dispatch.Generation()))
	for r, v := range registers {
		if v.IsNone() {
			continue
		}
		switch key = appendInts(key, r, int(v.Kind())); v.Kind() {
		case dispatch.KindTensor:
			key, tensors = appendTensor(key, tensors, v.Tensor())
		case dispatch.KindTensors:
			key = appendInts(key, len(v.Tensors()))
			for _, t := range v.Tensors() {
				key, tensors = appendTensor(key, tensors, t)
			}
		case dispatch.KindInt, dispatch.KindBool:
			key = appendInts(key, v.Int())
		case dispatch.KindFloat:
			key = appendInts(key, int(math.Float64bits(v.Float())))
		case dispatch.KindGenerator:
			return nil, nil
		default:
			key = append(key, fmt.Sprintf("%q", v)...)
		}
	}
	if slices.ContainsFunc(tensors, func(t *tensor.Tensor) bool { return t.Pool() != pool }) {
		return nil, nil
	}
	return key, tensors
}

// appendTensor appends to a signature the layout of t, which may be nil, and the first tensor that it aliases.
func appendTensor(key []byte, tensors []*tensor.Tensor, t *tensor.Tensor) ([]byte, []*tensor.Tensor) {
	sizes, strides, offset := t.Layout()
	if key = appendInts(key, int(t.DType()), offset); t == nil {
		return key, tensors
	}
	tensors = append(tensors, t)
	key = appendInts(key, t.StorageSize(), slices.IndexFunc(tensors, t.SharesStorage))
	return appendInts(appendInts(key, sizes...), strides...), tensors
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
		for _, pl := range p.cache.plans {
			p.closePlan(pl)
		}
		p.cache.plans = nil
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
