package ops

import (
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// Adaptive pooling cuts n elements into m windows. Window i goes from i*n/m, rounded down, up to (i+1)*n/m, rounded up.

func adaptivePool(s *Scope, self *Tensor, dims int, outputSize []int, takeMax bool) (out, indices *Tensor) {
	p := newPooler(self, dims)
	defer poolers.put(p)
	if p.Max, p.planar = takeMax, dims == 3; takeMax || dims == 3 {
		p.checkFilled(self.Dim() - 1)
	}
	p.checkFilled(dims)
	checkFloat("self", self.DType())
	if len(outputSize) != dims {
		failf("output_size", errArgument, "want %d sizes, got %v", dims, slices.Clone(outputSize))
	}
	perAxis("output_size", outputSize, dims, 0)
	windows, input := [3]int{1, 1, 1}, perAxis("self", sizesOf(self)[self.Dim()-dims:], dims, 1)
	copy(windows[3-dims:], outputSize)
	if out, indices = p.results(s, windows, takeMax); out.Numel() == 0 {
		return out, indices
	}
	switch e := on(s, self); {
	case !takeMax && windows == [3]int{1, 1, 1}:
		means := lower.Restride(p.Out, p.Out.Sizes[:2], p.Out.Strides[:2])
		e.Total(means, p.In.Sizes, float64(tensor.Numel(input[:])), lower.Identity, lower.At(&p.In))
	case p.slide(input, windows):
		e.Run(&p.Pool)
	case !takeMax && worthSeparating(input, windows, self.Numel()):
		separableMeans(e, p.Out, p.In)
	default:
		e.AdaptivePool(&p.Pool)
	}
	return out, indices
}

// slide sets the job's window, and reports whether that gives the adaptive ones.
// It does if n is a multiple of m, or one away from one.
func (p *pooler) slide(input, windows [3]int) bool {
	for d, n := range input {
		m := windows[d]
		switch p.Dilation[d] = 1; n % m {
		case 0, 1:
			p.Stride[d], p.Kernel[d] = n/m, (n-1)/m+1
		case m - 1:
			p.Stride[d], p.Kernel[d], p.Padding[d] = n/m+1, n/m+2, 1
		default:
			return false
		}
	}
	return !slices.Contains(p.Stride[:], 0)
}

// worthSeparating reports whether an input of numel elements pays for the jobs of [separableMeans].
func worthSeparating(input, windows [3]int, numel int) bool {
	const elementsPerJob = 256
	jobs := 0
	for d, m := range windows {
		jobs += m / gcd(input[d], m)
	}
	return jobs <= numel/elementsPerJob
}

// separableMeans averages along one dimension after another. Along each, the windows repeat with
// a period, and those that are a whole number of periods apart are a strided view for one reduction.
func separableMeans(e lower.Engine, out, in backend.Operand) {
	for d := 2; d < len(in.Sizes); d++ {
		n, m := in.Sizes[d], out.Sizes[d]
		if n == m {
			continue
		}
		next := out
		if !slices.Equal(in.Sizes[d+1:], out.Sizes[d+1:]) {
			sizes := slices.Clone(in.Sizes)
			sizes[d] = m
			var strides []int
			if in.Strides[1] == 1 {
				strides = formatStrides(sizes, tensor.ChannelsLast3D)
			}
			next = e.Operand(e.Empty(in.DType.Wide(), sizes, strides))
		}
		repeats := gcd(n, m)
		for i := range m / repeats {
			first, end := i*n/m, ((i+1)*n-1)/m+1
			windows := lower.Insert(lower.Step(in, d, first, repeats, n/repeats), len(in.Sizes), end-first)
			windows.Strides[len(in.Sizes)] = in.Strides[d]
			means := lower.Step(next, d, i, repeats, m/repeats)
			e.Total(means, windows.Sizes, float64(end-first), lower.Identity, lower.From(windows))
		}
		in = next
	}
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
