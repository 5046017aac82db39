package matrix

import (
	"unsafe"

	"github.com/aten/aten/backend/cpu/internal/micro"
)

// A window that does little work for each element would spend most of its time on a padded copy of the input.
// It can instead be clipped: it reads the input where it lies, and leaves out the taps that fall outside.

// suitsClipping reports whether a window over a channels-last input goes faster by clipping than by copying.
func (w *window) suitsClipping() bool {
	const (
		leastLine = 6   // outputs, to pay for the calls at both ends
		maxTaps   = 128 // to keep the call for a whole line short
	)
	planes, lines, places := &w.axes[1], &w.axes[2], &w.axes[3]
	touches := func(a *axis) bool { // the input, with every output
		return a.dilation == 1 && a.padding < a.kernel && a.start(a.count-1) < a.size
	}
	return w.mode != micro.Product && places.count >= leastLine && planes.kernel == 1 && planes.inside() &&
		touches(lines) && touches(places) && lines.kernel*places.kernel <= maxTaps
}

// A stretch is adjacent outputs on a line that have the same taps within the input.
type stretch struct {
	row, rows int    // in their box
	from, to  [3]int // the taps along each spatial axis
	index     int    // the row-major position that the first output's first tap would have in its channel
}

// eachStretch visits the outputs of a box in order.
func (w *window) eachStretch(b *box, visit func(stretch)) {
	planes, lines, places := &w.axes[1], &w.axes[2], &w.axes[3]
	// The outputs whose first and last taps are both within the input.
	_, interiorEnd := within(places.start(0)+places.spanned(1)-1, places.stride, places.count, 0, places.size)
	end := b.start[3] + b.length[3]
	var s stretch
	for line := range b.rows() / b.length[3] {
		z, y := b.start[1]+line/b.length[2]%b.length[1], b.start[2]+line%b.length[2]
		s.from[0], s.to[0] = planes.tapsWithin(z, 0)
		s.from[1], s.to[1] = lines.tapsWithin(y, 0)
		for x := b.start[3]; x < end; x, s.row = x+s.rows, s.row+s.rows {
			s.from[2], s.to[2] = places.tapsWithin(x, 0)
			if s.rows = 1; s.to[2]-s.from[2] == places.kernel {
				s.rows = min(interiorEnd, end) - x
			}
			s.index = (planes.start(z)*lines.size+lines.start(y))*places.size + places.start(x)
			visit(s)
		}
	}
}

// slideClipped fills the box of the worker's sink.
func (w *window) slideClipped(worker *worker, b *box, in source, right place) {
	k, s, kernel := w.k, &worker.sink, w.axes[3].kernel
	taps := elements[int](&worker.spare, len(w.taps))
	t := micro.Tile{Mode: w.mode, Offsets: w.offsets, AStep: w.step}
	s.aim(&t, true, true)
	w.eachStretch(b, func(at stretch) {
		t.Row, t.Rows, t.Taps, t.Depth = at.row, at.rows, taps[:at.to[1]-at.from[1]], at.to[2]-at.from[2]
		for i := range t.Taps {
			t.Taps[i] = in.shift + w.taps[at.from[1]+i] + at.from[2]*w.step
		}
		for t.Col = 0; t.Col < s.cols; t.Col += k.Width {
			panel := right.below(at.from[1]*kernel+at.from[2]).panel(k, t.Col)
			t.A, t.Cols = unsafe.Add(in.data, t.Col*k.Size), min(k.Width, s.cols-t.Col)
			t.B, t.BStep, t.BSkip = panel.Data, panel.Row, (kernel-t.Depth)*panel.Row
			k.Run(&t)
		}
	})
	s.flush()
}
