package matrix

import "github.com/aten/aten/backend/cpu/internal/micro"

// Winograd's F(2, 3), applied both down and across, gets a 2×2 patch of outputs from 16 multiplications where the
// definition has 36. The inputs and the weights are each transformed to a square of that many points, each point is a
// matrix product over the channels, and the results are transformed back. The rounding errors are about those of the
// plain sum. A filter that is one tap high has patches of 1×2, and one line of points.

// linePoints is the points in a line, and patchWidth the outputs in a line of a patch.
const linePoints, patchWidth = 4, 2

// patchHeight returns the lines of outputs in a patch, for a filter which suits the algorithm.
func (f *filter) patchHeight() int { return min(f.weight.Sizes[3], patchWidth) }

// pointLines returns the lines of points.
func (f *filter) pointLines() int { return f.weight.Sizes[3] + f.patchHeight() - 1 }

// pointDepth returns the terms in each point's sums: one for each tap in depth and input channel.
func (f *filter) pointDepth() int { return f.weight.Sizes[2] * f.channels }

// transformedDepth returns the rows of a transformed panel.
func (f *filter) transformedDepth() int { return f.pointLines() * linePoints * f.pointDepth() }

// transformOf returns the transform that stores a line of results in the first rows and columns of
// some matrices, which start at every so many rows of to. The caller says where it finds its array.
func (f *filter) transformOf(stage micro.Stage, line int, to micro.Matrix, spacing, rows, cols int) micro.Transform {
	if f.patchHeight() == 1 {
		line = micro.Flat
	}
	return micro.Transform{
		Stage: stage, Line: line, Rows: rows, Cols: cols, To: to.Data, ToRow: to.Row, ToNext: spacing * to.Row,
	}
}

// eachPlane visits the parts of n terms of a point's sums, from one on, that belong to each tap in depth.
func (f *filter) eachPlane(from, n int, visit func(z, channel, term, channels int)) {
	for term := 0; term < n; {
		z, channel := (from+term)/f.channels, (from+term)%f.channels
		channels := min(f.channels-channel, n-term)
		visit(z, channel, term, channels)
		term += channels
	}
}

// transformLine stores n rows of the weights for each point of a line, from one on, given a panel of the filter.
func (f *filter) transformLine(k *micro.Kernels, line int, to, panel micro.Matrix, spacing, from, n, cols int) {
	f.eachPlane(from, n, func(z, channel, term, channels int) {
		x := f.transformOf(micro.Weights, line, to.From(term, 0), spacing, channels, cols)
		x.From, x.FromRow = panel.From(z*f.depth()/f.weight.Sizes[2]+channel, 0).Data, panel.Row
		x.Across = f.channels * panel.Row
		x.Down = f.weight.Sizes[4] * x.Across
		k.Transform(&x)
	})
}

// transform turns one of the filter's panels into one with the rows of each point in turn.
func (f *filter) transform(k *micro.Kernels, to, panel micro.Matrix, cols int) {
	const chunk = 12 // channels whose taps stay in the level-1 cache
	for from, depth := 0, f.pointDepth(); from < depth; from += chunk {
		for line := range f.pointLines() {
			rows := to.From(line*linePoints*depth+from, 0)
			f.transformLine(k, line, rows, panel, depth, from, min(chunk, depth-from), cols)
		}
	}
}
