package graph

import (
	"context"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/scope"
	"github.com/aten/aten/tensor"
)

// A tracer is a device that runs nothing, and lists the jobs that it is given. It stands in for a real one.
type tracer struct {
	backend.Runner
	real, pool *tensor.Pool
	store      *store

	frame     *frame
	node      *node
	outermost *dispatch.Operator

	steps      []*step
	ints       slab[int]
	standIns   map[storage]*tensor.Tensor // over the whole of each given or external storage
	weights    map[*weight]*tensor.Tensor // likewise
	externals  []*buffer
	closedOver map[*tensor.Tensor]*tensor.Tensor // the stand-in of each real tensor that a node was not given
	inputs     int                               // how many tensors it has been given

	workspace *workspace
	reads     []Ref // the registers whose values come from before the stretch

	read, peeked bool // data was asked for, and that by a node's own code, not a kernel
	refused      bool // which holds even if the node carries on
}

// A workspace is the registers of a trace. Traces reuse one, since a short stretch of a wide graph touches few of them.
type workspace struct {
	registers []dispatch.Value
	touched   []Ref // those that a node has read or written
	isTouched []bool
}

// touch reports whether r is a register that was not touched before.
func (w *workspace) touch(r Ref) bool {
	if r.isConstant() || w.isTouched[r] {
		return false
	}
	w.isTouched[r], w.touched = true, append(w.touched, r)
	return true
}

func (w *workspace) wipe() {
	for _, r := range w.touched {
		w.registers[r], w.isTouched[r] = dispatch.Value{}, false
	}
	w.touched = w.touched[:0]
}

// A sighting is a tensor that a node used without being given it, and the layout that it had.
type sighting struct {
	tensor *tensor.Tensor
	layout layout
}

// A trace is the jobs of a stretch of nodes, and what the registers that those touch hold afterwards.
type trace struct {
	end       int // the first node that it lacks
	steps     []*step
	registers []tracedValue
	externals []*buffer
	sightings []sighting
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
		t := newTracer(p)
		traced, reached := t.run(ctx, start, end, registers)
		t.workspace.wipe()
		p.workspaces.Put(t.workspace)
		p.noteReads(start, t.reads)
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

func newTracer(p *program) *tracer {
	t := &tracer{
		real: p.pool, store: p.store, workspace: p.workspaces.Get().(*workspace),
		standIns: map[storage]*tensor.Tensor{}, closedOver: map[*tensor.Tensor]*tensor.Tensor{},
		weights: make(map[*weight]*tensor.Tensor, min(len(p.bound), usualWeights)),
	}
	t.Runner, t.pool = t.record, tensor.NewStandIn(p.pool.Device(), t)
	var s scope.Scope
	s.Context().Trace(t)
	s.Context().SetGenerator(new(tensor.Generator)) // or a draw that is not traced after all would use up real numbers
	t.frame = p.graph.newFrame(&s, t.workspace.registers)
	t.frame.constant = func(_ *frame, number int) (*tensor.Tensor, error) {
		return t.weightView(p.bound[number].weight, p.bound[number].layout)
	}
	return t
}

// usualWeights is how many weights a tracer has room for at first.
const usualWeights = 128

// discard releases the real tensors of a trace that came to nothing.
func (t *tracer) discard() {
	for _, b := range t.externals {
		b.external.Release()
	}
}

// run traces the nodes from start to end, given the registers of a real run. If it cannot, it returns nil and the
// node at which it failed.
func (t *tracer) run(ctx context.Context, start, end int, registers []dispatch.Value) (*trace, int) {
	defer t.frame.scope.Close()
	for i := start; i < end; i++ {
		t.node = &t.frame.graph.nodes[i]
		if ctx.Err() != nil || t.fetch(registers) != nil || t.frame.call(t.node) != nil || t.refused {
			return nil, i
		}
	}
	traced, err := t.finish()
	if err != nil {
		return nil, end
	}
	traced.end = end
	return traced, end
}

// fetch gives the current node the counterparts of the real registers that it is the first to read.
func (t *tracer) fetch(registers []dispatch.Value) (err error) {
	for _, r := range t.node.in {
		if !t.workspace.touch(r) {
			continue
		}
		if t.reads = append(t.reads, r); err == nil {
			t.frame.registers[r], err = mapTensors(registers[r], func(x *tensor.Tensor) (*tensor.Tensor, error) {
				t.inputs++
				return t.counterpart(x, buffer{kind: given, input: t.inputs - 1})
			})
		}
	}
	for _, r := range t.node.out {
		t.workspace.touch(r)
	}
	return err
}

// finish returns the trace.
func (t *tracer) finish() (*trace, error) {
	traced := &trace{steps: t.steps, externals: t.externals}
	for _, r := range t.workspace.touched {
		v, err := mapTensors(t.frame.registers[r], t.admit)
		if err != nil {
			return nil, err
		}
		value := tracedValue{register: r, value: v}
		for x := range v.EachTensor {
			b, live := blockOf(x).(*buffer)
			if !live {
				return nil, t.Refuse()
			}
			if value.buffers = append(value.buffers, b); b.kind == temporary {
				b.kind = result
			}
		}
		traced.registers = append(traced.registers, value)
	}
	t.frame.scope.Close()
	return traced, t.checkClosedOver(traced)
}

// checkClosedOver notes the tensors that nodes were not given, and refuses what a plan could not repeat on them.
func (t *tracer) checkClosedOver(traced *trace) error {
	lasting := map[tensor.Block]bool{}
	for x, standIn := range t.closedOver {
		if !layoutOf(x).equal(layoutOf(standIn)) {
			return t.Refuse()
		}
		if x.Live() {
			lasting[blockOf(standIn)], traced.sightings = true, append(traced.sightings, sighting{x, layoutOf(x)})
		}
	}
	// A tensor that the function made outside its scope's calls, and dropped, would be new in each run.
	fleeting := func(b *buffer) bool { return b.kind == external && !lasting[b] }
	for _, s := range traced.steps {
		if slices.ContainsFunc(s.written, func(o *backend.Operand) bool { return fleeting(bufferOf(o)) }) {
			return t.Refuse()
		}
	}
	for _, v := range traced.registers {
		if slices.ContainsFunc(v.buffers, fleeting) {
			return t.Refuse()
		}
	}
	return nil
}

// counterpart returns a tensor of the trace with the layout of x. If its storage is new to the trace, it becomes b.
func (t *tracer) counterpart(x *tensor.Tensor, b buffer) (_ *tensor.Tensor, err error) {
	if !x.Live() || x.Pool() != t.real {
		return nil, t.Refuse()
	}
	whole := t.standIns[storageOf(x)]
	if whole == nil {
		b.size = x.StorageSize()
		if whole, err = t.pool.Wrap(&b, tensor.Uint8, []int{b.size}, nil); err == nil && b.kind == external {
			b.external, err = x.Alias()
			t.externals = append(t.externals, &b)
		}
		if err != nil {
			return nil, err
		}
		t.standIns[storageOf(x)] = whole
	}
	if blockOf(whole).(*buffer).kind != b.kind {
		return nil, t.Refuse() // this run's input is closed over too, which the next one's need not be
	}
	return layoutOf(x).over(whole)
}

// weightView returns a tensor of the trace that stands for a view of w. Nothing releases it.
func (t *tracer) weightView(w *weight, l layout) (whole *tensor.Tensor, err error) {
	if whole = t.weights[w]; whole != nil {
		return l.over(whole)
	}
	b := &buffer{kind: fixed, size: w.size, weight: w, id: w.id}
	if l.offset == 0 && tensor.Span(l.sizes, l.strides)*l.dtype.Size() == w.size {
		whole, err = t.pool.Wrap(b, l.dtype, l.sizes, l.strides)
		t.weights[w] = whole
		return whole, err
	}
	if t.weights[w], err = t.pool.Wrap(b, tensor.Uint8, []int{w.size}, nil); err != nil {
		return nil, err
	}
	return l.over(t.weights[w])
}
