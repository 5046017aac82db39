package api

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/aten/aten/api/internal/vk"
)

// chunk is one allocation of Vulkan memory, bound to one buffer.
type chunk struct {
	pool     *pool
	memory   vk.DeviceMemory
	buffer   vk.Buffer
	address  uint64
	size     int64
	mapped   unsafe.Pointer // nil unless the pool is visible to the host
	coherent bool
	first    *block
	lastUse  uint64 // the last batch that may touch it, once it is empty
}

func (c *chunk) empty() bool { return c.first.free && c.first.whole() }

func (c *chunk) imported() bool { return c.pool == nil }

// vectorAlignment is what shaders assume of the start of a buffer. Vulkan does not promise it.
const vectorAlignment = 16

// findAddress sets the address of a chunk whose buffer is bound.
func (c *chunk) findAddress(d *Device) error {
	c.address = d.vk.GetBufferDeviceAddress(d.handle, vk.BufferDeviceAddressInfo{Buffer: c.buffer}.Ref())
	if c.address%vectorAlignment != 0 {
		return errorf(ErrUnsupported, "a buffer's address, %#x, is not a multiple of %d", c.address, vectorAlignment)
	}
	return nil
}

// newChunk allocates from the best type of memory that has room.
func (m *memory) newChunk(p *pool, size int64) (*chunk, error) {
	d := m.device
	if limit := d.adapter.Limits.Allocations; int64(m.stats.Chunks) >= int64(limit) {
		return nil, errorf(ErrOutOfMemory, "the driver allows no more than %d allocations", limit)
	}
	c := &chunk{pool: p, size: size}
	info := vk.BufferCreateInfo{
		Size: uint64(size),
		Usage: vk.BufferUsageStorageBufferBit | vk.BufferUsageShaderDeviceAddressBit |
			vk.BufferUsageTransferSrcBit | vk.BufferUsageTransferDstBit,
	}.Ref()
	if err := d.check("create a buffer", d.vk.CreateBuffer(d.handle, info, &c.buffer)); err != nil {
		return nil, err
	}
	var needs vk.MemoryRequirements
	d.vk.GetBufferMemoryRequirements(d.handle, c.buffer, &needs)
	err := errorf(ErrUnsupported, "no suitable type of memory")
	for _, index := range m.typesFor(p, needs) {
		if err = m.back(c, needs.Size, index); !errors.Is(err, ErrOutOfMemory) {
			break
		}
	}
	if err == nil {
		err = d.check("bind memory", d.vk.BindBufferMemory(d.handle, c.buffer, c.memory, 0))
	}
	if err == nil {
		err = c.findAddress(d)
	}
	if err != nil {
		m.destroyChunk(c)
		return nil, err
	}
	return c, nil
}

// typesFor lists the types of memory that suit a pool, best first.
func (m *memory) typesFor(p *pool, needs vk.MemoryRequirements) []uint32 {
	const known = vk.MemoryPropertyDeviceLocalBit | vk.MemoryPropertyHostVisibleBit |
		vk.MemoryPropertyHostCoherentBit | vk.MemoryPropertyHostCachedBit
	props := &m.device.adapter.memory
	var best, others []uint32
	for i, t := range props.MemoryTypes[:props.MemoryTypeCount] {
		flags := t.PropertyFlags
		switch {
		case needs.MemoryTypeBits&(1<<i) == 0, flags&p.required != p.required, flags&^known != 0,
			props.MemoryHeaps[t.HeapIndex].Size < needs.Size:
		case flags&p.preferred == p.preferred:
			best = append(best, uint32(i))
		default:
			others = append(others, uint32(i))
		}
	}
	return slices.Concat(best, others)
}

// back gives a chunk its memory, and maps that if the pool is for the host.
func (m *memory) back(c *chunk, size uint64, memoryType uint32) error {
	d := m.device
	info := vk.MemoryAllocateInfo{AllocationSize: size, MemoryTypeIndex: memoryType}.Ref()
	vk.Chain(&info.PNext, vk.MemoryAllocateFlagsInfo{Flags: vk.MemoryAllocateDeviceAddressBit}.Ref())
	// NVIDIA's driver serves scattered reads twice as fast from memory that it knows to be one buffer's alone.
	vk.Chain(&info.PNext, vk.MemoryDedicatedAllocateInfo{Buffer: c.buffer}.Ref())
	var memory vk.DeviceMemory
	if err := d.check("allocate memory", d.vk.AllocateMemory(d.handle, info, &memory)); err != nil {
		return err
	}
	if c.pool.required&vk.MemoryPropertyHostVisibleBit != 0 {
		if err := d.check("map memory", d.vk.MapMemory(d.handle, memory, 0, size, 0, &c.mapped)); err != nil {
			c.mapped = nil
			d.vk.FreeMemory(d.handle, memory)
			return err
		}
	}
	flags := d.adapter.memory.MemoryTypes[memoryType].PropertyFlags
	c.memory, c.coherent = memory, flags&vk.MemoryPropertyHostCoherentBit != 0 && !m.nonCoherent
	return nil
}

func (m *memory) destroyChunk(c *chunk) {
	d := m.device
	c.mapped = nil // lest the collector meet it once Go's heap has grown over that address
	d.vk.DestroyBuffer(d.handle, c.buffer)
	if c.memory != 0 {
		d.vk.FreeMemory(d.handle, c.memory)
	}
}

func (b *block) address() uint64 { return b.chunk.address + uint64(b.offset) }

// bytes returns the contents of a block that is visible to the host.
func (b *block) bytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Add(b.chunk.mapped, b.offset)), b.size)
}

// mappedRange needs no rounding, since Alignment is a multiple of every device's nonCoherentAtomSize.
func (b *block) mappedRange() *vk.MappedMemoryRange {
	return vk.MappedMemoryRange{Memory: b.chunk.memory, Offset: uint64(b.offset), Size: uint64(b.size)}.Ref()
}

// publish makes the host's writes to a block visible to work that is submitted later.
func (d *Device) publish(b *block) error {
	if b.chunk.coherent {
		return nil
	}
	return d.check("flush memory", d.vk.FlushMappedMemoryRanges(d.handle, 1, b.mappedRange()))
}

// refresh makes the writes of finished work to a block visible to the host.
func (d *Device) refresh(b *block) error {
	if b.chunk.coherent {
		return nil
	}
	return d.check("invalidate memory", d.vk.InvalidateMappedMemoryRanges(d.handle, 1, b.mappedRange()))
}
