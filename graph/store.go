package graph

import (
	"sync"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// maxFolded is by how many bytes the constants folded for a program's plans may exceed its weights.
const maxFolded = 256 << 20

// A store holds a program's weights, and what its plans have made of them.
type store struct {
	pool   *tensor.Pool
	device backend.Device
	arenas arenas

	mu        sync.Mutex // guards the rest, and the fields of weights and constants that change
	weights   []*weight
	originals map[storage]*weight // of those that are not dropped
	constants map[digest]*constant
	folded    int // the bytes in constants that are not packed, less those in weights
}

func newStore(pool *tensor.Pool) *store {
	return &store{
		pool: pool, device: backend.DeviceOf(pool),
		originals: map[storage]*weight{}, constants: map[digest]*constant{},
	}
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
func (st *store) add(t *tensor.Tensor) *weight {
	if w := st.originals[storageOf(t)]; w != nil {
		t.Release()
		return w
	}
	w := &weight{id: unique(ofWeight, len(st.weights)), size: t.StorageSize()}
	st.weights, st.folded = append(st.weights, w), st.folded-w.size
	st.setOriginal(w, t)
	return w
}

// setOriginal releases the original of w, and gives it another one, or none.
func (st *store) setOriginal(w *weight, whole *tensor.Tensor) {
	delete(st.originals, storageOf(w.whole))
	if w.whole.Release(); whole != nil {
		st.originals[storageOf(whole)] = w
	}
	w.whole = whole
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

// lookup returns the weight that t is a view of, or nil.
func (st *store) lookup(t *tensor.Tensor) *weight {
	st.mu.Lock()
	defer st.mu.Unlock()
	return st.originals[storageOf(t)]
}

// isHeavy reports whether the folded constants take too much memory.
func (st *store) isHeavy() bool {
	st.mu.Lock()
	defer st.mu.Unlock()
	return st.folded > maxFolded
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
		st.setOriginal(w, nil)
		for _, r := range w.relics {
			st.release(r.constant)
		}
	}
	st.pool.Trim()
}
