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
	sumOfThree = lower.NewFormula(func(x []Expr) Expr { return x[0].Add(x[1]).Add(x[2]) })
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
	sizes, along := slices.Clone(in.Sizes), func(d int) []int { return slices.Insert(make([]int, 4), 2+d, 1) }
	for d := range 3 {
		n, m := in.Sizes[2+d], out.Sizes[2+d]
		taps := (n-1)/m + 1
		if n%m > 1 && m%n != 0 {
			taps++
		}
		job.Kernel[d], job.Stride[d], job.Dilation[d], sizes[2+d] = taps, taps, 1, m*taps
	}
	// offsets returns the offset of each tap of a plane that has the given strides.
	offsets := func(strides []int) *Tensor {
		var axes [3]lower.Arg
		for d := range axes {
			n, m := in.Sizes[2+d], out.Sizes[2+d]
			axes[d] = lower.In(e.MapNew(adaptiveTap, tensor.Int64, []int{m, job.Kernel[d]}, nil,
				lower.Index(0, []int{1, 0}), lower.Index(0, []int{0, 1}),
				lower.Int(n), lower.Int(m), lower.Int(strides[d]), lower.Flag(p.Max))).Strided(along(d)[2:])
		}
		return e.MapNew(sumOfThree, tensor.Int64, sizes[2:], nil, axes[:]...)
	}
	var strides []int
	if in.Strides[1] == 1 {
		strides = formatStrides(sizes, tensor.ChannelsLast3D)
	}
	dtype := in.DType
	if !p.Max {
		dtype = dtype.Wide()
		job.Out = e.Temp(dtype, out.Sizes...)
	}
	job.In = e.Operand(e.MapNew(atOffsets, dtype, sizes, strides,
		lower.From(in).Table([]int{in.Strides[0], in.Strides[1], 0, 0, 0}), lower.In(offsets(in.Strides[2:]))))
	e.Run(&job)
	if p.Max {
		positions := lower.In(offsets(tensor.AppendStrides(nil, in.Sizes[2:]))).Table(make([]int, 5))
		e.MapTo(atOffsets, []backend.Operand{p.Indices}, positions, lower.At(&p.Indices))
		return
	}
	args := []lower.Arg{lower.At(&job.Out)}
	for d := range 3 {
		args = append(args, lower.Index(0, along(d)), lower.Int(in.Sizes[2+d]), lower.Int(out.Sizes[2+d]))
	}
	e.MapTo(adaptiveMean, []backend.Operand{out}, args...)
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
