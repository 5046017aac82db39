package tensor

import (
	"fmt"
	"runtime"
	"sync/atomic"
)

// A storage is what views share. It is counted by its views, and never reused.
type storage struct {
	lease  atomic.Pointer[lease] // nil once the last view is released
	pool   *Pool
	size   int // in bytes
	views  atomic.Int32
	device Device
}

// A lease is a block in use. It is counted by its storage and by its pins, and returns to its pool at zero.
type lease struct {
	block   Block
	pool    *Pool // nil for memory that is not the pool's
	size    int
	refs    atomic.Int32
	idle    uint32 // the pool's clock when the lease was last returned
	cleanup runtime.Cleanup
}

// acquire raises a count unless it has reached zero.
func acquire(count *atomic.Int32) bool {
	for {
		n := count.Load()
		if n == 0 {
			return false
		}
		if count.CompareAndSwap(n, n+1) {
			return true
		}
	}
}

func (l *lease) release() {
	if l.refs.Add(-1) == 0 && l.pool != nil {
		l.pool.put(l)
	}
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
	if !t.Live() || t.released.Swap(true) {
		return
	}
	if s := t.storage; s.views.Add(-1) == 0 {
		s.lease.Swap(nil).release()
	}
}

// SharesStorage reports whether t and u are views of the same storage.
func (t *Tensor) SharesStorage(u *Tensor) bool { return t != nil && u != nil && t.storage == u.storage }

// StorageSize returns the size of the whole storage, in bytes.
func (t *Tensor) StorageSize() int { return t.storage.size }

// A Pin keeps a block from being reused, even if its tensors are released meanwhile.
type Pin struct{ lease *lease }

// Pin gives access to the block behind t until [Pin.Unpin].
func (t *Tensor) Pin() (Pin, error) {
	for t.Live() {
		l := t.storage.lease.Load()
		if l == nil || !acquire(&l.refs) {
			continue
		}
		// Leases are reused, so l is ours only if the storage still holds it.
		if t.storage.lease.Load() == l {
			return Pin{l}, nil
		}
		l.release()
	}
	return Pin{}, t.dead()
}

// Block returns the pinned block.
func (p Pin) Block() Block { return p.lease.block }

// Unpin ends the pin. It is called exactly once.
func (p Pin) Unpin() { p.lease.release() }

// grow moves t's storage to a block of n bytes.
func (t *Tensor) grow(n int) error {
	old, err := t.Pin()
	if err != nil {
		return err
	}
	defer old.Unpin()
	s := t.storage
	if old.lease.pool == nil {
		return fmt.Errorf("%w: storage over borrowed memory cannot grow from %d to %d bytes", ErrShape, s.size, n)
	}
	if n > old.lease.size {
		l, err := s.pool.get(n)
		if err != nil {
			return err
		}
		if s.size > 0 {
			if err := s.pool.memory.Copy(l.block, 0, old.Block(), 0, s.size); err != nil {
				l.release()
				return err
			}
		}
		if !s.lease.CompareAndSwap(old.lease, l) {
			l.release()
			return ErrReleased
		}
		old.lease.release()
	}
	s.size = n
	return nil
}
