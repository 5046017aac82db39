package ops

import (
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// A pooler is one call of a pooling operator, with room for its job's layouts.
type pooler struct {
	backend.Pool
	dims    int
	self    *Tensor
	planar  bool // the result is row-major, whatever the input's layout
	volumes [3]volume
}

// newPooler checks an input that has dims spatial dimensions, channels, and perhaps a batch.
func newPooler(self *Tensor, dims int) *pooler {
	checkRank("self", self, dims+1, dims+2)
	if self.DType() == tensor.Bool {
		failf("self", errDType, "pooling of %v is not defined", tensor.Bool)
	}
	return &pooler{dims: dims, self: self}
}

// checkFilled fails if any of the last n dimensions of the input is empty.
func (p *pooler) checkFilled(n int) {
	if slices.Contains(sizesOf(p.self)[p.self.Dim()-n:], 0) {
		failf("self", errShape, "the last %d of sizes %v must not be 0", n, p.self.Sizes())
	}
}

// place checks and sets the window, and returns how many positions it has. An empty stride is the kernel's size.
func (p *pooler) place(kernelSize, stride, padding, dilation []int, ceilMode bool) [3]int {
	if len(stride) == 0 {
		stride = kernelSize
	}
	p.checkFilled(p.dims + 1)
	p.Kernel = perAxis("kernel_size", kernelSize, p.dims, 1)
	p.Window = newWindow(p.dims, stride, padding, dilation)
	for d, size := range p.Kernel {
		if p.Padding[d] > size/2 {
			failf("padding", errArgument, "%d is more than half of the kernel's size, %d", p.Padding[d], size)
		}
	}
	return windowPositions(&p.Window, spatialSizes(p.self, p.dims), p.Kernel, ceilMode)
}

// resultStrides returns the strides of a result: channels last if the input has a batch and resembles that.
func (p *pooler) resultStrides(s *Scope, sizes []int) []int {
	switch {
	case p.planar || p.self.Dim() == p.dims+1:
		return nil
	case p.dims > 1:
		return formatStrides(sizes, suggestedFormat(p.self))
	case !p.self.IsContiguous() && suggestedFormat(unsqueeze(s, p.self, 2)) == tensor.ChannelsLast:
		return stridesInOrder(sizes, []int{1, 2, 0})
	}
	return nil
}

// results returns the new output and, if they are wanted, its indices. It sets the operands of the job.
func (p *pooler) results(s *Scope, positions [3]int, withIndices bool) (out, indices *Tensor) {
	e := on(s, p.self)
	sizes := append(append(make([]int, 0, 5), sizesOf(p.self)[:p.self.Dim()-p.dims]...), positions[3-p.dims:]...)
	strides := p.resultStrides(s, sizes)
	out = e.Empty(p.self.DType(), sizes, strides)
	if withIndices {
		indices = e.Empty(tensor.Int64, sizes, strides)
	}
	p.In = p.volumes[0].of(e.Operand(p.self), p.dims)
	p.Out = p.volumes[1].of(e.Operand(out), p.dims)
	p.Indices = p.volumes[2].of(e.Operand(indices), p.dims)
	return out, indices
}

func maxPool(s *Scope, self *Tensor, dims int, kernelSize, stride, padding, dilation []int,
	ceilMode, withIndices bool,
) (out, indices *Tensor) {
	p := newPooler(self, dims)
	p.Max, p.planar = true, dims == 1 && !withIndices
	out, indices = p.results(s, p.place(kernelSize, stride, padding, dilation, ceilMode), withIndices)
	on(s, self).Run(&p.Pool)
	return out, indices
}

var noDilation = []int{1}

func avgPool(s *Scope, self *Tensor, dims int, kernelSize, stride, padding []int,
	ceilMode, countIncludePad bool, divisorOverride *int,
) *Tensor {
	p := newPooler(self, dims)
	if p.CountPadding, p.Divisor = countIncludePad, orElse(divisorOverride, 0); divisorOverride != nil && p.Divisor == 0 {
		failf("divisor_override", errArgument, "it is zero")
	}
	p.planar = dims == 3
	positions := p.place(kernelSize, stride, padding, noDilation, ceilMode)
	for d, size := range spatialSizes(self, dims) {
		if dims == 3 && size < p.Kernel[d] {
			failf("kernel_size", errShape, "%v is larger than an input of sizes %v", slices.Clone(kernelSize), self.Sizes())
		}
	}
	out, _ := p.results(s, positions, false)
	on(s, self).Run(&p.Pool)
	return out
}

// adaptivePool cuts each dimension into outputSize windows, which are as nearly equal as they can be.
func adaptivePool(s *Scope, self *Tensor, dims int, outputSize []int, takeMax bool) (out, indices *Tensor) {
	p := newPooler(self, dims)
	if p.Max, p.planar = takeMax, dims == 3; takeMax || dims == 3 {
		p.checkFilled(self.Dim() - 1)
	}
	p.checkFilled(dims)
	if len(outputSize) != dims {
		failf("output_size", errArgument, "want %d sizes, got %v", dims, slices.Clone(outputSize))
	}
	checkFloat("self", self.DType())
	positions, input := [3]int{1, 1, 1}, perAxis("self", sizesOf(self)[self.Dim()-dims:], dims, 1)
	perAxis("output_size", outputSize, dims, 0)
	copy(positions[3-dims:], outputSize)
	if out, indices = p.results(s, positions, takeMax); out.Numel() == 0 {
		return out, indices
	}

	e, regular := on(s, self), true
	for d, size := range input {
		// The windows are alike if they tile the input, or if there are only two.
		regular = regular && (size%positions[d] == 0 || positions[d] == 2 && size > 2)
		p.Stride[d], p.Kernel[d], p.Dilation[d] = size/positions[d], (size-1)/positions[d]+1, 1
	}
	switch {
	case !takeMax && positions == [3]int{1, 1, 1}:
		means := lower.Restride(p.Out, p.Out.Sizes[:2], p.Out.Strides[:2])
		e.Total(means, p.In.Sizes, float64(tensor.Numel(input[:])), lower.Identity, lower.From(p.In))
	case regular:
		e.Run(&p.Pool)
	default:
		e.AdaptivePool(&p.Pool)
	}
	return out, indices
}

//aten:pool max_pool1d(Tensor self, int[1] kernel_size, int[1] stride=[], int[1] padding=[0], int[1] dilation=[1], bool ceil_mode=False) -> Tensor
func maxPool1d(s *Scope, self *Tensor, kernelSize, stride, padding, dilation []int, ceilMode bool) *Tensor {
	out, _ := maxPool(s, self, 1, kernelSize, stride, padding, dilation, ceilMode, false)
	return out
}

//aten:pool max_pool1d_with_indices(Tensor self, int[1] kernel_size, int[1] stride=[], int[1] padding=[0], int[1] dilation=[1], bool ceil_mode=False) -> (Tensor, Tensor)
func maxPool1dWithIndices(s *Scope, self *Tensor, kernelSize, stride, padding, dilation []int, ceilMode bool) (_, _ *Tensor) {
	return maxPool(s, self, 1, kernelSize, stride, padding, dilation, ceilMode, true)
}

//aten:pool avg_pool1d(Tensor self, int[1] kernel_size, int[1] stride=[], int[1] padding=[0], bool ceil_mode=False, bool count_include_pad=True) -> Tensor
func avgPool1d(s *Scope, self *Tensor, kernelSize, stride, padding []int,
	ceilMode, countIncludePad bool,
) *Tensor {
	return avgPool(s, self, 1, kernelSize, stride, padding, ceilMode, countIncludePad, nil)
}

//aten:pool adaptive_avg_pool1d(Tensor self, int[1] output_size) -> Tensor
func adaptiveAvgPool1d(s *Scope, self *Tensor, outputSize []int) *Tensor {
	out, _ := adaptivePool(s, self, 1, outputSize, false)
	return out
}

//aten:pool adaptive_max_pool1d(Tensor self, int[1] output_size) -> (Tensor, Tensor)
func adaptiveMaxPool1d(s *Scope, self *Tensor, outputSize []int) (_, _ *Tensor) {
	return adaptivePool(s, self, 1, outputSize, true)
}

//aten:pool max_pool2d(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, int[2] dilation=1, bool ceil_mode=False) -> Tensor
func maxPool2d(s *Scope, self *Tensor, kernelSize, stride, padding, dilation []int, ceilMode bool) *Tensor {
	out, _ := maxPool(s, self, 2, kernelSize, stride, padding, dilation, ceilMode, false)
	return out
}

//aten:pool max_pool2d_with_indices(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, int[2] dilation=1, bool ceil_mode=False) -> (Tensor, Tensor)
//aten:pool max_pool2d_with_indices.out(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, int[2] dilation=1, bool ceil_mode=False, *, Tensor(a!) out, Tensor(b!) indices) -> (Tensor(a!), Tensor(b!))
func maxPool2dWithIndices(s *Scope, self *Tensor, kernelSize, stride, padding, dilation []int, ceilMode bool) (_, _ *Tensor) {
	return maxPool(s, self, 2, kernelSize, stride, padding, dilation, ceilMode, true)
}

//aten:pool avg_pool2d(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor
//aten:pool avg_pool2d.out(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None, *, Tensor(a!) out) -> Tensor(a!)
func avgPool2d(s *Scope, self *Tensor, kernelSize, stride, padding []int,
	ceilMode, countIncludePad bool, divisorOverride *int,
) *Tensor {
	return avgPool(s, self, 2, kernelSize, stride, padding, ceilMode, countIncludePad, divisorOverride)
}

//aten:pool adaptive_avg_pool2d(Tensor self, SymInt[2] output_size) -> Tensor
//aten:pool _adaptive_avg_pool2d(Tensor self, SymInt[2] output_size) -> Tensor
//aten:pool adaptive_avg_pool2d.out(Tensor self, SymInt[2] output_size, *, Tensor(a!) out) -> Tensor(a!)
func adaptiveAvgPool2d(s *Scope, self *Tensor, outputSize []int) *Tensor {
	out, _ := adaptivePool(s, self, 2, outputSize, false)
	return out
}

//aten:pool adaptive_max_pool2d(Tensor self, int[2] output_size) -> (Tensor, Tensor)
//aten:pool adaptive_max_pool2d.out(Tensor self, int[2] output_size, *, Tensor(a!) out, Tensor(b!) indices) -> (Tensor(a!), Tensor(b!))
func adaptiveMaxPool2d(s *Scope, self *Tensor, outputSize []int) (_, _ *Tensor) {
	return adaptivePool(s, self, 2, outputSize, true)
}

//aten:pool max_pool3d(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, int[3] dilation=1, bool ceil_mode=False) -> Tensor
func maxPool3d(s *Scope, self *Tensor, kernelSize, stride, padding, dilation []int, ceilMode bool) *Tensor {
	out, _ := maxPool(s, self, 3, kernelSize, stride, padding, dilation, ceilMode, false)
	return out
}

//aten:pool max_pool3d_with_indices(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, int[3] dilation=1, bool ceil_mode=False) -> (Tensor, Tensor)
//aten:pool max_pool3d_with_indices.out(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, int[3] dilation=1, bool ceil_mode=False, *, Tensor(a!) out, Tensor(b!) indices) -> (Tensor(a!), Tensor(b!))
func maxPool3dWithIndices(s *Scope, self *Tensor, kernelSize, stride, padding, dilation []int, ceilMode bool) (_, _ *Tensor) {
	return maxPool(s, self, 3, kernelSize, stride, padding, dilation, ceilMode, true)
}

//aten:pool avg_pool3d(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor
//aten:pool avg_pool3d.out(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None, *, Tensor(a!) out) -> Tensor(a!)
func avgPool3d(s *Scope, self *Tensor, kernelSize, stride, padding []int,
	ceilMode, countIncludePad bool, divisorOverride *int,
) *Tensor {
	return avgPool(s, self, 3, kernelSize, stride, padding, ceilMode, countIncludePad, divisorOverride)
}

//aten:pool adaptive_avg_pool3d(Tensor self, SymInt[3] output_size) -> Tensor
//aten:pool _adaptive_avg_pool3d(Tensor self, SymInt[3] output_size) -> Tensor
//aten:pool adaptive_avg_pool3d.out(Tensor self, SymInt[3] output_size, *, Tensor(a!) out) -> Tensor(a!)
func adaptiveAvgPool3d(s *Scope, self *Tensor, outputSize []int) *Tensor {
	out, _ := adaptivePool(s, self, 3, outputSize, false)
	return out
}

//aten:pool adaptive_max_pool3d(Tensor self, int[3] output_size) -> (Tensor, Tensor)
//aten:pool adaptive_max_pool3d.out(Tensor self, int[3] output_size, *, Tensor(a!) out, Tensor(b!) indices) -> (Tensor(a!), Tensor(b!))
func adaptiveMaxPool3d(s *Scope, self *Tensor, outputSize []int) (_, _ *Tensor) {
	return adaptivePool(s, self, 3, outputSize, true)
}
