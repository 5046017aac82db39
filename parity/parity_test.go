package parity_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aten/aten"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/internal/testdevice"
	"github.com/aten/aten/parity"
	"github.com/aten/aten/replay"
	"github.com/aten/aten/tensor"
)

// hangTimeout is long enough that no small call on the CPU takes it, even on a busy machine.
const hangTimeout = time.Second

func run(t *testing.T, device string, o parity.Options) *parity.Report {
	t.Helper()
	report, err := parity.Run(t.Context(), device, o)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func wantFailure(t *testing.T, r *parity.Result, parts ...string) {
	t.Helper()
	if r.Support() != "failing" || len(r.Failures) == 0 {
		t.Fatalf("%s did not fail: %+v", r.Op, r)
	}
	for _, part := range parts {
		if !strings.Contains(r.Failures[0].String(), part) {
			t.Errorf("failure %q lacks %q", r.Failures[0], part)
		}
	}
}

func define(t *testing.T, schema string, function any) {
	t.Helper()
	op, err := aten.Define(schema, function)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(op.Undefine)
}

// TestEveryOperatorIsExercised fails for an operator whose arguments the kit cannot guess: teach guess.go or
// family.go its argument names. The device declines what shared code can make of other jobs, and so rounds otherwise.
func TestEveryOperatorIsExercised(t *testing.T) {
	if testing.Short() {
		t.Skip("it draws calls of every operator")
	}
	device := testdevice.Register(t, testdevice.Full{Runner: func(job backend.Job) error {
		if backend.PrimitiveOf(job) >= backend.HasConv {
			return backend.ErrDeclined
		}
		return testdevice.OnCPU(job)
	}})
	substantial, big := map[string]int{}, map[string]bool{}
	o := parity.Options{Starting: func(c *replay.Case, on string) {
		if n := elements(c); on == device && c.Error == "" && n > 1 {
			substantial[c.Op]++
			big[c.Op] = big[c.Op] || n > 1000
		}
	}}
	var onlySmall []string
	for _, r := range run(t, device, o).Results {
		for _, f := range r.Failures {
			t.Error(f)
		}
		op, err := aten.Lookup(r.Op)
		if err != nil {
			continue
		}
		schema := op.Schema()
		tensors := strings.Contains(schema.String(), "Tensor")
		single := slices.Contains(ofOneElement, schema.Name) || !tensors
		if r.Accepted < 4 || !single && substantial[r.Op] < 4 {
			t.Errorf("%v: only %d calls were accepted, %d with several elements", schema, r.Accepted, substantial[r.Op])
		} else if !single && !big[r.Op] {
			onlySmall = append(onlySmall, r.Op)
		}
	}
	if len(onlySmall) > len(big)/50 {
		t.Errorf("these had no call with over 1000 elements: %v", onlySmall)
	}
}

// ofOneElement lists the operators that have no use for larger tensors.
var ofOneElement = []string{"aten::item", "aten::is_nonzero", "aten::scalar_tensor", "aten::_assert_async"}

// elements returns the most that an argument or a result has.
func elements(c *replay.Case) (most int) {
	tensors := slices.Collect(c.EachTensor)
	for _, v := range c.Out {
		tensors = slices.AppendSeq(tensors, v.EachTensor)
	}
	for _, t := range tensors {
		most = max(most, tensor.Numel(t.Shape))
	}
	return most
}

func TestDrawsEveryKindOfInput(t *testing.T) {
	seen := map[string]bool{}
	run(t, "cpu", parity.Options{Only: []string{"add", "add_", "sub"}, Starting: func(c *replay.Case, _ string) {
		seen["rejected"] = seen["rejected"] || c.Error != ""
		seen["aliased"] = seen["aliased"] || c.Before == nil && strings.Contains(c.String(), "@")
		seen["queued"] = seen["queued"] || c.Before != nil
		for x := range c.EachTensor {
			n := tensor.Numel(x.Shape)
			for kind, is := range map[string]bool{
				c.Storages[x.View.Storage].DType.String(): true,
				"empty": n == 0, "0-dim": len(x.Shape) == 0, "offset": x.View.Offset > 0, "large": n > 1<<16,
				"expanded": n > 1 && slices.Contains(x.View.Stride, 0),
				"permuted": tensor.IsDense(x.Shape, x.View.Stride) && !tensor.IsContiguous(x.Shape, x.View.Stride),
			} {
				seen[kind] = seen[kind] || is
			}
		}
	}})
	kinds := strings.Fields("rejected aliased queued empty 0-dim offset large expanded permuted")
	for _, dtype := range tensor.DTypes() {
		kinds = append(kinds, dtype.String())
	}
	for _, kind := range kinds {
		if !seen[kind] {
			t.Errorf("no call was %s", kind)
		}
	}
}

func TestSupport(t *testing.T) {
	device := testdevice.Register(t, new(testdevice.Async))
	o := parity.Options{Only: []string{"t", "mul.Tensor", "mm.default"}, DTypes: []aten.DType{aten.Float32},
		Rounds: 11, Time: true}
	report := run(t, device, o)
	got := map[string]string{}
	for _, r := range report.Results {
		if got[r.Op] = r.Support(); r.Timing == nil {
			t.Errorf("%s has no timing", r.Op)
		}
	}
	want := map[string]string{"aten::t": "native", "aten::mul.Tensor": "partial", "aten::mm": "fallback"}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("support is %v, want %v", got, want)
	}
	o.Only, o.NoFallback = []string{"mm.default"}, true
	wantFailure(t, run(t, device, o).Results[0], "fallback is forbidden")
}

func TestSeedDecidesTheCalls(t *testing.T) {
	calls := func(seed uint64) (ids, texts []string) {
		run(t, "cpu", parity.Options{Seed: seed, Rounds: 4, Only: []string{"gather.default"},
			Starting: func(c *replay.Case, _ string) {
				if c.Out != nil {
					ids, texts = append(ids, c.ID), append(texts, fmt.Sprint(c, c.Storages))
				}
			}})
		return ids, texts
	}
	ids, first := calls(1)
	if _, again := calls(1); !slices.Equal(first, again) {
		t.Error("one seed drew different calls")
	}
	if _, other := calls(2); slices.Equal(first, other) {
		t.Error("two seeds drew the same calls")
	}
	if c, err := parity.Redraw(ids[1], parity.Options{Seed: 1}); err != nil || fmt.Sprint(c, c.Storages) != first[1] {
		t.Errorf("Redraw(%s) = %v, %v", ids[1], c, err)
	}
}

// sloppyScale defines an operator whose kernel on the returned device is off by a thousandth in float32.
func sloppyScale(t *testing.T) string {
	define(t, "mylib::scale(Tensor x, float k=2.) -> Tensor",
		func(s *aten.Scope, x *aten.Tensor, k float64) *aten.Tensor { return s.MulScalar(x, k) })
	return inKernel("mylib::scale", func(s *aten.Scope, x *aten.Tensor, k float64) (*aten.Tensor, error) {
		if x.DType() != aten.Float32 {
			return nil, aten.ErrDeclined
		}
		return s.MulScalar(x, k*1.001), nil
	})(t)
}

func TestWaivers(t *testing.T) {
	device := sloppyScale(t)
	for _, test := range []struct {
		waiver  parity.Waiver
		support string
		skips   bool
	}{
		{parity.Waiver{Ops: "mylib::*"}, "waived", true},
		{parity.Waiver{Ops: "scale", DType: "float32"}, "waived", true},
		{parity.Waiver{Ops: "scale", DType: "float64"}, "failing", false},
		{parity.Waiver{Ops: "add"}, "failing", false},
		{parity.Waiver{Ops: "scale", Tolerance: &replay.Tolerance{Relative: 2e-3}}, "waived", false},
		{parity.Waiver{Ops: "scale", Tolerance: &replay.Tolerance{Relative: 1e-4}}, "failing", false},
	} {
		test.waiver.Reason = "an old multiplier"
		report := run(t, device, parity.Options{Only: []string{"mylib::*"}, Rounds: 11,
			Waivers: []parity.Waiver{test.waiver}})
		r := report.Results[0]
		if r.Support() != test.support || r.Skipped > 0 != test.skips || r.Worst == 0 {
			t.Errorf("with %+v: %s, %v, worst %v", test.waiver, r.Support(), r.Tally, r.Worst)
		}
		if summary := report.Summary(); !strings.Contains(summary[0], "an old multiplier") {
			t.Errorf("the waiver is not in %q", summary)
		}
	}
}

func TestSamples(t *testing.T) {
	define(t, "mylib::secret(Tensor x, int code) -> Tensor",
		func(s *aten.Scope, x *aten.Tensor, code int) (*aten.Tensor, error) {
			if code != 1234 {
				return nil, aten.ErrArgument
			}
			return s.Neg(x), nil
		})
	o := parity.Options{Only: []string{"secret"}, Rounds: 1}
	if r := run(t, "cpu", o).Results[0]; r.Support() != "untested" || r.Skipped != 1 {
		t.Errorf("with no sample: %+v", r)
	}
	x := &replay.Tensor{Shape: []int{2}, View: &replay.View{Stride: []int{1}}}
	o.Samples = []*replay.Case{{
		Step:     replay.Step{Op: "mylib::secret", Args: []replay.Value{{Tensor: x}, {Plain: dispatch.Int(1234)}}},
		Storages: []replay.Storage{{DType: aten.Int8, Data: []byte{1, 2}}},
	}}
	if r := run(t, "cpu", o).Results[0]; r.Support() != "native" || r.Accepted != 1 {
		t.Errorf("with a sample: %+v", r)
	}
}

func TestBadOptions(t *testing.T) {
	for want, o := range map[string]parity.Options{
		`none matches "ad"`: {Only: []string{"ad"}},
		`none matches "["`:  {Skip: []string{"["}},
		"gives no reason":   {Waivers: []parity.Waiver{{Ops: "add"}}},
		"invalid dtype":     {Waivers: []parity.Waiver{{Ops: "add", DType: "f32", Reason: "x"}}},
		"negative":          {Rounds: -1},
		"is skipped":        {Only: []string{"add"}, Skip: []string{"a*"}},
	} {
		if _, err := parity.Run(t.Context(), "cpu", o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", o, err, want)
		}
	}
	if _, err := parity.Run(t.Context(), "nowhere", parity.Options{}); !errors.Is(err, aten.ErrDevice) {
		t.Errorf("an unknown device gave %v", err)
	}
}
