package graph

import (
	"slices"
	"sync"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// A store holds a program's weights, and what its plans have made of them.
type store struct {
	pool   *tensor.Pool
	device backend.Device
	shared []*weight // those whose storage the caller has too

	mu        sync.Mutex // guards the rest, and the fields of weights and constants that change
	weights   []*weight
	constants map[digest]*constant
	folded    int // the bytes in constants that are not packed, less those in weights
}

// A weight is a storage that never changes. If it is in use only in other forms, the original is dropped.
type weight struct {
	id   digest
	size int

	whole  *tensor.Tensor // nil while it is dropped
	needed bool           // something has used the original, so it stays
	relics []relic        // which together hold all of it, once it has been dropped
}

// A constant is a folded or a packed value, which plans share.
type constant struct {
	id    digest
	users int
	block tensor.Block // nil for a weight that the device declined to pack
	pin   tensor.Pin   // of a folded value
	job   backend.Job  // of a packed value: what Pack got, without blocks
}

// add takes over t, and returns the weight that it is a view of.
func (st *store) add(t *tensor.Tensor, known map[tensor.Block]*weight) *weight {
	block := blockOf(t)
	if w := known[block]; w != nil {
		t.Release()
		return w
	}
	w := &weight{id: unique(ofWeight, len(st.weights)), size: t.StorageSize(), whole: t}
	st.folded -= w.size
	st.weights, known[block] = append(st.weights, w), w
	return w
}

// blockOf returns the block of a tensor that nothing else can release or resize.
func blockOf(t *tensor.Tensor) tensor.Block {
	pin, err := t.Pin()
	if err != nil {
		return nil
	}
	defer pin.Unpin()
	return pin.Block()
}

// lookup returns the shared weight that t is a view of, or nil.
func (st *store) lookup(t *tensor.Tensor) *weight {
	for _, w := range st.shared {
		if w.whole.SharesStorage(t) {
			return w
		}
	}
	return nil
}

// holds reports whether t is a view of a weight.
func (st *store) holds(t *tensor.Tensor) bool {
	st.mu.Lock()
	defer st.mu.Unlock()
	return slices.ContainsFunc(st.weights, func(w *weight) bool { return w.whole.SharesStorage(t) })
}

// view returns a new handle on a weight, whose original stays from then on.
func (st *store) view(w *weight, l layout) (*tensor.Tensor, error) {
	st.mu.Lock()
	defer st.mu.Unlock()
	w.needed = true
	if err := st.restore(w); err != nil {
		return nil, err
	}
	return l.over(w.whole)
}

// weightOf returns the operand of job that a device may pack, or nil.
func weightOf(job backend.Job) *backend.Operand {
	switch job := job.(type) {
	case *backend.MatMul:
		return &job.B
	case *backend.Conv:
		return &job.Weight
	}
	return nil
}

// release ends a plan's use of constants. The caller holds st.mu.
func (st *store) release(constants ...*constant) {
	for _, c := range constants {
		if c.users--; c.users > 0 {
			continue
		}
		switch delete(st.constants, c.id); {
		case c.job == nil:
			st.folded -= c.block.Len()
			c.pin.Unpin()
		case c.block != nil:
			st.device.Free(c.block)
		}
	}
}

// close frees the weights, once no plan is left.
func (st *store) close() {
	st.mu.Lock()
	defer st.mu.Unlock()
	for _, w := range st.weights {
		w.whole.Release()
		for _, r := range w.relics {
			st.release(r.constant)
		}
	}
	st.pool.Trim()
}
