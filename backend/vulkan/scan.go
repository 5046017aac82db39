package vulkan

import (
	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// maxRow is the longest row that can be scanned or sorted.
const maxRow = 1 << 30

var scanModules = precisionsOf("scan")

// The views of scan.comp.
const (
	scanOut = iota
	scanIn
	scanCarry
)

// rowSpace returns a space whose axis 0 is the last dimension of in, and whose axis 1 is the others. Its views are
// outputs and then in.
func rowSpace(in *backend.Operand, outputs ...*backend.Operand) *space {
	s, last := newSpace(in.Sizes), len(in.Sizes)-1
	s.deal(0, last, last+1)
	s.deal(1, 0, last)
	for _, out := range outputs {
		s.add(out, true)
	}
	s.add(in, false)
	s.follow(1, &s.views[len(outputs)])
	return s
}

// Scan implements [backend.Scanner]. It declines rows of more than 2^30 elements.
func (d *Device) Scan(job *backend.Scan) error {
	s := rowSpace(&job.In, &job.Out)
	defer s.free()
	if !d.computes(job.In.DType) || s.count(0) > maxRow {
		return backend.ErrDeclined
	}
	return s.pieces(1, d.maxItems/s.count(0), func(int) error { return d.scan(s, job.Op, job.In.DType) })
}

func (d *Device) scan(rows *space, op backend.Combiner, dtype tensor.DType) error {
	s := rows.with(rows.views[scanOut], rows.views[scanIn], view{})
	defer s.free()
	wide, axis, lanes := dtype.Wide(), s.fastAxis(&s.views[scanIn]), min(packetBytes/dtype.Size(), 8)
	packets := s.accessFor(&s.views[scanIn], 0, lanes) == packed && s.accessFor(&s.views[scanOut], 0, lanes) == packed
	if s.total() <= d.small {
		axis, lanes, packets = 0, 1, false
	} else if !packets {
		lanes = 4
	}
	wanted := d.busy
	if s.total() <= fewElements || s.count(1)*d.group >= d.busy/4 && axis == 0 {
		wanted = 0 // parts cost two more jobs, and a second reading of the input
	}
	const least = 8 // so that a team stores whole cache lines
	t := d.teamFor(axis, ceilDiv(s.count(0), lanes), s.count(1), least, wanted)
	dispatch := func(totals bool) error {
		l := d.launchOver(s)
		l.specialize(lanes, flag(packets), axis, int(op), int(wide), int(dtype), flag(totals))
		t.extras(l)
		return l.run(scanModules.pick(wide == tensor.Float64), api.Grid(int64(t.groups)))
	}
	if t.parts == 1 {
		return dispatch(false)
	}

	b, err := d.scratch(t.parts * s.count(1) * wide.Size())
	if err != nil {
		return err
	}
	defer d.release(b)
	totals := s.with()
	defer totals.free()
	totals.sizes[s.axes[0][0]] = t.parts
	carry := totals.dense(b, wide.Size(), axis, 1-axis)
	s.views[scanCarry], totals.views = carry, append(totals.views, carry, carry)
	if err := dispatch(true); err != nil {
		return err
	}
	if err := d.scan(totals, op, wide); err != nil {
		return err
	}
	return dispatch(false)
}
