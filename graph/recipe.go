package graph

import (
	"context"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/tensor"
)

// A recipe says how to compute a fixed buffer, if the store turns out to lack it.
type recipe struct {
	data  []byte // what a kernel uploaded, or nil
	steps []*step
	write func() []*step // gives the steps, if they are not worth listing until they are needed
	uses  int            // how many reads of the buffer other recipes have yet to make
}

// steps returns those that compute a fixed buffer.
func (b *buffer) steps() []*step {
	r := b.recipe
	if r == nil {
		return nil
	}
	if r.write != nil {
		r.steps, r.write = r.write(), nil
		for _, s := range r.steps {
			s.countUses(1)
		}
	}
	return r.steps
}

// countUses adds n to the uses of what a step of a recipe reads.
func (s *step) countUses(n int) {
	for _, o := range s.read {
		if r := bufferOf(o).recipe; r != nil {
			r.uses += n
		}
	}
}

// An evaluator follows recipes, and keeps each result for as long as others need it.
type evaluator struct {
	*store
	calls    *dispatch.Context // in which jobs run
	made     map[*buffer]computed
	restored []*weight // those that were brought back only to be read
}

// A computed is a fixed buffer that has been given memory.
type computed struct {
	contents *tensor.Tensor
	charge   *tensor.Tensor // what it costs a budget until it is discarded, or nil
}

// contents returns a block that holds a fixed buffer, and stays until that is discarded.
func (e *evaluator) contents(ctx context.Context, b *buffer) (tensor.Block, error) {
	if w := b.weight; w != nil {
		if w.whole == nil {
			e.restored = append(e.restored, w)
		}
		err := e.restore(w)
		return blockOf(w.whole), err
	}
	if made, ok := e.made[b]; ok {
		return blockOf(made.contents), nil
	}
	if c := e.constants[b.id]; c != nil {
		return c.block, nil
	}
	if b.recipe == nil { // nothing has written it
		return e.allocate(b)
	}
	for _, s := range b.steps() {
		if err := e.evaluate(ctx, s); err != nil {
			return nil, err
		}
	}
	block, err := e.allocate(b)
	if err == nil && b.recipe.data != nil {
		err = e.made[b].contents.WriteStorage(b.recipe.data, 0)
	}
	return block, err
}

// allocate returns the block of a buffer that is being computed.
func (e *evaluator) allocate(b *buffer) (_ tensor.Block, err error) {
	made, ok := e.made[b]
	if ok {
		return blockOf(made.contents), nil
	}
	if made.charge, err = e.charge(b); err == nil {
		made.contents, err = e.pool.Empty(tensor.Uint8, []int{b.size}, nil)
	}
	if err != nil {
		made.charge.Release()
		return nil, err
	}
	if e.made == nil {
		e.made = map[*buffer]computed{}
	}
	e.made[b] = made
	return blockOf(made.contents), nil
}

// charge makes the budget, if there is one, pay for as much of a buffer as is more than another form of weights.
func (e *evaluator) charge(b *buffer) (*tensor.Tensor, error) {
	budget, excess := e.calls.Budget(), b.size
	if budget == nil {
		return nil, nil
	}
	for w := range b.weights {
		excess -= w.size
	}
	t, err := placeholder(max(excess, 0))
	if err != nil {
		return nil, err
	}
	return t, budget.Charge(t)
}

// evaluate runs a step of a recipe.
func (e *evaluator) evaluate(ctx context.Context, s *step) (err error) {
	if s.evaluated { // and its result was discarded too soon
		s.countUses(1)
	}
	s.evaluated = true
	bound := newStep(backend.ShallowClone(s.job), s.node, s.op)
	for _, o := range bound.read {
		if b := bufferOf(o); s.writes(b) {
			o.Block, err = e.allocate(b)
		} else {
			o.Block, err = e.contents(ctx, b)
		}
		if err != nil {
			return err
		}
	}
	for _, o := range bound.written {
		if o.Block, err = e.allocate(bufferOf(o)); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := e.run(e.calls, s.op, bound.job); err != nil {
		return s.node.blame(err)
	}
	s.countUses(-1)
	for _, o := range s.read {
		if b := bufferOf(o); len(b.readers) == 0 && !s.writes(b) {
			e.discardIfSpent(b)
		}
	}
	return nil
}

// discardIfSpent frees what was computed for a buffer, unless it is pinned or another recipe has yet to read it.
func (e *evaluator) discardIfSpent(b *buffer) {
	if b.recipe != nil && b.recipe.uses <= 0 {
		e.discard(b)
	}
}

func (e *evaluator) discard(b *buffer) {
	e.made[b].contents.Release()
	e.made[b].charge.Release()
	delete(e.made, b)
}

// close discards all that was computed, and drops the weights that were restored again.
func (e *evaluator) close() {
	for b := range e.made {
		e.discard(b)
	}
	for _, w := range e.restored {
		e.drop(w, nil)
	}
}
