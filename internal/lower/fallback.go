package lower

import (
	"fmt"
	"math"
	"slices"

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
		Failf(dispatch.ErrNoKernel, "the CPU has no %v for these operands", backend.PrimitiveOf(job))
	}
	Check(e.call.UseFallback(func() string {
		return fmt.Sprintf("%v has no %v for these operands", e.pool.Device(), backend.PrimitiveOf(job))
	}))
	cpu := Open(e.call, tensor.CPU)
	read, written := job.Operands(nil, nil)
	absent := func(o *backend.Operand) bool { return !o.Present() }
	read, written = slices.DeleteFunc(read, absent), slices.DeleteFunc(written, absent)

	// Operands that share a block share its copy.
	type mirror struct {
		span
		host  tensor.Block
		stale bool // the job reads it, or leaves some of it unwritten
	}
	mirrors := map[tensor.Block]*mirror{}
	for i, o := range slices.Concat(read, written) {
		m, shared := mirrors[o.Block]
		if !shared {
			m = &mirror{span: noSpan}
			mirrors[o.Block] = m
		}
		m.add(o.Extent())
		m.stale = shared || i < len(read) || o.Window > 0 || !tensor.IsDense(o.Sizes, o.Strides)
	}
	bytes := func(m *mirror) []byte { return m.host.(*tensor.HostBlock).Bytes[:m.len()] }
	for block, m := range mirrors {
		if m.host = cpu.Temp(tensor.Uint8, m.len()).Block; m.stale {
			Check(e.backend().Download(bytes(m), block, m.from))
		}
	}
	outputs := make([]backend.Operand, len(written))
	for i, o := range written {
		outputs[i] = *o
	}
	for _, o := range slices.Concat(read, written) {
		m := mirrors[o.Block]
		o.Block, o.Offset = m.host, o.Offset-m.from/o.DType.Size()
	}
	cpu.Run(job)
	for _, o := range outputs {
		m := mirrors[o.Block]
		offset, n := o.Extent()
		Check(e.backend().Upload(o.Block, offset, bytes(m)[offset-m.from:][:n]))
	}
}
