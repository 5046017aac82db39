package vulkan

import (
	"math"
	"slices"

	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// The dimensions of a convolution's space.
const (
	convImage = iota
	convGroup
	convColumn   // an output channel within its group
	convPosition // the first of three
	convDepth    = convPosition + 3
)

// maxUnrolledTaps is the widest kernel for which direct.comp has straight code.
const maxUnrolledTaps = 7

// Conv implements [backend.Convolver], as a product that reads the input through its window.
func (d *Device) Conv(job *backend.Conv) error {
	in, weight := job.In, job.Weight
	if !d.takes(in.DType, tensor.Numel(weight.Sizes[1:]), &job.Epilogue) || !addressable(job) {
		return backend.ErrDeclined
	}
	if weight.Packed {
		weight = packedWeight(job)
	} else if !evenDepth(&weight) {
		memory, err := d.relay(&weight, weightOrder(job)...)
		if err != nil {
			return err
		}
		defer d.release(memory)
	}
	taps := tensor.Numel(weight.Sizes[2:])
	uses := taps * weight.Sizes[0] / job.Groups
	if weight.Sizes[1]%8 == 0 && taps > 1 && !inPackets(&in, 1) && d.worthCopying(&in, uses) {
		memory, err := d.relay(&in, depthOrder...)
		if err != nil {
			return err
		}
		defer d.release(memory)
	}
	p := convProduct(job, &in, &weight)
	defer p.free()
	if isDirect(job) && !factsOf(p.program).double {
		p.join(columnAxis, convGroup)
		p.atLeast(columnAxis, convColumn)
		return d.sizedFor(p).convolveDirectly(p)
	}
	p.atLeast(columnAxis, convColumn)
	p.join(batchAxis, convGroup)
	if !p.window.overhangs() && taps == 1 {
		p.window = nil
	}
	return d.multiply(p)
}

// addressable reports whether window.glsl can count a job's positions, and the offsets within an image, in 32 bits.
func addressable(job *backend.Conv) bool {
	const limit = math.MaxInt32 / 2
	for dim, stride := range job.Stride {
		reach := float64(stride) * float64(job.Out.Sizes[2+dim])
		reach += float64(job.Dilation[dim]) * float64(job.Weight.Sizes[2+dim])
		if reach+math.Abs(float64(job.Padding[dim])) > limit || job.In.Sizes[2+dim] > limit {
			return false
		}
	}
	from := flag(tensor.Numel(job.Weight.Sizes[1:]) > 1) // see launchProduct, which needs a depth to mark a long space
	return tensor.Span(job.In.Sizes[from:], job.In.Strides[from:]) < math.MaxInt32 &&
		job.Out.Sizes[0]*tensor.Numel(job.Out.Sizes[2:]) < math.MaxInt32
}

// isDirect reports whether a job suits direct.comp. That depends only on its weights.
func isDirect(job *backend.Conv) bool {
	const mostPairs, mostDepth = 16, 1024 // of a group: input channels times output channels, and taps times the first
	sizes := job.Weight.Sizes
	return job.Groups > 1 && sizes[0]/job.Groups*sizes[1] <= mostPairs && tensor.Numel(sizes[1:]) <= mostDepth &&
		job.Weight.DType.Wide() == tensor.Float32
}

// depthStrideOf returns the stride of weights along the fastest of their channels and taps.
func depthStrideOf(weight *backend.Operand) int {
	for _, dim := range depthOrder {
		if weight.Sizes[dim] > 1 {
			return weight.Strides[dim]
		}
	}
	return 1
}

// depthOrder has the dimensions of weights that make up the depth, fastest first.
var depthOrder = []int{1, 4, 3, 2}

// evenDepth reports whether one stride takes weights along the depth.
func evenDepth(weight *backend.Operand) bool {
	stride := depthStrideOf(weight)
	for _, dim := range depthOrder {
		if weight.Sizes[dim] > 1 && weight.Strides[dim] != stride {
			return false
		}
		stride *= weight.Sizes[dim]
	}
	return true
}

// convProduct returns the product of a job, with in and weight for its own. The groups are on no axis yet.
func convProduct(job *backend.Conv, in, weight *backend.Operand) *product {
	columns, positions := weight.Sizes[0]/job.Groups, [3]int(job.Out.Sizes[2:])
	sizes := []int{
		in.Sizes[0], job.Groups, columns, positions[0], positions[1], positions[2], tensor.Numel(weight.Sizes[1:]),
	}
	p := newProduct(sizes, in, weight, &job.Out, &job.Epilogue, func(s []int) []int {
		return []int{s[0], s[1] * columns, s[1], s[2], s[3], s[4]}
	})
	w := &window{
		Window: job.Window, in: in, kernel: [3]int(weight.Sizes[2:]), positions: positions, channels: weight.Sizes[1],
	}
	p.window = w
	p.views[productB].strides = []int{
		convGroup: weight.Strides[0] * columns, convColumn: weight.Strides[0], convDepth: depthStrideOf(weight),
	}
	strides := make([]int, len(sizes))
	strides[convGroup] = in.Strides[1] * w.channels
	if tensor.Numel(w.kernel[:]) == 1 && !w.overhangs() && !isDirect(job) {
		strides[convImage], strides[convDepth] = in.Strides[0], in.Strides[1]
		for dim, stride := range job.Stride {
			strides[convPosition+dim] = in.Strides[2+dim] * stride
		}
	}
	p.views[productA].strides = strides
	p.join(columnAxis, convColumn)
	for _, dim := range [...]int{convPosition + 2, convPosition + 1, convPosition, convImage} {
		p.join(rowAxis, dim)
	}
	p.atLeast(rowAxis, convImage)
	return p
}

// convolveDirectly runs a product whose groups are among its columns.
func (d *Device) convolveDirectly(p *product) error {
	const slowdown = 16 // since it loads both factors of every product
	results := min(d.maxItems, d.maxMadds/slowdown/p.work())
	return p.pieces(columnAxis, results, func(int) error {
		return p.pieces(rowAxis, results/p.count(columnAxis), func(first int) error {
			p.window.firstRow = first
			plan, axis := d.lanesFor(p, 8)
			packets := axis == columnAxis && !plan.spread && p.window.channels == 1 && p.window.aligned(plan.lanes) &&
				p.accessFor(&p.views[productA], axis, plan.lanes) == packed &&
				p.accessFor(&p.views[productB], axis, plan.lanes) == packed
			if !packets {
				plan, axis = d.lanesFor(p, 1+flag(p.depth() < 16))
			}
			neighbours := ceilDiv(p.count(axis), plan.lanes)
			l := d.launchProduct(p, &plan, axis)
			l.extra(neighbours, int(multiplier(neighbours)))
			l.specialize(0, 0, 0) // the constants of grid.glsl
			plan.extras = p.window.describe(l, p.total() <= d.small || slices.Max(p.window.kernel[:]) > maxUnrolledTaps)
			l.specialize(flag(packets))
			return runProduct(l, p, &plan, "direct", api.Grid(int64(ceilDiv(neighbours*p.count(1-axis), l.group))))
		})
	})
}
