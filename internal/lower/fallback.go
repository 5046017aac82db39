package lower

import (
	"fmt"
	"math"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/tensor"
)

// A span is a range of bytes that grows to cover what is added to it.
type span struct{ from, to int }

var noSpan = span{math.MaxInt, 0}

// add covers n bytes from offset. The start stays aligned for any dtype.
func (s *span) add(offset, n int) { s.from, s.to = min(s.from, offset&^7), max(s.to, offset+n) }

func (s span) len() int { return max(s.to-s.from, 0) }

// onCPU is the fallback for one job: it copies the operands to the CPU, runs it there, and copies the outputs back.
func (e Engine) onCPU(job backend.Job) {
	if e.pool.Device() == tensor.CPU {
		failf(dispatch.ErrNoKernel, "the CPU has no %v for these operands", backend.PrimitiveOf(job))
	}
	Check(e.call.UseFallback(func() string {
		return fmt.Sprintf("%v has no %v for these operands", e.pool.Device(), backend.PrimitiveOf(job))
	}))
	cpu := Open(e.call, tensor.CPU)
	// The device is done with the engine's lists, and the CPU's run of the job will reuse them.
	e.operands, e.written = job.Operands(e.operands[:0], e.written[:0])
	blocks, outputs := make(mirrors, 0, 4), make([]backend.Operand, 0, 2)
	for _, o := range e.operands {
		if o.Present() {
			blocks = blocks.cover(o, true)
		}
	}
	for _, o := range e.written {
		if o.Present() {
			blocks, outputs = blocks.cover(o, o.Window > 0), append(outputs, *o)
		}
	}
	for i := range blocks {
		m := &blocks[i]
		if m.host = cpu.Temp(tensor.Uint8, m.len()); m.fetch {
			Check(e.backend().Download(hostBytes(m.host), m.block, m.from))
		}
	}
	e.operands = append(e.operands, e.written...)
	for _, o := range e.operands {
		if o.Present() {
			*o = blocks.onHost(*o)
		}
	}
	if out := outputs[0]; out.Window > 0 { // a scatter's only output
		after := blocks.onHost(out)
		before := cpu.Snapshot(after)
		cpu.Run(job)
		e.putBackChanges(out, hostBytes(before), hostBytes(after))
		return
	}
	cpu.Run(job)
	for _, out := range outputs {
		e.putBack(out, blocks.onHost(out))
	}
}

// A mirror is a copy, on the CPU, of the part of a block that a job reaches.
type mirror struct {
	span
	block tensor.Block
	host  backend.Operand
	fetch bool // the job reads it
}

// mirrors has one for each block, so that operands that share a block share its copy.
type mirrors []mirror

func (list mirrors) of(block tensor.Block) *mirror {
	for i := range list {
		if list[i].block == block {
			return &list[i]
		}
	}
	return nil
}

// onHost returns the operand that stands for o on the CPU.
func (list mirrors) onHost(o backend.Operand) backend.Operand {
	m := list.of(o.Block)
	o.Block, o.Offset = m.host.Block, o.Offset-m.from/o.DType.Size()
	return o
}

// cover extends the mirror of o's block over o.
func (list mirrors) cover(o *backend.Operand, fetch bool) mirrors {
	m := list.of(o.Block)
	if m == nil {
		list = append(list, mirror{span: noSpan, block: o.Block, fetch: fetch})
		m = &list[len(list)-1]
	} else {
		m.fetch = true
	}
	m.add(o.Extent())
	return list
}
