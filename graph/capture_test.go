package graph_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/graph"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/with"
)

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

func TestClosedOverTensorsMayChangeTheirLayouts(t *testing.T) {
	x := newFixture(t, "cpu")
	matrix, in := x.random(3, 3), x.random(3, 3)
	between := func(s *aten.Scope, in tensors) tensors { return tensors{s.Add(in[0], matrix)} }
	captured := capture(t, "cpu", between)
	x.agree(captured, between, in)
	x.ResizeInPlace(matrix, []int{9, 1, 1})
	x.agree(captured, between, in)

	during := func(s *aten.Scope, in tensors) tensors {
		s.ResizeInPlace(matrix, []int{1, 3})
		return between(s, in)
	}
	x.agree(capture(t, "cpu", during), during, in)
}

func TestAnInputMayBeAClosedOverTensorInTheFirstRun(t *testing.T) {
	x := newFixture(t, "cpu")
	first := x.random(3)
	f := func(s *aten.Scope, in tensors) tensors { return tensors{s.Sub(in[0], first)} }
	captured := capture(t, "cpu", f)
	x.agree(captured, f, first)
	x.agree(captured, f, x.random(3))
}
