package matrix

import (
	"math"
	"slices"
	"testing"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/hostmem"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

func (t trial) layout() []int { return oneOf(t, nil, []int{0, 2, 3, 4, 1}) }

// window returns a kernel and its placement, with the sizes of an input and an output that suit them.
func (t trial) window(pooling bool) (w backend.Window, kernel, in, out [3]int) {
	rank, common := oneOf(t, 1, 2, 2, 2, 3), oneOf(t, 0, 0, 1, 3)
	for d := range 3 {
		w.Stride[d], w.Dilation[d], kernel[d], in[d], out[d] = 1, 1, 1, 1, 1
		if d < 3-rank {
			continue
		}
		if kernel[d], w.Padding[d] = common, common/2; common == 0 {
			kernel[d], w.Stride[d], w.Dilation[d] = t.size(7), oneOf(t, 1, 1, 2, 3), oneOf(t, 1, 1, 1, 2, 9)
			w.Padding[d] = oneOf(t, 0, 0, 1, 3, -1)
		}
		if pooling {
			w.Padding[d] = max(min(w.Padding[d], kernel[d]/2), 0)
		}
		out[d] = t.size([]int{0, 1200, 60, 12}[rank])
		// The last window may stop short of the end, or pass it.
		spanned := (out[d]-1)*w.Stride[d] + (kernel[d]-1)*w.Dilation[d] + 1
		in[d] = max(spanned-2*w.Padding[d]+oneOf(t, 0, 0, 0, 0, 1, -1), 1)
	}
	return w, kernel, in, out
}

// eachTap visits the taps of an output's row-major position, with their
// row-major positions in the input or -1, and whether they are within the padding.
func eachTap(w *backend.Window, kernel, in, out []int, output int, visit func(tap, position int, padded bool)) {
	for tap := range tensor.Numel(kernel) {
		position, scale, inside, padded := 0, 1, true, true
		for d, o, k := 2, output, tap; d >= 0; d, o, k = d-1, o/out[d], k/kernel[d] {
			at := o%out[d]*w.Stride[d] - w.Padding[d] + k%kernel[d]*w.Dilation[d]
			inside, padded = inside && at >= 0 && at < in[d], padded && at < in[d]+w.Padding[d]
			position, scale = position+at*scale, scale*in[d]
		}
		if !inside {
			position = -1
		}
		visit(tap, position, padded)
	}
}

func plainConv(job *backend.Conv) []float64 {
	in, weight, out := valuesOf(&job.In), valuesOf(&job.Weight), make([]float64, tensor.Numel(job.Out.Sizes))
	filters, channels, kernel := job.Weight.Sizes[0], job.Weight.Sizes[1], job.Weight.Sizes[2:]
	inputs, outputs, taps := tensor.Numel(job.In.Sizes[2:]), tensor.Numel(job.Out.Sizes[2:]), tensor.Numel(kernel)
	for output := range outputs {
		eachTap(&job.Window, kernel, job.In.Sizes[2:], job.Out.Sizes[2:], output, func(tap, position int, _ bool) {
			for plane := 0; position >= 0 && plane < len(out)/outputs; plane++ {
				first, row := plane/(filters/job.Groups)*channels, plane%filters*channels
				for c := range channels {
					out[plane*outputs+output] += in[(first+c)*inputs+position] * weight[(row+c)*taps+tap]
				}
			}
		})
	}
	return out
}

func TestConv(t *testing.T) {
	trials(t, 600, func(t trial) {
		var (
			job                      backend.Conv
			kernel, in, out          [3]int
			batch, channels, filters int
		)
		for cost := math.MaxInt; cost > 60_000; {
			job.Window, kernel, in, out = t.window(false)
			batch, job.Groups, channels, filters = oneOf(t, 1, 2, 5), oneOf(t, 1, 1, 2, 3), t.size(700), t.size(200)
			if t.oneIn(6) {
				job.Groups, channels, filters = t.size(300), 1, oneOf(t, 1, 1, 1, 2)
			}
			outputs, depth := batch*tensor.Numel(out[:]), channels*tensor.Numel(kernel[:])
			cost = job.Groups * (batch*channels*tensor.Numel(in[:]) + filters*(depth+3*outputs+outputs*depth/32))
		}
		dtype, layout := t.numberType(), t.layout()
		job.In = t.input(dtype, append([]int{batch, job.Groups * channels}, in[:]...), layout, t.someOf(5, 30)...)
		job.Weight = t.input(dtype, append([]int{job.Groups * filters, channels}, kernel[:]...), t.layout())
		job.Out, job.Epilogue = t.output(dtype, append([]int{batch, job.Groups * filters}, out[:]...),
			oneOf(t, layout, t.layout()))
		t.checkConv(job, 0)
	})
}

func TestDepthwiseLines(t *testing.T) {
	trials(t, 90, func(t trial) {
		job := backend.Conv{Window: square(3, oneOf(t, 1, 2)), Groups: 1 + t.size(150)}
		job.Padding[1], job.Padding[2] = t.IntN(3), oneOf(t, 1, 1, 0, 2)
		height, dtype, channelsLast := oneOf(t, 3, 3, 2, 1), t.floatType(), []int{0, 2, 3, 4, 1}
		in := []int{oneOf(t, 1, 2), job.Groups, 1, 2 + t.size(6), 5 + t.IntN(20)}
		out := []int{in[0], in[1], 1,
			(in[3]+2*job.Padding[1]-height)/job.Stride[1] + 1, (in[4]+2*job.Padding[2]-3)/job.Stride[2] + 1}
		job.In, job.Weight = t.input(dtype, in, channelsLast), t.input(dtype, []int{job.Groups, 1, 1, height, 3}, nil)
		if job.Out, job.Epilogue = t.output(dtype, out, channelsLast); t.oneIn(2) {
			job.Epilogue = t.batchNorm(dtype.Wide(), &job.Out)
		}
		t.checkConv(job, 0)
	})
}

// batchNorm returns an epilogue that scales and shifts each channel, and clamps the result.
func (t trial) batchNorm(dtype tensor.DType, out *backend.Operand) backend.Epilogue {
	var b expr.Builder
	x := b.Input(dtype).Load().Mul(b.Input(dtype).Load()).Add(b.Input(dtype).Load())
	b.Store(x.Max(x.Const(0)).Min(x.Const(6)), out.DType)
	perChannel := func() backend.Operand { return t.input(dtype, out.Sizes, nil, 0, 2, 3, 4) }
	return backend.Epilogue{Program: b.Program(), In: []backend.Operand{{}, perChannel(), perChannel()}}
}

func (t trial) checkConv(job backend.Conv, tolerance float64) {
	t.Logf("%+v, In %v%v, Weight %v%v, Out %v",
		job.Window, job.In.Sizes, job.In.Strides, job.Weight.Sizes, job.Weight.Strides, job.Out.Strides)
	want := t.finished(plainConv(&job), job.In.DType, &job.Out, job.Epilogue)
	t.onEverySet(func() {
		succeed(t, Conv(&job, 0))
		t.expect(&job.Out, want, tolerance)
		if packed := job; t.pack(&packed, &packed.Weight) {
			succeed(t, Conv(&packed, 0))
			t.expect(&job.Out, want, tolerance)
		}
	})
}

func magnitudes(o *backend.Operand) backend.Operand {
	values, i := valuesOf(o), -1
	return dense(o.DType, func() float64 { i++; return math.Abs(values[i]) }, o.Sizes...)
}

func TestWinograd(t *testing.T) {
	trials(t, 24, func(t trial) {
		job := backend.Conv{Window: square(3, 1), Groups: oneOf(t, 1, 1, 2)}
		kernel := []int{oneOf(t, 1, 1, 2), oneOf(t, 3, 3, 1), 3}
		job.Padding[1], job.Padding[2] = oneOf(t, 1, 0, 2)*(kernel[1]/3), oneOf(t, 1, 0, -1)
		for job.Out.Sizes == nil || !suitsWinograd(&job) || tensor.Numel(job.Out.Sizes)*job.Weight.Sizes[1] > 1.2e6 {
			job.Out.Sizes = []int{oneOf(t, 1, 3), job.Groups * t.size(300), oneOf(t, 1, 1, 2), t.size(40), t.size(200)}
			job.Weight.DType, job.Weight.Sizes = t.floatType(), append([]int{job.Out.Sizes[1], t.size(600)}, kernel...)
		}
		dtype, out := job.Weight.DType, job.Out.Sizes
		in := []int{out[0], job.Groups * job.Weight.Sizes[1]}
		for d, taps := range kernel {
			in = append(in, out[2+d]+taps-1-2*job.Padding[d])
		}
		job.In, job.Weight = t.input(dtype, in, t.layout()), t.input(dtype, job.Weight.Sizes, t.layout())
		job.Out, job.Epilogue = t.output(dtype, out, t.layout())
		tolerance := 0.0
		switch t.IntN(4) {
		case 0:
			dtype.Store(hostmem.Bytes(job.In.Block), oneOf(t, positions(&job.In)...), tensor.FloatScalar(math.Inf(1)))
		case 1: // as for any sum of products: within two epsilons of the largest sum of absolute terms
			fill(&job.In, t.NormFloat64)
			fill(&job.Weight, t.NormFloat64)
			job.Out, job.Epilogue = t.blank(dtype.Wide(), out, nil), backend.Epilogue{}
			absolute := job
			absolute.In, absolute.Weight = magnitudes(&job.In), magnitudes(&job.Weight)
			tolerance = 0x1p-22 * slices.Max(plainConv(&absolute))
		}
		t.checkConv(job, tolerance)
	})
}

func plainPool(job *backend.Pool) (out, indices []float64) {
	in, inputs, outputs := valuesOf(&job.In), tensor.Numel(job.In.Sizes[2:]), tensor.Numel(job.Out.Sizes[2:])
	least, _ := job.In.DType.Limits()
	if job.In.DType.IsFloat() {
		least = tensor.FloatScalar(math.Inf(-1))
	}
	for i := range tensor.Numel(job.Out.Sizes) {
		sum, count, best, index := 0.0, 0, least.Float(), -1
		visit := func(_, at int, padded bool) {
			if at >= 0 || padded && job.CountPadding {
				count++
			}
			if at >= 0 {
				x := in[i/outputs*inputs+at]
				if sum += x; x > best || math.IsNaN(x) || index < 0 {
					best, index = x, at
				}
			}
		}
		eachTap(&job.Window, job.Kernel[:], job.In.Sizes[2:], job.Out.Sizes[2:], i%outputs, visit)
		if job.Divisor != 0 {
			count = job.Divisor
		}
		if !job.Max {
			best = sum / float64(max(count, 1))
		}
		out, indices = append(out, best), append(indices, float64(index))
	}
	return out, indices
}

func TestPool(t *testing.T) {
	trials(t, 300, func(t trial) {
		job := backend.Pool{Max: t.oneIn(2), CountPadding: t.oneIn(2), Divisor: oneOf(t, 0, 0, 3)}
		var in, out [3]int
		var planes []int
		for cost := math.MaxInt; cost > 40_000; {
			job.Window, job.Kernel, in, out = t.window(true)
			planes = []int{oneOf(t, 1, 3), t.size(200)}
			if t.oneIn(200) { // one window that is longer than a slice
				job.Window = backend.Window{Stride: [3]int{1, 1, 1}, Dilation: [3]int{1, 1, 1}}
				job.Kernel, in, out = [3]int{1, 2, 700}, [3]int{1, 2, 700}, [3]int{1, 1, 1}
			}
			cost = planes[0] * planes[1] * (tensor.Numel(in[:]) + tensor.Numel(out[:])*(2+tensor.Numel(job.Kernel[:])))
		}
		dtype, layout := t.numberType(), t.layout()
		job.In = t.input(dtype, append(planes[:2:2], in[:]...), layout)
		if dtype.IsFloat() && t.oneIn(3) {
			fill(&job.In, func() float64 { return oneOf(t, math.NaN(), math.Inf(-1), math.Inf(-1), -1, -1, 0, 2, 2) })
		}
		job.Out = t.blank(dtype, append(planes, out[:]...), layout)
		if job.Max && t.oneIn(2) {
			job.Indices = t.blank(tensor.Int64, job.Out.Sizes, layout)
		}
		t.Logf("%+v, kernel %v, In %v%v, Out %v", job.Window, job.Kernel, job.In.Sizes, job.In.Strides, job.Out.Strides)
		results, indices := plainPool(&job)
		want := t.finished(results, dtype, &job.Out, backend.Epilogue{})
		t.onEverySet(func() {
			succeed(t, Pool(&job, 0))
			if t.expect(&job.Out, want, 0); job.Indices.Present() {
				t.expect(&job.Indices, indices, 0)
			}
		})
	})
}
