package parity_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/testdevice"
	"github.com/aten/aten/parity"
	"github.com/aten/aten/replay"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/with"
)

// A fault is a mistake that a backend might make.
type fault struct {
	name    string
	ops     string // a pattern of the few operators that get to show it
	largest int    // the size at which it starts, if that is over 8
	plant   func(*testing.T) (device string)
}

// inJobs plants a fault in the jobs of one primitive. run may change its job.
func inJobs[J backend.Job](run func(J) error) func(*testing.T) string {
	return func(t *testing.T) string {
		return testdevice.Register(t, testdevice.Full{Runner: func(job backend.Job) error {
			if j, ok := job.(J); ok {
				return run(backend.Clone(j))
			}
			return testdevice.OnCPU(job)
		}})
	}
}

// before plants a fault that changes a job before it runs.
func before[J backend.Job](change func(J)) func(*testing.T) string {
	return inJobs(func(j J) error { change(j); return testdevice.OnCPU(j) })
}

// after plants a fault that acts once a job has run.
func after[J backend.Job](act func(J)) func(*testing.T) string {
	return inJobs(func(j J) error { defer act(j); return testdevice.OnCPU(j) })
}

// inKernel plants a wrong kernel for one overload.
func inKernel(op string, function any) func(*testing.T) string {
	return func(t *testing.T) string {
		device := testdevice.Register(t, testdevice.Full{Runner: testdevice.OnCPU})
		remove, err := aten.Register(op, device, function)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(remove)
		return device
	}
}

// mapFloats replaces the elements of a float operand.
func mapFloats(o *backend.Operand, f func(float64) float64) {
	for i := 0; o.DType.IsFloat() && i < tensor.Numel(o.Sizes); i++ {
		data, at := testdevice.Bytes(o.Block), o.Position(i)
		o.DType.Store(data, at, tensor.FloatScalar(f(o.DType.Load(data, at).Float())))
	}
}

func zeroWhere(is func(float64) bool) func(float64) float64 {
	return func(f float64) float64 {
		if is(f) {
			return 0
		}
		return f
	}
}

// swapping plants a fault that runs one instruction in place of another.
func swapping(from, to expr.Op) func(*testing.T) string {
	return inJobs(func(j *backend.Pointwise) error {
		if !j.Program.Uses(from) {
			return testdevice.OnCPU(j)
		}
		p := j.Program
		j.Program = &expr.Program{Inputs: p.Inputs, Params: p.Params, Code: slices.Clone(p.Code), Outputs: p.Outputs}
		for i, in := range p.Code {
			if in.Op == from {
				j.Program.Code[i].Op = to
			}
		}
		return j.Interpret(testdevice.Bytes)
	})
}

// shorten drops elements from the last dimension of operands.
func shorten(to int, operands ...*backend.Operand) {
	for _, o := range operands {
		o.Sizes[len(o.Sizes)-1] = to
	}
}

func shortenJob(j backend.Job, to int) {
	read, written := j.Operands(nil, nil)
	shorten(to, append(read, written...)...)
}

func last(o backend.Operand) int { return o.Sizes[len(o.Sizes)-1] }

// lazyDevice runs a job only when the next one has run, or the host waits: it lacks a barrier.
type lazyDevice struct {
	testdevice.Bare
	pending backend.Job
}

func (d *lazyDevice) Pointwise(job *backend.Pointwise) error {
	if d.pending == nil && !job.Program.Uses(expr.Check) {
		d.pending = backend.Clone(job)
		return nil
	}
	return errors.Join(testdevice.OnCPU(job), d.Synchronize())
}

func (d *lazyDevice) Synchronize() error {
	job := d.pending
	if d.pending = nil; job == nil {
		return nil
	}
	return testdevice.OnCPU(job)
}

func (d *lazyDevice) Download(dst []byte, src tensor.Block, offset int) error {
	return errors.Join(d.Synchronize(), d.Bare.Download(dst, src, offset))
}

var faults = []fault{
	{name: "ignored offset", ops: "neg", plant: before(func(j *backend.Pointwise) {
		for i := range j.In {
			j.In[i].Offset = 0
		}
	})},
	{name: "ignored stride", ops: "abs", plant: before(func(j *backend.Pointwise) {
		for i, in := range j.In {
			if !slices.Contains(in.Strides, 0) {
				j.In[i].Strides = tensor.AppendStrides(nil, in.Sizes)
			}
		}
	})},
	{name: "ignored broadcast", ops: "mul.Tensor", plant: before(func(j *backend.Pointwise) {
		if len(j.In) == 2 && slices.Contains(j.In[1].Strides, 0) {
			clear(j.In[1].Strides)
		}
	})},
	{name: "wrong tail", ops: "neg", largest: 17, plant: before(func(j *backend.Pointwise) {
		if n := last(j.Out[0]); n > 16 {
			shortenJob(j, n&^15)
		}
	})},
	{name: "one work group only", ops: "relu", largest: 257, plant: before(func(j *backend.Pointwise) {
		shortenJob(j, min(last(j.Out[0]), 256))
	})},
	{name: "lost NaN", ops: "maximum", plant: after(func(j *backend.Pointwise) {
		mapFloats(&j.Out[0], zeroWhere(math.IsNaN))
	})},
	{name: "lost sign of zero", ops: "where", plant: after(func(j *backend.Pointwise) {
		mapFloats(&j.Out[0], zeroWhere(func(f float64) bool { return f == 0 }))
	})},
	{name: "imprecise exp", ops: "exp", plant: after(func(j *backend.Pointwise) {
		mapFloats(&j.Out[0], func(f float64) float64 { return f * (1 + 2e-5) })
	})},
	{name: "truncation for floor", ops: "floor", plant: swapping(expr.Floor, expr.Trunc)},
	{name: "C's remainder for Python's", ops: "remainder.Tensor", plant: swapping(expr.Mod, expr.Rem)},
	{name: "less for less or equal", ops: "le.Tensor", plant: swapping(expr.Le, expr.Lt)},
	{name: "write past the end", ops: "sum.dim_IntList", plant: after(func(j *backend.Reduce) {
		if from, n := j.Out.Extent(); from+n < j.Out.Block.Len() {
			testdevice.Bytes(j.Out.Block)[from+n] = 0
		}
	})},
	{name: "write between elements", ops: "zero_", plant: after(func(j *backend.Pointwise) {
		from, n := j.Out[0].Extent()
		clear(testdevice.Bytes(j.Out[0].Block)[from:][:n])
	})},
	{name: "changed input", ops: "sort.default", plant: after(func(j *backend.Sort) { mapFloats(&j.In, math.Abs) })},
	{name: "missing error", ops: "index_select", plant: inJobs(func(j *backend.Pointwise) error {
		if err := testdevice.OnCPU(j); !errors.Is(err, aten.ErrIndex) {
			return err
		}
		return nil
	})},
	{name: "missing division error", ops: "floor_divide.default", plant: inJobs(func(j *backend.Pointwise) error {
		if err := testdevice.OnCPU(j); !errors.Is(err, aten.ErrZeroDivision) {
			return err
		}
		return nil
	})},
	{name: "stale read", ops: parity.Sequences,
		plant: func(t *testing.T) string { return testdevice.Register(t, new(lazyDevice)) }},
	{name: "sum drops an element", ops: "sum.default",
		plant: before(func(j *backend.Reduce) { shorten(max(last(j.In[0])-1, 1), &j.In[0]) })},
	{name: "ascending for descending", ops: "topk.default",
		plant: before(func(j *backend.Sort) { j.Descending = false })},
	{name: "scatter loses updates", ops: "scatter_add",
		plant: before(func(j *backend.Scatter) { j.Op = backend.Replace })},
	{name: "matmul in ten bits", ops: "mm", plant: after(func(j *backend.MatMul) {
		mapFloats(&j.Out, func(f float64) float64 { return tensor.FloatScalar(f).To(tensor.Float16).Float() })
	})},
	{name: "matmul ignores a transpose", ops: "bmm", plant: before(func(j *backend.MatMul) {
		if tensor.IsDense(j.B.Sizes, j.B.Strides) {
			j.B.Strides = tensor.AppendStrides(nil, j.B.Sizes)
		}
	})},
	{name: "ignored dilation", ops: "conv1d.default",
		plant: before(func(j *backend.Conv) { j.Dilation = [3]int{1, 1, 1} })},
	{name: "padding never counted", ops: "avg_pool2d", plant: before(func(j *backend.Pool) { j.CountPadding = false })},
	{name: "ignored epsilon", ops: "layer_norm", plant: before(func(j *backend.Norm) { j.Epsilon = 1e-5 })},
	{name: "ignored causal mask", ops: "scaled_dot*", plant: before(func(j *backend.Attention) { j.Causal = false })},
	{name: "alpha dropped", ops: "sub.Tensor", plant: inKernel("aten::sub.Tensor",
		func(s *aten.Scope, x, y *aten.Tensor, _ aten.Scalar) (*aten.Tensor, error) {
			if !x.DType().IsFloat() || x.DType() != y.DType() {
				return nil, aten.ErrDeclined
			}
			return s.Add(x, s.Neg(y)), nil
		})},
	{name: "view that copies", ops: "t", plant: inKernel("aten::t",
		func(s *aten.Scope, x *aten.Tensor) (*aten.Tensor, error) {
			if x.Dim() != 2 {
				return nil, aten.ErrDeclined
			}
			return s.Clone(s.Transpose(x, 0, 1)), nil
		})},
	{name: "copy that aliases", ops: "lift_fresh_copy", plant: inKernel("aten::lift_fresh_copy",
		func(_ *aten.Scope, x *aten.Tensor) *aten.Tensor { return x })},
	{name: "wrong dtype", ops: "square.default", plant: inKernel("aten::square",
		func(s *aten.Scope, x *aten.Tensor) *aten.Tensor { return s.To(s.Mul(x, x), with.DType(aten.Float32)) })},
	{name: "panic", ops: "cumsum", plant: before(func(j *backend.Scan) { _ = j.In.Sizes[2] })},
}

func TestCatchesAndShrinksFaults(t *testing.T) {
	for i, f := range faults {
		if testing.Short() && i%8 != 0 {
			continue
		}
		t.Run(f.name, func(t *testing.T) {
			device := f.plant(t)
			report := run(t, device, parity.Options{Only: []string{f.ops}, Dir: t.TempDir(), Workers: 1})
			at := slices.IndexFunc(report.Results, func(r *parity.Result) bool { return r.Failed > 0 })
			if at < 0 {
				t.Fatalf("not caught in %v", report.Tally())
			}
			failure := report.Results[at].Failures[0]
			t.Log(strings.Split(failure.String(), "\n")[0])
			for arg := range failure.Case.EachTensor {
				if tensor.Numel(arg.Shape) > max(f.largest, 8) {
					t.Errorf("not shrunk: %v", failure.Call)
				}
			}
			checkReplays(t, failure.File, device)
		})
	}
}

// checkReplays checks that the first case in a file fails on the device and passes on the CPU.
func checkReplays(t *testing.T, file, device string) {
	t.Helper()
	s := aten.NewScope()
	defer s.Close()
	for c, err := range replay.ReadFile(file) {
		if err != nil {
			t.Fatal(err)
		}
		if err := c.Run(s, "cpu"); err != nil {
			t.Errorf("the written case fails on the CPU: %v", err)
		}
		if c.Run(s, device) == nil {
			t.Errorf("the written case passes on the faulty device: %v", c)
		}
		return
	}
	t.Errorf("%s is empty", file)
}

func TestNamesACallThatHangs(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	device := testdevice.Register(t, testdevice.Full{Runner: testdevice.OnCPU})
	op, _ := aten.Lookup("aten::neg")
	key, _ := tensor.NewKey(device)
	defer dispatch.Register(dispatch.Registration{Op: op, Key: key, Kernel: func(*dispatch.Call) error {
		<-release
		return aten.ErrDeclined
	}})()
	report := run(t, device, parity.Options{Only: []string{"neg.default", "t"}, Timeout: hangTimeout, Workers: 1})
	wantFailure(t, report.Results[0], "aten::neg(", "hung: no answer from "+device)
	if r := report.Results[1]; r.Support() != "untested" || r.Skipped != 1 {
		t.Errorf("the operator after the hang has %+v", r)
	}
}
