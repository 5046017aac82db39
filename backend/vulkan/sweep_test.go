package vulkan

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// A layer is a channels-last convolution over n images of side by side positions. With a kernel of 0 it is a matrix
// product of n rows, whose B is stored column by column unless stride is 0.
type layer struct{ n, side, in, out, kernel, stride int }

// sweptLayers returns layers of well-known models, at batches of 1 and 32.
func sweptLayers() []layer {
	all := []layer{
		{4096, 1, 4096, 4096, 0, 0}, {4096, 1, 4096, 4096, 0, 1}, {1024, 1, 1024, 1024, 0, 0},
		{128, 1, 768, 50304, 0, 1}, {16, 1, 4096, 4096, 0, 1},
	}
	encoders := [][2]int{{384, 384}, {384, 1536}, {1536, 384}, {768, 768}, {768, 2304}, {768, 3072}, {3072, 768}}
	for _, l := range encoders {
		all = append(all, layer{128, 1, l[0], l[1], 0, 1}, layer{4096, 1, l[0], l[1], 0, 1})
	}
	decoders := [][2]int{{576, 576}, {576, 1536}, {1536, 576}, {576, 49152}, {4096, 4096}, {8192, 512}, {64, 8192}}
	for _, l := range decoders {
		all = append(all, layer{1, 1, l[0], l[1], 0, 1}, layer{1, 1, l[0], l[1], 0, 0})
	}
	for _, n := range []int{1, 32} {
		for side, c := 56, 64; side >= 7; side, c = side/2, c*2 {
			rows := n * side * side
			all = append(all, layer{n, side, c, c, 3, 1})
			all = append(all, layer{rows, 1, c, 4 * c, 0, 1}, layer{rows, 1, 4 * c, c, 0, 1})
		}
		all = append(all, layer{n, 112, 3, 64, 7, 2}, layer{n * 112 * 112, 1, 16, 96, 0, 1},
			layer{n * 56 * 56, 1, 144, 24, 0, 1}, layer{n * 49, 1, 960, 160, 0, 1})
	}
	return all
}

// triedBlockings are swept beside those that are in use.
var triedBlockings = []blocking{
	{cooperative, 256, 128, 32, 4, 4, 1, 1, 1},
	{cooperative, 64, 64, 64, 2, 2, 1, 1, 2},
	{cooperative, 32, 32, 256, 1, 1, 8, 1, 1},
	{scalar, 256, 128, 8, 16, 16, 1, 2, 1},
	{scalar, 128, 128, 16, 16, 16, 1, 2, 1},
	{scalar, 128, 32, 16, 16, 8, 1, 1, 1},
}

// A sweep has random operands, from which it cuts those of each layer.
type sweep struct {
	stand
	in, weights, bias, out, want backend.Operand
}

// A trial is a layer on a device that has only one blocking.
type trial struct {
	layer
	device  *Device
	product *product
	kernel  kernel
	micros  float64
}

func newSweep(b *testing.B, dtype tensor.DType) *sweep {
	s := &sweep{stand: stand{B: b, device: testDevice(b)}}
	if s.device.info.Kind == api.Software {
		b.Skip("the sweep is for hardware")
	}
	centred := func(x ...expr.Expr) expr.Expr { return x[0].Sub(x[0].Const(1)) }
	for _, o := range []*backend.Operand{&s.in, &s.weights, &s.bias, &s.out, &s.want} {
		job := s.pointwise(centred, s.uniform(dtype, 2, 1<<26)).(*backend.Pointwise)
		s.check(s.device.Pointwise(job))
		*o = job.Out[0]
	}
	return s
}

// job returns a layer with a bias and the ith set of weights, so that those of a chain do not stay in the cache.
func (s *sweep) job(l layer, out backend.Operand, i int) backend.Job {
	var b expr.Builder
	b.Store(b.Input(tensor.Float32).Load().Add(b.Input(out.DType).Load()), out.DType)
	biased := func(out backend.Operand, strides ...int) backend.Epilogue {
		bias := restride(s.bias, out.Sizes, strides...)
		return backend.Epilogue{Program: b.Program(), In: []backend.Operand{{}, bias}}
	}
	k := max(l.kernel, 1)
	weights, size := s.weights, ceilDiv((l.in*k*k+8)*l.out, 256)*256
	weights.Offset = i % (weights.Sizes[0] / size) * size
	if l.kernel == 0 {
		job := &backend.MatMul{
			A:   restride(s.in, []int{1, l.n, l.in}, 0, l.in, 1),
			B:   restride(weights, []int{1, l.in, l.out}, 0, 1, l.in),
			Out: restride(out, []int{1, l.n, l.out}, 0, l.out, 1),
		}
		if job.Epilogue = biased(job.Out, 0, 0, 1); l.stride == 0 {
			job.B.Strides = []int{0, l.out, 1}
		}
		return job
	}
	image := func(o backend.Operand, side, channels int) backend.Operand {
		sizes := []int{l.n, 1, side, side, channels}
		return toChannelsFirst(restride(o, sizes, tensor.AppendStrides(nil, sizes)...))
	}
	job := &backend.Conv{
		Groups: 1, In: image(s.in, l.side*l.stride, l.in), Out: image(out, l.side, l.out),
		Weight: restride(weights, []int{l.out, l.in, 1, k, k}),
	}
	job.Stride, job.Padding, job.Dilation = [3]int{1, l.stride, l.stride}, [3]int{0, k / 2, k / 2}, [3]int{1, 1, 1}
	if l.in == 3 { // a model's input, which is not channels-last
		job.In.Strides = tensor.AppendStrides(nil, job.In.Sizes)
	}
	job.Weight.Strides, job.Epilogue = packedWeight(job).Strides, biased(job.Out, 0, 1, 0, 0, 0)
	return job
}

// trialOf returns nil if a blocking is not for a layer, or plainly far from the best.
func (s *sweep) trialOf(b blocking, l layer) *trial {
	t := &trial{layer: l, device: withOnly(s.device, b, s.in.DType), micros: math.Inf(1)}
	switch job := s.job(l, s.out, 0).(type) {
	case *backend.MatMul:
		t.product = matMulProduct(job, &job.A, &job.B)
	case *backend.Conv:
		t.product = convProduct(job, &job.In, &job.Weight)
	}
	t.kernel = t.device.kernelFor(t.product)
	tiles, area := t.kernel.tiles(t.product), b.rows*b.columns
	unlikely := tiles < 20 && area > 1024 || tiles > 4000 && area < 2048 || l.n*l.side == 1
	if t.kernel.rows != b.rows || t.kernel.blocking == plainest || b.method != vector && unlikely {
		return nil
	}
	return t
}

// measure times a dependent chain of a trial's jobs, and checks the last against s.want.
func (s *sweep) measure(t *trial) {
	results, size := t.product.total(), s.in.DType.Size()
	work := results*t.product.depth()*size*size + 2000*(results+t.in*t.out)
	jobs := make([]backend.Job, min(max(1<<39/work, 2), 64))
	for i := range jobs {
		jobs[i] = s.job(t.layer, s.out, len(jobs)-1-i)
	}
	r, err := t.device.Record(jobs, nil)
	s.check(err)
	defer r.Close()
	timed := func(runs int) float64 {
		start := time.Now()
		for range runs {
			s.check(r.Run(nil))
		}
		s.check(t.device.Synchronize())
		return time.Since(start).Seconds() * 1e6
	}
	const wait = 40 // microseconds, about
	timed(1)
	t.micros = min(t.micros, (timed(2)-wait)/float64(2*len(jobs)))
	if worst := s.worstError(results); !(worst < 3e-3) {
		s.Errorf("%v with %v: relative error %g", t.layer, t.kernel.blocking, worst)
	}
}

// worstError compares that many elements of s.out with s.want.
func (s *sweep) worstError(n int) float64 {
	var b expr.Builder
	got, want := b.Input(s.out.DType).Load(), b.Input(s.out.DType).Load()
	b.Store(got.Sub(want).Abs().Div(want.Abs().Add(want.Const(1))), tensor.Float32)
	flat := func(o backend.Operand) backend.Operand { return restride(o, []int{1, n}, 0, 1) }
	job := &backend.Reduce{
		Map: backend.Map{Program: b.Program(), In: []backend.Operand{flat(s.out), flat(s.want)}},
		Op:  backend.Max, Kept: 1, Out: s.random(tensor.Float32, 1),
	}
	word := make([]byte, 4)
	s.check(s.device.Reduce(job))
	s.check(s.device.Download(word, job.Out.Block, 0))
	return tensor.Float32.Load(word, 0).Float()
}

// fitted returns the choice whose estimates have the least relative error over the trials of a blocking.
func fitted(c choice, trials []*trial) (best choice) {
	least := math.Inf(1)
	for _, c.resident = range []int{1, 2, 3, 4, 6, 8, 16} {
		rows, residues := make([][terms]float64, len(trials)), slices.Repeat([]float64{1}, len(trials))
		for i, t := range trials {
			for j, term := range termsOf(&t.kernel, t.product, c.resident, t.device.matrix.processors) {
				rows[i][j] = term / t.micros
			}
		}
		c.micros = [terms]float64{}
		for turn := range 2000 * terms { // least squares, a coefficient at a time, none below zero
			j, along, norm := turn%terms, 0.0, 0.0
			for i, row := range rows {
				along, norm = along+row[j]*residues[i], norm+row[j]*row[j]
			}
			change := max(along/norm, -c.micros[j])
			c.micros[j] += change
			for i, row := range rows {
				residues[i] -= change * row[j]
			}
		}
		squares := 0.0
		for _, r := range residues {
			squares += r * r
		}
		if squares < least {
			best, least = c, squares
		}
	}
	return best
}

// BenchmarkSweep times every blocking on every layer, checks each result against the plainest kernel's, and prints the
// times and then the lines of hardwareChoices that fit them. Run it with -benchtime 1x.
func BenchmarkSweep(b *testing.B) {
	blockings := slices.Clone(triedBlockings)
	for _, c := range hardwareChoices {
		if !slices.Contains(blockings, c.blocking) {
			blockings = append(blockings, c.blocking)
		}
	}
	for _, dtype := range []tensor.DType{tensor.Float16, tensor.Float32} {
		b.Run(dtype.String(), func(b *testing.B) { newSweep(b, dtype).run(blockings) })
	}
}

func (s *sweep) run(blockings []blocking) {
	var all []*trial
	byBlocking := map[blocking][]*trial{}
	for _, l := range sweptLayers() {
		for _, b := range blockings {
			t := s.trialOf(b, l)
			if t == nil {
				continue
			}
			s.check(backend.Run((&recording{device: t.device}).on(rehearsal{}), s.job(l, s.out, 0))) // starts its build
			if all = append(all, t); t.kernel.parts == 1 && t.kernel.walks[0] < eachAlong {
				byBlocking[b] = append(byBlocking[b], t)
			}
		}
	}
	plain, dtype := withOnly(s.device, plainest, s.in.DType), s.in.DType
	for range 2 { // since the first times of all wait for builds, and are taken at low clocks
		for i, t := range all {
			if i == 0 || t.layer != all[i-1].layer {
				s.check(backend.Run(plain, s.job(t.layer, s.want, 0)))
			}
			s.measure(t)
		}
	}
	for _, t := range all {
		fmt.Printf("%v %v %v %.2f\n", dtype, t.layer, t.device.matrix.choices[0].blocking, t.micros)
	}
	for _, b := range blockings {
		if trials := byBlocking[b]; len(trials) > terms {
			c := fitted(choice{blocking: b, size: dtype.Size()}, trials)
			fmt.Printf("{blocking{%s, %d, %d, %d, %d, %d, %d, %d, %d}, %d, %d, "+
				"[terms]float64{%.3g, %.3g, %.3g, %.3g}},\n",
				[]string{"scalar", "cooperative", "vector"}[b.method], b.rows, b.columns, b.stretch, b.down, b.across,
				b.slices, b.buffers, b.ahead, c.size, c.resident, c.micros[0], c.micros[1], c.micros[2], c.micros[3])
		}
	}
}
