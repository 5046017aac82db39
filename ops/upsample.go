package ops

import (
	"cmp"
	"math"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// A resampling is a way to make an image of another size.
type resampling uint8

const (
	byNearest resampling = iota
	byNearestExact
	byLinear
	byCubic
	bySmoothLinear // antialiased
	bySmoothCubic
)

// A resizing is one call of an upsampling operator.
type resizing struct {
	s            *Scope
	e            lower.Engine
	method       resampling
	alignCorners bool
	sizes        []int      // of the result
	factors      [3]float64 // for each spatial dimension; 0 if the sizes decide
}

// resample resizes the spatial dimensions of input. An overload gives either factors, or optional scales beside size.
func resample(s *Scope, method resampling, input *Tensor, size []int, alignCorners bool, factors []float64,
	scales ...*float64) *Tensor {
	checkRank("input", input, len(scales)+2, len(scales)+2)
	bytes := input.DType() == tensor.Uint8 && input.Dim() == 4
	if method > byNearestExact && !bytes {
		checkFloat("input", input.DType())
	}
	e := on(s, input)
	r := resizing{s: s, e: e, method: method, alignCorners: alignCorners, sizes: e.List(sizesOf(input)...)}
	if (size == nil) == (factors == nil) || len(size)+len(factors) != len(scales) {
		failf("output_size", errArgument, "want either %d sizes or as many scale factors, got %v and %v",
			len(scales), slices.Clone(size), slices.Clone(factors))
	}
	copy(r.sizes[2:], size)
	for i, factor := range factors {
		n := float64(r.sizes[2+i]) * factor
		if !(n >= 0 && n < math.MaxInt64) {
			failf("scale_factors", errArgument, "%v gives no size", factor)
		}
		r.sizes[2+i], r.factors[i] = int(n), factor
	}
	for i, scale := range scales {
		r.factors[i] = orElse(scale, r.factors[i])
	}
	if slices.Min(r.sizes[1:]) < 1 || slices.Min(sizesOf(input)[1:]) < 1 {
		failf("output_size", errShape, "%v cannot be resized to %v: only the batch may be empty",
			input.Sizes(), r.sizes)
	}
	out := r.e.Empty(input.DType(), r.sizes, formatStrides(r.sizes, suggestedFormat(input)))
	switch {
	case out.Numel() == 0:
	case method <= byNearestExact:
		r.nearest(out, input)
	case bytes:
		r.interpolateBytes(out, input)
	default:
		r.interpolate(out, input)
	}
	return out
}

// step returns the distance in the source, of the given size, between neighbours along dimension d of the result.
func (r *resizing) step(d, size int) float64 {
	switch n := r.sizes[d]; {
	case r.alignCorners && n == 1:
		return 0
	case r.alignCorners:
		return float64(size-1) / float64(n-1)
	case r.factors[d-2] > 0:
		return 1 / r.factors[d-2]
	default:
		return float64(size) / float64(n)
	}
}

// table returns the taps of src along dimension d. f takes the tap, the method, whether corners are aligned,
// the position in the result, the step, the last position in the source and its stride.
func (r *resizing) table(f *lower.Formula, src *Tensor, d, taps int, step float64, weights DType) tapTable {
	sizes := r.e.Repeat(1, 1+src.Dim())
	sizes[0], sizes[1+d] = taps, r.sizes[d]
	dtype := cmp.Or(weights, tensor.Float32)
	return newTapTable(r.e, f, sizes, weights, lower.Choice(r.method), lower.Flag(r.alignCorners),
		lower.Index(0, r.e.Along(len(sizes), 1+d, 1)).As(dtype), lower.Float(step, dtype),
		lower.Int(src.Size(d)-1), lower.Int(src.Stride(d)))
}

var nearestTaps = lower.NewFormula(func(x []Expr) Expr {
	i, step, last, stride := x[3], x[4], x[5], x[6]
	if lower.ChoiceOf[resampling](x[1]) == byNearestExact {
		i = i.Add(i.Const(0.5))
	}
	return truncatedIndex(i.Mul(step), last).Mul(stride)
})

// truncatedIndex returns the whole part of a position, limited to the range from 0 to last.
func truncatedIndex(position, last Expr) Expr {
	return clampIndex(position.Min(last.Cast(position.Type())).Cast(tensor.Int64), last)
}

// nearest fills out in one pass.
func (r *resizing) nearest(out, src *Tensor) {
	// For these layouts and sizes, PyTorch disregards the factor of a dimension that keeps or doubles its size.
	bySizes := r.method == byNearest && src.Dim() > 3 && (src.Dim() == 4 && r.sizes[2]+r.sizes[3] <= 128 ||
		src.Size(1) > 3 && (hasFormat(src, tensor.ChannelsLast) || hasFormat(src, tensor.ChannelsLast3D)))
	strides, axes := r.e.List(stridesOf(src)...), make([]tapTable, 0, 3)
	for d := 2; d < src.Dim(); d++ {
		n := src.Size(d)
		if bySizes && (r.sizes[d] == n || r.sizes[d] == 2*n) {
			r.factors[d-2] = 0
		}
		strides[d], axes = 0, append(axes, r.table(nearestTaps, src, d, 1, r.step(d, n), 0))
	}
	blendTaps(r.e, out, lower.In(src).Table(strides), axes...)
}

// interpolate fills out a dimension at a time. Those that shrink go first, to leave less for the others. A pass along
// the last dimension cannot read whole rows, so it comes between the two groups, where the image is smallest.
func (r *resizing) interpolate(out, src *Tensor) {
	shrinking, growing := make([]int, 0, 3), make([]int, 0, 3)
	for d := 2; d < src.Dim(); d++ {
		if n := src.Size(d); r.sizes[d] < n {
			shrinking = append(shrinking, d)
		} else if r.sizes[d] > n || r.method == byCubic && r.step(d, n) != 1 {
			growing = append(growing, d)
		}
	}
	slices.Reverse(growing)
	dims, format := append(shrinking, growing...), suggestedFormat(src)
	if len(dims) == 0 {
		r.e.Map(lower.Identity, out, lower.In(src))
	}
	for i, d := range dims {
		dst := out
		if i < len(dims)-1 {
			sizes := r.e.List(sizesOf(src)...)
			sizes[d] = r.sizes[d]
			dst = r.e.Empty(src.DType().Wide(), sizes, formatStrides(sizes, format))
		}
		r.pass(dst, src, d, r.taps(src, d, src.DType().Wide()))
		src = dst
	}
}

var interpolationTaps = lower.NewFormulas(func(x []Expr) []Expr {
	tap, cubic, i, step, last, stride := x[0], lower.ChoiceOf[resampling](x[1]) == byCubic, x[3], x[4], x[5], x[6]
	position := i.Mul(step)
	if !lower.FlagOf(x[2]) {
		position = i.Add(i.Const(0.5)).MulAdd(step, i.Const(-0.5))
	}
	if cubic {
		tap = tap.Sub(tap.Const(1))
	} else {
		position = position.Max(i.Const(0))
	}
	whole := position.Floor().Min(last.Cast(i.Type()))
	distance := tap.Cast(i.Type()).Sub(position.Sub(whole).Min(i.Const(1)))
	offset := clampIndex(whole.Cast(tensor.Int64).Add(tap), last).Mul(stride)
	if cubic {
		return []Expr{offset, cubicWeight(distance, sharpCubic)}
	}
	return []Expr{offset, tentWeight(distance)}
})

// taps returns the table that interpolates dimension d of src, with weights of the given dtype.
func (r *resizing) taps(src *Tensor, d int, dtype DType) tapTable {
	step := r.step(d, src.Size(d))
	if r.method < bySmoothLinear {
		return r.table(interpolationTaps, src, d, 2*r.method.radius(), step, dtype)
	}
	count := int(min(math.Ceil(2*float64(r.method.radius())*max(step, 1)), float64(src.Size(d))))
	t := r.table(smoothingTaps, src, d, count, step, dtype)
	overTaps := reduction{s: r.s, e: r.e, sizes: t.weights.Sizes, dims: 1}
	totals := overTaps.fold(dtype, folding{op: backend.Sum, dtype: dtype}, r.e.From(t.weights))
	r.e.Store(shareOfTotal, t.weights, r.e.From(t.weights), lower.In(totals))
	return t
}

// maxUnrolledTaps is the most taps that one formula spells out. More are summed by a reduction.
const maxUnrolledTaps = 16

// pass resizes dimension d of src into dst.
func (r *resizing) pass(dst, src *Tensor, d int, t tapTable) {
	strides, count := r.e.List(stridesOf(src)...), t.offsets.Sizes[0]
	if strides[d] = 0; count <= maxUnrolledTaps {
		blendTaps(r.e, dst, lower.In(src).Table(strides), t)
		return
	}
	overTaps := reduction{s: r.s, e: r.e, sizes: slices.Insert(dst.Sizes(), 0, count), dims: 1}
	lower.Check(tensor.CheckSizes(overTaps.sizes))
	overTaps.foldInto(dst, folding{op: backend.Sum, terms: tapBlend, dtype: t.weights.DType},
		lower.In(src).Table(slices.Insert(strides, 0, 0)), lower.Choice(1), r.e.From(t.offsets),
		r.e.From(t.weights))
}

// radius returns how far the kernel of an interpolation reaches.
func (m resampling) radius() int {
	if m == byCubic || m == bySmoothCubic {
		return 2
	}
	return 1
}

// smoothingTaps stretches the kernel by the step, if that is above 1. Its weights do not yet add up to 1.
var smoothingTaps = lower.NewFormulas(func(x []Expr) []Expr {
	tap, method, i, step, last, stride := x[0], lower.ChoiceOf[resampling](x[1]), x[3], x[4], x[5], x[6]
	half, stretch := i.Const(0.5), step.Max(i.Const(1))
	centre, reach := i.Add(half).Mul(step), stretch.Mul(i.Const(float64(method.radius())))
	at := centre.Sub(reach).Add(half).Floor().Max(i.Const(0)).Add(tap.Cast(i.Type()))
	inside := at.Lt(centre.Add(reach).Add(half).Floor()).And(at.Le(last.Cast(i.Type())))
	distance := at.Sub(centre).Add(half).Div(stretch)
	weight := tentWeight(distance)
	if method == bySmoothCubic {
		weight = cubicWeight(distance, softCubic)
	}
	offset := inside.Select(at.Cast(tensor.Int64).Mul(stride), tap.Const(nowhere))
	return []Expr{offset, inside.Select(weight, i.Const(0))}
})

var shareOfTotal = binaryFormula(func(weight, total Expr) Expr { return total.Select(weight.Div(total), weight) })

//aten:pointwise upsample_nearest1d(Tensor self, SymInt[1] output_size, float? scales=None) -> Tensor
//aten:pointwise upsample_nearest1d.vec(Tensor input, SymInt[]? output_size, float[]? scale_factors) -> Tensor
func upsampleNearest1d(s *Scope, input *Tensor, outputSize []int, scaleFactors []float64,
	scales *float64) *Tensor {
	return resample(s, byNearest, input, outputSize, false, scaleFactors, scales)
}

//aten:pointwise upsample_nearest2d(Tensor self, SymInt[2] output_size, float? scales_h=None, float? scales_w=None) -> Tensor
//aten:pointwise upsample_nearest2d.vec(Tensor input, SymInt[]? output_size, float[]? scale_factors) -> Tensor
func upsampleNearest2d(s *Scope, input *Tensor, outputSize []int, scaleFactors []float64,
	scalesH, scalesW *float64) *Tensor {
	return resample(s, byNearest, input, outputSize, false, scaleFactors, scalesH, scalesW)
}

//aten:pointwise upsample_nearest3d(Tensor self, SymInt[3] output_size, float? scales_d=None, float? scales_h=None, float? scales_w=None) -> Tensor
//aten:pointwise upsample_nearest3d.vec(Tensor input, SymInt[]? output_size, float[]? scale_factors) -> Tensor
func upsampleNearest3d(s *Scope, input *Tensor, outputSize []int, scaleFactors []float64,
	scalesD, scalesH, scalesW *float64) *Tensor {
	return resample(s, byNearest, input, outputSize, false, scaleFactors, scalesD, scalesH, scalesW)
}

//aten:pointwise _upsample_nearest_exact1d(Tensor self, SymInt[1] output_size, float? scales=None) -> Tensor as UpsampleNearestExact1d
//aten:pointwise _upsample_nearest_exact1d.vec(Tensor input, SymInt[]? output_size, float[]? scale_factors) -> Tensor as UpsampleNearestExact1dVec
func upsampleNearestExact1d(s *Scope, input *Tensor, outputSize []int, scaleFactors []float64,
	scales *float64) *Tensor {
	return resample(s, byNearestExact, input, outputSize, false, scaleFactors, scales)
}

//aten:pointwise _upsample_nearest_exact2d(Tensor self, SymInt[2] output_size, float? scales_h=None, float? scales_w=None) -> Tensor as UpsampleNearestExact2d
//aten:pointwise _upsample_nearest_exact2d.vec(Tensor input, SymInt[]? output_size, float[]? scale_factors) -> Tensor as UpsampleNearestExact2dVec
func upsampleNearestExact2d(s *Scope, input *Tensor, outputSize []int, scaleFactors []float64,
	scalesH, scalesW *float64) *Tensor {
	return resample(s, byNearestExact, input, outputSize, false, scaleFactors, scalesH, scalesW)
}

//aten:pointwise _upsample_nearest_exact3d(Tensor self, SymInt[3] output_size, float? scales_d=None, float? scales_h=None, float? scales_w=None) -> Tensor as UpsampleNearestExact3d
//aten:pointwise _upsample_nearest_exact3d.vec(Tensor input, SymInt[]? output_size, float[]? scale_factors) -> Tensor as UpsampleNearestExact3dVec
func upsampleNearestExact3d(s *Scope, input *Tensor, outputSize []int, scaleFactors []float64,
	scalesD, scalesH, scalesW *float64) *Tensor {
	return resample(s, byNearestExact, input, outputSize, false, scaleFactors, scalesD, scalesH, scalesW)
}

//aten:pointwise upsample_linear1d(Tensor self, SymInt[1] output_size, bool align_corners, float? scales=None) -> Tensor
//aten:pointwise upsample_linear1d.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
func upsampleLinear1d(s *Scope, input *Tensor, outputSize []int, alignCorners bool, scaleFactors []float64,
	scales *float64) *Tensor {
	return resample(s, byLinear, input, outputSize, alignCorners, scaleFactors, scales)
}

//aten:pointwise upsample_bilinear2d(Tensor self, SymInt[2] output_size, bool align_corners, float? scales_h=None, float? scales_w=None) -> Tensor
//aten:pointwise upsample_bilinear2d.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
func upsampleBilinear2d(s *Scope, input *Tensor, outputSize []int, alignCorners bool, scaleFactors []float64,
	scalesH, scalesW *float64) *Tensor {
	return resample(s, byLinear, input, outputSize, alignCorners, scaleFactors, scalesH, scalesW)
}

//aten:pointwise upsample_trilinear3d(Tensor self, SymInt[3] output_size, bool align_corners, float? scales_d=None, float? scales_h=None, float? scales_w=None) -> Tensor
//aten:pointwise upsample_trilinear3d.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
func upsampleTrilinear3d(s *Scope, input *Tensor, outputSize []int, alignCorners bool, scaleFactors []float64,
	scalesD, scalesH, scalesW *float64) *Tensor {
	return resample(s, byLinear, input, outputSize, alignCorners, scaleFactors, scalesD, scalesH, scalesW)
}

//aten:pointwise upsample_bicubic2d(Tensor self, SymInt[2] output_size, bool align_corners, float? scales_h=None, float? scales_w=None) -> Tensor
//aten:pointwise upsample_bicubic2d.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
func upsampleBicubic2d(s *Scope, input *Tensor, outputSize []int, alignCorners bool, scaleFactors []float64,
	scalesH, scalesW *float64) *Tensor {
	return resample(s, byCubic, input, outputSize, alignCorners, scaleFactors, scalesH, scalesW)
}

//aten:reduce _upsample_bilinear2d_aa(Tensor self, SymInt[2] output_size, bool align_corners, float? scales_h=None, float? scales_w=None) -> Tensor as UpsampleBilinear2dAA
//aten:reduce _upsample_bilinear2d_aa.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor as UpsampleBilinear2dAAVec
func upsampleBilinear2dAA(s *Scope, input *Tensor, outputSize []int, alignCorners bool, scaleFactors []float64,
	scalesH, scalesW *float64) *Tensor {
	return resample(s, bySmoothLinear, input, outputSize, alignCorners, scaleFactors, scalesH, scalesW)
}

//aten:reduce _upsample_bicubic2d_aa(Tensor self, SymInt[2] output_size, bool align_corners, float? scales_h=None, float? scales_w=None) -> Tensor as UpsampleBicubic2dAA
//aten:reduce _upsample_bicubic2d_aa.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor as UpsampleBicubic2dAAVec
func upsampleBicubic2dAA(s *Scope, input *Tensor, outputSize []int, alignCorners bool, scaleFactors []float64,
	scalesH, scalesW *float64) *Tensor {
	return resample(s, bySmoothCubic, input, outputSize, alignCorners, scaleFactors, scalesH, scalesW)
}
