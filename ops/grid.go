package ops

import (
	"slices"

	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// The values of a grid sampler's padding_mode.
const (
	gridZeros = iota
	gridBorder
	gridReflection
)

// gridMethods are the values of a grid sampler's interpolation_mode.
var gridMethods = []resampling{byLinear, byNearest, byCubic}

// gridTaps takes the tap, the method, the padding mode, whether corners are
// aligned, a coordinate from -1 to 1, and the size and the stride of its dimension.
var gridTaps = lower.NewFormulas(func(x []Expr) []Expr {
	method, padding, aligned := lower.ChoiceOf[resampling](x[1]), lower.ChoiceOf[int](x[2]), lower.FlagOf(x[3])
	g, size, stride := x[4], x[5], x[6]
	tap, zero, half, one := x[0].Cast(g.Type()), g.Const(0), g.Const(0.5), g.Const(1)
	last := size.Sub(one)

	// The image runs from start, for span.
	start, span := g.Const(-0.5), size
	if aligned {
		start, span = zero, last
	}
	pad := func(p Expr) Expr {
		if padding == gridReflection {
			period := span.Add(span)
			p = p.Sub(start).Abs()
			p = p.Sub(p.Div(period).Trunc().Mul(period))
			p = p.Min(period.Sub(p)).Add(start)
		}
		if padding != gridZeros {
			p = p.Gt(zero).Select(p.Min(last), zero) // NaN becomes 0
		}
		return p
	}
	offset := func(at Expr) Expr {
		return at.Ge(zero).And(at.Le(last)).Select(at.Cast(tensor.Int64).Mul(stride), stride.Const(nowhere))
	}

	position := g.Add(one).MulAdd(span.Mul(half), start)
	switch method {
	case byNearest:
		return []Expr{offset(pad(position).Round())}
	case byCubic:
		at := position.Floor().Add(tap.Sub(one))
		return []Expr{offset(pad(at).Round()), cubicWeight(at.Sub(position), sharpCubic)}
	}
	position = pad(position)
	at := position.Floor().Add(tap)
	return []Expr{offset(at), tentWeight(at.Sub(position))}
})

//aten:pointwise grid_sampler(Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool align_corners) -> Tensor
func gridSampler(s *Scope, input, grid *Tensor, interpolationMode, paddingMode int, alignCorners bool) *Tensor {
	checkRank("input", input, 4, 5)
	checkRank("grid", grid, input.Dim(), input.Dim())
	checkFloat("input", input.DType())
	checkDType("grid", grid, input.DType())
	dims, points := input.Dim()-2, sizesOf(grid)[1:grid.Dim()-1]
	switch {
	case grid.Size(0) != input.Size(0) || grid.Size(-1) != dims:
		failf("grid", errShape, "sizes %v do not give %d coordinates for each image of %v",
			grid.Sizes(), dims, input.Sizes())
	case slices.Contains(sizesOf(input)[2:], 0):
		failf("input", errShape, "sizes %v leave nothing to sample", input.Sizes())
	case interpolationMode < 0 || interpolationMode >= len(gridMethods),
		gridMethods[interpolationMode] == byCubic && dims == 3:
		failf("interpolation_mode", errArgument, "want 0 (linear), 1 (nearest) or in 2-D 2 (cubic), got %d",
			interpolationMode)
	case paddingMode < gridZeros || paddingMode > gridReflection:
		failf("padding_mode", errArgument, "want 0 (zeros), 1 (border) or 2 (reflection), got %d", paddingMode)
	}
	e, method, wide := on(s, input), gridMethods[interpolationMode], input.DType().Wide()
	taps, weights := 2*method.radius(), wide
	if method == byNearest {
		taps, weights = 1, 0
	}
	out := e.Empty(input.DType(), e.Concat(sizesOf(input)[:2], points), nil)
	sizes := e.Concat([]int{taps, input.Size(0), 1}, points)
	strides, axes := e.List(stridesOf(input)...), make([]tapTable, 3)[:dims]
	for i := range axes {
		d, coordinates := 2+i, e.Insert(e.Select(e.Operand(grid), dims+1, dims-1-i), 1, 1)
		strides[d] = 0
		axes[i] = newTapTable(e, gridTaps, sizes, weights,
			lower.Choice(method), lower.Choice(paddingMode), lower.Flag(alignCorners),
			e.From(coordinates), lower.Float(float64(input.Size(d)), wide), lower.Int(input.Stride(d)))
	}
	return blendTaps(e, out, lower.In(input).Table(strides), axes...)
}

//aten:pointwise grid_sampler_2d(Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool align_corners) -> Tensor
func gridSampler2d(s *Scope, input, grid *Tensor, interpolationMode, paddingMode int, alignCorners bool) *Tensor {
	checkRank("input", input, 4, 4)
	return gridSampler(s, input, grid, interpolationMode, paddingMode, alignCorners)
}

//aten:pointwise grid_sampler_3d(Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool align_corners) -> Tensor
func gridSampler3d(s *Scope, input, grid *Tensor, interpolationMode, paddingMode int, alignCorners bool) *Tensor {
	checkRank("input", input, 5, 5)
	return gridSampler(s, input, grid, interpolationMode, paddingMode, alignCorners)
}

// affinelyMapped takes a translation, and for each axis a coefficient and the two terms of a fraction.
var affinelyMapped = lower.NewFormula(func(x []Expr) Expr {
	total := x[0]
	for axis := range slices.Chunk(x[1:], 3) {
		total = axis[1].Div(axis[2]).MulAdd(axis[0], total)
	}
	return total
})

//aten:pointwise affine_grid_generator(Tensor theta, SymInt[] size, bool align_corners) -> Tensor
func affineGrid(s *Scope, theta *Tensor, size []int, alignCorners bool) *Tensor {
	dims := len(size) - 2
	if dims != 2 && dims != 3 {
		failf("size", errArgument, "want 4 or 5 sizes, got %v", slices.Clone(size))
	}
	checkFloat("theta", theta.DType())
	checkSizes("theta", theta, size[0], dims, dims+1)
	e, wide := on(s, theta), theta.DType().Wide()
	out := e.Empty(theta.DType(), e.Concat(size[:1], size[2:], []int{dims}), nil)
	for row := range dims {
		coefficient := func(column int) lower.Arg {
			entries := e.Select(e.Select(e.Operand(theta), 1, row), 1, column)
			return e.From(entries).Strided(e.Along(dims+1, 0, theta.Stride(0)))
		}
		args := append(make([]lower.Arg, 0, 10), coefficient(dims))
		for i, n := range size[2:] {
			span := n
			if alignCorners {
				span = max(n-1, 1)
			}
			args = append(args, coefficient(dims-1-i), lower.Index(1-n, e.Along(dims+1, 1+i, 2)).As(wide),
				lower.Float(float64(span), wide))
		}
		e.Store(affinelyMapped, e.Select(e.Operand(out), dims+1, row), args...)
	}
	return out
}
