package api

import (
	"cmp"
	"math"
	"slices"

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
// storageBuffer16BitAccess, which Vulkan gives no way to check; and if it has vulkanMemoryModel, with
// vulkanMemoryModelDeviceScope too. The options for validation and presenting are ignored.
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
	in.vk, in.layerVersion = table.ForInstance(in.handle), math.MaxUint32
	commands := in.vk.ForDevice(vk.Device(h.Device))
	if err := commands.Complete(); err != nil {
		return nil, errorf(ErrUnsupported, "the instance or the device is older than Vulkan 1.2: %v", err)
	}
	a := &adapter{physical: vk.PhysicalDevice(h.PhysicalDevice)}
	o.Disable |= ^h.Features
	if err := a.probe(in, o); err != nil {
		return nil, err
	}
	families := a.families(in)
	if int(h.QueueFamily) >= len(families) || families[h.QueueFamily].QueueFlags&vk.QueueComputeBit == 0 {
		return nil, errorf(ErrInvalid, "%s has no queue family %d that can compute", a.Name, h.QueueFamily)
	}
	if err := a.usable(); err != nil {
		return nil, err
	}
	if a.family, a.tickBits = h.QueueFamily, families[h.QueueFamily].TimestampValidBits; a.tickBits == 0 {
		a.Features &^= Timestamps
	}
	d := &Device{instance: in, adapter: a, handle: vk.Device(h.Device), vk: commands}
	d.queue.handle = vk.Queue(h.Queue)
	return d.start(o)
}

// WithQueue submits the queued work, and then lends the VkQueue to use, which must not call the device. Commands
// that use submits need barriers of their own against compute shaders and transfers, before and after.
func (d *Device) WithQueue(use func(queue uintptr) error) error {
	if err := d.Flush(); err != nil {
		return err
	}
	return d.holdQueue(func() error { return use(uintptr(d.queue.handle)) })
}
