package api

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/aten/aten/api/internal/vk"
)

// Device is an open Vulkan device with one ordered queue of work.
type Device struct {
	vk       *vk.Table
	handle   vk.Device
	instance *instance
	adapter  *adapter
	lost     atomic.Bool
	users    sync.WaitGroup // of the Vulkan device outside mu, whom Close waits for

	pipelines pipelines

	mu         sync.Mutex // guards what follows
	closed     bool
	memory     memory
	queue      queue
	sequences  map[*Sequence]bool // those that own Vulkan objects
	swapchains map[*Swapchain]bool
}

// Open opens the device at an index of [List]. Device 0 is the best one.
func Open(index int, o Options) (*Device, error) {
	in, err := newInstance(o)
	if err != nil {
		return nil, err
	}
	d := &Device{instance: in}
	if err := d.create(index, o); err != nil {
		return nil, errors.Join(err, in.close())
	}
	return d.start(o)
}

// start readies a device that has its handles.
func (d *Device) start(o Options) (*Device, error) {
	d.sequences, d.swapchains = map[*Sequence]bool{}, map[*Swapchain]bool{}
	d.memory.init(d, o)
	d.queue.init(d)
	if err := d.pipelines.init(d, o.CacheDir); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Device) create(index int, o Options) error {
	adapters, err := d.instance.adapters(o)
	if err != nil {
		return err
	}
	if index < 0 || index >= len(adapters) {
		return errorf(ErrNoDevice, "the last is number %d", len(adapters)-1)
	}
	a := adapters[index]
	if err := a.usable(); err != nil {
		return err
	}
	if err := check("open "+a.Name, d.instance.vk.CreateDevice(a.physical, a.createInfo(), &d.handle)); err != nil {
		return err
	}
	d.adapter, d.vk = a, d.instance.vk.ForDevice(d.handle)
	d.vk.GetDeviceQueue(d.handle, a.family, 0, &d.queue.handle)
	return nil
}

// Info describes the device, as its options present it. The caller must not change the result.
func (d *Device) Info() *Info { return &d.adapter.Info }

// Lost reports whether the device has failed; see [ErrDeviceLost].
func (d *Device) Lost() bool { return d.lost.Load() }

// Close waits for work that has been submitted, drops the rest, and frees all that belongs to the device. Calls that
// run beside it or after it return [ErrClosed]. Closing again does nothing.
func (d *Device) Close() error {
	d.mu.Lock()
	again := d.closed
	d.closed = true
	d.mu.Unlock()
	if again {
		return nil
	}
	d.users.Wait()

	d.mu.Lock()
	defer d.mu.Unlock()
	// Nothing may be destroyed while in use. Only a lost device, which uses nothing, fails this more than briefly.
	for range 3 {
		if d.check("wait for the device", d.vk.QueueWaitIdle(d.queue.handle)) == nil {
			break
		}
	}
	d.queue.destroy()
	for s := range d.sequences {
		s.destroy()
	}
	for s := range d.swapchains {
		_ = s.await() // nothing more can be done if it fails
		s.destroy()
	}
	d.pipelines.destroy()
	d.memory.destroy()
	if !d.instance.adopted {
		d.vk.DestroyDevice(d.handle)
	}
	return d.instance.close()
}

// check is like the function of that name, and notes the loss of the device.
func (d *Device) check(action string, r vk.Result) error {
	if r == vk.ErrorDeviceLost {
		d.lost.Store(true)
	}
	return check(action, r)
}

// usable returns why the device cannot take work, if so. The caller holds mu.
func (d *Device) usable() error {
	switch {
	case d.lost.Load():
		return fmt.Errorf("vulkan: %w", ErrDeviceLost)
	case d.closed:
		return fmt.Errorf("vulkan: device %w", ErrClosed)
	}
	return nil
}

// enter keeps the device open until the caller calls d.users.Done, unless it returns an error.
func (d *Device) enter() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	err := d.usable()
	if err == nil {
		d.users.Add(1)
	}
	return err
}

// unlocked runs something slow without mu, which the caller holds, having found the device usable.
func (d *Device) unlocked(slow func()) error {
	d.users.Add(1)
	d.mu.Unlock()
	slow()
	d.mu.Lock()
	d.users.Done()
	return d.usable()
}
