package parity

import (
	"cmp"
	"math"
	"slices"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/tensor"
)

// families draw arguments that must fit each other too closely for guessing. The first whose
// argument names are all in a schema applies, to a user's operator as well. What it leaves out is guessed.
var families = []struct {
	arguments string
	draw      func(*draw)
}{
	{"input weight stride groups", (*draw).convolution},
	{"query key value", (*draw).attention},
	{"input hx params", (*draw).recurrent},
	{"data hx params", (*draw).recurrent},
	{"data batch_sizes", (*draw).packedSequence},
	{"input lengths", (*draw).paddedSequence},
	{"input hx w_ih", (*draw).cell},
	{"equation tensors", (*draw).einsum},
	{"input normalized_shape", (*draw).layerNorm},
	{"input weight bias eps", (*draw).channelNorm},
	{"input1 input2 weight", (*draw).bilinear},
	{"i1 i2 i3", (*draw).trilinear},
	{"self q", (*draw).quantile},
	{"input weight bias", (*draw).linear},
	{"mat2 offs", (*draw).groupedProduct},
	{"input weight offs", (*draw).groupedProduct},
	{"mat2", (*draw).product},
	{"batch2", (*draw).product},
	{"vec", (*draw).product},
	{"self other", (*draw).matmul},
	{"x1 x2 p", (*draw).distances},
	{"weight indices", (*draw).embedding},
	{"self indices", (*draw).advancedIndex},
	{"input grid", (*draw).sampling},
	{"theta size", (*draw).affineGrid},
	{"output_size kernel_size", (*draw).columns},
	{"output_size scale_factors", (*draw).upsampling},
	{"upscale_factor", (*draw).pixels},
	{"downscale_factor", (*draw).pixels},
	{"sorted_sequence", (*draw).sorted},
	{"boundaries", (*draw).sorted},
	{"num_classes", (*draw).classes},
	{"repeats output_size", (*draw).interleaving},
	{"src dim1 dim2", (*draw).diagonal},
	{"dets scores", (*draw).suppression},
	{"input rois", (*draw).regions},
}

// workSizes returns n sizes for an operator whose work is their product, and whose tensors each have only some of them.
func (d *draw) workSizes(n int) []int {
	sizes := d.sizes(n, budgets[d.scale]*[...]int{tiny: 4, small: 2, edge: 12, large: 16}[d.scale])
	for i := range sizes {
		sizes[i] = min(sizes[i], 2100)
	}
	return sizes
}

// upTo returns a size that suits the scale, given the most for each of small, edge and large.
func (d *draw) upTo(most ...int) int {
	if d.scale == tiny {
		return d.between(1, 3)
	}
	return d.between(most[d.scale-small]/4+1, most[d.scale-small])
}

func (d *draw) quantile() {
	if d.set("q", d.Float64()); d.schema.Args[d.schema.Index("q")].Type.Elem == "Tensor" {
		d.set("q", d.within(0, 1, d.between(1, 4)))
	}
	d.set("interpolation", pick(d, "linear", "lower", "higher", "nearest", "midpoint"))
}

// product serves operators whose last two tensors are multiplied, and whose first, if there are three, is added.
func (d *draw) product() {
	n := d.workSizes(3)
	a, b, sum := []int{n[0], n[1]}, []int{n[1], n[2]}, []int{n[0], n[2]}
	if d.has("vec") {
		n = d.shape(2)
		a, b, sum = n, n[1:], n[:1]
	} else if d.named("bmm") || d.has("batch2") {
		batch := d.several(1, 1, 3)
		a, b, sum = slices.Concat(batch, a), slices.Concat(batch, b), slices.Concat(pick(d, batch, nil), sum)
	}
	shapes := [][]int{b, a, pick(d, sum, d.broadcastable(sum))}
	for _, arg := range slices.Backward(d.schema.Args) {
		if arg.Type.Kind() == dispatch.KindTensor && !arg.IsOut() && len(shapes) > 0 {
			d.set(arg.Name, d.operand(shapes[0]...))
			shapes = shapes[1:]
		}
	}
}

// groupedProduct serves the product of groups of rows, which end at offs, each by a matrix of its own.
func (d *draw) groupedProduct() {
	n, groups := d.workSizes(3), d.between(1, 4)
	d.set(d.schema.Args[0].Name, d.operand(n[0], n[1]))
	d.set(d.schema.Args[1].Name, d.operand(groups, n[1], n[2]))
	end := func(group int) float64 { return float64(n[0] * (group + 1) / groups) }
	d.set("offs", &operand{tensor.Int32, []int{groups}, end, true})
	d.set("bias", nil)
	d.set("out_dtype", nil)
}

// matmul is told from the operators on pairs of elements by its name alone.
func (d *draw) matmul() {
	if !d.named("matmul") {
		return
	}
	n, batch := d.workSizes(3), d.several(d.IntN(3), 1, 2)
	a, b := append(d.broadcastable(batch), n[0], n[1]), append(d.broadcastable(batch), n[1], n[2])
	d.set("self", d.operand(pick(d, a, a, a, n[1:2])...))
	d.set("other", d.operand(pick(d, b, b, b, n[1:2])...))
}

func (d *draw) distances() {
	n, batch := d.shape(3), d.several(d.IntN(2), 1, 2)
	d.set("x1", d.operand(append(batch, n[0], n[2])...))
	d.set("x2", d.operand(append(batch, n[1], n[2])...))
	d.set("compute_mode", pick[any](d, nil, 1, 2))
}

func (d *draw) embedding() {
	n := d.shape(2)
	rows, count := d.upTo(9, 70, 300), max(n[0], 1)
	d.set("weight", d.operand(rows, min(n[1], 600)))
	d.set("padding_idx", d.between(-1, rows-1))
	if !d.has("offsets") {
		d.set("indices", d.indices(rows, d.factors(count)...))
		return
	}
	offsets := append(d.several(d.upTo(3, 17, 70), 0, count), 0)
	slices.Sort(offsets)
	closed := d.chance(0.3)
	if closed {
		offsets = append(offsets, count)
	}
	d.set("indices", d.indices(rows, count))
	offset := func(i int) float64 { return float64(offsets[i]) }
	d.set("offsets", &operand{tensor.Int64, []int{len(offsets)}, offset, true})
	d.set("include_last_offset", closed)
	d.set("mode", d.IntN(3))
	d.set("per_sample_weights", pick[any](d, nil, d.operand(count)))
}

// advancedIndex serves index and index_put: a list of index tensors, masks and None, and the values that go there.
func (d *draw) advancedIndex() {
	if d.schema.Args[d.schema.Index("indices")].Type.Kind() != dispatch.KindTensors {
		return
	}
	shape := d.shape(d.between(1, 4))
	common := d.factors(d.between(1, min(2*shape[0], 300)))
	list, first, n := make([]*operand, d.between(1, len(shape))), 0, 0
	for i := len(list) - 1; i >= 0; i-- {
		if n == 0 || d.chance(0.6) {
			list[i], first, n = d.indices(shape[i], pick(d, common, d.broadcastable(common))...), i, n+1
		}
	}
	selected := slices.Concat(shape[:first], common, shape[len(list):]) // unless a None lies between index tensors
	if d.chance(0.25) {
		list, selected = []*operand{{dtype: tensor.Bool, shape: shape[:len(list)]}}, shape[len(list):]
	}
	d.set("self", d.operand(shape...))
	d.set("indices", list)
	d.set("values", d.operand(pick(d, selected, d.broadcastable(selected))...))
}

func (d *draw) sampling() {
	n := cmp.Or(d.spatial(), pick(d, 2, 2, 3))
	input := append(d.several(2, 1, 3), d.sizes(n, budgets[d.scale]/8)...)
	d.set("input", d.operand(input...))
	d.set("grid", d.within(-1.4, 1.4, slices.Concat(input[:1], d.sizes(n, budgets[d.scale]/8), []int{n})...))
	d.set("interpolation_mode", d.IntN(3))
	d.set("padding_mode", d.IntN(3))
}

func (d *draw) affineGrid() {
	n := pick(d, 2, 3)
	size := append(d.several(2, 1, 3), d.sizes(n, budgets[d.scale]/8)...)
	d.set("theta", d.operand(size[0], n, n+1))
	d.set("size", size)
}

// columns serves col2im, whose input has a column for each position of the window.
func (d *draw) columns() {
	kernel, stride, dilation, padding := d.several(2, 1, 3), d.several(2, 1, 2), d.several(2, 1, 2), d.several(2, 0, 1)
	size, positions := make([]int, 2), 1
	for i := range size {
		reach := (kernel[i]-1)*dilation[i] + 1
		size[i] = reach + d.upTo(4, 14, 50)
		positions *= (size[i]+2*padding[i]-reach)/stride[i] + 1
	}
	d.set("self", d.operand(d.between(1, 2), d.between(1, 3)*tensor.Numel(kernel), positions))
	d.set("output_size", size)
	d.set("kernel_size", kernel)
	d.set("stride", stride)
	d.set("dilation", dilation)
	d.set("padding", padding)
}

// upsampling serves the overloads that take either sizes or factors.
func (d *draw) upsampling() {
	n := max(d.spatial(), 1)
	d.lead = d.sizes(n+2, budgets[d.scale]/2)
	if d.chance(0.5) {
		d.set("scale_factors", nil)
		return
	}
	factors := make([]float64, n)
	for i := range factors {
		factors[i] = pick(d, 0.5, 0.7, 1, 1.5, 2, 2)
	}
	d.set("output_size", nil)
	d.set("scale_factors", factors)
}

func (d *draw) pixels() {
	factor, shape := d.between(1, 3), d.sizes(4, budgets[d.scale]/4)
	if d.has("upscale_factor") {
		shape[1] *= factor * factor
	} else {
		shape[2], shape[3] = shape[2]*factor, shape[3]*factor
	}
	d.lead = shape
	d.set("upscale_factor", factor)
	d.set("downscale_factor", factor)
}

func (d *draw) sorted() {
	n := d.upTo(9, 130, 3000)
	rising := &operand{d.dtype, []int{n}, func(i int) float64 { return math.Floor(float64(16*i)/float64(n)) / 2 }, true}
	d.set("sorted_sequence", rising)
	d.set("boundaries", rising)
	if at := d.schema.Index("self"); at >= 0 && d.schema.Args[at].Type.Elem == "Tensor" {
		d.set("self", d.operand(d.shape(d.rank())...))
	}
}

func (d *draw) classes() {
	n := d.upTo(5, 9, 17)
	d.set("self", d.indices(n, d.sizes(d.rank(), budgets[d.scale]/4)...))
	d.set("num_classes", pick(d, -1, n, n+2))
}

func (d *draw) interleaving() {
	d.set("output_size", nil)
	if d.schema.Args[d.schema.Index("repeats")].Type.Elem == "Tensor" {
		d.lead = d.sizes(d.between(1, 2), budgets[d.scale]/4)
		d.set("repeats", d.indices(4, pick(d, d.lead...)))
	}
}

// diagonal serves diagonal_scatter.
func (d *draw) diagonal() {
	shape, offset := d.shape(d.between(2, 3)), d.between(-1, 1)
	d.set("self", d.operand(shape...))
	length := max(min(shape[0]+min(offset, 0), shape[1]-max(offset, 0)), 0)
	d.set("src", d.operand(append(slices.Clone(shape[2:]), length)...))
	d.set("offset", offset)
	d.set("dim1", 0)
	d.set("dim2", 1)
}
