package api

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aten/aten/api/internal/vk"
)

// Alignment divides the size of every allocation, and its offset in the driver's own, which is aligned for any type.
// A shader may therefore read the whole of an aligned vector of which only part is in its range.
const Alignment = 256

const (
	smallSize = 1 << 20 // blocks up to this size have their own chunks, so that they pin no large one
	minChunk  = 4 << 20
	maxChunk  = 256 << 20 // unless a single block is larger

	quietPeriod = 5 * time.Second
)

// Range is a run of bytes in a device's memory.
type Range struct {
	Address uint64
	Size    int64
}

// Slice returns the size bytes of r that start at an offset.
func (r Range) Slice(offset, size int64) Range { return Range{r.Address + uint64(offset), size} }

func (r Range) end() uint64 { return r.Address + uint64(r.Size) }

func (r Range) overlaps(other Range) bool { return r.Address < other.end() && other.Address < r.end() }

// MemoryStats counts a device's memory, in bytes.
type MemoryStats struct {
	Live     int64 // allocated and not yet freed
	Peak     int64 // the most that has been live
	Reserved int64 // held from the driver, including staging and what is cached
	Chunks   int   // the number of the driver's allocations that make up Reserved
	Objects  int   // the number of Vulkan objects of all kinds, a pool of command buffers counting as one
}

// pool is the chunks of one kind of memory.
type pool struct {
	arena
	required, preferred vk.MemoryPropertyFlags
	reserved            int64
}

// memory is a caching sub-allocator. Its methods need the device's lock.
type memory struct {
	device      *Device
	nonCoherent bool
	apart       bool // whether each block has a chunk of its own, since validation knows only the bounds of those
	small       pool
	large       pool
	params      pool              // written by the host, read by shaders
	staging     pool              // written and read by the host and by copies
	chunks      []*chunk          // by address
	live        map[uint64]*block // what Alloc has returned, by address
	stats       MemoryStats
	idle        int64 // bytes in empty chunks
	trimming    bool  // whether the timer of trimLater is running
	maxIdle     int64
}

func (m *memory) init(d *Device, o Options) {
	m.device, m.nonCoherent, m.apart, m.live = d, o.NonCoherent, o.ValidateShaders, map[uint64]*block{}
	m.maxIdle = d.adapter.Limits.Memory / 4
	if m.apart {
		m.maxIdle = 0
	} else if d.adapter.Kind != Discrete {
		m.maxIdle = min(m.maxIdle, 1<<30) // the heap is the host's own memory
	}
	m.small.required = vk.MemoryPropertyDeviceLocalBit
	m.large.required = vk.MemoryPropertyDeviceLocalBit
	m.params.required, m.params.preferred = vk.MemoryPropertyHostVisibleBit, vk.MemoryPropertyDeviceLocalBit
	m.staging.required, m.staging.preferred = vk.MemoryPropertyHostVisibleBit, vk.MemoryPropertyHostCachedBit
}

// Alloc returns size bytes of device memory, whose contents are undefined. Zero bytes give the zero Range.
func (d *Device) Alloc(size int64) (Range, error) {
	if size < 0 {
		return Range{}, errorf(ErrInvalid, "cannot allocate %d bytes", size)
	}
	if limit := d.adapter.Limits.Allocation; size > limit {
		return Range{}, errorf(ErrOutOfMemory, "%d bytes exceed the device's largest allocation, of %d", size, limit)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.usable(); err != nil || size == 0 {
		return Range{}, err
	}
	m := &d.memory
	p := &m.large
	if size <= smallSize {
		p = &m.small
	}
	b, err := m.takeOrReclaim(p, size)
	if err != nil {
		return Range{}, fmt.Errorf("%w (%d bytes wanted, %d in use)", err, size, m.stats.Live)
	}
	m.live[b.address()] = b
	m.stats.Live += b.size
	m.stats.Peak = max(m.stats.Peak, m.stats.Live)
	return Range{b.address(), size}, nil
}

// Free gives back a range that Alloc returned, and ignores any other. Work that is already queued may still use it:
// whatever takes the memory next is ordered after that work.
func (d *Device) Free(r Range) {
	d.mu.Lock()
	defer d.mu.Unlock()
	m := &d.memory
	if b := m.live[r.Address]; b != nil {
		delete(m.live, r.Address)
		m.stats.Live -= b.size
		m.give(b)
	}
}

// MemoryStats returns the current counts.
func (d *Device) MemoryStats() MemoryStats {
	d.mu.Lock()
	defer d.mu.Unlock()
	stats := d.memory.stats
	stats.Objects = d.vk.Objects()
	return stats
}

// Trim waits for queued work and returns all cached memory to the driver.
func (d *Device) Trim() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	err := d.queue.drain()
	d.memory.shrink(0)
	return err
}

func roundUp(n, multiple int64) int64 { return (n + multiple - 1) / multiple * multiple }

// takeOrReclaim is take, with a second try once the queue has drained. It may release the lock meanwhile.
func (m *memory) takeOrReclaim(p *pool, size int64) (*block, error) {
	b, err := m.take(p, size)
	if !errors.Is(err, ErrOutOfMemory) {
		return b, err
	}
	if err := m.device.queue.drain(); err != nil {
		return nil, err
	}
	m.shrink(0)
	return m.take(p, size)
}

// take returns a block of at least size bytes.
func (m *memory) take(p *pool, size int64) (*block, error) {
	size = roundUp(size, Alignment)
	b := p.find(size)
	if b == nil || m.apart {
		c, err := m.grow(p, size)
		if err != nil {
			return nil, err
		}
		b = c.first
	}
	if b.whole() {
		m.idle -= b.size
	}
	p.take(b, size)
	return b, nil
}

// grow adds a chunk with room for size bytes. Chunks grow with their pool, since drivers allow only so many,
// and for the same reason shrink only by halves when memory runs short.
func (m *memory) grow(p *pool, size int64) (*chunk, error) {
	wanted := min(roundUp(max(size, min(p.reserved/2, maxChunk)), minChunk), m.device.adapter.Limits.Allocation)
	if m.apart {
		wanted = size
	}
	c, err := m.newChunk(p, wanted)
	for errors.Is(err, ErrOutOfMemory) && wanted > size {
		wanted = max(roundUp(wanted/2, Alignment), size)
		c, err = m.newChunk(p, wanted)
	}
	if err != nil {
		return nil, err
	}
	p.add(c)
	m.insert(c)
	m.account(c, 1)
	return c, nil
}

func (m *memory) insert(c *chunk) {
	at, _ := m.search(c.address)
	m.chunks = slices.Insert(m.chunks, at, c)
}

// account counts an empty chunk in (sign 1) or out (sign -1).
func (m *memory) account(c *chunk, sign int64) {
	c.pool.reserved += sign * c.size
	m.stats.Reserved += sign * c.size
	m.stats.Chunks += int(sign)
	m.idle += sign * c.size
}

func (m *memory) give(b *block) {
	c := b.chunk
	if c.pool.give(b).whole() {
		c.lastUse = m.device.queue.newest()
		m.idle += c.size
		m.shrink(m.maxIdle)
		m.trimLater()
	}
}

// trimLater sees to it that the empty chunks go back to the driver once the device has had no work for a while.
func (m *memory) trimLater() {
	if m.trimming || m.idle == 0 {
		return
	}
	m.trimming = true
	d := m.device
	serial := d.queue.newest()
	time.AfterFunc(quietPeriod, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.queue.newest() == serial && d.queue.drain() == nil {
			m.shrink(0)
		}
		if m.trimming = false; d.usable() == nil {
			m.trimLater()
		}
	})
}

// shrink destroys empty chunks that no work uses, until they hold at most that many bytes.
func (m *memory) shrink(keep int64) {
	if m.idle <= keep {
		return
	}
	m.chunks = slices.DeleteFunc(m.chunks, func(c *chunk) bool {
		if m.idle <= keep || !c.empty() || c.lastUse > m.device.queue.completed {
			return false
		}
		c.pool.unlink(c.first)
		m.account(c, -1)
		m.destroyChunk(c)
		return true
	})
}

func (m *memory) search(address uint64) (int, bool) {
	return slices.BinarySearchFunc(m.chunks, address, func(c *chunk, a uint64) int { return cmp.Compare(c.address, a) })
}

// locate returns the buffer that holds a range, and the range's offset in it.
func (m *memory) locate(r Range) (place, error) {
	i, exact := m.search(r.Address)
	if !exact {
		i--
	}
	if i >= 0 && r.Size >= 0 {
		c := m.chunks[i]
		offset := r.Address - c.address
		if offset <= uint64(c.size) && r.Size <= c.size-int64(offset) && !c.empty() {
			return place{c.buffer, offset}, nil
		}
	}
	return place{}, errorf(ErrInvalid, "the %d bytes at %#x are not allocated on this device", r.Size, r.Address)
}

func (m *memory) destroy() {
	for _, c := range m.chunks {
		if !c.imported() {
			m.destroyChunk(c)
		}
	}
	m.chunks, m.live, m.stats, m.idle = nil, nil, MemoryStats{}, 0
}
