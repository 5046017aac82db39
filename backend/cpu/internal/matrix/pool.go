package matrix

import (
	"cmp"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/micro"
	"github.com/aten/aten/backend/cpu/internal/parallel"
	"github.com/aten/aten/tensor"
)

// Pool runs a job, as a depthwise convolution whose weights are all the same.
func Pool(job *backend.Pool, limit parallel.Limit) (err error) {
	defer catchShortage(&err)
	checkTerms(job.Kernel[:]...)
	c := hire(limit)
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
	return nil
}

// reduce pools the box of the worker's sink. Equal numbers name boxes with the same divisors.
func (w *window) reduce(worker *worker, b *box, in source, part int) {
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
	weights := worker.uniform(k, weight)
	w.slide(worker, b, in, weights.start())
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

// findMaxima stores the maxima of a box in the worker's sink, and their indices.
func (w *window) findMaxima(worker *worker, b *box, in source) {
	k, s := w.k, &worker.sink
	planes, lines, places := &w.axes[1], &w.axes[2], &w.axes[3]
	indices := w.of(&w.pool.Indices, s.origin)
	found := indices
	if found.Col != 8 || s.cols%k.Lanes != 0 {
		found = worker.search.indices.matrix(micro.For(tensor.Int64), s.rows, roundUp(s.cols, k.Lanes))
	}
	room := elements[micro.Tap](&worker.search.taps, len(w.taps)*w.depth)
	w.eachStretch(b, func(at stretch) {
		search := micro.Window{
			Rows: at.rows, Cols: s.cols, Taps: room[:0], A: in.data, AStep: places.byOutput,
			Maxima: s.sums.From(at.row, 0).Data, MaximaStep: s.sums.Row,
			Indices: found.From(at.row, 0).Data, IndicesStep: found.Row, Index: at.index, IndexStep: places.stride,
		}
		for z := at.from[0]; z < at.to[0]; z++ {
			for y := at.from[1]; y < at.to[1]; y++ {
				offset := in.shift + w.offsets[at.row] + z*planes.tap + y*lines.tap
				index := (z*planes.dilation*lines.size + y*lines.dilation) * places.size
				for x := at.from[2]; x < at.to[2]; x++ {
					tap := micro.Tap{Offset: offset + x*places.tap, Index: index + x*places.dilation}
					search.Taps = append(search.Taps, tap)
				}
			}
		}
		if len(search.Taps) == 0 { // the copy has only its border there
			search.Taps = append(search.Taps, micro.Tap{Offset: w.offsets[at.row]})
			search.Index, search.IndexStep = -1, 0
		}
		k.Argmax(&search)
	})
	if s.flush(); found != indices {
		micro.Copy(indices, found, s.rows, s.cols)
	}
}
