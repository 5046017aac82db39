package matrix

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/hostmem"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// mapped is the part of the device's memory that Pack uses, with blocks that last as long as a benchmark.
type mapped struct {
	tensor.Memory
	b *testing.B
}

func (m mapped) Alloc(n int) (tensor.Block, error) {
	bytes, err := hostmem.Alloc(n)
	if err != nil {
		m.b.Fatal(err)
	}
	m.b.Cleanup(func() { hostmem.Free(bytes) })
	return &tensor.HostBlock{Bytes: bytes}, nil
}

// noise returns a row-major operand of random numbers.
func noise(b *testing.B, dtype tensor.DType, sizes ...int) backend.Operand {
	block, _ := mapped{b: b}.Alloc(tensor.Numel(sizes) * dtype.Size())
	pattern := dense(dtype, rand.New(rand.NewPCG(1, 2)).NormFloat64, 4099)
	for rest := hostmem.Bytes(block); len(rest) > 0; {
		rest = rest[copy(rest, hostmem.Bytes(pattern.Block)):]
	}
	return backend.Operand{Block: block, DType: dtype, Sizes: sizes, Strides: tensor.AppendStrides(nil, sizes)}
}

// measure times run. Given a job's weights, it packs enough copies of them that, as in a model, none stays in cache.
func measure(b *testing.B, multiplyAdds int, job backend.Job, weights *backend.Operand, run func()) {
	var copies []tensor.Block
	for total := 0; weights != nil && total < 128<<20 && len(copies) < 256; total += copies[0].Len() {
		block, err := Pack(job, mapped{b: b}, 0)
		if err != nil {
			b.Fatal(err)
		}
		copies = append(copies, block)
	}
	for i := 0; b.Loop(); i++ {
		if weights != nil {
			weights.Block, weights.Packed = copies[i%len(copies)], true
		}
		run()
	}
	perNanosecond := float64(b.N) / float64(b.Elapsed())
	b.ReportMetric(2*float64(multiplyAdds)*perNanosecond, "GFLOP/s")
	if weights != nil {
		b.ReportMetric(float64(copies[0].Len())*perNanosecond, "weight-GB/s")
	}
}

func BenchmarkMatMul(b *testing.B) {
	for _, dtype := range []tensor.DType{tensor.Float32, tensor.Float64, tensor.BFloat16, tensor.Int64} {
		for _, form := range []string{"plain", "transposed", "packed"} {
			for _, s := range [][4]int{
				{1, 4, 4, 4}, {1, 64, 64, 64}, {1, 256, 256, 256}, {1, 1024, 1024, 1024}, {1, 2048, 2048, 2048},
				{1, 512, 512, 512}, {1, 828, 1176, 1064}, {1, 296, 232, 192}, {64, 480, 64, 480},
				{1, 1000, 999, 1001}, {1, 1, 4096, 4096}, {1, 4096, 4096, 1},
				{1, 8, 4096, 4096}, {96, 128, 64, 128},
				{4096, 8, 8, 8}, {1, 1, 576, 1536}, {1, 1, 576, 192}, {1, 64, 768, 2304}, {1, 64, 3072, 768},
				{1, 256, 384, 384}, {1, 256, 1536, 384}, {1, 394, 768, 3072}, {1, 394, 3072, 768},
			} {
				batch, m, depth, n := s[0], s[1], s[2], s[3]
				if form == "packed" && (batch > 1 || !dtype.IsFloat()) {
					continue
				}
				b.Run(fmt.Sprintf("%v/%s/%dx%dx%dx%d", dtype, form, batch, m, depth, n), func(b *testing.B) {
					job := &backend.MatMul{
						A: noise(b, dtype, batch, m, depth), B: noise(b, dtype, batch, depth, n),
						Out: noise(b, dtype, batch, m, n),
					}
					var weights *backend.Operand
					switch form {
					case "transposed":
						job.B.Strides[1], job.B.Strides[2] = 1, depth
					case "packed":
						weights = &job.B
					}
					measure(b, batch*m*depth*n, job, weights, func() { MatMul(job, 0) })
				})
			}
		}
	}
}

func image(b *testing.B, channelsLast bool, batch, channels, side int) backend.Operand {
	o := noise(b, tensor.Float32, batch, channels, 1, side, side)
	if channelsLast {
		o.Strides = []int{o.Strides[0], 1, 0, side * channels, channels}
	}
	return o
}

func square(kernel, stride int) backend.Window {
	return backend.Window{
		Stride: [3]int{1, stride, stride}, Padding: [3]int{0, kernel / 2, kernel / 2}, Dilation: [3]int{1, 1, 1},
	}
}

// BenchmarkConv has layers of ResNet-50 and MobileNetV2: as a model runs them, with a bias and a ReLU, and singly.
func BenchmarkConv(b *testing.B) {
	var e expr.Builder
	x := e.Input(tensor.Float32).Load().Add(e.Input(tensor.Float32).Load())
	e.Store(x.Max(x.Const(0)), tensor.Float32)
	for _, form := range []string{"model", "single"} {
		for _, l := range []struct{ batch, in, out, side, kernel, stride, groups int }{
			{1, 3, 64, 224, 7, 2, 1}, {1, 64, 64, 56, 3, 1, 1}, {1, 64, 256, 56, 1, 1, 1}, {1, 256, 64, 56, 1, 1, 1},
			{1, 128, 128, 56, 3, 2, 1}, {1, 128, 128, 28, 3, 1, 1},
			{1, 128, 512, 28, 1, 1, 1}, {1, 256, 512, 56, 1, 2, 1},
			{1, 256, 256, 14, 3, 1, 1}, {1, 1024, 256, 14, 1, 1, 1},
			{1, 512, 512, 7, 3, 1, 1}, {1, 512, 2048, 7, 1, 1, 1},
			{2, 3, 32, 224, 3, 2, 1}, {2, 32, 32, 112, 3, 1, 32}, {2, 32, 16, 112, 1, 1, 1}, {2, 16, 96, 112, 1, 1, 1},
			{2, 96, 96, 112, 3, 2, 96}, {2, 144, 144, 56, 3, 1, 144},
			{2, 144, 24, 56, 1, 1, 1}, {2, 24, 144, 56, 1, 1, 1},
			{2, 384, 384, 14, 3, 1, 384}, {2, 960, 960, 7, 3, 1, 960},
			{1, 128, 128, 56, 3, 1, 32}, {1, 1, 1, 512, 5, 1, 1}, {1, 3, 3, 512, 5, 1, 3}, {1, 64, 3, 128, 3, 1, 1},
			{32, 1, 6, 28, 5, 1, 1},
		} {
			name := fmt.Sprintf("%s/%dx%dx%d-%d-k%ds%dg%d",
				form, l.batch, l.in, l.side, l.out, l.kernel, l.stride, l.groups)
			b.Run(name, func(b *testing.B) {
				model := form == "model"
				job := &backend.Conv{
					Window: square(l.kernel, l.stride), Groups: l.groups,
					In:     image(b, model && l.in > 3, l.batch, l.in, l.side),
					Weight: image(b, false, l.out, l.in/l.groups, l.kernel),
					Out:    image(b, model, l.batch, l.out, l.side/l.stride),
				}
				var weights *backend.Operand
				if model {
					bias := noise(b, tensor.Float32, l.out)
					bias.Sizes, bias.Strides = job.Out.Sizes, []int{0, 1, 0, 0, 0}
					job.Epilogue = backend.Epilogue{Program: e.Program(), In: []backend.Operand{{}, bias}}
					weights = &job.Weight
				}
				multiplyAdds := tensor.Numel(job.Out.Sizes) * tensor.Numel(job.Weight.Sizes[1:])
				measure(b, multiplyAdds, job, weights, func() { succeed(b, Conv(job, 0)) })
			})
		}
	}
}

func BenchmarkPool(b *testing.B) {
	for _, s := range []struct {
		last                  bool
		batch, channels, side int
	}{{true, 1, 64, 112}, {false, 1, 64, 112}, {false, 8, 3, 224}, {false, 1, 1, 1024}} {
		for _, kind := range []string{"mean", "max", "indices"} {
			b.Run(fmt.Sprintf("%s/%dx%dx%d-last=%v", kind, s.batch, s.channels, s.side, s.last), func(b *testing.B) {
				job := &backend.Pool{
					Window: square(3, 2), Kernel: [3]int{1, 3, 3}, Max: kind != "mean",
					In:  image(b, s.last, s.batch, s.channels, s.side),
					Out: image(b, s.last, s.batch, s.channels, s.side/2),
				}
				if kind == "indices" {
					job.Indices = noise(b, tensor.Int64, job.Out.Sizes...)
					job.Indices.Strides = job.Out.Strides
				}
				measure(b, 9*tensor.Numel(job.Out.Sizes), job, nil, func() { succeed(b, Pool(job, 0)) })
			})
		}
	}
}

func BenchmarkAttention(b *testing.B) {
	for _, s := range [][5]int{{24, 24, 197, 197, 64}, {24, 24, 128, 128, 32}, {24, 24, 32, 32, 64}, {9, 3, 1, 256, 64},
		{4, 4, 2048, 2048, 64}} {
		heads, groups, queries, keys, depth := s[0], s[1], s[2], s[3], s[4]
		b.Run(fmt.Sprintf("%dx%dx%dx%d", heads, queries, keys, depth), func(b *testing.B) {
			job := &backend.Attention{
				Q:     noise(b, tensor.Float32, 1, heads, queries, depth),
				Out:   noise(b, tensor.Float32, 1, heads, queries, depth),
				K:     noise(b, tensor.Float32, 1, groups, keys, depth),
				V:     noise(b, tensor.Float32, 1, groups, keys, depth),
				Scale: 0.125,
			}
			measure(b, 2*heads*queries*keys*depth, job, nil, func() { succeed(b, Attention(job, 0)) })
		})
	}
}
