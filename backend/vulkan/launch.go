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
		l.job.Push, l.job.Params = l.args[:1], l.args // see shapeByte in space.glsl
	}
	l.constants[groupConstant], l.constants[traitsConstant] = uint32(l.group), d.traits
	l.constants[pushedConstant] = uint32(flag(pushed))
	l.job.Groups = groups
	l.job.Pipeline = d.runtime.Pipeline(
		api.Kernel{Shader: shader, Constants: l.constants, SubgroupSize: uint32(l.subgroupSize)})
	return d.translate(d.stream.Dispatch(&l.job))
}

// launchOver starts a launch with the arguments and constants of space.glsl, up to the extras.
func (d *Device) launchOver(s *space) *launch {
	l := d.newLaunch()
	shape, rank := len(s.views)<<24, 0
	for axis, dims := range s.axes {
		shape |= len(dims) << (8 * axis)
		rank += len(dims)
	}
	l.args = l.args.Uint32(uint32(shape), uint32(s.count(0)), uint32(s.count(1)), uint32(s.count(2)))
	for _, dims := range s.axes {
		for _, dim := range dims {
			l.args = l.args.Uint32(uint32(s.sizes[dim]), multiplier(s.sizes[dim]))
		}
	}
	long, total := s.long(), s.total()
	for i := range s.views {
		v := &s.views[i]
		l.extra64(v.address)
		for _, dims := range s.axes {
			for _, dim := range dims {
				if l.args = l.args.Uint32(uint32(v.stride(dim))); long {
					l.args = l.args.Uint32(uint32(v.stride(dim) >> 32))
				}
			}
		}
		if v.written {
			l.job.Writes = append(l.job.Writes, v.extent)
		} else if v.extent.Size > 0 {
			l.job.Reads = append(l.job.Reads, v.extent)
		}
		l.job.Cost += int64(total * v.size)
	}
	if rank > maxStaticRank || total <= d.small {
		shape, l.inBlock = 0, true
	}
	l.specialize(shape, flag(long))
	return l
}

// extra appends an extra of two words, and extra64 one that is a single number.
func (l *launch) extra(x, y int)   { l.args = l.args.Uint32(uint32(x), uint32(y)) }
func (l *launch) extra64(v uint64) { l.args = l.args.Uint32(uint32(v), uint32(v>>32)) }

// extraBlock appends the address of a block, or 0 for nil, and adds the block to the job's reads or writes.
func (l *launch) extraBlock(b *block, ranges *[]api.Range) {
	if b == nil {
		l.extra64(0)
		return
	}
	l.extra64(b.Address)
	*ranges = append(*ranges, b.Range)
}
