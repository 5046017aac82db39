package rows

import (
	"math"
	"unsafe"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/block"
	"github.com/aten/aten/backend/cpu/internal/parallel"
	"github.com/aten/aten/backend/cpu/internal/vec"
	"github.com/aten/aten/tensor"
)

const (
	// scanCost is the picoseconds that an element takes.
	scanCost = 150
	// A scan runs down columns if there are at least minStrip, in strips of at most maxStrip.
	minStrip, maxStrip = 8, 2048
)

// Scan runs a job: along rows if its elements are nearest that way, and otherwise down strips of columns.
func Scan(job *backend.Scan, limit parallel.Limit) error {
	in, last := &job.In, len(job.In.Sizes)-1
	g, axis := wholeRows(in), vec.Rows
	cost := tensor.Numel(in.Sizes) * scanCost
	if isTransposed(in) && in.Sizes[g.Row] >= minStrip {
		g.Row, g.Col, axis = last, g.Row, vec.Columns
		// Columns are independent, so their division changes no result.
		strips := block.Parts(limit.Threads(cost, parallel.Grain), g.Count(0, g.Col)*g.Count(g.Col+1, last))
		strips = max(strips, block.Parts(in.Sizes[g.Col], maxStrip))
		g.Cols = (block.Parts(in.Sizes[g.Col], strips) + 15) &^ 15
		g.FitRows(hotBlock)
	} else {
		g.Cols = min(g.Cols, hotBlock)
	}
	if groups, g, axis := g.Count(0, last), g, axis; parallel.Worthwhile(groups, cost) {
		limit.Ranges(groups, cost, func(first, end int) { scan(job, g, axis, first, end) })
	} else {
		scan(job, g, axis, 0, groups)
	}
	return nil
}

func scan(job *backend.Scan, g block.Grid, axis vec.Axis, first, end int) {
	w := newWorkspace()
	defer w.free()
	op, wide := vec.Numeric(job.Op, job.In.DType)
	w.in.bind(&job.In, &g, wide)
	w.out.bind(&job.Out, &g, wide)
	carry, lines := wide, [...]int{vec.Rows: g.Rows, vec.Columns: g.Cols}[axis]
	if wide.IsFloat() {
		carry = tensor.Float64
	}
	carries, start := w.buffers[0].get(lines*carry.Size()), elements[uint64](&w.buffers[1], 1)
	start[0] = identity(op, carry).Bits(carry)

	routine, last, coords := vec.Scan(axis, op, wide), len(g.Sizes)-1, new(block.Coords).Of(&g)
	g.Seek(coords, 0, last, first)
	for range end - first {
		vec.Move(vec.Plane{At: carries, Col: 1}, vec.Plane{At: unsafe.Pointer(&start[0])}, carry.Size(), 1, lines)
		for more := true; more; more = g.Next(coords, last, last+1) {
			rows, cols := g.Shape(coords)
			src, dst := w.in.read(coords, rows, cols), w.out.target(coords, rows, cols)
			routine(dst.At, carries, src.At, rows, cols, dst.Row, src.Row)
			w.out.write(coords, rows, cols)
		}
		g.Next(coords, 0, last)
	}
}

// identity returns the value of a dtype that changes nothing when it is combined.
func identity(op backend.Combiner, dtype tensor.DType) tensor.Scalar {
	least, greatest := dtype.Limits()
	if dtype.IsFloat() {
		least, greatest = tensor.FloatScalar(math.Inf(-1)), tensor.FloatScalar(math.Inf(1))
	}
	return [...]tensor.Scalar{
		backend.Sum: tensor.IntScalar(0), backend.Prod: tensor.IntScalar(1), backend.Max: least, backend.Min: greatest,
	}[op]
}
