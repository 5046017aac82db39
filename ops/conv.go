package ops

import (
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// A convolver is one call of a convolution.
type convolver struct {
	backend.Conv
	dims                int
	input, weight, bias *Tensor
	kernel              [3]int
}

// resultStrides returns the strides of a result with a batch: channels last if the weight or the input resembles that.
func (c *convolver) resultStrides(s *Scope, sizes []int) []int {
	strides := suggestedStrides(s, c.weight, sizes)
	if strides == nil && c.dims > 1 && c.input.Dim() == len(sizes) {
		return suggestedStrides(s, c.input, sizes)
	}
	return strides
}

// newConvolver checks what all convolutions have in common. The input may lack its batch dimension.
func newConvolver(input, weight, bias *Tensor, dims int, stride, padding, dilation []int, groups int) convolver {
	checkRank("input", input, dims+1, dims+2)
	checkRank("weight", weight, dims+2, dims+2)
	checkDType("weight", weight, input.DType())
	if input.DType() == tensor.Bool {
		failf("input", errDType, "convolutions of %v are not defined", tensor.Bool)
	}
	if groups <= 0 || weight.Size(0) < groups || weight.Size(0)%groups != 0 {
		failf("groups", errArgument, "a weight of sizes %v cannot be split into %d groups", weight.Sizes(), groups)
	}
	return convolver{
		Conv: backend.Conv{Window: newWindow(dims, stride, padding, dilation), Groups: groups},
		dims: dims, input: input, weight: weight, bias: bias, kernel: perAxis("weight", sizesOf(weight)[2:], dims, 1),
	}
}

// result checks the channels, and returns the new output. It sets the operands of the job.
func (c *convolver) result(s *Scope, inChannels, outChannels int, positions [3]int) *Tensor {
	e, channelDim := on(s, c.input), c.input.Dim()-c.dims-1
	if got := c.input.Size(channelDim); got != inChannels {
		failf("input", errShape, "it has %d channels, and a weight of sizes %v in %d groups takes %d",
			got, c.weight.Sizes(), c.Groups, inChannels)
	}
	checkSizes("bias", c.bias, outChannels)
	c.In = volumeOf(e, c.input, c.dims)
	if c.In.Sizes[0] > 0 && inChannels > 0 && c.input.Numel() == 0 {
		failf("input", errShape, "sizes %v are empty, and only the batch or the channels may be", c.input.Sizes())
	}
	if inChannels == 0 {
		outChannels = 0
	}
	sizes := append(append(make([]int, 0, 5), c.In.Sizes[0], outChannels), positions[3-c.dims:]...)
	strides := c.resultStrides(s, sizes)
	if channelDim == 0 {
		if sizes = sizes[1:]; strides != nil {
			strides = strides[1:]
		}
	}
	out := e.Empty(c.input.DType(), sizes, strides)
	c.Weight, c.Out = volumeOf(e, c.weight, c.dims), volumeOf(e, out, c.dims)
	return out
}

// biasArg returns the bias over the dimensions of the output.
// As in PyTorch, only some operators insist on its dtype, and the others convert it.
func (c *convolver) biasArg(e lower.Engine) lower.Arg {
	return lower.In(c.bias).As(c.input.DType()).Strided(e.Along(len(c.Out.Sizes), 1, c.bias.Stride(0)))
}

// run runs job, which writes all or part of the output, and adds the bias.
func (c *convolver) run(e lower.Engine, job *backend.Conv) {
	if c.bias == nil {
		e.Run(job)
	} else {
		e.RunThen(job, plus, c.biasArg(e))
	}
}

// forward returns the convolution at the given number of positions.
func (c *convolver) forward(s *Scope, positions [3]int) *Tensor {
	out := c.result(s, c.weight.Size(1)*c.Groups, c.weight.Size(0), positions)
	c.run(on(s, out), &c.Conv)
	return out
}

// plain returns the convolution at every position that fits the padded input.
func (c *convolver) plain(s *Scope) *Tensor {
	return c.forward(s, windowPositions(&c.Window, spatialSizes(c.input, c.dims), c.kernel, false))
}

// padded returns the convolution with padding that is given by name. An odd total has its extra element at the end.
func (c *convolver) padded(s *Scope, padding string) *Tensor {
	switch {
	case padding == "valid":
		return c.plain(s)
	case padding != "same":
		failf("padding", errArgument, `want "valid" or "same", got %q`, padding)
	case c.Stride != [3]int{1, 1, 1}:
		failf("stride", errArgument, `"same" padding needs a stride of 1, got %v`, slices.Clone(c.Stride[3-c.dims:]))
	}
	for d, size := range c.kernel {
		c.Padding[d] = (size - 1) * c.Dilation[d] / 2
	}
	return c.forward(s, spatialSizes(c.input, c.dims))
}

//aten:conv convolution(Tensor input, Tensor weight, Tensor? bias, SymInt[] stride, SymInt[] padding, SymInt[] dilation, bool transposed, SymInt[] output_padding, SymInt groups) -> Tensor
//aten:conv convolution.out(Tensor input, Tensor weight, Tensor? bias, SymInt[] stride, SymInt[] padding, SymInt[] dilation, bool transposed, SymInt[] output_padding, SymInt groups, *, Tensor(a!) out) -> Tensor(a!)
//aten:conv convolution_overrideable(Tensor input, Tensor weight, Tensor? bias, SymInt[] stride, SymInt[] padding, SymInt[] dilation, bool transposed, SymInt[] output_padding, SymInt groups) -> Tensor
func convolution(s *Scope, input, weight, bias *Tensor, stride, padding, dilation []int,
	transposed bool, outputPadding []int, groups int,
) *Tensor {
	checkRank("weight", weight, 3, 5)
	checkRank("input", input, weight.Dim(), weight.Dim())
	c := newConvolver(input, weight, bias, weight.Dim()-2, stride, padding, dilation, groups)
	if transposed {
		return c.transposed(s, outputPadding)
	}
	perAxis("output_padding", outputPadding, c.dims, 0)
	return c.plain(s)
}

// rawConvolution ignores its last arguments, which choose among the algorithms of cuDNN.
//
//aten:composite _convolution(Tensor input, Tensor weight, Tensor? bias, SymInt[] stride, SymInt[] padding, SymInt[] dilation, bool transposed, SymInt[] output_padding, SymInt groups, bool benchmark, bool deterministic, bool cudnn_enabled, bool allow_tf32) -> Tensor
func rawConvolution(s *Scope, input, weight, bias *Tensor, stride, padding, dilation []int,
	transposed bool, outputPadding []int, groups int, benchmark, deterministic, allowTF32 bool,
) *Tensor {
	return s.Convolution(input, weight, bias, stride, padding, dilation, transposed, outputPadding, groups)
}

var noPadding = []int{0}

//aten:conv conv1d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[1] stride=[1], SymInt[1] padding=[0], SymInt[1] dilation=[1], SymInt groups=1) -> Tensor
func conv1d(s *Scope, input, weight, bias *Tensor, stride, padding, dilation []int, groups int) *Tensor {
	checkDType("bias", bias, input.DType())
	c := newConvolver(input, weight, bias, 1, stride, padding, dilation, groups)
	return c.plain(s)
}

//aten:conv conv1d.padding(Tensor input, Tensor weight, Tensor? bias=None, SymInt[1] stride=[1], str padding="valid", SymInt[1] dilation=[1], SymInt groups=1) -> Tensor
func conv1dPadding(s *Scope, input, weight, bias *Tensor, stride, dilation []int, padding string, groups int) *Tensor {
	c := newConvolver(input, weight, bias, 1, stride, noPadding, dilation, groups)
	return c.padded(s, padding)
}

//aten:conv conv2d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[2] stride=[1, 1], SymInt[2] padding=[0, 0], SymInt[2] dilation=[1, 1], SymInt groups=1) -> Tensor
func conv2d(s *Scope, input, weight, bias *Tensor, stride, padding, dilation []int, groups int) *Tensor {
	checkDType("bias", bias, input.DType())
	c := newConvolver(input, weight, bias, 2, stride, padding, dilation, groups)
	return c.plain(s)
}

//aten:conv conv2d.padding(Tensor input, Tensor weight, Tensor? bias=None, SymInt[2] stride=[1, 1], str padding="valid", SymInt[2] dilation=[1, 1], SymInt groups=1) -> Tensor
func conv2dPadding(s *Scope, input, weight, bias *Tensor, stride, dilation []int, padding string, groups int) *Tensor {
	c := newConvolver(input, weight, bias, 2, stride, noPadding, dilation, groups)
	return c.padded(s, padding)
}

//aten:conv conv3d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[3] stride=[1, 1, 1], SymInt[3] padding=[0, 0, 0], SymInt[3] dilation=[1, 1, 1], SymInt groups=1) -> Tensor
func conv3d(s *Scope, input, weight, bias *Tensor, stride, padding, dilation []int, groups int) *Tensor {
	checkDType("bias", bias, input.DType())
	c := newConvolver(input, weight, bias, 3, stride, padding, dilation, groups)
	return c.plain(s)
}

//aten:conv conv3d.padding(Tensor input, Tensor weight, Tensor? bias=None, SymInt[3] stride=[1, 1, 1], str padding="valid", SymInt[3] dilation=[1, 1, 1], SymInt groups=1) -> Tensor
func conv3dPadding(s *Scope, input, weight, bias *Tensor, stride, dilation []int, padding string, groups int) *Tensor {
	c := newConvolver(input, weight, bias, 3, stride, noPadding, dilation, groups)
	return c.padded(s, padding)
}
