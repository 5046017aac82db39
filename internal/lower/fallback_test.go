package lower_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/casetest"
	"github.com/aten/aten/internal/testdevice"
	"github.com/aten/aten/replay"
	"github.com/aten/aten/tensor"
)

// takingOnly returns a device that has every primitive, and declines the jobs that takes does not want.
func takingOnly(takes func(backend.Job) bool) testdevice.Full {
	return testdevice.Full{Runner: func(job backend.Job) error {
		if !takes(job) {
			return backend.ErrDeclined
		}
		return testdevice.OnCPU(job)
	}}
}

// isContiguous is true of copies, and of other jobs whose operands are row-major but for being broadcast.
func isContiguous(job backend.Job) bool {
	if j, ok := job.(*backend.Pointwise); ok && j.Program.IsCopy() {
		return true
	}
	read, written := job.Operands(nil, nil)
	return !slices.ContainsFunc(append(read, written...), func(o *backend.Operand) bool {
		sizes := slices.Clone(o.Sizes)
		for d, stride := range o.Strides {
			if stride == 0 {
				sizes[d] = 1
			}
		}
		return o.Present() && o.Window == 0 && !tensor.IsContiguous(sizes, o.Strides)
	})
}

// isSimple is true of jobs that compute one instruction at most, or none if they do anything else.
func isSimple(job backend.Job) bool {
	switch j := job.(type) {
	case *backend.Pointwise:
		steps := 0
		for _, in := range j.Program.Code {
			steps += min(in.Op.Arity(), 1)
		}
		return steps <= 1
	case *backend.Reduce:
		return j.Program.IsCopy()
	case *backend.MatMul:
		return j.Epilogue.Program == nil
	}
	return backend.PrimitiveOf(job) < backend.HasConv
}

// TestWeakDevices runs PyTorch's cases on devices that need each of the ways around a declined job.
func TestWeakDevices(t *testing.T) {
	async := new(testdevice.Async)
	devices := []struct {
		name, device string
		native       bool // it never needs the CPU
	}{
		{"memory alone", testdevice.Register(t, testdevice.Bare{}), false},
		{"asynchronous", testdevice.Register(t, async), false},
		{"declines all", testdevice.Register(t, takingOnly(func(backend.Job) bool { return false })), false},
		{"contiguous", testdevice.Register(t, takingOnly(isContiguous)), true},
		{"one step", testdevice.Register(t, takingOnly(isSimple)), true},
	}
	sets := map[string]func(testing.TB) []*replay.Case{"own": casetest.Own, "conformance": casetest.Conformance}
	for name, load := range sets {
		t.Run(name, func(t *testing.T) {
			cases := load(t)
			if testing.Short() {
				cases = casetest.Sample(cases, 1)
			}
			for _, d := range devices {
				cases := cases
				if d.name != "asynchronous" {
					cases = casetest.Sample(cases, 15)
				}
				s, failed := aten.NewScope(), 0
				if d.native {
					s.ForbidFallback()
				}
				for _, c := range cases {
					if err := c.Run(s, d.device); err != nil {
						if failed++; failed <= 5 {
							t.Errorf("%s: %s: %v: %v", d.name, c.ID, c, err)
						}
					}
				}
				if s.Close(); failed > 0 {
					t.Errorf("%s: %d of %d cases failed", d.name, failed, len(cases))
				}
			}
		})
	}
	if async.Jobs.Load() == 0 {
		t.Error("the asynchronous device ran no job")
	}
}

func TestBroadcastsReachADeviceThatTakesOnlyWholeOperands(t *testing.T) {
	device := testdevice.Register(t, takingOnly(func(job backend.Job) bool {
		j, ok := job.(*backend.Pointwise)
		return ok && (j.Program.IsCopy() || j.In[0].IsContiguous() && j.In[1].IsContiguous())
	}))
	s := aten.NewScope()
	defer s.Close()
	s.ForbidFallback()
	wantFloats(t, s, s.Add(s.Unsqueeze(floatsOn(s, device, 10, 20), 1), floatsOn(s, device, 1, 2)), 11, 12, 21, 22)
}

func floatsOn(s *aten.Scope, device string, values ...float32) *aten.Tensor {
	return s.Adopt(aten.To(s.Adopt(aten.FromSlice(values)), device))
}

func wantFloats(t *testing.T, s *aten.Scope, x *aten.Tensor, want ...float32) {
	t.Helper()
	if got, err := aten.ToSlice[float32](x); s.Err() != nil || !slices.Equal(got, want) {
		t.Errorf("got %v (%v, %v), want %v", got, s.Err(), err, want)
	}
}

func TestFallbackIsCountedAndForbidden(t *testing.T) {
	for name, device := range map[string]string{
		"call": testdevice.Register(t, testdevice.Bare{}),
		"job":  testdevice.Register(t, new(testdevice.Async)),
	} {
		t.Run(name, func(t *testing.T) {
			s := aten.NewScope()
			defer s.Close()
			x := floatsOn(s, device, 1, 2, 3, 4)
			neg, _ := aten.Lookup("aten::neg_")
			before := neg.Fallbacks()
			s.NegInPlace(s.Narrow(x, 0, 1, 2))
			if s.Fallbacks() != 1 || neg.Fallbacks() != before+1 {
				t.Errorf("counted %d in the scope and %d in the operator, want 1",
					s.Fallbacks(), neg.Fallbacks()-before)
			}
			s.ForbidFallback()
			if _, err := s.Call("aten::neg_", x); !errors.Is(err, aten.ErrFallback) {
				t.Errorf("a forbidden fallback gave %v", err)
			}
			wantFloats(t, s, x, 1, -2, -3, 4)
		})
	}
}

// TestFallbackKeepsAliasing gives the CPU a kernel that writes to a list, and returns a view of one argument.
func TestFallbackKeepsAliasing(t *testing.T) {
	op, err := aten.Define("test::bump(Tensor(a) x, Tensor(b!)[] targets) -> Tensor(a)", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer op.Undefine()
	bump := func(s *aten.Scope, x *aten.Tensor, targets []*aten.Tensor) *aten.Tensor {
		for _, target := range targets {
			s.AddInPlace(target, s.Sum(x))
		}
		return s.Narrow(x, 0, 1, 1)
	}
	if _, err := aten.Register(op.Name(), "cpu", bump); err != nil {
		t.Fatal(err)
	}
	s := aten.NewScope()
	defer s.Close()
	device := testdevice.Register(t, testdevice.Bare{})
	whole, other := floatsOn(s, device, 0, 0, 0, 1, 2, 3), floatsOn(s, device, 10)
	out, err := s.Call(op.Name(), s.Narrow(whole, 0, 3, 2), []*aten.Tensor{s.Narrow(whole, 0, 4, 2), other})
	if err != nil {
		t.Fatal(err)
	}
	wantFloats(t, s, whole, 0, 0, 0, 1, 5, 6)
	wantFloats(t, s, other, 16) // the second sum saw the first write
	if view := out[0].Tensor(); !view.SharesStorage(whole) || view.Offset() != 4 {
		t.Errorf("the result is not a view of the argument: offset %d", view.Offset())
	}
}

// An interrupted device calls a function after each download, as another goroutine might run then.
type interrupted struct {
	testdevice.Bare
	meanwhile *func(tensor.Block)
}

func (d interrupted) Download(dst []byte, src tensor.Block, offset int) error {
	defer (*d.meanwhile)(src)
	return d.Bare.Download(dst, src, offset)
}

func TestFallbackLeavesTheGapsOfAViewAlone(t *testing.T) {
	var meanwhile func(tensor.Block)
	memory := interrupted{meanwhile: &meanwhile}
	taking := func(takes func(backend.Job) bool) string {
		return testdevice.Register(t, struct {
			interrupted
			backend.Runner
		}{memory, takingOnly(takes).Runner})
	}
	for name, device := range map[string]string{
		"memory alone": testdevice.Register(t, memory),
		"declines all": taking(func(backend.Job) bool { return false }),
		"copies alone": taking(func(job backend.Job) bool {
			j, ok := job.(*backend.Pointwise)
			return ok && j.Program.IsCopy()
		}),
	} {
		t.Run(name, func(t *testing.T) {
			s := aten.NewScope()
			defer s.Close()
			// Each adds 1 to the first two columns of a 2×3 matrix.
			for _, bump := range []func(columns *aten.Tensor){
				func(columns *aten.Tensor) { s.AddScalarInPlace(columns, 1) },
				func(columns *aten.Tensor) { s.AddScalarInPlace(s.T(columns), 1) },
				func(columns *aten.Tensor) {
					s.ScatterAddInPlace(columns, 1, s.Adopt(aten.FromSlice([]int{0, 1, 1, 0}, 2, 2)),
						s.Ones([]int{2, 2}))
				},
			} {
				x := floatsOn(s, device, 1, 2, 3, 4, 5, 6)
				pin, err := x.Pin()
				if err != nil {
					t.Fatal(err)
				}
				meanwhile = func(b tensor.Block) {
					if b == pin.Block() {
						tensor.Float32.Store(testdevice.Bytes(b), 2, tensor.FloatScalar(-3))
					}
				}
				bump(s.Narrow(s.View(x, []int{2, 3}), 1, 0, 2))
				meanwhile = func(tensor.Block) {}
				pin.Unpin()
				wantFloats(t, s, x, 2, 3, -3, 5, 6, 6)
			}
		})
	}
}

// BenchmarkFallback adds 16 floats by each kind of fallback. Their cost is what they take beyond "copies",
// which moves the operands by hand and adds them on the CPU.
func BenchmarkFallback(b *testing.B) {
	values := make([]float32, 16)
	bare := testdevice.Register(b, testdevice.Bare{})
	run := func(name, device string, add func(s *aten.Scope, x, y *aten.Tensor)) {
		b.Run(name, func(b *testing.B) {
			var inputs, s aten.Scope
			defer inputs.Close()
			x, y := floatsOn(&inputs, device, values...), floatsOn(&inputs, device, values...)
			b.ReportAllocs()
			for b.Loop() {
				add(&s, x, y)
				s.Close()
			}
			if s.Err() != nil {
				b.Fatal(s.Err())
			}
		})
	}
	add := func(s *aten.Scope, x, y *aten.Tensor) { s.Add(x, y) }
	run("cpu", "cpu", add)
	cpu, _ := backend.Open(tensor.CPU)
	run("copies", bare, func(s *aten.Scope, x, y *aten.Tensor) {
		s.Adopt(x.Pool().Mirror(s.Add(s.Adopt(cpu.Mirror(x)), s.Adopt(cpu.Mirror(y)))))
	})
	run("call", bare, add)
	run("job", testdevice.Register(b, takingOnly(func(backend.Job) bool { return false })), add)
}
