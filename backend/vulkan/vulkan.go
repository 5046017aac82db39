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
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"os"
	"strings"

	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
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

// tuning holds what kernels are shaped by.
type tuning struct {
	traits    uint32 // see TRAITS in common.glsl
	group     int    // the usual number of invocations in a work group
	busy      int    // invocations that keep the device busy
	maxSteps  int    // of a loop over data in one invocation
	maxItems  int    // elements in one dispatch; below 2^31, and few enough for a watchdog
	tileWords int    // of shared memory for the tiles of transposed operands
	unrolled  int    // elements that an invocation takes in straight code, or keeps in registers
	// Jobs of up to this many elements share pipelines whatever their layout, since building one takes far longer
	// than they do.
	small  int
	matrix *matrixTuning
}

// Open opens a device with options of the caller's own, for [backend.Register] to offer under another name.
func Open(index int, options api.Options) (*Device, error) {
	return over(api.Open(index, options))
}

// over makes a backend of a runtime that has just been opened, or has failed to.
func over(runtime *api.Device, err error) (*Device, error) {
	if errors.Is(err, api.ErrUnavailable) {
		return nil, fmt.Errorf("%w: %w", backend.ErrNoDevice, err)
	} else if errors.Is(err, api.ErrNoDevice) {
		return nil, kindedError{err, backend.ErrNoDevice}
	} else if err != nil {
		return nil, err
	}
	d := &Device{runtime: runtime, info: runtime.Info(), stream: runtime}
	d.tuning = tuningFor(d.info)
	if err := d.probe(); err != nil {
		return nil, errors.Join(err, runtime.Close())
	}
	return d, nil
}

func tuningFor(info *api.Info) tuning {
	limits := &info.Limits
	t := tuning{
		group: floorPow2(int(min(256, limits.Invocations, limits.GroupSize[0]))),
		busy:  1 << 16, maxSteps: 256, maxItems: 1 << 28, tileWords: 2048, unrolled: 32,
	}
	switch {
	case info.Kind == api.Software:
		// Older lavapipes end all of an invocation's loops once they have made 65535 iterations between them.
		t.busy, t.maxSteps, t.small, t.tileWords, t.unrolled = 1<<10, 32, 4096, 1024, 4
	case limits.Processors > 0:
		t.busy = 2048 * int(limits.Processors)
	}
	t.matrix = matrixTuningFor(info)
	return t
}

// hasSubgroupsFor reports whether a work group of that size can be made of full subgroups of the default size.
func (d *Device) hasSubgroupsFor(group int) bool {
	limits := &d.info.Limits
	size := int(limits.SubgroupSize)
	return d.info.Features.Has(api.SubgroupSizeControl) && size <= group &&
		group <= min(size*int(limits.Subgroups), int(limits.Invocations), int(limits.GroupSize[0]))
}

// probe finds which of the device's own arithmetic is exact enough to use.
func (d *Device) probe() error {
	result, err := d.scratch(4)
	if err != nil {
		return err
	}
	defer d.release(result)
	l := d.newLaunch()
	l.group, l.args = 1, l.args.Uint64(result.Address).Float32(1)
	l.job.Writes = append(l.job.Writes, result.Range)
	if err := l.run("probe", api.Grid(1)); err != nil {
		return err
	}
	var word [4]byte
	err = d.Download(word[:], result, 0)
	d.traits = binary.LittleEndian.Uint32(word[:])
	return err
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

// translate adds to an error of the runtime the kind by which shared code knows it.
func (d *Device) translate(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, api.ErrOutOfMemory):
		return kindedError{err, tensor.ErrOutOfMemory}
	case errors.Is(err, api.ErrDeviceLost):
		// Nothing on the device is of use now, and whoever opens it again needs the memory.
		return kindedError{errors.Join(err, d.runtime.Close()), backend.ErrDeviceLost}
	}
	return err
}

// kindedError is an error that also matches a kind which its text already names.
type kindedError struct{ err, kind error }

func (e kindedError) Error() string   { return e.err.Error() }
func (e kindedError) Unwrap() []error { return []error{e.err, e.kind} }

func ceilDiv(n, d int) int { return (n + d - 1) / d }

// log2 returns the logarithm of n > 0, rounded down.
func log2(n int) int      { return bits.Len(uint(n)) - 1 }
func floorPow2(n int) int { return 1 << log2(max(n, 1)) }
func ceilPow2(n int) int  { return 1 << bits.Len(uint(n-1)) }

// flag returns a Boolean specialization constant.
func flag(b bool) int {
	if b {
		return 1
	}
	return 0
}
