package graph

import (
	"crypto/sha256"
	"errors"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// This file has the tracer as the dispatcher and the kernels see it: a device that stands in for the real one.

// admit returns x if it is a tensor of the trace, and otherwise its stand-in.
func (t *tracer) admit(x *tensor.Tensor) (standIn *tensor.Tensor, err error) {
	if !x.Live() || x.Pool() == t.pool {
		return x, nil
	}
	if standIn = t.closedOver[x]; standIn.Live() {
		return standIn, nil
	}
	if w := t.store.lookup(x); w != nil {
		standIn, err = t.weightView(w, layoutOf(x))
	} else {
		standIn, err = t.counterpart(x, buffer{kind: external})
	}
	t.closedOver[x] = standIn
	return standIn, err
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
	s := &step{job: backend.ShallowClone(job), node: t.node, op: t.outermost}
	read, written := s.operandsOf(s.job)
	for _, list := range [...][]*backend.Operand{read, written} {
		for _, o := range list {
			o.Sizes, o.Strides = t.ints.clone(o.Sizes), t.ints.clone(o.Strides)
		}
	}
	s.list(read, written)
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
	data := &buffer{kind: fixed, size: len(src), recipe: &recipe{data: slices.Clone(src)}}
	data.id = digest(sha256.Sum256(src)).part(-1)
	return t.Copy(dst, offset, data, 0, len(src))
}

// ErrReadsData is the error of a captured function that needs the elements of a tensor, of which a trace has none.
var ErrReadsData = errors.New("a captured function must not read data, " +
	"as item, nonzero, a boolean index and ToSlice do; read it before or after")

// Download implements [tensor.Memory].
func (t *tracer) Download([]byte, tensor.Block, int) error {
	t.read, t.peeked = true, t.peeked || t.frame.scope.Context().Current() == nil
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
