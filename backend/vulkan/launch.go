package vulkan

import (
	"sync"

	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
)

// A launch gathers one dispatch of a shader that includes common.glsl. It is pooled, so that this allocates nothing.
type launch struct {
	device *Device
	job    api.Job // of which the caller sets Reads, Writes, Cost and Check

	args         api.Words // what the shader's arg function returns
	inBlock      bool      // keeps args in the parameter block, even if they could be pushed
	group        int       // invocations in a work group
	subgroupSize int       // see api.Kernel
	constants    []uint32
}

// The specialization constants of common.glsl.
const (
	groupConstant = iota
	traitsConstant
	pushWordsConstant // which the linker sets
	pushedConstant
	commonConstants
)

var launches = sync.Pool{New: func() any { return &launch{constants: make([]uint32, commonConstants)} }}

// newLaunch returns an empty launch, which ends with its run method.
func (d *Device) newLaunch() *launch {
	l := launches.Get().(*launch)
	*l = launch{
		device: d, group: d.group, args: l.args[:0], constants: l.constants[:commonConstants],
		job: api.Job{Reads: l.job.Reads[:0], Writes: l.job.Writes[:0]},
	}
	return l
}

// specialize sets the next specialization constants, starting with the shader's first own one.
func (l *launch) specialize(values ...int) {
	for _, v := range values {
		l.constants = append(l.constants, uint32(v))
	}
}

// reads notes that the shader reads an operand, and returns the address of its first element, or 0 if it is absent.
func (l *launch) reads(o *backend.Operand) uint64 { return note(&l.job.Reads, o) }

// writes is like reads, for an operand that is written.
func (l *launch) writes(o *backend.Operand) uint64 { return note(&l.job.Writes, o) }

func note(ranges *[]api.Range, o *backend.Operand) uint64 {
	if !o.Present() {
		return 0
	}
	extent := extentOf(o)
	*ranges = append(*ranges, extent)
	return extent.Address
}

// run queues the dispatch of a module that has no stubs to fill.
func (l *launch) run(module string, groups [3]uint32) error {
	shader, err := l.device.shader(module, nil, nil, nil)
	if err != nil {
		return err
	}
	return l.runShader(shader, groups)
}

func (l *launch) runShader(shader *api.Shader, groups [3]uint32) error {
	defer launches.Put(l)
	d := l.device
	pushed := !l.inBlock && len(l.args) <= d.info.Limits.Push
	if pushed {
		l.job.Push = l.args
	} else {
		l.job.Params = l.args
	}
	l.constants[groupConstant], l.constants[traitsConstant] = uint32(l.group), d.traits
	l.constants[pushedConstant] = uint32(flag(pushed))
	l.job.Groups = groups
	l.job.Pipeline = d.runtime.Pipeline(
		api.Kernel{Shader: shader, Constants: l.constants, SubgroupSize: uint32(l.subgroupSize)})
	return d.translate(d.stream.Dispatch(&l.job))
}
