package matrix

import (
	"unsafe"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/micro"
	"github.com/aten/aten/tensor"
)

// Pool runs a job. Like a depthwise convolution, it has the channels in the lanes of its vectors.
func Pool(job *backend.Pool) {
	c := hire()
	defer c.dismiss()
	w := &c.window
	w.pool = job
	mode := micro.Lanewise
	if job.Max {
		mode = micro.Greatest
	}
	w.init(c, mode, &job.Window, job.Kernel, &job.In, &job.Out, &noEpilogue)
	w.run(1, 1, job.In.Sizes[1])
}

// reduce pools the box of the worker's sink.
func (w *window) reduce(worker *worker, b *box, input unsafe.Pointer) {
	switch w.k.DType {
	case tensor.Float32:
		pooler[float32]{w, worker, b}.reduce(input)
	case tensor.Float64:
		pooler[float64]{w, worker, b}.reduce(input)
	case tensor.Int32:
		pooler[int32]{w, worker, b}.reduce(input)
	default:
		pooler[int64]{w, worker, b}.reduce(input)
	}
}

// A pooler works on one box, in the wide type T.
type pooler[T int32 | int64 | float32 | float64] struct {
	*window
	worker *worker
	box    *box
}

func (p pooler[T]) reduce(input unsafe.Pointer) {
	s := &p.worker.sink
	weights := panels{dtype: p.k.DType, uniform: true}
	if p.pool.Max {
		weights.data, s.steps[0].Op = p.borderRow(&p.worker.extra[0], p.k.Width), micro.Max
	} else {
		ones := elements[T](&p.worker.extra[0], p.k.Width)
		for i := range ones {
			ones[i] = 1
		}
		weights.data = unsafe.Pointer(&ones[0])
		s.steps = append(s.steps, micro.Step{Op: micro.Divide, Data: unsafe.Pointer(&p.divisors()[0]), Row: p.k.Size})
	}
	p.slide(p.worker, input, &weights, 0)
	if p.pool.Indices.Present() {
		p.locate(input)
	}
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

// divisors returns what each row's sum is divided by.
func (p pooler[T]) divisors() []T {
	divisors := elements[T](&p.worker.extra[1], p.box.rows())
	p.box.eachOutput(func(row int, at [3]int) {
		n := p.pool.Divisor
		if n == 0 {
			n = 1
			for i, output := range at {
				a, margin := &p.axes[i+1], 0
				if p.pool.CountPadding {
					margin = a.padding
				}
				from, to := a.tapsWithin(output, margin)
				n *= to - from
			}
			n = max(n, 1)
		}
		divisors[row] = T(n)
	})
	return divisors
}

// locate stores the indices of the maxima that the sink holds.
func (p pooler[T]) locate(input unsafe.Pointer) {
	s, k := &p.worker.sink, micro.For(tensor.Float64) // only to move 64 bits at a time
	found := p.worker.extra[1].matrix(k, s.rows, s.cols)
	depth, height, width := &p.axes[1], &p.axes[2], &p.axes[3]
	p.box.eachOutput(func(row int, at [3]int) {
		maxima := unsafe.Slice((*T)(s.sums.From(row, 0).Data), s.cols)
		indices := unsafe.Slice((*int64)(found.From(row, 0).Data), s.cols)
		for j := range indices {
			indices[j] = -1
		}
		d0, d1 := depth.tapsWithin(at[0], 0)
		h0, h1 := height.tapsWithin(at[1], 0)
		w0, w1 := width.tapsWithin(at[2], 0)
		for d := d1 - 1; d >= d0; d-- {
			for h := h1 - 1; h >= h0; h-- {
				line := (depth.start(at[0])+d*depth.dilation)*height.size + height.start(at[1]) + h*height.dilation
				for w := w1 - 1; w >= w0; w-- {
					tap := unsafe.Add(input, p.offsets[row]+d*depth.tap+h*height.tap+w*width.tap)
					index := line*width.size + width.start(at[2]) + w*width.dilation
					match(indices, maxima, unsafe.Slice((*T)(tap), s.cols), int64(index))
				}
			}
		}
	})
	out := p.of(&p.pool.Indices, s.origin)
	out.DType = k.DType
	k.Copy(out, found, s.rows, s.cols)
}

// match records the index of a tap for the channels whose maximum it holds. Taps
// come last first, so an equal value replaces an earlier match, and a NaN does not.
func match[T comparable](indices []int64, maxima, tap []T, index int64) {
	maxima, tap = maxima[:len(indices)], tap[:len(indices)]
	for j, found := range indices {
		x := tap[j]
		if x == maxima[j] {
			found = index
		}
		if indices[j] = found; x != x && found < 0 {
			indices[j] = index
		}
	}
}
