package rows

import (
	"math"
	"sync"
	"unsafe"

	"golang.org/x/exp/constraints"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/block"
	"github.com/aten/aten/backend/cpu/internal/hostmem"
	"github.com/aten/aten/backend/cpu/internal/parallel"
	"github.com/aten/aten/backend/cpu/internal/pointwise"
	"github.com/aten/aten/backend/cpu/internal/vec"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// normCost is the picoseconds that a byte takes.
const normCost = 25

// Norm runs a job, unless it is one long row, whose reductions threads can share.
// It takes the moments of a few rows, and then normalizes them while they are in the cache.
func Norm(job *backend.Norm, limit parallel.Limit) error {
	in := &job.In
	rows, length := tensor.Numel(in.Sizes[:job.Kept]), tensor.Numel(in.Sizes[job.Kept:])
	if rows == 1 && length > maxRun {
		return backend.ErrDeclined
	}
	g := block.Grid{Sizes: in.Sizes, Row: block.Fastest(in.Sizes[:job.Kept], in.Strides, -1), Col: len(in.Sizes) - 1}
	if d := job.Kept + block.Fastest(in.Sizes[job.Kept:], in.Strides[job.Kept:], -1); d >= job.Kept {
		g.Col = d
	}
	if g.Cols = min(in.Sizes[g.Col], hotBlock); in.Strides[g.Col] > 1 {
		g.Cols = min(g.Cols, maxRun/transposeRows)
		g.FitRows(max(hotBlock, transposeRows*g.Cols))
	} else {
		g.FitRows(max(hotBlock/2, g.Cols))
	}

	run := normalize[float32]
	if in.DType == tensor.Float64 {
		run = normalize[float64]
	}
	groups, cost := g.Count(0, job.Kept), rows*(rowCost+length*in.DType.Wide().Size()*normCost)
	if run, g := run, g; parallel.Worthwhile(groups, cost) {
		limit.Ranges(groups, cost, func(first, end int) { run(job, g, first, end) })
	} else {
		run(job, g, 0, groups)
	}
	return nil
}

// moments are the mean of a row so far, and the sum of squared differences from it.
type moments struct{ mean, squares float64 }

func normalize[T constraints.Float](job *backend.Norm, g block.Grid, first, end int) {
	w, wide := newWorkspace(), job.In.DType.Wide()
	defer w.free()
	w.in.bind(&job.In, &g, wide)
	means, scales := elements[T](&w.buffers[0], g.Rows), elements[T](&w.buffers[1], g.Rows)
	meansAt, scalesAt := unsafe.Pointer(&means[0]), unsafe.Pointer(&scales[0])
	totals := elements[moments](&w.buffers[2], g.Rows)
	m := bindNorm(job, &g, meansAt, scalesAt)
	defer m.Free()

	routine, coords := vec.Moments(wide, !job.RMS), new(block.Coords).Of(&g)
	g.Seek(coords, 0, job.Kept, first)
	for range end - first {
		rows, _ := g.Shape(coords)
		seen := 0.0
		clear(totals)
		for more := true; more; more = g.Next(coords, job.Kept, len(coords)) {
			_, cols := g.Shape(coords)
			src := w.in.read(coords, rows, cols)
			routine(meansAt, scalesAt, src.At, rows, cols, 0, src.Row)
			share := float64(cols) / (seen + float64(cols))
			for r := range rows {
				t, shift := &totals[r], float64(means[r])-totals[r].mean
				t.mean += shift * share
				t.squares += float64(scales[r]) + shift*(shift*seen*share)
			}
			seen += float64(cols)
		}
		for r, t := range totals[:rows] {
			means[r], scales[r] = T(t.mean), T(1/math.Sqrt(t.squares/seen+job.Epsilon))
		}
		for more := true; more; more = g.Next(coords, job.Kept, len(coords)) {
			_, cols := g.Shape(coords)
			m.Run(coords, rows, cols)
		}
		w.storeStatistic(&job.Mean, meansAt, coords, g.Row, rows)
		w.storeStatistic(&job.Rstd, scalesAt, coords, g.Row, rows)
		g.Next(coords, 0, job.Kept)
	}
}

// storeStatistic writes a value for each of some rows, if o is present.
func (w *workspace) storeStatistic(o *backend.Operand, values unsafe.Pointer, coords []int, dim, n int) {
	if !o.Present() {
		return
	}
	size, wide, src := o.DType.Size(), w.in.dtype, vec.Plane{At: values, Col: 1}
	if o.DType != wide {
		src.At = w.buffers[3].get(n * size)
		cast := vec.Cast(wide, o.DType)
		cast.Run(src.At, values, nil, nil, n, 0)
	}
	at := unsafe.Add(hostmem.Address(o), block.Position(coords, o.Strides)*size)
	vec.Move(vec.Plane{At: at, Col: block.Stride(o.Strides, dim)}, src, size, 1, n)
}

// bindNorm returns a machine that stores the job's output, given the mean and the scale of each row of a block.
func bindNorm(job *backend.Norm, g *block.Grid, means, scales unsafe.Pointer) *pointwise.Machine {
	m, wide := pointwise.NewMachine(g), job.In.DType.Wide()
	m.Add(&job.In)
	m.AddBuffer(vec.Plane{At: means, Row: min(g.Rows-1, 1)}, wide)
	m.AddBuffer(vec.Plane{At: scales, Row: min(g.Rows-1, 1)}, wide)
	for _, o := range [...]*backend.Operand{&job.Weight, &job.Bias} {
		if o.Present() {
			m.Add(o)
		}
	}
	for i := 1; i < len(job.Epilogue.In); i++ {
		m.Add(&job.Epilogue.In[i])
	}
	m.Add(&job.Out)
	f := normFormula{job.Epilogue.Program, job.In.DType, job.Weight.DType, job.Bias.DType, job.Out.DType, job.RMS}
	m.Compile(f.program(), 0)
	m.Start(job.Epilogue.Params, g.Rows*g.Cols)
	return m
}

// A normFormula is all that the program of a norm depends on.
type normFormula struct {
	epilogue              *expr.Program
	in, weight, bias, out tensor.DType
	rms                   bool
}

var normPrograms sync.Map // from normFormula to *expr.Program

func (f normFormula) program() *expr.Program {
	p, ok := normPrograms.Load(f)
	if !ok {
		p, _ = normPrograms.LoadOrStore(f, f.build())
	}
	return p.(*expr.Program)
}

func (f normFormula) build() *expr.Program {
	var b expr.Builder
	wide := f.in.Wide()
	load := func(dtype tensor.DType) expr.Expr { return b.Input(dtype).Load().Cast(wide) }
	x, mean, scale := load(f.in), load(wide), load(wide)
	if !f.rms {
		x = x.Sub(mean)
	}
	switch x = x.Mul(scale); {
	case f.weight != 0 && f.bias != 0:
		x = x.MulAdd(load(f.weight), load(f.bias))
	case f.weight != 0:
		x = x.Mul(load(f.weight))
	case f.bias != 0:
		x = x.Add(load(f.bias))
	}
	if e := f.epilogue; e != nil {
		inputs, params := []expr.Expr{x}, []expr.Expr(nil)
		for _, dtype := range e.Inputs[1:] {
			inputs = append(inputs, b.Input(dtype).Load())
		}
		for _, dtype := range e.Params {
			params = append(params, b.Param(dtype))
		}
		x = b.Inline(e, func(in expr.Instr, _ expr.Expr) expr.Expr {
			if in.Op == expr.Param {
				return params[in.Imm]
			}
			return inputs[in.Imm]
		})[0]
	}
	b.Store(x, f.out)
	return b.Program()
}
