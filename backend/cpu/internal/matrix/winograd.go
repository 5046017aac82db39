package matrix

import (
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/micro"
	"github.com/aten/aten/backend/cpu/internal/parallel"
	"github.com/aten/aten/tensor"
)

// Winograd's F(2×2, 3×3) gets a 2×2 patch of a convolution's output from 16 multiplications where the definition has
// 36. The 4×4 inputs and the 3×3 weights are each transformed to 16 points, each point is a matrix product over the
// channels, and the results are transformed back. Its rounding errors are about those of the plain sum.
const points = 16

// The transforms, each given for one dimension.
var (
	inputTransform  = newTransform([][]float64{{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, 1, 0, -1}})
	weightTransform = newTransform([][]float64{{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}})
	outputTransform = newTransform([][]float64{{1, 1, 1, 0}, {0, 1, -1, -1}})
)

// A combination is a weighted sum of the matrices in a square array.
type combination struct {
	terms  [][2]int  // where they are in the array
	single []float32 // their weights
	double []float64
}

// newTransform returns the combinations that apply a matrix along both dimensions of an array, in row-major order.
func newTransform(matrix [][]float64) (transform []combination) {
	for _, down := range matrix {
		for _, across := range matrix {
			var c combination
			for i, x := range down {
				for j, y := range across {
					if x*y != 0 {
						c.terms = append(c.terms, [2]int{i, j})
						c.single, c.double = append(c.single, float32(x*y)), append(c.double, x*y)
					}
				}
			}
			transform = append(transform, c)
		}
	}
	return transform
}

// An array is a square of matrices.
type array struct {
	micro.Matrix       // the first
	offsets      []int // of its rows, if they are not evenly spaced
	down, across int   // bytes between matrices
}

// apply stores the combination of the first rows and columns of an array's matrices.
func (c *combination) apply(k *micro.Kernels, to micro.Matrix, from *array, rows, cols int) {
	var room [9]int
	taps := room[:len(c.terms)]
	for i, term := range c.terms {
		taps[i] = term[0]*from.down + term[1]*from.across
	}
	t := micro.Tile{
		Mode: micro.Weighted, Rows: rows, ARow: from.Row, Offsets: from.offsets, Taps: taps, Depth: 1,
		B: unsafe.Pointer(&c.single[0]), BStep: k.Size, C: to.Data, CRow: to.Row,
	}
	if k.DType == tensor.Float64 {
		t.B = unsafe.Pointer(&c.double[0])
	}
	for ; t.Col < cols; t.Col += k.Width {
		t.A, t.Cols = from.From(0, t.Col).Data, min(k.Width, cols-t.Col)
		k.Run(&t)
	}
}

// transformWeights turns the panel of a 3×3 filter into one that has a row for each point and input channel.
func transformWeights(k *micro.Kernels, to, from micro.Matrix, channels, cols int) {
	const chunk = 12 // channels whose taps stay in cache
	for first := 0; first < channels; first += chunk {
		taps := array{Matrix: from.From(first, 0), down: 3 * channels * from.Row, across: channels * from.Row}
		for point := range weightTransform {
			weightTransform[point].apply(k, to.From(point*channels+first, 0), &taps, min(chunk, channels-first), cols)
		}
	}
}

// suitsWinograd reports whether a job is one that the algorithm computes, and computes faster.
func suitsWinograd(job *backend.Conv) bool {
	const leastChannels, leastPositions = 24, 128
	w, out := job.Weight.Sizes, job.Out.Sizes
	return job.Weight.DType.IsFloat() && !filterOf(job).paired && job.Groups == 1 && [3]int(w[2:]) == [3]int{1, 3, 3} &&
		[2]int(job.Stride[1:]) == [2]int{1, 1} && [2]int(job.Dilation[1:]) == [2]int{1, 1} &&
		min(w[0], w[1]) >= leastChannels && min(out[3], out[4]) >= 4 && out[0]*out[2]*out[3]*out[4] >= leastPositions
}

// A winograd is a convolution divided into items: some channels of a box of patches.
type winograd struct {
	window // over the input, with an output for each patch
	failed atomic.Bool
}

// convolveByWinograd runs a job that suits it, and reports whether the results are good. They are
// not if any is infinite or NaN, since the transforms subtract infinities that the definition would not.
func convolveByWinograd(c *crew, job *backend.Conv) bool {
	g := &c.winograd
	g.filter = filterOf(job)
	patches := job.Window
	patches.Stride[1], patches.Stride[2] = 2, 2
	g.init(c, micro.Product, &patches, [3]int{1, 4, 4}, &job.In, &job.Out, &job.Epilogue)
	g.axes[2].count, g.axes[3].count = ceilDiv(g.axes[2].count, 2), ceilDiv(g.axes[3].count, 2)
	g.groups, g.channels, g.copied, g.byLines = 1, g.filter.channels, true, true

	k, count := g.k, g.axes[0].count*g.axes[1].count*g.axes[2].count*g.axes[3].count
	threads := parallel.Threads(count*points*g.channels*g.filter.cols, grain)
	g.colCut, g.columnsOuter = newCut(g.filter.cols, k.Width, 128), !job.Weight.Packed
	shares := threads
	if g.filter.cols > count && g.colCut.units() >= threads {
		g.colCut.share(threads, 128)
		g.columnsOuter, shares = true, 1
	}
	g.cutBoxes(count, max(blockBytes/(points*g.colCut.longest()*k.Size), 60), shares)
	g.layOut()
	g.failed.Store(false)
	c.run(threads, g.items(), g)
	return !g.failed.Load()
}

// Do implements [parallel.Task].
func (g *winograd) Do(seat, item int) {
	if g.failed.Load() {
		return
	}
	k, w := g.k, g.crew.workers[seat]
	rowPart, colPart := g.locate(item)
	col, cols := g.colCut.part(colPart)
	b := g.box(rowPart)
	rows := b.rows()
	input := array{offsets: g.offsets, down: g.axes[2].tap, across: g.axes[3].tap}
	input.Data, input.Col = g.input(w, &b, 0, g.channels, rowPart), k.Size
	weights, first := g.weights(w, col, cols)

	transformed, products := w.extra[1].matrix(k, rows, g.channels), w.extra[2].matrix(k, points*(rows+1), cols)
	slice := evenly(g.channels, maxDepth)
	for point := range inputTransform {
		inputTransform[point].apply(k, transformed, &input, rows, g.channels)
		w.sink.openPlain(k, products.From(point*(rows+1), 0), rows, cols)
		for from := 0; from < g.channels; from += slice {
			setLeft(&w.tile, transformed.From(0, from), min(slice, g.channels-from))
			w.sweep(&weights, point*g.channels+from, first, from == 0, from+slice >= g.channels)
		}
	}

	// Each corner of the patches gets a matrix with no gaps, so that one pass of dot products finds any infinity.
	corners := micro.Matrix{Data: w.extra[3].reserve(4 * rows * cols * k.Size), DType: k.DType, Row: cols * k.Size, Col: k.Size}
	sums := array{Matrix: products, down: 4 * (rows + 1) * products.Row, across: (rows + 1) * products.Row}
	for corner := range outputTransform {
		outputTransform[corner].apply(k, corners.From(corner*rows, 0), &sums, rows, cols)
	}
	var dots [4]float64
	k.Dot(&micro.Dots{
		Cols: len(dots), Depth: rows * cols, A: corners.Data, B: corners.Data, BCol: rows * corners.Row,
		C: unsafe.Pointer(&dots),
	})
	for i := range dots {
		if x := k.DType.Load(tensor.BytesOf(dots[:]), i).Float(); math.IsNaN(x) || math.IsInf(x, 0) {
			g.failed.Store(true)
			return
		}
	}
	g.store(w, &b, corners, col, cols)
}

// weights returns the transformed panels for some columns, and the column in them at which those start.
func (g *winograd) weights(w *worker, col, cols int) (panels, int) {
	k, f := g.k, &g.filter
	if f.weight.Packed {
		return transformedIn(k, f.weight.Block, f.channels, f.cols), col
	}
	p := w.right.emptyPanels(k, points*f.channels, cols)
	if p.cold = true; w.rightHolds != col {
		w.rightHolds = col
		for at := 0; at < cols; at += k.Width {
			n := min(k.Width, cols-at)
			plain := w.extra[2].matrix(k, f.depth(), n)
			f.fill(&w.spare, plain, 0, col+at, n)
			transformWeights(k, p.at(k, 0, at), plain, f.channels, n)
		}
	}
	return p, 0
}

// store passes the corners of a box's patches to the output, a line at a time.
func (g *winograd) store(w *worker, b *box, corners micro.Matrix, col, cols int) {
	rows, across := b.rows(), b.length[3]
	offsets := elements[int](&w.extra[4], min(2*across, g.out.Sizes[4]-2*b.start[3]))
	for x := range offsets {
		offsets[x] = (x%2*rows + x/2) * corners.Row
	}
	one := uniform(g.k, &w.extra[0], tensor.IntScalar(1).Bits(g.k.DType))
	for line := range 2 * rows / across {
		patches := line / 2
		origin := w.sink.moveTo(&g.target)
		origin[0], origin[1] = b.start[0]+patches/(b.length[1]*b.length[2]), col
		origin[2], origin[4] = b.start[1]+patches/b.length[2]%b.length[1], 2*b.start[3]
		if origin[3] = 2*(b.start[2]+patches%b.length[2]) + line%2; origin[3] < g.out.Sizes[3] {
			w.sink.open(len(offsets), cols)
			setLeft(&w.tile, corners.From(line%2*2*rows+patches*across, 0), 1)
			w.tile.Mode, w.tile.Offsets = micro.Weighted, offsets
			w.sweep(&one, 0, 0, true, true)
		}
	}
}
