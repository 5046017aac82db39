package rows

import (
	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/block"
	"github.com/aten/aten/backend/cpu/internal/parallel"
	"github.com/aten/aten/backend/cpu/internal/vec"
	"github.com/aten/aten/tensor"
)

const (
	// maxSoftmaxBytes bounds a row, which a routine passes over three times in one call.
	maxSoftmaxBytes = 256 << 10
	// softmaxCost is the picoseconds that a byte takes, and rowCost those for starting on a row.
	softmaxCost, rowCost = 40, 8000
)

// Softmax runs a job, unless its rows are too long for one call of a routine.
func Softmax(job *backend.Softmax, limit parallel.Limit) error {
	g, wide := wholeRows(&job.In), job.In.DType.Wide()
	if g.Cols*wide.Size() > maxSoftmaxBytes {
		return backend.ErrDeclined
	}
	blocks := g.Count(0, g.Col)
	cost := tensor.Numel(g.Sizes[:g.Col]) * (rowCost + g.Cols*wide.Size()*softmaxCost)
	if parallel.Worthwhile(blocks, cost) {
		limit.Ranges(blocks, cost, func(first, end int) { softmax(job, g, first, end) })
	} else {
		softmax(job, g, 0, blocks)
	}
	return nil
}

func softmax(job *backend.Softmax, g block.Grid, first, end int) {
	w, wide := newWorkspace(), job.In.DType.Wide()
	defer w.free()
	w.in.bind(&job.In, &g, wide)
	w.out.bind(&job.Out, &g, wide)
	routine, size, coords := vec.Softmax(wide, job.Log), wide.Size(), new(block.Coords).Of(&g)
	g.Seek(coords, 0, g.Col, first)
	for range end - first {
		rows, cols := g.Shape(coords)
		src, dst := w.in.read(coords, rows, cols), w.out.target(coords, rows, cols)
		for r, step := 0, max(maxRun/cols, 1); r < rows; r += step {
			routine(dst.RowAt(r, size), nil, src.RowAt(r, size), min(step, rows-r), cols, dst.Row, src.Row)
		}
		w.out.write(coords, rows, cols)
		g.Next(coords, 0, g.Col)
	}
}
