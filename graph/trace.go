package graph

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/scope"
	"github.com/aten/aten/tensor"
)

// A tracer is a device that runs nothing, and lists the jobs that it is given. It stands in for a real one.
type tracer struct {
	backend.Runner
	real, pool *tensor.Pool
	store      *store

	steps        []*step
	standIns     []standIn                  // of the given and the external storages
	weights      map[*weight]*tensor.Tensor // likewise
	scope        *scope.Scope
	read, peeked bool // data was asked for, and that by a node's own code, not a kernel
	refused      bool // which holds even if the node carries on
	node         *node
	outermost    *dispatch.Operator
}

// A standIn is the counterpart in a trace of a real storage.
type standIn struct {
	real, whole *tensor.Tensor
	buffer      *buffer
}

// A trace is the jobs of a stretch of nodes, and what its registers hold afterwards.
type trace struct {
	end       int // the first node that it lacks
	steps     []*step
	registers []tracedValue
	externals []*buffer
}

// A tracedValue is a register's value, with a place for each of its tensors.
type tracedValue struct {
	register Ref
	value    dispatch.Value // its tensors give only their layouts
	buffers  []*buffer
}

// traceStretch traces as many nodes as it can, from start on, given the registers of a real run.
func (p *program) traceStretch(ctx context.Context, start int, registers []dispatch.Value) (*trace, error) {
	for end := len(p.graph.nodes); end > start; {
		t := &tracer{real: p.pool, store: p.store, weights: make(map[*weight]*tensor.Tensor, len(p.bound))}
		t.Runner, t.pool = t.record, tensor.NewStandIn(p.pool.Device(), t)
		traced, reached := t.run(ctx, p, start, end, registers)
		switch {
		case p.captured && (t.peeked || t.read && traced == nil): // a kernel may have found a way without
			t.discard()
			return nil, ErrReadsData
		case traced != nil:
			return traced, nil
		}
		if t.discard(); ctx.Err() != nil {
			return nil, ctx.Err()
		}
		// The node that failed runs as it is, which also gives the error if it has a real one.
		// It may have left its mark on the trace, so that begins again.
		end = min(reached, end-1)
	}
	return &trace{end: start}, nil
}

// discard releases the real tensors of a trace that came to nothing.
func (t *tracer) discard() {
	for _, s := range t.standIns {
		s.buffer.external.Release()
	}
}

// run traces the nodes from start to end, or returns nil and the node that it could not.
func (t *tracer) run(ctx context.Context, p *program, start, end int, registers []dispatch.Value) (*trace, int) {
	var s scope.Scope
	s.Context().Trace(t)
	s.Context().SetGenerator(new(tensor.Generator)) // or a draw that is not traced after all would use up real numbers
	f := p.graph.newFrame(&s)
	f.constant = func(input Ref) (*tensor.Tensor, error) { return p.constant(input, t.weightView) }
	t.scope = f.scope
	inputs := 0
	for r, v := range registers {
		var err error
		f.registers[r], err = mapTensors(v, func(real *tensor.Tensor) (*tensor.Tensor, error) {
			inputs++
			return t.counterpart(real, buffer{kind: given, input: inputs - 1})
		})
		if err != nil {
			return nil, start
		}
	}
	for i := start; i < end; i++ {
		if t.node = &p.graph.nodes[i]; ctx.Err() != nil || f.step(i) != nil || t.refused {
			return nil, i
		}
	}
	traced, err := t.finish(f.registers)
	if err != nil {
		return nil, end
	}
	traced.end = end
	return traced, end
}

// finish returns the trace that ends with the given registers.
func (t *tracer) finish(registers []dispatch.Value) (*trace, error) {
	traced := &trace{steps: t.steps}
	for r, v := range registers {
		v, err := mapTensors(v, t.admit)
		if err != nil {
			return nil, err
		}
		value := tracedValue{register: Ref(r), value: v}
		for x := range v.EachTensor {
			pin, err := x.Pin() // which holds nothing, and so need not end
			if err != nil {
				return nil, err
			}
			b := pin.Block().(*buffer)
			if value.buffers = append(value.buffers, b); b.kind == temporary {
				b.kind = result
			}
		}
		if !v.IsNone() {
			traced.registers = append(traced.registers, value)
		}
	}
	return traced, t.keepExternals(traced)
}

// keepExternals gives the trace handles on its external tensors.
func (t *tracer) keepExternals(traced *trace) error {
	for _, s := range t.standIns {
		// A tensor that the function made outside its scope's calls, and dropped, would be new in each run.
		if s.buffer.kind == external && !s.real.Live() && traced.changesOrReturns(s.buffer) {
			return t.Refuse()
		}
	}
	for _, s := range t.standIns {
		if s.buffer.kind == external {
			traced.externals = append(traced.externals, s.buffer)
		}
	}
	return nil
}

func (t *trace) changesOrReturns(b *buffer) bool {
	return slices.ContainsFunc(t.registers, func(v tracedValue) bool { return slices.Contains(v.buffers, b) }) ||
		slices.ContainsFunc(t.steps, func(s *step) bool {
			return slices.ContainsFunc(s.written, func(o *backend.Operand) bool { return o.Block == b })
		})
}

// counterpart returns a tensor of the trace with real's layout. If its storage is new to the trace, it becomes b.
func (t *tracer) counterpart(real *tensor.Tensor, b buffer) (*tensor.Tensor, error) {
	if !real.Live() || real.Pool() != t.real {
		return nil, t.Refuse()
	}
	i := slices.IndexFunc(t.standIns, func(s standIn) bool { return s.real.SharesStorage(real) })
	if i < 0 {
		b.size = real.StorageSize()
		whole, err := t.pool.Wrap(&b, tensor.Uint8, []int{b.size}, nil)
		if err == nil && b.kind == external {
			b.external, err = real.Alias()
		}
		if err != nil {
			return nil, err
		}
		i, t.standIns = len(t.standIns), append(t.standIns, standIn{real, whole, &b})
	}
	return layoutOf(real).over(t.standIns[i].whole)
}

// weightView returns a tensor of the trace that stands for a view of w.
func (t *tracer) weightView(w *weight, l layout) (_ *tensor.Tensor, err error) {
	if t.weights[w] == nil {
		b := &buffer{kind: fixed, size: w.size, weight: w, id: w.id}
		if t.weights[w], err = t.pool.Wrap(b, tensor.Uint8, []int{w.size}, nil); err != nil {
			return nil, err
		}
	}
	return l.over(t.weights[w])
}

// admit returns x if it is a tensor of the trace, and otherwise its stand-in.
func (t *tracer) admit(x *tensor.Tensor) (*tensor.Tensor, error) {
	if !x.Live() || x.Pool() == t.pool {
		return x, nil
	}
	if w := t.store.lookup(x); w != nil {
		return t.weightView(w, layoutOf(x))
	}
	return t.counterpart(x, buffer{kind: external})
}

// StandIn implements [dispatch.Tracer].
func (t *tracer) StandIn() *tensor.Pool { return t.pool }

// Admit implements [dispatch.Tracer].
func (t *tracer) Admit(c *dispatch.Call) (err error) {
	if c.Outer() == nil {
		t.outermost = c.Op
	}
	for i, v := range c.Args {
		if v.Kind() == dispatch.KindGenerator {
			return t.Refuse()
		}
		for x := range v.EachTensor {
			if x.Live() && x.Pool() != t.pool {
				if c.Args[i], err = mapTensors(v, t.admit); err != nil {
					return err
				}
				break
			}
		}
	}
	return nil
}

var errUntraceable = errors.New("the call cannot be traced")

// Refuse implements [dispatch.Tracer].
func (t *tracer) Refuse() error {
	t.refused = true
	return errUntraceable
}

// record is the tracer's [backend.Runner].
func (t *tracer) record(job backend.Job) error {
	if m := mapOf(job); m != nil && m.Program.Uses(expr.Random) {
		return t.Refuse() // its counter is a new one in each run
	}
	s := &step{job: backend.Clone(job), node: t.node, op: t.outermost}
	read, written := operandsOf(s.job)
	s.read, s.written = slices.DeleteFunc(read, hasNoBlock), slices.DeleteFunc(written, hasNoBlock)
	isFixed := func(o *backend.Operand) bool { return bufferOf(o).kind == fixed }
	if s.op == nil || slices.ContainsFunc(s.written, isFixed) {
		return t.Refuse()
	}
	t.steps = append(t.steps, s)
	return nil
}

// Alloc implements [tensor.Memory].
func (*tracer) Alloc(n int) (tensor.Block, error) { return &buffer{size: n}, nil }

// Free implements [tensor.Memory].
func (*tracer) Free(tensor.Block) {}

// Upload implements [tensor.Memory].
func (t *tracer) Upload(dst tensor.Block, offset int, src []byte) error {
	data := &buffer{kind: fixed, size: len(src), data: slices.Clone(src), id: digest(sha256.Sum256(src)).part(-1)}
	return t.Copy(dst, offset, data, 0, len(src))
}

// ErrReadsData is the error of a captured function that needs the elements of a tensor, of which a trace has none.
var ErrReadsData = errors.New("a captured function must not read data, " +
	"as item, nonzero, a boolean index and ToSlice do; read it before or after")

// Download implements [tensor.Memory].
func (t *tracer) Download([]byte, tensor.Block, int) error {
	t.read, t.peeked = true, t.peeked || t.scope.Context().Current() == nil
	return ErrReadsData
}

// Copy implements [tensor.Memory].
func (t *tracer) Copy(dst tensor.Block, dstOffset int, src tensor.Block, srcOffset, n int) error {
	bytes := func(b tensor.Block, offset int) []backend.Operand {
		return []backend.Operand{{Block: b, DType: tensor.Uint8, Offset: offset, Sizes: []int{n}, Strides: []int{1}}}
	}
	move := backend.Map{Program: expr.Copy(tensor.Uint8, tensor.Uint8), In: bytes(src, srcOffset)}
	return t.record(&backend.Pointwise{Map: move, Out: bytes(dst, dstOffset)})
}

// Synchronize implements [backend.Device].
func (*tracer) Synchronize() error { return nil }

// A layout is a tensor without its storage.
type layout struct {
	dtype          tensor.DType
	sizes, strides []int
	offset         int
}

func layoutOf(t *tensor.Tensor) layout {
	l := layout{dtype: t.DType()}
	l.sizes, l.strides, l.offset = t.Layout()
	return l
}

// over returns a new view of t's storage with the layout.
func (l layout) over(t *tensor.Tensor) (*tensor.Tensor, error) {
	return t.ViewAs(l.dtype, l.sizes, l.strides, l.offset)
}
