package tensor

import (
	"fmt"
	"runtime"
	"sync/atomic"
)

// A storage is what views share. It is counted by its views and its pins, gives up its block
// when none are left, and is never reused.
type storage struct {
	lease *lease
	pool  *Pool
	size  int   // in bytes
	refs  int64 // accessed atomically once the storage is shared
}

// The units of storage.refs.
const (
	oneView = 1
	onePin  = 1 << 40
)

// A lease is a block in use.
type lease struct {
	block   Block
	size    int
	pooled  bool   // false for memory that is not the pool's
	class   uint16 // the size class
	idle    uint32 // the pool's clock when the lease was last returned
	retired *lease // an outgrown block of the same storage, which was pinned at the time
	cleanup runtime.Cleanup
}

// acquire adds a view or a pin, unless the storage is gone.
func (s *storage) acquire(unit int64) bool {
	for {
		refs := atomic.LoadInt64(&s.refs)
		if refs == 0 {
			return false
		}
		if atomic.CompareAndSwapInt64(&s.refs, refs, refs+unit) {
			return true
		}
	}
}

func (s *storage) release(unit int64) {
	if atomic.AddInt64(&s.refs, -unit) != 0 {
		return
	}
	for l := s.lease; l != nil && l.pooled; {
		next := l.retired
		l.retired = nil
		s.pool.put(l)
		l = next
	}
	s.lease = nil
}

// Live reports whether t is a tensor that has not been released.
func (t *Tensor) Live() bool { return t != nil && t.storage != nil && !t.released.Load() }

// dead says why t is not live.
func (t *Tensor) dead() error {
	if t == nil || t.storage == nil {
		return fmt.Errorf("%w, or never made: it is nil or zero", ErrReleased)
	}
	return ErrReleased
}

// Release gives up this handle. Other views of the storage stay valid. Using the handle
// afterwards is an error; releasing it again, or releasing nil, does nothing.
func (t *Tensor) Release() {
	if t.Live() && !t.released.Swap(true) {
		t.storage.release(oneView)
	}
}

// SharesStorage reports whether t and u are views of the same storage.
func (t *Tensor) SharesStorage(u *Tensor) bool { return t != nil && u != nil && t.storage == u.storage }

// Sole reports whether t is the only view of a storage that its pool allocated, and nothing has that pinned.
func (t *Tensor) Sole() bool {
	return t.Live() && atomic.LoadInt64(&t.storage.refs) == oneView && t.storage.lease.pooled
}

// StorageSize returns the size of the whole storage, in bytes.
func (t *Tensor) StorageSize() int {
	if t == nil || t.storage == nil {
		return 0
	}
	return t.storage.size
}

// A Pin keeps a block from being reused, even if its tensors are released meanwhile.
type Pin struct{ storage *storage }

// Pin gives access to the block behind t until [Pin.Unpin].
func (t *Tensor) Pin() (Pin, error) {
	if !t.Live() || !t.storage.acquire(onePin) {
		return Pin{}, t.dead()
	}
	return Pin{t.storage}, nil
}

// Block returns the pinned block.
func (p Pin) Block() Block { return p.storage.lease.block }

// Holds reports whether p pins the block behind t.
func (p Pin) Holds(t *Tensor) bool { return p.storage == t.storage }

// Unpin ends the pin. It is called exactly once.
func (p Pin) Unpin() { p.storage.release(onePin) }

// grow makes t's storage n bytes long, moving it to another block if need be.
func (t *Tensor) grow(n int) error {
	pin, err := t.Pin()
	if err != nil {
		return err
	}
	defer pin.Unpin()
	s, old := t.storage, t.storage.lease
	if !old.pooled {
		return fmt.Errorf("%w: storage over borrowed memory cannot grow from %d to %d bytes", ErrShape, s.size, n)
	}
	if n > old.size {
		l, err := s.pool.get(n)
		if err != nil {
			return err
		}
		if s.size > 0 {
			if err := s.pool.memory.Copy(l.block, 0, old.block, 0, s.size); err != nil {
				s.pool.put(l)
				return err
			}
		}
		s.lease, l.retired = l, old
		if atomic.AddInt64(&s.refs, 0)/onePin == 1 { // no pin but this one has seen the old block
			l.retired, old.retired = old.retired, nil
			s.pool.put(old)
		}
	}
	s.size = n
	return nil
}
