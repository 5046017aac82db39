package backend

import (
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/tensor"
)

// A driver is a registered backend.
type driver struct {
	key        tensor.Key
	open       func(index int) (Device, error)
	primitives Primitives

	mu     sync.Mutex // held while a device opens
	opened atomic.Pointer[[]opened]
}

type opened struct {
	pool   *tensor.Pool
	mortal Mortal // or nil
}

var (
	driversMu sync.Mutex // serializes writers of drivers
	drivers   atomic.Pointer[[]*driver]
)

func registered() []*driver {
	if list := drivers.Load(); list != nil {
		return *list
	}
	return nil
}

// Register adds a backend under a name of lower-case letters, digits and underscores, and returns a function
// that removes it. The methods of D say which primitives it has. open is called when a device is first used;
// devices are numbered from 0, and past the last one it returns an error that wraps [ErrNoDevice].
//
// Register is usually called from an init function. It panics if the name is malformed or taken.
func Register[D Device](name string, open func(index int) (D, error)) (remove func()) {
	key, err := tensor.NewKey(name)
	if err != nil {
		panic("backend: " + err.Error())
	}
	d := &driver{
		key:        key,
		open:       func(index int) (Device, error) { return open(index) },
		primitives: primitivesOf(reflect.TypeFor[D]()),
	}
	driversMu.Lock()
	defer driversMu.Unlock()
	if lookup(key) != nil {
		panic("backend: " + name + " is already registered")
	}
	drivers.Store(new(append(slices.Clip(registered()), d)))
	removeRoutes := dispatch.AddBackend(key, uint32(d.primitives))
	return sync.OnceFunc(func() {
		driversMu.Lock()
		defer driversMu.Unlock()
		removeRoutes()
		drivers.Store(new(slices.DeleteFunc(slices.Clone(registered()), func(e *driver) bool { return e == d })))
	})
}

func lookup(key tensor.Key) *driver {
	for _, d := range registered() {
		if d.key == key {
			return d
		}
	}
	return nil
}

// Keys lists the registered backends, the CPU first.
func Keys() []tensor.Key {
	var keys []tensor.Key
	for _, d := range registered() {
		keys = append(keys, d.key)
	}
	slices.Sort(keys)
	return keys
}

// PrimitivesOf returns the primitives that a backend implements.
func PrimitivesOf(key tensor.Key) Primitives {
	if d := lookup(key); d != nil {
		return d.primitives
	}
	return 0
}

// Open returns the pool that makes a device's tensors, opening the device on first use.
func Open(device tensor.Device) (*tensor.Pool, error) {
	d := lookup(device.Key)
	if d == nil {
		return nil, fmt.Errorf("%w: backend %v is not registered", tensor.ErrDevice, device.Key)
	}
	if pool := d.find(device); pool != nil {
		return pool, nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if pool := d.find(device); pool != nil {
		return pool, nil
	}
	dev, err := d.open(int(device.Index))
	if err != nil {
		return nil, fmt.Errorf("opening %v: %w", device, err)
	}
	fresh := opened{pool: tensor.NewPool(device, dev)}
	fresh.mortal, _ = dev.(Mortal)
	list := []opened{fresh}
	if old := d.opened.Load(); old != nil {
		list = append(list, slices.DeleteFunc(slices.Clone(*old), opened.lost)...)
	}
	d.opened.Store(&list)
	return fresh.pool, nil
}

func (o opened) lost() bool { return o.mortal != nil && o.mortal.Lost() }

func (d *driver) find(device tensor.Device) *tensor.Pool {
	if list := d.opened.Load(); list != nil {
		for _, o := range *list {
			if o.pool.Device() == device && !o.lost() {
				return o.pool
			}
		}
	}
	return nil
}

// DeviceOf returns the device behind a pool that came from [Open].
func DeviceOf(pool *tensor.Pool) Device { return pool.Memory().(Device) }
