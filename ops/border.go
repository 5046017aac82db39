package ops

import (
	"math"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// A borderMode says which element of a line stands at a position outside it.
type borderMode uint8

const (
	reflectBorder borderMode = iota
	replicateBorder
	circularBorder
)

var (
	borderOffsets = lower.NewFormula(borderOffset)
	bordered      = lower.NewFormula(func(x []Expr) Expr { return x[0].Input().Gather(borderOffset(x[1:])) })
)

// borderOffset takes a mode, and for each padded dimension a position, the last one in the source, and the stride.
func borderOffset(x []Expr) (offset Expr) {
	for axis := range slices.Chunk(x[1:], 3) {
		i, last, stride := axis[0], axis[1], axis[2]
		switch lower.ChoiceOf[borderMode](x[0]) {
		case reflectBorder:
			i = last.Sub(last.Sub(i.Abs()).Abs())
		case replicateBorder:
			i = clampIndex(i, last)
		case circularBorder:
			size := last.Add(i.Const(1))
			i = i.Lt(i.Const(0)).Select(i.Add(size), i.Gt(last).Select(i.Sub(size), i))
		}
		if i = i.Mul(stride); offset.Valid() {
			i = i.Add(offset)
		}
		offset = i
	}
	return offset
}

// borderedSizes checks a padding of the last dimensions of self, given as pairs from the last one back, and applies it.
func borderedSizes(e lower.Engine, mode borderMode, self *Tensor, padding []int, dims int) []int {
	if len(padding) != 2*dims {
		failf("padding", errArgument, "want %d numbers, got %v", 2*dims, slices.Clone(padding))
	}
	checkRank("self", self, dims+1, dims+2)
	sizes := e.List(sizesOf(self)...)
	if mode != circularBorder && slices.Contains(sizes[len(sizes)-dims-1:], 0) {
		failf("self", errShape, "only the batch of sizes %v may be empty", sizes)
	}
	for i, amount := range padding {
		d := len(sizes) - 1 - i/2
		limit := [...]int{
			reflectBorder: self.Size(d) - 1, replicateBorder: math.MaxInt / 4, circularBorder: self.Size(d),
		}[mode]
		if amount > limit || amount < -math.MaxInt/4 {
			failf("padding", errArgument, "%d is out of range for dimension %d of sizes %v", amount, d, self.Sizes())
		}
		sizes[d] += amount
	}
	if padded := sizes[len(sizes)-dims:]; slices.Min(padded) < 0 || mode != circularBorder && slices.Max(padded) == 0 {
		failf("padding", errShape, "%v leaves nothing of sizes %v", slices.Clone(padding), self.Sizes())
	}
	return sizes
}

const (
	// From this size of result, and this length of its rows, it pays to copy the interior in a job of its own.
	plainInteriorFrom, plainRowsFrom = 1 << 11, 32
	// From this size of a part, and this many planes in it, it pays to compute the offsets of one plane for them all.
	sharedPlaneFrom, sharedPlanesFrom = 1 << 11, 8
)

// withBorder pads the last dims dimensions of self.
func withBorder(s *Scope, mode borderMode, self *Tensor, padding []int, dims int) *Tensor {
	e := on(s, self)
	sizes := borderedSizes(e, mode, self, padding, dims)
	var strides []int
	if mode != circularBorder && dims > 1 {
		strides = formatStrides(sizes, suggestedFormat(self))
	}
	out, first := e.Empty(self.DType(), sizes, strides), self.Dim()-dims
	source, origin := e.Operand(self), e.Ints(self.Dim()) // origin is where rest starts, in the source
	for d := first; d < self.Dim(); d++ {
		before, after := padding[2*(self.Dim()-1-d)], padding[2*(self.Dim()-1-d)+1]
		if origin[d] = -before; mode == circularBorder { // it wraps what is left after cropping
			kept := self.Size(d) + min(before, 0) + min(after, 0)
			if max(before, after) > kept {
				failf("padding", errArgument, "%v wraps around sizes %v more than once",
					slices.Clone(padding), self.Sizes())
			}
			source, origin[d] = e.Narrow(source, d, max(-before, 0), kept), -max(before, 0)
		}
	}
	rest := e.Operand(out)
	if out.Numel() < plainInteriorFrom || out.Stride(-1) == 1 && self.Size(-1) < plainRowsFrom {
		fillBorder(e, mode, rest, source, origin, first)
		return out
	}
	interior := source
	for d := first; d < self.Dim(); d++ {
		from := min(max(-origin[d], 0), sizes[d])
		to := min(max(source.Sizes[d]-origin[d], from), sizes[d])
		fillBorder(e, mode, e.Narrow(rest, d, 0, from), source, origin, first)
		origin[d] += to
		fillBorder(e, mode, e.Narrow(rest, d, to, sizes[d]-to), source, origin, first)
		origin[d] -= to - from
		rest, interior = e.Narrow(rest, d, from, to-from), e.Narrow(interior, d, origin[d], to-from)
	}
	e.Copy(rest, interior)
	return out
}

// fillBorder fills a part of a padded result, which starts at origin in the source.
// Dimensions from first on are padded.
func fillBorder(e lower.Engine, mode borderMode, part, source backend.Operand, origin []int, first int) {
	strides := e.List(source.Strides...)
	clear(strides[first:])
	args := append(make([]lower.Arg, 0, 11), e.From(source).Table(strides), lower.Choice(mode))
	for d := first; d < len(strides); d++ {
		args = append(args, lower.Index(origin[d], e.Along(len(strides), d, 1)),
			lower.Int(source.Sizes[d]-1), lower.Int(source.Strides[d]))
	}
	if tensor.Numel(part.Sizes) < sharedPlaneFrom || tensor.Numel(part.Sizes[:first]) < sharedPlanesFrom {
		e.Store(bordered, part, args...)
		return
	}
	offsets := e.Empty(tensor.Int64, e.Concat(e.Repeat(1, first), part.Sizes[first:]), nil)
	e.Map(borderOffsets, offsets, args[1:]...)
	e.Store(atOffsets, part, args[0], lower.In(offsets))
}

var borderModes = map[string]borderMode{
	"reflect": reflectBorder, "replicate": replicateBorder, "circular": circularBorder,
}

//aten:pointwise pad(Tensor self, SymInt[] pad, str mode="constant", float? value=None) -> Tensor
func padByMode(s *Scope, self *Tensor, pad []int, mode string, value *float64) *Tensor {
	fill := orElse(value, 0)
	border, known := borderModes[mode]
	switch {
	case mode == "constant":
		return constantPad(s, self, pad, tensor.FloatScalar(fill))
	case !known:
		failf("mode", errArgument, `want "constant", "reflect", "replicate" or "circular", got %q`, mode)
	case fill != 0:
		failf("value", errArgument, "the mode %q takes none", mode)
	case len(pad)%2 != 0 || len(pad) < 2 || len(pad) > 6:
		failf("pad", errArgument, "the mode %q takes 2, 4 or 6 numbers, not %v", mode, slices.Clone(pad))
	}
	return withBorder(s, border, self, pad, len(pad)/2)
}

//aten:pointwise reflection_pad1d(Tensor self, SymInt[2] padding) -> Tensor
func reflectionPad1d(s *Scope, self *Tensor, padding []int) *Tensor {
	return withBorder(s, reflectBorder, self, padding, 1)
}

//aten:pointwise reflection_pad2d(Tensor self, SymInt[4] padding) -> Tensor
func reflectionPad2d(s *Scope, self *Tensor, padding []int) *Tensor {
	return withBorder(s, reflectBorder, self, padding, 2)
}

//aten:pointwise reflection_pad3d(Tensor self, SymInt[6] padding) -> Tensor
func reflectionPad3d(s *Scope, self *Tensor, padding []int) *Tensor {
	return withBorder(s, reflectBorder, self, padding, 3)
}

//aten:pointwise replication_pad1d(Tensor self, SymInt[2] padding) -> Tensor
func replicationPad1d(s *Scope, self *Tensor, padding []int) *Tensor {
	return withBorder(s, replicateBorder, self, padding, 1)
}

//aten:pointwise replication_pad2d(Tensor self, SymInt[4] padding) -> Tensor
func replicationPad2d(s *Scope, self *Tensor, padding []int) *Tensor {
	return withBorder(s, replicateBorder, self, padding, 2)
}

//aten:pointwise replication_pad3d(Tensor self, SymInt[6] padding) -> Tensor
func replicationPad3d(s *Scope, self *Tensor, padding []int) *Tensor {
	return withBorder(s, replicateBorder, self, padding, 3)
}
