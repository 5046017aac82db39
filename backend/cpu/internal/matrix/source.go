package matrix

import (
	"unsafe"

	"github.com/aten/aten/backend/cpu/internal/micro"
)

// A source is where the kernel finds the first tap of a box: shift bytes from data, which may be outside the input.
type source struct {
	data  unsafe.Pointer
	shift int
}

// input returns the source of a box, at the first of some channels. Equal numbers name equal parts of the input.
func (w *window) input(worker *worker, b *box, channel, channels, part int) source {
	origin := [5]int{1: channel}
	if !w.copied {
		in := source{data: plane{}.of(w.in, origin[:]).Data}
		for i := range w.axes {
			in.shift += w.axes[i].start(b.start[i]) * w.axes[i].slot
		}
		return in
	}
	data := worker.left.reserve(w.copyBytes)
	if worker.leftHolds != part {
		worker.leftHolds = part
		c := copier{window: w, box: *b, channels: channels}
		c.outside = micro.Matrix{Data: unsafe.Pointer(&w.border), DType: w.dtype}
		c.copy(0, data, plane{4, 1}.of(w.in, origin[:]))
	}
	return source{data: data}
}

// A copier makes the padded, channels-last copy of the input under a box.
type copier struct {
	*window
	box      box
	channels int
	outside  micro.Matrix // every element of it is the border
}

// copy fills the slots of one axis and those within it. Outside the input, in has no Data.
func (c *copier) copy(i int, to unsafe.Pointer, in micro.Matrix) {
	a := &c.axes[i]
	stride := c.in.Strides[a.dim] * c.in.DType.Size()
	for run := range a.runs {
		first, step, n := a.run(run, c.box.start[i], c.box.length[i])
		from, until := 0, 0
		if in.Data != nil {
			from, until = within(first, step, n, 0, a.size)
		}
		slots := micro.Matrix{Data: to, DType: c.dtype, Row: a.slot, Col: c.channelStep}.From(run*a.length, 0)
		if i < len(c.axes)-1 {
			for slot := range n {
				inner := in
				if inner.Data = nil; slot >= from && slot < until {
					inner.Data = unsafe.Add(in.Data, (first+slot*step)*stride)
				}
				c.copy(i+1, slots.From(slot, 0).Data, inner)
			}
			continue
		}
		if from > 0 {
			micro.Copy(slots, c.outside, from, c.channels)
		}
		if until > from {
			positions := in.From(first+from*step, 0)
			positions.Row *= step
			micro.Copy(slots.From(from, 0), positions, until-from, c.channels)
		}
		if until < n {
			micro.Copy(slots.From(until, 0), c.outside, n-until, c.channels)
		}
	}
}
