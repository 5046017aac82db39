package matrix

import (
	"math"
	"slices"
	"unsafe"

	"github.com/aten/aten/backend/cpu/internal/micro"
	"github.com/aten/aten/tensor"
)

// The commonest depthwise convolutions have a kernel of their own, which computes a line of outputs at a time.

// suitsLines reports whether that kernel can slide the window, once it is known how the input is read.
func (w *window) suitsLines() bool {
	planes, lines, places := &w.axes[1], &w.axes[2], &w.axes[3]
	overhang := max(places.padding, places.spanned(places.count)-places.padding-places.size)
	return w.mode == micro.Lanewise && w.k.CanSlide() && (overhang <= 1 || !w.clipped) && planes.kernel == 1 &&
		lines.kernel <= micro.LineTaps && places.kernel == micro.LineTaps && places.dilation == 1 && places.stride <= 2
}

// slideLines fills the box of the worker's sink if the kernel can take its steps, and reports whether it did.
func (w *window) slideLines(worker *worker, b *box, in source, right place) bool {
	k, s, lines, places := w.k, &worker.sink, &w.axes[2], &w.axes[3]
	l := micro.Line{
		Rows: b.length[3], Stride: places.stride, AStep: places.tap, ALine: lines.tap, CRow: s.sums.Row,
		AheadStep: cacheLine * places.stride,
	}
	scales, shifts, ok := finishOf(k.DType, s.steps[1:], &l.Bounds)
	if !ok {
		return false
	}
	if w.clipped {
		l.SkipFirst, _ = places.tapsWithin(b.start[3], 0)
		_, end := places.tapsWithin(b.start[3]+l.Rows-1, 0)
		l.SkipLast = micro.LineTaps - end
	}
	for row := 0; row < s.rows; row += l.Rows {
		top, bottom := 0, lines.kernel
		if w.clipped {
			top, bottom = lines.tapsWithin(b.start[2]+row/l.Rows%b.length[2], 0)
		}
		l.Height, l.AShift = bottom-top, in.shift+w.offsets[row]+top*lines.tap
		for at := 0; at < s.cols; at += k.Width {
			panel := right.below(top*micro.LineTaps).panel(k, at)
			l.A, l.B, l.BStep = unsafe.Add(in.data, at*k.Size), panel.Data, panel.Row
			l.C, l.Cols = s.sums.From(row, at).Data, min(k.Width, s.cols-at)
			l.Scales, l.Shifts = scales.From(0, at).Data, shifts.From(0, at).Data
			// The kernel skips through the input, which defeats the hardware. It fetches the next line in order.
			l.Ahead = uintptr(in.data) + uintptr(l.AShift+l.Height*l.ALine+at*k.Size*l.Rows*l.Stride)
			k.Slide(&l)
		}
	}
	s.flush()
	return true
}

// These fill the widest panel.
var (
	zeros      [64]float32
	singleOnes = slices.Repeat([]float32{1}, 64)
	doubleOnes = slices.Repeat([]float64{1}, 32)
)

// finishOf recognises steps that scale and shift each row alike, then set a least result, and then a greatest.
// Any of them may be missing.
func finishOf(dtype tensor.DType, steps []micro.Step, bounds *[2]uint64) (scales, shifts micro.Matrix, ok bool) {
	take := func(op micro.Op) (step *micro.Step) {
		if len(steps) > 0 && steps[0].Op == op && steps[0].Row == 0 {
			step, steps = &steps[0], steps[1:]
		}
		return step
	}
	if scales.Data, shifts.Data = unsafe.Pointer(&singleOnes[0]), unsafe.Pointer(&zeros); dtype == tensor.Float64 {
		scales.Data = unsafe.Pointer(&doubleOnes[0])
	}
	if step := take(micro.Affine); step != nil {
		scales.Data, shifts.Data, scales.Col, shifts.Col = step.Data, step.Shifts, dtype.Size(), dtype.Size()
	} else if step := take(micro.Add); step != nil {
		shifts.Data, shifts.Col = step.Data, dtype.Size()
	}
	for i, op := range []micro.Op{micro.AtLeast, micro.AtMost} {
		if step := take(op); step != nil {
			bounds[i] = *(*uint64)(step.Data) // one of a sink's scalars
		} else {
			bounds[i] = tensor.FloatScalar(math.Inf(2*i - 1)).Bits(dtype)
		}
	}
	return scales, shifts, len(steps) == 0
}
