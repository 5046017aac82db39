package tensor

import (
	"errors"
	"fmt"
	"math/bits"
	"runtime"
	"runtime/metrics"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	minBlock   = 64
	classSteps = 8 // size classes per power of two

	// hotBlocks idle blocks of each class up to maxHotClass, that of 4 KiB, are kept where taking one needs no lock.
	hotBlocks   = 4
	maxHotClass = 8*classSteps + 15

	// A pool holds at most half as much again as its peak of live bytes, plus poolSlack.
	poolSlack = 32 << 20
	// A block that stays in the pool for a whole idlePeriod is freed.
	idlePeriod = 5 * time.Second
	// Fewer live bytes than this never start a collection.
	collectFloor = 64 << 20
)

// A Pool makes the tensors of one device, and keeps their blocks for reuse once they are released.
// It is safe for concurrent use.
type Pool struct {
	device  Device
	memory  Memory
	standIn bool

	hot [maxHotClass + 1][hotBlocks]atomic.Pointer[lease] // these still count as live, until cool moves them

	mu        sync.Mutex
	classes   [][]*lease // idle blocks by size class, oldest first
	stats     PoolStats
	limit     int
	collected int    // bytes that were live, and not garbage, at the last collection
	clock     uint32 // counts idle periods
	ticking   bool
}

// PoolStats describes a pool's use of memory. Sizes are in bytes, after rounding up to a size class.
type PoolStats struct {
	Live   int // held by tensors
	Idle   int // kept for reuse
	Peak   int // the most that was live at once
	Allocs int // blocks taken from the device so far
	Leaks  int // blocks that the garbage collector had to find, since nobody released them
}

// NewPool returns a pool that takes blocks from memory and tags its tensors with device.
func NewPool(device Device, memory Memory) *Pool {
	return &Pool{device: device, memory: memory, classes: make([][]*lease, bits.UintSize*classSteps)}
}

// NewStandIn is like [NewPool] for tracing, where blocks are only names. Each
// storage gets a new block of just its size, which is never reused, freed or counted.
func NewStandIn(device Device, memory Memory) *Pool {
	return &Pool{device: device, memory: memory, standIn: true}
}

// Device returns the tag of the pool's tensors.
func (p *Pool) Device() Device { return p.device }

// Memory returns where the pool takes its blocks from.
func (p *Pool) Memory() Memory { return p.memory }

// Stats returns the current figures.
func (p *Pool) Stats() PoolStats {
	p.cool()
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stats
}

// SetLimit makes it an [ErrOutOfMemory] for more than n bytes to be live. Zero lifts the limit.
func (p *Pool) SetLimit(n int) {
	p.cool()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.limit = n
}

// Trim gives every idle block back to the device.
func (p *Pool) Trim() {
	p.cool()
	p.evict(func(*lease) bool { return true })
}

// Empty returns a tensor over new storage, with any contents. Nil strides mean row-major.
func (p *Pool) Empty(dtype DType, sizes, strides []int) (*Tensor, error) {
	return p.empty(dtype, sizes, strides, oneView)
}

// EmptyPinned is [Pool.Empty] and then [Tensor.Pin], for less than their cost.
func (p *Pool) EmptyPinned(dtype DType, sizes, strides []int) (*Tensor, Pin, error) {
	t, err := p.empty(dtype, sizes, strides, oneView+onePin)
	if err != nil {
		return nil, Pin{}, err
	}
	return t, Pin{t.storage}, nil
}

// EmptyBlock is like [Pool.EmptyPinned] with no pin. The block is valid until the tensor is released
// or resized, so it is for a caller that has not yet let anyone else see the tensor.
func (p *Pool) EmptyBlock(dtype DType, sizes, strides []int) (*Tensor, Block, error) {
	t, err := p.empty(dtype, sizes, strides, oneView)
	if err != nil {
		return nil, nil, err
	}
	return t, t.storage.lease.block, nil
}

func (p *Pool) empty(dtype DType, sizes, strides []int, refs int64) (*Tensor, error) {
	f, err := formOf(dtype, sizes, strides, strides == nil)
	if err != nil {
		return nil, err
	}
	l, err := p.get(f.span * dtype.Size())
	if err != nil {
		return nil, err
	}
	return p.newTensor(f, l, refs), nil
}

// Wrap is like [Pool.Empty] over a block that stays the caller's: it is never pooled or freed.
func (p *Pool) Wrap(b Block, dtype DType, sizes, strides []int) (*Tensor, error) {
	f, err := formOf(dtype, sizes, strides, strides == nil)
	if err != nil {
		return nil, err
	}
	if n := f.span * dtype.Size(); n > b.Len() {
		return nil, fmt.Errorf("%w: %v%v needs %d bytes, and the block has %d", ErrShape, dtype, f.sizes, n, b.Len())
	}
	return p.newTensor(f, &lease{block: b, size: b.Len()}, oneView), nil
}

// newTensor makes a handle and its storage in one allocation.
func (p *Pool) newTensor(f *form, l *lease, refs int64) *Tensor {
	both := new(struct {
		Tensor
		storage
	})
	t, s := &both.Tensor, &both.storage
	t.storage, t.form, t.base = s, f, true
	s.lease, s.pool, s.size, s.refs = l, p, f.span*f.dtype.Size(), refs
	return t
}

// sizeClass returns the class of a request for n bytes, and the size of that class's blocks.
func sizeClass(n int) (class, size int) {
	n = max(n, minBlock) - 1
	shift := max(bits.Len(uint(n))-bits.Len(classSteps), bits.TrailingZeros(minBlock))
	steps := n >> shift
	return shift*classSteps + steps, (steps + 1) << shift
}

// get leases a block of at least n bytes.
func (p *Pool) get(n int) (*lease, error) {
	class, size := sizeClass(n)
	if class <= maxHotClass {
		if l := p.takeHot(class); l != nil {
			return l, nil
		}
	}
	if p.standIn {
		block, err := p.memory.Alloc(max(n, 1))
		return &lease{block: block, size: n}, err
	}
	l, err := p.tryGet(class, size)
	if err != nil && errors.Is(err, ErrOutOfMemory) {
		collect(time.Second)
		p.Trim()
		l, err = p.tryGet(class, size)
	}
	return l, err
}

// takeHot returns a hot block of a class, or nil.
func (p *Pool) takeHot(class int) *lease {
	for i := range p.hot[class] {
		if slot := &p.hot[class][i]; slot.Load() != nil {
			if l := slot.Swap(nil); l != nil {
				return l
			}
		}
	}
	return nil
}

func (p *Pool) tryGet(class, size int) (*lease, error) {
	p.mu.Lock()
	if live, limit := p.stats.Live, p.limit; limit > 0 && live+size > limit {
		p.mu.Unlock()
		return nil, fmt.Errorf("%w: %d bytes more on %v, where %d are live and the limit is %d",
			ErrOutOfMemory, size, p.device, live, limit)
	}
	p.stats.Live += size
	idle := p.classes[class]
	if len(idle) == 0 {
		p.mu.Unlock()
		return p.alloc(size)
	}
	l := idle[len(idle)-1]
	idle[len(idle)-1] = nil // or the collector could never find l abandoned
	p.classes[class] = idle[:len(idle)-1]
	p.stats.Idle -= size
	p.stats.Peak = max(p.stats.Peak, p.stats.Live)
	p.mu.Unlock()
	return l, nil
}

// alloc leases a new block, whose size is already counted as live.
func (p *Pool) alloc(size int) (*lease, error) {
	p.mu.Lock()
	before := p.stats.Live - size
	doubled := before > max(2*p.collected, collectFloor)
	if doubled {
		p.collected = before
	}
	p.mu.Unlock()
	if doubled {
		// Unreleased blocks put no pressure on the Go heap, so nothing else would start a collection.
		collect(10 * time.Millisecond)
	}
	p.evict(func(*lease) bool {
		peak := max(p.stats.Peak, p.stats.Live)
		return p.stats.Live+p.stats.Idle > peak+peak/2+poolSlack
	})

	block, err := p.memory.Alloc(size)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil {
		p.stats.Live -= size
		return nil, fmt.Errorf("allocating %d bytes on %v: %w", size, p.device, err)
	}
	p.stats.Allocs++
	p.stats.Peak = max(p.stats.Peak, p.stats.Live)
	return p.newLease(block, size), nil
}

func (p *Pool) newLease(block Block, size int) *lease {
	class, _ := sizeClass(size)
	l := &lease{block: block, size: size, pooled: true, class: uint16(class)}
	l.cleanup = runtime.AddCleanup(l, func(block Block) {
		p.mu.Lock()
		p.stats.Leaks++
		p.collected = max(p.collected-size, 0)
		p.mu.Unlock()
		p.put(p.newLease(block, size))
	}, block)
	return l
}

// put takes back a lease that nothing refers to.
func (p *Pool) put(l *lease) {
	if l.class <= maxHotClass {
		for i := range p.hot[l.class] {
			if slot := &p.hot[l.class][i]; slot.Load() == nil && slot.CompareAndSwap(nil, l) {
				return
			}
		}
	}
	p.shelve(l)
}

// cool moves the hot blocks among the other idle ones.
func (p *Pool) cool() {
	for class := range p.hot {
		for range hotBlocks {
			if l := p.takeHot(class); l != nil {
				p.shelve(l)
			}
		}
	}
}

func (p *Pool) shelve(l *lease) {
	p.mu.Lock()
	l.idle = p.clock
	p.classes[l.class] = append(p.classes[l.class], l)
	p.stats.Live -= l.size
	p.stats.Idle += l.size
	if !p.ticking {
		p.ticking = true
		time.AfterFunc(idlePeriod, p.tick)
	}
	p.mu.Unlock()
}

// tick frees what has been idle since before the last tick, and comes again while anything is idle.
func (p *Pool) tick() {
	p.evict(func(l *lease) bool { return l.idle != p.clock })
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clock++
	if p.ticking = p.stats.Idle > 0; p.ticking {
		time.AfterFunc(idlePeriod, p.tick)
	}
}

// evict frees the idle blocks that drop picks, largest first. It calls drop with p.mu held.
func (p *Pool) evict(drop func(*lease) bool) {
	var dropped []*lease
	p.mu.Lock()
	for class := len(p.classes) - 1; class >= 0 && p.stats.Idle > 0; class-- {
		idle, n := p.classes[class], 0
		for ; n < len(idle) && drop(idle[n]); n++ {
			p.stats.Idle -= idle[n].size
		}
		if n > 0 {
			dropped = append(dropped, idle[:n]...)
			p.classes[class] = slices.Delete(idle, 0, n)
		}
	}
	p.mu.Unlock()
	for _, l := range dropped {
		l.cleanup.Stop()
		p.memory.Free(l.block)
	}
}

// collect runs the garbage collector, and waits up to patience for the cleanups that it queued.
func collect(patience time.Duration) {
	runtime.GC()
	samples := []metrics.Sample{{Name: "/gc/cleanups/queued:cleanups"}, {Name: "/gc/cleanups/executed:cleanups"}}
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(50 * time.Microsecond) {
		if metrics.Read(samples); samples[1].Value.Uint64() >= samples[0].Value.Uint64() {
			return
		}
	}
}
