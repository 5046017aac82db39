package graph_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/graph"
	"github.com/aten/aten/internal/testdevice"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/with"
)

type tensors = []*aten.Tensor

// A fixture is a scope that makes random tensors on a device.
type fixture struct {
	*aten.Scope
	t      *testing.T
	device string
	rand   *rand.Rand
}

func newFixture(t *testing.T, device string) fixture {
	s := aten.NewScope()
	t.Cleanup(s.Close)
	return fixture{s, t, device, rand.New(rand.NewPCG(1, 2))}
}

func (x fixture) random(sizes ...int) *aten.Tensor {
	return randomTensor(x.Scope, x.rand, x.device, sizes...)
}

// agree checks that a run of captured gives what f does, and returns the primitives of its jobs.
func (x fixture) agree(captured *graph.Function, f graph.Func, inputs ...*aten.Tensor) string {
	x.t.Helper()
	var jobs []string
	ctx := graph.WithObserver(x.t.Context(), func(e graph.Event) {
		jobs = append(jobs, backend.PrimitiveOf(e.Job).String())
	})
	got, err := captured.Run(ctx, x.Scope, inputs...)
	if err == nil {
		err = differ(got, f(x.Scope, inputs))
	}
	if err != nil || x.Err() != nil {
		x.t.Fatal(err, x.Err())
	}
	return strings.Join(jobs, " ")
}

func TestPassesLeaveFewJobs(t *testing.T) {
	x := newFixture(t, "cpu")
	vector, matrix, filter := x.Abs(x.random(8)), x.random(8, 8), x.random(8, 8, 3, 3)
	others, mask := tensors{x.random(8, 8), x.random(8, 8)}, x.GtScalar(x.random(8, 8), 0)
	x.FillInPlace(x.Select(mask, 0, 1), true)
	constants := append(others, vector, matrix, filter, mask)
	for name, c := range map[string]struct {
		f    func(s *aten.Scope, in *aten.Tensor) *aten.Tensor
		want string
	}{
		"chain through views": {func(s *aten.Scope, in *aten.Tensor) *aten.Tensor {
			return s.Tanh(s.Transpose(s.Reshape(s.ReluInPlace(s.Add(in, vector)), []int{32, 32}), 0, 1))
		}, "pointwise"},
		"dead and constant calls": {func(s *aten.Scope, in *aten.Tensor) *aten.Tensor {
			s.Softmax(in, 1)
			return s.Add(in, s.Mm(s.Exp(matrix), matrix))
		}, "pointwise"},
		"prologue": {func(s *aten.Scope, in *aten.Tensor) *aten.Tensor { return s.Sum(s.Exp(s.Neg(in))) }, "reduce"},
		"epilogue": {func(s *aten.Scope, in *aten.Tensor) *aten.Tensor {
			return s.Add(s.Gelu(s.Linear(in, matrix, with.Bias(vector))), in)
		}, "matmul"},
		"batch norm": {func(s *aten.Scope, in *aten.Tensor) *aten.Tensor {
			return s.ReluInPlace(s.BatchNorm(s.Conv2d(in, filter), vector, vector, vector, vector, false, 0.1, 1e-5,
				false))
		}, "conv"},
		"cat": {func(s *aten.Scope, in *aten.Tensor) *aten.Tensor {
			return s.Cat(tensors{s.Softmax(in, -1), s.Cumsum(in, -1)}, with.Dim(1))
		}, "softmax scan"},
		"RMS norm": {func(s *aten.Scope, in *aten.Tensor) *aten.Tensor {
			mean := s.MeanDim(s.Mul(in, in), []int{-1}, with.Keepdim(true))
			return s.Mul(vector, s.Mul(in, s.Rsqrt(s.AddScalar(mean, 1e-6))))
		}, "norm"},
		"rotary embedding": {func(s *aten.Scope, in *aten.Tensor) *aten.Tensor {
			turned := s.Cat(tensors{s.Neg(s.Narrow(in, 3, 4, 4)), s.Narrow(in, 3, 0, 4)}, with.Dim(3))
			return s.Add(s.Mul(in, s.Cos(matrix)), s.Mul(turned, s.Sin(matrix)))
		}, "pointwise"},
		"attention with a row that sees no key": {func(s *aten.Scope, in *aten.Tensor) *aten.Tensor {
			q, k, v := s.Linear(in, matrix), s.Linear(in, others[0]), s.Linear(in, others[1])
			scores := s.MaskedFill(s.DivScalar(s.Matmul(q, s.Transpose(k, 2, 3)), 3), mask, math.Inf(-1))
			return s.Matmul(s.Softmax(scores, -1), v)
		}, "matmul attention"},
	} {
		f := func(s *aten.Scope, in tensors) tensors { return tensors{c.f(s, in[0])} }
		if got := x.agree(capture(t, "cpu", f, constants...), f, x.random(2, 8, 8, 8)); got != c.want {
			t.Errorf("%s runs as %q, want %q", name, got, c.want)
		}
	}
}

func TestReadingDataIsAnError(t *testing.T) {
	x := newFixture(t, "cpu")
	for name, read := range map[string]func(*aten.Scope, *aten.Tensor){
		"item":    func(s *aten.Scope, in *aten.Tensor) { s.Item(s.Sum(in)) },
		"nonzero": func(s *aten.Scope, in *aten.Tensor) { s.Nonzero(in) },
		"ToSlice": func(_ *aten.Scope, in *aten.Tensor) { _, _ = aten.ToSlice[float32](in) },
	} {
		f := capture(t, "cpu", func(s *aten.Scope, in tensors) tensors { read(s, in[0]); return in })
		if _, err := f.Run(t.Context(), x.Scope, x.random(3)); !errors.Is(err, graph.ErrReadsData) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func TestErrorsReachTheCaller(t *testing.T) {
	x := newFixture(t, "cpu")
	f := capture(t, "cpu", func(s *aten.Scope, in tensors) tensors {
		s.IndexSelect(in[0], 0, in[1]) // whose result is not needed, and whose check is
		return tensors{s.Neg(in[0])}
	})
	index := func(i int64) *aten.Tensor { return x.Adopt(aten.FromSlice([]int64{i})) }
	released := x.random(3)
	released.Release()
	for _, c := range []struct {
		inputs tensors
		want   error
	}{
		{tensors{x.random(3), index(2)}, nil},
		{tensors{x.random(3), index(3)}, aten.ErrIndex},
		{tensors{x.random(3), x.random(1)}, aten.ErrDType},
		{tensors{released, index(0)}, aten.ErrReleased},
		{tensors{nil, index(0)}, aten.ErrArgument},
		{tensors{x.To(x.random(3), with.Device("meta")), index(0)}, aten.ErrDevice},
		{tensors{x.random(3), index(0)}, nil},
	} {
		if _, err := f.Run(t.Context(), x.Scope, c.inputs...); !errors.Is(err, c.want) {
			t.Errorf("got %v, want %v", err, c.want)
		}
	}
}

func TestClosedOverTensorsStayLive(t *testing.T) {
	x := newFixture(t, "cpu")
	total, want := x.Zeros([]int{3}), x.Zeros([]int{3})
	f := capture(t, "cpu", func(s *aten.Scope, in tensors) tensors {
		before := s.Neg(in[0])
		s.AddInPlace(total, in[0])
		return tensors{s.Add(before, in[0])}
	})
	for _, in := range (tensors{x.random(3), x.random(3), total}) {
		result := x.Neg(in)
		if x.AddInPlace(want, in); in == total {
			in = want
		}
		x.AddInPlace(result, in)
		if in == want {
			in = total
		}
		got, err := f.Run(t.Context(), x.Scope, in)
		if err = errors.Join(err, differ(append(got, total), tensors{result, want})); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTensorsMadeFromGoAreNewInEachRun(t *testing.T) {
	x := newFixture(t, "cpu")
	f := func(s *aten.Scope, in tensors) tensors {
		return tensors{s.AddInPlace(s.Adopt(aten.FromSlice([]float32{1, 2})), in[0])}
	}
	captured := capture(t, "cpu", f)
	x.agree(captured, f, x.random(2))
	x.agree(captured, f, x.random(2))
}

func TestRandomNumbersFollowTheGenerator(t *testing.T) {
	x := newFixture(t, "cpu")
	f := func(s *aten.Scope, in tensors) tensors { return tensors{s.Add(s.RandLike(in[0]), in[0])} }
	in, captured := x.random(5), capture(t, "cpu", f)
	x.SetGenerator(tensor.NewGenerator(7))
	want := append(f(x.Scope, tensors{in}), f(x.Scope, tensors{in})...)
	x.SetGenerator(tensor.NewGenerator(7))
	for i := range want {
		got, err := captured.Run(t.Context(), x.Scope, in)
		if err = errors.Join(err, differ(got, want[i:])); err != nil {
			t.Fatal(err)
		}
	}
}

func TestLaterKernelsAndModesTakeEffect(t *testing.T) {
	x := newFixture(t, "cpu")
	f := func(s *aten.Scope, in tensors) tensors { return tensors{s.Neg(s.Sinh(in[0]))} }
	captured := capture(t, "cpu", f)
	if got := x.agree(captured, f, x.random(4)); got != "pointwise" {
		t.Fatalf("got the jobs %q", got)
	}
	remove, err := aten.Register("aten::sinh", "cpu", func(s *aten.Scope, self *aten.Tensor) *aten.Tensor {
		return s.Abs(self)
	})
	if err != nil {
		t.Fatal(err)
	}
	x.agree(captured, f, x.random(4))
	remove()

	var seen []string
	in := x.random(4)
	x.Use(func(c *dispatch.Call) error {
		seen = append(seen, c.Op.Name())
		return c.Proceed()
	})
	if _, err := captured.Run(t.Context(), x.Scope, in); err != nil ||
		!slices.Equal(seen, []string{"aten::sinh", "aten::neg"}) {
		t.Errorf("the mode saw %v, and the error is %v", seen, err)
	}
}

// A recorder is a device that records, and that declines scans.
type recorder struct {
	testdevice.Full
	open, runs *atomic.Int32
}

type recording struct {
	recorder
	jobs  []backend.Job
	slots []tensor.Block
}

func isScan(job backend.Job) bool { return backend.PrimitiveOf(job) == backend.HasScan }

func newRecorder() recorder {
	return recorder{testdevice.Full{Runner: func(job backend.Job) error {
		if isScan(job) {
			return backend.ErrDeclined
		}
		return testdevice.OnCPU(job)
	}}, new(atomic.Int32), new(atomic.Int32)}
}

func (r recorder) Record(jobs []backend.Job, slots []tensor.Block) (backend.Recording, error) {
	if slices.ContainsFunc(jobs, isScan) {
		return nil, backend.ErrDeclined
	}
	r.open.Add(1)
	return recording{r, jobs, slots}, nil
}

func (r recording) Run(blocks []tensor.Block) error {
	r.runs.Add(1)
	for _, job := range r.jobs {
		job = backend.Clone(job)
		for _, o := range slices.Concat(job.Operands(nil, nil)) {
			if i := slices.Index(r.slots, o.Block); i >= 0 {
				o.Block = blocks[i]
			}
		}
		if err := testdevice.OnCPU(job); err != nil {
			return err
		}
	}
	return nil
}

func (r recording) Close() { r.open.Add(-1) }

func TestRandomGraphsOnARecorder(t *testing.T) {
	d := newRecorder()
	device := testdevice.Register(t, d)
	for seed := range uint64(100) {
		checkRandomGraph(t, device, seed)
	}
	if d.runs.Load() == 0 || d.open.Load() != 0 {
		t.Errorf("recordings ran %d times, and %d are still open", d.runs.Load(), d.open.Load())
	}
}

func TestDeclinedJobsObeyTheRuleOnFallbacks(t *testing.T) {
	x := newFixture(t, testdevice.Register(t, newRecorder()))
	f := capture(t, x.device, func(s *aten.Scope, in tensors) tensors {
		return tensors{s.Neg(s.Cumsum(s.Exp(in[0]), 0))}
	})
	in := x.random(4)
	if _, err := f.Run(t.Context(), x.Scope, in); err != nil || x.Fallbacks() != 1 {
		t.Errorf("got %v and %d fallbacks", err, x.Fallbacks())
	}
	x.ForbidFallback()
	if _, err := f.Run(t.Context(), x.Scope, in); !errors.Is(err, aten.ErrFallback) ||
		!strings.Contains(err.Error(), "cumsum") {
		t.Errorf("got %v", err)
	}
}

func TestPlansAreBoundedAndFreed(t *testing.T) {
	d := newRecorder()
	x := newFixture(t, testdevice.Register(t, d))
	f := func(s *aten.Scope, in tensors) tensors {
		steps := s.Sin(s.Arange(in[0].Numel(), with.Device(x.device)))
		return tensors{s.Softmax(s.Add(in[0], steps), 0)}
	}
	captured := capture(t, x.device, f)
	for n := range 300 {
		x.agree(captured, f, x.random(1+n))
		x.Close()
	}
	if n := d.open.Load(); n != 256 {
		t.Errorf("%d plans are kept", n)
	}
	captured.Close()
	pool, err := aten.Pool(x.device)
	if err != nil || pool.Stats().Live != 0 || d.open.Load() != 0 {
		t.Errorf("after Close: %v, %+v, %d recordings", err, pool.Stats(), d.open.Load())
	}
	if _, err := captured.Run(t.Context(), x.Scope, x.random(1)); !errors.Is(err, graph.ErrClosed) {
		t.Errorf("a run after Close gives %v", err)
	}
}

func TestWarmRunsTakeNoMemory(t *testing.T) {
	x := newFixture(t, testdevice.Register(t, testdevice.Full{Runner: testdevice.OnCPU}))
	const size, layers = 1 << 10, 20
	f := capture(t, x.device, func(s *aten.Scope, in tensors) tensors {
		y := in[0]
		for range layers {
			y = s.Softmax(y, 0)
		}
		return tensors{y}
	})
	pool, err := aten.Pool(x.device)
	if err != nil {
		t.Fatal(err)
	}
	in := x.random(size)
	for range 5 {
		results, err := f.Run(t.Context(), x.Scope, in)
		if err != nil {
			t.Fatal(err)
		}
		results[0].Release()
	}
	// There are the input, the output, and an arena for two layers.
	if stats := pool.Stats(); stats.Allocs != 3 || stats.Peak != 4*size*4 {
		t.Errorf("got %+v", stats)
	}
}

func TestCancellationStopsBeforeTheNextJob(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	jobs := 0
	x := newFixture(t, testdevice.Register(t, testdevice.Full{Runner: func(job backend.Job) error {
		jobs++
		cancel()
		return testdevice.OnCPU(job)
	}}))
	f := capture(t, x.device, twoJobs)
	if _, err := f.Run(ctx, x.Scope, x.random(4)); !errors.Is(err, context.Canceled) || jobs != 1 {
		t.Errorf("got %v after %d jobs", err, jobs)
	}
}

// A pacer is a recorder so slow that each job is a stretch.
type pacer struct {
	recorder
	wait func()
}

func (pacer) Pace() int            { return 1 }
func (p pacer) Synchronize() error { p.wait(); return nil }

func TestCancellationStopsBetweenRecordings(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	d := pacer{newRecorder(), cancel}
	x := newFixture(t, testdevice.Register(t, d))
	f := capture(t, x.device, twoJobs)
	if _, err := f.Run(ctx, x.Scope, x.random(4)); !errors.Is(err, context.Canceled) || d.runs.Load() != 1 {
		t.Errorf("got %v after %d recordings", err, d.runs.Load())
	}
}

func twoJobs(s *aten.Scope, in tensors) tensors { return tensors{s.Softmax(s.Softmax(in[0], 0), 0)} }

func TestAPanicInAJobIsAnError(t *testing.T) {
	x := newFixture(t, testdevice.Register(t, testdevice.Full{Runner: func(job backend.Job) error {
		if j, ok := job.(*backend.Pointwise); ok && j.Program.Uses(expr.Tan) {
			panic("no tangents")
		}
		return testdevice.OnCPU(job)
	}}))
	f := capture(t, x.device, func(s *aten.Scope, in tensors) tensors { return tensors{s.Tan(in[0])} })
	if _, err := f.Run(t.Context(), x.Scope, x.random(4)); !errors.Is(err, aten.ErrPanic) {
		t.Errorf("got %v", err)
	}
}

func TestClosingDuringRuns(t *testing.T) {
	x := newFixture(t, "cpu")
	weight := x.random(16, 16)
	f := func(s *aten.Scope, in tensors) tensors {
		return tensors{s.Softmax(s.Mm(s.Tanh(s.Mm(in[0], weight)), weight), 1)}
	}
	captured := capture(t, "cpu", f, weight)
	var group sync.WaitGroup
	var runs atomic.Int32
	for seed := range uint64(8) {
		group.Go(func() {
			r := rand.New(rand.NewPCG(seed, 0))
			for s := aten.NewScope(); ; s.Close() {
				in := tensors{randomTensor(s, r, "cpu", 1+r.IntN(20), 16)}
				got, err := captured.Run(t.Context(), s, in...)
				if err == nil {
					err = differ(got, f(s, in))
				}
				if runs.Add(1) == 400 {
					captured.Close()
				}
				if err != nil {
					if s.Close(); !errors.Is(err, graph.ErrClosed) {
						t.Error(err)
					}
					return
				}
			}
		})
	}
	group.Wait()
}
