package lower

import (
	"math"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// Pooling is a reduction over [N, C, OD, OH, OW, KD, KH, KW] that gathers each tap. Small tables,
// one for each spatial dimension, say where the taps are.

// A poolAxis has the windows along one dimension.
type poolAxis struct {
	first, end backend.Operand // for each window, its first tap in the input and a bound on the others
	count      backend.Operand // for each window, its share of a mean's divisor
	taps, step int             // the most taps that a window has in the input, and how far apart they are
}

// noTap marks a tap that its window lacks. A sum of up to three offsets is negative if any is noTap.
const noTap = -1 << 60

var (
	slidingWindows = NewFormulas(func(x []expr.Expr) []expr.Expr {
		start, reach, step, size, padding := x[0], x[1], x[2], x[3], x[4]
		first := start.Lt(start.Const(0)).Select(start.Mod(step), start)
		end := start.Add(reach)
		count := end.Min(size.Add(padding)).Sub(start.Max(padding.Neg()))
		return []expr.Expr{first, end.Min(size), count.Max(count.Const(0))}
	})
	tapOffset = NewFormula(func(x []expr.Expr) expr.Expr {
		at, end, unit := x[0].Add(x[1]), x[2], x[3]
		return at.Lt(end).Select(at.Mul(unit), at.Const(noTap))
	})
)

// newPoolAxis returns n windows, whose first, end and count f gives.
func (e Engine) newPoolAxis(n, taps, step int, f *Formula, args ...Arg) poolAxis {
	a := poolAxis{e.Temp(tensor.Int64, n), e.Temp(tensor.Int64, n), e.Temp(tensor.Int64, n), taps, step}
	e.MapTo(f, []backend.Operand{a.first, a.end, a.count}, args...)
	return a
}

// PoolByTables runs job as reductions, whose work is bounded by the taps that lie in the input.
func (e Engine) PoolByTables(job *backend.Pool) {
	var axes [3]poolAxis
	for d := range axes {
		size, step, counted := job.In.Sizes[2+d], job.Dilation[d], 0
		if job.CountPadding {
			counted = job.Padding[d]
		}
		axes[d] = e.newPoolAxis(job.Out.Sizes[2+d], min(job.Kernel[d], (size-1)/step+1), step, slidingWindows,
			Index(-job.Padding[d], []int{job.Stride[d]}),
			Int((job.Kernel[d]-1)*step+1), Int(step), Int(size), Int(counted))
	}
	e.poolOver(job, axes)
}

// tapTables returns three arguments whose sum is each tap's coordinates times units, or is negative.
func (e Engine) tapTables(axes [3]poolAxis, units []int) []Arg {
	args := make([]Arg, len(axes))
	for d, a := range axes {
		table := e.Temp(tensor.Int64, a.first.Sizes[0], a.taps)
		e.Store(tapOffset, table, e.From(e.repeated(a.first, table.Sizes)), Index(0, []int{0, a.step}),
			e.From(e.repeated(a.end, table.Sizes)), Int(units[d]))
		strides := make([]int, 8)
		strides[2+d], strides[5+d] = a.taps, 1
		args[d] = e.From(table).Strided(strides)
	}
	return args
}

// tapAt returns the tap of table x[0] at the offset x[1] + x[2] + x[3], which is 0 if it does not exist.
func tapAt(x []expr.Expr) (tap, exists expr.Expr) {
	offset := x[1].Add(x[2]).Add(x[3])
	return x[0].Input().Gather(offset), offset.Ge(offset.Const(0))
}

var (
	tapOrZero = NewFormula(func(x []expr.Expr) expr.Expr {
		tap, _ := tapAt(x)
		return tap
	})
	tapOrLeast = NewFormula(func(x []expr.Expr) expr.Expr {
		tap, exists := tapAt(x)
		return exists.Select(tap, x[4])
	})
	windowMean = NewFormula(func(x []expr.Expr) expr.Expr {
		sum, divisor := x[0], x[4]
		if !divisor.Valid() {
			divisor = x[1].Mul(x[2]).Mul(x[3])
		}
		return sum.Div(divisor.Cast(sum.Type()))
	})
	// tapRank is greatest for the tap that a maximum takes: position+1 for a NaN, and -position for an equal.
	tapRank = NewFormula(func(x []expr.Expr) expr.Expr {
		tap, exists := tapAt(x)
		peak, position := x[4], x[5].Add(x[6]).Add(x[7])
		rank := exists.And(tap.Eq(peak)).Select(position.Neg(), position.Const(noTap))
		return tap.IsNaN().Select(position.Add(position.Const(1)), rank)
	})
	// rankedTap reads the tap again, since a reduction may give either zero.
	rankedTap = NewFormulas(func(x []expr.Expr) []expr.Expr {
		table, rank, least, height, width, strides := x[0], x[1], x[2], x[3], x[4], x[5:]
		found := rank.Ne(rank.Const(noTap))
		position := found.Select(rank.Neg().Max(rank.Sub(rank.Const(1))), rank.Const(-1))
		row := position.Div(width)
		offset := row.Rem(height).MulAdd(strides[1], position.Rem(width).Mul(strides[2]))
		offset = row.Div(height).MulAdd(strides[0], offset)
		return []expr.Expr{found.Select(table.Input().Gather(offset), least), position}
	})
)

func (e Engine) poolOver(job *backend.Pool, axes [3]poolAxis) {
	in, wide := job.In, job.In.DType.Wide()
	sizes := slices.Concat(job.Out.Sizes, []int{axes[0].taps, axes[1].taps, axes[2].taps})
	planes := []int{in.Strides[0], in.Strides[1], 0, 0, 0, 0, 0, 0}
	taps := append([]Arg{e.From(in).Table(planes)}, e.tapTables(axes, in.Strides[2:])...)
	reduced := e.Temp(wide, job.Out.Sizes...)
	if !job.Max {
		e.Total(reduced, sizes, 0, tapOrZero, taps...)
		args := []Arg{e.From(reduced), {}, {}, {}, {}}
		for d, a := range axes {
			strides := make([]int, 5)
			strides[2+d] = 1
			args[1+d] = e.From(a.count).Strided(strides)
		}
		if job.Divisor != 0 {
			args[4] = Int(job.Divisor)
		}
		e.Store(windowMean, job.Out, args...)
		return
	}

	least := Float(math.Inf(-1), wide)
	if !wide.IsFloat() {
		limit, _ := in.DType.Limits()
		least = Scalar(limit, wide)
	}
	e.combine(backend.Max, reduced, sizes, 0, tapOrLeast, append(slices.Clip(taps), least)...)
	ranks, indices := e.Temp(tensor.Int64, job.Out.Sizes...), job.Indices
	positions := e.tapTables(axes, tensor.AppendStrides(nil, in.Sizes[2:]))
	peaks := []Arg{e.From(e.repeated(reduced, sizes))}
	e.combine(backend.Max, ranks, sizes, 0, tapRank, slices.Concat(taps, peaks, positions)...)
	if !indices.Present() {
		indices = ranks
	}
	e.MapTo(rankedTap, []backend.Operand{job.Out, indices}, e.From(in).Table(planes[:5]), e.From(ranks), least,
		Int(in.Sizes[3]), Int(in.Sizes[4]), Int(in.Strides[2]), Int(in.Strides[3]), Int(in.Strides[4]))
}
