package aten

import (
	"errors"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// A DeviceInfo describes a device, or a backend that has none.
type DeviceInfo struct {
	Name       string // for To and for device arguments: "cpu", "vulkan:1"
	Hardware   string
	Features   []string
	Primitives backend.Primitives
	Err        error // why the device cannot be used, if it cannot
}

// maxDevices bounds the search for a backend's devices.
const maxDevices = 64

// Devices opens every device of every backend, and describes it.
// A backend with no device appears once, with the reason.
func Devices() []DeviceInfo {
	var infos []DeviceInfo
	for _, key := range backend.Keys() {
		for index := range uint16(maxDevices) {
			device := tensor.Device{Key: key, Index: index}
			pool, err := backend.Open(device)
			if index > 0 && errors.Is(err, ErrNoDevice) {
				break
			}
			info := DeviceInfo{Name: device.String(), Primitives: backend.PrimitivesOf(key), Err: err}
			if err == nil {
				if d, ok := backend.DeviceOf(pool).(backend.Describer); ok {
					info.Hardware, info.Features = d.Describe()
				}
			}
			if infos = append(infos, info); err != nil {
				break
			}
		}
	}
	return infos
}

// Pool returns the memory pool of a device, which has statistics, takes a limit, and can be trimmed.
func Pool(device string) (*tensor.Pool, error) {
	tag, err := tensor.ParseDevice(device)
	if err != nil {
		return nil, err
	}
	return backend.Open(tag)
}

// Synchronize waits for the work that is queued on a device.
func Synchronize(device string) error {
	pool, err := Pool(device)
	if err != nil {
		return err
	}
	return backend.DeviceOf(pool).Synchronize()
}
