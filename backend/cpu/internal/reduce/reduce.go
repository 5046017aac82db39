// Package reduce runs reductions on the CPU.
//
// The program is evaluated a block at a time, in the order of its largest input's memory, and each block is folded
// along its rows or down its columns. So a group of neighbouring results is computed together, from a series of
// blocks. If there are few groups, each series is split into parts for threads to share. Sizes alone decide all
// of this, so that results do not depend on the number of threads.
package reduce

import (
	"math/bits"
	"sync/atomic"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/block"
	"github.com/aten/aten/backend/cpu/internal/hostmem"
	"github.com/aten/aten/backend/cpu/internal/parallel"
	"github.com/aten/aten/backend/cpu/internal/pointwise"
	"github.com/aten/aten/backend/cpu/internal/vec"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

const (
	// maxGroup is the most results in a group.
	maxGroup = 2048
	// A block that is folded down its columns has from minDepth to maxDepth rows, which are added one after another.
	minDepth, maxDepth = 16, 64
	// foldedWidth is the columns that keep the processor busy while each addition waits for the one before.
	foldedWidth = 128
	// A long row of floats is summed in runs of so many, and then their sums are.
	sumRun = 1024
	// A series is split until there are enoughParts in all, or a part would have fewer than minPart elements.
	enoughParts, minPart = 64, 48 << 10
	// foldCost is the picoseconds that folding a byte takes, and lineCost those for each result of a block.
	foldCost, lineCost = 8, 1000
)

// A reduction is a job, and how to divide it.
type reduction struct {
	*backend.Reduce
	grid block.Grid
	axes block.Grid // the grid before its blocks were sized
	axis vec.Axis
	// along is the kept dimension that a group spans, or -1; across is the reduced one that is folded.
	along, across int

	// layered blocks span two kept dimensions, and are not folded but combined element by element.
	layered  bool
	gathered *gathered // or nil; it is a quicker way to the same groups

	op      backend.Combiner
	element tensor.DType // that the program yields
	wide    tensor.DType // that a fold yields
	fold    vec.Grid

	abreast       int // if not 0, so many short rows are folded as one
	series, parts int // blocks for each group, and what they are split into
}

// Run runs a job, on several threads if it is large.
func Run(job *backend.Reduce, limit parallel.Limit) error {
	r := reduction{Reduce: job}
	r.chooseAxes()
	if r.chooseFold(); r.isOneBlock() {
		r.foldOnce()
		return nil
	}
	m := r.bind()
	groups := r.divide(m)

	var faults expr.Fault
	cost := tensor.Numel(r.grid.Sizes) * (m.Cost() + foldCost*r.element.Size())
	if r.axis == vec.Rows {
		cost += tensor.Numel(r.grid.Sizes[:job.Kept]) * lineCost
	}
	if r.parts == 1 && !parallel.Worthwhile(groups, cost) {
		faults = r.run(m, 0, groups, nil)
	} else {
		m.Free()
		faults = runParts(r, groups, cost, limit)
	}
	if faults != 0 {
		return faults
	}
	return nil
}

func (r *reduction) chooseAxes() {
	largest := &r.In[0]
	for i := 1; i < len(r.In); i++ {
		if o := &r.In[i]; reads(o) > reads(largest) {
			largest = o
		}
	}
	sizes, strides := largest.Sizes, largest.Strides
	g, kept := &r.grid, r.Kept
	if g.Sizes, g.Col = sizes, block.Fastest(sizes, strides, -1); g.Col < 0 {
		g.Col = len(sizes) - 1
	}
	g.Cols = sizes[g.Col]
	switch indexed := r.Indices.Present(); {
	case g.Col >= kept:
		end := len(sizes)
		if indexed {
			end = kept
		}
		g.Row = block.Fastest(sizes[:end], strides, g.Col)
		g.Widen(0, end)
		if r.axis, r.along, r.across = vec.Rows, g.Row, g.Col; g.Row >= kept {
			r.along = -1
		}
	case !indexed && r.isLayered():
		g.Row, r.layered = block.Fastest(sizes[:kept], r.Out.Strides, g.Col), true
		g.Widen(0, kept)
		r.axis, r.along = vec.Columns, g.Col
	default:
		if g.Row = kept + block.Fastest(sizes[kept:], strides[kept:], -1); g.Row < kept {
			g.Row = len(sizes) - 1
		}
		g.Widen(kept, len(sizes))
		r.axis, r.along, r.across = vec.Columns, g.Col, g.Row
		even := block.Parts(g.Cols, block.Parts(g.Cols, maxGroup)) // so that threads get equal shares
		g.Cols = min(g.Cols, (even+15)&^15)
	}
	r.axes = *g
}

// isLayered reports whether the job is a gathered sum, or has many
// rows of results that are each made of too little to fold as a block of its own.
func (r *reduction) isLayered() bool {
	g := &r.grid
	if r.gathered = gatheredOf(r.Reduce, g.Col); r.gathered != nil {
		g.Cols = min(g.Cols, maxFeatures)
		return true
	}
	depth := tensor.Numel(g.Sizes[r.Kept:])
	return depth <= maxDepth && depth*g.Cols <= maxGroup && tensor.Numel(g.Sizes[:r.Kept]) >= 2*depth*g.Cols
}

// reads estimates how many different elements of an input are read.
func reads(o *backend.Operand) int {
	if !o.Present() {
		return 0
	}
	n := 1
	for d, size := range o.Sizes {
		if o.Strides[d] != 0 || o.Window > 0 {
			n *= size
		}
	}
	return n
}

func (r *reduction) chooseFold() {
	r.element = r.Program.Outputs[0].DType
	r.op, r.wide = vec.Numeric(r.Op, r.element)
	if r.layered {
		r.element = r.wide
		return
	}
	folded := r.element
	if folded == tensor.Bool {
		folded = tensor.Uint8
	}
	if r.fold = vec.Fold(r.axis, r.op, folded, r.Indices.Present()); r.fold == nil {
		r.element, r.fold = r.wide, vec.Fold(r.axis, r.op, r.wide, r.Indices.Present())
	}
}

// isOneBlock reports whether the job folds a small matrix as it lies in memory.
func (r *reduction) isOneBlock() bool {
	g, in, code := &r.grid, &r.In[0], r.Program.Code
	loads := len(code) == 1 && code[0].Op == expr.Load && len(r.In) == 1 && r.Program.Outputs[0].DType == in.DType
	if !loads || in.DType != r.element || len(g.Sizes) != 2 {
		return false
	}
	rows := g.Sizes[1-g.Col]
	return rows*g.Sizes[g.Col] <= maxGroup && in.Strides[g.Col] == 1 && !r.layered &&
		(g.Row >= 0 || rows == 1) && (r.axis == vec.Rows || rows <= maxDepth)
}

// foldOnce runs such a job, for which it needs no machine.
func (r *reduction) foldOnce() {
	g, in, sums := &r.grid, &r.In[0], newTotals()
	g.FitRows(maxGroup)
	values, origin := vec.Plane{At: hostmem.Address(in), Row: block.Stride(in.Strides, g.Row), Col: 1}, []int{0, 0}
	sums.addBlock(r, values, origin, g.Rows, g.Cols, true)
	sums.store(r, origin)
	sums.free()
}

func (r *reduction) bind() *pointwise.Machine {
	m := pointwise.NewMachine(&r.axes)
	for i := range r.In {
		m.Add(&r.In[i])
	}
	m.Compile(r.Program, r.element)
	return m
}

// divide sizes the blocks, and returns the number of groups.
func (r *reduction) divide(m *pointwise.Machine) (groups int) {
	g, elements := &r.grid, m.Block()
	if m.InPlace() {
		elements *= 4
	}
	switch {
	case r.layered:
		g.FitRows(maxGroup)
	case r.axis == vec.Columns && g.Cols <= foldedWidth/2 && !r.Indices.Present():
		r.abreast = foldedWidth / g.Cols
		g.FitRows(min(elements, maxDepth*r.abreast*g.Cols))
	case r.axis == vec.Columns:
		g.FitRows(min(max(elements, minDepth*g.Cols), maxDepth*g.Cols))
	case g.Cols > elements+elements/2:
		g.Rows, g.Cols = 1, elements
	default:
		g.FitRows(min(elements, maxGroup*g.Cols))
	}
	groups, r.series, r.parts = g.Count(0, r.Kept), g.Count(r.Kept, len(g.Sizes)), 1
	if n := tensor.Numel(g.Sizes); !r.layered && groups < enoughParts && n >= 2*minPart*groups {
		r.parts = min(enoughParts/groups, r.series, n/(minPart*groups))
		r.parts = 1 << (bits.Len(uint(r.parts)) - 1) // which the usual numbers of threads divide
	}
	return groups
}

// run computes some parts, numbered through all groups, and frees m. If series
// are split, partials gets the totals of each part; otherwise a part is a group, and is stored.
func (r *reduction) run(m *pointwise.Machine, first, end int, partials *partials) expr.Fault {
	g, sums := &r.grid, newTotals()
	defer m.Free()
	defer sums.free()
	m.Start(r.Params, g.Rows*g.Cols)
	coords := new(block.Coords).Of(g)
	for part := first; part < end; part++ {
		from, to := 0, r.series
		if partials != nil {
			from, to = part%r.parts*r.series/r.parts, (part%r.parts+1)*r.series/r.parts
			g.Seek(coords, r.Kept, len(coords), from)
		}
		if part == first || partials != nil {
			g.Seek(coords, 0, r.Kept, part/r.parts)
		}
		if r.gathered != nil && sums.addGathered(r, coords) {
			to = from
		}
		for i := from; i < to; i++ {
			rows, cols := g.Shape(coords)
			m.Run(coords, rows, cols)
			if r.layered {
				sums.addLayer(r, m.Result(), rows, cols, i == from)
			} else {
				sums.addBlock(r, m.Result(), coords, rows, cols, i == from)
			}
			g.Next(coords, r.Kept, len(coords))
		}
		if partials != nil {
			partials.save(part, sums)
			continue
		}
		sums.store(r, coords)
		g.Next(coords, 0, r.Kept)
	}
	return m.Faults()
}

// runParts shares the parts of all groups among threads.
func runParts(r reduction, groups, cost int, limit parallel.Limit) expr.Fault {
	var (
		faults atomic.Uint32
		saved  *partials
	)
	if r.parts > 1 {
		saved = newPartials(&r, groups*r.parts)
		defer saved.free()
	}
	limit.Ranges(groups*r.parts, cost, func(first, end int) {
		if fault := r.run(r.bind(), first, end, saved); fault != 0 {
			faults.Or(uint32(fault))
		}
	})
	if saved != nil {
		saved.merge(&r, groups)
	}
	return expr.Fault(faults.Load())
}
