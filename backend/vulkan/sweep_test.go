package vulkan

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// A problem is a layer, channels-last, over n images of side by side positions. With a kernel of 0 it is a matrix
// product of n rows, whose B is stored by column unless stride is 0.
type problem struct{ n, side, in, out, kernel, stride int }

func sweptProblems() []problem {
	all := []problem{{4096, 1, 4096, 4096, 0, 0}, {4096, 1, 4096, 4096, 0, 1}, {1024, 1, 1024, 1024, 0, 0}}
	for _, rows := range []int{128, 4096} {
		for _, l := range [][2]int{{384, 384}, {384, 1536}, {1536, 384}, {768, 768}, {768, 3072}, {3072, 768}} {
			all = append(all, problem{rows, 1, l[0], l[1], 0, 1})
		}
	}
	all = append(all, problem{128, 1, 768, 50304, 0, 1}, problem{128, 1, 3072, 768, 0, 0}, problem{16, 1, 4096, 4096, 0, 1})
	for _, l := range [][2]int{{576, 192}, {576, 1536}, {1536, 576}, {576, 49152}, {4096, 4096}} {
		all = append(all, problem{1, 1, l[0], l[1], 0, 1}, problem{1, 1, l[0], l[1], 0, 0})
	}
	for _, n := range []int{1, 32} {
		for side, c := 56, 64; side >= 7; side, c = side/2, c*2 {
			all = append(all, problem{n, side, c, c, 3, 1}, problem{n * side * side, 1, c, 4 * c, 0, 1},
				problem{n * side * side, 1, 4 * c, c, 0, 1})
		}
		all = append(all, problem{n, 112, 3, 64, 7, 2}, problem{n * 112 * 112, 1, 16, 96, 0, 1},
			problem{n * 56 * 56, 1, 144, 24, 0, 1}, problem{n * 49, 1, 960, 160, 0, 1})
	}
	return all
}

// A sweep has random operands, from which it cuts those of each problem.
type sweep struct {
	stand
	in, weights, residual, out, want backend.Operand
}

func newSweep(b *testing.B, dtype tensor.DType) *sweep {
	s := &sweep{stand: stand{B: b, device: testDevice(b)}}
	for _, o := range []*backend.Operand{&s.in, &s.weights, &s.residual, &s.out, &s.want} {
		*o = s.uniform(dtype, 2, 1<<26)
		centre := s.pointwise(func(x ...expr.Expr) expr.Expr { return x[0].Sub(x[0].Const(1)) }, *o).(*backend.Pointwise)
		s.check(s.device.Pointwise(centre))
		*o = centre.Out[0]
	}
	return s
}

// job returns a problem with a bias, and the ith set of weights, so that those of a chain do not stay in the cache.
func (s *sweep) job(p problem, out backend.Operand, i int) backend.Job {
	var b expr.Builder
	b.Store(b.Input(tensor.Float32).Load().Add(b.Input(out.DType).Load()), out.DType)
	k := max(p.kernel, 1)
	weights, size := s.weights, ceilDiv(p.in*p.out*k*k+8*p.out, 256)*256
	weights.Offset = i % (weights.Sizes[0] / size) * size
	if p.kernel == 0 {
		job := &backend.MatMul{
			A: restride(s.in, []int{1, p.n, p.in}, 0, p.in, 1), B: restride(weights, []int{1, p.in, p.out}, 0, 1, p.in),
			Out: restride(out, []int{1, p.n, p.out}, 0, p.out, 1),
		}
		if p.stride == 0 {
			job.B.Strides = []int{0, p.out, 1}
		}
		job.Epilogue = backend.Epilogue{Program: b.Program(), In: []backend.Operand{{}, restride(s.residual, job.Out.Sizes, 0, 0, 1)}}
		return job
	}
	image := func(o backend.Operand, side, channels int) backend.Operand {
		sizes := []int{p.n, 1, side, side, channels}
		return toChannelsFirst(restride(o, sizes, tensor.AppendStrides(nil, sizes)...))
	}
	job := &backend.Conv{
		Window: backend.Window{Stride: [3]int{1, p.stride, p.stride}, Padding: [3]int{0, k / 2, k / 2}, Dilation: [3]int{1, 1, 1}},
		Groups: 1, In: image(s.in, p.side*p.stride, p.in), Out: image(out, p.side, p.out),
	}
	if p.in == 3 {
		job.In.Strides = tensor.AppendStrides(nil, job.In.Sizes)
	}
	job.Weight = restride(weights, []int{p.out, p.in, 1, k, k})
	job.Weight = packedWeight(job)
	job.Weight.Offset = weights.Offset
	job.Epilogue = backend.Epilogue{Program: b.Program(), In: []backend.Operand{{}, restride(s.residual, job.Out.Sizes, 0, 1, 0, 0, 0)}}
	return job
}

// with returns a device that has only one blocking, or nil if that is not for the problem.
func (s *sweep) with(b blocking, p problem) *Device {
	d := new(*s.device)
	d.matrix = new(*d.matrix)
	d.matrix.choices = []choice{{blocking: b, size: s.in.DType.Size(), resident: 1}}
	var product *product
	switch job := s.job(p, s.out, 0).(type) {
	case *backend.MatMul:
		product = matMulProduct(job, &job.A, &job.B)
	case *backend.Conv:
		product = convProduct(job, &job.In, &job.Weight)
	}
	tiles := ceilDiv(p.n*p.side*p.side, b.rows) * ceilDiv(p.out, b.columns)
	area := b.rows * b.columns
	k := d.kernelFor(product)
	k.stretch = b.stretch
	if k.blocking != b ||
		b.method != vector && (tiles < 20 && area > 1024 || tiles > 4000 && area < 2048 || p.n < 16 && p.kernel == 0 && b.rows > 16) {
		return nil
	}
	return d
}

// measure returns the microseconds that each of a dependent chain of jobs takes, and their greatest relative error.
func (s *sweep) measure(d *Device, p problem) (micros, worst float64) {
	results := p.n * p.side * p.side * p.out
	work := results*p.in*max(p.kernel*p.kernel, 1)*s.in.DType.Size()*s.in.DType.Size() + 2000*(results+p.in*p.out)
	jobs := make([]backend.Job, min(max(1<<39/work, 2), 64))
	for i := range jobs {
		jobs[i] = s.job(p, s.out, len(jobs)-1-i)
	}
	r, err := d.Record(jobs, nil)
	s.check(err)
	defer r.Close()
	s.check(r.Run(nil))
	s.check(d.Synchronize())
	start := time.Now()
	s.check(r.Run(nil))
	s.check(r.Run(nil))
	s.check(d.Synchronize())
	micros = (time.Since(start).Seconds()*1e6 - 40) / float64(2*len(jobs))

	var b expr.Builder
	got, want := b.Input(s.out.DType).Load(), b.Input(s.out.DType).Load()
	b.Store(got.Sub(want).Abs().Div(want.Abs().Add(want.Const(1))), tensor.Float32)
	flat := func(o backend.Operand) backend.Operand { return restride(o, []int{1, results}, 0, 1) }
	result := restride(s.out, []int{1}, 1)
	result.DType, result.Offset = tensor.Float32, 1<<25-1
	s.check(d.Reduce(&backend.Reduce{
		Map: backend.Map{Program: b.Program(), In: []backend.Operand{flat(s.out), flat(s.want)}},
		Op:  backend.Max, Kept: 1, Out: result,
	}))
	word := make([]byte, 4)
	s.check(d.Download(word, result.Block, 4*result.Offset))
	return micros, tensor.Float32.Load(word, 0).Float()
}

// BenchmarkSweep times every blocking on layers of well-known models, and checks each against the plainest.
func BenchmarkSweep(b *testing.B) {
	only := regexp.MustCompile(os.Getenv("SWEEP"))
	for _, dtype := range []tensor.DType{tensor.Float16, tensor.Float32} {
		b.Run(dtype.String(), func(b *testing.B) {
			s, start := newSweep(b, dtype), time.Now()
			each := func(f func(d *Device, p problem, k blocking)) {
				for _, p := range sweptProblems() {
					plain := new(*s.device)
					plain.matrix = &matrixTuning{fewToCopy: math.MaxInt}
					for _, k := range sweptBlockings {
						if d := s.with(k, p); d != nil && only.MatchString(fmt.Sprint(p, k)) {
							if plain != nil {
								f(plain, p, plainest)
							}
							f(d, p, k)
							plain = nil
						}
					}
				}
			}
			each(func(d *Device, p problem, _ blocking) { // starts the builds, in parallel
				s.check(backend.Run((&recording{device: d}).on(rehearsal{}), s.job(p, s.out, 0)))
			})
			each(func(d *Device, p problem, _ blocking) { s.check(backend.Run(d, s.job(p, s.out, 0))) })
			fmt.Println("built", time.Since(start))
			each(func(d *Device, p problem, k blocking) {
				if k == plainest {
					s.check(backend.Run(d, s.job(p, s.want, 0)))
					return
				}
				micros, worst := s.measure(d, p)
				fmt.Printf("%v %v %v %.2f %.1e\n", dtype, p, k, micros, worst)
			})
			fmt.Println("done", time.Since(start))
		})
	}
}

var sweptBlockings = []blocking{
	{vector, 1, 8, 8, 1, 1, 256, 1, 4, false},
	{vector, 1, 4, 8, 1, 1, 128, 1, 4, false},
	{vector, 1, 2, 8, 1, 1, 128, 1, 4, false},
	{vector, 1, 16, 8, 1, 1, 128, 1, 8, false},
	{vector, 1, 1, 8, 1, 1, 64, 1, 4, false},
	{vector, 1, 16, 8, 1, 2, 128, 1, 4, false},
	{vector, 1, 32, 8, 1, 2, 128, 1, 8, false},
	{vector, 1, 128, 8, 1, 2, 128, 1, 8, false},

	{cooperative, 128, 256, 32, 2, 4, 1, 1, 1, false},
	{cooperative, 128, 128, 32, 2, 2, 1, 2, 1, false},
	{cooperative, 128, 128, 64, 2, 4, 1, 1, 1, false},
	{cooperative, 256, 128, 32, 4, 2, 1, 1, 1, false},
	{cooperative, 128, 128, 64, 2, 2, 1, 1, 1, false},
	{cooperative, 128, 128, 32, 2, 4, 1, 2, 1, false},
	{cooperative, 128, 64, 32, 2, 2, 1, 2, 1, false},
	{cooperative, 128, 64, 64, 2, 2, 1, 1, 1, false},
	{cooperative, 64, 64, 64, 2, 2, 1, 1, 1, false},
	{cooperative, 64, 128, 64, 2, 4, 1, 1, 1, false},
	{cooperative, 256, 128, 32, 4, 4, 1, 1, 1, false},
	{cooperative, 256, 64, 32, 4, 1, 1, 1, 1, false},
	{cooperative, 128, 32, 32, 4, 1, 1, 2, 1, false},
	{cooperative, 64, 64, 32, 2, 2, 1, 2, 1, false},
	{cooperative, 64, 64, 64, 2, 2, 1, 2, 1, false},
	{cooperative, 64, 64, 64, 2, 2, 2, 2, 2, false},
	{cooperative, 64, 64, 128, 2, 2, 2, 1, 2, false},
	{cooperative, 64, 32, 64, 2, 1, 2, 2, 2, false},
	{cooperative, 64, 32, 128, 2, 1, 4, 1, 2, false},
	{cooperative, 32, 32, 64, 2, 2, 1, 2, 2, false},
	{cooperative, 32, 32, 128, 1, 1, 8, 2, 2, false},
	{cooperative, 32, 32, 256, 1, 1, 8, 1, 1, false},
	{cooperative, 16, 32, 256, 1, 1, 8, 1, 2, false},
	{cooperative, 16, 16, 256, 1, 1, 8, 2, 2, false},

	{scalar, 128, 128, 16, 16, 16, 1, 2, 1, false},
	{scalar, 256, 128, 8, 16, 16, 1, 2, 1, false},
	{scalar, 128, 64, 16, 16, 8, 1, 2, 1, false},
	{scalar, 128, 64, 32, 16, 8, 2, 1, 1, false},
	{scalar, 128, 32, 16, 16, 8, 1, 2, 1, false},
	{scalar, 64, 64, 16, 8, 16, 1, 2, 1, false},
	{scalar, 64, 64, 32, 8, 8, 4, 2, 1, false},
	{scalar, 64, 32, 32, 8, 8, 2, 2, 2, false},
	{scalar, 64, 32, 64, 8, 4, 8, 1, 2, false},
	{scalar, 32, 32, 32, 8, 8, 2, 2, 2, false},
	{scalar, 32, 32, 128, 4, 4, 16, 1, 2, false},
	{scalar, 32, 32, 64, 4, 4, 8, 2, 1, false},
	{scalar, 32, 16, 128, 4, 4, 16, 1, 1, false},
	{scalar, 256, 128, 8, 16, 16, 1, 2, 1, true},
	{scalar, 16, 16, 128, 4, 4, 16, 2, 2, false},
}

// BenchmarkAttention times the tiles of attention, in a dependent chain.
func BenchmarkAttention(b *testing.B) {
	for _, dtype := range []tensor.DType{tensor.Float16, tensor.Float32} {
		s := stand{B: b, device: testDevice(b)}
		for _, shape := range [][6]int{{1, 12, 128, 128, 64, 1}, {32, 12, 128, 128, 64, 1}, {32, 12, 128, 128, 32, 1}, {4, 16, 2048, 2048, 64, 0}, {1, 9, 1, 256, 64, 1}, {8, 32, 1, 4096, 128, 0}} {
			for _, tile := range [][3]int{{64, 64, 0}, {64, 32, 0}, {64, 32, 1}, {32, 32, 1}, {16, 64, 1}} {
				if dtype == tensor.Float32 && tile[2] == 0 || shape[2] == 1 && tile != [3]int{64, 32, 1} || dtype == tensor.Float16 && tile[2] == 1 && shape[2] > 1 {
					continue
				}
				d := new(*s.device)
				d.matrix = new(*d.matrix)
				d.matrix.tile = tile
				rows := func(n int) backend.Operand { return s.uniform(dtype, 1, shape[0], shape[1], n, shape[4]) }
				job := &backend.Attention{Q: rows(shape[2]), K: rows(shape[3]), V: rows(shape[3]), Out: rows(shape[2]), Scale: 0.125}
				if shape[5] == 1 {
					job.Mask = restride(s.uniform(tensor.Bool, 1, shape[0], shape[2], shape[3]), shape[:4], shape[2]*shape[3], 0, shape[3], 1)
				}
				jobs := make([]backend.Job, 50/min(shape[0], 5))
				for i := range jobs {
					jobs[i] = job
				}
				r, err := d.Record(jobs, nil)
				s.check(err)
				s.check(r.Run(nil))
				s.check(d.Synchronize())
				start := time.Now()
				s.check(r.Run(nil))
				s.check(r.Run(nil))
				s.check(d.Synchronize())
				fmt.Printf("attention %v %v %v %.1f\n", dtype, shape, tile, (time.Since(start).Seconds()*1e6-40)/float64(2*len(jobs)))
				r.Close()
			}
		}
	}
}
