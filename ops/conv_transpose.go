package ops

import (
	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// A transposed convolution adds input i, times tap k, to output i*stride - padding + k*dilation. The outputs that
// have one remainder by the stride, a phase, therefore meet the same taps, and are an ordinary convolution with those.

// A phase is one such set of outputs, along one dimension.
type phase struct {
	first, outputs          int // the outputs are a stride apart
	firstTap, tapStep, taps int // in the flipped kernel
	padding, dilation       int // of the ordinary convolution
}

// phases returns the phases of a dimension that meet any tap, and whether they cover all its outputs.
func phases(outputs, kernel, stride, padding, dilation int) (list []phase, complete bool) {
	common := gcd(stride, dilation)
	step, covered := stride/common, 0
	for k := range min(kernel, step) {
		first := ((k*dilation-padding)%stride + stride) % stride
		if first >= outputs {
			continue
		}
		p := phase{first: first, outputs: (outputs-1-first)/stride + 1, tapStep: step, taps: (kernel-1-k)/step + 1}
		last := k + (p.taps-1)*step
		p.firstTap, p.padding, p.dilation = kernel-1-last, (last*dilation-padding-first)/stride, dilation/common
		list, covered = append(list, p), covered+p.outputs
	}
	return list, covered == outputs
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// transposedPositions returns the spatial sizes of a transposed convolution's result.
func (c *convolver) transposedPositions(outputPadding []int) (positions [3]int) {
	extra := perAxis("output_padding", outputPadding, c.dims, 0)
	for d, size := range perAxis("input", sizesOf(c.input)[c.input.Dim()-c.dims:], c.dims, 1) {
		if extra[d] >= max(c.Stride[d], c.Dilation[d]) {
			failf("output_padding", errArgument, "%d is not less than the stride or the dilation", extra[d])
		}
		positions[d] = (size-1)*c.Stride[d] - 2*c.Padding[d] + (c.kernel[d]-1)*c.Dilation[d] + extra[d] + 1
		if positions[d] < 1 {
			failf("padding", errShape, "%d leaves nothing of an input of sizes %v", c.Padding[d], c.input.Sizes())
		}
	}
	return positions
}

// transposed returns the transposed convolution.
func (c *convolver) transposed(s *Scope, outputPadding []int) *Tensor {
	e := on(s, c.input)
	positions := c.transposedPositions(outputPadding)
	out := c.result(s, c.weight.Size(0), c.weight.Size(1)*c.Groups, positions)
	if out.Numel() == 0 {
		return out
	}
	var axes [3][]phase
	gaps := false
	for d := range axes {
		var complete bool
		axes[d], complete = phases(positions[d], c.kernel[d], c.Stride[d], c.Padding[d], c.Dilation[d])
		gaps = gaps || !complete
	}
	if gaps {
		background := lower.Float(0, out.DType())
		if c.bias != nil {
			background = c.biasArg(e)
		}
		e.Store(lower.Identity, c.Out, background)
	}
	flipped := c.flippedWeight(e)
	for _, depth := range axes[0] {
		for _, row := range axes[1] {
			for _, column := range axes[2] {
				c.run(e, new(c.phaseJob(e, flipped, [3]phase{depth, row, column})))
			}
		}
	}
	return out
}

// phaseJob returns the job for the outputs that are in a phase of each dimension.
func (c *convolver) phaseJob(e lower.Engine, flipped backend.Operand, axes [3]phase) backend.Conv {
	job := backend.Conv{Groups: c.Groups, In: c.In, Weight: flipped, Out: c.Out}
	for d, p := range axes {
		job.Stride[d], job.Padding[d], job.Dilation[d] = 1, p.padding, p.dilation
		job.Weight = e.Step(job.Weight, 2+d, p.firstTap, p.taps, p.tapStep)
		job.Out = e.Step(job.Out, 2+d, p.first, p.outputs, c.Stride[d])
	}
	return job
}

// flippedWeight returns the weight as an ordinary convolution takes it:
// with the two kinds of channel swapped in each group, and its taps in reverse.
// Taps are outermost in memory, so those of a phase are whole matrices.
func (c *convolver) flippedWeight(e lower.Engine) backend.Operand {
	w := c.Weight
	inputs, outputs := w.Sizes[0]/c.Groups, w.Sizes[1]
	sizes := e.Concat([]int{c.Groups, outputs, inputs}, w.Sizes[2:])
	flipped := e.Operand(e.Empty(w.DType, sizes, stridesInOrder(sizes, []int{1, 0, 2, 5, 4, 3})))
	backward := []int{0, 0, 0, -w.Strides[2], -w.Strides[3], -w.Strides[4]}
	e.Store(atOffsets, flipped,
		lower.At(&c.Weight).Table([]int{inputs * w.Strides[0], w.Strides[1], w.Strides[0], 0, 0, 0}),
		lower.Index(tensor.Span(w.Sizes[2:], w.Strides[2:])-1, backward))
	sizes[1] *= c.Groups
	return lower.Restride(flipped, sizes[1:], flipped.Strides[1:])
}

//aten:conv conv_transpose1d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[1] stride=[1], SymInt[1] padding=[0], SymInt[1] output_padding=[0], SymInt groups=1, SymInt[1] dilation=[1]) -> Tensor
func convTranspose1d(s *Scope, input, weight, bias *Tensor,
	stride, padding, outputPadding, dilation []int, groups int,
) *Tensor {
	c := newConvolver(input, weight, bias, 1, stride, padding, dilation, groups)
	return c.transposed(s, outputPadding)
}

//aten:conv conv_transpose2d.input(Tensor input, Tensor weight, Tensor? bias=None, SymInt[2] stride=[1, 1], SymInt[2] padding=[0, 0], SymInt[2] output_padding=[0, 0], SymInt groups=1, SymInt[2] dilation=[1, 1]) -> Tensor
func convTranspose2d(s *Scope, input, weight, bias *Tensor,
	stride, padding, outputPadding, dilation []int, groups int,
) *Tensor {
	c := newConvolver(input, weight, bias, 2, stride, padding, dilation, groups)
	return c.transposed(s, outputPadding)
}

//aten:conv conv_transpose3d.input(Tensor input, Tensor weight, Tensor? bias=None, SymInt[3] stride=[1, 1, 1], SymInt[3] padding=[0, 0, 0], SymInt[3] output_padding=[0, 0, 0], SymInt groups=1, SymInt[3] dilation=[1, 1, 1]) -> Tensor
func convTranspose3d(s *Scope, input, weight, bias *Tensor,
	stride, padding, outputPadding, dilation []int, groups int,
) *Tensor {
	c := newConvolver(input, weight, bias, 3, stride, padding, dilation, groups)
	return c.transposed(s, outputPadding)
}
