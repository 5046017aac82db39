// Package vulkan is the backend for GPUs, and for software drivers, through Vulkan 1.2. It needs no cgo.
//
// Importing it registers the devices "vulkan", "vulkan:1" and so on, best first:
//
//	import _ "github.com/aten/aten/backend/vulkan"
//
// Nothing is loaded until one is used. The environment variable ATEN_VULKAN holds the settings that
// [api.ParseOptions] reads. [Use] lets a program run its own shaders on tensors.
package vulkan

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
)

func init() {
	backend.Register("vulkan", func(index int) (*Device, error) {
		options, err := api.ParseOptions(os.Getenv("ATEN_VULKAN"))
		if err != nil {
			return nil, fmt.Errorf("ATEN_VULKAN: %w", err)
		}
		options.Present = presenting.Load()
		return Open(index, options)
	})
}

// Device is a Vulkan device as a backend. Its primitives queue their work, and return without waiting for it unless
// their program has a check.
type Device struct {
	runtime *api.Device
	info    *api.Info
	tuning

	// stream takes the jobs. It is the runtime, except in the copies of a Device that a recording makes.
	stream api.Stream
	// kept, if set, is where scratch memory comes from, since the jobs will run again.
	kept *keptMemory
}

// Open opens a device with options of the caller's own, for [backend.Register] to offer under another name.
func Open(index int, options api.Options) (*Device, error) {
	return over(api.Open(index, options))
}

// over makes a backend of a runtime that has just been opened, or has failed to.
func over(runtime *api.Device, err error) (*Device, error) {
	switch {
	case errors.Is(err, api.ErrUnavailable):
		return nil, fmt.Errorf("%w: %w", backend.ErrNoDevice, err)
	case errors.Is(err, api.ErrNoDevice):
		return nil, kindedError{err, backend.ErrNoDevice}
	case err != nil:
		return nil, err
	}
	d := &Device{runtime: runtime, info: runtime.Info(), stream: runtime}
	d.tuning = tuningFor(d.info, runtime.MaxCost())
	if err := d.probe(); err != nil {
		return nil, errors.Join(err, runtime.Close())
	}
	return d, nil
}

// Close frees the device and all its memory. It is for devices that came from [Open].
func (d *Device) Close() error { return d.runtime.Close() }

// Synchronize waits for all queued work.
func (d *Device) Synchronize() error { return d.translate(d.runtime.Synchronize()) }

// Lost reports whether the device has stopped working.
func (d *Device) Lost() bool { return d.runtime.Lost() }

// Describe returns the device's name, kind and driver, and its memory and optional features.
func (d *Device) Describe() (name string, features []string) {
	info := d.info
	name = fmt.Sprintf("%s (%v, Vulkan %s, %s)", info.Name, info.Kind, info.Version, info.Driver)
	memory := fmt.Sprintf("%g GiB", math.Round(float64(info.Limits.Memory)/(1<<30)*10)/10)
	return name, append([]string{memory}, strings.Fields(info.Features.String())...)
}
