// Package scatter runs indexed writes on the CPU.
package scatter

import (
	"slices"
	"unsafe"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/block"
	"github.com/aten/aten/backend/cpu/internal/hostmem"
	"github.com/aten/aten/backend/cpu/internal/parallel"
	"github.com/aten/aten/backend/cpu/internal/vec"
	"github.com/aten/aten/tensor"
)

const (
	// elementCost is the picoseconds that an element takes alone, and byteCost those for a byte of a run.
	elementCost, byteCost = 700, 15
	// A run has from minRun to maxRun elements, if a vector routine is to combine it.
	minRun, maxRun = 8, 16 << 10
)

// Run runs a job. Threads share it along a dimension in which elements never meet, if it has one.
func Run(job *backend.Scatter, limit parallel.Limit) error {
	sizes, last := job.In.Sizes, len(job.In.Sizes)-1
	cost := tensor.Numel(sizes) * elementCost
	if movesRuns(job) {
		cost = tensor.Numel(sizes) * job.In.DType.Size() * byteCost
	}
	if d := divisible(job); d >= 0 && parallel.Worthwhile(sizes[d], cost) {
		share(job, d, cost, limit)
	} else {
		scatter(job, part{sizes: sizes, dim: last, end: job.Out.Window})
	}
	return nil
}

// A part is the elements of a job that have some sizes, and start at a coordinate along one dimension.
// Of rows that move as runs, it has only those that go to the positions from first to end-1.
type part struct {
	sizes      []int
	dim, start int
	first, end int
}

// share divides a job among threads, given a dimension in which elements never meet.
func share(job *backend.Scatter, d, cost int, limit parallel.Limit) {
	length, window, threads := job.In.Sizes[d], job.Out.Window, limit.Threads(cost, parallel.Grain)
	slice := func(first, end int) {
		sizes := slices.Clone(job.In.Sizes)
		sizes[d] = end - first
		scatter(job, part{sizes: sizes, dim: d, start: first, end: window})
	}
	switch {
	case d < len(job.In.Sizes)-1:
		limit.Ranges(length, cost, slice)
	case movesRuns(job) && length <= maxRun:
		// Runs that start apart never meet. Each thread keeps to the piece of the output that its cache may have.
		parallel.Run(threads, threads, parallel.Func(func(_, i int) {
			first, end := i*window/threads, (i+1)*window/threads
			scatter(job, part{sizes: job.In.Sizes, dim: d, first: first, end: end})
		}))
	default:
		const strip = 32 // narrower ones would share cache lines
		strips := block.Parts(length, strip)
		n := min(threads, strips)
		parallel.Run(n, n, parallel.Func(func(_, i int) { slice(i*strips/n*strip, min((i+1)*strips/n*strip, length)) }))
	}
}

// divisible returns the outermost dimension along which a job can be divided evenly, or else any, or -1.
func divisible(job *backend.Scatter) int {
	const even = 8
	best := -1
	for d, size := range job.In.Sizes {
		if (job.Unique || job.Distinct>>d&1 != 0) && (best < 0 || job.In.Sizes[best] < min(size, even)) {
			best = d
		}
	}
	return best
}

// movesRuns reports whether each row of the job goes to adjacent elements.
func movesRuns(job *backend.Scatter) bool {
	last := len(job.In.Sizes) - 1
	return job.Offsets.Strides[last] == 0 && job.Out.Strides[last] == 1 && job.In.Sizes[last] >= minRun &&
		job.In.Strides[last] <= 1
}

func scatter(job *backend.Scatter, p part) {
	sizes, d, start := p.sizes, p.dim, p.start
	last, size := len(sizes)-1, job.In.DType.Size()
	g := block.Grid{Sizes: sizes, Row: -1, Col: last, Cols: maxRun}
	in := unsafe.Add(hostmem.Address(&job.In), start*job.In.Strides[d]*size)
	offsets := hostmem.Elements[int](&job.Offsets)[start*job.Offsets.Strides[d]:]
	r := run{
		out: hostmem.Address(&job.Out), window: job.Out.Window,
		inStep: job.In.Strides[last], offsetStep: job.Offsets.Strides[last], outStep: job.Out.Strides[last],
	}
	each := combinerOf(job.In.DType, job.Op)
	whole, vectors := runKernel(job)
	runs := movesRuns(job)

	coords := new(block.Coords).Of(&g)
	for more := true; more; more = g.Next(coords, 0, len(coords)) {
		_, r.n = g.Shape(coords)
		r.in = unsafe.Add(in, block.Position(coords, job.In.Strides)*size)
		r.offsets = offsets[block.Position(coords, job.Offsets.Strides):]
		r.position = start*job.Out.Strides[d] + block.Position(coords, job.Out.Strides)
		switch offset := r.offsets[0]; {
		case runs && (offset < max(p.first-r.position, 0) || offset >= p.end-r.position):
		case vectors && offset <= r.window-r.position-r.n:
			dst := unsafe.Add(r.out, (r.position+offset)*size)
			whole.Run(dst, r.in, dst, nil, r.n, 1-r.inStep)
		default:
			if r.isAdjacent() {
				vec.Expect(r.out, r.position, block.Stride(job.Out.Strides, last-1), size, r.n)
			}
			each((*run)(vec.OnStack(&r)), job.Op)
		}
	}
}

// runKernel returns the kernel that combines a whole row into the output, if there is one.
func runKernel(job *backend.Scatter) (vec.Kernel, bool) {
	switch dtype := job.In.DType; {
	case !movesRuns(job):
		return vec.Kernel{}, false
	case job.Op == backend.Replace:
		return vec.Cast(dtype, dtype), true
	case dtype == dtype.Wide():
		return vec.Op(vec.Combining(job.Op, dtype), dtype), true
	default:
		return vec.HalfOp(vec.Combining(job.Op, dtype), dtype, 0)
	}
}
