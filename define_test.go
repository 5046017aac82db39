package aten_test

import (
	"errors"
	"reflect"
	"sync"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/with"
)

// defined removes an operator when the test ends.
func defined(t *testing.T) func(*aten.Operator, error) *aten.Operator {
	return func(op *aten.Operator, err error) *aten.Operator {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(op.Undefine)
		return op
	}
}

func register(t *testing.T, name, backend string, function any) (remove func()) {
	t.Helper()
	remove, err := aten.Register(name, backend, function)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(remove)
	return remove
}

func (r rig) call(name string, args ...any) *aten.Tensor {
	r.t.Helper()
	out, err := r.Call(name, args...)
	if err != nil {
		r.t.Fatal(err)
	}
	return out[0].Tensor()
}

func TestUsersOperatorsRunOnEveryBackend(t *testing.T) {
	defined(t)(aten.Define("test::scale(Tensor x, float k=2., int? shift=None) -> Tensor",
		func(s *aten.Scope, x *aten.Tensor, k float64, shift *int) *aten.Tensor {
			if x = s.MulScalar(x, k); shift != nil {
				x = s.AddScalar(x, *shift)
			}
			return x
		}))
	mix := func(x ...expr.Expr) expr.Expr { return x[0].MulAdd(x[2], x[1]) }
	defined(t)(aten.DefinePointwise("test::mix(Tensor a, Tensor b, Scalar k) -> Tensor", mix))
	defined(t)(aten.DefinePointwise("test::mix_(Tensor(a!) a, Tensor b, Scalar k) -> Tensor(a!)", mix))
	onBothBackends(t, func(r rig) {
		x := of(r, []float32{1, 2})
		want[float32](r, r.call("test::scale", x), 2, 4)
		want[float32](r, r.call("test::scale", x, 3, 1), 4, 7)
		want[float32](r, r.call("test::mix", of(r, []int{1, 2}, 2, 1), x, 10), 11, 12, 21, 22)
		r.call("test::mix_", x, x, 2)
		want[float32](r, x, 3, 6)
	})
}

func TestDefinitionsAreChecked(t *testing.T) {
	_, err := aten.Define("test::bad(Tensor x, int n) -> Tensor",
		func(*aten.Scope, *aten.Tensor, float64) *aten.Tensor { return nil })
	wantError(t, err, aten.ErrSchema, "func(*scope.Scope, *tensor.Tensor, int) *tensor.Tensor")
	_, err = aten.Lookup("test::bad")
	wantError(t, err, aten.ErrUnknownOperator)
	_, err = aten.Define("aten::t(Tensor x) -> Tensor", nil)
	wantError(t, err, aten.ErrSchema, "already")
	_, err = aten.DefinePointwise("test::bad(Tensor x, str how) -> Tensor",
		func(x ...expr.Expr) expr.Expr { return x[0] })
	wantError(t, err, aten.ErrSchema, "pointwise")
	_, err = aten.Register("aten::t", "cuda", nil)
	wantError(t, err, aten.ErrDevice, "cuda")
	_, err = aten.Register("aten::t", "cpu", 7)
	wantError(t, err, aten.ErrSchema, "int")
}

func TestFailingKernels(t *testing.T) {
	failure := errors.New("failure")
	defined(t)(aten.Define("test::fail(Tensor x, str how) -> Tensor",
		func(s *aten.Scope, x *aten.Tensor, how string) (*aten.Tensor, error) {
			y := s.Neg(x)
			switch how {
			case "return":
				return y, failure
			case "panic":
				panic("boom")
			case "scope":
				return s.Narrow(y, 0, 0, s.Select(y, 3, 0).Size(0)), nil
			}
			return nil, nil
		}))
	r := newRig(t, "cpu")
	x := of(r, []float32{1})
	live := x.Pool().Stats().Live
	wantError(t, errorOf(r.Call("test::fail", x, "return")), failure, "test::fail")
	wantError(t, errorOf(r.Call("test::fail", x, "panic")), aten.ErrPanic, "boom")
	wantError(t, errorOf(r.Call("test::fail", x, "scope")), aten.ErrIndex, "test::fail", "aten::select.int")
	wantError(t, errorOf(r.Call("test::fail", x, "nil")), aten.ErrArgument, "nil")
	if now := x.Pool().Stats().Live; now > live {
		t.Errorf("failed calls left %d bytes live", now-live)
	}
}

func TestOrderOfResolution(t *testing.T) {
	r := newRig(t, "cpu")
	op, err := aten.Lookup("aten::neg")
	if err != nil {
		t.Fatal(err)
	}
	sites := func() (sites []string) {
		for _, registration := range op.Route(tensor.CPU.Key) {
			sites = append(sites, registration.Site)
		}
		return sites
	}
	before, x := sites(), of(r, []float32{1})
	constant := func(v float64) any {
		return func(s *aten.Scope, x *aten.Tensor) (*aten.Tensor, error) {
			if x.DType() != aten.Float32 {
				return nil, aten.ErrDeclined
			}
			return s.FullLike(x, v), nil
		}
	}
	first, second := register(t, "aten::neg", "cpu", constant(7)), register(t, "aten::neg", "cpu", constant(8))
	want[float32](r, r.Neg(x), 8)
	want[int64](r, r.Neg(of(r, []int64{1})), -1)
	second()
	want[float32](r, r.Neg(x), 7)
	first()
	want[float32](r, r.Neg(x), -1)
	if !reflect.DeepEqual(sites(), before) {
		t.Errorf("the route is %v, and was %v", sites(), before)
	}
}

func TestACPUKernelServesOtherBackends(t *testing.T) {
	defined(t)(aten.Define("test::twice_(Tensor(a!) x) -> Tensor(a!)", nil))
	r := newRig(t, "vulkan")
	x := of(r, []float32{1, 2, 3})
	wantError(t, errorOf(r.Call("test::twice_", x)), aten.ErrNoKernel, "test::twice_", "vulkan")
	register(t, "test::twice_", "cpu", func(_ *aten.Scope, x *aten.Tensor) (*aten.Tensor, error) {
		return x, tensor.Borrow(x, func(values []float32) {
			for i := range values {
				values[i] *= 2
			}
		})
	})
	r.call("test::twice_", r.Slice(x, with.Start(1)))
	if want[float32](r, x, 1, 4, 6); r.Fallbacks() != 1 {
		t.Errorf("got %d uses of the fallback, want 1", r.Fallbacks())
	}
}

func TestRegisteringBesideCalls(t *testing.T) {
	x := of(newRig(t, "cpu"), []float32{2})
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			var s aten.Scope
			for range 500 {
				if y := s.Item(s.Neg(x)); y.Float() != -2 {
					t.Errorf("got %v, %v", y, s.Err())
					return
				}
				s.Close()
			}
		})
	}
	for range 100 {
		remove := register(t, "aten::neg", "cpu",
			func(s *aten.Scope, x *aten.Tensor) *aten.Tensor { return s.MulScalar(x, -1) })
		defined(t)(aten.Define("test::passing() -> ()", nil)).Undefine()
		remove()
	}
	wg.Wait()
}

func TestAKernelsSettingsReachNoOtherCaller(t *testing.T) {
	defined(t)(aten.Define("test::meddle() -> ()", func(s *aten.Scope) { s.LimitMemory(1) }))
	for range 10 {
		if _, err := aten.Call("test::meddle"); err != nil {
			t.Fatal(err)
		}
		out, err := aten.Call("aten::ones", []int{8})
		if err != nil {
			t.Fatal(err)
		}
		out[0].Tensor().Release()
	}
}
