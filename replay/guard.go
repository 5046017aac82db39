package replay

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

var errGuard = errors.New("a primitive wrote outside its output")

const (
	guardLen  = 256
	guardByte = 0x5a // repeated, it is far from zero in every dtype
)

// A guard is a range of a block that a job must leave alone, and its real contents.
type guard struct {
	block  tensor.Block
	offset int
	saved  []byte
	side   string
}

// runGuarded runs a job with a pattern in the bytes around its outputs, and then puts back what was there.
// Blocks are rounded up in size, so most new results have such bytes after them.
func runGuarded(d backend.Device, job backend.Job) error {
	guards := guardsOf(job)
	for _, g := range guards {
		if err := d.Download(g.saved, g.block, g.offset); err != nil {
			return backend.Run(d, job) // the device has no data, or the job will meet the same error
		}
	}
	for _, g := range guards {
		if err := d.Upload(g.block, g.offset, bytes.Repeat([]byte{guardByte}, len(g.saved))); err != nil {
			return err
		}
	}
	if err := poison(d, job); err != nil {
		return err
	}
	outcome := backend.Run(d, job)
	for _, g := range guards {
		after := make([]byte, len(g.saved))
		if err := errors.Join(d.Download(after, g.block, g.offset), d.Upload(g.block, g.offset, g.saved)); err != nil {
			return err
		}
		if changed := len(after) - bytes.Count(after, []byte{guardByte}); changed > 0 {
			outcome = fmt.Errorf("%w: %v changed %d bytes %s it", errGuard, backend.PrimitiveOf(job), changed, g.side)
		}
	}
	return outcome
}

// poison overwrites the outputs that job must fill, so that one it leaves alone cannot be right from an earlier call.
func poison(d backend.Device, job backend.Job) error {
	for _, o := range loneOutputs(job) {
		if start, n := o.Extent(); o.Window == 0 && tensor.IsDense(o.Sizes, o.Strides) {
			if err := d.Upload(o.Block, start, bytes.Repeat([]byte{guardByte}, n)); err != nil {
				return err
			}
		}
	}
	return nil
}

// loneOutputs returns the outputs that have a block to themselves.
func loneOutputs(job backend.Job) []*backend.Operand {
	read, written := job.Operands(nil, nil)
	all := slices.Concat(read, written)
	return slices.DeleteFunc(written, func(o *backend.Operand) bool {
		shares := func(p *backend.Operand) bool { return p != o && p.Block == o.Block }
		return !o.Present() || slices.ContainsFunc(all, shares)
	})
}

// guardsOf returns the ranges beside the outputs of job.
func guardsOf(job backend.Job) (guards []guard) {
	for _, o := range loneOutputs(job) {
		start, n := o.Extent()
		if before := min(start, guardLen); before > 0 {
			guards = append(guards, guard{o.Block, start - before, make([]byte, before), "before"})
		}
		if after := min(o.Block.Len()-start-n, guardLen); after > 0 {
			guards = append(guards, guard{o.Block, start + n, make([]byte, after), "after"})
		}
	}
	return guards
}
