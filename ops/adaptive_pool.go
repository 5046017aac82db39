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
		p.evenOut(e)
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

// adaptiveWindow returns where window i of m starts and ends among n elements.
func adaptiveWindow(i, n, m Expr) (first, end Expr) {
	scaled := i.Mul(n)
	return scaled.Div(m), scaled.Add(n).Add(m).Sub(n.Const(1)).Div(m)
}

var (
	// adaptiveTap takes a window, a tap, n, m, a stride, and whether a short window repeats its last tap
	// or has a gap there. It gives the tap's offset.
	adaptiveTap = lower.NewFormula(func(x []Expr) Expr {
		first, end := adaptiveWindow(x[0], x[2], x[3])
		at := first.Add(x[1])
		if lower.FlagOf(x[5]) {
			return at.Min(end.Sub(at.Const(1))).Mul(x[4])
		}
		return at.Lt(end).Select(at.Mul(x[4]), at.Const(nowhere))
	})
	sumOfAll = lower.NewFormula(func(x []Expr) Expr {
		total := x[0]
		for _, term := range x[1:] {
			total = total.Add(term)
		}
		return total
	})
	// adaptiveMean takes a sum, and then a window, n and m for each dimension.
	adaptiveMean = lower.NewFormula(func(x []Expr) Expr {
		mean := x[0]
		for axis := range slices.Chunk(x[1:], 3) {
			first, end := adaptiveWindow(axis[0], axis[1], axis[2])
			mean = mean.Div(end.Sub(first).Cast(mean.Type()))
		}
		return mean
	})
)

// evenOut serves windows of any lengths. It lays their taps side by side, each window as long
// as the longest, for an ordinary job. Repeating a tap changes no maximum, and a gap no sum.
func (p *pooler) evenOut(e lower.Engine) {
	in, out, job := p.In, p.Out, backend.Pool{Max: p.Max, Divisor: 1, Out: p.Out, Indices: p.Indices}
	sizes, axes := e.List(in.Sizes...), make([]int, 0, 3) // axes leaves out dimensions of one element
	for d := range 3 {
		n, m := in.Sizes[2+d], out.Sizes[2+d]
		taps := (n-1)/m + 1
		if n%m > 1 && m%n != 0 {
			taps++
		}
		if job.Kernel[d], job.Stride[d], job.Dilation[d], sizes[2+d] = taps, taps, 1, m*taps; m*taps > 1 {
			axes = append(axes, 2+d)
		}
	}
	dtype, offsets := in.DType, p.tapOffsets(e, sizes, axes, in.Strides)
	if !p.Max {
		dtype = dtype.Wide()
		job.Out = e.Temp(dtype, out.Sizes...)
	}
	job.In = e.Operand(e.Empty(dtype, sizes, volumeStrides(sizes, in)))
	e.Store(atOffsets, job.In, lower.At(&in).Table([]int{in.Strides[0], in.Strides[1], 0, 0, 0}), lower.At(&offsets))
	e.Run(&job)
	if p.Max {
		if !tensor.IsContiguous(in.Sizes[2:], in.Strides[2:]) {
			offsets = p.tapOffsets(e, sizes, axes, e.RowMajor(in.Sizes))
		}
		e.Store(atOffsets, p.Indices, lower.At(&offsets).Table(e.Ints(len(sizes))), lower.At(&p.Indices))
		return
	}
	args := append(make([]lower.Arg, 0, 10), e.From(job.Out))
	for _, d := range axes {
		args = append(args, lower.Index(0, e.Along(len(sizes), d, 1)), lower.Int(in.Sizes[d]), lower.Int(out.Sizes[d]))
	}
	e.Store(adaptiveMean, out, args...)
}

// tapOffsets returns the offset, by the given strides, of each tap in a plane of evened-out windows.
func (p *pooler) tapOffsets(e lower.Engine, sizes, axes, strides []int) backend.Operand {
	var table *Tensor
	terms := make([]lower.Arg, 0, 3)
	for _, d := range axes {
		n, m := p.In.Sizes[d], p.Out.Sizes[d]
		table = e.MapNew(adaptiveTap, tensor.Int64, []int{m, sizes[d] / m}, nil,
			lower.Index(0, []int{1, 0}), lower.Index(0, []int{0, 1}),
			lower.Int(n), lower.Int(m), lower.Int(strides[d]), lower.Flag(p.Max))
		terms = append(terms, lower.In(table).Strided(e.Along(3, d-2, 1)))
	}
	if len(terms) > 1 {
		table = e.MapNew(sumOfAll, tensor.Int64, sizes[2:], nil, terms...)
	}
	return e.Reshape(e.Operand(table), sizes[2:]...)
}

// volumeStrides returns strides for a temporary that has its channels last if like does. Nil means row-major.
func volumeStrides(sizes []int, like backend.Operand) []int {
	if like.Strides[1] != 1 {
		return nil
	}
	return formatStrides(sizes, tensor.ChannelsLast3D)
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
			sizes := e.List(in.Sizes...)
			sizes[d] = m
			next = e.Operand(e.Empty(in.DType.Wide(), sizes, volumeStrides(sizes, in)))
		}
		repeats := gcd(n, m)
		for i := range m / repeats {
			first, end := i*n/m, ((i+1)*n-1)/m+1
			windows := e.Insert(e.Step(in, d, first, repeats, n/repeats), len(in.Sizes), end-first)
			windows.Strides[len(in.Sizes)] = in.Strides[d]
			means := e.Step(next, d, i, repeats, m/repeats)
			e.Total(means, windows.Sizes, float64(end-first), lower.Identity, e.From(windows))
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
