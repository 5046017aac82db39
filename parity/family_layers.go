package parity

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/aten/aten/tensor"
)

// This file has the families of the layers of networks.

// weights returns an operand whose products with n elements add up to about 1, as a trained layer's do.
func (d *draw) weights(n int, shape ...int) *operand {
	if !d.dtype.IsFloat() {
		return d.operand(shape...)
	}
	bound := 1.5 / math.Sqrt(float64(max(n, 1)))
	return d.within(-bound, bound, shape...)
}

func (d *draw) convolution() {
	n := cmp.Or(d.spatial(), pick(d, 1, 2, 2, 3))
	groups, in, out := pick(d, 1, 1, 1, 2, 3), d.upTo(5, 20, 40), d.upTo(5, 36, 72)
	if groups > 1 {
		in, out = in/groups+1, out/groups+1
	}
	if d.chance(0.2) {
		groups, in, out = out, 1, pick(d, 1, 1, 2)
	}
	kernel, stride, dilation := d.several(n, 1, 4-n/3), d.several(n, 1, 3), d.several(n, 1, 2)
	if d.chance(0.5) { // the windows that backends have special kernels for
		side, step := pick(d, 1, 3, 3), pick(d, 1, 1, 2)
		kernel, stride, dilation = d.several(n, side, side), d.several(n, step, step), d.several(n, 1, 1)
	}
	input := []int{d.between(1, 2), groups * in}
	for i := range n {
		most := [][]int{{9, 140, 700}, {6, 12, 30}, {4, 5, 8}}[n-1]
		input = append(input, d.upTo(most...)+(kernel[i]-1)*dilation[i])
	}
	weight := []int{groups * out, in}
	transposed := d.named("transpose") || d.has("transposed") && d.chance(0.3)
	extra := make([]int, n)
	if transposed {
		weight = []int{groups * in, out}
		for i := range extra {
			extra[i] = d.IntN(stride[i])
		}
	}
	d.set("input", d.operand(input...))
	d.set("weight", d.weights(in*tensor.Numel(kernel), append(weight, kernel...)...))
	d.set("bias", d.operand(groups*out))
	d.set("stride", stride)
	d.set("dilation", dilation)
	d.set("transposed", transposed)
	d.set("output_padding", extra)
	d.set("groups", groups)
	d.set("padding", d.several(n, 0, pick(d, 1, 1, 2)))
	if at := d.schema.Index("padding"); at >= 0 && d.schema.Args[at].Type.Elem == "str" {
		d.set("padding", pick(d, "same", "valid"))
	}
}

// attention draws finite elements only: PyTorch's own kernels differ on whether a masked NaN reaches the result.
func (d *draw) attention() {
	batch, heads, shared := d.between(1, 2), d.between(1, 2), 1
	if d.has("enable_gqa") {
		shared = pick(d, 1, 1, 2)
		d.set("enable_gqa", shared > 1)
	}
	queries, keys, width := pick(d, 1, d.upTo(7, 70, 140), d.upTo(7, 70, 140)), d.upTo(7, 70, 300), d.upTo(7, 34, 66)
	if d.scale >= edge && d.chance(0.5) {
		width = pick(d, 16, 32, 64)
	}
	d.set("query", d.within(-2, 2, batch, heads*shared, queries, width))
	d.set("key", d.within(-2, 2, batch, heads, keys, width))
	d.set("value", d.within(-6, 6, batch, heads, keys, pick(d, width, width, d.upTo(7, 34, 66))))
	mask := d.within(-3, 3, append(d.broadcastable([]int{batch, heads * shared}), queries, keys)...)
	if d.chance(0.5) {
		mask = &operand{dtype: tensor.Bool, shape: mask.shape}
	}
	causal := d.chance(0.3)
	if d.set("attn_mask", mask); causal {
		d.set("attn_mask", nil)
	}
	d.set("is_causal", causal)
	d.set("dropout_p", pick(d, 0, 0, 0, 0, 0, 0.25))
}

// gates returns how many blocks of weights a recurrent layer has.
func (d *draw) gates() int {
	switch {
	case d.named("lstm"):
		return 4
	case d.named("gru"):
		return 3
	}
	return 1
}

// setState sets hx, which is two tensors if it is a list.
func (d *draw) setState(shape ...int) {
	if d.schema.Args[d.schema.Index("hx")].Type.List {
		d.set("hx", []*operand{d.within(-1, 1, shape...), d.within(-1, 1, shape...)})
	} else {
		d.set("hx", d.within(-1, 1, shape...))
	}
}

// falling returns a list of n counts, from most down to at least 1, and their sum.
func (d *draw) falling(n, most int) (list *operand, sum int) {
	counts := append(d.several(n-1, 1, most), most)
	slices.Sort(counts)
	for _, count := range counts {
		sum += count
	}
	element := func(i int) float64 { return float64(counts[n-1-i%n]) }
	return &operand{dtype: tensor.Int64, shape: []int{n}, element: element, ordered: true}, sum
}

// setPacked sets the data and the batch sizes of a packed sequence.
func (d *draw) setPacked(steps, batch, width int) {
	batchSizes, rows := d.falling(steps, batch)
	d.set("batch_sizes", batchSizes)
	d.set("data", d.within(-2, 2, rows, width))
}

func (d *draw) packedSequence() {
	steps := d.upTo(4, 9, 20)
	d.setPacked(steps, d.upTo(3, 9, 17), d.upTo(6, 33, 70))
	d.set("total_length", pick(d, 0, steps, steps+2))
}

func (d *draw) paddedSequence() {
	side := d.upTo(4, 9, 20) // of both the steps and the batch, so that either may come first
	lengths, _ := d.falling(side, d.between(1, side))
	d.set("lengths", lengths)
	d.set("input", d.operand(side, side, d.upTo(6, 33, 70)))
}

func (d *draw) recurrent() {
	steps, batch, width, hidden := d.upTo(4, 4, 6), d.upTo(3, 9, 17), d.upTo(6, 33, 70), d.upTo(6, 33, 70)
	layers, directions, biased, batchFirst := d.between(1, 2), d.between(1, 2), d.chance(0.7), d.chance(0.5)
	if d.set("input", d.within(-2, 2, steps, batch, width)); batchFirst {
		d.set("input", d.within(-2, 2, batch, steps, width))
	}
	if d.has("batch_sizes") {
		d.setPacked(steps, batch, width)
	}
	d.setState(layers*directions, batch, hidden)
	var params []*operand
	for layer, rows := 0, d.gates()*hidden; layer < layers; layer, width = layer+1, directions*hidden {
		for range directions {
			if params = append(params, d.weights(width, rows, width), d.weights(hidden, rows, hidden)); biased {
				params = append(params, d.weights(hidden, rows), d.weights(hidden, rows))
			}
		}
	}
	d.set("params", params)
	d.set("has_biases", biased)
	d.set("num_layers", layers)
	d.set("bidirectional", directions == 2)
	d.set("batch_first", batchFirst)
}

func (d *draw) cell() {
	batch, width, hidden := d.upTo(3, 17, 40), d.upTo(6, 33, 130), d.upTo(6, 33, 130)
	rows := d.gates() * hidden
	d.set("input", d.within(-2, 2, batch, width))
	d.setState(batch, hidden)
	d.set("w_ih", d.weights(width, rows, width))
	d.set("w_hh", d.weights(hidden, rows, hidden))
	d.set("b_ih", d.weights(hidden, rows))
	d.set("b_hh", d.weights(hidden, rows))
}

func (d *draw) einsum() {
	const letters = "abcde"
	sizes := d.shape(d.between(2, len(letters)))
	var terms []string
	var tensors []*operand
	for range pick(d, 1, 2, 2, 2, 3) {
		term, o := "", d.operand()
		for _, k := range d.several(d.between(1, 3), 0, len(sizes)-1) {
			if !strings.Contains(term, letters[k:k+1]) || sizes[k] < 8 {
				term, o.shape = term+letters[k:k+1], append(o.shape, sizes[k])
			}
		}
		terms, tensors = append(terms, term), append(tensors, o)
	}
	equation := strings.Join(terms, ",")
	if d.chance(0.8) {
		result := ""
		for _, k := range d.Perm(len(sizes)) {
			if strings.Contains(equation, letters[k:k+1]) && d.chance(0.6) {
				result += letters[k : k+1]
			}
		}
		equation += "->" + result
	}
	d.set("equation", equation)
	d.set("tensors", tensors)
}

func (d *draw) layerNorm() {
	shape := d.shape(d.between(1, 4))
	inner := shape[d.IntN(len(shape)):]
	d.set("input", d.operand(shape...))
	d.set("normalized_shape", inner)
	d.set("weight", d.operand(inner...))
	d.set("bias", d.operand(inner...))
}

// channelNorm serves batch, instance and group norms.
func (d *draw) channelNorm() {
	shape, groups := d.shape(d.between(2, 5)), d.between(1, 3)
	shape[1] = (shape[1] + groups - 1) / groups * groups
	channels := shape[1]
	d.set("input", d.operand(shape...))
	d.set("weight", d.operand(channels))
	d.set("bias", d.operand(channels))
	d.set("running_mean", d.within(-1, 1, channels))
	d.set("running_var", d.within(0.25, 4, channels))
	d.set("num_groups", groups)
	d.set("group", groups)
	d.set("N", shape[0])
	d.set("C", channels)
	d.set("HxW", tensor.Numel(shape[2:]))
}

func (d *draw) linear() {
	n := d.workSizes(3)
	d.set("input", d.operand(append(d.several(d.IntN(2), 1, 3), n[0], n[1])...))
	d.set("weight", d.operand(n[2], n[1]))
	d.set("bias", d.operand(n[2]))
}

func (d *draw) bilinear() {
	n := d.shape(4)
	d.set("input1", d.operand(n[0], n[1]))
	d.set("input2", d.operand(n[0], n[2]))
	d.set("weight", d.operand(n[3], n[1], n[2]))
	d.set("bias", d.operand(n[3]))
}

// trilinear draws the call that bilinear is decomposed to.
func (d *draw) trilinear() {
	n := d.shape(4)
	d.set("i1", d.operand(n[0], n[1]))
	d.set("i2", d.operand(n[3], n[1], n[2]))
	d.set("i3", d.operand(n[0], n[2]))
	for name, dims := range map[string][]int{"expand1": {1, 3}, "expand2": {0}, "expand3": {1, 2}, "sumdim": {2, 3}} {
		d.set(name, dims)
	}
}
