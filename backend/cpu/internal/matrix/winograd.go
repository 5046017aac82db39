package matrix

import (
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/micro"
	"github.com/aten/aten/tensor"
)

// suitsWinograd reports whether a job is one that Winograd's algorithm computes, and computes faster.
func suitsWinograd(job *backend.Conv) bool {
	const leastPositions = 128
	f, kernel, out := filterOf(job), job.Weight.Sizes[3:], job.Out.Sizes
	leastChannels := 24 // for the products to outweigh the transforms
	switch {
	case job.Weight.Packed && job.Weight.DType.IsHalf():
		return false
	case kernel[0] == 1:
		leastChannels = 64
	case kernel[0] != 3 || job.Stride[1] != 1 || job.Dilation[1] != 1 || out[3] < 4:
		return false
	}
	return kernel[1] == 3 && job.Stride[2] == 1 && job.Dilation[2] == 1 && out[4] >= 4 && job.Weight.DType.IsFloat() &&
		!f.paired && min(f.cols, f.channels) >= leastChannels && out[0]*out[2]*out[3]*out[4] >= leastPositions
}

const (
	// fewPatches is the most patches for which the weights are transformed afresh.
	fewPatches = 128
	// freshSlice is how many terms of each point are then transformed at once, from taps that stay in cache.
	freshSlice = 48
)

// A winograd is a convolution divided into items: some channels of a box of patches.
type winograd struct {
	window // over the input, with an output for each patch
	failed atomic.Bool
	// The transformed weights are larger than the filter, and so no model keeps them. If they would meet
	// few patches they are made afresh, a slice at a time just before its use. Otherwise each worker holds them.
	afresh bool
}

// convolveByWinograd runs a job that suits it, and reports whether the results are good. They are
// not if any is infinite or NaN, since the transforms subtract infinities that the definition would not.
func convolveByWinograd(c *crew, job *backend.Conv) bool {
	g := &c.winograd
	g.filter, g.pool = filterOf(job), nil
	f, patches, kernel := &g.filter, job.Window, [3]int(job.Weight.Sizes[2:])
	height := f.patchHeight()
	patches.Stride[1], patches.Stride[2] = height*job.Stride[1], patchWidth
	kernel[1], kernel[2] = f.pointLines(), linePoints
	g.init(c, micro.Product, &patches, kernel, &job.In, &job.Out, &job.Epilogue)
	g.axes[2].count, g.axes[3].count = ceilDiv(g.axes[2].count, height), ceilDiv(g.axes[3].count, patchWidth)
	g.groups, g.channels, g.copied, g.byLines = f.groups, f.channels, true, true
	g.target.init(g.k, g.out, g.epilogue, plane{4, 1})

	threads := g.divide()
	g.layOut()
	g.failed.Store(false)
	c.run(threads, f.groups*g.items(), g, g.colCut.parts > 1)
	return !g.failed.Load()
}

// divide cuts the work into items whose sums at every point stay in cache, and returns how many threads it is worth.
func (g *winograd) divide() (threads int) {
	const (
		maxCols   = 128
		leastRows = 10 * micro.TileRows // patches, to pay for reading the weights
	)
	k, f, count := g.k, &g.filter, g.axes[0].count*g.axes[1].count*g.axes[2].count*g.axes[3].count
	threads = g.crew.limit.Threads(f.groups*count*f.transformedDepth()*f.cols, grain)
	g.colCut = newCut(f.cols, k.Width, maxCols)
	g.choosePacking(count/threads, f.transformedDepth())
	g.afresh, g.columnsOuter = count <= fewPatches, !g.packsAll
	shares := threads
	if f.cols > count && g.colCut.units() >= threads {
		g.colCut.share(threads, maxCols)
		g.columnsOuter, shares = true, 1
	}
	g.cutBoxes(count, max(blockBytes/(linePoints*linePoints*g.colCut.longest()*k.Size), leastRows), shares)
	return threads
}

// Do implements [parallel.Task].
func (g *winograd) Do(seat, item int) {
	if g.failed.Load() {
		return
	}
	k, w, group := g.k, g.crew.workers[seat], item/g.items()
	rowPart, colPart := g.locate(item % g.items())
	col, cols := g.colCut.part(colPart)
	b, f := g.box(rowPart), &g.filter
	rows := b.rows()
	weights, first := g.weights(w, group, col, cols)
	in := g.input(w, &b, group*g.channels, g.channels, group*g.rowParts+rowPart)
	spacing := rows | 1 // so that the points do not compete for sets of the cache
	sums := w.winograd.sums.matrix(k, f.pointLines()*linePoints*spacing, cols)
	g.multiply(w, sums, spacing, in, place{&weights, 0, first}, rows, cols)

	// Each corner of the patches gets a matrix with no gaps, so that one pass of dot products finds any infinity.
	corners := micro.Matrix{DType: k.DType, Row: cols * k.Size, Col: k.Size}
	corners.Data = w.winograd.corners.reserve(f.patchHeight() * patchWidth * rows * corners.Row)
	for line := range f.patchHeight() {
		x := f.transformOf(micro.Outputs, line, corners.From(line*patchWidth*rows, 0), rows, rows, cols)
		x.From, x.FromRow, x.Across, x.Down = sums.Data, sums.Row, spacing*sums.Row, linePoints*spacing*sums.Row
		k.Transform(&x)
	}
	if !finite(k, corners.Data, f.patchHeight()*patchWidth, rows*cols) {
		g.failed.Store(true)
		return
	}
	g.store(w, &b, corners, group*f.cols+col, cols)
}

// finite reports whether a few adjacent runs of n floats are all finite. It may deny that of very large ones.
func finite(k *micro.Kernels, data unsafe.Pointer, runs, n int) bool {
	var dots [patchWidth * patchWidth]float64
	k.Dot(&micro.Dots{Cols: runs, Depth: n, A: data, B: data, BCol: n * k.Size, C: unsafe.Pointer(&dots)})
	for i := range runs {
		if x := k.DType.Load(tensor.BytesOf(dots[:]), i).Float(); math.IsNaN(x) || math.IsInf(x, 0) {
			return false
		}
	}
	return true
}

// multiply stores the sums for a box of patches and some columns of the weights: a point's at every so many rows.
func (g *winograd) multiply(w *worker, sums micro.Matrix, spacing int, in source, weights place, rows, cols int) {
	k, f, terms := g.k, &g.filter, g.filter.pointDepth()
	slices := newCut(terms, k.Width, maxDepth/2) // since a line of points has its inputs in cache at once
	if g.afresh {
		slices = newCut(terms, k.Lanes, freshSlice)
	}
	left := w.winograd.input.matrix(k, linePoints*spacing, slices.longest())
	for slice := range slices.parts {
		from, depth := slices.part(slice)
		first, last := from == 0, from+depth == terms
		for line := range f.pointLines() {
			f.eachPlane(from, depth, func(z, channel, term, channels int) {
				x := f.transformOf(micro.Inputs, line, left.From(0, term), spacing, rows, channels)
				x.From, x.Offsets = unsafe.Add(in.data, z*g.axes[1].tap+channel*k.Size), g.offsets
				x.Down, x.Across = g.axes[2].tap, g.axes[3].tap
				k.Transform(&x)
			})
			var fresh panels
			if g.afresh {
				fresh = g.transformAfresh(w, weights, line, from, depth, cols)
			}
			for i := range linePoints {
				point := line*linePoints + i
				w.sink.openPlain(k, sums.From(point*spacing, 0), rows, cols)
				if setLeft(&w.tile, left.From(i*spacing, 0), depth); g.afresh {
					w.sweepBefore(g.nextTap(weights, point, from+depth, cols), place{&fresh, i * depth, 0}, first, last)
				} else {
					w.sweep(weights.below(point*terms+from), first, last)
				}
			}
		}
	}
}

// transformAfresh returns a slice of the weights for each point of a line in turn.
func (g *winograd) transformAfresh(w *worker, filter place, line, from, depth, cols int) panels {
	k := g.k
	fresh := w.winograd.weights.emptyPanels(k, linePoints*depth, cols)
	for col := 0; col < cols; col += k.Width {
		to, panel := fresh.at(k, 0, col), filter.panel(k, col)
		g.filter.transformLine(k, line, to, panel, depth, from, depth, min(k.Width, cols-col))
	}
	return fresh
}

// nextTap returns what to fetch during a point's product: each of the first has a tap of the slice from a term on.
func (g *winograd) nextTap(filter place, point, from, cols int) place {
	if from == g.filter.pointDepth() {
		from, filter.col = 0, filter.col+cols
	}
	if filter.row = point*g.channels + from; filter.row >= filter.depth {
		return place{}
	}
	return filter
}

// weights is [window.panels] for the transformed weights, unless those are made afresh.
func (g *winograd) weights(w *worker, group, col, cols int) (panels, int) {
	k, f := g.k, &g.filter
	if g.afresh {
		return g.panels(w, group, col, cols)
	}
	return g.packOnce(w, f.transformedDepth(), group, col, cols, func(panel micro.Matrix, col, cols int) {
		if f.weight.Packed {
			plain, _ := g.panels(w, group, col, cols)
			f.transform(k, panel, plain.at(k, 0, col), cols)
			return
		}
		plain := w.winograd.sums.matrix(k, f.depth(), cols)
		f.fill(&w.spare, plain, group, col, cols)
		f.transform(k, panel, plain, cols)
	})
}

// store passes the corners of a box's patches to the output, a line at a time.
func (g *winograd) store(w *worker, b *box, corners micro.Matrix, col, cols int) {
	rows, across, height := b.rows(), b.length[3], g.filter.patchHeight()
	offsets := elements[int](&w.spare, min(patchWidth*across, g.out.Sizes[4]-patchWidth*b.start[3]))
	for x := range offsets {
		offsets[x] = (x%patchWidth*rows + x/patchWidth) * corners.Row
	}
	one := w.ones(g.k)
	for line := range height * rows / across {
		patches := line / height
		origin := w.sink.moveTo(&g.target)
		origin[0], origin[1] = b.start[0]+patches/(b.length[1]*b.length[2]), col
		origin[2], origin[4] = b.start[1]+patches/b.length[2]%b.length[1], patchWidth*b.start[3]
		if origin[3] = height*(b.start[2]+patches%b.length[2]) + line%height; origin[3] < g.out.Sizes[3] {
			w.sink.open(len(offsets), cols)
			setLeft(&w.tile, corners.From(line%height*patchWidth*rows+patches*across, 0), 1)
			w.tile.Mode, w.tile.Offsets = micro.Weighted, offsets
			w.sweep(one.start(), true, true)
		}
	}
}
