package graph_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/graph"
	"github.com/aten/aten/internal/testdevice"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/with"
)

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

func TestASmallRunFitsAfterALargeOne(t *testing.T) {
	x := newFixture(t, testdevice.Register(t, testdevice.Full{Runner: testdevice.OnCPU}))
	f, large := capture(t, x.device, twoJobs), x.random(1<<16)
	pool := large.Pool()
	x.agree(f, twoJobs, large)
	x.Close()
	pool.SetLimit(1 << 12)
	x.agree(f, twoJobs, x.random(16))
}
