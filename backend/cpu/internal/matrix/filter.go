package matrix

import (
	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/micro"
	"github.com/aten/aten/tensor"
)

// A filter is the weights of a convolution as one matrix for each group, with a row for each tap and input channel,
// in that order, and a column for each output channel. A depthwise filter is a single matrix, with a row for each tap.
type filter struct {
	weight                       *backend.Operand
	depthwise                    bool
	paired                       bool // the rows are pairs of channels, in the format micro.Pairs
	groups, taps, channels, cols int
}

// leastPairedCols leaves narrower filters free to go by planes.
const leastPairedCols = 8

func filterOf(job *backend.Conv) filter {
	sizes := job.Weight.Sizes
	f := filter{weight: &job.Weight, groups: job.Groups, taps: sizes[2] * sizes[3] * sizes[4], channels: sizes[1]}
	if f.depthwise = f.groups > 1 && f.channels == 1 && sizes[0] == f.groups; f.depthwise {
		f.groups = 1
	}
	f.cols = sizes[0] / f.groups
	f.paired = pairable(micro.For(job.Weight.DType), f.channels) && f.cols >= leastPairedCols
	return f
}

// rowsForTap returns how many rows of the matrix each tap has.
func (f *filter) rowsForTap() int {
	if f.paired {
		return f.channels / 2
	}
	return f.channels
}

func (f *filter) depth() int { return f.taps * f.rowsForTap() }

// dtype returns that of the packed panels.
func (f *filter) dtype() tensor.DType {
	if f.paired {
		return tensor.Float32
	}
	return f.weight.DType
}

// tap returns the rows for one tap in a group's matrix, from a column on.
func (f *filter) tap(tap, group, col int) micro.Matrix {
	sizes := f.weight.Sizes
	origin := []int{group*f.cols + col, 0, tap / (sizes[3] * sizes[4]), tap / sizes[4] % sizes[3], tap % sizes[4]}
	return f.rows(plane{1, 0}.of(f.weight, origin))
}

// rows returns the filter's rows in a matrix that has one for each channel.
func (f *filter) rows(m micro.Matrix) micro.Matrix {
	if f.paired {
		return pairsOf(m)
	}
	return m
}

// fill copies some columns of a group into a panel.
func (f *filter) fill(spare *buffer, panel micro.Matrix, group, col, cols int) {
	w := f.weight
	if dim, ok := spatialRun(w); !ok || f.taps == 1 || w.Strides[dim] != 1 || f.channels > 1 && w.Strides[1] != f.taps {
		for tap := range f.taps {
			fillPanel(panel.From(tap*f.rowsForTap(), 0), f.tap(tap, group, col), f.rowsForTap(), cols, f.paired)
		}
		return
	}
	// Each column is contiguous, but by channel and then by tap: transpose a few channels, and then sort their rows.
	source := plane{1, 0}.of(w, []int{group*f.cols + col})
	if source.Row = w.DType.Size(); f.channels == 1 {
		fillPanel(panel, source, f.taps, cols, false)
		return
	}
	chunk := roundUp(ceilDiv(128, f.taps), 16)
	transposed := micro.Matrix{DType: w.DType, Row: cols * source.Row, Col: source.Row}
	transposed.Data = spare.reserve(min(chunk, f.channels) * f.taps * transposed.Row)
	for first := 0; first < f.channels; first += chunk {
		n := min(chunk, f.channels-first)
		fillPanel(transposed, source.From(first*f.taps, 0), n*f.taps, cols, false)
		for tap := range f.taps {
			rows := transposed.From(tap, 0)
			rows.Row *= f.taps
			row, count := tap*f.channels+first, n
			if f.paired {
				row, count = row/2, n/2
			}
			fillPanel(panel.From(row, 0), f.rows(rows), count, cols, f.paired)
		}
	}
}

// spatialRun returns a dimension whose stride steps through all of o's spatial positions in order, if there is one.
func spatialRun(o *backend.Operand) (dim int, ok bool) {
	dim, n := 4, 1
	for d := 4; d >= 2; d-- {
		if n == 1 {
			dim = d
		} else if o.Sizes[d] > 1 && !continues(o, d, dim, n) {
			return 0, false
		}
		n *= o.Sizes[d]
	}
	return dim, true
}
