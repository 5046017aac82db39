package pt2_test

import (
	"archive/zip"
	"errors"
	"regexp"
	"slices"
	"sync"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/graph"
	"github.com/aten/aten/internal/testdevice"
	"github.com/aten/aten/pt2"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/with"
)

type inputs = map[string]*aten.Tensor

func newScope(t *testing.T) *aten.Scope {
	s := aten.NewScope()
	t.Cleanup(s.Close)
	return s
}

func TestModelsRunThroughTheFallback(t *testing.T) {
	device := testdevice.Register(t, testdevice.Bare{})
	for _, f := range folders(t, "testdata") {
		m, s := f.load(t, pt2.Config{Device: device}), newScope(t)
		got, err := m.RunIn(t.Context(), s, f.tensors(t, "input", 0))
		if err = errors.Join(err, f.tolerance(t).compare(got, f.tensors(t, "output", 0))); err != nil ||
			s.Fallbacks() == 0 {
			t.Errorf("%s: %v, with %d fallbacks", f, err, s.Fallbacks())
		}
		s.ForbidFallback()
		if _, err := m.RunIn(t.Context(), s, f.tensors(t, "input", 0)); !errors.Is(err, aten.ErrFallback) {
			t.Errorf("%s with no fallback: %v", f, err)
		}
	}
}

func TestNarrowedModels(t *testing.T) {
	for dtype, atol := range map[aten.DType]float64{aten.Float16: 0.02, aten.BFloat16: 0.1} {
		for _, f := range folders(t, "testdata") {
			m := f.load(t, pt2.Config{DType: dtype})
			f.check(t, m, tolerance{Atol: atol}, false)
			got, err := m.RunIn(t.Context(), newScope(t), f.tensors(t, "input", 0))
			if err != nil || (tolerance{Atol: 1e-5}).compare(got, f.tensors(t, "output", 0)) == nil {
				t.Errorf("%s as %v gives %v, or the results of float32", f, dtype, err)
			}
		}
	}
}

func TestWrongInputsSayWhatIsExpected(t *testing.T) {
	s := newScope(t)
	image := func(sizes ...int) inputs { return inputs{"x": s.Zeros(sizes)} }
	words := func(batch, length, maskLength int) inputs {
		return inputs{"ids": s.Ones([]int{batch, length}, with.DType(aten.Int64)),
			"mask": s.Ones([]int{batch, maskLength}, with.DType(aten.Bool))}
	}
	unknown := words(1, 4, 4)
	s.MulScalarInPlace(unknown["ids"], 20)
	for _, c := range []struct {
		model  folder
		inputs inputs
		cause  error
		want   string
	}{
		{images, inputs{"image": s.Zeros([]int{1})}, aten.ErrArgument, `\["image"\].*takes: x float32\[`},
		{images, inputs{"x": s.Zeros([]int{1, 3, 4, 6}), "y": nil}, aten.ErrArgument, `\["x" "y"\]`},
		{images, inputs{"x": nil}, aten.ErrReleased, "input x"},
		{images, inputs{"x": s.Zeros([]int{1, 3, 4, 6}, with.DType(aten.Float64))}, aten.ErrDType,
			"x is float64.*takes float32"},
		{images, image(3, 4, 6), aten.ErrShape, `x is float32\[3 4 6\]`},
		{images, image(1, 4, 4, 6), aten.ErrShape, `takes float32\[s\d+ ≤ 8, 3, `},
		{images, image(1, 3, 5, 6), aten.ErrShape, `2\*s\d+`},
		{images, image(9, 3, 4, 6), aten.ErrShape, `9 is out of range for s\d+ ≤ 8`},
		{text, words(2, 4, 5), aten.ErrShape, `input mask.*with s\d+ = 4`},
		{text, words(2, 2, 2), aten.ErrShape, "2 is out of range for 3 ≤"},
		{text, unknown, aten.ErrIndex, "node embedding: aten::embedding"},
		{control, inputs{"x": s.Zeros([]int{6, 4}), "count": s.ScalarTensor(7, with.DType(aten.Int64))}, aten.ErrValue,
			"<= 6"},
	} {
		_, err := c.model.load(t, pt2.Config{}).Run(t.Context(), c.inputs)
		if !errors.Is(err, c.cause) || !regexp.MustCompile(c.want).MatchString(err.Error()) {
			t.Errorf("got %v, want %v with %q", err, c.cause, c.want)
		}
	}
}

func TestGuardsAreChecked(t *testing.T) {
	m := images.entries(t).with(t, program, `"guards_code": \[`, `$0"L['x'].size()[0] % 2 == 0", "unknown(L['x'])", `).
		with(t, program, `, \]`, "]").load(t)
	if _, err := m.RunIn(t.Context(), newScope(t), images.tensors(t, "input", 0)); err != nil {
		t.Error(err)
	}
	if _, err := m.Run(t.Context(), images.tensors(t, "input", 1)); !errors.Is(err, aten.ErrShape) {
		t.Errorf("an odd batch gives %v", err)
	}
}

func TestInputsOfAnyLayoutAreReadAndWritten(t *testing.T) {
	s := newScope(t)
	x := s.Contiguous(images.tensors(t, "input", 0)["x"], with.MemoryFormat(tensor.ChannelsLast))
	got, err := images.load(t, pt2.Config{}).RunIn(t.Context(), s, inputs{"x": x})
	if err = errors.Join(err, images.tolerance(t).compare(got, images.tensors(t, "output", 0))); err != nil {
		t.Error(err)
	}
	for _, f := range []folder{counter, counter + "_core"} {
		for _, device := range []string{"cpu", testdevice.Register(t, testdevice.Full{Runner: testdevice.OnCPU})} {
			for _, stride := range []int{1, 2} {
				total := s.Select(s.Zeros([]int{4, stride}), 1, 0)
				_, err := f.load(t, pt2.Config{Device: device}).RunIn(t.Context(), s,
					inputs{"x": s.Ones([]int{1, 4}), "total": total})
				if values, _ := aten.ToSlice[float32](total); err != nil ||
					!slices.Equal(values, []float32{0, 1, 1, 1}) {
					t.Errorf("%s on %s with stride %d: %v, and the input is %v", f, device, stride, err, values)
				}
			}
		}
	}
}

func TestOutputsAreTheCallersOwn(t *testing.T) {
	for _, f := range []folder{text, counter} {
		m, s := f.load(t, pt2.Config{}), newScope(t)
		for k := range f.cases() {
			got, err := m.RunIn(t.Context(), s, f.tensors(t, "input", k))
			if err = errors.Join(err, f.tolerance(t).compare(got, f.tensors(t, "output", k))); err != nil {
				t.Fatal(f, err)
			}
			for _, output := range got {
				s.ZeroInPlace(output) // of which one is a weight, or state
			}
		}
	}
}

func TestGoroutinesShareAModel(t *testing.T) {
	for _, f := range []folder{images, text, counter, control} {
		m, tol := f.load(t, pt2.Config{Threads: 1}), f.tolerance(t)
		var group sync.WaitGroup
		for i := range 8 {
			group.Go(func() { f.check(t, m, tol, i == 5) })
		}
		group.Wait()
	}
}

func TestCloseFreesEverything(t *testing.T) {
	device := testdevice.Register(t, testdevice.Full{Runner: testdevice.OnCPU})
	for _, f := range folders(t, "testdata") {
		m := f.load(t, pt2.Config{Device: device})
		f.check(t, m, f.tolerance(t), false)
		session, err := m.NewSession()
		if err != nil {
			t.Fatal(err)
		}
		m.Close()
		_, own := m.Run(t.Context(), f.tensors(t, "input", 0))
		_, other := session.Run(t.Context(), f.tensors(t, "input", 0))
		if session.Close(); !errors.Is(own, pt2.ErrClosed) || !errors.Is(other, pt2.ErrClosed) {
			t.Errorf("%s: runs after Close give %v and %v", f, own, other)
		}
		if pool, err := aten.Pool(device); err != nil || pool.Stats().Live != 0 {
			t.Errorf("%s: %v, %+v", f, err, pool.Stats())
		}
	}
}

func TestMemoryLimitCountsOutputsUntilTheyAreReleased(t *testing.T) {
	m, s := text.load(t, pt2.Config{MemoryLimit: 20_000}), newScope(t)
	given := text.tensors(t, "input", 0)
	var err error
	for runs := 0; err == nil && runs < 100; runs++ {
		_, err = m.RunIn(t.Context(), s, given)
	}
	if !errors.Is(err, aten.ErrOutOfMemory) {
		t.Fatalf("got %v", err)
	}
	s.Close()
	text.check(t, m, text.tolerance(t), false)
}

func TestMemoryLimitCoversFoldedConstants(t *testing.T) {
	var k sketch
	ones := k.call("ones.default", "size", `{"as_ints": [1000000]}`)
	sum := k.call("sum.default", "self", k.call("cumsum.default", "self", ones, "dim", `{"as_int": 0}`))
	data := k.entries(k.call("add.Tensor", "self", tensorArg("x"), "other", sum)).zip(t, "model", zip.Store)
	s := newScope(t)
	for limit, want := range map[int]error{1 << 20: aten.ErrOutOfMemory, 1 << 24: nil} {
		m, err := pt2.LoadBytes(t.Context(), data, pt2.Config{MemoryLimit: limit})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := m.RunIn(t.Context(), s, inputs{"x": s.Zeros([]int{4})}); !errors.Is(err, want) {
			t.Errorf("a limit of %d gives %v", limit, err)
		}
		m.Close()
	}
}

func TestNarrowedModelsKeepTinyAndHugeNumbers(t *testing.T) {
	var k sketch
	half := k.call("to.dtype", "self", tensorArg("x"), "dtype", `{"as_scalar_type": 6}`)
	normalized := k.call("div.Tensor", "self", half, "other",
		k.call("clamp_min.default", "self", half, "min", `{"as_float": 1e-12}`))
	masked := k.call("add.Tensor", "self", half, "other", `{"as_float": -1e9}`)
	m, err := pt2.LoadBytes(t.Context(), k.entries(normalized, masked).zip(t, "model", zip.Store),
		pt2.Config{DType: aten.Float16})
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	s := newScope(t)
	got, err := m.RunIn(t.Context(), s, inputs{"x": s.Zeros([]int{4})})
	if err == nil {
		err = tolerance{}.compare(got, inputs{"0": s.Zeros([]int{4}), "1": s.Full([]int{4}, -1e9)})
	}
	if err != nil {
		t.Error(err)
	}
}

func TestSlicesOfADataSetShareAPlan(t *testing.T) {
	m, s := images.load(t, pt2.Config{}), newScope(t)
	x := images.tensors(t, "input", 0)["x"]
	all := s.Stack([]*aten.Tensor{s.Neg(x), x, x})
	var plans []backend.Job // the first job of each run, which is its plan's own
	for i := 1; i < all.Size(0); i++ {
		ctx := graph.WithObserver(t.Context(), func(e graph.Event) { plans = append(plans, e.Job)[:i] })
		got, err := m.RunIn(ctx, s, inputs{"x": s.Select(all, 0, i)})
		if err = errors.Join(err, images.tolerance(t).compare(got, images.tensors(t, "output", 0))); err != nil {
			t.Fatal(err)
		}
	}
	if plans[0] != plans[1] {
		t.Error("the second slice got a new plan")
	}
}
