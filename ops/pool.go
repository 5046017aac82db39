package ops

import (
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// A pooler is one call of a pooling operator.
type pooler struct {
	backend.Pool
	dims   int
	self   *Tensor
	planar bool // the result is row-major, whatever the input's layout
}

// newPooler checks an input that has dims spatial dimensions, channels, and perhaps a batch.
func newPooler(self *Tensor, dims int) pooler {
	checkRank("self", self, dims+1, dims+2)
	if self.DType() == tensor.Bool {
		failf("self", errDType, "pooling of %v is not defined", tensor.Bool)
	}
	return pooler{dims: dims, self: self}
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

// results returns the new output and, if they are wanted, its indices. It sets the operands of the job.
func (p *pooler) results(s *Scope, positions [3]int, withIndices bool) (out, indices *Tensor) {
	e := on(s, p.self)
	sizes := append(append(make([]int, 0, 5), sizesOf(p.self)[:p.self.Dim()-p.dims]...), positions[3-p.dims:]...)
	var strides []int
	if !p.planar && len(sizes) == p.dims+2 {
		strides = suggestedStrides(s, p.self, sizes)
	}
	out = e.Empty(p.self.DType(), sizes, strides)
	if withIndices {
		indices = e.Empty(tensor.Int64, sizes, strides)
	}
	p.In = volumeOf(e, p.self, p.dims)
	p.Out = volumeOf(e, out, p.dims)
	p.Indices = volumeOf(e, indices, p.dims)
	return out, indices
}

// run runs the job. A window that is far larger than the input
// does not reach the backend, whose kernels may spend time and memory on every tap.
func (p *pooler) run(e lower.Engine) {
	for d, size := range p.In.Sizes[2:] {
		if reach := (p.Kernel[d]-1)*p.Dilation[d] + 1; reach > max(2*size, 32) {
			e.PoolByTables(&p.Pool)
			return
		}
	}
	e.Run(&p.Pool)
}

func maxPool(s *Scope, self *Tensor, dims int, kernelSize, stride, padding, dilation []int,
	ceilMode, withIndices bool,
) (out, indices *Tensor) {
	p := newPooler(self, dims)
	p.Max, p.planar = true, dims == 1 && !withIndices
	out, indices = p.results(s, p.place(kernelSize, stride, padding, dilation, ceilMode), withIndices)
	p.run(on(s, self))
	return out, indices
}

var noDilation = []int{1}

func avgPool(s *Scope, self *Tensor, dims int, kernelSize, stride, padding []int,
	ceilMode, countIncludePad bool, divisorOverride *int,
) *Tensor {
	p := newPooler(self, dims)
	p.CountPadding, p.Divisor, p.planar = countIncludePad, orElse(divisorOverride, 0), dims == 3
	if divisorOverride != nil && p.Divisor == 0 {
		failf("divisor_override", errArgument, "it is zero")
	}
	positions := p.place(kernelSize, stride, padding, noDilation, ceilMode)
	for d, size := range spatialSizes(self, dims) {
		if dims == 3 && size < p.Kernel[d] {
			failf("kernel_size", errShape, "%v is larger than sizes %v", slices.Clone(kernelSize), self.Sizes())
		}
	}
	out, _ := p.results(s, positions, false)
	p.run(on(s, self))
	return out
}

//aten:pool max_pool1d(Tensor self, int[1] kernel_size, int[1] stride=[], int[1] padding=[0], int[1] dilation=[1], bool ceil_mode=False) -> Tensor
func maxPool1d(s *Scope, self *Tensor, kernelSize, stride, padding, dilation []int, ceilMode bool) *Tensor {
	out, _ := maxPool(s, self, 1, kernelSize, stride, padding, dilation, ceilMode, false)
	return out
}

//aten:pool max_pool1d_with_indices(Tensor self, int[1] kernel_size, int[1] stride=[], int[1] padding=[0], int[1] dilation=[1], bool ceil_mode=False) -> (Tensor, Tensor)
func maxPool1dWithIndices(s *Scope, self *Tensor, kernelSize, stride, padding, dilation []int,
	ceilMode bool,
) (_, _ *Tensor) {
	return maxPool(s, self, 1, kernelSize, stride, padding, dilation, ceilMode, true)
}

//aten:pool avg_pool1d(Tensor self, int[1] kernel_size, int[1] stride=[], int[1] padding=[0], bool ceil_mode=False, bool count_include_pad=True) -> Tensor
func avgPool1d(s *Scope, self *Tensor, kernelSize, stride, padding []int,
	ceilMode, countIncludePad bool,
) *Tensor {
	return avgPool(s, self, 1, kernelSize, stride, padding, ceilMode, countIncludePad, nil)
}

//aten:pool max_pool2d(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, int[2] dilation=1, bool ceil_mode=False) -> Tensor
func maxPool2d(s *Scope, self *Tensor, kernelSize, stride, padding, dilation []int, ceilMode bool) *Tensor {
	out, _ := maxPool(s, self, 2, kernelSize, stride, padding, dilation, ceilMode, false)
	return out
}

//aten:pool max_pool2d_with_indices(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, int[2] dilation=1, bool ceil_mode=False) -> (Tensor, Tensor)
//aten:pool max_pool2d_with_indices.out(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, int[2] dilation=1, bool ceil_mode=False, *, Tensor(a!) out, Tensor(b!) indices) -> (Tensor(a!), Tensor(b!))
func maxPool2dWithIndices(s *Scope, self *Tensor, kernelSize, stride, padding, dilation []int,
	ceilMode bool,
) (_, _ *Tensor) {
	return maxPool(s, self, 2, kernelSize, stride, padding, dilation, ceilMode, true)
}

//aten:pool avg_pool2d(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor
//aten:pool avg_pool2d.out(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None, *, Tensor(a!) out) -> Tensor(a!)
func avgPool2d(s *Scope, self *Tensor, kernelSize, stride, padding []int,
	ceilMode, countIncludePad bool, divisorOverride *int,
) *Tensor {
	return avgPool(s, self, 2, kernelSize, stride, padding, ceilMode, countIncludePad, divisorOverride)
}

//aten:pool max_pool3d(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, int[3] dilation=1, bool ceil_mode=False) -> Tensor
func maxPool3d(s *Scope, self *Tensor, kernelSize, stride, padding, dilation []int, ceilMode bool) *Tensor {
	out, _ := maxPool(s, self, 3, kernelSize, stride, padding, dilation, ceilMode, false)
	return out
}

//aten:pool max_pool3d_with_indices(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, int[3] dilation=1, bool ceil_mode=False) -> (Tensor, Tensor)
//aten:pool max_pool3d_with_indices.out(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, int[3] dilation=1, bool ceil_mode=False, *, Tensor(a!) out, Tensor(b!) indices) -> (Tensor(a!), Tensor(b!))
func maxPool3dWithIndices(s *Scope, self *Tensor, kernelSize, stride, padding, dilation []int,
	ceilMode bool,
) (_, _ *Tensor) {
	return maxPool(s, self, 3, kernelSize, stride, padding, dilation, ceilMode, true)
}

//aten:pool avg_pool3d(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor
//aten:pool avg_pool3d.out(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None, *, Tensor(a!) out) -> Tensor(a!)
func avgPool3d(s *Scope, self *Tensor, kernelSize, stride, padding []int,
	ceilMode, countIncludePad bool, divisorOverride *int,
) *Tensor {
	return avgPool(s, self, 3, kernelSize, stride, padding, ceilMode, countIncludePad, divisorOverride)
}
