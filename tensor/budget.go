package tensor

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
)

// A Budget caps the live bytes of the storages that are charged to it, on whatever devices.
// It is safe for concurrent use.
type Budget struct {
	limit int

	mu      sync.Mutex
	charges []charge
	total   int // of charges, some of which may have been freed
}

type charge struct {
	refs *int64 // the storage's count
	size int
}

// NewBudget returns a budget of n bytes.
func NewBudget(n int) *Budget { return &Budget{limit: n} }

// Charge counts t's storage until that is freed, or returns an [ErrOutOfMemory] if it does not fit.
// Only the tensor that a storage was made for costs anything: views are free.
func (b *Budget) Charge(t *Tensor) error {
	if !t.Live() || !t.base {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	size := t.storage.size
	if b.total+size > b.limit || len(b.charges) == cap(b.charges) {
		b.forgetFreed()
	}
	if b.total+size > b.limit {
		return fmt.Errorf("%w: %d bytes more, where %d are live and the limit is %d",
			ErrOutOfMemory, size, b.total, b.limit)
	}
	b.charges, b.total = append(b.charges, charge{&t.storage.refs, size}), b.total+size
	return nil
}

func (b *Budget) forgetFreed() {
	b.charges = slices.DeleteFunc(b.charges, func(c charge) bool {
		freed := atomic.LoadInt64(c.refs) == 0
		if freed {
			b.total -= c.size
		}
		return freed
	})
	b.charges = slices.Grow(b.charges, len(b.charges))
}
