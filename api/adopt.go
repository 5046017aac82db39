package api

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aten/aten/api/internal/vk"
)

// Handles are the Vulkan objects behind a device, as the numbers to which any binding's handles convert.
type Handles struct {
	Instance, PhysicalDevice, Device, Queue uintptr
	QueueFamily                             uint32
	// Version is the apiVersion with which the instance was created. Zero means Vulkan 1.2.
	Version uint32
	// Features are the optional ones that were enabled when the device was created.
	Features Features
}

// Handles returns the device's own objects, for another binding to work with. See [Device.WithQueue].
func (d *Device) Handles() Handles {
	return Handles{
		Instance: uintptr(d.instance.handle), PhysicalDevice: uintptr(d.adapter.physical), Device: uintptr(d.handle),
		Queue: uintptr(d.queue.handle), QueueFamily: d.adapter.family,
		Version: min(d.instance.version, vulkan13), Features: d.adapter.Features,
	}
}

// Adopt is like [Open], for a device that the program made through the system's loader and keeps until after Close.
// It must have been created with bufferDeviceAddress, shaderInt64, storageBuffer8BitAccess and
// storageBuffer16BitAccess, which Vulkan gives no way to check. The options for validation and presenting are ignored.
//
// Work may be submitted to the queue at any time until Close, so the program uses it only in [Device.WithQueue].
func Adopt(h Handles, o Options) (*Device, error) {
	if slices.Contains([]uintptr{h.Instance, h.PhysicalDevice, h.Device, h.Queue}, 0) {
		return nil, errorf(ErrInvalid, "adopting a device takes its instance, physical device, device and queue")
	}
	table, err := load(o)
	if err != nil {
		return nil, err
	}
	in := &instance{handle: vk.Instance(h.Instance), adopted: true, version: cmp.Or(h.Version, vulkan12)}
	if in.version < vulkan12 {
		return nil, errorf(ErrUnsupported, "the instance is older than Vulkan 1.2")
	}
	in.vk, in.layerVersion = table.ForInstance(in.handle), ^uint32(0)
	a := &adapter{physical: vk.PhysicalDevice(h.PhysicalDevice)}
	o.Disable, o.Present = o.Disable|^h.Features, false
	if err := a.probe(in, o); err != nil {
		return nil, err
	}
	families := a.families(in)
	if int(h.QueueFamily) >= len(families) || families[h.QueueFamily].QueueFlags&vk.QueueComputeBit == 0 {
		return nil, errorf(ErrInvalid, "%s has no queue family %d that can compute", a.Name, h.QueueFamily)
	}
	if len(a.Lacks) > 0 {
		return nil, errorf(ErrUnsupported, "%s lacks %s", a.Name, strings.Join(a.Lacks, ", "))
	}
	if a.family, a.tickBits = h.QueueFamily, families[h.QueueFamily].TimestampValidBits; a.tickBits == 0 {
		a.Features &^= Timestamps
	}
	d := &Device{instance: in, adapter: a, handle: vk.Device(h.Device), vk: in.vk.ForDevice(vk.Device(h.Device))}
	d.queue.handle = vk.Queue(h.Queue)
	return d.start(o)
}

// WithQueue submits the queued work, and then lends the VkQueue to use, which must not call the device. Commands
// that use submits need barriers of their own against compute shaders and transfers, before and after.
func (d *Device) WithQueue(use func(queue uintptr) error) error {
	if err := d.takeQueue(); err != nil {
		return err
	}
	defer func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.queue.pumping = false
		d.queue.pumped.Broadcast()
		d.users.Done()
	}()
	return use(uintptr(d.queue.handle))
}

// takeQueue makes the caller the one goroutine that submits, and a user of the device.
func (d *Device) takeQueue() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	q := &d.queue
	if err := q.submit(q.newest()); err != nil {
		return err
	}
	for q.pumping {
		q.pumped.Wait()
	}
	if err := d.usable(); err != nil {
		return err
	}
	q.pumping = true
	d.users.Add(1)
	return nil
}

// Buffer returns the VkBuffer that holds a range, and the range's offset in it.
// It may be used for storage, by address, and as either end of a transfer.
func (d *Device) Buffer(r Range) (buffer uintptr, offset uint64, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	at, err := d.memory.locate(r)
	return uintptr(at.buffer), at.offset, cmp.Or(d.usable(), err)
}

// vectorAlignment is what shaders assume of the start of a buffer.
const vectorAlignment = 16

// Import lets jobs and copies use the first size bytes of a VkBuffer of the program's own, until [Device.Forget].
// The buffer has the usages that [Device.Buffer] lists, and size is a multiple of [Alignment].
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
	c.address = d.vk.GetBufferDeviceAddress(d.handle, vk.BufferDeviceAddressInfo{Buffer: c.buffer}.Ref())
	var needs vk.MemoryRequirements
	d.vk.GetBufferMemoryRequirements(d.handle, c.buffer, &needs)
	m, r := &d.memory, Range{c.address, size}
	switch {
	case uint64(size) > needs.Size:
		return Range{}, errorf(ErrInvalid, "cannot import %d bytes of a buffer of %d", size, needs.Size)
	case c.address%vectorAlignment != 0:
		return Range{}, errorf(ErrInvalid, "the buffer's address, %#x, is not a multiple of %d", c.address, vectorAlignment)
	case slices.ContainsFunc(m.chunks, func(c *chunk) bool { return r.overlaps(Range{c.address, c.size}) }):
		return Range{}, errorf(ErrInvalid, "the buffer's memory is already known to the device")
	}
	at, _ := m.search(c.address)
	m.chunks = slices.Insert(m.chunks, at, c)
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

func (c *chunk) imported() bool { return c.pool == nil }
