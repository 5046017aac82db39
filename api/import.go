package api

import (
	"cmp"
	"slices"

	"github.com/aten/aten/api/internal/vk"
)

// Buffer returns the VkBuffer that holds a range, and the range's offset in it.
// It may be used for storage, by address, and as either end of a transfer.
func (d *Device) Buffer(r Range) (buffer uintptr, offset uint64, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	at, err := d.memory.locate(r)
	return uintptr(at.buffer), at.offset, cmp.Or(d.usable(), err)
}

// Import lets jobs and copies use the first size bytes of a VkBuffer of the program's own, until [Device.Forget].
// The buffer has the usages that [Device.Buffer] lists, and size is a multiple of [Alignment].
// If it is exclusive to one queue family, that is the device's.
func (d *Device) Import(buffer uintptr, size int64) (Range, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.usable(); err != nil {
		return Range{}, err
	}
	if buffer == 0 || size <= 0 || size%Alignment != 0 {
		return Range{}, errorf(ErrInvalid, "cannot import %d bytes of buffer %#x: want a multiple of %d",
			size, buffer, Alignment)
	}
	c := &chunk{buffer: vk.Buffer(buffer), size: size, first: new(block)}
	if err := c.findAddress(d); err != nil {
		return Range{}, err
	}
	var needs vk.MemoryRequirements
	d.vk.GetBufferMemoryRequirements(d.handle, c.buffer, &needs)
	m, r := &d.memory, Range{c.address, size}
	switch {
	case uint64(size) > needs.Size:
		return Range{}, errorf(ErrInvalid, "cannot import %d bytes of a buffer of %d", size, needs.Size)
	case slices.ContainsFunc(m.chunks, func(c *chunk) bool { return r.overlaps(Range{c.address, c.size}) }):
		return Range{}, errorf(ErrInvalid, "the buffer's memory is already known to the device")
	}
	m.insert(c)
	return r, nil
}

// Forget ends an [Device.Import] and waits for the queued work, after which the program may destroy the buffer.
func (d *Device) Forget(r Range) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	m := &d.memory
	m.chunks = slices.DeleteFunc(m.chunks, func(c *chunk) bool { return c.imported() && c.address == r.Address })
	return d.queue.drain()
}
