package ops

import (
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// nowhere is an offset outside every tensor, at which a gather gives zero.
// So is a sum of a few offsets that include it.
const nowhere = -1 << 60

// A tapTable says, for one axis, which few source elements each result is made from. Its first dimension counts
// them, and its others broadcast to the result.
type tapTable struct {
	offsets backend.Operand // Int64
	weights backend.Operand // absent if there is one tap, which is copied
}

// newTapTable returns the table that f gives. f takes the number of the tap and then args, and gives
// its offset and, if there are weights of the given dtype, its weight.
func newTapTable(e lower.Engine, f *lower.Formula, sizes []int, dtype DType, args ...lower.Arg) tapTable {
	t := tapTable{offsets: e.Temp(tensor.Int64, sizes...)}
	outs := append(make([]backend.Operand, 0, 2), t.offsets)
	if dtype != 0 {
		t.weights = e.Temp(dtype, sizes...)
		outs = append(outs, t.weights)
	}
	tap := lower.Index(0, e.Along(len(sizes), 0, 1))
	e.MapTo(f, outs, append(append(make([]lower.Arg, 0, 8), tap), args...)...)
	return t
}

// tapBlend takes a source, the number of taps on each axis, and for each axis the offset and the weight of each tap.
var tapBlend = lower.NewFormula(func(x []Expr) Expr {
	return blendAxes(x[0].Input(), Expr{}, 2*lower.ChoiceOf[int](x[1]), x[2:])
})

// blendAxes returns the weighted sum of source over every combination of taps, counting from base if that is valid.
func blendAxes(source expr.Input, base Expr, perAxis int, taps []Expr) (total Expr) {
	if len(taps) == 0 {
		return source.Gather(base)
	}
	for tap := range slices.Chunk(taps[:perAxis], 2) {
		offset, weight := tap[0], tap[1]
		if base.Valid() {
			offset = offset.Add(base)
		}
		switch value := blendAxes(source, offset, perAxis, taps[perAxis:]); {
		case total.Valid() && perAxis == 2*2: // two products and their sum are one idiom
			total = value.Mul(weight).Add(total)
		case total.Valid():
			total = value.MulAdd(weight, total)
		case weight.Valid():
			total = value.Mul(weight)
		default:
			total = value
		}
	}
	return total
}

// blendTaps fills out from source, a table argument, by the taps of some axes, which have equally many.
func blendTaps(e lower.Engine, out *Tensor, source lower.Arg, axes ...tapTable) *Tensor {
	taps := axes[0].offsets.Sizes[0]
	const usual = 2 + 2*4*2 // arguments, with four taps on two axes
	args := append(make([]lower.Arg, 0, usual), source, lower.Choice(taps))
	for _, axis := range axes {
		for k := range taps {
			args = append(args, e.From(e.Select(axis.offsets, 0, k)), e.From(e.Select(axis.weights, 0, k)))
		}
	}
	e.Map(tapBlend, out, args...)
	return out
}

// tentWeight is the weight of linear interpolation at a distance.
func tentWeight(distance Expr) Expr {
	return distance.Const(1).Sub(distance.Abs()).Max(distance.Const(0))
}

// The slopes at 1 of the cubic kernels that PyTorch uses: its own, and with antialiasing that of PIL.
const (
	sharpCubic = -0.75
	softCubic  = -0.5
)

// cubicWeight is the weight of Keys's cubic convolution at a distance.
func cubicWeight(distance Expr, slope float64) Expr {
	x := distance.Abs().Min(distance.Const(2))
	near := x.MulAdd(x.Const(slope+2), x.Const(-slope-3)).Mul(x).MulAdd(x, x.Const(1))
	far := x.Sub(x.Const(2))
	return x.Le(x.Const(1)).Select(near, far.Mul(far).Mul(x.MulAdd(x.Const(slope), x.Const(-slope))))
}

// clampIndex returns i limited to the range from 0 to last.
func clampIndex(i, last Expr) Expr { return i.Min(last).Max(i.Const(0)) }
