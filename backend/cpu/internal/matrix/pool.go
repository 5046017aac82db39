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
	if w.pool.Indices.Present() {
		w.findMaxima(worker, b, input)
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

// findMaxima stores the indices for the box of the worker's sink.
func (w *window) findMaxima(worker *worker, b *box, input unsafe.Pointer) {
	s, mover := &worker.sink, micro.For(tensor.Float64) // which has assembly for moving 64 bits at a time
	found := worker.extra[1].matrix(mover, s.rows, roundUp(s.cols, w.k.Lanes))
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
	out := w.of(&w.pool.Indices, s.origin)
	out.DType = mover.DType
	mover.Copy(out, found, s.rows, s.cols)
}
