package matrix

import (
	"cmp"
	"unsafe"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/micro"
	"github.com/aten/aten/tensor"
)

// Pool runs a job, as a depthwise convolution whose weights are all the same.
func Pool(job *backend.Pool) {
	c := hire()
	defer c.dismiss()
	w, channels := &c.planar.window, job.In.Sizes[1]
	w.filter, w.pool = filter{}, job
	mode := micro.Weighted
	if job.Max {
		mode = micro.Greatest
	}
	w.init(c, mode, &job.Window, job.Kernel, &job.In, &job.Out, &noEpilogue)
	if !job.Indices.Present() && w.suitsPlanar(channels) {
		c.planar.run(channels, 1, 1)
	} else {
		w.run(1, 1, channels)
	}
}

// reduce pools the box of the worker's sink. Equal numbers name boxes with the same divisors.
func (w *window) reduce(worker *worker, b *box, input unsafe.Pointer, part int) {
	s, k, weight := &worker.sink, w.k, w.border
	if w.pool.Max {
		s.steps[0].Op = micro.Max
	} else {
		divisors := micro.Step{Op: micro.Divide, Data: worker.right.reserve(b.rows() * k.Size), Row: k.Size}
		if w.cols != 1 { // the box's lines are rows
			divisors.Op, divisors.Row = micro.Div, s.cols*k.Size
		}
		if worker.rightHolds != part {
			worker.rightHolds = part
			w.fillDivisors(worker.right.Bytes, b)
		}
		s.steps = append(s.steps, divisors)
		weight = tensor.IntScalar(1).Bits(k.DType)
	}
	weights := uniform(k, &worker.extra[0], weight)
	w.slide(worker, input, &weights, 0)
}

// eachOutput visits the box's rows in order, with the output's position along each spatial axis.
func (b *box) eachOutput(visit func(row int, at [3]int)) {
	row := 0
	for range b.length[0] {
		for d := range b.length[1] {
			for h := range b.length[2] {
				for w := range b.length[3] {
					visit(row, [3]int{b.start[1] + d, b.start[2] + h, b.start[3] + w})
					row++
				}
			}
		}
	}
}

// fillDivisors stores what each sum of a box is divided by, in order.
func (w *window) fillDivisors(divisors []byte, b *box) {
	counted := func(axis, output int) int {
		a, margin := &w.axes[axis], 0
		if w.pool.CountPadding {
			margin = a.padding
		}
		from, to := a.tapsWithin(b.start[axis]+output, margin)
		return to - from
	}
	size, previous := b.length[3]*w.k.Size, -1
	for line := range b.rows() / b.length[3] {
		n := counted(1, line/b.length[2]%b.length[1]) * counted(2, line%b.length[2])
		if n == previous {
			copy(divisors[line*size:][:size], divisors[(line-1)*size:])
			continue
		}
		previous = n
		for place := range b.length[3] {
			divisor := cmp.Or(w.pool.Divisor, n*counted(3, place), 1)
			w.k.DType.Store(divisors[line*size:], place, tensor.IntScalar(int64(divisor)))
		}
	}
}

// findMaxima stores the indices for the box of the worker's sink.
func (w *window) findMaxima(worker *worker, b *box, input unsafe.Pointer) {
	s := &worker.sink
	found := worker.extra[1].matrix(micro.For(tensor.Int64), s.rows, roundUp(s.cols, w.k.Lanes))
	taps := elements[micro.Tap](&worker.extra[2], len(w.taps)*w.depth)
	planes, lines, places := &w.axes[1], &w.axes[2], &w.axes[3]
	b.eachOutput(func(row int, at [3]int) {
		z0, z1 := planes.tapsWithin(at[0], 0)
		y0, y1 := lines.tapsWithin(at[1], 0)
		x0, x1 := places.tapsWithin(at[2], 0)
		taps := taps[:0]
		for z := z0; z < z1; z++ {
			for y := y0; y < y1; y++ {
				line := (planes.start(at[0])+z*planes.dilation)*lines.size + lines.start(at[1]) + y*lines.dilation
				offset, index := z*planes.tap+y*lines.tap, line*places.size+places.start(at[2])
				for x := x0; x < x1; x++ {
					taps = append(taps, micro.Tap{Offset: offset + x*places.tap, Index: index + x*places.dilation})
				}
			}
		}
		if len(taps) == 0 {
			taps = append(taps, micro.Tap{Index: -1})
		}
		w.k.Argmax(&micro.Window{
			Cols: s.cols, A: unsafe.Add(input, w.offsets[row]), Taps: taps, Indices: found.From(row, 0).Data,
		})
	})
	micro.Copy(w.of(&w.pool.Indices, s.origin), found, s.rows, s.cols)
}
