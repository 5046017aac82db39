package matrix

import (
	"unsafe"

	"github.com/aten/aten/backend/cpu/internal/micro"
	"github.com/aten/aten/tensor"
)

// Winograd's F(2, 3) gets two adjacent outputs of a 3-tap filter from 4 multiplications where the definition has 6, and
// applied both down and across, a 2×2 patch from 16 where it has 36. The inputs and the weights are each transformed to
// that many points, each point is a matrix product over the channels, and the results are transformed back.
// The rounding errors are about those of the plain sum.
var (
	twoOutputs = algorithm{
		input:  [][]float64{{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, 1, 0, -1}},
		weight: [][]float64{{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}},
		output: [][]float64{{1, 1, 1, 0}, {0, 1, -1, -1}},
	}
	trivial = algorithm{[][]float64{{1}}, [][]float64{{1}}, [][]float64{{1}}}
)

// An algorithm is the matrices that transform along one dimension.
type algorithm struct{ input, weight, output [][]float64 }

// A scheme is the transforms for one height of kernel.
type scheme struct {
	height                int // of a patch
	input, weight, output []combination
}

// schemes has those for kernels 1 and 3 high.
var schemes = [...]scheme{1: newScheme(trivial, twoOutputs), 3: newScheme(twoOutputs, twoOutputs)}

func newScheme(down, across algorithm) scheme {
	return scheme{
		height: len(down.output),
		input:  newTransform(down.input, across.input),
		weight: newTransform(down.weight, across.weight),
		output: newTransform(down.output, across.output),
	}
}

// A combination is a weighted sum of the matrices in a square array.
type combination struct {
	terms  [][2]int  // where they are in the array
	single []float32 // their weights
	double []float64
}

// newTransform returns the combinations that apply one matrix down an array and one across it, in row-major order.
func newTransform(downward, sideways [][]float64) (transform []combination) {
	for _, down := range downward {
		for _, across := range sideways {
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

// scheme returns that of a filter which suits the algorithm.
func (f *filter) scheme() *scheme { return &schemes[f.weight.Sizes[3]] }

// pointDepth returns the terms in each point's sums: one for each tap in depth and input channel.
func (f *filter) pointDepth() int { return f.weight.Sizes[2] * f.channels }

// transformedDepth returns the rows of a transformed panel.
func (f *filter) transformedDepth() int { return len(f.scheme().weight) * f.pointDepth() }

// eachPlane visits the parts of n terms of a point's sums, from one on, that belong to each tap in depth.
func (f *filter) eachPlane(from, n int, visit func(z, channel, term, channels int)) {
	for term := 0; term < n; {
		z, channel := (from+term)/f.channels, (from+term)%f.channels
		channels := min(f.channels-channel, n-term)
		visit(z, channel, term, channels)
		term += channels
	}
}

// transformPoint stores n rows of one point's weights, from one on, given a panel of the filter.
func (f *filter) transformPoint(k *micro.Kernels, point int, to, panel micro.Matrix, from, n, cols int) {
	across := f.channels * panel.Row
	f.eachPlane(from, n, func(z, channel, term, channels int) {
		taps := array{Matrix: panel.From(z*f.depth()/f.weight.Sizes[2]+channel, 0), down: 3 * across, across: across}
		f.scheme().weight[point].apply(k, to.From(term, 0), &taps, channels, cols)
	})
}

// transform turns one of the filter's panels into one with the rows of each point in turn.
func (f *filter) transform(k *micro.Kernels, to, panel micro.Matrix, cols int) {
	const chunk = 8 * micro.TileRows // channels whose taps stay in cache
	for from, depth := 0, f.pointDepth(); from < depth; from += chunk {
		for point := range f.scheme().weight {
			f.transformPoint(k, point, to.From(point*depth+from, 0), panel, from, min(chunk, depth-from), cols)
		}
	}
}
